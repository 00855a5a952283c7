"""Normalised mutual information where the trait or a covariate is continuous.

The estimator is that of Ross (2014), with MIDESP's rules for ties and small classes.
"""

import math

import numpy as np
from scipy import special

from digenic_db.epistasis.genotypes import CallMatrix, get_word_offsets, regroup_planes, unpack_calls
from digenic_db.epistasis.statistics.base import MutualInformation, index_distinct_snps, iter_pair_batches
from digenic_db.epistasis.statistics.compiled import compile_inline, compile_kernel
from digenic_db.epistasis.statistics.knn_search import (
    HIGH,
    INSIDE,
    LOW,
    WEIGHT,
    Axis,
    Balls,
    allocate_balls,
    allocate_cells,
    build_axis,
    find_balls,
)

_UNCALLED = 9

type Parameters = tuple[int, bool, np.ndarray]
"""k, whether there are strata, and the digamma function of each integer."""

type Scratch = tuple[np.ndarray, np.ndarray, np.ndarray, Balls, np.ndarray]


class KnnMutualInformation(MutualInformation):
    """I(genotypes; values | stratum) or, given `classes`, I(genotypes; class | values, stratum)."""

    tile_shape, tiles_per_block, has_bound = (32, 128), 1, False

    def __init__(
        self,
        matrix: CallMatrix,
        values: np.ndarray,
        strata: np.ndarray,
        k: int,
        classes: np.ndarray | None = None,
    ) -> None:
        self._sample_count = len(values)
        if classes is not None:
            values = (values - values.min()) / (values.max() - values.min())
        groups = np.split(np.lexsort((values, strata)), np.cumsum(np.bincount(strata))[:-1])
        self._planes, self._word_offsets = (
            regroup_planes(matrix.planes, len(values), groups),
            get_word_offsets(groups),
        )
        self._axes = [build_axis(values[members]) for members in groups]
        self._classes = None if classes is None else [classes[members].astype(np.int64) for members in groups]
        self._class_count = 1 if classes is None else int(classes.max()) + 1
        digamma = special.digamma(np.maximum(1, np.arange(len(values) + 18 * self._class_count + 1)))
        self._parameters = (min(k, len(values)), len(groups) > 1, digamma)

    def score_pairs(self, first: np.ndarray, second: np.ndarray, alphabet_size: int = 9) -> np.ndarray:
        information, genotype_counts = np.zeros(len(first)), np.zeros((len(first), 9), np.int64)
        for batch in iter_pair_batches(first, second, self._sample_count):
            snps, left, right = index_distinct_snps(first[batch], second[batch])
            for stratum, axis in enumerate(self._axes):
                calls = unpack_calls(
                    self._planes[snps, :, self._word_offsets[stratum] : self._word_offsets[stratum + 1]],
                    len(axis[0]),
                )
                arguments = (
                    calls,
                    left,
                    right,
                    axis,
                    self._parameters,
                    self._allocate_scratch(axis),
                    information[batch],
                    genotype_counts[batch],
                )
                if self._classes is None:
                    _add_trait_information(*arguments)
                else:
                    _add_conditional_information(self._classes[stratum], *arguments)
        sample_count = genotype_counts.sum(axis=1)
        entropy = _compute_n_log_n(sample_count) - sum(_compute_n_log_n(genotype_counts).T)
        with np.errstate(invalid="ignore"):
            scores: np.ndarray = (
                2 * np.clip(information, 0, entropy) / (sample_count * math.log(alphabet_size) + entropy)
            )
        return scores

    def _allocate_scratch(self, axis: Axis) -> Scratch:
        sample_count, cells = len(axis[0]), (_UNCALLED + 1) * self._class_count
        subset_count = 1 if self._classes is None else 1 + _UNCALLED + self._class_count
        return (
            np.empty(sample_count, np.uint8),
            np.empty(cells, np.uint32),
            allocate_cells(cells, sample_count, self._parameters[0]),
            allocate_balls(sample_count),
            np.zeros((len(axis[2]), subset_count), np.uint32),
        )


def _compute_n_log_n(counts: np.ndarray) -> np.ndarray:
    return np.asarray(special.xlogy(counts, counts))


@compile_inline
def _compute_joint_genotypes(calls_a: np.ndarray, calls_b: np.ndarray, joint: np.ndarray) -> None:
    for sample in range(len(joint)):
        a, b = calls_a[sample], calls_b[sample]
        joint[sample] = 3 * a + b if a | b >= 0 else _UNCALLED


@compile_inline
def _count_others(cumulative_counts: np.ndarray, ball_fields: np.ndarray, ball: int) -> np.uint32:
    """The samples in a ball besides its centre, of those that `cumulative_counts` counts."""
    return np.uint32(
        cumulative_counts[ball_fields[HIGH, ball]] - cumulative_counts[ball_fields[LOW, ball]] - 1
    )


