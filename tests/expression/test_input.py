import contextlib
import gzip
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from digenic_db import InputError, expression
from digenic_db.expression.counts import compute_expressed_mask
from tests.expression import synthetic_data
from tests.synthetic_release import SYMBOLS

MATRIX, SHEET = synthetic_data.create_study(SYMBOLS, 10, 10, prefix="0")
PROBES = pd.DataFrame({"ID": [str(1001 + n) for n in range(len(SYMBOLS))][::-1], "Gene Symbol": SYMBOLS})
BY_PROBE = MATRIX.set_axis(pd.Index(PROBES["ID"], name="ID_REF")).to_csv(sep="\t", quoting=2)
SERIES = f'!Series_title\t"x"\n\n!series_matrix_table_begin\n{BY_PROBE}!series_matrix_table_end\n'
DESCRIBED = MATRIX.rename_axis("Name").assign(Description="na").iloc[:, [-1, *range(20)]].to_csv(sep="\t")
HEADER, _, BODY = DESCRIBED.partition("\n")
FILES = {
    "plain.tsv": MATRIX.to_csv(sep="\t"),
    "with_total.csv": pd.concat([MATRIX, MATRIX.sum().to_frame("Total").T]).to_csv(),
    "no_corner.csv": MATRIX.rename_axis(None).to_csv(),
    "from_r.tsv": MATRIX.add_prefix("X").to_csv(sep="\t", index_label=False),
    "from_excel.csv": "\ufeffMy study\n\n" + MATRIX.rename(columns=int).to_csv(sep=";", decimal=","),
    "shuffled.csv": MATRIX.iloc[::-1, ::-1].rename(index={"SEPTIN2": "2-Sep", "PRKN": "park2"}).to_csv(),
    "transposed.tsv": MATRIX.T.rename_axis("sample").assign(condition="x").to_csv(sep="\t"),
    "old.gct": f"#1.2\n60\t20\n{DESCRIBED}",
    "new.gct": f"#1.3\n60\t20\t1\t1\n{HEADER}\ntissue\tna" + "\tbrain" * 20 + f"\n{BODY}",
}


@pytest.fixture(scope="module")
def read_data(db):
    return lambda matrix, sheet=SHEET, **options: expression.read_expression(matrix, sheet, db=db, **options)


def assert_clean(data):
    pd.testing.assert_frame_equal(data.values, MATRIX.apply(stats.zscore), check_names=False)
    assert data.is_case.tolist() == [True] * 10 + [False] * 10


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same(read_data, tmp_path, name):
    (tmp_path / name).write_text(FILES[name], encoding="utf-8")
    assert_clean(read_data(tmp_path / name, SHEET[::-1]))


def test_parquet_and_excel(read_data, tmp_path):
    MATRIX.to_parquet(tmp_path / "m.parquet")
    MATRIX.to_excel(tmp_path / "m.xlsx")
    assert_clean(read_data(tmp_path / "m.parquet"))
    assert_clean(read_data(tmp_path / "m.xlsx"))


def test_series_matrix_with_a_probe_map(read_data, tmp_path):
    path = tmp_path / "GSE1_series_matrix.txt.gz"
    path.write_bytes(gzip.compress(SERIES.encode()))
    platform = "#ID = probe\n#Gene Symbol = symbol\n" + PROBES.assign(GB_ACC="x").to_csv(
        sep="\t", index=False
    )
    (tmp_path / "GPL1.txt").write_text(platform)
    assert_clean(read_data(path, probes=tmp_path / "GPL1.txt"))
    assert "BBS1" not in read_data(path, probes=PROBES.replace("BBS1", "BBS1 /// TTN")).genes
    with pytest.raises(InputError, match="numbered probes"):
        read_data(path)


@pytest.mark.parametrize("text", [SERIES, FILES["old.gct"]])
def test_a_file_that_is_cut_off_is_refused(read_data, tmp_path, text):
    (tmp_path / "cut.txt").write_text("\n".join(text.splitlines()[:40]))
    with pytest.raises(InputError, match="cut off"):
        read_data(tmp_path / "cut.txt", probes=PROBES)


