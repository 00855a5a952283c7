"""Simulated cohorts in which no pair interacts, each with a known cause of false hits."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import special, stats

from benchmarks.harness import SHARED
from benchmarks.scan_data import build_genotypes, build_snp_table, build_trait_table, draw_calls
from digenic_db.epistasis import Genotypes, ScanResult, read_genotypes, scan

Generator = np.random.Generator


@dataclass(frozen=True)
class Cohort:
    genotypes: Genotypes
    trait: np.ndarray
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def uncorrected_test(self) -> str:
        return "boost" if self.trait.dtype.kind == "i" else "linear"

    def run_scan(self, **options: Any) -> ScanResult:
        table = build_trait_table(y=self.trait).assign(IID=self.genotypes.samples["iid"])
        return scan(self.genotypes, pheno=table, **self.options, **options)

    def split_at_quantile(self, quantile: float) -> Cohort:
        """Make the samples above a quantile of the trait the cases."""
        return replace(self, trait=(self.trait > np.quantile(self.trait, quantile)).astype(int))

    def plant_pair(self, rng: Generator, variance_fraction: float) -> tuple[Cohort, set[str]]:
        """Add the product of two common, unlinked SNPs to a quantitative trait."""
        calls, snps = self.genotypes.matrix.get_calls(slice(None)), self.genotypes.snps
        common = np.flatnonzero(np.abs(calls.mean(axis=1) - 1) < 0.6)
        first = rng.choice(common)
        r_squared = stats.pearsonr(calls[first] * 1.0, calls[common] * 1.0, axis=-1).statistic ** 2
        is_unlinked = (snps["chrom"].to_numpy()[common] != snps["chrom"][first]) & (r_squared < 0.1)
        second = rng.choice(common[is_unlinked])
        product = (calls[first] - calls[first].mean()) * (calls[second] - calls[second].mean())
        effect = (
            product / product.std() * self.trait.std() * np.sqrt(variance_fraction / (1 - variance_fraction))
        )
        return replace(self, trait=self.trait + effect), set(snps["snp"][[first, second]])


def draw_population_calls(
    rng: Generator, snp_count: int, populations: np.ndarray, fst: float = 0.15
) -> np.ndarray:
    """The Balding-Nichols model."""
    ancestral, concentration = rng.uniform(0.1, 0.5, (snp_count, 1)), (1 - fst) / fst
    shape = (snp_count, populations.max() + 1)
    frequencies = rng.beta(ancestral * concentration, (1 - ancestral) * concentration, shape)
    return rng.binomial(2, frequencies[:, populations]).astype(np.int8)


def simulate_unrelated(rng: Generator, sample_count: int = 2000, snp_count: int = 660) -> Cohort:
    return Cohort(build_genotypes(draw_calls(rng, snp_count, sample_count)), rng.normal(size=sample_count))


def simulate_populations(
    rng: Generator, case_rates: tuple[float, ...] | None, sample_count: int = 2000, snp_count: int = 660
) -> Cohort:
    """Populations that differ in their rate of cases or, with None, in a quantity's mean and variance."""
    populations = np.arange(sample_count) % len(case_rates or "ab")
    genotypes = build_genotypes(draw_population_calls(rng, snp_count, populations))
    if case_rates is None:
        return Cohort(genotypes, rng.normal(populations, 1 + populations))
    return Cohort(genotypes, (rng.random(sample_count) < np.array(case_rates)[populations]).astype(int))


def draw_polygenic_trait(rng: Generator, calls: np.ndarray, heritability: float = 0.4) -> np.ndarray:
    causal = calls[rng.choice(len(calls), min(300, len(calls)), replace=False)]
    genetic = rng.normal(size=len(causal)) @ causal
    noise = rng.normal(size=calls.shape[1])
    return np.asarray(genetic / genetic.std() * np.sqrt(heritability) + noise * np.sqrt(1 - heritability))


