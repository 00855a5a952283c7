"""Screening an exome, a sheet of cases and a cohort, beside bcftools. Needs ../shared, bcftools and bgzip.

The raw exome is timed only if reference data are installed.
"""

import gzip
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import digenic_db
from benchmarks.harness import SHARED, Case
from digenic_db._storage import find_reference

ANNOTATED_EXOME = SHARED / "variants" / "derived_s1_exome.grch38.snpeff.gnomad.vcf.gz"
RAW_EXOME = SHARED / "reference" / "exomes" / "s1_exome.grch38.vcf.gz"
TERMS = "HP:0000510,HP:0010442,HP:0001513,HP:0001249,HP:0000107"
SAMPLE_COUNTS = {"small": 20, "usual": 200, "large": 1000}
CASE_COUNTS = {"small": 2, "usual": 8, "large": 80}
RARE_SITES_PER_SAMPLE = 250
RARE_CALLS_PER_SAMPLE = 1100
FIELD_POOL_SIZE = 500


def write_cohort(path: Path, sample_count: int) -> None:
    """Write a joint-called, annotated VCF with GT, AD, DP and GQ."""
    with (
        path.open("wb") as stream,
        subprocess.Popen(["bgzip", "-l1"], stdin=subprocess.PIPE, stdout=stream) as bgzip,
    ):
        assert bgzip.stdin
        bgzip.stdin.writelines(iter_cohort_lines(sample_count))


def iter_cohort_lines(sample_count: int) -> Iterator[bytes]:
    """Yield the real exome's common sites at their frequencies, then synthetic rare missense sites in all genes."""
    rng = np.random.default_rng(0)
    lines = gzip.decompress(ANNOTATED_EXOME.read_bytes()).splitlines(keepends=True)
    *header, column_line = (line for line in lines if line.startswith(b"#"))
    yield from header
    yield b"\t".join([*column_line.split()[:9], *(b"p%d" % index for index in range(sample_count))]) + b"\n"
    fields_by_depth = np.array([_format_sample_fields(depth) for depth in range(20, 80)], object)
    # Each item is a matrix of samples by dosage.
    pools = [
        fields_by_depth[rng.integers(len(fields_by_depth), size=sample_count)] for _ in range(FIELD_POOL_SIZE)
    ]
    common_sites = (line.split(b"\t")[:8] for line in lines if b"gnomAD_AF=0" in line)
    for index, site in enumerate(site for site in common_sites if site[4].isalpha()):
        dosages = rng.binomial(2, float(site[7].rpartition(b"=")[2]), sample_count)
        yield (
            b"\t".join([*site, b"GT:AD:DP:GQ", *pools[index % len(pools)][np.arange(sample_count), dosages]])
            + b"\n"
        )
    symbols = digenic_db.open().genes["symbol"].tolist()
    for index in range(sample_count * RARE_SITES_PER_SAMPLE):
        pool = pools[index % len(pools)]
        fields = pool[:, 0].tolist()
        for carrier in rng.integers(
            sample_count, size=rng.geometric(RARE_SITES_PER_SAMPLE / RARE_CALLS_PER_SAMPLE)
        ):
            fields[carrier] = pool[carrier, 1]
        gene = symbols[rng.integers(len(symbols))]
        annotation = (
            f"G|missense_variant|MODERATE|{gene}||transcript|ENST1|protein_coding|1/2|c.1A>G|p.Thr1Ala|||||"
        )
        site_text = f"chr1\t{index + 1}\t.\tA\tG\t99\tPASS\tANN={annotation};gnomAD_AF=0.001\tGT:AD:DP:GQ"
        yield b"\t".join([site_text.encode(), *fields]) + b"\n"


def _format_sample_fields(depth: int) -> list[bytes]:
    allele_depths = {b"0/0": (depth, 0), b"0/1": (depth // 2, depth - depth // 2), b"1/1": (0, depth)}
    return [b"%s:%d,%d:%d:99" % (genotype, *reads, depth) for genotype, reads in allele_depths.items()]


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    if not (ANNOTATED_EXOME.exists() and shutil.which("bcftools") and shutil.which("bgzip")):
        print(f"Skipped screening: it needs bcftools, bgzip and {ANNOTATED_EXOME}.", file=sys.stderr)
        return
    setup = "db = digenic_db.open(); from digenic_db.screening import screen_cases, write_report"
    exomes = {"annotated": ANNOTATED_EXOME} | ({"raw": RAW_EXOME} if find_reference() else {})
    for kind, path in exomes.items() if size == "usual" else ():
        yield Case(f"screen, {kind} exome", ["screen", path], f"db.screen('{path}')", setup)
        yield Case(
            f"screen, {kind} exome to a verdict and report",
            ["screen", path, "--hpo", TERMS, "--report", "r.html"],
            f"write_report(db.screen('{path}', hpo='{TERMS}'), 'r.html')",
            setup,
        )
    rows = [f"case{index}\t{ANNOTATED_EXOME}\t{TERMS}\n" for index in range(CASE_COUNTS[size])]
    (work / "cases.tsv").write_text("".join(["case\tfile\thpo\n", *rows]))
    yield Case(
        f"screen, {len(rows)} cases",
        ["screen", "--cases", "cases.tsv"],
        "screen_cases(db, 'cases.tsv')",
        setup,
    )
    write_cohort(work / "cohort.vcf.gz", SAMPLE_COUNTS[size])
    for command in ("screen", "cohort"):
        yield Case(
            f"{command}, {SAMPLE_COUNTS[size]:,} exomes",
            [command, "cohort.vcf.gz"],
            f"db.{command}('cohort.vcf.gz')",
            setup,
            peer=["bcftools", "view", "cohort.vcf.gz"],
            peer_name="bcftools view",
            # The peer only reads the file, and loading the scores takes a fixed time.
            target=0.3 if command == "screen" else None,
        )
