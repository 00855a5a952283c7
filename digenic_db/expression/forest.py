"""A random forest as plain arrays, which can be saved as data and walked quickly."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from digenic_db.errors import import_optional


@dataclass(frozen=True)
class Forest:
    """The nodes of all the trees. A leaf is its own child, and its `value` is its fraction of positive pairs."""

    roots: np.ndarray
    children: np.ndarray  # Left, where the feature is at most the threshold, and right.
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    @classmethod
    def from_estimator(cls, estimator: Any) -> Forest:
        """Copy a fitted scikit-learn forest."""
        trees = [estimator.tree_ for estimator in estimator.estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(sizes) - sizes
        children = np.concatenate(
            [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        )
        node_indices = np.arange(len(children))[:, None]
        return cls(
            roots.astype(np.uint32),
            np.where(children < 0, node_indices, children + np.repeat(roots, sizes)[:, None]).astype(
                np.uint32
            ),
            np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.uint8),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, 0, 1] for tree in trees]).astype(np.float32),
        )

    def check_structure(self, feature_count: int) -> None:
        """Raise ValueError unless every walk stays in the arrays and ends; the compiled walk cannot tell."""
        size = len(self.value)
        node_indices = np.arange(size)[:, None]
        if not (
            (self.roots.dtype, self.children.dtype, self.feature.dtype) == (np.uint32, np.uint32, np.uint8)
            and (self.threshold.dtype, self.value.dtype, self.roots.ndim) == (np.float64, np.float32, 1)
            and self.children.shape == (size, 2)
            and self.feature.shape == self.threshold.shape == self.value.shape == (size,)
            and max(self.roots.max(), self.children.max()) < size
            and self.feature.max() < feature_count
            and (self.children >= node_indices).all()
        ):
            raise ValueError("the trees are malformed")

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The mean of the leaves that each row reaches."""
        import_optional("numba", extra="learn")
        from digenic_db.expression.tree_walk import compute_mean_leaf_values

        rows = np.ascontiguousarray(values, dtype=np.float32)
        return np.asarray(
            compute_mean_leaf_values(
                rows, self.roots, self.children, self.feature, self.threshold, self.value
            )
        )
