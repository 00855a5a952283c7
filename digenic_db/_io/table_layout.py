"""Detecting the separator and the header row of a text file or sheet."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from digenic_db.errors import InputError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 540_000_000
SAMPLE_LINES = 100  # The number of lines from which the layout is detected.
MAX_TITLE_ROWS = 20
SPACES = " "
SEPARATORS = ("\t", ";", ",", "|", SPACES)  # In order of preference: the later ones also occur inside fields.


def check_shape(label: object, row_count: int, column_count: int) -> None:
    """Refuse a table past the limits. Compression or short rows let a small file expand to a huge table."""
    for count, limit, unit in (
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (row_count * column_count, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{label} is over the limit of {limit:,} {unit}. Split it.")


def normalize_column_name(name: object) -> str:
    """A column name without case and punctuation: `Gene A`, `gene_a` and `#GENEA` are one name."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def is_table_line(line: str) -> bool:
    """False for an empty line, a spreadsheet's row of empty cells, a `##` line and Excel's `sep=;`."""
    return bool(line.strip(' \t,;|"\n\xa0')) and not re.match(r"##|sep=.\s*$", line)


def is_annovar_header(header: Iterable[str]) -> bool:
    """ANNOVAR repeats names in its header, and may give one name to all of its last columns."""
    return any(name.startswith("Func.") for name in header)


def split_lines(lines: Sequence[str], separator: str) -> list[list[str]]:
    """The rows in `lines`, with fields unquoted and trimmed. A quoted field may span lines."""
    rows = _parse_lines([line + "\n" for line in lines], separator)
    for field in (field for row in rows for field in row):
        if "\n" in field and (separator in field or field.endswith("\n")):
            raise csv.Error(f"a quote before {field[:20]!r} is not closed on its line")
    return [[field.strip() for field in row] for row in rows]


def split_line(line: str, separator: str) -> list[str]:
    """The fields of one line, unquoted and trimmed."""
    return [field.strip() for row in _parse_lines([line], separator) for field in row]


def detect_separator(lines: Sequence[str], expected_columns: Iterable[str] = ()) -> str | None:
    """The separator of non-blank `lines`, or None if they hold one column."""
    expected_keys = set(map(normalize_column_name, expected_columns))
    ratings = {separator: _rate_separator(lines, separator, expected_keys) for separator in SEPARATORS}
    best_separator = max(ratings, key=ratings.__getitem__)
    return best_separator if ratings[best_separator] > (False, 0.0) else None


def find_header_index(rows: Sequence[Sequence[str]], expected_columns: Iterable[str] = ()) -> int:
    """The index of the table's first row among non-blank `rows`, after any titles."""
    expected_keys = set(map(normalize_column_name, expected_columns))
    field_counts = [sum(map(bool, row)) for row in rows]
    median_count = sorted(field_counts)[len(field_counts) // 2]
    min_count = max(median_count // 2 + 1, min(2, max(field_counts)))

    def count_expected_names(index: int) -> int:
        return len(expected_keys.intersection(map(normalize_column_name, rows[index])))

    # One name of ANNOVAR's header may stand for any number of columns.
    candidates = [
        index
        for index, count in enumerate(field_counts)
        if count >= min_count or (count > 2 and is_annovar_header(rows[index]))
    ]
    # max() keeps the earliest on a tie, so without expected names this is the first wide row.
    return max(candidates[:MAX_TITLE_ROWS], key=count_expected_names, default=0)


def _parse_lines(lines: list[str], separator: str) -> list[list[str]]:
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _rate_separator(lines: Sequence[str], separator: str, expected_keys: set[str]) -> tuple[bool, float]:
    """Whether the separator is a tab or yields an expected name, and the fraction of rows of equal width."""
    try:
        rows = [split_line(line, separator) for line in lines]
    except csv.Error:  # The wrong separator makes a wide row one field, too long for the csv module.
        return False, 0.0
    # Titles precede the table, so rows before the first that splits are not counted.
    first_index = next((index for index, row in enumerate(rows) if len(row) > 1), len(rows))
    split_widths = [len(row) for row in rows if len(row) > 1]
    if 2 * len(split_widths) <= len(rows) - first_index or (len(split_widths) == 1 and len(rows) > 3):
        return False, 0.0
    if separator == "\t":  # A tab is rarely inside a field, so it wins even when rows are ragged.
        return True, 1.0
    fields = (field for row in rows[:MAX_TITLE_ROWS] if len(row) > 1 for field in row)
    has_expected_name = any(normalize_column_name(field) in expected_keys for field in fields)
    uniformity = Counter(split_widths).most_common(1)[0][1] / len(rows)
    return has_expected_name, uniformity / 2 if separator == SPACES else uniformity
