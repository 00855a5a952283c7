"""A forest plot of enrichment."""

import pandas as pd

from digenic_db._io import PathLike, save_figure
from digenic_db.enrichment.pair_enrichment import FALSE_DISCOVERY_RATE

MAX_SET_COUNT = 40


def plot_enrichment(results: pd.DataFrame, path: PathLike) -> None:
    """Draw the odds ratios and intervals of the first sets in the result of `enrich`."""
    rows_to_plot = results.head(MAX_SET_COUNT).sort_values("odds_ratio", ignore_index=True)
    with save_figure(path, (8, 1.6 + 0.28 * len(rows_to_plot)), "constrained") as figure:
        axes = figure.subplots()
        axes.set(xscale="log", xlabel="Odds of a high score, within over across sets (95% interval)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.axvline(1, color="#888888", linestyle=":")
        axes.hlines(rows_to_plot.index, rows_to_plot["ci_low"], rows_to_plot["ci_high"], color="#4477aa")
        is_significant = rows_to_plot["q_value"] <= FALSE_DISCOVERY_RATE
        for rows, fill, sign in (
            (rows_to_plot[is_significant], "#4477aa", "≤"),
            (rows_to_plot[~is_significant], "white", ">"),
        ):
            label = f"permutation q {sign} {FALSE_DISCOVERY_RATE}"
            axes.scatter(rows["odds_ratio"], rows.index, c=fill, edgecolors="#4477aa", zorder=3, label=label)
        labels = [f"{str(name)[:45]} ({genes})" for name, genes in rows_to_plot[["set", "genes"]].to_numpy()]
        axes.set_yticks(rows_to_plot.index, labels)
        axes.set_ylim(-0.7, len(rows_to_plot) - 0.3)
        if len(rows_to_plot) < len(results):
            axes.set_title(f"The first {len(rows_to_plot)} of {len(results):,} sets")
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
