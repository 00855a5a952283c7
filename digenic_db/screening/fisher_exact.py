"""Fisher's one-sided exact test, stratified, for many contingency tables at once."""

import numpy as np
from scipy.special import gammaln

BATCH_CELLS = 1 << 18
WIDTH_STEP = 8


def compute_stratified_fisher_test(
    observed: np.ndarray, first_sizes: np.ndarray, second_sizes: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expected overlap of two groups, and the probability of an overlap of at least `observed`.

    `first_sizes`, `second_sizes` and `totals` have a row for each test and a column for each stratum.
    The overlap is hypergeometric within a stratum, and is summed over the strata.
    """
    expected = (first_sizes * second_sizes / np.maximum(totals, 1)).sum(axis=1)
    # The probability of a larger overlap is negligible relative to that of `observed`.
    overlap_limits = np.maximum(observed, expected) + 7 * np.sqrt(expected) + 8
    overlap_limits = np.minimum(overlap_limits, np.minimum(first_sizes, second_sizes).sum(axis=1) + 1)
    widths = (np.ceil(overlap_limits / WIDTH_STEP) * WIDTH_STEP).astype(int)
    log_factorials = gammaln(np.arange(totals.max(initial=0) + 1) + 1)
    p_values = np.ones(len(observed))
    for width in np.unique(widths):
        tests = np.flatnonzero(widths == width)
        for batch in np.array_split(tests, 1 + len(tests) * width // BATCH_CELLS):
            margins = (first_sizes[batch].T, second_sizes[batch].T, totals[batch].T)
            distribution = _convolve_strata(*margins, width, log_factorials)
            p_values[batch] = (distribution * (np.arange(width)[:, None] >= observed[batch])).sum(axis=0)
    return expected, np.minimum(p_values, 1)


def _convolve_strata(
    first_sizes: np.ndarray,
    second_sizes: np.ndarray,
    totals: np.ndarray,
    width: int,
    log_factorials: np.ndarray,
) -> np.ndarray:
    """Return the probability of each total overlap below `width` (rows) in each test (columns)."""
    distribution = np.zeros((width, totals.shape[1]))
    distribution[0] = 1
    for first, second, total in zip(first_sizes, second_sizes, totals, strict=True):
        previous, distribution = distribution, np.zeros_like(distribution)
        log_margins = log_factorials[[first, second, total - first, total - second]].sum(axis=0)
        log_margins -= log_factorials[total]
        for overlap in range(min(width, np.minimum(first, second).max(initial=0) + 1)):
            cells = np.array([np.zeros_like(first), first, second, total - first - second])
            cells += overlap * np.array([[1], [-1], [-1], [1]])
            log_probabilities = log_margins - log_factorials[cells.clip(0, total[None])].sum(axis=0)
            log_probabilities[cells.min(axis=0) < 0] = -np.inf
            distribution[overlap:] += previous[: width - overlap] * np.exp(log_probabilities)
    return distribution
