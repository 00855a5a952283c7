"""Generalised least squares of a trait on two SNPs and their product, given the trait's covariance."""

from typing import NamedTuple

import numpy as np

from digenic_db.epistasis.genotypes import CallMatrix, center_dosages, iter_slices
from digenic_db.epistasis.statistics.adjusted_trait import AdjustedTrait
from digenic_db.epistasis.statistics.base import index_distinct_snps
from digenic_db.epistasis.statistics.covariance import Whitener
from digenic_db.epistasis.statistics.elimination import eliminate_terms

_BATCH_VALUES = 1 << 19  # Pairs times samples.
_MIN_BATCH_PAIRS = 8
_COLLINEARITY_TOLERANCE = 1e-8


class RegressionFit(NamedTuple):
    """The product term of each pair."""

    t_squared: np.ndarray
    beta: np.ndarray
    se: np.ndarray
    df: np.ndarray
    checked_t_squared: np.ndarray
    """The same test on the normal scores, with dominance terms and the trait's modelled variances."""


class WhitenedRegression:
    """A missing call is imputed by the SNP's mean, because whitening needs the same samples for every pair."""

    def __init__(
        self,
        matrix: CallMatrix,
        trait: AdjustedTrait,
        design: np.ndarray,
        whitener: Whitener,
        has_dominance: bool,
    ) -> None:
        """`design` [sample, term] has independent columns, one of which is constant."""
        self._matrix, self._whitener, self._has_dominance = matrix, whitener, has_dominance
        self._basis = np.linalg.qr(whitener.whiten_rows(design.T).T)[0]
        self._variances = trait.variances[whitener.order]
        responses = whitener.whiten_rows(np.array([trait.residuals, trait.normal_scores]))
        self._responses = responses - (responses @ self._basis) @ self._basis.T

    def get_residuals(self) -> np.ndarray:
        """The normal scores' residuals times the inverse covariance, whose sum with a term is its score."""
        return self._whitener.apply_transpose(self._responses[1])

    def fit_pairs(self, first: np.ndarray, second: np.ndarray) -> RegressionFit:
        batch_size = max(_MIN_BATCH_PAIRS, _BATCH_VALUES // self._matrix.sample_count)
        batches = [
            self._fit_batch(first[batch], second[batch]) for batch in iter_slices(len(first), batch_size)
        ]
        return RegressionFit(*np.concatenate([np.empty((5, 0)), *batches], axis=1))

    def _fit_batch(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        terms = self._build_whitened_terms(first, second)
        grams = self._compute_grams(terms)
        product_squares = grams[:, -3, -3]
        additive, ranks = eliminate_terms(grams, self._basis.shape[1] + 2, _COLLINEARITY_TOLERANCE)
        df = self._matrix.sample_count - ranks - 1.0
        t_squared, betas, errors = _test_product(additive[:, -3:, -3:], 1, product_squares, df)
        # Without a rare homozygote, a dominance term is left with only rounding error.
        own_squares = grams.diagonal(axis1=1, axis2=2)[:, -additive.shape[1] :]
        checked, extra_ranks = eliminate_terms(
            additive, additive.shape[1] - 3, _COLLINEARITY_TOLERANCE, own_squares
        )
        checked_t_squared = _test_product(checked, 2, product_squares, df - extra_ranks)[0]
        variance_ratios = np.square(terms[:, -1]) @ self._variances / product_squares
        return np.array([t_squared, betas, errors, df, checked_t_squared / variance_ratios])

    def _compute_grams(self, terms: np.ndarray) -> np.ndarray:
        """Each pair's Gram matrix of the fixed effects, its own terms and both responses, in that order."""
        pair_count, term_count, sample_count = terms.shape
        fixed_count = self._basis.shape[1]
        shared = np.vstack([self._basis.T, self._responses])
        size = len(shared) + term_count
        shared_index, own = np.array([*range(fixed_count), size - 2, size - 1]), slice(fixed_count, -2)
        cross_products = (terms.reshape(-1, sample_count) @ shared.T).reshape(pair_count, term_count, -1)
        grams = np.empty((pair_count, size, size))
        grams[:, shared_index[:, None], shared_index] = shared @ shared.T
        grams[:, own, shared_index] = cross_products
        grams[:, shared_index, own] = cross_products.transpose(0, 2, 1)
        grams[:, own, own] = terms @ terms.transpose(0, 2, 1)
        return grams

    def _build_whitened_terms(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return [pair, term, sample]: the main effects of both SNPs, then their product."""
        snps, left, right = index_distinct_snps(first, second)
        dosages = self._matrix.get_dosages(snps)
        additive = _center_called(dosages)
        values = [additive]
        if self._has_dominance:
            values.append(_center_called(np.where(dosages < 0, dosages, 1 - np.abs(dosages - 1))))
        row_indices = [side + term * len(snps) for term in range(len(values)) for side in (left, right)]
        row_indices.append(len(values) * len(snps) + np.arange(len(first)))
        values.append(additive[left] * additive[right])
        return np.asarray(self._whitener.whiten_rows(np.concatenate(values))[np.column_stack(row_indices)])


def _test_product(
    grams: np.ndarray, response: int, product_squares: np.ndarray, df: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return t squared, beta and its standard error, from Gram matrices of the product and the responses."""
    is_testable = (grams[:, 0, 0] > _COLLINEARITY_TOLERANCE * product_squares) & (df > 0)
    information = np.where(is_testable, grams[:, 0, 0], np.nan)
    betas, total_squares = grams[:, 0, response] / information, grams[:, response, response]
    residual_squares = np.maximum(total_squares - betas**2 * information, 1e-12 * np.abs(total_squares))
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.sqrt(residual_squares / df / information)
        return (betas / errors) ** 2, betas, errors


def _center_called(values: np.ndarray) -> np.ndarray:
    missing_counts = np.count_nonzero(values < 0, axis=1)
    totals = values.sum(axis=1, dtype=np.float64) + missing_counts  # Each missing call adds -1 to the sum.
    return center_dosages(values, totals / (values.shape[1] - missing_counts), np.float64)
