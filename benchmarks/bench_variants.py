"""Annotating and screening raw VCFs, beside bcftools. Needs ../shared, bcftools and bgzip."""

import gzip
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.harness import COMMAND, SHARED, Case
from digenic_db._genomics import CHROMOSOME_LENGTHS, CHROMOSOME_SHIFT, CHROMOSOMES
from digenic_db._storage import find_reference
from digenic_db._variants.annotation.reference import BuildReference
from digenic_db._variants.sequence import UNKNOWN_BASE, iter_fasta_records

REFERENCE = SHARED / "reference"
EXOME = REFERENCE / "exomes" / "s1_exome.grch38.vcf.gz"
CHROMOSOME_FASTA = REFERENCE / "sequence" / "derived_chr20_exons.grch37.fa.gz"
CHROMOSOME_CODE = 19
GENOME_RECORD_COUNTS = {"small": 100_000, "usual": 5_000_000, "large": 20_000_000}
CHROMOSOME_RECORD_COUNTS = {"small": 50_000, "large": 2_000_000}
INDEL_FRACTION = 0.05  # As in the coding regions of an exome.


def write_bgzip(path: Path, blocks: Iterable[bytes]) -> None:
    with (
        path.open("wb") as file,
        subprocess.Popen(["bgzip", "-l1", "-@2"], stdin=subprocess.PIPE, stdout=file) as process,
    ):
        assert process.stdin
        process.stdin.writelines(blocks)


def iter_genome_blocks(record_count: int) -> Iterator[bytes]:
    """Yield the real exome, merged with copies of its records at random positions that lie in no exon."""
    lines = gzip.decompress(EXOME.read_bytes()).splitlines(keepends=True)
    yield b"".join(line for line in lines if line.startswith(b"#"))
    records = [line.split(b"\t", 2) for line in lines if not line.startswith(b"#")]
    reference = BuildReference(find_reference(), "GRCh38")
    transcripts = reference.transcripts
    assert transcripts
    rng, lengths = np.random.default_rng(0), CHROMOSOME_LENGTHS["GRCh38"]
    for code, length in enumerate(lengths):
        name = f"chr{CHROMOSOMES[code]}".encode()
        count = (record_count - len(records)) * length // sum(lengths)
        positions = rng.integers(1, length, 2 * count)
        offsets = (code << CHROMOSOME_SHIFT) + positions
        # A copied REF would contradict the sequence where that is known.
        is_usable = ~transcripts.exons.overlap(offsets - 10, offsets + 10)
        is_usable &= reference.sequence.get_bases(offsets - 1) == UNKNOWN_BASE
        positions = positions[is_usable][:count]
        copies = zip(positions.tolist(), rng.integers(len(records), size=count).tolist(), strict=True)
        rows = [(int(position), rest) for chromosome, position, rest in records if chromosome == name]
        rows += [(position, records[index][2]) for position, index in copies]
        yield b"".join(b"%s\t%d\t%s" % (name, position, rest) for position, rest in sorted(rows))


def write_chromosome_inputs(directory: Path, record_count: int) -> None:
    """Write random variants on chromosome 20, and our transcripts and sequence as bcftools reads them.

    `exonic.vcf.gz` has bare sites, all in exons. `called.vcf.gz` has the real exome's INFO and sample fields, at
    any site whose base is known, which is within 200 bases of an exon.
    """
    transcripts = BuildReference(find_reference(), "GRCh37").transcripts
    assert transcripts
    rows = [row for row in transcripts.table.to_pylist() if row["chromosome_code"] == CHROMOSOME_CODE]
    (directory / "genes.gff3").write_text("".join(line for row in rows for line in iter_gff_lines(row)))
    (directory / "chr20.fa").write_bytes(gzip.decompress(CHROMOSOME_FASTA.read_bytes()))
    _, bases = next(iter_fasta_records(CHROMOSOME_FASTA))
    exonic = np.concatenate(
        [
            np.arange(*bounds)
            for row in rows
            for bounds in zip(row["exon_starts"], row["exon_ends"], strict=True)
        ]
    )
    header = [b"##fileformat=VCFv4.2\n", b"##contig=<ID=20,length=%d>\n" % len(bases)]
    columns = b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    write_bgzip(
        directory / "exonic.vcf.gz",
        [*header, columns, *format_random_records(bases, exonic, [b".\t.\t.\n"], record_count)],
    )

    lines = gzip.decompress(EXOME.read_bytes()).splitlines(keepends=True)
    header += [line for line in lines if line.startswith((b"##INFO", b"##FORMAT", b"##FILTER", b"#CHROM"))]
    records = [line.split(b"\t", 5) for line in lines if not line.startswith(b"#")]
    tails = [fields[5] for fields in records if fields[4].isalpha()]
    known = np.flatnonzero(np.frombuffer(bases, np.uint8) != UNKNOWN_BASE)
    write_bgzip(
        directory / "called.vcf.gz", [*header, *format_random_records(bases, known, tails, record_count)]
    )


