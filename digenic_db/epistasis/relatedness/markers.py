"""The standardised genotypes from which relatedness is estimated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from digenic_db._io import Workers
from digenic_db.epistasis.genotypes import CallMatrix, center_dosages, compute_mean_dosages, iter_slices
from digenic_db.epistasis.quality import compute_minor_allele_frequencies

MIN_MARKER_FREQUENCY = 0.01
_MIN_COMMON_MARKERS = 100
_CHUNK_VALUES = 1 << 22
_MIN_CHUNK_MARKERS = 64


@dataclass(frozen=True)
class Markers:
    matrix: CallMatrix
    snps: np.ndarray
    means: np.ndarray
    """By SNP index, as is `deviations`."""
    deviations: np.ndarray

    @classmethod
    def from_autosomes(cls, matrix: CallMatrix, is_autosomal: np.ndarray) -> Markers:
        """Use the common SNPs or, if there are few, the rare ones too."""
        counts = matrix.count_genotypes()
        means = compute_mean_dosages(counts)
        variances = (counts * (np.arange(3) - means[:, None]) ** 2).sum(axis=1) / matrix.sample_count
        is_common = is_autosomal & (compute_minor_allele_frequencies(counts) >= MIN_MARKER_FREQUENCY)
        is_marker = is_common if is_common.sum() >= _MIN_COMMON_MARKERS else is_autosomal
        return cls(matrix, np.flatnonzero(is_marker & (variances > 0)), means, np.sqrt(variances))

    def __len__(self) -> int:
        return len(self.snps)

    def thin_evenly(self, max_count: int) -> Markers:
        indices = np.linspace(0, len(self), min(max_count, len(self)), endpoint=False).astype(np.int64)
        return replace(self, snps=self.snps[indices])

    def iter_chunks(self) -> Iterator[np.ndarray]:
        """Yield SNP indices, as many at a time as suit a matrix product."""
        size = max(_MIN_CHUNK_MARKERS, _CHUNK_VALUES // self.matrix.sample_count)
        return (self.snps[chunk] for chunk in iter_slices(len(self), size))

    def standardize_snps(self, snps: np.ndarray) -> np.ndarray:
        """Return Z [SNP, sample], scaled so that the sum of Z'Z over all markers is the kinship matrix."""
        values = center_dosages(self.matrix.get_calls(snps), self.means[snps])
        values *= (1 / (self.deviations[snps, None] * np.sqrt(len(self)))).astype(np.float32)
        return values

    def multiply_kinship(self, vectors: np.ndarray, workers: Workers) -> np.ndarray:
        """The kinship matrix times `vectors` [sample, column], without forming that matrix."""
        product = np.zeros_like(vectors)
        for _, part in workers.map(Markers._multiply_chunk, self, zip(self.iter_chunks(), repeat(vectors))):
            product += part
        return product

    def compute_residuals(self, snps: np.ndarray, components: np.ndarray) -> np.ndarray:
        """The standardised SNPs, with the orthonormal columns of `components` projected out."""
        values, components = self.standardize_snps(snps), components.astype(np.float32)
        if components.size:
            values -= (values @ components) @ components.T
        return values

    def _multiply_chunk(self, snps: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        values = self.standardize_snps(snps)
        return np.asarray(values.T @ (values @ vectors))
