import io
from dataclasses import replace
from types import SimpleNamespace

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from digenic_db import InputError, expression
from digenic_db.expression.evaluation import MODELS, Fold, estimate_fold_hubness, iter_gene_folds
from digenic_db.expression.forest import Forest
from digenic_db.expression.hubness import HubnessEstimator
from tests.expression import synthetic_data
from tests.synthetic_release import SYMBOLS

EDGES = synthetic_data.list_edges(SYMBOLS)
OTHER_MATRIX, OTHER_SHEET = synthetic_data.create_study(SYMBOLS, 40, 20, seed=1, prefix="T")


def collect_pairs(table):
    return set(zip(table["gene_a"], table["gene_b"], strict=True))


def collect_positives(labels):
    return collect_pairs(labels.pairs.query("label == 1"))


@pytest.fixture(scope="module")
def other_data(db):
    return expression.read_expression(OTHER_MATRIX, OTHER_SHEET, db=db)


def test_labels_are_known_pairs_and_seeds_neighbours_against_random_pairs(data):
    seeds = ["BBS1", "park2", "GENE20", "nosuchgene"]
    labels = expression.label_pairs(data, seeds, known=[("TTN", "BBS2"), ("BBS2", "TTN")], edges=EDGES)
    expected = {pair for pair in collect_pairs(EDGES) if {"BBS1", "PRKN", "GENE20"} & set(pair)} | {
        ("BBS2", "TTN")
    }
    negatives = collect_pairs(labels.pairs.query("label == 0"))
    assert collect_positives(labels) == expected
    assert len(negatives) == len(expected) == len(labels.pairs) / 2
    assert not negatives & (collect_pairs(EDGES) | expected)
    assert all(a < b for a, b in negatives)


def test_without_a_full_release_our_own_pairs_are_the_interactome(data, db):
    labels = expression.label_pairs(data, ["BBS1", "GJB2"])
    high_pairs = collect_pairs(db.query("score >= 0.9"))
    assert collect_positives(labels) == {pair for pair in high_pairs if {"BBS1", "GJB2"} & set(pair)}
    with pytest.raises(InputError, match="needs a full release"):
        expression.label_pairs(data, ["BBS1"], interactome="huri")


@pytest.mark.parametrize(("name", "top"), [("huri", 0), ("humannet5", 5), ("humannet10", 10), (None, 10)])
def test_a_full_release_gives_huri_and_the_top_of_humannet(data, db, name, top):
    tables = duckdb.connect()
    tables.register("huri", EDGES[:20])
    tables.register("humannet", EDGES[50:].assign(weight=np.linspace(1, 0, 100)))
    full = SimpleNamespace(
        release=SimpleNamespace(is_full=True),
        sql=lambda sql: tables.sql(sql).df(),
        resolve_all=db.resolve_all,
    )
    labels = expression.label_pairs(replace(data, db=full), SYMBOLS, interactome=name)
    assert collect_positives(labels) == collect_pairs(EDGES[:20]) | collect_pairs(EDGES[50 : 50 + top])


def test_the_forest_as_data_equals_scikit_learn():
    rng = np.random.default_rng(0)
    values, new = rng.normal(size=(2, 2100, 6)).round(1)
    fitted = RandomForestClassifier(8, min_samples_leaf=2, random_state=0).fit(
        values, values[:, 0] > new[:, 0]
    )
    assert Forest.from_estimator(fitted).predict(new) == pytest.approx(
        fitted.predict_proba(new)[:, 1], abs=1e-6
    )


def test_a_model_carries_over_to_another_data_set(model, other_data, db):
    scored = expression.predict(other_data, model, interactome="all")
    assert len(scored) == 60 * 59 / 2
    assert scored["expression_score"].is_monotonic_decreasing
    is_edge = [pair in collect_pairs(EDGES) for pair in zip(scored["gene_a"], scored["gene_b"], strict=True)]
    assert roc_auc_score(is_edge, scored["expression_score"]) > 0.95
    assert scored["digenic_score"].tolist() == db.annotate(scored[["gene_a", "gene_b"]])["score"].tolist()
    assert model.importances["feature"][0].startswith("PCC")
    assert model.importances["importance"].sum() == pytest.approx(1, abs=1e-4)


def test_a_prediction_does_not_depend_on_gene_order_or_other_pairs(model, other_data):
    forward = expression.predict(other_data, model, interactome="all")[::7]
    backward = [*zip(forward["gene_b"], forward["gene_a"], strict=True), ("BBS1", "nosuchgene")]
    *scores, unknown = expression.predict(other_data, model, backward)["expression_score"]
    assert scores == forward["expression_score"].tolist()
    assert np.isnan(unknown)


def test_conditions_are_never_crossed_by_a_guess(model, other_data, db):
    def predict_scores(names):
        data = expression.read_expression(OTHER_MATRIX, OTHER_SHEET.replace(names), db=db)
        return expression.predict(data, replace(model, case="T", control="B"), EDGES)

    assert predict_scores({"disease": "T", "control": "B"}).equals(
        expression.predict(other_data, model, EDGES)
    )
    with pytest.raises(InputError, match="Give `case`"):
        predict_scores({"disease": "x", "control": "y"})


