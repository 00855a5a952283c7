"""Measures how often hubs and differential co-expression are reported where there is nothing, and their power.

python -m benchmarks.expression_study [--runs N]

The data are the leukaemia matrix of ../shared/expression, cut to the seeds and random other genes.
"""

import argparse
import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from digenic_db._builders.evaluation.metrics import format_table

from benchmarks.harness import SHARED
from digenic_db import expression
from digenic_db.expression import Expression

DIRECTORY = SHARED / "expression"
GENE_COUNT, SEED_COUNT, PLANTED_PARTNER_COUNT = 1200, 40, 30
HUB_RUN_INTERVAL = 4  # Hubs need a trained model, so they are tested in one run of this many.


def read_data(rng: np.random.Generator) -> tuple[Expression, list[str]]:
    data = expression.read_expression(
        DIRECTORY / "all_leukaemia.expr.tsv.gz",
        DIRECTORY / "all_leukaemia.samples.tsv",
        condition="lineage",
        case="T",
    )
    disease_genes = pd.read_csv(DIRECTORY / "disease_genes.tsv.gz", sep="\t").query(
        "set == 'T_ALL_disgenet'"
    )["gene"]
    seeds = data.genes.intersection(disease_genes)[:SEED_COUNT]
    other_genes = rng.choice(data.genes.difference(seeds), GENE_COUNT - SEED_COUNT, replace=False)
    return replace(data, values=data.values.loc[seeds.union(other_genes)]), seeds.tolist()


def plant_hub(data: Expression, gene: str, rng: np.random.Generator) -> Expression:
    """Make the best digenic partners of `gene` correlate with it at about 0.7, in the cases only."""
    scores = data.db.get_scores_by_id(
        np.repeat(data.db.get_gene_ids([gene]), GENE_COUNT), data.db.get_gene_ids(data.genes)
    )
    partners = np.argsort(-np.nan_to_num(scores))[:PLANTED_PARTNER_COUNT]
    values = data.values.to_numpy(copy=True)
    driver = values[data.genes.get_loc(gene), data.is_case]
    slopes = values[partners].std(axis=1) * rng.choice([-1, 1], len(partners))
    values[np.ix_(partners, data.is_case)] += np.outer(slopes, (driver - driver.mean()) / driver.std())
    return replace(data, values=pd.DataFrame(values, data.genes, data.values.columns))


def run_once(data: Expression, seeds: list[str], run: int) -> dict[str, bool]:
    """Return whether each analysis reports anything."""
    result = expression.compare_coexpression(data, permutations=39, random_state=run)
    findings = {"pairs": not result.pairs.empty, "genes": bool((result.genes["q_value"] <= 0.05).any())}
    if run % HUB_RUN_INTERVAL == 0:
        labels = expression.label_pairs(data, seeds, interactome="scores", threshold=0.95)
        predictions = expression.predict(data, expression.train(data, labels, trees=20), threshold=0.9)
        findings["hubs"] = not expression.hubs(predictions, data, random_state=run).empty
    return findings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=24)
    run_count = parser.parse_args().runs
    logging.disable(logging.WARNING)
    rng = np.random.default_rng(0)
    data, seeds = read_data(rng)

    def permute_conditions() -> Expression:
        return replace(data, is_case=rng.permutation(data.is_case))

    def shuffle_values() -> Expression:
        return replace(
            data, values=pd.DataFrame(rng.permuted(data.values, axis=1), data.genes, data.values.columns)
        )

    scenarios = {
        "True labels": (lambda: data, 1),
        "Labels permuted": (permute_conditions, run_count),
        "Values shuffled within each gene": (shuffle_values, run_count),
        "Labels permuted, one hub planted": (
            lambda: plant_hub(permute_conditions(), rng.choice(seeds), rng),
            run_count // 2,
        ),
    }
    print(format_table(["Runs with a finding", "Pairs", "Genes", "Hubs"], []))
    for name, (create_data, count) in scenarios.items():
        findings = pd.DataFrame([run_once(create_data(), seeds, run) for run in range(count)])
        cells = [f"{int(column.sum())} of {column.count()}" for _, column in findings.items()]
        print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
