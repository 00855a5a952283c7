"""The exact test of Hardy-Weinberg equilibrium (Wigginton et al. 2005)."""

import math

import numpy as np
from scipy import special

from digenic_db.epistasis.statistics.compiled import compile_inline, compile_kernel


def compute_hardy_weinberg_p_values(genotype_counts: np.ndarray) -> np.ndarray:
    """The p-value for each row of three genotype counts."""
    log_factorials = special.gammaln(np.arange(genotype_counts.sum(axis=1).max(initial=0) + 1) + 1.0)
    p_values = np.empty(len(genotype_counts))
    _run_exact_tests(genotype_counts, log_factorials, p_values)
    return p_values


@compile_inline
def _compute_log_weight(log_factorials: np.ndarray, heterozygotes: int, minor: int, major: int) -> float:
    """The log probability of a heterozygote count given both allele counts, up to a constant."""
    homozygote_term = (
        log_factorials[(minor - heterozygotes) // 2] + log_factorials[(major - heterozygotes) // 2]
    )
    return float(heterozygotes * math.log(2) - log_factorials[heterozygotes] - homozygote_term)


@compile_kernel
def _run_exact_tests(counts: np.ndarray, log_factorials: np.ndarray, p_values: np.ndarray) -> None:
    for snp in range(len(counts)):
        observed = counts[snp, 1]
        minor = 2 * min(counts[snp, 0], counts[snp, 2]) + observed
        major = 2 * max(counts[snp, 0], counts[snp, 2]) + observed
        mode = minor * major // max(1, minor + major)
        mode += (minor - mode) % 2
        mode_weight = _compute_log_weight(log_factorials, mode, minor, major)
        observed_weight = _compute_log_weight(log_factorials, observed, minor, major)
        tail = total = 0.0
        for heterozygotes in range(minor % 2, minor + 1, 2):
            weight = _compute_log_weight(log_factorials, heterozygotes, minor, major)
            if weight > observed_weight - 40:
                total += math.exp(weight - mode_weight)
                tail += math.exp(weight - mode_weight) * (weight <= observed_weight + 1e-8)
        p_values[snp] = tail / total
