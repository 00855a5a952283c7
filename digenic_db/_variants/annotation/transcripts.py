"""The coding transcripts of one genome build, and positions relative to their exons."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from digenic_db._genomics import CHROMOSOME_SHIFT, IntervalSet, to_genome_offsets
from digenic_db._variants.edits import MAX_SHIFT
from digenic_db._variants.sequence import UNKNOWN_BASE, Segment, SparseSequence

TRANSCRIPTS_FILE = "transcripts.arrow"
EXON_FLANK = 50  # An allele this close to an exon is annotated.
GENE_FLANK = 2000  # An allele that is exempt from the consequence filter belongs to a gene this close.
COMPLEMENT_BYTES = np.frombuffer(bytes.maketrans(b"ACGT", b"TGCA"), np.uint8)


class Transcript(NamedTuple):
    """A coding transcript. Coordinates are 0-based, half-open and ascending on both strands."""

    name: str
    gene_name: str
    gene_identifier: str
    priority: int  # 2 for MANE Select, 1 for a gene's other chosen transcripts.
    chromosome_code: int
    is_reverse: bool
    coding_start: int
    coding_end: int  # The coding range includes the stop codon.
    exon_starts: list[int]
    exon_ends: list[int]


@dataclass
class ExonIntervals:
    """Intervals relative to their nearest exon. Coordinates run 5' to 3', with 0 at the exon's first base."""

    starts: np.ndarray
    ends: np.ndarray
    exon_lengths: np.ndarray
    coding_offsets: (
        np.ndarray
    )  # The exon's first base relative to the start codon, in the spliced transcript.
    has_previous_exon: np.ndarray
    has_next_exon: np.ndarray

    def overlap(self, starts: np.ndarray | int, ends: np.ndarray | int) -> np.ndarray:
        """Return a mask of the intervals that overlap a range. An empty one must lie strictly inside it."""
        return (self.starts < ends) & (self.ends > starts)


