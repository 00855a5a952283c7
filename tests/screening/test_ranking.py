from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import digenic_db
from digenic_db import InputError, screening
from digenic_db.screening import ranking
from digenic_db.screening.gene_context import load_gene_context
from digenic_db.screening.model import load_weights
from digenic_db.screening.panel import read_panel
from tests import synthetic_release
from tests._variants.inputs import format_record, write_vcf
from tests.screening.patients import list_pairs

CLUSTERED = [gene for cluster in synthetic_release.CLUSTERS for gene in cluster]
PARKINSONISM, DEAFNESS = "HP:0001300", "HP:0000407"


def compute_reference_priority(db, gene_a, gene_b):
    """The documented sum, for genes of a plain list and no phenotype."""
    context, weights, score = load_gene_context(db), load_weights(False).pair, db.score(gene_a, gene_b)
    priority = weights["score_log_odds"] * np.log((score + 0.02) / (1.005 - score))
    for gene_id in db.get_gene_ids([gene_a, gene_b]):
        priority += weights["log_damage"] * np.log(0.5)
        priority += weights["log_carrier_rate"] * np.log(context.carrier_rates[gene_id])
        priority += weights.get("log_degree", 0) * np.log1p(context.degrees[gene_id] / 50)
        priority += weights.get("has_disease", 0) * context.has_disease[gene_id]
    return priority


@settings(max_examples=8)
@given(st.sets(st.sampled_from(CLUSTERED), min_size=2), st.integers(1, 30), st.booleans())
def test_ranks_agree_with_a_plain_sum(db, genes, top, is_cached):
    expected = {pair: compute_reference_priority(db, *pair) for pair in combinations(sorted(genes), 2)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "BLOCK_PAIRS", 40)
        patch.setattr(ranking, "MAX_CACHED_GENES", 100 * is_cached)
        pairs = db.screen(sorted(genes), top=top).pairs
    best_priorities = sorted(expected.values(), reverse=True)[:top]
    assert pairs["priority"].tolist() == pytest.approx(best_priorities, abs=2e-3)
    assert [expected[pair] for pair in list_pairs(pairs)] == pytest.approx(best_priorities, abs=2e-3)
    assert pairs["rank"].tolist() == list(range(1, len(pairs) + 1))


def test_every_pair_is_listed_with_the_releases_values(db):
    result = db.screen(CLUSTERED, top=None)
    columns = ["gene_a", "gene_b", "score", "reason"]
    actual, expected = (
        table[columns].fillna("").sort_values(columns).to_numpy().tolist()
        for table in (result.pairs, db.query(among=CLUSTERED))
    )
    assert actual == expected
    assert result.chance.set_index("score").at[0.9, "pairs"] == 36
    assert len(db.screen(CLUSTERED, top=None, min_score=0.9).pairs) == 36
    assert screening.screen(db, CLUSTERED, top=None).pairs.equals(result.pairs)


def test_no_pairs_is_a_header_and_success(cli, tmp_path):
    completed = cli("screen", write_vcf(tmp_path, []), "--report", tmp_path / "r.html")
    assert (
        completed.stdout.startswith("sample\trank\tgene_a\tgene_b\tscore\t")
        and completed.stdout.count("\n") == 1
    )
    assert "kid: none" in completed.stderr
    assert "No gene pair passed" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"), [({"top": 0}, "`top`.*got 0"), ({"min_score": 2}, "`min_score`.*got 2")]
)
def test_a_bad_parameter_is_named(db, options, message):
    with pytest.raises(InputError, match=message):
        db.screen(CLUSTERED, **options)


