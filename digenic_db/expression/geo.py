"""GEO series matrices: the table of values, and the samples' annotations in the header."""

import csv
import itertools
import tempfile
from collections import defaultdict
from pathlib import Path

import pandas as pd

from digenic_db._io import (
    EXCEL_SUFFIXES,
    PARQUET_SUFFIXES,
    PathLike,
    get_format_suffix,
    open_text,
    read_table,
)
from digenic_db.errors import InputError

TABLE_START, TABLE_END = "!series_matrix_table_begin", "!series_matrix_table_end"
HEADER_COLUMNS = {
    "!Sample_geo_accession": "sample",
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source name",
}


def read_first_lines(source: PathLike | pd.DataFrame) -> list[str]:
    """Return the start of the first two lines of a text file, or two empty strings for any other source."""
    if isinstance(source, pd.DataFrame) or get_format_suffix(source) in (*EXCEL_SUFFIXES, *PARQUET_SUFFIXES):
        return ["", ""]
    with open_text(source) as stream:
        return [stream.readline(1000).strip('"') for _ in range(2)]


def is_series_matrix(source: PathLike | pd.DataFrame) -> bool:
    return read_first_lines(source)[0].startswith(("!Series", "!series", "!Sample"))


def read_series_values(path: PathLike) -> pd.DataFrame:
    """Return the table of probes by samples."""
    with open_text(path) as lines, tempfile.TemporaryDirectory() as directory:
        body = itertools.dropwhile(lambda line: TABLE_START not in line[:30], lines)
        table_path = Path(directory) / Path(path).name.removesuffix(".gz")
        with table_path.open("w", encoding="utf-8") as stream:
            for line_count, line in enumerate(itertools.islice(body, 1, None)):
                if TABLE_END in line[:30]:
                    if line_count < 2:
                        raise InputError(
                            f"{path} holds no values. GEO keeps RNA-seq counts in separate files."
                        )
                    break
                stream.write(line)
            else:
                raise InputError(f"{path} is cut off: it has no {TABLE_END} line.")
        return read_table(table_path)


def read_series_samples(path: PathLike) -> pd.DataFrame:
    """Return a row per sample: its accession, title, source name, and a column for each characteristic."""
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    with open_text(path) as stream:
        header_lines = itertools.takewhile(lambda line: TABLE_START not in line[:30], stream)
        sample_lines = [line for line in header_lines if line.lstrip('"').startswith("!Sample")]
    for tag, *fields in csv.reader(sample_lines, delimiter="\t"):
        for index, field in enumerate(fields):
            if tag in HEADER_COLUMNS:
                columns[HEADER_COLUMNS[tag]][index] = field.strip()
            elif tag.startswith("!Sample_characteristics") and field.strip():
                # Each field is "name: value". One line can hold different characteristics for different samples.
                name, separator, value = field.partition(":")
                if not separator:
                    name, value = "characteristics", field
                columns[name.strip().lower()].setdefault(index, value.strip())
    if "sample" not in columns:
        raise InputError(f"{path} has no !Sample_geo_accession line. Give the conditions with `samples`.")
    return pd.DataFrame({"sample": columns.pop("sample"), **columns}, dtype=str).fillna("")
