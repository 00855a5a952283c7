import json

import pandas as pd
import pytest

import digenic_db


def test_annotate_keeps_every_row_and_column(cli, db, tmp_path):
    (tmp_path / "in.csv").write_text(
        "id,Gene 1,Gene 2,score\n007,BBS2,bbs1,9\n2,NOPE,TTN,8\n3,PARK2,PINK1,\n4,,TTN,\n"
    )
    rows = json.loads(cli("annotate", tmp_path / "in.csv", "--format", "json").stdout)
    assert list(rows[0]) == ["id", "Gene 1", "Gene 2", "input_score", "score", "note"]
    assert [row["id"] for row in rows] == ["007", "2", "3", "4"]
    assert [row["input_score"] for row in rows] == [9, 8, None, None]
    assert [row["score"] for row in rows] == [db.score("BBS1", "BBS2"), None, db.score("PRKN", "PINK1"), None]
    assert [row["note"][:13] for row in rows] == ["", "NOPE is not a", "PARK2 is a pr", "a gene name i"]


def test_numbers_stay_numbers_and_text_stays_as_written(cli, tmp_path):
    (tmp_path / "in.tsv").write_text(
        "gene_a\tgene_b\tp\tremark\nBBS1\tBBS2\t1.0E-3\tNone\n1001\tTTN\tNA\tx\n"
    )
    assert "\t1.0E-3\tNone\t" in cli("annotate", tmp_path / "in.tsv").stdout
    cli("annotate", tmp_path / "in.tsv", "-o", tmp_path / "a.xlsx")
    cli("annotate", tmp_path / "a.xlsx", "-o", tmp_path / "a.parquet")
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert table["p"].fillna(-1).tolist() == [0.001, -1]
    assert table[["gene_a", "remark"]].to_numpy().tolist() == [["BBS1", "None"], ["1001", "x"]]


@pytest.mark.parametrize(
    "text", ["BBS1\tBBS2\nTTN\tTP53\n", "n,x,y\n1,BBS1,BBS2\n2,TTN,TP53\n", "one two\nBBS1 BBS2\nTTN TP53\n"]
)
def test_annotate_finds_the_genes_without_standard_names(db, tmp_path, text):
    (tmp_path / "in.txt").write_text(text)
    assert db.annotate(tmp_path / "in.txt")["score"].tolist() == [
        db.score("BBS1", "BBS2"),
        db.score("TTN", "TP53"),
    ]


def test_annotate_does_not_guess_among_three_gene_columns(db):
    table = pd.DataFrame({"x": ["BBS1"], "y": ["BBS2"], "z": ["TTN"]})
    with pytest.raises(digenic_db.InputError, match="`columns`"):
        db.annotate(table)
    assert db.annotate(table, columns=["x", "z"])["score"][0] == db.score("BBS1", "TTN")


@pytest.mark.parametrize("preamble", ["Our pairs\n", "##made by a tool\n", "gene_a\n"])
def test_a_result_replaces_its_input_only_if_nothing_is_lost(db, tmp_path, preamble):
    path = tmp_path / "in.tsv"
    body = "gene_a\tgene_b\nBBS1\tBBS2\nTTN\tTP53\n"
    path.write_text(preamble + body)
    with pytest.raises(digenic_db.InputError, match="would be lost"):
        digenic_db.write(db.annotate(path), path)
    assert path.read_text() == preamble + body
    path.write_text(body)
    with pytest.raises(digenic_db.InputError, match="would be lost"):
        digenic_db.write(db.sql("FROM t LIMIT 1", t=path), path)
    digenic_db.write(db.annotate(path), path)
    assert pd.read_csv(path, sep="\t").shape == (2, 4)
