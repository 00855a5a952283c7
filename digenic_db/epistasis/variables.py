"""Parsing a phenotype or covariate column: classes or a quantity, its missing values, and the case label."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from digenic_db._io import MISSING_VALUES, format_truncated_list, parse_numbers
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

MAX_CODED_CLASSES = 10
"""A column of integers with more distinct values than this is a quantity."""
MAX_MAGNITUDE = 1e100

_MISSING_WORDS = (*MISSING_VALUES, "unknown", "missing", "?", "-9")
_CASE_PATTERN = re.compile(
    r"cases?|aff(ected)?|y(es)?|t(rue)?|patients?|diseased?|sick|ill|pos(itive)?|present|proband"
)
_CONTROL_PATTERN = re.compile(
    r"controls?|ctr?l|con|hc|unaff(ected)?|no?|none|false|healthy|normal|well|neg(ative)?|absent|wt|wild.?type"
)
_NEGATION_PATTERN = re.compile(r"(non|not|no|un)[-_ ]?(.+)")
_MISSING_CODE_PATTERN = re.compile(r"-?(9{2,}|8{3,}|7{3,})(\.9+)?")
_MAX_OUTLYING_CODES = 3


@dataclass(frozen=True)
class Variable:
    """One value per sample, NaN if missing. Classes are numbered, and cases have the higher number."""

    name: str
    values: np.ndarray
    is_classes: bool
    labels: tuple[str, ...] = ()
    """The names of the classes, if they were text."""

    @property
    def levels(self) -> np.ndarray:
        return np.unique(self.values[~np.isnan(self.values)])

    @property
    def codes(self) -> np.ndarray:
        """The classes of complete values, numbered consecutively from 0."""
        return np.unique(self.values, return_inverse=True)[1]

    @property
    def is_binary(self) -> bool:
        return self.is_classes and len(self.levels) <= 2

    @property
    def level_names(self) -> list[str]:
        return [self.labels[int(level)] if self.labels else f"{level:g}" for level in self.levels]

    def select_samples(self, keep: np.ndarray) -> Variable:
        return replace(self, values=self.values[keep])

    def format_description(self) -> str:
        if not self.is_classes:
            return f"{self.name} (quantitative)"
        sizes = np.bincount(self.codes)
        counts = (f"{name}: {size:,}" for name, size in zip(self.level_names, sizes, strict=True))
        return f"{self.name} (classes {format_truncated_list(counts, 9)})"


def parse_variable(
    column: pd.Series, is_classes: bool | None = None, missing_codes: Sequence[str] = ()
) -> Variable:
    """Text and a few distinct integers are classes, and other numbers a quantity, unless `is_classes` is set.

    `missing_codes` are further values that mean missing. If any is given, no other code is suspected.
    """
    name = str(column.name)
    text = column.astype(str).str.strip().str.casefold()
    is_declared_missing = _match_codes(text, missing_codes)
    has_value = column.notna() & ~text.isin(_MISSING_WORDS) & ~is_declared_missing
    is_number = text[has_value].str.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?")
    # A few words among numbers are typing errors, which `parse_numbers` reports, unless these are classes.
    is_numeric = is_number.all() if is_classes else 2 * is_number.sum() >= len(is_number)
    if is_classes is not False and not is_numeric:
        # Among words, "None" is a class, as in None, Light and Heavy.
        return _parse_labels(
            name, text, has_value | (column.notna() & (text == "none") & ~is_declared_missing)
        )
    values = np.array(parse_numbers(column.mask(is_declared_missing | (~has_value & (text != "-9")))), float)
    if (is_invalid := np.abs(values) > MAX_MAGNITUDE).any():
        raise InputError(
            f"Column {name!r} holds {values[is_invalid][0]:g}, which is infinite or exceeds {MAX_MAGNITUDE:g} "
            "in magnitude. Use NA for a missing value."
        )
    values = _mask_minus_nine(name, values)
    if not missing_codes and not is_classes:
        _check_missing_codes(name, values)
    if is_classes is None:
        levels = np.unique(values[~np.isnan(values)])
        is_classes = len(levels) <= 2 or (len(levels) <= MAX_CODED_CLASSES and bool((levels % 1 == 0).all()))
    return Variable(name, values, is_classes)


def _match_codes(text: pd.Series, codes: Sequence[str]) -> pd.Series:
    """Compare as text and as numbers, so that -999 matches -999.0."""
    words = pd.Series([str(code).strip().casefold() for code in codes], dtype=str)
    numbers = pd.to_numeric(words, errors="coerce").dropna()
    if numbers.empty:
        return text.isin(words)
    return text.isin(words) | pd.to_numeric(text.str.replace(",", "."), errors="coerce").isin(numbers)


def _parse_labels(name: str, text: pd.Series, has_value: pd.Series) -> Variable:
    labels = sorted(text[has_value].unique())
    if len(labels) == 2 and _find_case_label(labels) == labels[0]:
        labels.reverse()
    values = pd.Index(labels).get_indexer(text) * np.where(has_value, 1, np.nan)
    return Variable(name, values, True, tuple(labels))


def _find_case_label(labels: Sequence[str]) -> str | None:
    """Which of two labels means case, or None if their words do not tell."""

    def score_label(label: str, other: str) -> int:
        words = set(re.findall(r"[a-z]+", label))
        negation = _NEGATION_PATTERN.fullmatch(label)
        if (negation and negation[2] == other) or _CONTROL_PATTERN.fullmatch(label):
            return -2
        if _CASE_PATTERN.fullmatch(label):
            return 2
        return -1 if words & {"control", "controls", "healthy", "unaffected"} else 0

    difference = score_label(labels[0], labels[1]) - score_label(labels[1], labels[0])
    return None if difference == 0 else labels[difference < 0]


def _mask_minus_nine(name: str, values: np.ndarray) -> np.ndarray:
    """PLINK writes -9 for missing. It is a real value only if other values lie within 2 of it."""
    is_minus_nine = values == -9
    if is_minus_nine.any() and (~is_minus_nine & (np.abs(values + 9) <= 2)).any():
        log.warning(
            "Column %r has values near -9, so -9 is read as a value. Write NA for a missing one.", name
        )
        return values
    return np.where(is_minus_nine, np.nan, values)


def _check_missing_codes(name: str, values: np.ndarray) -> None:
    """Refuse a value such as -999 that is separated from all others by a large gap."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for outlier_count in range(1, min(_MAX_OUTLYING_CODES, len(levels) - 2) + 1):
        for index, others in (
            (outlier_count - 1, levels[outlier_count:]),
            (-outlier_count, levels[:-outlier_count]),
        ):
            value = levels[index]
            relative_gap = np.abs(others - value).min() / np.ptp(others)
            # One sample may really have an age of 99, so a positive code must be repeated or very far out.
            is_suspect = value < 0 or counts[index] > 1 or relative_gap > 2
            is_usual_code = is_suspect and _MISSING_CODE_PATTERN.fullmatch(f"{value:.10g}")
            is_repeated = counts[index] > 1 and value != 0 and len(others) > MAX_CODED_CLASSES
            if (is_usual_code and relative_gap > 0.25) or (is_repeated and relative_gap > 2):
                raise InputError(
                    f"Column {name!r} holds {value:.10g} in {counts[index]:,} samples, far outside its other "
                    f"values ({others[0]:g} to {others[-1]:g}). If it means missing, set `missing_codes` to "
                    f"{value:.10g}; if it is a real value, set `missing_codes` to NA."
                )


