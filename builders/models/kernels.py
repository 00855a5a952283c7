"""The ensemble compiled for the genome-wide pass: one vector instruction tests a node for many pairs."""

import functools
from typing import Any

import numba
import numpy as np
import pandas as pd

from digenic_db._storage import TREE_NODE_COUNT, Ensemble

CHUNK_SIZE = 256  # Pairs whose features stay in the processor's cache while every tree reads them.


class FastEnsemble:
    """An `Ensemble` as a `Model`."""

    def __init__(self, model: Ensemble, groups: pd.Series, settings: dict[str, Any]) -> None:
        self.model, self.settings = model, settings
        self._group_indices = np.searchsorted(sorted(set(groups)), groups.to_numpy())
        # Rounded down, a float32 threshold splits float32 values exactly as the double did.
        nearest = model.thresholds.astype(np.float32)
        thresholds = np.where(nearest > model.thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        self._trees = model.fills.astype(np.float32), model.split_features.astype(np.uint64), thresholds

    def predict(self, values: np.ndarray) -> np.ndarray:
        weights, leaves = self.model.weights.astype(np.float32), self.model.leaves.astype(np.float32)
        outputs = _compute_outputs(np.ascontiguousarray(values), *self._trees, leaves, weights)
        return outputs + np.float32(self.model.intercept)

    def compute_group_contributions(self, values: np.ndarray) -> np.ndarray:
        linear = (self.model.weights, self.model.mean_roots, self._group_indices)
        return _compute_group_contributions(
            np.ascontiguousarray(values.T), *self._trees, self._tree_contributions, *linear
        )

    def to_dict(self) -> dict[str, object]:
        return self.model.to_dict()

    @functools.cached_property
    def _tree_contributions(self) -> np.ndarray:
        """SHAP by tree, decisions and group: a tree's values depend only on its seven node decisions."""
        tree_count = len(self.model.leaves)
        bit_patterns = np.arange(2**TREE_NODE_COUNT)[:, None, None]
        decisions = (bit_patterns >> np.arange(TREE_NODE_COUNT) & 1).astype(bool)
        by_node = self.model.compute_node_contributions(
            np.broadcast_to(decisions, (2**TREE_NODE_COUNT, tree_count, TREE_NODE_COUNT))
        )
        membership = np.eye(self._group_indices.max() + 1)[self._group_indices[self.model.split_features]]
        return np.ascontiguousarray(np.einsum("dtn,tng->tdg", by_node, membership), dtype=np.float32)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _compute_outputs(
    values: np.ndarray,
    fills: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    outputs = np.empty(values.shape[1], np.float32)
    chunk = np.zeros((len(values), CHUNK_SIZE + 16), np.float32)  # Padded, or rows would share cache sets.
    total = np.empty(CHUNK_SIZE, np.float32)
    for start in range(0, values.shape[1], CHUNK_SIZE):
        count = min(CHUNK_SIZE, values.shape[1] - start)
        total[:] = 0
        for feature in range(len(values)):
            source = values[feature, start : start + count]
            imputed, fill, weight = chunk[feature], fills[feature], weights[feature]
            for i in range(count):
                value = source[i] if source[i] == source[i] else fill
                imputed[i] = value
                total[i] += weight * np.sqrt(value if value > 0 else np.float32(0))
        for tree in range(len(leaves)):
            nodes = features[tree]
            x0, x1, x2, x3 = chunk[nodes[0]], chunk[nodes[1]], chunk[nodes[2]], chunk[nodes[3]]
            x4, x5, x6 = chunk[nodes[4]], chunk[nodes[5]], chunk[nodes[6]]
            t0, t1, t2, t3, t4, t5, t6 = thresholds[tree]
            v0, v1, v2, v3, v4, v5, v6, v7 = leaves[tree]
            for i in range(CHUNK_SIZE):
                a = v1 if x3[i] > t3 else v0
                b = v3 if x4[i] > t4 else v2
                c = v5 if x5[i] > t5 else v4
                d = v7 if x6[i] > t6 else v6
                left = b if x1[i] > t1 else a
                right = d if x2[i] > t2 else c
                total[i] += right if x0[i] > t0 else left
        outputs[start : start + count] = total[:count]
    return outputs


@numba.njit(nogil=True, cache=True)
def _compute_group_contributions(
    rows: np.ndarray,
    fills: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    tree_contributions: np.ndarray,
    weights: np.ndarray,
    mean_roots: np.ndarray,
    group_indices: np.ndarray,
) -> np.ndarray:
    totals = np.zeros((len(rows), tree_contributions.shape[2]), np.float32)
    imputed = np.empty((len(fills), len(rows)), np.float32)
    for i in range(len(rows)):
        for feature in range(len(fills)):
            imputed[feature, i] = fills[feature] if np.isnan(rows[i, feature]) else rows[i, feature]
            root = np.sqrt(max(imputed[feature, i], 0))
            totals[i, group_indices[feature]] += weights[feature] * (root - mean_roots[feature])
    decisions = np.empty(len(rows), np.uint32)
    for tree in range(len(features)):
        decisions[:] = 0
        for node in range(TREE_NODE_COUNT):
            tested = imputed[features[tree, node]]
            threshold = thresholds[tree, node]
            bit = np.uint32(1 << node)
            for i in range(len(rows)):
                decisions[i] |= bit if tested[i] > threshold else np.uint32(0)
        contributions = tree_contributions[tree]
        for i in range(len(rows)):
            for group in range(totals.shape[1]):
                totals[i, group] += contributions[decisions[i], group]
    return totals
