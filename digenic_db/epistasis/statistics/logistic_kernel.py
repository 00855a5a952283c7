"""Newton's method for the logistic model of one pair, compiled because a scan fits thousands of them."""

import math

import numpy as np

from digenic_db.epistasis.statistics.compiled import compile_inline, compile_inline_sum, compile_kernel

_MAX_ITERATIONS = 60
_MAX_LOGIT_STEP = 3.0  # A longer Newton step can overshoot and diverge.
_CONVERGENCE_TOLERANCE = 1e-9  # Twice the log likelihood that one more step would gain.
_COLLINEARITY_TOLERANCE = 1e-10
# The product's log odds ratio exceeds this only under separation, where the estimate is infinite.
_MAX_WALD_BETA = 12
_CONTINUITY_CORRECTION = 0.5

_TRIALS, _CASES, _LOGITS, _WEIGHTS, _RESIDUALS, _BUFFER = range(6)

type Model = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]
"""The distinct rows of the intercept and covariates; each sample's row; its status; the coefficients
without SNPs; and whether to merge equal rows."""

type Scratch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The row of each (pattern, genotypes); the design [term, row]; the vectors that `_TRIALS` to `_BUFFER`
index; the augmented Hessian; and its diagonal before elimination."""


def allocate_scratch(model: Model, has_dominance: bool) -> Scratch:
    patterns, pattern_indices, _, _, merges_rows = model
    sample_count = len(pattern_indices)
    term_count = patterns.shape[1] + (5 if has_dominance else 3)
    return (
        np.empty((len(patterns) * merges_rows, 9), np.int64),
        np.empty((term_count, sample_count)),
        np.empty((6, sample_count)),
        np.empty((term_count, term_count + 1)),
        np.empty(term_count),
    )


@compile_inline_sum
def _compute_dot(left: np.ndarray, right: np.ndarray, size: int) -> float:
    total = 0.0
    for index in range(size):
        total += left[index] * right[index]
    return total


@compile_inline
def _fill_design(dosages_a: np.ndarray, dosages_b: np.ndarray, model: Model, scratch: Scratch) -> int:
    """Fill the design from the samples with both calls, and return its row count. The product is last."""
    patterns, pattern_indices, is_case, null_coefficients, merges_rows = model
    row_by_key, design, vectors, _, _ = scratch
    fixed_count, row_count = patterns.shape[1], 0
    for pattern in range(len(row_by_key)):
        for cell in range(9):
            row_by_key[pattern, cell] = -1
    for sample in range(len(pattern_indices)):
        a, b, pattern = float(dosages_a[sample]), float(dosages_b[sample]), pattern_indices[sample]
        if min(a, b) < 0:
            continue
        row = row_by_key[pattern, int(3 * a + b)] if merges_rows else -1
        if row < 0:
            row, logit = row_count, 0.0
            row_count += 1
            if merges_rows:
                row_by_key[pattern, int(3 * a + b)] = row
            for term in range(fixed_count):
                design[term, row] = patterns[pattern, term]
                logit += patterns[pattern, term] * null_coefficients[term]
            design[fixed_count, row], design[fixed_count + 1, row] = a, b
            design[len(design) - 1, row] = a * b
            if len(design) == fixed_count + 5:
                design[fixed_count + 2, row], design[fixed_count + 3, row] = 1 - abs(a - 1), 1 - abs(b - 1)
            vectors[_TRIALS, row], vectors[_CASES, row], vectors[_LOGITS, row] = 0.0, 0.0, logit
        vectors[_TRIALS, row] += 1
        vectors[_CASES, row] += is_case[sample]
    return row_count


@compile_inline
def _fill_newton_system(row_count: int, term_count: int, scratch: Scratch) -> None:
    """Fill the upper triangle of the Hessian, with the gradient in column `term_count`."""
    _, design, vectors, system, diagonal = scratch
    trials, weights, residuals, buffer = (
        vectors[_TRIALS],
        vectors[_WEIGHTS],
        vectors[_RESIDUALS],
        vectors[_BUFFER],
    )
    for row in range(row_count):
        risk = 1 / (1 + math.exp(-vectors[_LOGITS, row]))
        weights[row] = trials[row] * risk * (1 - risk)
        residuals[row] = vectors[_CASES, row] - trials[row] * risk
    for u in range(term_count):
        for row in range(row_count):
            buffer[row] = weights[row] * design[u, row]
        for v in range(u, term_count):
            system[u, v] = _compute_dot(buffer, design[v], row_count)
        system[u, term_count] = _compute_dot(residuals, design[u], row_count)
        diagonal[u] = system[u, u]


@compile_inline
def _solve_newton_system(term_count: int, first_required_term: int, scratch: Scratch) -> float:
    """Replace the gradient by the step, and return the gain: NaN if a required term is collinear."""
    system, diagonal = scratch[3], scratch[4]
    gain = 0.0
    for pivot in range(term_count):
        if not system[pivot, pivot] > _COLLINEARITY_TOLERANCE * diagonal[pivot]:
            if pivot >= first_required_term:
                return math.nan
            system[pivot, pivot] = math.inf  # The coefficient of a collinear term does not change.
        gain += system[pivot, term_count] ** 2 / system[pivot, pivot]
        for u in range(pivot + 1, term_count):
            for v in range(u, term_count + 1):
                system[u, v] -= system[pivot, u] / system[pivot, pivot] * system[pivot, v]
    for u in range(term_count - 1, -1, -1):
        for v in range(u + 1, term_count):
            system[u, term_count] -= system[u, v] * system[v, term_count]
        system[u, term_count] /= system[u, u]
    return gain


@compile_inline
def _apply_step(row_count: int, term_count: int, scratch: Scratch) -> float:
    """Update the logits, and return the change in the last term's coefficient."""
    _, design, vectors, system, _ = scratch
    changes, max_change = vectors[_BUFFER], 0.0
    for row in range(row_count):
        changes[row] = 0.0
    for term in range(term_count):
        step = system[term, term_count]
        for row in range(row_count):
            changes[row] += step * design[term, row]
    for row in range(row_count):
        max_change = max(max_change, abs(changes[row]))
    step_size = min(1.0, _MAX_LOGIT_STEP / max_change)
    for row in range(row_count):
        vectors[_LOGITS, row] += step_size * changes[row]
    return float(step_size * system[term_count - 1, term_count])


