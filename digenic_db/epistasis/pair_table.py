"""Converting pair records to the table that users see."""

import numpy as np
import pandas as pd
from scipy import special

from digenic_db._stats import FAMILY_WISE_ERROR_RATE, adjust_bonferroni
from digenic_db.epistasis.genotypes import Genotypes
from digenic_db.epistasis.methods import DEFAULT_TEST, TESTS_WITH_BETA
from digenic_db.epistasis.statistics.counting import compute_linkage, group_genotypes
from digenic_db.epistasis.statistics.loci import MIN_LD_R_SQUARED, LinkageRule
from digenic_db.epistasis.statistics.mixed import CONFIDENCE_Z
from digenic_db.epistasis.statistics.tail_probabilities import compute_student_scores


def build_pair_table(
    test: str, records: np.ndarray, genotypes: Genotypes, test_count: int, *, by_gene: bool, apc: bool
) -> pd.DataFrame:
    snps, sides = genotypes.snps, {"a": records["a"], "b": records["b"]}
    columns = {
        f"{'gene' if by_gene else 'snp'}_{side}": snps["snp"].array.take(rows) for side, rows in sides.items()
    }
    columns |= (
        _build_midesp_columns(records, apc)
        if test == "midesp"
        else _build_test_columns(test, records, test_count)
    )
    has_alleles = test in TESTS_WITH_BETA and not by_gene
    fields = ("chrom", "pos", "allele", "other_allele") if has_alleles else ("chrom", "pos")
    for side, rows in sides.items():
        columns |= {f"{field}_{side}": snps[field].array.take(rows) for field in fields}
    linkage = compute_linkage(group_genotypes(genotypes.matrix), *sides.values())
    columns |= {
        "n": linkage.sample_counts,
        "r2": linkage.r_squared,
        "in_ld": linkage.r_squared >= MIN_LD_R_SQUARED,
    }
    if by_gene:
        carrier_counts = genotypes.matrix.count_genotypes()[:, 1]
        columns |= {f"carriers_{side}": carrier_counts[rows] for side, rows in sides.items()}
        columns["carriers_both"] = linkage.double_carrier_counts
    if test != "midesp":
        columns["finding"] = _number_findings(
            records, columns["p_adjusted"] <= FAMILY_WISE_ERROR_RATE, genotypes
        )
    return pd.DataFrame(columns)


def _get_ranking_scores(records: np.ndarray) -> np.ndarray:
    return np.where(records["ranking_score"] == -np.inf, np.nan, records["ranking_score"])


def _build_midesp_columns(records: np.ndarray, apc: bool) -> dict[str, np.ndarray]:
    return {"statistic": _get_ranking_scores(records), **({"nmi": records["statistic"]} if apc else {})}


def _build_test_columns(test: str, records: np.ndarray, test_count: int) -> dict[str, np.ndarray]:
    p_values = np.exp(-_get_ranking_scores(records))
    columns = {
        "statistic": records["statistic"],
        "p_value": p_values,
        "p_adjusted": adjust_bonferroni(p_values, test_count),
    }
    if test == "boost":
        return columns | {"df": records["df"]}
    betas, errors = records["beta"], records["se"]
    columns |= {
        "beta": betas,
        "se": errors,
        "ci_low": betas - CONFIDENCE_Z * errors,
        "ci_high": betas + CONFIDENCE_Z * errors,
    }
    if test == "linear":  # PLINK 1.9 uses the normal approximation.
        columns["p_wald"] = special.erfc(np.sqrt(records["statistic"] / 2))
    elif test == DEFAULT_TEST:
        columns["p_wald"] = np.exp(-compute_student_scores(records["statistic"], records["df"]))
    return columns


def _number_findings(
    records: np.ndarray, is_significant: np.ndarray, genotypes: Genotypes
) -> pd.arrays.IntegerArray:
    numbers = np.zeros(len(records), np.int64)
    if len(hits := records[is_significant]):
        numbers[is_significant] = LinkageRule(genotypes.snps, genotypes.matrix).group_findings(
            hits["a"], hits["b"]
        )
    return pd.arrays.IntegerArray(numbers, numbers == 0)
