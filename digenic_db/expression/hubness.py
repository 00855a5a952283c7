"""A gene's degree in the interactome, estimated from its expression.

The labelled pairs cover a small part of the genes; this lets a model learn from all of them.
"""

import numpy as np

from digenic_db.expression.dataset import standardize

NAMES = ("HubnessA", "HubnessB", "Hubness_sum")
LANDMARK_COUNT = 500


class HubnessEstimator:
    """Kernel ridge regression of log degree on a description of each gene's expression."""

    def __init__(self, measures: np.ndarray, coordinates: np.ndarray) -> None:
        from sklearn.kernel_approximation import Nystroem

        scaled = standardize(measures, axis=0), coordinates / (coordinates.std() + 1e-12)
        genes = np.hstack([part / np.sqrt(part.shape[1]) for part in scaled])
        kernel = Nystroem(gamma=0.25, n_components=min(LANDMARK_COUNT, len(genes)), random_state=0)
        self._basis = kernel.fit_transform(genes)

    def estimate_degrees(self, edges: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
        """Return each gene's leave-one-out estimate, which does not depend on its own degree.

        `edges` has two rows of genes. Nothing is learnt from `hidden` genes or from their edges.
        """
        is_visible = np.ones(len(self._basis), dtype=bool)
        is_visible[[] if hidden is None else hidden] = False
        degree = np.log1p(
            np.bincount(edges[:, is_visible[edges].all(axis=0)].ravel(), minlength=len(is_visible))
        )
        target, basis = (degree - degree[is_visible].mean()) * is_visible, self._basis
        projection = basis @ np.linalg.inv(basis[is_visible].T @ basis[is_visible] + np.eye(basis.shape[1]))
        leverage = np.vecdot(projection, basis) * is_visible
        return np.asarray((projection @ (target @ basis) - leverage * target) / (1 - leverage))


def append_hubness(
    values: np.ndarray, hubness: np.ndarray | None, rows_a: np.ndarray, rows_b: np.ndarray
) -> np.ndarray:
    """The pairs' features, followed by those in `NAMES` if there is an estimate."""
    return (
        values
        if hubness is None
        else np.column_stack([values, hubness[rows_a], hubness[rows_b], hubness[rows_a] + hubness[rows_b]])
    )
