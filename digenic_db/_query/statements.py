"""Running a user's SELECT over the release and their own tables.

Nothing can be written, by construction. The statement is bound as a subquery, where DuckDB allows no COPY or
data-modifying clause at any depth. It can call only table functions that produce rows, and its connection can
open no file but those of its tables.
"""

import logging
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import duckdb

from digenic_db._io import INPUTS_KEY, quote_identifier, quote_literal, track_progress
from digenic_db._query import syntax, views
from digenic_db._query.gene_names import log_notes, resolve_names
from digenic_db._query.planning import specialize_views
from digenic_db._query.release_connection import (
    ReleaseConnection,
    lock_connection,
    open_release_connection,
    verify_release_files,
)
from digenic_db._query.rows import Rows, translate_errors
from digenic_db._query.sql_functions import SCALAR_FUNCTIONS, define_scalar_functions
from digenic_db._query.syntax import Node
from digenic_db._storage import Release, find_reference_files
from digenic_db.errors import QueryError

if TYPE_CHECKING:
    from digenic_db._query.user_tables import FileReader, UserTable

log = logging.getLogger(__name__)

type Parameters = Mapping[str, Any] | Sequence[Any] | None

RESERVED_NAMES = (*views.PUBLIC_VIEWS, "gene_names")
TEXT_FUNCTIONS = re.compile(
    r"regexp_\w+|replace|split_part|string_split|str_split|contains|starts_with|[lr]?trim|nullif|count|!?~~\*?"
)
PROGRESS_DELAY_SECONDS = 2


def open_sql_connection(release: Release) -> duckdb.DuckDBPyConnection:
    """A new, unlocked database with the public views and a full release's evidence."""
    connection = open_release_connection(release, with_evidence=True)
    connection.execute(views.define_public_views() + "CREATE VIEW gene_names AS FROM _gene_names")
    return connection


def prepare_statement(
    source: ReleaseConnection,
    statement: str,
    tables: Mapping[str, Any],
    parameters: Parameters,
    memory_limit: str | None,
    read_other_format: FileReader,
) -> Rows:
    """Load the tables, and return the statement's rows. See `ReleaseReader.sql`."""
    connection = open_sql_connection(source.release)

    def describe_tables() -> str:
        return _describe_tables(connection, [*views.PUBLIC_VIEWS, *tables])

    with translate_errors():
        tree = syntax.parse_select(connection, statement)
        connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
        if memory_limit:
            connection.execute(f"SET memory_limit = {quote_literal(memory_limit)}")
        user_tables = _define_tables(connection, tables, read_other_format)
        _define_known_pairs(connection, source.release, tree, tables)
        if syntax.collect_function_names(tree) & SCALAR_FUNCTIONS:
            define_scalar_functions(connection, source)
    lock_connection(
        connection, source.release, [path for table in user_tables for path in table.scanned_paths]
    )
    with translate_errors(describe_tables):
        columns = {
            name.lower(): [column.lower() for column in _list_columns(connection, name)] for name in tables
        }
        for table in user_tables:
            _check_irregular_columns(table, tree)
            _warn_of_unmatched_genes(connection, table.name, columns[table.name.lower()], tree)
        _warn_of_ordered_columns(tree)
        specialize_views(connection, tree, columns, _index_parameters(parameters))
        subquery = f"FROM ({_remove_semicolons(statement)}\n)"
    return Rows(
        lambda: [connection.sql(subquery, params=parameters or None)],
        describe_tables,
        check_source=lambda: verify_release_files(source.release),
        track_reading=lambda: _track_query_progress(connection),
        attrs={INPUTS_KEY: [str(path.resolve()) for table in user_tables for path in table.input_paths]},
    )


def _remove_semicolons(statement: str) -> str:
    """A single statement without the semicolons around it. Those in strings and comments are not tokens."""
    content = bytearray(statement.encode())
    for offset, _ in duckdb.tokenize(statement):
        if content[offset : offset + 1] == b";":
            content[offset : offset + 1] = b" "
    return content.decode()


def _index_parameters(parameters: Parameters) -> Mapping[str, object]:
    if isinstance(parameters, Mapping):
        return parameters
    return {str(number): value for number, value in enumerate(parameters or (), start=1)}


def _define_tables(
    connection: duckdb.DuckDBPyConnection, tables: Mapping[str, Any], read_other_format: FileReader
) -> list[UserTable]:
    used_names = set(RESERVED_NAMES)
    user_tables = []
    for name, table in tables.items():
        from digenic_db._query.user_tables import define_user_table  # Imports Arrow.

        if not name.isidentifier() or name.startswith("_") or name.lower() in used_names:
            raise QueryError(f"{name!r} cannot name a table: it is taken, or is not a plain word.")
        used_names.add(name.lower())
        user_tables.append(define_user_table(connection, name, table, read_other_format))
    return user_tables


def _define_known_pairs(
    connection: duckdb.DuckDBPyConnection, release: Release, tree: Node, tables: Mapping[str, Any]
) -> None:
    """A full release has its own `known_pairs`; any other takes that of the reference data."""
    if (
        "known_pairs" in syntax.collect_table_names(tree) - set(map(str.lower, tables))
        and not release.is_full
    ):
        for path in find_reference_files("known_pairs", "known_pairs.parquet")[:1]:
            connection.execute(
                f"CREATE TABLE known_pairs AS FROM read_parquet({quote_literal(views.escape_glob(path))})"
            )


