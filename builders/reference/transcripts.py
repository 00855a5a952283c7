"""Coding transcripts and their sequence, for GRCh37 and GRCh38."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from digenic_db._genomics import CHROMOSOME_SHIFT, get_chromosome_code
from digenic_db._io import read_lines, read_table, require_column
from digenic_db._variants.annotation.reference import TRANSCRIPTS, extract_genome_segments
from digenic_db._variants.annotation.transcripts import TRANSCRIPTS_FILE, Transcript, TranscriptSet
from digenic_db._variants.edits import reverse_complement
from digenic_db._variants.sequence import Segment, SparseSequence, iter_fasta_records
from digenic_db.errors import InputError

from ..source_file import SourceFile
from .dataset import Dataset, IndexRequest, IndexSummary

log = logging.getLogger(__name__)

MANE_URL = "https://ftp.ncbi.nlm.nih.gov/refseq/MANE/MANE_human/release_1.5/MANE.GRCh38.v1.5"
GENCODE_URL = (
    "https://ftp.ebi.ac.uk/pub/databases/gencode/Gencode_human/release_49/GRCh37_mapping/gencode.v49lift37"
)
MANE_LICENCE = "public domain (NCBI)"
GENCODE_LICENCE = "open access (Ensembl, GENCODE)"
# The GTF tags of the transcripts that are indexed, with underscores for spaces, and their priority.
PRIORITY_BY_TAG = {"MANE_Select": 2, "MANE_Plus_Clinical": 1, "Ensembl_canonical": 1}
GTF_FEATURES = ("transcript", "exon", "CDS", "stop_codon")
_GTF_ATTRIBUTE = re.compile(r'(\w+) "([^"]*)"')

SOURCES = {
    "GRCh37": (
        SourceFile(
            "exons",
            ("gencode.v*lift37*annotation.gtf*", "ensembl75s*"),
            GENCODE_LICENCE,
            f"{GENCODE_URL}.basic.annotation.gtf.gz",
            "GENCODE 49lift37",
        ),
        SourceFile(
            "spliced",
            ("gencode.v*lift37*transcripts.fa*", "*cds.grch37.fa*"),
            GENCODE_LICENCE,
            f"{GENCODE_URL}.pc_transcripts.fa.gz",
            "GENCODE 49lift37",
            is_required=False,
        ),
        SourceFile("genome", ("*exons.grch37.fa*",), GENCODE_LICENCE, is_required=False),
    ),
    "GRCh38": (
        SourceFile(
            "exons",
            ("mane.grch38.*refseq_genomic.gtf*", "mane.grch38.*refseq_genomic.db*"),
            MANE_LICENCE,
            f"{MANE_URL}.refseq_genomic.gtf.gz",
            "MANE 1.5",
        ),
        SourceFile(
            "spliced",
            ("mane.grch38.*refseq_rna.fna*", "*cds.grch38.fa*"),
            MANE_LICENCE,
            f"{MANE_URL}.refseq_rna.fna.gz",
            "MANE 1.5",
            is_required=False,
        ),
        SourceFile("genome", ("*exons.grch38.fa*",), MANE_LICENCE, is_required=False),
        SourceFile("summary", ("mane.grch38.*summary.txt*",), MANE_LICENCE, is_required=False),
    ),
}


def write_transcript_index(build: str, request: IndexRequest) -> IndexSummary:
    """Write the transcripts, and as much of their sequence as the FASTA files have."""
    path = request.files["exons"][0]
    transcripts = list(_read_gtf(path) if ".gtf" in path.name.lower() else _read_cava_database(path))
    if not transcripts:
        raise InputError(f"{path} has no coding transcript on a human chromosome.")
    for summary_path in request.files.get("summary", [])[-1:]:
        transcripts = _apply_mane_summary(transcripts, summary_path)
    transcript_set = TranscriptSet.from_transcripts(transcripts)
    segments = [
        segment
        for path in request.files["spliced"]
        for segment in _place_spliced_sequences(path, transcripts)
    ]
    for genome_path in request.files["genome"]:
        segments += extract_genome_segments(genome_path, transcript_set, build)
    sequence = SparseSequence.from_segments(segments)

    directory = request.output_directory / build
    directory.mkdir()
    transcript_set.save(directory / TRANSCRIPTS_FILE)
    sequence.save(directory)
    sequence_count = transcript_set.count_with_sequence(sequence)
    log.info(
        "%s of %s transcripts on %s have a sequence.", f"{sequence_count:,}", f"{len(transcripts):,}", build
    )
    details = {"build": build, "transcripts_with_sequence": sequence_count}
    return IndexSummary(len(transcripts), re.sub(r"\.(gtf|db|gz)\b", "", path.name), details=details)


def _read_gtf(path: Path) -> Iterator[Transcript]:
    """Read the tagged transcripts of MANE's or GENCODE's GTF, whose CDS rows exclude the stop codon."""
    rows_by_transcript: dict[tuple[str, str], list[list[str]]] = {}
    tag_pattern = re.compile("|".join(tag.replace("_", "[_ ]") for tag in PRIORITY_BY_TAG))
    for line in read_lines(path):
        fields = line.split("\t")
        if len(fields) == 9 and fields[2] in GTF_FEATURES and get_chromosome_code(fields[0]) >= 0:
            match = re.search(r'transcript_id "([^"]+)"', fields[8])
            key = (match[1] if match else "", fields[0])
            if key in rows_by_transcript:
                rows_by_transcript[key].append(fields[:7])
            elif tag_pattern.search(fields[8]):
                rows_by_transcript[key] = [fields]
    for (name, chromosome), rows in rows_by_transcript.items():
        try:
            exons = sorted((int(row[3]) - 1, int(row[4])) for row in rows if row[2] == "exon")
            coding = [(int(row[3]) - 1, int(row[4])) for row in rows if row[2] in ("CDS", "stop_codon")]
        except ValueError as error:
            raise InputError(f"{path}: transcript {name} has a coordinate that is not a number.") from error
        attributes = _GTF_ATTRIBUTE.findall(rows[0][8])
        tags = {value.replace(" ", "_") for key, value in attributes if key == "tag"}
        values = dict(attributes)
        biotype = values.get("transcript_type", "protein_coding")
        if not exons or not coding or "cds_start_NF" in tags or not biotype.startswith("protein_coding"):
            continue
        hgnc_id = re.search(r"HGNC:\d+", rows[0][8])
        yield Transcript(
            re.sub(r"(\.\d+)_\d+$", r"\1", name),  # GENCODE appends a mapping version on GRCh37.
            values.get("gene_name") or values.get("gene") or values.get("gene_id", ""),
            hgnc_id[0] if hgnc_id else values.get("gene_id", "").partition(".")[0],
            max(PRIORITY_BY_TAG.get(tag, 0) for tag in (*tags, "")),
            get_chromosome_code(chromosome),
            rows[0][6] == "-",
            min(start for start, _ in coding),
            max(end for _, end in coding),
            [start for start, _ in exons],
            [end for _, end in exons],
        )


def _read_cava_database(path: Path) -> Iterator[Transcript]:
    """Read CAVA's layout: 1-based ends of the coding range in columns 10 and 11, then 0-based exon ranges."""
    for number, line in enumerate(read_lines(path), start=1):
        fields = line.split("\t")
        try:
            name, gene_name, gene_identifier, _, chromosome, strand = fields[:6]
            first, last, *bounds = map(int, fields[9:])
        except ValueError as error:
            raise InputError(f"{path}, line {number}: expected a transcript in CAVA's layout.") from error
        if (code := get_chromosome_code(chromosome)) >= 0 and bounds:
            coding_range = min(first, last) - 1, max(first, last)
            exon_starts, exon_ends = sorted(bounds[::2]), sorted(bounds[1::2])
            yield Transcript(
                name,
                gene_name,
                gene_identifier,
                1,
                code,
                strand == "-1",
                *coding_range,
                exon_starts,
                exon_ends,
            )


