import pandas as pd
import pytest

import digenic_db


@pytest.mark.parametrize(
    ("name", "gene"),
    [
        (" c9ORF72\xa0", "C9orf72"),
        ("PARK2", "PRKN"),
        ("cx26", "GJB2"),
        ("TTN", "TTN"),  # Also an alias of another gene here.
        ("hgnc:1", "BBS1"),
        ("ENSG00000000001.12", "BBS1"),
        (1001, "BBS1"),
        ("1001.0", "BBS1"),
        ("2-Sep", "SEPTIN2"),
        ("Sep-02", "SEPTIN2"),
        ("2024-09-02 00:00:00", "SEPTIN2"),
    ],
)
def test_names_resolve(db, name, gene):
    assert db.resolve(name) == gene


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("GBJ2", "Did you mean GJB2"),
        ("SHARED", "GJB2 or GJB6"),
        ("xist", "not a protein-coding gene"),
        ("1-Mar", "MARCHF1 or MTARC1"),
        ("x'); --", "not a known gene"),
        ("", "empty"),
        ("BBS1", "two different genes"),
    ],
)
def test_a_name_without_scores_is_never_zero(db, name, message):
    with pytest.raises(digenic_db.GeneError, match=message):
        db.score("BBS1", name)
    assert db.annotate([("BBS1", name)])["score"].isna().all()
    assert db.sql("SELECT get_pair_score('BBS1', ?) AS score", parameters=[name])["score"].isna().all()


def test_a_missing_value_is_never_a_gene():
    db = digenic_db.open()
    names = ["NA", "NaN", " na ", "nan", "None", "."]
    assert db.sql("SELECT gene FROM gene_names WHERE key IN ('NA', 'NAN') ORDER BY 1")["gene"].tolist() == [
        "SCN11A",
        "XK",
    ]
    assert {resolution.kind for resolution in db.resolve_all(names).values()} == {"empty"}
    assert db.annotate([("VPS13A", name) for name in names])["score"].isna().all()
    assert db.sql("SELECT count(resolve_gene(name)) FROM t", t=pd.DataFrame({"name": names})).iat[0, 0] == 0


def test_a_previous_symbol_is_reported(cli):
    assert "PARK2 is a previous symbol of PRKN" in cli("pair", "PARK2", "PINK1").stderr
