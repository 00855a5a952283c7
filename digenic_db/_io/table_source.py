"""What the writers take: a stream of Arrow batches, with its provenance."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

BATCH_ROWS = 1 << 17
PROVENANCE_KEY = "digenic_db"  # In `DataFrame.attrs` and Parquet metadata: software, release and parameters.
INPUTS_KEY = "digenic_db_inputs"  # In `DataFrame.attrs` only: the paths of the files that were read.

type Record = tuple[Any, ...]


@runtime_checkable
class TableSource(Protocol):
    """A table that can be read more than once."""

    @property
    def attrs(self) -> Mapping[Any, Any]:
        """Metadata, as in `DataFrame.attrs`."""

    @property
    def is_small(self) -> bool:
        """Whether it is known to be so short that `head` is faster than importing Arrow."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows. There is always at least one batch, so the schema is always known."""

    def head(self, count: int) -> tuple[Sequence[str], list[Record], int]:
        """The column names, the first `count` rows and the total number of rows."""


@dataclass(frozen=True)
class FrameSource:
    """A data frame as a `TableSource`."""

    frame: pd.DataFrame
    is_small: bool = False

    @property
    def attrs(self) -> Mapping[Any, Any]:
        return self.frame.attrs

    def batches(self) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa

        table = convert_frame(self.frame)
        yield pa.RecordBatch.from_pylist([], schema=table.schema)
        yield from table.to_batches(BATCH_ROWS)

    def head(self, count: int) -> tuple[Sequence[str], list[Record], int]:
        table = convert_frame(self.frame.head(count))
        return table.column_names, list(iter_records(table)), len(self.frame)


def convert_frame(frame: pd.DataFrame) -> pa.Table:
    """A data frame as an Arrow table. A column of mixed Python types becomes text."""
    import pandas as pd
    import pyarrow as pa

    columns = []
    for _, column in frame.items():
        is_mixed = column.dtype == object and pd.api.types.infer_dtype(column) in (
            "mixed-integer",
            "mixed",
            "empty",
        )
        columns.append(pa.array(column.astype(str) if is_mixed else column, from_pandas=True))
    return pa.table(columns, names=[str(name) for name in frame.columns])


def iter_records(table: pa.Table | pa.RecordBatch) -> Iterator[Record]:
    """The rows as tuples of Python values."""
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def list_provenance(provenance: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Provenance as (item, value) rows, with one row for each parameter."""
    items = [(key, value) for key, value in provenance.items() if key != "parameters"]
    items += provenance.get("parameters", {}).items()
    return [(key, value if isinstance(value, str) else json.dumps(value)) for key, value in items]


def format_provenance(provenance: Mapping[str, Any]) -> str:
    """Provenance as lines of `item: value`, for a log."""
    return "\n".join(f"{key}: {value}" for key, value in list_provenance(provenance))
