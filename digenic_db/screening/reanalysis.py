"""Leaving out the pairs that an earlier result listed with the same evidence."""

from typing import Any

import numpy as np
import pandas as pd

from digenic_db._io import (
    EXCEL_SUFFIXES,
    PathLike,
    find_column,
    get_format_suffix,
    parse_numbers,
    require_column,
)
from digenic_db._query import ReleaseReader
from digenic_db.screening.published import read_gene_pairs
from digenic_db.screening.ranking import SCORE_LEVELS
from digenic_db.screening.results import NOT_CHECKED

type EarlierPairs = dict[tuple[str, int, int], dict[str, Any]]

PREVIOUSLY_LISTED_STEP = "pairs left out as seen before"


def read_earlier_pairs(
    db: ReleaseReader, previous: PathLike | pd.DataFrame, case_name: str | None
) -> EarlierPairs:
    """Return the evidence of each row of an earlier result, by sample and both `gene_id`."""
    if not isinstance(previous, pd.DataFrame) and get_format_suffix(previous) in EXCEL_SUFFIXES:
        sheets = pd.read_excel(previous, sheet_name=None, dtype=str, keep_default_na=False, engine="calamine")
        previous = sheets.get("pairs", previous)
    table, ids_a, ids_b = read_gene_pairs(db, previous)
    if case_name is not None and (case_column := find_column(table, "case")):
        is_own = (table[case_column].astype(str) == case_name).to_numpy()
        table, ids_a, ids_b = table[is_own], ids_a[is_own], ids_b[is_own]
    return _index_evidence(table, ids_a, ids_b)


def drop_unchanged_pairs(db: ReleaseReader, pairs: pd.DataFrame, earlier: EarlierPairs) -> pd.DataFrame:
    """Return the pairs that are new or whose evidence differs, with a column `change` that says which."""
    ids_a, ids_b = (db.get_gene_ids(pairs[column].tolist()) for column in ("gene_a", "gene_b"))
    changes = [
        _describe_change(earlier.get(key), evidence)
        for key, evidence in _index_evidence(pairs, ids_a, ids_b).items()
    ]
    pairs = pairs.assign(change=pd.array(changes, dtype=str))
    return pairs[pairs["change"] != ""].reset_index(drop=True)


def _index_evidence(table: pd.DataFrame, ids_a: np.ndarray, ids_b: np.ndarray) -> EarlierPairs:
    """Reduce each row to comparable values, for those kinds of evidence that `table` has."""
    text = table.astype(str).fillna("")
    evidence: dict[str, list[Any]] = {}
    for name in ("variants", "zygosity"):
        if {f"{name}_a", f"{name}_b"} <= set(table.columns):
            evidence[name] = list(map(sorted, zip(text[f"{name}_a"], text[f"{name}_b"], strict=True)))
    if column := find_column(table, "segregation"):
        evidence["segregation"] = text[column].tolist()
    if column := find_column(table, "score"):
        evidence["score"] = np.searchsorted(SCORE_LEVELS, parse_numbers(table[column]), side="right").tolist()
    if column := find_column(table, "known"):
        evidence["known"] = (~text[column].isin(["", NOT_CHECKED])).tolist()
    keys = zip(text[require_column(table, "sample")], *np.sort([ids_a, ids_b], axis=0).tolist(), strict=True)
    return {key: {name: values[row] for name, values in evidence.items()} for row, key in enumerate(keys)}


def _describe_change(earlier: dict[str, Any] | None, current: dict[str, Any]) -> str:
    if earlier is None:
        return "new"
    changed = [name for name in earlier if earlier[name] != current[name]]
    if not current["known"] and "known" in changed:
        changed.remove("known")  # The earlier run had a list of published pairs that this one lacks.
    return f"changed: {', '.join(changed)}" if changed else ""
