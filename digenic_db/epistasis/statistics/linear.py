"""Linear regression on two SNPs and their product, and the Wald test of the product."""

import math

import numpy as np

from digenic_db.epistasis.genotypes import CallMatrix, unpack_calls
from digenic_db.epistasis.statistics.base import (
    Statistic,
    build_pair_records,
    index_distinct_snps,
    iter_pair_batches,
)
from digenic_db.epistasis.statistics.counting import allocate_snp_block, allocate_tables, group_genotypes
from digenic_db.epistasis.statistics.intrinsics import LANES
from digenic_db.epistasis.statistics.least_squares import Model, Scratch, build_model, fit_pairs, fit_tile
from digenic_db.epistasis.statistics.tail_probabilities import (
    compute_normal_scores,
    compute_student_scores,
    get_min_chi_square,
)

MAX_CHECKED_P_VALUE = 0.01
"""A smaller p-value is raised to that of the trait's normal scores, up to this value.

Otherwise one outlier with a rare pair of genotypes would pass any threshold.
"""

_SAMPLES_PER_PRODUCT = 1024


class Linear(Statistic):
    """The variables (a constant, the covariates, the trait) are scaled to integers of about 35 bits.

    Their sums with genotypes are then exact in any order, so a matrix product gives the same bits as a loop.
    """

    tile_shape, tiles_per_block = (256, 512), 4

    def __init__(self, matrix: CallMatrix, trait: np.ndarray, covariates: np.ndarray) -> None:
        self._grouped = group_genotypes(matrix)
        constant = np.ones(len(trait))
        basis = np.linalg.qr(np.column_stack([constant, covariates]))[0]
        centred = trait - trait.mean()
        residuals = centred - basis[:, 1:] @ (basis[:, 1:].T @ centred)
        variables = np.vstack([basis.T[1:], residuals, compute_normal_scores(residuals)])
        scales = 2.0 ** np.floor(50 - np.log2(np.abs(variables).sum(axis=1)))
        variables = np.vstack([constant, np.rint(variables * scales[:, None])])
        self._trait_scale, self._variables = scales[-2], np.ascontiguousarray(variables[:-1])
        self._model = build_model(matrix, self._variables)
        self._normal_score_model = build_model(matrix, np.ascontiguousarray(np.delete(variables, -2, axis=0)))

    def evaluate_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        statistic, beta, df = self._fit_model(self._model, first, second)
        scores = compute_student_scores(statistic, df)
        is_small = scores > -math.log(MAX_CHECKED_P_VALUE)
        checked_scores = compute_student_scores(
            self._fit_model(self._normal_score_model, first[is_small], second[is_small])[0], df[is_small]
        )
        scores[is_small] = np.clip(checked_scores, -math.log(MAX_CHECKED_P_VALUE), scores[is_small])
        beta = beta / self._trait_scale
        with np.errstate(invalid="ignore"):
            errors = np.abs(beta) / np.sqrt(statistic)
        return build_pair_records(first, second, scores, statistic=statistic, beta=beta, df=df, se=errors)

    def _fit_model(self, model: Model, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        parts, scratch = [np.empty((3, 0))], self._allocate_scratch()
        for batch in iter_pair_batches(first, second, self._variables.shape[1]):
            snps, left, right = index_distinct_snps(first[batch], second[batch])
            parts.append(np.empty((3, len(left))))
            calls = self._get_calls(snps)
            fit_pairs(
                self._grouped, model, first[batch], second[batch], calls, left, right, scratch, parts[-1]
            )
        return np.concatenate(parts, axis=1)

    def screen_tile(self, rows: np.ndarray, columns: np.ndarray, min_score: float) -> np.ndarray:
        row_calls, column_calls = self._get_calls(rows), self._get_calls(columns)
        products = np.zeros((len(self._variables) - 1, len(rows), len(columns)))
        for start in range(0, row_calls.shape[1], _SAMPLES_PER_PRODUCT):
            chunk = slice(start, start + _SAMPLES_PER_PRODUCT)
            left, right = (
                np.maximum(calls[:, chunk], 0).astype(float) for calls in (row_calls, column_calls)
            )
            for product, variable in zip(products, self._variables[1:], strict=True):
                product += (left * variable[chunk]) @ right.T
        statistic = np.empty((len(rows), len(columns)))
        scratch, snp_block = self._allocate_scratch(), allocate_snp_block(self._grouped)
        fit_tile(
            self._grouped,
            self._model,
            rows,
            columns,
            row_calls,
            column_calls,
            products,
            scratch,
            snp_block,
            statistic,
        )
        return statistic >= get_min_chi_square(min_score, 1)

    def _get_calls(self, snps: np.ndarray) -> np.ndarray:
        return unpack_calls(self._grouped[0][snps], self._variables.shape[1])

    def _allocate_scratch(self) -> Scratch:
        term_count = len(self._variables) + 3
        return (
            allocate_tables(self._grouped),
            np.zeros((term_count, term_count, LANES)),
            np.zeros((term_count + 3, LANES)),
        )
