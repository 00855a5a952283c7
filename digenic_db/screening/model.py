"""The weights that turn named features into priorities.

A priority is a weighted sum of features, on one log-odds scale for single genes and for pairs. Nothing is
scaled within an exome. `benchmarks/fit_screening_model.py` fits the weights and writes `MODEL_PATH`.
"""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

type Features = dict[str, np.ndarray]

MODEL_PATH = Path(__file__).parent / "data" / "model.json"
SCORE_FLOOR = 0.02  # These two keep the odds finite, and damp differences that are too fine to trust.
SCORE_CEILING = 0.005


@dataclass(frozen=True)
class Weights:
    """The weight of each feature under each hypothesis. A feature that is not named has weight 0."""

    dominant: Mapping[str, float]
    recessive: Mapping[str, float]
    pair: Mapping[str, float]


@functools.cache
def load_weights(has_phenotype: bool) -> Weights:
    models = json.loads(MODEL_PATH.read_text(encoding="utf-8"))
    return Weights(**models["with_phenotype" if has_phenotype else "without_phenotype"])


def sum_features(features: Features, weights: Mapping[str, float]) -> np.ndarray:
    """Return the weighted sum of `features`, as float32."""
    total = np.zeros(len(next(iter(features.values()))), np.float32)
    for name, values in features.items():
        if weight := weights.get(name):
            total += np.float32(weight) * values
    return total


def compute_score_features(scores: np.ndarray) -> Features:
    """Return the features of gene pair scores from 0 to 1."""
    return {"score_log_odds": np.log((scores + SCORE_FLOOR) / (1 - scores + SCORE_CEILING))}