@given(
    text=st.sampled_from([SERIES, FILES["new.gct"], FILES["transposed.tsv"]]),
    start=st.integers(0, 300),
    length=st.integers(0, 9000),
    insert=st.text('\t\n"!#19e.-a', max_size=4),
)
def test_damaged_files_give_data_or_a_clear_error(read_data, tmp_path_factory, text, start, length, insert):
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    probes = PROBES if text is SERIES else ()
    path.write_text(text[:start] + insert + text[start + length :])
    with contextlib.suppress(InputError):
        assert np.isfinite(read_data(path, probes=probes).values.to_numpy()).all()
    # Damage to one gene's name must be read, and must leave the other genes' values unchanged.
    name = PROBES["ID"][5] if text is SERIES else SYMBOLS[5]
    path.write_text(re.sub(rf"\b{name}\b", f"x{start}x", text))
    actual = read_data(path, probes=probes, zscore="none").values.drop(index=f"x{start}x", errors="ignore")
    pd.testing.assert_frame_equal(actual, MATRIX.drop(index=SYMBOLS[5]), check_names=False)


def test_gaps_repeats_and_constant_genes_are_handled_and_named(read_data, caplog):
    matrix = pd.concat([MATRIX.loc[["TTN"]] - 3, MATRIX])
    matrix.loc["BBS1"] = 5.0
    matrix.loc["BBS2", matrix.columns[:5]] = np.nan
    matrix.loc["BBS4", "0000"] = np.nan
    values = read_data(matrix, zscore="none").values
    assert set(SYMBOLS) - set(values.index) == {"BBS1", "BBS2"}
    assert values.loc["TTN"].equals(MATRIX.loc["TTN"])
    assert values.loc["BBS4", "0000"] == pytest.approx(MATRIX.loc["BBS4"].iloc[1:10].mean())
    for message in ("constant: BBS1", "values: BBS2", "highest is used: TTN", "Filled 1 missing"):
        assert message in caplog.text


def test_genes_constant_in_one_condition_do_not_correlate_there(read_data):
    matrix = MATRIX.copy()
    matrix.iloc[:2, 10:] = 0
    row = expression.features(read_data(matrix), [SYMBOLS[:2]]).iloc[0]
    assert row[["PCCA_L0_B_L0", "MIA_L0_B_L0", "SDA_L0", "WTA_L0_B_L0"]].tolist() == pytest.approx([0] * 4)


def test_counts_are_put_on_a_log_scale(read_data):
    assert_clean(read_data(2**MATRIX - 1))


@pytest.mark.parametrize("zscore", ["samples", "genes"])
def test_merging_removes_the_batch_effect(read_data, zscore):
    (first, sheet), (second, other_sheet) = (
        synthetic_data.create_study(SYMBOLS),
        synthetic_data.create_study(SYMBOLS, seed=1, prefix="T"),
    )
    second.loc[["BBS1", "TTN"]] += 6
    data = read_data([first, second.drop(index="TP53")], [sheet, other_sheet], zscore=zscore)
    assert data.values.shape == (59, 108)
    assert abs(expression.features(data, [("BBS1", "TTN")])["PCCA_L0_B_L0"].item()) < 0.3
    with pytest.raises(InputError, match="more than one matrix"):
        read_data([first, first], sheet)


def test_near_duplicate_samples_are_reported(read_data, caplog):
    assert read_data(MATRIX).near_duplicates.empty
    actual = read_data(MATRIX.assign(**{"0015": MATRIX["0002"] + np.linspace(0, 0.1, 60)})).near_duplicates
    assert actual.drop(columns="correlation").to_numpy().tolist() == [["0002", "0015", False]]
    assert "1 of them in opposite conditions" in caplog.text


def test_the_duplicates_of_the_papers_cohort(read_data, shared):
    sheet = pd.read_csv(shared / "expression" / "ad_pfc.samples.tsv", sep="\t")
    actual = read_data(shared / "expression" / "ad_pfc.expr.tsv.gz", sheet).near_duplicates
    listed = sheet.dropna()[["sample", "near_duplicate_of"]].to_numpy()
    assert set(map(frozenset, actual.iloc[:, :2].to_numpy())) == set(map(frozenset, listed))


def test_two_of_several_conditions(read_data):
    sheet = SHEET.assign(stage=["I"] * 6 + ["ii"] * 3 + ["II"] * 3 + ["III"] * 8)
    data = read_data(MATRIX, sheet, condition="Stage", case="II", control="i")
    assert data.is_case.tolist() == [False] * 6 + [True] * 6


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.assign(condition=list("abcd") * 5), "Choose two with `case`"),
        (SHEET.assign(sample="other" + SHEET["sample"]), "none of the sheet's samples"),
        (pd.concat([SHEET, SHEET[:1].assign(condition="control")]), "two conditions for 0000"),
        (SHEET[8:], "at least 3 samples"),
        (SHEET.rename(columns={"condition": "lineage"}).assign(age=1), "Give `condition`"),
    ],
)
def test_doubtful_sheets_are_named(read_data, sheet, message):
    with pytest.raises(InputError, match=message):
        read_data(MATRIX, sheet)


