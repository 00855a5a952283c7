"""Reading named sets of genes."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from digenic_db._io import (
    GENE_COLUMNS,
    PathLike,
    format_truncated_list,
    get_format_suffix,
    normalize_column_name,
    read_list,
    read_rows,
    read_table,
    require_column,
)
from digenic_db._query import ReleaseReader
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

SET_COLUMNS = ("set", "gene set", "set name", "disease", "pathway")
MAX_HEADER_ROWS = 20
MAX_SAMPLE_SIZE = 200  # Of the fields that are resolved to detect a layout.
WEIGHT_SUFFIX = re.compile(r",[-+]?[\d.]+(e[-+]?\d+)?$", re.IGNORECASE)  # As in Enrichr's "BBS1,1.0".

type GeneSets = PathLike | Iterable[PathLike] | Mapping[str, Iterable[str]]
type NamedSets = Iterator[tuple[str, list[str]]]


def read_gene_sets(sources: GeneSets, db: ReleaseReader | None = None) -> dict[str, list[str]]:
    """Return genes by set name, from a mapping or from files: GMT, GMX, tables of set and gene, or gene lists.

    With `db`, names become approved symbols, and those without scores are logged and left out.
    """
    if isinstance(sources, Mapping):
        named_sets = [(name, read_list(genes)) for name, genes in sources.items()]
    else:
        paths = [sources] if isinstance(sources, str | os.PathLike) else sources
        resolver = db or ReleaseReader()
        named_sets = [named_set for path in paths for named_set in _read_file(Path(path), resolver)]
    sets: dict[str, list[str]] = {}
    for name, genes in named_sets:
        if name in sets and set(sets[name]) != set(genes):
            raise InputError(f"Two different gene sets are named {name!r}. Rename one.")
        sets[name] = list(dict.fromkeys(genes))
    if not any(sets.values()):
        raise InputError("No gene set holds a gene. A GMT line is a name, a description, then genes.")
    return sets if db is None else _resolve_sets(sets, db)


def _resolve_sets(sets: Mapping[str, list[str]], db: ReleaseReader) -> dict[str, list[str]]:
    resolutions = db.resolve_all(gene for genes in sets.values() for gene in genes)
    if unresolved_names := [name for name, resolution in resolutions.items() if not resolution.gene]:
        log.warning(
            "Left out %d of %d names, which have no scores: %s.",
            len(unresolved_names),
            len(resolutions),
            format_truncated_list(unresolved_names),
        )
    return {
        name: list(dict.fromkeys(symbol for gene in genes if (symbol := resolutions[gene].gene)))
        for name, genes in sets.items()
    }


def _read_file(path: Path, db: ReleaseReader) -> NamedSets:
    rows = read_rows(path)
    suffix = get_format_suffix(path)
    if suffix == ".gmt":
        return _parse_set_rows(rows, path, db)
    if suffix == ".gmx":
        return _parse_set_rows(_transpose_rows(rows), path, db)
    header_rows = [row for row in rows[:MAX_HEADER_ROWS] if _has_column(row, GENE_COLUMNS)]
    if any(_has_column(row, SET_COLUMNS) for row in header_rows):
        return _read_set_table(path)
    if not header_rows and rows:
        rows = [row for row in rows if not row[0].startswith("#")]
        if _has_set_per_row(rows, db):
            return _parse_set_rows(rows, path, db)
        if len(columns := _transpose_rows(rows)) > 1 and _has_set_per_row(columns, db):
            return _parse_set_rows(columns, path, db)
    return iter([(Path(path.name.removesuffix(".gz")).stem, read_list(path))])


def _read_set_table(path: Path) -> NamedSets:
    table = read_table(path, expect=(*SET_COLUMNS, *GENE_COLUMNS)).astype(str)
    genes = table[require_column(table, *GENE_COLUMNS)]
    for name, members in genes.groupby(table[require_column(table, *SET_COLUMNS)], sort=False):
        yield str(name), read_list(members.dropna())


def _parse_set_rows(rows: list[list[str]], path: Path, db: ReleaseReader) -> NamedSets:
    """Yield the sets of rows that hold a name, an optional description, and genes."""
    rows = [[row[0], *(WEIGHT_SUFFIX.sub("", field) for field in row[1:])] for row in rows if len(row) > 1]
    first_gene_index = 2
    if _lacks_descriptions(rows, db):
        log.info("%s has no descriptions: the field after each set's name is read as a gene.", path)
        first_gene_index = 1
    for row in rows:
        if genes := list(filter(None, row[first_gene_index:])):
            yield row[0], genes


def _lacks_descriptions(rows: list[list[str]], db: ReleaseReader) -> bool:
    """Return whether the second field of most rows is a gene, written in the style of the row's last gene."""

    def get_style(name: str) -> tuple[bool, bool]:
        return name.isdigit(), name.islower()

    # Without the test of style, the descriptions "12" and "set" would resolve to genes.
    fields = [row[1] if row[1] != row[0] and get_style(row[1]) == get_style(row[-1]) else "" for row in rows]
    return _is_mostly_genes(fields, db)


def _has_set_per_row(rows: list[list[str]], db: ReleaseReader) -> bool:
    """Return whether `rows` have GMT's layout: a label, in the first or second field, and then genes."""
    rows = [row for row in rows[:MAX_SAMPLE_SIZE] if len(row) > 2]
    members = [WEIGHT_SUFFIX.sub("", field) for row in rows for field in row[2:12] if field]
    if not _is_mostly_genes(members, db):
        return False
    second_fields = ["" if row[1] == row[0] else row[1] for row in rows]
    return not (_is_mostly_genes([row[0] for row in rows], db) and _is_mostly_genes(second_fields, db))


def _is_mostly_genes(names: Sequence[str], db: ReleaseReader) -> bool:
    sample = names[:MAX_SAMPLE_SIZE]
    resolutions = db.resolve_all(sample)
    return sum(bool(resolutions[name].gene or resolutions[name].detail) for name in sample) > len(sample) / 2


def _transpose_rows(rows: list[list[str]]) -> list[list[str]]:
    columns = [list(column) for column in zip_longest(*rows, fillvalue="")]
    return [[*column[:2], *filter(None, column[2:])] for column in columns if any(column)]


def _has_column(row: list[str], columns: Iterable[str]) -> bool:
    return bool(set(map(normalize_column_name, row)) & set(map(normalize_column_name, columns)))
