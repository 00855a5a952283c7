"""The search: blocks of pairs go to the workers, and their best pairs are merged."""

import logging
import math
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from digenic_db._io import Workers, track_progress
from digenic_db.epistasis.checkpoint import Checkpoint, State
from digenic_db.epistasis.plans import Block, ListedPlan, Plan
from digenic_db.epistasis.selection import Selection, TopPairs, get_pair_keys, get_significant_score
from digenic_db.epistasis.statistics.base import Statistic
from digenic_db.epistasis.statistics.tail_probabilities import convert_scores_to_z

log = logging.getLogger(__name__)

_SAMPLE_TASKS = 8
# A screened search evaluates this many pairs for each one that it must return, and a constant number more.
_CANDIDATES_PER_PAIR, _EXTRA_CANDIDATES = 2, 500
_MIN_CALIBRATION_PAIRS = 200
_MIN_SCREENED_Z = 1.9  # Below this, a screen would save little.
# The screen's threshold is between these fractions of the exact test's.
_MIN_SCREEN_RATIO, _MAX_SCREEN_RATIO = 0.7, 0.88


@dataclass(frozen=True)
class Search:
    plan: Plan
    workers: Workers
    checkpoint: Checkpoint
    seed: int

    def sample_scores(self, statistic: Statistic, size: int | None = None) -> np.ndarray:
        """The ranking scores of random pairs, which show the bulk of the distribution that the search skips."""
        pair_count = self.plan.pair_count
        size = min(pair_count, size or statistic.sample_size)
        pair_numbers = np.random.default_rng(self.seed).choice(pair_count, size, replace=False)
        first, second = self.plan.get_pairs(np.sort(pair_numbers))
        tasks = zip(np.array_split(first, _SAMPLE_TASKS), np.array_split(second, _SAMPLE_TASKS), strict=True)
        results = self.workers.map(type(statistic).score_sample, statistic, tasks)
        return np.concatenate([scores for _, scores in results])

    def find_pairs(
        self, statistic: Statistic, selection: Selection, sampled_scores: np.ndarray
    ) -> np.ndarray:
        """Return the selected pairs of the plan, best first."""
        screen = statistic.score_screen
        if screen is None or self.checkpoint.resumes_format_1:
            return self._search_plan(statistic, selection, sampled_scores)
        calibration = self.sample_scores(screen, statistic.sample_size), sampled_scores
        candidate_selection = Selection(
            _CANDIDATES_PER_PAIR * selection.top + _EXTRA_CANDIDATES,
            _convert_to_screen_z(selection.min_score, *calibration),
            _convert_to_screen_z(
                max(selection.min_score, get_significant_score(self.plan.pair_count)), *calibration
            ),
        )
        if candidate_selection.top >= self.plan.pair_count and candidate_selection.min_score <= 0:
            return self._search_plan(statistic, selection, sampled_scores)
        candidates = self._search_plan(screen, candidate_selection, self.sample_scores(screen))
        candidates = candidates[np.argsort(get_pair_keys(candidates))]
        refit = replace(self, plan=ListedPlan.from_arrays(candidates["a"], candidates["b"]))
        return refit._run_stage(statistic, selection, "refit", "Fitting the best pairs")

    def _search_plan(
        self, statistic: Statistic, selection: Selection, sampled_scores: np.ndarray
    ) -> np.ndarray:
        """`sampled_scores` only save work: if their estimate of the minimum is too high, the search repeats."""
        min_score = _estimate_min_score(sampled_scores, selection, self.plan.pair_count)
        if min_score > selection.min_score:
            pairs = self._run_stage(statistic, replace(selection, min_score=min_score), "pairs", "Scanning")
            if len(pairs) >= selection.top:
                return pairs
        return self._run_stage(statistic, selection, "all-pairs", "Scanning")

    def _run_stage(self, statistic: Statistic, selection: Selection, stage: str, label: str) -> np.ndarray:
        top_pairs, blocks = TopPairs(selection), self.plan.iter_blocks(statistic)
        block_count = done_pair_count = 0
        if saved := self.checkpoint.load_state(stage):
            top_pairs.add_pairs(saved["pairs"])
            block_count = int(saved["blocks"])
            done_pair_count = sum(len(block) for block in islice(blocks, block_count))
            log.info(
                "Resuming: %s of %s pairs are done.", f"{done_pair_count:,}", f"{self.plan.pair_count:,}"
            )

        def get_state() -> State:
            return {"pairs": top_pairs.get_pairs(), "blocks": np.array(block_count)}

        tasks = ((block, selection, top_pairs.min_ranking_score) for block in blocks)
        with (
            self.checkpoint.save_periodically(stage, get_state) as save_if_due,
            track_progress(label, self.plan.pair_count - done_pair_count) as advance,
        ):
            for (block, *_), pairs in self.workers.map(_search_block, statistic, tasks):
                if saved:  # The interruption may have come between adding this block's pairs and counting it.
                    pairs = pairs[~np.isin(get_pair_keys(pairs), get_pair_keys(saved["pairs"]))]
                    saved = None
                top_pairs.add_pairs(pairs)
                block_count += 1
                advance(len(block))
                save_if_due()
        return top_pairs.get_ranked_pairs()


def _search_block(statistic: Statistic, block: Block, selection: Selection, min_score: float) -> np.ndarray:
    top_pairs = TopPairs(selection, min_score)
    for first, second in block.iter_candidate_pairs(statistic, lambda: top_pairs.min_ranking_score):
        if len(first):
            top_pairs.add_pairs(statistic.evaluate_pairs(first, second))
    return top_pairs.get_pairs()


def _estimate_min_score(sampled_scores: np.ndarray, selection: Selection, pair_count: int) -> float:
    """A ranking score that at least `selection.top` pairs reach, except with a probability of about 1e-9."""
    expected_rank = selection.top * len(sampled_scores) / max(1, pair_count)
    rank = int(expected_rank + 6 * expected_rank**0.5) + 10
    if rank > len(sampled_scores):
        return -math.inf
    return min(float(np.sort(sampled_scores)[-rank]), selection.significant_score)


def _convert_to_screen_z(score: float, screen_z: np.ndarray, exact_scores: np.ndarray) -> float:
    """The screen's |z| that a pair with the exact ranking score `score` exceeds, judged by a sample of both."""
    if not math.isfinite(score):
        return score
    z = float(convert_scores_to_z(score))
    is_testable = np.isfinite(screen_z) & np.isfinite(exact_scores)
    if z < _MIN_SCREENED_Z or is_testable.sum() < _MIN_CALIBRATION_PAIRS:
        return 0.0
    screen_z, exact_z = screen_z[is_testable], convert_scores_to_z(exact_scores[is_testable])
    scale = np.linalg.norm(exact_z) / np.linalg.norm(screen_z)
    margin = 1.25 * np.quantile(exact_z - scale * screen_z, 0.998)
    min_z = min(_MIN_SCREEN_RATIO * z, z - 1)
    return float(np.clip(z - margin, min_z, _MAX_SCREEN_RATIO * z) / scale)
