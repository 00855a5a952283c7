"""From SNPs to genes: the score's filter, the network and the plots."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.scan_data import build_genotypes, build_trait_table
from digenic_db import InputError
from digenic_db.epistasis import scan
from digenic_db.epistasis.plots import count_pairs_by_chromosome
from digenic_db.prefilter import prefilter
from tests.epistasis.conftest import GENE_BY_SNP, GENE_MAP, get_snp_indices
from tests.synthetic_release import SYMBOLS

MOUSE_MAP = pd.DataFrame({"snp": [f"snp{n}" for n in range(60)], "gene": [f"Gm{n // 2}" for n in range(60)]})


def test_min_score_tests_the_prefilters_pairs_and_corrects_for_those(study, db):
    options = {"min_score": 0.5, "gene_map": GENE_MAP, "db": db, **study.level}
    result = scan(study.prefix, keep=100, **options)
    expected = [
        (a, b)
        for a, b in combinations(sorted(GENE_BY_SNP), 2)
        if GENE_BY_SNP[a] != GENE_BY_SNP[b] and db.score(GENE_BY_SNP[a], GENE_BY_SNP[b]) >= 0.5
    ]
    assert sorted(get_snp_indices(result.pairs)) == expected
    assert result.tests == len(expected) == prefilter(db, study.prefix, gene_map=GENE_MAP).tests
    screened = scan(study.prefix, max_p=0.2, **options).pairs
    assert get_snp_indices(screened) == get_snp_indices(result.pairs.query("p_value <= 0.2"))
    best, unfiltered = result.pairs.iloc[0], scan(study.prefix, **study.level).pairs.iloc[0]
    assert best[["gene_a", "gene_b", "score"]].tolist() == ["BBS1", "BBS2", db.score("BBS1", "BBS2")]
    assert best["p_adjusted"] / unfiltered["p_adjusted"] == pytest.approx(len(expected) / 1770)
    anchored = scan(study.prefix, test="midesp", anchors=["snp40"], **options)
    assert sorted(get_snp_indices(anchored.pairs)) == sorted(
        (40, sum(pair) - 40) for pair in expected if 40 in pair
    )


def test_the_prefilters_restrictions_apply(study, db):
    options = {"gene_map": GENE_MAP, "max_tests": 3, "genes": ["BBS2"], "max_snps_per_gene": 1}
    selected = prefilter(db, study.prefix, **options).snp_pairs().frame()
    pairs = scan(study.prefix, db=db, **options).pairs
    assert len(pairs) == 3
    assert set(map(frozenset, get_snp_indices(pairs))) == set(map(frozenset, get_snp_indices(selected)))


def test_positions_need_a_build(study, db):
    genotypes = build_genotypes(
        study.calls, chrom=db.genes["chromosome_grch38"], pos=db.genes["start_grch38"] + 5
    )
    options = {"db": db, **study.level}
    with pytest.raises(InputError, match="`build`"):
        scan(genotypes, min_score=0.5, **options)
    best = scan(genotypes, build="GRCh38", **options).pairs.iloc[0]
    assert [best["gene_a"], best["gene_b"]] == [SYMBOLS[3], SYMBOLS[40]]
    empty = scan(genotypes, build="GRCh37", min_score=0.5, **options)
    assert (empty.tests, len(empty.pairs), len(empty.network().edges)) == (0, 0, 0)


def test_mouse_symbols_get_human_scores_only_on_request(study, db):
    options = {"gene_map": GENE_MAP.assign(gene=GENE_MAP["gene"].str.capitalize()), "db": db, **study.level}
    best = scan(study.prefix, top=1, **options).pairs.iloc[0]
    assert (best["gene_a"], np.isnan(best["score"])) == ("Bbs1", True)
    with pytest.raises(InputError, match="`human_orthologs`"):
        scan(study.prefix, min_score=0.5, **options)
    assert scan(study.prefix, top=1, human_orthologs=True, **options).pairs["score"][0] == db.score(
        "BBS1", "BBS2"
    )


@pytest.mark.parametrize("test", ["linear", "midesp"])
def test_noise_gives_no_hub(study, db, test):
    noise = build_trait_table(y=np.random.default_rng(0).normal(size=700))
    result = scan(
        study.prefix, pheno=noise, test=test, anchors=["snp20"], gene_map=MOUSE_MAP, db=db, keep=100
    )
    nodes = result.network().nodes
    np.testing.assert_allclose(nodes["z"], stats.zscore(nodes["degree"], ddof=1))
    assert nodes["z"].max() > 3
    assert not nodes["hub"].any()


def test_significant_pairs_make_a_hub_in_any_species(study, db):
    calls = study.calls.clip(0) - study.calls.mean(axis=1, keepdims=True)
    table = build_trait_table(y=calls[40] * calls[[3, 7, 12, 18, 30]].sum(axis=0))
    network = scan(study.prefix, pheno=table, gene_map=MOUSE_MAP, db=db, top=100).network()
    assert network.nodes.query("hub")[["gene", "significant_degree"]].to_numpy().tolist() == [["Gm20", 5]]
    assert network.edges["score"].isna().all()
    gene_by_snp = MOUSE_MAP.set_index("snp")["gene"]
    assert gene_by_snp[network.edges["snp_a"]].tolist() == network.edges["gene_a"].tolist()


def test_by_default_only_significant_pairs_make_the_network(study, db):
    edges = scan(study.prefix, gene_map=GENE_MAP, db=db, **study.level).network().edges
    assert edges[["gene_a", "gene_b"]].to_numpy().tolist() == [["BBS1", "BBS2"]]


def test_the_plots_show_all_pairs_though_few_are_kept(study):
    result, all_pairs = (
        scan(study.prefix, test="boost", top=20),
        scan(study.prefix, test="boost", keep=100).pairs,
    )
    np.testing.assert_allclose(
        result.get_quantiles()["observed"], -np.log10(all_pairs["p_value"].dropna()), atol=1e-9
    )
    counts = count_pairs_by_chromosome(result.findings, result.snps["chrom"])
    assert (counts.at["3", "1"], counts.to_numpy().sum()) == (1, 1)
