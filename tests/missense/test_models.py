import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold

from digenic_db import InputError, missense
from tests.missense import synthetic_variants
from tests.synthetic_release import SYMBOLS

NEW = synthetic_variants.create_variants(400, SYMBOLS, seed=1)


def predict_scores(table, model, **options):
    return missense.predict(table, model, **options)["missense_score"].to_numpy()


def test_models_learn(model):
    assert roc_auc_score(NEW["label"], predict_scores(NEW, model)) > 0.82


@pytest.mark.parametrize(("method", "without"), [("additive", "additive"), ("snmtf3", "snmtf2")])
def test_diseases_help(labelled, sources, db, method, without):
    informed, plain = (
        missense.train(labelled, method, db=db, **sources),
        missense.train(labelled, without, db=db),
    )
    assert roc_auc_score(NEW["label"], predict_scores(NEW, informed)) > roc_auc_score(
        NEW["label"], predict_scores(NEW, plain)
    )


def test_a_score_does_not_depend_on_the_other_rows(model):
    together = predict_scores(NEW, model)
    incomplete = np.flatnonzero(NEW.isna().any(axis=1))[0]
    for rows in ([0], [incomplete], [9, 3, 3, 200], np.arange(400)[::-1]):
        assert predict_scores(NEW.iloc[rows], model) == pytest.approx(together[rows], abs=1e-6)


def test_joint_projection_is_an_option_that_does(labelled, sources, db):
    model = missense.train(labelled, "snmtf2", db=db, **sources)
    assert predict_scores(NEW, model, joint=True)[:50] != pytest.approx(
        predict_scores(NEW[:50], model, joint=True), abs=1e-3
    )
    assert not model.joint
    with pytest.raises(InputError, match="`joint` needs"):
        missense.predict(NEW, joint=True, db=db)


@given(st.lists(st.floats(0, 1), min_size=9, max_size=9), st.integers(0, 8), st.floats(0, 1))
def test_a_worse_score_never_lowers_the_default(row, index, worse):
    rows = np.array([row, row])
    rows[1, index] = max(row[index], worse)
    lower, higher = missense.load().decision_function(rows)
    assert higher >= lower - 1e-12


def test_scikit_learn_can_drive_the_models(model, labelled):
    assert is_classifier(model)
    assert not hasattr(clone(model), "arrays_")
    grid = {"ridge": [1, 5]} if model.family == "additive" else {"max_iter": [20, 40]}
    search = GridSearchCV(model, grid, cv=GroupKFold(2), scoring="roc_auc", error_score="raise")
    search.fit(labelled, labelled["label"], groups=labelled["gene"])
    assert search.best_score_ > 0.75
    assert search.best_estimator_.score(NEW, NEW["label"]) > 0.7


def test_grid_keeps_the_best(labelled, db):
    model = missense.train(
        labelled, "snmtf2", db=db, grid={"variant_rank": [1, 3], "variant_penalty": [0, 1]}
    )
    best = model.grid_results_.sort_values("auc").iloc[-1]
    assert len(model.grid_results_) == 4
    assert model.best_params_ == best.drop("auc").to_dict()
    assert len(model.arrays_["gram"]) == best["variant_rank"]


def test_a_saved_model_is_data_and_scores_the_same(model, db, tmp_path):
    model.save(tmp_path / "model")
    assert predict_scores(NEW, tmp_path / "model", db=db) == pytest.approx(predict_scores(NEW, model))
    with np.load(tmp_path / "model", allow_pickle=False) as archive:
        assert json.loads(archive["model.json"])["format_version"] == 1
        assert "BBS1" in archive["genes"]


@pytest.mark.parametrize(
    ("change", "drop", "message"),
    [
        ({"format_version": 2}, "", "Upgrade"),
        ({"analysis": "expression"}, "", "model for `expression`"),
        ({"family": "other"}, "", "damaged"),
        ({}, "knots.npy", "damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, change, drop, message):
    with (
        zipfile.ZipFile(missense.DEFAULT_MODEL) as source,
        zipfile.ZipFile(tmp_path / "model", "w") as target,
    ):
        target.writestr("model.json", json.dumps(json.loads(source.read("model.json")) | change))
        for name in set(source.namelist()) - {"model.json", drop}:
            target.writestr(name, source.read(name))
    with pytest.raises(InputError, match=message):
        missense.load(tmp_path / "model")


def test_training_says_what_it_lacks(labelled, db):
    with pytest.raises(InputError, match="at least 5 variants of each label"):
        missense.train(labelled.assign(label=1), db=db)
    with pytest.raises(InputError, match="not maybe"):
        missense.train(labelled.assign(label="maybe"), db=db)
    with pytest.raises(InputError, match="Three sources need"):
        missense.train(labelled, "snmtf3", db=db)
    with pytest.raises(InputError, match="variant_rank must be a whole number"):
        missense.train(labelled, "snmtf2", db=db, variant_rank=2.5)


def test_only_the_training_set_and_certain_labels_train(labelled, db):
    words = labelled["label"].map({1: "Likely_pathogenic", 0: "Benign"})
    extra = [NEW.assign(set="test"), NEW.assign(set="Train", label="Uncertain_significance")]
    table = pd.concat([labelled.assign(set="Train", label=words), *extra])
    assert predict_scores(NEW, missense.train(table, db=db)) == pytest.approx(
        predict_scores(NEW, missense.train(labelled, db=db))
    )


@pytest.mark.parametrize("method", ["additive", "snmtf2"])
def test_training_without_a_score_or_genes(labelled, db, method):
    model = missense.train(labelled.drop(columns=["lrt", "gene"]), method, db=db)
    assert predict_scores(NEW, model) == pytest.approx(
        predict_scores(NEW.drop(columns="lrt"), model), abs=1e-5
    )
    assert roc_auc_score(NEW["label"], predict_scores(NEW, model)) > 0.8
