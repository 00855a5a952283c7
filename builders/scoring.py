"""The genome-wide pass: the features and the model's output for every pair, by tiles of genes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from threadpoolctl import threadpool_limits

from digenic_db._io import get_cpu_count, open_thread_pool, track_progress
from digenic_db._storage import SCALED_HIGH_SCORE

from .features.tiles import Block, TileFeatures
from .models import Model
from .ranks import OutputHistogram, quantize_outputs
from .training import SEED

BLOCK_SIZE = 448  # In genes. With a power of two, rows would share cache sets.
SAMPLE_BLOCK_SIZE = 128
MAX_THREADS = 8  # Each holds a tile of features, about 60 MB.
# A pair's details are extracted while its tile is in memory, when ranks are known only from a sample.
MIN_SAMPLED_SCORE = int(0.85 * SCALED_HIGH_SCORE)
# The inputs of `classify_links` in sql/link_types.sql.
LINK_FEATURES = (
    *("physical_score", "protein_interaction", "functional_interaction"),
    *("shared_diseases", "disease_classes", "closest_diseases", "cocitation"),
)

type Tile = tuple[int, int]  # Its first row and its first column.


@dataclass(frozen=True)
class HighPairs:
    """Pairs and their details, a row each. `contributions` has a column per evidence group, or none."""

    ids: np.ndarray  # The pair's row and column in the score matrix.
    contributions: np.ndarray
    link_features: np.ndarray


@dataclass(frozen=True)
class ScoredPairs:
    """A symmetric matrix of scores times SCORE_SCALE, and its pairs from 0.5, sorted by row and column."""

    scores: np.ndarray
    histogram: OutputHistogram
    high_pairs: HighPairs


def score_all_pairs(features: TileFeatures, model: Model, gene_ids: np.ndarray) -> ScoredPairs:
    """Score every pair of `gene_ids`. Ranks are exact if those are all the genes, and otherwise sampled."""
    is_genome_wide = len(gene_ids) == features.gene_count
    sampled_histogram = sample_histogram(features, model)
    min_high_bin = np.searchsorted(sampled_histogram.compute_scores(), MIN_SAMPLED_SCORE)
    histogram = OutputHistogram() if is_genome_wide else sampled_histogram
    starts = range(0, len(gene_ids), BLOCK_SIZE)
    blocks = {start: features.get_block(gene_ids[start : start + BLOCK_SIZE]) for start in starts}
    link_feature_indices = [features.names.index(name) for name in LINK_FEATURES]

    def score_tile(tile: Tile, buffer: np.ndarray) -> tuple[np.ndarray, HighPairs]:
        values, bins = _predict_tile(features, model, blocks[tile[0]], blocks[tile[1]], buffer)
        high_indices = np.flatnonzero(bins >= min_high_bin)
        high_values = values[:, high_indices]
        contributions = model.compute_group_contributions(high_values)
        if contributions is None:
            contributions = np.empty((len(high_indices), 0), np.float32)
        ids = np.column_stack(np.divmod(high_indices, bins.shape[1])) + tile
        return bins, HighPairs(ids.astype(np.int32), contributions, high_values[link_feature_indices].T)

    tiles = list(combinations_with_replacement(starts, 2))
    results = _map_in_threads(score_tile, tiles, features, "Scoring pairs")
    bins_by_tile, candidates = {}, []
    for tile, (bins, tile_candidates) in zip(tiles, results, strict=True):
        if is_genome_wide:
            histogram.add_bins(bins[np.triu_indices(len(bins), 1)] if tile[0] == tile[1] else bins)
        bins_by_tile[tile] = bins
        candidates.append(tile_candidates)
    blocks.clear()
    scores = _assemble_scores(bins_by_tile, histogram, len(gene_ids))
    return ScoredPairs(scores, histogram, _select_high_pairs(candidates, scores))


def sample_histogram(features: TileFeatures, model: Model) -> OutputHistogram:
    """Count the outputs within random blocks of genes: over a million pairs, with every gene in equally many."""
    shuffled_ids = np.random.default_rng(SEED).permutation(features.gene_count)
    id_blocks = np.array_split(shuffled_ids, max(1, features.gene_count // SAMPLE_BLOCK_SIZE))

    def score_block(gene_ids: np.ndarray, buffer: np.ndarray) -> np.ndarray:
        block = features.get_block(gene_ids)
        _, bins = _predict_tile(features, model, block, block, buffer)
        return bins[np.triu_indices(len(gene_ids), 1)]

    histogram = OutputHistogram()
    for bins in _map_in_threads(score_block, id_blocks, features, "Sampling ranks"):
        histogram.add_bins(bins)
    return histogram


def _predict_tile(
    features: TileFeatures, model: Model, rows: Block, columns: Block, buffer: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tile's values by feature and pair, and its quantized outputs by row and column."""
    tile = features.compute_tile(rows, columns, buffer)
    values = tile.reshape(len(tile), -1)
    return values, quantize_outputs(model.predict(values)).reshape(tile.shape[1:])


def _assemble_scores(
    bins_by_tile: dict[Tile, np.ndarray], histogram: OutputHistogram, gene_count: int
) -> np.ndarray:
    """Return the score matrix. `bins_by_tile` is emptied as it is read, to limit peak memory."""
    score_by_bin = histogram.compute_scores()
    scores = np.empty((gene_count, gene_count), np.uint16)
    while bins_by_tile:
        (first_row, first_column), bins = bins_by_tile.popitem()
        rows = slice(first_row, first_row + BLOCK_SIZE)
        columns = slice(first_column, first_column + BLOCK_SIZE)
        scores[rows, columns] = tile_scores = score_by_bin[bins]
        scores[columns, rows] = tile_scores.T
    np.fill_diagonal(scores, 0)
    return scores


def _select_high_pairs(candidates: Sequence[HighPairs], scores: np.ndarray) -> HighPairs:
    ids = np.concatenate([part.ids for part in candidates])
    rows, columns = ids.T
    indices = np.flatnonzero((rows < columns) & (scores[rows, columns] >= SCALED_HIGH_SCORE))
    expected_count = sum(np.count_nonzero(row >= SCALED_HIGH_SCORE) for row in scores) // 2
    if len(indices) != expected_count:
        raise RuntimeError(f"Sampled ranks selected {len(indices)} of the {expected_count} pairs from 0.5.")
    indices = indices[np.lexsort((columns[indices], rows[indices]))]
    contributions = np.concatenate([part.contributions for part in candidates])
    link_features = np.concatenate([part.link_features for part in candidates])
    return HighPairs(ids[indices], contributions[indices], link_features[indices])


def _map_in_threads[Job, Result](
    function: Callable[[Job, np.ndarray], Result], jobs: Sequence[Job], features: TileFeatures, label: str
) -> Iterator[Result]:
    """Yield `function(job, buffer)` in the order of `jobs`. Each thread reuses one buffer for its tiles."""
    thread_state = threading.local()

    def run_job(job: Job) -> Result:
        if not hasattr(thread_state, "buffer"):
            thread_state.buffer = np.empty(len(features.names) * BLOCK_SIZE**2, np.float32)
        return function(job, thread_state.buffer)

    with (
        threadpool_limits(1),
        open_thread_pool(min(get_cpu_count(), MAX_THREADS)) as pool,
        track_progress(label, len(jobs)) as advance,
    ):
        for result in pool.map(run_job, jobs):
            advance()
            yield result