def _apply_mane_summary(transcripts: Sequence[Transcript], path: Path) -> list[Transcript]:
    """Add the HGNC id, and the priority of MANE Select, which CAVA's layout lacks."""
    table = read_table(path, expect=("RefSeq_nuc",))
    names, hgnc_ids, statuses = (
        table[require_column(table, name)] for name in ("RefSeq_nuc", "HGNC_ID", "MANE_status")
    )
    details = dict(zip(map(_strip_version, names), zip(hgnc_ids, statuses, strict=True), strict=True))
    updated = []
    for transcript in transcripts:
        hgnc_id, status = details.get(_strip_version(transcript.name), ("", ""))
        priority = PRIORITY_BY_TAG.get(status.replace(" ", "_"), transcript.priority)
        updated.append(
            transcript._replace(gene_identifier=hgnc_id or transcript.gene_identifier, priority=priority)
        )
    return updated


def _place_spliced_sequences(path: Path, transcripts: Sequence[Transcript]) -> Iterator[Segment]:
    """Yield the exons of each FASTA record that has the length of its transcript or of its coding range."""
    transcripts_by_name = defaultdict(list)
    for transcript in transcripts:
        transcripts_by_name[_strip_version(transcript.name)].append(transcript)
    for name, bases in iter_fasta_records(path):
        for transcript in transcripts_by_name.get(_strip_version(name), ()):
            exons = list(zip(transcript.exon_starts, transcript.exon_ends, strict=True))
            if len(bases) != sum(end - start for start, end in exons):
                clipped = (
                    (max(start, transcript.coding_start), min(end, transcript.coding_end))
                    for start, end in exons
                )
                exons = [(start, end) for start, end in clipped if start < end]
            if len(bases) != sum(end - start for start, end in exons):
                continue
            forward_bases = (
                reverse_complement(bases.decode("latin-1")).encode("latin-1")
                if transcript.is_reverse
                else bases
            )
            offset = 0
            for start, end in exons:
                yield (
                    (transcript.chromosome_code << CHROMOSOME_SHIFT) + start,
                    forward_bases[offset : offset + end - start],
                )
                offset += end - start


def _strip_version(name: str) -> str:
    return name.partition(".")[0]


DATASETS = tuple(
    Dataset(
        f"transcripts-{build.lower()}",
        TRANSCRIPTS,
        f"Coding transcripts and their sequence on {build}",
        sources,
        partial(write_transcript_index, build),
    )
    for build, sources in SOURCES.items()
)
