"""All the features of a list of pairs."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from digenic_db._io import open_thread_pool, track_progress
from digenic_db._query import record_provenance
from digenic_db.expression import context_features, hubness, paper_features
from digenic_db.expression.dataset import Expression
from digenic_db.expression.pairs import Pairs, list_all_pairs, read_listed_pairs

BLOCK_SIZE = 16_384
ALL_NAMES = paper_features.NAMES + context_features.NAMES + hubness.NAMES


def run_in_blocks(function: Callable[[slice], None], pairs: int, label: str) -> None:
    """Call `function` on every core with consecutive slices of the pairs."""
    blocks = [slice(start, start + BLOCK_SIZE) for start in range(0, pairs, BLOCK_SIZE)]
    with track_progress(label, len(blocks)) as advance, open_thread_pool() as pool:
        for _ in pool.map(function, blocks):
            advance()


class PairFeatures:
    """The paper's features and, if `added`, those of the co-expression context."""

    def __init__(self, data: Expression, added: bool, modules: pd.DataFrame | None = None) -> None:
        self._paper = paper_features.PaperFeatures(data)
        self.context = context_features.ContextFeatures(data, modules) if added else None
        self.names = paper_features.NAMES + (context_features.NAMES if added else ())

    def compute_block(self, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
        """The features, in columns, of up to about `BLOCK_SIZE` pairs."""
        return np.vstack([part(rows_a, rows_b) for part in (self._paper, self.context) if part]).T

    def compute_matrix(self, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
        """The features of any number of pairs."""
        result = np.empty((len(rows_a), len(self.names)), order="F")

        def fill_block(rows: slice) -> None:
            result[rows] = self.compute_block(rows_a[rows], rows_b[rows])

        run_in_blocks(fill_block, len(rows_a), "Computing features")
        return result

    def create_hubness_estimator(self) -> hubness.HubnessEstimator | None:
        """The estimator of genes' degrees, if there are added features."""
        if self.context is None:
            return None
        paper = self._paper
        measures = np.vstack([paper.mean, np.log(paper.sd + 1e-3), paper.shift, self.context.gene_features])
        return hubness.HubnessEstimator(measures.T, self.context.coordinates)


def swap_genes(values: np.ndarray) -> np.ndarray:
    """The features of the same pairs with their genes exchanged."""
    names = ALL_NAMES[: values.shape[1]]
    mirrored = [name.translate(str.maketrans("AB", "BA")) for name in names]
    # A statistic of both genes has no mirror image among the names: it stays, and Welch's t changes sign.
    order = [names.index(name) if name in names else index for index, name in enumerate(mirrored)]
    signs = [-1 if name in ("WTA_L0_B_L0", "WTA_L1_B_L1") else 1 for name in names]
    return np.asarray(values[:, order] * np.array(signs, dtype=values.dtype))


@record_provenance
def features(data: Expression, pairs: Pairs | None = None, *, added: bool = False) -> pd.DataFrame:
    """The paper's 22 features of each pair, after gene_a and gene_b. L0 is the control and L1 the case.

    `pairs` is a table or list of pairs, by default all pairs. Each keeps its row and the order of its
    genes; one with a gene that the matrix lacks has no values. `added` adds the co-expression context that
    models use.
    """
    names, rows_a, rows_b = list_all_pairs(data) if pairs is None else read_listed_pairs(data, pairs)
    extractor = PairFeatures(data, added)
    values = extractor.compute_matrix(rows_a, rows_b)
    values[(rows_a < 0) | (rows_b < 0) | (rows_a == rows_b)] = np.nan
    return pd.concat([names, pd.DataFrame(values, columns=extractor.names, copy=False)], axis=1)
