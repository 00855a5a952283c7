"""The third stage: trains the model, scores every pair, and writes the files that a query reads."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from digenic_db._storage import (
    LINK_TYPES,
    MODEL_FILE,
    load_ensemble,
    round_scores,
    save_release_model,
    write_contributions,
    write_genes,
    write_scores,
)

from . import training
from .evidence import open_evidence
from .features.declarations import compute_pair_features, get_feature_groups
from .features.tiles import TileFeatures
from .gene_table import read_gene_tables
from .models import train_model
from .scoring import LINK_FEATURES, HighPairs, ScoredPairs, score_all_pairs

log = logging.getLogger(__name__)

MANIFEST_ENTRIES_FILE = "manifest_entries.json"
TRAINING_PAIRS_FILE = "training_pairs.parquet"


def write_score_files(
    evidence_path: Path,
    directory: Path,
    model_name: str,
    subset: Sequence[str] | None,
    excluded_pairs: Sequence[training.Pair],
) -> None:
    """Write a release's scores, genes and model into `directory`, with the training pairs and manifest entries."""
    # Closing the connection before the genome-wide pass frees DuckDB's buffers.
    with open_evidence(evidence_path) as connection:
        genes, names = read_gene_tables(connection, subset)
        groups = get_feature_groups(connection)
        [(test_pair_count,)] = connection.execute("SELECT count(*) FROM test_pairs").fetchall()
        pairs = training.build_training_pairs(connection, excluded_pairs)
        log.info("Training on %s published pairs", (pairs["kind"] == "positive").sum())
        model = train_model(model_name, pairs, compute_pair_features(connection, pairs), groups)
        start_time = time.monotonic()
        features = TileFeatures(connection)
    pair_count = len(genes) * (len(genes) - 1) // 2
    log.info("Scoring %s pairs", f"{pair_count:,}")
    scored = score_all_pairs(features, model, genes.pop("gene_id").to_numpy())
    del features
    model_data = {**model.to_dict(), "least_outputs": scored.histogram.compute_min_outputs()}
    save_release_model(model_data, directory / MODEL_FILE)
    entries = _write_pair_files(
        evidence_path, directory, scored, genes["symbol"].tolist(), sorted(set(groups))
    )
    write_genes(directory, genes, names, scored.scores)
    seconds = time.monotonic() - start_time
    log.info(
        "Features, model and Parquet: %.1f s, %s pairs a second", seconds, f"{pair_count / seconds:,.0f}"
    )

    entries["model"] = {
        "name": model_name,
        "seed": training.SEED,
        "training_pairs": pairs["kind"].value_counts().to_dict(),
        "test_pairs_held_out": test_pair_count,
        "also_left_out": sorted(map(sorted, excluded_pairs)),
        "ranked_among": int(scored.histogram.counts.sum()),
        "settings": model.settings,
    }
    (directory / MANIFEST_ENTRIES_FILE).write_text(json.dumps(entries))
    pairs[["gene_a", "gene_b", "kind", "weight"]].to_parquet(directory / TRAINING_PAIRS_FILE)


def _write_pair_files(
    evidence_path: Path, directory: Path, scored: ScoredPairs, symbols: list[str], group_names: list[str]
) -> dict[str, Any]:
    """Write the scores and the contributions, and return their manifest entries."""
    high_pairs = scored.high_pairs
    reasons = _get_reasons(high_pairs, group_names)
    with open_evidence(evidence_path) as connection:
        link_types = _classify_links(connection, high_pairs, pa.array(symbols), reasons)
    round_scores(scored.scores)
    write_scores(
        directory, scored.scores, _create_lookup(high_pairs, reasons), _create_lookup(high_pairs, link_types)
    )
    entries: dict[str, Any] = {"link_types": LINK_TYPES}
    if ensemble := load_ensemble(directory / MODEL_FILE):
        contributions = dict(zip(group_names, high_pairs.contributions.T, strict=True))
        entries["contributions"] = write_contributions(
            directory, high_pairs.ids, contributions, ensemble.baseline
        )
    return entries


def _get_reasons(high_pairs: HighPairs, group_names: list[str]) -> pa.Array:
    """Return the evidence group with the largest contribution for each pair."""
    if not high_pairs.contributions.size:
        return pa.nulls(len(high_pairs.ids), pa.string())
    return pa.array(group_names).take(high_pairs.contributions.argmax(axis=1))


def _classify_links(
    connection: duckdb.DuckDBPyConnection, high_pairs: HighPairs, symbols: pa.Array, reasons: pa.Array
) -> pa.Array:
    # SQL orders NaN above every number, so an unknown value must become NULL.
    features = pa.Table.from_pandas(pd.DataFrame(high_pairs.link_features, columns=LINK_FEATURES))
    columns = {
        "row_index": np.arange(len(reasons)),
        "gene_a": symbols.take(high_pairs.ids[:, 0]),
        "gene_b": symbols.take(high_pairs.ids[:, 1]),
        "reason": reasons,
        **{name: features[name] for name in LINK_FEATURES},
    }
    connection.register("_high_pairs", pa.table(columns))
    result = connection.sql("SELECT link_type FROM classify_links(_high_pairs) ORDER BY row_index")
    link_types = result.to_arrow_table()["link_type"].combine_chunks()
    connection.unregister("_high_pairs")
    return link_types


def _create_lookup(high_pairs: HighPairs, values: pa.Array) -> Callable[[np.ndarray, np.ndarray], pa.Array]:
    """Return a function from the ids of high pairs to their `values`."""

    def compute_keys(ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        return ids_a.astype(np.int64) << 32 | ids_b

    sorted_keys = compute_keys(*high_pairs.ids.T)
    return lambda ids_a, ids_b: values.take(np.searchsorted(sorted_keys, compute_keys(ids_a, ids_b)))
