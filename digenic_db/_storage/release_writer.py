"""Writing scores, genes and a manifest in the release format."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from digenic_db._storage.manifest import save_manifest
from digenic_db._storage.release import (
    GENE_NAMES_FILE,
    GENES_FILE,
    HIGH_SCORE,
    HIGH_SCORES_FILE,
    LOW_SCORES_FILE,
    RELEASE_FORMAT_VERSION,
    SCORE_SCALE,
    TILE_GENES,
)

SCALED_HIGH_SCORE = int(HIGH_SCORE * SCORE_SCALE)
UNROUNDED_PARTNER_COUNT = 100
# (minimum scaled score, step): from each minimum up, scores are rounded down to a multiple of its step.
ROUNDING_STEPS = ((0, 1000), (2000, 100), (5000, 10), (9900, 1))
SCORES_SCHEMA = pa.schema(
    [
        pa.field("id_a", pa.int32(), nullable=False),
        pa.field("id_b", pa.int32(), nullable=False),
        pa.field("score", pa.float64(), nullable=False),
        pa.field("reason", pa.string()),
        pa.field("link_type", pa.string()),
    ]
)
SCORES_OPTIONS = {
    "compression": "zstd",
    "compression_level": 9,
    "use_dictionary": ["score", "reason", "link_type"],
    "column_encoding": {"id_a": "DELTA_BINARY_PACKED", "id_b": "PLAIN"},
    "max_rows_per_page": 1 << 20,
}
NAMES_ROW_GROUP_SIZE = 16_384

type PairLabels = Callable[[np.ndarray, np.ndarray], Sequence[str] | pa.Array]


def round_scores(scores: np.ndarray) -> None:
    """Round a symmetric matrix of scaled scores down, in place, except for each gene's best partners."""
    exact = np.arange(SCORE_SCALE + 1, dtype=np.uint16)
    rounded = exact.copy()
    for min_score, step in ROUNDING_STEPS:
        rounded[min_score:] = exact[min_score:] // step * step
    partner_count = min(UNROUNDED_PARTNER_COUNT, len(scores))
    blocks = [scores[start : start + TILE_GENES] for start in range(0, len(scores), TILE_GENES)]
    block_bounds = [np.partition(block, -partner_count, axis=1)[:, -partner_count].copy() for block in blocks]
    column_bounds = np.concatenate(block_bounds)
    for block, row_bounds in zip(blocks, block_bounds, strict=True):
        np.copyto(block, rounded[block], where=(block < row_bounds[:, None]) & (block < column_bounds))


def write_scores(
    directory: Path,
    scores: np.ndarray,
    reasons: PairLabels | None = None,
    link_types: PairLabels | None = None,
) -> None:
    """Write the non-zero pairs of a symmetric uint16 matrix of scores times SCORE_SCALE, a row group per tile.

    Row and column `i` are the gene with `gene_id` i. `reasons(ids_a, ids_b)` and `link_types(ids_a, ids_b)`
    return those columns for pairs from 0.5.
    """
    (directory / HIGH_SCORES_FILE).parent.mkdir(exist_ok=True)
    with (
        pq.ParquetWriter(directory / HIGH_SCORES_FILE, SCORES_SCHEMA, **SCORES_OPTIONS) as high_writer,
        pq.ParquetWriter(directory / LOW_SCORES_FILE, SCORES_SCHEMA, **SCORES_OPTIONS) as low_writer,
    ):
        for ids_a, ids_b, values in _iter_tile_pairs(scores):
            is_high = values >= SCALED_HIGH_SCORE
            _write_row_group(
                high_writer, ids_a[is_high], ids_b[is_high], values[is_high], (reasons, link_types)
            )
            _write_row_group(low_writer, ids_a[~is_high], ids_b[~is_high], values[~is_high], (None, None))


def _iter_tile_pairs(scores: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield id_a, id_b and the score of the non-zero pairs in each tile of the upper triangle."""
    for first_row, first_column in combinations_with_replacement(range(0, len(scores), TILE_GENES), 2):
        tile = scores[first_row : first_row + TILE_GENES, first_column : first_column + TILE_GENES]
        tile = np.triu(tile, 1) if first_row == first_column else np.ascontiguousarray(tile)
        indices = np.flatnonzero(tile != 0).astype(np.int32)
        rows, columns = np.divmod(indices, np.int32(tile.shape[1]))
        yield rows + first_row, columns + first_column, tile.ravel()[indices]


def _write_row_group(
    writer: pq.ParquetWriter,
    ids_a: np.ndarray,
    ids_b: np.ndarray,
    values: np.ndarray,
    label_functions: Sequence[PairLabels | None],
) -> None:
    if len(values):
        nulls = pa.nulls(len(values), pa.string())
        labels = [get_labels(ids_a, ids_b) if get_labels else nulls for get_labels in label_functions]
        table = pa.table([ids_a, ids_b, values / SCORE_SCALE, *labels], schema=SCORES_SCHEMA)
        writer.write_table(table, row_group_size=TILE_GENES**2)


def write_genes(directory: Path, genes: pd.DataFrame, names: pd.DataFrame, scores: np.ndarray) -> None:
    """Write the gene table, whose rows are those of `scores`, and the table of gene names."""
    if not (genes["symbol"].is_monotonic_increasing and genes["symbol"].is_unique):
        raise ValueError("The symbols of `genes` must be sorted and unique.")
    genes = genes.assign(
        gene_id=np.arange(len(genes), dtype=np.int32),
        degree=np.array([np.count_nonzero(row >= SCALED_HIGH_SCORE) for row in scores], dtype=np.int32),
    )
    _write_frame(genes[["symbol", *genes.columns.drop("symbol")]], directory / GENES_FILE)
    _write_frame(names, directory / GENE_NAMES_FILE, NAMES_ROW_GROUP_SIZE)


def _write_frame(frame: pd.DataFrame, path: Path, row_group_size: int | None = None) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    # A text column without any value, such as `locus` in a small release, has no inferred type.
    schema = pa.schema(
        field.with_type(pa.string()) if pa.types.is_null(field.type) else field for field in table.schema
    )
    float_columns = [field.name for field in schema if pa.types.is_floating(field.type)]
    pq.write_table(
        table.cast(schema),
        path,
        row_group_size=row_group_size,
        compression="zstd",
        compression_level=12,
        use_dictionary=["kind", "missing_evidence", *float_columns],
    )


def write_manifest(directory: Path, name: str, **entries: Any) -> None:
    """Write the manifest. Call this last, because it records the checksum of every file in `directory`."""
    gene_count = pq.read_metadata(directory / GENES_FILE).num_rows
    header = {
        "format_version": RELEASE_FORMAT_VERSION,
        "name": name,
        "genes": gene_count,
        "pairs": gene_count * (gene_count - 1) // 2,
    }
    save_manifest(directory, header | entries)
