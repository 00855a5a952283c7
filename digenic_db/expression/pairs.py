"""Pairs of a data set's genes: a user's list, every pair, or the edges of an interactome."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, format_truncated_list, read_list
from digenic_db._query import read_pairs
from digenic_db.errors import InputError
from digenic_db.expression.dataset import Expression

log = logging.getLogger(__name__)

MAX_PAIRS = 20_000_000
INTERACTOMES = {"huri": 0, "humannet5": 5, "humannet10": 10}  # HuRI, and this top percentage of HumanNet.
SCORES = "scores"

type Pairs = PathLike | pd.DataFrame | Sequence[Sequence[str]]
type Genes = PathLike | Iterable[str]
type NamedPairs = tuple[pd.DataFrame, np.ndarray, np.ndarray]  # gene_a and gene_b, and the row of each.


def read_listed_pairs(data: Expression, pairs: Pairs) -> NamedPairs:
    """Return the user's pairs in order. The row of a gene that is not in the matrix is -1."""
    table, column_a, column_b = read_pairs(data.db, pairs)
    check_pair_count(len(table))
    input_names = pd.concat([table[column_a].astype(str), table[column_b].astype(str)], ignore_index=True)
    rows = data.get_gene_rows(input_names)
    rows_a, rows_b = rows.reshape(2, -1)
    if invalid_count := int(((rows_a < 0) | (rows_b < 0) | (rows_a == rows_b)).sum()):
        absent_names = format_truncated_list(input_names[rows < 0].unique(), 5) or "none"
        log.warning(
            "%d of %d pairs are not two different genes of the matrix. Not in it: %s.",
            invalid_count,
            len(table),
            absent_names,
        )
    names = input_names.mask(rows >= 0, pd.Series(data.genes.take(rows))).array
    return pd.DataFrame({"gene_a": names[: len(table)], "gene_b": names[len(table) :]}), rows_a, rows_b


def list_all_pairs(data: Expression) -> NamedPairs:
    check_pair_count(len(data.genes) * (len(data.genes) - 1) // 2)
    rows_a, rows_b = np.triu_indices(len(data.genes), 1)
    return name_pairs(data, rows_a, rows_b), rows_a, rows_b


def name_pairs(data: Expression, rows_a: np.ndarray, rows_b: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"gene_a": data.genes.take(rows_a), "gene_b": data.genes.take(rows_b)})


def encode_pairs(data: Expression, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
    """Return a sorted code for each distinct pair of measured genes. `divmod` by the gene count decodes it."""
    low_rows, high_rows = np.minimum(rows_a, rows_b).astype(np.int64), np.maximum(rows_a, rows_b)
    codes = low_rows * len(data.genes) + high_rows
    return np.sort(pd.unique(codes[(low_rows >= 0) & (low_rows != high_rows)]))


def read_pair_codes(data: Expression, pairs: Pairs) -> np.ndarray:
    _, rows_a, rows_b = read_listed_pairs(data, pairs)
    return encode_pairs(data, rows_a, rows_b)


def select_incident_codes(data: Expression, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return those of `codes` whose pair has a gene among `rows`."""
    return np.asarray(codes[np.isin(np.divmod(codes, len(data.genes)), rows).any(axis=0)])


def read_seed_rows(data: Expression, seeds: Genes) -> np.ndarray:
    """Return the rows of those of `seeds` that the matrix has."""
    names = np.array(read_list(seeds))
    rows = data.get_gene_rows(names)
    if not (rows >= 0).any():
        raise InputError(f"No gene of `seeds` is in the matrix: {format_truncated_list(names, 5)}.")
    if len(absent_names := names[rows < 0]):
        log.info(
            "%d of %d seeds are not in the matrix: %s.",
            len(absent_names),
            len(rows),
            format_truncated_list(absent_names, 5),
        )
    return np.asarray(rows[rows >= 0])


def choose_interactome(data: Expression, interactome: str | None) -> str:
    """Return `interactome`, or by default the paper's best if the release has it, and otherwise SCORES."""
    name = (interactome or ("humannet10" if data.db.release.is_full else SCORES)).lower()
    if name not in (*INTERACTOMES, SCORES):
        raise InputError(f"`interactome` must be {', '.join(INTERACTOMES)} or {SCORES}, got {name!r}.")
    if name != SCORES and not data.db.release.is_full:
        raise InputError(f"`interactome` {name} needs a full release. Use {SCORES}, or give your own pairs.")
    return name


def read_interactome_codes(data: Expression, name: str, threshold: float) -> np.ndarray:
    """Return the pair codes of a release's interactome, or for SCORES of its pairs from `threshold`."""
    db = data.db
    if name == SCORES:
        row_by_gene_id = data.genes.get_indexer(db.genes["symbol"])
        edges = db.build_adjacency_matrix(threshold).tocoo()
        is_upper = edges.row < edges.col
        return encode_pairs(data, row_by_gene_id[edges.row[is_upper]], row_by_gene_id[edges.col[is_upper]])
    edges = db.sql(
        f"""
        SELECT gene_a, gene_b FROM huri UNION ALL
        SELECT gene_a, gene_b FROM humannet
        QUALIFY rank() OVER (ORDER BY weight DESC) <= count(*) OVER () * {INTERACTOMES[name]} / 100"""
    )
    return encode_pairs(data, *(data.genes.get_indexer(edges[column]) for column in ("gene_a", "gene_b")))


def check_pair_count(count: int) -> None:
    if count > MAX_PAIRS:
        raise InputError(f"{count:,} pairs are over the limit of {MAX_PAIRS:,}. List fewer with `pairs`.")
