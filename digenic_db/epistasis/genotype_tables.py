"""The trait in each combination of two SNPs' genotypes."""

import numpy as np
import pandas as pd

from digenic_db.epistasis.study import Study
from digenic_db.errors import InputError


def build_genotype_table(study: Study, first: int, second: int) -> pd.DataFrame:
    """One row per combination: genotype_a, genotype_b, n, and the trait's unadjusted `mean` and its `se`.

    For cases and controls, `mean` is the fraction of cases and `cases` their number.
    """
    trait = study.trait
    if trait.is_classes and not trait.is_binary:
        raise InputError(
            f"A genotype table needs two classes or a quantity, but {trait.name} has {len(trait.levels)} classes."
        )
    calls_a, calls_b = study.genotypes.matrix.get_calls(np.array([first, second]))
    values = pd.Series(trait.codes if trait.is_classes else trait.values, dtype=float)
    labels = [_label_genotypes(study.genotypes.snps.iloc[snp]) for snp in (first, second)]
    cells = pd.MultiIndex.from_product([range(len(names)) for names in labels])
    table = (
        values.groupby([calls_a, calls_b]).agg(n="size", cases="sum", mean="mean", se="sem").reindex(cells)
    )
    table[["n", "cases"]] = table[["n", "cases"]].fillna(0)
    table.index = pd.MultiIndex.from_product(labels, names=["genotype_a", "genotype_b"])
    table = (
        table.astype({"n": int, "cases": int})
        if trait.is_classes
        else table.drop(columns="cases").astype({"n": int})
    )
    return table.reset_index()


def _label_genotypes(snp: pd.Series) -> list[str]:
    if "gene_id" in snp:
        return ["non-carrier", "carrier"]
    counted, other = snp["allele"], snp["other_allele"]
    return [f"{other}/{other}", f"{other}/{counted}", f"{counted}/{counted}"]
