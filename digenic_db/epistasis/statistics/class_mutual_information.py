"""Normalised mutual information between a pair's genotypes and a trait of classes."""

import math

import numpy as np

from digenic_db.epistasis.genotypes import CallMatrix
from digenic_db.epistasis.statistics.base import MutualInformation
from digenic_db.epistasis.statistics.compiled import compile_inline, compile_kernel
from digenic_db.epistasis.statistics.counting import (
    GroupedPlanes,
    allocate_snp_block,
    allocate_tables,
    fill_pairs,
    fill_row,
    group_genotypes,
    load_snp_block,
)
from digenic_db.epistasis.statistics.intrinsics import LANES

type Model = tuple[np.ndarray, np.ndarray, float]
"""Each stratum's first group, n ln n by n, and the logarithm of the alphabet's size."""

type Scratch = tuple[np.ndarray, np.ndarray, np.ndarray]


class ClassMutualInformation(MutualInformation):
    """I(genotypes; class | stratum), from counts."""

    def __init__(self, matrix: CallMatrix, classes: np.ndarray, strata: np.ndarray) -> None:
        class_count = classes.max() + 1
        labels = strata * class_count + classes
        present_labels, sizes = np.unique(labels, return_counts=True)
        self._grouped = group_genotypes(
            matrix, np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
        )
        self._strata = np.searchsorted(present_labels // class_count, np.arange(strata.max() + 2))
        counts = np.arange(len(classes) + 1.0)
        self._n_log_n = counts * np.log(np.maximum(counts, 1))

    def score_pairs(self, first: np.ndarray, second: np.ndarray, alphabet_size: int = 9) -> np.ndarray:
        out = np.empty(len(first) + LANES)
        _score_pairs(
            self._grouped, first, second, self._build_model(alphabet_size), self._allocate_scratch(), out
        )
        return out[: len(first)]

    def score_tile(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        out = np.empty((len(rows), -(-len(columns) // LANES) * LANES))
        _score_tile(
            self._grouped,
            rows,
            columns,
            self._build_model(9),
            self._allocate_scratch(),
            allocate_snp_block(self._grouped),
            out,
        )
        return out[:, : len(columns)]

    def screen_tile(self, rows: np.ndarray, columns: np.ndarray, min_score: float) -> np.ndarray:
        scores = self.score_tile(rows, columns)
        if self.background is not None:
            scores -= np.outer(self.background[rows], self.background[columns])
        return ~(scores < min_score)

    def _build_model(self, alphabet_size: int) -> Model:
        return self._strata, self._n_log_n, math.log(alphabet_size)

    def _allocate_scratch(self) -> Scratch:
        return allocate_tables(self._grouped), np.zeros((2, 9 * LANES), np.int32), np.zeros((3, LANES))


@compile_inline
def _compute_entropy(table: np.ndarray, lane: int, n_log_n: np.ndarray) -> tuple[float, int]:
    """One table's entropy times its size, and its size."""
    size, cells = 0, 0.0
    for cell in range(9):
        count = table[cell * LANES + lane]
        size += count
        cells += n_log_n[np.uint32(count)]
    return n_log_n[np.uint32(size)] - cells, size


@compile_kernel
def _score_lanes(model: Model, scratch: Scratch, out: np.ndarray) -> None:
    """I = H(genotypes | stratum) - H(genotypes | stratum, class), clamped and normalised."""
    strata, n_log_n, log_alphabet = model
    tables, pooled, sums = scratch
    in_stratum, overall = pooled[0], pooled[1]
    information, entropy, sample_counts = sums[0], sums[1], sums[2]
    stratified = len(strata) > 2
    for lane in range(LANES):
        information[lane] = 0.0
    for stratum in range(len(strata) - 1):
        for slot in range(9 * LANES):
            in_stratum[slot] = 0
        for group in range(strata[stratum], strata[stratum + 1]):
            table = tables[group]
            for slot in range(9 * LANES):
                in_stratum[slot] += table[slot]
            for lane in range(LANES):
                information[lane] -= _compute_entropy(table, lane, n_log_n)[0]
        for lane in range(LANES):
            entropy[lane], sample_counts[lane] = _compute_entropy(in_stratum, lane, n_log_n)
            information[lane] += entropy[lane]
        if stratified:
            for slot in range(9 * LANES):
                overall[slot] = in_stratum[slot] + (overall[slot] if stratum else 0)
    if stratified:
        for lane in range(LANES):
            entropy[lane], sample_counts[lane] = _compute_entropy(overall, lane, n_log_n)
    for lane in range(LANES):
        out[lane] = (
            2
            * max(0.0, min(information[lane], entropy[lane]))
            / (sample_counts[lane] * log_alphabet + entropy[lane])
        )


@compile_kernel
def _score_pairs(
    grouped: GroupedPlanes,
    first: np.ndarray,
    second: np.ndarray,
    model: Model,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    for start in range(0, len(first), LANES):
        fill_pairs(grouped, first[start : start + LANES], second[start : start + LANES], scratch[0])
        _score_lanes(model, scratch, out[start:])


@compile_kernel
def _score_tile(
    grouped: GroupedPlanes,
    rows: np.ndarray,
    columns: np.ndarray,
    model: Model,
    scratch: Scratch,
    snp_block: np.ndarray,
    out: np.ndarray,
) -> None:
    for start in range(0, len(columns), LANES):
        has_missing = load_snp_block(grouped, columns[start : start + LANES], snp_block, scratch[0])
        for row in range(len(rows)):
            fill_row(grouped, rows[row], snp_block, has_missing, scratch[0])
            _score_lanes(model, scratch, out[row][start:])
