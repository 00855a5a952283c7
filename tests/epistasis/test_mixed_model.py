"""The default test: its fit, its error rate where the named tests fail, and its power."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from benchmarks import scan_cohorts
from benchmarks.scan_data import build_genotypes, build_trait_table, draw_calls, write_plink
from digenic_db import InputError
from digenic_db.epistasis import scan
from digenic_db.epistasis.relatedness import estimation
from tests.epistasis import reference
from tests.epistasis.conftest import get_snp_indices

SMALL_NULL_COHORTS = {
    "two populations": lambda rng: scan_cohorts.simulate_populations(rng, (0.1, 0.9), 1000, 300),
    "unequal variances": lambda rng: scan_cohorts.simulate_populations(rng, None, 1000, 300),
    "relatives": lambda rng: scan_cohorts.simulate_families(rng, 1000, 300, 50),
    "untyped allele": lambda rng: scan_cohorts.simulate_untyped_allele(rng, 1000, 100),
    "x": lambda rng: scan_cohorts.simulate_x_chromosome(rng, 2000, 100),
}


@pytest.fixture(scope="module")
def families(tmp_path_factory):
    cohort = scan_cohorts.simulate_families(np.random.default_rng(1), 300, 400, 4)
    calls = cohort.genotypes.matrix.get_calls(slice(None))
    return (
        write_plink(
            tmp_path_factory.mktemp("families") / "families", [calls], cohort.genotypes.snps, cohort.trait
        ),
        calls,
        cohort.trait,
    )


@pytest.mark.parametrize("name", SMALL_NULL_COHORTS)
def test_no_hit_where_an_uncorrected_test_has_one(name):
    cohort = SMALL_NULL_COHORTS[name](np.random.default_rng(1))
    assert cohort.run_scan(test=cohort.uncorrected_test, top=1).pairs["p_adjusted"].min() < 0.05
    assert cohort.run_scan(top=1).pairs["p_adjusted"].min() > 0.05


@pytest.mark.parametrize("name", ["unequal variances", "relatives"])
def test_a_planted_pair_is_the_best_finding(name):
    cohort, planted = SMALL_NULL_COHORTS[name](rng := np.random.default_rng(2)).plant_pair(rng, 0.07)
    finding = next(cohort.run_scan(top=10).findings.itertuples())
    assert {finding.snp_a, finding.snp_b} == planted
    assert 0 < finding.ci_low < finding.beta < finding.ci_high


def test_a_planted_odds_ratio_is_estimated():
    rng = np.random.default_rng(0)
    calls = draw_calls(rng, 32, 1500, 0.01, min_maf=0.3)
    odds = 0.3 * 3.0 ** ((calls[0] - 1.0) * (calls[30] - 1.0))
    result = scan(
        build_genotypes(calls), pheno=build_trait_table(y=1 * (rng.random(1500) < odds / (1 + odds)))
    )
    assert get_snp_indices(result.findings)[0] == (0, 30)
    assert result.pairs["ci_low"][0] < np.log(3) < result.pairs["ci_high"][0]


def test_p_values_are_uniform_among_relatives():
    cohort = scan_cohorts.simulate_families(np.random.default_rng(3), 400, 200, 10)
    result = cohort.run_scan(max_p=0.05)
    assert len(result.pairs) / result.tests == pytest.approx(0.047, abs=0.007)
    assert result.inflation == pytest.approx(1, abs=0.15)


def test_three_double_carriers_who_are_all_cases_get_no_less_than_the_exact_probability():
    calls, is_case = np.zeros((2, 2000), int), np.arange(2000) % 20 == 0
    calls[0, 1:201] = calls[1, 201:401] = calls[:, [500, 520, 540]] = 1
    row = scan(build_genotypes(calls), pheno=build_trait_table(y=1 * is_case)).pairs.iloc[0]
    assert row["p_wald"] < 1e-9
    assert 0.05**3 < row["p_value"] < 0.01


def test_the_fit_is_generalised_least_squares(families):
    prefix, calls, trait = families
    standardized = (calls - calls.mean(axis=1, keepdims=True)) / calls.std(axis=1, keepdims=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(estimation, "_MAX_DENSE_COMPONENTS", 0)
        pairs = scan(prefix, top=3).pairs
    for pair, row in zip(get_snp_indices(pairs), pairs.itertuples(), strict=True):
        expected = reference.fit_mixed_model(
            *calls[list(pair)], trait, standardized.T @ standardized / len(calls)
        )
        assert (row.beta, row.se) == pytest.approx(expected, rel=0.005)


def test_near_or_correlated_pairs_have_no_p_value(study):
    positions = np.arange(1, 61) * 2_000_000
    positions[[1, 5]] = positions[0] + 1_000_000, positions[4] + 1_000_001
    pairs = scan(build_genotypes(study.calls, pos=positions, chrom=1), keep=100, **study.level).pairs
    assert get_snp_indices(pairs[pairs["p_value"].isna()]) == [(0, 1), (20, 21)]
    unplaced = scan(build_genotypes(study.calls, pos=0, chrom=0), keep=100, **study.level).pairs
    assert get_snp_indices(unplaced[unplaced["p_value"].isna()]) == [(20, 21)]


def test_narrowing_the_pairs_keeps_the_whole_panels_kinship(families):
    best = scan(families[0], top=1).pairs.iloc[0]
    anchored = scan(families[0], anchors=[best["snp_a"]]).pairs.iloc[0]
    assert anchored["p_value"] == pytest.approx(best["p_value"], rel=1e-9)


@pytest.mark.parametrize("snp_count", [2, 5])
def test_a_candidate_panel_works(study, snp_count):
    genotypes = build_genotypes(study.calls[[3, 40, 7, 8, 9][:snp_count]])
    assert get_snp_indices(scan(genotypes, **study.level).findings) == [(0, 1)]


def test_a_large_cohort_is_corrected_within_blocks_of_relatives(monkeypatch):
    cohort = scan_cohorts.simulate_families(np.random.default_rng(5), 1000, 1500, 20)
    options = {"anchors": ["snp0"], "keep": 100}
    dense = cohort.run_scan(**options).pairs.set_index("snp_b")["beta"]
    uncorrected = cohort.run_scan(test="linear", **options).pairs.set_index("snp_b")["beta"]
    monkeypatch.setattr(estimation, "MAX_DENSE_SAMPLES", 100)
    blocked = cohort.run_scan(**options).pairs.set_index("snp_b")["beta"]
    assert blocked.corr(dense) > 0.85 > uncorrected.corr(dense)


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("--make-grm-bin", "plink2"),
        ("--make-grm-list", "plink2.grm"),
        ("--make-rel triangle", "plink2.rel"),
        ("--make-rel square0", "plink2.rel"),
        ("--make-rel square bin4", "plink2.rel.bin"),
        ("--make-rel triangle bin", "plink2.rel.bin"),
    ],
)
def test_relationship_matrices_give_one_result(families, run_program, tmp_path, flags, name):
    prefix, options = families[0], {"anchors": ["snp1"], "top": 5}
    (tmp_path / "order.txt").write_text("".join(f"s{number} s{number}\n" for number in reversed(range(300))))
    run_program(
        "plink2", "--bfile", prefix, "--indiv-sort", "f", "order.txt", "--make-pgen", "--out", "reversed"
    )
    run_program("plink2", "--pfile", "reversed", *flags.split())
    run_program("plink2", "--bfile", prefix, "--make-rel", "square", "--out", "square")
    (tmp_path / "square.rel").rename(tmp_path / "gemma.cXX.txt")
    expected = scan(prefix, kinship=tmp_path / "gemma.cXX.txt", **options).pairs
    assert_frame_equal(scan(prefix, kinship=tmp_path / name, **options).pairs, expected, rtol=1e-3)


def test_king_matrices_and_tables_give_similar_estimates(families, run_program, tmp_path):
    prefix, options = families[0], {"anchors": ["snp1"], "keep": 100}
    run_program("plink2", "--bfile", prefix, "--make-king", "--make-king-table", "--king-table-filter", 0.1)
    run_program("plink2", "--bfile", prefix, "--make-king", "square", "bin", "--out", "square")
    betas = pd.DataFrame(
        {
            name: scan(prefix, kinship=tmp_path / name, **options).pairs.set_index("snp_b")["beta"]
            for name in ("plink2.king", "square.king.bin", "plink2.kin0")
        }
    )
    np.testing.assert_allclose(betas["plink2.king"], betas["square.king.bin"], atol=1e-3)
    assert betas.corr().min(axis=None) > 0.8


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"k.txt": "1 0\n0 1\n"}, "has 2 columns, but the genotypes have 300 samples"),
        ({"k.rel": "1\n", "k.rel.id": "s0 s0\n"}, "lacks 299 of the samples"),
        ({"k.rel": "1\n0 1\n"}, "k.rel.id does not exist"),
        ({"k.txt": "0 " * 300 + "\n"}, "truncated"),
        ({"k.txt": ("nan " * 300 + "\n") * 300}, "must be finite"),
    ],
)
def test_a_wrong_kinship_file_is_refused(families, tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        scan(families[0], kinship=tmp_path / next(iter(files)))
