"""The contents of a workbook or Parquet file. Read tables through `tables.py`."""

from __future__ import annotations

import datetime
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from digenic_db._io.excel_output import PROVENANCE_SHEET
from digenic_db._io.files import get_format_suffix, read_signature
from digenic_db._io.table_layout import MAX_TITLE_ROWS, check_shape, normalize_column_name
from digenic_db.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

MAX_WORKBOOK_BYTES = 1 << 28
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")


def is_parquet(path: Path) -> bool:
    """By suffix, or by signature for a file without one, such as the copy of a pipe."""
    return (
        get_format_suffix(path) in PARQUET_SUFFIXES if path.suffix else read_signature(path, 5) == b"PAR1\x15"
    )


def is_workbook(path: Path) -> bool:
    """By suffix, or by zip signature for a file without one."""
    return get_format_suffix(path) in EXCEL_SUFFIXES if path.suffix else read_signature(path) == b"PK\3\4"


def read_parquet(path: Path) -> pd.DataFrame:
    """The whole file. A named or non-integer index becomes a column."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(integer_object_nulls=True)
    except MemoryError:
        raise
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from error
    return frame.reset_index(drop=frame.index.name is None and frame.index.dtype.kind in "iu")


def read_sheet(path: Path, expected_columns: Sequence[str]) -> list[list[str]]:
    """The non-blank rows of the first sheet that names an expected column, or else of the first in use."""
    sheets = _read_sheets(path)
    expected_keys = set(map(normalize_column_name, expected_columns))

    def has_expected_column(name: str) -> bool:
        cells = (cell for row in sheets[name][:MAX_TITLE_ROWS] for cell in row)
        return not expected_keys.isdisjoint(map(normalize_column_name, cells))

    sheet_name = next(filter(has_expected_column, sheets), next(iter(sheets), ""))
    if len(sheets) > 1:
        log.warning("%s has %d sheets; reading only %r.", path, len(sheets), sheet_name)
    rows = [cells for row in sheets.get(sheet_name, []) if any(cells := list(map(_format_cell, row)))]
    if not rows:
        raise InputError(f"{path} is empty.")
    return rows


def _read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The non-empty rows of each sheet that has any. One stray cell can add a million empty rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_WORKBOOK_BYTES >> 20} MB. Save it as TSV.")
    sheets = {}
    try:
        workbook = CalamineWorkbook.from_path(path)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.height and name != PROVENANCE_SHEET:
                sheets[name] = [row for row in sheet.iter_rows() if row.count("") < len(row)]
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from error
    return {name: rows for name, rows in sheets.items() if rows}


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell).strip()
