"""What the two papers' models share: random forests over columns derived from our features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier


@dataclass
class Forests:
    """A weighted mean of forests' probabilities."""

    columns: list[str]
    forests: Sequence[RandomForestClassifier]
    weights: Sequence[float]
    impute: Callable[[pd.DataFrame], pd.DataFrame] = lambda table: table
    imputation: dict[str, Any] = field(default_factory=dict)  # `impute`, as data.

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        values = self.impute(table)[self.columns].to_numpy()
        return np.average([forest.predict_proba(values)[:, 1] for forest in self.forests], 0, self.weights)


@dataclass
class PaperModel:
    """A paper's forests as a `Model`."""

    name: str
    features: list[str]
    derive_columns: Callable[[pd.DataFrame], pd.DataFrame]  # From our features to the paper's columns.
    estimator: Forests
    settings: dict[str, Any]

    def predict(self, values: np.ndarray) -> np.ndarray:
        return self.estimator.predict(
            self.derive_columns(pd.DataFrame(values.T, columns=self.features))
        ).astype(np.float32)

    def compute_group_contributions(self, values: np.ndarray) -> None:
        return None

    def to_dict(self) -> dict[str, object]:
        forests = [
            [
                {
                    "feature": tree.feature.tolist(),
                    "threshold": tree.threshold.tolist(),
                    "left": tree.children_left.tolist(),
                    "right": tree.children_right.tolist(),
                    "probability": tree.value[:, 0, 1].tolist(),
                }
                for tree in (member.tree_ for member in forest.estimators_)
            ]
            for forest in self.estimator.forests
        ]
        return {
            "kind": self.name,
            "columns": self.estimator.columns,
            "imputation": self.estimator.imputation,
            "weights": list(self.estimator.weights),
            "forests": forests,
        }
