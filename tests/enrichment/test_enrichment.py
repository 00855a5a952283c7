"""`enrich` and `over_representation`."""

import io
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import digenic_db
from digenic_db.enrichment import enrich, over_representation
from digenic_db.enrichment.pair_sums import PairIndex
from digenic_db.enrichment.sampling import MatchedSampler
from tests import synthetic_release

SYMBOLS = synthetic_release.SYMBOLS
SETS = {
    "bbs": synthetic_release.CLUSTERS[0],
    "ear": synthetic_release.CLUSTERS[1],
    "mixed": ["BBS1", *synthetic_release.OTHERS[:12]],
}


@pytest.fixture(scope="module")
def scores(db):
    return pd.DataFrame(np.nan_to_num(db.score_matrix(SYMBOLS)), SYMBOLS, SYMBOLS)


def test_counts_and_fisher_tests_equal_a_plain_reference(db, scores):
    def count_pairs(pairs):
        is_high = [scores.at[pair] >= 0.5 for pair in pairs]
        return sum(is_high), len(is_high)

    results = enrich(db, SETS, fisher=True).set_index("set")
    listed_genes = {gene for genes in SETS.values() for gene in genes}
    for name, genes in SETS.items():
        within = count_pairs(combinations(genes, 2))
        across = count_pairs(product(genes, listed_genes - set(genes)))
        row = results.loc[name]
        assert row["high_within":"pairs_across"].tolist() == [*within, *across]
        table = [[high_count, pair_count - high_count] for high_count, pair_count in (within, across)]
        assert row["fisher_p"] == pytest.approx(stats.fisher_exact(table).pvalue)
    ratio = stats.contingency.odds_ratio(table, kind="sample")
    assert row["odds_ratio":"ci_high"].tolist() == pytest.approx(
        [ratio.statistic, *ratio.confidence_interval()]
    )
    assert results["fisher_q"].tolist() == pytest.approx(stats.false_discovery_control(results["fisher_p"]))
    assert results.at["mixed", "p_value"] > 0.05


def test_a_single_set_is_compared_with_the_background_and_pairs_can_be_excluded(db):
    exclude = pd.DataFrame({"gene_a": ["BBS2", "bbs1", "NOPE"], "gene_b": ["BBS1", "TTN", "TTN"]})
    row = enrich(db, {"bbs": SETS["bbs"]}, exclude=exclude).iloc[0]
    assert (row["high_within"], row["pairs_within"], row["pairs_across"]) == (14, 14, 6 * 54 - 1)
    assert "fisher_p" not in row


def test_genes_outside_the_background_are_left_out(db, caplog):
    background = [*SETS["bbs"][:4], *synthetic_release.OTHERS[:20]]
    row = enrich(db, {"bbs": SETS["bbs"]}, background=background).iloc[0]
    assert (row["genes"], row["pairs_across"]) == (4, 4 * 20)
    assert "not in the background: CEP290, MKKS" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"background": SETS["bbs"]}, "must hold genes outside the sets"),
        ({"background": SETS["ear"]}, "No set has two genes with scores in `background`"),
        ({"permutations": 0}, "`permutations` must be between 1 and 1,000,000, got 0"),
        ({"seed": -1}, "`seed` must be 0 or more, got -1"),
    ],
)
def test_invalid_options_are_refused(db, options, message):
    with pytest.raises(digenic_db.InputError, match=message):
        enrich(db, {"bbs": SETS["bbs"]}, **options)


def test_a_p_value_does_not_depend_on_the_other_sets_or_on_gene_order(db):
    together = enrich(db, SETS).set_index("set")
    alone = enrich(db, {"mixed": SETS["mixed"][::-1]}).set_index("set")
    assert alone.at["mixed", "p_value"] == together.at["mixed", "p_value"]


@pytest.mark.parametrize("size", [2, 7, 40])
def test_pair_sums_equal_a_plain_reference(scores, size):
    high_scores = scores.to_numpy() * (scores.to_numpy() >= 0.5)
    sets = np.array([np.random.default_rng(seed).permutation(60)[:size] for seed in range(40)])
    counts, sums = PairIndex(sparse.csr_array(high_scores)).sum_pairs(sets)
    assert counts.tolist() == [np.count_nonzero(high_scores[np.ix_(ids, ids)]) // 2 for ids in sets]
    assert sums == pytest.approx([high_scores[np.ix_(ids, ids)].sum() * 5000 for ids in sets])


@given(st.integers(0, 1000), st.integers(2, 99))
def test_random_sets_have_distinct_genes_from_the_members_strata(seed, size):
    rng = np.random.default_rng(seed)
    covariates = pd.DataFrame({"skewed": rng.lognormal(size=100), "constant": 1.0, "unknown": np.nan})
    members = np.sort(np.argsort(-covariates["skewed"].to_numpy())[:size])
    sets = np.sort(MatchedSampler(covariates).sample_sets(members, 120, rng))
    assert sets.shape == (120, size)
    assert (np.diff(sets) > 0).all()
    assert (sets // 25 == members // 25).all()


def test_the_command_reads_several_files_and_plots(cli, tmp_path):
    (tmp_path / "a.gmt").write_text("Ear, inner\t\t" + "\t".join(SETS["ear"]) + "\ntiny\tx\tTTN\tNOPE\n")
    (tmp_path / "park.txt").write_text("park2\nPINK1\nLRRK2\n")
    (tmp_path / "b.csv").write_text("Disease;Gene\n" + "".join(f"$bbs$;{gene}\n" for gene in SETS["bbs"]))
    (tmp_path / "background.txt").write_text("\n".join(gene for gene in SYMBOLS if gene != "MKKS"))
    options = ["--plot", "plot.svg", "--background", "background.txt", "--fisher"]
    result = cli("enrich", "a.gmt", "park.txt", "b.csv", *options, cwd=tmp_path)
    table = pd.read_csv(io.StringIO(result.stdout), sep="\t").set_index("set")
    assert table["genes"].to_dict() == {"Ear, inner": 6, "park": 3, "$bbs$": 5}
    assert table.at["$bbs$", "fisher_q"] < 0.001
    assert "NOPE" in result.stderr and "tiny" in result.stderr
    assert "$bbs$ (5)" in (tmp_path / "plot.svg").read_text()


def test_over_representation_is_the_one_sided_fisher_test():
    results = over_representation("abcdZ", {"hit": "abceY", "miss": "fgh", "small": "a"}, "abcdefghijkl")
    assert results["set"].tolist() == ["hit", "miss"]
    assert results.at[0, "p_value"] == pytest.approx(stats.fisher_exact([[3, 1], [1, 7]], "greater").pvalue)
    assert over_representation("a", {}, "ab").empty
