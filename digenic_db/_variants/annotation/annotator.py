"""The consequences of alleles on transcripts, computed a batch at a time."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pyarrow as pa

from digenic_db._genomics import MITOCHONDRION, to_genome_offsets
from digenic_db._variants.allele_batch import AlleleBatch
from digenic_db._variants.annotation import hgvs, protein
from digenic_db._variants.annotation.terms import Term, describe_terms
from digenic_db._variants.annotation.transcripts import (
    COMPLEMENT_BYTES,
    EXON_FLANK,
    ExonIntervals,
    TranscriptSet,
)
from digenic_db._variants.arrays import get_first_bytes, replace_at, select_strings
from digenic_db._variants.edits import Edit, reverse_complement
from digenic_db._variants.sequence import SparseSequence

SPLICE_SITE_BASES = 2
SPLICE_REGION_EXON_BASES = 3
SPLICE_REGION_INTRON_BASES = 8
_SPLICE_SITES = Term.SPLICE_ACCEPTOR_VARIANT | Term.SPLICE_DONOR_VARIANT


@dataclass
class EffectBatch:
    """A row for each allele and transcript."""

    allele_indices: np.ndarray
    transcript_indices: np.ndarray
    terms: np.ndarray
    consequences: pa.StringArray
    severities: np.ndarray
    hgvsc: pa.StringArray
    hgvsp: pa.StringArray

    def take(self, indices: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name).take(indices) for field in fields(self)))


type _Columns = tuple[np.ndarray, pa.StringArray, pa.StringArray]  # Terms, HGVSc and HGVSp.


class Annotator:
    """Predicts consequences by VEP's definitions. Each allele is considered alone."""

    def __init__(self, transcripts: TranscriptSet, sequence: SparseSequence) -> None:
        self.transcripts, self.sequence = transcripts, sequence
        self._coding_sequences: dict[int, protein.CodingSequence] = {}

    def annotate(
        self, batch: AlleleBatch, is_selected: np.ndarray, is_exempt: np.ndarray, listed_terms: np.ndarray
    ) -> EffectBatch:
        """Return the effects of the selected alleles on the transcripts that have an exon at or near them.

        Parameters
        ----------
        is_exempt
            The alleles that are annotated anywhere in or near a gene.
        listed_terms
            For each allele, the term to use if it is a coding substitution whose codon is unknown; or 0.
        """
        starts, ends, is_valid = batch.get_intervals()
        selected = np.flatnonzero(is_selected & is_valid)
        origins = to_genome_offsets(batch.chromosome_codes[selected], 0)
        queries, transcripts = self.transcripts.spans.find_overlaps(
            origins + starts[selected], origins + ends[selected]
        )
        alleles = selected[queries]
        intervals = self.transcripts.locate(transcripts, starts[alleles], ends[alleles])
        is_near = intervals.overlap(-EXON_FLANK, intervals.exon_lengths + EXON_FLANK) | is_exempt[alleles]
        is_snv = batch.is_snv[alleles]
        is_structural = np.isin(alleles, list(batch.structural_variants))

        groups = [
            np.flatnonzero(is_near & mask) for mask in (is_snv, ~is_snv & ~is_structural, is_structural)
        ]
        snvs, edits, structural = groups
        parts = [
            self._annotate_snvs(
                batch, alleles[snvs], transcripts[snvs], _take(intervals, snvs), listed_terms
            ),
            self._annotate_edits(batch, alleles[edits], transcripts[edits], _take(intervals, edits)),
            self._annotate_structural(
                batch, alleles[structural], transcripts[structural], _take(intervals, structural)
            ),
        ]
        rows = np.concatenate(groups)
        term_parts, hgvsc_parts, hgvsp_parts = zip(*parts, strict=True)
        terms = np.concatenate(term_parts)
        names = pa.concat_arrays(hgvsc_parts), pa.concat_arrays(hgvsp_parts)
        effects = EffectBatch(alleles[rows], transcripts[rows], terms, *describe_terms(terms), *names)
        return effects.take(np.argsort(rows, kind="stable"))

    def _annotate_snvs(
        self,
        batch: AlleleBatch,
        alleles: np.ndarray,
        transcripts: np.ndarray,
        intervals: ExonIntervals,
        listed_terms: np.ndarray,
    ) -> _Columns:
        is_reverse, coding_lengths = (
            self.transcripts.is_reverse[transcripts],
            self.transcripts.coding_lengths[transcripts],
        )
        old_bases, new_bases = (
            np.where(is_reverse, COMPLEMENT_BYTES[bases], bases)
            for bases in (get_first_bytes(batch.refs)[alleles], get_first_bytes(batch.alts)[alleles])
        )
        hgvsc = hgvs.name_substitutions(
            hgvs.format_positions(intervals, coding_lengths), old_bases, new_bases
        )
        terms = find_region_terms(intervals, coding_lengths)

        rows = np.flatnonzero(terms & Term.CODING_SEQUENCE_VARIANT)
        codon_indices, phases = np.divmod((intervals.coding_offsets + intervals.starts)[rows], 3)
        codons = np.column_stack(
            [
                self.transcripts.get_coding_bases(self.sequence, transcripts[rows], codon_indices * 3 + phase)
                for phase in range(3)
            ]
        )
        is_mitochondrial = batch.chromosome_codes[alleles[rows]] == MITOCHONDRION
        amino_acids = []
        for bases in (old_bases, new_bases):
            codons[np.arange(len(rows)), phases] = bases[rows]
            amino_acids.append(protein.translate_codons(codons, is_mitochondrial))
        is_last_codon = codon_indices * 3 + 3 >= coding_lengths[rows]
        coding_terms, names = protein.predict_substitutions(
            amino_acids[0], amino_acids[1], codon_indices, is_last_codon
        )
        listed = listed_terms[alleles[rows]]
        is_listed = (coding_terms == Term.CODING_SEQUENCE_VARIANT) & (listed > 0)
        terms[rows] = terms[rows] ^ Term.CODING_SEQUENCE_VARIANT | np.where(is_listed, listed, coding_terms)
        return terms, hgvsc, replace_at(_build_empty_strings(len(alleles)), rows, names)

    def _annotate_edits(
        self, batch: AlleleBatch, alleles: np.ndarray, transcripts: np.ndarray, intervals: ExonIntervals
    ) -> _Columns:
        coding_lengths = self.transcripts.coding_lengths[transcripts]
        terms, hgvsp = find_region_terms(intervals, coding_lengths), _build_empty_strings(len(alleles))
        if not len(alleles):
            return terms, hgvsp, hgvsp
        edits = [batch.edits[index] for index in alleles.tolist()]
        repeat_lengths = [batch.repeat_lengths.get(index, 0) for index in alleles.tolist()]
        hgvsc = hgvs.name_edits(self.transcripts, transcripts, edits, repeat_lengths)
        if rows := [row for row in np.flatnonzero(terms & _SPLICE_SITES).tolist() if repeat_lengths[row]]:
            # The splice site is intact if the rightmost equivalent of the indel lies outside it.
            moved_edits = [edits[row].move(repeat_lengths[row]) for row in rows]
            moved_terms = find_region_terms(
                self._locate_edits(moved_edits, transcripts[rows]), coding_lengths[rows]
            )
            for index in np.flatnonzero(moved_terms & _SPLICE_SITES == 0):
                edits[rows[index]] = moved_edits[index]
            intervals = self._locate_edits(edits, transcripts)
            terms = find_region_terms(intervals, coding_lengths)

        starts, ends = intervals.coding_offsets + intervals.starts, intervals.coding_offsets + intervals.ends
        is_coding = (terms & Term.CODING_SEQUENCE_VARIANT > 0) & (terms & _SPLICE_SITES == 0)
        terms[is_coding] ^= Term.CODING_SEQUENCE_VARIANT
        terms[is_coding & (starts < 0)] |= Term.START_LOST
        terms[is_coding & (ends > coding_lengths)] |= Term.STOP_LOST
        inside = np.flatnonzero(is_coding & (starts >= 0) & (ends <= coding_lengths))
        columns = (
            transcripts[inside],
            self.transcripts.is_reverse[transcripts[inside]],
            starts[inside],
            ends[inside],
        )
        inside_edits = [edits[row] for row in inside.tolist()]
        changes = list(
            map(self._predict_edit, inside_edits, *(column.tolist() for column in columns), strict=True)
        )
        terms[inside] |= np.array([term for term, _ in changes], np.int64)
        return terms, hgvsc, replace_at(hgvsp, inside, [name for _, name in changes])

    def _predict_edit(
        self, edit: Edit, transcript: int, is_reverse: bool, start: int, end: int
    ) -> tuple[Term, str]:
        inserted = reverse_complement(edit.inserted) if is_reverse else edit.inserted
        return protein.predict_edit(self._get_coding_sequence(transcript), start, end, inserted)

    def _locate_edits(self, edits: list[Edit], transcripts: np.ndarray) -> ExonIntervals:
        starts, ends = np.array([edit.start for edit in edits]), np.array([edit.end for edit in edits])
        return self.transcripts.locate(transcripts, starts, ends)

    def _annotate_structural(
        self, batch: AlleleBatch, alleles: np.ndarray, transcripts: np.ndarray, intervals: ExonIntervals
    ) -> _Columns:
        """Classify structural variants by their kind and the coding bases that they overlap."""
        variants = [batch.structural_variants[index] for index in alleles.tolist()]
        kinds = np.array([variant.kind for variant in variants], str)
        ends = np.array([variant.end for variant in variants], np.int64)
        coding_lengths = self.transcripts.coding_lengths[transcripts]
        is_whole = (
            self.transcripts.count_coding_bases(transcripts, batch.positions[alleles], ends) == coding_lengths
        )
        region_terms = find_region_terms(intervals, coding_lengths)
        is_coding = self.transcripts.count_coding_bases(transcripts, batch.positions[alleles], ends) > 0
        is_coding |= region_terms & Term.CODING_SEQUENCE_VARIANT > 0
        is_deletion, is_gain = kinds == "DEL", np.isin(kinds, ("DUP", "INS"))
        rules = (
            (is_deletion & is_whole, Term.TRANSCRIPT_ABLATION),
            (is_deletion & is_coding, Term.EXON_LOSS_VARIANT),
            (is_deletion, region_terms),
            (is_gain & is_whole, Term.TRANSCRIPT_AMPLIFICATION),
            (is_gain & is_coding, Term.FEATURE_ELONGATION | Term.CODING_SEQUENCE_VARIANT),
            ((kinds == "INV") & is_whole, Term.TRANSCRIPT_VARIANT),
            (
                np.isin(kinds, ("INV", "BND")) & is_coding,
                Term.FEATURE_TRUNCATION | Term.CODING_SEQUENCE_VARIANT,
            ),
            (is_coding, Term.CODING_SEQUENCE_VARIANT),
        )
        terms = np.select([mask for mask, _ in rules], [term for _, term in rules], Term.TRANSCRIPT_VARIANT)
        return terms, _build_empty_strings(len(alleles)), _build_empty_strings(len(alleles))

    def _get_coding_sequence(self, transcript: int) -> protein.CodingSequence:
        if transcript not in self._coding_sequences:
            offsets = np.arange(self.transcripts.coding_lengths[transcript])
            bases = self.transcripts.get_coding_bases(self.sequence, np.array([transcript]), offsets)
            is_mitochondrial = bool(self.transcripts.chromosome_codes[transcript] == MITOCHONDRION)
            self._coding_sequences[transcript] = protein.build_coding_sequence(bases, is_mitochondrial)
        return self._coding_sequences[transcript]


