"""The nine scores in a user's table: their column names, and whether they are raw values or ranks."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db._io import format_truncated_list, normalize_column_name, open_thread_pool, parse_numbers
from digenic_db._variants.frequencies import INVALID_FIELD
from digenic_db.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Score:
    """A score's column names in dbNSFP and ANNOVAR, and the properties of its raw values."""

    name: str
    raw_columns: tuple[str, ...]
    rank_columns: tuple[str, ...]
    is_lower_worse: bool = False
    is_bounded: bool = False  # Raw values lie between 0 and 1, as ranks do.
    is_missense_only: bool = False

    def get_column_names(self, naming: str) -> tuple[str, ...]:
        """Return the names for `naming`: "rank", "raw", or "short", which may be either kind."""
        return {"rank": self.rank_columns, "raw": self.raw_columns, "short": (self.name,)}[naming]


SCORES = (
    Score(
        "sift",
        ("SIFT_score",),
        ("SIFT_converted_rankscore", "SIFT_rankscore"),
        is_lower_worse=True,
        is_bounded=True,
        is_missense_only=True,
    ),
    Score(
        "polyphen2",
        ("Polyphen2_HVAR_score",),
        ("Polyphen2_HVAR_rankscore",),
        is_bounded=True,
        is_missense_only=True,
    ),
    Score(
        "mutationassessor",
        ("MutationAssessor_score",),
        ("MutationAssessor_rankscore", "MutationAssessor_score_rankscore"),
        is_missense_only=True,
    ),
    Score(
        "lrt",
        ("LRT_score",),
        ("LRT_converted_rankscore", "LRT_rankscore"),
        is_lower_worse=True,
        is_bounded=True,
    ),
    Score(
        "provean",
        ("PROVEAN_score",),
        ("PROVEAN_converted_rankscore", "PROVEAN_rankscore"),
        is_lower_worse=True,
        is_missense_only=True,
    ),
    Score("gerp", ("GERP++_RS",), ("GERP++_RS_rankscore",)),
    Score("phylop", ("phyloP100way_vertebrate",), ("phyloP100way_vertebrate_rankscore",)),
    Score(
        "phastcons",
        ("phastCons100way_vertebrate",),
        ("phastCons100way_vertebrate_rankscore",),
        is_bounded=True,
    ),
    Score("siphy", ("SiPhy_29way_logOdds",), ("SiPhy_29way_logOdds_rankscore",)),
)
SCORE_NAMES = tuple(score.name for score in SCORES)
ALL_SCORE_COLUMNS = tuple(
    name for score in SCORES for name in (score.name, *score.raw_columns, *score.rank_columns)
)
SCORE_KINDS = ("rank", "raw")
IS_MISSENSE_ONLY = np.array([score.is_missense_only for score in SCORES])
MIN_DIRECTION_SAMPLE_SIZE, MAX_DIRECTION_SAMPLE_SIZE = 100, 5000
MIN_MEDIAN_CORRELATION = -0.3

type Extremes = tuple[np.ndarray, np.ndarray]  # The minimum and the maximum of each field.


def find_score_columns(names: Iterable[object], naming: str) -> dict[Score, str]:
    """Return the column of each score among `names`, for one `naming` of `Score.get_column_names`."""
    names_by_key: dict[str, list[str]] = {}
    for name in map(str, names):
        key = normalize_column_name(name).removeprefix("dbnsfp")  # SnpSift's prefix.
        names_by_key.setdefault(key, []).append(name)
    columns = {}
    for score in SCORES:
        for expected_name in score.get_column_names(naming):
            if matches := names_by_key.get(normalize_column_name(expected_name)):
                if len(matches) > 1:
                    raise InputError(
                        f"Columns {' and '.join(matches)} could both be {expected_name}; rename one."
                    )
                columns[score] = matches[0]
                break
    return columns


def read_scores(
    table: pd.DataFrame,
    *,
    expected_kind: str | None = None,
    stated_kind: str | None = None,
    warn: bool = True,
) -> tuple[np.ndarray, str]:
    """Return the nine scores, oriented so that higher is worse and with NaN for missing, and their kind.

    A kind other than `expected_kind`, which a model needs, is an error. `stated_kind` is the user's. With `warn`,
    absent columns are logged.
    """
    if stated_kind not in (None, *SCORE_KINDS):
        raise InputError(f"`score_kind` must be rank or raw, got {stated_kind!r}.")
    naming, columns = _choose_columns(table.columns, stated_kind or expected_kind)
    with open_thread_pool() as pool:
        results = pool.map(get_score_extremes, [table[name] for name in columns.values()])
        extremes = dict(zip(columns, results, strict=True))
    kind = naming if naming in SCORE_KINDS else stated_kind or _infer_kind(extremes, expected_kind)
    _check_kind(kind, expected_kind, stated_kind)
    values = np.full((len(table), len(SCORES)), np.nan, order="F")
    for score, column in columns.items():
        minima, maxima = extremes.pop(score)
        _check_range(table[column], minima, maxima, score, kind)
        values[:, SCORES.index(score)] = 1 - minima if kind == "raw" and score.is_lower_worse else maxima
    _check_direction(values, columns, kind)
    if warn and (absent_names := [score.name for score in SCORES if score not in columns]):
        log.warning("The table has no column for %s.", ", ".join(absent_names))
    return values, kind


