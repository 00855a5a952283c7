"""Ranking one sample's single genes and gene pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from digenic_db._storage import SCORE_SCALE
from digenic_db.screening.genotypes import Genotypes, GenotypeTerms
from digenic_db.screening.priors import PairPriors, SingleGenePriors
from digenic_db.screening.segregation import MAYBE, NO, Family

# By segregation: a pair that the family speaks against ranks after all others.
SEGREGATION_TERMS = np.array([-1000, -0.3, 0], np.float32)
VISIBLE_PAIR_COUNT = 5  # This many of the highest priorities are listed whatever their segregation.
SCORE_LEVELS = (0.5, 0.9, 0.99)
BLOCK_PAIRS = 1 << 17  # A block fits in the processor's cache.
MAX_CACHED_GENES = 4000

RANKED_GENE_DTYPE = np.dtype(
    [("gene_index", np.int32), ("priority", np.float32), ("association", np.int32), ("is_recessive", bool)]
)
RANKED_PAIR_DTYPE = np.dtype(
    [
        ("rank", np.int64),
        ("index_a", np.int32),  # An index into `Genotypes.gene_ids`.
        ("index_b", np.int32),
        ("score", np.float64),
        ("priority", np.float32),
        ("segregation", np.int8),  # An index into `SEGREGATION_LABELS`.
    ]
)


@dataclass(frozen=True, eq=False)
class RankingOptions:
    """Which pairs are eligible. `is_on_panel` is indexed by `gene_id`."""

    anchor_id: int | None = None
    is_on_panel: np.ndarray | None = None
    panel_both: bool = False
    min_score: float = 0.0
    drop_against: bool = False

    def filter_pairs(self, ids_a: np.ndarray, ids_b: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return a mask of the eligible pairs. The arguments are broadcast to the shape of `scores`."""
        mask = scores >= round(self.min_score * SCORE_SCALE + 0.499)
        if self.anchor_id is not None:
            mask &= (ids_a == self.anchor_id) | (ids_b == self.anchor_id)
        if self.is_on_panel is not None:
            combine = np.logical_and if self.panel_both else np.logical_or
            mask &= combine(self.is_on_panel[ids_a], self.is_on_panel[ids_b])
        return mask


class PairCounts(NamedTuple):
    total: int
    against: int
    by_score_level: np.ndarray


def rank_genes(genotypes: Genotypes, terms: GenotypeTerms, priors: SingleGenePriors) -> np.ndarray:
    """Return the genes whose genotype fits a disease and the family, best first, as `RANKED_GENE_DTYPE`."""
    gene_ids = genotypes.gene_ids
    dominant = priors.dominant_terms[gene_ids] + terms.dominant
    recessive = priors.recessive_terms[gene_ids] + terms.recessive
    genes = np.empty(len(gene_ids), RANKED_GENE_DTYPE)
    genes["gene_index"] = np.arange(len(gene_ids))
    genes["priority"] = np.maximum(dominant, recessive)
    genes["is_recessive"] = recessive >= dominant
    genes["association"] = np.where(
        genes["is_recessive"], priors.recessive_associations[gene_ids], priors.dominant_associations[gene_ids]
    )
    genes = genes[np.isfinite(genes["priority"])]
    return genes[np.argsort(-genes["priority"], kind="stable")]


class _Block(NamedTuple):
    """Consecutive rows of the pair matrix, from the diagonal onwards. Ineligible pairs have -inf."""

    start: int
    priorities: np.ndarray
    sort_keys: np.ndarray  # The priorities with `SEGREGATION_TERMS`.


