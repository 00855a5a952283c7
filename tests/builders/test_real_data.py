"""The builders on the real sources and the papers' own vectors, and the bundled release."""

import numpy as np
import pandas as pd
import pytest
from digenic_db._builders.evaluation import reproduction
from digenic_db._builders.evidence import open_evidence
from digenic_db._builders.features.declarations import compute_pair_features
from digenic_db._builders.features.tiles import TileFeatures
from digenic_db._builders.release import BuildPlan, prepare_evidence

import digenic_db
from digenic_db._builders import training
from digenic_db._storage import LINK_TYPES, get_bundled_path, load_ensemble


@pytest.fixture(scope="module")
def real_connection(shared, tmp_path_factory):
    evidence_path, _ = prepare_evidence(BuildPlan([shared / "sources"], tmp_path_factory.mktemp("cache")))
    return open_evidence(evidence_path)


@pytest.fixture(scope="module")
def bundled_db():
    return digenic_db.open(get_bundled_path())


def collect_pairs(frame):
    return {tuple(sorted(pair)) for pair in zip(frame["gene_a"], frame["gene_b"], strict=True)}


def test_published_pairs_match_the_curated_list(real_connection, shared):
    expected = collect_pairs(
        pd.read_csv(shared / "benchmarks/olida_pairs.tsv", sep="\t").query("coding == 1")
    )
    actual = collect_pairs(real_connection.sql("FROM known_pairs WHERE source LIKE '%OLIDA%'").df())
    assert len(actual ^ expected) <= 5  # Such as ALAD-CPO, which the loader reads as CPOX.
    assert ("ALAD", "CPOX") in actual


def test_no_test_pair_is_trained_on(real_connection, shared):
    sets = pd.read_csv(shared / "benchmarks/diep_sets.tsv.gz", sep="\t")
    test_pairs = sets[sets["set"].str.contains("manual|test|dual")]
    manual_pairs = collect_pairs(test_pairs[test_pairs["set"] == "diep_manual"])
    assert len(manual_pairs & collect_pairs(real_connection.sql("FROM known_pairs").df())) == 64
    assert not collect_pairs(test_pairs) & collect_pairs(training.build_training_pairs(real_connection))


def test_tiles_sql_and_the_bundled_scores_agree(real_connection, bundled_db):
    features = TileFeatures(real_connection)
    genes = np.array(["BBS1", "BBS2", "GJB2", "GJB6", "MYH7", "UGT1A1", *bundled_db.genes["symbol"][7::400]])
    rows, columns = np.triu_indices(len(genes), 1)
    values = compute_pair_features(
        real_connection, pd.DataFrame({"gene_a": genes[rows], "gene_b": genes[columns]})
    )
    block = features.get_block(bundled_db.get_gene_ids(genes))
    np.testing.assert_array_equal(features.compute_tile(block, block)[:, rows, columns].T, values)

    model = load_ensemble(get_bundled_path() / "model.json.gz")
    expected = model.convert_to_scores(model.predict(values[model.features].to_numpy()))
    actual = bundled_db.score_matrix(genes)[rows, columns]
    # Stored scores are rounded down, and another processor's SVD differs in the last digits.
    assert np.all(actual < expected + 0.01)
    assert np.all(actual > expected - np.where(expected < 0.21, 0.11, 0.02))


def test_the_bundled_release_explains_every_pair_from_half(bundled_db):
    directory = bundled_db.release.path
    assert sum(path.stat().st_size for path in directory.rglob("*")) <= 45e6
    pairs = pd.read_parquet(directory / "scores/high.parquet").sort_values(
        ["id_a", "id_b"], ignore_index=True
    )
    contributions = pd.read_parquet(directory / "contributions.parquet")
    np.testing.assert_array_equal(contributions[["id_a", "id_b"]], pairs[["id_a", "id_b"]])
    groups = contributions.drop(columns=["id_a", "id_b"])
    reason_values = groups.to_numpy()[pairs.index, groups.columns.get_indexer(pairs["reason"])]
    np.testing.assert_array_equal(reason_values, groups.max(axis=1))
    assert set(pairs["link_type"].unique()) == set(LINK_TYPES)
    assert bundled_db.explain("UGT1A1", "UGT1A6").locus == "UGT1A"


def test_dieps_published_results_are_reproduced(shared):
    directory = shared / "benchmarks/diep"
    assert reproduction.count_diep_calls(reproduction.rebuild_published_diep(directory), directory) == [
        57,
        229,
        24,
    ]


def test_digepreds_published_precision_is_reproduced(shared):
    precisions, _ = reproduction.evaluate_digepred(shared / "benchmarks/digepred")
    assert precisions == pytest.approx(reproduction.DIGEPRED_PUBLISHED, abs=0.04)
