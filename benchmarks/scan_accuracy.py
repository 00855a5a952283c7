"""The error rates and power of scans.

    python -m benchmarks.scan_accuracy STUDY [--runs N] [--cohort NAME ...] [--uncorrected]

The mouse cohorts, `filter`, `mouse`, `permuted` and `background` read the genotypes in ../shared.
"""

import argparse
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import digenic_db
from benchmarks import scan_cohorts
from benchmarks.harness import SHARED
from benchmarks.scan_data import build_genotypes, build_trait_table, draw_calls
from digenic_db.epistasis import Genotypes, ScanResult, read_genotypes, scan

type Row = dict[str, object]

GENOTYPE_DIRECTORY = SHARED / "genotypes"
SEED = 2027
PLANTED_VARIANCE_FRACTION = 0.03


def has_hit(result: ScanResult) -> bool:
    return bool((result.pairs["p_adjusted"] <= 0.05).any())


def measure_null_cohorts(options: argparse.Namespace) -> Iterator[Row]:
    """The runs with a false hit: by the default test or, with `uncorrected`, by boost or linear."""
    for name in options.cohort or scan_cohorts.NULL_COHORTS:
        hit_count = 0
        for run in range(options.runs):
            cohort = scan_cohorts.NULL_COHORTS[name](np.random.default_rng([SEED, run]))
            test = cohort.uncorrected_test if options.uncorrected else None
            hit_count += has_hit(cohort.run_scan(test=test, top=1))
        yield {"cohort": name, "runs": options.runs, "with a hit": hit_count}


def measure_planted_pairs(options: argparse.Namespace) -> Iterator[Row]:
    """The runs in which a planted product is significant."""
    cohorts = {"unrelated": scan_cohorts.simulate_unrelated, **scan_cohorts.NULL_COHORTS}
    for name in options.cohort or ("unrelated", "populations-quantity", "mice-quantity"):
        found_count = 0
        for run in range(options.runs):
            rng = np.random.default_rng([SEED + 1, run])
            cohort, planted = cohorts[name](rng).plant_pair(rng, PLANTED_VARIANCE_FRACTION)
            hits = cohort.run_scan(top=100).pairs.query("p_adjusted <= 0.05")
            found_count += (hits["snp_a"].isin(planted) & hits["snp_b"].isin(planted)).any()
        yield {"cohort": name, "runs": options.runs, "found": found_count}


def iter_permutations(panel: str, trait: str, run_count: int) -> Iterator[tuple[Genotypes, pd.DataFrame]]:
    """The genotypes with their phenotype table, whose rows are permuted among the samples that have the trait."""
    genotypes, rng = read_genotypes(GENOTYPE_DIRECTORY / panel), np.random.default_rng(SEED)
    table = pd.read_csv(GENOTYPE_DIRECTORY / f"{panel}.pheno.tsv", sep="\t").dropna(subset=trait)
    for _ in range(run_count):
        shuffled = table.iloc[rng.permutation(len(table))]
        yield genotypes, shuffled.assign(FID=table["FID"].to_numpy(), IID=table["IID"].to_numpy())


def scan_real_trait(panel: str, trait: str, **options: Any) -> ScanResult:
    return scan(
        GENOTYPE_DIRECTORY / panel,
        pheno=GENOTYPE_DIRECTORY / f"{panel}.pheno.tsv",
        pheno_name=trait,
        **options,
    )


def measure_permuted_traits(options: argparse.Namespace) -> Iterator[Row]:
    """The default test on PennCATH's permuted traits: the runs with a false hit."""
    for trait in ("CAD", "tg"):
        permutations = iter_permutations("penncath", trait, options.runs)
        hit_count = sum(
            has_hit(scan(genotypes, pheno=table, pheno_name=trait, top=1))
            for genotypes, table in permutations
        )
        yield {"trait": trait, "runs": options.runs, "default": hit_count}


