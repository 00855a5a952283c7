"""Synthetic expression data: genes in modules, whose members rise and fall together in the cases."""

import numpy as np
import pandas as pd

MODULE_SIZE = 6


def create_study(genes, cases=30, controls=24, seed=0, prefix="S"):
    """A matrix with genes as its index, and its sample sheet. A gene's level is the same in every study."""
    rng = np.random.default_rng(seed)
    is_case = np.arange(cases + controls) < cases
    module = np.arange(len(genes)) // MODULE_SIZE
    shared = rng.normal(size=(module[-1] + 1, len(is_case)))[module] * np.where(is_case, 1.0, 0.3)
    levels = np.random.default_rng(0).uniform(4, 12, (len(genes), 1))
    values = levels + shared + rng.normal(0, 0.8, shared.shape)
    samples = [f"{prefix}{number:03}" for number in range(len(is_case))]
    return (
        pd.DataFrame(values.round(3), index=pd.Index(genes, name="gene"), columns=samples),
        pd.DataFrame({"sample": samples, "condition": np.where(is_case, "disease", "control")}),
    )


def list_edges(genes):
    """Every pair within a module."""
    pairs = [
        (gene, partner)
        for index, gene in enumerate(genes)
        for partner in genes[index + 1 : (index // MODULE_SIZE + 1) * MODULE_SIZE]
    ]
    return pd.DataFrame(pairs, columns=["gene_a", "gene_b"])


def create_hub_study(genes, partner_count, seed=0, size=50):
    """Return a matrix and sheet in which the first gene drives the next `partner_count`, in the cases only."""
    matrix, sheet = create_study(genes, size, size)
    rng = np.random.default_rng(seed)
    values = rng.normal(size=matrix.shape)
    values[1 : partner_count + 1, :size] += 1.5 * values[0, :size]
    return pd.DataFrame(values, matrix.index, matrix.columns), sheet
