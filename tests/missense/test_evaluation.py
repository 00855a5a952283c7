import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from digenic_db import missense
from digenic_db.missense import metrics
from tests.missense import synthetic_variants
from tests.synthetic_release import SYMBOLS


@given(st.integers(0, 1000))
def test_metrics_equal_scikit_learn(seed):
    labels, scores, groups = np.random.default_rng(seed).integers([2, 6, 3], size=(80, 3)).T
    assert metrics.compute_auc(labels, scores) == pytest.approx(reference.roc_auc_score(labels, scores))
    compared = (labels[:, None] > labels) & (groups[:, None] == groups)
    wins = (np.sign(scores[:, None] - scores)[compared] + 1) / 2
    assert metrics.compute_auc(labels, scores, groups) == pytest.approx(wins.mean())
    calls = scores > 2
    sensitivity, specificity = (reference.recall_score(labels, calls, pos_label=label) for label in (1, 0))
    assert metrics.compute_call_metrics(labels, calls) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(labels, calls),
            "precision": reference.precision_score(labels, calls),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "fpr": 1 - specificity,
            "fnr": 1 - sensitivity,
            "f1": reference.f1_score(labels, calls),
            "mcc": reference.matthews_corrcoef(labels, calls),
        }
    )


def test_test_sets_lose_training_variants_and_show_circularity(db, sources):
    training, new = (
        synthetic_variants.create_variants(500, SYMBOLS[:40], missing=0),
        synthetic_variants.create_variants(300, SYMBOLS, 1, missing=0),
    )
    same_site = training[:20].assign(chrom="chr" + training["chrom"].astype(str), sift=0.5)
    other_build = training[20:40].assign(pos=training["pos"] + 1000)
    test = pd.concat([new, same_site, other_build]).assign(REVEL_score=lambda rows: rows["label"])
    table = missense.evaluate(training, {"new": test}, folds=2, db=db, **sources).table
    rows = table[table["test"] == "new"].set_index(["subset", "model"])
    assert set(rows.loc["overall"].index) == {
        *(
            "additive",
            "additive_variant_only",
            "additive_variant_with_revel",
            "snmtf2",
            "snmtf3",
            "logistic_regression",
            "revel",
        ),
        *missense.SCORE_NAMES,
    }
    assert (rows.loc["overall", "n"] == 300).all()
    assert (rows.loc["unseen_genes", "n"] == new["gene"].isin(SYMBOLS[40:]).sum()).all()
    assert (
        rows.loc["mixed_genes", "n"] == (new.groupby("gene")["label"].transform("nunique") == 2).sum()
    ).all()
    assert rows.loc[("overall", "revel"), "mcc"] == 1
    constant_scores = new.assign(**dict.fromkeys(missense.SCORE_NAMES, 0.5))
    gene_scores = missense.train(training, db=db, **sources).decision_function(constant_scores)
    expected_auc = reference.roc_auc_score(new["label"], gene_scores)
    for name in ("additive", "gerp"):
        assert rows.loc[("overall", name), "gene_only_auc"] == pytest.approx(expected_auc, abs=1e-4)
    assert rows.loc[("overall", "gerp"), "auc"] == round(
        reference.roc_auc_score(new["label"], new["gerp"]), 4
    )


def test_folds_split_by_gene(db, monkeypatch, labelled):
    trained_on, fit = [], missense.AdditiveModel.fit

    def recording_fit(self, variants, labels):
        trained_on.append(set(variants.genes))
        return fit(self, variants, labels)

    monkeypatch.setattr(missense.AdditiveModel, "fit", recording_fit)
    renamed = labelled.assign(
        gene=labelled["gene"].mask((labelled["gene"] == "PRKN") & (labelled.index % 2), "PARK2")
    )
    result = missense.evaluate(renamed, methods=["additive"], folds=3, db=db)
    assert len(result.predictions["cross_validation"]) == len(labelled)
    assert sorted(gene for genes in trained_on for gene in set(SYMBOLS) - genes) == SYMBOLS


def test_the_default_model_on_real_test_sets(shared, db):
    """With the small release few genes resolve, but symbols that are still approved match as typed."""
    table = pd.read_csv(shared / "missense" / "missense_metasvm_sets.tsv.gz", sep="\t", dtype={"chrom": str})
    table = table[table["variant_in_train"] == 0].dropna(subset=missense.SCORE_NAMES)
    for name, min_auc in (("test1", 0.93), ("varibench_discovehr", 0.87)):
        rows = missense.predict(table[table["set"] == name], revel=False, db=db)
        assert reference.roc_auc_score(rows["label"], rows["missense_score"]) > min_auc


def test_the_gene_alone_does_not_make_a_neutral_variant_pathogenic(shared):
    table = pd.read_csv(shared / "missense" / "missense_metasvm_sets.tsv.gz", sep="\t", dtype={"chrom": str})
    medians = (
        table[table["set"] == "varibench_discovehr"].groupby("label")[list(missense.SCORE_NAMES)].median()
    )
    genes = (
        pd.read_csv(shared / "sources" / "genes_to_phenotype.txt.gz", sep="\t")["gene_symbol"]
        .dropna()
        .unique()
    )
    called_fractions = [
        (missense.predict(pd.DataFrame({"gene": genes, **scores}))["missense_score"] >= 0.5).mean()
        for scores in medians.to_dict("records")
    ]
    assert called_fractions[0] <= 0.01 and called_fractions[1] >= 0.8
