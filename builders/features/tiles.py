"""The matrix routine of each kind of feature: its values for every pair of two blocks of genes."""

from typing import Any

import duckdb
import numba
import numpy as np
from scipy import sparse

from .declarations import Declaration, read_declarations

# A term that more than this fraction of genes have is cheaper in a dense product than in a sparse one.
MIN_DENSE_FRACTION = 0.06


class TileRoutine:
    """Loads a prepared table. `get_block` extracts the data of a block of genes, which `fill_tile` reads."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, table_name: str, gene_count: int) -> None:
        self.gene_count = gene_count
        table = connection.sql(f"FROM {table_name} ORDER BY gene_id").project(self.columns).fetchnumpy()
        self.is_covered = np.bincount(table["gene_id"], minlength=gene_count) > 0
        self.load_table(table)

    columns = "*"

    def load_table(self, table: dict[str, Any]) -> None:
        raise NotImplementedError

    def get_block(self, gene_ids: np.ndarray) -> Any:
        return gene_ids

    def fill_tile(self, rows: Any, columns: Any, out: np.ndarray) -> None:
        raise NotImplementedError

    def build_matrix(self, table: dict[str, Any], weights: np.ndarray) -> sparse.csr_array:
        shape = (self.gene_count, max(self.gene_count, table["term"].max(initial=0) + 1))
        return sparse.csr_array((weights, (table["gene_id"], table["term"])), shape=shape)


class EdgeRoutine(TileRoutine):
    def load_table(self, table: dict[str, Any]) -> None:
        self.weights = self.build_matrix(table, table["weight"])

    def get_block(self, gene_ids: np.ndarray) -> Any:
        return gene_ids, self.weights[gene_ids]

    def fill_tile(self, rows: Any, columns: Any, out: np.ndarray) -> None:
        rows[1][:, columns[0]].toarray(out=out[0])


class CosineRoutine(TileRoutine):
    def load_table(self, table: dict[str, Any]) -> None:
        profiles = self.build_matrix(table, table["weight"])
        gene_counts = np.bincount(profiles.indices, minlength=profiles.shape[1])
        is_frequent = gene_counts > MIN_DENSE_FRACTION * self.gene_count
        self.dense = profiles[:, is_frequent].toarray()
        self.rare = profiles[:, ~is_frequent & (gene_counts > 1)]

    def get_block(self, gene_ids: np.ndarray) -> Any:
        return self.dense[gene_ids], self.rare[gene_ids].T.tocsr()

    def fill_tile(self, rows: Any, columns: Any, out: np.ndarray) -> None:
        (dense_a, a), (dense_b, b) = rows[:2], columns[:2]
        np.matmul(dense_a, dense_b.T, out=out[0])
        _add_rare_terms(a.indptr, a.indices, a.data, b.indptr, b.indices, b.data, out[0])


class JaccardRoutine(CosineRoutine):
    def load_table(self, table: dict[str, Any]) -> None:
        super().load_table({**table, "weight": np.ones(len(table["term"]), np.float32)})
        self.sizes = np.bincount(table["gene_id"], minlength=self.gene_count).clip(1).astype(np.float32)

    def get_block(self, gene_ids: np.ndarray) -> Any:
        return *super().get_block(gene_ids), self.sizes[gene_ids]

    def fill_tile(self, rows: Any, columns: Any, out: np.ndarray) -> None:
        super().fill_tile(rows, columns, out)
        _divide_by_union(out[0], rows[2], columns[2])


class EmbeddingRoutine(TileRoutine):
    def load_table(self, table: dict[str, Any]) -> None:
        vectors = np.stack(table["vector"])
        self.vectors = np.zeros((self.gene_count, vectors.shape[1]), np.float32)
        self.vectors[table["gene_id"]] = vectors

    def get_block(self, gene_ids: np.ndarray) -> Any:
        return self.vectors[gene_ids]

    def fill_tile(self, rows: Any, columns: Any, out: np.ndarray) -> None:
        np.matmul(rows, columns.T, out=out[0])


class BestMatchRoutine(TileRoutine):
    def load_table(self, table: dict[str, Any]) -> None:
        self.gene_ids, self.vectors = table["gene_id"], np.stack(table["vector"])

    def get_block(self, gene_ids: np.ndarray) -> Any:
        block_indices = np.full(self.gene_count, -1, np.int32)
        block_indices[gene_ids] = np.arange(len(gene_ids))
        in_block = block_indices[self.gene_ids] >= 0
        return block_indices[self.gene_ids[in_block]], self.vectors[in_block]

    def fill_tile(self, rows: Any, columns: Any, out: np.ndarray) -> None:
        _fill_maximum(rows[1] @ columns[1].T, rows[0], columns[0], out[0])


class DistanceRoutine(TileRoutine):
    columns = "gene_id, neighbours"

    def load_table(self, table: dict[str, Any]) -> None:
        degrees = np.zeros(self.gene_count + 1, np.int64)
        degrees[table["gene_id"] + 1] = list(map(len, table["neighbours"]))
        self.reachability = _compute_reachability(degrees.cumsum(), np.concatenate(table["neighbours"]))

    def fill_tile(self, rows: Any, columns: Any, out: np.ndarray) -> None:
        _fill_closeness(self.reachability, rows, columns, out[0])


class GeneRoutine(TileRoutine):
    def load_table(self, table: dict[str, Any]) -> None:
        self.values = np.zeros(self.gene_count, np.float32)
        self.values[table["gene_id"]] = table["value"]

    def get_block(self, gene_ids: np.ndarray) -> Any:
        return self.values[gene_ids]

    def fill_tile(self, rows: Any, columns: Any, out: np.ndarray) -> None:
        np.minimum(rows[:, None], columns, out=out[0])
        np.maximum(rows[:, None], columns, out=out[1])


ROUTINES: dict[str, type[TileRoutine]] = {
    "edge": EdgeRoutine,
    "cosine": CosineRoutine,
    "jaccard": JaccardRoutine,
    "embedding": EmbeddingRoutine,
    "best_match": BestMatchRoutine,
    "distance": DistanceRoutine,
    "gene": GeneRoutine,
}

type Block = list[tuple[np.ndarray, Any]]


class TileFeatures:
    """Every declared feature, a tile at a time."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        [(self.gene_count,)] = connection.execute("SELECT count(*) FROM gene_ids").fetchall()
        self.declarations: list[Declaration] = read_declarations(connection)
        self.names = [column for feature in self.declarations for column in feature.columns]
        self._routines = [ROUTINES[f.kind](connection, f.table, self.gene_count) for f in self.declarations]

    def get_block(self, gene_ids: np.ndarray) -> Block:
        """Return the data that `compute_tile` needs for the distinct `gene_ids`."""
        return [(routine.is_covered[gene_ids], routine.get_block(gene_ids)) for routine in self._routines]

    def compute_tile(self, rows: Block, columns: Block, buffer: np.ndarray | None = None) -> np.ndarray:
        """Return values by feature, row gene and column gene. NaN is unknown; self-pairs are undefined."""
        shape = (len(self.names), len(rows[0][0]), len(columns[0][0]))
        out = np.empty(shape, np.float32) if buffer is None else buffer[: np.prod(shape)].reshape(shape)
        offset = 0
        for feature, routine, row, column in zip(
            self.declarations, self._routines, rows, columns, strict=True
        ):
            values = out[offset : offset + len(feature.columns)]
            routine.fill_tile(row[1], column[1], values)
            _mark_unknown(values, row[0], column[0])
            offset += len(values)
        return out


