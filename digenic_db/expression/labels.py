"""Training pairs, as in the paper: interactions around disease genes, against as many random pairs."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db.errors import InputError
from digenic_db.expression import pairs
from digenic_db.expression.dataset import Expression
from digenic_db.expression.pairs import Genes, Pairs

log = logging.getLogger(__name__)

MIN_POSITIVES = 10
MAX_POSITIVES = 250_000


@dataclass(frozen=True)
class Labels:
    """Pairs with a label of 1 or 0, and where the positive ones came from."""

    pairs: pd.DataFrame  # gene_a, gene_b, label
    source: str
    interactome: pd.DataFrame  # gene_a, gene_b: every known edge among the matrix's genes, seeds or not.

    def get_rows(self, data: Expression) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows of both genes in `data`, and the labels."""
        rows_a, rows_b = (data.genes.get_indexer(self.pairs[column]) for column in ("gene_a", "gene_b"))
        if (rows_a < 0).any() or (rows_b < 0).any():
            raise InputError("The labels name genes that the matrix lacks. Make them from the same data.")
        return rows_a, rows_b, self.pairs["label"].to_numpy()

    def get_edges(self, data: Expression) -> np.ndarray:
        """The interactome, as two rows of genes' rows in `data`."""
        ends = np.array([data.genes.get_indexer(genes) for _, genes in self.interactome.items()])
        return np.asarray(ends[:, (ends >= 0).all(axis=0)])


def label_pairs(
    data: Expression,
    seeds: Genes | None = None,
    *,
    known: Pairs | None = None,
    edges: Pairs | None = None,
    interactome: str | None = None,
    threshold: float = 0.9,
    random_state: int = 0,
) -> Labels:
    """Label the known interactions and the interactome's edges at seed genes 1, and as many random pairs 0.

    Parameters
    ----------
    seeds
        Genes of the disease. Without them, every edge of the `edges` or `interactome` that you name is
        positive.
    known
        Pairs known to interact in the disease.
    edges
        Your own interactome.
    interactome
        "huri"; "humannet5" or "humannet10" for HuRI with that top percentage of HumanNet; or "scores" for the
        release's pairs from `threshold`. By default "humannet10" on a full release, and else "scores".
    """
    if seeds is None and known is None and edges is None and interactome is None:
        raise InputError("Give the interacting pairs by `seeds`, `known`, `edges` or `interactome`.")
    if edges is not None and interactome is not None:
        raise InputError("Give `edges` or `interactome`, not both.")
    gene_count = len(data.genes)
    network, source = np.array([], dtype=np.int64), "known"
    if edges is not None:
        network, source = pairs.read_pair_codes(data, edges), "edges"
    elif seeds is not None or interactome is not None:
        source = pairs.choose_interactome(data, interactome)
        network = pairs.read_interactome_codes(data, source, threshold)
    positives = network
    if seeds is not None:
        positives = pairs.select_incident_codes(data, network, pairs.read_seed_rows(data, seeds))
    if known is not None:
        positives = np.union1d(positives, pairs.read_pair_codes(data, known))
    if not MIN_POSITIVES <= len(positives) <= MAX_POSITIVES:
        raise InputError(
            f"{len(positives):,} interacting pairs are among the matrix's genes, and training takes "
            f"{MIN_POSITIVES} to {MAX_POSITIVES:,}. Change `seeds`, `interactome` or `threshold`."
        )
    network = np.union1d(positives, network)
    negatives = _sample_negative_codes(gene_count, len(positives), network, random_state)
    log.info("Labelled %s interacting pairs (%s) and as many random ones.", f"{len(positives):,}", source)
    names = pairs.name_pairs(data, *np.divmod(np.concatenate([positives, negatives]), gene_count))
    labelled = names.assign(label=np.repeat([1, 0], len(positives)))
    return Labels(labelled, source, pairs.name_pairs(data, *np.divmod(network, gene_count)))


def _sample_negative_codes(gene_count: int, count: int, excluded: np.ndarray, seed: int) -> np.ndarray:
    total = gene_count * (gene_count - 1) // 2
    if count + len(excluded) > total:
        raise InputError(
            f"The matrix's {gene_count} genes have too few other pairs to draw {count:,} at random."
        )
    sampled_indices = np.random.default_rng(seed).choice(total, count + len(excluded), replace=False)
    # The pairs are numbered along the rows of a triangle.
    starts = np.arange(gene_count) * (np.arange(gene_count) - 1) // 2
    high = np.searchsorted(starts, sampled_indices, side="right") - 1
    codes = (sampled_indices - starts[high]) * gene_count + high
    return np.asarray(codes[~np.isin(codes, excluded)][:count])
