"""Reading publishers' files into a DuckDB table named `raw`."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

import duckdb
import pandas as pd

from digenic_db._io import GZIP_SUFFIXES, format_truncated_list, open_text, quote_identifier, quote_literal

from ..errors import BuildError

MAX_PREAMBLE_LINES = 500

type Reader = Callable[[duckdb.DuckDBPyConnection, Path], None]


@dataclass(frozen=True)
class Loader:
    """How one source becomes a table, and the checks on it.

    A source that lists only human genes is checked by the fraction of its ids that map to HGNC. One that also
    lists other species or unnamed loci is checked by the fraction of the scored genes that it covers.
    """

    read: Reader
    sql: str  # Selects the table from `raw` and `gene_names`.
    min_rows: int
    id_expression: str | None = None  # Over `raw`; its values should be keys of `id_table`.
    min_mapped_fraction: float = 0.85
    id_table: str = "gene_names"
    min_coverage: float = 0
    dependencies: tuple[str, ...] = ("hgnc",)
    is_required: bool = True
    source_name: str | None = None  # By default the table's own name.


@dataclass(frozen=True)
class DelimitedReader:
    """Reads a delimited file. `columns` maps each output column to a header name or a zero-based index."""

    columns: Mapping[str, str | int]
    optional_columns: Mapping[str, str] = field(default_factory=dict)
    separator: str = "\t"
    quote: str = ""
    comment_prefixes: tuple[str, ...] = ("#",)  # Of the lines that precede a table without a header.
    where: str = "true"
    keep_other_columns: bool = False

    def __call__(self, connection: duckdb.DuckDBPyConnection, path: Path) -> None:
        skipped_line_count, fields = self._find_table_start(path)
        types = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(fields)))
        compression = "gzip" if path.suffix in GZIP_SUFFIXES else "none"
        connection.execute(
            f"""
            CREATE OR REPLACE TEMP TABLE raw AS FROM (
                SELECT {", ".join(self._build_select_list(path, fields))}
                FROM read_csv({quote_literal(path)}, auto_detect = false, header = false,
                    skip = {skipped_line_count}, columns = {{{types}}}, delim = {quote_literal(self.separator)},
                    quote = {quote_literal(self.quote)}, escape = {quote_literal(self.quote)},
                    nullstr = ['', 'NA', 'N.A.', '-'], null_padding = true, hive_partitioning = false,
                    parallel = {not self.quote}, compression = '{compression}')
            ) WHERE {self.where}
            """
        )

    def _build_select_list(self, path: Path, fields: list[str]) -> list[str]:
        indices = {
            name: column if isinstance(column, int) else fields.index(column)
            for name, column in self.columns.items()
        }
        if max(indices.values()) >= len(fields):
            raise BuildError(
                f"{path.name} has {len(fields)} columns; expected {max(indices.values()) + 1} or more."
            )
        expressions = [f"c{index} AS {name}" for name, index in indices.items()]
        for name, column in self.optional_columns.items():
            expression = f"c{fields.index(column)}" if column in fields else "NULL::VARCHAR"
            expressions.append(f"{expression} AS {name}")
        if self.keep_other_columns:
            other_indices = [index for index in range(len(fields)) if index not in indices.values()]
            expressions += [f"c{index} AS {quote_identifier(fields[index])}" for index in other_indices]
        return expressions

    def _find_table_start(self, path: Path) -> tuple[int, list[str]]:
        """Return the number of lines before the data, and the fields of the header or else of the first row."""
        header_names = [name for name in self.columns.values() if isinstance(name, str)]
        with open_text(path) as stream:
            for line_index, line in enumerate(islice(stream, MAX_PREAMBLE_LINES)):
                fields = [text.strip('"') for text in line.lstrip("#").rstrip("\n").split(self.separator)]
                if header_names and set(header_names) <= set(fields):
                    return line_index + 1, fields
                if not header_names and not line.startswith(self.comment_prefixes):
                    return line_index, fields
        raise BuildError(
            f"{path.name} has no header with the columns {format_truncated_list(header_names)}, or is empty."
        )


def register_raw(connection: duckdb.DuckDBPyConnection, frame: pd.DataFrame) -> None:
    """Copy `frame` into the table `raw`."""
    connection.register("_frame", frame)
    connection.execute("CREATE OR REPLACE TEMP TABLE raw AS FROM _frame")
    connection.unregister("_frame")


@contextmanager
def extract_member(path: Path, pattern: str) -> Iterator[Path]:
    """Yield `path` itself or, for a zip archive, a temporary copy of its one member that matches `pattern`."""
    if path.suffix != ".zip":
        yield path
        return
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as directory:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        matches = names if len(names) == 1 else [name for name in names if fnmatch(name, pattern)]
        if len(matches) != 1:
            raise BuildError(
                f"{path.name} must have one member that matches {pattern}; it has {format_truncated_list(names)}."
            )
        member_path = Path(directory) / Path(matches[0]).name
        with archive.open(matches[0]) as member, member_path.open("wb") as output:
            shutil.copyfileobj(member, output)
        yield member_path
