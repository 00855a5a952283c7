"""The false positive rate and the power of `enrich` on the bundled release."""

import shutil

import numpy as np
import pandas as pd
import pytest

import digenic_db
from digenic_db._storage import get_bundled_path, write_manifest
from digenic_db.enrichment import enrich
from digenic_db.enrichment.covariates import SUMMARY_COLUMNS

SET_COUNT, SET_SIZE = 40, 60
DISEASE_GENES = [
    "BBS1",
    "BBS2",
    "BBS4",
    "BBS5",
    "BBS7",
    "BBS9",
    "BBS10",
    "BBS12",
    "MKKS",
    "ARL6",
    "TTC8",
    "MKS1",
]


@pytest.fixture(scope="module")
def bundled_db():
    return digenic_db.open(get_bundled_path())


@pytest.fixture(scope="module")
def sets(bundled_db):
    rng = np.random.default_rng(0)
    genes = bundled_db.genes.dropna(subset=["start_grch38", "log_coding_length", "expression_pc1"])
    genes = genes.sort_values(["chromosome_grch38", "start_grch38"])
    weights_by_kind = {
        "papers": np.expm1(genes["log_papers"]),
        "length": np.exp(2 * genes["log_coding_length"]),
        "expression": (genes["expression_pc2"].rank(pct=True) > 0.9).astype(float),
    }
    symbols = genes["symbol"].to_numpy()
    sets = {}
    for index in range(SET_COUNT):
        for kind, weights in weights_by_kind.items():
            sets[f"{kind} {index}"] = rng.choice(symbols, SET_SIZE, replace=False, p=weights / weights.sum())
        sets[f"neighbours {index}"] = symbols[rng.integers(len(symbols) - SET_SIZE) :][:SET_SIZE]
        sets[f"disease {index}"] = [*DISEASE_GENES, *rng.choice(symbols, SET_SIZE - len(DISEASE_GENES))]
    return sets


def test_confounded_sets_are_not_called_and_disease_sets_are(bundled_db, sets):
    results = enrich(bundled_db, sets, permutations=99, fisher=True)
    kinds = results["set"].str.split().str[0]
    called_counts = (results["p_value"] <= 0.05).groupby(kinds).sum()
    assert called_counts.pop("disease") == SET_COUNT
    assert called_counts.max() <= 4
    assert (results["fisher_p"] <= 0.05).groupby(kinds).mean()["papers"] > 0.9
    neighbours = results[kinds == "neighbours"]
    assert neighbours["high_nearby"].sum() > 0.8 * neighbours["high_within"].sum()


def test_a_release_without_summaries_takes_them_from_the_bundled_one(bundled_db, sets, tmp_path):
    directory = shutil.copytree(get_bundled_path(), tmp_path / "release")
    genes = pd.read_parquet(directory / "genes.parquet")
    genes.drop(columns=genes.filter(regex=SUMMARY_COLUMNS).columns).to_parquet(directory / "genes.parquet")
    write_manifest(directory, "without-summaries")
    paper_sets = {name: sets[name] for name in ("papers 0", "papers 1")}
    pd.testing.assert_frame_equal(
        enrich(digenic_db.open(directory), paper_sets), enrich(bundled_db, paper_sets)
    )


def test_a_background_removes_the_signal_of_the_assay(bundled_db):
    """Genes drawn at random from a gene panel are related to each other, but no more than the panel's are."""
    panel = sorted(
        {gene for seed in ("BBS1", "GJB2", "MYH7") for gene in bundled_db.partners(seed, top=80)["partner"]}
    )
    rng = np.random.default_rng(0)
    panel_sets = {index: rng.choice(panel, 25, replace=False) for index in range(SET_COUNT)}
    assert (enrich(bundled_db, panel_sets, permutations=99)["p_value"] <= 0.05).mean() > 0.7
    assert (enrich(bundled_db, panel_sets, permutations=99, background=panel)["p_value"] <= 0.05).sum() <= 4
