"""The scalar functions `resolve_gene` and `get_pair_score`.

They are Python functions over in-memory indexes. As SQL subqueries they would turn a hash join into a nested
loop, and could not stand in an outer join's condition.
"""

import functools
import math
import threading
from contextlib import suppress
from typing import Any

import duckdb

from digenic_db._query.gene_names import resolve_names
from digenic_db._query.release_connection import ReleaseConnection
from digenic_db._storage import SCORE_SCALE, TILE_GENES

SCALAR_FUNCTIONS = frozenset({"resolve_gene", "get_pair_score"})
# An approved symbol needs no `gene_key`, whose patterns are slow.
MACROS = """
CREATE OR REPLACE {scope} MACRO {prefix}resolve_gene(name) AS
    coalesce(_match_symbol(name::VARCHAR), _match_key(gene_key(name)));
CREATE OR REPLACE {scope} MACRO {prefix}get_pair_score(gene_a, gene_b) AS
    nullif(_get_score(gene_a::VARCHAR, gene_b::VARCHAR), 'nan'::DOUBLE);
"""


class ReleaseIndex:
    """A release's names and scores in memory, each loaded when first needed."""

    def __init__(self, source: ReleaseConnection) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._loaded_bands: set[int] = set()
        with source.open_cursor() as cursor:
            self.id_by_symbol = dict(cursor.execute("SELECT symbol, gene_id FROM _genes").fetchall())
        self._id_by_name = dict(self.id_by_symbol)

    @functools.cached_property
    def gene_by_key(self) -> dict[str, str]:
        with self._source.open_cursor() as cursor:
            return dict(cursor.execute("SELECT key, gene FROM _gene_names WHERE gene NOT NULL").fetchall())

    def look_up_scores(self, names_a: Any, names_b: Any) -> Any:
        """The scores of two Arrow arrays of names; NaN where a name has no scores or both are one gene."""
        import numpy as np
        import pyarrow as pa

        with self._lock:
            ids = np.array([self._resolve_ids(names.to_pylist()) for names in (names_a, names_b)])
            ids_a, ids_b = ids.min(axis=0), ids.max(axis=0)
            is_valid = (ids_a >= 0) & (ids_a != ids_b)
            self._load_bands(set(np.unique(ids_a[is_valid] // TILE_GENES).tolist()))
        scores = np.full(len(ids_a), np.nan)
        scores[is_valid] = (
            self._triangle[_get_triangle_index(ids_a[is_valid], ids_b[is_valid], len(self.id_by_symbol))]
            / SCORE_SCALE
        )
        return pa.Array.from_buffers(
            pa.float64(), len(scores), [None, pa.py_buffer(scores)]
        )  # Does not import pandas.

    @functools.cached_property
    def _triangle(self) -> Any:
        """The scaled scores of the upper triangle, by rows. Memory is used only as bands are loaded."""
        import numpy as np

        return np.zeros(math.comb(len(self.id_by_symbol), 2), np.uint16)

    def _resolve_ids(self, names: list[str | None]) -> list[int]:
        if new_names := set(names).difference(self._id_by_name):
            with self._source.open_cursor() as cursor:
                resolutions = resolve_names(cursor, new_names)
            self._id_by_name |= {
                name: self.id_by_symbol.get(resolutions[str(name)].gene, -1) for name in new_names
            }
        return list(map(self._id_by_name.__getitem__, names))

    def _load_bands(self, bands: set[int]) -> None:
        """A band is the pairs of TILE_GENES consecutive values of `id_a`."""
        for band in bands - self._loaded_bands:
            with self._source.open_cursor() as cursor:
                pairs = cursor.sql(
                    f"""
                    SELECT id_a, id_b, (score * {SCORE_SCALE})::USMALLINT AS score FROM _stored
                    WHERE id_a BETWEEN {band * TILE_GENES} AND {(band + 1) * TILE_GENES - 1}"""
                ).fetchnumpy()
            self._triangle[_get_triangle_index(pairs["id_a"], pairs["id_b"], len(self.id_by_symbol))] = pairs[
                "score"
            ]
            self._loaded_bands.add(band)


def _get_triangle_index(ids_a: Any, ids_b: Any, gene_count: int) -> Any:
    return (ids_a * (2 * gene_count - 3 - ids_a) >> 1) + ids_b - 1


def define_scalar_functions(
    connection: duckdb.DuckDBPyConnection, source: ReleaseConnection, scope: str = "", prefix: str = ""
) -> None:
    """Define SCALAR_FUNCTIONS on `connection`, for the release of `source`."""
    index = ReleaseIndex(source)
    functions: dict[str, tuple[Any, list[str], str, str]] = {
        "_match_symbol": (
            lambda name: name if name in index.id_by_symbol else None,
            ["VARCHAR"],
            "VARCHAR",
            "native",
        ),
        "_match_key": (lambda key: key and index.gene_by_key.get(key), ["VARCHAR"], "VARCHAR", "native"),
        "_get_score": (
            lambda first, second: index.look_up_scores(first, second),
            ["VARCHAR"] * 2,
            "DOUBLE",
            "arrow",
        ),
    }
    for name, (function, parameter_types, return_type, call_type) in functions.items():
        with suppress(duckdb.InvalidInputException):  # It is defined only if a release was attached before.
            connection.remove_function(name)
        connection.create_function(
            name, function, parameter_types, return_type, type=call_type, null_handling="special"
        )  # type: ignore[call-overload]
    connection.execute(MACROS.format(scope=scope, prefix=prefix))