@numba.njit(nogil=True, cache=True)
def _add_rare_terms(
    starts_a: np.ndarray,
    genes_a: np.ndarray,
    weights_a: np.ndarray,
    starts_b: np.ndarray,
    genes_b: np.ndarray,
    weights_b: np.ndarray,
    out: np.ndarray,
) -> None:
    # Unsigned indices let Numba omit its check for negative indices.
    for term in range(len(starts_a) - 1):
        first, last = np.uint64(starts_b[term]), np.uint64(starts_b[term + 1])
        for i in range(np.uint64(starts_a[term]), np.uint64(starts_a[term + 1])):
            row, weight = np.uint64(genes_a[i]), weights_a[i]
            for j in range(first, last):
                out[row, np.uint64(genes_b[j])] += weight * weights_b[j]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _divide_by_union(shared: np.ndarray, sizes_a: np.ndarray, sizes_b: np.ndarray) -> None:
    for i in range(len(sizes_a)):
        row, size = shared[i], sizes_a[i]
        for j in range(len(sizes_b)):
            row[j] /= size + sizes_b[j] - row[j]


@numba.njit(nogil=True, cache=True)
def _fill_maximum(products: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    out[:] = -np.inf
    for i in range(len(rows)):
        row = out[rows[i]]
        for j in range(len(columns)):
            row[columns[j]] = max(row[columns[j]], products[i, j])


@numba.njit(nogil=True, cache=True)
def _compute_reachability(starts: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Return a bit matrix of the gene pairs joined by a walk, for each length from one to three."""
    gene_count = len(starts) - 1
    reachability = np.zeros((3, gene_count, (gene_count + 7) // 8), np.uint8)
    for gene in range(gene_count):
        for neighbour in neighbours[starts[gene] : starts[gene + 1]]:
            reachability[0, gene, neighbour >> 3] |= 1 << (neighbour & 7)
    for steps in (1, 2):
        for gene in range(gene_count):
            bits = reachability[steps, gene]
            for neighbour in neighbours[starts[gene] : starts[gene + 1]]:
                neighbour_bits = reachability[steps - 1, neighbour]
                for index in range(len(bits)):
                    bits[index] |= neighbour_bits[index]
    return reachability


@numba.njit(nogil=True, cache=True)
def _fill_closeness(reachability: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    closeness_by_walks = np.array([0, 1, 1 / 2, 1, 1 / 3, 1, 1 / 2, 1], np.float32)
    for i in range(len(rows)):
        one, two, three = reachability[0, rows[i]], reachability[1, rows[i]], reachability[2, rows[i]]
        for j in range(len(columns)):
            byte, bit = np.uint64(columns[j] >> 3), columns[j] & 7
            walks = (one[byte] >> bit & 1) | (two[byte] >> bit & 1) << 1 | (three[byte] >> bit & 1) << 2
            out[i, j] = closeness_by_walks[np.uint64(walks)]


@numba.njit(nogil=True, cache=True)
def _mark_unknown(values: np.ndarray, known_rows: np.ndarray, known_columns: np.ndarray) -> None:
    nan_offsets = np.where(known_columns, np.float32(0), np.float32(np.nan))
    for plane in range(len(values)):
        for i in range(len(known_rows)):
            row = values[plane, i]
            if known_rows[i]:
                for j in range(len(nan_offsets)):
                    row[j] += nan_offsets[j]
            else:
                row[:] = np.nan
