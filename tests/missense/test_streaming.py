"""A file that is scored in batches gives the same output as one that is read whole."""

import pandas as pd
import pytest

import digenic_db
from digenic_db import InputError, missense
from tests.missense import synthetic_variants
from tests.synthetic_release import SYMBOLS

TABLE = synthetic_variants.create_variants(400, SYMBOLS).assign(
    late_decimals=[*map(str, range(399)), "0.5"],
    late_text=[*map(str, range(399)), "high"],
    late_values=[*[""] * 300, *map(str, range(100))],
    comment=['a "quoted",\nmultiline field', "plain"] * 200,
    missense_note="mine",
)


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    monkeypatch.setattr("digenic_db._io.table_batches.BATCH_CHARACTERS", 12_000)
    monkeypatch.setattr("digenic_db._io.table_batches.PARQUET_BATCH_ROWS", 150)


@pytest.mark.parametrize(
    ("input_name", "output_name"),
    [("in.csv", "out.tsv"), ("in.csv", "out.parquet"), ("in.parquet", "out.parquet")],
)
def test_batches_equal_the_whole_table(db, tmp_path, caplog, input_name, output_name):
    (tmp_path / "in.csv").write_text("A title\n\n" + TABLE.to_csv(index=False) + ",,,\n")
    TABLE.to_parquet(tmp_path / "in.parquet")
    as_text = output_name.endswith("tsv")
    outputs, messages = [], []
    for function in (missense.predict, missense.predict_rows):
        caplog.clear()
        rows = function(tmp_path / input_name, as_text=as_text, db=db)
        digenic_db.write(rows, tmp_path / output_name)
        outputs.append((pd.read_table if as_text else pd.read_parquet)(tmp_path / output_name))
        messages.append(sorted(caplog.messages))
    assert len(list(rows.batches())) > 3
    assert len(outputs[0]) == 400 and outputs[0]["pos"].dtype.kind == "i"
    pd.testing.assert_frame_equal(*outputs)
    assert messages[0] == messages[1]
    assert rows.head(2)[2] == 400


def test_an_error_in_a_late_batch_locates_the_row_and_leaves_no_file(db, tmp_path):
    TABLE.assign(sift=[*TABLE["sift"][:-1], 7]).to_csv(tmp_path / "in.csv", index=False)
    with pytest.raises(InputError, match=r"sift holds 7.0 in data row \d+.*counted from data row 3\d\d"):
        digenic_db.write(missense.predict_rows(tmp_path / "in.csv", db=db), tmp_path / "out.tsv")
    assert not (tmp_path / "out.tsv").exists()
