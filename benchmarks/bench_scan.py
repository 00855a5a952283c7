"""`scan` beside PLINK 1.9, end to end, on the same files and threads."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Case
from benchmarks.scan_data import build_snp_table, draw_calls, write_plink
from digenic_db.epistasis.genotypes import iter_slices

THREADS = 2
WARM_UP_SNP_COUNT = 1000
SETUP = "from digenic_db.epistasis import scan"
BOOST, REGRESSION = ("--fast-epistasis", "boost"), ("--epistasis",)


class Job(NamedTuple):
    test: str
    is_binary: bool
    peer_flags: tuple[str, ...]
    sample_count: int
    snp_count: int
    target: float | None = None
    has_covariates: bool = False


JOBS = {
    "small": [
        Job("mixed", True, BOOST, 2000, 2500),
        Job("mixed", False, REGRESSION, 2000, 800),
        Job("boost", True, BOOST, 2000, 2500),
        Job("linear", False, REGRESSION, 2000, 800),
        Job("logistic", True, REGRESSION, 2000, 200),
    ],
    "usual": [Job("mixed", True, BOOST, 2000, 15_000, 2)],
    "large": [
        Job("mixed", False, REGRESSION, 2000, 15_000, 10),
        Job("mixed", True, BOOST, 500, 25_000, 2),
        Job("mixed", False, REGRESSION, 500, 25_000, 10),
        Job("logistic", True, REGRESSION, 2000, 8000, 50, has_covariates=True),
        Job("boost", True, BOOST, 2000, 25_000, 2),
        Job("linear", False, REGRESSION, 2000, 8000, 3),
        Job("midesp", True, BOOST, 2000, 25_000, 2),
        Job("midesp", False, REGRESSION, 2000, 2000, 1 / 28),
    ],
}


def write_study(directory: Path, job: Job) -> None:
    rng, sample_count = np.random.default_rng(job.snp_count), job.sample_count
    trait = rng.integers(1, 3, sample_count) if job.is_binary else rng.normal(size=sample_count)
    chunks = (
        draw_calls(rng, chunk.stop - chunk.start, sample_count) for chunk in iter_slices(job.snp_count, 500)
    )
    snps = build_snp_table(job.snp_count, 20)
    snps["pos"] = snps["pos"] * 3 // 5  # PLINK 1.9 takes positions up to 2^31.
    write_plink(directory / "study", chunks, snps, trait)
    rows = (
        f"s{index} s{index} {rng.normal(50, 10):.1f} {index % 2} {rng.normal():.3f}\n"
        for index in range(sample_count)
    )
    (directory / "covariates.txt").write_text("".join(rows))


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    plink = shutil.which("plink1.9")
    for job in JOBS[size]:
        covar = "covariates.txt" if job.has_covariates else None
        exhaustive = job.test == "midesp"
        statement = (
            f"scan('study', test={job.test!r}, covar={covar!r}, threads={THREADS}, exhaustive={exhaustive})"
        )
        # The first scan after an install compiles its kernels, which is not timed.
        write_study(work, job._replace(snp_count=WARM_UP_SNP_COUNT))
        subprocess.run(
            [sys.executable, "-c", f"{SETUP}; {statement}"], cwd=work, check=True, capture_output=True
        )
        write_study(work, job)
        flags = [*["--covar", covar] * job.has_covariates, *["--exhaustive"] * exhaustive]
        trait = (
            "cases and controls" if job.is_binary else "a quantity"
        ) + ", 3 covariates" * job.has_covariates
        yield Case(
            f"scan {job.test}, {trait}: {job.sample_count:,} x {job.snp_count:,}",
            arguments=[
                "scan",
                "--bfile",
                "study",
                "--test",
                job.test,
                "--threads",
                THREADS,
                *flags,
                "-o",
                "pairs.tsv",
            ],
            setup=SETUP,
            api=statement,
            peer=[plink, "--bfile", "study", *job.peer_flags, "--threads", THREADS] if plink else (),
            peer_name=f"plink {' '.join(job.peer_flags)}",
            target=job.target,
        )