def test_saving_and_damage(model, other_data, tmp_path):
    model.save(tmp_path / "model")
    assert expression.predict(other_data, tmp_path / "model").equals(expression.predict(other_data, model))
    for change in ({"children": model.forest.children + 1}, {"feature": model.forest.feature + 100}):
        replace(model, forest=replace(model.forest, **change)).save(tmp_path / "model")
        with pytest.raises(InputError, match="damaged"):
            expression.load(tmp_path / "model")


def test_gene_folds_share_no_gene(data, labels):
    a, b, _ = labels.get_rows(data)
    folds = list(iter_gene_folds(a, b, 0))
    assert len(folds) == 10
    for training, tests, _ in folds:
        seen = np.union1d(a[training], b[training])
        assert len(tests["by_gene"])
        assert not np.isin([a[tests["by_gene"]], b[tests["by_gene"]]], seen).any()


def test_hubness_follows_expression_and_never_a_genes_own_or_held_out_edges():
    rng = np.random.default_rng(0)
    level = rng.normal(size=(200, 1))
    probabilities = np.exp(level[:, 0]) / np.exp(level).sum()
    edges = rng.choice(200, (2, 1500), p=probabilities)
    estimator = HubnessEstimator(level, rng.normal(size=(200, 5)))
    estimate = estimator.estimate_degrees(edges)
    assert stats.spearmanr(estimate, level[:, 0]).statistic > 0.9
    # Only the mean degree moves when a gene gains many edges to itself.
    assert estimator.estimate_degrees(np.hstack([edges, np.full((2, 900), 7)]))[7] == pytest.approx(
        estimate[7], abs=0.05
    )

    a, b = edges[:, :50]
    for fold in (
        Fold(np.arange(0), {"paper": np.arange(50)}),
        Fold(np.arange(0), {"by_gene": np.arange(0)}, a),
    ):
        doubled = np.hstack([edges, [a, b]])
        assert (
            estimate_fold_hubness(estimator, doubled, fold, a, b)
            == estimate_fold_hubness(estimator, edges, fold, a, b)
        ).all()


def test_only_the_papers_folds_reward_memorising_genes(db):
    genes = [f"G{n}x" for n in range(300)]
    noise = pd.DataFrame(
        np.random.default_rng(0).normal(size=(300, 54)), genes, synthetic_data.create_study(genes)[0].columns
    )
    data = expression.read_expression(noise, synthetic_data.create_study(genes)[1], db=db)
    stars = [(genes[n % 20], genes[20 + n]) for n in range(280)] + [
        (genes[n % 19], genes[20 + n]) for n in range(280)
    ]
    table = expression.evaluate(
        data, expression.label_pairs(data, known=stars), models=["random_forest"], trees=10, folds=4
    )
    auc = table.set_index("split")["auc"]
    assert auc["paper"] > 0.85
    assert auc["by_gene"] < 0.68
    assert table.set_index("split").loc["paper", ["shuffled_auc", "permuted_auc"]].min() > 0.85


def test_commands(cli, tmp_path):
    matrix, sheet = synthetic_data.create_study(SYMBOLS)
    matrix.to_csv(tmp_path / "m.csv")
    sheet.to_csv(tmp_path / "s.csv", index=False)
    EDGES.to_csv(tmp_path / "e.csv", index=False)
    (tmp_path / "sets.gmt").write_text("\t".join(["first", "", *SYMBOLS[:12]]))

    def run_command(line):
        result = cli("expression", *line.split(), "m.csv", "--samples", "s.csv", cwd=tmp_path)
        return pd.read_csv(io.StringIO(result.stdout), sep="\t")

    assert run_command("features --pairs e.csv").shape == (150, 24)
    assert len(run_command("train --edges e.csv --paper-features --trees 20 -o model")) == 22
    scored = run_command(
        "predict --model model --pairs e.csv --network n.graphml --gene-sets sets.gmt --enrichment o.csv"
        " --hub-method degree"
    )
    assert scored["expression_score"].mean() > 0.7
    assert sum(dict(nx.read_graphml(tmp_path / "n.graphml").nodes("hub")).values()) == 20
    assert pd.read_csv(tmp_path / "o.csv")["size"].tolist() == [12]
    assert list(run_command("differential --fdr 1 --min-score 0.9 --gene-table g.csv"))[-1] == "link_type"
    assert "BBS1" in pd.read_csv(tmp_path / "g.csv")["gene"].tolist()
    table = run_command("evaluate --edges e.csv --trees 5 --folds 2")
    assert table.loc[0, ["split", "model"]].tolist() == ["by_gene", "random_forest"]
    assert table["model"].tolist() == list(MODELS) * 3
    assert (table["auc"] > 0.7).all()
    assert table.query("split == 'by_gene'")["shuffled_auc"].mean() < 0.62
    assert (table.query("split == 'paper'")["pairs"] == 300).all()
