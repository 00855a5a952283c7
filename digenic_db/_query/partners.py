"""Each gene's best partners, with their ranks."""

from collections.abc import Sequence

import duckdb

from digenic_db._query.pair_selection import select_ids
from digenic_db._query.views import FILLED_VALUE_COLUMNS, VALUE_COLUMNS


def select_partners(
    cursor: duckdb.DuckDBPyConnection,
    gene_ids: Sequence[int],
    top: int | None,
    partner_ids: Sequence[int] | None,
    *,
    only_high: bool,
) -> duckdb.DuckDBPyRelation:
    """The `top` best partners of each gene, optionally only those among `partner_ids`.

    `rank` is 1 plus the number of the gene's partners that score higher, and `reciprocal_rank` the same from
    the partner's side. `only_high` says that every listed pair is known to score at least HIGH_SCORE.
    """
    stored = "_high" if only_high else "_stored"
    is_allowed = "true" if partner_ids is None else f"partner_id IN {select_ids(partner_ids)}"
    row_number = "row_number() OVER (PARTITION BY gene_id ORDER BY score DESC, partner_id)"
    cursor.execute(
        f"""
        CREATE TEMP TABLE _listed AS FROM (
            SELECT *, rank() OVER (PARTITION BY gene_id ORDER BY score DESC) AS rank
            FROM ({_select_candidates(gene_ids, stored, with_zeros=not only_high)})
        ) WHERE {is_allowed} {"" if top is None else f"QUALIFY {row_number} <= {top}"}"""
    )
    [(min_score,)] = cursor.execute("SELECT coalesce(min(score), 1) FROM _listed").fetchall()
    return cursor.sql(
        f"""
        WITH reciprocal AS (
            SELECT partner_id, thresholds.score, sum(pair_count)::BIGINT AS better_count
            FROM (SELECT DISTINCT partner_id, score FROM _listed) AS thresholds
            JOIN (FROM _score_counts WHERE score > '{min_score}'::DOUBLE) AS others ON gene_id = partner_id
            WHERE others.score > thresholds.score GROUP BY ALL
        )
        SELECT a.symbol AS gene, b.symbol AS partner, {VALUE_COLUMNS}, rank,
            coalesce(better_count, 0) + 1 AS reciprocal_rank
        FROM _listed LEFT JOIN reciprocal USING (partner_id, score)
        JOIN _genes AS a ON a.gene_id = _listed.gene_id JOIN _genes AS b ON b.gene_id = partner_id
        ORDER BY list_position({list(gene_ids)}, _listed.gene_id), score DESC, partner_id"""
    )


def _select_candidates(gene_ids: Sequence[int], stored: str, *, with_zeros: bool) -> str:
    is_requested = f"IN ({', '.join(map(str, gene_ids))})"
    scored = f"""
        SELECT id_a AS gene_id, id_b AS partner_id, {VALUE_COLUMNS} FROM {stored} WHERE id_a {is_requested}
        UNION ALL SELECT id_b, id_a, {VALUE_COLUMNS} FROM {stored} WHERE id_b {is_requested}"""
    if not with_zeros:
        return scored
    return f"""
        SELECT gene_id, partner_id, {FILLED_VALUE_COLUMNS} FROM unnest({list(gene_ids)}) AS _(gene_id)
        JOIN (SELECT gene_id AS partner_id FROM _genes) ON partner_id != gene_id
        LEFT JOIN ({scored}) USING (gene_id, partner_id)"""
