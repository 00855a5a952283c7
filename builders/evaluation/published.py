"""A release's stored scores on the published test sets, beside the peers' published scores."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._query import ReleaseReader
from digenic_db._storage import HIGH_SCORE

from ..errors import BuildError
from ..training import Pair, match_pairs
from .metrics import (
    bootstrap_metric,
    compute_average_precision,
    compute_false_positive_rate,
    compute_mcnemar_test,
    format_table,
)

PRODUCT = "digenic-db"
PEERS = {"DIEP": "DIEP", "DiGePred_web": "DiGePred"}
THRESHOLDS = {PRODUCT: HIGH_SCORE, "DIEP": 0.5, "DiGePred": 0.496}
DIEP_TRUE_POSITIVE_COUNT = 57  # Of the 64 manual pairs, at its own threshold.
MANUAL, HARD, RANDOM, DUAL = "diep_manual", "diep_test_dida_ndi", "diep_test_random", "diep_dual_diagnosis"
OTHER_NEGATIVES = {
    "Test, random part": RANDOM,
    "trios": "diep_trios",
    "1000 Genomes, 10,000": "diep_ref_10000",
    "DiGePred's unaffected": "digepred_test_unaffected-no-gene-overlap",
    "DiGePred's random": "digepred_test_random-no-gene-overlap",
}
RANKING_HEADER = ["False positives on Test, 57 found", "AP, Test", "AP, hard"]

compute_matched_rate = functools.partial(
    compute_false_positive_rate, true_positive_count=DIEP_TRUE_POSITIVE_COUNT
)


def get_pair_scores(db: ReleaseReader, pairs: pd.DataFrame) -> np.ndarray:
    """Return the stored score of each row's gene_a and gene_b, or NaN if a gene is not scored."""
    return db.get_scores_by_id(db.get_gene_ids(pairs["gene_a"]), db.get_gene_ids(pairs["gene_b"]))


