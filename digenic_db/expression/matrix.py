"""Expression matrices as files hold them: delimited text, workbooks, Parquet, GCT and GEO series matrices."""

import logging
import re

import numpy as np
import pandas as pd

from digenic_db._io import (
    GENE_COLUMNS,
    PathLike,
    find_column,
    format_truncated_list,
    parse_numbers,
    read_table,
)
from digenic_db._query import ReleaseReader
from digenic_db.errors import InputError
from digenic_db.expression import geo
from digenic_db.expression.gene_rows import select_gene_rows
from digenic_db.expression.samples import SampleSheet

log = logging.getLogger(__name__)

MAX_VALUE = 1e15

type Table = PathLike | pd.DataFrame


def read_matrix(
    source: Table, sheet: SampleSheet, probe_map: pd.Series | None, db: ReleaseReader
) -> pd.DataFrame:
    """Return genes by the sheet's samples, as numbers, with one row per gene."""
    label = "The matrix" if isinstance(source, pd.DataFrame) else str(source)
    values = _parse_matrix(
        _read_fields(source).rename(columns=str), sheet, label, has_probes=probe_map is not None
    )
    if probe_map is not None:
        genes = values.index.map(probe_map)
        if genes.isna().all():
            raise InputError(
                f"The probe map has none of the rows of {label}: {format_truncated_list(values.index, 4)}."
            )
        if unmapped_count := int(genes.isna().sum()):
            log.warning(
                "Left out %d of %d probes, which map to no gene or to several.", unmapped_count, len(genes)
            )
        values = values.set_axis(genes)[genes.notna()]
    elif values.index.str.fullmatch(r"\d+").all():
        # Any small number is some gene's Entrez id, so numbered probes would be read as genes.
        if geo.is_series_matrix(source):
            raise InputError(f"The rows of {label} are numbered probes. Give their genes with `probes`.")
        log.warning(
            "The rows of %s are numbers, read as Entrez ids. If they are probes, give a probe map.", label
        )
    return select_gene_rows(values, db)


def _read_fields(source: Table) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        has_default_index = pd.api.types.is_integer_dtype(source.index) and source.index.name is None
        return read_table(source if has_default_index else source.reset_index())
    if geo.is_series_matrix(source):
        return geo.read_series_values(source)
    first_line, second_line = geo.read_first_lines(source)
    return _read_gct(source, second_line) if re.match(r"#1\.[23]\b", first_line) else read_table(source)


def _read_gct(path: PathLike, sizes_line: str) -> pd.DataFrame:
    sizes = [int(size) for size in re.findall(r"\d{1,12}", sizes_line)]
    if len(sizes) not in (2, 4):
        raise InputError(f"The second line of {path} must give its numbers of rows and columns.")
    # Version 1.3 describes the samples in rows under the header.
    table = read_table(path, expect=("name", "description", "id")).iloc[sum(sizes[3:]) :]
    if len(table) != sizes[0]:
        raise InputError(f"{path} declares {sizes[0]:,} rows but has {len(table):,}, so it may be cut off.")
    return table


def _parse_matrix(table: pd.DataFrame, sheet: SampleSheet, label: str, *, has_probes: bool) -> pd.DataFrame:
    sample_by_column = sheet.match_samples(table.columns)
    sample_by_row = sheet.match_samples(table.iloc[:, 0].astype(str).fillna(""))
    # Numbered probes can match numbered samples, so a header that fits the sheet takes precedence.
    if len(sample_by_row) > len(sample_by_column) and 2 * len(sample_by_column) < table.shape[1] - 1:
        log.warning("%s has samples in rows, so it is read transposed.", label)
        values, unused_names = _parse_sample_rows(table, sample_by_row, sheet, label)
    elif sample_by_column:
        values, unused_names = _parse_sample_columns(table, sample_by_column, label, has_probes)
    else:
        raise InputError(
            f"{label} has none of the sheet's samples ({format_truncated_list(sheet.is_case.index, 3)}). "
            f"Its columns: {format_truncated_list(table.columns, 4)}."
        )
    if unused_names:
        log.info(
            "Not used from %s, as they are in neither condition: %s.",
            label,
            format_truncated_list(unused_names, 5),
        )
    if not len(values):
        raise InputError(f"{label} holds no genes.")
    values = values.mask(np.isinf(values))  # The logarithm of zero.
    if (np.abs(values.to_numpy()) > MAX_VALUE).any():
        raise InputError(f"{label} holds numbers beyond {MAX_VALUE:g}, which cannot be expression values.")
    return values


def _parse_sample_rows(
    table: pd.DataFrame, sample_by_row: dict[str, str], sheet: SampleSheet, label: str
) -> tuple[pd.DataFrame, list[str]]:
    row_names = table.iloc[:, 0].astype(str).fillna("")
    is_sample = row_names.isin(sample_by_row)
    if is_sample.sum() > len(sample_by_row):
        raise InputError(
            f"{label} has a sample in two rows: {format_truncated_list(row_names[row_names.duplicated()], 4)}."
        )
    genes = [column for column in table.columns[1:] if column not in sheet.columns]
    samples = row_names[is_sample].map(sample_by_row).tolist()
    values = pd.DataFrame(_parse_fields(table.loc[is_sample, genes]).T, pd.Index(genes, dtype=str), samples)
    return values, row_names[~is_sample].tolist()


def _parse_sample_columns(
    table: pd.DataFrame, sample_by_column: dict[str, str], label: str, has_probes: bool
) -> tuple[pd.DataFrame, list[str]]:
    other_columns = table.drop(columns=list(sample_by_column))
    if not other_columns.shape[1]:
        raise InputError(f"{label} has no column of gene names.")
    name_column = (
        None if has_probes else find_column(other_columns, *GENE_COLUMNS)
    ) or other_columns.columns[0]
    row_names = pd.Index(other_columns[name_column].astype(str).fillna(""))
    values = pd.DataFrame(
        _parse_fields(table[list(sample_by_column)]), row_names, list(sample_by_column.values())
    )
    return values, [name for name in other_columns if name != name_column and name.lower() != "description"]


def _parse_fields(table: pd.DataFrame) -> np.ndarray:
    """Parse all columns together, so that one column's 9,25 shows that another's 9,250 has a decimal comma."""
    if all(map(pd.api.types.is_numeric_dtype, table.dtypes)):
        return table.to_numpy(dtype=float, na_value=np.nan)
    columns = [column for _, column in table.items()]
    try:
        return parse_numbers(pd.concat(columns, ignore_index=True)).reshape(len(columns), -1).T
    except InputError:
        return np.column_stack([parse_numbers(column) for column in columns])  # Its error names the column.
