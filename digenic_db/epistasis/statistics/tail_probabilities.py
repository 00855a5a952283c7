"""Tail probabilities as ranking scores, -ln p, which keep their order where p itself underflows."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

_MIN_P_VALUE = 1e-300


def compute_chi_square_scores(statistics: np.ndarray, df: np.ndarray | int) -> np.ndarray:
    """For 1, 2 or 4 degrees of freedom."""
    scores: np.ndarray = statistics / 2
    has_four_df, has_one_df = (np.broadcast_to(df == value, scores.shape) for value in (4, 1))
    scores[has_four_df] -= np.log1p(scores[has_four_df])
    scores[has_one_df] = -math.log(2) - special.log_ndtr(-np.sqrt(statistics[has_one_df]))
    return scores


@lru_cache(maxsize=64)
def get_min_chi_square(score: float, df: int) -> float:
    """A smaller statistic cannot reach `score`, under chi-square or, if `df` is 1, under Student's t."""
    if score <= 0:
        return -math.inf
    return float(special.chdtri(df, max(math.exp(-score), _MIN_P_VALUE))) * (1 - 1e-6)


def compute_student_scores(t_squared: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Two-sided. Below `_MIN_P_VALUE`, the leading term of the tail's expansion is used."""
    p_values = 2 * special.stdtr(df, -np.sqrt(t_squared))
    scores: np.ndarray = -np.log(np.maximum(p_values, _MIN_P_VALUE))
    underflows = p_values < _MIN_P_VALUE
    leading_terms = df[underflows] / 2 * np.log1p(t_squared[underflows] / df[underflows])
    scores[underflows] = np.maximum(scores[underflows], leading_terms)
    return scores


def convert_scores_to_z(scores: np.ndarray | float) -> np.ndarray:
    """The |z| whose two-sided p-value has each ranking score."""
    return np.asarray(-special.ndtri_exp(-np.maximum(scores, 0) - math.log(2)))


def compute_normal_scores(values: np.ndarray) -> np.ndarray:
    """Normal quantiles by rank. Ties are broken at random, or a trait with few values would stay skewed."""
    order = np.lexsort((np.random.default_rng(0).random(len(values)), values))
    scores = np.empty(len(values))
    scores[order] = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
    return scores
