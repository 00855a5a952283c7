"""Missense training, prediction and evaluation, on synthetic variants and a network of STRING's size.

The paper's code is not available, so the peers are a dense run of the same updates, and scikit-learn's forest.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import digenic_db
from benchmarks.harness import Case
from tests.missense import synthetic_variants

TRAINING_COUNTS = {"small": 600, "usual": 24_000, "large": 240_000}
PREDICTION_COUNTS = {"small": 100, "usual": 1_000_000, "large": 10_000_000}
EDGE_COUNTS = {"small": 1000, "usual": 250_000, "large": 250_000}
SETUP = "from digenic_db import missense; sources = dict(network='network.tsv', diseases='diseases.tsv')"
SOURCES = ("--network", "network.tsv", "--diseases", "diseases.tsv")

DENSE_SCRIPT = """
import numpy, digenic_db
from digenic_db import missense
from digenic_db.missense import factorisation

class Dense(factorisation.VariantGraph):
    def __init__(self, gene, links):
        self.weights = links[gene][:, gene].astype("f4").toarray()
        for members in (numpy.flatnonzero(gene == one) for one in numpy.unique(gene)):
            self.weights[numpy.ix_(members, members)] = 1 / max(len(members) - 1, 1)
        numpy.fill_diagonal(self.weights, 0)
        self.degree = self.weights.sum(axis=1)
    def __matmul__(self, values):
        return self.weights @ values.astype("f4")

factorisation.VariantGraph = Dense
missense.train("training.tsv", "snmtf2", network="network.tsv", diseases="diseases.tsv")
"""
FOREST_SCRIPT = """
import pandas
from sklearn.ensemble import RandomForestClassifier
training, variants = (pandas.read_csv(name, sep="\\t") for name in ("training.tsv", "variants.tsv"))
scores = list(training.columns[-9:])
forest = RandomForestClassifier(min_samples_leaf=5, n_jobs=-1).fit(training[scores], training["label"])
variants.assign(score=forest.predict_proba(variants[scores])[:, 1]).to_csv("out.tsv", sep="\\t", index=False)
"""


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    genes = digenic_db.open().genes["symbol"].tolist()
    digenic_db.write(
        synthetic_variants.create_variants(TRAINING_COUNTS[size], genes[::3]), work / "training.tsv"
    )
    digenic_db.write(
        synthetic_variants.create_variants(PREDICTION_COUNTS[size], genes, seed=1), work / "variants.tsv"
    )
    digenic_db.write(synthetic_variants.create_network(genes, EDGE_COUNTS[size]), work / "network.tsv")
    digenic_db.write(synthetic_variants.create_diseases(genes[::3]), work / "diseases.tsv")
    for method in ("additive", "snmtf2", "snmtf3"):
        has_dense_peer = method == "snmtf2" and size != "large"  # It would need 230 GB.
        yield Case(
            f"missense train, {method}, {TRAINING_COUNTS[size]:,} variants",
            ("missense", "train", "training.tsv", "--method", method, *SOURCES, "-o", f"{method}.model"),
            f"missense.train('training.tsv', '{method}', **sources)",
            SETUP,
            peer=(sys.executable, "-c", DENSE_SCRIPT) if has_dense_peer else (),
            peer_name="with the variant-by-variant matrix",
            target=2,
        )
    yield Case(
        f"missense predict, default, {PREDICTION_COUNTS[size]:,} variants",
        ("missense", "predict", "variants.tsv", "-o", "out.tsv"),
        "missense.predict('variants.tsv')",
        SETUP,
        peer=(sys.executable, "-c", FOREST_SCRIPT) if size != "large" else (),
        peer_name="pandas and a scikit-learn forest",
        target=2,
    )
    for method in ("snmtf2", "snmtf3"):
        yield Case(
            f"missense predict, {method}, {PREDICTION_COUNTS[size]:,} variants",
            ("missense", "predict", "variants.tsv", "--model", f"{method}.model", "-o", "out.tsv"),
            f"missense.predict('variants.tsv', '{method}.model')",
            SETUP,
        )
    yield Case(
        f"missense evaluate, 3 folds, {TRAINING_COUNTS[size]:,} variants",
        ("missense", "evaluate", "training.tsv", "--folds", 3, *SOURCES),
        "missense.evaluate('training.tsv', folds=3, **sources)",
        SETUP,
    )