class TranscriptSet:
    """Transcripts in columns, with their exons in one array."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.names, self.gene_names, self.gene_identifiers = (
            table[column].combine_chunks() for column in ("name", "gene_name", "gene_identifier")
        )
        self.priorities, self.chromosome_codes, self.is_reverse = (
            table[column].to_numpy() for column in ("priority", "chromosome_code", "is_reverse")
        )
        exon_starts, exon_ends = table["exon_starts"].combine_chunks(), table["exon_ends"].combine_chunks()
        self.exon_starts, self.exon_ends = np.asarray(exon_starts.values), np.asarray(exon_ends.values)
        exon_bounds = np.asarray(exon_starts.offsets)
        self.first_exons, self.last_exons = exon_bounds[:-1], exon_bounds[1:] - 1
        self._exon_transcripts = np.repeat(np.arange(len(table)), np.diff(exon_bounds))
        self._exon_end_keys = self._exon_transcripts << CHROMOSOME_SHIFT | self.exon_ends
        # A spliced offset counts the exonic bases of all transcripts, each in genomic order.
        self._exon_spliced_offsets = np.concatenate([[0], np.cumsum(self.exon_ends - self.exon_starts)])
        self.coding_starts, self.coding_ends = (
            table["coding_start"].to_numpy(),
            table["coding_end"].to_numpy(),
        )
        self._coding_spliced_starts = self._to_spliced_offsets(np.arange(len(table)), self.coding_starts)
        self._coding_spliced_ends = self._to_spliced_offsets(np.arange(len(table)), self.coding_ends)
        self.coding_lengths = self._coding_spliced_ends - self._coding_spliced_starts

    @classmethod
    def from_transcripts(cls, transcripts: Iterable[Transcript]) -> Self:
        return cls(pa.Table.from_pylist([transcript._asdict() for transcript in transcripts]))

    @classmethod
    def load(cls, path: Path) -> Self:
        with pa.ipc.open_file(pa.memory_map(str(path))) as reader:
            return cls(reader.read_all())

    def save(self, path: Path) -> None:
        with pa.ipc.new_file(str(path), self.table.schema) as writer:
            writer.write_table(self.table)

    @cached_property
    def spans(self) -> IntervalSet:
        """Each transcript with `GENE_FLANK`, in genome offsets."""
        starts = to_genome_offsets(self.chromosome_codes, self.exon_starts[self.first_exons])
        ends = to_genome_offsets(self.chromosome_codes, self.exon_ends[self.last_exons])
        return IntervalSet(starts - GENE_FLANK, ends + GENE_FLANK)

    @cached_property
    def exons(self) -> IntervalSet:
        """Every exon, in genome offsets."""
        codes = self.chromosome_codes[self._exon_transcripts]
        return IntervalSet(
            to_genome_offsets(codes, self.exon_starts), to_genome_offsets(codes, self.exon_ends)
        )

    def extract_segments(self, chromosome_code: int, bases: bytes) -> Iterator[Segment]:
        """Yield the parts of a chromosome's sequence that annotation needs."""
        is_on_chromosome = self.chromosome_codes[self._exon_transcripts] == chromosome_code
        starts = np.maximum(self.exon_starts[is_on_chromosome] - EXON_FLANK - MAX_SHIFT, 0)
        ends = self.exon_ends[is_on_chromosome] + EXON_FLANK + MAX_SHIFT
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            yield (chromosome_code << CHROMOSOME_SHIFT) + start, bases[start:end]

    def locate(self, indices: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> ExonIntervals:
        """Express a genomic interval for each of the transcripts `indices` relative to its nearest exon."""
        first_exons, last_exons, is_reverse = (
            self.first_exons[indices],
            self.last_exons[indices],
            self.is_reverse[indices],
        )
        exons = self._find_next_exons(indices, starts)
        # The middle base of an intron belongs to the exon on its 5' side.
        is_previous_nearer = starts - self.exon_ends[exons - 1] + is_reverse <= self.exon_starts[exons] - ends
        exons -= is_previous_nearer & (exons > first_exons)
        exon_starts, exon_ends = self.exon_starts[exons], self.exon_ends[exons]
        return ExonIntervals(
            np.where(is_reverse, exon_ends - ends, starts - exon_starts),
            np.where(is_reverse, exon_ends - starts, ends - exon_starts),
            exon_ends - exon_starts,
            np.where(
                is_reverse,
                self._coding_spliced_ends[indices] - self._exon_spliced_offsets[exons + 1],
                self._exon_spliced_offsets[exons] - self._coding_spliced_starts[indices],
            ),
            exons != np.where(is_reverse, last_exons, first_exons),
            exons != np.where(is_reverse, first_exons, last_exons),
        )

    def count_coding_bases(self, indices: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return the number of coding bases of each transcript within a genomic interval."""
        bounds = self._coding_spliced_starts[indices], self._coding_spliced_ends[indices]
        spliced_starts = np.clip(self._to_spliced_offsets(indices, starts), *bounds)
        return np.clip(self._to_spliced_offsets(indices, ends), *bounds) - spliced_starts

    def get_coding_bases(
        self, sequence: SparseSequence, indices: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        """Return the base, on the transcript's strand, at each 0-based offset from the start codon."""
        is_reverse = self.is_reverse[indices]
        spliced_offsets = np.where(
            is_reverse,
            self._coding_spliced_ends[indices] - 1 - offsets,
            self._coding_spliced_starts[indices] + offsets,
        )
        exons = np.searchsorted(self._exon_spliced_offsets[:-1], spliced_offsets, side="right") - 1
        positions = self.exon_starts[exons] + spliced_offsets - self._exon_spliced_offsets[exons]
        bases = sequence.get_bases(to_genome_offsets(self.chromosome_codes[indices], positions))
        return np.where(is_reverse, COMPLEMENT_BYTES[bases], bases)

    def count_with_sequence(self, sequence: SparseSequence) -> int:
        """Return the number of transcripts whose first coding base is known."""
        indices = np.arange(len(self.table))
        return int(np.count_nonzero(self.get_coding_bases(sequence, indices, indices * 0) != UNKNOWN_BASE))

    def _find_next_exons(self, indices: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return each transcript's first exon that ends after the position, or else its last."""
        keys = indices << CHROMOSOME_SHIFT | np.maximum(positions, 0)
        return np.minimum(np.searchsorted(self._exon_end_keys, keys, side="right"), self.last_exons[indices])

    def _to_spliced_offsets(self, indices: np.ndarray, positions: np.ndarray) -> np.ndarray:
        exons = self._find_next_exons(indices, positions)
        exonic_positions = np.clip(positions, self.exon_starts[exons], self.exon_ends[exons])
        return self._exon_spliced_offsets[exons] + exonic_positions - self.exon_starts[exons]
