"""Many alleles in columns, and the integer keys by which they are matched."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._genomics import get_chromosome_code, to_genome_offsets
from digenic_db._variants.arrays import get_first_bytes, get_lengths, map_distinct, replace_at
from digenic_db._variants.edits import (
    MAX_SHIFT,
    Edit,
    build_edit,
    count_repeat_shift,
    is_sequence_change,
    iter_possible_shifts,
    trim_allele,
)
from digenic_db._variants.sequence import SparseSequence
from digenic_db._variants.vcf.blocks import RecordBlock

NON_VARIANT_ALTS = ("*", ".", "", "<*>", "<NON_REF>", "<X>")
# A key holds the chromosome code, the edit's start and a hash of its bases. Keys are stored on disk.
POSITION_BITS = 28
HASH_BITS = 30
_IS_BASE = np.isin(np.arange(256), list(b"ACGTN"))


class StructuralVariant(NamedTuple):
    kind: str  # DEL, DUP, INV, INS, CNV or BND.
    end: int  # The last position, 1-based.


@dataclass
class AlleleBatch:
    """Trimmed alleles. Those that are no SNV, edit or structural variant match nothing."""

    chromosomes: pa.StringArray
    chromosome_codes: np.ndarray
    positions: np.ndarray
    refs: pa.StringArray
    alts: pa.StringArray
    is_snv: np.ndarray
    edits: dict[int, Edit]  # By index, for indels and longer substitutions.
    structural_variants: Mapping[int, StructuralVariant]
    repeat_lengths: dict[int, int] = field(default_factory=dict)  # By index: how far right an indel can move.

    @classmethod
    def build(
        cls,
        chromosomes: pa.StringArray,
        positions: np.ndarray,
        refs: pa.StringArray,
        alts: pa.StringArray,
        structural_variants: Mapping[int, StructuralVariant] | None = None,
    ) -> Self:
        refs, alts, positions = pc.ascii_upper(refs), pc.ascii_upper(alts), positions.astype(np.int64)
        is_snv = (get_lengths(refs) == 1) & (get_lengths(alts) == 1)
        is_snv &= _IS_BASE[get_first_bytes(refs)] & _IS_BASE[get_first_bytes(alts)]
        indices = np.flatnonzero(~is_snv)
        others = zip(
            positions[indices].tolist(),
            refs.take(indices).to_pylist(),
            alts.take(indices).to_pylist(),
            strict=True,
        )
        edits, trimmed_indices, trimmed_refs, trimmed_alts = {}, [], [], []
        for index, (position, written_ref, written_alt) in zip(indices.tolist(), others, strict=True):
            if not is_sequence_change(written_ref, written_alt):
                continue
            position, ref, alt = trim_allele(position, written_ref, written_alt)
            if ref != written_ref:
                positions[index] = position
                trimmed_indices.append(index)
                trimmed_refs.append(ref)
                trimmed_alts.append(alt)
            if ref != written_ref and len(ref) == len(alt) == 1:
                is_snv[index] = True
            else:
                edits[index] = build_edit(position, ref, alt)
        refs = replace_at(refs, np.array(trimmed_indices), trimmed_refs)
        alts = replace_at(alts, np.array(trimmed_indices), trimmed_alts)
        is_snv &= get_first_bytes(refs) != get_first_bytes(alts)
        codes = map_distinct(get_chromosome_code, chromosomes, np.int64)
        return cls(chromosomes, codes, positions, refs, alts, is_snv, edits, structural_variants or {})

    def __len__(self) -> int:
        return len(self.positions)

    def align_indels(self, sequence: SparseSequence) -> None:
        """Left-align each indel and fill `repeat_lengths`, as far as `sequence` is known."""
        self.__dict__.pop("keys", None)
        codes = self.chromosome_codes[list(self.edits)].tolist()
        for code, (index, edit) in zip(codes, self.edits.items(), strict=True):
            if not edit.is_left_aligned:
                preceding = sequence.fetch_before(code, edit.start, MAX_SHIFT)
                distance = count_repeat_shift(edit.indel_bases[::-1], preceding[::-1])
                self.edits[index] = edit.move(-distance, is_left_aligned=distance < len(preceding))

        # Most indels differ from the next base, and so lie in no repeat.
        indels = [
            (index, edit.end, ord(bases[0]))
            for index, edit in self.edits.items()
            if (bases := edit.indel_bases)
        ]
        indices, ends, first_bases = np.array(indels, np.int64).reshape(-1, 3).T
        next_bases = sequence.get_bases(to_genome_offsets(self.chromosome_codes[indices], ends))
        indices = indices[next_bases == first_bases]
        for index, code in zip(indices.tolist(), self.chromosome_codes[indices].tolist(), strict=True):
            edit = self.edits[index]
            following = sequence.fetch_after(code, edit.end, MAX_SHIFT + len(edit.indel_bases))
            self.repeat_lengths[index] = count_repeat_shift(edit.indel_bases, following)

    def get_intervals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each allele's 0-based start and end, and a mask of the alleles for which they are valid."""
        starts, ends, is_valid = self.positions - 1, self.positions.copy(), self.is_snv.copy()
        edit_indices = list(self.edits)
        starts[edit_indices] = [edit.start for edit in self.edits.values()]
        ends[edit_indices] = [edit.end for edit in self.edits.values()]
        is_valid[edit_indices] = True
        for index, variant in self.structural_variants.items():
            starts[index], ends[index], is_valid[index] = self.positions[index], variant.end, True
        return starts, ends, is_valid & (self.chromosome_codes >= 0) & (self.positions > 0)

    def get_genome_offsets(self) -> np.ndarray:
        return to_genome_offsets(self.chromosome_codes, self.positions - 1)

    @cached_property
    def keys(self) -> tuple[np.ndarray, np.ndarray]:
        """The allele indices and their keys. An indel in a repeat has a key for each equivalent position."""
        snv_indices = np.flatnonzero(self.is_snv)
        snv_hashes = get_first_bytes(self.refs).astype(np.int64) << 8 | get_first_bytes(self.alts)
        edit_keys = np.array(
            [
                (index, edit.start, zlib.crc32(f"{edit.deleted}>{edit.inserted}".encode()))
                for index in self.edits
                for edit in self._list_equivalent_edits(index)
            ],
            np.int64,
        ).reshape(-1, 3)
        indices = np.concatenate([snv_indices, edit_keys[:, 0]])
        starts = np.concatenate([self.positions[snv_indices] - 1, edit_keys[:, 1]])
        hashes = np.concatenate([snv_hashes[snv_indices], edit_keys[:, 2] % (1 << HASH_BITS)])
        codes = self.chromosome_codes[indices]
        is_valid = (codes >= 0) & (starts >> POSITION_BITS == 0)
        return indices[is_valid], ((codes << POSITION_BITS | starts) << HASH_BITS | hashes)[is_valid]

    def _list_equivalent_edits(self, index: int) -> list[Edit]:
        edit = self.edits[index]
        edits = [edit] if edit.is_left_aligned else [edit, *iter_possible_shifts(edit)]
        if index in self.repeat_lengths:
            edits += map(edit.move, range(1, min(self.repeat_lengths[index], MAX_SHIFT) + 1))
        return edits


