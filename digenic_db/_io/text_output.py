"""Results as TSV, CSV, JSON and terminal tables."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING

from digenic_db._io.connections import open_connection, quote_literal
from digenic_db._io.table_source import Record, TableSource, iter_records

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

TERMINAL_ROWS = 40
# Spreadsheets evaluate a CSV field that starts like this. Numbers, "-" and "+/-" are left alone.
FORMULA_PATTERN = re.compile(r"\s*([=@]|[-+].*([^\W_]|\())", re.DOTALL)
POSSIBLE_FORMULA_PATTERN = r"^[^\pL\pN]*[-+=@]"
NUMBER_PATTERN = r"(?i)^ *[-+](([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan) *$"


def write_delimited(source: TableSource, stream: IO[bytes], separator: str) -> None:
    """Write a header and the rows, quoting only the fields that need it."""
    if source.is_small:
        columns, records, _ = source.head(sys.maxsize)
        stream.write(_format_records([tuple(columns), *records], separator))
        return
    batches = source.batches()
    header = _format_records([tuple(next(batches).schema.names)], separator)
    with open_connection() as connection:
        for batch in batches:
            # The header waits for the first rows, so that a failing query prints nothing.
            stream.writelines([header, _format_batch(_cast_to_text(batch, connection), separator)])
            header = b""
    stream.write(header)


def write_json(source: TableSource, stream: IO[bytes]) -> None:
    """Write an array of objects, one a line."""
    batches = source.batches()
    fields = ", ".join(_iter_json_fields(next(batches).schema))
    prefix = "[\n"
    with open_connection() as connection:
        for batch in filter(len, batches):
            objects = _project_batch(batch, f"json_object({fields})::VARCHAR", connection).column(0)
            stream.write((prefix + ",\n".join(objects.to_pylist())).encode())
            prefix = ",\n"
    stream.write(b"\n]\n" if prefix == ",\n" else b"[]\n")


def write_terminal_table(source: TableSource, stream: IO[bytes]) -> None:
    """Write the first rows, aligned, and the total."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def format_cell(value: object) -> Text:
        text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
        return Text("".join(character if character.isprintable() else " " for character in text))

    columns, records, row_count = source.head(TERMINAL_ROWS)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, name in enumerate(columns):
        is_numeric = any(isinstance(record[index], int | float) for record in records)
        table.add_column(format_cell(name), justify="right" if is_numeric else "left", overflow="fold")
    for record in records:
        table.add_row(*map(format_cell, record))
    console = Console(force_terminal=stream.isatty(), width=None if stream.isatty() else 240)
    with console.capture() as captured:
        console.print(table)
        if row_count > len(records):
            console.print(Text(f"First {len(records)} of {row_count:,} rows. For all, use -o FILE.", "dim"))
        elif row_count != 1:
            console.print(Text(f"{row_count} rows", "dim"))
    stream.write(captured.get().encode())


def _escape_formula(value: object) -> object:
    is_formula = (
        isinstance(value, str) and FORMULA_PATTERN.match(value) and not re.match(NUMBER_PATTERN, value)
    )
    return f"'{value}" if is_formula else value


def _format_records(records: Sequence[Record], separator: str) -> bytes:
    if separator == ",":
        records = [tuple(map(_escape_formula, record)) for record in records]
    return _join_records(records, separator)


def _join_records(records: Iterable[Record], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(records)
    return text.getvalue().encode()


def _format_batch(table: pa.Table, separator: str) -> bytes:
    """Arrow's writer quotes either all text or none, so the csv module takes a batch that needs quotes."""
    import pyarrow as pa
    import pyarrow.csv

    if separator == ",":
        table = pa.table([_escape_formulas(column) for column in table.columns], table.column_names)
    content = io.BytesIO()
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none", batch_size=1 << 14
    )
    try:
        pyarrow.csv.write_csv(table, content, options)
    except pa.ArrowInvalid:
        return _join_records(iter_records(table), separator)
    return content.getvalue()


def _escape_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """`_escape_formula` of a whole column. Only the distinct values pass through Python."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_integer(column.type):
        return column
    candidates = column.filter(pc.match_substring_regex(column, POSSIBLE_FORMULA_PATTERN))
    if pc.all(pc.match_substring_regex(candidates, NUMBER_PATTERN), min_count=0).as_py():
        return column
    encoded = column.combine_chunks().dictionary_encode()
    return pa.array(map(_escape_formula, encoded.dictionary.to_pylist()), column.type).take(encoded.indices)


def _cast_to_text(batch: pa.RecordBatch, connection: duckdb.DuckDBPyConnection) -> pa.Table:
    """Every column that is neither text nor integer, in DuckDB's notation."""
    import pyarrow as pa

    columns = list(batch.columns)
    plain_types = (pa.types.is_string, pa.types.is_large_string, pa.types.is_integer)
    indices = [
        index for index, column in enumerate(columns) if not any(test(column.type) for test in plain_types)
    ]
    if indices:
        texts = _project_batch(batch.select(indices), "COLUMNS(*)::VARCHAR", connection)
        for index, text in zip(indices, texts.columns, strict=True):
            columns[index] = text
    return pa.table(columns, batch.schema.names)


def _project_batch(batch: pa.RecordBatch, expression: str, connection: duckdb.DuckDBPyConnection) -> pa.Table:
    """Evaluate SQL on a batch whose columns are renamed c0, c1, ..., as DuckDB ignores letter case in names."""
    import pyarrow as pa

    table = pa.table(batch.columns, [f"c{index}" for index in range(batch.num_columns)])
    return connection.from_arrow(table).project(expression).to_arrow_table()


def _iter_json_fields(schema: pa.Schema) -> Iterator[str]:
    import pyarrow as pa

    for index, field in enumerate(schema):
        # JSON has no NaN or infinity.
        value = f"if(isfinite(c{index}), c{index}, NULL)" if pa.types.is_floating(field.type) else f"c{index}"
        yield f"{quote_literal(field.name)}, {value}"
