"""Read counts: recognising them, filtering those that are too low, and correcting for sequencing depth."""

import logging

import numpy as np
import pandas as pd

log = logging.getLogger(__name__)

# The defaults of edgeR's filterByExpr.
MIN_COUNT, MIN_TOTAL_COUNT, LARGE_GROUP_SIZE, MIN_LARGE_GROUP_FRACTION = 10, 15, 10, 0.7
TOLERANCE = 1e-14
MIN_HIGHEST_COUNT = 100  # Smaller integers may be rounded log values.
MIN_INTEGER_FRACTION = 0.5  # Estimated counts, as from RSEM, are not all integers.


def is_count_matrix(values: np.ndarray) -> bool:
    """Return whether `values` are non-negative, and mostly integers where they are above 0."""
    positive_values = values[values > 0]
    if (values < 0).any() or positive_values.max(initial=0) <= MIN_HIGHEST_COUNT:
        return False
    return bool(np.mean(positive_values == positive_values.round()) > MIN_INTEGER_FRACTION)


def compute_expressed_mask(counts: np.ndarray, is_case: np.ndarray) -> np.ndarray:
    """Return a mask of the genes that edgeR's `filterByExpr` keeps, with the conditions as its groups."""
    library_sizes = np.nansum(counts, axis=0)
    min_sample_count: float = min(size for size in (is_case.sum(), (~is_case).sum()) if size)
    if min_sample_count > LARGE_GROUP_SIZE:
        min_sample_count = LARGE_GROUP_SIZE + (min_sample_count - LARGE_GROUP_SIZE) * MIN_LARGE_GROUP_FRACTION
    min_cpm = MIN_COUNT / np.median(library_sizes) * 1e6
    is_expressed = counts * 1e6 / library_sizes.clip(1) >= min_cpm
    has_enough_samples = is_expressed.sum(axis=1) >= min_sample_count - TOLERANCE
    return np.asarray(has_enough_samples & (np.nansum(counts, axis=1) >= MIN_TOTAL_COUNT - TOLERANCE))


def normalize_counts(matrix: pd.DataFrame, is_case: np.ndarray) -> pd.DataFrame:
    """Return the expressed genes of `matrix` as log2(1 + count), at the median library size."""
    counts = matrix.to_numpy(dtype=float)
    is_expressed = compute_expressed_mask(counts, is_case)
    log.warning(
        "Values look like read counts. Left out %d of %d genes with low counts, as edgeR does. The rest are scaled "
        "to one library size, and log2(1 + x) is taken.",
        (~is_expressed).sum(),
        len(counts),
    )
    library_sizes = np.nansum(counts, axis=0).clip(1)
    return np.log2(1 + matrix[is_expressed] * (np.median(library_sizes) / library_sizes))
