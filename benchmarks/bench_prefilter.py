"""`prefilter`, and its PLINK script beside the same test without the filter."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import digenic_db
from benchmarks.harness import Case
from benchmarks.scan_data import draw_calls, write_plink
from digenic_db._genomics import CHROMOSOME_LENGTHS
from digenic_db.epistasis.genotypes import iter_slices
from digenic_db.prefilter import prefilter, write_plink_sets

LISTED_SNP_COUNTS = {"small": 10_000, "usual": 600_000, "large": 6_000_000}
TESTED_SNP_COUNTS = {"usual": 10_000, "large": 100_000}
SAMPLE_COUNT = 2000


def draw_array_snps(rng: np.random.Generator, snp_count: int) -> pd.DataFrame:
    """SNPs at uniformly random positions on the autosomes of GRCh38."""
    lengths = np.array(CHROMOSOME_LENGTHS["GRCh38"][:22])
    codes = rng.choice(len(lengths), snp_count, p=lengths / lengths.sum())
    snps = pd.DataFrame({"chrom": codes + 1, "pos": rng.integers(1, lengths[codes])})
    snps = snps.sort_values(["chrom", "pos"], ignore_index=True)
    return snps.assign(snp="rs" + snps.index.astype(str), allele="A", other_allele="G")


def write_array_study(prefix: Path, snp_count: int, sample_count: int = SAMPLE_COUNT) -> None:
    rng = np.random.default_rng(0)
    chunks = (
        draw_calls(rng, chunk.stop - chunk.start, sample_count) for chunk in iter_slices(snp_count, 200)
    )
    write_plink(prefix, chunks, draw_array_snps(rng, snp_count), rng.integers(1, 3, sample_count))


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    snps = draw_array_snps(np.random.default_rng(0), LISTED_SNP_COUNTS[size])
    write_plink(work / "array", [], snps, np.empty(0))
    yield Case(
        f"prefilter, gene pairs of {len(snps):,} SNPs",
        arguments=["prefilter", "array.bim", "--build", "GRCh38"],
        api="selected = prefilter(db, 'array.bim', build='GRCh38'); selected.summary(); selected.gene_pairs()",
        setup="from digenic_db.prefilter import prefilter; db = digenic_db.open()",
    )
    if size not in TESTED_SNP_COUNTS or not shutil.which("plink1.9"):
        return
    write_array_study(work / "study", TESTED_SNP_COUNTS[size])
    write_plink_sets(prefilter(digenic_db.open(), work / "study", build="GRCh38"), work / "sets")
    script = ["env", "TEST=--fast-epistasis boost", "sh", "sets/run.sh", "--bfile", "study", "--epi1", "5e-6"]
    # PLINK's memory grows with the pairs of one run, so the unfiltered test is run in parts.
    part_count = max(2, TESTED_SNP_COUNTS[size] ** 2 // 400_000_000)
    unfiltered = "plink1.9 --bfile study --fast-epistasis boost --parallel $part"
    yield Case(
        f"run.sh with boost, {SAMPLE_COUNT:,} x {TESTED_SNP_COUNTS[size]:,}",
        api=f"subprocess.run({script!r}, check=True, capture_output=True)",
        setup="import subprocess",
        peer=["sh", "-ec", f"for part in $(seq {part_count}); do {unfiltered} {part_count}; done"],
        peer_name="plink, unfiltered",
        target=1,
    )
