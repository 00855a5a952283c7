"""The first stage: each source as a checked Parquet table."""

import json
import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from digenic_db._io import compute_sha256, format_truncated_list, open_connection, quote_literal
from digenic_db.errors import DigenicError

from . import cache
from .errors import BuildError
from .load import LOADERS, load_source
from .load.labels import TEST_SETS
from .locating import CATALOGUE_FILE
from .sources import Entry, Source, fetch_source, get_source_file

log = logging.getLogger(__name__)

MEMORY_LIMIT = "2GB"  # DuckDB spills to disk above this, which keeps a whole build within 4 GB.
TABLE_FILE, REPORT_FILE = "table.parquet", "report.json"


@dataclass(frozen=True)
class Table:
    """A loaded source. `description` is its entry in the manifest."""

    path: Path
    sha256: str
    description: dict[str, Any]


def open_build_connection() -> duckdb.DuckDBPyConnection:
    """Open an in-memory connection that is limited to MEMORY_LIMIT."""
    connection = open_connection()
    connection.execute(f"SET memory_limit = '{MEMORY_LIMIT}'")
    return connection


def run_script(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    """Execute the file `name` of the sql directory."""
    connection.execute((cache.SQL_DIRECTORY / name).read_text(encoding="utf-8"))


def create_known_pairs(connection: duckdb.DuckDBPyConnection, table_names: Collection[str]) -> None:
    """Create `test_pairs` and `known_pairs` from the label tables, whose names are `table_names`."""
    connection.execute("CREATE TABLE test_pairs (gene_a VARCHAR, gene_b VARCHAR, test_set VARCHAR)")
    for name in TEST_SETS:
        if name in table_names:
            connection.execute(f"INSERT INTO test_pairs SELECT *, '{name}' FROM {name}; DROP TABLE {name}")
    run_script(connection, "known_pairs.sql")


def load_tables(entries: Mapping[str, Entry], cache_directory: Path) -> dict[str, Table]:
    """Fetch and load each source of `entries`. A download that fails to load is removed from the cache."""
    _check_entries(entries)
    tables: dict[str, Table] = {}
    sources: dict[str, Source] = {}
    with open_build_connection() as connection:
        for name, loader in LOADERS.items():
            source_name = loader.source_name or name
            if source_name not in entries:
                continue
            if source_name not in sources:
                download_directory = cache_directory / "downloads"
                sources[source_name] = fetch_source(source_name, entries[source_name], download_directory)
            source = sources[source_name]
            try:
                tables[name] = _load_table(connection, name, source, tables, cache_directory)
            except DigenicError:
                if source.is_download:
                    source.path.unlink()
                raise
            connection.execute(f"CREATE VIEW {name} AS FROM read_parquet({quote_literal(tables[name].path)})")
            if name == "hgnc":
                run_script(connection, "genes.sql")
    return tables


def _check_entries(entries: Mapping[str, Entry]) -> None:
    required_names = [
        name for name, loader in LOADERS.items() if loader.is_required and not loader.source_name
    ]
    if any(name in entries for name in TEST_SETS):
        required_names += TEST_SETS
    if missing_names := [name for name in required_names if name not in entries]:
        descriptions = [f"{name} ({get_source_file(name).patterns[0]})" for name in missing_names]
        raise BuildError(
            f"The source directories lack {format_truncated_list(descriptions, 4)}. "
            f"Add each file under that name, or list it in a {CATALOGUE_FILE}."
        )
    if unknown_names := [name for name in entries if name not in LOADERS]:
        log.warning(
            "Ignored entries of %s that no loader reads: %s.", CATALOGUE_FILE, ", ".join(unknown_names)
        )


def _load_table(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    source: Source,
    tables: Mapping[str, Table],
    cache_directory: Path,
) -> Table:
    def build_table(directory: Path) -> None:
        report = load_source(connection, LOADERS[name], source, directory / TABLE_FILE)
        (directory / REPORT_FILE).write_text(json.dumps(report))

    dependency_digests = [tables[dependency].sha256 for dependency in LOADERS[name].dependencies]
    key = cache.compute_key(source.sha256, source.member, source.min_rows, dependency_digests)
    directory = cache.run_stage(cache_directory, f"load/{name}", key, build_table)
    report = json.loads((directory / REPORT_FILE).read_text())
    description = {"version": source.version, "licence": source.licence, "sha256": source.sha256, **report}
    return Table(directory / TABLE_FILE, compute_sha256(directory / TABLE_FILE), description)
