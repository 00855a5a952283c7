"""The search of all gene pairs of a cohort for those that merit an exact test.

Carriers of both genes are counted by matrix multiplication, in blocks. Pairs are ordered by Bennett's bound on
the p-value, divided by the pair's weight.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from digenic_db._io import track_progress
from digenic_db._query import ReleaseReader, get_gene_spans
from digenic_db._storage import SCORE_SCALE
from digenic_db.screening.gene_context import get_locus_codes
from digenic_db.screening.tables import MAX_NEIGHBOUR_DISTANCE, compute_distances

MAX_STRATA = 8
MIN_STRATUM_SAMPLES = 25
BLOCK_GENES = 1024
MIN_TAIL_FRACTION = 1e-4  # Scores above 0.99 get nearly the same weight.
MAX_NAMED_NEIGHBOURS = 10
SHORTLIST_DTYPE = np.dtype(
    [("id_a", np.int32), ("id_b", np.int32), ("score", np.uint16), ("strength", np.float32)]
)


@dataclass(frozen=True, eq=False)
class CarrierMatrix:
    """Boolean matrices of genes by unrelated samples, of which the first `case_count` are cases."""

    is_carrier: np.ndarray
    case_count: int
    is_uncalled: np.ndarray | None = None

    @property
    def has_controls(self) -> bool:
        return self.case_count < self.is_carrier.shape[1]

    @functools.cached_property
    def burdens(self) -> np.ndarray:
        """Each sample's number of genes."""
        return self.is_carrier.sum(axis=0)

    def assign_strata(self, burdens: np.ndarray) -> np.ndarray:
        """Return the stratum of each of `burdens`. Samples with many variants carry every pair more often."""
        stratum_count = np.clip(len(self.burdens) // MIN_STRATUM_SAMPLES, 1, MAX_STRATA)
        bounds = np.unique(np.quantile(self.burdens, np.linspace(0, 1, stratum_count + 1)[1:-1]))
        return np.searchsorted(bounds, burdens)


@dataclass(frozen=True)
class SearchOptions:
    threshold: float = 0.0
    min_carriers: int = 2
    test_neighbours: bool = False
    build: str | None = None


@dataclass
class Shortlist:
    """The strongest recurring pairs and the strongest untested ones, as `SHORTLIST_DTYPE`, with totals."""

    pairs: np.ndarray = field(default_factory=lambda: np.zeros(0, SHORTLIST_DTYPE))
    neighbours: np.ndarray = field(default_factory=lambda: np.zeros(0, SHORTLIST_DTYPE))
    tested_count: int = 0
    total_weight: float = 0.0
    recurring_count: int = 0
    neighbour_count: int = 0


class _Overlaps(NamedTuple):
    """For a block of pairs: the cases with both genes, its null mean and variance, and which pairs are testable."""

    observed: np.ndarray
    expected: np.ndarray
    variance: np.ndarray
    is_testable: np.ndarray


@functools.cache
def get_score_weights() -> np.ndarray:
    """Return the relative weight of each integer score: the inverse of the fraction of pairs that score higher."""
    scores = np.arange(SCORE_SCALE + 1) / SCORE_SCALE
    return (1 / ((1 - scores) / (1 + 98 * scores) + MIN_TAIL_FRACTION)).astype(np.float32)


def load_score_matrix(db: ReleaseReader, threshold: float = 0.0) -> sparse.csr_array:
    """Return the integer scores from `threshold` as an upper triangular matrix."""
    ids_a, ids_b, scores = db.select_stored_pairs(f"score >= {float(threshold)!r}::DOUBLE")
    scaled_scores = np.rint(scores * SCORE_SCALE).astype(np.uint16)
    return sparse.coo_array((scaled_scores, (ids_a, ids_b)), shape=(db.release.gene_count,) * 2).tocsr()


def search_pairs(
    db: ReleaseReader, scores: sparse.csr_array, matrix: CarrierMatrix, options: SearchOptions, limit: int
) -> Shortlist:
    """Return up to `limit` of the pairs that `options.min_carriers` cases carry."""
    gene_ids = np.flatnonzero(matrix.is_carrier.sum(axis=1) >= options.min_carriers)
    counter = _OverlapCounter(matrix, gene_ids, options.min_carriers)
    shortlist = Shortlist()
    starts = range(0, len(gene_ids), BLOCK_GENES)
    with track_progress("Testing pairs", len(starts) * (len(starts) + 1) / 2) as advance:
        for rows, columns in _iter_blocks(starts):
            if columns.start == rows.start:
                row_scores = scores[gene_ids[rows]].toarray()
            block_scores = row_scores.take(gene_ids[columns], axis=1)
            overlaps = counter.count_overlaps(rows, columns)
            _search_block(
                db, shortlist, gene_ids[rows], gene_ids[columns], block_scores, overlaps, options, limit
            )
            advance()
    shortlist.pairs = _keep_strongest(shortlist.pairs, limit)
    return shortlist


def _iter_blocks(starts: range) -> Iterator[tuple[slice, slice]]:
    blocks = [slice(start, start + BLOCK_GENES) for start in starts]
    for index, rows in enumerate(blocks):
        yield from ((rows, columns) for columns in blocks[index:])


def _search_block(
    db: ReleaseReader,
    shortlist: Shortlist,
    ids_a: np.ndarray,
    ids_b: np.ndarray,
    scores: np.ndarray,
    overlaps: _Overlaps,
    options: SearchOptions,
    limit: int,
) -> None:
    """Add the pairs of one block to `shortlist`."""
    is_eligible = overlaps.is_testable & (ids_a[:, None] < ids_b)
    if options.threshold:
        is_eligible &= scores >= max(round(options.threshold * SCORE_SCALE + 0.499), 1)
    is_linked = _find_linked_pairs(db, ids_a, ids_b, options)
    is_tested = is_eligible & ~is_linked
    is_recurring = is_eligible & (overlaps.observed >= options.min_carriers)
    weights = get_score_weights().take(scores)
    shortlist.tested_count += int(np.count_nonzero(is_tested))
    shortlist.total_weight += float((weights * is_tested).sum(dtype=float))
    shortlist.recurring_count += int(np.count_nonzero(is_recurring & is_tested))
    shortlist.neighbour_count += int(np.count_nonzero(is_recurring & is_linked))

    strengths = _compute_log_bounds(overlaps) + np.log(weights)

    def merge_pairs(pairs: np.ndarray, mask: np.ndarray, count: int) -> np.ndarray:
        min_strength = pairs["strength"].min() if len(pairs) >= count else -np.inf
        rows, columns = np.divmod(np.flatnonzero(mask & (strengths > min_strength)), len(ids_b))
        new_pairs = np.empty(len(rows), SHORTLIST_DTYPE)
        new_pairs["id_a"], new_pairs["id_b"] = ids_a[rows], ids_b[columns]
        new_pairs["score"], new_pairs["strength"] = scores[rows, columns], strengths[rows, columns]
        return _keep_strongest(np.concatenate([pairs, new_pairs]), count)

    shortlist.pairs = merge_pairs(shortlist.pairs, is_recurring & is_tested, limit)
    shortlist.neighbours = merge_pairs(shortlist.neighbours, is_recurring & is_linked, MAX_NAMED_NEIGHBOURS)


def _compute_log_bounds(overlaps: _Overlaps) -> np.ndarray:
    """Return the negative logarithm of Bennett's bound on the probability of each observed count."""
    variance = overlaps.variance + np.float32(1e-6)
    excess = np.maximum(overlaps.observed - overlaps.expected, 0)
    return (variance + excess) * np.log(1 + excess / variance) - excess


def _keep_strongest(pairs: np.ndarray, count: int) -> np.ndarray:
    return pairs[np.argpartition(-pairs["strength"], count)[:count]] if len(pairs) > count else pairs


def _find_linked_pairs(
    db: ReleaseReader, ids_a: np.ndarray, ids_b: np.ndarray, options: SearchOptions
) -> np.ndarray:
    """Return a mask of the pairs whose variants may be inherited together, or be the same variant."""
    chromosomes = get_gene_spans(db, options.build or "GRCh38")[0].astype(np.int8)
    is_linked = chromosomes[ids_a, None] == chromosomes[ids_b]
    rows, columns = np.divmod(np.flatnonzero(is_linked), len(ids_b))
    distances = compute_distances(db, ids_a[rows], ids_b[columns], options.build)
    loci = get_locus_codes(db)
    shares_exons = (loci[ids_a[rows]] >= 0) & (loci[ids_a[rows]] == loci[ids_b[columns]])
    is_linked[rows, columns] = shares_exons | (
        distances <= (0 if options.test_neighbours else MAX_NEIGHBOUR_DISTANCE)
    )
    if not options.test_neighbours:
        is_linked |= (chromosomes[ids_a, None] < 0) | (chromosomes[ids_b] < 0)
    return is_linked


class _OverlapCounter:
    """Counts the carriers of both genes for blocks of `gene_ids`, with approximate null moments."""

    def __init__(self, matrix: CarrierMatrix, gene_ids: np.ndarray, min_carriers: int) -> None:
        self.matrix = matrix
        self.gene_ids = gene_ids
        self.min_carriers = min_carriers
        strata = matrix.assign_strata(matrix.burdens)
        self.stratum_masks = [strata == stratum for stratum in np.unique(strata)]
        carrier_counts = np.column_stack(
            [matrix.is_carrier[:, mask].sum(axis=1) for mask in self.stratum_masks]
        )
        called_counts = np.array([mask.sum() for mask in self.stratum_masks])
        if matrix.is_uncalled is not None:
            uncalled_counts = [matrix.is_uncalled[:, mask].sum(axis=1) for mask in self.stratum_masks]
            called_counts = called_counts - np.column_stack(uncalled_counts)
        self.rates = (carrier_counts / np.maximum(called_counts, 1))[gene_ids].astype(np.float32)

    def count_overlaps(self, rows: slice, columns: slice) -> _Overlaps:
        cases = slice(0, self.matrix.case_count)
        observed = self._multiply(self.matrix.is_carrier, rows, columns, cases)
        called_fractions = self._compute_called_fractions(rows, columns, cases)
        expected = self._sum_strata(self.rates, rows, columns, cases) * called_fractions
        if not self.matrix.has_controls:
            variance = (
                self._sum_strata(self.rates * (1 - self.rates), rows, columns, cases) * called_fractions
            )
            return _Overlaps(observed, expected, variance, np.ones(observed.shape, bool))
        controls = slice(self.matrix.case_count, None)
        totals = observed + self._multiply(self.matrix.is_carrier, rows, columns, controls)
        expected_controls = self._sum_strata(self.rates, rows, columns, controls)
        expected_controls *= self._compute_called_fractions(rows, columns, controls)
        case_fractions = expected / (expected + expected_controls + np.float32(1e-12))
        variance = totals * case_fractions * (1 - case_fractions)
        return _Overlaps(observed, totals * case_fractions, variance, totals >= self.min_carriers)

    def _multiply(self, values: np.ndarray, rows: slice, columns: slice, samples: slice) -> np.ndarray:
        left, right = (values[self.gene_ids[genes], samples].astype(np.float32) for genes in (rows, columns))
        return left @ right.T

    def _sum_strata(self, rates: np.ndarray, rows: slice, columns: slice, samples: slice) -> np.ndarray:
        sizes = np.array([mask[samples].sum() for mask in self.stratum_masks], np.float32)
        return (rates[rows] * sizes) @ rates[columns].T

    def _compute_called_fractions(self, rows: slice, columns: slice, samples: slice) -> np.ndarray | float:
        """Return the fraction of `samples` that are called in both genes."""
        if (is_uncalled := self.matrix.is_uncalled) is None:
            return 1.0
        left, right = (is_uncalled[self.gene_ids[genes], samples] for genes in (rows, columns))
        uncalled_counts = left.sum(axis=1, dtype=np.float32)[:, None] + right.sum(axis=1, dtype=np.float32)
        is_shared = left.any(axis=0) & right.any(axis=0)
        uncalled_counts -= left[:, is_shared].astype(np.float32) @ right[:, is_shared].astype(np.float32).T
        return 1 - uncalled_counts / left.shape[1]