def test_anchor_and_panelapp(db, tmp_path):
    assert set(list_pairs(db.screen(["BBS1", "TTN"], anchor="bbs6").pairs)) == {
        ("BBS1", "MKKS"),
        ("MKKS", "TTN"),
    }
    panel = tmp_path / "panel.tsv"
    rows = ['BBS1\tgene\tBBS1\t"a\tb"\t3', "BBS2\tgene\tBBS2\t\t2", "TTN_CAG\tstr\tTTN\t\t3"]
    panel.write_text("\n".join(["Entity Name\tEntity type\tGene Symbol\tPhenotypes\tGEL_Status", *rows]))
    genes = ["BBS1", "BBS2", "TTN"]
    result = db.screen(genes, panel=panel)
    assert set(list_pairs(result.pairs)) == {("BBS1", "BBS2"), ("BBS1", "TTN")}
    assert result.genes["gene"].tolist() == ["BBS1"]
    assert list_pairs(db.screen(genes, panel=panel, panel_level="amber", panel_both=True).pairs) == [
        ("BBS1", "BBS2")
    ]


@pytest.mark.parametrize(
    ("content", "has_gene_ar"),
    [
        ("BBS1\tAR\nBBS2\tAR\n", False),
        ("BBS1 AR\nBBS2 AD/AR\nBBS4\n", False),
        ("AR,BBS1\nXLR,BBS2\n", False),
        ("BBS1,AR\n", False),
        ("BBS1\tAR\nAR\tXL\n", True),
        ("BBS1\nAR\n", True),
        ("BBS1, AR, BBS2\n", True),
    ],
)
def test_a_panels_inheritance_column_holds_no_genes(bundled, tmp_path, content, has_gene_ar):
    (tmp_path / "panel.txt").write_text(content)
    genes = read_panel(bundled, tmp_path / "panel.txt")
    assert "BBS1" in genes and ("AR" in genes) == has_gene_ar


def test_published_pairs_are_listed_however_low_they_rank(db):
    all_pairs = db.screen(CLUSTERED, top=None).pairs
    assert set(all_pairs["known"]) == {"not checked"}
    last = all_pairs.iloc[-1]
    known = pd.DataFrame({"gene_a": [last.gene_b.lower()], "gene_b": [last.gene_a], "PMID": ["123"]})
    pairs = db.screen(CLUSTERED, top=2, known=known).pairs
    assert pairs[["rank", "known"]].to_numpy().tolist() == [[1, ""], [2, ""], [120, "PMID: 123"]]


@pytest.mark.parametrize("suffix", [".tsv", ".xlsx"])
def test_reanalysis_lists_new_and_changed_pairs(db, tmp_path, suffix):
    variants = pd.DataFrame(
        {"gene": ["BBS1", "BBS2", "BBS4"], "effect": "splice_region_variant", "gnomad": 0}
    )
    earlier, path = db.screen(variants), tmp_path / f"earlier{suffix}"
    if suffix == ".xlsx":
        digenic_db._io.write_workbook(earlier.get_sheets(), path)
    else:
        digenic_db.write(earlier.pairs, path)
    unchanged = db.screen(variants, previous=path)
    assert unchanged.pairs.empty and "3 pairs were left out as seen before" in screening.render_report(
        unchanged
    )
    variants.loc[0, "effect"] = "stop_gained"
    variants.loc[3] = ["TTN", "missense", 0]
    changes = db.screen(variants, previous=path).pairs.set_index(["gene_a", "gene_b"])["change"]
    assert changes.to_dict() == {
        **dict.fromkeys([("BBS1", "BBS2"), ("BBS1", "BBS4")], "changed: variants"),
        **dict.fromkeys([("BBS1", "TTN"), ("BBS2", "TTN"), ("BBS4", "TTN")], "new"),
    }


def test_neighbours_are_flagged(release):
    db = digenic_db.open(release)
    columns = ["chromosome_grch38", "start_grch38", "end_grch38"]
    db.genes.loc[db.genes["symbol"] == "BBS2", columns] = ("1", 12_050_000, 12_060_000)
    pairs = db.screen(["BBS1", "BBS2", "TTN"]).pairs
    assert pairs.loc[pairs["neighbours"], ["gene_b", "distance"]].to_numpy().tolist() == [["BBS2", 2_000_000]]


