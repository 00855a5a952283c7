"""The queries behind `pair`, `partners` and `query`, as streamed rows."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from digenic_db import _io
from digenic_db._io import format_truncated_list, quote_literal
from digenic_db._query.pair_selection import (
    PREDICATE_COLUMNS,
    PairScope,
    select_known_pair_keys,
    select_pairs,
)
from digenic_db._query.partners import select_partners
from digenic_db._query.predicates import Predicate, parse_predicate
from digenic_db._query.provenance import record_provenance
from digenic_db._query.reader import GeneList, ReleaseReader, Terms
from digenic_db._query.release_connection import lock_connection, verify_release_files
from digenic_db._query.rows import Rows, translate_errors
from digenic_db._storage import HIGH_SCORE, find_reference_files, require_reference_files
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

MAX_COUNT = 1 << 40
MAX_SMALL_ROWS = 1000
PREDICATE_HINT = f'Columns: {PREDICATE_COLUMNS}. For example: "score >= 0.9".'


@record_provenance
def pair_rows(db: ReleaseReader, gene_a: str, gene_b: str) -> Rows:
    """One pair as a row: gene_a, gene_b, score, reason, link_type."""
    first, second, score, reason, link_type = db.look_up_pair(gene_a, gene_b)
    if score < HIGH_SCORE:
        _warn_of_little_known_genes(db, [first, second])
    texts = [quote_literal(text) if text else "NULL::VARCHAR" for text in (first, second, reason, link_type)]
    sql = f"""
        SELECT {texts[0]} AS gene_a, {texts[1]} AS gene_b, {quote_literal(score)}::DOUBLE AS score,
            {texts[2]} AS reason, {texts[3]} AS link_type"""
    return Rows(lambda: [db.connection.create_cursor().sql(sql)], is_small=True)


@record_provenance
def partners_rows(
    db: ReleaseReader,
    gene: str | Sequence[str],
    top: int | None = 20,
    *,
    without: GeneList | None = None,
    region: Terms = None,
    build: str = "GRCh38",
    disease: Terms = None,
    hpo: Terms = None,
    pathway: Terms = None,
) -> Rows:
    """The best partners of one or more genes: gene, partner, score, reason, link_type, rank, reciprocal_rank.

    `rank` is the partner's position among all of the gene's partners, and `reciprocal_rank` the gene's
    position among the partner's. Equal scores share a rank.

    Parameters
    ----------
    top
        How many partners to list for each gene; None for all.
    without
        Genes to leave out as partners: a list, a file or a comma-separated string.
    region, build, disease, hpo, pathway
        Only partners that meet these, as in `query`.
    """
    top = None if top is None else _check_count(top, "top")
    genes = list(dict.fromkeys(db.require_genes([gene] if isinstance(gene, str | int) else list(gene))))
    if not genes:
        raise InputError("`gene` lists no gene.")
    allowed_genes = db.select_genes(disease=disease, hpo=hpo, pathway=pathway, region=region, build=build)
    partner_ids = _list_allowed_ids(db, allowed_genes, without)
    gene_ids = [db.id_by_symbol[symbol] for symbol in genes]
    min_degree = min(db.gene_summaries.degrees[gene_id] for gene_id in gene_ids)
    only_high = top is not None and partner_ids is None and top <= min_degree
    if not only_high:
        _warn_of_little_known_genes(db, genes)
    return Rows(
        lambda: [
            select_partners(db.connection.create_cursor(), gene_ids, top, partner_ids, only_high=only_high)
        ],
        is_small=top is not None and top * len(genes) <= MAX_SMALL_ROWS,
        check_source=lambda: verify_release_files(db.release),
    )


@record_provenance
def query_rows(
    db: ReleaseReader,
    predicate: str | None = None,
    *,
    among: GeneList | None = None,
    with_gene: str | None = None,
    without: GeneList | None = None,
    region: Terms = None,
    build: str = "GRCh38",
    disease: Terms = None,
    hpo: Terms = None,
    pathway: Terms = None,
    both: bool = False,
    limit: int | None = None,
) -> Rows:
    """The pairs that match a predicate, best first: gene_a, gene_b, score, reason, link_type.

    Parameters
    ----------
    predicate
        A SQL condition on those columns, or on chromosome_a, chromosome_b, distance and known. It may name
        a pair's genes in either order. By default `score >= 0.5`, or every pair with `among` or `with_gene`.
    among
        Only pairs among these genes: a list, a file or a comma-separated string. Names without scores are
        logged and left out.
    with_gene
        Only pairs that hold this gene. With `among`, its pairs with those genes.
    without
        Leave out the pairs of these genes.
    region, build
        Only pairs with a gene in this region, such as `chr13:20000000-21000000`, or in any of several.
    disease, hpo, pathway
        Only pairs with a gene of these, by name or id. They need the reference data.
    both
        Both genes must meet `region`, `disease`, `hpo` and `pathway`.
    limit
        At most this many pairs.
    """
    limit = None if limit is None else _check_count(limit, "limit")
    if not (predicate and predicate.strip()):
        predicate = f"score >= {HIGH_SCORE}" if among is None and with_gene is None else "true"
    with translate_errors(lambda: PREDICATE_HINT), db.connection.open_cursor() as cursor:
        condition = parse_predicate(cursor, predicate)
    selected_genes = db.select_genes(disease=disease, hpo=hpo, pathway=pathway, region=region, build=build)
    scope = _build_scope(db, among, with_gene, without, selected_genes, both)
    if condition.required_gene and scope.with_gene is None and scope.both_among is None:
        scope = replace(scope, with_gene=db.id_by_symbol[condition.required_gene])
    known_pair_paths = _find_known_pair_files(db) if "known" in condition.columns else []

    def iter_parts() -> Iterator[duckdb.DuckDBPyRelation]:
        connection = _open_predicate_connection(db, condition, known_pair_paths)
        known_pair_keys = select_known_pair_keys(known_pair_paths, db.release.is_full)
        yield from select_pairs(connection, condition, scope, db.release.gene_count, limit, known_pair_keys)

    return Rows(iter_parts, lambda: PREDICATE_HINT, check_source=lambda: verify_release_files(db.release))


@record_provenance
def list_resolutions(db: ReleaseReader, names: GeneList) -> Rows:
    """Each name of a list or file with its approved symbol, its kind and a note."""
    resolutions = db.resolve_all(_io.read_list(names)).values()
    records = [(item.name, item.gene, item.kind, item.note) for item in resolutions]
    return Rows.from_text(["name", "gene", "kind", "note"], records)


def _check_count(value: int, parameter: str) -> int:
    if value < 0 or value != int(value):
        raise InputError(f"`{parameter}` must be an integer of 0 or more, got {value}.")
    return min(int(value), MAX_COUNT)


def _list_allowed_ids(
    db: ReleaseReader, genes: Iterable[str] | None, without: GeneList | None
) -> list[int] | None:
    """The ids of `genes` (None is every gene) that are not in `without`; None if nothing is excluded."""
    if genes is None and not without:
        return None
    excluded_genes = set(db.resolve_list(without)) if without else set()
    return [
        db.id_by_symbol[gene]
        for gene in (db.id_by_symbol if genes is None else genes)
        if gene not in excluded_genes
    ]


def _build_scope(
    db: ReleaseReader,
    among: GeneList | None,
    with_gene: str | None,
    without: GeneList | None,
    selected_genes: set[str] | None,
    both: bool,
) -> PairScope:
    """With `with_gene`, the other criteria apply to its partner."""
    if both and selected_genes is None:
        raise InputError("`both` needs one of `region`, `disease`, `hpo` and `pathway`.")
    with_id = None if with_gene is None else db.id_by_symbol[db.resolve(with_gene)]
    allowed_genes = None if among is None else set(db.resolve_list(among))
    either_ids = None
    if selected_genes is not None and (both or with_gene is not None):
        allowed_genes = selected_genes if allowed_genes is None else allowed_genes & selected_genes
    elif selected_genes is not None:
        either_ids = [db.id_by_symbol[gene] for gene in selected_genes]
    return PairScope(_list_allowed_ids(db, allowed_genes, without), either_ids, with_id)


def _find_known_pair_files(db: ReleaseReader) -> list[Path]:
    if db.release.is_full:
        return find_reference_files("known_pairs", "known_pairs.parquet")
    return require_reference_files("known_pairs", "known_pairs.parquet", "The column known")


def _open_predicate_connection(
    db: ReleaseReader, predicate: Predicate, known_pair_paths: list[Path]
) -> duckdb.DuckDBPyConnection:
    """Setting up the public views takes time, so only a predicate that can name them gets them."""
    if not predicate.needs_public_views and "known" not in predicate.columns:
        return db.connection.create_cursor()
    from digenic_db._query.sql_functions import define_scalar_functions
    from digenic_db._query.statements import open_sql_connection

    connection = open_sql_connection(db.release)
    define_scalar_functions(connection, db.connection)
    lock_connection(connection, db.release, known_pair_paths)
    return connection


def _warn_of_little_known_genes(db: ReleaseReader, genes: Sequence[str]) -> None:
    if symbols := [gene for gene in genes if db.gene_summaries.is_little_known[db.id_by_symbol[gene]]]:
        log.warning(
            "Little is known of %s, so a low score means missing evidence, not that the genes are unrelated.",
            format_truncated_list(symbols, separator=" and " if len(symbols) == 2 else ", "),
        )
