"""The calls of a cohort in one sparse table, and a view of it for each allele."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from math import isnan
from typing import NamedTuple

import numpy as np

from digenic_db._variants.filters import Filters

CALL_DTYPE = np.dtype(
    [
        ("allele_index", np.int32),
        ("sample_index", np.int32),
        ("dosage", np.int8),
        ("ploidy", np.int8),
        ("failure", np.int8),
        ("haplotype", np.int8),  # -1 if the call is not phased.
        ("phase_set", np.uint32),
        ("filter_index", np.int32),  # An index into `CallTable.filter_values`.
        ("depth", np.float32),  # This and the next two are NaN if missing.
        ("genotype_quality", np.float32),
        ("allele_balance", np.float32),
    ]
)


class CallFailure(IntEnum):
    """The first quality filter that a call fails."""

    NONE = 0
    FILTER = 1
    GENOTYPE_QUALITY = 2
    DEPTH = 3
    ALLELE_BALANCE = 4


class Call(NamedTuple):
    """One sample's genotype for one allele. A sample without a call is unknown, never reference."""

    dosage: int
    ploidy: int = 2  # 0 if the genotype is only partly known.
    failure: CallFailure = CallFailure.NONE
    depth: float | None = None
    genotype_quality: float | None = None
    phase: tuple[int, int] | None = None  # The phase set, and the haplotype in it.
    failure_message: str = ""


_FAILURES = tuple(CallFailure)


class CallTable:
    """The calls of carriers and their relatives: `rows` has `CALL_DTYPE`, sorted by allele and sample."""

    def __init__(
        self, rows: np.ndarray, samples: Sequence[str], filter_values: Sequence[str], filters: Filters
    ) -> None:
        self.rows = rows
        self.samples = samples
        self.filter_values = filter_values
        self.filters = filters
        self.index_by_sample = {sample: index for index, sample in enumerate(samples)}
        self.sample_indices = np.ascontiguousarray(rows["sample_index"])

    def get_call(self, row_index: int) -> Call:
        """Return one row as a `Call`."""
        row = self.rows.item(row_index)
        _, _, dosage, ploidy, failure, haplotype, phase_set, filter_index, depth, quality, balance = row
        return Call(
            dosage,
            ploidy,
            _FAILURES[failure],
            None if isnan(depth) else depth,
            None if isnan(quality) else quality,
            None if haplotype < 0 else (phase_set, haplotype),
            self._format_failure(failure, filter_index, depth, quality, balance) if failure else "",
        )

    def split_by_allele(self, allele_count: int) -> Iterator[AlleleCalls]:
        """Yield a view of each allele's calls."""
        bounds = np.searchsorted(self.rows["allele_index"], np.arange(allele_count + 1)).tolist()
        for index in range(allele_count):
            yield AlleleCalls(self, bounds[index], bounds[index + 1])

    def _format_failure(
        self, failure: int, filter_index: int, depth: float, quality: float, balance: float
    ) -> str:
        match failure:
            case CallFailure.FILTER:
                return f"FILTER is {self.filter_values[filter_index]}"
            case CallFailure.GENOTYPE_QUALITY:
                return f"GQ {quality:g} is below {self.filters.min_gq:g}"
            case CallFailure.DEPTH:
                return f"depth {depth:g} is below {self.filters.min_depth:g}"
            case _:
                return f"allele balance is {balance:.2f}"


class AlleleCalls(Mapping[str, Call]):
    """One allele's calls by sample: a read-only view of a range of a `CallTable`."""

    __slots__ = ("_start", "_stop", "_table")

    def __init__(self, table: CallTable, start: int, stop: int) -> None:
        self._table, self._start, self._stop = table, start, stop

    def __getitem__(self, sample: str) -> Call:
        sample_index = self._table.index_by_sample[sample]
        sample_indices = self._table.sample_indices.data
        row_index = bisect_left(sample_indices, sample_index, self._start, self._stop)
        if row_index == self._stop or sample_indices[row_index] != sample_index:
            raise KeyError(sample)
        return self._table.get_call(row_index)

    def __iter__(self) -> Iterator[str]:
        sample_indices = self._table.sample_indices[self._start : self._stop].tolist()
        return map(self._table.samples.__getitem__, sample_indices)

    def __len__(self) -> int:
        return self._stop - self._start
