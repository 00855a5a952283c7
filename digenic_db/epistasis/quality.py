"""Quality filters for samples and SNPs, and pruning of SNPs in linkage disequilibrium."""

import logging
from dataclasses import dataclass

import numpy as np

from digenic_db.epistasis.genotypes import Genotypes, iter_snp_chunks
from digenic_db.epistasis.sex import SexChromosomes
from digenic_db.epistasis.statistics.counting import compute_linkage, group_genotypes
from digenic_db.epistasis.statistics.hardy_weinberg import compute_hardy_weinberg_p_values
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

PRUNING_WINDOW_SNPS = 50


@dataclass(frozen=True)
class Quality:
    """Filters, each disabled when None. They are named as in PLINK, and are applied in this order."""

    mind: float | None = None
    """Drop samples with more than this fraction of missing calls."""
    geno: float | None = None
    """Drop SNPs with more than this fraction of missing calls."""
    hwe: float | None = None
    """Drop SNPs with a lower exact Hardy-Weinberg p-value: in controls if there are cases, in females on X."""
    maf: float | None = None
    """Drop SNPs with a lower minor allele frequency."""
    ld_prune: float | None = None
    """Drop SNPs with at least this r squared to a kept SNP among the 50 before them."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            max_value = 0.5 if name == "maf" else 1
            if value is not None and not 0 <= value <= max_value:
                raise InputError(f"`{name}` must be between 0 and {max_value}, got {value}.")


PAPER_QUALITY = Quality(mind=0.05, geno=0.03, hwe=1e-6, maf=0.01, ld_prune=0.99)
"""The filters of the MIDESP paper."""


@dataclass(frozen=True)
class HardyWeinbergSamples:
    """The samples in which Hardy-Weinberg equilibrium is expected."""

    is_control: np.ndarray
    has_diploid_x: np.ndarray
    sex_chromosomes: SexChromosomes


def compute_missing_fractions(genotypes: Genotypes) -> np.ndarray:
    """For each sample, the fraction of SNPs at which it has no call."""
    missing_counts = np.zeros(len(genotypes.samples))
    for chunk in iter_snp_chunks(len(genotypes.snps), len(genotypes.samples)):
        missing_counts += (genotypes.matrix.get_calls(chunk) < 0).sum(axis=0)
    return missing_counts / len(genotypes.snps)


def filter_snps(genotypes: Genotypes, quality: Quality, hwe_samples: HardyWeinbergSamples) -> Genotypes:
    """Apply the SNP filters in place. Monomorphic SNPs are always dropped."""
    sample_count = len(genotypes.samples)
    if quality.geno is not None:
        missing_counts = sample_count - genotypes.matrix.count_genotypes().sum(axis=1)
        genotypes = keep_snps(genotypes, missing_counts / sample_count <= quality.geno, "by `geno`")
    if quality.hwe is not None:
        genotypes = keep_snps(genotypes, _test_equilibrium(genotypes, hwe_samples) >= quality.hwe, "by `hwe`")
    if quality.maf is not None:
        frequencies = compute_minor_allele_frequencies(genotypes.matrix.count_genotypes())
        genotypes = keep_snps(genotypes, frequencies >= quality.maf, "by `maf`")
    is_polymorphic = (genotypes.matrix.count_genotypes() > 0).sum(axis=1) > 1
    genotypes = keep_snps(genotypes, is_polymorphic, "that do not vary")
    if quality.ld_prune is not None:
        genotypes = keep_snps(
            genotypes, _compute_ld_pruning_mask(genotypes, quality.ld_prune), "by `ld_prune`"
        )
    return genotypes


def compute_minor_allele_frequencies(genotype_counts: np.ndarray) -> np.ndarray:
    minor_counts = genotype_counts[:, 1] + 2 * np.minimum(genotype_counts[:, 0], genotype_counts[:, 2])
    return np.asarray(minor_counts / (2 * genotype_counts.sum(axis=1)).clip(1))


def _test_equilibrium(genotypes: Genotypes, samples: HardyWeinbergSamples) -> np.ndarray:
    chromosomes = genotypes.snps["chrom"]
    counts = genotypes.matrix.count_genotypes(samples.is_control)
    if (is_on_x := chromosomes.isin(samples.sex_chromosomes.x).to_numpy()).any():
        counts[is_on_x] = genotypes.matrix.count_genotypes(samples.is_control & samples.has_diploid_x)[
            is_on_x
        ]
    counts[chromosomes.isin(samples.sex_chromosomes.haploid).to_numpy()] = 0
    return compute_hardy_weinberg_p_values(counts)


def _compute_ld_pruning_mask(genotypes: Genotypes, min_r_squared: float) -> np.ndarray:
    grouped = group_genotypes(genotypes.matrix)
    chromosome_codes = genotypes.snps["chrom"].factorize()[0]
    order = np.lexsort((genotypes.snps["pos"], chromosome_codes))
    linked_ranks = []
    for offset in range(1, min(PRUNING_WINDOW_SNPS + 1, len(order))):
        earlier, later = order[:-offset], order[offset:]
        is_linked = compute_linkage(grouped, earlier, later).r_squared >= min_r_squared
        is_linked &= chromosome_codes[earlier] == chromosome_codes[later]
        linked_ranks += [(rank + offset, rank) for rank in np.flatnonzero(is_linked).tolist()]
    keep = np.ones(len(order), bool)
    for later_rank, earlier_rank in sorted(linked_ranks):
        keep[order[later_rank]] &= not keep[order[earlier_rank]]
    return keep


def keep_snps(genotypes: Genotypes, keep: np.ndarray, reason: str, unit: str = "SNPs") -> Genotypes:
    """Compact `genotypes` to the mask `keep`, and log how many SNPs were dropped for `reason`."""
    dropped_count = f"{(~keep).sum():,}"
    if keep.sum() < 2:
        raise InputError(
            f"Fewer than two {unit} are left to scan, after leaving out {dropped_count} {reason}."
        )
    if not keep.all():
        log.info("Left out %s %s %s.", dropped_count, unit, reason)
    return genotypes.compact_snps(keep)
