"""The test of a gene set's pairs against those of matched random sets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from digenic_db._io import open_thread_pool, track_progress
from digenic_db.enrichment.pair_sums import PairIndex
from digenic_db.enrichment.sampling import MatchedSampler

MAX_BATCH_SIZE = 1000
MAX_SCORE = 0.9999  # Imported scores can be 1, whose weight would be infinite.


def run_permutation_tests(
    scores: sparse.csr_array,
    covariates: pd.DataFrame,
    background: np.ndarray,
    sets: Sequence[np.ndarray],
    permutation_count: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each set's expected number of pairs in `scores`, and its p-value.

    `background` and each of `sets`, which are subsets of it, hold gene ids. The statistic is the sum of
    -ln(1 - score), which weighs the highest pairs most and seldom ties.
    """
    degrees = np.diff(scores[background][:, background].indptr)
    order = np.lexsort((np.random.default_rng(seed).random(len(background)), degrees))
    sorted_ids = background[order]
    index_by_id = np.zeros(scores.shape[0], np.intp)
    index_by_id[sorted_ids] = np.arange(len(sorted_ids))
    pair_weights = scores[sorted_ids][:, sorted_ids]
    pair_weights.data = -np.log1p(-pair_weights.data.clip(max=MAX_SCORE))
    pair_index = PairIndex(pair_weights)
    sampler = MatchedSampler(covariates.iloc[sorted_ids].assign(log_degree=np.log1p(degrees[order])))

    def test_set(gene_ids: np.ndarray) -> tuple[float, float]:
        members = np.sort(index_by_id[gene_ids])
        rng = np.random.default_rng([seed, *members.tolist()])  # Independent of the other sets.
        _, [observed_sum] = pair_index.sum_pairs(members[None])
        pair_count, extreme_count = 0.0, 0
        for start in range(0, permutation_count, MAX_BATCH_SIZE):
            random_sets = sampler.sample_sets(members, min(MAX_BATCH_SIZE, permutation_count - start), rng)
            counts, sums = pair_index.sum_pairs(random_sets)
            pair_count += counts.sum()
            extreme_count += int(np.count_nonzero(sums >= observed_sum))
        return pair_count / permutation_count, (extreme_count + 1) / (permutation_count + 1)

    results = []
    with track_progress("Permuting", sum(map(len, sets))) as advance, open_thread_pool() as pool:
        for gene_ids, result in zip(sets, pool.map(test_set, sets), strict=True):
            results.append(result)
            advance(len(gene_ids))
    expected_counts, p_values = np.array(results).T
    return expected_counts, p_values
