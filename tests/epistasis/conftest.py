import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks.scan_data import build_snp_table, build_trait_table, draw_calls, write_plink
from tests import synthetic_release

GENE_BY_SNP = {**dict(enumerate(synthetic_release.SYMBOLS[10:50])), 3: "BBS1", 40: "BBS2", 41: "BBS2"}
GENE_MAP = pd.DataFrame({"snp": [f"snp{snp}" for snp in GENE_BY_SNP], "gene": GENE_BY_SNP.values()})


def get_snp_indices(pairs):
    """The rows of the simulated calls that each pair names."""
    return [(int(a[3:]), int(b[3:])) for a, b in zip(pairs["snp_a"], pairs["snp_b"], strict=True)]


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """60 SNPs with some missing calls. snp7 has a main effect, and snp20 and snp21 are in LD.

    snp3 and snp40 interact with no main effect: as a checkerboard on `status`, and as a product on `level`.
    """
    rng, directory = np.random.default_rng(5), tmp_path_factory.mktemp("study")
    calls = draw_calls(rng, 60, 700, missing_rate=0.01, min_maf=0.1)
    calls[[3, 7, 40]] = draw_calls(rng, 3, 700, min_maf=0.49)
    calls[21] = np.where(rng.random(700) < 0.9, calls[20], calls[21])
    checkerboard = (calls[3] + calls[40]) % 2
    status = 1 + (rng.random(700) < 0.1 + 0.4 * checkerboard + 0.2 * calls[7])
    age, site = rng.integers(20, 80, 700), rng.choice(["north", "south", "west"], 700)
    level = ((calls[3] - 1) * (calls[40] - 1) + calls[7] + 0.05 * age + rng.normal(size=700)).round(2)
    table = build_trait_table(status=status, level=level, age=age, site=site)
    table.to_csv(directory / "traits.tsv", sep="\t", index=False)
    prefix = write_plink(directory / "study", [calls], build_snp_table(60), status)
    return SimpleNamespace(
        prefix=prefix,
        calls=calls,
        table=table,
        path=directory / "traits.tsv",
        level={"pheno": table, "pheno_name": "level"},
    )


@pytest.fixture
def run_program(tmp_path):
    """Run a peer program in `tmp_path`, or skip the test if it is not installed."""

    def run_or_skip(program, *arguments):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
        limits = ["--memory", 700, "--threads", 1] if program.startswith("plink") else []
        subprocess.run(
            [program, *map(str, [*arguments, *limits])], cwd=tmp_path, check=True, capture_output=True
        )

    return run_or_skip
