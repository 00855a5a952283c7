"""Genotypes in memory: three bits per call, in bit planes for counting by popcount."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

MISSING_CALL = -1
"""A call is 0, 1 or 2 copies of the counted allele, or this value."""

DOSAGE_SCALE = 16384
"""The stored integer for a dosage of 1, as in PLINK 2."""

WORD_BITS = 64
_CHUNK_CALLS = 1 << 22

type SnpIndex = slice | np.ndarray


def get_chunk_size(sample_count: int) -> int:
    """The number of SNPs that take a few megabytes at one byte per call."""
    return max(1, _CHUNK_CALLS // max(1, sample_count))


def iter_slices(count: int, size: int) -> Iterator[slice]:
    """Split `range(count)` into consecutive slices of at most `size` items."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def iter_snp_chunks(snp_count: int, sample_count: int) -> Iterator[slice]:
    return iter_slices(snp_count, get_chunk_size(sample_count))


def count_words(sample_count: int) -> int:
    return -(-sample_count // WORD_BITS)


def pack_calls(calls: np.ndarray) -> np.ndarray:
    """Convert calls [SNP, sample] to bit planes [SNP, (missing, one copy, two copies), word]."""
    snp_count, sample_count = calls.shape
    planes = np.zeros((snp_count, 3, count_words(sample_count) * 8), np.uint8)
    for plane, bits in enumerate((calls < 0, calls == 1, calls == 2)):
        planes[:, plane, : -(-sample_count // 8)] = np.packbits(bits, axis=1, bitorder="little")
    return planes.view(np.uint64)


def unpack_calls(planes: np.ndarray, sample_count: int) -> np.ndarray:
    """The inverse of `pack_calls`."""
    bits = np.unpackbits(planes.view(np.uint8), axis=2, count=sample_count, bitorder="little").view(np.int8)
    calls: np.ndarray = bits[:, 1] - bits[:, 0]
    calls += bits[:, 2]
    calls += bits[:, 2]
    return calls


def regroup_planes(planes: np.ndarray, sample_count: int, groups: list[np.ndarray]) -> np.ndarray:
    """The planes of the samples in `groups`, in that order, with each group starting at a new word."""
    if len(groups) == 1 and np.array_equal(groups[0], np.arange(sample_count)):
        return planes
    offsets = get_word_offsets(groups)
    regrouped = np.empty((len(planes), 3, offsets[-1]), np.uint64)
    for chunk in iter_snp_chunks(len(planes), sample_count):
        calls = unpack_calls(planes[chunk], sample_count)
        for members, start, stop in zip(groups, offsets[:-1], offsets[1:], strict=True):
            regrouped[chunk, :, start:stop] = pack_calls(calls.take(members, axis=1))
    return regrouped


def get_word_offsets(groups: list[np.ndarray]) -> np.ndarray:
    """The word at which `regroup_planes` starts each group, followed by the total word count."""
    return np.cumsum([0, *(count_words(len(members)) for members in groups)])


@dataclass(frozen=True)
class CallMatrix:
    """The genotype values alone. A cluster's workers get this, and never a sample id."""

    planes: np.ndarray
    sample_count: int
    dosages: np.ndarray | None = None
    """[SNP, sample] in units of 1 / `DOSAGE_SCALE`, if any dosage is fractional. `planes` has the nearest calls."""

    def __len__(self) -> int:
        return len(self.planes)

    def get_calls(self, snps: SnpIndex) -> np.ndarray:
        return unpack_calls(self.planes[snps], self.sample_count)

    def get_dosages(self, snps: SnpIndex) -> np.ndarray:
        """Dosages [SNP, sample] as float32, with `MISSING_CALL` where there is none."""
        calls = self.get_calls(snps)
        if self.dosages is None:
            return calls.astype(np.float32)
        return np.where(calls < 0, np.float32(MISSING_CALL), self.dosages[snps] / np.float32(DOSAGE_SCALE))

    def count_genotypes(self, sample_mask: np.ndarray | None = None) -> np.ndarray:
        """For each SNP, the number of samples (of those in `sample_mask`) with 0, 1 and 2 copies."""
        if sample_mask is None:
            sample_mask = np.ones(self.sample_count, bool)
        mask_words = pack_calls(sample_mask[None].astype(np.int8))[0, 1]
        counts = np.empty((len(self), 3), np.int64)
        for chunk in iter_snp_chunks(len(self), self.sample_count):
            counts[chunk] = np.bitwise_count(self.planes[chunk] & mask_words).sum(axis=2, dtype=np.int64)
        counts[:, 0] = sample_mask.sum() - counts.sum(axis=1)
        return counts


def compute_mean_dosages(genotype_counts: np.ndarray) -> np.ndarray:
    """Each SNP's mean call, from the result of `count_genotypes`."""
    return np.asarray(genotype_counts @ np.arange(3) / genotype_counts.sum(axis=1).clip(1))


def center_dosages(dosages: np.ndarray, means: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """Subtract each SNP's mean. A missing call becomes 0, which imputes the mean."""
    centered: np.ndarray = dosages.astype(dtype)
    centered -= means.astype(dtype)[:, None]
    if dosages.size and dosages.min() < 0:
        centered *= dosages >= 0
    return centered


@dataclass(frozen=True)
class Genotypes:
    """`snps` has snp, chrom, pos, allele and other_allele; `samples` has fid, iid, sex and phenotype, as text."""

    snps: pd.DataFrame
    samples: pd.DataFrame
    planes: np.ndarray
    contig_lengths: dict[str, int] = field(default_factory=dict)
    dosages: np.ndarray | None = None

    @property
    def matrix(self) -> CallMatrix:
        return CallMatrix(self.planes, len(self.samples), self.dosages)

    def copy(self) -> Genotypes:
        dosages = None if self.dosages is None else self.dosages.copy()
        return replace(self, planes=self.planes.copy(), dosages=dosages)

    def compact_snps(self, keep: np.ndarray) -> Genotypes:
        """Keep the SNPs in the mask `keep`. This reuses the memory of `self`, which becomes invalid."""
        if keep.all():
            return self
        indices = np.flatnonzero(keep)
        for chunk in iter_snp_chunks(len(indices), len(self.samples)):
            self.planes[chunk] = self.planes[indices[chunk]]
            if self.dosages is not None:
                self.dosages[chunk] = self.dosages[indices[chunk]]
        return replace(
            self,
            snps=self.snps[keep].reset_index(drop=True),
            planes=self.planes[: len(indices)],
            dosages=None if self.dosages is None else self.dosages[: len(indices)],
        )

    def compact_samples(self, keep: np.ndarray) -> Genotypes:
        """Keep the samples in the mask `keep`. This reuses the memory of `self`, which becomes invalid."""
        if keep.all():
            return self
        indices = np.flatnonzero(keep)
        planes = _view_prefix(self.planes, (len(self.snps), 3, count_words(len(indices))))
        dosages = None if self.dosages is None else _view_prefix(self.dosages, (len(self.snps), len(indices)))
        for chunk in iter_snp_chunks(len(self.snps), len(self.samples)):
            planes[chunk] = pack_calls(self.matrix.get_calls(chunk).take(indices, axis=1))
            if dosages is not None and self.dosages is not None:
                dosages[chunk] = self.dosages[chunk].take(indices, axis=1)
        return replace(
            self, samples=self.samples[keep].reset_index(drop=True), planes=planes, dosages=dosages
        )


def _view_prefix(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The first elements of a contiguous array, in a smaller shape."""
    return array.reshape(-1)[: np.prod(shape)].reshape(shape)
