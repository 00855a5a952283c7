"""The evaluation's metrics, splits and guards."""

import numpy as np
import pandas as pd
import pytest
from digenic_db._builders.errors import BuildError
from digenic_db._builders.evaluation import leakage, metrics, published, splits
from digenic_db._builders.evidence import open_evidence
from digenic_db._builders.features.declarations import compute_pair_features
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

import digenic_db
from digenic_db._builders import training
from tests.builders.synthetic_sources import MANUAL, PUBLISHED, WITHIN_MODULE_PAIRS


@given(*[st.lists(st.integers(0, 6), min_size=1, max_size=30)] * 2)
def test_metrics_equal_scikit_learns(positives, negatives):
    labels = [1] * len(positives) + [0] * len(negatives)
    for metric, reference in (
        (metrics.compute_average_precision, average_precision_score),
        (metrics.compute_roc_auc, roc_auc_score),
    ):
        assert metric(np.array(positives), np.array(negatives)) == pytest.approx(
            reference(labels, positives + negatives)
        )


def test_folds_share_no_gene_or_pair_with_training(connection):
    pairs = training.build_training_pairs(connection)
    for fold in splits.split_by_gene(connection, pairs):
        positives = fold.test_pairs[fold.test_pairs["kind"] == "positive"]
        training_genes = pairs.loc[fold.train_mask, ["gene_a", "gene_b"]]
        assert len(positives)
        assert not training_genes.isin({*positives["gene_a"], *positives["gene_b"]}).any(axis=None)
        assert training_genes.merge(fold.test_pairs).empty


def test_an_evaluation_refuses_pairs_that_were_trained_on(full_release, connection, tmp_path):
    training_pairs = connection.sql("SELECT gene_a, gene_b FROM training_pairs").fetchall()

    def read_sets(pairs):
        table = pd.DataFrame(pairs, columns=["gene_b", "gene_a"]).assign(
            set=published.MANUAL, tool="DIEP", score=1
        )
        table.to_csv(tmp_path / "peer_scores.tsv.gz", sep="\t")
        return published.PublishedSets.read(tmp_path, digenic_db.open(full_release), training_pairs)

    assert read_sets(MANUAL).count_pairs(published.MANUAL) == len(MANUAL)
    with pytest.raises(BuildError, match="trained on 1 pairs"):
        read_sets([*MANUAL, PUBLISHED[2]])


def test_removing_the_test_pairs_papers_removes_their_cocitation(full_release, connection, tmp_path):
    test_pairs = pd.DataFrame(MANUAL, columns=["gene_a", "gene_b"])
    assert compute_pair_features(connection, test_pairs)["cocitation"].sum() > 0
    statement = leakage.REMOVALS["papers that name both genes of any test pair"]
    with open_evidence(tmp_path / "evidence.duckdb", read_only=False) as copy:
        leakage.recompute_features(copy, full_release / "evidence.duckdb", statement)
        assert compute_pair_features(copy, test_pairs)["cocitation"].sum() == 0
        other_pairs = pd.DataFrame(WITHIN_MODULE_PAIRS, columns=["gene_a", "gene_b"])
        assert compute_pair_features(copy, other_pairs)["cocitation"].sum() > 0