def simulate_families(
    rng: Generator, sample_count: int = 1000, snp_count: int = 660, family_size: int = 25
) -> Cohort:
    """Sibships in random order, with an additive trait."""
    parents = draw_calls(rng, snp_count, 2 * sample_count // family_size) / 2
    families = rng.permutation(sample_count) // family_size
    calls = sum(
        rng.random((snp_count, sample_count)) < parents[:, 2 * families + parent] for parent in (0, 1)
    )
    return Cohort(build_genotypes(np.asarray(calls)), draw_polygenic_trait(rng, np.asarray(calls), 0.6))


@cache
def _read_mice() -> Genotypes:
    return read_genotypes(SHARED / "genotypes" / "mouse_hs")


def simulate_mice(rng: Generator) -> Cohort:
    """Real related mice at every third SNP, with an additive trait of typed and untyped SNPs."""
    mice = _read_mice()
    trait = draw_polygenic_trait(rng, mice.matrix.get_calls(slice(None)))
    return Cohort(mice.copy().compact_snps(np.arange(len(mice.snps)) % 3 == 0), trait)


def simulate_untyped_allele(rng: Generator, sample_count: int = 2000, snp_count: int = 660) -> Cohort:
    """The first two SNPs are uncorrelated and 20 kb apart. An additive allele lies on their joint haplotype."""
    haplotypes = rng.random((2, 2, sample_count)) < 0.3
    calls, positions = (
        draw_calls(rng, snp_count, sample_count),
        build_snp_table(snp_count)["pos"].to_numpy(copy=True),
    )
    calls[:2], positions[1] = haplotypes.sum(axis=1), positions[0] + 20_000
    untyped = (haplotypes[0] & haplotypes[1]).sum(axis=0)
    return Cohort(build_genotypes(calls, pos=positions), untyped + rng.normal(size=sample_count))


def simulate_x_chromosome(
    rng: Generator, sample_count: int = 2000, snp_count: int = 660, name: str = "23"
) -> Cohort:
    """The last 30 SNPs are on X, sex is not stated, and 70% of males and 30% of females are cases."""
    is_male = rng.random(sample_count) < 0.5
    calls, chromosomes = (
        draw_calls(rng, snp_count, sample_count, min_maf=0.2),
        build_snp_table(snp_count)["chrom"],
    )
    calls[-30:, is_male] = 2 * (rng.random((30, is_male.sum())) < calls[-30:].mean(axis=1, keepdims=True) / 2)
    chromosomes.iloc[-30:] = name
    is_case = rng.random(sample_count) < np.where(is_male, 0.7, 0.3)
    return Cohort(build_genotypes(calls, chrom=chromosomes), is_case.astype(int), {"all_chromosomes": True})


def simulate_main_effects(rng: Generator, sample_count: int = 2000, snp_count: int = 660) -> Cohort:
    """Four SNPs with an odds ratio of 3 each, which interact only on the scale of risk."""
    calls = draw_calls(rng, snp_count, sample_count, min_maf=0.2)
    logits = np.log(3) * calls[:: snp_count // 4][:4].sum(axis=0)
    is_case = rng.random(sample_count) < special.expit(logits - logits.mean() - 2.5)
    return Cohort(build_genotypes(calls), is_case.astype(int))


def simulate_rare_carriers(rng: Generator, sample_count: int = 2000, snp_count: int = 660) -> Cohort:
    """Markers that 1% to 6% of samples carry, as collapsed genes are, with a log-normal trait."""
    calls = rng.random((snp_count, sample_count)) < rng.uniform(0.01, 0.06, (snp_count, 1))
    return Cohort(build_genotypes(calls), rng.lognormal(size=sample_count))


def _dichotomize_trait(
    simulate: Callable[[Generator], Cohort], quantile: float
) -> Callable[[Generator], Cohort]:
    return lambda rng: simulate(rng).split_at_quantile(quantile)


NULL_COHORTS: dict[str, Callable[[Generator], Cohort]] = {
    "populations-30-70": partial(simulate_populations, case_rates=(0.3, 0.7)),
    "populations-10-90": partial(simulate_populations, case_rates=(0.1, 0.9)),
    "populations-5-40": partial(simulate_populations, case_rates=(0.05, 0.4)),
    "populations-quantity": partial(simulate_populations, case_rates=None),
    "mice-quantity": simulate_mice,
    "mice-cases": _dichotomize_trait(simulate_mice, 0.5),
    "mice-rare-cases": _dichotomize_trait(simulate_mice, 0.9),
    "families-6000": partial(simulate_families, sample_count=6000),
    "untyped-allele": simulate_untyped_allele,
    "x-chromosome": simulate_x_chromosome,
    "main-effects": simulate_main_effects,
    "rare-carriers-skewed": simulate_rare_carriers,
    "rare-carriers-rare-cases": _dichotomize_trait(simulate_rare_carriers, 0.95),
}
