"""Users' SQL as DuckDB's own parse tree."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from digenic_db._io import quote_literal
from digenic_db.errors import QueryError

type Node = dict[str, Any]

# Table functions that only produce rows. Any other is refused: some run SQL outside the calling statement.
ALLOWED_TABLE_FUNCTIONS = frozenset(
    {
        *("range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"),
        *("histogram", "histogram_values", "find_gene_pairs", "pair_features", "both_ways"),
        *("duckdb_columns", "duckdb_functions", "duckdb_settings", "duckdb_tables", "duckdb_views"),
        "pragma_table_info",
    }
)


def parse_select(connection: duckdb.DuckDBPyConnection, sql: str) -> Node:
    """The parse tree of a single SELECT that calls only ALLOWED_TABLE_FUNCTIONS. Nothing is run."""
    statements = connection.extract_statements(sql)
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
        raise QueryError("Give exactly one SELECT statement: the database is read-only.")
    [(serialized,)] = connection.execute(f"SELECT json_serialize_sql({quote_literal(sql)})").fetchall()
    document = json.loads(serialized)
    if document["error"]:
        raise QueryError(f"The statement is not supported: {document['error_message']}")
    tree: Node = document["statements"][0]["node"]
    for node in iter_nodes(tree):
        if (
            node.get("type") == "TABLE_FUNCTION"
            and (name := get_function_name(node["function"])) not in ALLOWED_TABLE_FUNCTIONS
        ):
            raise QueryError(
                f"The table function {name} is not allowed: a query cannot read or write files. "
                "Pass yours to sql as a named table."
            )
    return tree


def format_select(connection: duckdb.DuckDBPyConnection, tree: Node) -> str:
    """The SQL of a parse tree."""
    document = json.dumps({"error": False, "statements": [{"node": tree}]})
    [(sql,)] = connection.execute(f"SELECT json_deserialize_sql({quote_literal(document)})").fetchall()
    return str(sql)


def iter_nodes(tree: Any) -> Iterator[Node]:
    """Every node of a tree, parents first."""
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)


def split_conjuncts(node: Node | None) -> list[Node]:
    """The operands of a condition's outermost ANDs."""
    if node and node["type"] == "CONJUNCTION_AND":
        return [conjunct for child in node["children"] for conjunct in split_conjuncts(child)]
    return [node] if node else []


def get_column_name(node: Node) -> str | None:
    """The lower-case, unqualified name of a column reference, or None for any other node."""
    return str(node["column_names"][-1]).lower() if node.get("class") == "COLUMN_REF" else None


def get_function_name(node: Node) -> str | None:
    """The lower-case name of a function call, or None for any other node."""
    return str(node["function_name"]).lower() if node.get("class") == "FUNCTION" else None


def get_literal_text(node: Node) -> str | None:
    """The text of a string or number literal, or None for any other node."""
    is_literal = node.get("class") == "CONSTANT" and node["literal"]["kind"] in (
        "STRING",
        "INTEGER",
        "NUMERIC",
    )
    return str(node["literal"].get("text", "")) if is_literal else None


def list_arguments(function: Node) -> list[Node]:
    """The argument expressions of a function call."""
    return [argument["expression"] for argument in function["arguments"]]


def collect_column_names(tree: Node) -> set[str]:
    """The `get_column_name` of every column reference."""
    return set(filter(None, map(get_column_name, iter_nodes(tree))))


def collect_function_names(tree: Node) -> set[str]:
    """The `get_function_name` of every call."""
    return set(filter(None, map(get_function_name, iter_nodes(tree))))


def collect_table_names(tree: Node) -> set[str]:
    """The lower-case name of every table that is referenced."""
    return {node["table_name"].lower() for node in iter_nodes(tree) if node.get("table_name")}
