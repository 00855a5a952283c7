"""The average product correction (Dunn et al. 2008): a pair's expected score given its SNPs' mean scores."""

import numpy as np

from digenic_db._io import Workers, track_progress
from digenic_db.epistasis.checkpoint import Checkpoint
from digenic_db.epistasis.genotypes import iter_slices
from digenic_db.epistasis.statistics.base import MutualInformation

MIN_PARTNERS, MAX_PARTNERS = 32, 1024


def get_default_partner_count(pair_count: int, snp_count: int) -> int:
    """The number of partners that adds a tenth to the scan's work, within limits."""
    return min(MAX_PARTNERS, max(MIN_PARTNERS, pair_count // (10 * snp_count)))


def draw_partners(single_scores: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A stratified sample: one random SNP from each of `count` quantile bins of `single_scores`."""
    order = np.argsort(single_scores, kind="stable")
    bin_edges = np.linspace(0, len(order), min(count, len(order)) + 1).astype(np.int64)
    return np.sort(order[np.random.default_rng(seed).integers(bin_edges[:-1], bin_edges[1:])])


def estimate_background(
    statistic: MutualInformation,
    snp_count: int,
    partners: np.ndarray,
    workers: Workers,
    checkpoint: Checkpoint,
) -> np.ndarray:
    """Compute `MutualInformation.background` from each SNP's mean score with the same `partners`."""
    means = (checkpoint.load_state("background") or {"means": np.full(snp_count, np.nan)})["means"]
    height, width = statistic.tile_shape
    rows_per_task = max(1, height * width * min(statistic.tiles_per_block, 16) // max(len(partners), height))
    remaining = np.flatnonzero(np.isnan(means))
    tasks = ((remaining[rows], partners) for rows in iter_slices(len(remaining), rows_per_task))
    with (
        checkpoint.save_periodically("background", lambda: {"means": means}) as save_if_due,
        track_progress("Background", len(remaining)) as advance,
    ):
        for (rows, _), values in workers.map(_compute_mean_scores, statistic, tasks):
            means[rows] = values
            advance(len(rows))
            save_if_due()
    return np.asarray(means / np.sqrt(means.mean())) if means.any() else means


def _compute_mean_scores(statistic: MutualInformation, rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
    scores = statistic.score_tile(rows, partners)
    is_counted = (rows[:, None] != partners) & ~np.isnan(scores)
    return np.asarray(np.where(is_counted, scores, 0).sum(axis=1) / is_counted.sum(axis=1).clip(1))
