"""From a sample's genotypes to its ranked genes, ranked pairs and verdict."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from digenic_db._storage import SCALED_HIGH_SCORE
from digenic_db.screening.gene_context import GeneContext
from digenic_db.screening.genotypes import Genotypes, GenotypeTerms
from digenic_db.screening.model import Weights
from digenic_db.screening.null_distribution import (
    MIN_GENE_COUNT,
    CandidatePairs,
    HealthyPopulation,
    NullDistribution,
    select_candidate_pairs,
)
from digenic_db.screening.pair_scores import PairList, PairScores
from digenic_db.screening.phenotype import PhenotypeMatch
from digenic_db.screening.priors import SingleGenePriors, compute_pair_priors, compute_single_gene_priors
from digenic_db.screening.ranking import PairGrid, RankingOptions, rank_genes
from digenic_db.screening.segregation import NO, Family

ONE_GENE, TWO_GENES, NO_FINDING = "one gene", "two genes", "none"
MAX_P_VALUE = 0.05
MAX_DUAL_DIAGNOSIS_P_VALUE = 0.01  # Stricter, because the terms are divided after seeing the genes.
MIN_EXPLAINED_LOG_RATIO = 0.5  # A disease explains a term from this log likelihood ratio.
LEADING_GENE_COUNT = 200  # The simulation includes the low-scoring pairs among this many genes.
MIN_HAPLOID_FRACTION = 0.6
MAX_SEPARATE_SIMULATIONS = 25
SIZE_CLASS_WIDTH = 0.15  # In the natural logarithm of the number of genes.


class Verdict(NamedTuple):
    """`gene_indices` has no, one or two genes. `associations` has the diseases that they explain singly."""

    label: str
    p_value: float
    gene_indices: tuple[int, ...] = ()
    associations: tuple[int, ...] = ()

    @property
    def is_dual_diagnosis(self) -> bool:
        return len(self.associations) == 2


@dataclass(frozen=True, eq=False)
class Simulation:
    """Healthy people who resemble a sample, and their strongest findings."""

    population: HealthyPopulation
    null: NullDistribution
    high_pairs: PairList
    options: RankingOptions
    # By the bytes of a mask of terms: the priors of single genes for those terms alone, and their null.
    subset_tests: dict[bytes, tuple[SingleGenePriors, NullDistribution]] = field(default_factory=dict)

    @functools.cached_property
    def expected_pair_counts(self) -> list[float]:
        return self.population.count_expected_pairs(self.high_pairs, self.options)


@dataclass(frozen=True, eq=False)
class SampleAnalysis:
    family: Family
    genotypes: Genotypes
    grid: PairGrid
    genes: np.ndarray  # `RANKED_GENE_DTYPE`.
    pairs: np.ndarray  # `RANKED_PAIR_DTYPE`.
    null: NullDistribution
    verdict: Verdict


class Analyzer:
    """Ranks and judges the samples that have one phenotype."""

    def __init__(
        self,
        context: GeneContext,
        scores: PairScores,
        match: PhenotypeMatch | None,
        weights: Weights,
        options: RankingOptions,
    ) -> None:
        self.context = context
        self.scores = scores
        self.match = match
        self.weights = weights
        self.options = options
        self.gene_priors = self._compute_gene_priors(match)
        self.pair_priors = compute_pair_priors(context, match, weights, scores.high_pairs)

    @functools.cached_property
    def explained_fractions(self) -> np.ndarray:
        """The fraction of the phenotype that each association explains; NaN without a phenotype."""
        if self.match is None:
            return np.full(len(self.context.associations.gene_ids), np.nan)
        return self.match.compute_explained_fractions()

    def simulate_samples(
        self, families: Sequence[Family], samples: Sequence[Genotypes]
    ) -> Iterator[Simulation]:
        """Yield each sample's simulation. In a large file, unrelated samples of similar size share one."""
        gene_ids = [self._leading_gene_ids, *(genotypes.gene_ids for genotypes in samples)]
        self.scores.load_genes(np.flatnonzero(np.bincount(np.concatenate(gene_ids))))
        can_share = len(samples) > MAX_SEPARATE_SIMULATIONS and self.options.anchor_id is None
        keys: list[object] = []
        groups: dict[object, list[Genotypes]] = {}
        for family, genotypes in zip(families, samples, strict=True):
            size_class = round(np.log(max(len(genotypes.gene_ids), MIN_GENE_COUNT)) / SIZE_CLASS_WIDTH)
            is_shared = can_share and not family.relatives
            keys.append((size_class, self._is_x_haploid(family, genotypes)) if is_shared else len(keys))
            groups.setdefault(keys[-1], []).append(genotypes)
        shared: dict[object, Simulation] = {}
        for key, family, genotypes in zip(keys, families, samples, strict=True):
            simulation = shared.get(key) or self._simulate(groups[key], self._is_x_haploid(family, genotypes))
            if len(groups[key]) > 1:
                shared[key] = simulation
            yield simulation

    def analyze_sample(
        self,
        family: Family,
        genotypes: Genotypes,
        simulation: Simulation,
        top: int,
        required_pairs: Iterable[tuple[int, int]] = (),
    ) -> SampleAnalysis:
        """Rank the genes and the `top` pairs, with `required_pairs` wherever they rank, and give the verdict."""
        terms = genotypes.compute_terms(self.weights)
        genes = rank_genes(genotypes, terms, self.gene_priors)
        scores = self.scores.get_matrix(genotypes.gene_ids)
        grid = PairGrid(
            genotypes, terms.pair, scores, self.pair_priors, family, self.options, self.context.loci
        )
        dual_diagnosis = self._find_dual_diagnosis(genotypes, terms, genes, simulation)
        if dual_diagnosis:
            required_pairs = [
                *required_pairs,
                (min(dual_diagnosis.gene_indices), max(dual_diagnosis.gene_indices)),
            ]
        pairs = grid.rank_pairs(top, required_pairs)
        verdict = dual_diagnosis or _judge_findings(
            genotypes, self.select_explanatory_genes(genes), pairs, simulation.null
        )
        return SampleAnalysis(family, genotypes, grid, genes, pairs, simulation.null, verdict)

    def select_explanatory_genes(self, genes: np.ndarray) -> np.ndarray:
        """Return the ranked genes whose disease explains an observed term; all of them without a phenotype."""
        if self.match is None:
            return genes
        return genes[(self.match.log_ratios[:, genes["association"]] >= MIN_EXPLAINED_LOG_RATIO).any(axis=0)]

    def find_pair_association(self, gene_ids: Sequence[int]) -> list[int]:
        """Return the association of these genes that matches the phenotype best, if any matches."""
        indices = np.flatnonzero(np.isin(self.context.associations.gene_ids, gene_ids))
        if self.match is None or not len(indices):
            return []
        log_ratios = self.match.log_ratios[:, indices].sum(axis=0) + self.match.exclusion_log_ratios[indices]
        return [int(indices[np.argmax(log_ratios)])] if log_ratios.max() > 0 else []

    def _is_x_haploid(self, family: Family, genotypes: Genotypes) -> bool:
        """Whether the sample is male. If the sex is not given, the calls on X indicate it."""
        if family.proband.sex:
            return family.proband.sex == "male"
        is_biallelic = genotypes.pair_features["biallelic"][self.context.is_on_x[genotypes.gene_ids]]
        return bool(len(is_biallelic) >= 3 and is_biallelic.mean() > MIN_HAPLOID_FRACTION)

    def _find_strongest_genes(self, genotypes: Genotypes) -> list[int]:
        """Return the id of the best single gene, and of the two genes that add most to a pair."""
        terms, gene_ids = genotypes.compute_terms(self.weights), genotypes.gene_ids
        single_indices = rank_genes(genotypes, terms, self.gene_priors)["gene_index"][:1]
        pair_indices = np.argsort(self.pair_priors.gene_terms[gene_ids] + terms.pair)[-2:]
        return gene_ids[[*single_indices, *pair_indices]].tolist()

    def _simulate(self, samples: Sequence[Genotypes], is_x_haploid: bool) -> Simulation:
        tested_gene_ids = self._find_strongest_genes(samples[0]) if len(samples) == 1 else []
        population = HealthyPopulation(self.context, self.weights, samples, is_x_haploid, tested_gene_ids)
        if (anchor_id := self.options.anchor_id) is None:
            pair_maxima = population.simulate_pairs(self._candidate_pairs)
        else:
            anchor_term = (
                samples[0].compute_terms(self.weights).pair[np.searchsorted(samples[0].gene_ids, anchor_id)]
            )
            pair_maxima = population.simulate_partners(self._candidate_pairs, anchor_id, anchor_term)
        maxima = np.maximum(population.simulate_genes(self.gene_priors), pair_maxima)
        return Simulation(population, NullDistribution(np.sort(maxima)), self.scores.high_pairs, self.options)

    @functools.cached_property
    def _candidate_pairs(self) -> CandidatePairs:
        pair_lists = [self.scores.high_pairs, self._list_low_scoring_pairs()]
        return select_candidate_pairs(pair_lists, self.pair_priors, self.options)

    @functools.cached_property
    def _leading_gene_ids(self) -> np.ndarray:
        """The eligible genes that have the highest priors in a pair, sorted by id."""
        gene_terms = self.pair_priors.gene_terms.copy()
        if self.options.panel_both and self.options.is_on_panel is not None:
            gene_terms[~self.options.is_on_panel] = -np.inf
        if self.options.anchor_id is not None:
            gene_terms[self.options.anchor_id] = np.inf
        return np.sort(np.argsort(-gene_terms, kind="stable")[:LEADING_GENE_COUNT])

    def _list_low_scoring_pairs(self) -> PairList:
        """Return the pairs among the leading genes that are not among the high pairs."""
        gene_ids = self._leading_gene_ids
        matrix = self.scores.get_matrix(gene_ids)
        rows, columns = np.nonzero(np.triu(matrix < SCALED_HIGH_SCORE, 1))
        id_type = self.scores.high_pairs.ids_a.dtype
        return PairList(
            gene_ids[rows].astype(id_type), gene_ids[columns].astype(id_type), matrix[rows, columns]
        )

    def _compute_gene_priors(self, match: PhenotypeMatch | None) -> SingleGenePriors:
        is_on_panel = self.options.is_on_panel
        is_eligible = np.ones(len(self.context.symbols), bool) if is_on_panel is None else is_on_panel
        return compute_single_gene_priors(self.context, match, self.weights, is_eligible)

    def _test_term_subset(
        self, match: PhenotypeMatch, mask: np.ndarray, simulation: Simulation
    ) -> tuple[SingleGenePriors, NullDistribution]:
        if (key := mask.tobytes()) not in simulation.subset_tests:
            priors = self._compute_gene_priors(match.select_terms(mask))
            null = NullDistribution(np.sort(simulation.population.simulate_genes(priors)))
            simulation.subset_tests[key] = priors, null
        return simulation.subset_tests[key]

    def _find_dual_diagnosis(
        self, genotypes: Genotypes, terms: GenotypeTerms, genes: np.ndarray, simulation: Simulation
    ) -> Verdict | None:
        """Find two genes that are each significant on the terms that the other's disease does not explain."""
        if self.match is None or len(genes) < 2:
            return None
        findings = [genes[0]]
        p_values = []
        # The first round finds the second gene. The second round tests the first gene again.
        for _ in range(2):
            is_unexplained = self.match.log_ratios[:, findings[-1]["association"]] < MIN_EXPLAINED_LOG_RATIO
            if not is_unexplained.any():
                return None
            priors, null = self._test_term_subset(self.match, is_unexplained, simulation)
            ranked = rank_genes(genotypes, terms, priors)
            finding = ranked[ranked["gene_index"] != findings[-1]["gene_index"]][0]
            p_values.append(float(null.compute_p_values(finding["priority"])))
            log_ratios = self.match.log_ratios[is_unexplained, finding["association"]]
            if p_values[-1] > MAX_DUAL_DIAGNOSIS_P_VALUE or log_ratios.max() < MIN_EXPLAINED_LOG_RATIO:
                return None
            findings.append(finding)
        _, second, first = findings
        gene_indices = (int(first["gene_index"]), int(second["gene_index"]))
        alleles_a, alleles_b = (set(genotypes.get_allele_indices(index)) for index in gene_indices)
        if not alleles_a.isdisjoint(alleles_b):
            return None
        return Verdict(
            TWO_GENES, max(p_values), gene_indices, (int(first["association"]), int(second["association"]))
        )


