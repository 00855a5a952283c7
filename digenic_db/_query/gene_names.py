"""The one resolver of gene names.

A release lists every name in `gene_names(key, gene, kind, detail)`. `gene_key` turns what a user typed into
a key, in SQL, so that Python calls and users' joins follow the same rules.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import duckdb

from digenic_db._io import MISSING_PATTERN, MISSING_VALUES, quote_literal
from digenic_db.errors import GeneError

log = logging.getLogger(__name__)

MAX_LOGGED_NOTES = 20
MAX_REPORTED_NAMES = 3
MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
MONTH_PATTERN = f"({'|'.join(MONTHS)})"

# A missing value has no key, although NA and NaN are former names of XK and SCN11A. It is matched by a pattern
# because DuckDB rewrites a long list as a join, after which a join on the key is a cross product.
# Excel turns SEPT2 into 2-Sep, Sep-02 or a whole date; all get the key DATE:SEP2. A date on the first of a
# month in 2001-2015 may instead be Sep-02 read as month and year, so it gets no key.
GENE_KEY_MACROS = rf"""
CREATE MACRO _normalize_name(name) AS
    upper(regexp_replace(CAST(name AS VARCHAR), '^[\s\pZ]+|[\s\pZ]+$', '', 'g'));
CREATE MACRO _gene_key(name) AS CASE
    WHEN regexp_full_match(name, '{MISSING_PATTERN}') THEN NULL
    WHEN regexp_full_match(name, 'ENSG\d+\.\d+(_\w+)?|\d+\.0') THEN split_part(name, '.', 1)
    WHEN regexp_full_match(name, '\d\d?[-. /]+{MONTH_PATTERN}T?([-. /]+\d{{2,4}})?|{MONTH_PATTERN}T?[- ]\d\d?')
        THEN 'DATE:' || regexp_extract(name, '{MONTH_PATTERN}') || ltrim(regexp_extract(name, '\d+'), '0')
    WHEN regexp_full_match(name, '\d{{4}}-\d\d-\d\d([ T]00:00:00)?')
            AND NOT regexp_matches(name, '^20(0[1-9]|1[0-5])-\d\d-01')
        THEN 'DATE:' || {MONTHS}[TRY_CAST(name[6:7] AS INTEGER)] || ltrim(name[9:10], '0')
    ELSE name END;
CREATE MACRO gene_key(name) AS _gene_key(_normalize_name(name));
"""

NOTE_BY_KIND = {
    "previous": "{name} is a previous symbol of {gene}",
    "alias": "{name} is an alias of {gene}",
    "date": "{name} looks like a gene name that Excel turned into a date; read as {gene}",
    "ambiguous": "{name} is ambiguous: it may mean {detail}",
    "ambiguous date": "{name} looks like a gene name that Excel turned into a date; it may mean {detail}",
    "non-coding": "{name} is not a protein-coding gene ({detail}), so it has no scores",
    "unscored": "{name} is a gene ({detail}) that this release does not score",
    "unknown": "{name} is not a known gene",
    "empty": "a gene name is empty or missing",
}


@dataclass(frozen=True)
class Resolution:
    """The result of looking up a name. `gene` is the approved symbol, or None if the name has no scores."""

    name: str
    gene: str | None
    kind: str
    detail: str | None = None

    @property
    def note(self) -> str:
        """The note for the user; empty for an approved symbol or an id."""
        return NOTE_BY_KIND.get(self.kind, "").format(
            name=self.name.strip()[:60], gene=self.gene, detail=self.detail
        )


def resolve_names(connection: duckdb.DuckDBPyConnection, names: Iterable[object]) -> dict[str, Resolution]:
    """Look up each distinct name, as text, without raising or logging."""
    distinct_names = list(dict.fromkeys(map(str, names)))
    joined_names = quote_literal("\x1f".join(name.replace("\x1f", " ") for name in distinct_names))
    # Older releases file these genes, most of which make a protein, under non-coding.
    rows = connection.execute(
        f"""
        SELECT number, gene,
            if(kind = 'non-coding' AND detail LIKE '%complex locus constituent', 'unscored', kind), detail
        FROM unnest(string_split({joined_names}, chr(31))) WITH ORDINALITY AS given(name, number)
        JOIN _gene_names ON key = gene_key(name)
        """
    ).fetchall()
    match_by_number = {number: match for number, *match in rows}
    resolutions = {}
    for number, name in enumerate(distinct_names, start=1):
        unmatched_kind = "empty" if name.strip().lower() in MISSING_VALUES else "unknown"
        resolutions[name] = Resolution(name, *match_by_number.get(number, (None, unmatched_kind)))
    return resolutions


def require_genes(connection: duckdb.DuckDBPyConnection, names: Iterable[object]) -> list[str]:
    """The approved symbol of each name. Renamings are logged, and a name without scores is an error."""
    given_names = list(map(str, names))
    resolutions = resolve_names(connection, given_names)
    if failures := [resolution for resolution in resolutions.values() if resolution.gene is None]:
        messages = [_describe_failure(connection, failure) for failure in failures[:MAX_REPORTED_NAMES]]
        if len(failures) > MAX_REPORTED_NAMES:
            messages.append(f"{len(failures) - MAX_REPORTED_NAMES:,} more names have no scores.")
        raise GeneError(" ".join(messages))
    log_notes(resolutions.values())
    return [str(resolutions[name].gene) for name in given_names]


def resolve_gene_list(connection: duckdb.DuckDBPyConnection, names: Iterable[object]) -> list[str]:
    """The distinct approved symbols of a list. Names without scores are logged and left out."""
    resolutions = resolve_names(connection, names)
    genes = list(dict.fromkeys(resolution.gene for resolution in resolutions.values() if resolution.gene))
    if not genes:
        require_genes(connection, resolutions)
        raise GeneError("The list holds no genes.")
    log_notes(resolution for resolution in resolutions.values() if resolution.gene)
    if failures := [resolution for resolution in resolutions.values() if not resolution.gene]:
        log.warning("Left out %d of %d names, which have no scores:", len(failures), len(resolutions))
        log_notes(failures)
    return genes


def log_notes(resolutions: Iterable[Resolution]) -> None:
    """Log the first MAX_LOGGED_NOTES notes, and the number of others."""
    notes = [resolution.note for resolution in resolutions if resolution.note]
    for note in notes[:MAX_LOGGED_NOTES]:
        log.warning("%s.", note)
    if len(notes) > MAX_LOGGED_NOTES:
        log.warning(
            "The same for %d more names; `digenic-db genes FILE` lists them all.",
            len(notes) - MAX_LOGGED_NOTES,
        )


def _describe_failure(connection: duckdb.DuckDBPyConnection, resolution: Resolution) -> str:
    suggestions = _suggest_genes(connection, resolution.name) if resolution.kind == "unknown" else []
    return resolution.note + (f". Did you mean {', '.join(suggestions)}?" if suggestions else ".")


def _suggest_genes(connection: duckdb.DuckDBPyConnection, name: str) -> list[str]:
    typed = f"gene_key({quote_literal(name[:40])})"
    rows = connection.execute(
        f"""
        SELECT gene FROM _gene_names
        WHERE kind IN ('symbol', 'previous') AND damerau_levenshtein(key, {typed}) <= 1 + length({typed}) // 5
        GROUP BY gene
        ORDER BY min(damerau_levenshtein(key, {typed}) + (kind = 'previous')::INTEGER / 2),
            max(jaro_winkler_similarity(key, {typed})) DESC, gene
        LIMIT 5
        """
    ).fetchall()
    return [gene for (gene,) in rows]
