"""Metrics of accuracy, and their uncertainty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

RESAMPLE_COUNT = 1000


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% bootstrap interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def compute_average_precision(
    positives: np.ndarray, negatives: np.ndarray, ratio: float | None = None
) -> float:
    """Return average precision. `ratio` reweights the negatives to that many per positive."""
    # A stable sort runs in linear time on a sample that is already sorted.
    true_positives, false_positives = (
        len(scores) - np.searchsorted(np.sort(scores, kind="stable"), positives)
        for scores in (positives, negatives)
    )
    weight = 1 if ratio is None else ratio * len(positives) / len(negatives)
    return float(np.mean(true_positives / (true_positives + weight * false_positives)))


def compute_roc_auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """Return the probability that a positive outscores a negative. A tie counts as one half."""
    negatives = np.sort(negatives)
    ranks = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(ranks.mean() / (2 * len(negatives)))


def compute_false_positive_rate(
    positives: np.ndarray, negatives: np.ndarray, true_positive_count: int
) -> float:
    """Return the fraction of `negatives` at or above the highest threshold that calls that many positives."""
    return float(np.mean(negatives >= np.sort(positives)[-true_positive_count]))


def bootstrap_metric(metric: Callable[..., float], *samples: np.ndarray) -> Estimate:
    """Return `metric(*samples)` with its interval. The rows of each sample are resampled independently."""
    rng = np.random.default_rng(0)
    values = [
        metric(*(sample[rng.integers(len(sample), size=len(sample))] for sample in samples))
        for _ in range(RESAMPLE_COUNT)
    ]
    return Estimate(float(metric(*samples)), *np.quantile(values, [0.025, 0.975]))


def compute_mcnemar_test(is_correct_a: np.ndarray, is_correct_b: np.ndarray) -> tuple[int, int, float]:
    """Return the counts of cases that only a, and only b, classifies correctly, and the exact two-sided p-value."""
    count_a = int((is_correct_a & ~is_correct_b).sum())
    count_b = int((~is_correct_a & is_correct_b).sum())
    return count_a, count_b, binomtest(count_a, count_a + count_b).pvalue if count_a + count_b else 1.0


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return a Markdown table."""
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )
