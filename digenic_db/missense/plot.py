"""ROC curves."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from digenic_db._io import PathLike, save_figure
from digenic_db._variants.missense import SCORE_NAMES
from digenic_db.errors import InputError
from digenic_db.missense.metrics import compute_auc

MAX_PLOT_COLUMNS = 3


def plot_roc(predictions: Mapping[str, pd.DataFrame], path: PathLike) -> None:
    """A panel for each test set that has both labels. The nine single scores are the thin lines."""
    plotted = {name: frame for name, frame in predictions.items() if frame["variant", "label"].nunique() == 2}
    if not plotted:
        raise InputError("A ROC curve needs both pathogenic and neutral variants.")
    column_count, row_count = min(len(plotted), MAX_PLOT_COLUMNS), -(-len(plotted) // MAX_PLOT_COLUMNS)
    models = list(
        dict.fromkeys(
            name for frame in plotted.values() for name in frame["score"] if name not in SCORE_NAMES
        )
    )
    with save_figure(path, (5.2 * column_count, 5.2 * row_count), "constrained") as figure:
        for plot_number, (test, frame) in enumerate(plotted.items(), start=1):
            axes = figure.add_subplot(row_count, column_count, plot_number, title=test)
            complete = frame["variant", "complete"]
            _draw_curves(axes, frame[complete] if complete.any() else frame, models)


def _draw_curves(axes: Any, frame: pd.DataFrame, models: list[str]) -> None:
    from sklearn.metrics import roc_curve

    axes.set(xlabel="False positive rate", ylabel="Sensitivity")
    axes.plot([0, 1], [0, 1], color="#888888", linestyle=":")
    for name, scores in frame["score"].items():
        labels, scores = frame["variant", "label"][scores.notna()].to_numpy(), scores.dropna().to_numpy()
        if len(set(labels)) == 2:
            is_single_score = name in SCORE_NAMES
            axes.plot(
                *roc_curve(labels, scores)[:2],
                color="#bbbbbb" if is_single_score else f"C{models.index(name)}",
                linewidth=0.7 if is_single_score else 1.6,
                zorder=2 if is_single_score else 3,
                label=f"{name} {compute_auc(labels, scores):.3f}",
            )
    axes.legend(loc="lower right", fontsize=7, frameon=False)