def resolve_zero_status(trait: Variable, kind: str | None, *, from_fam: bool) -> Variable:
    """Apply PLINK's coding (0 missing, 1 control, 2 case) where the format or `kind` states it."""
    levels = trait.levels.tolist()
    if not trait.is_classes or trait.labels or 0 not in levels:
        return trait
    if from_fam and levels == [0, 2]:
        raise InputError("The phenotype holds only 2 (case) and 0 (missing): there are no controls.")
    if len(levels) > 2 and (from_fam or kind == "case-control"):
        return replace(trait, values=np.where(trait.values == 0, np.nan, trait.values))
    if levels == [0, 1, 2] and kind is None:
        raise InputError(
            f"{trait.name} holds 0, 1 and 2. Set `trait` to case-control if 0 means missing, as in PLINK; "
            "or to quantitative or classes if 0 is a value."
        )
    return trait


def select_case(trait: Variable, case: str) -> Variable:
    """Renumber a binary trait so that the class named `case` is the case."""
    names = trait.level_names
    is_case_level = _match_codes(pd.Series(names, dtype=str), [case]).to_numpy()
    if not trait.is_binary or is_case_level.sum() != 1:
        raise InputError(
            f"`case` must be one of the two values of a binary trait, got {case!r}. "
            f"{trait.name} has {format_truncated_list(names, 5)}."
        )
    values = np.where(np.isnan(trait.values), np.nan, trait.values == trait.levels[is_case_level])
    return Variable(trait.name, values, True, tuple(np.array(names)[np.argsort(is_case_level)].tolist()))


def require_known_case(trait: Variable) -> None:
    """Refuse two labels of which either could be the case, because the sign of `beta` depends on it."""
    names = trait.level_names
    if trait.labels and len(names) == 2 and _find_case_label(names) != names[1]:
        raise InputError(
            f"{trait.name} holds {names[0]!r} and {names[1]!r}. Set `case` to the one that is the case."
        )
