"""Inferring the types of a table that was read as text.

Patterns are matched on each column's distinct values. No Python value is converted to Arrow, because that
would import pandas.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._io.missing_values import MISSING_PATTERN

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

NUMBER_PATTERN = r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
THOUSANDS_PATTERN = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"
SPREADSHEET_ERROR_PATTERN = r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"
# Column names, as lower-case words joined by underscores.
IDENTIFIER_NAME = re.compile(
    r"(?!(n|num|count)_|.*_per_)(.*_)?([fi]?id|rsid|pmid|barcode|symbol|entrez|contig|chr|chrom|chromosome"
    r"|(sample|patient|subject|individual|participant|proband|person|family|gene)(_?(id|name|no|number))?)"
    r"|(chr|chrom|chromosome)_.*|gene_?[ab12]"
)
LIST_NAME = re.compile(r"(.*_)?(ad[fr]?|pl|dp4|sb|f1r2|f2r1|allel(e|ic)_depths?|ref_alt.*)")
DASH_NAME = re.compile(r"(.*_)?(ref|alt|reference|alternate|allele\d?|strand)(_.*)?")


@dataclass(frozen=True)
class TypedTable:
    table: pa.Table
    # Each column that is mostly numbers but was left as text, with a value that is not a number.
    irregular_columns: dict[str, str]


def infer_arrow_types(table: pa.Table, text_columns: Collection[str] = ()) -> TypedTable:
    """Convert columns of numbers to numbers, and missing values to nulls. Identifiers stay text."""
    columns = []
    irregular_columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not pa.types.is_large_string(column.type):
            columns.append(column)
            continue
        words = "_".join(re.findall(r"[a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))
        is_text = name in text_columns or IDENTIFIER_NAME.fullmatch(words) or LIST_NAME.fullmatch(words)
        if is_text and not _matches_any(column.unique(), MISSING_PATTERN):
            columns.append(column)
            continue
        encoded = column.combine_chunks().dictionary_encode()
        values = _mask_missing_values(encoded.dictionary, words)
        numbers = None if is_text else _parse_distinct_numbers(values, name)
        if numbers is None and not is_text and (example := _find_irregular_value(values, encoded.indices)):
            irregular_columns[name] = example
        columns.append((values if numbers is None else numbers).take(encoded.indices))
    return TypedTable(pa.table(columns, table.column_names), irregular_columns)


def convert_numeric_columns(frame: pd.DataFrame, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Convert the columns of numbers in a frame that was read as text. Other columns are unchanged."""
    import pandas as pd

    candidates = [name for name, dtype in frame.dtypes.items() if dtype == "str" and name not in text_columns]
    table = pa.table({name: pa.array(frame[name], pa.large_string()) for name in candidates})
    typed_table = infer_arrow_types(table).table
    converted = frame.copy()
    for name, column in zip(candidates, typed_table.columns, strict=True):
        if not pa.types.is_large_string(column.type) and column.null_count < len(column):
            converted[name] = column.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).array
    return converted


def _match_values(values: pa.Array, pattern: str) -> pa.BooleanArray:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def _matches_any(values: pa.Array, pattern: str) -> bool:
    return bool(_match_values(values, pattern).true_count)


def _mask_values(values: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(_match_values(values, pattern), pa.nulls(len(values), values.type), values)


def _mask_missing_values(values: pa.Array, column_words: str) -> pa.Array:
    """A dash is data in a column of alleles or strands."""
    keeps_dash = DASH_NAME.fullmatch(column_words) or _matches_any(values, r"\+")
    return _mask_values(values, MISSING_PATTERN.replace(r"|\-|", "|") if keeps_dash else MISSING_PATTERN)


def _parse_distinct_numbers(values: pa.Array, name: str) -> pa.Array | None:
    """`values` as numbers, or None if they are text. A column with no value at all is of floats."""
    cleaned = _mask_values(values, SPREADSHEET_ERROR_PATTERN)
    has_decimal_commas = _has_decimal_commas(cleaned)
    if has_decimal_commas:
        cleaned = pc.replace_substring(cleaned, ",", ".")
    # Leading zeros and very long digit strings mark identifiers, which a float would alter.
    if _match_values(cleaned, NUMBER_PATTERN).false_count or _matches_any(cleaned, r"0\d.*|\d{16,}"):
        return None
    if _would_merge_identifiers(cleaned):
        log.warning("Column %s is read as text, because different values in it are equal as numbers.", name)
        return None
    if cleaned.null_count > values.null_count:
        example = values.filter(_match_values(values, SPREADSHEET_ERROR_PATTERN))[0]
        log.warning("Column %s holds the spreadsheet error %s, which is read as missing.", name, example)
    if has_decimal_commas:
        log.info("Column %s is read as numbers with a decimal comma.", name)
    is_integer = _match_values(cleaned, r"-?\d+")
    return cleaned.cast(pa.int64() if is_integer.true_count and not is_integer.false_count else pa.float64())


def _has_decimal_commas(values: pa.Array) -> bool:
    """False for thousands separators, and for lists such as `12,10`, whose last digits no decimal would have."""
    with_comma = values.filter(pc.match_substring(values, ","))
    if not len(with_comma) or _matches_any(values, r".*\..*"):
        return False
    if not _match_values(with_comma, THOUSANDS_PATTERN).false_count:
        return False
    fraction_widths = pc.utf8_length(pc.replace_substring_regex(with_comma, r"^.*,|[eE].*$", ""))
    has_trailing_zero = _matches_any(with_comma, r"\d+,\d+0")
    return (
        _matches_any(with_comma, r".*,0\d.*") or not has_trailing_zero or len(fraction_widths.unique()) == 1
    )


def _would_merge_identifiers(values: pa.Array) -> bool:
    """Whether the values look like identifiers such as 1.1 and 1.10, of which two are one number."""
    if _match_values(values, r"[1-9]\d*([.eE]\d+)?").false_count:
        return False
    texts = pc.replace_substring_regex(values, r"\.0+$", "").unique()
    return len(texts.cast(pa.float64()).unique()) < len(texts)


def _find_irregular_value(values: pa.Array, indices: pa.Array) -> str | None:
    """A value that is not a number, if at least half of the column's values are."""
    is_number = _match_values(values, NUMBER_PATTERN)
    is_formatted_number = _match_values(values, THOUSANDS_PATTERN)
    by_row = pc.or_(is_number, is_formatted_number).take(indices)
    if not is_number.false_count or by_row.true_count < by_row.false_count:
        return None
    return str(values.filter(pc.invert(is_number))[0])
