"""The normal equations of trait ~ covariates + a + b + a * b, solved for many pairs at a time."""

import math

import numpy as np

from digenic_db.epistasis.genotypes import CallMatrix, iter_snp_chunks
from digenic_db.epistasis.statistics.compiled import compile_inline, compile_kernel
from digenic_db.epistasis.statistics.counting import GroupedPlanes, fill_pairs, fill_row, load_snp_block
from digenic_db.epistasis.statistics.intrinsics import LANES

# A term is collinear when less than this fraction of its sum of squares remains after elimination.
_COLLINEARITY_TOLERANCE = 1e-10

type Model = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The variables [variable, sample] and their Gram matrix; then for each SNP its sums with them, their Gram
matrix over its missing calls, and the samples that lack it (starts and indices of a sparse matrix)."""

type Scratch = tuple[np.ndarray, np.ndarray, np.ndarray]


def build_model(matrix: CallMatrix, variables: np.ndarray) -> Model:
    variable_count, sample_count = variables.shape
    sums, missing_sums = (
        np.empty((len(matrix), variable_count)),
        np.zeros((len(matrix), variable_count, variable_count)),
    )
    missing_samples = [np.empty(0, np.uint32)] * len(sums)
    for chunk in iter_snp_chunks(len(sums), sample_count):
        calls = matrix.get_calls(chunk)
        sums[chunk] = np.maximum(calls, 0).astype(float) @ variables.T
        for row in np.flatnonzero(calls.min(axis=1) < 0):
            missing_samples[chunk.start + row] = sample_indices = np.flatnonzero(calls[row] < 0).astype(
                np.uint32
            )
            missing_sums[chunk.start + row] = variables[:, sample_indices] @ variables[:, sample_indices].T
    starts = np.cumsum([0, *map(len, missing_samples)]).astype(np.uint64)
    return (
        variables.astype(np.int64),
        variables @ variables.T,
        sums,
        missing_sums,
        starts,
        np.concatenate(missing_samples),
    )


@compile_inline
def _get_term_index(variable: int, variable_count: int) -> int:
    """The order of terms is: constant, covariates, a, b, a * b, trait."""
    return variable if variable < variable_count - 1 else variable + 3


@compile_inline
def _store_sum(equations: np.ndarray, lane: int, variable: int, snp_term: int, total: float) -> None:
    variable_count = len(equations) - 3
    one, other = _get_term_index(variable, variable_count), variable_count - 1 + snp_term
    equations[min(one, other), max(one, other), lane] = total


@compile_inline
def _sum_where_called(
    model: Model, variable: int, snp: int, calls: np.ndarray, partner: int
) -> tuple[float, bool]:
    """A SNP's sum with a variable where its partner is called, and whether some sample lacks both."""
    variables, _, sums, _, starts, missing_samples = model
    missing_sums = signs = 0
    for missing_index in range(starts[partner], starts[partner + 1]):
        call = int(calls[missing_samples[missing_index]])
        signs |= call
        missing_sums += max(call, 0) * variables[variable, missing_samples[missing_index]]
    return sums[snp, variable] - missing_sums, signs < 0


@compile_kernel
def _store_pair_sums(
    model: Model, a: int, b: int, calls_a: np.ndarray, calls_b: np.ndarray, equations: np.ndarray, lane: int
) -> None:
    """Store the sums that involve a variable, except those with a * b, over the samples with both calls."""
    variables, gram, _, missing_sums, starts, missing_samples = model
    variable_count, has_shared_missing = len(variables), False
    for variable in range(1, variable_count):
        _store_sum(equations, lane, variable, 0, _sum_where_called(model, variable, a, calls_a, b)[0])
        total, has_shared_missing = _sum_where_called(model, variable, b, calls_b, a)
        _store_sum(equations, lane, variable, 1, total)
    for u in range(variable_count):
        for v in range(u, variable_count):
            equations[_get_term_index(u, variable_count), _get_term_index(v, variable_count), lane] = (
                gram[u, v] - missing_sums[a, u, v] - missing_sums[b, u, v]
            )
    if has_shared_missing:
        for missing_index in range(starts[a], starts[a + 1]):
            sample = missing_samples[missing_index]
            if calls_b[sample] < 0:
                for u in range(variable_count):
                    for v in range(u, variable_count):
                        subtracted_twice = float(variables[u, sample]) * float(variables[v, sample])
                        equations[
                            _get_term_index(u, variable_count), _get_term_index(v, variable_count), lane
                        ] += subtracted_twice


