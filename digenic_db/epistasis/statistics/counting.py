"""The 3 x 3 genotype tables of SNP pairs, one for each group of samples.

Tables are filled `LANES` pairs at a time: `tables[group, cell * LANES + lane]` counts the samples
with cell // 3 copies at the first SNP and cell % 3 at the second. A sample that lacks either call
is in no cell.
"""

from typing import NamedTuple

import numpy as np

from digenic_db.epistasis.genotypes import CallMatrix, get_word_offsets, regroup_planes
from digenic_db.epistasis.statistics.compiled import compile_inline, compile_kernel
from digenic_db.epistasis.statistics.intrinsics import (
    LANES,
    VECTOR_WIDTH,
    count_bits,
    count_complete_overlaps,
    count_overlaps,
)

# The nine cells are followed by each SNP's own totals of missing calls, one copy and two copies.
_FIRST, _SECOND, _SLOTS = 9, 12, 15

type GroupedPlanes = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Planes, each group's first word, each group's size, and totals [SNP, group, plane]."""


def group_genotypes(matrix: CallMatrix, groups: list[np.ndarray] | None = None) -> GroupedPlanes:
    """Arrange the planes for counting within `groups` of samples, or within all samples."""
    groups = groups or [np.arange(matrix.sample_count)]
    planes = regroup_planes(matrix.planes, matrix.sample_count, groups)
    offsets = get_word_offsets(groups)
    totals = np.add.reduceat(np.bitwise_count(planes), offsets[:-1], axis=2, dtype=np.int32)
    sizes = np.array([len(members) for members in groups], np.int32)
    return planes, offsets, sizes, np.ascontiguousarray(totals.transpose(0, 2, 1))


def allocate_tables(grouped: GroupedPlanes) -> np.ndarray:
    return _allocate_aligned((len(grouped[2]), _SLOTS * LANES), np.int32)


def allocate_snp_block(grouped: GroupedPlanes) -> np.ndarray:
    return _allocate_aligned((LANES // VECTOR_WIDTH, grouped[0].shape[2], 3, VECTOR_WIDTH), np.uint64)


def _allocate_aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@compile_inline
def _complete_table(table: np.ndarray, size: int) -> None:
    """Derive the cells with zero copies from the totals. On entry they hold overlaps with missing calls."""
    for lane in range(LANES):
        a_missing, b_missing = table[_FIRST * LANES + lane], table[_SECOND * LANES + lane]
        n11, n12 = table[4 * LANES + lane], table[5 * LANES + lane]
        n21, n22 = table[7 * LANES + lane], table[8 * LANES + lane]
        n01 = table[(_SECOND + 1) * LANES + lane] - n11 - n21 - table[LANES + lane]
        n02 = table[(_SECOND + 2) * LANES + lane] - n12 - n22 - table[2 * LANES + lane]
        n10 = table[(_FIRST + 1) * LANES + lane] - n11 - n12 - table[3 * LANES + lane]
        n20 = table[(_FIRST + 2) * LANES + lane] - n21 - n22 - table[6 * LANES + lane]
        table[lane] += size - a_missing - b_missing - (n01 + n02 + n10 + n20 + n11 + n12 + n21 + n22)
        table[LANES + lane], table[2 * LANES + lane] = n01, n02
        table[3 * LANES + lane], table[6 * LANES + lane] = n10, n20


@compile_kernel
def load_snp_block(
    grouped: GroupedPlanes, columns: np.ndarray, snp_block: np.ndarray, tables: np.ndarray
) -> bool:
    """Interleave up to `LANES` SNPs for `fill_row`. Returns whether any of them lacks a call."""
    planes, _, sizes, totals = grouped
    has_missing = False
    for lane in range(LANES):
        snp = columns[min(lane, len(columns) - 1)]
        for plane in range(3):
            for word in range(planes.shape[2]):
                snp_block[lane // VECTOR_WIDTH, word, plane, lane % VECTOR_WIDTH] = planes[snp, plane, word]
            for group in range(len(sizes)):
                tables[group, (_SECOND + plane) * LANES + lane] = totals[snp, group, plane]
                has_missing |= totals[snp, group, 0] > 0
    return has_missing


@compile_kernel
def fill_row(
    grouped: GroupedPlanes, snp: int, snp_block: np.ndarray, has_missing: bool, tables: np.ndarray
) -> None:
    """The tables of one SNP with every SNP of the loaded block."""
    planes, offsets, sizes, totals = grouped
    for group in range(len(sizes)):
        table, start, stop = tables[group], offsets[group], offsets[group + 1]
        for vector in range(LANES // VECTOR_WIDTH):
            if has_missing or totals[snp, group, 0]:
                count_overlaps(planes[snp], snp_block[vector], start, stop, table, vector * VECTOR_WIDTH)
            else:
                count_complete_overlaps(
                    planes[snp], snp_block[vector], start, stop, table, vector * VECTOR_WIDTH
                )
        for plane in range(3):
            total = totals[snp, group, plane]
            for lane in range(LANES):
                table[(_FIRST + plane) * LANES + lane] = total
        _complete_table(table, sizes[group])


@compile_kernel
def fill_pairs(grouped: GroupedPlanes, first: np.ndarray, second: np.ndarray, tables: np.ndarray) -> None:
    """The tables of up to `LANES` listed pairs."""
    planes, offsets, sizes, totals = grouped
    for group in range(len(sizes)):
        table, start, stop = tables[group], np.uint64(offsets[group]), np.uint64(offsets[group + 1])
        for lane in range(LANES):
            a, b = first[min(lane, len(first) - 1)], second[min(lane, len(first) - 1)]
            for p in range(3):
                table[(_FIRST + p) * LANES + lane] = totals[a, group, p]
                table[(_SECOND + p) * LANES + lane] = totals[b, group, p]
                missing_count = one_copy_count = two_copy_count = 0
                if totals[a, group, p]:
                    for word in range(start, stop):
                        word_a = planes[a, p, word]
                        missing_count += count_bits(word_a & planes[b, 0, word])
                        one_copy_count += count_bits(word_a & planes[b, 1, word])
                        two_copy_count += count_bits(word_a & planes[b, 2, word])
                table[3 * p * LANES + lane] = missing_count
                table[(3 * p + 1) * LANES + lane] = one_copy_count
                table[(3 * p + 2) * LANES + lane] = two_copy_count
        _complete_table(table, sizes[group])


@compile_kernel
def _correlate_pairs(
    grouped: GroupedPlanes, first: np.ndarray, second: np.ndarray, tables: np.ndarray, out: np.ndarray
) -> None:
    for start in range(0, len(first), LANES):
        fill_pairs(grouped, first[start : start + LANES], second[start : start + LANES], tables)
        for lane in range(min(LANES, len(first) - start)):
            n = a = b = aa = bb = ab = double_carriers = 0.0
            for cell in range(9):
                count, i, j = tables[0, cell * LANES + lane], cell // 3, cell % 3
                n, a, b = n + count, a + count * i, b + count * j
                aa, bb, ab = aa + count * i * i, bb + count * j * j, ab + count * i * j
                double_carriers += count * (i * j > 0)
            variance_product, covariance = (n * aa - a * a) * (n * bb - b * b), n * ab - a * b
            out[0, start + lane] = covariance * covariance / variance_product if variance_product > 0 else 0.0
            out[1, start + lane], out[2, start + lane] = n, double_carriers


class Linkage(NamedTuple):
    r_squared: np.ndarray
    """The squared correlation of each pair's calls."""
    sample_counts: np.ndarray
    """The number of samples with both calls."""
    double_carrier_counts: np.ndarray
    """The number of samples with a counted allele at both SNPs."""


def compute_linkage(grouped: GroupedPlanes, first: np.ndarray, second: np.ndarray) -> Linkage:
    out = np.empty((3, len(first)))
    _correlate_pairs(grouped, first.astype(np.int64), second.astype(np.int64), allocate_tables(grouped), out)
    return Linkage(out[0], *out[1:].astype(np.int64))
