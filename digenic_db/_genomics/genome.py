"""Human genome builds, chromosome names and intervals."""

import functools
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from digenic_db.errors import InputError

CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y", "M")
CHROMOSOME_X, CHROMOSOME_Y, MITOCHONDRION = 22, 23, 24
CHROMOSOME_SHIFT = 32  # A genome offset is `chromosome code << CHROMOSOME_SHIFT` plus a 0-based position.
# fmt: off
CHROMOSOME_LENGTHS = {
    "GRCh37": (
        249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022,
        141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753,
        81195210, 78077248, 59128983, 63025520, 48129895, 51304566, 155270560, 59373566,
    ),
    "GRCh38": (
        248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636,
        138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345,
        83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895, 57227415,
    ),
}
# fmt: on
PSEUDOAUTOSOMAL_REGIONS = {
    "GRCh37": (
        (CHROMOSOME_X, 60001, 2699520),
        (CHROMOSOME_X, 154931044, 155260560),
        (CHROMOSOME_Y, 10001, 2649520),
        (CHROMOSOME_Y, 59034050, 59363566),
    ),
    "GRCh38": (
        (CHROMOSOME_X, 10001, 2781479),
        (CHROMOSOME_X, 155701383, 156030895),
        (CHROMOSOME_Y, 10001, 2781479),
        (CHROMOSOME_Y, 56887903, 57217415),
    ),
}
_BUILD_NAMES = {
    **dict.fromkeys(("grch37", "hg19", "b37", "37", "hs37d5"), "GRCh37"),
    **dict.fromkeys(("grch38", "hg38", "b38", "38"), "GRCh38"),
}
# PLINK numbers X, Y, the pseudoautosomal part of X and the mitochondrion 23 to 26.
_CODES = {
    **{name: code for code, name in enumerate(CHROMOSOMES)},
    **dict.fromkeys(("23", "25", "XY", "PAR1", "PAR2"), CHROMOSOME_X),
    **{"24": CHROMOSOME_Y, "26": MITOCHONDRION, "MT": MITOCHONDRION},
    **{f"NC_{code + 1:06}": code for code in range(MITOCHONDRION)},
    "NC_012920": MITOCHONDRION,
}


@functools.lru_cache(4096)
def get_chromosome_code(name: object) -> int:
    """Return a chromosome's index in `CHROMOSOMES`, however it is spelled, or -1 for any other contig."""
    return _CODES.get(str(name).strip().upper().removeprefix("CHR").partition(".")[0], -1)


def get_chromosome_codes(names: Iterable[object]) -> np.ndarray:
    """Apply `get_chromosome_code` to many names."""
    indices, distinct = pd.factorize(pd.Series(names))
    return np.array([*map(get_chromosome_code, distinct), -1], dtype=np.int64)[indices]


def normalize_build(build: str) -> str:
    """Return GRCh37 or GRCh38, from any of their usual names."""
    if (name := _BUILD_NAMES.get(str(build).strip().lower().partition(".")[0])) is None:
        raise InputError(f"`build` must be GRCh37 (hg19) or GRCh38 (hg38), got {build!r}.")
    return name


def resolve_genome_build(stated_build: str | None, contig_lengths: Mapping[str, int]) -> str | None:
    """Return the build that the user states or that contig lengths identify. It is an error if they differ."""
    stated_build = normalize_build(stated_build) if stated_build else None
    contigs = {(get_chromosome_code(name), length) for name, length in contig_lengths.items()}
    matches = [build for build, lengths in CHROMOSOME_LENGTHS.items() if contigs & set(enumerate(lengths))]
    if len(matches) != 1:
        return stated_build
    if stated_build not in (None, matches[0]):
        raise InputError(
            f"`build` is {stated_build}, but the file's contig lengths are those of {matches[0]}."
        )
    return matches[0]


def to_genome_offsets(chromosome_codes: np.ndarray, positions: np.ndarray | int) -> np.ndarray:
    """Combine chromosome codes and 0-based positions into integers that sort in genome order."""
    return (chromosome_codes.astype(np.int64, copy=False) << CHROMOSOME_SHIFT) + positions


def expand_ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every value of many half-open ranges, as arrays of (index of the range, value)."""
    counts = ends - starts
    range_indices = np.repeat(np.arange(len(counts)), counts)
    return range_indices, np.arange(len(range_indices)) + np.repeat(
        starts - (np.cumsum(counts) - counts), counts
    )


class IntervalSet:
    """Half-open intervals, which may overlap one another, for vectorised overlap queries."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray) -> None:
        self._order = np.argsort(starts, kind="stable")
        self._starts, self._ends = starts[self._order], ends[self._order]
        self._max_ends = np.maximum.accumulate(self._ends)

    def overlap(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return a mask of the queries that overlap any interval."""
        if not len(self._starts):
            return np.zeros(len(starts), bool)
        counts = np.searchsorted(self._starts, ends)
        return (counts > 0) & (self._max_ends[counts - 1] > starts)

    def find_overlaps(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return every overlapping pair, as arrays of (index of the query, index of the interval)."""
        first_rows = np.searchsorted(self._max_ends, starts, side="right")
        queries, rows = expand_ranges(first_rows, np.maximum(np.searchsorted(self._starts, ends), first_rows))
        is_overlap = self._ends[rows] > starts[queries]
        return queries[is_overlap], self._order[rows[is_overlap]]
