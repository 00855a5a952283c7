"""Differential co-expression."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from digenic_db import InputError, expression
from tests.expression import synthetic_data
from tests.synthetic_release import SYMBOLS

MATRIX, SHEET = synthetic_data.create_hub_study(SYMBOLS, 8)
IS_CASE = (SHEET["condition"] == "disease").to_numpy()


@pytest.fixture
def compare(db):
    def run_comparison(matrix=MATRIX, sheet=SHEET, permutations=39, **options):
        data = expression.read_expression(matrix, sheet, zscore="none", db=db)
        return expression.compare_coexpression(data, permutations=permutations, **options)

    return run_comparison


def compute_reference_correlations(values):
    return np.corrcoef(stats.norm.ppf((stats.rankdata(values, axis=1) - 0.5) / values.shape[1]))


def test_statistics_equal_a_plain_reference(compare, db, monkeypatch):
    monkeypatch.setattr("digenic_db.expression.correlation_differences.BLOCK_SIZE", 25)
    pairs = compare(fdr=1).pairs
    assert len(pairs.drop_duplicates(["gene_a", "gene_b"])) == len(pairs) == 60 * 59 // 2
    indices = tuple(MATRIX.index.get_indexer(pairs[column]) for column in ("gene_a", "gene_b"))
    control, case = (
        compute_reference_correlations(MATRIX.to_numpy()[:, mask])[indices] for mask in (~IS_CASE, IS_CASE)
    )
    z = (np.arctanh(case) - np.arctanh(control)) / np.sqrt(2 / 47)
    np.testing.assert_allclose(
        pairs[["correlation_control", "correlation_case", "z"]].T, [control, case, z], atol=2e-4
    )
    assert (pairs["p_value"] >= 2 * stats.norm.sf(abs(z)) * 0.999).all()
    np.testing.assert_allclose(pairs["q_value"], stats.false_discovery_control(pairs["p_value"]), rtol=2e-3)
    assert pairs["digenic_score"].tolist() == db.annotate(pairs[["gene_a", "gene_b"]])["score"].tolist()


def test_listing_every_pair_equals_the_dense_computation(compare, monkeypatch):
    monkeypatch.setattr("digenic_db.expression.correlation_differences.BLOCK_SIZE", 25)
    dense = compare(fdr=1)
    listed = compare(pairs=dense.pairs[["gene_b", "gene_a"]].to_numpy().tolist(), fdr=1)
    for name, keys in (("pairs", ["gene_a", "gene_b"]), ("genes", ["gene"])):
        tables = (getattr(result, name).sort_values(keys, ignore_index=True) for result in (dense, listed))
        pd.testing.assert_frame_equal(*tables, atol=2e-3)


def test_planted_pairs_and_genes_are_found(compare):
    result = compare()
    planted_genes = set(SYMBOLS[:9])
    is_planted = result.pairs[["gene_a", "gene_b"]].isin(planted_genes).all(axis=1)
    assert is_planted.sum() >= 27 and is_planted.mean() > 0.85
    significant_genes = set(result.genes.query("q_value <= 0.05")["gene"])
    assert len(significant_genes & planted_genes) >= 6 and len(significant_genes - planted_genes) <= 1


def test_permuted_labels_give_few_discoveries_despite_subgroups_and_outliers(compare):
    rng = np.random.default_rng(0)
    matrix = MATRIX + 4 * np.outer(rng.random(60) < 0.5, rng.random(100) < 0.2) + rng.standard_t(2, 100)
    results = [
        compare(matrix, SHEET.assign(condition=rng.permutation(SHEET["condition"]))) for _ in range(30)
    ]
    assert sum(len(result.pairs) > 0 for result in results) <= 3
    assert sum((result.genes["q_value"] <= 0.05).any() for result in results) <= 3


@pytest.mark.parametrize("name", ["batch", "age"])
def test_a_covariate_that_varies_in_one_condition_is_removed(compare, name):
    rng = np.random.default_rng(1)
    values = rng.integers(1, 4, 100) * IS_CASE
    effects = np.array([0, 4, -4, 0])[values] if name == "batch" else 3 * values
    values[:10], effects[:10] = 0, 0
    matrix = synthetic_data.create_hub_study(SYMBOLS, 0)[0] + effects
    sheet = SHEET.assign(**{name: values})
    assert len(compare(matrix, sheet).pairs) > 1000
    assert compare(matrix, sheet, covariates=[name]).pairs.empty


def test_min_score_narrows_the_tests(compare, db):
    result = compare(min_score=0.9, fdr=1)
    assert result.pair_count == len(result.pairs) == len(db.query("score >= 0.9"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "weight"}, "no weight column"),
        ({"covariates": "condition"}, "determined by condition"),
        ({"covariates": "sample"}, "not numeric, and has 100 values"),
        ({"fdr": 0.01}, "`permutations` must be between 99"),
        ({"fdr": 0}, "`fdr` must be"),
        ({"min_score": 1}, "No pair"),
        ({"sheet": SHEET[45:]}, "needs 6 samples in each condition, got 5"),
    ],
)
def test_invalid_input_is_refused(compare, options, message):
    with pytest.raises(InputError, match=message):
        compare(**options)