class PairGrid:
    """The matrix of one sample's pairs, which is evaluated in blocks of rows."""

    def __init__(
        self,
        genotypes: Genotypes,
        genotype_terms: np.ndarray,
        scores: np.ndarray,
        priors: PairPriors,
        family: Family,
        options: RankingOptions,
        loci: np.ndarray,
    ) -> None:
        self.genotypes = genotypes
        self.gene_terms = priors.gene_terms[genotypes.gene_ids] + genotype_terms
        self.scores = scores
        self.score_terms = priors.score_terms
        self.family = family
        self.options = options
        self.gene_count = len(genotypes.gene_ids)
        self._unpairable = _find_unpairable(genotypes, loci)
        self._cached_blocks = list(self._compute_blocks()) if self.gene_count <= MAX_CACHED_GENES else None

    def rank_pairs(self, top: int, required: Iterable[tuple[int, int]] = ()) -> np.ndarray:
        """Return the `top` pairs, then the eligible ones of `required` (gene indices, the smaller first).

        The result has `RANKED_PAIR_DTYPE`. It also has the highest priorities that the family speaks against.
        """
        top_keys = self._select_best(top, by_priority=False)
        extra_keys = [index_a * self.gene_count + index_b for index_a, index_b in required]
        if self.family.relatives:
            extra_keys += self._select_best(min(top, VISIBLE_PAIR_COUNT), by_priority=True).tolist()
        keys = np.concatenate([top_keys, np.setdiff1d(np.array(extra_keys, int), top_keys)])
        indices_a, indices_b = np.divmod(keys, max(self.gene_count, 1))
        scores = self.scores[indices_a, indices_b]
        pairs = np.empty(len(keys), RANKED_PAIR_DTYPE)
        pairs["index_a"], pairs["index_b"], pairs["score"] = indices_a, indices_b, scores / SCORE_SCALE
        pairs["priority"], pairs["segregation"] = self._evaluate(indices_a, indices_b, scores)
        is_unpairable = np.isin(keys, self._unpairable @ [self.gene_count, 1])
        pairs = pairs[np.isfinite(pairs["priority"]) & ~is_unpairable]
        pairs["rank"] = np.arange(1, len(pairs) + 1)
        extra_pairs = pairs[len(top_keys) :]
        extra_pairs["rank"] = self._count_ranks(
            extra_pairs["priority"] + self._get_penalties(extra_pairs["segregation"])
        )
        return pairs[np.argsort(pairs["rank"], kind="stable")]

    def count_pairs(self) -> PairCounts:
        total, against, by_score_level = 0, 0, np.zeros(len(SCORE_LEVELS), int)
        min_scores = np.rint(np.array(SCORE_LEVELS) * SCORE_SCALE).astype(np.uint16)
        for block in self._iter_blocks():
            is_eligible = block.priorities > -np.inf
            total += int(np.count_nonzero(is_eligible))
            if self.family.relatives:
                against += int(np.count_nonzero(is_eligible & (block.sort_keys < SEGREGATION_TERMS[NO] / 2)))
            scores = self.scores[block.start : block.start + len(is_eligible), block.start :] * is_eligible
            by_score_level += [np.count_nonzero(scores >= min_score) for min_score in min_scores]
        return PairCounts(total, against, by_score_level)

    def _evaluate(
        self, indices_a: np.ndarray, indices_b: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Return the priority and segregation of pairs, whose indices are broadcast to the shape of `scores`."""
        genotypes = self.genotypes
        ids_a, ids_b = genotypes.gene_ids[indices_a], genotypes.gene_ids[indices_b]
        priorities = self.score_terms.take(scores)
        priorities += self.gene_terms[indices_a]
        priorities += self.gene_terms[indices_b]
        mask = self.options.filter_pairs(ids_a, ids_b, scores) & (indices_a < indices_b)
        if not genotypes.passes_max_af.all():
            mask &= genotypes.passes_max_af[indices_a] | genotypes.passes_max_af[indices_b]
        segregation = np.array(MAYBE, np.int8)
        if self.family.relatives:
            segregation = self.family.classify_pairs(
                np.minimum(genotypes.sharing[:, indices_a], genotypes.sharing[:, indices_b]),
                genotypes.has_known_origins[indices_a] & genotypes.has_known_origins[indices_b],
            )
            if self.options.drop_against:
                mask &= segregation > NO
        np.copyto(priorities, -np.inf, where=~mask)
        return priorities, segregation

    def _get_penalties(self, segregation: np.ndarray) -> np.ndarray:
        return SEGREGATION_TERMS.take(segregation) * bool(self.family.relatives)

    def _iter_blocks(self) -> Iterable[_Block]:
        return self._compute_blocks() if self._cached_blocks is None else self._cached_blocks

    def _compute_blocks(self) -> Iterator[_Block]:
        indices = np.arange(self.gene_count, dtype=np.int16 if self.gene_count < 1 << 15 else np.int32)
        row_count = max(BLOCK_PAIRS // max(self.gene_count, 1), 1)
        for start in range(0, self.gene_count, row_count):
            rows = slice(start, start + row_count)
            priorities, segregation = self._evaluate(
                indices[rows, None], indices[None, start:], self.scores[rows, start:]
            )
            unpairable = self._unpairable[self._unpairable[:, 0] // row_count == start // row_count] - start
            priorities[unpairable[:, 0], unpairable[:, 1]] = -np.inf
            sort_keys = priorities + self._get_penalties(segregation) if self.family.relatives else priorities
            yield _Block(start, priorities, sort_keys)

    def _select_best(self, count: int, by_priority: bool) -> np.ndarray:
        """Return the keys (index_a * gene_count + index_b) of the `count` best pairs, in order."""
        keys, values = np.zeros(0, int), np.zeros(0, np.float32)
        for block in self._iter_blocks():
            matrix = block.priorities if by_priority else block.sort_keys
            # The `count`-th best of any subset is a lower bound for the `count`-th best of all.
            subset = np.sort(values if len(values) == count else matrix.ravel()[::16])
            min_value = max(subset[-count] if len(subset) >= count else -np.inf, np.finfo(np.float32).min)
            rows, columns = np.divmod(np.flatnonzero(matrix >= min_value), matrix.shape[1])
            keys = np.append(keys, (rows + block.start) * self.gene_count + columns + block.start)
            values = np.append(values, matrix[rows, columns])
            order = np.argsort(-values, kind="stable")[:count]
            keys, values = keys[order], values[order]
        return keys

    def _count_ranks(self, sort_keys: np.ndarray) -> np.ndarray:
        """Return the rank of each of `sort_keys`. A pair ranks last among its ties."""
        ranks = np.zeros(len(sort_keys), int)
        for block in self._iter_blocks() if len(sort_keys) else ():
            if len(sort_keys) <= 8:
                ranks += [np.count_nonzero(block.sort_keys >= sort_key) for sort_key in sort_keys]
            else:
                ranks += block.sort_keys.size - np.searchsorted(
                    np.sort(block.sort_keys, axis=None), sort_keys
                )
        return ranks


def _find_unpairable(genotypes: Genotypes, loci: np.ndarray) -> np.ndarray:
    """Return the pairs of gene indices that only shared variants would form, as a matrix of two columns.

    Those are overlapping genes with one and the same variant, and genes of one complex locus where one gene
    has no variant of its own.
    """
    first_alleles = genotypes.carried["allele_index"][genotypes.bounds[:-1]]
    single_indices = np.flatnonzero(np.diff(genotypes.bounds) == 1)
    gene_loci = loci[genotypes.gene_ids]
    locus_indices = np.flatnonzero(gene_loci >= 0)
    pairs = _list_equal_pairs(single_indices, first_alleles[single_indices])
    for pair in _list_equal_pairs(locus_indices, gene_loci[locus_indices]):
        alleles_a, alleles_b = (set(genotypes.get_allele_indices(index)) for index in pair)
        if alleles_a & alleles_b in (alleles_a, alleles_b) and alleles_a and alleles_b:
            pairs.append(pair)
    return np.array(pairs, int).reshape(-1, 2)


def _list_equal_pairs(indices: np.ndarray, values: np.ndarray) -> list[tuple[int, int]]:
    """Return the pairs of `indices` whose `values` are equal."""
    distinct, counts = np.unique(values, return_counts=True)
    return [
        pair for value in distinct[counts > 1] for pair in combinations(indices[values == value].tolist(), 2)
    ]