def _judge_findings(
    genotypes: Genotypes, genes: np.ndarray, pairs: np.ndarray, null: NullDistribution
) -> Verdict:
    """Return the verdict on the strongest gene or pair. A pair that the family speaks against is not eligible."""
    pairs = pairs[pairs["segregation"] != NO]
    gene_priority = genes["priority"].max(initial=-np.inf)
    pair_priority = pairs["priority"][0] if len(pairs) else -np.inf
    p_value = float(null.compute_p_values(np.maximum(gene_priority, pair_priority)))
    if p_value > MAX_P_VALUE:
        return Verdict(NO_FINDING, p_value)
    gene_p_value = float(null.compute_p_values(gene_priority))
    if gene_priority >= pair_priority or (
        gene_p_value <= MAX_P_VALUE and _is_established_cause(genotypes, genes[0], pairs[0])
    ):
        return Verdict(
            ONE_GENE, gene_p_value, (int(genes["gene_index"][0]),), (int(genes["association"][0]),)
        )
    return Verdict(TWO_GENES, p_value, (int(pairs["index_a"][0]), int(pairs["index_b"][0])))


def _is_established_cause(genotypes: Genotypes, gene: np.void, pair: np.void) -> bool:
    """Whether `gene` is in `pair` and has a recessive disease with both alleles classified as pathogenic."""
    index, features = gene["gene_index"], genotypes.recessive_features
    has_two_pathogenic_alleles = (
        features["pathogenic"][index] == 1 and not features["zygosity_unknown"][index]
    )
    return bool(
        gene["is_recessive"] and has_two_pathogenic_alleles and index in (pair["index_a"], pair["index_b"])
    )
