"""The paper's metrics of a score against labels, by test set and subset."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

CROSS_VALIDATION = "cross_validation"


def compute_auc(labels: np.ndarray, scores: np.ndarray, groups: np.ndarray | None = None) -> float:
    """Return the area under the ROC curve. With `groups`, only variants of the same group are compared."""
    frame = pd.DataFrame({"label": labels, "score": scores, "group": 0 if groups is None else groups})
    grouped = frame.groupby("group")
    positive_counts = grouped["label"].sum()
    comparison_count = (positive_counts * (grouped.size() - positive_counts)).sum()
    u_statistic = (
        grouped["score"].rank() @ frame["label"] - (positive_counts * (positive_counts + 1) / 2).sum()
    )
    return float(u_statistic / comparison_count) if comparison_count else np.nan


def find_best_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    """Return the threshold that maximises sensitivity plus specificity, or NaN if a label has no scores."""
    from sklearn.metrics import roc_curve

    has_score = ~np.isnan(scores)
    if len(np.unique(labels[has_score])) < 2:
        return np.nan
    false_positive_rates, true_positive_rates, thresholds = roc_curve(labels[has_score], scores[has_score])
    return float(thresholds[np.argmax(true_positive_rates - false_positive_rates)])


def compute_call_metrics(labels: np.ndarray, calls: np.ndarray) -> dict[str, float]:
    """Return the metrics of binary calls. Those that are undefined for `labels` are NaN."""
    tn, fp, fn, tp = np.bincount((2 * labels + calls).astype(int), minlength=4).astype(float)
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": (tp + tn) / (tp + tn + fp + fn),
            "precision": tp / (tp + fp),
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "fpr": fp / (tn + fp),
            "fnr": fn / (tp + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        }


def build_metrics_table(predictions: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return a row of metrics for each test set, subset and model of `predictions`."""
    rows = [row for name, frame in predictions.items() for row in _iter_metric_rows(name, frame)]
    return pd.DataFrame(rows).round(4)


def _iter_metric_rows(test_name: str, frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    properties = frame["variant"]
    # A variant without a gene gets a negative code of its own.
    gene_codes = np.where(
        properties["gene"] == "", -1 - np.arange(len(frame)), pd.factorize(properties["gene"])[0]
    )
    gene_models = [name for group, name in frame.columns if group == "gene_score"]
    for subset, subset_mask in _build_subset_masks(test_name, properties, gene_codes).items():
        for name, column in frame["score"].items():
            mask = subset_mask & column.notna().to_numpy()
            if not mask.any():
                continue
            labels, scores = properties["label"].to_numpy()[mask], column.to_numpy()[mask]
            row = {
                "test": test_name,
                "subset": subset,
                "model": name,
                "n": len(labels),
                "pathogenic": int(labels.sum()),
            }
            row |= {"auc": compute_auc(labels, scores), "gene_only_auc": np.nan, "within_gene_auc": np.nan}
            if gene_models:
                gene_scores = frame["gene_score", name if name in gene_models else gene_models[0]]
                row["gene_only_auc"] = compute_auc(labels, gene_scores.to_numpy()[mask])
            if subset == "mixed_genes":
                row["within_gene_auc"] = compute_auc(labels, scores, gene_codes[mask])
            if ("call", name) in frame and frame["call", name].notna().all():
                row |= compute_call_metrics(labels, frame["call", name].to_numpy()[mask])
            yield row


def _build_subset_masks(
    test_name: str, properties: pd.DataFrame, gene_codes: np.ndarray
) -> dict[str, np.ndarray]:
    labels, is_complete = properties["label"].to_numpy(), properties["complete"].to_numpy()
    # As in the paper, scores are compared on the rows that have all nine, if there are any.
    is_compared = is_complete if is_complete.any() else ~is_complete
    mixed_genes = np.intersect1d(*(gene_codes[is_compared & (labels == label)] for label in (0, 1)))
    is_mixed = is_compared & np.isin(gene_codes, mixed_genes)
    return {
        "overall": is_compared,
        "mixed_genes": is_mixed,
        "pure_genes": is_compared & ~is_mixed & (gene_codes >= 0),
        "unseen_genes": is_compared & properties["unseen_gene"].to_numpy() & (test_name != CROSS_VALIDATION),
        "missing_scores": ~is_compared,
    }
