"""Writes the scan's example files: simulated samples and SNPs, placed in real genes on GRCh38.

python -m benchmarks.scan_examples
"""

import numpy as np
import pandas as pd
from scipy import special

import digenic_db
from benchmarks.scan_data import build_trait_table, draw_calls, write_plink
from digenic_db._storage import EXAMPLES

PLANTED_GENES = ["BBS1", "BBS2", "LDLR", "PCSK9"]
SAMPLE_COUNT = 1000


def build_example_snps() -> pd.DataFrame:
    """One SNP in the middle of each of about 300 autosomal genes."""
    genes = digenic_db.open().genes
    genes = genes[genes["chromosome_grch38"].str.isdigit()].sort_values("symbol")
    is_related = genes["symbol"].isin(PLANTED_GENES) | genes["symbol"].str.match(
        r"BBS\d|APO[ABCE]|MKKS|CEP290"
    )
    genes = pd.concat([genes[is_related], genes[~is_related].sample(280, random_state=1)])
    midpoints = (genes["start_grch38"] + genes["end_grch38"]) // 2
    snps = pd.DataFrame(
        {"gene": genes["symbol"], "chrom": genes["chromosome_grch38"].astype(int), "pos": midpoints}
    )
    snps = snps.sort_values(["chrom", "pos"], ignore_index=True)
    return snps.assign(snp=[f"snp{index + 1}" for index in snps.index], allele="A", other_allele="G")


def main() -> None:
    rng, snps = np.random.default_rng(1), build_example_snps()
    calls = draw_calls(rng, len(snps), SAMPLE_COUNT, missing_rate=0.002)
    planted_indices = pd.Index(snps["gene"]).get_indexer(PLANTED_GENES)
    calls[planted_indices] = bbs1, bbs2, ldlr, pcsk9 = draw_calls(rng, 4, SAMPLE_COUNT, min_maf=0.35)
    status = 1 + (rng.random(SAMPLE_COUNT) < special.expit(1.5 * bbs1 * bbs2 - 1))
    age, sex = rng.integers(30, 80, SAMPLE_COUNT), rng.choice(["F", "M"], SAMPLE_COUNT)
    ldl = (2 + 0.02 * age + 0.4 * ldlr * pcsk9 + rng.normal(0, 0.7, SAMPLE_COUNT)).round(2)
    write_plink(EXAMPLES / "study", [calls], snps, status)
    table = build_trait_table(status=status, ldl=ldl, age=age, sex=sex)
    table.to_csv(EXAMPLES / "study_traits.tsv", sep="\t", index=False)
    snps["snp"][planted_indices[::2]].to_csv(EXAMPLES / "study_anchors.txt", header=False, index=False)


if __name__ == "__main__":
    main()
