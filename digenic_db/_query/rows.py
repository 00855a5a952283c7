"""Query results that are computed as they are read, so that large ones stream."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import duckdb

from digenic_db._io import BATCH_ROWS, open_connection, quote_identifier, quote_literal, summarize_error
from digenic_db.errors import QueryError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

PREVIEW_ROWS = 10


@dataclass(frozen=True, repr=False)
class Rows:
    """A result in one or more consecutive parts, each a DuckDB relation with the same columns.

    Pass it to `digenic_db.write`, or read it with `frame` or `batches`. Each reading runs the query again.
    """

    parts: Callable[[], Iterable[duckdb.DuckDBPyRelation]]
    get_hint: Callable[[], str] = str  # Text to append to an error, such as the available columns.
    is_small: bool = False
    check_source: Callable[[], None] = lambda: None  # Raises if the files behind the rows have changed.
    track_reading: Callable[[], AbstractContextManager[object]] = nullcontext
    attrs: Mapping[Any, Any] = field(default_factory=dict)

    @classmethod
    def from_text(cls, columns: Sequence[str], records: Sequence[Sequence[str | None]]) -> Rows:
        """A short table of text, which can be written without importing pandas."""
        fields = ", ".join(
            f"record[{number}] AS {quote_identifier(name)}" for number, name in enumerate(columns, 1)
        )
        record_list = f"""from_json({quote_literal(json.dumps(records))}, '[["VARCHAR"]]')"""
        sql = f"SELECT {fields} FROM unnest({record_list}) AS _(record)"
        return cls(lambda: [open_connection().sql(sql)], is_small=True)

    def __repr__(self) -> str:
        return f"<digenic-db rows of {', '.join(self._preview().columns)}>"

    def _repr_html_(self) -> str:
        caption = f"<p>The first rows (at most {PREVIEW_ROWS}). <code>.frame()</code> gives all.</p>"
        return self._preview().to_html(index=False) + caption

    def frame(self) -> pd.DataFrame:
        """All the rows, in memory."""
        import pandas as pd

        with self._open_parts() as parts:
            frames = [_convert_to_frame(part) for part in parts]
        frames = [frame for frame in frames if len(frame)] or frames[:1]
        frame = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
        frame.attrs.update(self.attrs)
        return frame

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows as Arrow batches. The first is empty, so the columns are always known."""
        import pyarrow as pa

        with self._open_parts() as parts:
            for index, part in enumerate(parts):
                try:
                    reader = part.to_arrow_reader(BATCH_ROWS)
                    if index == 0:
                        yield pa.RecordBatch.from_arrays(
                            [pa.nulls(0, type_) for type_ in reader.schema.types], schema=reader.schema
                        )
                    for batch in reader:
                        self.check_source()
                        yield batch
                except OSError as error:  # Arrow's wrapper for an error in the query.
                    raise duckdb.Error(str(error)) from error

    def head(self, count: int) -> tuple[Sequence[str], list[tuple[Any, ...]], int]:
        """The column names, the first `count` rows and the total number of rows."""
        columns: list[str] = []
        records: list[tuple[Any, ...]] = []
        row_count = 0
        with self._open_parts() as parts:
            for part in parts:
                columns = part.columns
                if self.is_small or len(records) < count:
                    new_records = (part if self.is_small else part.limit(count + 1)).fetchall()
                    records += new_records
                    if self.is_small or len(new_records) <= count:
                        row_count += len(new_records)
                        continue
                row_count += len(part)
        return columns, records[:count], row_count

    def _preview(self) -> pd.DataFrame:
        with self._open_parts() as parts:
            return _convert_to_frame(next(iter(parts)).limit(PREVIEW_ROWS))

    @contextmanager
    def _open_parts(self) -> Iterator[Iterable[duckdb.DuckDBPyRelation]]:
        with translate_errors(self.get_hint):
            try:
                with self.track_reading():
                    yield self.parts()
            finally:
                self.check_source()


def collect_into_frame[**P](function: Callable[P, Rows]) -> Callable[P, pd.DataFrame]:
    """The same function, but returning a data frame."""

    @functools.wraps(function)
    def call_and_collect(*args: P.args, **kwargs: P.kwargs) -> pd.DataFrame:
        return function(*args, **kwargs).frame()

    call_and_collect.__name__ = call_and_collect.__qualname__ = function.__name__.removesuffix("_rows")
    call_and_collect.__signature__ = inspect.signature(function).replace(return_annotation="pd.DataFrame")  # type: ignore[attr-defined]
    return call_and_collect


@contextmanager
def translate_errors(get_hint: Callable[[], str] = str) -> Iterator[None]:
    """Turn DuckDB's errors into this package's."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(summarize_error(error)) from error
    except duckdb.PermissionException as error:
        raise QueryError("A query cannot read or write files. Pass yours to sql as a named table.") from error
    except duckdb.Error as error:
        raise QueryError(f"{summarize_error(error)}\n{get_hint()}".strip()) from error


def _convert_to_frame(part: duckdb.DuckDBPyRelation) -> pd.DataFrame:
    if all(column_type.id in ("varchar", "double") for column_type in part.types):
        return part.to_arrow_table().to_pandas()  # Text then stays in Arrow's buffers, which is far faster.
    frame = part.df()
    # A text column of nulls would otherwise have the dtype object.
    columns = zip(frame, part.types, strict=True)
    return frame.astype({name: str for name, column_type in columns if column_type.id == "varchar"})