def _list_columns(connection: duckdb.DuckDBPyConnection, table: str) -> list[str]:
    return connection.sql(f"FROM {quote_identifier(table)}").columns


def _describe_tables(connection: duckdb.DuckDBPyConnection, tables: list[str]) -> str:
    descriptions = [f"{name}({', '.join(_list_columns(connection, name)[:13])})" for name in tables]
    return "Tables: " + "; ".join(descriptions) + "."


def _check_irregular_columns(table: UserTable, tree: Node) -> None:
    """Refuse to compare, sort or aggregate a column of numbers that one odd value has made text."""
    if not table.irregular_columns:
        return
    nodes = list(syntax.iter_nodes(tree))
    uses_as_text = [item for item in tree.get("select_list", ()) if not (tree["modifiers"] or item["alias"])]
    for node in nodes:
        if node.get("class") == "CAST":
            uses_as_text.append(node["child"])
        elif TEXT_FUNCTIONS.fullmatch(syntax.get_function_name(node) or ""):
            uses_as_text += syntax.list_arguments(node)
        elif node.get("type") in ("COMPARE_EQUAL", "COMPARE_NOTEQUAL"):
            uses_as_text += [node["left"], node["right"]]
    text_use_ids = set(map(id, uses_as_text))
    for column, example in table.irregular_columns.items():
        message = f"Column {column} of {table.name} is mostly numbers, but holds {example!r}, so it is text."
        if any(
            syntax.get_column_name(node) == column.lower() and id(node) not in text_use_ids for node in nodes
        ):
            raise QueryError(
                f"{message} Correct the value, or write TRY_CAST({quote_identifier(column)} AS DOUBLE)."
            )
        log.info("%s", message)


def _warn_of_unmatched_genes(
    connection: duckdb.DuckDBPyConnection, table: str, columns: list[str], tree: Node
) -> None:
    """Log the names that `find_gene_pairs` leaves out, and those that a plain join to a view would lose."""
    functions = syntax.collect_function_names(tree)
    referenced_names = syntax.collect_column_names(tree) | {
        name.lower() for node in syntax.iter_nodes(tree) for name in node.get("using_columns", ())
    }
    finds_pairs = "find_gene_pairs" in functions and table.lower() in referenced_names
    joins_views = not functions & SCALAR_FUNCTIONS and syntax.collect_table_names(tree).intersection(
        views.PUBLIC_VIEWS
    )
    for column in columns:
        is_joined = joins_views and column in referenced_names and re.search("gene|symbol|partner", column)
        if not (is_joined or (finds_pairs and column == "gene")):
            continue
        names = f"SELECT DISTINCT {quote_identifier(column)}::VARCHAR FROM {quote_identifier(table)}"
        rows = connection.execute(f"{names} EXCEPT SELECT symbol FROM _genes ORDER BY 1").fetchall()
        resolutions = resolve_names(connection, (name for (name,) in rows)).values() if rows else ()
        if finds_pairs and (unscored := [resolution for resolution in resolutions if not resolution.gene]):
            log.warning(
                "find_gene_pairs leaves out %d names in %s, which have no scores:", len(unscored), table
            )
            log_notes(unscored)
        if is_joined and (renamed := [item for item in resolutions if item.gene and not item.name.isdigit()]):
            log.warning(
                "%s.%s names %d genes by other than their approved symbol (%s for %s), and a join would "
                "lose them. Join on resolve_gene(%s).",
                *(table, column, len(renamed), renamed[0].name, renamed[0].gene, column),
            )


def _warn_of_ordered_columns(tree: Node) -> None:
    """`scores` holds each pair once, so a join or filter on one of its gene columns misses the other order."""
    if "scores" not in syntax.collect_table_names(tree):
        return
    nodes = list(syntax.iter_nodes(tree))
    operands = [
        node[side] for node in nodes if node.get("type") == "COMPARE_EQUAL" for side in ("left", "right")
    ]
    names = {
        *map(syntax.get_column_name, operands),
        *(name for node in nodes for name in node.get("using_columns", ())),
    }
    handles_order = syntax.collect_function_names(tree) & {"least", "greatest"} or any(
        node.get("type") == "CONJUNCTION_OR" for node in nodes
    )
    if names & {"gene_a", "gene_b"} and not handles_order:
        log.warning("scores holds each pair once, with gene_a < gene_b. To match either order, use partners.")


@contextmanager
def _track_query_progress(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Show the progress of a query that runs longer than PROGRESS_DELAY_SECONDS."""
    finished = threading.Event()

    def poll_progress() -> None:
        if finished.wait(PROGRESS_DELAY_SECONDS):
            return
        reported_percent = 0.0
        with track_progress("Running the query", 100) as advance:
            while not finished.wait(0.25):
                increment = max(connection.query_progress() - reported_percent, 0)
                advance(increment)
                reported_percent += increment

    thread = threading.Thread(target=poll_progress, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
