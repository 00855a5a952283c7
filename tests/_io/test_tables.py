import csv
import gzip
import io
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digenic_db import InputError
from digenic_db._genomics import read_plink_columns
from digenic_db._io import find_column, parse_numbers, read_list, read_rows, read_table

ROWS = [["id", "gene", "note"], ["007", "BBS1", "a, b; c"], ["8", "NA", ""], ["9", "TTN", 'said "é"']]


def format_rows(rows, separator=",", ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue()


def list_rows(frame):
    return [list(frame.columns), *frame.to_numpy().tolist()]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.txt"


@settings(max_examples=120)
@given(
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from([[], [["Results"]], [["Our results, May 2026", "", ""], []], [["# made by a tool"]]]),
    st.sampled_from([[], [[]], [["", "", ""]]]),
    st.booleans(),
)
def test_however_it_was_saved_a_table_reads_the_same(path, separator, ending, bom, title, gap, trailing):
    rows = [[*row, ""] if trailing else row for row in ROWS]
    path.write_bytes((bom + format_rows(title + rows[:2] + gap + rows[2:] + gap, separator, ending)).encode())
    assert list_rows(read_table(path, expect=["gene"])) == ROWS


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.text('ab1 ,;"é', max_size=4), min_size=2, max_size=3), max_size=5),
    st.sampled_from(",;\t"),
)
def test_even_and_ragged_tables_read_as_the_csv_module_wrote_them(path, rows, separator):
    rows = [["id", "gene", "note"], ["1", "2", "3"], *rows]
    path.write_text(format_rows(rows, separator), encoding="utf-8")
    trimmed = [[cell.strip() for cell in [*row, ""][:3]] for row in rows]
    assert list_rows(read_table(path, expect=rows[0])) == list(filter(any, trimmed))


@pytest.mark.parametrize("separator", ",\t")
def test_a_row_may_hold_every_gene(path, separator):
    rows = [[f"GENE{index}" for index in range(20_000)], ["1.25"] * 20_000]
    path.write_text(format_rows(rows, separator))
    assert read_rows(path) == rows
    assert list_rows(read_table(path)) == rows


def test_r_leaves_its_row_names_out_of_the_header(path):
    path.write_text('"x"\t"y"\n"BBS1"\t1\t2\n"TTN"\t3\t4\n')
    assert list_rows(read_table(path)) == [["column_1", "x", "y"], ["BBS1", "1", "2"], ["TTN", "3", "4"]]


def test_annovars_short_header_is_not_taken_for_rs(path, tmp_path):
    rows = [["Chr", "Func.refGene", "AF", "AF", "Otherinfo"], ["1", "exonic", "0.1", "0.2", "het", "50"]]
    path.write_text(format_rows(rows, "\t"))
    pd.DataFrame([[*rows[0], ""], rows[1]]).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    for source in (path, tmp_path / "a.xlsx"):
        assert list_rows(read_table(source)) == [[*rows[0][:3], "AF_2", "Otherinfo", "Otherinfo+0"], rows[1]]


def test_annovars_last_name_may_head_most_of_the_columns(path):
    path.write_text(
        format_rows([["Chr", "Func.refGene", "Otherinfo"], *[["1", "exonic", *"1" * 12]] * 3], "\t")
    )
    assert read_table(path).shape == (3, 14)


@pytest.mark.parametrize(
    "limit",
    [
        "_io.delimited.MAX_LINE_BYTES",
        "_io.table_layout.MAX_ROWS",
        "_io.table_layout.MAX_COLUMNS",
        "_io.table_layout.MAX_CELLS",
    ],
)
def test_tables_past_a_limit_of_shape_are_refused(path, monkeypatch, limit):
    monkeypatch.setattr(f"digenic_db.{limit}", 2)
    path.write_text(format_rows(ROWS))
    with pytest.raises(InputError, match="over the limit"):
        read_table(path)


