"""The rows of the `variants` table: one for each allele and gene, or for each carrier too."""

import logging
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._genomics import expand_ranges
from digenic_db._query import ReleaseReader
from digenic_db._variants.allele_batch import AlleleBatch, RecordAlleles
from digenic_db._variants.annotation.annotator import EffectBatch
from digenic_db._variants.annotation.reference import BuildReference, Evidence
from digenic_db._variants.annotation.selection import (
    INSTALL_COMMAND,
    RefChecker,
    ReferenceSelector,
    build_unknown_build_error,
    warn_of_unknown_effects,
)
from digenic_db._variants.annotation.transcripts import TranscriptSet
from digenic_db._variants.arrays import concatenate_strings, count_distinct, get_lengths, select_strings
from digenic_db._variants.classifications import CLASSIFICATIONS
from digenic_db._variants.consequences import Severity
from digenic_db._variants.filters import Filters
from digenic_db._variants.frequencies import grade_rarity
from digenic_db._variants.parsing.genotypes import CallDecoder
from digenic_db._variants.parsing.vcf_calls import VcfCallReader
from digenic_db._variants.reading.gene_assignment import GeneAssigner
from digenic_db._variants.reading.table_loading import build_trimmed_batch, decode_table_calls
from digenic_db._variants.reading.vcf_loading import (
    classify_special_alts,
    find_records_near,
    resolve_header_build,
    sample_alleles,
)
from digenic_db._variants.tables.variant_table import VariantTable
from digenic_db._variants.vcf.reader import VcfReader
from digenic_db.errors import MissingDataError

log = logging.getLogger(__name__)

SITE_SCHEMA = pa.schema(
    {
        "chrom": pa.string(),
        "pos": pa.int64(),
        **dict.fromkeys(("ref", "alt", "gene", "consequence", "hgvsc", "hgvsp"), pa.string()),
        "frequency": pa.float64(),
        **dict.fromkeys(("clinvar", "rarity", "frequency_source"), pa.string()),
        "clinvar_stars": pa.int8(),
    }
)
CARRIER_SCHEMA = pa.schema(
    {
        "sample": pa.string(),
        "zygosity": pa.string(),
        "depth": pa.int32(),
        "gq": pa.float32(),
        "filter": pa.string(),
    }
)
_ZYGOSITIES = ("unknown", "heterozygous", "homozygous", "hemizygous")


