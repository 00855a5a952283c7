"""Matching the rows of a phenotype or covariate table to the genotyped samples, by id."""

import logging
import re
from collections.abc import Iterator, Sequence

import pandas as pd

from digenic_db._io import (
    PARQUET_SUFFIXES,
    PathLike,
    find_column,
    format_truncated_list,
    get_format_suffix,
    normalize_column_name,
    read_table,
)
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

type Table = PathLike | pd.DataFrame

_FAMILY_COLUMNS = ("FID", "family id", "family")
_SAMPLE_COLUMNS = (
    *("IID", "sample id", "sample", "individual id", "individual", "id", "sample name", "subject id"),
    *("subject", "eid"),
)
_NUMBER_PATTERN = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|na", re.IGNORECASE)


def is_fam_file(source: Table) -> bool:
    return not isinstance(source, pd.DataFrame) and get_format_suffix(source) in (".fam", ".tfam")


def match_table(source: Table, samples: pd.DataFrame, column_names: Sequence[str]) -> pd.DataFrame:
    """Return the table's value columns, with one row for each of `samples`: NaN if the table has none."""
    label = "The table" if isinstance(source, pd.DataFrame) else str(source)
    table = _read_sample_table(source, samples, column_names).drop_duplicates()
    if len(table.columns) < 2:
        raise InputError(
            f"{label} needs a column of sample ids (IID) beside its values: samples are matched by id."
        )
    if table.empty:
        raise InputError(f"{label} has a header but no rows.")
    family_column, sample_column = find_column(table, *_FAMILY_COLUMNS), find_column(table, *_SAMPLE_COLUMNS)
    if sample_column is None:
        family_column, sample_column = None, table.columns[0]
    family_ids = None if family_column is None else table.pop(family_column)
    row_indices = match_sample_ids(family_ids, table.pop(sample_column), samples, label)
    if (is_absent := row_indices < 0).any():
        log.warning(
            "%s has no row for %s of the genotyped samples, such as %s.",
            label,
            f"{is_absent.sum():,}",
            samples["iid"][is_absent].iloc[0],
        )
    return table.reset_index(drop=True).reindex(row_indices).reset_index(drop=True)


def match_sample_ids(
    family_ids: pd.Series | None, sample_ids: pd.Series, samples: pd.DataFrame, label: str
) -> pd.Series:
    """For each of `samples`, the index of the row that has its id, or -1. `label` names the table in errors."""
    repeated_key = None
    for table_keys, genotype_keys in _iter_key_pairs(family_ids, sample_ids, samples):
        matching_keys = table_keys.reset_index(drop=True).loc[
            lambda keys, known=genotype_keys: keys.isin(known)
        ]
        if not genotype_keys.is_unique or matching_keys.empty:
            continue
        if matching_keys.is_unique:
            index_by_key = pd.Series(matching_keys.index, matching_keys)
            return genotype_keys.map(index_by_key).fillna(-1).astype(int)
        repeated_key = repeated_key or matching_keys[matching_keys.duplicated()].iloc[0]
    if repeated_key:
        raise InputError(f"{label} has rows that differ for one sample, {repeated_key}. Keep one of them.")
    full_ids = (samples["fid"] + " " + samples["iid"]).str.strip()
    if not full_ids.is_unique:
        repeated_id = full_ids[full_ids.duplicated()].iloc[0]
        raise InputError(f"Sample {repeated_id} is genotyped twice, so ids cannot match the table.")
    raise InputError(
        f"{label} shares no sample id with the genotypes. Its {sample_ids.name} column has "
        f"{format_truncated_list(sample_ids, 3)}; the genotypes have {format_truncated_list(full_ids, 3)}. "
        "Name the id columns FID and IID, or IID alone."
    )


def _read_sample_table(source: Table, samples: pd.DataFrame, column_names: Sequence[str]) -> pd.DataFrame:
    """PLINK's phenotype and covariate files often have no header: FID, IID, then the values."""
    if isinstance(source, pd.DataFrame):
        has_id_index = bool(set(source.index.names) - {None, *source})
        return read_table(source.reset_index() if has_id_index else source)
    if get_format_suffix(source) in PARQUET_SUFFIXES:
        return read_table(source)
    # A column number is no evidence of a header, because any row may hold that value.
    expected_names = [
        *_FAMILY_COLUMNS,
        *_SAMPLE_COLUMNS,
        *(name for name in column_names if not name.isdigit()),
    ]
    rows = read_table(source, expect=expected_names, header=False)
    if _is_header([field for field in rows.iloc[0] if field], expected_names, samples):
        return read_table(source, expect=expected_names)
    rows = rows.loc[:, (rows != "").any()]
    if is_fam_file(source) and rows.shape[1] >= 6:
        rows = rows.drop(columns=rows.columns[2:5])
    id_names = ["FID", "IID"] if rows.shape[1] > 2 else ["IID"]
    value_names = map(str, range(1, rows.shape[1] - len(id_names) + 1))
    return rows.set_axis([*id_names, *value_names], axis=1)


def _is_header(fields: list[str], expected_names: Sequence[str], samples: pd.DataFrame) -> bool:
    if set(map(normalize_column_name, fields)) & set(map(normalize_column_name, expected_names)):
        return True
    return not (_NUMBER_PATTERN.fullmatch(fields[-1]) or samples["iid"].isin(fields[:2]).any())


def _iter_key_pairs(
    family_ids: pd.Series | None, sample_ids: pd.Series, samples: pd.DataFrame
) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Yield (table keys, genotype keys) for each way of matching ids, the strictest first."""
    iid = sample_ids.astype(str)
    has_families = (samples["fid"] != "").any()
    if family_ids is None:
        yield iid, samples["iid"]
        if has_families:
            yield iid, samples["fid"] + "_" + samples["iid"]
            if not samples["iid"].is_unique:
                yield iid, samples["fid"]
        return
    fid = family_ids.astype(str)
    if has_families:
        yield fid + " " + iid, samples["fid"] + " " + samples["iid"]
    yield fid + "_" + iid, samples["iid"]  # As PLINK names samples in a VCF.
    yield iid, samples["iid"]
    if not iid.is_unique:
        yield fid, samples["iid"]
