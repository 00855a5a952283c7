"""Measures the false positive rate and the power of `enrich`, and repeats the DIEP paper's comparison of diseases.

python -m benchmarks.enrichment_study FULL_RELEASE [--release RELEASE] [--seed N] [--set-count N] [--size N]
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from digenic_db._builders.evaluation.metrics import format_table

import digenic_db
from digenic_db import Database
from digenic_db.enrichment import enrich

ALPHA = 0.05
DISEASE_GENE_COUNT = 12
TISSUES = ("Whole Blood", "Liver", "Brain - Cortex", "Muscle - Skeletal", "Testis")
# The paper's fifteen diseases, by their Disease Ontology names.
DISEASES = {
    "Mendelian": [
        *("retinoblastoma", "neurofibromatosis", "hemophilia", "Huntington's disease", "phenylketonuria"),
        "dilated cardiomyopathy",
    ],
    "oligogenic": [
        *("Alport syndrome", "long QT syndrome", "megacolon", "amyotrophic lateral sclerosis"),
        "Bardet-Biedl syndrome",
    ],
    "polygenic": ["dementia", "diabetes mellitus", "heart disease", "hypertension"],
}

type Sampler = Callable[[], np.ndarray]


def create_samplers(full: Database, db: Database, size: int, rng: np.random.Generator) -> dict[str, Sampler]:
    """Return functions that each sample `size` genes of `db`, by the source tables of `full`."""
    genes = db.genes.dropna(subset="start_grch38").sort_values(["chromosome_grch38", "start_grch38"])
    genes = genes.set_index("symbol")
    symbols = genes.index.to_numpy()
    paper_counts = full.sql("SELECT gene, count(*) AS value FROM gene2pubmed GROUP BY gene").set_index("gene")
    coding_lengths = full.sql("SELECT gene, cds_length AS value FROM gnomad").set_index("gene")
    tpm = full.sql("FROM gtex").pivot(index="gene", columns="tissue", values="tpm")
    diseases = full.sql("SELECT term, gene FROM diseases ORDER BY ALL")
    disease_sets = [
        group.to_numpy()
        for _, group in diseases[diseases["gene"].isin(symbols)].groupby("term")["gene"]
        if len(group) >= DISEASE_GENE_COUNT
    ]

    def create_weighted_sampler(values: pd.Series) -> Sampler:
        weights = values.reindex(symbols).astype(float).fillna(0).to_numpy()
        return lambda: rng.choice(symbols, size, replace=False, p=weights / weights.sum())

    def sample_runs(run_length: int) -> np.ndarray:
        starts = rng.integers(len(symbols) - run_length, size=size // run_length)
        return symbols[np.unique(starts[:, None] + np.arange(run_length))]

    def sample_disease_set() -> np.ndarray:
        disease_genes = rng.choice(
            disease_sets[rng.integers(len(disease_sets))], DISEASE_GENE_COUNT, replace=False
        )
        return np.union1d(disease_genes, rng.choice(symbols, size - DISEASE_GENE_COUNT, replace=False))

    weights_by_name = {
        "uniformly": pd.Series(1, symbols),
        "by number of partners": genes["degree"],
        "by number of papers": paper_counts["value"],
        "among the 2,000 with most papers": paper_counts["value"].rank(ascending=False) <= 2000,
        "by coding length": coding_lengths["value"],
        "by genomic length": genes["end_grch38"] - genes["start_grch38"],
        **{f"from 5 TPM in {tissue}": tpm[tissue] >= 5 for tissue in TISSUES},
        "from 50 TPM in Whole Blood": tpm["Whole Blood"] >= 50,
        "specific to Liver": (tpm["Liver"] >= 5) & (tpm["Liver"] >= 5 * tpm.median(axis=1)),
    }
    return {
        **{name: create_weighted_sampler(values) for name, values in weights_by_name.items()},
        "in a row on a chromosome": lambda: sample_runs(size),
        "in runs of five neighbours": lambda: sample_runs(5),
        f"{DISEASE_GENE_COUNT} of one disease, the rest uniformly": sample_disease_set,
    }


def format_calibration_table(db: Database, samplers: dict[str, Sampler], set_count: int) -> str:
    sets = {f"{name}|{index}": sample() for name, sample in samplers.items() for index in range(set_count)}
    results = enrich(db, sets, permutations=199, fisher=True)
    is_called = results[["p_value", "fisher_p"]] <= ALPHA
    rates = is_called.groupby(results["set"].str.partition("|")[0]).mean()
    rows = [[name, *(f"{rate:.1%}" for rate in rates.loc[name])] for name in samplers]
    return format_table(["Genes drawn", f"`p_value` ≤ {ALPHA}", f"`fisher_p` ≤ {ALPHA}"], rows)


def format_disease_table(full: Database, db: Database) -> str:
    annotations = full.sql(
        """SELECT DISTINCT lower(name) AS name, gene FROM diseases JOIN ontology_ancestors USING (term)
        JOIN ontology_terms AS ancestors ON ancestors.term = ancestor ORDER BY ALL"""
    )
    kind_by_name = {name: kind for kind, names in DISEASES.items() for name in names}
    sets = {name: annotations["gene"][annotations["name"] == name.lower()].tolist() for name in kind_by_name}
    results = enrich(db, sets, permutations=9999, exclude=full.sql("SELECT gene_a, gene_b FROM known_pairs"))
    results = results[results["pairs_within"] > 0]
    rows = [
        [kind, len(group), f"{group['odds_ratio'].median():.0f}", (group["q_value"] <= ALPHA).sum()]
        for kind, group in results.groupby(results["set"].map(kind_by_name))
    ]
    return format_table(
        ["Kind", "Diseases with a pair to test", "Median odds ratio", f"With q ≤ {ALPHA}"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("full_release", help="A full release, which supplies the source tables.")
    parser.add_argument("--release", help="The release to test; by default the full one.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set-count", type=int, default=200)
    parser.add_argument("--size", type=int, default=80)
    options = parser.parse_args()
    full = digenic_db.open(options.full_release)
    db = digenic_db.open(options.release or options.full_release)
    samplers = create_samplers(full, db, options.size, np.random.default_rng(options.seed))
    print(format_calibration_table(db, samplers, options.set_count), flush=True)
    print("\n" + format_disease_table(full, db))


if __name__ == "__main__":
    main()
