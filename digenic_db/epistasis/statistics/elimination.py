"""Gaussian elimination of nuisance terms from many Gram matrices at once."""

import numpy as np


def eliminate_terms(
    grams: np.ndarray, term_count: int, tolerance: float, squares: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Project the first `term_count` terms out of each Gram matrix [pair, term, term].

    A term is skipped as collinear if at most the fraction `tolerance` of its sum of squares remains.
    Those sums are `squares` [pair, term], by default the diagonals.
    Returns the Gram matrices of the other terms, and the number of terms that were not skipped.
    """
    grams = np.ascontiguousarray(grams.transpose(1, 2, 0))
    min_pivots = tolerance * np.abs(grams.diagonal() if squares is None else squares).T
    ranks = np.zeros(grams.shape[2], np.int64)
    for pivot in range(term_count):
        is_independent = grams[0, 0] > min_pivots[pivot]
        factors = grams[0, 1:] / np.where(is_independent, grams[0, 0], np.inf)
        grams = grams[1:, 1:] - factors[:, None] * grams[0, 1:]
        ranks += is_independent
    return grams.transpose(2, 0, 1), ranks
