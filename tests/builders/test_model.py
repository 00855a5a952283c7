"""The model, its stored scores and its training pairs."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from digenic_db._builders.features.declarations import compute_pair_features, get_feature_groups
from digenic_db._builders.models import diep, digepred, ensemble
from digenic_db._builders.ranks import OutputHistogram, quantize_outputs
from sklearn.metrics import average_precision_score

import digenic_db
from digenic_db._builders import training
from digenic_db._storage import compute_square_roots, load_ensemble
from tests.builders.synthetic_sources import CROSS_MODULE_PAIRS, DUAL, MANUAL, MODULE, PUBLISHED, SYMBOLS

PAIRS = pd.DataFrame(combinations(SYMBOLS, 2), columns=["gene_a", "gene_b"])
IS_SAME_MODULE = PAIRS["gene_a"].map(MODULE) == PAIRS["gene_b"].map(MODULE)


@pytest.fixture(scope="module")
def training_data(connection):
    pairs = training.build_training_pairs(connection)
    return pairs, compute_pair_features(connection, pairs), get_feature_groups(connection)


@pytest.fixture(scope="module")
def fitted_models(training_data):
    return ensemble.fit(*training_data)


@pytest.fixture(scope="module")
def values(connection):
    return compute_pair_features(connection, PAIRS).to_numpy()


@pytest.fixture(scope="module")
def reference_outputs(fitted_models, values):
    """The outputs for PAIRS, with the trees evaluated by LightGBM."""
    model, forests = fitted_models
    imputed = model.impute(values)
    tree_outputs = np.mean([forest.predict(imputed, raw_score=True) for forest in forests], axis=0)
    linear_outputs = model.intercept + compute_square_roots(imputed) @ model.weights
    return linear_outputs + (1 - ensemble.LINEAR_FRACTION) * tree_outputs


def test_stored_scores_equal_sql_features_through_lightgbm(full_release, reference_outputs):
    ranks = np.searchsorted(np.sort(reference_outputs), reference_outputs, side="right")
    tail_fractions = 1 - ranks / len(ranks)
    expected = 1 / (1 + 99 * tail_fractions / (1 - tail_fractions))
    actual = digenic_db.open(full_release).annotate(PAIRS)["score"]
    # In so small a release, the few pairs outside each gene's best 100 are rounded down to zero.
    np.testing.assert_allclose(actual[actual > 0], expected[actual > 0], atol=5e-3)
    assert expected[actual == 0].max() < 0.1
    assert (actual >= 0.5).mean() == pytest.approx(0.01, abs=3e-4)
    assert IS_SAME_MODULE[actual >= 0.5].mean() > 0.9


def test_the_stored_and_compiled_models_agree(full_release, training_data, values, reference_outputs):
    stored_model = load_ensemble(full_release / "model.json.gz")
    np.testing.assert_allclose(stored_model.predict(values), reference_outputs, atol=1e-6)
    np.testing.assert_allclose(
        ensemble.train_model(*training_data).predict(values.T), reference_outputs, atol=5e-5
    )


def test_only_per_gene_features_have_negative_slopes(training_data, fitted_models):
    groups = training_data[2]
    assert set(groups[fitted_models[0].weights < 0]) == {"gene"}


def test_contributions_equal_lightgbms_shap(fitted_models, values):
    model, forests = fitted_models
    for row in values[::400]:
        imputed = model.impute(row[None])
        tree_terms = np.mean(
            [forest.predict(imputed, pred_contrib=True)[0, :-1] for forest in forests], axis=0
        )
        linear_terms = (compute_square_roots(imputed[0]) - model.mean_roots) * model.weights
        expected = linear_terms + (1 - ensemble.LINEAR_FRACTION) * tree_terms
        np.testing.assert_allclose(model.compute_contributions(row), expected, atol=1e-6)


def test_user_sql_reads_the_evidence(full_release):
    rows = digenic_db.open(full_release).sql(
        "SELECT * FROM pair_features(known_pairs) JOIN scores USING (gene_a, gene_b) WHERE score > 0"
    )
    assert len(rows) == len(PUBLISHED)
    assert rows["string_score"].max() > 0.6


def test_test_sets_and_dual_diagnoses_are_excluded_from_training(training_data):
    pairs = training_data[0]
    assert not training.match_pairs(pairs, [*MANUAL, *CROSS_MODULE_PAIRS, DUAL]).any()
    assert set(pairs["kind"]) == {"positive", *training.NEGATIVE_KINDS}
    assert (pairs["kind"] == "positive").tolist() == training.match_pairs(pairs, PUBLISHED).tolist()


def test_the_papers_models_learn_the_modules(training_data, values, monkeypatch):
    monkeypatch.setattr(digepred, "TREE_COUNT", 40)
    monkeypatch.setattr(diep, "TREE_COUNT", 40)
    for model in (diep.train_model(*training_data, subsample_count=1), digepred.train_model(*training_data)):
        assert average_precision_score(IS_SAME_MODULE, model.predict(values.T)) > 4 * IS_SAME_MODULE.mean()
        assert json.loads(json.dumps(model.to_dict()))["forests"]
    assert set(model.settings["thresholds"]) == {"F1", "F0.5"}


def test_scores_have_the_documented_tail_fractions():
    bins = quantize_outputs(np.random.default_rng(0).normal(size=1_000_000).astype(np.float32))
    histogram = OutputHistogram()
    histogram.add_bins(bins)
    scores = histogram.compute_scores()[bins]
    fractions = [np.mean(scores >= min_score) for min_score in (1000, 5000, 9000, 9900)]
    np.testing.assert_allclose(fractions, [1 / 12, 0.01, 0.00112, 0.000102], rtol=0.02)