def measure_midesp_filter(options: argparse.Namespace) -> Iterator[Row]:
    """The SNPs that pass for the true trait, and the permuted runs in which any passes."""
    traits = [
        ("penncath", "CAD"),
        ("penncath", "hdl"),
        *(("mouse_hs", name) for name in ("black", "CD8", "MCH", "BMI", "HDL")),
    ]
    # The q-values do not depend on `fdr`, and a value that nothing passes saves scanning the pairs.
    settings: dict[str, Any] = {"test": "midesp", "fdr": 1e-300, "apc": False}
    for panel, trait in traits:
        passing_count = (scan_real_trait(panel, trait, **settings).snps["q_value"] <= 0.05).sum()
        false_count = sum(
            scan(genotypes, pheno=table, pheno_name=trait, **settings).snps["q_value"].min() <= 0.05
            for genotypes, table in iter_permutations(panel, trait, options.runs)
        )
        yield {
            "trait": trait,
            "passing": passing_count,
            "runs": options.runs,
            "runs with a false SNP": false_count,
        }


def list_black_coat_findings(_options: argparse.Namespace) -> Iterator[Row]:
    findings = scan_real_trait("mouse_hs", "black").findings
    columns = ["snp_a", "chrom_a", "pos_a", "snp_b", "chrom_b", "pos_b", "p_value", "significant_pairs"]
    yield from findings[columns].to_dict("records")


def measure_background(_options: argparse.Namespace) -> Iterator[Row]:
    """How many of the best pairs the default number of partners shares with using every SNP as a partner."""
    for panel, trait, exhaustive in (("mouse_hs", "black", False), ("penncath", "CAD", True)):
        actual, expected = (
            scan_real_trait(panel, trait, test="midesp", exhaustive=exhaustive, apc_partners=count).pairs
            for count in (None, 100_000)
        )
        yield {"trait": trait, "shared of the best 1,000": len(actual.merge(expected, on=["snp_a", "snp_b"]))}


def measure_prefilter_power(
    options: argparse.Namespace, gene_count: int = 5000, sample_count: int = 2000
) -> Iterator[Row]:
    """One SNP in each of many real genes, and a disease whose odds rise with the product of two of them."""
    db, rng = digenic_db.open(), np.random.default_rng(SEED)
    symbols = rng.choice(db.genes["symbol"].to_numpy(), gene_count, replace=False)
    calls = draw_calls(rng, gene_count, sample_count, min_maf=0.2)
    genotypes, gene_ids = build_genotypes(calls), db.get_gene_ids(symbols)
    filtered: dict[str, Any] = {
        "min_score": 0.5,
        "gene_map": genotypes.snps[["snp"]].assign(gene=symbols),
        "db": db,
    }
    linked_pairs = np.argwhere(np.triu(db.build_adjacency_matrix(0.5)[gene_ids][:, gene_ids].toarray()))
    rows = []
    for first, second in rng.choice(linked_pairs, options.runs):
        odds = 1.85 ** ((calls[first] - calls[first].mean()) * (calls[second] - calls[second].mean()))
        table = build_trait_table(y=(rng.random(sample_count) < odds / (1 + odds)).astype(int))
        for name, settings in (("all", {}), ("from 0.5", filtered)):
            result = scan(genotypes, pheno=table, top=10, **settings)
            hits = result.pairs.query("p_adjusted <= 0.05")
            is_causal = (hits["snp_a"] == f"snp{first}") & (hits["snp_b"] == f"snp{second}")
            rows.append(
                {"pairs": name, "tests": result.tests, "found": is_causal.any(), "false": not is_causal.all()}
            )
    totals = pd.DataFrame(rows).groupby(["pairs", "tests"]).sum().assign(runs=options.runs)
    yield from totals.reset_index().to_dict("records")


STUDIES = {
    "nulls": measure_null_cohorts,
    "planted": measure_planted_pairs,
    "permuted": measure_permuted_traits,
    "filter": measure_midesp_filter,
    "mouse": list_black_coat_findings,
    "background": measure_background,
    "power": measure_prefilter_power,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--cohort", nargs="+", choices=["unrelated", *scan_cohorts.NULL_COHORTS])
    parser.add_argument("--uncorrected", action="store_true")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for row in STUDIES[options.study](options):
        print(", ".join(f"{name}: {value}" for name, value in row.items()), flush=True)


if __name__ == "__main__":
    main()
