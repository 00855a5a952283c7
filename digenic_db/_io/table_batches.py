"""Reading a large table in batches of rows, in bounded memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from digenic_db._io.binary_tables import is_parquet, is_workbook
from digenic_db._io.delimited import detect_layout, get_filled_row_mask, parse_delimited
from digenic_db._io.files import open_text
from digenic_db._io.tables import get_used_column_indices, name_columns
from digenic_db.errors import InputError

BATCH_CHARACTERS = 1 << 24
PARQUET_BATCH_ROWS = 1 << 17
MAX_CONTINUATION_LINES = 1000  # Of a quoted field that spans lines.


def has_several_batches(path: Path) -> bool:
    """Return whether `iter_table_batches` applies: `path` is text or Parquet, and exceeds one batch."""
    if is_parquet(path):
        try:
            return bool(pq.read_metadata(path).num_rows > PARQUET_BATCH_ROWS)
        except pa.ArrowException:
            return False  # `read_table` reports the error.
    if is_workbook(path):
        return False
    with open_text(path) as stream:
        return len(stream.read(BATCH_CHARACTERS + 1)) > BATCH_CHARACTERS


def iter_table_batches(path: Path, expected_columns: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """Yield the rows that `read_table` would return, in frames with the same columns and types."""
    if not is_parquet(path):
        yield from _iter_text_batches(path, expected_columns)
        return
    try:
        for batch in pq.ParquetFile(path, pre_buffer=False).iter_batches(PARQUET_BATCH_ROWS):
            yield batch.to_pandas(ignore_metadata=True, types_mapper=pd.ArrowDtype)
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from error


def _iter_text_batches(path: Path, expected_columns: Sequence[str]) -> Iterator[pd.DataFrame]:
    with open_text(path) as stream:
        content = _read_records(stream)
        layout = detect_layout(content, expected_columns, path)
        del content[: layout.header_offset]
        header_line = bytes(content[: content.index(b"\n") + 1])
        used_indices = None
        row_count = 0
        while len(content) > len(header_line):
            try:
                columns = parse_delimited(content, layout, path)
            except InputError as error:
                raise InputError(f"{error} Rows are counted from data row {row_count + 1:,}.") from error
            mask = get_filled_row_mask(columns)
            if not pc.all(mask).as_py():
                columns = [column.filter(mask) for column in columns]
            used_indices = used_indices or get_used_column_indices(columns)
            if extra_indices := set(get_used_column_indices(columns)) - set(used_indices):
                raise InputError(f"Column {min(extra_indices) + 1} of {path} has values but no name.")
            batch = name_columns([columns[index] for index in used_indices], path).to_pandas()
            row_count += len(batch)
            yield batch
            content = bytearray(header_line) + _read_records(stream)


def _read_records(stream: IO[str]) -> bytearray:
    """Read about BATCH_CHARACTERS, up to the end of a line that is outside quotes. Empty at the end of the file."""
    text = stream.read(BATCH_CHARACTERS) + stream.readline(BATCH_CHARACTERS)
    lines = [text]
    quote_count = text.count('"')
    while (
        quote_count % 2
        and len(lines) <= MAX_CONTINUATION_LINES
        and (line := stream.readline(BATCH_CHARACTERS))
    ):
        lines.append(line)
        quote_count += line.count('"')
    content = bytearray("".join(lines).encode())
    if content and not content.endswith(b"\n"):
        if stream.read(1):
            raise InputError(f"A line is over the limit of {BATCH_CHARACTERS:,} characters.")
        content += b"\n"
    return content
