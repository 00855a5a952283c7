"""The differences between two conditions' correlations, in the data and in permutations of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from threadpoolctl import threadpool_limits

from digenic_db._io import open_thread_pool, track_progress
from digenic_db.expression import correlation_kernels as kernels
from digenic_db.expression.covariates import AdjustedValues

BLOCK_SIZE = 384  # In genes. Two blocks of correlations fit in the processor's cache.

type PairRows = tuple[np.ndarray, np.ndarray] | None  # The rows of each pair's genes, or None for all pairs.
type Sampler = Callable[[AdjustedValues, np.random.Generator], list[np.ndarray]]


@dataclass(frozen=True)
class DifferenceSummaries:
    """Row 0 of each array is from the data, and each later row from one permutation."""

    histograms: np.ndarray  # The number of pairs in each bin of difference.
    gene_sums: np.ndarray  # Each gene's sum of squared differences.


def split_conditions(values: np.ndarray, is_case: np.ndarray) -> list[np.ndarray]:
    """Return the controls' and the cases' rows, centred and of unit length, so that products are correlations."""
    parts = []
    for mask in (~is_case, is_case):
        part = values.compress(mask, axis=1)
        part -= part.mean(axis=1, keepdims=True)
        lengths = np.sqrt(np.vecdot(part, part))[:, None]
        parts.append(part / np.where(lengths > 1e-4, lengths, np.inf))
    return parts


def permute_conditions(adjusted: AdjustedValues, rng: np.random.Generator) -> list[np.ndarray]:
    """Return `split_conditions` after the labels are permuted within each stratum."""
    is_case = np.empty_like(adjusted.is_case)
    random_order = np.lexsort((rng.random(len(is_case)), adjusted.strata))
    is_case[random_order] = adjusted.is_case[np.argsort(adjusted.strata, kind="stable")]
    return split_conditions(adjusted.values, is_case)


def shuffle_values(adjusted: AdjustedValues, rng: np.random.Generator) -> list[np.ndarray]:
    """Return `split_conditions` after each gene's values are shuffled independently."""
    return split_conditions(rng.permuted(adjusted.values, axis=1), adjusted.is_case)


def summarize_permutations(
    adjusted: AdjustedValues, pairs: PairRows, sampler: Sampler, permutation_count: int, seed: int
) -> DifferenceSummaries:
    """Summarise the differences of `pairs` in the data, and in `permutation_count` results of `sampler`."""

    def summarize_sample(index: int) -> tuple[np.ndarray, np.ndarray]:
        if index == 0:
            return _summarize_differences(split_conditions(adjusted.values, adjusted.is_case), pairs)
        return _summarize_differences(sampler(adjusted, np.random.default_rng([seed, index])), pairs)

    summaries = []
    with (
        threadpool_limits(1),
        open_thread_pool() as pool,
        track_progress("Permuting", permutation_count + 1) as advance,
    ):
        for summary in pool.map(summarize_sample, range(permutation_count + 1)):
            summaries.append(summary)
            advance()
    return DifferenceSummaries(*map(np.array, zip(*summaries, strict=True)))


def iter_pairs_from_bin(
    parts: list[np.ndarray], pairs: PairRows, min_bin: int
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield both rows, both correlations and the difference of the pairs whose bin is `min_bin` or higher."""
    if pairs is not None:
        correlations = [kernels.compute_row_products(part, *pairs) for part in parts]
        differences = kernels.compute_differences(*correlations)
        mask = differences * kernels.BIN_COUNT >= min_bin
        yield tuple(column[mask] for column in (*pairs, *correlations, differences))
        return
    for rows, columns, correlations in _iter_correlation_blocks(parts):
        differences = kernels.compute_differences(*(block.ravel() for block in correlations))
        indices = np.flatnonzero(differences * kernels.BIN_COUNT >= min_bin)
        rows_a, rows_b = np.divmod(indices, correlations[0].shape[1]) + np.array(
            [[rows.start], [columns.start]]
        )
        mask = rows_a < rows_b
        yield (
            rows_a[mask],
            rows_b[mask],
            *(values.ravel()[indices[mask]] for values in (*correlations, differences)),
        )


def compute_gene_p_values(gene_sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each gene's standardised statistic, p-value and family-wise p-value, from a row per permutation.

    The data's row is standardised together with the permutations' rows, which keeps them exchangeable.
    """
    statistics = np.log(gene_sums.astype(float) + 1e-12)
    deviations = statistics.std(axis=0)
    statistics = (statistics - statistics.mean(axis=0)) / ((deviations + np.median(deviations)) / 2 + 1e-12)
    observed = statistics[0]
    pooled_values, maxima = np.sort(statistics, axis=None), np.sort(statistics.max(axis=1))
    p_values, adjusted_p_values = (
        1 - np.searchsorted(null, observed) / len(null) for null in (pooled_values, maxima)
    )
    return observed, p_values, adjusted_p_values


def _summarize_differences(parts: list[np.ndarray], pairs: PairRows) -> tuple[np.ndarray, np.ndarray]:
    gene_count = len(parts[0])
    if pairs is not None:
        differences = kernels.compute_differences(
            *(kernels.compute_row_products(part, *pairs) for part in parts)
        )
        histogram = np.bincount(
            (differences * kernels.BIN_COUNT).astype(np.intp), minlength=kernels.BIN_COUNT
        )
        sums_a, sums_b = (np.bincount(rows, differences**2, gene_count) for rows in pairs)
        return histogram, (sums_a + sums_b).astype(np.float32)
    histogram = np.zeros(kernels.BIN_COUNT, np.int64)
    row_sums, column_sums = np.zeros((2, gene_count), np.float32)
    for rows, columns, (control_block, case_block) in _iter_correlation_blocks(parts):
        kernels.accumulate_differences(
            control_block, case_block, histogram, row_sums[rows], column_sums[columns], rows == columns
        )
    return histogram, row_sums + column_sums


def _iter_correlation_blocks(parts: list[np.ndarray]) -> Iterator[tuple[slice, slice, list[np.ndarray]]]:
    blocks = [slice(start, start + BLOCK_SIZE) for start in range(0, len(parts[0]), BLOCK_SIZE)]
    for rows, columns in combinations_with_replacement(blocks, 2):
        yield rows, columns, [part[rows] @ part[columns].T for part in parts]
