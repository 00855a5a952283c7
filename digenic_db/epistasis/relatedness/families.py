"""Partitioning a large cohort into blocks that keep close relatives together."""

from typing import NamedTuple

import numpy as np

from digenic_db._io import Workers, track_progress
from digenic_db.epistasis.genotypes import count_words, iter_slices
from digenic_db.epistasis.relatedness.markers import Markers
from digenic_db.epistasis.statistics.compiled import compile_kernel
from digenic_db.epistasis.statistics.intrinsics import count_bits

MAX_BLOCK_SAMPLES = 10_000
MAX_BLOCK_VALUES = 50_000_000
"""The size of all blocks together, in cohorts of over 20,000."""
MIN_RELATIONSHIP = 0.09
"""Twice the kinship coefficient that separates third-degree from fourth-degree relatives."""

_MAX_COHORT_FOR_LARGE_BLOCKS = 20_000
_PACKED_BLOCK_SAMPLES = 96
_SKETCH_MARKERS = 2048
_VERIFICATION_MARKERS = 4096
_MIN_RELATIONSHIP_Z = 5
_ROWS_PER_TASK = 256


class Relationships(NamedTuple):
    """Entries of a kinship matrix whose diagonal is about 1."""

    first: np.ndarray
    second: np.ndarray
    values: np.ndarray

    def select_entries(self, mask: np.ndarray) -> Relationships:
        return Relationships(self.first[mask], self.second[mask], self.values[mask])


def find_relatives(markers: Markers, components: np.ndarray, workers: Workers) -> Relationships:
    """Link each sample to its two most similar earlier samples, if they are related beyond `components`."""
    sketches = _build_sketches(markers)
    tasks = ((rows.start, rows.stop) for rows in iter_slices(len(sketches), _ROWS_PER_TASK))
    neighbors = np.empty((len(sketches), 2), np.int64)
    with track_progress("Finding relatives", len(sketches) ** 2) as advance:
        for (start, stop), result in workers.map(_find_neighbors, sketches, tasks):
            neighbors[start:stop] = result
            advance(stop**2 - start**2)
    first, ranks = np.nonzero(neighbors >= 0)
    second = neighbors[first, ranks]
    markers = markers.thin_evenly(_VERIFICATION_MARKERS)
    values = np.zeros(len(first))
    chunk_tasks = ((snps, components, first, second) for snps in markers.iter_chunks())
    for _, part in workers.map(_sum_pair_products, markers, chunk_tasks):
        values += part
    min_value = max(MIN_RELATIONSHIP, _MIN_RELATIONSHIP_Z / np.sqrt(len(markers)))
    return Relationships(first, second, values).select_entries(values >= min_value)


def partition_samples(sample_count: int, relationships: Relationships) -> list[np.ndarray]:
    """Merge relatives, the closest first, up to a size limit. Small families are packed into one block."""
    is_moderate = sample_count <= _MAX_COHORT_FOR_LARGE_BLOCKS
    max_size = (
        MAX_BLOCK_SAMPLES if is_moderate else max(_PACKED_BLOCK_SAMPLES, MAX_BLOCK_VALUES // sample_count)
    )
    families = [[sample] for sample in range(sample_count)]
    order = np.argsort(-relationships.values, kind="stable")
    for first, second in zip(
        relationships.first[order].tolist(), relationships.second[order].tolist(), strict=True
    ):
        smaller, larger = sorted((families[first], families[second]), key=len)
        if smaller is not larger and len(smaller) + len(larger) <= max_size:
            larger += smaller
            for sample in smaller:
                families[sample] = larger
    blocks: list[list[int]] = [[]]
    for sample, family in enumerate(families):
        if family[0] == sample:
            if blocks[-1] and len(blocks[-1]) + len(family) > _PACKED_BLOCK_SAMPLES:
                blocks.append([])
            blocks[-1] += family
    return [np.array(block) for block in blocks]


def _sum_pair_products(
    markers: Markers, snps: np.ndarray, components: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    sums = np.zeros(len(first))
    for residuals in markers.compute_residuals(snps, components):
        sums += residuals.take(first) * residuals.take(second)
    return sums


def _build_sketches(markers: Markers) -> np.ndarray:
    """One bit per sample and marker, set if the call is above the mean, for the more variable markers."""
    deviations = markers.deviations[markers.snps]
    variable_snps = (
        markers.snps[deviations >= np.median(deviations)]
        if len(markers) > 2 * _SKETCH_MARKERS
        else markers.snps
    )
    snps = variable_snps[:: -(-len(variable_snps) // _SKETCH_MARKERS)]
    sketches = np.zeros((markers.matrix.sample_count, count_words(len(snps)) * 8), np.uint8)
    for byte, chunk in enumerate(iter_slices(len(snps), 8)):
        bits = markers.matrix.get_calls(snps[chunk]) > markers.means[snps[chunk], None]
        sketches[:, byte] = (bits << np.arange(len(bits), dtype=np.uint8)[:, None]).sum(
            axis=0, dtype=np.uint8
        )
    return sketches.view(np.uint64)


def _find_neighbors(sketches: np.ndarray, start: int, stop: int) -> np.ndarray:
    neighbors = np.full((stop - start, 2), -1)
    _scan_earlier_samples(sketches, start, neighbors, np.full(neighbors.shape, np.iinfo(np.int64).max))
    return neighbors


@compile_kernel
def _scan_earlier_samples(
    sketches: np.ndarray, start: int, neighbors: np.ndarray, distances: np.ndarray
) -> None:
    """For the samples from `start`, find the two earlier samples at the smallest Hamming distance."""
    for other in range(start + len(neighbors)):
        other_sketch = sketches[other]
        for row in range(max(0, other + 1 - start), len(neighbors)):
            sketch, distance = sketches[start + row], 0
            for word in range(len(sketch)):
                distance += count_bits(sketch[word] ^ other_sketch[word])
            if distance < distances[row, 0]:
                distances[row, 1], neighbors[row, 1] = distances[row, 0], neighbors[row, 0]
                distances[row, 0], neighbors[row, 0] = distance, other
            elif distance < distances[row, 1]:
                distances[row, 1], neighbors[row, 1] = distance, other
