"""The ensemble behind a release's scores, as data: a linear term for each feature, plus shallow trees."""

import gzip
import json
import math
from dataclasses import dataclass, field, fields
from itertools import product
from pathlib import Path

import numpy as np

from digenic_db.errors import ReleaseError

FORMAT_VERSION = 1
TREE_DEPTH = 3
TREE_NODE_COUNT, TREE_LEAF_COUNT = 2**TREE_DEPTH - 1, 2**TREE_DEPTH


@dataclass(frozen=True)
class Ensemble:
    """Its output is `intercept + sum(weights * sqrt(max(x, 0))) + the trees' leaves`, in log-odds.

    Trees are complete and stored breadth first, a row each: node n sends x <= threshold to node 2n + 1.
    """

    features: np.ndarray
    fills: np.ndarray  # The imputed value of each feature.
    intercept: np.ndarray
    weights: np.ndarray
    mean_roots: np.ndarray  # The mean of sqrt(max(x, 0)) over the training pairs.
    split_features: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    leaf_counts: np.ndarray  # Training pairs in each leaf.
    # The minimum output for each score from 0.0001 up. The field names are the keys of the stored file.
    least_outputs: np.ndarray = field(default_factory=lambda: np.empty(0))

    def impute(self, values: np.ndarray) -> np.ndarray:
        """Return rows of features with each NaN replaced by its imputed value."""
        return np.where(np.isnan(values), self.fills, values).astype(np.float32)

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return the log-odds for rows of features."""
        values = self.impute(values)
        total = self.intercept + compute_square_roots(values) @ self.weights
        rows = np.arange(len(values))
        for features, thresholds, leaves in zip(
            self.split_features, self.thresholds, self.leaves, strict=True
        ):
            nodes = np.zeros(len(values), int)
            for _ in range(TREE_DEPTH):
                nodes = 2 * nodes + 1 + (values[rows, features[nodes]] > thresholds[nodes])
            total += leaves[nodes - TREE_NODE_COUNT]
        return total

    def convert_to_scores(self, outputs: np.ndarray) -> np.ndarray:
        """Return the scores of `outputs`, to four decimals."""
        return np.searchsorted(self.least_outputs, outputs, side="right") / (len(self.least_outputs) + 1)

    @property
    def baseline(self) -> float:
        """The mean output over the training pairs, from which contributions are counted."""
        trees = (self.leaves * self.leaf_counts).sum(axis=1) / self.leaf_counts.sum(axis=1)
        return float(self.intercept + self.mean_roots @ self.weights + trees.sum())

    def compute_contributions(self, values: np.ndarray) -> np.ndarray:
        """Return the SHAP value of each feature for one pair. With `baseline` they sum to its output."""
        values = self.impute(values)
        contributions = (compute_square_roots(values) - self.mean_roots) * self.weights
        goes_right = values[self.split_features] > self.thresholds
        np.add.at(contributions, self.split_features, self.compute_node_contributions(goes_right))
        return contributions

    def compute_node_contributions(self, goes_right: np.ndarray) -> np.ndarray:
        """Return path-dependent TreeSHAP, given every node's decision as (..., tree, node).

        A feature's value is credited to the first node on each path that tests it.
        """
        contributions = np.zeros(goes_right.shape)
        counts = _compute_node_counts(self.leaf_counts)
        trees = np.arange(len(self.leaves))
        for leaf in range(TREE_LEAF_COUNT):
            path = [(TREE_NODE_COUNT + leaf + 1 >> TREE_DEPTH - level) - 1 for level in range(TREE_DEPTH + 1)]
            tested = self.split_features[:, path[:-1]]
            # Per feature: whether this pair follows the path, and the fraction of training pairs that do.
            follows, fraction = (
                np.ones((*goes_right.shape[:-1], TREE_DEPTH)),
                np.ones((len(trees), TREE_DEPTH)),
            )
            for level in range(TREE_DEPTH):
                node, child = path[level], path[level + 1]
                first = (tested == tested[:, [level]]).argmax(axis=1)
                follows[..., trees, first] *= goes_right[..., node] == (child % 2 == 0)
                fraction[trees, first] *= counts[:, child] / counts[:, node].clip(1)
            for level in range(TREE_DEPTH):
                other_levels = [other for other in range(TREE_DEPTH) if other != level]
                for present in product((False, True), repeat=TREE_DEPTH - 1):
                    term = self.leaves[:, leaf] * (follows[..., level] - fraction[:, level])
                    for other, is_present in zip(other_levels, present, strict=True):
                        term = term * (follows if is_present else fraction)[..., other]
                    contributions[..., path[level]] += term / (
                        TREE_DEPTH * math.comb(TREE_DEPTH - 1, sum(present))
                    )
        return contributions

    def to_dict(self) -> dict[str, object]:
        return {
            "kind": "ensemble",
            **{attribute.name: getattr(self, attribute.name).tolist() for attribute in fields(self)},
        }


def compute_square_roots(values: np.ndarray) -> np.ndarray:
    """Return the inputs of the linear terms. The root reduces the skew of similarities, which are mostly near 0."""
    return np.sqrt(values.clip(0))


def save_release_model(data: dict[str, object], path: Path) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **data})
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def load_ensemble(path: Path) -> Ensemble | None:
    """Return the ensemble in a model file, or None if the file holds one of the papers' models."""
    try:
        data = json.loads(gzip.decompress(path.read_bytes()))
        if data["format_version"] > FORMAT_VERSION:
            raise ReleaseError(
                f"{path} has model format {data['format_version']}, newer than the supported {FORMAT_VERSION}."
                " Upgrade digenic-db."
            )
        if data["kind"] != "ensemble":
            return None
        return Ensemble(**{attribute.name: np.array(data[attribute.name]) for attribute in fields(Ensemble)})
    except (gzip.BadGzipFile, EOFError, ValueError, KeyError) as error:
        raise ReleaseError(f"{path} is damaged ({error!r}). Install the release again.") from error


def _compute_node_counts(leaf_counts: np.ndarray) -> np.ndarray:
    levels = [
        leaf_counts.reshape(len(leaf_counts), 2**level, -1).sum(axis=2) for level in range(TREE_DEPTH + 1)
    ]
    return np.hstack(levels)
