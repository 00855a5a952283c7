import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import digenic_db
from digenic_db import InputError
from digenic_db.screening import cohort, cohort_search, recurrence
from digenic_db.screening.cohort_search import CarrierMatrix, SearchOptions, load_score_matrix
from digenic_db.screening.fisher_exact import compute_stratified_fisher_test
from tests import synthetic_release
from tests._variants.inputs import format_record, write_ped, write_vcf
from tests.screening.patients import list_pairs

GENE_COUNT = len(synthetic_release.SYMBOLS)


@pytest.fixture(scope="module")
def find_pairs(db):
    scores = load_score_matrix(db)

    def find_recurring_pairs(is_carrier, case_count, top=None):
        matrix, family_ids = CarrierMatrix(is_carrier, case_count), list(map(str, range(case_count)))
        return recurrence.find_recurring_pairs(db, scores, matrix, family_ids, SearchOptions(), top)

    return find_recurring_pairs


@given(
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40), st.integers(1, 60)), min_size=1, max_size=3),
    st.floats(0, 1),
)
def test_exact_test_agrees_with_a_plain_reference(strata, fraction):
    first_sizes, second_sizes, other_sizes = np.array(strata).T
    totals = np.maximum(first_sizes, second_sizes) + other_sizes
    probabilities = np.ones(1)
    for first, second, total in zip(first_sizes, second_sizes, totals, strict=True):
        stratum_probabilities = stats.hypergeom.pmf(np.arange(min(first, second) + 1), total, first, second)
        probabilities = np.convolve(probabilities, stratum_probabilities)
    observed = int(fraction * (len(probabilities) - 1))
    margins = (first_sizes[None], second_sizes[None], totals[None])
    [expected], [p_value] = compute_stratified_fisher_test(np.array([observed]), *margins)
    assert expected == pytest.approx(probabilities @ np.arange(len(probabilities)))
    assert p_value == pytest.approx(probabilities[observed:].sum(), rel=1e-4, abs=0)


@pytest.mark.parametrize("case_count", [300, 150])
def test_holds_its_error_rate_and_finds_a_pair_that_scores_zero(db, find_pairs, case_count):
    rng = np.random.default_rng(0)
    # A third of the samples, mostly cases, have three times the burden, as another ancestry would.
    burdens = np.where(rng.random(300) < np.repeat([0.5, 0.15], 150), 3, 1)
    false_positive_count = 0
    for _ in range(30):
        is_carrier = rng.random((GENE_COUNT, 300)) < 0.08 * burdens
        false_positive_count += (find_pairs(is_carrier, case_count, top=1)["p_adjusted"] < 0.05).any()
    assert false_positive_count <= 4
    [planted] = list_pairs(db.query("score = 0", limit=1))
    is_carrier[np.ix_(db.get_gene_ids(planted), range(60))] = True
    table = find_pairs(is_carrier, case_count, top=1)
    assert list_pairs(table) == [planted] and table.at[0, "p_adjusted"] < 0.05


@pytest.mark.parametrize("case_count", [200, 100])
def test_the_shortlist_in_blocks_agrees_with_testing_every_pair(find_pairs, monkeypatch, case_count):
    is_carrier = np.random.default_rng(1).random((GENE_COUNT, 200)) < 0.15
    expected = find_pairs(is_carrier, case_count)
    carrier_counts = [(a & b)[:case_count].sum() for a, b in combinations(is_carrier, 2)]
    assert sorted(expected["carriers"]) == sorted(count for count in carrier_counts if count >= 2)
    monkeypatch.setattr(cohort_search, "BLOCK_GENES", 16)
    monkeypatch.setattr(recurrence, "EXTRA_SHORTLISTED_PAIRS", 200)
    actual = find_pairs(is_carrier, case_count, top=10)
    assert list_pairs(actual) == list_pairs(expected)[:10]
    assert actual["p_adjusted"].tolist() == pytest.approx(expected["p_adjusted"][:10].tolist())


def test_weights_average_one_and_rise_with_the_score(find_pairs):
    table = find_pairs(np.ones((GENE_COUNT, 2), bool), 2)
    assert len(table) == table.attrs["tested"] == GENE_COUNT * (GENE_COUNT - 1) // 2
    assert table["weight"].mean() == pytest.approx(1, abs=1e-3)
    assert table.sort_values("score")["weight"].is_monotonic_increasing


