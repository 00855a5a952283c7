"""Naming a matrix's rows by gene: probe maps, compound names, and one row per gene."""

import logging
import re

import pandas as pd

from digenic_db._io import (
    GENE_COLUMNS,
    MISSING_VALUES,
    PathLike,
    find_column,
    format_truncated_list,
    read_table,
    require_column,
)
from digenic_db._query import ReleaseReader, Resolution
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

PROBE_COLUMNS = ("probe", "probe id", "probe set id", "probeset", "id_ref", "id")
ASSIGNMENT_COLUMN = "gene_assignment"
MAPPED_GENE_COLUMNS = (*GENE_COLUMNS, "ilmn_gene", "orf", ASSIGNMENT_COLUMN)
# A spreadsheet's totals, and the reads that HTSeq and STAR could not assign.
SUMMARY_ROW_PATTERN = r"(grand )?totals?|sum|mean|average|__\w+|N_(unmapped|multimapping|noFeature|ambiguous)"
ENSEMBL_ID = re.compile(r"ENSG\d{11}(?:\.\d+)?", re.IGNORECASE)
COMPOUND_SEPARATOR = re.compile(r"\s*[|()]\s*")


def read_probe_map(source: PathLike | pd.DataFrame) -> pd.Series:
    """Return the gene of each probe that has exactly one, from a table of both or a GEO platform table."""
    table = read_table(source, expect=(*PROBE_COLUMNS, *MAPPED_GENE_COLUMNS))
    if table.shape[1] == 2 and not find_column(table, *PROBE_COLUMNS, *MAPPED_GENE_COLUMNS):
        table = read_table(source, header=False).set_axis(["probe", "gene"], axis=1)
    probe_column = find_column(table, *PROBE_COLUMNS) or table.columns[0]
    other_columns = table.drop(columns=probe_column)
    has_one_column = other_columns.shape[1] == 1
    gene_column = (
        other_columns.columns[0] if has_one_column else require_column(other_columns, *MAPPED_GENE_COLUMNS)
    )
    pairs = pd.DataFrame({"probe": table[probe_column], "gene": table[gene_column]}).astype(str).fillna("")
    if gene_column == find_column(table, ASSIGNMENT_COLUMN):
        # Affymetrix separates entries by "///". Each is "accession // symbol // title // band // Entrez id".
        pairs = pairs.assign(gene=pairs["gene"].str.split("///")).explode("gene")
        pairs["gene"] = pairs["gene"].str.extract(r"//(.*?)(?://|$)", expand=False).str.strip().fillna("")
    else:
        pairs = pairs.assign(gene=pairs["gene"].str.split(r"\s*(?:///|[;,|])\s*")).explode("gene")
    pairs = pairs[~pairs["gene"].str.lower().isin((*MISSING_VALUES, "---"))].drop_duplicates()
    return pairs.drop_duplicates("probe", keep=False).set_index("probe")["gene"]


def select_gene_rows(values: pd.DataFrame, db: ReleaseReader) -> pd.DataFrame:
    """Return one row of `values` per gene, indexed by its approved symbol if it has one."""
    is_unnamed = values.index.str.lower().isin(MISSING_VALUES) | values.index.str.fullmatch(
        SUMMARY_ROW_PATTERN, case=False
    )
    if is_unnamed.all():
        raise InputError("The matrix names no genes.")
    if is_unnamed.any():
        log.warning("Left out %d rows that are totals or have no name.", is_unnamed.sum())
    values = values[~is_unnamed]
    resolutions = _resolve_names(values.index.tolist(), db)
    rows = pd.DataFrame(
        {
            "gene": [resolution.gene or resolution.name for resolution in resolutions],
            "is_renamed": [bool(resolution.gene and resolution.note) for resolution in resolutions],
            "mean": values.mean(axis=1).to_numpy(),
        }
    )
    unknown_names = [resolution.name for resolution in resolutions if not resolution.gene]
    renamings = [f"{item.name} as {item.gene}" for item in resolutions if item.gene and item.note]
    repeated_genes = rows["gene"][rows["gene"].duplicated()].unique().tolist()
    for level, message, names in (
        (logging.INFO, "%d rows name no scored gene and keep their names: %s.", unknown_names),
        (logging.INFO, "Read %d older names and aliases as approved symbols: %s.", renamings),
        (logging.WARNING, "%d genes have several rows; the highest is used: %s.", repeated_genes),
    ):
        if names:
            log.log(level, message, len(names), format_truncated_list(names, 5))
    rows = rows.sort_values(["gene", "is_renamed", "mean"], ascending=[True, True, False]).drop_duplicates(
        "gene"
    )
    return values.iloc[rows.index].set_axis(pd.Index(rows["gene"]))


def _resolve_names(names: list[str], db: ReleaseReader) -> list[Resolution]:
    """Resolve each name, or else the parts of a compound such as `ENSG00000174483|BBS1` or `BBS1 (582)`."""
    resolutions = db.resolve_all(names)
    parts_by_name = {
        name: parts
        for name, resolution in resolutions.items()
        if not resolution.gene and len(parts := _split_name(name)) > 1
    }
    part_resolutions = db.resolve_all(part for parts in parts_by_name.values() for part in parts)
    for name, parts in parts_by_name.items():
        matches = [part_resolutions[part] for part in parts if part_resolutions[part].kind != "unknown"]
        # An id is more reliable than a symbol. Two symbols of different genes name neither.
        matches = [match for match in matches if match.kind == "id"] or matches
        if len({match.gene for match in matches}) == 1 and matches[0].gene:
            resolutions[name] = matches[0]
    return [resolutions[name] for name in names]


def _split_name(name: str) -> list[str]:
    if match := ENSEMBL_ID.search(name):
        parts = [
            match[0],
            *(part.strip("_-:;,/|() ") for part in (name[: match.start()], name[match.end() :])),
        ]
    else:
        parts = COMPOUND_SEPARATOR.split(name)
    return list(filter(None, parts))
