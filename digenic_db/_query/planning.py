"""Redefining `scores` and `partners` in the equivalent form that answers one statement soonest."""

import os
from collections.abc import Mapping, Sequence

import duckdb

from digenic_db._query import syntax, views
from digenic_db._query.restrictions import (
    GENE_COLUMNS_BY_VIEW,
    VALUE_COLUMNS,
    Domain,
    Restriction,
    find_restrictions,
)
from digenic_db._query.syntax import Node

MAX_CANDIDATE_PAIRS = 30_000_000  # For the product of two gene domains.
MAX_MATERIALIZED_PAIRS = 4_000_000


def specialize_views(
    connection: duckdb.DuckDBPyConnection,
    tree: Node,
    user_columns: Mapping[str, Sequence[str]],
    parameters: Mapping[str, object],
) -> None:
    """DuckDB orders joins well only for real tables, so the pairs that can matter are loaded into some."""
    restrictions = find_restrictions(tree, user_columns, parameters)
    if not restrictions:
        return
    nodes = list(syntax.iter_nodes(tree))
    has_join = any(node.get("type") == "JOIN" or node.get("class") == "SUBQUERY" for node in nodes)
    if not has_join and all(
        restriction.min_score > 0 and not restriction.domains for restriction in restrictions
    ):
        return  # A plain scan, from which DuckDB drops the zeros itself.
    selects = [_select_needed_pairs(connection, restriction) for restriction in restrictions]
    if None not in selects:
        _materialize_pairs(connection, " UNION ".join(f"({select})" for select in selects), tree)
    elif not _may_read_values(tree):
        _define_from_genes(connection, with_values=False)
    elif any(
        node.get("type") == "JOIN" or node.get("where_clause") for node in nodes
    ) and not _filters_values(nodes):
        _define_from_genes(connection, with_values=True)


def _select_needed_pairs(connection: duckdb.DuckDBPyConnection, restriction: Restriction) -> str | None:
    """SQL for a superset of the pairs that meet `restriction`, or None if there are too many to list."""
    domains = list(restriction.domains.values())
    if len(domains) == 2 and domains[0].source is not None and domains[0].source == domains[1].source:
        return _look_up_candidates(connection, _select_listed_pairs(*domains))
    if not domains and restriction.min_score == 0:
        return None
    gene_sets = [_select_domain_ids(domain) for domain in domains]
    first, second = [*gene_sets, "SELECT gene_id FROM _genes", "SELECT gene_id FROM _genes"][:2]
    if restriction.min_score > 0:
        in_order = f"id_a IN ({first}) AND id_b IN ({second})"
        in_reverse = f"id_b IN ({first}) AND id_a IN ({second})"
        is_in_domains = f"({in_order}) OR ({in_reverse})" if first != second else in_order
        return f"FROM _stored WHERE score >= {restriction.min_score!r}::DOUBLE AND ({is_in_domains})"
    [(pair_count,)] = connection.execute(
        f"SELECT (SELECT count(*) FROM ({first})) * (SELECT count(*) FROM ({second}))"
    ).fetchall()
    if pair_count > MAX_CANDIDATE_PAIRS:
        return None
    return _look_up_candidates(
        connection, f"SELECT a.gene_id, b.gene_id FROM ({first}) AS a, ({second}) AS b"
    )


def _select_domain_ids(domain: Domain) -> str:
    names = f"SELECT DISTINCT {domain.column} AS name FROM {domain.table}"
    return (
        f"SELECT gene_id FROM _genes WHERE symbol IN (SELECT {domain.wrapper.format('name')} FROM ({names}))"
    )


def _select_listed_pairs(first: Domain, second: Domain) -> str:
    names = f"SELECT DISTINCT {first.column} AS first_name, {second.column} AS second_name FROM {first.table}"
    return f"""
        SELECT a.gene_id, b.gene_id FROM ({names})
        JOIN _genes AS a ON a.symbol = {first.wrapper.format("first_name")}
        JOIN _genes AS b ON b.symbol = {second.wrapper.format("second_name")}"""


def _look_up_candidates(connection: duckdb.DuckDBPyConnection, id_pairs: str) -> str:
    """From a real table, DuckDB sees which side is small, and skips the row groups that hold no candidate."""
    table = f"_candidates_{os.urandom(8).hex()}"
    connection.execute(
        f"""
        CREATE TABLE {table} AS
        SELECT DISTINCT least(first_id, second_id) AS id_a, greatest(first_id, second_id) AS id_b
        FROM ({id_pairs}) AS _(first_id, second_id) WHERE first_id != second_id"""
    )
    return (
        f"SELECT id_a, id_b, {views.FILLED_VALUE_COLUMNS} FROM {table} LEFT JOIN _stored USING (id_a, id_b)"
    )


def _materialize_pairs(connection: duckdb.DuckDBPyConnection, needed_pairs: str, tree: Node) -> None:
    [(pair_count,)] = connection.execute(f"CREATE TABLE _needed AS {needed_pairs}").fetchall()
    selects = views.select_public_pairs(f"({views.select_named_pairs('_needed')})")
    if pair_count > MAX_MATERIALIZED_PAIRS:
        connection.execute(views.define_views(selects))
        return
    for name in syntax.collect_table_names(tree) & selects.keys():
        connection.execute(f"DROP VIEW {name}; CREATE TABLE {name} AS {selects[name]}")


def _define_from_genes(connection: duckdb.DuckDBPyConnection, *, with_values: bool) -> None:
    """Form pairs of genes first, so that only those that pass the filters on genes are looked up."""
    values, lookup = "", ""
    if with_values:
        values = f", {views.FILLED_VALUE_COLUMNS}"
        key = views.format_unordered_pair_key("a.gene_id", "b.gene_id")
        lookup = f"LEFT JOIN _stored ON {views.format_pair_key()} = {key}"
    connection.execute("CREATE TABLE _symbols AS SELECT symbol, gene_id FROM _genes")
    selects = {
        view: f"""
            SELECT a.symbol AS {first}, b.symbol AS {second}{values}
            FROM _symbols AS a JOIN _symbols AS b ON a.gene_id {"<" if view == "scores" else "!="} b.gene_id {lookup}"""
        for view, (first, second) in GENE_COLUMNS_BY_VIEW.items()
    }
    connection.execute(views.define_views(selects))


def _may_read_values(tree: Node) -> bool:
    """False only if the statement is a SELECT from one view that names no column but its genes."""
    gene_columns = {column for columns in GENE_COLUMNS_BY_VIEW.values() for column in columns}
    source = tree.get("from_table", {})
    is_simple = (
        source.get("type") == "BASE_TABLE" and not source["column_name_alias"] and not tree["cte_map"]["map"]
    )
    classes = {node.get("class") for node in syntax.iter_nodes(tree)}
    columns = syntax.collect_column_names(tree)
    return (
        not is_simple
        or bool(classes & {"STAR", "POSITIONAL_REFERENCE", "SUBQUERY"})
        or not columns <= gene_columns - {source["alias"].lower()}
    )


def _filters_values(nodes: list[Node]) -> bool:
    conditions = [node["where_clause"] for node in nodes if node.get("where_clause")]
    return any(syntax.collect_column_names(condition).intersection(VALUE_COLUMNS) for condition in conditions)
