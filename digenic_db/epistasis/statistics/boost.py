"""BOOST (Wan et al. 2010): the likelihood ratio of a pair's full genotype model to its main effects."""

import math

import numpy as np

from digenic_db.epistasis.genotypes import CallMatrix
from digenic_db.epistasis.statistics.base import Statistic, build_pair_records
from digenic_db.epistasis.statistics.compiled import compile_inline, compile_kernel
from digenic_db.epistasis.statistics.counting import (
    GroupedPlanes,
    allocate_snp_block,
    allocate_tables,
    fill_pairs,
    fill_row,
    group_genotypes,
    load_snp_block,
)
from digenic_db.epistasis.statistics.intrinsics import LANES
from digenic_db.epistasis.statistics.tail_probabilities import compute_chi_square_scores, get_min_chi_square

# The fit stops where PLINK's does, when the expected counts change by less than this in total.
_CONVERGENCE_TOLERANCE = 1e-3
# Allows for single precision in the bound, and for a fit that stops before the maximum.
_BOUND_MARGIN = 0.5
_HALF, _ONE, _EPSILON = np.float32(0.5), np.float32(1), np.float32(1e-20)


class Boost(Statistic):
    def __init__(self, matrix: CallMatrix, is_case: np.ndarray) -> None:
        self._grouped = group_genotypes(matrix, [np.flatnonzero(~is_case), np.flatnonzero(is_case)])

    def evaluate_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        statistic, df = np.empty(len(first)), np.empty(len(first), np.int64)
        _test_pairs(
            self._grouped, first, second, allocate_tables(self._grouped), np.empty((3, 18)), statistic, df
        )
        return build_pair_records(
            first, second, compute_chi_square_scores(statistic, df), statistic=statistic, df=df
        )

    def screen_tile(self, rows: np.ndarray, columns: np.ndarray, min_score: float) -> np.ndarray:
        min_statistics = _get_min_statistics(min_score)
        out = np.empty((len(rows), -(-len(columns) // LANES) * LANES), bool)
        _screen_tile(
            self._grouped,
            rows,
            columns,
            min_statistics,
            allocate_tables(self._grouped),
            allocate_snp_block(self._grouped),
            out,
        )
        return out[:, : len(columns)]

    def screen_pairs(self, first: np.ndarray, second: np.ndarray, min_score: float) -> np.ndarray:
        out = np.empty(len(first) + LANES, bool)
        _screen_pairs(
            self._grouped, first, second, _get_min_statistics(min_score), allocate_tables(self._grouped), out
        )
        return out[: len(first)]


def _get_min_statistics(min_score: float) -> np.ndarray:
    return np.array([get_min_chi_square(min_score, df) - _BOUND_MARGIN for df in (1, 2, 4)], np.float32)


@compile_inline
def _sum_margin(table: np.ndarray, lane: int, cell: int, stride: int) -> np.float32:
    index = cell * LANES + lane
    return np.float32(
        np.int32(table[index] + table[index + stride * LANES] + table[index + 2 * stride * LANES])
    )


@compile_inline
def _estimate_odds(
    controls: np.ndarray, cases: np.ndarray, lane: int, cell: int, stride: int
) -> tuple[np.float32, bool]:
    """The odds of being a case for one genotype of one SNP, and whether that genotype occurs."""
    case_count, control_count = (
        _sum_margin(cases, lane, cell, stride),
        _sum_margin(controls, lane, cell, stride),
    )
    return (case_count + _HALF) / (control_count + _HALF), bool(case_count + control_count > _HALF)


@compile_inline
def _bound_cell_deviance(controls: np.ndarray, cases: np.ndarray, index: int, odds: np.float32) -> np.float32:
    """Bounds O ln(O / E) - O + E by (O - E)^2 / (E + min(O, E)), which needs no logarithm."""
    case_count, control_count = np.float32(cases[index]), np.float32(controls[index])
    expected_controls = (case_count + control_count) / (_ONE + odds)
    expected_cases = expected_controls * odds
    case_scale, control_scale = (
        expected_cases + min(case_count, expected_cases),
        expected_controls + min(control_count, expected_controls),
    )
    difference = case_count - expected_cases
    bound: np.float32 = (
        difference * difference * (case_scale + control_scale) / (case_scale * control_scale + _EPSILON)
    )
    return bound


@compile_kernel
def _screen_lanes(
    tables: np.ndarray, sizes: np.ndarray, min_statistics: np.ndarray, passed: np.ndarray
) -> None:
    """The deviance of any main-effects model is an upper bound on that of the maximum-likelihood one."""
    controls, cases, inverse_odds = tables[0], tables[1], np.float32(sizes[0] / sizes[1])
    min_1df, min_2df, min_4df = min_statistics[0], min_statistics[1], min_statistics[2]
    for lane in range(LANES):
        b0, has_b0 = _estimate_odds(controls, cases, lane, 0, 3)
        b1, has_b1 = _estimate_odds(controls, cases, lane, 1, 3)
        b2, has_b2 = _estimate_odds(controls, cases, lane, 2, 3)
        a0, has_a0 = _estimate_odds(controls, cases, lane, 0, 1)
        a1, has_a1 = _estimate_odds(controls, cases, lane, 3, 1)
        a2, has_a2 = _estimate_odds(controls, cases, lane, 6, 1)
        a0, a1, a2 = a0 * inverse_odds, a1 * inverse_odds, a2 * inverse_odds
        bound = (
            _bound_cell_deviance(controls, cases, lane, a0 * b0)
            + _bound_cell_deviance(controls, cases, LANES + lane, a0 * b1)
            + _bound_cell_deviance(controls, cases, 2 * LANES + lane, a0 * b2)
            + _bound_cell_deviance(controls, cases, 3 * LANES + lane, a1 * b0)
            + _bound_cell_deviance(controls, cases, 4 * LANES + lane, a1 * b1)
            + _bound_cell_deviance(controls, cases, 5 * LANES + lane, a1 * b2)
            + _bound_cell_deviance(controls, cases, 6 * LANES + lane, a2 * b0)
            + _bound_cell_deviance(controls, cases, 7 * LANES + lane, a2 * b1)
            + _bound_cell_deviance(controls, cases, 8 * LANES + lane, a2 * b2)
        )
        full_a, full_b = has_a0 & has_a1 & has_a2, has_b0 & has_b1 & has_b2
        min_statistic = min_4df if full_a & full_b else min_2df if full_a | full_b else min_1df
        passed[lane] = bound + bound >= min_statistic


@compile_kernel
def _screen_tile(
    grouped: GroupedPlanes,
    rows: np.ndarray,
    columns: np.ndarray,
    min_statistics: np.ndarray,
    tables: np.ndarray,
    snp_block: np.ndarray,
    out: np.ndarray,
) -> None:
    for start in range(0, len(columns), LANES):
        has_missing = load_snp_block(grouped, columns[start : start + LANES], snp_block, tables)
        for row in range(len(rows)):
            fill_row(grouped, rows[row], snp_block, has_missing, tables)
            _screen_lanes(tables, grouped[2], min_statistics, out[row][start:])


@compile_kernel
def _screen_pairs(
    grouped: GroupedPlanes,
    first: np.ndarray,
    second: np.ndarray,
    min_statistics: np.ndarray,
    tables: np.ndarray,
    out: np.ndarray,
) -> None:
    for start in range(0, len(first), LANES):
        fill_pairs(grouped, first[start : start + LANES], second[start : start + LANES], tables)
        _screen_lanes(tables, grouped[2], min_statistics, out[start:])


@compile_inline
def _match_margin(observed: np.ndarray, fitted: np.ndarray, index: int, stride: int) -> None:
    total = fitted[index] + fitted[index + stride] + fitted[index + 2 * stride]
    scale = (
        (observed[index] + observed[index + stride] + observed[index + 2 * stride]) / total
        if total > 0
        else 0.0
    )
    for cell in range(3):
        fitted[index + cell * stride] *= scale


@compile_inline
def _compute_likelihood_ratio(observed: np.ndarray, fitted: np.ndarray, previous: np.ndarray) -> float:
    """Fit all two-way margins of a table [status, a, b] by iterative proportional fitting."""
    for cell in range(18):
        fitted[cell] = 1.0
    change = math.inf
    while change > _CONVERGENCE_TOLERANCE:
        for cell in range(18):
            previous[cell] = fitted[cell]
        for cell in range(9):
            total = fitted[cell] + fitted[cell + 9]
            scale = (observed[cell] + observed[cell + 9]) / total if total > 0 else 0.0
            fitted[cell] *= scale
            fitted[cell + 9] *= scale
        for margin in range(6):
            _match_margin(observed, fitted, 3 * margin, 1)
        for margin in range(6):
            _match_margin(observed, fitted, 9 * (margin // 3) + margin % 3, 3)
        change = 0.0
        for cell in range(18):
            change += abs(fitted[cell] - previous[cell])
    ratio = 0.0
    for cell in range(18):
        if observed[cell] > 0:
            ratio += observed[cell] * math.log(observed[cell] / fitted[cell])
    return max(0.0, 2 * ratio)


@compile_kernel
def _test_pairs(
    grouped: GroupedPlanes,
    first: np.ndarray,
    second: np.ndarray,
    tables: np.ndarray,
    scratch: np.ndarray,
    statistic: np.ndarray,
    df: np.ndarray,
) -> None:
    controls, cases, observed = tables[0], tables[1], scratch[0]
    for start in range(0, len(first), LANES):
        fill_pairs(grouped, first[start : start + LANES], second[start : start + LANES], tables)
        for lane in range(min(LANES, len(first) - start)):
            a_classes = b_classes = 0
            for cell in range(9):
                observed[cell], observed[cell + 9] = controls[cell * LANES + lane], cases[cell * LANES + lane]
            for dosage in range(3):
                a_classes += _estimate_odds(controls, cases, lane, 3 * dosage, 1)[1]
                b_classes += _estimate_odds(controls, cases, lane, dosage, 3)[1]
            pair_df = max(0, a_classes - 1) * max(0, b_classes - 1)
            df[start + lane] = pair_df
            statistic[start + lane] = (
                _compute_likelihood_ratio(observed, scratch[1], scratch[2]) if pair_df else math.nan
            )
