"""Making a user's files, databases and in-memory tables available to SQL."""

import glob
import os
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from digenic_db import _io
from digenic_db._io import expand_path, format_truncated_list, quote_identifier, quote_literal, read_signature
from digenic_db._query.views import escape_glob
from digenic_db.errors import InputError

MAX_LOADED_PARQUET_BYTES = 64 << 20  # Larger files are scanned in place.
SIDECAR_SUFFIXES = (".tbi", ".csi", ".crc", ".md5", ".log", ".md")
# A fixed list, so that a file is read the same way whatever the statement says.
LIKELY_COLUMNS = ("sample", "patient", "gene", "symbol", "gene_a", "gene_b", "chrom", "chr", "pos")

# Returns the table of a file in a format that a higher layer reads, or None for any other file.
type FileReader = Callable[[Path], Any]


@dataclass
class UserTable:
    """A table that has been defined on a connection."""

    name: str
    input_paths: list[Path] = field(default_factory=list)
    scanned_paths: list[Path] = field(default_factory=list)  # Files that the statement itself reads.
    irregular_columns: dict[str, str] = field(default_factory=dict)


def define_user_table(
    connection: duckdb.DuckDBPyConnection, name: str, source: Any, read_other_format: FileReader
) -> UserTable:
    """Define `name` from a path, glob, directory or `DATABASE:TABLE`, or from a table in memory."""
    if not isinstance(source, str | os.PathLike):
        _load_table(connection, name, _convert_to_arrow(source))
        return UserTable(name)
    path, database_table = _split_table_suffix(os.fspath(source))
    is_collection = path.is_dir() or (not path.exists() and glob.has_magic(str(path)))
    paths = _list_files(path) if is_collection else [_io.require_file(path)]
    signature = b"" if is_collection else read_signature(paths[0], 16)
    if signature[8:12] == b"DUCK":
        _attach_duckdb_table(connection, name, paths[0], database_table)
        return UserTable(name, paths)
    if signature == b"SQLite format 3\0":
        _load_table(connection, name, _read_sqlite_table(name, paths[0], database_table))
        return UserTable(name, paths)
    if database_table:
        raise InputError(f"{path} is not a DuckDB or SQLite database, so it has no table {database_table}.")
    if all(map(_io.is_parquet, paths)):
        return _define_parquet_table(connection, name, paths, is_collection)
    tables = [_read_file(file, read_other_format) for file in paths]
    typed = _io.infer_arrow_types(
        _concatenate_tables(tables, paths) if is_collection else tables[0], ["filename"]
    )
    _load_table(connection, name, typed.table)
    return UserTable(name, paths, irregular_columns=typed.irregular_columns)


def _split_table_suffix(source: str) -> tuple[Path, str | None]:
    database, _, table = source.rpartition(":")
    if database and not expand_path(source).exists() and expand_path(database).is_file():
        return expand_path(database), table
    return expand_path(source), None


def _list_files(pattern: Path) -> list[Path]:
    """The data files under a directory, or those that match a glob."""
    matches = pattern.rglob("*") if pattern.is_dir() else map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207
    paths = [
        path
        for path in sorted(matches)
        if path.is_file()
        and not path.name.startswith((".", "_", "~$"))
        and path.suffix not in SIDECAR_SUFFIXES
    ]
    if not paths:
        raise InputError(f"{pattern} holds or matches no file.")
    return paths


def _convert_to_arrow(source: Any) -> Any:
    """An object with Arrow's stream interface. Its own query, if it has one, runs before ours."""
    if isinstance(source, duckdb.DuckDBPyRelation):
        return source.to_arrow_table()
    if type(source).__module__.startswith("pandas"):
        return _io.convert_frame(_io.read_table(source))
    if isinstance(source, _io.TableSource):
        return pa.Table.from_batches(source.batches())
    source = source.collect() if hasattr(source, "collect") else source  # A polars LazyFrame.
    if hasattr(source, "to_table"):  # An Arrow dataset.
        return source.to_table()
    if not hasattr(source, "__arrow_c_stream__"):
        raise InputError(
            f"A table must be a path or a pandas, polars, Arrow or DuckDB table, got {type(source).__name__}."
        )
    return pa.table(source)


def _load_table(connection: duckdb.DuckDBPyConnection, name: str, table: pa.Table) -> None:
    """Copy into a real table, whose statistics let DuckDB order joins."""
    fields = [item.with_type(pa.string()) if pa.types.is_null(item.type) else item for item in table.schema]
    connection.register("_loading", table if fields == list(table.schema) else table.cast(pa.schema(fields)))
    connection.execute(f"CREATE TABLE {quote_identifier(name)} AS FROM _loading")
    connection.unregister("_loading")


