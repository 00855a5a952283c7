"""A score test on a null model's residuals, which selects the pairs that are worth an exact fit.

The score of a pair comes from its 3 x 3 tables of summed residuals and weights. A tile of pairs is
first reduced by one matrix product, which gives the same score with an approximate variance.
"""

import numpy as np

from digenic_db.epistasis.genotypes import WORD_BITS, CallMatrix, center_dosages, iter_slices, unpack_calls
from digenic_db.epistasis.statistics.base import Statistic, build_pair_records
from digenic_db.epistasis.statistics.compiled import compile_kernel
from digenic_db.epistasis.statistics.elimination import eliminate_terms
from digenic_db.epistasis.statistics.intrinsics import count_trailing_zeros
from digenic_db.epistasis.statistics.loci import LinkageRule

_WORDS_PER_PRODUCT = 64
_MISSING_CLASS = 3
# A score is capped at the approximate score divided by this, so the approximation gives a strict bound.
_MIN_APPROXIMATION_RATIO = 0.78
_ROUNDING_MARGIN = 0.01
# A main effect is subtracted before the matrix product if it exceeds both of these.
_MIN_MAIN_EFFECT_CHI_SQUARE, _MIN_MAIN_EFFECT_FRACTION = 20, 0.003
_MIN_WEIGHT = 1e-6
_ONE = np.uint64(1)

_DOSAGE_A, _DOSAGE_B = np.divmod(np.arange(9.0), 3)
_ADDITIVE_TERMS = np.array([np.ones(9), _DOSAGE_A, _DOSAGE_B, _DOSAGE_A * _DOSAGE_B])
_DOMINANCE_TERMS = np.insert(_ADDITIVE_TERMS, 3, [_DOSAGE_A == 1, _DOSAGE_B == 1], axis=0)


