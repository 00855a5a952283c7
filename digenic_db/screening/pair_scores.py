"""The release's pair scores, as integers from 0 to `SCORE_SCALE`."""

import functools
from typing import NamedTuple

import numpy as np

from digenic_db._query import ReleaseReader
from digenic_db._storage import HIGH_SCORE, SCORE_SCALE

MAX_QUERIED_GENES = 8000
BLOCK_ROWS = 128


class PairList(NamedTuple):
    ids_a: np.ndarray
    ids_b: np.ndarray
    scores: np.ndarray


class PairScores:
    """Reads the files once: for the genes given to `load_genes`, or else for all genes."""

    def __init__(self, db: ReleaseReader) -> None:
        self.db = db
        self._loaded: tuple[np.ndarray, np.ndarray] | None = None  # The gene ids, and their upper triangle.

    @functools.cached_property
    def high_pairs(self) -> PairList:
        """The pairs that score at least `HIGH_SCORE`."""
        return self._select_pairs(f"score >= {HIGH_SCORE}")

    def load_genes(self, gene_ids: np.ndarray | None) -> None:
        """Read the scores among sorted, distinct `gene_ids` (None for all), unless they are in memory."""
        all_ids = np.arange(self.db.release.gene_count)
        if gene_ids is None or len(gene_ids) > MAX_QUERIED_GENES:
            gene_ids = all_ids
        if self._loaded and np.isin(gene_ids, self._loaded[0]).all():
            return
        matrix = np.zeros((len(gene_ids),) * 2, np.uint16)
        if len(gene_ids) == len(all_ids):
            ids_a, ids_b, scores = self._select_pairs("true")
            matrix[ids_a, ids_b] = scores
        else:
            id_list = f"(SELECT unnest(CAST('{gene_ids.tolist()}' AS INTEGER[])))"
            ids_a, ids_b, scores = self._select_pairs(f"id_a IN {id_list} AND id_b IN {id_list}")
            indices = np.searchsorted(gene_ids, all_ids)
            matrix[indices[ids_a], indices[ids_b]] = scores
        self._loaded = gene_ids, matrix

    def get_matrix(self, gene_ids: np.ndarray) -> np.ndarray:
        """Return the scores among loaded, sorted `gene_ids`. Only the part above the diagonal is valid."""
        assert self._loaded is not None
        loaded_ids, loaded_matrix = self._loaded
        indices = np.searchsorted(loaded_ids, gene_ids)
        row_offsets = indices[:, None] * len(loaded_ids)
        matrix = np.zeros((len(gene_ids),) * 2, np.uint16)
        for start in range(0, len(gene_ids), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            matrix[rows, start:] = loaded_matrix.take(row_offsets[rows] + indices[start:])
        return matrix

    def _select_pairs(self, condition: str) -> PairList:
        ids_a, ids_b, scores = self.db.select_stored_pairs(condition)
        return PairList(ids_a, ids_b, np.rint(scores * SCORE_SCALE).astype(np.uint16))
