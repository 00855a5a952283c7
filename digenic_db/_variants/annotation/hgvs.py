"""HGVS names of alleles on coding transcripts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._variants.annotation.transcripts import ExonIntervals, TranscriptSet
from digenic_db._variants.arrays import concatenate_strings, replace_at, select_strings
from digenic_db._variants.edits import Edit, reverse_complement

_BASES = "ACGTN"
_BASE_INDICES = np.array([_BASES.find(chr(value)) for value in range(128)], np.int32)
_SUBSTITUTIONS = [f"{old}>{new}" for old in _BASES for new in _BASES]


def format_positions(intervals: ExonIntervals, coding_lengths: np.ndarray) -> pa.StringArray:
    """Return the HGVS position of each interval's first base, such as 76, -14, *32 or 88+1."""
    is_intronic = np.where(intervals.starts < 0, intervals.has_previous_exon, intervals.has_next_exon)
    exonic_starts = np.where(
        is_intronic, np.clip(intervals.starts, 0, intervals.exon_lengths - 1), intervals.starts
    )
    offsets = intervals.coding_offsets + exonic_starts
    is_after_stop = offsets >= coding_lengths
    numbers = pa.array(offsets + (offsets >= 0) - is_after_stop * coding_lengths).cast(pa.string())
    distances = intervals.starts - exonic_starts
    indices = np.flatnonzero(is_after_stop | (distances != 0))
    decorated = concatenate_strings(
        select_strings(["", "*"], is_after_stop[indices]),
        numbers.take(indices),
        select_strings(["", "+"], distances[indices] > 0),
        pa.array(distances[indices], mask=distances[indices] == 0).cast(pa.string()).fill_null(""),
    )
    return replace_at(numbers, indices, decorated)


def name_substitutions(
    positions: pa.StringArray, old_bases: np.ndarray, new_bases: np.ndarray
) -> pa.StringArray:
    """Return names such as c.76A>T. The bases are bytes, on the transcript's strand."""
    indices = _BASE_INDICES[old_bases] * len(_BASES) + _BASE_INDICES[new_bases]
    return concatenate_strings("c.", positions, select_strings(_SUBSTITUTIONS, indices))


def name_edits(
    transcripts: TranscriptSet, indices: np.ndarray, edits: list[Edit], repeat_lengths: list[int]
) -> pa.StringArray:
    """Return the name of each left-aligned edit on its transcript, at the 3' end of its repeat."""
    is_reverse = transcripts.is_reverse[indices]
    descriptions = map(_describe_edit, edits, repeat_lengths, is_reverse.tolist(), strict=True)
    starts, ends, operations = zip(*descriptions, strict=True)
    lowest, highest = np.array(starts), np.array(ends) - 1
    first, last = (
        format_positions(
            transcripts.locate(indices, positions, positions + 1), transcripts.coding_lengths[indices]
        )
        for positions in (np.where(is_reverse, highest, lowest), np.where(is_reverse, lowest, highest))
    )
    ranges = pc.if_else(lowest == highest, first, concatenate_strings(first, "_", last))
    return concatenate_strings("c.", ranges, pa.array(operations))


def _describe_edit(edit: Edit, repeat_length: int, is_reverse: bool) -> tuple[int, int, str]:
    """Return the genomic range that the name states, and the operation after it."""
    start, deleted, inserted, _ = edit.move(repeat_length) if repeat_length and not is_reverse else edit
    if not inserted:
        return start, start + len(deleted), "del"
    complement = reverse_complement(inserted)
    if deleted:
        operation = "inv" if deleted == complement else f"delins{complement if is_reverse else inserted}"
        return start, start + len(deleted), operation
    if repeat_length >= len(inserted):
        start -= 0 if is_reverse else len(inserted)
        return start, start + len(inserted), "dup"
    return start - 1, start + 1, f"ins{complement if is_reverse else inserted}"
