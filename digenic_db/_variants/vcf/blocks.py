"""A block of VCF records, whose fields are located in the raw bytes and decoded a column at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from digenic_db._genomics import get_chromosome_code
from digenic_db._variants.arrays import map_distinct, match_regex, slice_strings
from digenic_db.errors import InputError

TAB, NEWLINE, SPACE = b"\t\n "
SITE_COLUMN_COUNT = 9  # CHROM to FORMAT.
# Up to this many columns, finding every tab at once is faster than finding the first nine of each line.
MAX_NARROW_COLUMNS = 40
MAX_POSITION = (1 << 31) - 1


@dataclass
class RecordBlock:
    """Consecutive records of a VCF. Records with the same CHROM and POS are never split between blocks."""

    path: Path
    columns: list[str]  # The #CHROM line, without the "#".
    data: bytes
    starts: np.ndarray  # The offsets of each record in `data`.
    ends: np.ndarray
    tabs: np.ndarray  # The offsets of at least the first nine tabs of each record.
    first_tabs: np.ndarray  # Each record's first index into `tabs`.
    _texts: dict[str, pa.StringArray] = field(default_factory=dict, init=False)

    @classmethod
    def parse(cls, path: Path, columns: list[str], data: bytes, size: int) -> Self:
        """Index the lines of `data[:size]`, which ends with a newline. Blank and comment lines are skipped."""
        buffer = np.frombuffer(data, np.uint8, size)
        is_narrow = len(columns) <= MAX_NARROW_COLUMNS
        if is_narrow:
            separators = np.flatnonzero(buffer <= NEWLINE)
            kinds = buffer[separators]
            tabs, ends = separators[kinds == TAB], separators[kinds == NEWLINE]
        else:
            ends = _find_newlines(data, size)
        starts = np.concatenate([[0], ends + 1])[:-1]
        while (is_padded := (ends > starts) & np.isin(buffer[ends - 1], (TAB, SPACE))).any():
            for index in np.flatnonzero(is_padded).tolist():
                ends[index] = starts[index] + len(data[starts[index] : ends[index]].rstrip(b"\t "))
        is_comment = buffer[starts] == ord("#")
        for start, end in zip(starts[is_comment], ends[is_comment], strict=True):
            if data.startswith(b"#CHROM", start) and data[start + 1 : end] != "\t".join(columns).encode():
                raise InputError(
                    f"{path} has a second #CHROM line with other samples. Give the files separately."
                )
        is_record = (ends > starts) & ~is_comment
        starts, ends = starts[is_record], ends[is_record]
        if not is_narrow:
            tabs = _find_site_tabs(data, starts, ends)
        block = cls(path, columns, data, starts, ends, tabs, np.searchsorted(tabs, starts))
        tab_counts = np.searchsorted(tabs, ends) - block.first_tabs
        block.check_column_counts(tab_counts == (len(columns) - 1 if is_narrow else SITE_COLUMN_COUNT))
        return block

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def sample_count(self) -> int:
        return max(len(self.columns) - SITE_COLUMN_COUNT, 0)

    @cached_property
    def positions(self) -> np.ndarray:
        texts = self.get_column("POS")
        try:
            positions = np.asarray(texts.cast(pa.int64()))
            is_valid = (positions >= 0) & (positions <= MAX_POSITION)
        except pa.ArrowInvalid:
            is_valid = match_regex(texts, r"^\d{1,9}$")
        if not is_valid.all():
            raise self.build_error(int(is_valid.argmin()), "POS is not a position")
        return positions

    @cached_property
    def chromosome_codes(self) -> np.ndarray:
        return map_distinct(get_chromosome_code, self.get_column("CHROM"), np.int64)

    @cached_property
    def site_indices(self) -> np.ndarray:
        """Numbers the runs of records with one position, such as those that `bcftools norm -m-` writes."""
        is_new = (np.diff(self.positions, prepend=-1) != 0) | (
            np.diff(self.chromosome_codes, prepend=-2) != 0
        )
        return np.cumsum(is_new) - 1

    def get_bounds(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and end offsets of a column, from CHROM to FORMAT."""
        index = self.columns.index(column)
        starts = self.tabs[self.first_tabs + index - 1] + 1 if index else self.starts
        ends = self.ends if index == len(self.columns) - 1 else self.tabs[self.first_tabs + index]
        return starts, ends

    def get_column(self, column: str) -> pa.StringArray:
        """Return the text of a column, from CHROM to FORMAT."""
        if column not in self._texts:
            self._texts[column] = slice_strings(self.data, *self.get_bounds(column))
        return self._texts[column]

    def get_line(self, index: int) -> bytes:
        return self.data[self.starts[index] : self.ends[index]]

    def filter(self, mask: np.ndarray) -> Self:
        """Return the records selected by a mask or by ascending indices."""
        if mask.all() if mask.dtype == bool else len(mask) == len(self):
            return self  # With the columns that it has decoded.
        block = replace(
            self, starts=self.starts[mask], ends=self.ends[mask], first_tabs=self.first_tabs[mask]
        )
        for name in self.__dict__.keys() & {"positions", "chromosome_codes"}:  # Cached properties.
            block.__dict__[name] = self.__dict__[name][mask]
        return block

    def split(self, max_records: int) -> Iterator[Self]:
        """Yield consecutive parts of about `max_records` records, each with whole sites."""
        starts = np.unique(np.searchsorted(self.site_indices, self.site_indices[::max_records]))
        for start, stop in pairwise([*starts, len(self)]):
            yield self.filter(np.arange(start, stop))

    def expand_to_sites(self, mask: np.ndarray) -> np.ndarray:
        """Extend a mask of records to every record at the same positions."""
        is_selected_site = np.zeros(len(self), bool)
        is_selected_site[self.site_indices[mask]] = True
        return is_selected_site[self.site_indices]

    def check_column_counts(self, is_valid: np.ndarray, first_index: int = 0) -> None:
        if not is_valid.all():
            message = (
                f"it does not have the header's {len(self.columns)} tab-separated columns, or is cut off"
            )
            raise self.build_error(first_index + int(is_valid.argmin()), message)

    def build_error(self, index: int, message: object) -> InputError:
        """Return an error that names the file and the record."""
        site = b":".join(self.get_line(index)[:80].split(b"\t")[:2]).decode(errors="replace")
        return InputError(f"{self.path}, record at {site[:40]}: {str(message).rstrip('.')}.")


def _find_newlines(data: bytes, size: int) -> np.ndarray:
    offsets = [-1]
    while (offset := data.find(b"\n", offsets[-1] + 1, size)) >= 0:
        offsets.append(offset)
    return np.array(offsets[1:], np.int64)


def _find_site_tabs(data: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    offsets = []
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        offset = start - 1
        for _ in range(SITE_COLUMN_COUNT):
            if (offset := data.find(b"\t", offset + 1, end)) < 0:
                break
            offsets.append(offset)
    return np.array(offsets, np.int64)
