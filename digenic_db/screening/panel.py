"""Gene panels: plain lists, tables and PanelApp downloads."""

import logging
import os
import re
from collections.abc import Iterable

from digenic_db._io import (
    GENE_COLUMNS,
    PathLike,
    find_column,
    normalize_column_name,
    parse_numbers,
    read_rows,
    read_table,
    require_column,
    require_file,
)
from digenic_db._query import ReleaseReader
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

PANEL_LEVELS = {"green": 3, "amber": 2, "red": 0}
HEADER_ROW_LIMIT = 20
# AR, AD and XL are also names of genes.
INHERITANCE_FIELD = re.compile(
    r"((AR|AD|XL[RD]?|X[RD]|YL|SD|MT|Mi|D[RD]|digenic|(mono|bi)allelic|autosomal|dominant|recessive|x-linked|"
    r"or|and|both|unknown|n/?a)\b[\s,;/&?]*|[-.?])+",
    re.IGNORECASE,
)


def read_panel(db: ReleaseReader, source: PathLike | Iterable[str], level: str = "green") -> list[str]:
    """Return the genes of a list, or those of a PanelApp download that are rated `level` or better."""
    if level.lower() not in PANEL_LEVELS:
        raise InputError(f"`panel_level` must be one of {', '.join(PANEL_LEVELS)}, got {level!r}.")
    if not isinstance(source, str | os.PathLike):
        return db.resolve_list(source)
    path = require_file(source)
    rows = read_rows(path, comments=True)
    header_names = {normalize_column_name(value) for row in rows[:HEADER_ROW_LIMIT] for value in row}
    if "gelstatus" in header_names:
        return db.resolve_list(_read_panelapp_genes(path, level))
    if header_names.isdisjoint(map(normalize_column_name, GENE_COLUMNS)):
        return db.resolve_list(_drop_inheritance_column(rows) or path)
    return db.resolve_list(path)


def _read_panelapp_genes(path: PathLike, level: str) -> list[str]:
    table = read_table(path, expect=["Entity type", "Gene Symbol", "GEL_Status"])
    is_rated = parse_numbers(table[require_column(table, "GEL_Status")]) >= PANEL_LEVELS[level.lower()]
    if type_column := find_column(table, "Entity type"):
        is_rated &= (table[type_column].str.lower() == "gene").to_numpy()
    names = table[require_column(table, "Gene Symbol", "Entity Name")]
    if id_column := find_column(table, "HGNC"):
        names = table[id_column].where(table[id_column].str.startswith("HGNC:"), names)
    if not is_rated.any():
        raise InputError(f"{path} has no gene rated {level} or better.")
    log.info("Panel: %s genes rated %s or better.", f"{is_rated.sum():,}", level)
    return names[is_rated].tolist()


def _drop_inheritance_column(rows: list[list[str]]) -> list[str]:
    """Return the gene column of a headerless table that has a column of modes of inheritance, or else nothing."""
    rows = [row if len(row) > 1 else row[0].split(maxsplit=1) for row in rows if not row[0].startswith("#")]
    if len(rows) == 1 and len(rows[0]) > 2:
        return []  # A plain list on one line.
    for column in range(max(map(len, rows), default=0)) if any(len(row) > 1 for row in rows) else ():
        values = [row[column] for row in rows if len(row) > column and row[column]]
        if 2 * sum(bool(INHERITANCE_FIELD.fullmatch(value)) for value in values) > max(
            len(values), len(rows)
        ):
            gene_column = 1 if column == 0 else 0
            log.info(
                "Panel: column %d holds modes of inheritance; the genes are column %d.",
                column + 1,
                gene_column + 1,
            )
            return [row[gene_column] for row in rows if len(row) > gene_column]
    return []
