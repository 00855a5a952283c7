from itertools import combinations

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import digenic_db
from tests._query.reference import ALL_PAIRS, list_scored_pairs, parse_output
from tests.synthetic_release import SYMBOLS

VARIANTS = pd.DataFrame(
    {"sample": list("aabbbb"), "gene": ["park2", "PINK1", "TTN", "NOPE", None, "BBS6"], "depth": range(6)}
)
PAIRS = pd.DataFrame(
    {"x": ["BBS2", "TTN", "NOPE", "GJB2", "TP53"], "y": ["BBS1", "GENE1", "TTN", "GJB2", None]}
)


@pytest.fixture(scope="module")
def plain_database():
    """The views as plain tables of every pair."""
    connection = duckdb.connect()
    for name, table in {"scores": ALL_PAIRS, "v": VARIANTS, "t": PAIRS}.items():
        connection.from_df(table).create(name)
    connection.execute(
        """
        CREATE TABLE partners AS SELECT gene_a AS gene, gene_b AS partner, score FROM scores
            UNION ALL SELECT gene_b, gene_a, score FROM scores;
        CREATE MACRO resolve_gene(name) AS CASE name WHEN 'park2' THEN 'PRKN' WHEN 'BBS6' THEN 'MKKS'
            WHEN 'NOPE' THEN NULL ELSE name END"""
    )
    return connection


def assert_same_rows(db, plain_database, statement):
    actual = db.sql_rows(statement, {"v": VARIANTS, "t": PAIRS}).head(10**6)[1]
    assert sorted(actual, key=repr) == sorted(plain_database.sql(statement).fetchall(), key=repr)


CONDITIONS = st.sampled_from(
    [
        *(
            "p.score >= 0.9",
            "0.3 < score",
            "score > 0",
            "score < 0.2",
            "p.score IS NULL",
            "score BETWEEN 0.2 AND 0.6",
        ),
        *(
            "p.gene = t.x",
            "y = partner",
            "resolve_gene(t.y) = p.gene",
            "p.gene = 'TTN'",
            "partner IN ('BBS1', 'TTN')",
        ),
        *("(score > 0.9 OR p.gene = x)", "NOT score > 0.5", "p.gene != t.x", "coalesce(score, 1) >= 0.9"),
    ]
)


@settings(max_examples=60)
@given(
    st.sampled_from(["t {} JOIN partners AS p", "partners AS p {} JOIN t"]),
    st.sampled_from(["", "LEFT", "RIGHT", "FULL"]),
    st.lists(CONDITIONS, min_size=1, max_size=3),
    st.lists(CONDITIONS, max_size=1),
)
def test_any_join_equals_that_on_a_plain_table(db, plain_database, tables, join_type, on, where):
    source = f"{tables.format(join_type)} ON {' AND '.join(on)} WHERE {' AND '.join([*where, 'true'])}"
    assert_same_rows(db, plain_database, f"SELECT x, y, gene, partner, score FROM {source}")


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT count(*) FROM scores",
        "SELECT gene, count(*) FROM partners GROUP BY gene",
        "SELECT count(*) FROM scores WHERE score = 0",
        "SELECT count(DISTINCT score), round(sum(score), 6) FROM scores",
        "SELECT round(sum(score), 6) FROM partners WHERE gene > ''",
        "SELECT gene_a, score FROM scores WHERE gene_a = 'TP53' OR gene_b = 'TP53'",
        "SELECT partner, score FROM v JOIN partners USING (gene)",
        "SELECT partner, score FROM partners LEFT JOIN v USING (gene)",
        "SELECT x FROM t ANTI JOIN partners ON gene = x AND partner = y AND score >= 0.5",
        "SELECT gene, score FROM partners ANTI JOIN t ON gene = x AND score >= 0.5",
        "WITH t AS (SELECT 'MKKS' AS x) SELECT partner, score FROM t JOIN partners ON gene = x",
        "SELECT (SELECT count(*) FROM partners), count(*) FROM t JOIN scores ON gene_b = x AND score > 0",
        "SELECT p.partner, q.score FROM partners p JOIN partners q ON p.partner = q.gene "
        "WHERE p.gene = 'TTN' AND q.score > 0.9",
        "SELECT a.sample, p.gene, partner, score FROM v AS a JOIN partners AS p ON p.gene = resolve_gene(a.gene) "
        "JOIN v AS b ON p.partner = resolve_gene(b.gene) AND a.sample = b.sample",
    ],
)
def test_every_form_of_the_views_gives_the_same_answer(db, plain_database, statement):
    assert_same_rows(db, plain_database, statement)


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(["1.1", "1.10"]), st.sampled_from([*SYMBOLS, "park2", "NOPE"])), min_size=1
    ),
    st.sampled_from([0, 0.3, 0.5, 0.9]),
)
def test_find_gene_pairs_equals_a_loop_over_each_sample(db, calls, min_score):
    scores = ALL_PAIRS.set_index(["gene_a", "gene_b"])["score"]
    expected = []
    for sample in ("1.1", "1.10"):
        genes = {gene.replace("park2", "PRKN") for carrier, gene in calls if carrier == sample} - {"NOPE"}
        expected += [
            [sample, *pair, scores[pair]]
            for pair in combinations(sorted(genes), 2)
            if scores[pair] >= min_score
        ]
    variants = pd.DataFrame(calls, columns=["Sample", "Gene"])
    actual = db.sql(
        "FROM find_gene_pairs(v, min_score := $s) ORDER BY ALL", v=variants, parameters={"s": min_score}
    )
    assert actual.to_numpy().tolist() == expected


