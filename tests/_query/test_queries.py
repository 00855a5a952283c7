import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import digenic_db
from digenic_db._storage import get_bundled_path
from tests import synthetic_release
from tests._query.reference import ALL_PAIRS, SCORES, get_pair_mask, list_scored_pairs, parse_output
from tests.conftest import ROOT
from tests.synthetic_release import SYMBOLS

GENE_LISTS = st.none() | st.lists(st.sampled_from(SYMBOLS), min_size=1)
SCORE_PREDICATES = [
    "score >= 0.5",
    "score < 0.2",
    "score == 0",
    "score >= 0",
    "score > 1",
    "score > 0.9 or score < 0.1",
]


@given(
    st.sampled_from(SCORE_PREDICATES),
    GENE_LISTS,
    st.none() | st.sampled_from(SYMBOLS),
    GENE_LISTS,
    st.none() | st.integers(0, 2000),
)
def test_query_equals_a_filter_over_every_pair(db, predicate, among, with_gene, without, limit):
    mask = ALL_PAIRS.eval(predicate) & ~get_pair_mask(*set(without or ()) - {with_gene})
    if among:
        mask &= ALL_PAIRS[["gene_a", "gene_b"]].isin([*among, with_gene]).all(axis=1)
    if with_gene:
        mask &= get_pair_mask(with_gene)
    actual = db.query(predicate, among=among, with_gene=with_gene, without=without, limit=limit)
    assert list_scored_pairs(actual) == list_scored_pairs(ALL_PAIRS[mask][:limit])


@pytest.mark.parametrize(
    ("predicate", "mask"),
    [
        ("gene_a = 'GJB6' AND gene_b = 'GJB2'", get_pair_mask("GJB2") & get_pair_mask("GJB6")),
        ("gene_a = 'MYO7A' AND score >= 0.5", get_pair_mask("MYO7A") & (ALL_PAIRS["score"] >= 0.5)),
        ("gene_b IN ('cx26', 'PARK2')", get_pair_mask("GJB2", "PRKN")),
        ("gene_b IN ['cx26']", get_pair_mask("GJB2")),
        ("gene_a LIKE 'GJB%'", get_pair_mask("GJB2", "GJB3", "GJB6")),
        ("gene_a != 'MKKS'", ~get_pair_mask("MKKS")),
        ("gene_a NOT LIKE 'GJB%'", ~get_pair_mask("GJB2", "GJB3", "GJB6")),
        ("gene_a != 'TTN' AND gene_b != 'BBS1'", ~get_pair_mask("TTN", "BBS1")),
        ("gene_a = 'TTN' AND gene_b != 'BBS1'", get_pair_mask("TTN") & ~get_pair_mask("BBS1")),
        (
            "(gene_a = 'MKKS' OR gene_b = 'MKKS') AND gene_a != 'TTN'",
            get_pair_mask("MKKS") & ~get_pair_mask("TTN"),
        ),
        ("NOT (gene_a = 'TTN' AND gene_b = 'BBS1')", ~(get_pair_mask("TTN") & get_pair_mask("BBS1"))),
        (
            "gene_a = 'MKKS' AND (gene_a, gene_b) NOT IN (SELECT ('BBS1', 'MKKS'))",
            get_pair_mask("MKKS") & ~get_pair_mask("BBS1"),
        ),
        ("gene_a < gene_b", ALL_PAIRS["score"] >= 0),
        ("gene_a NOT IN (SELECT symbol FROM genes WHERE degree < 0)", ALL_PAIRS["score"] >= 0),
        ("gene_a = resolve_gene('bbs6')", get_pair_mask("MKKS")),
    ],
)
def test_alphabetical_order_never_decides_an_answer(db, predicate, mask):
    assert list_scored_pairs(db.query(predicate)) == list_scored_pairs(ALL_PAIRS[mask])


def test_a_value_that_a_column_never_has_is_an_error(db):
    with pytest.raises(digenic_db.QueryError, match="network, phenotype"):
        db.query("reason = 'networks'")
    with pytest.raises(digenic_db.GeneError):
        db.query("gene_a = 'NOPE'")
    with pytest.raises(digenic_db.QueryError, match="not a chromosome"):
        db.query("chromosome_a = 'chr99'")
    assert set(db.query("reason = 'Network'")["reason"]) == {"network"}


def test_predicates_and_regions_use_positions(db):
    chromosome = db.genes.set_index("symbol")["chromosome_grch38"]
    on_first = ALL_PAIRS[["gene_a", "gene_b"]].map(chromosome.get) == "1"
    is_linked = ALL_PAIRS["gene_a"].map(chromosome) == ALL_PAIRS["gene_b"].map(chromosome)
    for actual, mask in (
        (db.query("chromosome_b = 'chr1'"), on_first.any(axis=1)),
        (db.query("chromosome_a = 1 AND chromosome_b = 1"), on_first.all(axis=1)),
        (db.query("true", region="chr1"), on_first.any(axis=1)),
        (db.query("true", region="1", both=True), on_first.all(axis=1)),
        (db.query("true", region="chr1:10,000,000-10,000,001"), get_pair_mask(SYMBOLS[0])),
        (db.query("true", region="1:11000000-11000001", build="hg19"), get_pair_mask(SYMBOLS[0])),
        (db.query("distance > 1e9"), ~is_linked),
    ):
        assert list_scored_pairs(actual) == list_scored_pairs(ALL_PAIRS[mask])
    assert len(db.query("distance = 9950000")) == 40


