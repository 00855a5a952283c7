"""Every pair of the synthetic release, computed without the package."""

import io
from itertools import combinations

import pandas as pd

from tests import synthetic_release
from tests.synthetic_release import SYMBOLS

SCORES = synthetic_release.build_score_matrix() / 10_000
ALL_PAIRS = pd.DataFrame(
    [(a, b, SCORES[SYMBOLS.index(a), SYMBOLS.index(b)]) for a, b in combinations(SYMBOLS, 2)],
    columns=["gene_a", "gene_b", "score"],
).sort_values(["score", "gene_a", "gene_b"], ascending=[False, True, True])


def list_scored_pairs(frame):
    return frame.iloc[:, :3].to_numpy().tolist()


def parse_output(process):
    return pd.read_csv(io.StringIO(process.stdout), sep="\t")


def get_pair_mask(*genes):
    """Which rows of ALL_PAIRS hold any of `genes`."""
    return ALL_PAIRS[["gene_a", "gene_b"]].isin(genes).any(axis=1)
