"""Which pairs crossed a threshold between two releases."""

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, quote_literal
from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._storage import HIGH_SCORE
from digenic_db.errors import InputError


@record_provenance
def diff(old: PathLike, new: PathLike, *, threshold: float = HIGH_SCORE) -> pd.DataFrame:
    """The pairs that reach `threshold` in only one of two releases, largest change first.

    Columns: gene_a, gene_b, old_score, new_score and change, which is rose or fell, or added or removed if
    one release lacks a gene. Genes are matched by HGNC id, so a new symbol is no change.
    """
    if not 0 < threshold <= 1:
        raise InputError(f"`threshold` must be above 0 and at most 1, got {threshold}.")
    old_db, new_db = ReleaseReader(old), ReleaseReader(new)
    gains = _select_exclusive_pairs(new_db, old_db, threshold, ("rose", "added"))
    losses = _select_exclusive_pairs(old_db, new_db, threshold, ("fell", "removed"))
    gains = gains.rename(columns={"score": "new_score", "other_score": "old_score"})
    losses = losses.rename(columns={"score": "old_score", "other_score": "new_score"})
    table = pd.concat([gains, losses], ignore_index=True)[
        ["gene_a", "gene_b", "old_score", "new_score", "change"]
    ]
    differences = (table["new_score"] - table["old_score"]).abs().to_numpy()
    return table.iloc[np.argsort(-differences, kind="stable")].reset_index(drop=True)


def _select_exclusive_pairs(
    db: ReleaseReader, other_db: ReleaseReader, threshold: float, labels: tuple[str, str]
) -> pd.DataFrame:
    """The pairs that reach `threshold` only in `db`. The second label is for those that `other_db` lacks."""
    ids_a, ids_b, scores = db.select_stored_pairs(f"score >= {quote_literal(threshold)}::DOUBLE")
    other_ids = _get_gene_keys(other_db).get_indexer(_get_gene_keys(db))
    other_scores = other_db.get_scores_by_id(other_ids[ids_a], other_ids[ids_b])
    mask = ~(other_scores >= threshold)
    symbols = db.genes["symbol"].array
    return pd.DataFrame(
        {
            "gene_a": symbols.take(ids_a[mask]),
            "gene_b": symbols.take(ids_b[mask]),
            "score": scores[mask],
            "other_score": other_scores[mask],
            "change": pd.array(labels, dtype=str).take(np.isnan(other_scores[mask]).astype(int)),
        }
    )


def _get_gene_keys(db: ReleaseReader) -> pd.Index:
    return pd.Index(db.genes["hgnc_id"].fillna(db.genes["symbol"]))