@dataclass
class PublishedSets:
    """`pairs` has a row for each pair of each set, and a column of scores for each tool."""

    pairs: pd.DataFrame

    @classmethod
    def read(
        cls, benchmark_directory: Path, db: ReleaseReader, training_pairs: Sequence[Pair]
    ) -> PublishedSets:
        """Read the sets. Raise `BuildError` if a pair of DIEP's test sets is among `training_pairs`."""
        scores = pd.read_csv(benchmark_directory / "peer_scores.tsv.gz", sep="\t", keep_default_na=False)
        set_names = [MANUAL, HARD, DUAL, *OTHER_NEGATIVES.values()]
        scores = scores[scores["tool"].isin(PEERS) & scores["set"].isin(set_names)]
        keys = ["set", "gene_a", "gene_b"]
        scores["repeat"] = scores.groupby([*keys, "tool"]).cumcount()
        pairs = scores.pivot(index=[*keys, "repeat"], columns="tool", values="score")
        pairs = pairs.rename(columns=PEERS).reset_index()
        is_trained = match_pairs(pairs, training_pairs)
        if leaked_count := (is_trained & pairs["set"].isin([MANUAL, HARD, RANDOM, DUAL])).sum():
            raise BuildError(
                f"Release {db.release.name} was trained on {leaked_count} pairs of DIEP's test sets, so it "
                "cannot be evaluated on them. Build it again with the test sets among the sources."
            )
        pairs[PRODUCT] = get_pair_scores(db, pairs)
        # A score of zero for a pair with an unscored gene would lower our false positive rate, so it is dropped.
        return cls(pairs[pairs[PRODUCT].notna() & ~is_trained])

    def get_scores(self, tool: str, *set_names: str) -> np.ndarray:
        return self.pairs.loc[self.pairs["set"].isin(set_names), tool].to_numpy(float)

    def count_pairs(self, *set_names: str) -> int:
        return int(self.pairs["set"].isin(set_names).sum())

    def compute_headline_metrics(self) -> dict[str, float]:
        """Return the metrics that the bundled release's manifest records."""
        manual = self.get_scores(PRODUCT, MANUAL)
        test = self.get_scores(PRODUCT, HARD, RANDOM)
        dual = self.get_scores(PRODUCT, DUAL)
        return {
            "manual pairs found": int((manual >= HIGH_SCORE).sum()),
            "false positives on Test at 57 found": compute_matched_rate(manual, test),
            "average precision on Test": compute_average_precision(manual, test),
            "average precision on hard negatives": compute_average_precision(
                manual, self.get_scores(PRODUCT, HARD)
            ),
            "dual diagnoses called at 57 found": compute_matched_rate(manual, dual) * len(dual),
        }

    def format_ranking_cells(self, tool: str) -> list[str]:
        """Return the cells of RANKING_HEADER."""
        manual = self.get_scores(tool, MANUAL)
        test = self.get_scores(tool, HARD, RANDOM)
        return [
            f"{bootstrap_metric(compute_matched_rate, manual, test):.2%}",
            f"{bootstrap_metric(compute_average_precision, manual, test):.3f}",
            f"{bootstrap_metric(compute_average_precision, manual, self.get_scores(tool, HARD)):.3f}",
        ]

    def format_threshold_cells(self, tool: str, threshold: float) -> list[str]:
        """Return the count of manual pairs at or above `threshold`, and the false positive rate on Test."""
        return [
            f"{bootstrap_metric(np.sum, self.get_scores(tool, MANUAL) >= threshold):.0f}",
            f"{bootstrap_metric(np.mean, self.get_scores(tool, HARD, RANDOM) >= threshold):.2%}",
        ]

    def format_headline_table(self, tools: Sequence[str]) -> str:
        rows = []
        for tool in tools:
            threshold_cells = (
                self.format_threshold_cells(tool, THRESHOLDS[tool]) if tool in THRESHOLDS else ["", ""]
            )
            dual_count = bootstrap_metric(
                lambda manual, dual: compute_matched_rate(manual, dual) * len(dual),
                self.get_scores(tool, MANUAL),
                self.get_scores(tool, DUAL),
            )
            rows.append([tool, *threshold_cells, *self.format_ranking_cells(tool), f"{dual_count:.0f}"])
        header = [
            "",
            "Found of 64, at own threshold",
            "False positives on Test, there",
            *RANKING_HEADER,
            f"Dual diagnoses called of {self.count_pairs(DUAL)}, 57 found",
        ]
        return format_table(header, rows)

    def format_comparison_table(self) -> str:
        """Return McNemar's test on the manual and Test pairs, and the paired difference in average precision."""

        def compute_difference(manual: np.ndarray, test: np.ndarray) -> float:
            precisions = [compute_average_precision(manual[:, index], test[:, index]) for index in (0, 1)]
            return precisions[0] - precisions[1]

        rows = []
        for peer in PEERS.values():
            manual = np.column_stack([self.get_scores(tool, MANUAL) for tool in (PRODUCT, peer)])
            test = np.column_stack([self.get_scores(tool, HARD, RANDOM) for tool in (PRODUCT, peer)])
            difference = f"{bootstrap_metric(compute_difference, manual, test):+.3f}"
            for label, thresholds, cell in (
                ("own", [THRESHOLDS[PRODUCT], THRESHOLDS[peer]], difference),
                ("57 found", np.sort(manual, axis=0)[-DIEP_TRUE_POSITIVE_COUNT], ""),
            ):
                is_correct = np.vstack([manual >= thresholds, test < thresholds])
                product_count, peer_count, p_value = compute_mcnemar_test(*is_correct.T)
                rows.append([peer, label, product_count, peer_count, f"{p_value:.2g}", cell])
        header = [
            "Peer",
            "Thresholds",
            "Only we are right",
            "Only they are",
            "McNemar's p",
            "Our AP less theirs",
        ]
        return format_table(header, rows)

    def format_other_negatives_table(self) -> str:
        def format_cell(tool: str, set_name: str) -> str:
            negatives = self.get_scores(tool, set_name)
            if np.isnan(negatives).any():
                return ""
            return (
                f"{bootstrap_metric(compute_average_precision, self.get_scores(tool, MANUAL), negatives):.3f}"
            )

        rows = [
            [f"{label} ({self.count_pairs(name):,})", *(format_cell(tool, name) for tool in THRESHOLDS)]
            for label, name in OTHER_NEGATIVES.items()
        ]
        return format_table(["Negatives", *THRESHOLDS], rows)
