"""`explain`, and what a release stores for it."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from digenic_db._builders.release import write_bundled_release
from digenic_db._builders.scoring import LINK_FEATURES

import digenic_db
from digenic_db._storage import CONTRIBUTIONS_FILE, LINK_TYPES
from tests.builders.synthetic_sources import MANUAL, PUBLISHED, SYMBOLS


@pytest.fixture(scope="module")
def scores_release(full_release, tmp_path_factory):
    """The directory of the full release's bundled form."""
    directory = tmp_path_factory.mktemp("bundled") / "release"
    write_bundled_release(full_release, directory)
    return directory


@pytest.fixture(scope="module")
def annotated_genes(connection):
    return set(connection.sql("SELECT gene FROM hpo_genes").df()["gene"])


def test_stored_contributions_equal_those_computed_from_features(full_release, scores_release):
    full_db, scores_db = digenic_db.open(full_release), digenic_db.open(scores_release)
    high_pairs = scores_db.query()
    assert not scores_db.release.is_full
    pd.testing.assert_frame_equal(high_pairs, full_db.query())
    for row in high_pairs.iloc[::14].itertuples():
        expected, actual = (db.explain(row.gene_b, row.gene_a) for db in (full_db, scores_db))
        assert expected.features["contribution"].sum() == pytest.approx(expected.output)
        assert actual.groups == pytest.approx(expected.groups, abs=0.0251)
        assert actual.output == pytest.approx(expected.output, abs=0.23)
        assert next(iter(actual.groups)) == next(iter(expected.groups)) == row.reason
        assert actual.missing == expected.missing


def test_explain_prints_and_plots_the_groups(cli, scores_release, tmp_path):
    gene_a, gene_b = digenic_db.open(scores_release).query().iloc[0, :2]
    result = cli("explain", gene_a, gene_b, "--release", scores_release, "--plot", tmp_path / "plot.svg")
    table = pd.read_csv(io.StringIO(result.stdout), sep="\t")
    assert len(table) == 10 and table["contribution"].notna().all()
    assert "digenic-db release build" in result.stderr
    assert "phenotype" in (tmp_path / "plot.svg").read_text()


def test_a_low_score_names_the_missing_evidence(scores_release, annotated_genes, tmp_path):
    db = digenic_db.open(scores_release)
    gene = min(set(SYMBOLS) - annotated_genes)
    partner = db.partners(gene, top=None)["partner"].iloc[-1]
    explanation = db.explain(gene, partner)
    assert f"Missing for {gene}: human phenotypes, Disease Ontology terms" in str(explanation)
    assert gene in explanation.little_known and "Little is known of" in str(explanation)
    assert set(db.genes.loc[db.genes["little_known"], "symbol"]) == set(SYMBOLS) - annotated_genes
    with pytest.raises(digenic_db.ReleaseError, match="no contributions to plot"):
        explanation.plot(tmp_path / "plot.png")


def test_a_full_release_names_the_evidence(full_release, annotated_genes, tmp_path):
    db = digenic_db.open(full_release)
    pair = next(pair for pair in PUBLISHED[2:] if set(pair) <= annotated_genes and pair not in MANUAL)
    explanation = db.explain(*pair)
    for expected in ("Shared phenotypes: term HP:", "Published: PMID 3000", "was trained on this pair, so"):
        assert expected in str(explanation)
    explanation.plot(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert "was not trained on" in str(db.explain(*MANUAL[1]))


def test_a_full_release_shows_mouse_double_mutants(full_release):
    db = digenic_db.open(full_release)
    assert db.explain("BBS1", "BBS2").mouse_mutants == [
        "Bbs2<a>/Bbs2<a>,Bbs1<b>/Bbs1<+>; C57BL/6J; abnormal (obese, retinal degeneration); PMID 111, 112, 113"
    ]
    assert db.explain("GJB6", "GJB2").mouse_mutants == [
        "Gjb2<a>/Gjb2<+>,Gjb6<b>/Gjb6<+>; C57BL/6J; no abnormal phenotype; PMID 114"
    ]
    assert "Mouse double mutant: none in MGI" in str(db.explain("BBS1", "GJB2"))


def test_a_release_without_contributions_gives_the_reason(db):
    explanation = db.explain("BBS1", "BBS2")
    assert explanation.features["evidence"].tolist() == [explanation.reason]
    assert explanation.output is None and explanation.missing == {}


def test_damaged_contributions_are_an_error(scores_release, tmp_path):
    directory = shutil.copytree(scores_release, tmp_path / "release")
    content = bytearray((directory / CONTRIBUTIONS_FILE).read_bytes())
    content[400] ^= 1
    (directory / CONTRIBUTIONS_FILE).write_bytes(content)
    db = digenic_db.open(directory)
    with pytest.raises(digenic_db.ReleaseError, match="release verify"):
        db.explain(*db.query().iloc[0, :2])


def test_link_types_equal_a_plain_reference(full_release, connection):
    pairs = connection.sql(
        f"""
        WITH pairs AS (SELECT a.gene AS gene_a, b.gene AS gene_b FROM gene_ids a JOIN gene_ids b ON a.gene < b.gene)
        SELECT gene_a, gene_b, {", ".join(LINK_FEATURES)} FROM pair_features(pairs)"""
    ).df()
    stored = pd.read_parquet(full_release / "scores/high.parquet")
    stored = stored.assign(gene_a=np.take(SYMBOLS, stored["id_a"]), gene_b=np.take(SYMBOLS, stored["id_b"]))
    pairs = pairs.merge(stored, "left").rename(columns={"link_type": "stored_type"})
    pairs["reason"] = pairs["reason"].fillna(pd.Series(np.resize(["gene", "network"], len(pairs))))
    domains, pathways = (
        connection.sql(f"FROM {table}").df().groupby("gene")["term"].agg(set)
        for table in ("domains", "reactome_pathways")
    )
    pathway_sizes = pathways.explode().value_counts()

    def classify_pair(row):
        domains_a, domains_b = domains.get(row.gene_a, set()), domains.get(row.gene_b, set())
        common_pathways = pathways.get(row.gene_a, set()) & pathways.get(row.gene_b, set())
        conditions = {
            "paralogues": domains_a & domains_b
            and (
                row.gene_a[:3] == row.gene_b[:3]
                or 2 * len(domains_a & domains_b) >= len(domains_a | domains_b)
            ),
            "binding": row.physical_score >= (0.3999 if row.protein_interaction > 0 else 0.6999),
            "pathway": row.functional_interaction == 1
            or any(pathway_sizes[term] <= 20 for term in common_pathways),
            "phenotype": row.shared_diseases > 0 or row.disease_classes >= 0.5 or row.closest_diseases >= 0.4,
            "literature": row.cocitation >= 0.1,
            "well_studied": row.reason == "gene",
        }
        return next((link_type for link_type, applies in conditions.items() if applies), "indirect")

    pairs["expected_type"] = [classify_pair(row) for row in pairs.itertuples()]
    connection.register("_pairs", pairs)
    result = connection.sql("FROM classify_links(_pairs)").df()
    assert set(result["link_type"]) == set(LINK_TYPES)
    assert result["link_type"].tolist() == result["expected_type"].tolist()
    high_pairs = result.dropna(subset="score")
    assert high_pairs["stored_type"].tolist() == high_pairs["expected_type"].tolist()
