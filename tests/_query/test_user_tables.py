import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import digenic_db

VARIANTS = pd.DataFrame(
    {"sample": ["007", "007", "7"], "gene": ["BBS1", "BBS2", "TTN"], "depth": [10, 20, 30]}
)
SUMMARY = "SELECT sample, sum(depth)::INTEGER AS depth FROM v GROUP BY ALL ORDER BY ALL"
EXPECTED_SUMMARY = [["007", 30], ["7", 30]]


def run_on_text(db, tmp_path, statement, text):
    (tmp_path / "v.tsv").write_text(text.replace(" ", "\t"))
    return db.sql_rows(statement, {"v": tmp_path / "v.tsv"}).head(100)[1]


@pytest.mark.parametrize("name", ["v.csv", "v.tsv.gz", "v[1].parquet", "v.xlsx"])
def test_a_table_comes_from_any_file(db, tmp_path, name):
    digenic_db.write(VARIANTS, tmp_path / name)
    assert db.sql(SUMMARY, v=tmp_path / name).to_numpy().tolist() == EXPECTED_SUMMARY


@pytest.mark.parametrize(
    "convert", [pa.table, pl.from_pandas, lambda frame: pl.from_pandas(frame).lazy(), duckdb.from_df]
)
def test_a_table_comes_from_memory(db, convert):
    assert db.sql(SUMMARY, v=convert(VARIANTS)).to_numpy().tolist() == EXPECTED_SUMMARY


def test_a_table_comes_from_a_database_which_is_not_changed(db, tmp_path):
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.from_df(VARIANTS).create("calls")
        connection.execute("CREATE TABLE other (x INTEGER)")
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        for table in ("calls", "other"):
            VARIANTS.to_sql(table, connection, index=False)
    for path in list(tmp_path.iterdir()):
        content = path.read_bytes()
        assert db.sql(SUMMARY, v=f"{path}:calls").to_numpy().tolist() == EXPECTED_SUMMARY
        with pytest.raises(digenic_db.InputError, match="calls, other"):
            db.sql(SUMMARY, v=path)
        assert path.read_bytes() == content


def test_a_table_comes_from_many_files(db, tmp_path):
    (tmp_path / "a.tsv").write_text("gene\tdepth\nBBS1\t10\n")
    (tmp_path / "b.tsv").write_text("Our calls\nDepth,Gene\n2.5,TTN\n")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    for source in (tmp_path, tmp_path / "*.tsv"):
        table = db.sql("SELECT parse_filename(filename), gene, depth FROM v", v=source)
        assert table.to_numpy().tolist() == [["a.tsv", "BBS1", 10], ["b.tsv", "TTN", 2.5]]


def test_partitioned_parquet_is_read_only_where_needed(db, tmp_path):
    VARIANTS.to_parquet(tmp_path / "v", partition_cols=["sample"])
    assert db.sql(SUMMARY, v=tmp_path / "v").to_numpy().tolist() == EXPECTED_SUMMARY
    next((tmp_path / "v" / "sample=7").iterdir()).write_bytes(b"unreadable")
    assert db.sql("SELECT count(*) FROM v WHERE sample = '007'", v=tmp_path / "v").iat[0, 0] == 2


@pytest.mark.parametrize(
    ("statement", "text", "expected"),
    [
        ("SELECT count(*) FROM v LIMIT 10", "who chrom\nP1 11\nP2 10\nP3 2\n", [(3,)]),
        ("SELECT sample FROM v", "sample x\n1.1 a\n2 b\n", [("1.1",), ("2",)]),
        ("SELECT code FROM v", "code x\n1.1 a\n1.10 b\n", [("1.1",), ("1.10",)]),
        ("SELECT af FROM v", "af x\n0 a\n0.0 b\n1e-3 c\n", [(0,), (0,), (0.001,)]),
        ("SELECT AD FROM v", "AD x\n12,1 a\n30,0 b\n", [("12,1",), ("30,0",)]),
        ("SELECT reads FROM v", "reads x\n12,10 a\n30,4 b\n", [("12,10",), ("30,4",)]),
        ("SELECT af FROM v", "af x\n0,5 a\n0,025 b\n", [(0.5,), (0.025,)]),
        ("SELECT x FROM v WHERE rsid IS NULL", "rsid x\n. a\nrs1 b\nNA c\n", [("a",), ("c",)]),
        ("SELECT strand, alt FROM v", "strand alt\n- -\n", [("-", "-")]),
        ("SELECT count(*) FROM v WHERE coalesce(af, 0) < 0.01", "af x\nNA a\n. b\n", [(2,)]),
        ("SELECT max(cadd) FROM v", "cadd x\n9.5 a\n25 b\n#VALUE! c\n", [(25,)]),
        ("SELECT max(TRY_CAST(n AS DOUBLE)) FROM v", "n x\n9 a\n<5 b\n31 c\n", [(31,)]),
        ("SELECT count(*) FROM v WHERE chrom IN ('X', '11')", "chrom pos\n11 5\n13 6\n", [(1,)]),
    ],
)
def test_typing_a_column_keeps_its_meaning(db, tmp_path, statement, text, expected):
    assert run_on_text(db, tmp_path, statement, text) == expected


@pytest.mark.parametrize("value", ["1,250", "failed", "<5"])
@pytest.mark.parametrize("statement", ["SELECT max(n) FROM v", "FROM v ORDER BY n", "FROM v WHERE n > 5"])
def test_numbers_are_never_compared_as_text(db, tmp_path, statement, value):
    with pytest.raises(digenic_db.QueryError, match=value):
        run_on_text(db, tmp_path, statement, f"n x\n9 a\n{value} b\n31 c\n")