def get_key_offsets(keys: np.ndarray) -> np.ndarray:
    """Return the genome offset of the allele that each key identifies."""
    return to_genome_offsets(*np.divmod(keys >> HASH_BITS, 1 << POSITION_BITS))


@dataclass
class RecordAlleles:
    """The alternate alleles of a block of VCF records, and where each stands in its record and its site.

    A site is a run of records with one position. Its alleles are numbered as if the records were joined.
    """

    batch: AlleleBatch
    written_refs: pa.StringArray  # In upper case, but not trimmed.
    written_alts: pa.StringArray
    record_indices: np.ndarray
    numbers: np.ndarray  # From 1, as in GT.
    alt_counts: np.ndarray
    site_numbers: np.ndarray
    site_alt_counts: np.ndarray
    is_variant: np.ndarray  # False for a spanning deletion, a reference block and the like.

    @classmethod
    def split(cls, block: RecordBlock) -> Self:
        alt_lists = pc.split_pattern(block.get_column("ALT"), ",")
        alts, offsets = alt_lists.values, np.asarray(alt_lists.offsets)
        record_indices = np.repeat(np.arange(len(block)), np.diff(offsets))
        positions = block.positions[record_indices]
        is_variant = ~np.asarray(pc.is_in(alts, pa.array(NON_VARIANT_ALTS)))
        is_symbolic = (get_lengths(alts) > 1) & is_variant
        is_symbolic[is_symbolic] = np.asarray(pc.match_substring_regex(alts.filter(is_symbolic), r"[<\[\].]"))
        symbolic_indices = np.flatnonzero(is_symbolic).tolist()
        infos = block.get_column("INFO") if symbolic_indices else []
        structural_variants = {
            index: _parse_structural_variant(
                int(positions[index]), alts[index].as_py().upper(), infos[record_indices[index]].as_py()
            )
            for index in symbolic_indices
        }
        chromosomes, refs = (block.get_column(name).take(record_indices) for name in ("CHROM", "REF"))
        batch = AlleleBatch.build(chromosomes, positions, refs, alts, structural_variants)
        return cls(
            batch,
            pc.ascii_upper(refs),
            pc.ascii_upper(alts),
            record_indices,
            *_number_within_groups(record_indices),
            *_number_within_groups(block.site_indices[record_indices]),
            is_variant,
        )


def _number_within_groups(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For ascending group indices, return each element's 1-based number in its group, and the group's size."""
    sizes = np.bincount(groups)
    return np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups] + 1, sizes[groups]


def _parse_structural_variant(position: int, alt: str, info: str) -> StructuralVariant:
    fields = dict(re.findall(r"(?:^|;)(END|SVLEN|SVTYPE)=-?(\w+)", info))
    kind = alt.strip("<>").partition(":")[0] if alt.startswith("<") else "BND"
    if copy_number := re.fullmatch(r"CN(\d+)", kind):
        kind = "DEL" if int(copy_number[1]) < 2 else "DUP"
    elif kind == "CNV":
        kind = fields.get("SVTYPE", kind)
    if kind not in ("DEL", "DUP", "INV", "CNV"):
        return StructuralVariant("BND" if kind in ("BND", "TRA") else "INS", position)
    end, length = fields.get("END", ""), fields.get("SVLEN", "")
    last_position = int(end) if end.isdecimal() else position + (int(length) if length.isdecimal() else 0)
    return StructuralVariant(kind, min(max(last_position, position), 1 << 31))
