from dataclasses import replace

import numpy as np
import pytest

from benchmarks.scan_cohorts import simulate_unrelated, simulate_x_chromosome
from benchmarks.scan_data import build_genotypes, build_snp_table
from digenic_db.epistasis import Quality

AUTOSOMES = {"1", "2", "3"}


@pytest.mark.parametrize("name", ["X", "chrX", "23", "chr23", "20", "30", "NC_000023.11", "CM000685.2"])
def test_x_is_left_out_under_any_name_though_sex_is_not_stated(name):
    cohort = replace(simulate_x_chromosome(np.random.default_rng(0), 400, 100, name), options={})
    assert set(cohort.run_scan(test="boost", top=1).snps["chrom"]) == AUTOSOMES


@pytest.mark.parametrize("sex", ["0", "1"])
def test_another_species_chromosome_23_is_kept_even_in_complete_ld(sex):
    cohort = simulate_unrelated(np.random.default_rng(0), 400, 100)
    calls = cohort.genotypes.matrix.get_calls(slice(None))
    calls[75:] = calls[75]
    genotypes = build_genotypes(calls, sex, chrom=build_snp_table(100)["chrom"].replace("4", "23"))
    assert set(replace(cohort, genotypes=genotypes).run_scan(test="linear", top=1).snps["chrom"]) == {
        *AUTOSOMES,
        "23",
    }


def test_hardy_weinberg_on_x_is_tested_in_females():
    cohort = simulate_x_chromosome(np.random.default_rng(0), 2000, 60, "X")
    calls = cohort.genotypes.matrix.get_calls(slice(None))
    calls[-1] = 2 * (calls[-1] > 0)
    cohort = replace(cohort, genotypes=build_genotypes(calls, chrom=cohort.genotypes.snps["chrom"]))
    kept = cohort.run_scan(test="boost", quality=Quality(hwe=1e-6), top=1).snps["snp"]
    assert set(cohort.genotypes.snps["snp"]) - set(kept) == {"snp59"}
