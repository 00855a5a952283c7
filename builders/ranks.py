"""Converts a model's outputs to scores, through their rank among all pairs."""

import numpy as np

from digenic_db._storage import SCORE_SCALE

MAX_OUTPUT = 32  # Outputs are log-odds or probabilities, far smaller in magnitude.
BINS_PER_UNIT = 1 << 15  # Each bin spans less than 0.0001 of score.
BIN_COUNT = 2 * MAX_OUTPUT * BINS_PER_UNIT


def quantize_outputs(outputs: np.ndarray) -> np.ndarray:
    """Return the histogram bin of each output, from 0 to BIN_COUNT - 1."""
    bins = np.floor(outputs * np.float32(BINS_PER_UNIT)).astype(np.int32) + MAX_OUTPUT * BINS_PER_UNIT
    return bins.clip(0, BIN_COUNT - 1)


class OutputHistogram:
    """Counts quantized outputs, and maps each bin to a score."""

    def __init__(self) -> None:
        self.counts = np.zeros(BIN_COUNT, np.int64)

    def add_bins(self, bins: np.ndarray) -> None:
        if bins.size:
            min_bin = bins.min()
            counts = np.bincount(bins.ravel() - min_bin)
            self.counts[min_bin : min_bin + len(counts)] += counts

    def compute_scores(self) -> np.ndarray:
        """Return 1 / (1 + 99 r / (1 - r)) * SCORE_SCALE by bin, where r is the fraction of higher outputs."""
        tail_fractions = 1 - self.counts.cumsum() / self.counts.sum()
        scores = SCORE_SCALE * (1 - tail_fractions) / (1 + 98 * tail_fractions)
        return np.minimum(scores, SCORE_SCALE - 1).astype(np.uint16)

    def compute_min_outputs(self) -> list[float]:
        """Return the minimum output for each score from 0.0001 up."""
        bins = np.searchsorted(self.compute_scores(), np.arange(1, SCORE_SCALE))
        return (bins / BINS_PER_UNIT - MAX_OUTPUT).tolist()
