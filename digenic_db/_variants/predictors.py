"""The fields of AlphaMissense, REVEL, CADD and SpliceAI: their names and their values."""

import functools
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from digenic_db._io import normalize_column_name

# Patterns for normalised field names, as VEP's plugins, dbNSFP, SnpSift and ANNOVAR write them.
PREDICTOR_PATTERNS = {
    "alphamissense": r"(dbnsfp)?(alphamissense(score|pathogenicity)?|ampathogenicity)",
    "revel": r"(dbnsfp)?revel(score)?",
    "cadd": r"(dbnsfp)?cadd(\d*phred|phredscore)?",
    "spliceai": r"spliceai(pred)?(ds(ag|al|dg|dl|max)|max(ds|score)?|score)?|ds(ag|al|dg|dl)",
}
# SpliceAI's own tag is ALLELE|SYMBOL|four delta scores|four delta positions. VEP's lacks ALLELE.
_SPLICEAI_SCORES = re.compile(r"((?:[|&][^|&,]*){4})(?:[|&][^|&,]*){4}(?:,|$)")
_NUMBER = re.compile(r"(?<![\w.])-?\d*\.?\d+(?:[eE][-+]?\d+)?")


def find_predictor_fields(names: Iterable[object]) -> dict[str, str]:
    """Map each of `names` that holds a predictor's score to that predictor's key in `PREDICTOR_PATTERNS`."""
    return {name: predictor for name in map(str, names) if (predictor := get_predictor(name))}


@functools.lru_cache(4096)
def get_predictor(name: str) -> str | None:
    """Return the predictor whose score the field `name` holds, if any."""
    key = normalize_column_name(name)
    return next(
        (predictor for predictor, regex in PREDICTOR_PATTERNS.items() if re.fullmatch(regex, key)), None
    )


def parse_predictor_score(predictor: str, text: str) -> float | None:
    """Return the largest score in a field, which may list one for each transcript, or None if it has none.

    A value outside the predictor's range, such as -1 for "not found", is missing.
    """
    if predictor == "spliceai" and (delta_scores := _SPLICEAI_SCORES.findall(text)):
        text = "".join(delta_scores)
    elif re.fullmatch(r"\d+,\d+", text):
        text = text.replace(",", ".")
    max_score = 100 if predictor == "cadd" else 1
    scores = map(float, _NUMBER.findall(text.replace(r"\x3b", ";").replace("%3B", ";")))
    return max((score for score in scores if 0 <= score <= max_score), default=None)


def parse_predictor_column(predictor: str, column: pd.Series) -> np.ndarray:
    """Apply `parse_predictor_score` to a column of text or numbers. Missing scores are NaN."""
    codes, texts = pd.factorize(column)
    scores = [parse_predictor_score(predictor, str(text)) for text in texts]
    return np.array([*scores, None], float)[codes]
