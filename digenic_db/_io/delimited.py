"""The fields of a delimited text file, as Arrow columns. Read tables through `tables.py`."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import batched, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from digenic_db._io.files import read_utf8
from digenic_db._io.table_layout import (
    SAMPLE_LINES,
    SPACES,
    check_shape,
    detect_separator,
    find_header_index,
    is_annovar_header,
    is_table_line,
    split_line,
)
from digenic_db.errors import InputError

MAX_BYTES = 1 << 30
MAX_LINE_BYTES = 1 << 24
BLOCK_BYTES_PER_COLUMN = (
    1 << 14
)  # Arrow makes an array for each block and column, so wide rows need big blocks.
QUOTED_OR_BLANKS = re.compile(rb'(?<![^ \t\n])("(?:[^"\n]|"")*")|[ \t]+')

type Columns = list[pa.ChunkedArray]


@dataclass(frozen=True)
class Layout:
    separator: str
    header_offset: int  # In bytes.
    header: list[str]
    max_width: int  # Trailing separators and R's row names make data rows longer than the header.


def read_delimited(path: Path, expected_columns: Sequence[str]) -> Columns:
    """The trimmed fields from the header down."""
    content = read_utf8(path, MAX_BYTES)
    layout = detect_layout(content, expected_columns, path)
    # Blank lines replace the title, so that line numbers stay the file's.
    content[: layout.header_offset] = b"\n" * content.count(b"\n", 0, layout.header_offset)
    return parse_delimited(content, layout, path)


def detect_layout(content: bytearray, expected_columns: Sequence[str], path: Path) -> Layout:
    """The layout of a file that starts with `content`."""
    try:
        return _detect_layout(content, expected_columns, path)
    except csv.Error as error:
        raise _create_parse_error(path, str(error)) from error


def parse_delimited(content: bytearray, layout: Layout, path: Path) -> Columns:
    """The trimmed fields of `content`, whose first non-blank line is the header. `content` is emptied."""
    columns = split_fields(content, layout.separator, layout.max_width, path)
    with suppress(BufferError):  # Arrow's threads may not have released it yet.
        content.clear()
    for index, column in enumerate(columns):
        columns[index] = pc.utf8_trim_whitespace(column)  # In place, so that the table is never held twice.
    pa.default_memory_pool().release_unused()
    if len(layout.header) == layout.max_width or is_annovar_header(layout.header):
        return columns
    return _align_short_header(columns, layout, path)


def split_fields(content: bytearray, separator: str, width: int, path: Path) -> Columns:
    """The fields of each non-blank line. Short rows are padded, and a row over `width` is an error."""
    check_shape(path, content.count(b"\n"), width)
    if separator == SPACES:
        content, separator = _convert_blanks_to_tabs(content), "\t"
    # Arrow takes a quote after a space for data.
    columns = None if separator != "\t" and b' "' in content else _parse_table(content, separator, width)
    # Arrow needs rows of equal width, and lets an unclosed quote swallow the rest of the file.
    if columns is None or (b'"' in content and any(map(_has_line_break, columns))):
        columns = _parse_table(_normalize_rows(content, separator, width, path), separator, width)
    if columns is None:
        raise InputError(f"{path} is empty.")
    return columns


def get_filled_row_mask(columns: Columns) -> pa.ChunkedArray:
    """Which rows have a field that is not empty."""
    masks = (pc.binary_length(column).cast(pa.bool_()) for column in columns)
    first_mask = next(masks)
    return first_mask if pc.all(first_mask).as_py() else reduce(pc.or_, masks, first_mask)


def _create_parse_error(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is not a valid table: {cause}. Check its separators and quotes.")


def _detect_layout(content: bytearray, expected_columns: Sequence[str], path: Path) -> Layout:
    offsets_and_lines = list(islice(_iter_table_lines(content, path), SAMPLE_LINES))
    if not offsets_and_lines:
        raise InputError(f"{path} is empty.")
    offsets, lines = zip(*offsets_and_lines, strict=True)
    separator = detect_separator(lines, expected_columns) or "\t"
    rows = [split_line(line, separator) for line in lines]
    header_index = find_header_index(rows, expected_columns)
    return Layout(separator, offsets[header_index], rows[header_index], max(map(len, rows[header_index:])))


def _iter_table_lines(content: bytearray, path: Path) -> Iterator[tuple[int, str]]:
    for match in re.finditer(rb".+", content):
        if match.end() - match.start() > MAX_LINE_BYTES:
            raise InputError(f"{path} has a line over the limit of {MAX_LINE_BYTES >> 20} MB.")
        if is_table_line(line := match[0].decode()):
            yield match.start(), line


def _convert_blanks_to_tabs(content: bytearray) -> bytearray:
    """Replace each run of spaces and tabs between fields by one tab."""
    if b'"' in content:
        content = bytearray(QUOTED_OR_BLANKS.sub(lambda match: match[1] or b"\t", content))
    else:
        content = content.replace(b" ", b"\t")
        while b"\t\t" in content:
            content = content.replace(b"\t\t", b"\t")
    return content.replace(b"\t\n", b"\n").replace(b"\n\t", b"\n").removeprefix(b"\t")


def _parse_table(content: bytes | bytearray, separator: str, width: int) -> Columns | None:
    """The columns as text, or None unless every row has `width` fields."""
    names = list(map(str, range(width)))
    block_size = min(max(width * BLOCK_BYTES_PER_COLUMN, MAX_LINE_BYTES >> 2), 1 << 27)
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _has_line_break(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring(column, "\n")).as_py())


def _normalize_rows(content: bytearray, separator: str, width: int, path: Path) -> bytearray:
    """The same table with every row padded to `width` fields, and with standard quoting."""
    normalized = bytearray()
    for rows in batched(_iter_padded_rows(content, separator, width, path), 10_000, strict=False):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
        normalized += text.getvalue().encode()
    return normalized


def _iter_padded_rows(content: bytearray, separator: str, width: int, path: Path) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    line_number = 0
    try:
        for row in reader:
            if len(row) > width:
                raise csv.Error(f"line {reader.line_num} has {len(row)} fields, not {width}")
            if reader.line_num > line_number + 1 or (row and row[-1].endswith("\n")):
                _check_multiline_row(row, separator, width, is_last=lines.buffer.tell() == len(content))
            line_number = reader.line_num
            if len(row) > 1 or "".join(row).strip():
                yield row + [""] * (width - len(row))
    except csv.Error as error:
        raise _create_parse_error(path, str(error)) from error


def _check_multiline_row(row: list[str], separator: str, width: int, *, is_last: bool) -> None:
    """A stray quote swallows the rows up to the next quote, or to the end of the file."""
    for field in row:
        holds_rows = separator == "\t" and field.count(separator) >= max(width - 1, 1)
        if "\n" in field and (holds_rows or (is_last and field is row[-1] and field.endswith("\n"))):
            raise csv.Error(f"a quote before {field[:20]!r} is not closed on its line")


def _align_short_header(columns: Columns, layout: Layout, path: Path) -> Columns:
    """Fields past the header's end must be empty, unless each row starts with a unique name, as in R."""
    width = len(layout.header)
    is_overlong = get_filled_row_mask(columns[width:])
    if not pc.any(is_overlong).as_py():
        return columns
    if len(columns) == width + 1 and layout.separator != "," and pc.all(is_overlong[1:]).as_py():
        row_names = set(columns[0][1:].to_pylist()) - {""}
        if len(row_names) == len(is_overlong) - 1:
            names = ["", *(column[0].as_py() for column in columns[:width])]
            return [
                pa.chunked_array([[name], *column[1:].chunks], column.type)
                for name, column in zip(names, columns, strict=True)
            ]
    row_number = is_overlong.to_pylist().index(True)
    raise _create_parse_error(path, f"data row {row_number} has more fields than the header's {width}")
