"""The one writer of results."""

from __future__ import annotations

import gzip
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from digenic_db._io.excel_output import write_excel
from digenic_db._io.files import GZIP_SUFFIXES, PathLike, expand_path, get_format_suffix, read_lines
from digenic_db._io.staging import check_outputs, stage_file
from digenic_db._io.table_layout import normalize_column_name
from digenic_db._io.table_source import INPUTS_KEY, PROVENANCE_KEY, FrameSource, TableSource
from digenic_db._io.text_output import write_delimited, write_json, write_terminal_table
from digenic_db.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMATS = ("table", "tsv", "csv", "json", "parquet", "xlsx")
FORMAT_BY_SUFFIX = {f".{name}": name for name in FORMATS[1:]} | {".txt": "tsv", ".tab": "tsv", "": "tsv"}
EXTENDING_COMMANDS = ("annotate", "missense predict")  # Their result holds the whole input table.


def write(
    rows: TableSource | pd.DataFrame, output: PathLike | None = None, format: str | None = None
) -> None:
    """Write a result to a file or to standard output.

    Parameters
    ----------
    rows
        A data frame, or the result of a `_rows` method, which is streamed.
    output
        The file, which appears only once it is complete. Text is gzipped if the name ends in `.gz`.
        A file that the result was computed from is refused, unless nothing in it would be lost.
    format
        table, tsv, csv, json, parquet or xlsx. By default the file's suffix decides; without a file,
        a terminal gets a table of the first rows and a pipe gets every row as TSV.
    """
    output = None if str(output) == "-" else output
    write_table = _WRITERS[choose_format(output, format)]
    source = rows if isinstance(rows, TableSource) else FrameSource(rows)
    if output is None:
        sys.stdout.flush()
        write_table(source, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    _check_inputs_are_kept(source, expand_path(output))
    with stage_file(output) as staged:
        is_gzipped = staged.suffix.lower() in GZIP_SUFFIXES
        with gzip.open(staged, "wb", compresslevel=3) if is_gzipped else staged.open("wb") as stream:
            write_table(source, stream)  # type: ignore[arg-type]


def choose_format(output: PathLike | None, format: str | None) -> str:
    """The format that `write` would use. Call it before long work, to fail early."""
    if format is not None:
        format = format.lower()
        if format not in FORMATS:
            raise InputError(f"`format` must be one of {', '.join(FORMATS)}, got {format!r}.")
        if output is None and format in ("parquet", "xlsx") and sys.stdout.isatty():
            raise InputError(f"{format} is not text; name a file with `output`.")
        return format
    if output is None or str(output) == "-":
        return "table" if sys.stdout.isatty() else "tsv"
    if get_format_suffix(output) not in FORMAT_BY_SUFFIX:
        raise InputError(
            f"Cannot infer a format from {Path(output).name}. End it in .tsv, .csv, .json, .parquet or "
            ".xlsx, or give `format`."
        )
    return FORMAT_BY_SUFFIX[get_format_suffix(output)]


def _check_inputs_are_kept(source: TableSource, output: Path) -> None:
    try:
        check_outputs([output], source.attrs.get(INPUTS_KEY, ()))
    except InputError:
        extends_input = source.attrs.get(PROVENANCE_KEY, {}).get("command") in EXTENDING_COMMANDS
        if not (extends_input and _holds_only_columns(output, source)):
            raise


def _holds_only_columns(path: Path, source: TableSource) -> bool:
    """Whether the file is a bare table, with no title, comment lines or other sheets, that `source` extends."""
    if get_format_suffix(path) == ".parquet":
        return path.is_file()
    columns = "".join(normalize_column_name(name.removeprefix("input_")) for name in source.head(0)[0])
    with suppress(InputError):  # A workbook is not text.
        header = normalize_column_name(next(read_lines(path), ""))
        return bool(header) and columns.startswith(header) and len(header) > len(source.head(0)[0][0])
    return False


def _write_parquet(source: TableSource, stream: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    batches = source.batches()
    provenance = source.attrs.get(PROVENANCE_KEY)
    # pandas restores `attrs` from the second key.
    metadata = {
        PROVENANCE_KEY: json.dumps(provenance),
        "PANDAS_ATTRS": json.dumps({PROVENANCE_KEY: provenance}),
    }
    schema = next(batches).schema.with_metadata(metadata if provenance else {})
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)


_WRITERS: dict[str, Callable[[TableSource, IO[bytes]], None]] = {
    "table": write_terminal_table,
    "tsv": partial(write_delimited, separator="\t"),
    "csv": partial(write_delimited, separator=","),
    "json": write_json,
    "parquet": _write_parquet,
    "xlsx": lambda source, stream: write_excel({"result": source}, stream),
}
