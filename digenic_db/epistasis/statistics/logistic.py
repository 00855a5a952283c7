"""Logistic regression on two SNPs, their product and covariates: Wald and likelihood-ratio tests."""

import numpy as np

from digenic_db._stats import expit, fit_logistic
from digenic_db.epistasis.genotypes import CallMatrix
from digenic_db.epistasis.statistics.base import (
    Statistic,
    build_pair_records,
    index_distinct_snps,
    iter_pair_batches,
)
from digenic_db.epistasis.statistics.logistic_kernel import allocate_scratch, fit_pairs
from digenic_db.epistasis.statistics.score_screen import ScoreScreen
from digenic_db.epistasis.statistics.tail_probabilities import compute_chi_square_scores

_NULL_MODEL_RIDGE = 1e-6  # Keeps the estimates finite if a covariate separates cases from controls.


class LogisticFitter:
    """Fits listed pairs. Samples with equal covariates and genotypes are fitted as one weighted row."""

    def __init__(self, matrix: CallMatrix, is_case: np.ndarray, covariates: np.ndarray) -> None:
        """`covariates` are centred, orthonormal columns."""
        self._matrix = matrix
        covariates = covariates * np.sqrt(len(is_case))
        slopes, intercept = fit_logistic(covariates, is_case.astype(float), ridge=_NULL_MODEL_RIDGE)
        self.null_risks = expit(covariates @ slopes + intercept)
        design = np.column_stack([np.ones(len(is_case)), covariates])
        patterns, pattern_indices = np.unique(design, axis=0, return_inverse=True)
        merges_rows = matrix.dosages is None and 2 * len(patterns) < len(design)
        self._model = (
            np.ascontiguousarray(patterns),
            pattern_indices.reshape(-1),
            is_case.astype(float),
            np.append(intercept, slopes),
            merges_rows,
        )

    def fit_pairs(self, first: np.ndarray, second: np.ndarray, *, likelihood_ratio: bool) -> np.ndarray:
        """Return rows of the product's chi-square statistic, coefficient and standard error.

        With `likelihood_ratio`, the model has dominance terms and the test has a continuity correction.
        """
        scratch = allocate_scratch(self._model, likelihood_ratio)
        results = np.empty((len(first), 3))
        for batch in iter_pair_batches(first, second, 4 * self._matrix.sample_count):
            snps, left, right = index_distinct_snps(first[batch], second[batch])
            dosages = self._matrix.get_dosages(snps)
            fit_pairs(dosages, left, right, self._model, likelihood_ratio, scratch, results[batch])
        return results.T


class Logistic(Statistic):
    """The Wald test of the product, as in PLINK."""

    tile_shape, tiles_per_block, has_bound = (32, 128), 1, False

    def __init__(self, matrix: CallMatrix, is_case: np.ndarray, covariates: np.ndarray) -> None:
        self._fitter = LogisticFitter(matrix, is_case, covariates)
        risks = self._fitter.null_risks
        self.score_screen = ScoreScreen(matrix, is_case - risks, risks * (1 - risks))

    def evaluate_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        statistics, betas, errors = self._fitter.fit_pairs(first, second, likelihood_ratio=False)
        scores = compute_chi_square_scores(statistics, 1)
        return build_pair_records(first, second, scores, statistic=statistics, beta=betas, se=errors)
