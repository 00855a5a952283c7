"""Scores on a common scale, with the missing ones estimated from the rest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Scaling:
    """The training set's ranges and covariance, so that no variant depends on the others in its file.

    The field names are the keys of a stored model.
    """

    low: np.ndarray
    span: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray) -> Scaling:
        frame = pd.DataFrame(scores)
        low = frame.min().fillna(0).to_numpy()
        span = frame.max().fillna(0).to_numpy() - low
        span[span == 0] = np.inf  # A score that is constant in training is ignored.
        scaled = (frame - low) / span
        mean = scaled.mean().fillna(0)
        covariance = np.cov(scaled.fillna(mean), rowvar=False) + 1e-4 * np.eye(len(low))
        return cls(low, span, mean.to_numpy(), covariance)

    def transform(self, scores: np.ndarray) -> np.ndarray:
        """Min-max scaling. A missing score becomes its linear regression on the variant's other scores."""
        scaled = np.clip((scores - self.low) / self.span, 0, 1)
        incomplete_rows = np.flatnonzero(np.isnan(scaled).any(axis=1))
        patterns = pd.Series(get_missing_patterns(scaled[incomplete_rows]))
        for indices in patterns.groupby(patterns).indices.values():
            rows = incomplete_rows[indices]
            is_missing = np.isnan(scaled[rows[0]])
            observed_covariance = self.covariance[~is_missing]
            slopes = np.linalg.solve(observed_covariance[:, ~is_missing], observed_covariance[:, is_missing])
            estimate = (
                self.mean[is_missing] + (scaled[np.ix_(rows, ~is_missing)] - self.mean[~is_missing]) @ slopes
            )
            scaled[np.ix_(rows, is_missing)] = np.clip(estimate, 0, 1)
        return np.asarray(scaled)


def get_missing_patterns(scores: np.ndarray) -> np.ndarray:
    """Return a bit mask for each row, of its missing scores."""
    return np.asarray(sum(np.isnan(column) * np.int16(1 << index) for index, column in enumerate(scores.T)))