def _read_file(path: Path, read_other_format: FileReader) -> pa.Table:
    if (frame := read_other_format(path)) is not None:
        table = _io.convert_frame(frame)
        # Plain strings are left as they are; only large ones go through type inference.
        return table.cast(
            pa.schema(
                item.with_type(pa.string()) if pa.types.is_large_string(item.type) else item
                for item in table.schema
            )
        )
    if _io.is_parquet(path):
        raise InputError(
            f"{path} is Parquet, but other files of its table are not. Select one kind with a glob."
        )
    return _io.read_text_table(path, expect=LIKELY_COLUMNS)


def _concatenate_tables(tables: list[pa.Table], paths: list[Path]) -> pa.Table:
    """Match columns by name, ignoring case and punctuation, and add each row's `filename`."""
    name_by_key: dict[str, str] = {}
    labelled_tables: list[pa.Table] = []
    for table, path in zip(tables, paths, strict=True):
        names = [name_by_key.setdefault(_io.normalize_column_name(name), name) for name in table.column_names]
        if "filename" in name_by_key:
            raise InputError(
                f"{path} has a column named filename, which a table of several files adds itself."
            )
        if set(names).isdisjoint(labelled_tables[0].column_names if labelled_tables else names):
            raise InputError(f"{path} shares no column with {paths[0]}. Each file needs a header.")
        names = names if len(set(names)) == len(names) else table.column_names
        labelled_tables.append(
            table.rename_columns(names).append_column("filename", pa.repeat(str(path), len(table)))
        )
    return pa.concat_tables(labelled_tables, promote_options="default")


def _define_parquet_table(
    connection: duckdb.DuckDBPyConnection, name: str, paths: list[Path], is_collection: bool
) -> UserTable:
    """Partition values stay text, so that 007 and 7 remain distinct."""
    is_partitioned = is_collection and all(re.fullmatch(r"[^=]+=.*", path.parent.name) for path in paths)
    files = ", ".join(quote_literal(escape_glob(path)) for path in paths)
    scan = f"""
        FROM read_parquet([{files}], filename = {is_collection}, union_by_name = {not is_partitioned},
            hive_partitioning = {is_partitioned}, hive_types_autocast = false)"""
    is_loaded = not is_partitioned and sum(path.stat().st_size for path in paths) <= MAX_LOADED_PARQUET_BYTES
    connection.execute(f"CREATE {'TABLE' if is_loaded else 'VIEW'} {quote_identifier(name)} AS {scan}")
    return UserTable(name, paths, scanned_paths=[] if is_loaded else paths)


def _choose_database_table(name: str, path: Path, requested: str | None, available: list[str]) -> str:
    """The requested table, or else the one called `name`, or else the only one."""
    by_lower_name = {table.lower(): table for table in available}
    if table := by_lower_name.get((requested or name).lower()):
        return table
    if len(available) == 1 and not requested:
        return available[0]
    raise InputError(
        f"Name a table of {path} as {path}:TABLE. Its tables: {format_truncated_list(available) or 'none'}."
    )


def _attach_duckdb_table(
    connection: duckdb.DuckDBPyConnection, name: str, path: Path, requested: str | None
) -> None:
    alias = f"_database_{name}"
    connection.execute(f"ATTACH {quote_literal(path)} AS {quote_identifier(alias)} (READ_ONLY)")
    rows = connection.execute(
        f"SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = {quote_literal(alias)}"
    ).fetchall()
    tables = {
        table if schema == "main" else f"{schema}.{table}": (alias, schema, table) for schema, table in rows
    }
    parts = tables[_choose_database_table(name, path, requested, list(tables))]
    connection.execute(
        f"CREATE TABLE {quote_identifier(name)} AS FROM {'.'.join(map(quote_identifier, parts))}"
    )
    connection.execute(f"DETACH {quote_identifier(alias)}")


def _read_sqlite_table(name: str, path: Path, requested: str | None) -> pa.Table:
    import sqlite3

    import pandas as pd

    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            rows = database.execute(
                "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
            )
            table = _choose_database_table(name, path, requested, [table for (table,) in rows])
            frame = pd.read_sql_query(
                f"SELECT * FROM {quote_identifier(table)}", database, coerce_float=False, dtype=object
            )
    except (sqlite3.Error, pd.errors.DatabaseError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    return _io.convert_frame(frame)
