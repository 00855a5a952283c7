"""From a hit to a finding: groups in LD, genotype tables, and replication in a second cohort."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.scan_data import build_genotypes
from digenic_db import InputError
from digenic_db.epistasis import scan
from tests.epistasis.conftest import get_snp_indices


@pytest.fixture(scope="module")
def discovery(study):
    return scan(study.prefix, top=4, **study.level)


def test_hits_in_ld_are_one_finding(study):
    calls = study.calls.copy()
    calls[[4, 39]] = np.where(np.arange(700) % 15, calls[[3, 40]], 1)
    level = study.table["level"] + 1.5 * (calls[7] - 1) * (calls[55] - calls[55].mean())
    result = scan(build_genotypes(calls), pheno=study.table[["IID"]].assign(y=level))
    hits = result.pairs.dropna(subset="finding")
    groups = {frozenset(get_snp_indices(group)) for _, group in hits.groupby("finding")}
    assert groups == {frozenset([(7, 55)]), frozenset([(3, 39), (3, 40), (4, 39), (4, 40)])}
    assert sorted(result.findings["significant_pairs"]) == [1, 4]
    assert "distinct pairs of loci: 2" in result.summary()


def test_the_genotype_table_holds_each_cells_mean(study, discovery, tmp_path):
    table = discovery.get_genotype_table().set_index(["genotype_a", "genotype_b"])
    cell = study.table["level"][(study.calls[3] == 2) & (study.calls[40] == 0)]
    assert table.loc["A/A", "G/G"].tolist() == pytest.approx([len(cell), cell.mean(), cell.sem()])
    discovery.plot_pairs(tmp_path / "pairs.svg")
    assert f"n = {len(cell)}" in (tmp_path / "pairs.svg").read_text()
    cases = scan(study.prefix, test="boost").get_genotype_table()["cases"]
    assert cases.sum() == (study.table["status"] == 2).sum()


@pytest.mark.parametrize(
    ("alleles", "counts_other", "status"),
    [
        ("AG", False, "same"),
        ("GA", True, "swapped"),
        ("TC", False, "strand flipped"),
        ("CT", True, "strand flipped"),
    ],
)
def test_replication_aligns_the_alleles(study, discovery, alleles, counts_other, status):
    calls, letters = study.calls.copy(), np.array([["A", "G"]] * 60)
    letters[3], calls[3] = list(alleles), 2 - calls[3] if counts_other else calls[3]
    genotypes = build_genotypes(calls, allele=letters[:, 0], other_allele=letters[:, 1])
    result = scan(genotypes, pairs=discovery.pairs, **study.level)
    actual, expected = result.pairs.iloc[0], discovery.pairs.iloc[0]
    assert (result.tests, actual["alleles"], actual["allele_a"]) == (4, status, alleles[counts_other])
    columns = ["beta", "ci_low", "ci_high"]
    assert actual[columns].tolist() == pytest.approx(expected[columns].tolist(), rel=1e-4)
    assert result.pairs["same_direction"].all(skipna=False)


def test_replication_reports_an_opposite_or_unknown_direction(study, discovery, caplog):
    listed = discovery.pairs.assign(beta=-discovery.pairs["beta"])
    listed.loc[1, "allele_a"], listed.loc[3, "snp_b"] = "T", "absent"
    pairs = scan(study.prefix, pairs=listed, **study.level).pairs
    assert pairs["same_direction"].tolist() == [False, pd.NA, False]
    assert pairs["alleles"][1] == "mismatch"
    assert "1 listed pairs are not in the genotypes" in caplog.text


def test_a_palindromic_snp_is_ambiguous_once_another_is_on_the_other_strand(study, discovery):
    listed = discovery.pairs[:1].assign(other_allele_a="T", allele_b="T", other_allele_b="C")
    genotypes = build_genotypes(study.calls, other_allele=np.where(np.arange(60) == 3, "T", "G"))
    row = scan(genotypes, pairs=listed, **study.level).pairs.iloc[0]
    assert (row["alleles"], row["same_direction"] is pd.NA) == ("ambiguous", True)


def test_a_plain_list_of_pairs_is_tested_once_each(study, tmp_path):
    (tmp_path / "pairs.txt").write_text("snp40 snp3\nSNP3 snp40\nsnp1 snp50\n")
    result = scan(study.prefix, pairs=tmp_path / "pairs.txt", test="boost")
    assert (result.tests, get_snp_indices(result.pairs)) == (2, [(40, 3), (1, 50)])
    with pytest.raises(InputError, match="None of `pairs`"):
        scan(study.prefix, pairs=pd.DataFrame({"SNP1": ["rs1"], "SNP2": ["rs2"]}))
