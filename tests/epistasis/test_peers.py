"""Agreement with the output of MIDESP, PLINK and GEMMA."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.scan_cohorts import simulate_families
from benchmarks.scan_data import write_plink
from digenic_db.epistasis import Quality, scan

MIDESP_CASE_COUNT = 9


def compute_max_relative_error(actual, expected):
    assert actual.isna().equals(expected.isna())
    return ((actual - expected).abs() / expected.clip(lower=1)).max()


def merge_with_peer(pairs, path):
    expected = pd.read_csv(path, sep=r"\s+")
    return expected.merge(pairs, how="left", left_on=["SNP1", "SNP2"], right_on=["snp_a", "snp_b"])


@pytest.mark.parametrize("index", range(MIDESP_CASE_COUNT))
def test_midesp_reference_cases(shared, index):
    directory = shared / "genotypes" / "expected"
    case = pd.read_csv(directory / "cases.tsv", sep="\t").iloc[index]
    covariates = pd.read_csv(directory / case["tfam"], sep=" ", usecols=[0, 1], names=["FID", "IID"])
    for name in {case["disc"], case["contcov"]} - {"-"}:
        covariates[name] = np.loadtxt(directory / name)
    result = scan(
        directory / case["bfile"],
        pheno=directory / case["tfam"],
        covar=covariates if covariates.shape[1] > 2 else None,
        test="midesp",
        anchors=directory / f"{case['bfile']}.list",
        k=int(case["k"]),
        apc=False,
        keep=100,
    )
    merged = merge_with_peer(result.pairs, directory / "midesp" / f"{case['name']}.epi.gz").query(
        "SNP1 != SNP2"
    )
    assert len(merged) == len(result.pairs) == 5790
    tolerance = 1e-8 if case["cont"] or case["contcov"] != "-" else 1e-12
    assert compute_max_relative_error(merged["statistic"], merged["MI"]) < tolerance
    singles = pd.read_csv(directory / "midesp" / f"{case['name']}.epi.allSNPs", sep=" ")
    np.testing.assert_allclose(
        result.snps[["entropy", "statistic"]], singles[["Entropy", "MI"]], atol=tolerance
    )


@pytest.mark.parametrize(
    ("panel", "pheno", "test", "output"),
    [
        ("mouse300", "mouse_black.tfam", "boost", "boost.epi.cc"),
        ("penn300", "penn_cad.tfam", "boost", "boost.epi.cc"),
        ("mouse300", "mouse_bmi.tfam", "linear", "linear_bmi.epi.qt"),
        ("penn300", "penn_hdl.tfam", "linear", "linear_hdl.epi.qt"),
    ],
)
def test_plink_reference_output(shared, panel, pheno, test, output):
    directory = shared / "genotypes" / "expected"
    pairs = scan(directory / panel, pheno=directory / pheno, test=test, keep=100).pairs
    merged = merge_with_peer(pairs, directory / "plink" / f"{panel}.{output}.gz")
    assert merged["snp_a"].count() == 44_850
    assert compute_max_relative_error(merged["statistic"], merged["STAT"]) < 1e-5
    if test == "boost":
        assert merged["df"].equals(merged["DF"].astype("int32"))
    else:
        assert compute_max_relative_error(merged["p_wald"], merged["P"]) < 1e-4


def test_plink_logistic_output(shared):
    directory = shared / "genotypes" / "expected"
    options = {"pheno": directory / "penn_cad.tfam", "test": "logistic"}
    pairs = scan(directory / "penn300", keep=100, **options).pairs
    merged = merge_with_peer(pairs, directory / "plink" / "penn300.logistic.epi.cc.gz")
    merged = merged[~(np.log(merged["OR_INT"]).abs() > 12)]  # We give no estimate where it is infinite.
    assert compute_max_relative_error(merged["statistic"], merged["STAT"]) < 1e-3
    assert scan(directory / "penn300", **options).pairs.equals(pairs[:1000])


def test_black_coat_joins_agouti_and_brown_but_not_chromosome_1(shared):
    mice = shared / "genotypes" / "mouse_hs"
    findings = scan(mice, pheno=f"{mice}.pheno.tsv", pheno_name="black", top=200).findings
    best = findings.query("chrom_a != chrom_b").iloc[0]
    assert (best["chrom_a"], best["pos_a"] // 5e6, best["chrom_b"], best["pos_b"] // 5e6) == (
        "2",
        30,
        "4",
        16,
    )
    assert "1" not in {*findings["chrom_a"], *findings["chrom_b"]}


def test_midesp_finishes_where_the_original_stops(shared):
    mice = shared / "genotypes" / "mouse_hs"
    result = scan(mice, pheno=f"{mice}.pheno.tsv", pheno_name="black", test="midesp")
    assert {"2", "4"} <= set(result.snps.query("anchor")["chrom"])
    assert len(result.pairs) == 1000
    assert scan(shared / "genotypes" / "penncath", test="midesp").tests == 0


def test_missing_calls_are_treated_as_plink_does(study, run_program, tmp_path):
    arguments = ["--bfile", study.prefix, "--keep-allele-order", "--epi1", 1]
    run_program("plink1.9", *arguments, "--fast-epistasis", "boost")
    merged = merge_with_peer(scan(study.prefix, test="boost", keep=100).pairs, tmp_path / "plink.epi.cc")
    assert compute_max_relative_error(merged["statistic"], merged["STAT"]) < 1e-5
    study.table[["IID", "IID", "level"]].to_csv(tmp_path / "level.txt", sep=" ", header=False, index=False)
    run_program("plink1.9", *arguments, "--epistasis", "--pheno", "level.txt")
    pairs = scan(study.prefix, pheno=tmp_path / "level.txt", test="linear", keep=100).pairs
    merged = merge_with_peer(pairs, tmp_path / "plink.epi.qt")
    assert compute_max_relative_error(merged["statistic"], merged["STAT"]) < 1e-5
    np.testing.assert_allclose(merged["beta"], merged["BETA_INT"], rtol=1e-5)


def test_quality_filters_keep_what_plink_keeps(study, run_program, tmp_path):
    limits = {"mind": 0.03, "geno": 0.012, "hwe": 0.2, "maf": 0.2}
    flags = [word for name, value in limits.items() for word in (f"--{name}", value)]
    run_program("plink1.9", "--bfile", study.prefix, *flags, "--make-bed")
    result = scan(study.prefix, test="boost", quality=Quality(**limits))
    assert (
        result.snps["snp"].tolist() == pd.read_csv(tmp_path / "plink.bim", sep="\t", header=None)[1].tolist()
    )
    assert result.samples == len(pd.read_csv(tmp_path / "plink.fam", header=None)) < 700
    assert len(result.snps) < 45


@pytest.mark.parametrize(("trait", "test"), [("level", "linear"), ("status", "logistic")])
def test_covariate_fits_agree_with_plink2(study, run_program, tmp_path, trait, test):
    table = study.table.assign(anchor=study.calls[3]).drop(columns="site")
    table.insert(0, "#FID", table["IID"])
    table.to_csv(tmp_path / "table.tsv", sep="\t", index=False)
    run_program(
        "plink2",
        *("--bfile", study.prefix, "--pheno", "table.tsv", "--pheno-name", trait),
        *("--covar", "table.tsv", "--covar-name", "age,anchor", "--parameters", "1-3,5", "--vif", 1000),
        *("--glm", "interaction", "omit-ref", "no-firth", "cols=+beta"),
    )
    (path,) = tmp_path.glob("plink2.*.glm.*")
    expected = pd.read_csv(path, sep="\t").query("TEST == 'ADDxanchor' and ID != 'snp3'")
    options = {"pheno_name": trait, "covar_names": ["age"], "test": test, "anchors": ["snp3"]}
    actual = scan(study.prefix, pheno=study.table, **options).pairs.set_index("snp_b").loc[expected["ID"]]
    assert len(actual) == 59
    np.testing.assert_allclose(actual[["beta", "se"]], expected[["BETA", "SE"]], atol=1e-3)


def test_the_default_test_agrees_with_gemma(run_program, tmp_path):
    cohort, planted = simulate_families(rng := np.random.default_rng(0), 600, 300, 6).plant_pair(rng, 0.03)
    calls, anchor = cohort.genotypes.matrix.get_calls(slice(None)), min(planted)
    prefix = write_plink(tmp_path / "families", [calls], cohort.genotypes.snps, cohort.trait)
    np.savetxt(tmp_path / "anchor.txt", calls[int(anchor[3:])], fmt="%d")
    run_program("gemma", "-bfile", prefix, "-gk", 2, "-o", "kinship")
    kinship = tmp_path / "output" / "kinship.sXX.txt"
    # GEMMA may abort on the anchor's interaction with itself, whose design is singular.
    (tmp_path / "snps.txt").write_text(
        "".join(f"snp{index}\n" for index in range(300) if f"snp{index}" != anchor)
    )
    model = ("-lmm", 1, "-gxe", "anchor.txt", "-snps", "snps.txt")
    run_program("gemma", "-bfile", prefix, "-k", kinship, *model, "-o", "gxe")
    expected = pd.read_csv(tmp_path / "output" / "gxe.assoc.txt", sep="\t", index_col="rs")["p_wald"]
    for source in (kinship, None):
        actual = scan(prefix, anchors=[anchor], kinship=source).pairs.set_index("snp_b")["p_wald"].dropna()
        differences = np.log10(actual / expected).dropna().abs()
        assert len(differences) > 280
        assert actual.idxmin() == max(planted)
        assert differences.median() < 0.05
        assert differences.max() < 0.3
