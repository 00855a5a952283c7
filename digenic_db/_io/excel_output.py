"""Results as Excel workbooks."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

from digenic_db._io.files import PathLike
from digenic_db._io.staging import check_outputs, stage_file
from digenic_db._io.table_source import (
    INPUTS_KEY,
    PROVENANCE_KEY,
    FrameSource,
    Record,
    TableSource,
    iter_records,
    list_provenance,
)
from digenic_db.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

MAX_SHEET_ROWS = 1_048_575
MAX_SHEET_COLUMNS = 16_384
MAX_EXACT_INTEGER = 10**15  # Excel keeps 15 digits of a number.
PROVENANCE_SHEET = "digenic-db"


def write_workbook(sheets: Mapping[str, pd.DataFrame], output: PathLike) -> None:
    """Write data frames as the sheets of one workbook, followed by a sheet of their provenance."""
    check_outputs([output], [path for frame in sheets.values() for path in frame.attrs.get(INPUTS_KEY, ())])
    with stage_file(output) as staged, staged.open("wb") as stream:
        write_excel({name: FrameSource(frame) for name, frame in sheets.items()}, stream)


def write_excel(sources: Mapping[str, TableSource], stream: IO[bytes]) -> None:
    """Write one sheet for each source."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    batches_by_sheet = {name: _collect_batches(source) for name, source in sources.items()}
    provenance = next(filter(None, (source.attrs.get(PROVENANCE_KEY) for source in sources.values())), None)
    content = io.BytesIO()
    # A private directory, so that no rows stay behind in the shared one after a failure.
    with tempfile.TemporaryDirectory() as directory:
        workbook = Workbook(
            content, {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": directory}
        )
        for name, batches in batches_by_sheet.items():
            records = chain.from_iterable(map(iter_records, batches))
            _write_sheet(workbook, name, batches[0].schema.names, records)
        if provenance:
            items = [(key, value[:30_000]) for key, value in list_provenance(provenance)]
            _write_sheet(workbook, PROVENANCE_SHEET, ["item", "value"], items)
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from error
    stream.write(content.getbuffer())


def _collect_batches(source: TableSource) -> list[pa.RecordBatch]:
    """Read the source, stopping as soon as it exceeds a sheet."""
    batches = []
    row_count = 0
    for batch in source.batches():
        row_count += len(batch)
        if row_count > MAX_SHEET_ROWS or batch.num_columns > MAX_SHEET_COLUMNS:
            raise InputError(
                f"The rows do not fit an Excel sheet, whose limit is {MAX_SHEET_ROWS:,} rows by "
                f"{MAX_SHEET_COLUMNS:,} columns. Write TSV or Parquet."
            )
        batches.append(batch)
    return batches


def _write_sheet(workbook: Any, name: str, columns: Sequence[str], records: Iterable[Record]) -> None:
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    bold = workbook.add_format({"bold": True})
    for column_index, column in enumerate(columns):
        sheet.set_column(column_index, column_index, min(max(len(column) + 4, 12), 40))
        sheet.write_string(0, column_index, column, bold)
    row_index = 0
    for row_index, record in enumerate(records, start=1):
        for column_index, value in enumerate(record):
            is_exact = isinstance(value, int | Decimal) and -MAX_EXACT_INTEGER < value < MAX_EXACT_INTEGER
            if is_exact or isinstance(value, float):
                sheet.write(row_index, column_index, value)
            elif value is not None and sheet.write_string(row_index, column_index, str(value)) < 0:
                raise InputError(f"Row {row_index} has a cell too long for Excel. Write TSV or Parquet.")
    sheet.autofilter(0, 0, row_index, len(columns) - 1)
