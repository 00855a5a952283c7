"""A variant's own score under the default missense model, without the gene's term."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._stats import expit
from digenic_db._storage import open_model_file
from digenic_db._variants.missense.scaling import Scaling
from digenic_db._variants.missense.scores import SCORE_NAMES, can_be_scored, find_score_columns, read_scores
from digenic_db._variants.predictors import find_predictor_fields, parse_predictor_column
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

DEFAULT_MODEL = Path(__file__).with_name("default.model")
DECIMALS = 6
MIN_REVEL = 0.001  # Keeps the log-odds of 0 and 1 finite.


def score_columns(names: Iterable[object]) -> list[str]:
    """Return the field names among `names` that hold the nine scores."""
    names = list(names)
    columns = find_score_columns(names, "rank")
    short_columns = find_score_columns(names, "short")
    # Annotators also write a field named SIFT, which is not a rank score.
    if not columns and 2 * len(short_columns) > len(SCORE_NAMES):
        columns = short_columns
    return list(columns.values()) if any(score.is_missense_only for score in columns) else []


def variant_scores(frame: pd.DataFrame) -> np.ndarray:
    """Return each row's `missense_variant_score` by the default model, or NaN if it lacks the rank scores."""
    probabilities = np.full(len(frame), np.nan)
    columns = score_columns(frame.columns)
    if not columns:
        return probabilities
    with open_model_file(DEFAULT_MODEL, "missense") as (description, arrays):
        scaling = Scaling(*(arrays[field.name] for field in fields(Scaling)))
    try:
        scores, _ = read_scores(frame[columns], expected_kind=description["score_kind"])
    except InputError as error:
        log.warning("The missense model is not used. %s", error)
        return probabilities
    mask = can_be_scored(scores)
    logits = compute_score_logits(arrays, scaling.transform(scores[mask]))
    probabilities[mask] = expit(average_with_revel(logits, read_revel(frame)[mask]))
    return probabilities.round(DECIMALS)


def read_revel(table: pd.DataFrame) -> np.ndarray:
    """Return each row's REVEL score, or NaN."""
    scores = np.full(len(table), np.nan)
    for name, predictor in find_predictor_fields(table.columns).items():
        if predictor == "revel":
            scores = np.fmax(scores, parse_predictor_column(predictor, table[name]))
    return scores


def average_with_revel(logits: np.ndarray, revel_scores: np.ndarray) -> np.ndarray:
    """Return the unweighted mean of `logits` and REVEL's log-odds, or `logits` where REVEL is NaN."""
    clipped_scores = revel_scores.clip(MIN_REVEL, 1 - MIN_REVEL)
    return np.where(
        np.isnan(revel_scores), logits, (logits + np.log(clipped_scores / (1 - clipped_scores))) / 2
    )


def compute_score_logits(arrays: Mapping[str, np.ndarray], scaled_scores: np.ndarray) -> np.ndarray:
    """Return the log-odds of an additive model: its intercept plus a piecewise linear term for each score."""
    logits = np.full(len(scaled_scores), arrays["intercept"])
    for column, knots, rises in zip(scaled_scores.T, arrays["knots"], arrays["rises"], strict=True):
        logits += np.interp(column, knots, np.cumsum([0, *rises]))
    return logits