def can_be_scored(values: np.ndarray) -> np.ndarray:
    """Return a mask of the rows with a missense-only score. Stops and silent changes have conservation too."""
    return np.asarray(~np.isnan(values)[:, IS_MISSENSE_ONLY].all(axis=1))


def get_score_extremes(column: pd.Series) -> Extremes:
    """Return each field's minimum and maximum. dbNSFP lists a value per transcript, as in `0.1;.;0.3`."""
    with suppress(InputError):
        values = parse_numbers(column)
        return values, values
    text = column.astype(str).fillna("").reset_index(drop=True)
    text = text.str.replace(r"\x3b", ";").str.replace("%3B", ";").str.replace(INVALID_FIELD, "")
    # A comma separates values only if some field also has a point, which shows that it is no decimal mark.
    separators = "[;&|,]" if text.str.contains(r"\..*,|,.*\.").any() else "[;&|]"
    if text.str.contains(separators).any():
        return _get_list_extremes(text.str.replace(separators, ";", regex=True))
    values = parse_numbers(text)
    return values, values


def _get_list_extremes(text: pd.Series) -> Extremes:
    import pyarrow as pa
    import pyarrow.compute as pc

    lists = pc.split_pattern(pa.array(text, pa.large_string()), ";")
    lengths = np.asarray(pc.list_value_length(lists))
    try:
        values = parse_numbers(pc.list_flatten(lists).to_pandas().rename(text.name))
    except InputError as error:
        raise InputError(f"{error} Each value of a list counts as a row.") from None
    starts = np.cumsum(lengths) - lengths
    return np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)


def _choose_columns(names: Iterable[object], preferred_naming: str | None) -> tuple[str, dict[Score, str]]:
    columns_by_naming = {naming: find_score_columns(names, naming) for naming in (*SCORE_KINDS, "short")}
    # A table often has both kinds. The preferred one is used unless the other has over twice its columns.
    naming = max(
        columns_by_naming,
        key=lambda naming: len(columns_by_naming[naming]) * (2 if naming == preferred_naming else 1),
    )
    if not any(score.is_missense_only for score in columns_by_naming[naming]):
        raise InputError(
            "The table has no SIFT, PolyPhen-2 HVAR, MutationAssessor or PROVEAN column, such as "
            f"SIFT_converted_rankscore, SIFT_score or sift. Its columns: {format_truncated_list(names)}."
        )
    return naming, columns_by_naming[naming]


def _infer_kind(extremes: dict[Score, Extremes], expected_kind: str | None) -> str:
    unbounded = [values for score, values in extremes.items() if not score.is_bounded]
    if any((minima < 0).any() or (maxima > 1).any() for minima, maxima in unbounded):
        return "raw"
    if all(np.isnan(minima).all() for minima, _ in extremes.values()):
        return expected_kind or "rank"
    if sum(np.count_nonzero(~np.isnan(minima)) for minima, _ in unbounded) < 3:
        raise InputError(
            "Neither names nor values show whether these are rank or raw scores. Give `score_kind`."
        )
    return "rank"


def _check_kind(kind: str, expected_kind: str | None, stated_kind: str | None) -> None:
    if stated_kind and kind != stated_kind:
        raise InputError(
            f"The table's columns are named as {kind} scores, but `score_kind` is {stated_kind}."
        )
    if expected_kind and kind != expected_kind:
        example = SCORES[0].get_column_names(expected_kind)[0]
        raise InputError(
            f"The model was trained on {expected_kind} scores, and the table holds {kind} scores. Give "
            f"{expected_kind} scores (columns such as {example}), or train a model on {kind} scores."
        )


def _check_range(column: pd.Series, minima: np.ndarray, maxima: np.ndarray, score: Score, kind: str) -> None:
    is_invalid = np.isinf(minima) | np.isinf(maxima)
    if kind == "rank" or score.is_bounded:
        is_invalid |= (minima < 0) | (maxima > 1)
    if is_invalid.any():
        index = is_invalid.argmax()
        raise InputError(
            f"Column {column.name} holds {column.iloc[index]} in data row {index + 1}, which is outside the range "
            f"of a {kind} {score.name} score. Leave missing scores empty."
        )


def _check_direction(values: np.ndarray, columns: dict[Score, str], kind: str) -> None:
    """The scores correlate positively, so one that correlates negatively with the rest is inverted."""
    sample = pd.DataFrame(values[:: max(len(values) // MAX_DIRECTION_SAMPLE_SIZE, 1)])
    correlations = sample.corr(min_periods=MIN_DIRECTION_SAMPLE_SIZE).mask(np.eye(len(SCORES), dtype=bool))
    medians = correlations.median().fillna(0).to_numpy()
    if medians.min() < MIN_MEDIAN_CORRELATION:
        raise InputError(
            f"Column {columns[SCORES[medians.argmin()]]} correlates negatively with the other {kind} scores "
            f"(median {medians.min():.2f}). It is already inverted, or raw and rank scores are mixed."
        )