@pytest.mark.parametrize("case_count", [200, 100])
def test_a_panel_of_two_genes_gets_fishers_test(db, find_pairs, case_count):
    is_carrier = np.zeros((GENE_COUNT, 200), bool)
    id_a, id_b = db.get_gene_ids(["BBS1", "BBS2"])
    is_carrier[id_a, :15] = is_carrier[id_b, 5:17] = True
    expected = stats.fisher_exact(
        [[10, 5], [2, 183]] if case_count == 200 else [[10, 90], [0, 100]], "greater"
    )
    [row] = find_pairs(is_carrier, case_count).itertuples()
    assert [row.p_value, row.p_adjusted] == pytest.approx([expected.pvalue] * 2, abs=0, rel=1e-6)


def test_command_counts_families_once_and_compares_with_controls(cli, db, tmp_path):
    samples = [f"p{number}" for number in range(12)]
    calls = ["0/1"] * 4 + ["0/0"] * 8
    path = write_vcf(tmp_path, [format_record(gene, *calls) for gene in ("BBS1", "BBS2", "TTN")], samples)
    ped = write_ped(tmp_path, *(f"F{max(n, 1)} p{n} 0 0 1 {2 if n < 6 else 1}" for n in range(12)))
    table = pd.read_csv(io.StringIO(cli("cohort", path, "--ped", ped, "--threshold", 0.9).stdout), sep="\t")
    columns = ["gene_a", "carriers", "cases", "control_carriers", "controls", "families"]
    assert table[columns].to_numpy().tolist() == [["BBS1", 3, 5, 0, 6, "F1, F2, F3"]]
    assert table.at[0, "p_value"] == pytest.approx(stats.fisher_exact([[3, 2], [0, 6]], "greater").pvalue)
    case_only = db.cohort(path)
    assert len(case_only) == 3
    assert case_only.loc[0, ["carriers", "expected"]].tolist() == pytest.approx([4, 16 / 12], abs=1e-3)
    assert cohort(db, path, min_carriers=5).empty
    with pytest.raises(InputError, match="two affected families"):
        cohort(db, write_vcf(tmp_path, [format_record("BBS1")]))


def test_several_files_are_one_cohort(cli, tmp_path):
    genes_by_sample = {"a": ["BBS1", "BBS2"], "b": ["BBS1", "BBS2"], "c": ["BBS1", "TTN"]}
    paths = [
        write_vcf(tmp_path, list(map(format_record, genes)), [sample], name=f"{sample}.vcf")
        for sample, genes in genes_by_sample.items()
    ]
    table = pd.read_csv(io.StringIO(cli("cohort", *paths).stdout), sep="\t")
    assert table[["gene_a", "gene_b", "cases", "families"]].to_numpy().tolist() == [
        ["BBS1", "BBS2", 3, "a, b"]
    ]


def test_an_uncalled_sample_is_left_out_of_the_pairs_test(db, tmp_path, caplog):
    samples = [f"p{number}" for number in range(20)]

    def run_cohort(calls):
        [row] = cohort(
            db, write_vcf(tmp_path, [format_record(gene, *calls) for gene in ("BBS1", "BBS2")], samples)
        ).itertuples()
        return row.cases, row.p_value

    assert run_cohort(["0/1"] * 4 + ["0/0"] * 4 + ["./."] * 12) == (8, pytest.approx(1 / 70))
    assert run_cohort(["0/1"] * 4 + ["./."] * 16) == (20, pytest.approx(1 / 4845))
    assert "missing calls count as reference" in caplog.text


def test_neighbours_are_named_and_can_be_tested(release, tmp_path, caplog):
    db = digenic_db.open(release)
    columns = ["chromosome_grch38", "start_grch38", "end_grch38"]
    db.genes.loc[db.genes["symbol"] == "BBS2", columns] = ("1", 10_060_000, 10_070_000)
    path = write_vcf(tmp_path, [format_record(gene, "0/1", "0/1") for gene in ("BBS1", "BBS2", "BBS4")], "ab")
    table = cohort(db, path)
    assert table["gene_b"].tolist() == ["BBS4", "BBS4"] and table.attrs["tested"] == 2
    assert "BBS1 with BBS2 (2 cases, 10.0 kb apart)" in caplog.text
    assert ("BBS1", "BBS2") in list_pairs(cohort(db, path, test_neighbours=True))
