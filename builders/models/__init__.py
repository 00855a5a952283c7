"""The models that a release can be built with: ours, and the two papers' recipes as baselines."""

import importlib
from typing import Any, Protocol

import numpy as np
import pandas as pd

MODELS = ("ensemble", "diep", "digepred")


class Model(Protocol):
    """A trained model. Its methods take an array of features by pairs, with NaN for unknown."""

    settings: dict[str, Any]

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return one float32 per pair, higher for a likelier pair."""

    def compute_group_contributions(self, values: np.ndarray) -> np.ndarray | None:
        """Return SHAP values by pair and sorted evidence group, or None if the model has none."""

    def to_dict(self) -> dict[str, object]:
        """Return the model as JSON-compatible values."""


def train_model(name: str, pairs: pd.DataFrame, values: pd.DataFrame, groups: pd.Series) -> Model:
    """Train a model on the rows of `build_training_pairs`, their features, and each feature's evidence group."""
    return importlib.import_module(f".{name}", __name__).train_model(pairs, values, groups)
