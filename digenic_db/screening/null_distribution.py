"""The strongest finding of simulated healthy people, from which every p-value is read.

A simulated person has the patient's phenotype and as many candidate genes. Each gene is carried in proportion
to its carrier rate. Its genotype is drawn from the sample's own genotypes in similar genes, so that the
simulation follows the file's annotation, frequency sources, error rate and family structure.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from digenic_db._storage import SCORE_SCALE
from digenic_db.screening.carriers import CARRIED_DTYPE
from digenic_db.screening.gene_context import GeneContext
from digenic_db.screening.genotypes import Genotypes, GenotypeTerms, build_genotypes
from digenic_db.screening.model import Weights
from digenic_db.screening.pair_scores import PairList
from digenic_db.screening.pedigree import Individual
from digenic_db.screening.priors import PairPriors, SingleGenePriors
from digenic_db.screening.ranking import SCORE_LEVELS, RankingOptions
from digenic_db.screening.segregation import Family

PERSON_COUNT = 1024  # A power of two, and a multiple of 64.
DRAW_RANGE = 1 << 16
SEED = 0
# A shorter list comes from a targeted test or from manual selection, both of which favour the phenotype's genes.
MIN_GENE_COUNT = 150
RATE_STRATUM_BOUNDS = (1.0, 2.5)
MIN_STRATUM_GENOTYPES = 20
# The genotype of a sample's own strongest finding is drawn this many times less often than any other. It was
# selected for being extreme, and in a patient it may be the cause, so it is not typical of healthy people.
TESTED_GENOTYPE_DISCOUNT = 4
MAX_PAIR_COUNT = 250_000  # Pairs with a lower prior almost never hold a simulated person's strongest finding.
MAX_PAIRS_PER_PERSON = 250
# A typical healthy person's genotypes, which fill up a small stratum: (dosages, damage, commonness).
TYPICAL_GENOTYPES = (
    *[((1,), 0.5, 1), ((1,), 0.5, 0), ((1,), 0.5, 1), ((1,), 0.15, 1)] * 4,
    ((1, 1), 0.5, 1),
    ((1,), 1.0, 0),
    ((2,), 0.5, 1),
    ((1,), 0.5, 0),
)


@dataclass(frozen=True, eq=False)
class NullDistribution:
    """The priority of each simulated person's strongest finding, in ascending order."""

    max_priorities: np.ndarray

    def compute_p_values(self, priorities: np.ndarray) -> np.ndarray:
        """Return the fraction of healthy people with a finding at least as strong as each of `priorities`."""
        exceeding_counts = len(self.max_priorities) - np.searchsorted(self.max_priorities, priorities)
        return (exceeding_counts + 1) / (len(self.max_priorities) + 1)


class CandidatePairs(NamedTuple):
    """The pairs that can hold a simulated person's strongest finding, by decreasing prior."""

    ids_a: np.ndarray
    ids_b: np.ndarray
    terms: np.ndarray


