"""Adding scores to a user's table of gene pairs."""

import logging
import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from digenic_db._io import (
    PathLike,
    convert_numeric_columns,
    find_column,
    format_truncated_list,
    is_parquet,
    read_table,
    rename_conflicting_columns,
    require_column,
    require_file,
)
from digenic_db._query.gene_names import Resolution
from digenic_db._query.provenance import record_provenance
from digenic_db._query.reader import ReleaseReader
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

type PairSource = PathLike | pd.DataFrame | Sequence[Sequence[str]]

PAIR_COLUMNS = (
    ("gene_a", "gene_b"),
    ("gene_1", "gene_2"),
    ("gene", "partner"),
    ("symbol_a", "symbol_b"),
    ("symbol_1", "symbol_2"),
    ("source", "target"),
)
SAMPLE_ROWS = 200
SAMPLE_COLUMNS = 100
SAME_GENE_NOTE = "both names are the same gene"


@record_provenance
def annotate_pairs(
    db: ReleaseReader, pairs: PairSource, *, columns: Sequence[str] | None = None, as_text: bool = False
) -> pd.DataFrame:
    """Your table of pairs, every row kept in order, with `score` and `note` added.

    A row with an unknown gene gets no score, and its note says why.

    Parameters
    ----------
    columns
        The two gene columns, if they are not evident.
    as_text
        Keep a file's numbers as the text that it holds.
    """
    table, first_column, second_column = read_pairs(db, pairs, columns)
    all_names = pd.concat([table[first_column].astype(str), table[second_column].astype(str)]).fillna("")
    codes, distinct_names = pd.factorize(all_names)
    codes_a, codes_b = codes[: len(table)], codes[len(table) :]
    resolutions = list(db.resolve_all(distinct_names).values())
    gene_ids = db.get_gene_ids(resolution.gene for resolution in resolutions)
    scores = db.get_scores_by_id(gene_ids[codes_a], gene_ids[codes_b])
    if unscored_count := int(np.isnan(scores).sum()):
        log.warning(
            "%s of %s rows have no score; their note says why.", f"{unscored_count:,}", f"{len(table):,}"
        )
    notes = _build_notes(resolutions, gene_ids, codes_a, codes_b)
    if not as_text and isinstance(pairs, str | os.PathLike) and not is_parquet(require_file(pairs)):
        table = convert_numeric_columns(table, (first_column, second_column))
    result = rename_conflicting_columns(table, ("score", "note")).assign(score=scores, note=notes)
    return result.set_axis(pairs.index) if isinstance(pairs, pd.DataFrame) else result


def read_pairs(
    db: ReleaseReader, pairs: PairSource, columns: Sequence[str] | None = None
) -> tuple[pd.DataFrame, str, str]:
    """Read a table of gene pairs. Returns it with the names of its two gene columns."""
    source = pairs if isinstance(pairs, str | os.PathLike | pd.DataFrame) else _convert_pair_list(pairs)
    table = read_table(source, expect=[*(columns or ()), *(name for pair in PAIR_COLUMNS for name in pair)])
    if columns is not None:
        if len(columns) != 2:
            raise InputError(f"`columns` must name two columns, got {format_truncated_list(columns)}.")
        return table, require_column(table, columns[0]), require_column(table, columns[1])
    for first_name, second_name in PAIR_COLUMNS:
        if (first_column := find_column(table, first_name)) and (
            second_column := find_column(table, second_name)
        ):
            return table, first_column, second_column
    if isinstance(source, pd.DataFrame) or not _is_header_a_pair(db, table):
        return table, *_detect_gene_columns(db, table)
    table = read_table(source, header=False).rename(columns=lambda index: f"column_{index + 1}")
    first_column, second_column = _detect_gene_columns(db, table)
    return table.rename(columns={first_column: "gene_a", second_column: "gene_b"}), "gene_a", "gene_b"


def _convert_pair_list(pairs: Sequence[Sequence[str]]) -> pd.DataFrame:
    rows = list(pairs)
    if any(isinstance(row, str) or len(row) != 2 for row in rows):
        raise InputError("`pairs` must be a data frame, a file or a list of (gene, gene).")
    return pd.DataFrame(rows, columns=["gene_a", "gene_b"])


def _build_notes(
    resolutions: list[Resolution], gene_ids: np.ndarray, codes_a: np.ndarray, codes_b: np.ndarray
) -> pd.Series:
    """Each row's note. `codes_a` and `codes_b` index `resolutions` and `gene_ids`."""
    name_notes = np.array([resolution.note for resolution in resolutions], dtype=object)
    has_note = name_notes != ""
    is_same_gene = (gene_ids[codes_a] == gene_ids[codes_b]) & (gene_ids[codes_a] >= 0)
    rows = np.flatnonzero(has_note[codes_a] | has_note[codes_b] | is_same_gene)
    same_gene_notes = np.where(is_same_gene[rows], SAME_GENE_NOTE, "")
    parts = zip(name_notes[codes_a[rows]], name_notes[codes_b[rows]], same_gene_notes, strict=True)
    notes = pd.Series("", index=range(len(codes_a)), dtype=str)
    notes.iloc[rows] = ["; ".join(filter(None, dict.fromkeys(row_parts))) for row_parts in parts]
    return notes


def _is_header_a_pair(db: ReleaseReader, table: pd.DataFrame) -> bool:
    """Whether the row that was read as a header is the first pair."""
    kinds = [resolution.kind for resolution in db.resolve_all(table.columns[:50]).values()]
    # Words such as "ID" or "P" are aliases, so an alias alone proves nothing.
    return "symbol" in kinds or sum(kind != "unknown" for kind in kinds) >= 2


def _detect_gene_columns(db: ReleaseReader, table: pd.DataFrame) -> tuple[str, str]:
    sample = table.iloc[:SAMPLE_ROWS, :SAMPLE_COLUMNS].astype(str).fillna("")
    resolutions = db.resolve_all(sample.to_numpy().ravel())
    if table.shape[1] == 2:
        is_recognised = sample.map(lambda name: resolutions[name].kind != "unknown")
        if sample.empty or is_recognised.any().all():
            return table.columns[0], table.columns[1]
    # Any small number is an Entrez id, so numbers do not mark a column as genes.
    is_gene = sample.map(lambda name: resolutions[name].gene is not None and not name[0].isdigit())
    gene_columns = list(sample.columns[is_gene.mean() >= 0.5]) if len(sample) else []
    if len(gene_columns) != 2:
        raise InputError(
            "Cannot tell which two columns hold the genes. Name them with `columns`, from: "
            f"{format_truncated_list(table.columns)}."
        )
    log.warning("Reading genes from columns %s and %s.", *gene_columns)
    return gene_columns[0], gene_columns[1]
