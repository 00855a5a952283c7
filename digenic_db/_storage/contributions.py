"""The contribution of each evidence group to each pair from 0.5.

The file has id_a, id_b and an integer column per group. The manifest's `contributions` entry gives the
decoding, in log-odds: (integer + offset) * step.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from digenic_db._io import open_connection, quote_literal
from digenic_db._storage.release import Release

CONTRIBUTIONS_FILE = "contributions.parquet"
STEP = 0.05
ROW_GROUP_SIZE = 1 << 17


def write_contributions(
    directory: Path, ids: np.ndarray, contributions: Mapping[str, np.ndarray], baseline: float
) -> dict[str, float]:
    """Write the contributions by group for the sorted rows (id_a, id_b) of `ids`. Return the manifest entry."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    multiples = {group: np.rint(values / STEP).astype(np.int32) for group, values in contributions.items()}
    # Non-negative values have constant high bytes, which compress to nothing once the bytes are split.
    offset = int(min(values.min(initial=0) for values in multiples.values()))
    columns = {"id_a": ids[:, 0], "id_b": ids[:, 1]} | {
        group: values - offset for group, values in multiples.items()
    }
    encodings = dict.fromkeys(["id_a", "id_b"], "DELTA_BINARY_PACKED") | dict.fromkeys(
        multiples, "BYTE_STREAM_SPLIT"
    )
    pq.write_table(
        pa.table(columns, schema=pa.schema(pa.field(name, pa.int32(), nullable=False) for name in columns)),
        directory / CONTRIBUTIONS_FILE,
        row_group_size=ROW_GROUP_SIZE,
        max_rows_per_page=ROW_GROUP_SIZE,
        compression="zstd",
        compression_level=1,
        use_dictionary=False,
        column_encoding=encodings,
    )
    return {"step": STEP, "offset": offset, "baseline": baseline}


def read_contributions(release: Release, id_a: int, id_b: int) -> dict[str, float]:
    """Return the contribution of each group to the pair `id_a` < `id_b`; empty if the release stores none."""
    if CONTRIBUTIONS_FILE not in release.manifest["files"]:
        return {}
    release.verify_files(prefix=CONTRIBUTIONS_FILE)
    encoding = release.manifest["contributions"]
    with open_connection() as connection:
        result = connection.sql(
            f"""
            SELECT * EXCLUDE (id_a, id_b)
            FROM read_parquet({quote_literal(release.path / CONTRIBUTIONS_FILE)}, hive_partitioning = false)
            WHERE id_a = {id_a:d} AND id_b = {id_b:d}"""
        )
        return {
            group: round((value + encoding["offset"]) * encoding["step"], 6)
            for row in result.fetchall()
            for group, value in zip(result.columns, row, strict=True)
        }
