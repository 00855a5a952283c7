"""The compiled loops of the differential co-expression test.

A pair's difference is |r1 - r0| / (1 - r1 r0), which is the tanh of the difference of Fisher's transforms.
"""

import numba
import numpy as np

BIN_COUNT = 1 << 14


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def accumulate_differences(
    control_correlations: np.ndarray,
    case_correlations: np.ndarray,
    histogram: np.ndarray,
    row_sums: np.ndarray,
    column_sums: np.ndarray,
    is_diagonal: bool,
) -> None:
    """Count a block's differences in `histogram`, and add their squares to `row_sums` and `column_sums`.

    If `is_diagonal`, only the upper triangle is read.
    """
    bins = np.empty(control_correlations.shape[1], np.uint32)
    for row in range(len(control_correlations)):
        start = row + 1 if is_diagonal else 0
        control_row, case_row = control_correlations[row, start:], case_correlations[row, start:]
        sums = column_sums[start:]
        total = np.float32(0)
        for index in range(len(control_row)):
            difference = _compute_difference(control_row[index], case_row[index])
            bins[index] = np.int32(difference * np.float32(BIN_COUNT))
            sums[index] += difference * difference
            total += difference * difference
        row_sums[row] += total
        for index in range(len(control_row)):
            histogram[bins[index]] += 1


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compute_differences(control_correlations: np.ndarray, case_correlations: np.ndarray) -> np.ndarray:
    """Return the difference for each element of two vectors."""
    differences = np.empty(len(control_correlations), np.float32)
    for index in range(len(differences)):
        differences[index] = _compute_difference(control_correlations[index], case_correlations[index])
    return differences


@numba.njit(cache=True, nogil=True, fastmath=True)
def compute_row_products(vectors: np.ndarray, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
    """Return the dot product of each of `rows_a` with the corresponding one of `rows_b`."""
    products = np.empty(len(rows_a), np.float32)
    for pair in range(len(rows_a)):
        vector_a, vector_b = vectors[rows_a[pair]], vectors[rows_b[pair]]
        total = np.float32(0)
        for index in range(len(vector_a)):
            total += vector_a[index] * vector_b[index]
        products[pair] = total
    return products


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _compute_difference(control_correlation: np.float32, case_correlation: np.float32) -> np.float32:
    # The bounds keep two correlations of 1 from giving 0 / 0, and the result within the histogram.
    denominator = max(np.float32(1) - control_correlation * case_correlation, np.float32(1e-3))
    return min(abs(case_correlation - control_correlation) / denominator, np.float32(0.9999))