def test_names_that_would_be_lost_are_reported(db, caplog):
    db.sql("SELECT count(*) FROM v JOIN partners USING (gene)", v=VARIANTS)
    assert "BBS6 for MKKS" in caplog.text
    db.sql("FROM find_gene_pairs(v)", v=VARIANTS)
    assert "NOPE is not a known gene" in caplog.text
    db.sql("FROM t JOIN scores ON gene_a = x AND gene_b = y", t=PAIRS)
    assert "either order" in caplog.text
    with pytest.raises(digenic_db.QueryError, match="no sample"):
        db.sql("FROM find_gene_pairs(v)", v=VARIANTS.assign(sample=None))


def test_resolve_gene_takes_any_expression(db):
    statement = "SELECT resolve_gene(lower(gene) || ' ') AS a, resolve_gene(1001) AS b FROM v ORDER BY depth"
    resolved = db.sql(statement, v=VARIANTS).fillna("")
    assert resolved["a"].tolist() == ["PRKN", "PINK1", "TTN", "", "", "MKKS"]
    assert set(resolved["b"]) == {"BBS1"}


def test_a_statement_comes_from_a_file_with_parameters(cli, db, tmp_path):
    (tmp_path / "q.sql").write_text(
        "-- Partners; é\nFROM partners WHERE gene = $g AND score >= $s ORDER BY score DESC;\n-- End\n"
    )
    process = cli(
        "sql", "--file", tmp_path / "q.sql", "--param", "g=GJB2", "--param", "s=0.9", "--memory-limit", "1GB"
    )
    assert list_scored_pairs(parse_output(process)) == list_scored_pairs(db.partners("GJB2", top=5))


def test_repeated_column_names_are_numbered(db):
    assert db.sql("SELECT a.gene, b.gene FROM v AS a, v AS b", v=VARIANTS).columns.tolist() == [
        "gene",
        "gene_1",
    ]


def test_attach_works_on_a_read_only_database(db, tmp_path):
    with duckdb.connect(tmp_path / "lab.duckdb") as connection:
        connection.from_df(VARIANTS).create("v")
        connection.execute("CREATE TABLE genes AS SELECT 1 AS mine")
    with duckdb.connect(tmp_path / "lab.duckdb", read_only=True) as connection:
        with pytest.raises(digenic_db.InputError, match="`prefix`"):
            db.attach(connection)
        db.attach(db.attach(connection, prefix="d_"), prefix="d_")
        expected_score = db.score("PINK1", "PRKN")
        assert connection.sql("FROM d_find_gene_pairs(v, min_score := 0.9)").fetchall() == [
            ("a", "PINK1", "PRKN", expected_score)
        ]
        statement = (
            "SELECT d_get_pair_score('park2', 'PINK1'), d_resolve_gene('cx26'), count(*) FROM d_scores, genes"
        )
        assert connection.sql(statement).fetchall() == [(expected_score, "GJB2", len(ALL_PAIRS))]
