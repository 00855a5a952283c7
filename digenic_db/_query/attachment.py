"""Defining the views and functions on a user's own DuckDB connection."""

import duckdb

from digenic_db._io import quote_literal
from digenic_db._query import views
from digenic_db._query.reader import ReleaseReader
from digenic_db._query.release_connection import verify_release_files
from digenic_db._query.rows import translate_errors
from digenic_db._query.sql_functions import define_scalar_functions
from digenic_db.errors import InputError


def attach_release(
    db: ReleaseReader, connection: duckdb.DuckDBPyConnection, *, prefix: str = ""
) -> duckdb.DuckDBPyConnection:
    """Define the views and functions of `sql` on your own DuckDB connection, and return it.

    They are temporary, so nothing is written to your database, which may be read-only. `prefix` is put
    before each name, in case you have a table called `scores`, `partners` or `genes`.
    """
    if prefix and not prefix.isidentifier():
        raise InputError(f"`prefix` must be a plain word, got {prefix!r}.")
    verify_release_files(db.release)
    with translate_errors():
        _check_names_are_free(connection, [prefix + name for name in views.PUBLIC_VIEWS])
        connection.execute(views.define_file_views(db.release, db.release.path, "TEMP"))
        connection.execute(views.define_public_views("TEMP", prefix))
        for name in views.PUBLIC_VIEWS:
            connection.execute(f"COMMENT ON VIEW temp.{prefix}{name} IS 'digenic-db'")
        define_scalar_functions(connection, db.connection, "TEMP", prefix)
    return connection


def _check_names_are_free(connection: duckdb.DuckDBPyConnection, names: list[str]) -> None:
    """A temporary view would silently hide the user's table of the same name."""
    conflicts = connection.execute(
        f"""
        SELECT table_name FROM information_schema.tables
        WHERE lower(table_name) IN ({", ".join(quote_literal(name.lower()) for name in names)})
            AND table_catalog IN (current_database(), 'temp') AND table_comment IS DISTINCT FROM 'digenic-db'"""
    ).fetchall()
    if conflicts:
        raise InputError(f"The connection already has a table named {conflicts[0][0]}. Give a `prefix`.")
