"""Selecting the pairs that match a predicate, best first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from digenic_db._io import quote_literal
from digenic_db._query import views
from digenic_db._query.predicates import Predicate
from digenic_db._storage import TILE_GENES

OUTPUT_COLUMNS = f"gene_a, gene_b, {views.VALUE_COLUMNS}"
PREDICATE_COLUMNS = f"{OUTPUT_COLUMNS}, chromosome_a, chromosome_b, distance, known"
POSITION_COLUMNS = frozenset({"chromosome_a", "chromosome_b", "distance"})
MAX_GENES_SORTED_AT_ONCE = 3500  # Their 6 million pairs take about 500 MB to sort.


@dataclass(frozen=True)
class PairScope:
    """Restrictions on a pair's genes, by `gene_id`. None is no restriction."""

    both_among: Sequence[int] | None = None
    either_among: Sequence[int] | None = None
    with_gene: int | None = None  # One gene of the pair; `both_among` then applies to the other.


def select_ids(ids: Iterable[int]) -> str:
    """A subquery that lists `ids`. One string parses far faster than thousands of literals."""
    return f"(SELECT unnest(CAST('{list(ids)}' AS INTEGER[])))"


def select_known_pair_keys(paths: Sequence[Path], with_evidence: bool) -> str:
    """A subquery for the keys of the published pairs in the reference data's `paths` and a full release."""
    sources = [f"read_parquet({quote_literal(views.escape_glob(path))})" for path in paths]
    sources += ["evidence.known_pairs"] if with_evidence else []
    pairs = " UNION ".join(f"SELECT gene_a, gene_b FROM {source}" for source in sources)
    return f"""(
        SELECT {views.format_unordered_pair_key("a.gene_id", "b.gene_id")} FROM ({pairs})
        JOIN _gene_names AS name_a ON name_a.key = upper(gene_a) JOIN _genes AS a ON a.symbol = name_a.gene
        JOIN _gene_names AS name_b ON name_b.key = upper(gene_b) JOIN _genes AS b ON b.symbol = name_b.gene)"""


def select_pairs(
    connection: duckdb.DuckDBPyConnection,
    predicate: Predicate,
    scope: PairScope,
    gene_count: int,
    limit: int | None = None,
    known_pair_keys: str = "",
) -> Iterator[duckdb.DuckDBPyRelation]:
    """The matching pairs, best first, in parts that are each small enough to sort."""
    for candidates in _iter_candidates(scope, gene_count, predicate.may_match_zero):
        if scope.either_among is not None:
            ids = select_ids(scope.either_among)
            candidates = f"FROM ({candidates}) WHERE id_a IN {ids} OR id_b IN {ids}"
        if predicate.columns & POSITION_COLUMNS:
            candidates = _add_positions(candidates)
        if "known" in predicate.columns:
            candidates = (
                f"SELECT *, {views.format_pair_key()} IN {known_pair_keys} AS known FROM ({candidates})"
            )
        matches = _apply_predicate(candidates, predicate)
        part = connection.sql(f"SELECT {OUTPUT_COLUMNS} FROM ({matches}) ORDER BY score DESC, id_a, id_b")
        if limit is None:
            yield part
            continue
        yield part.limit(limit)
        limit -= len(connection.sql(matches).limit(limit))
        if limit == 0:
            return


def _iter_candidates(scope: PairScope, gene_count: int, with_zeros: bool) -> Iterator[str]:
    """SQL for disjoint sets of pairs that cover the scope, in descending order of score."""
    genes, stored = "_genes", "_stored"
    if scope.both_among is not None:
        ids = select_ids(scope.both_among)
        genes = f"(FROM _genes WHERE gene_id IN {ids})"
        stored = f"(FROM _stored WHERE id_a IN {ids} AND id_b IN {ids})"
    if scope.with_gene is not None:
        yield _select_pairs_of_gene(scope.with_gene, genes)
    elif with_zeros and scope.both_among is not None and len(scope.both_among) <= MAX_GENES_SORTED_AT_ONCE:
        yield f"""
            SELECT {views.SYMBOL_COLUMNS}, {views.FILLED_VALUE_COLUMNS}, a.gene_id AS id_a, b.gene_id AS id_b
            FROM {genes} AS a JOIN {genes} AS b ON a.gene_id < b.gene_id
            LEFT JOIN {stored} ON {views.format_pair_key()} = {views.format_pair_key("a.gene_id", "b.gene_id")}"""
    else:
        yield views.select_named_pairs("_high", genes)
        yield views.select_named_pairs("_low", genes)
        step = TILE_GENES // 4
        for start in range(0, gene_count if with_zeros else 0, step):
            yield f"FROM ({views.select_zero_pairs(stored, genes)}) WHERE id_a BETWEEN {start} AND {start + step - 1}"


def _select_pairs_of_gene(gene_id: int, partners: str) -> str:
    symbol = f"(SELECT symbol FROM _genes WHERE gene_id = {gene_id})"
    return f"""
        SELECT least(symbol, {symbol}) AS gene_a, greatest(symbol, {symbol}) AS gene_b,
            {views.FILLED_VALUE_COLUMNS}, least(gene_id, {gene_id}) AS id_a, greatest(gene_id, {gene_id}) AS id_b
        FROM {partners} LEFT JOIN (
            SELECT id_b AS gene_id, {views.VALUE_COLUMNS} FROM _stored WHERE id_a = {gene_id}
            UNION ALL SELECT id_a, {views.VALUE_COLUMNS} FROM _stored WHERE id_b = {gene_id}
        ) USING (gene_id)
        WHERE gene_id != {gene_id}"""


def _add_positions(pairs: str) -> str:
    """`distance` is infinite between chromosomes, so that `distance > 1e6` keeps those pairs."""
    return f"""
        SELECT pairs.*, a.chromosome_grch38 AS chromosome_a, b.chromosome_grch38 AS chromosome_b,
            CASE WHEN chromosome_a != chromosome_b THEN 'infinity'::DOUBLE WHEN chromosome_a = chromosome_b
                THEN greatest(a.start_grch38 - b.end_grch38, b.start_grch38 - a.end_grch38, 0) END AS distance
        FROM ({pairs}) AS pairs JOIN _genes AS a ON a.gene_id = id_a JOIN _genes AS b ON b.gene_id = id_b"""


def _apply_predicate(pairs: str, predicate: Predicate) -> str:
    """The conditions stand only in subqueries' WHERE clauses, where DuckDB allows nothing that writes."""
    sided_names = ["gene", "chromosome"] if predicate.columns & POSITION_COLUMNS else ["gene"]
    swap = (
        "* REPLACE (" + ", ".join(f"{name}_b AS {name}_a, {name}_a AS {name}_b" for name in sided_names) + ")"
    )

    def filter_swapped(rows: str, condition: str) -> str:
        return f"SELECT {swap} FROM (SELECT {swap} FROM ({rows})) WHERE {condition}"

    matches = f"FROM ({pairs}) WHERE {predicate.symmetric}"
    if condition := predicate.in_both_orders:
        matches = filter_swapped(f"FROM ({matches}) WHERE {condition}", condition)
    if condition := predicate.in_either_order:
        only_swapped = f"FROM ({filter_swapped(matches, condition)}) WHERE ({condition}) IS NOT TRUE"
        matches = f"FROM ({matches}) WHERE {condition} UNION ALL {only_swapped}"
    return matches
