"""The count and the total score of the high pairs within many gene sets at once."""

import numpy as np
from scipy import sparse

from digenic_db._storage import SCORE_SCALE

SETS_PER_PRODUCT = 32


class PairIndex:
    """A symmetric sparse matrix of scores, with a bitmap for constant-time look-ups."""

    def __init__(self, scores: sparse.csr_array) -> None:
        scores = (scores * SCORE_SCALE).rint()  # Integers sum exactly, so equal totals compare equal.
        scores.eliminate_zeros()
        scores.sort_indices()
        self._values = scores.data
        self._upper = sparse.triu(scores, format="csr")
        self._row_bytes = -(-scores.shape[0] // 64) * 8
        self._bitmap = np.zeros(scores.shape[0] * self._row_bytes, np.uint8)
        rows, columns = scores.nonzero()
        np.add.at(
            self._bitmap, rows * self._row_bytes + (columns >> 3), (1 << (columns & 7)).astype(np.uint8)
        )
        self._words = self._bitmap.view("<u8")
        bit_counts = np.bitwise_count(self._words)
        self._word_offsets = np.cumsum(bit_counts, dtype=np.int32) - bit_counts

    def sum_pairs(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the number of stored pairs within each row of gene indices, and the sum of their scores."""
        set_count, size = sets.shape
        if size * size > self._upper.nnz // 4 + 100:
            return self._sum_pairs_by_product(sets)
        # With the set index varying fastest, consecutive reads fall in one stratum's block of the bitmap.
        genes = np.ascontiguousarray(sets.T, dtype=np.intp)
        row_offsets = genes * self._row_bytes
        byte_offsets = genes >> 3
        bit_masks = (1 << (genes & 7)).astype(np.uint8)
        counts, sums = np.zeros(set_count), np.zeros(set_count)
        for index in range(size - 1):
            pair_bytes = self._bitmap.take(row_offsets[index] + byte_offsets[index + 1 :])
            hits = np.flatnonzero(pair_bytes & bit_masks[index + 1 :] != 0)
            set_indices = hits % set_count
            scores = self._get_scores(genes[index, set_indices], genes[index + 1 :].ravel()[hits])
            counts += np.bincount(set_indices, minlength=set_count)
            sums += np.bincount(set_indices, scores, minlength=set_count)
        return counts, sums

    def _get_scores(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A stored pair's index in `_values` is the number of bits that are set before its own."""
        word_indices = rows * (self._row_bytes // 8) + (columns >> 6)
        lower_bit_masks = (np.uint64(1) << (columns & 63).astype(np.uint64)) - np.uint64(1)
        lower_bit_counts = np.bitwise_count(self._words.take(word_indices) & lower_bit_masks)
        return self._values.take(self._word_offsets.take(word_indices) + lower_bit_counts)

    def _sum_pairs_by_product(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts, sums = [], []
        is_stored = self._upper.sign()
        for batch in np.array_split(sets, 1 + len(sets) // SETS_PER_PRODUCT):
            membership = np.zeros((self._upper.shape[0], len(batch)))
            membership[batch, np.arange(len(batch))[:, None]] = 1
            counts.append((is_stored @ membership * membership).sum(axis=0))
            sums.append((self._upper @ membership * membership).sum(axis=0))
        return np.concatenate(counts), np.concatenate(sums)
