"""A trait adjusted for covariates, and its normal scores, which outliers and skew do not affect."""

from typing import NamedTuple

import numpy as np

from digenic_db.epistasis.statistics.tail_probabilities import compute_normal_scores

_VARIANCE_MODEL_ITERATIONS = 8
_MAX_VARIANCE_RATIO = 25


class AdjustedTrait(NamedTuple):
    residuals: np.ndarray
    variances: np.ndarray
    """Each sample's residual variance as a function of the covariates, relative to the mean."""
    normal_scores: np.ndarray
    """Normal quantiles of the standardised residuals, scaled back to `variances`."""


def adjust_trait(values: np.ndarray, covariates: np.ndarray) -> AdjustedTrait:
    """`covariates` are centred, orthonormal columns."""
    basis = np.column_stack([np.full(len(values), len(values) ** -0.5), covariates])
    centered = values - values.mean()
    residuals = centered - basis @ (basis.T @ centered)
    variances = _fit_variance_model(residuals, basis)
    deviations = np.sqrt(variances)
    return AdjustedTrait(residuals, variances, deviations * compute_normal_scores(residuals / deviations))


def _fit_variance_model(residuals: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Gamma regression of squared residuals on the orthonormal columns of `basis`, scaled to a mean of 1."""
    squares = np.minimum(residuals**2, np.quantile(residuals**2, 0.99, method="higher"))
    squares = squares / max(squares.mean(), 1e-300)
    log_variances = np.zeros(len(residuals))
    max_log_ratio = np.log(_MAX_VARIANCE_RATIO)
    for _ in range(_VARIANCE_MODEL_ITERATIONS):
        step = basis @ (basis.T @ (squares / np.exp(log_variances) - 1))
        log_variances = np.clip(
            log_variances + step / max(1, np.abs(step).max()), -max_log_ratio, max_log_ratio
        )
    variances = np.exp(log_variances)
    return np.asarray(variances / variances.mean())
