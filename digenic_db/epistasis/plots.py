"""Plots of a scan: its QQ plot, its pairs by chromosome, and the genotype tables of pairs."""

import math
from typing import Any

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, save_figure
from digenic_db.epistasis.readers.loading import get_natural_sort_key

MAX_CHROMOSOMES = 45
_MAX_POINTS = 3000
_TABLES_PER_ROW = 3


def compute_quantiles(scores: np.ndarray, total_count: int, in_ld: np.ndarray | bool = False) -> pd.DataFrame:
    """QQ points as -log10 p, for the best `scores` (-ln p, descending) of `total_count` tests."""
    expected = -np.log10((np.arange(len(scores)) + 0.5) / max(1, total_count))
    points = pd.DataFrame({"expected": expected, "observed": scores / math.log(10), "in_ld": in_ld})
    return points[np.isfinite(points["observed"])]


def join_quantiles(tail: pd.DataFrame, sampled_scores: np.ndarray) -> pd.DataFrame:
    """Complete the kept pairs' points with those of a random sample of all pairs."""
    bulk = compute_quantiles(np.sort(sampled_scores)[::-1], len(sampled_scores))
    return pd.concat(
        [tail, bulk[bulk["expected"] < tail["expected"].min()] if len(tail) else bulk], ignore_index=True
    )


def count_pairs_by_chromosome(pairs: pd.DataFrame, chromosomes: pd.Series) -> pd.DataFrame:
    """A lower-triangular table of counts, for the chromosomes with most SNPs."""
    names = pd.Index(sorted(chromosomes.value_counts().index[:MAX_CHROMOSOMES], key=get_natural_sort_key))
    columns, rows = np.sort(
        [names.get_indexer(pairs["chrom_a"]), names.get_indexer(pairs["chrom_b"])], axis=0
    )
    counts = np.zeros((len(names), len(names)), np.int64)
    np.add.at(counts, (rows[columns >= 0], columns[columns >= 0]), 1)
    return pd.DataFrame(counts, names, names)


def draw_quantiles(axes: Any, points: pd.DataFrame, title: str, threshold: float | None) -> None:
    if len(points) > _MAX_POINTS:
        points = points.iloc[np.unique(np.geomspace(1, len(points), _MAX_POINTS).astype(int)) - 1]
    axes.axline((0, 0), slope=1, color="#999999", linewidth=1, label="No effect")
    for in_ld, color, label in ((False, "#1f5fa8", None), (True, "#e08214", "Pair in LD")):
        if len(series := points[points["in_ld"] == in_ld]):
            axes.scatter(series["expected"], series["observed"], s=9, color=color, linewidths=0, label=label)
    if threshold is not None:
        axes.axhline(
            -math.log10(threshold), color="#b2182b", linestyle="--", linewidth=1, label="Bonferroni 5%"
        )
    axes.set(title=title, xlabel="Expected -log10 p", ylabel="Observed -log10 p")
    axes.legend(frameon=False, loc="upper left")
    axes.spines[["top", "right"]].set_visible(False)


def draw_chromosome_counts(axes: Any, counts: pd.DataFrame, title: str) -> None:
    from matplotlib.ticker import MaxNLocator

    values = counts.to_numpy()
    # Take the colour scale's maximum from inter-chromosomal counts, because the others are often much larger.
    max_count = max(1, np.tril(values, -1).max() or values.max())
    image = axes.imshow(
        np.where(np.tri(len(values), dtype=bool), values, np.nan), cmap="Blues", vmin=0, vmax=max_count
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(range(len(counts)), counts.index, fontsize=7)
    axes.tick_params(axis="x", labelrotation=90 if counts.index.str.len().max() > 2 else 0)
    note = f" (the {MAX_CHROMOSOMES} with most SNPs)" if len(counts) == MAX_CHROMOSOMES else ""
    axes.set(title=title, xlabel=f"Chromosome{note}", ylabel="Chromosome")
    axes.spines[["top", "right"]].set_visible(False)
    extend = "max" if values.max() > max_count else "neither"
    axes.figure.colorbar(image, label="Pairs", shrink=0.7, ticks=MaxNLocator(integer=True), extend=extend)


def plot_genotype_tables(
    tables: list[tuple[pd.Series, pd.DataFrame]], trait_name: str, path: PathLike
) -> None:
    """Draw each (row of the pair table, genotype table) as a heat map."""
    column_count = max(1, min(len(tables), _TABLES_PER_ROW))
    row_count = max(1, math.ceil(len(tables) / column_count))
    with save_figure(path, (5.2 * column_count, 4.4 * row_count), layout="constrained") as figure:
        if not tables:
            figure.text(0.5, 0.5, "No pair was tested.", ha="center")
        for number, (pair, table) in enumerate(tables, start=1):
            _draw_genotype_table(figure.add_subplot(row_count, column_count, number), pair, table, trait_name)


def _draw_genotype_table(axes: Any, pair: pd.Series, table: pd.DataFrame, trait_name: str) -> None:
    size = math.isqrt(len(table))
    is_binary = "cases" in table
    # A cell with few samples has an extreme mean by chance, so it does not set the colour scale.
    scale_means = table["mean"][table["n"] >= min(5, table["n"].max())]
    means = table["mean"].to_numpy().reshape(size, size)
    image = axes.imshow(means, cmap="Blues", vmin=scale_means.min(), vmax=scale_means.max())
    for index, cell in enumerate(table.itertuples()):
        value = f"{cell.mean:.0%}" if is_binary else f"{cell.mean:.3g}"
        color = "white" if cell.n and image.norm(cell.mean) > 0.6 else "black"
        text = f"{value}\nn = {cell.n:,}" if cell.n else "n = 0"
        axes.text(index % size, index // size, text, ha="center", va="center", color=color)
    axes.set_yticks(range(size), table["genotype_a"][::size])
    axes.set_xticks(range(size), table["genotype_b"][:size])
    title = f"Adjusted p = {pair['p_adjusted']:.2g}" if "p_adjusted" in pair else ""
    axes.set(ylabel=pair.iloc[0], xlabel=pair.iloc[1], title=title)
    axes.figure.colorbar(
        image, label=f"{trait_name}: {'fraction of cases' if is_binary else 'mean'}", shrink=0.8
    )
