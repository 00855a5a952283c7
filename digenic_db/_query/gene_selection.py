"""Selecting genes by disease, phenotype, pathway or region."""

import logging
import re
from collections.abc import Sequence

import duckdb

from digenic_db._io import quote_literal
from digenic_db._query.gene_names import resolve_names
from digenic_db._query.predicates import normalize_chromosome
from digenic_db._query.term_search import select_term_genes
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

type Terms = str | Sequence[str] | None

REGION_PATTERN = re.compile(r"\s*([\w.]+)(?::([\d,]+)\s*-\s*([\d,]+))?\s*")


def select_genes(
    cursor: duckdb.DuckDBPyConnection,
    *,
    disease: Terms,
    hpo: Terms,
    pathway: Terms,
    region: Terms,
    build: str,
) -> set[str] | None:
    """The symbols of the genes that meet every criterion given, by any of its values; None if none is given."""
    gene_sets = []
    for parameter, terms in {"disease": disease, "hpo": hpo, "pathway": pathway}.items():
        if terms:
            names = select_term_genes(parameter, terms)
            gene_sets.append({match.gene for match in resolve_names(cursor, names).values() if match.gene})
    if region:
        texts = [region] if isinstance(region, str) else region
        gene_sets.append({gene for text in texts for gene in _select_region_genes(cursor, text, build)})
    genes = set.intersection(*gene_sets) if gene_sets else None
    if genes is not None and not genes:
        log.warning("No scored gene meets every criterion.")
    return genes


def _select_region_genes(cursor: duckdb.DuckDBPyConnection, region: str, build: str) -> list[str]:
    from digenic_db._genomics import normalize_build

    match = REGION_PATTERN.fullmatch(region)
    start, end = (
        (int(text.replace(",", "") or 0) for text in match.groups()[1:])
        if match and match[2]
        else (0, 1 << 31)
    )
    if not match or start > end:
        raise InputError(f"`region` must be like chr13 or chr13:20000000-21000000, got {region!r}.")
    suffix = normalize_build(build).lower()
    rows = cursor.execute(
        f"""
        SELECT symbol FROM _genes WHERE chromosome_{suffix} = {quote_literal(normalize_chromosome(match[1]))}
            AND end_{suffix} >= {start} AND start_{suffix} <= {end}"""
    ).fetchall()
    return [symbol for (symbol,) in rows]