def find_region_terms(intervals: ExonIntervals, coding_lengths: np.ndarray) -> np.ndarray:
    """Return the terms that follow from position alone. Any coding overlap is `CODING_SEQUENCE_VARIANT`."""
    starts, ends, lengths = intervals.starts, intervals.ends, intervals.exon_lengths
    has_previous, has_next = intervals.has_previous_exon, intervals.has_next_exon
    is_insertion = starts == ends
    is_exonic = intervals.overlap(0, lengths) | (is_insertion & (starts >= 0) & (starts <= lengths))
    coding_starts = intervals.coding_offsets + np.clip(starts, 0, lengths)
    coding_ends = intervals.coding_offsets + np.clip(ends, 0, lengths)

    is_acceptor = has_previous & intervals.overlap(-SPLICE_SITE_BASES, 0)
    is_donor = has_next & intervals.overlap(lengths, lengths + SPLICE_SITE_BASES)
    is_splice_region = has_previous & intervals.overlap(-SPLICE_REGION_INTRON_BASES, SPLICE_REGION_EXON_BASES)
    is_splice_region |= has_next & intervals.overlap(
        lengths - SPLICE_REGION_EXON_BASES, lengths + SPLICE_REGION_INTRON_BASES
    )
    is_intronic = has_previous & (starts < is_insertion - SPLICE_SITE_BASES)
    is_intronic |= has_next & (ends > lengths + SPLICE_SITE_BASES - is_insertion)
    masks = {
        Term.SPLICE_ACCEPTOR_VARIANT: is_acceptor,
        Term.SPLICE_DONOR_VARIANT: is_donor,
        Term.SPLICE_REGION_VARIANT: is_splice_region & ~is_acceptor & ~is_donor,
        Term.CODING_SEQUENCE_VARIANT: is_exonic & (coding_starts < coding_lengths) & (coding_ends > 0),
        Term.FIVE_PRIME_UTR_VARIANT: is_exonic & (coding_starts < is_insertion),
        Term.THREE_PRIME_UTR_VARIANT: is_exonic & (coding_ends > coding_lengths - is_insertion),
        Term.INTRON_VARIANT: is_intronic,
        Term.UPSTREAM_GENE_VARIANT: ~is_exonic & ~has_previous & (ends <= 0),
        Term.DOWNSTREAM_GENE_VARIANT: ~is_exonic & ~has_next & (starts >= lengths),
    }
    terms = np.zeros(len(starts), np.int32)
    for term, mask in masks.items():
        terms |= mask * np.int32(term)
    return terms.astype(np.int64)


def _take(intervals: ExonIntervals, indices: np.ndarray) -> ExonIntervals:
    return ExonIntervals(*(getattr(intervals, field.name)[indices] for field in fields(intervals)))


def _build_empty_strings(count: int) -> pa.StringArray:
    return select_strings([""], np.zeros(count, np.int32))