@pytest.mark.parametrize(
    "template", ["{id}|{symbol}", "{symbol}|{entrez}", "{id}.4_{symbol}", "{symbol} ({entrez})"]
)
def test_gene_names_joined_to_ids(read_data, db, template):
    names = [
        template.format(id=row.ensembl_id, symbol=row.symbol, entrez=row.entrez_id)
        for row in db.genes.itertuples()
    ]
    assert_clean(read_data(MATRIX.set_axis(pd.Index(names, name="gene_id"))))


def test_two_symbols_in_one_name_are_neither_gene(read_data):
    genes = read_data(MATRIX.drop(index="TTN").rename(index={"BBS1": "BBS1|TTN"})).genes
    assert {"BBS1", "TTN", "BBS1|TTN"} & set(genes) == {"BBS1|TTN"}


def test_a_platform_table_with_gene_assignment(read_data):
    entry = "NM_1 // {} // a title, with; marks // 1q1 // 5"
    assignments = [
        f"{entry.format(gene)} /// {entry.format('TTN' if gene == 'BBS1' else gene)}" for gene in SYMBOLS
    ]
    platform = PROBES[["ID"]].assign(seqname="chr1", gene_assignment=[*assignments[:-1], "---"])
    genes = read_data(MATRIX.set_axis(pd.Index(PROBES["ID"], name="ID_REF")), probes=platform).genes
    assert set(SYMBOLS) - set(genes) == {"BBS1", SYMBOLS[-1]} and len(genes) == 58


def test_conditions_and_covariates_from_a_series_matrix_header(read_data, tmp_path):
    states = [f"disease state: {condition}" for condition in SHEET["condition"]]
    ages = [f"Age: {age}" for age in range(20)]
    states[3], ages[3] = ages[3], states[3]  # GEO does not keep a characteristic on one line.
    rows = [
        ["!Sample_geo_accession", *SHEET["sample"]],
        *(["!Sample_characteristics_ch1", *row] for row in (states, ages)),
    ]
    header = "".join("\t".join([row[0], *(f'"{field}"' for field in row[1:])]) + "\n" for row in rows)
    (tmp_path / "series.txt").write_text(SERIES.replace("\n\n", f"\n\n{header}"))
    data = read_data(tmp_path / "series.txt", (), probes=PROBES)
    assert_clean(data)
    assert data.annotations["age"].tolist() == list(map(str, range(20)))
    with pytest.raises(InputError, match="Give `samples`"):
        read_data(MATRIX, ())


def sample_counts(sample_count):
    rng = np.random.default_rng(sample_count)
    return rng.poisson(rng.lognormal(2.5, 2, (300, 1)) * rng.uniform(0.3, 3, sample_count))


def test_low_counts_are_filtered_and_depth_is_removed(read_data):
    counts = pd.DataFrame(sample_counts(20), [f"G{index}x" for index in range(300)], MATRIX.columns)
    values = read_data(counts, zscore="genes").values
    means = counts.mean(axis=1)
    assert set(means.index[means > 25]) < set(values.index) < set(means.index[means > 5])
    assert values.mean().std() < 0.3  # It is near 0.9 without the correction.
    assert len(read_data(counts, filter_counts=False).genes) == (counts.std(axis=1) > 0).sum()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with edgeR")
@pytest.mark.parametrize(("sample_count", "case_count"), [(9, 4), (60, 25)])
def test_the_filter_equals_edgers(tmp_path, sample_count, case_count):
    counts = sample_counts(sample_count)
    np.savetxt(tmp_path / "counts.txt", counts)
    script = f"""if (!requireNamespace("edgeR", quietly = TRUE)) quit(status = 9)
        group <- seq_len({sample_count}) <= {case_count}
        cat(which(edgeR::filterByExpr(as.matrix(read.table("counts.txt")), group = group)) - 1)"""
    result = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True)
    if result.returncode == 9:
        pytest.skip("needs edgeR")
    actual = np.flatnonzero(compute_expressed_mask(counts, np.arange(sample_count) < case_count))
    assert actual.tolist() == list(map(int, result.stdout.split()))