def test_other_formats_read_the_same(tmp_path):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.XLSX", index=False, startrow=2, startcol=1, engine="xlsxwriter")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(format_rows(ROWS).encode()))
    for path in tmp_path.iterdir():
        assert list_rows(read_table(path)) == ROWS, path


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        ("a\tb\n1\t2\n".encode("utf-16"), "UTF-8"),
        (b"a,b\n\xe9,2\n", "UTF-8"),
        (b"a,a\n1,2\n", "more than one column"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "more fields"),
        (b"a,b\n" + b"1,2\n" * 200 + b"3,4,5\n", "line 202"),
        (b'a\tb\n"1\t2\n3\t4\n5"\t6\n', "quote"),
        (b'a,b\n1,2\n"3,4\n5,6\n', "quote"),
        (b'a,b\n1,2\n3,"4\n5,6\n', "quote"),
        (b'a,b\n1,2\n3,"4', "quote"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_table_is_named(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(path)


def test_a_file_past_the_limit_is_refused_even_when_packed_small(tmp_path, monkeypatch):
    monkeypatch.setattr("digenic_db._io.delimited.MAX_BYTES", 1000)
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(b"a\tb\n" * 1000))
    with pytest.raises(InputError, match="over the limit"):
        read_table(tmp_path / "a.tsv.gz")


@settings(max_examples=300)
@given(st.text('ab1 ,;\t|"\n\r#=\ufeff\xa0\x0b', max_size=40))
def test_any_text_is_read_without_invention_or_gets_a_clear_error(path, text):
    path.write_bytes(text.encode())
    for read_fields in (
        lambda: read_table(path, header=False, expect=["a"]).to_numpy().ravel(),
        lambda: [field for row in read_rows(path) for field in row],
        lambda: read_list(path),
        lambda: read_plink_columns(path, (1, 2, 3)).to_numpy().ravel(),
    ):
        try:
            assert Counter(filter(str.isalnum, "".join(read_fields()))) <= Counter(text)
        except InputError as error:
            assert path.name in str(error)


@given(
    st.lists(
        st.lists(st.text("AB1.-", min_size=1, max_size=4), min_size=3, max_size=3), min_size=1, max_size=6
    ),
    st.text(" \t", min_size=1, max_size=3),
    st.sampled_from(["", " "]),
)
def test_blank_separated_rows_read_as_str_split_gives_them(path, rows, separator, margin):
    path.write_text("".join(f"{margin}{separator.join(row)}{margin}\n" for row in rows))
    assert read_plink_columns(path, (3,)).to_numpy().tolist() == rows


def test_a_numbered_case_is_no_comment(path, caplog):
    path.write_text("Case\tGene\n#1\tBBS1\nA2\tBBS2\n#old\tTTN\n")
    assert read_list(path) == ["BBS1", "BBS2"]
    assert "TTN" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "BBS1\nTTN\n\nBBS1\nGJB2",
        "\ufeffBBS1, TTN; GJB2\r\n",
        "# Gene list\nBBS1 TTN\nGJB2  # from mother\n",
        "Candidates for patient 12\nBBS1\nTTN\nGJB2\n",
        'Our panel\n"Gene Symbol"\n"BBS1"\n"TTN"\n"GJB2"\n',
        "rank;GENE;note\n1;BBS1;for\n2;TTN;\n3;GJB2;12\n",
        'gene,note\nBBS1,"like\nBBS2"\nTTN,\nGJB2,\n',
    ],
)
def test_gene_lists(path, text):
    path.write_text(text, encoding="utf-8")
    assert read_list(path) == ["BBS1", "TTN", "GJB2"]


def test_counts_beside_genes_are_not_read_as_entrez_ids(path):
    path.write_text("BBS1\t12\nTTN\t7\n")
    with pytest.raises(InputError, match="several columns"):
        read_list(path)


def test_numbers():
    np.testing.assert_array_equal(
        parse_numbers(pd.Series(["0,5", " 1,250", "NA", "-1e-3"])), [0.5, 1.25, np.nan, -0.001]
    )
    for column, message in (
        (["1,250", "7"], "decimal mark"),
        (["1.5", "0,5"], "decimal mark"),
        (["1", "x"], "row 2"),
    ):
        with pytest.raises(InputError, match=message):
            parse_numbers(pd.Series(column))


def test_columns_are_found_in_any_spelling_unless_two_fit():
    assert find_column(pd.DataFrame(columns=["#Gene A"]), "gene_a") == "#Gene A"
    with pytest.raises(InputError, match="could both be"):
        find_column(pd.DataFrame(columns=["Gene A", "GENE-A"]), "gene_a")


def test_a_parquet_file_is_judged_by_what_it_unpacks_to(db, tmp_path, monkeypatch):
    pd.DataFrame({"gene_a": ["BBS1"] * 3, "gene_b": "BBS2"}).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr("digenic_db._io.table_layout.MAX_CELLS", 5)
    with pytest.raises(InputError, match="limit of 5 cells"):
        db.annotate(tmp_path / "a.parquet")
