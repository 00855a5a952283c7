"""Mutual information of binned values, counted 64 samples at a time in bit sets."""

import numpy as np
from scipy.special import xlogy

BIN_COUNT = 4


def assign_quartiles(values: np.ndarray) -> np.ndarray:
    """Each value's bin within its row. Equal values share a bin."""
    edges = np.quantile(values, np.arange(1, BIN_COUNT) / BIN_COUNT, axis=1)
    return np.asarray(sum((values > edge[:, None]).astype(np.uint8) for edge in edges))


class BinnedValues:
    """For each gene and bin, the set of samples that fall in it."""

    def __init__(self, values: np.ndarray) -> None:
        self.samples = values.shape[1]
        members = assign_quartiles(values)[:, None, :] == np.arange(BIN_COUNT)[:, None]
        padded = np.pad(members, ((0, 0), (0, 0), (0, -self.samples % 64)))
        # Words by bins by genes, so that every step below runs along the pairs.
        self.sets = np.ascontiguousarray(np.packbits(padded, axis=2).view(np.uint64).T)
        counts = np.arange(self.samples + 1)
        self._n_log_n = xlogy(counts, counts)
        self.margins = self._n_log_n[members.sum(axis=2)].sum(axis=1)

    def compute_information(
        self, rows: np.ndarray, other: BinnedValues, other_rows: np.ndarray
    ) -> np.ndarray:
        """The mutual information, in nats, of each of `rows` with its counterpart in `other`."""
        joint = np.zeros((BIN_COUNT, BIN_COUNT, len(rows)), dtype=np.uint16)
        for words, other_words in zip(self.sets, other.sets, strict=True):
            joint += np.bitwise_count(
                words.take(rows, axis=1)[:, None] & other_words.take(other_rows, axis=1)
            )
        total = self._n_log_n.take(joint).sum(axis=(0, 1)) - self.margins[rows] - other.margins[other_rows]
        return np.asarray(np.maximum(total / self.samples + np.log(self.samples), 0))
