"""Looking up stored pairs by gene id, in bulk."""

import duckdb
import numpy as np
import pyarrow as pa

from digenic_db._query.pair_selection import select_ids
from digenic_db._query.views import KEY_BASE, format_pair_key


def compute_pair_keys(ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
    """`format_pair_key` of ids in either order."""
    return (np.minimum(ids_a, ids_b).astype(np.int32) * KEY_BASE + np.maximum(ids_a, ids_b)).astype(np.int32)


def create_default_scores(ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
    """0 for each valid pair; NaN where an id is negative or both are the same."""
    return np.where((np.minimum(ids_a, ids_b) >= 0) & (ids_a != ids_b), 0.0, np.nan)


def fill_stored_values(
    cursor: duckdb.DuckDBPyConnection, values: np.ndarray, keys: np.ndarray, column: str, table: str
) -> np.ndarray:
    """Set `values` to the `column` of each pair in `keys` for which `table` has one, and return them."""
    cursor.register("_requested", pa.table({"row_index": np.arange(len(keys)), "key": keys}))
    matches = cursor.sql(
        f"""
        SELECT row_index, {column} FROM {table} JOIN _requested ON key = {format_pair_key()}
        WHERE {column} IS NOT NULL"""
    ).fetchnumpy()
    values[matches["row_index"]] = matches[column]
    return values


def build_score_matrix(cursor: duckdb.DuckDBPyConnection, ids: np.ndarray) -> np.ndarray:
    """The symmetric matrix of scores among sorted, distinct `ids`, with NaN on the diagonal."""
    id_subquery = select_ids(ids.tolist())
    pairs = cursor.sql(
        f"SELECT id_a, id_b, score FROM _stored WHERE id_a IN {id_subquery} AND id_b IN {id_subquery}"
    ).fetchnumpy()
    index_by_id = np.zeros(KEY_BASE, np.int32)
    index_by_id[ids] = np.arange(len(ids))
    rows, columns = index_by_id[pairs["id_a"]], index_by_id[pairs["id_b"]]
    scores = np.zeros((len(ids), len(ids)))
    scores[rows, columns] = scores[columns, rows] = pairs["score"]
    np.fill_diagonal(scores, np.nan)
    return scores
