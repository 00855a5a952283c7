"""Synthetic variants, whose scores follow a hidden severity and whose labels follow that and the gene."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from digenic_db._variants.missense import SCORES
from digenic_db.missense import SCORE_NAMES

RANK_COLUMNS = {score.name: score.rank_columns[0] for score in SCORES}


def create_variants(count, genes, seed=0, missing=0.02):
    """Rank scores under their short names. Every second gene is a disease gene."""
    rng = np.random.default_rng(seed)
    gene, severity = rng.integers(len(genes), size=count), rng.normal(size=count)
    scores = ndtr(0.8 * severity[:, None] + 0.6 * rng.normal(size=(count, 9))).round(4)
    scores[:, 1:][rng.random((count, 8)) < missing] = np.nan
    properties = {
        "chrom": gene % 22 + 1,
        "pos": rng.integers(1, 50_000_000, count),
        "ref": rng.choice(["A", "C"], count),
        "alt": rng.choice(["G", "T"], count),
        "gene": np.array(genes)[gene],
        "label": (rng.random(count) < expit(2.5 * severity + np.where(gene % 2, -1.5, 1.5))).astype(int),
    }
    return pd.concat([pd.DataFrame(properties), pd.DataFrame(scores, columns=SCORE_NAMES)], axis=1)


def create_diseases(genes):
    return pd.DataFrame(
        {"gene": genes[::2], "disease": [f"disease {n // 3}" for n in range(len(genes[::2]))]}
    )


def create_network(genes, count, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.choice(genes, (2, count))
    return pd.DataFrame({"gene_a": a, "gene_b": b, "weight": rng.uniform(0.2, 1, count).round(2)})[a != b]


def convert_to_raw(table):
    """The same variants as ANNOVAR writes raw scores; SIFT, LRT and PROVEAN are lower when worse."""
    raw = table.assign(
        sift=1 - table["sift"],
        lrt=1 - table["lrt"],
        provean=4 - 14 * table["provean"],
        mutationassessor=7 * table["mutationassessor"] - 2,
        gerp=12 * table["gerp"] - 6,
        phylop=12 * table["phylop"] - 2,
        siphy=20 * table["siphy"],
    )
    return raw.rename(
        columns={score.name: score.raw_columns[0] for score in SCORES} | {"gene": "Gene.refGene"}
    )