def format_random_records(
    bases: bytes, offsets: np.ndarray, tails: list[bytes], count: int
) -> Iterator[bytes]:
    """Yield sorted records at a sample of `offsets`, each ending with one of `tails`, from QUAL onwards."""
    rng = np.random.default_rng(0)
    columns = np.sort(rng.choice(offsets, count)), rng.random(count), rng.integers(3, size=count)
    for number, (offset, fraction, choice) in enumerate(
        zip(*(column.tolist() for column in columns), strict=True)
    ):
        ref = bases[offset : offset + 1]
        alt = b"ACGT".replace(ref, b"")[choice : choice + 1]
        if fraction < INDEL_FRACTION / 2:
            ref, alt = bases[offset : offset + 2 + choice], ref
        elif fraction < INDEL_FRACTION:
            alt = ref + alt * (choice + 1)
        yield b"20\t%d\t.\t%s\t%s\t%s" % (offset + 1, ref, alt, tails[number % len(tails)])


def iter_gff_lines(row: dict) -> Iterator[str]:
    """Yield a transcript in Ensembl's GFF3."""
    name, strand = row["name"], "-" if row["is_reverse"] else "+"
    exons = list(zip(row["exon_starts"], row["exon_ends"], strict=True))

    def format_line(kind: str, start: int, end: int, attributes: str, phase: object = ".") -> str:
        return f"20\t.\t{kind}\t{start + 1}\t{end}\t.\t{strand}\t{phase}\t{attributes}\n"

    span, parent = (exons[0][0], exons[-1][1]), f"Parent=transcript:{name}"
    yield format_line("gene", *span, f"ID=gene:G{name};Name={row['gene_name']};biotype=protein_coding")
    yield format_line("mRNA", *span, f"ID=transcript:{name};Parent=gene:G{name};biotype=protein_coding")
    utr_kinds = (
        ["three_prime_UTR", "five_prime_UTR"] if row["is_reverse"] else ["five_prime_UTR", "three_prime_UTR"]
    )
    coding_length = 0
    for start, end in reversed(exons) if row["is_reverse"] else exons:
        yield format_line("exon", start, end, parent)
        coding_start, coding_end = (min(max(row[key], start), end) for key in ("coding_start", "coding_end"))
        for kind, bounds in zip(utr_kinds, ((start, coding_start), (coding_end, end)), strict=True):
            if bounds[0] < bounds[1]:
                yield format_line(kind, *bounds, parent)
        if coding_start < coding_end:
            yield format_line("CDS", coding_start, coding_end, parent, -coding_length % 3)
            coding_length += coding_end - coding_start


@contextmanager
def install_reference_data(directory: Path) -> Iterator[None]:
    """Install the data into `directory`, and use it within the block, in child processes too."""
    environment = os.environ.copy()
    os.environ["DIGENIC_DB_HOME"] = str(directory)
    try:
        kinds = [
            argument for kind in ("transcripts", "frequencies", "clinvar") for argument in ("--only", kind)
        ]
        subprocess.run(
            [*COMMAND, "data", "install", "--from", REFERENCE, *kinds], check=True, capture_output=True
        )
        yield
    finally:
        os.environ.clear()
        os.environ.update(environment)


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    if not (EXOME.exists() and shutil.which("bcftools") and shutil.which("bgzip")):
        print(f"Skipped variants: it needs bcftools, bgzip and {EXOME}.", file=sys.stderr)
        return
    with install_reference_data(work / "home"):
        if size == "usual":
            yield Case("variants, raw exome", ["variants", EXOME], f"db.variants('{EXOME}')")
            yield Case("screen, raw exome", ["screen", EXOME], f"db.screen('{EXOME}')")
        write_bgzip(work / "genome.vcf.gz", iter_genome_blocks(GENOME_RECORD_COUNTS[size]))
        yield Case(
            f"screen, raw genome of {GENOME_RECORD_COUNTS[size]:,} records",
            ["screen", "genome.vcf.gz"],
            peer=["bcftools", "view", "genome.vcf.gz"],
            peer_name="bcftools view",
            target=2,
        )
        if size not in CHROMOSOME_RECORD_COUNTS:
            return
        write_chromosome_inputs(work, CHROMOSOME_RECORD_COUNTS[size])
        for kind in ("called", "exonic"):
            name = f"{kind}.vcf.gz"
            yield Case(
                f"variants, {CHROMOSOME_RECORD_COUNTS[size]:,} {kind} records on chromosome 20",
                ["variants", name],
                peer=["bcftools", "csq", *("-l", "--force", "-f", "chr20.fa", "-g", "genes.gff3"), name],
                peer_name="bcftools csq",
            )
