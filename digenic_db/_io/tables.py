"""The one reader of users' tables."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._io.binary_tables import is_parquet, is_workbook, read_parquet, read_sheet
from digenic_db._io.delimited import Columns, get_filled_row_mask, read_delimited
from digenic_db._io.files import PathLike, require_file
from digenic_db._io.messages import format_truncated_list
from digenic_db._io.table_layout import (
    SAMPLE_LINES,
    find_header_index,
    is_annovar_header,
    normalize_column_name,
)
from digenic_db.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def _number_duplicate(name: str, earlier_count: int) -> str:
    return f"{name}_{earlier_count + 1}"


def read_table(
    source: PathLike | pd.DataFrame,
    *,
    expect: Iterable[str] = (),
    header: bool = True,
    repeated: Callable[[str, int], str] | None = None,
) -> pd.DataFrame:
    """Read a user's table, however it was saved.

    Parameters
    ----------
    source
        A delimited text file (gzipped or not), a workbook, a Parquet file or a data frame.
    expect
        Column names that the header is likely to hold. They distinguish it from a title above it.
    header
        False if the table has none; its columns are then numbered from 0.
    repeated
        Returns the new name of a duplicate column of an ANNOVAR or VEP table, given its name and the number
        of earlier columns with that name. By default it appends _2, _3 and so on.

    Returns
    -------
    The rows that are not empty. Text files and workbooks give trimmed text, with "" for an empty
    field, so that ids such as 007 survive. Parquet files and frames keep their types.
    """
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        _check_unique_names([str(name) for name in source.columns], "The table")
        return source.reset_index(drop=True)
    path = require_file(source)
    if is_parquet(path):
        return read_parquet(path)
    if header:
        return read_text_table(path, expect=expect, repeated=repeated).to_pandas()
    columns = _read_columns(path, list(expect))
    return pa.table(columns, [""] * len(columns)).to_pandas().set_axis(range(len(columns)), axis=1)


def read_text_table(
    path: Path, *, expect: Iterable[str] = (), repeated: Callable[[str, int], str] | None = None
) -> pa.Table:
    """`read_table` for a text file or workbook with a header, as an Arrow table. It does not import pandas."""
    columns = _read_columns(path, list(expect))
    return name_columns([columns[index] for index in get_used_column_indices(columns)], path, repeated)


def get_used_column_indices(columns: Columns) -> list[int]:
    """The indices of the columns that have a name or a value."""
    return [index for index, column in enumerate(columns) if column[0].as_py() or pc.max(column).as_py()]


def name_columns(columns: Columns, path: Path, repeated: Callable[[str, int], str] | None = None) -> pa.Table:
    """The table whose header is the first row of `columns`."""
    names = [column[0].as_py() for column in columns]
    if is_annovar_header(names):
        names = _name_trailing_columns(names)
    if is_annovar_header(names) or normalize_column_name(names[0]) == "uploadedvariation":
        names = _rename_duplicates(names, repeated or _number_duplicate)
    names = [name or f"column_{number}" for number, name in enumerate(names, start=1)]
    _check_unique_names(names, str(path))
    return pa.table(columns, names).slice(1)


def find_column(frame: pd.DataFrame, *names: str) -> str | None:
    """The frame's column for the first of `names` that it has, ignoring case and punctuation."""
    for name in names:
        if name in frame.columns:
            return name
        key = normalize_column_name(name)
        matches = [column for column in frame.columns if normalize_column_name(column) == key]
        if len(matches) > 1:
            raise InputError(f"Columns {' and '.join(map(repr, matches))} could both be {name}; rename one.")
        if matches:
            return matches[0]
    return None


def require_column(frame: pd.DataFrame, *names: str) -> str:
    """As `find_column`, but an absent column is an error that lists those present."""
    column = find_column(frame, *names)
    if column is None:
        raise InputError(
            f"The table has no {names[0]} column. Its columns: {format_truncated_list(frame.columns)}."
        )
    return column


def rename_conflicting_columns(table: pd.DataFrame, added_columns: Sequence[str]) -> pd.DataFrame:
    """Prefix `input_` to each column that has the name of one of `added_columns`."""
    for column in table.columns:
        if str(column).lower() in added_columns:
            name = f"input_{column}"
            while normalize_column_name(name) in map(normalize_column_name, table.columns):
                name = f"input_{name}"
            log.warning("Your column %s is kept as %s.", column, name)
            table = table.rename(columns={column: name})
    return table


def _read_columns(path: Path, expected_columns: Sequence[str]) -> Columns:
    """The non-empty rows from the header down."""
    if is_workbook(path):
        rows = read_sheet(path, expected_columns)
        rows = rows[find_header_index(rows[:SAMPLE_LINES], expected_columns) :]
        columns = [pa.chunked_array([cells], pa.large_string()) for cells in zip(*rows, strict=True)]
    else:
        columns = read_delimited(path, expected_columns)
    mask = get_filled_row_mask(columns)
    if not pc.any(mask).as_py():
        raise InputError(f"{path} is empty.")
    if not pc.all(mask).as_py():
        for index, column in enumerate(columns):
            columns[index] = column.filter(mask)
    return columns


def _name_trailing_columns(header: list[str]) -> list[str]:
    last_index = max(index for index, name in enumerate(header) if name)
    trailing_count = len(header) - last_index - 1
    return header[: last_index + 1] + [f"{header[last_index]}+{index}" for index in range(trailing_count)]


def _rename_duplicates(names: list[str], rename: Callable[[str, int], str]) -> list[str]:
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        unique_names.append(rename(name, counts[name]) if name and counts[name] else name)
        counts[name] += 1
    return unique_names


def _check_unique_names(names: list[str], label: str) -> None:
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{label} has more than one column named {format_truncated_list(duplicates)}; rename one."
        )
