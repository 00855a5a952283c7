"""The second stage: the evidence database, which holds the sources, the features and the published pairs."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import duckdb

from digenic_db._io import open_connection, quote_literal
from digenic_db._storage import EVIDENCE_FILE

from . import cache
from .features.declarations import declare_features
from .load import labels, mouse
from .tables import Table, create_known_pairs, open_build_connection, run_script


def open_evidence(path: Path, *, read_only: bool = True) -> duckdb.DuckDBPyConnection:
    """Open the evidence database at `path`."""
    connection = open_build_connection()
    mode = "READ_ONLY" if read_only else "READ_WRITE"
    connection.execute(f"ATTACH {quote_literal(path)} AS evidence ({mode}); USE evidence")
    return connection


def is_feature_source(name: str) -> bool:
    """Return whether features may read the table `name`. Labels and mouse double mutants are outcomes."""
    return name not in labels.LOADERS and name not in mouse.LOADERS


def prepare_features(connection: duckdb.DuckDBPyConnection) -> None:
    """Add the gene tables and the features to a database of source tables and `reporting_papers`."""
    for script in ("genes.sql", "gene_table.sql", "ontologies.sql"):
        run_script(connection, script)
    declare_features(connection)


def build_evidence(tables: Mapping[str, Table], cache_directory: Path) -> Path:
    """Return the path of the evidence database for `tables`. A change of labels alone reuses the features."""
    source_tables = {name: table for name, table in tables.items() if is_feature_source(name)}
    label_tables = {name: table for name, table in tables.items() if not is_feature_source(name)}
    reports = f"read_parquet({quote_literal(tables['olida_combinations'].path)})"
    papers_sql = f"SELECT DISTINCT unnest(papers) AS paper FROM {reports} ORDER BY paper"

    def build_features(directory: Path) -> None:
        with open_evidence(directory / EVIDENCE_FILE, read_only=False) as connection:
            _import_tables(connection, source_tables)
            connection.execute(f"CREATE TABLE reporting_papers AS {papers_sql}")
            prepare_features(connection)
            run_script(connection, "gene_summaries.sql")
            run_script(connection, "link_types.sql")

    def build_labels(directory: Path) -> None:
        shutil.copyfile(features_directory / EVIDENCE_FILE, directory / EVIDENCE_FILE)
        with open_evidence(directory / EVIDENCE_FILE, read_only=False) as connection:
            _import_tables(connection, label_tables)
            create_known_pairs(connection, label_tables)

    papers = open_connection().execute(papers_sql).fetchall()
    features_key = cache.compute_key(_get_digests(source_tables), papers)
    features_directory = cache.run_stage(cache_directory, "features", features_key, build_features)
    labels_key = cache.compute_key(features_key, _get_digests(label_tables))
    return cache.run_stage(cache_directory, "labels", labels_key, build_labels) / EVIDENCE_FILE


def _get_digests(tables: Mapping[str, Table]) -> dict[str, str]:
    return {name: table.sha256 for name, table in tables.items()}


def _import_tables(connection: duckdb.DuckDBPyConnection, tables: Mapping[str, Table]) -> None:
    for name, table in tables.items():
        connection.execute(f"CREATE TABLE {name} AS FROM read_parquet({quote_literal(table.path)})")
