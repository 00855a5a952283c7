"""Published gene pairs: those of the reference data or a full release, and the user's own list."""

import functools
import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, find_column
from digenic_db._query import ReleaseReader, read_pairs
from digenic_db._storage import find_reference_files
from digenic_db.screening.results import NOT_CHECKED

log = logging.getLogger(__name__)

DETAIL_COLUMNS = ("source", "reference", "pmids", "pmid", "confidence", "evidence", "zygosity", "disease")


@dataclass(frozen=True)
class PublishedPairs:
    """`references` is keyed by two `gene_id`, the smaller first. `is_checked` is false if there is no list."""

    references: dict[tuple[int, int], str]
    is_checked: bool

    @functools.cached_property
    def gene_ids(self) -> np.ndarray:
        return np.array(list(self.references), int).reshape(-1, 2)

    def find_pairs(self, sorted_gene_ids: np.ndarray) -> list[tuple[int, int]]:
        """Return the published pairs among `sorted_gene_ids`, as indices into that array."""
        is_present = np.isin(self.gene_ids, sorted_gene_ids).all(axis=1)
        return [(a, b) for a, b in np.searchsorted(sorted_gene_ids, self.gene_ids[is_present]).tolist()]

    def get_references(self, ids_a: np.ndarray, ids_b: np.ndarray) -> list[str]:
        default = "" if self.is_checked else NOT_CHECKED
        return [
            self.references.get(pair, default) for pair in zip(ids_a.tolist(), ids_b.tolist(), strict=True)
        ]


def load_published_pairs(db: ReleaseReader, known: PathLike | pd.DataFrame | None) -> PublishedPairs:
    """Return the installed published pairs, with those of `known`."""
    installed = [pd.read_parquet(path) for path in find_reference_files("known_pairs", "known_pairs.parquet")]
    if not installed and db.release.is_full:
        installed = [db.sql("FROM known_pairs")]
    references: dict[tuple[int, int], str] = {}
    for table in installed:
        ids_a, ids_b = (db.get_gene_ids(table[column].tolist()) for column in ("gene_a", "gene_b"))
        _add_references(references, table.drop(columns=["gene_a", "gene_b"]), ids_a, ids_b)
    if known is not None:
        _add_references(references, *read_gene_pairs(db, known))
    return PublishedPairs(references, is_checked=bool(installed) or known is not None)


def read_gene_pairs(
    db: ReleaseReader, source: PathLike | pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return a table of pairs without its two gene columns, and their `gene_id` (-1 for an unscored name)."""
    table, column_a, column_b = read_pairs(db, source)
    ids_a, ids_b = db.resolve_gene_ids(table[column_a]), db.resolve_gene_ids(table[column_b])
    if unscored := list(dict.fromkeys([*table[column_a][ids_a < 0], *table[column_b][ids_b < 0]])):
        log.warning("%d names among the listed pairs have no scores, such as %r.", len(unscored), unscored[0])
    return table.drop(columns=[column_a, column_b]), ids_a, ids_b


def _add_references(
    references: dict[tuple[int, int], str], details: pd.DataFrame, ids_a: np.ndarray, ids_b: np.ndarray
) -> None:
    columns = [column for name in DETAIL_COLUMNS if (column := find_column(details, name))]
    values = {column: details[column].convert_dtypes().astype(str).fillna("").tolist() for column in columns}
    note_columns = [[value and f"{column}: {value}" for value in values[column]] for column in columns]
    if "dual_diagnosis" in details:
        is_dual = details["dual_diagnosis"].astype(str).str.lower() == "true"
        note_columns.append(np.where(is_dual, "a dual diagnosis", "").tolist())
    for id_a, id_b, *notes in zip(ids_a.tolist(), ids_b.tolist(), *note_columns, strict=True):
        if min(id_a, id_b) < 0 or id_a == id_b:
            continue
        pair = (min(id_a, id_b), max(id_a, id_b))
        references[pair] = "; ".join(filter(None, [references.get(pair), *notes])) or "listed"
