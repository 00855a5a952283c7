"""The default test: a linear mixed model, checked by a second test that has other assumptions."""

import numpy as np

from digenic_db.epistasis.genotypes import CallMatrix
from digenic_db.epistasis.statistics.adjusted_trait import AdjustedTrait
from digenic_db.epistasis.statistics.base import Statistic, build_pair_records
from digenic_db.epistasis.statistics.covariance import Whitener
from digenic_db.epistasis.statistics.loci import LinkageRule
from digenic_db.epistasis.statistics.logistic import LogisticFitter
from digenic_db.epistasis.statistics.score_screen import ScoreScreen
from digenic_db.epistasis.statistics.tail_probabilities import (
    compute_chi_square_scores,
    compute_student_scores,
    convert_scores_to_z,
)
from digenic_db.epistasis.statistics.whitened_regression import RegressionFit, WhitenedRegression

CONFIDENCE_Z = 1.959963984540054
"""The number of standard errors on each side of a 95% confidence interval."""


class QuantitativeMixedModel(Statistic):
    """The p-value is the larger of the Wald test's and that of the same test on normal scores, with dominance."""

    tile_shape, tiles_per_block, has_bound, sample_size = (16, 64), 1, False, 2000
    score_screen: ScoreScreen

    def __init__(
        self,
        matrix: CallMatrix,
        trait: AdjustedTrait,
        covariates: np.ndarray,
        whitener: Whitener,
        linkage_rule: LinkageRule | None,
    ) -> None:
        """`covariates` are centred, orthonormal columns. Without `linkage_rule` there are no dominance terms."""
        design = np.column_stack([np.ones(len(covariates)), covariates])
        self._regression = WhitenedRegression(matrix, trait, design, whitener, linkage_rule is not None)
        self.score_screen = ScoreScreen(matrix, *self._get_screen_inputs(trait), linkage_rule)

    @property
    def listed_block_size(self) -> int:
        return 256

    def _get_screen_inputs(self, trait: AdjustedTrait) -> tuple[np.ndarray, np.ndarray]:
        return self._regression.get_residuals(), trait.variances

    def evaluate_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        untested = np.full(len(first), np.nan)
        records = build_pair_records(first, second, untested, statistic=untested, beta=untested, se=untested)
        is_testable = self._find_testable_pairs(first, second)
        first, second = first[is_testable], second[is_testable]
        records[is_testable] = self._test_pairs(first, second, self._regression.fit_pairs(first, second))
        return records

    def score_sample(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Score by one test alone, because the larger of two p-values is conservative near the median."""
        scores = np.full(len(first), -np.inf)
        is_testable = self._find_testable_pairs(first, second)
        fit = self._regression.fit_pairs(first[is_testable], second[is_testable])
        scores[is_testable] = np.nan_to_num(
            compute_student_scores(fit.checked_t_squared, fit.df), nan=-np.inf
        )
        return scores

    def _find_testable_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.asarray(self.score_screen.evaluate_pairs(first, second)["ranking_score"] > -np.inf)

    def _test_pairs(self, first: np.ndarray, second: np.ndarray, fit: RegressionFit) -> np.ndarray:
        scores = compute_student_scores(np.minimum(fit.t_squared, fit.checked_t_squared), fit.df)
        return build_pair_records(
            first, second, scores, statistic=fit.t_squared, beta=fit.beta, df=fit.df, se=fit.se
        )


class BinaryMixedModel(QuantitativeMixedModel):
    """The p-value is the larger of the Wald test's on 0 and 1, and a logistic likelihood-ratio test's.

    Both have dominance terms. The first allows for relatives; the second for rare cases, and for main
    effects on the logit scale.
    """

    def __init__(
        self,
        matrix: CallMatrix,
        is_case: np.ndarray,
        covariates: np.ndarray,
        whitener: Whitener,
        linkage_rule: LinkageRule,
    ) -> None:
        self._logistic = LogisticFitter(matrix, is_case, covariates)
        status = is_case.astype(float)
        trait = AdjustedTrait(status, np.ones(len(status)), status)
        super().__init__(matrix, trait, covariates, whitener, linkage_rule)

    def _get_screen_inputs(self, trait: AdjustedTrait) -> tuple[np.ndarray, np.ndarray]:
        risks = self._logistic.null_risks
        return self._regression.get_residuals(), risks * (1 - risks)

    def _test_pairs(self, first: np.ndarray, second: np.ndarray, fit: RegressionFit) -> np.ndarray:
        ratios, betas, errors = self._logistic.fit_pairs(first, second, likelihood_ratio=True)
        scores = np.minimum(
            compute_student_scores(fit.checked_t_squared, fit.df), compute_chi_square_scores(ratios, 1)
        )
        # The logistic model ignores relatives, so its standard error is widened to agree with the p-value.
        errors = np.maximum(errors, np.abs(betas) / np.maximum(convert_scores_to_z(scores), CONFIDENCE_Z))
        return build_pair_records(
            first, second, scores, statistic=fit.checked_t_squared, beta=betas, df=fit.df, se=errors
        )
