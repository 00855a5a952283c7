import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from digenic_db import InputError, missense
from tests.missense import synthetic_variants
from tests.synthetic_release import SYMBOLS

SHORT = synthetic_variants.create_variants(150, SYMBOLS[:8], seed=2)
RANKS, RAW = SHORT.rename(columns=synthetic_variants.RANK_COLUMNS), synthetic_variants.convert_to_raw(SHORT)


@pytest.fixture
def predict_scores(db):
    return lambda table, model=None: missense.predict(table, model, db=db)["missense_score"].to_numpy()


@pytest.mark.parametrize(
    "table",
    [
        RANKS.rename(columns={"gene": "genename"}),
        RANKS.rename(columns={"MutationAssessor_rankscore": "MutationAssessor_score_rankscore"}),
        RANKS.rename(columns=lambda name: f"dbNSFP_{name}".replace("+", "_") if "rank" in name else name),
        RANKS.rename(columns=str.upper),
        RANKS.join(RAW.iloc[:, 6:]),
        RANKS.assign(gene=".;" + RANKS["gene"].str.lower() + ";nosuchgene"),
    ],
)
def test_column_names_of_each_annotator(predict_scores, table):
    assert predict_scores(table) == pytest.approx(predict_scores(SHORT))


def test_a_file_as_a_spreadsheet_saves_it(predict_scores, tmp_path):
    text = RANKS.to_csv(sep=";", decimal=",", index=False, na_rep=".")
    (tmp_path / "variants.csv").write_text("My variants\n\n" + text, encoding="utf-8-sig")
    assert predict_scores(tmp_path / "variants.csv") == pytest.approx(predict_scores(SHORT))


def test_annovars_repeated_names_and_unnamed_cells(predict_scores, tmp_path):
    table = RANKS.assign(
        **{"Func.refGene": "exonic", "AF": 0, "AF2": 0, "Otherinfo": "het", "x": 30, "y": 12}
    )
    text = table.to_csv(sep="\t", index=False, na_rep=".").replace("AF2\tOtherinfo\tx\ty", "AF\tOtherinfo")
    (tmp_path / "multianno.txt").write_text(text)
    assert predict_scores(tmp_path / "multianno.txt") == pytest.approx(predict_scores(SHORT))


def test_raw_scores_are_flipped(predict_scores, db):
    assert predict_scores(RAW, missense.train(RAW, db=db)) == pytest.approx(
        predict_scores(SHORT, missense.train(SHORT, db=db)), abs=1e-4
    )


@pytest.mark.parametrize("mark", [";", "&", ",", r"\x3b"])
def test_the_worst_transcript_counts(predict_scores, db, mark):
    model = missense.train(RAW, db=db)
    listed = RAW.assign(
        SIFT_score=f"1.0{mark}.{mark}" + RAW["SIFT_score"].astype(str),
        Polyphen2_HVAR_score=RAW["Polyphen2_HVAR_score"].astype(str) + f"{mark}0",
    )
    assert predict_scores(listed, model) == pytest.approx(predict_scores(RAW, model))


def test_the_other_kind_is_refused(predict_scores, db):
    for table in (RAW, RAW.set_axis(SHORT.columns, axis=1), RAW[:1]):
        with pytest.raises(InputError, match="trained on rank scores, and the table holds raw"):
            predict_scores(table)
    with pytest.raises(InputError, match="trained on raw scores, and the table holds rank"):
        predict_scores(RANKS, missense.train(RAW, db=db))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SHORT[["gene", "sift", "polyphen2"]], "Give `score_kind`"),
        (SHORT.assign(sift=1 - SHORT["sift"]), "sift correlates negatively"),
        (SHORT.assign(sift=-1), "outside the range of a rank sift"),
        (RANKS.assign(LRT_converted_rankscore="D"), "not a number"),
        (SHORT[["gene", "gerp"]], "no SIFT, PolyPhen-2"),
    ],
)
def test_doubtful_tables_are_named(predict_scores, table, message):
    with pytest.raises(InputError, match=message):
        predict_scores(table)


def test_missing_scores_are_marked_and_every_row_kept(db):
    table = (
        SHORT.dropna().iloc[[0, 0, 0, 0]].set_axis([7, 5, 5, 1]).assign(gene=["BBS1"] * 3 + ["nosuchgene"])
    )
    table.iloc[1, table.columns.get_indexer(["lrt", "siphy"])] = np.nan
    table.iloc[2, table.columns.get_indexer(["sift", "polyphen2", "mutationassessor", "provean"])] = np.nan
    result = missense.predict(table, db=db)
    pd.testing.assert_frame_equal(result[table.columns], table)
    whole, estimated, _, geneless = result.to_dict("records")
    assert [note[:18] for note in result["missense_note"]] == [
        "", "missing lrt, siphy", "not scored: no SIF", "gene not known to ",
    ]  # fmt: skip
    assert list(result["missense_score"].isna()) == [False, False, True, False]
    assert estimated["missense_score"] == pytest.approx(whole["missense_score"], abs=0.1)
    assert geneless["missense_score"] == whole["missense_variant_score"]
    assert missense.predict(table[:0], db=db).columns.equals(result.columns)


def test_variant_scores_never_fails_on_other_fields(db):
    expected = missense.predict(RANKS, db=db)["missense_variant_score"]
    assert missense.variant_scores(RANKS.astype(str).fillna(".")) == pytest.approx(expected.to_numpy())
    for table in (RAW, RAW.set_axis(SHORT.columns, axis=1), pd.DataFrame({"SIFT": ["tolerated(0.3)"]})):
        assert np.isnan(missense.variant_scores(table)).all()
    assert missense.score_columns([*RANKS, *RAW]) == list(synthetic_variants.RANK_COLUMNS.values())


def test_veps_extra_column_and_repeated_names(predict_scores, tmp_path):
    pairs = RANKS.rename(columns={"gene": "SYMBOL"}).iloc[:, 4:].drop(columns="label").to_dict("records")
    extra = [";".join(f"{key}={value}" for key, value in row.items() if pd.notna(value)) for row in pairs]
    lines = [f"v{index}\tENSG0\tx\ty\tIMPACT=MODERATE;{text}\n" for index, text in enumerate(extra)]
    (tmp_path / "vep.txt").write_text(
        "## VEP\n#Uploaded_variation\tGene\tMANE\tMANE\tExtra\n" + "".join(lines)
    )
    assert predict_scores(tmp_path / "vep.txt") == pytest.approx(predict_scores(SHORT))


def test_invalid_field_is_a_missing_score(predict_scores):
    actual = predict_scores(RANKS.assign(LRT_converted_rankscore="invalid_field"))
    assert actual == pytest.approx(predict_scores(SHORT.assign(lrt=np.nan)))


def test_revel_is_averaged_in_where_a_row_has_it(db):
    table = RANKS.dropna()[:3].assign(REVEL_score=["0.2;.;0.9", ".", "0"])
    plain, combined = (missense.predict(table, revel=revel, db=db) for revel in (False, True))
    expected = expit((logit(plain["missense_variant_score"]) + logit([0.9, np.nan, 0.001])) / 2)
    expected = expected.fillna(plain["missense_variant_score"]).to_numpy()
    assert combined["missense_variant_score"].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert missense.variant_scores(table) == pytest.approx(expected, abs=1e-5)
    assert combined["missense_note"].tolist() == ["averaged with REVEL", "", "averaged with REVEL"]
    assert list(combined.columns[-3:]) == ["missense_variant_score", "missense_score", "missense_note"]
