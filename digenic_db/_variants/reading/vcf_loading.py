"""Reading a VCF or BCF file into a `CallsetBuilder`."""

import logging
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._genomics import IntervalSet, resolve_genome_build, to_genome_offsets
from digenic_db._io import format_truncated_list
from digenic_db._variants.allele_batch import NON_VARIANT_ALTS, RecordAlleles
from digenic_db._variants.annotation.build_detection import find_header_build
from digenic_db._variants.annotation.selection import RefChecker, ReferenceSelector
from digenic_db._variants.annotation.transcripts import EXON_FLANK
from digenic_db._variants.arrays import match_regex
from digenic_db._variants.calls import CallFailure
from digenic_db._variants.edits import MAX_SHIFT
from digenic_db._variants.parsing.allele_matching import WrittenAllele
from digenic_db._variants.parsing.info_parser import InfoParser
from digenic_db._variants.parsing.vcf_calls import VcfCallReader, find_uncalled_fields
from digenic_db._variants.reading import file_context
from digenic_db._variants.reading.batch_records import build_alleles
from digenic_db._variants.reading.callset_builder import CallsetBuilder
from digenic_db._variants.reading.file_context import FileContext
from digenic_db._variants.reading.outcomes import Outcome, find_call_outcomes
from digenic_db._variants.records import Allele
from digenic_db._variants.vcf.blocks import RecordBlock
from digenic_db._variants.vcf.reader import VcfReader

log = logging.getLogger(__name__)

BUILD_DETECTION_RECORDS = 10_000


def load_vcf(
    path: Path, builder: CallsetBuilder, selector: ReferenceSelector, build: str | None
) -> file_context.FileDescription:
    """Add the file's alleles and calls to `builder`, and return what it holds."""
    with VcfReader(path) as vcf:
        return _VcfLoader(vcf, builder, selector, build).load()


def resolve_header_build(vcf: VcfReader, stated_build: str | None) -> str | None:
    return resolve_genome_build(stated_build, vcf.contig_lengths) or find_header_build(vcf.header)