@compile_kernel
def _maximize_likelihood(
    row_count: int, term_count: int, first_required_term: int, penalty: float, scratch: Scratch
) -> float:
    """Maximise the log likelihood minus `penalty` times the last coefficient. Return that coefficient, or NaN."""
    coefficient = 0.0
    for _ in range(_MAX_ITERATIONS):
        _fill_newton_system(row_count, term_count, scratch)
        scratch[3][term_count - 1, term_count] -= penalty
        gain = _solve_newton_system(term_count, first_required_term, scratch)
        if math.isnan(gain):
            break
        coefficient += _apply_step(row_count, term_count, scratch)
        if gain <= _CONVERGENCE_TOLERANCE:
            return coefficient
    return math.nan


@compile_inline
def _compute_log_likelihood(row_count: int, vectors: np.ndarray) -> float:
    total = 0.0
    for row in range(row_count):
        logit = vectors[_LOGITS, row]
        log_normalizer = max(logit, 0.0) + math.log(1 + math.exp(-abs(logit)))
        total += vectors[_CASES, row] * logit - vectors[_TRIALS, row] * log_normalizer
    return total


@compile_inline
def _test_likelihood_ratio(row_count: int, scratch: Scratch) -> tuple[float, float]:
    """Return the statistic and the coefficient, with the product's sum in cases moved towards its expectation."""
    _, design, vectors, _, _ = scratch
    product = len(design) - 1
    if math.isnan(_maximize_likelihood(row_count, product, product, 0.0, scratch)):
        return math.nan, math.nan
    null_likelihood = _compute_log_likelihood(row_count, vectors)
    score = _compute_dot(vectors[_RESIDUALS], design[product], row_count)
    penalty = math.copysign(min(_CONTINUITY_CORRECTION, abs(score) / 2), score)
    beta = _maximize_likelihood(row_count, product + 1, product, penalty, scratch)
    statistic = 2 * (_compute_log_likelihood(row_count, vectors) - penalty * beta - null_likelihood)
    return abs(statistic), beta


@compile_kernel
def fit_pairs(
    dosages: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    model: Model,
    likelihood_ratio: bool,
    scratch: Scratch,
    results: np.ndarray,
) -> None:
    """Write each pair's statistic, coefficient and standard error to its row of `results`."""
    system, term_count = scratch[3], len(scratch[1])
    product = term_count - 1
    for pair in range(len(left)):
        row_count = _fill_design(dosages[left[pair]], dosages[right[pair]], model, scratch)
        if likelihood_ratio:
            statistic, beta = _test_likelihood_ratio(row_count, scratch)
        else:
            beta = _maximize_likelihood(row_count, term_count, term_count - 3, 0.0, scratch)
            beta = beta if abs(beta) < _MAX_WALD_BETA else math.nan
            statistic = beta**2 * system[product, product]
        results[pair, 0], results[pair, 1] = statistic, beta
        results[pair, 2] = math.nan if math.isnan(beta) else system[product, product] ** -0.5