class ScoreScreen(Statistic):
    """The ranking score is |z| of the product term, given both SNPs' main effects."""

    tile_shape, tiles_per_block = (1024, 1024), 1

    def __init__(
        self,
        matrix: CallMatrix,
        residuals: np.ndarray,
        weights: np.ndarray,
        linkage_rule: LinkageRule | None = None,
    ) -> None:
        """`weights` are proportional to the variances of `residuals`.

        With `linkage_rule`, linked pairs are untestable and the model has dominance terms.
        """
        self._planes, self._sample_count, self._linkage_rule = (
            matrix.planes,
            matrix.sample_count,
            linkage_rule,
        )
        self._terms = _DOMINANCE_TERMS if linkage_rule else _ADDITIVE_TERMS
        weights = np.maximum(weights / weights.mean(), _MIN_WEIGHT)
        self._sample_values = np.column_stack([residuals / np.sqrt(np.mean(residuals**2)), weights])
        self._class_sums = _sum_by_class(matrix, self._sample_values)
        residual_sums, weight_sums = self._class_sums[:, :3, 0], self._class_sums[:, :3, 1]
        self._means = weight_sums @ np.arange(3) / weight_sums.sum(axis=1)
        class_means = residual_sums / np.maximum(weight_sums, _MIN_WEIGHT)
        chi_squares = (class_means * residual_sums).sum(axis=1)
        explained_fractions = np.minimum(chi_squares / self._sample_count, 0.9)
        self._has_main_effect = (chi_squares > _MIN_MAIN_EFFECT_CHI_SQUARE) & (
            explained_fractions > _MIN_MAIN_EFFECT_FRACTION
        )
        self._main_effects = class_means * self._has_main_effect[:, None]
        squares = (weight_sums * (np.arange(3) - self._means[:, None]) ** 2).sum(axis=1)
        self._scales = (squares * (1 - explained_fractions) / np.sqrt(self._sample_count)) ** -0.5

    @property
    def listed_block_size(self) -> int:
        return max(1024, (1 << 26) // max(self._sample_count, 2048))

    def evaluate_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        residual_sums, weight_sums = self._sum_cells(first, second)
        approximate_z = self._approximate_z(first, second, residual_sums, weight_sums)
        z = np.minimum(self._compute_z(residual_sums, weight_sums), approximate_z / _MIN_APPROXIMATION_RATIO)
        if self._linkage_rule:
            z[self._linkage_rule.is_linked(first, second)] = np.nan
        return build_pair_records(first, second, z)

    def screen_tile(self, rows: np.ndarray, columns: np.ndarray, min_score: float) -> np.ndarray:
        word_chunks = iter_slices(self._planes.shape[2], _WORDS_PER_PRODUCT)
        products = self._multiply_tile(rows, columns, next(word_chunks))
        for words in word_chunks:
            products += self._multiply_tile(rows, columns, words)
        np.abs(products, out=products)
        products *= self._scales[columns].astype(np.float32)
        min_products = (min_score * _MIN_APPROXIMATION_RATIO - _ROUNDING_MARGIN) / self._scales[rows]
        return np.asarray(products >= min_products.astype(np.float32)[:, None])

    def _multiply_tile(self, rows: np.ndarray, columns: np.ndarray, words: slice) -> np.ndarray:
        """Sum a * b * residual over a range of samples, with a and b centred and main effects subtracted."""
        sample_values = self._sample_values[words.start * WORD_BITS : words.stop * WORD_BITS]
        residuals, weights = np.ascontiguousarray(sample_values.T, np.float32)
        row_calls, column_calls = (
            unpack_calls(self._planes[snps, :, words], len(weights)) for snps in (rows, columns)
        )
        row_values = center_dosages(row_calls, self._means[rows])
        column_values = center_dosages(column_calls, self._means[columns])
        left = row_values * residuals
        strong_rows, strong_columns = (
            np.flatnonzero(self._has_main_effect[snps]) for snps in (rows, columns)
        )
        left[strong_rows] -= (
            row_values[strong_rows] * self._get_main_effects(rows, row_calls, strong_rows) * weights
        )
        products: np.ndarray = left @ column_values.T
        if len(strong_columns):
            fitted = self._get_main_effects(columns, column_calls, strong_columns) * weights
            products[:, strong_columns] -= row_values @ (column_values[strong_columns] * fitted).T
        return products

    def _get_main_effects(self, snps: np.ndarray, calls: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return np.take_along_axis(
            self._main_effects[snps[indices]].astype(np.float32), calls[indices], axis=1
        )

    def _sum_cells(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums of residuals and of weights in each pair's nine cells."""
        sums = np.zeros((len(first), 4, 4, 2))
        _sum_nonzero_cells(
            self._planes, first.astype(np.int64), second.astype(np.int64), self._sample_values, sums
        )
        sums[:, 1:, 0] = self._class_sums[first, 1:] - sums[:, 1:, 1:].sum(axis=2)
        sums[:, 0] = self._class_sums[second] - sums[:, 1:].sum(axis=1)
        cells = sums[:, :_MISSING_CLASS, :_MISSING_CLASS].reshape(-1, 9, 2)
        cells = cells * (cells[:, :, 1:] > _MIN_WEIGHT / 2)  # An empty cell holds only rounding error.
        return cells[:, :, 0], cells[:, :, 1]

    def _approximate_z(
        self, first: np.ndarray, second: np.ndarray, residual_sums: np.ndarray, weight_sums: np.ndarray
    ) -> np.ndarray:
        """The value that `screen_tile` thresholds."""
        products = (_DOSAGE_A - self._means[first, None]) * (_DOSAGE_B - self._means[second, None])
        fitted = (self._main_effects[first, :, None] + self._main_effects[second, None, :]).reshape(-1, 9)
        totals = (products * (residual_sums - weight_sums * fitted)).sum(axis=1)
        return np.asarray(np.abs(totals) * self._scales[first] * self._scales[second])

    def _compute_z(self, residual_sums: np.ndarray, weight_sums: np.ndarray) -> np.ndarray:
        term_count = len(self._terms)
        grams = np.empty((len(weight_sums), term_count + 1, term_count + 1))
        grams[:, :-1, :-1] = np.einsum("pc,uvc->puv", weight_sums, self._terms[:, None] * self._terms)
        grams[:, -1, :-1] = grams[:, :-1, -1] = np.einsum("pc,uc->pu", residual_sums, self._terms)
        grams[:, -1, -1] = self._sample_count
        reduced, _ = eliminate_terms(grams, term_count - 1, 1e-9)
        is_testable = reduced[:, 0, 0] > 1e-9 * grams[:, -2, -2]
        dispersions = np.maximum(reduced[:, 1, 1] / self._sample_count, 0.01)
        variances = np.where(is_testable, reduced[:, 0, 0] * dispersions, np.nan)
        return np.asarray(np.abs(reduced[:, 0, 1]) / np.sqrt(variances))


def _sum_by_class(matrix: CallMatrix, sample_values: np.ndarray) -> np.ndarray:
    """The sums of `sample_values` [SNP, class, value]. The classes are 0, 1 and 2 copies, and missing."""
    snps = np.arange(len(matrix))
    sums = np.zeros((len(snps), 4, 4, 2))
    _sum_nonzero_cells(matrix.planes, snps, snps, sample_values, sums)
    class_sums: np.ndarray = sums.sum(axis=2)
    class_sums[:, 0] = sample_values.sum(axis=0) - class_sums.sum(axis=1)
    return class_sums * (class_sums[:, :, 1:] > _MIN_WEIGHT / 2)


@compile_kernel
def _sum_nonzero_cells(
    planes: np.ndarray, first: np.ndarray, second: np.ndarray, sample_values: np.ndarray, sums: np.ndarray
) -> None:
    """Add `sample_values` to `sums[pair, class a, class b]`, for the samples where neither class is 0."""
    for pair in range(len(first)):
        a, b, cells = planes[first[pair]], planes[second[pair]], sums[pair]
        for word in range(planes.shape[2]):
            low_a, high_a = a[0, word] | a[1, word], a[0, word] | a[2, word]
            low_b, high_b = b[0, word] | b[1, word], b[0, word] | b[2, word]
            remaining = (low_a | high_a) & (low_b | high_b)
            while remaining:
                bit = count_trailing_zeros(remaining)
                remaining &= remaining - _ONE
                class_a = (low_a >> bit & _ONE) | (high_a >> bit & _ONE) << _ONE
                class_b = (low_b >> bit & _ONE) | (high_b >> bit & _ONE) << _ONE
                sample = np.uint64(word * WORD_BITS) + bit
                cells[class_a, class_b, 0] += sample_values[sample, 0]
                cells[class_a, class_b, 1] += sample_values[sample, 1]
