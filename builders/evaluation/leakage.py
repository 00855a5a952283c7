"""Accuracy on the published test sets when the literature that could have reported them is removed."""

import logging
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from digenic_db._io import quote_literal
from digenic_db._storage import EVIDENCE_FILE

from .. import training
from ..evidence import is_feature_source, open_evidence, prepare_features
from ..features.declarations import compute_pair_features, get_feature_groups
from ..load import LOADERS
from ..models import ensemble
from .metrics import format_table
from .published import RANKING_HEADER, PublishedSets
from .splits import SEED

log = logging.getLogger(__name__)

THRESHOLD_SAMPLE_SIZE = 50_000
# Each statement removes rows from copies of the source tables, from which every feature is then recomputed.
REMOVALS = {
    "papers that name both genes of any test pair": """
        DELETE FROM gene2pubmed WHERE paper IN (
            SELECT paper FROM original.test_pairs JOIN gene2pubmed AS a ON a.gene = gene_a
            SEMI JOIN gene2pubmed AS b ON b.gene = gene_b AND b.paper = a.paper
        )""",
    "all papers": "DELETE FROM gene2pubmed",
    "all papers, and STRING's networks": """
        DELETE FROM gene2pubmed; DELETE FROM string_links; DELETE FROM string_physical""",
}


def format_leakage_table(evidence_path: Path, sets: PublishedSets) -> str:
    """Retrain the model after each of REMOVALS, and return its metrics on `sets`."""
    with open_evidence(evidence_path) as connection:
        pairs = training.build_training_pairs(connection)
        random_pairs = training.sample_negatives(connection, pairs, {"random": THRESHOLD_SAMPLE_SIZE}, SEED)
        rows = [["nothing", *_evaluate_features(connection, pairs, random_pairs, sets)]]
    for label, statement in REMOVALS.items():
        log.info("Recomputing the features without %s", label)
        with (
            tempfile.TemporaryDirectory() as directory,
            open_evidence(Path(directory) / EVIDENCE_FILE, read_only=False) as connection,
        ):
            recompute_features(connection, evidence_path, statement)
            rows.append([label, *_evaluate_features(connection, pairs, random_pairs, sets)])
    return format_table(
        ["Left out", "Found of 64, in the top 1%", "False positives on Test, there", *RANKING_HEADER], rows
    )


def recompute_features(connection: duckdb.DuckDBPyConnection, evidence_path: Path, statement: str) -> None:
    """Copy the source tables of `evidence_path` into an empty database, run `statement`, and add the features."""
    connection.execute(f"ATTACH {quote_literal(evidence_path)} AS original (READ_ONLY)")
    for name in (*filter(is_feature_source, LOADERS), "reporting_papers"):
        connection.execute(f"CREATE TABLE {name} AS FROM original.{name}")
    connection.execute(statement)
    connection.execute("DETACH original")
    prepare_features(connection)


def _evaluate_features(
    connection: duckdb.DuckDBPyConnection,
    pairs: pd.DataFrame,
    random_pairs: pd.DataFrame,
    sets: PublishedSets,
) -> list[str]:
    model = ensemble.train_model(
        pairs, compute_pair_features(connection, pairs), get_feature_groups(connection)
    )
    test_outputs, random_outputs = (
        model.predict(compute_pair_features(connection, table).to_numpy().T)
        for table in (sets.pairs, random_pairs)
    )
    retrained_sets = PublishedSets(sets.pairs.assign(output=test_outputs))
    threshold = float(np.quantile(random_outputs, 0.99))
    return [
        *retrained_sets.format_threshold_cells("output", threshold),
        *retrained_sets.format_ranking_cells("output"),
    ]
