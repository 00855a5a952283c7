"""The reference sequence in and around exons, and the FASTA files that it is taken from."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import numpy as np

from digenic_db._genomics import CHROMOSOME_SHIFT
from digenic_db._variants.vcf.streams import iter_text_chunks
from digenic_db.errors import InputError

BASES_FILE = "bases.npy"
SEGMENTS_FILE = "segments.npy"
UNKNOWN_BASE = ord("N")

type Segment = tuple[int, bytes]  # A genome offset, and the bases from there.


class SparseSequence:
    """Disjoint segments of a genome, in upper case. `starts` are genome offsets; `offsets` index `bases`."""

    def __init__(self, starts: np.ndarray, offsets: np.ndarray, bases: np.ndarray) -> None:
        self.starts, self.offsets, self.bases = starts, offsets, bases
        self.lengths = np.diff(offsets, append=len(bases))
        # Memory views give Python integers, which the scalar look-ups need for speed.
        self._start_view, self._offset_view, self._length_view = starts.data, offsets.data, self.lengths.data

    @classmethod
    def from_segments(cls, segments: Iterable[Segment]) -> Self:
        """Merge segments that overlap or touch. Unknown bases at a segment's ends are dropped."""
        trimmed = [
            (start + len(bases) - len(bases.lstrip(b"N")), bases.strip(b"N")) for start, bases in segments
        ]
        starts, offsets, merged, end = [], [], bytearray(), -1
        for start, bases in sorted(segment for segment in trimmed if segment[1]):
            if start > end:
                starts.append(start)
                offsets.append(len(merged))
            merged += bases[max(end - start, 0) :]
            end = max(end, start + len(bases))
        return cls(np.array(starts, np.int64), np.array(offsets, np.int64), np.frombuffer(merged, np.uint8))

    @classmethod
    def load(cls, directory: Path) -> Self:
        starts, offsets = np.load(directory / SEGMENTS_FILE)
        return cls(starts, offsets, np.asarray(np.load(directory / BASES_FILE, mmap_mode="r")))

    def save(self, directory: Path) -> None:
        np.save(directory / SEGMENTS_FILE, np.stack([self.starts, self.offsets]))
        np.save(directory / BASES_FILE, self.bases)

    def __bool__(self) -> bool:
        return bool(len(self.starts))

    def iter_segments(self) -> Iterator[Segment]:
        for start, offset, length in zip(self._start_view, self._offset_view, self._length_view, strict=True):
            yield start, self.bases[offset : offset + length].tobytes()

    def get_bases(self, genome_offsets: np.ndarray) -> np.ndarray:
        """Return the base at each genome offset, or `UNKNOWN_BASE`."""
        if not self:
            return np.full(genome_offsets.shape, UNKNOWN_BASE, np.uint8)
        indices = np.searchsorted(self.starts, genome_offsets, side="right") - 1
        distances = genome_offsets - self.starts[indices]
        is_known = (distances >= 0) & (distances < self.lengths[indices])
        return np.where(
            is_known, self.bases.take(self.offsets[indices] + distances, mode="clip"), UNKNOWN_BASE
        )

    def fetch_after(self, chromosome_code: int, start: int, max_length: int) -> str:
        """Return the known bases from the 0-based `start`, up to `max_length` of them."""
        offset, _, following_count = self._locate(chromosome_code, start)
        return str(self.bases.data[offset : offset + min(max_length, following_count)], "latin-1")

    def fetch_before(self, chromosome_code: int, end: int, max_length: int) -> str:
        """Return the known bases before the 0-based `end`, up to `max_length` of them."""
        offset, preceding_count, _ = self._locate(chromosome_code, end - 1)
        return str(self.bases.data[offset + 1 - min(max_length, preceding_count) : offset + 1], "latin-1")

    def _locate(self, chromosome_code: int, position: int) -> tuple[int, int, int]:
        """Return a base's index in `bases`, and its segment's length up to it and from it, both inclusive."""
        genome_offset = (chromosome_code << CHROMOSOME_SHIFT) + position
        index = bisect_right(self._start_view, genome_offset) - 1
        if index < 0 or (distance := genome_offset - self._start_view[index]) >= self._length_view[index]:
            return 0, 0, 0
        return self._offset_view[index] + distance, distance + 1, self._length_view[index] - distance


def iter_fasta_records(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the upper-case bases of each record of a FASTA file, which may be gzipped."""
    parts: list[bytes] | None = None
    for chunk in iter_text_chunks(path):
        continuation, *new_records = chunk.split(b">")
        if parts is not None:
            parts.append(continuation)
        elif continuation.strip(b"\xef\xbb\xbf\n "):
            break
        for text in new_records:
            if parts is not None:
                yield _parse_fasta_record(parts)
            parts = [text]
    if parts is None:
        raise InputError(f"{path} is not a FASTA file: it does not start with a line such as >chr1.")
    yield _parse_fasta_record(parts)


def _parse_fasta_record(parts: list[bytes]) -> tuple[str, bytes]:
    header, _, lines = b"".join(parts).partition(b"\n")
    parts.clear()
    name = header.decode(errors="replace").replace("|", " ").strip().partition(" ")[0].partition("\t")[0]
    return name, lines.replace(b"\n", b"").upper()
