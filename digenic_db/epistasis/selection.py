"""Keeping the best pairs of a stream, with a result that does not depend on the stream's order."""

import math
from dataclasses import dataclass

import numpy as np

from digenic_db._stats import FAMILY_WISE_ERROR_RATE
from digenic_db.epistasis.statistics.base import PAIR_DTYPE
from digenic_db.errors import InputError

DEFAULT_TOP = 1000
MAX_KEPT_PAIRS = 50_000_000


@dataclass(frozen=True)
class Selection:
    """The `top` best pairs of those that reach `min_score`, and all others that reach `significant_score`."""

    top: int
    min_score: float = -math.inf
    significant_score: float = math.inf


def get_significant_score(pair_count: int) -> float:
    """The ranking score of the Bonferroni threshold."""
    return math.log(max(1, pair_count) / FAMILY_WISE_ERROR_RATE)


def build_selection(
    pair_count: int, keep: float | None, top: int | None, max_p: float | None, has_p_values: bool
) -> Selection:
    """Convert the user's limits. With none, every significant pair is kept."""
    if keep is None and top is None and max_p is None:
        return Selection(
            DEFAULT_TOP, significant_score=get_significant_score(pair_count) if has_p_values else math.inf
        )
    percent_count = pair_count if keep is None else max(1, int(pair_count * keep / 100 + 1e-6))
    count = min(pair_count, top or pair_count, percent_count)
    _check_kept_count(min(count, pair_count * (max_p or 1)))
    return Selection(max(1, count), min_score=-math.log(max_p) if max_p and max_p < 1 else -math.inf)


def _check_kept_count(count: float) -> None:
    if count > MAX_KEPT_PAIRS:
        raise InputError(
            f"That would keep {count:,.0f} pairs, over the limit of {MAX_KEPT_PAIRS:,}. "
            "Keep fewer with `top`, `keep` or `max_p`."
        )


def get_pair_keys(pairs: np.ndarray) -> np.ndarray:
    """One integer per pair, which sorts by the first SNP and then the second."""
    return pairs["a"].astype(np.int64) << 32 | pairs["b"]


class TopPairs:
    """The selection so far. Pairs below `min_ranking_score` can no longer enter it."""

    def __init__(self, selection: Selection, min_ranking_score: float = -math.inf) -> None:
        self.min_ranking_score = max(min_ranking_score, selection.min_score)
        self._selection = selection
        self._parts = [np.empty(0, PAIR_DTYPE)]
        self._count, self._capacity = 0, selection.top

    def add_pairs(self, pairs: np.ndarray) -> None:
        self._parts.append(pairs.compress(pairs["ranking_score"] >= self.min_ranking_score))
        self._count += len(self._parts[-1])
        if self._count > self._capacity:
            self._capacity = max(self._selection.top, len(self.get_pairs())) * 3 // 2

    def get_pairs(self) -> np.ndarray:
        """The selected pairs, unordered. Among ties, those with the lower keys are kept."""
        pairs = np.concatenate(self._parts)
        if (surplus := len(pairs) - self._selection.top) > 0:
            scores = np.ascontiguousarray(pairs["ranking_score"])
            last_score = float(np.partition(scores, surplus)[surplus])
            significant_score = self._selection.significant_score
            self.min_ranking_score = max(self.min_ranking_score, min(last_score, significant_score))
            keep = (scores > last_score) | (scores >= significant_score)
            tied = np.flatnonzero(scores == last_score)
            free_slot_count = max(0, self._selection.top - keep.sum())
            keep[tied[np.argsort(get_pair_keys(pairs.take(tied)))[:free_slot_count]]] = True
            pairs = pairs.compress(keep)
        _check_kept_count(len(pairs))
        self._parts, self._count = [pairs], len(pairs)
        return pairs

    def get_ranked_pairs(self) -> np.ndarray:
        pairs = self.get_pairs()
        by_key = np.argsort(get_pair_keys(pairs))
        return pairs.take(by_key[np.argsort(-pairs["ranking_score"][by_key], kind="stable")])
