import io
import shlex

import pandas as pd
import pytest

from digenic_db import InputError
from digenic_db.screening import render_report, screen_cases
from tests._variants.inputs import format_record, write_vcf

GENES = {"a.vcf": ["BBS1", "BBS2", "TTN"], "b.vcf": ["PRKN", "PINK1"]}


@pytest.fixture
def sheet(tmp_path):
    for name, genes in GENES.items():
        write_vcf(tmp_path, [format_record(gene, "1/1") for gene in genes], name=name)
    rows = [
        "Case;File;HPO;Sex",
        "007;a.vcf;HP:0000510,Obesity;F",
        "lost;absent.vcf;Obesity;",
        "1.10;b.vcf;Parkinsonism;",
    ]
    (tmp_path / "cases.csv").write_text("\n".join(rows))
    return tmp_path / "cases.csv"


def test_a_bad_case_does_not_stop_the_others(cli, sheet):
    completed = cli("screen", "--cases", sheet, "--show", "verdict", ok=False)
    verdicts = pd.read_csv(io.StringIO(completed.stdout), sep="\t", dtype=str)
    assert list(verdicts)[:3] == ["case", "sample", "verdict"]
    assert verdicts["case"].tolist() == ["007", "1.10"]
    assert "Case lost failed" in completed.stderr and "absent.vcf does not exist" in completed.stderr


def test_each_case_equals_its_own_screen(db, sheet):
    result = screen_cases(db, sheet, top=2)
    alone = db.screen(sheet.parent / "a.vcf", hpo="HP:0000510,Obesity", sex="F", top=2)
    for name in ("verdicts", "genes", "pairs", "variants"):
        assert getattr(result, name).query("case == '007'").drop(columns="case").equals(getattr(alone, name))
    assert list(result.failures) == ["lost"]
    assert 'data-candidate="1.10/kid/PINK1/PRKN"' in render_report(result)
    assert screen_cases(db, sheet, top=2, previous=result.pairs.query("case == '007'")).pairs[
        "case"
    ].tolist() == ["1.10"]


def test_processes_and_a_cluster_give_the_same_result(db, sheet):
    distributed = pytest.importorskip("distributed")
    paths = [sheet.parent / name for name in GENES] * 3
    cases = pd.DataFrame({"case": list("abcdef"), "file": list(map(str, paths)), "hpo": "Obesity"})
    expected = screen_cases(db, cases, threads=1).pairs
    assert len(expected) == 12
    assert screen_cases(db, cases, threads=2).pairs.equals(expected)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        assert screen_cases(db, cases, scheduler=cluster.scheduler_address).pairs.equals(expected)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"case": ["a", "a"], "file": "x", "hpo": ""}, "repeats the case 'a'"),
        ({"case": ["a"], "file": "x"}, "no hpo column"),
        ({"case": ["a"], "file": "", "hpo": ""}, "All 1 cases failed"),
    ],
)
def test_an_unusable_sheet_is_refused(db, columns, message):
    with pytest.raises(InputError, match=message):
        screen_cases(db, pd.DataFrame(columns))


def test_an_output_never_replaces_a_cases_file(cli, sheet):
    completed = cli("screen", "--cases", sheet, "-o", sheet.parent / "a.vcf", "--format", "tsv", ok=False)
    assert "both an input and an output" in completed.stderr


def test_the_workbook_has_every_table_and_a_command_that_repeats_the_run(cli, sheet):
    arguments = [
        "a.vcf",
        "--hpo",
        "Obesity, no Seizure",
        "--top",
        2,
        "--sex",
        "male",
        "--any-filter",
        "--min-gq",
        5,
    ]
    cli("screen", *arguments, "-o", "result.xlsx", cwd=sheet.parent)
    sheets = pd.read_excel(sheet.parent / "result.xlsx", sheet_name=None, engine="openpyxl")
    assert list(sheets)[:5] == ["pairs", "verdicts", "genes", "variants", "settings"]
    command = shlex.split(sheets["settings"].set_index("setting").at["command", "value"])
    assert {"--any-filter", "--min-gq", "--sex", "--top"} < set(command)
    repeated = pd.read_csv(io.StringIO(cli(*command[1:], cwd=sheet.parent).stdout), sep="\t")
    columns = ["gene_a", "gene_b", "priority"]
    assert len(repeated) == 2 and repeated[columns].equals(sheets["pairs"][columns])
