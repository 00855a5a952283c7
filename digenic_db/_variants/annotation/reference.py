"""The installed reference data of one genome build."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from digenic_db._genomics import (
    CHROMOSOME_LENGTHS,
    CHROMOSOME_SHIFT,
    CHROMOSOMES,
    IntervalSet,
    get_chromosome_code,
)
from digenic_db._storage import Reference
from digenic_db._variants.allele_batch import AlleleBatch, get_key_offsets
from digenic_db._variants.annotation.annotator import Annotator
from digenic_db._variants.annotation.terms import LISTED_TERMS
from digenic_db._variants.annotation.transcripts import TRANSCRIPTS_FILE, TranscriptSet
from digenic_db._variants.classifications import CLASSIFICATIONS, PATHOGENIC_CLASSES
from digenic_db._variants.sequence import Segment, SparseSequence, iter_fasta_records
from digenic_db._variants.site_index import SiteIndex
from digenic_db.errors import InputError

MIN_PATHOGENIC_CLASS = CLASSIFICATIONS.index(PATHOGENIC_CLASSES[0])
LAB_CLASSIFICATIONS = "classifications"
CLINVAR = "clinvar"
FREQUENCIES = "frequencies"
TRANSCRIPTS = "transcripts"


@dataclass
class Evidence:
    """What the reference data says of each allele of a batch. A source is an index into `source_names`."""

    source_names: list[str]
    frequencies: np.ndarray  # NaN if no source has a value.
    frequency_sources: np.ndarray  # 0 if no source lists the allele.
    classifications: np.ndarray  # Indices into `CLASSIFICATIONS`.
    stars: np.ndarray
    classification_sources: np.ndarray
    is_lab_classification: np.ndarray
    listed_terms: np.ndarray

    @property
    def is_pathogenic(self) -> np.ndarray:
        return self.classifications >= MIN_PATHOGENIC_CLASS


class BuildReference:
    """The datasets for `build`. Each is optional, and `reference` is None if nothing is installed."""

    def __init__(
        self, reference: Reference | None, build: str, fasta: Path | None = None, use_clinvar: bool = True
    ) -> None:
        self.reference, self.build, self.fasta = reference, build, fasta
        self.versions: dict[str, str] = {}
        self.frequency_indexes = self._load_indexes(FREQUENCIES)
        self.clinvar_indexes = self._load_indexes(CLINVAR) if use_clinvar else {}
        self.lab_indexes = self._load_indexes(LAB_CLASSIFICATIONS) if use_clinvar else {}
        directories = self._find_directories(TRANSCRIPTS, f"{build}/{TRANSCRIPTS_FILE}")
        self._transcripts_directory = next((directory / build for directory in directories), None)

    @cached_property
    def transcripts(self) -> TranscriptSet | None:
        directory = self._transcripts_directory
        return TranscriptSet.load(directory / TRANSCRIPTS_FILE) if directory else None

    @cached_property
    def sequence(self) -> SparseSequence:
        """The installed sequence, with that of `fasta` instead on the chromosomes that it has."""
        if not self._transcripts_directory:
            return SparseSequence.from_segments([])
        installed = SparseSequence.load(self._transcripts_directory)
        if not self.fasta or not self.transcripts:
            return installed
        segments = list(extract_genome_segments(self.fasta, self.transcripts, self.build))
        codes = {start >> CHROMOSOME_SHIFT for start, _ in segments}
        segments += [
            segment for segment in installed.iter_segments() if segment[0] >> CHROMOSOME_SHIFT not in codes
        ]
        return SparseSequence.from_segments(segments)

    @cached_property
    def annotator(self) -> Annotator | None:
        return Annotator(self.transcripts, self.sequence) if self.transcripts else None

    @cached_property
    def pathogenic_sites(self) -> IntervalSet:
        """The first base of each pathogenic or likely pathogenic allele, in genome offsets."""
        indexes = [*self.clinvar_indexes.values(), *self.lab_indexes.values()]
        keys = [index.keys[index.values["classification"] >= MIN_PATHOGENIC_CLASS] for index in indexes]
        starts = get_key_offsets(np.concatenate([np.empty(0, np.int64), *keys]))
        return IntervalSet(starts, starts + 1)

    @cached_property
    def has_frequency_values(self) -> bool:
        """Whether a source has frequencies, and is not only a list of observed alleles."""
        return any(
            not np.isnan(index.values["frequency"][:10_000]).all()
            for index in self.frequency_indexes.values()
        )

    def look_up(self, batch: AlleleBatch) -> Evidence:
        """Return the highest frequency and the classification of each allele. A lab's own class wins."""
        count = len(batch)
        classification_indexes = self.clinvar_indexes | self.lab_indexes
        source_names = ["", *self.frequency_indexes, *classification_indexes]
        frequencies, frequency_sources = np.full(count, np.nan), np.zeros(count, np.int16)
        classifications, stars = np.zeros(count, np.uint8), np.full(count, -1, np.int8)
        classification_sources, term_indices = np.zeros(count, np.int16), np.zeros(count, np.uint8)
        for name, index in self.frequency_indexes.items():
            alleles, values = index.look_up(batch)
            is_higher = np.isnan(frequencies[alleles]) | (values["frequency"] > frequencies[alleles])
            frequencies[alleles[is_higher]] = values["frequency"][is_higher]
            frequency_sources[alleles[is_higher]] = source_names.index(name)
            term_indices[alleles] = np.where(values["term"], values["term"], term_indices[alleles])
        for name, index in classification_indexes.items():
            alleles, values = index.look_up(batch)
            term_indices[alleles] = np.where(values["term"], values["term"], term_indices[alleles])
            alleles, values = alleles[values["classification"] > 0], values[values["classification"] > 0]
            classifications[alleles], stars[alleles] = values["classification"], values["stars"]
            classification_sources[alleles] = source_names.index(name)
        is_lab_source = np.array([name in self.lab_indexes for name in source_names])
        return Evidence(
            source_names,
            frequencies,
            frequency_sources,
            classifications,
            stars,
            classification_sources,
            is_lab_source[classification_sources],
            np.array(LISTED_TERMS, np.int64)[term_indices],
        )

    def _find_directories(self, kind: str, file_name: str) -> list[Path]:
        """Return the directories of the datasets that have `file_name`, and record their versions."""
        if not self.reference:
            return []
        names = [
            path.relative_to(self.reference.path).parts[0]
            for path in self.reference.list_files(kind, file_name)
        ]
        self.versions |= {name: self.reference.datasets[name]["version"] for name in names}
        return [self.reference.path / name for name in names]

    def _load_indexes(self, kind: str) -> dict[str, SiteIndex]:
        directories = self._find_directories(kind, SiteIndex.get_keys_file_name(self.build))
        return {directory.name: SiteIndex.load(directory, self.build) for directory in directories}


def extract_genome_segments(path: Path, transcripts: TranscriptSet, build: str) -> Iterator[Segment]:
    """Yield the sequence around the exons from a genome FASTA, whose chromosomes must be those of `build`."""
    has_chromosome = False
    for name, bases in iter_fasta_records(path):
        if (code := get_chromosome_code(name)) < 0:
            continue
        if code < len(CHROMOSOME_LENGTHS[build]) and len(bases) != CHROMOSOME_LENGTHS[build][code]:
            raise InputError(
                f"{path} is not {build}: its chromosome {CHROMOSOMES[code]} has {len(bases):,} bases, "
                f"expected {CHROMOSOME_LENGTHS[build][code]:,}."
            )
        has_chromosome = True
        yield from transcripts.extract_segments(code, bases)
    if not has_chromosome:
        raise InputError(f"{path} has no sequence named as a human chromosome, such as chr1.")
