import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from digenic_db import InputError, expression
from digenic_db.expression import pair_features, pairs
from digenic_db.expression.paper_features import subsample_to_equal_size
from tests.expression import reference, synthetic_data
from tests.synthetic_release import SYMBOLS


@given(
    seed=st.integers(0, 1000),
    cases=st.integers(8, 140),
    controls=st.integers(8, 140),
    digits=st.integers(0, 3),
)
def test_all_22_equal_scipy_and_scikit_learn(db, seed, cases, controls, digits):
    matrix, sheet = synthetic_data.create_study(SYMBOLS[:3], cases, controls, seed)
    matrix = (3 * matrix).round(digits)  # Few digits make ties.
    table = expression.features(expression.read_expression(matrix, sheet, zscore="none", db=db))
    parts = [matrix.to_numpy()[:, cases:], matrix.to_numpy()[:, :cases]]
    assert table.shape == (3, 24)
    for row in table.to_dict("records"):
        genes = matrix.index.get_indexer([row.pop("gene_a"), row.pop("gene_b")])
        inputs = [
            [part[gene] for part in source]
            for source in (parts, subsample_to_equal_size(parts))
            for gene in genes
        ]
        assert row == pytest.approx(reference.compute_pair_features(*inputs), abs=1e-9)


def test_undersampling_draws_distinct_samples_from_the_larger_condition():
    small, large = subsample_to_equal_size([np.arange(10)[None], np.arange(40)[None]])
    assert small.tolist() == [list(range(10))]
    assert len(set(large[0])) == 10
    assert large.max() > 9


def test_added_features_equal_their_definitions(data):
    row = expression.features(data, [("BBS1", "TTN")], added=True).iloc[0]
    a, b = data.genes.get_indexer(["BBS1", "TTN"])
    scaled = np.hstack([stats.zscore(part, axis=1) for part in data.split_by_condition()])
    correlation = np.corrcoef(scaled)
    spread = np.sqrt(np.mean(correlation[a] ** 2))
    first_module = np.linalg.svd(scaled)[2][0]

    def compute_cosine(power):
        strengths, axes = np.linalg.eigh(correlation)
        kept = strengths > 1e-9
        x, y = (axes[:, kept] * strengths[kept] ** power)[[a, b]]
        return x @ y / np.linalg.norm(x) / np.linalg.norm(y)

    expected = {
        "PCC_pooled": correlation[a, b],
        "PCC_whitened": compute_cosine(0),
        "PCC_half_whitened": compute_cosine(0.25),
        "PCC_of_profiles": compute_cosine(1),
        "PCC_zA": (correlation[a, b] - correlation[a].mean()) / spread,
        "ConnectivityA": spread,
        "MeanPCCB": correlation[b].mean(),
        "SkewA": stats.skew(scaled[a]),
        "KurtosisB": stats.kurtosis(scaled[b]),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)
    assert abs(row["Module1_A"]) == pytest.approx(abs(stats.pearsonr(scaled[a], first_module)[0]), abs=1e-6)


@pytest.mark.parametrize("added", [False, True])
def test_swapping_columns_equals_swapping_genes(data, added, monkeypatch):
    forward = expression.features(data, added=added)
    monkeypatch.setattr(pair_features, "BLOCK_SIZE", 100)
    backward = expression.features(data, forward[["gene_b", "gene_a"]].to_numpy().tolist(), added=added)
    assert (pair_features.swap_genes(forward.iloc[:, 2:].to_numpy()) == backward.iloc[:, 2:].to_numpy()).all()


def test_listed_pairs_keep_their_rows(data):
    table = expression.features(data, [("park2", "BBS1"), ("nosuchgene", "BBS1"), ("PRKN", "PARK2")])
    assert table["gene_a"].tolist() == ["PRKN", "nosuchgene", "PRKN"]
    assert table.isna().sum(axis=1).tolist() == [0, 22, 22]


def test_too_many_pairs_are_refused(data, monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 100)
    with pytest.raises(InputError, match="over the limit"):
        expression.features(data)
