"""The interface between the search and a statistic."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from digenic_db.epistasis.genotypes import iter_slices

PAIR_DTYPE = np.dtype(
    [
        ("a", "i4"),
        ("b", "i4"),
        ("ranking_score", "f8"),
        ("statistic", "f8"),
        ("beta", "f8"),
        ("df", "i4"),
        ("se", "f8"),
    ]
)
"""A scored pair. `ranking_score` is -ln p, or the statistic if it has no p-value; -inf if it is untestable."""

_MAX_BATCH_CALLS = 1 << 24


def build_pair_records(
    first: np.ndarray, second: np.ndarray, ranking_scores: np.ndarray, **fields: np.ndarray
) -> np.ndarray:
    records = np.zeros(len(first), PAIR_DTYPE)
    records["a"], records["b"] = first, second
    records["ranking_score"] = np.where(np.isnan(ranking_scores), -np.inf, ranking_scores)
    for name, values in fields.items():
        records[name] = values
    return records


class Statistic(ABC):
    """A statistic bound to genotypes and a trait. SNPs are given by their index in the genotypes.

    Every reported value comes from `evaluate_pairs`, which scores each pair independently of the others.
    """

    tile_shape: tuple[int, int] = (128, 512)
    """The numbers of rows and columns in one call of `screen_tile`."""
    tiles_per_block = 128
    """Enough for a task of about 0.1 seconds."""
    has_bound = True
    """Whether `screen_tile` can exclude pairs."""
    score_screen: Statistic | None = None
    """A fast approximation of |z|. If set, it selects the pairs that are evaluated."""
    sample_size = 10_000
    """The number of random pairs that estimate the distribution of the statistic."""

    @property
    def listed_block_size(self) -> int:
        """The number of listed pairs in one task."""
        return self.tile_shape[0] * self.tile_shape[1]

    @abstractmethod
    def evaluate_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Score the listed pairs, as `PAIR_DTYPE` records."""

    def score_sample(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The ranking scores of randomly sampled pairs."""
        return self.evaluate_pairs(first, second)["ranking_score"]

    def screen_tile(self, rows: np.ndarray, columns: np.ndarray, min_score: float) -> np.ndarray:
        """A mask [row, column] that includes every pair whose ranking score is at least `min_score`."""
        return np.ones((len(rows), len(columns)), bool)

    def screen_pairs(self, first: np.ndarray, second: np.ndarray, min_score: float) -> np.ndarray:
        """As `screen_tile`, for listed pairs."""
        return np.ones(len(first), bool)


class MutualInformation(Statistic):
    """MIDESP's normalised mutual information, minus the average product correction once that is set."""

    background: np.ndarray | None = None
    """Each SNP's mean score divided by the root of the overall mean. A pair's correction is their product."""

    @abstractmethod
    def score_pairs(self, first: np.ndarray, second: np.ndarray, alphabet_size: int = 9) -> np.ndarray:
        """Uncorrected scores of the listed pairs."""

    def score_tile(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Uncorrected scores [row, column]."""
        scores = self.score_pairs(np.repeat(rows, len(columns)), np.tile(columns, len(rows)))
        return scores.reshape(len(rows), -1)

    def score_single_snps(self, snps: np.ndarray) -> np.ndarray:
        """Each SNP's own score: paired with itself, it has its own three classes."""
        return self.score_pairs(snps, snps, alphabet_size=3)

    def evaluate_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        scores = self.score_pairs(first, second)
        correction = 0 if self.background is None else self.background[first] * self.background[second]
        return build_pair_records(first, second, scores - correction, statistic=scores)


def index_distinct_snps(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct SNPs of listed pairs, and `first` and `second` as indices into them."""
    snps, indices = np.unique(np.concatenate([first, second]), return_inverse=True)
    return snps, indices[: len(first)], indices[len(first) :]


def iter_pair_batches(first: np.ndarray, second: np.ndarray, bytes_per_snp: int) -> Iterator[slice]:
    """Slices of listed pairs whose distinct SNPs take at most about 16 MB."""
    max_snp_count = max(32, _MAX_BATCH_CALLS // bytes_per_snp)
    fits_one_batch = len(np.union1d(first, second)) <= max_snp_count
    return iter_slices(len(first), max(1, len(first)) if fits_one_batch else max_snp_count // 2)
