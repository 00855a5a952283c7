"""Kinship and principal components, from the genotypes or from a kinship file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from digenic_db._io import PathLike, Workers, track_progress
from digenic_db.epistasis.relatedness.families import (
    MAX_BLOCK_SAMPLES,
    MIN_RELATIONSHIP,
    Relationships,
    find_relatives,
    partition_samples,
)
from digenic_db.epistasis.relatedness.kinship_files import KinshipFile, open_kinship_file
from digenic_db.epistasis.relatedness.markers import Markers
from digenic_db.epistasis.statistics.covariance import BlockKinship
from digenic_db.epistasis.study import Study
from digenic_db.errors import InputError

MAX_DENSE_SAMPLES = 4000
"""In a larger cohort, kinship is estimated only within blocks of relatives."""

_MAX_DENSE_COMPONENTS, _MAX_BLOCK_COMPONENTS = 5, 20
_MIN_SAMPLES_PER_COMPONENT = 20
_COMPONENT_MARKERS, _BLOCK_MARKERS, _DENSE_MARKERS = 4096, 20_000, 200_000
_OVERSAMPLING, _POWER_ITERATIONS = 10, 4
_EIGENVALUE_MARGIN = 1.05
_MAX_NEGATIVE_EIGENVALUE = 0.01


@dataclass(frozen=True)
class Relatedness:
    kinship: BlockKinship
    components: np.ndarray
    """The leading principal components [sample, component] that stand out from noise."""
    source: str


def estimate_relatedness(study: Study, kinship_path: PathLike | None, workers: Workers) -> Relatedness:
    is_autosomal = ~study.genotypes.snps["chrom"].isin(study.sex_chromosomes.names).to_numpy()
    markers = Markers.from_autosomes(study.genotypes.matrix, is_autosomal)
    sample_count = len(study.genotypes.samples)
    if kinship_path is not None:
        return _load_relatedness(open_kinship_file(kinship_path, study), markers, workers)
    source = f"{len(markers):,} autosomal SNPs"
    if not len(markers):
        identity = [
            np.eye(len(block), dtype=np.float32)
            for block in np.array_split(study.trait.values, sample_count // 10)
        ]
        return Relatedness(
            BlockKinship(np.arange(sample_count), identity), np.empty((sample_count, 0)), source
        )
    if sample_count <= MAX_DENSE_SAMPLES:
        markers = markers.thin_evenly(_DENSE_MARKERS)
        matrix = _compute_dense_kinship(markers, workers)
        components = _find_components(matrix.__matmul__, sample_count, len(markers), _MAX_DENSE_COMPONENTS)
        return Relatedness(BlockKinship(np.arange(sample_count), [matrix]), components, source)
    components = _find_marker_components(markers, workers)
    members = partition_samples(sample_count, find_relatives(markers, components, workers))
    kinship = _compute_block_kinship(markers.thin_evenly(_BLOCK_MARKERS), components, members, workers)
    return Relatedness(kinship, components, source)


def _compute_dense_kinship(markers: Markers, workers: Workers) -> np.ndarray:
    matrix = np.zeros((markers.matrix.sample_count,) * 2, np.float32)
    for _, product in workers.map(_compute_cross_product, markers, zip(markers.iter_chunks())):
        matrix += product
    return matrix


def _compute_cross_product(markers: Markers, snps: np.ndarray) -> np.ndarray:
    values = markers.standardize_snps(snps)
    return np.asarray(values.T @ values)


def _compute_block_kinship(
    markers: Markers, components: np.ndarray, members: list[np.ndarray], workers: Workers
) -> BlockKinship:
    blocks = [np.zeros((len(samples),) * 2, np.float32) for samples in members]
    kinship = BlockKinship(np.concatenate(members), blocks)
    with track_progress("Estimating kinship", len(markers)) as advance:
        tasks = ((snps, components, kinship.order) for snps in markers.iter_chunks())
        for _, ordered in workers.map(_compute_ordered_residuals, markers, tasks):
            for samples, block in kinship.iter_blocks():
                block += ordered[:, samples].T @ ordered[:, samples]
            advance(len(ordered))
    return kinship


def _compute_ordered_residuals(
    markers: Markers, snps: np.ndarray, components: np.ndarray, order: np.ndarray
) -> np.ndarray:
    return markers.compute_residuals(snps, components).take(order, axis=1)


def _find_marker_components(markers: Markers, workers: Workers) -> np.ndarray:
    sample_count = markers.matrix.sample_count
    markers = markers.thin_evenly(_COMPONENT_MARKERS)
    max_count = _MAX_DENSE_COMPONENTS if sample_count <= MAX_DENSE_SAMPLES else _MAX_BLOCK_COMPONENTS
    return _find_components(
        partial(markers.multiply_kinship, workers=workers), sample_count, max(1, len(markers)), max_count
    )


def _find_components(
    multiply: Callable[[np.ndarray], np.ndarray], sample_count: int, marker_count: float, max_count: int
) -> np.ndarray:
    """Subspace iteration. Keeps the eigenvectors above the Marchenko-Pastur bound for independent markers."""
    max_count = min(max_count, sample_count // _MIN_SAMPLES_PER_COMPONENT)
    shape = (sample_count, min(sample_count, max_count + _OVERSAMPLING))
    product = multiply(np.random.default_rng(0).standard_normal(shape, np.float32))
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(product)[0]
        product = multiply(basis)
    eigenvalues, eigenvectors = np.linalg.eigh((basis.T @ product).astype(float))
    noise_bound = _EIGENVALUE_MARGIN * (1 + np.sqrt(sample_count / marker_count)) ** 2
    count = min(max_count, int((eigenvalues > noise_bound).sum()))
    return np.asarray(np.linalg.qr(product @ eigenvectors[:, ::-1][:, :count])[0])


def _load_relatedness(file: KinshipFile, markers: Markers, workers: Workers) -> Relatedness:
    sample_count = markers.matrix.sample_count
    is_dense = file.is_complete and sample_count <= MAX_BLOCK_SAMPLES
    kinship = _load_dense_kinship(file, sample_count) if is_dense else _load_block_kinship(file, sample_count)
    mean_diagonal = sum(np.trace(block, dtype=float) for block in kinship.blocks) / sample_count
    if not mean_diagonal > 0:
        raise InputError(f"{file.path} is not a kinship matrix: its diagonal has mean {mean_diagonal:g}.")
    for block in kinship.blocks:
        block /= mean_diagonal
        _clip_negative_eigenvalues(block)
    if is_dense and file.reflects_ancestry:
        components = _find_components(
            kinship.blocks[0].__matmul__, sample_count, sample_count, _MAX_DENSE_COMPONENTS
        )
    else:
        components = _find_marker_components(markers, workers)
    return Relatedness(kinship, components, str(file.path))


def _load_dense_kinship(file: KinshipFile, sample_count: int) -> BlockKinship:
    matrix = np.eye(sample_count, dtype=np.float32)
    for first, second, values in file.entries:
        matrix[first, second] = matrix[second, first] = values
    return BlockKinship(np.arange(sample_count), [matrix])


def _load_block_kinship(file: KinshipFile, sample_count: int) -> BlockKinship:
    """Keep the diagonal and the entries of relatives."""
    parts = [Relationships(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    parts += [
        part.select_entries((part.first == part.second) | (part.values >= MIN_RELATIONSHIP / 2))
        for part in file.entries
    ]
    entries = Relationships(*map(np.concatenate, zip(*parts, strict=True)))
    members = partition_samples(sample_count, entries)
    sizes = np.array([len(samples) for samples in members])
    kinship = BlockKinship(np.concatenate(members), [np.eye(size, dtype=np.float32) for size in sizes])
    ranks = np.argsort(kinship.order)
    block_indices = np.repeat(np.arange(len(sizes)), sizes)[ranks]
    offsets = ranks - (np.cumsum(sizes) - sizes)[block_indices]
    entries = entries.select_entries(block_indices[entries.first] == block_indices[entries.second])
    by_block = np.argsort(block_indices[entries.first], kind="stable")
    boundaries = np.searchsorted(block_indices[entries.first][by_block], np.arange(1, len(sizes)))
    for block, indices in zip(kinship.blocks, np.split(by_block, boundaries), strict=True):
        first, second, values = entries.select_entries(indices)
        block[offsets[first], offsets[second]] = block[offsets[second], offsets[first]] = values
    return kinship


def _clip_negative_eigenvalues(block: np.ndarray) -> None:
    """KING's estimates and thresholded matrices need not be positive semidefinite."""
    shifted = block + _MAX_NEGATIVE_EIGENVALUE * np.eye(len(block), dtype=np.float32)
    if scipy.linalg.lapack.spotrf(shifted, overwrite_a=True)[1]:
        eigenvalues, eigenvectors = np.linalg.eigh(block)
        block[:] = eigenvectors * eigenvalues.clip(0) @ eigenvectors.T