def select_candidate_pairs(
    pair_lists: Sequence[PairList], priors: PairPriors, options: RankingOptions
) -> CandidatePairs:
    """Return the eligible pairs of `pair_lists` that have the highest priors."""
    ids_a, ids_b, scores = map(np.concatenate, zip(*pair_lists, strict=True))
    terms = priors.compute_terms(ids_a, ids_b, scores)
    subset = np.sort(
        np.where(options.filter_pairs(ids_a[::16], ids_b[::16], scores[::16]), terms[::16], -np.inf)
    )
    min_term = subset[-MAX_PAIR_COUNT // 16] if len(subset) > MAX_PAIR_COUNT // 16 else -np.inf
    rows = np.flatnonzero((terms >= min_term) & options.filter_pairs(ids_a, ids_b, scores))
    rows = rows[np.argsort(-terms[rows])]
    return CandidatePairs(ids_a[rows], ids_b[rows], terms[rows])


class HealthyPopulation:
    """`PERSON_COUNT` simulated people who resemble the given samples."""

    def __init__(
        self,
        context: GeneContext,
        weights: Weights,
        samples: Sequence[Genotypes],
        is_x_haploid: bool,
        tested_gene_ids: Sequence[int] = (),
    ) -> None:
        self.gene_count = max(
            float(np.mean([len(genotypes.gene_ids) for genotypes in samples])), MIN_GENE_COUNT
        )
        self.probabilities = _compute_carrier_probabilities(context.carrier_rates, self.gene_count)
        thresholds = np.rint(self.probabilities * (DRAW_RANGE - 1)).astype(np.uint16)
        self._draws = _generate_draws(len(context.symbols))
        self._carrier_bits = np.packbits(self._draws < thresholds[:, None], axis=1, bitorder="little").view(
            "<u8"
        )
        self._is_hemizygous = context.is_on_x & is_x_haploid
        strata = 2 * np.searchsorted(RATE_STRATUM_BOUNDS, context.carrier_rates) + context.has_disease
        self._pool, pool_bounds = _build_genotype_pool(samples, strata, weights, tested_gene_ids)
        self._pool_starts = pool_bounds[strata]
        self._draw_scales = np.diff(pool_bounds)[strata] / np.maximum(thresholds, 1)

    def simulate_genes(self, priors: SingleGenePriors) -> np.ndarray:
        """Return each person's highest priority of a single gene."""
        gene_ids = np.flatnonzero(np.isfinite(np.maximum(priors.dominant_terms, priors.recessive_terms)))
        rows, people = _list_set_bits(self._carrier_bits[gene_ids])
        gene_ids = gene_ids[rows]
        genotypes = self._draw_genotypes(gene_ids, people)
        recessive_terms = np.where(
            self._is_hemizygous[gene_ids], self._pool.hemizygous[genotypes], self._pool.recessive[genotypes]
        )
        priorities = np.maximum(
            priors.dominant_terms[gene_ids] + self._pool.dominant[genotypes],
            priors.recessive_terms[gene_ids] + recessive_terms,
        )
        return _find_maximum_by_person(people, priorities)

    def simulate_pairs(self, pairs: CandidatePairs) -> np.ndarray:
        """Return each person's highest priority of a pair."""
        expected_counts = np.cumsum(self.probabilities[pairs.ids_a] * self.probabilities[pairs.ids_b])
        ids_a, ids_b, terms = (
            column[: np.searchsorted(expected_counts, MAX_PAIRS_PER_PERSON)] for column in pairs
        )
        rows, people = _list_set_bits(self._carrier_bits.take(ids_a, 0) & self._carrier_bits.take(ids_b, 0))
        priorities = terms[rows]
        for gene_ids in (ids_a[rows], ids_b[rows]):
            priorities += self._pool.pair[self._draw_genotypes(gene_ids, people)]
        return _find_maximum_by_person(people, priorities)

    def simulate_partners(self, pairs: CandidatePairs, anchor_id: int, anchor_term: float) -> np.ndarray:
        """Return each person's highest priority of a pair, given that everyone has the anchor's genotype."""
        partner_ids = np.where(pairs.ids_a == anchor_id, pairs.ids_b, pairs.ids_a)
        rows, people = _list_set_bits(self._carrier_bits[partner_ids])
        partner_terms = self._pool.pair[self._draw_genotypes(partner_ids[rows], people)]
        return _find_maximum_by_person(people, pairs.terms[rows] + np.float32(anchor_term) + partner_terms)

    def count_expected_pairs(self, high_pairs: PairList, options: RankingOptions) -> list[float]:
        """Return a person's expected number of eligible pairs from each of `SCORE_LEVELS`."""
        probabilities = self.probabilities.astype(np.float32)
        if options.anchor_id is not None:
            probabilities[options.anchor_id] = 1
        carried = probabilities.take(high_pairs.ids_a) * probabilities.take(high_pairs.ids_b)
        carried *= options.filter_pairs(*high_pairs)
        return [float(carried @ (high_pairs.scores >= round(level * SCORE_SCALE))) for level in SCORE_LEVELS]

    def _draw_genotypes(self, gene_ids: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Return indices into the pool. A carrier's draw is uniform below the gene's threshold, so it is reused."""
        draws = self._draws.take(gene_ids.astype(int) * PERSON_COUNT + people)
        return self._pool_starts.take(gene_ids) + (draws * self._draw_scales.take(gene_ids)).astype(int)


@functools.lru_cache(1)
def _generate_draws(gene_count: int) -> np.ndarray:
    """Return uniform 16-bit integers for each gene and person. The seed is fixed, so results are repeatable."""
    words = np.random.PCG64(SEED).random_raw(gene_count * PERSON_COUNT // 4)
    return words.view(np.uint16).reshape(gene_count, PERSON_COUNT)


def _compute_carrier_probabilities(rates: np.ndarray, gene_count: float) -> np.ndarray:
    """Return 1 - exp(-scale * rates), with the scale for which the sum is `gene_count` (by Newton's method)."""
    expected_count = min(gene_count, 0.95 * len(rates))
    scale = 0.0
    for _ in range(8):
        non_carrier = np.exp(-scale * rates)
        scale += (expected_count - (1 - non_carrier).sum()) / (rates * non_carrier).sum()
    return -np.expm1(-scale * rates)


def _build_genotype_pool(
    samples: Sequence[Genotypes], strata: np.ndarray, weights: Weights, tested_gene_ids: Sequence[int]
) -> tuple[GenotypeTerms, np.ndarray]:
    """Return the samples' genotype terms sorted by stratum, and the bounds of each stratum."""
    terms = np.hstack([genotypes.compute_terms(weights) for genotypes in samples])
    gene_ids = np.concatenate([genotypes.gene_ids for genotypes in samples])
    usual_repeats = TESTED_GENOTYPE_DISCOUNT if len(tested_gene_ids) else 1
    repeats = np.where(np.isin(gene_ids, tested_gene_ids), 1, usual_repeats)
    typical_terms = np.array(_build_typical_genotypes().compute_terms(weights))
    pools = []
    for stratum in range(2 * (len(RATE_STRATUM_BOUNDS) + 1)):
        is_member = strata[gene_ids] == stratum
        own_terms = terms[:, is_member].repeat(repeats[is_member], axis=1)
        filler = typical_terms[:, min(np.count_nonzero(is_member), MIN_STRATUM_GENOTYPES) :]
        pools.append(np.hstack([own_terms, filler.repeat(usual_repeats, axis=1)]))
    bounds = np.cumsum([0, *(pool.shape[1] for pool in pools)])
    return GenotypeTerms(*np.hstack(pools).astype(np.float32)), bounds


@functools.cache
def _build_typical_genotypes() -> Genotypes:
    rows = [
        (gene_id, 0, 2 * gene_id + offset, dosage, 2, -1, 0, damage, commonness, False, False, True)
        for gene_id, (dosages, damage, commonness) in enumerate(TYPICAL_GENOTYPES)
        for offset, dosage in enumerate(dosages)
    ]
    return build_genotypes(np.array(rows, CARRIED_DTYPE), [], Family(Individual("", "")))


def _list_set_bits(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the person of each set bit in a matrix of 64-bit words, in no particular order."""
    offsets = np.flatnonzero(bits != 0)
    words = bits.take(offsets)
    positions = [np.zeros(0, int)]
    while len(words):
        lower_bits = words - np.uint64(1)
        # The lowest set bit of each word, which the next line clears.
        positions.append(offsets * 64 + np.bitwise_count(lower_bits & ~words))
        words &= lower_bits
        remaining = np.flatnonzero(words != 0)
        offsets, words = offsets.take(remaining), words.take(remaining)
    all_positions = np.concatenate(positions)
    return all_positions // PERSON_COUNT, all_positions & (PERSON_COUNT - 1)


def _find_maximum_by_person(people: np.ndarray, priorities: np.ndarray) -> np.ndarray:
    maxima = np.full(PERSON_COUNT, -np.inf, np.float32)
    np.maximum.at(maxima, people, priorities)
    return maxima
