"""Reading lists, and files whose rows differ in length."""

import csv
import logging
import os
import re
from collections.abc import Iterable, Sequence

from digenic_db._io.binary_tables import is_parquet, is_workbook, read_parquet, read_sheet
from digenic_db._io.files import PathLike, read_utf8, require_file
from digenic_db._io.messages import format_truncated_list
from digenic_db._io.table_layout import (
    MAX_TITLE_ROWS,
    SAMPLE_LINES,
    detect_separator,
    is_table_line,
    normalize_column_name,
    split_lines,
)
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

MAX_LIST_BYTES = 1 << 27
ITEM_PATTERN = re.compile(r'[^\s,;|"]+')
GENE_COLUMNS = (
    *("gene", "genes", "gene symbol", "gene symbols", "symbol", "symbols", "hgnc symbol", "approved symbol"),
    *("gene name", "gene names", "hugo symbol", "gene list", "gene id", "hgnc id", "hgnc", "ensembl gene id"),
    *("ensembl id", "entrez id", "entrez gene id"),
)


def read_rows(path: PathLike, *, comments: bool = False) -> list[list[str]]:
    """Read a file whose rows may differ in length (PED, GMT, a list). Blank and `##` lines are left out.

    With `comments`, so is the rest of a line from a `# ` that starts it or follows a blank.
    """
    path = require_file(path)
    if is_parquet(path):
        frame = read_parquet(path)
        return [list(frame.columns), *frame.astype(str).fillna("").to_numpy().tolist()]
    if is_workbook(path):
        rows = read_sheet(path, ())
    else:
        text = read_utf8(path, MAX_LIST_BYTES).decode()
        text = re.sub(r"(?<!\S)# .*", "", text) if comments else text
        lines = list(filter(is_table_line, text.split("\n")))
        try:
            rows = split_lines(lines, detect_separator(lines[:SAMPLE_LINES]) or "\t")
        except csv.Error as error:
            raise InputError(f"{path} is not a table: {error}.") from error
    for row in rows:
        while row and not row[-1]:
            row.pop()
    return [row for row in rows if row]


def read_list(source: PathLike | Iterable[str], *, columns: Sequence[str] = GENE_COLUMNS) -> list[str]:
    """Read a list of genes or ids, in order and without duplicates.

    `source` is the items themselves or a file: a table with one of `columns` in its header, or just
    the items, one a line or separated by commas, semicolons, tabs or spaces. `#` starts a comment.
    """
    if isinstance(source, str | os.PathLike):
        items = _extract_items(read_rows(source, comments=True), columns, source)
        if not any(items):
            raise InputError(f"{source} lists nothing.")
    else:
        items = [str(item).strip() for item in source]
    return list(dict.fromkeys(filter(None, items)))


def read_list_argument(argument: PathLike | Iterable[str]) -> list[str]:
    """As `read_list`, but a string that does not look like a path holds the items: `GJB2,GJB6`."""
    if isinstance(argument, str) and not (_looks_like_path(argument) or os.path.isfile(argument)):  # noqa: PTH113
        return read_list(ITEM_PATTERN.findall(argument))
    return read_list(argument)


def _looks_like_path(text: str) -> bool:
    return text == "-" or bool(re.search(r"[/\\]|\.[A-Za-z]+$", text))


def _extract_items(rows: list[list[str]], columns: Sequence[str], label: object) -> list[str]:
    column_keys = list(map(normalize_column_name, columns))
    for row_index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        row_keys = list(map(normalize_column_name, row))
        column_index = next((row_keys.index(key) for key in column_keys if key in row_keys), None)
        if column_index is None:
            continue
        body = rows[row_index + 1 :]
        if len(row) == 1:
            return _split_items(body, columns[0], label)
        if any(len(body_row) > 1 for body_row in body):
            return _extract_column(body, column_index, label)
    return _split_items(rows, columns[0], label)


def _extract_column(rows: list[list[str]], column_index: int, label: object) -> list[str]:
    """A row that starts with `#` and a number, such as a case number, is data; any other is a comment."""
    items: list[str] = []
    commented_items: list[str] = []
    for row in rows:
        if len(row) > column_index:
            is_comment = row[0].startswith("#") and not (column_index and re.match(r"#\d", row[0]))
            (commented_items if is_comment else items).append(row[column_index])
    if commented_items:
        log.warning(
            "%s: left out the rows that start with #: %s.", label, format_truncated_list(commented_items)
        )
    return items


def _split_items(rows: list[list[str]], column_name: str, label: object) -> list[str]:
    lines = [ITEM_PATTERN.findall(" ".join(row).partition("#")[0]) for row in rows]
    lines = list(filter(None, lines))
    # Stray words and numbers must not pass for genes: "for" is an alias, and 12 an Entrez id.
    while len(lines) > 1 and len(lines[0]) > 1 and _is_prose(lines[0]) and not _is_prose(lines[-1]):
        log.warning("Skipped the title of %s: %s", label, " ".join(lines.pop(0))[:80])
    for line in lines:
        is_number = [bool(re.fullmatch(r"[-+.\d]+(e[-+]?\d+)?", item)) for item in line]
        if any(is_number) and not all(is_number):
            raise InputError(
                f"{label} seems to have several columns ({' '.join(line)[:60]}). "
                f"Head the one to read with {column_name!r}, or give it alone."
            )
    return [item for line in lines for item in line]


def _is_prose(words: list[str]) -> bool:
    return any(word.isalpha() and not word.isupper() for word in words)
