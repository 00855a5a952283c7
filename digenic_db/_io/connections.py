"""In-memory DuckDB connections, and quoting for their SQL."""

import os

import duckdb

from digenic_db._io.files import get_temporary_directory
from digenic_db._io.process import register_interruptible


def quote_literal(value: object) -> str:
    """A value as a SQL string. Small look-ups use this because binding a parameter imports pandas."""
    return "'" + str(value).replace("\0", " ").replace("'", "''") + "'"


def quote_identifier(name: object) -> str:
    """A name as a quoted SQL identifier."""
    return '"' + str(name).replace('"', '""') + '"'


def open_connection() -> duckdb.DuckDBPyConnection:
    """An in-memory connection that loads no extensions, sees no Python variables and spills privately."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(get_temporary_directory() / f"spill-{os.urandom(8).hex()}"),
        }
    )
    connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
    register_interruptible(connection)
    return connection


def summarize_error(error: Exception) -> str:
    """The line of a DuckDB error that names its cause."""
    return str(error).strip().split("\n")[0][:300]
