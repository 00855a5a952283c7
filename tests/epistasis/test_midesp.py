"""MIDESP's pipeline around the score: the filter, anchors, the background and its files."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.scan_data import build_genotypes, build_trait_table, draw_calls
from digenic_db.epistasis import scan
from tests.epistasis.conftest import get_snp_indices


def test_the_filter_anchors_on_main_effects_and_only_exhaustive_finds_a_pair_without(study):
    filtered = scan(study.prefix, test="midesp")
    assert filtered.snps.query("anchor")["snp"].tolist() == ["snp7"]
    assert set(filtered.pairs["snp_a"]) == {"snp7"}
    assert filtered.tests == len(filtered.pairs) == 59
    assert get_snp_indices(scan(study.prefix, test="midesp", exhaustive=True).pairs)[0] == (3, 40)


def test_the_filter_finds_a_quantitative_effect(study):
    snps = scan(
        study.prefix,
        pheno=study.table.assign(y=study.table["level"] + study.calls[7]),
        pheno_name="y",
        test="midesp",
    ).snps
    assert snps.query("anchor")["snp"].tolist() == ["snp7"]


def test_the_filter_finds_a_polygenic_quantity_and_nothing_once_it_is_permuted():
    rng = np.random.default_rng(4)
    haplotypes = draw_calls(rng, 4, 600, min_maf=0.4)
    calls = np.where(rng.random((200, 600)) < 0.9, np.tile(haplotypes, (50, 1)), draw_calls(rng, 200, 600))
    y = haplotypes.sum(axis=0) + rng.normal(size=600)
    observed, permuted = (
        scan(build_genotypes(calls), pheno=build_trait_table(y=values), test="midesp", anchors=["snp0"]).snps[
            "q_value"
        ]
        <= 0.05
        for values in (y, rng.permutation(y))
    )
    assert observed.sum() > 150
    assert not permuted.any()


def test_the_filter_rarely_passes_anything_by_chance():
    rng = np.random.default_rng(2)
    panel = build_genotypes(np.vstack([draw_calls(rng, 150, 400), rng.random((150, 400)) < 0.01]))
    passed = [
        scan(panel, pheno=build_trait_table(y=rng.integers(1, 3, 400)), test="midesp").tests > 0
        for _ in range(40)
    ]
    assert sum(passed) <= 4


def test_anchors_come_first_and_pair_once(study):
    result = scan(study.prefix, test="midesp", anchors=["SNP40", "snp9", "absent"], keep=100)
    others = [snp for snp in range(60) if snp not in (9, 40)]
    assert sorted(get_snp_indices(result.pairs)) == sorted(
        [(9, 40), *((a, b) for a in (9, 40) for b in others)]
    )


def test_the_correction_is_the_average_product(study):
    pairs = scan(study.prefix, test="midesp", exhaustive=True, keep=100, apc_partners=5000).pairs
    a, b = np.transpose(get_snp_indices(pairs))
    means = (np.bincount(a, pairs["nmi"], 60) + np.bincount(b, pairs["nmi"], 60)) / 59
    np.testing.assert_allclose(
        pairs["statistic"], pairs["nmi"] - means[a] * means[b] / means.mean(), atol=1e-15
    )


def test_the_correction_is_seeded(study):
    one, same, other = (scan(study.prefix, test="midesp", seed=seed).pairs for seed in (1, 1, 2))
    assert one.equals(same)
    assert not one.equals(other)


@pytest.mark.parametrize("apc", [True, False])
def test_midesp_files(study, tmp_path, apc):
    result = scan(study.prefix, test="midesp", apc=apc)
    result.write_midesp(tmp_path / "out.epi")
    pairs, passed, all_snps = (
        pd.read_csv(tmp_path / f"out.epi{suffix}", sep=" ") for suffix in ("", ".sigSNPs", ".allSNPs")
    )
    assert list(pairs) == ["SNP1", "+", "SNP2", "MI", "MI_APC"][: 4 + apc]
    np.testing.assert_allclose(pairs.iloc[::-1, -1], result.pairs["statistic"])
    assert list(passed) == list(all_snps) == ["SNP", "Entropy", "MI", "PValue"]
    assert (passed["SNP"].tolist(), len(all_snps)) == (["snp7"], 60)
