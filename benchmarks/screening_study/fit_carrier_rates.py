"""Estimates how often healthy people carry a qualifying variant in each gene, and writes that into the package.

python -m benchmarks.screening_study.fit_carrier_rates [--release PATH]

A Poisson regression predicts, from population counts of each gene, whether the tuning exomes carry it.
"""

import argparse
import logging

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import digenic_db
from benchmarks.harness import SHARED
from benchmarks.screening_study.cases import TUNING_EXOMES, read_exome
from digenic_db import Database
from digenic_db._variants import Filters
from digenic_db.screening.gene_context import ARTEFACT_PRONE, CARRIER_RATES_PATH

PROTEIN_ALTERING = "missense|stop|start|frameshift|inframe|splice|protein altering"


def build_predictors(db: Database) -> pd.DataFrame:
    """Return the predictors by `gene_id`."""
    gavin = pd.read_csv(SHARED / "reference/genes/FDR_allGenes_r1.2.tsv.gz", sep="\t")
    constraint = pd.read_csv(SHARED / "sources/gnomad.lof_metrics.by_gene.txt.gz", sep="\t")
    alleles = pd.read_csv(
        SHARED / "reference/frequency/derived_gnomad_2.1.1_exomes_maf0.0002.tsv.gz",
        sep="\t",
        usecols=["gene", "consequence"],
    )
    allele_counts = alleles[alleles["consequence"].str.contains(PROTEIN_ALTERING)]["gene"].value_counts()

    def index_by_gene(names: pd.Series | pd.Index, values: pd.Series) -> pd.Series:
        return pd.Series(values.to_numpy()).groupby(db.resolve_gene_ids(names)).max().reindex(db.genes.index)

    log_lengths = np.log(index_by_gene(constraint["gene_id"], constraint["cds_length"]))
    carriers = index_by_gene(gavin["Gene"], gavin["AffectedAbs"] + gavin["CarrierAbs"])
    predictors = {
        "coding length": log_lengths,
        "missense constraint": index_by_gene(constraint["gene_id"], constraint["mis_z"].clip(-5, 5)),
        "carriers in 1000 Genomes": np.log1p(carriers),
        "alleles from 0.02%": np.log1p(index_by_gene(allele_counts.index, allele_counts)),
        "not in gnomAD": log_lengths.isna(),
        "artefact-prone family": db.genes["symbol"].str.match(ARTEFACT_PRONE),
    }
    table = pd.DataFrame(predictors).astype(float)
    return table.fillna(table.median()) - table.median()


def fit_log_rates(predictors: np.ndarray, is_carried: np.ndarray) -> np.ndarray:
    """Return the coefficients for P(carried) = 1 - exp(-rate), with an intercept for each exome (row)."""
    exome_count = len(is_carried)

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        rates = np.exp(parameters[:exome_count, None] + predictors @ parameters[exome_count:])
        loss = np.where(is_carried, -np.log(-np.expm1(-rates)), rates).sum()
        slopes = np.where(is_carried, -rates / np.expm1(rates), rates)
        return loss, np.append(slopes.sum(axis=1), slopes.sum(axis=0) @ predictors)

    start = np.append(np.full(exome_count, -3.0), np.zeros(predictors.shape[1]))
    return minimize(compute_loss, start, jac=True, method="L-BFGS-B").x[exome_count:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--release")
    db = digenic_db.open(parser.parse_args().release)
    logging.disable(logging.WARNING)
    predictors = build_predictors(db)
    is_carried = np.array(
        [db.genes.index.isin(read_exome(db, name, Filters())["gene_id"]) for name in TUNING_EXOMES]
    )
    coefficients = fit_log_rates(predictors.to_numpy(), is_carried)
    print(pd.Series(coefficients, predictors.columns).round(2).to_string())
    rates = np.exp(predictors.to_numpy() @ coefficients)
    table = pd.DataFrame({"gene": db.genes["symbol"], "rate": (rates / np.median(rates)).round(2).clip(0.05)})
    table.to_parquet(CARRIER_RATES_PATH, compression="zstd", index=False)


if __name__ == "__main__":
    main()
