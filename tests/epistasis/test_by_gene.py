"""Scans of gene pairs, on each gene's collapsed rare variants."""

import numpy as np
import pytest

from benchmarks.scan_data import build_trait_table
from digenic_db import InputError
from digenic_db.epistasis import scan

SAMPLE_COUNT = 800
GENES = ["BBS1", "BBS2", "GJB2", "GJB6", "TTN", "TP53"]
# Consequence, population frequency and REVEL score. Only the first two qualify.
VARIANTS = [
    ("stop_gained", 0.0001, ""),
    ("missense_variant", 0.0001, 0.9),
    ("missense_variant", 0.0001, 0.02),
    ("synonymous_variant", 0.0001, ""),
    ("stop_gained", 0.2, ""),
]
HEADER = (
    '##fileformat=VCFv4.2\n##INFO=<ID=CSQ,Number=.,Type=String,Description="Consequence annotations from '
    'Ensembl VEP. Format: Allele|Consequence|SYMBOL|gnomADe_AF|REVEL">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """BBS1 and BBS2 interact. The last 50 samples have no calls in TTN."""
    rng = np.random.default_rng(0)
    has_variant = rng.random((len(GENES), len(VARIANTS), SAMPLE_COUNT)) < 0.1
    calls = np.where(has_variant, "0/1", "0/0")
    calls[GENES.index("TTN"), :, -50:] = "./."
    lines = [HEADER + "\t".join(f"s{number}" for number in range(SAMPLE_COUNT))]
    for gene_index, gene in enumerate(GENES):
        for index, (consequence, frequency, revel) in enumerate(VARIANTS):
            site = f"{gene_index + 1}\t{1000 + index}\t.\tA\tT\t.\tPASS\tCSQ=T|{consequence}|{gene}|{frequency}|{revel}"
            lines.append("\t".join([site, "GT", *calls[gene_index, index]]))
    path = tmp_path_factory.mktemp("by_gene") / "cohort.vcf"
    path.write_text("\n".join(lines) + "\n")
    is_carrier = has_variant[:, :2].any(axis=1)
    return (
        path,
        is_carrier,
        build_trait_table(y=2 * is_carrier[:2].all(axis=0) + rng.normal(size=SAMPLE_COUNT)),
    )


def test_carriers_of_rare_damaging_variants_are_tested(cohort, db):
    path, is_carrier, table = cohort
    result = scan(path, pheno=table, by="gene", db=db)
    (finding,) = result.findings.itertuples()
    assert (result.tests, finding.gene_a, finding.gene_b) == (15, "BBS1", "BBS2")
    assert (finding.carriers_a, finding.carriers_both) == (
        is_carrier[0].sum(),
        is_carrier[:2].all(axis=0).sum(),
    )
    assert finding.ci_low < 2 < finding.ci_high
    assert finding.score == db.score("BBS1", "BBS2")
    assert set(result.pairs.query("gene_b == 'TTN'")["n"]) == {SAMPLE_COUNT - 50}
    assert result.get_genotype_table()["n"].iloc[-1] == finding.carriers_both
    assert result.network().edges[["gene_a", "gene_b"]].to_numpy().tolist() == [["BBS1", "BBS2"]]


def test_scores_and_lists_narrow_the_gene_pairs(cohort, db):
    path, _, table = cohort
    options = {"pheno": table, "by": "gene", "db": db}
    result = scan(path, min_score=0.9, **options)
    assert result.pairs[["gene_a", "gene_b"]].to_numpy().tolist() == [["BBS1", "BBS2"], ["GJB2", "GJB6"]]
    assert scan(path, pairs=result.pairs[:1], **options).pairs["same_direction"].tolist() == [True]


def test_genes_need_a_vcf(study, db):
    with pytest.raises(InputError, match="needs a VCF"):
        scan(study.prefix, by="gene", db=db)
