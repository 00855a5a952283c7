import io
import resource
import signal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import digenic_db
from digenic_db._query import Rows

READERS = {
    ".tsv": lambda path: pd.read_csv(path, sep="\t"),
    ".csv.gz": pd.read_csv,
    ".json": lambda path: pd.read_json(path, precise_float=True),
    ".parquet": pd.read_parquet,
    ".xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
}


@pytest.mark.parametrize("suffix", READERS)
def test_every_format_holds_the_same_rows(db, tmp_path, suffix):
    digenic_db.write(db.query_rows("score >= 0"), tmp_path / f"a{suffix}")
    pd.testing.assert_frame_equal(
        READERS[suffix](tmp_path / f"a{suffix}"), db.query("score >= 0"), check_dtype=False
    )
    digenic_db.write(db.query_rows("false"), tmp_path / f"b{suffix}")
    assert READERS[suffix](tmp_path / f"b{suffix}").empty


@given(st.lists(st.text('ab,;\t"\n é', max_size=6), min_size=1, max_size=5))
def test_text_survives_tsv(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "text.tsv"
    frame = pd.DataFrame({'a "b"': texts, "n": np.arange(len(texts))})
    digenic_db.write(frame, path)
    pd.testing.assert_frame_equal(pd.read_csv(path, sep="\t", na_filter=False), frame)


@given(st.lists(st.text('a1=@+-(,\t" \xa0\n.', max_size=5) | st.none(), min_size=1, max_size=6))
def test_columns_are_escaped_as_single_cells_are(tmp_path_factory, texts):
    by_column, by_cell = (tmp_path_factory.getbasetemp() / name for name in ("column.csv", "cell.csv"))
    digenic_db.write(pd.DataFrame({"a": texts, "b": "x"}, dtype=str), by_column)
    digenic_db.write(Rows.from_text(["a", "b"], [(text, "x") for text in texts]), by_cell)
    assert by_column.read_bytes() == by_cell.read_bytes()


def test_formulas_stay_text_in_spreadsheets(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "+cmd", "-2", "+/-", "http://x"]
    frame = pd.DataFrame({"=head": texts})
    digenic_db.write(frame, tmp_path / "a.xlsx")
    column = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in column] == [(text, "s") for text in ["=head", *texts]]
    digenic_db.write(frame, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split() == ["'=head", "'=1+1", "'@SUM(A1)", "'+cmd", *texts[3:]]


def test_a_table_shows_the_first_rows_and_the_total(cli):
    assert "First 40 of 1,770 rows" in cli("query", "score >= 0", "--format", "table").stdout
    assert "[bold]x" in cli("sql", "SELECT '[bold]x' AS a", "--format", "table").stdout


def test_too_many_rows_for_excel_are_refused(db, tmp_path):
    with pytest.raises(digenic_db.InputError, match="do not fit"):
        digenic_db.write(db.sql_rows("FROM range(1100000)"), tmp_path / "a.xlsx")


def test_a_failure_leaves_the_old_file_and_nothing_else(cli, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    late = "SELECT if(range < 300000, 1, error('late')) FROM range(400000)"
    for name in ("a.tsv", "a.parquet", "a.xlsx"):
        (path := tmp_path / name).write_text("old")
        assert (
            "File too large" in cli("query", "true", "-o", path, ok=False, preexec_fn=limit_file_size).stderr
        )
        assert "late" in cli("sql", late, "-o", path, ok=False).stderr
        assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
        path.unlink()
    assert "Cannot write" in cli("query", "-o", tmp_path / "absent" / "a.tsv", ok=False).stderr


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "a.tsv").touch(0o600)
    digenic_db.write(pd.read_csv(io.StringIO("a\n1\n")), path)
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "a\n1\n")
