"""The sample sheet: which samples are cases and which are controls."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from digenic_db._io import (
    MISSING_VALUES,
    PathLike,
    find_column,
    format_truncated_list,
    read_table,
    require_column,
)
from digenic_db.errors import InputError
from digenic_db.expression import geo

SAMPLE_COLUMNS = ("sample", "sample id", "geo accession", "sample name", "accession", "id")
CONDITION_COLUMNS = (
    "condition",
    "group",
    "status",
    "disease state",
    "disease status",
    "diagnosis",
    "phenotype",
    "class",
    "label",
    "disease",
)
CONTROL_NAMES = (
    *(
        "control",
        "controls",
        "ctrl",
        "ctl",
        "normal",
        "healthy",
        "unaffected",
        "untreated",
        "wt",
        "wild type",
    ),
    *("wildtype", "non-demented", "neg", "negative", "no", "false", "0"),
)


@dataclass(frozen=True)
class SampleSheet:
    """The samples of two conditions."""

    is_case: pd.Series  # By sample id.
    case: str
    control: str
    case_was_guessed: bool  # Neither the caller nor the names identified the case.
    columns: tuple[str, ...]
    annotations: pd.DataFrame  # The sheets' columns, by sample id.

    def match_samples(self, names: Iterable[str]) -> dict[str, str]:
        """Return the sheet's id for each of `names` that is a sample, allowing for changes by R and Excel."""
        names = list(dict.fromkeys(names))
        samples = self.is_case.index.tolist()
        exact_matches = set(samples).intersection(names)
        sheet_names, matrix_names = (
            [name for name in group if name not in exact_matches] for group in (samples, names)
        )
        sheet_counts, matrix_counts = (
            Counter(map(_normalize_sample_id, group)) for group in (sheet_names, matrix_names)
        )
        sample_by_key = {
            key: name
            for name in sheet_names
            if sheet_counts[key := _normalize_sample_id(name)] == 1 == matrix_counts[key]
        }
        sample_by_name = {
            name: name if name in exact_matches else sample_by_key.get(_normalize_sample_id(name))
            for name in names
        }
        return {name: sample for name, sample in sample_by_name.items() if sample}


def read_sample_sheet(
    sources: Sequence[PathLike | pd.DataFrame], column: str | None, case: str | None, control: str | None
) -> SampleSheet:
    """Read one sheet or several. Samples of other conditions than the two are left out."""
    expected_columns = (*SAMPLE_COLUMNS, *CONDITION_COLUMNS, column or "condition")
    tables = [
        geo.read_series_samples(source)
        if geo.is_series_matrix(source)
        else read_table(source, expect=expected_columns)
        for source in sources
    ]
    rows = pd.concat([_extract_conditions(table, column) for table in tables])
    annotations = (
        pd.concat(tables).rename(columns=str).set_axis(pd.Index(rows["sample"])).groupby(level=0).first()
    )
    rows = rows[(rows["sample"] != "") & ~rows["key"].isin(set(MISSING_VALUES) - {"none"})].drop_duplicates(
        ["sample", "key"]
    )
    if len(conflicting_samples := rows["sample"][rows["sample"].duplicated()]):
        raise InputError(
            f"The sample sheet gives two conditions for {format_truncated_list(conflicting_samples, 5)}."
        )
    names = dict(rows.drop_duplicates("key")[["key", "condition"]].to_numpy())
    case_key, control_key, case_was_guessed = _choose_conditions(names, case, control)
    rows = rows[rows["key"].isin([case_key, control_key])]
    is_case = rows.set_index("sample")["key"] == case_key
    columns = tuple(str(name) for table in tables for name in table.columns)
    return SampleSheet(is_case, names[case_key], names[control_key], case_was_guessed, columns, annotations)


def _extract_conditions(table: pd.DataFrame, column: str | None) -> pd.DataFrame:
    sample = find_column(table, *SAMPLE_COLUMNS) or table.columns[0]
    other_columns = table.drop(columns=sample)
    if column:
        column = require_column(other_columns, column)
    elif not (
        column := other_columns.columns[0]
        if other_columns.shape[1] == 1
        else find_column(other_columns, *CONDITION_COLUMNS)
    ):
        raise InputError(
            f"Give `condition`, the sheet's column to compare, from: {format_truncated_list(table.columns)}."
        )
    rows = pd.DataFrame({"sample": table[sample], "condition": table[column]}).astype(str).fillna("")
    return rows.assign(key=rows["condition"].map(_normalize_condition))


def _choose_conditions(names: dict[str, str], case: str | None, control: str | None) -> tuple[str, str, bool]:
    case, control = (None if name is None else _normalize_condition(name) for name in (case, control))
    for condition in (case, control):
        if condition is not None and condition not in names:
            raise InputError(
                f"No sample has the condition {condition!r}. The sheet has: {format_truncated_list(names.values())}."
            )
    if case and control and case != control:
        return case, control, False
    if len(names) != 2 or (case and control):
        raise InputError(
            f"Two conditions are needed, and the sheet has: {format_truncated_list(names.values()) or 'none'}. "
            "Choose two with `case` and `control`."
        )
    first, second = sorted(names)
    control_names = [name for name in names if name in CONTROL_NAMES]
    control = control or (control_names[0] if len(control_names) == 1 and not case else None)
    if case == second or control == first:
        return second, first, False
    return first, second, not (case or control)


def _normalize_condition(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def _normalize_sample_id(name: str) -> str:
    """R turns 01-a into X01.a, and Excel turns 01005 into 1005."""
    return re.sub(r"^x?0*(?=\d)", "", re.sub(r"[\W_]+", ".", name.strip().casefold()))