@compile_kernel
def _add_trait_information(
    calls: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    axis: Axis,
    parameters: Parameters,
    scratch: Scratch,
    information: np.ndarray,
    genotype_counts: np.ndarray,
) -> None:
    """Add one stratum's estimate, times its size, to each pair's total."""
    values, _, starts, _, _ = axis
    k, stratified, digamma = parameters
    joint, sizes, members, balls, cumulative_buffer = scratch
    ball_fields = balls[0]
    for pair in range(len(left)):
        _compute_joint_genotypes(calls[left[pair]], calls[right[pair]], joint)
        for cell in range(len(sizes)):
            sizes[cell] = 0
        for sample in range(len(values)):
            cell = joint[sample]
            members[cell, sizes[cell]] = values[sample]
            sizes[cell] += 1
        called_count, cumulative_counts = len(values) - sizes[_UNCALLED], starts[:]
        if sizes[_UNCALLED]:
            cumulative_counts, running_count, running_counts = cumulative_buffer[:, 0], 0, ball_fields[LOW]
            for sample in range(len(values)):
                running_count += joint[sample] != _UNCALLED
                running_counts[sample] = running_count
            for distinct in range(1, len(starts)):
                cumulative_counts[distinct] = running_counts[np.uint32(starts[distinct] - 1)]
        occupied_count = 0
        for cell in range(_UNCALLED):
            occupied_count += sizes[cell] > 0
            genotype_counts[pair, cell] += sizes[cell]
        total = called_count * digamma[called_count]
        for cell in range(_UNCALLED):
            size = np.int64(sizes[cell])
            if size == 1:
                total -= digamma[min(2 * occupied_count, called_count) if stratified else 2 * occupied_count]
            elif size:
                total -= size * digamma[size]
                for ball in range(find_balls(axis, members[cell], size, k, balls)):
                    term = (
                        digamma[ball_fields[INSIDE, ball]]
                        - digamma[_count_others(cumulative_counts, ball_fields, ball)]
                    )
                    total += ball_fields[WEIGHT, ball] * term
        information[pair] += total


@compile_kernel
def _add_conditional_information(
    classes: np.ndarray,
    calls: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    axis: Axis,
    parameters: Parameters,
    scratch: Scratch,
    information: np.ndarray,
    genotype_counts: np.ndarray,
) -> None:
    """The same for classes given a continuous covariate: the counts' information, corrected ball by ball.

    A cell is a genotype and a class. `cumulative_counts[v, set]` counts the samples below the v-th distinct value:
    all that are called, those of each genotype, then those of each class.
    """
    values, _, starts, _, _ = axis
    k, stratified, digamma = parameters
    joint, sizes, members, balls, cumulative_counts = scratch
    class_count, totals = len(sizes) // (_UNCALLED + 1), cumulative_counts[len(starts) - 1]
    for pair in range(len(left)):
        _compute_joint_genotypes(calls[left[pair]], calls[right[pair]], joint)
        for cell in range(len(sizes)):
            sizes[cell] = 0
        for distinct in range(1, len(starts)):
            for subset in range(cumulative_counts.shape[1]):
                cumulative_counts[distinct, subset] = cumulative_counts[distinct - 1, subset]
            for sample in range(starts[distinct - 1], starts[distinct]):
                if joint[sample] != _UNCALLED:
                    cell = joint[sample] * class_count + classes[sample]
                    members[cell, sizes[cell]] = values[sample]
                    sizes[cell] += 1
                    for subset in (0, 1 + joint[sample], 1 + _UNCALLED + classes[sample]):
                        cumulative_counts[distinct, subset] += 1
        total = 0.0
        for cell in range(_UNCALLED * class_count):
            size, genotype, label = np.int64(sizes[cell]), cell // class_count, cell % class_count
            if not size:
                continue
            genotype_counts[pair, genotype] += size
            total += size * (math.log(size) - digamma[size])
            count, ball_fields = find_balls(axis, members[cell], size, k, balls), balls[0]
            for ball in range(count):
                total += ball_fields[WEIGHT, ball] * digamma[max(ball_fields[INSIDE, ball], 1)]
            for subset in (0, 1 + genotype, 1 + _UNCALLED + label):
                subset_size = np.int64(totals[subset])
                term = size * (math.log(subset_size) - digamma[subset_size])
                if size > 1:
                    for ball in range(count):
                        term += (
                            ball_fields[WEIGHT, ball]
                            * digamma[_count_others(cumulative_counts[:, subset], ball_fields, ball)]
                        )
                else:
                    neighbour_count = 2 * _count_occupied_cells(sizes, class_count, subset)
                    term += digamma[
                        min(neighbour_count, subset_size) if subset or stratified else neighbour_count
                    ]
                total += -term if subset else term
        information[pair] += total


@compile_inline
def _count_occupied_cells(sizes: np.ndarray, class_count: int, subset: int) -> int:
    occupied_count = 0
    for cell in range(_UNCALLED * class_count):
        if sizes[cell] and (
            subset == 0 or subset == 1 + cell // class_count or subset == 1 + _UNCALLED + cell % class_count
        ):
            occupied_count += 1
    return occupied_count