@compile_kernel
def _solve_normal_equations(scratch: Scratch) -> None:
    """Add the sums of genotypes alone, and eliminate. Leaves t squared, beta and df in `results`."""
    tables, equations, results = scratch
    table, trait = tables[0], len(equations) - 1
    a, b, product = trait - 3, trait - 2, trait - 1
    statistic, beta, df, squares = results[0], results[1], results[2], results[3:]
    for lane in range(LANES):
        n01, n02, n10, n11 = (
            table[LANES + lane],
            table[2 * LANES + lane],
            table[3 * LANES + lane],
            table[4 * LANES + lane],
        )
        n12, n20 = table[5 * LANES + lane], table[6 * LANES + lane]
        n21, n22 = table[7 * LANES + lane], table[8 * LANES + lane]
        a1, a2, b1, b2 = n10 + n11 + n12, n20 + n21 + n22, n01 + n11 + n21, n02 + n12 + n22
        equations[0, a, lane], equations[a, a, lane] = a1 + 2 * a2, a1 + 4 * a2
        equations[0, b, lane], equations[b, b, lane] = b1 + 2 * b2, b1 + 4 * b2
        equations[0, product, lane] = equations[a, b, lane] = n11 + 2 * n12 + 2 * n21 + 4 * n22
        equations[a, product, lane] = n11 + 2 * n12 + 4 * n21 + 8 * n22
        equations[b, product, lane] = n11 + 4 * n12 + 2 * n21 + 8 * n22
        equations[product, product, lane] = n11 + 4 * n12 + 4 * n21 + 16 * n22
        df[lane] = equations[0, 0, lane]
        for term in range(trait + 1):
            squares[term, lane] = equations[term, term, lane] * _COLLINEARITY_TOLERANCE
    inverse = beta
    for pivot in range(trait):
        # A covariate that is constant in a pair's samples is dropped; a collinear SNP term ends the test.
        collinear = 0.0 if pivot < a else math.nan
        for lane in range(LANES):
            usable = equations[pivot, pivot, lane] > squares[pivot, lane]
            inverse[lane] = 1 / equations[pivot, pivot, lane] if usable else collinear
            df[lane] -= usable
        for u in range(pivot + 1, trait + 1):
            for v in range(u, trait + 1):
                target, left, right = equations[u, v], equations[pivot, u], equations[pivot, v]
                for lane in range(LANES):
                    target[lane] -= left[lane] * inverse[lane] * right[lane]
    for lane in range(LANES):
        beta[lane] = equations[product, trait, lane] * inverse[lane]
        residual_squares = max(equations[trait, trait, lane], squares[trait, lane])
        statistic[lane] = (
            beta[lane] * equations[product, trait, lane] * df[lane] / residual_squares
            if df[lane] > 0
            else math.nan
        )


@compile_kernel
def fit_pairs(
    grouped: GroupedPlanes,
    model: Model,
    first: np.ndarray,
    second: np.ndarray,
    calls: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    variables, (tables, equations, results) = model[0], scratch
    for start in range(0, len(first), LANES):
        fill_pairs(grouped, first[start : start + LANES], second[start : start + LANES], tables)
        stop = min(start + LANES, len(first))
        for pair in range(start, stop):
            calls_a, calls_b = calls[left[pair]], calls[right[pair]]
            _store_pair_sums(model, first[pair], second[pair], calls_a, calls_b, equations, pair - start)
            for variable in range(1, len(variables)):
                total = 0
                for sample in range(len(calls_a)):
                    total += (
                        np.int8(max(calls_a[sample], 0) * max(calls_b[sample], 0))
                        * variables[variable, sample]
                    )
                _store_sum(equations, pair - start, variable, 2, total)
        _solve_normal_equations(scratch)
        for pair in range(start, stop):
            for field in range(3):
                out[field, pair] = results[field, pair - start]


@compile_kernel
def fit_tile(
    grouped: GroupedPlanes,
    model: Model,
    rows: np.ndarray,
    columns: np.ndarray,
    row_calls: np.ndarray,
    column_calls: np.ndarray,
    products: np.ndarray,
    scratch: Scratch,
    snp_block: np.ndarray,
    out: np.ndarray,
) -> None:
    tables, equations, results = scratch
    for start in range(0, len(columns), LANES):
        has_missing = load_snp_block(grouped, columns[start : start + LANES], snp_block, tables)
        stop = min(start + LANES, len(columns))
        for row in range(len(rows)):
            fill_row(grouped, rows[row], snp_block, has_missing, tables)
            for column in range(start, stop):
                _store_pair_sums(
                    model,
                    rows[row],
                    columns[column],
                    row_calls[row],
                    column_calls[column],
                    equations,
                    column - start,
                )
                for variable in range(len(products)):
                    _store_sum(equations, column - start, variable + 1, 2, products[variable, row, column])
            _solve_normal_equations(scratch)
            for column in range(start, stop):
                out[row, column] = results[0, column - start]
