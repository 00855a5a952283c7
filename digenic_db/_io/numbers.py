"""Parsing a column that must hold numbers."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._io.column_types import THOUSANDS_PATTERN
from digenic_db._io.missing_values import MISSING_VALUES
from digenic_db.errors import InputError


def parse_numbers(column: pd.Series) -> np.ndarray:
    """A column as floats, with NaN for missing values. Decimal commas are read; other text is an error."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    with suppress(pa.ArrowInvalid):  # Most columns need no cleaning.
        return _cast_to_floats(column.astype(str))
    text = column.astype(str).str.strip()
    text = text.mask(text.str.lower().isin(MISSING_VALUES))
    cleaned = _replace_decimal_commas(text)
    try:
        return _cast_to_floats(cleaned)
    except pa.ArrowInvalid:
        row_index = int(np.argmax(pd.to_numeric(cleaned, errors="coerce").isna() & cleaned.notna()))
        raise InputError(
            f"Column {column.name!r} holds {text.iloc[row_index]!r} in data row {row_index + 1}, which is not "
            "a number."
        ) from None


def _replace_decimal_commas(text: pd.Series) -> pd.Series:
    with_comma = text[text.str.contains(",", regex=False, na=False)]
    if with_comma.empty:
        return text
    if (
        with_comma.str.fullmatch(THOUSANDS_PATTERN).all()
        or text.str.contains(".", regex=False, na=False).any()
    ):
        raise InputError(
            f"Column {text.name!r} holds {with_comma.iloc[0]!r}, whose comma may or may not be a "
            "decimal mark. Write its numbers with a decimal point and no thousands separator."
        )
    return text.str.replace(",", ".", regex=False)


def _cast_to_floats(text: pd.Series) -> np.ndarray:
    common_missing_values = pa.array(["", ".", "NA"], pa.large_string())
    chunks = [np.empty(0)]
    for fields in pa.chunked_array(pa.array(text, pa.large_string())).chunks:
        if (is_missing := pc.is_in(fields, common_missing_values)).true_count:
            fields = pc.if_else(is_missing, None, fields)
        chunks.append(np.array(fields.cast(pa.float64())))
    return np.concatenate(chunks)
