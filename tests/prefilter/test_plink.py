"""The hand-off to PLINK 1.9 gives PLINK's own results for exactly the selected pairs."""

import io
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from benchmarks.scan_data import build_snp_table, draw_calls, write_plink
from digenic_db import InputError
from digenic_db.prefilter import plink, prefilter, write_plink_sets

pytestmark = pytest.mark.skipif(not shutil.which("plink1.9"), reason="needs plink1.9")


@pytest.fixture
def selected(db, tmp_path, monkeypatch):
    """Write study.bed and the directory `my sets`. The first 60 of 200 SNPs are in genes, some in two."""
    rng = np.random.default_rng(0)
    calls, status = draw_calls(rng, 200, 300, 0.02, 0.2), rng.integers(1, 3, 300)
    calls[:2], calls[:2, :40], calls[0, 40:80], calls[1, 80:120] = 0, 1, 1, 1
    status[:40] = 2  # Everybody with both of the first two alleles is a case, so that fit diverges.
    write_plink(tmp_path / "study", [calls], build_snp_table(200), status)
    genes = ["BBS1", "BBS2", "BBS1,BBS2", "BBS1,BBS2", *rng.choice(db.genes["symbol"], 56)]
    gene_map = pd.DataFrame({"snp": [f"snp{index}" for index in range(60)], "gene": genes})
    selected = prefilter(db, tmp_path / "study", gene_map=gene_map)
    monkeypatch.setattr(plink, "_MIN_GROUPS_PER_FILE", 8)
    write_plink_sets(selected, tmp_path / "my sets")
    return selected


@pytest.fixture
def run_script(tmp_path):
    def run_with_flags(*flags, **environment):
        command = ["sh", "my sets/run.sh", "--memory", "256", *flags]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | environment
        )

    return run_with_flags


def parse_results(text):
    table = pd.read_csv(io.StringIO(text), sep=r"\s+")
    return table.set_axis(
        [" ".join(sorted(pair)) for pair in table[["SNP1", "SNP2"]].to_numpy()]
    ).sort_index()


@pytest.mark.parametrize("test", ["--epistasis", "--fast-epistasis boost"])
def test_results_are_plinks_own_with_sample_filters_on_all_snps(selected, run_script, tmp_path, test):
    flags = ["--bfile", "study", "--mind", "0.04"]
    process = run_script(*flags, TEST=test)
    actual = parse_results(process.stdout)
    command = ["plink1.9", *flags, *test.split(), "--epi1", "1", "--memory", "256"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    expected = parse_results((tmp_path / "plink.epi.cc").read_text())
    listed = selected.snp_pairs().frame().rename(columns={"snp_a": "SNP1", "snp_b": "SNP2"})
    listed = parse_results(listed.to_csv(sep=" ", index=False))
    assert actual["SCORE"].to_dict() == listed["score"].to_dict()
    assert len(actual) == selected.tests
    assert actual.index[actual["P"].isna()].tolist() == (["snp0 snp1"] if test == "--epistasis" else [])
    statistics = actual["STAT"].dropna()
    np.testing.assert_allclose(statistics, expected["STAT"][statistics.index], atol=0.01)
    assert "100%" in process.stderr
    assert not (tmp_path / "my sets" / "work").exists()


def test_epi1_keeps_only_small_p_values(selected, run_script):
    all_rows = parse_results(run_script("--bfile", "study").stdout)
    actual = parse_results(run_script("--bfile", "study", "--epi1", "0.1").stdout)
    assert actual.index.tolist() == all_rows.query("P <= 0.1").index.tolist() != []


def test_a_failed_run_resumes_and_warnings_are_passed_on(selected, run_script, tmp_path):
    wrapper = tmp_path / "plink.sh"
    wrapper.write_text(
        '#!/bin/sh\ncase "$*" in *"$FAILING"*) exit 1 ;; *--set*) echo "$*" >> calls; echo "Warning: x" >&2 ;; esac\n'
        'exec plink1.9 "$@"\n'
    )
    wrapper.chmod(0o755)
    failed = run_script("--bfile", "study", "--threads", "1", PLINK=str(wrapper), FAILING="links-003")
    assert (failed.returncode, failed.stdout) == (1, "")
    resumed = run_script("--bfile", "study", PLINK=str(wrapper), FAILING="links-001")
    assert resumed.stdout == run_script("--bfile", "study").stdout
    assert resumed.stderr.count("Warning: x") == 1


def test_vcf_records_without_an_id_are_tested(db, build_snps, run_script, tmp_path):
    rng, samples = np.random.default_rng(0), [f"s{index}" for index in range(50)]
    lines = [
        "##fileformat=VCFv4.2",
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]),
    ]
    for _, chromosome, position in build_snps(("BBS1", 1), ("BBS1", 2), ("BBS2", 1)).to_numpy():
        lines.append(
            "\t".join(
                [f"chr{chromosome}\t{position}\t.\tT\tC\t.\t.\t.\tGT", *rng.choice(["0/0", "0/1", "1/1"], 50)]
            )
        )
    (tmp_path / "a.vcf").write_text("\n".join(lines) + "\n")
    (tmp_path / "a.pheno").write_text("".join(f"{name} {name} {rng.normal()}\n" for name in samples))
    write_plink_sets(prefilter(db, tmp_path / "a.vcf", build="GRCh38"), tmp_path / "my sets")
    results = parse_results(run_script("--vcf", "a.vcf", "--pheno", "a.pheno", "--allow-no-sex").stdout)
    assert results["P"].count() == 2
    assert results["SNP1"].str.endswith(":T:C").all()


def test_covariates_are_refused_because_plink_ignores_them(selected, run_script):
    process = run_script("--bfile", "study", "--covar", "ages.tsv")
    assert (process.returncode, "scan --covar" in process.stderr) == (1, True)


@pytest.mark.parametrize(
    ("names", "message"), [(["a", "b", "c", "c"], "named 'c'"), (["END", "b", "c", "d"], "'END'")]
)
def test_names_that_plink_cannot_use_are_refused(db, build_snps, tmp_path, names, message):
    snps = build_snps(("BBS1", 1), ("BBS2", 1), ("TTN", -5), ("TTN", -6)).assign(snp=names)
    with pytest.raises(InputError, match=message):
        write_plink_sets(prefilter(db, snps, build="GRCh38"), tmp_path / "sets")


def test_only_a_generated_directory_is_replaced(selected, tmp_path):
    write_plink_sets(selected, tmp_path / "my sets")
    with pytest.raises(InputError, match="holds other files"):
        write_plink_sets(selected, tmp_path)
