"""Alleles as minimal edits of the reference, so that they compare equal however they were written."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_SHIFT = 100  # The number of bases by which an indel may be moved within a repeat.
MIN_ROTATED_INSERTION = 3
_BASES = re.compile(r"[ACGTN]+|-")
_COMPLEMENTS = str.maketrans("ACGT", "TGCA")


class Edit(NamedTuple):
    """The replacement of `deleted`, at the 0-based `start`, by `inserted`. Either may be empty."""

    start: int
    deleted: str
    inserted: str
    is_left_aligned: bool = True  # False if the base before an indel is unknown.

    @property
    def end(self) -> int:
        return self.start + len(self.deleted)

    @property
    def indel_bases(self) -> str:
        """The bases of a pure insertion or deletion; empty for a substitution."""
        return "" if self.deleted and self.inserted else self.deleted or self.inserted

    def move(self, distance: int, is_left_aligned: bool = False) -> Edit:
        """Return the indel moved within a repeat, which rotates its bases."""
        bases = self.indel_bases
        split = distance % len(bases)
        rotated = bases[split:] + bases[:split]
        return Edit(
            self.start + distance, self.deleted and rotated, self.inserted and rotated, is_left_aligned
        )


def reverse_complement(bases: str) -> str:
    return bases.translate(_COMPLEMENTS)[::-1]


def trim_allele(position: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Remove the bases that `ref` and `alt` share at either end, leaving at least one in each."""
    while len(ref) > 1 and len(alt) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    while len(ref) > 1 and len(alt) > 1 and ref[0] == alt[0]:
        position, ref, alt = position + 1, ref[1:], alt[1:]
    return position, ref, alt


def is_sequence_change(ref: str, alt: str) -> bool:
    """Whether two alleles are different bases, or the dash that ANNOVAR and MAF write for no bases."""
    return ref != alt and bool(_BASES.fullmatch(ref) and _BASES.fullmatch(alt))


def build_edit(position: int, ref: str, alt: str) -> Edit:
    """Convert a trimmed allele at a 1-based position. An insertion with a dash for `ref` follows `position`."""
    if ref == "-":
        return Edit(position, "", alt, False)
    if alt == "-":
        return Edit(position - 1, ref, "", False)
    if ref[-1] == alt[-1]:
        return Edit(position - 1, ref[:-1], alt[:-1], False)
    if ref[0] == alt[0]:
        return Edit(position, ref[1:], alt[1:])
    return Edit(position - 1, ref, alt)


def count_repeat_shift(unit: str, following: str) -> int:
    """Return how far an insertion or deletion of `unit` can move into the sequence `following` it."""
    length = len(unit)
    for distance, character in enumerate(following):
        if character != unit[distance % length]:
            return distance
    return len(following)


def iter_possible_shifts(edit: Edit) -> Iterator[Edit]:
    """Yield the edits up to one indel length to the left, for an indel whose preceding bases are unknown.

    If another source states one of these deletions, its reference bases prove that the two are the same. For
    an insertion that is only near-certain, so short ones are not moved.
    """
    if edit.deleted or len(edit.inserted) >= MIN_ROTATED_INSERTION:
        for distance in range(1, min(len(edit.indel_bases), MAX_SHIFT, edit.start) + 1):
            yield edit.move(-distance)