def sample_alleles(block: RecordBlock) -> RecordAlleles:
    """Return the alleles of enough evenly spaced records to infer the build."""
    step = -(-len(block) // BUILD_DETECTION_RECORDS)
    return RecordAlleles.split(block.filter(np.arange(0, len(block), step)))


def find_records_near(block: RecordBlock, interval_sets: list[IntervalSet]) -> np.ndarray:
    """Return a mask of the records that, however they are aligned, may have an allele at or near an interval."""
    is_near = np.zeros(len(block), bool)
    ref_starts, ref_ends = block.get_bounds("REF")
    starts = to_genome_offsets(block.chromosome_codes, block.positions)
    margin = EXON_FLANK + MAX_SHIFT + 1
    for intervals in interval_sets:
        is_near |= intervals.overlap(starts - margin, starts + (ref_ends - ref_starts) + margin)
    return is_near


def classify_special_alts(block: RecordBlock) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the records with a structural variant such as <DEL>, and of those without any allele."""
    is_structural, has_no_allele = np.zeros((2, len(block)), bool)
    last_bytes = np.frombuffer(block.data, np.uint8)[block.get_bounds("ALT")[1] - 1]
    indices = np.flatnonzero(last_bytes < ord("A"))
    alts = block.filter(indices).get_column("ALT")
    is_structural[indices] = match_regex(alts, "<[^N*X]")
    has_no_allele[indices] = np.asarray(pc.is_in(alts, pa.array(NON_VARIANT_ALTS)))
    return is_structural, has_no_allele


class _VcfLoader:
    def __init__(
        self, vcf: VcfReader, builder: CallsetBuilder, selector: ReferenceSelector, build: str | None
    ) -> None:
        self.vcf, self.builder, self.selector = vcf, builder, selector
        self.filters, self.site_filter = builder.filters, builder.site_filter
        self.parser = InfoParser(vcf.info_definitions, len(vcf.samples), self.filters.af_fields)
        annotation = next(iter(self.parser.tag_by_annotator), "")
        self.description = file_context.FileDescription(
            vcf.path,
            annotation,
            self.parser.frequency_fields,
            resolve_header_build(vcf, build),
            names_genes=bool(annotation)
            and (annotation != "VEP" or bool({"SYMBOL", "Gene"} & {*self.parser.vep_names})),
            has_sample_names=bool(vcf.samples),
        )
        file_context.check_header(self.description, self.filters, selector)
        builder.begin_file(vcf.path, vcf.samples or [vcf.path.name.partition(".")[0]])
        self.call_reader = VcfCallReader(builder.decoder, builder.family_indices)
        traced_patterns = [f"(?i:{re.escape(name)})" for name in sorted(self.site_filter.traced_names)]
        self.candidate_pattern = "|".join(
            [self.parser.build_candidate_pattern(self.filters.use_clinvar), *traced_patterns]
        )
        roles = self.parser.info_roles
        self.has_info_evidence = bool(self.parser.frequency_fields or roles.scores or roles.classifications)
        self.context = FileContext(bool(annotation), bool(self.parser.frequency_fields))
        self.ref_checker: RefChecker | None = None
        self.deferred_lines: list[bytes] = []

    def load(self) -> file_context.FileDescription:
        for number, block in enumerate(self.vcf):
            if number == 0:
                self._resolve_context(block)
            self._load_block(self._defer_pointers(self._select_candidates(block)))
        if self.deferred_lines:
            data = b"\n".join([*self.deferred_lines, b""])
            self._load_block(RecordBlock.parse(self.vcf.path, self.vcf.columns, data, len(data)))
        file_context.check_frequency_values(self.description, self.parser.invalid_fields, self.filters)
        if self.ref_checker:
            self.ref_checker.warn()
        if sites := list(dict.fromkeys(self.parser.ambiguous_sites)):
            log.warning(
                "The annotation does not tell the alleles apart at %s. Each has the entries that fit its length; "
                "annotate the file after splitting it, or with VEP's --allele_number.",
                format_truncated_list(sites, 5),
            )
        return self.description

    def _resolve_context(self, block: RecordBlock) -> None:
        self.context = file_context.resolve_context(
            self.description, sample_alleles(block).batch, self.filters, self.selector
        )
        if self.context.reference and not self.context.is_annotated and not self.context.maps_by_position:
            self.ref_checker = RefChecker(self.context.reference, self.vcf.path)

    def _select_candidates(self, block: RecordBlock) -> RecordBlock:
        """Drop and count the records that the site filter would certainly drop, without parsing them."""
        context = self.context
        if context.maps_by_position:
            return block
        exempt_sites = self.site_filter.list_exempt_sites(context)
        transcripts = context.reference.transcripts if context.reference else None
        exons = [transcripts.exons] if transcripts else []
        outcomes = np.full(len(block), Outcome.HARMLESS, np.int8)
        if context.is_annotated:
            infos = block.get_column("INFO")
            is_candidate = match_regex(infos, self.candidate_pattern) | self._find_exempt_records(
                block, exempt_sites
            )
            is_unannotated = ~match_regex(infos, self.parser.build_annotated_pattern())
            is_candidate[is_unannotated] |= find_records_near(block.filter(is_unannotated), exons)
            outcomes[is_unannotated] = Outcome.NOT_ANNOTATED
        else:
            is_candidate = find_records_near(block, [*exons, *exempt_sites])
            if self.has_info_evidence:
                is_candidate |= match_regex(block.get_column("INFO"), self.candidate_pattern)
        is_structural, has_no_allele = classify_special_alts(block)
        outcomes[has_no_allele] = Outcome.NO_ALLELE
        is_candidate = block.expand_to_sites((is_candidate | is_structural) & ~has_no_allele)
        self.builder.count_rows(outcomes[~is_candidate])
        return block.filter(is_candidate)

    def _find_exempt_records(self, block: RecordBlock, exempt_sites: list[IntervalSet]) -> np.ndarray:
        is_exempt = np.zeros(len(block), bool)
        if len(indices := np.flatnonzero(find_records_near(block, exempt_sites))):
            alleles = RecordAlleles.split(block.filter(indices))
            is_exempt[
                indices[alleles.record_indices[self.site_filter.find_exempt(alleles.batch, self.context)]]
            ] = True
        return is_exempt

    def _defer_pointers(self, block: RecordBlock) -> RecordBlock:
        """Set aside the records whose BCSQ points to another record, which may come later."""
        if "bcftools csq" not in self.parser.tag_by_annotator:
            return block
        chromosomes, infos = block.get_column("CHROM"), block.get_column("INFO")
        for chromosome, position, info in zip(
            chromosomes.to_pylist(), block.positions.tolist(), infos.to_pylist(), strict=True
        ):
            self.parser.remember_compound_entries(chromosome, position, info)
        is_deferred = block.expand_to_sites(match_regex(infos, r"BCSQ=(?:[^;]*,)?@"))
        self.deferred_lines += map(block.get_line, np.flatnonzero(is_deferred).tolist())
        return block.filter(~is_deferred)

    def _load_block(self, block: RecordBlock) -> None:
        if not len(block):
            return
        alleles = RecordAlleles.split(block)
        if self.ref_checker:
            self.ref_checker.check(alleles.batch)
        stated_alleles = (
            self._parse_infos(block, alleles) if self.context.is_annotated or self.has_info_evidence else None
        )
        outcomes, retained = self.site_filter.apply(
            alleles.batch, stated_alleles, alleles.is_variant, self.context
        )
        is_retained = np.zeros(len(outcomes), bool)
        is_retained[list(retained)] = True
        calls = self.call_reader.read_calls(block, alleles, is_retained)
        self.builder.add_batch(retained, outcomes, calls)
        if self.context.maps_by_position and not self.context.is_annotated:
            file_context.check_prefiltered_count(self.description, self.builder.carried_counts)

        outcomes = np.where(
            outcomes, outcomes, find_call_outcomes(calls, calls["allele_index"], len(outcomes))
        )
        self.builder.count_rows(np.minimum.reduceat(outcomes, np.flatnonzero(alleles.numbers == 1)))
        if self.builder.count_uncalled and block.sample_count:
            self._count_uncalled(block, alleles, np.flatnonzero(outcomes == Outcome.KEPT), retained, calls)

    def _parse_infos(self, block: RecordBlock, alleles: RecordAlleles) -> list[Allele]:
        stated_alleles = build_alleles(alleles.batch, range(len(alleles.batch)))
        records = alleles.record_indices
        numbers = (alleles.numbers, alleles.alt_counts, alleles.site_numbers, alleles.site_alt_counts)
        written_alleles = map(
            WrittenAllele,
            [allele.chromosome for allele in stated_alleles],
            block.positions[records].tolist(),
            alleles.written_refs.to_pylist(),
            alleles.written_alts.to_pylist(),
            *(column.tolist() for column in numbers),
            strict=True,
        )
        infos = block.get_column("INFO").to_pylist()
        rows = zip(
            records.tolist(), alleles.is_variant.tolist(), written_alleles, stated_alleles, strict=True
        )
        for record_index, is_variant, written, allele in rows:
            try:
                if is_variant:
                    self.parser.parse(infos[record_index], written, allele)
            except ValueError as error:
                raise block.build_error(record_index, error) from error
        return stated_alleles

    def _count_uncalled(
        self,
        block: RecordBlock,
        alleles: RecordAlleles,
        indices: np.ndarray,
        retained: dict[int, Allele],
        calls: np.ndarray,
    ) -> None:
        records, rows = np.unique(alleles.record_indices[indices], return_inverse=True)
        is_uncalled = find_uncalled_fields(block.filter(records))[rows]
        calls = calls[np.isin(calls["allele_index"], indices)]
        is_uncalled[np.searchsorted(indices, calls["allele_index"]), calls["sample_index"]] = (
            calls["failure"] != CallFailure.NONE
        ) | ((calls["dosage"] == 0) & (calls["ploidy"] == 0))
        self.builder.add_uncalled([retained[index] for index in indices.tolist()], is_uncalled)