def test_every_look_up_agrees_across_many_tiles(tmp_path, monkeypatch):
    for module in ("_storage.release_writer", "_query.pair_selection", "_query.sql_functions"):
        monkeypatch.setattr(f"digenic_db.{module}.TILE_GENES", 16)
    db = digenic_db.open(synthetic_release.write_release(tmp_path / "it's here"))
    expected_scores = ALL_PAIRS["score"].tolist()
    assert list_scored_pairs(db.query("true")) == list_scored_pairs(ALL_PAIRS)
    assert list_scored_pairs(db.sql("FROM scores ORDER BY score DESC, gene_a, gene_b")) == list_scored_pairs(
        ALL_PAIRS
    )
    assert db.annotate(ALL_PAIRS[["gene_b", "gene_a"]])["score"].tolist() == expected_scores
    assert (
        db.sql("SELECT get_pair_score(lower(gene_b), gene_a) AS s FROM t", t=ALL_PAIRS)["s"].tolist()
        == expected_scores
    )
    np.testing.assert_array_equal(np.nan_to_num(db.score_matrix(SYMBOLS[::-1])), SCORES[::-1, ::-1])


@given(
    st.lists(st.sampled_from(SYMBOLS), min_size=1, max_size=3, unique=True),
    st.none() | st.integers(1, 30),
    GENE_LISTS,
)
def test_partners_equal_a_sort_of_the_matrix(db, genes, top, without):
    expected = []
    for gene in genes:
        index = SYMBOLS.index(gene)
        order = [
            other
            for other in np.argsort(-SCORES[index], kind="stable")
            if SYMBOLS[other] not in (gene, *(without or ()))
        ]
        for other in order[:top]:
            score = SCORES[index, other]
            expected.append(
                [
                    gene,
                    SYMBOLS[other],
                    score,
                    (SCORES[index] > score).sum() + 1,
                    (SCORES[other] > score).sum() + 1,
                ]
            )
    actual = db.partners(genes, top, without=without)
    assert actual[["gene", "partner", "score", "rank", "reciprocal_rank"]].to_numpy().tolist() == expected


def test_commands_print_what_the_api_returns(cli, db, tmp_path):
    assert list_scored_pairs(parse_output(cli("query"))) == list_scored_pairs(db.query("score >= 0.5"))
    partners = parse_output(cli("partners", "gjb2", "TTN,BBS1", "--top", 7))
    assert list_scored_pairs(partners) == list_scored_pairs(db.partners(["GJB2", "TTN", "BBS1"], top=7))
    assert parse_output(cli("pair", "bbs2", "BBS1"))["score"].tolist() == [db.score("BBS1", "BBS2")]
    process = cli("query", "--among", "-", input="BBS1\nttn\nPARK2\nNOPE\n")
    assert list_scored_pairs(parse_output(process)) == list_scored_pairs(db.query(among="BBS1,TTN,PRKN"))
    assert "NOPE is not a known gene" in process.stderr
    assert parse_output(cli("genes", "/dev/stdin", input="ttn\nPARK2"))["gene"].tolist() == ["TTN", "PRKN"]
    assert "pairs\t1770" in cli("info").stdout
    with pytest.raises(digenic_db.InputError, match="does not exist"):
        db.query(among="absent.txt")


def test_results_name_their_origin(db, tmp_path):
    frame = db.query("score >= 0.9", among=["BBS1", "BBS2"])
    provenance = frame.attrs["digenic_db"]
    assert (provenance["version"], provenance["release"], provenance["command"]) == (
        digenic_db.__version__,
        "invented",
        "query",
    )
    assert provenance["parameters"]["among"] == ["BBS1", "BBS2"]
    digenic_db.write(frame, tmp_path / "a.parquet")
    digenic_db.write(db.sql_rows("SELECT 42"), tmp_path / "a.xlsx")
    assert json.loads(pq.read_metadata(tmp_path / "a.parquet").metadata[b"digenic_db"]) == provenance
    assert pd.read_parquet(tmp_path / "a.parquet").attrs["digenic_db"] == provenance
    sheet = pd.read_excel(tmp_path / "a.xlsx", sheet_name="digenic-db", index_col="item", engine="openpyxl")[
        "value"
    ]
    assert (sheet["release"], sheet["statement"]) == ("invented", "SELECT 42")


def test_objects_display_in_a_notebook(db):
    assert "1770" in db._repr_html_()
    assert f"<td>{ALL_PAIRS['gene_a'].iloc[0]}</td>" in db.query_rows()._repr_html_()


def test_a_bad_predicate_lists_the_columns(cli):
    process = cli("query", "scor > 1", ok=False)
    assert "gene_a, gene_b, score" in process.stderr
    assert (len(process.stderr.splitlines()), process.stdout) == (2, "")


def test_the_bundled_release_scores_every_pair_within_its_size():
    db = digenic_db.open()
    pair_count = len(db.genes) * (len(db.genes) - 1) // 2
    assert db.info()["pairs"] == pair_count > 185_000_000
    assert sum(path.stat().st_size for path in get_bundled_path().rglob("*") if path.is_file()) <= 45_000_000
    high = db.sql("SELECT count(*) AS pairs, count(reason) AS reasons FROM scores WHERE score >= 0.5").iloc[0]
    assert high["pairs"] == high["reasons"] == pytest.approx(pair_count / 100, rel=1e-3)
    assert db.partners("OR4F5", top=100)["score"].nunique() > 50


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "digenic_db", "query", "score >= 0"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
    ) as process:
        assert process.stdout.readline().startswith(b"gene_a\tgene_b\tscore")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["--help"], set()), (["pair", "PARK2", "BBS1"], {"duckdb"}), (["partners", "BBS1"], {"duckdb"})],
)
def test_quick_commands_import_nothing_heavy(cli, arguments, expected):
    lines = cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    imported = {line.split()[-1] for line in lines}
    assert imported & {"duckdb", "numpy", "pandas", "pyarrow", "scipy", "rich", "requests"} == expected
