"""Turning the views in sql/features into prepared tables and the `pair_features` macro."""

from dataclasses import dataclass

import duckdb
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from digenic_db._io import track_progress

from .. import cache
from ..errors import BuildError
from ..tables import run_script
from .kinds import KINDS

LATENT_DIMENSIONS = 128
PAIRS_PER_BATCH = 200_000


@dataclass(frozen=True)
class Declaration:
    """A view in sql/features. Its schema is its kind, and its file is its evidence group."""

    name: str
    kind: str
    group: str
    description: str

    @property
    def table(self) -> str:
        return f"_{self.name}"

    @property
    def columns(self) -> dict[str, str]:
        """The features that it gives, with their descriptions."""
        if self.kind != "gene":
            return {self.name: self.description}
        suffixes = {"min": "lower", "max": "higher"}
        return {f"{self.name}_{suffix}": f"{self.description} ({word})" for suffix, word in suffixes.items()}


def declare_features(connection: duckdb.DuckDBPyConnection) -> None:
    """Add the feature views, their prepared tables, `features` and `pair_features` to loaded sources."""
    for schema in (*KINDS, "latent"):
        connection.execute(f"CREATE SCHEMA {schema}")
    run_script(connection, "profiles.sql")
    for name, _, _ in _list_views(connection, ["latent"]):
        _factorise_view(connection, name)

    declared: dict[str, Declaration] = {}
    for path in sorted((cache.SQL_DIRECTORY / "features").glob("*.sql")):
        run_script(connection, f"features/{path.name}")
        for name, kind, description in _list_views(connection, list(KINDS)):
            existing = declared.setdefault(name, Declaration(name, kind, path.stem, description))
            if existing.kind != kind or not description:
                raise BuildError(f"The feature {kind}.{name} needs a unique name and a COMMENT.")

    [(last_id,)] = connection.execute("SELECT max(gene_id) FROM gene_ids").fetchall()
    with track_progress("Preparing features", len(declared)) as advance:
        for feature in declared.values():
            rows = KINDS[feature.kind].prepare_sql.format(
                view=f"{feature.kind}.{feature.name}", last_id=last_id
            )
            connection.execute(f"CREATE TABLE {feature.table} AS FROM ({rows}) ORDER BY gene_id")
            advance()
    feature_table = pd.DataFrame(
        [
            (column, feature.name, feature.kind, feature.group, description, feature.description)
            for feature in declared.values()
            for column, description in feature.columns.items()
        ],
        columns=["feature", "view", "kind", "evidence", "description", "view_description"],
    )
    connection.from_df(feature_table).create("features")
    _create_pair_features_macro(connection, list(declared.values()))


def read_declarations(connection: duckdb.DuckDBPyConnection) -> list[Declaration]:
    """Return the declared features of an evidence database, in the order of their columns."""
    rows = connection.execute("SELECT view, kind, evidence, view_description FROM features").fetchall()
    return [Declaration(*row) for row in dict.fromkeys(rows)]


def get_feature_groups(connection: duckdb.DuckDBPyConnection) -> pd.Series:
    """Return the evidence group of each feature, indexed by feature name."""
    return pd.Series(dict(connection.execute("SELECT feature, evidence FROM features").fetchall()))


def compute_pair_features(connection: duckdb.DuckDBPyConnection, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the features of each row's gene_a and gene_b, as float32 with NaN for unknown."""
    distinct_pairs = pairs[["gene_a", "gene_b"]].drop_duplicates()
    batches = []
    for start in range(0, len(distinct_pairs), PAIRS_PER_BATCH):
        connection.register("_requested_pairs", distinct_pairs.iloc[start : start + PAIRS_PER_BATCH])
        batches.append(connection.sql("FROM pair_features(_requested_pairs)").df())
    features = pairs[["gene_a", "gene_b"]].merge(pd.concat(batches), how="left", on=["gene_a", "gene_b"])
    return features.drop(columns=["gene_a", "gene_b"]).astype(np.float32).set_axis(pairs.index)


def _list_views(connection: duckdb.DuckDBPyConnection, schemas: list[str]) -> list[tuple[str, str, str]]:
    query = (
        "SELECT view_name, schema_name, comment FROM duckdb_views() WHERE schema_name IN ? ORDER BY view_oid"
    )
    return connection.execute(query, [schemas]).fetchall()


def _factorise_view(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    entries = connection.sql(f"SELECT item, term, weight::FLOAT AS weight FROM latent.{name}").df()
    rows, items = pd.factorize(entries["item"], sort=True)
    columns, _ = pd.factorize(entries["term"], sort=True)
    profiles = normalize(sparse.csr_array((entries["weight"], (rows, columns))))
    left_vectors, singular_values, _ = randomized_svd(
        profiles, min(LATENT_DIMENSIONS, *profiles.shape), n_iter=3, random_state=0
    )
    vectors = normalize(left_vectors * singular_values).astype(np.float32)
    connection.from_df(pd.DataFrame({"item": items, "vector": list(vectors)})).create(name)


def _create_pair_features_macro(connection: duckdb.DuckDBPyConnection, declared: list[Declaration]) -> None:
    """Create `pair_features(pairs)`, which gives a row of features for each distinct pair of a table."""
    connection.execute("CREATE TABLE _by_gene AS FROM gene_ids")
    branches, pivoted, selected = [], [], []
    for index, feature in enumerate(declared):
        # A gene's value or, for the other kinds, a flag that the source covers the gene.
        name, value = feature.name, "value" if feature.kind == "gene" else "1"
        connection.execute(
            f"""
            ALTER TABLE _by_gene ADD COLUMN {name} FLOAT;
            UPDATE _by_gene SET {name} = value
            FROM (SELECT DISTINCT gene_id, {value} AS value FROM {feature.table}) AS source
            WHERE source.gene_id = _by_gene.gene_id"""
        )
        if_known = f"CASE WHEN a.{name} + b.{name} IS NOT NULL THEN"
        if feature.kind == "gene":
            for column, function in zip(feature.columns, ("least", "greatest"), strict=True):
                selected.append(f"{if_known} {function}(a.{name}, b.{name}) END AS {column}")
            continue
        values = KINDS[feature.kind].pairs_sql.format(table=feature.table)
        branches.append(
            f"SELECT id_a, id_b, {index} AS n, v::FLOAT AS v FROM ({values}) AS pair_values(id_a, id_b, v)"
        )
        pivoted.append(f"max(v) FILTER (n = {index}) AS {name}")
        selected.append(f"{if_known} coalesce(pivoted.{name}, 0) END AS {name}")
    connection.execute(
        f"""
        CREATE MACRO pair_features(pairs) AS TABLE
        WITH requested AS MATERIALIZED (
            SELECT DISTINCT a.gene_id AS id_a, b.gene_id AS id_b FROM query_table(pairs) AS source
            JOIN gene_ids AS a ON a.gene = source.gene_a JOIN gene_ids AS b ON b.gene = source.gene_b
            WHERE a.gene != b.gene
        ), pivoted AS (
            SELECT id_a, id_b, {", ".join(pivoted)} FROM ({" UNION ALL ".join(branches)}) GROUP BY id_a, id_b
        )
        SELECT a.gene AS gene_a, b.gene AS gene_b, {", ".join(selected)}
        FROM requested LEFT JOIN pivoted USING (id_a, id_b)
        JOIN _by_gene AS a ON a.gene_id = id_a JOIN _by_gene AS b ON b.gene_id = id_b"""
    )
