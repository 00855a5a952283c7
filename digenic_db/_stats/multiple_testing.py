"""Corrections for multiple testing."""

import numpy as np

FAMILY_WISE_ERROR_RATE = 0.05


def compute_bonferroni_threshold(test_count: int, alpha: float = FAMILY_WISE_ERROR_RATE) -> float:
    """The largest p-value that is significant at the family-wise error rate `alpha`."""
    return alpha / max(test_count, 1)


def adjust_bonferroni(p_values: np.ndarray, test_count: int) -> np.ndarray:
    """Family-wise adjusted p-values, for `test_count` tests in total. NaN stays NaN."""
    return np.asarray(np.minimum(1.0, p_values * test_count))


def adjust_benjamini_hochberg(p_values: np.ndarray, test_count: int | None = None) -> np.ndarray:
    """Q-values. If `test_count` exceeds the number of `p_values`, the other tests have a p-value of 1."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)
    ranks = np.arange(1, len(order) + 1)
    discovery_rates = p_values[order] * (test_count or len(order)) / ranks
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(discovery_rates[::-1])[::-1]
    return np.minimum(q_values, 1.0)