@dataclass
class FileAnnotator:
    """Annotates one file in parts, each a list of columns, and counts its rows."""

    db: ReleaseReader
    path: Path
    selector: ReferenceSelector
    carriers: bool

    def __post_init__(self) -> None:
        self.decoder = CallDecoder(Filters())
        self.genes = GeneAssigner(self.db)
        self.checker: RefChecker | None = None
        self.gene_by_transcript: dict[int, str] = {}
        self.row_count = self.annotated_row_count = self.unknown_effect_count = 0

    def iter_vcf_parts(self, stated_build: str | None) -> Generator[list[pa.Array]]:
        with VcfReader(self.path) as vcf:
            stated_build = resolve_header_build(vcf, stated_build)
            self._require_transcripts(stated_build)
            samples = vcf.samples or [self.path.name.partition(".")[0]]
            call_reader = VcfCallReader(self.decoder, np.arange(len(samples)))
            for block in vcf:
                reference = (
                    self.checker.reference
                    if self.checker
                    else self._select(sample_alleles(block).batch, stated_build)
                )
                assert reference.transcripts
                self.row_count += len(block)
                is_near = find_records_near(block, [reference.transcripts.exons, reference.pathogenic_sites])
                block = block.filter(block.expand_to_sites(is_near | classify_special_alts(block)[0]))
                alleles = RecordAlleles.split(block)
                allele_indices, columns = self._annotate(alleles.batch, alleles.is_variant)
                self.annotated_row_count += count_distinct(alleles.record_indices[allele_indices])
                if self.carriers and len(block):
                    is_annotated = np.bincount(allele_indices, minlength=len(alleles.batch)) > 0
                    calls = call_reader.read_calls(block, alleles, is_annotated)
                    yield self._join_carriers(allele_indices, columns, calls, samples)
                elif not self.carriers:
                    yield columns

    def iter_table_parts(self, stated_build: str | None) -> Generator[list[pa.Array]]:
        self._require_transcripts(stated_build)
        table = VariantTable(self.path, (), (), check_samples=self.carriers)
        content = table.parse()
        batch = build_trimmed_batch(content.alleles)
        self._select(batch, table.resolve_build(stated_build))
        allele_indices, columns = self._annotate(batch, np.ones(len(batch), bool))
        self.row_count = len(content.allele_indices)
        self.annotated_row_count = int(np.isin(content.allele_indices, allele_indices).sum())
        if self.carriers:
            samples = list(dict.fromkeys(call.sample for call in content.calls))
            calls, _ = decode_table_calls(content, batch, samples, self.decoder)
            columns = self._join_carriers(allele_indices, columns, calls, samples)
        yield columns

    def log_summary(self) -> None:
        if not self.checker:
            return
        other_count = self.row_count - self.annotated_row_count
        log.info(
            "%s: %s records, of which %s are annotated and %s have no allele in or near a coding transcript's exon.",
            self.checker.reference.build,
            *(f"{count:,}" for count in (self.row_count, self.annotated_row_count, other_count)),
        )
        self.checker.warn()
        warn_of_unknown_effects(self.unknown_effect_count, "alleles")

    def _require_transcripts(self, build: str | None) -> None:
        if not any(reference.transcripts for reference in self.selector.list_candidates(build)):
            raise MissingDataError(
                f"Annotating variants needs transcripts, which are not installed. Run: {INSTALL_COMMAND}"
            )

    def _select(self, batch: AlleleBatch, stated_build: str | None) -> BuildReference:
        if not (reference := self.selector.select(batch, stated_build, self.path)):
            raise build_unknown_build_error(self.path)
        self._require_transcripts(reference.build)
        self.checker = RefChecker(reference, self.path)
        return reference

    def _annotate(self, batch: AlleleBatch, is_variant: np.ndarray) -> tuple[np.ndarray, list[pa.Array]]:
        """Return the allele index of each row, and the columns of `SITE_SCHEMA`."""
        assert self.checker
        reference = self.checker.reference
        assert reference.annotator
        transcripts = reference.annotator.transcripts
        self.checker.check(batch)
        batch.align_indels(reference.sequence)
        evidence = reference.look_up(batch)
        effects = reference.annotator.annotate(
            batch, is_variant, evidence.is_pathogenic, evidence.listed_terms
        )
        genes = self._name_genes(effects.transcript_indices, transcripts)
        if len(rows := _select_most_severe(effects, genes, transcripts)) < len(genes):
            effects, genes = effects.take(rows), genes.take(rows)
        indices = effects.allele_indices
        is_unknown = (effects.severities == Severity.UNKNOWN) & (get_lengths(effects.hgvsc) > 0)
        self.unknown_effect_count += count_distinct(indices[is_unknown])
        hgvsc = concatenate_strings(
            transcripts.names.take(effects.transcript_indices), ":", _blank_to_null(effects.hgvsc)
        )
        return indices, [
            batch.chromosomes.take(indices),
            pa.array(batch.positions[indices]),
            batch.refs.take(indices),
            batch.alts.take(indices),
            genes.cast(pa.string()),
            effects.consequences,
            hgvsc,
            _blank_to_null(effects.hgvsp),
            *_build_evidence_columns(evidence, indices, bool(reference.frequency_indexes)),
        ]

    def _name_genes(self, indices: np.ndarray, transcripts: TranscriptSet) -> pa.DictionaryArray:
        """Return the approved symbol of each transcript's gene, or the transcript's own name for it."""
        new_indices = [
            index
            for index in np.flatnonzero(np.bincount(indices)).tolist()
            if index not in self.gene_by_transcript
        ]
        names, identifiers = (
            column.take(np.array(new_indices, np.int64)).to_pylist()
            for column in (transcripts.gene_names, transcripts.gene_identifiers)
        )
        self.genes.add_names([*names, *identifiers])
        for index, name, identifier in zip(new_indices, names, identifiers, strict=True):
            self.gene_by_transcript[index] = self.genes.get_resolution(name, identifier).gene or name
        symbols = [self.gene_by_transcript.get(index, "") for index in range(len(transcripts.names))]
        return pa.array(symbols).dictionary_encode().take(indices)

    def _join_carriers(
        self, allele_indices: np.ndarray, columns: list[pa.Array], calls: np.ndarray, samples: list[str]
    ) -> list[pa.Array]:
        calls = calls[calls["dosage"] > 0]
        calls = calls[
            np.unique(
                calls["allele_index"].astype(np.int64) << 32 | calls["sample_index"], return_index=True
            )[1]
        ]
        bounds = (
            np.searchsorted(calls["allele_index"], allele_indices, side=side) for side in ("left", "right")
        )
        rows, call_indices = expand_ranges(*bounds)
        calls = calls[call_indices]
        zygosities = np.select(
            [calls["ploidy"] == 0, calls["dosage"] < calls["ploidy"], calls["ploidy"] > 1], [0, 1, 2], 3
        )
        depths, qualities = (
            pa.array(calls[name].copy(), from_pandas=True) for name in ("depth", "genotype_quality")
        )
        return [
            *(column.take(rows) for column in columns),
            select_strings(samples, calls["sample_index"]),
            select_strings(_ZYGOSITIES, zygosities),
            depths.cast(pa.int32(), safe=False),
            qualities,
            select_strings([text or "PASS" for text in self.decoder.filter_values], calls["filter_index"]),
        ]


def _select_most_severe(
    effects: EffectBatch, genes: pa.DictionaryArray, transcripts: TranscriptSet
) -> np.ndarray:
    """Return the row of each allele and gene with the highest severity, then the preferred transcript."""
    keys = effects.allele_indices << 32 | np.asarray(genes.indices)
    ranks = effects.severities * 4 + transcripts.priorities[effects.transcript_indices]
    order = np.argsort(keys << 6 | (40 - ranks), kind="stable")
    return np.sort(order[np.diff(keys[order], prepend=-1) > 0])


def _build_evidence_columns(evidence: Evidence, indices: np.ndarray, has_source: bool) -> list[pa.Array]:
    frequencies, sources = evidence.frequencies[indices], evidence.frequency_sources[indices]
    # A frequency of -1 stands for an allele in a list without values, and -2 for one in no source.
    encoded = pa.array(
        np.where(np.isnan(frequencies), np.where(sources, -1.0, -2.0), frequencies)
    ).dictionary_encode()
    grades = [
        grade_rarity(None if value < 0 else value, value == -1, has_source).name.lower()
        for value in encoded.dictionary.to_pylist()
    ]
    return [
        pa.array(frequencies, from_pandas=True),
        select_strings([name or None for name in CLASSIFICATIONS], evidence.classifications[indices]),
        select_strings(grades, np.asarray(encoded.indices)),
        select_strings([name or None for name in evidence.source_names], sources),
        pa.array(evidence.stars[indices], mask=evidence.stars[indices] < 0),
    ]


def _blank_to_null(strings: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(strings, ""), None, strings)
