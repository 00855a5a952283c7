"""The error rate and power of `cohort`, on simulated cohorts.

python -m benchmarks.cohort_study [--cohorts N] [--genes N]
"""

import argparse
import logging

import numpy as np
import pandas as pd

import digenic_db
from digenic_db import Database
from digenic_db.screening.cohort_search import CarrierMatrix, SearchOptions, load_score_matrix
from digenic_db.screening.gene_context import load_gene_context
from digenic_db.screening.recurrence import find_recurring_pairs

SAMPLE_COUNT = 500
GENES_PER_SAMPLE = 300  # In the whole genome.
PLANTED_SCORES = (0.0, 0.5, 0.99)
PLANTED_CASE_COUNTS = (10, 20, 30)
DESIGNS = {"500 cases": SAMPLE_COUNT, "250 cases, 250 controls": SAMPLE_COUNT // 2}
# The relative burden of a second ancestry, which is 40% of the first half of the samples and 10% of the rest.
MIXTURES = {"even": 1, "two ancestries": 2}


def choose_planted_pairs(
    db: Database, gene_ids: np.ndarray, rates: np.ndarray
) -> dict[tuple[float, int], list[str]]:
    """Return a pair of typical genes on different chromosomes for each score and number of cases."""
    genes = db.genes.loc[gene_ids[(rates[gene_ids] > 0.7) & (rates[gene_ids] < 1.5)]]
    symbols, chromosomes = genes["symbol"].to_numpy(), genes["chromosome_grch38"].to_numpy()
    scores = db.score_matrix(symbols.tolist())
    scores[chromosomes[:, None] == chromosomes] = np.nan
    pairs = {}
    for score in PLANTED_SCORES:
        for case_count in PLANTED_CASE_COUNTS:
            indices = np.array(np.unravel_index(np.nanargmin(abs(scores - score)), scores.shape))
            pairs[score, case_count] = sorted(symbols[indices])
            scores[indices] = scores[:, indices] = np.nan
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--genes", type=int, default=3000, help="The number of genes that are sequenced.")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    db, rng = digenic_db.open(), np.random.default_rng(0)
    scores, rates = load_score_matrix(db), load_gene_context(db).carrier_rates
    gene_ids = np.sort(rng.choice(len(rates), arguments.genes, replace=False))
    planted_pairs = choose_planted_pairs(db, gene_ids, rates)
    mean_counts = rates[gene_ids] * GENES_PER_SAMPLE / rates.sum()

    def list_significant_pairs(is_carrier: np.ndarray, case_count: int) -> list[list[str]]:
        matrix, family_ids = CarrierMatrix(is_carrier, case_count), [""] * case_count
        table = find_recurring_pairs(db, scores, matrix, family_ids, SearchOptions(), top=100)
        return table.loc[table["p_adjusted"] <= 0.05, ["gene_a", "gene_b"]].to_numpy().tolist()

    rows = []
    for design, case_count in DESIGNS.items():
        for mixture, relative_burden in MIXTURES.items():
            for _ in range(arguments.cohorts):
                is_second_ancestry = rng.random(SAMPLE_COUNT) < np.repeat([0.4, 0.1], SAMPLE_COUNT // 2)
                probabilities = -np.expm1(
                    -np.outer(mean_counts, np.where(is_second_ancestry, relative_burden, 1))
                )
                is_carrier = np.zeros((len(rates), SAMPLE_COUNT), bool)
                is_carrier[gene_ids] = rng.random(probabilities.shape) < probabilities
                row: dict[str, object] = {"design": design, "burden": mixture}
                row["any false pair"] = bool(list_significant_pairs(is_carrier, case_count))
                for (_, carrier_count), pair in planted_pairs.items():
                    is_carrier[
                        np.ix_(db.get_gene_ids(pair), rng.choice(case_count, carrier_count, False))
                    ] = True
                significant = list_significant_pairs(is_carrier, case_count)
                rows.append(
                    row
                    | {f"{key[0]:g} in {key[1]}": pair in significant for key, pair in planted_pairs.items()}
                )
    print(f"Of {arguments.cohorts} cohorts each; planted pairs are named by score and number of cases:")
    print(pd.DataFrame(rows).groupby(["design", "burden"], sort=False).sum().to_string())


if __name__ == "__main__":
    main()
