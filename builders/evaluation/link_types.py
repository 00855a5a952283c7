"""How often each link type is a published pair or a measured interaction."""

import duckdb
import numpy as np
import pandas as pd
from scipy.stats import chi2

from digenic_db._query import ReleaseReader
from digenic_db._storage import GENES_FILE, HIGH_SCORES_FILE, LINK_TYPES

from .interactions import KEYS, InteractionSets
from .metrics import format_table

# Each stratum holds about half as many pairs as the one below it.
SCORE_STRATA = (0.67, 0.8, 0.89, 0.94, 0.97, 0.985, 0.992, 0.996, 0.998, 0.999)
CONFIDENT_PAIRS_SQL = "SELECT gene_a, gene_b FROM known_pairs WHERE confidence >= 1 AND NOT dual_diagnosis"
MANUAL_PAIRS_SQL = "SELECT gene_a, gene_b FROM test_pairs WHERE test_set = 'test_manual'"


def format_link_type_tables(
    db: ReleaseReader, connection: duckdb.DuckDBPyConnection, sets: InteractionSets
) -> dict[str, str]:
    """Return the tables of published pairs and of interaction hits by link type."""
    pairs = _read_high_pairs(db)
    pair_counts = pairs["link_type"].value_counts()

    def label_pairs(positives: pd.DataFrame) -> pd.DataFrame:
        table = pairs.merge(positives[KEYS].assign(label=True), "left", on=KEYS)
        return table.assign(label=table["label"].notna())

    confident = label_pairs(connection.sql(CONFIDENT_PAIRS_SQL).df())
    biogrid = sets.other_sets["BioGRID genetic against re-paired"]
    published_columns = {
        "Pairs from 0.5": [f"{pair_counts.get(link_type, 0):,}" for link_type in LINK_TYPES],
        "Confident in OLIDA": _format_ratios(confident, np.zeros(len(pairs))),
        "The same, at equal score": _format_ratios(confident, np.digitize(pairs["score"], SCORE_STRATA)),
        "DIEP's manual pairs": _format_ratios(
            label_pairs(connection.sql(MANUAL_PAIRS_SQL).df()), np.zeros(len(pairs))
        ),
        "BioGRID genetic": _format_ratios(label_pairs(biogrid[biogrid["label"]]), np.zeros(len(pairs))),
    }
    tested_sets = {
        "Flister": sets.screens["Flister"],
        "Five screens, uniform rescoring": sets.screens["Five screens, uniform rescoring"],
        "Mouse: abnormal": sets.other_sets["Mouse: abnormal against normal"],
        "Mouse: a new body system": sets.other_sets["Mouse: a new body system, or none"],
    }
    hit_columns = {
        name: _format_hit_rates(pairs.merge(table[[*KEYS, "label"]])) for name, table in tested_sets.items()
    }
    return {
        "link_types_published": _format_columns(published_columns),
        "link_types_hits": _format_columns(hit_columns),
    }


def _read_high_pairs(db: ReleaseReader) -> pd.DataFrame:
    symbols = pd.read_parquet(db.release.path / GENES_FILE)["symbol"].array
    pairs = pd.read_parquet(db.release.path / HIGH_SCORES_FILE)
    return pairs.assign(gene_a=symbols.take(pairs["id_a"]), gene_b=symbols.take(pairs["id_b"]))


def _format_ratios(table: pd.DataFrame, strata: np.ndarray) -> list[str]:
    """Return observed over expected positives by link type, with an exact Poisson 95% interval."""
    expected_labels = table["label"].groupby(strata).transform("mean")
    cells = []
    for link_type in LINK_TYPES:
        mask = table["link_type"] == link_type
        count = int(table["label"][mask].sum())
        expected_count = expected_labels[mask].sum()
        low, high = np.nan_to_num(chi2.ppf([0.025, 0.975], [2 * count, 2 * count + 2])) / (2 * expected_count)
        cells.append(f"{count}: {count / expected_count:.2f} ({low:.2f} to {high:.2f})")
    return cells


def _format_hit_rates(table: pd.DataFrame) -> list[str]:
    labels_by_type = [table.loc[table["link_type"] == link_type, "label"] for link_type in LINK_TYPES]
    return [f"{labels.mean():.1%} of {len(labels):,}" if len(labels) else "" for labels in labels_by_type]


def _format_columns(columns: dict[str, list[str]]) -> str:
    names = [f"`{link_type}`" for link_type in LINK_TYPES]
    return format_table(["Link type", *columns], list(zip(names, *columns.values(), strict=True)))
