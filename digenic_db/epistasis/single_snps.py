"""MIDESP's filter: the SNPs whose own score stands out from a beta-distributed null."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from digenic_db._io import Workers, track_progress
from digenic_db._stats import adjust_benjamini_hochberg
from digenic_db.epistasis.genotypes import iter_slices
from digenic_db.epistasis.statistics.base import MutualInformation
from digenic_db.epistasis.study import Study

NULL_WINDOW = (0.2, 0.8)
"""The paper's lambda 1 and lambda 2: p-values between them are assumed to be null."""

_MAX_REFITS = 20


def score_snps(
    statistic: MutualInformation,
    permuted_statistics: Iterable[MutualInformation],
    study: Study,
    workers: Workers,
) -> pd.DataFrame:
    """Add each SNP's entropy in bits, score, p-value and q-value to the SNP table.

    The null is fitted to `permuted_statistics` if there are any, and otherwise to the observed scores.
    """
    snp_count = len(study.genotypes.snps)
    scores = _compute_single_scores(statistic, snp_count, workers)
    null_scores = [_compute_single_scores(permuted, snp_count, workers) for permuted in permuted_statistics]
    p_values = (
        _compare_with_null(scores, np.concatenate(null_scores)) if null_scores else _compare_with_bulk(scores)
    )
    null_fraction = 1.0 if null_scores else _estimate_null_fraction(p_values)
    counts = study.genotypes.matrix.count_genotypes()
    entropies = special.entr(counts / counts.sum(axis=1, keepdims=True)).sum(axis=1)
    if study.trait.is_classes and all(covariate.is_classes for covariate in study.covariates):
        # One beta distribution cannot fit rare and common SNPs alike, so a G-test must agree.
        stratum_count = math.prod(len(covariate.levels) for covariate in study.covariates)
        df = ((counts > 0).sum(axis=1) - 1) * (len(study.trait.levels) - 1) * stratum_count
        g_statistics = scores * (math.log(3) + entropies) * counts.sum(axis=1)
        p_values = np.maximum(p_values, special.chdtrc(df, g_statistics))
    q_values = np.maximum(
        null_fraction * adjust_benjamini_hochberg(p_values), p_values
    )  # The paper's equation 7.
    return study.genotypes.snps.assign(
        entropy=entropies / math.log(2), statistic=scores, p_value=p_values, q_value=q_values
    )


def _compute_single_scores(statistic: MutualInformation, snp_count: int, workers: Workers) -> np.ndarray:
    scores = np.empty(snp_count)
    tasks = (
        (np.arange(chunk.start, chunk.stop),) for chunk in iter_slices(snp_count, statistic.listed_block_size)
    )
    with track_progress("Scoring single SNPs", snp_count) as advance:
        for (snps,), values in workers.map(MutualInformation.score_single_snps, statistic, tasks):
            scores[snps] = values
            advance(len(snps))
    return scores


def _compute_beta_tail(scores: np.ndarray, null_scores: np.ndarray) -> np.ndarray:
    """Upper-tail probabilities under a beta distribution fitted by moments, or 1 if none fits."""
    mean, variance = (null_scores.mean(), null_scores.var()) if len(null_scores) else (0, 0)
    if not 0 < variance < mean * (1 - mean):
        return np.ones(len(scores))
    concentration = mean * (1 - mean) / variance - 1
    return np.asarray(special.betainc((1 - mean) * concentration, mean * concentration, 1 - scores))


def _compare_with_null(scores: np.ndarray, null_scores: np.ndarray) -> np.ndarray:
    """About half of the nearest-neighbour estimates are clamped to 0, so only the others are fitted."""
    is_positive = null_scores > 0
    return np.where(
        scores > 0, is_positive.mean() * _compute_beta_tail(scores, null_scores[is_positive]), 1.0
    )


def _compare_with_bulk(scores: np.ndarray) -> np.ndarray:
    """Fit to all scores, then repeatedly without the outliers, which would inflate the variance."""
    is_background = np.ones(len(scores), bool)
    for _ in range(_MAX_REFITS):
        p_values = _compute_beta_tail(scores, scores[is_background])
        is_outlier = is_background & (p_values < 0.5 / len(scores))
        if not is_outlier.any() or not scores[is_background & ~is_outlier].var() > 0:
            break
        is_background &= ~is_outlier
    return p_values


def _estimate_null_fraction(p_values: np.ndarray) -> float:
    """The paper's equation 6, with 1 added to the count so that a small panel never gives zero."""
    low, high = NULL_WINDOW
    window_count = int(((low <= p_values) & (p_values <= high)).sum())
    return min(1.0, (window_count + 1) / (len(p_values) * (high - low)))