@pytest.mark.parametrize(("locus", "shared_count", "pair_count"), [(None, 1, 0), (None, 2, 1), ("L", 2, 0)])
def test_shared_variants_do_not_pair_their_genes(release, tmp_path, locus, shared_count, pair_count):
    db = digenic_db.open(release)
    db.genes["locus"] = locus
    annotation = ",".join(f"G|missense_variant|{gene}||protein_coding|||" for gene in ("BBS1", "BBS2"))
    records = [
        format_record("BBS1", offset=offset, info=f"CSQ={annotation}") for offset in range(shared_count)
    ]
    assert len(db.screen(write_vcf(tmp_path, records)).pairs) == pair_count


@pytest.mark.parametrize(
    ("column", "weak", "strong"),
    [
        ("gnomad_af", 0.005, 0.00001),
        ("REVEL", 0.1, 0.9),
        ("effect", "missense", "stop_gained"),
        ("ClinVar", "Benign", "Uncertain_significance"),
        ("ClinVar", "", "Pathogenic"),
        ("SpliceAI", 0, 0.9),
    ],
)
def test_variant_evidence_raises_the_priority(db, column, weak, strong):
    variants = pd.DataFrame(
        {"gene": ["BBS1", "BBS2"], "effect": "missense", "gnomad_af": 0.001, "zygosity": "hom"}
    )
    weak_result, strong_result = (db.screen(variants.assign(**{column: value})) for value in (weak, strong))
    assert strong_result.pairs.at[0, "priority"] > weak_result.pairs.at[0, "priority"]
    assert strong_result.genes.at[0, "priority"] > weak_result.genes.at[0, "priority"]


def test_phenotype_selects_the_cluster_and_spreads_to_genes_without_annotation(db):
    assert set(list_pairs(db.screen(CLUSTERED, hpo=PARKINSONISM).pairs)[0]) < set(
        synthetic_release.CLUSTERS[2]
    )
    assert set(list_pairs(db.screen(CLUSTERED, hpo=[DEAFNESS]).pairs)[0]) < set(synthetic_release.CLUSTERS[1])
    seeds = synthetic_release.CLUSTERS[2]
    unannotated = [f"GENE{number}" for number in range(1, 38)]
    pairs = db.screen(unannotated, hpo=PARKINSONISM, anchor="GENE38").pairs.query("gene_b == 'GENE38'")
    scores = np.array([[db.score(gene, seed) for seed in seeds] for gene in pairs["gene_a"]])
    assert not pairs["phenotype_a"].any()
    assert np.corrcoef(pairs["phenotype_spread_a"], (scores * (scores >= 0.5)).mean(axis=1))[0, 1] > 0.8


@pytest.mark.parametrize(
    ("genes", "zygosity", "combination"),
    [
        (["BBS2", "BBS10"], "het", "true digenic"),
        (["BBS2", "BBS10"], "hom", "modifier"),
        (["BBS10", "PARK7"], "hom", "dual diagnosis"),
    ],
)
def test_the_kind_of_combination_without_a_phenotype(db, genes, zygosity, combination):
    variants = pd.DataFrame({"gene": genes, "effect": "missense", "gnomad_af": 0, "zygosity": zygosity})
    assert db.screen(variants).pairs["combination"].tolist() == [combination]


def test_counts_add_up(db, tmp_path):
    records = [
        format_record("BBS1", "0/1:99", format_keys="GT:GQ"),
        format_record("BBS2", "0/1:99", format_keys="GT:GQ"),
        format_record("BBS4", "0/1:5", format_keys="GT:GQ"),
        format_record("TTN", filter_text="LowQual"),
        format_record("TP53", consequence="synonymous_variant"),
        format_record("GJB2", af="0.3"),
    ]
    counts = db.screen(write_vcf(tmp_path, records)).counts
    calls = counts[(counts["sample"] == "kid") & counts["step"].str.startswith("variants")]
    assert calls["count"].tolist() == [4, 3, 2, 2, 2]
    assert calls["dropped"].sum() == 2
    rows = counts[counts["step"].isin(["input rows", "rows remaining"])]
    assert rows["count"].iloc[0] == 6 == rows["count"].iloc[-1] + rows["dropped"].sum()
