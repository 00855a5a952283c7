import io
import subprocess
import sys
from pathlib import Path

import pandas as pd

import digenic_db
from digenic_db import missense

EXAMPLES = Path(digenic_db.__file__).parent / "examples"
VARIANTS, LABELLED = EXAMPLES / "missense_variants.tsv", EXAMPLES / "missense_labelled.tsv"


def parse_output(result):
    return pd.read_csv(io.StringIO(result.stdout), sep="\t")


def test_the_default_needs_only_core_dependencies(release):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'numba', 'lightgbm', 'matplotlib']))"
    command = [sys.executable, "-c", f"{blocked}; from digenic_db.cli import main; main()"]
    result = subprocess.run(
        [*command, "missense", "predict", VARIANTS, "--release", release],
        capture_output=True,
        text=True,
        check=True,
    )
    assert parse_output(result)["missense_score"].between(0, 1).sum() == 11
    assert "1 of 12 rows have no score" in result.stderr
    assert missense.DEFAULT_MODEL.stat().st_size < 2_000_000


def test_train_then_predict(cli, tmp_path):
    sources = (
        "--network",
        EXAMPLES / "missense_network.tsv",
        "--diseases",
        EXAMPLES / "missense_diseases.tsv",
    )
    options = ("--method", "snmtf3", "--parameter", "variant_rank=2,3", "--parameter", "max_iter=60")
    assert (
        "Best of the grid"
        in cli("missense", "train", LABELLED, *sources, *options, "-o", tmp_path / "m").stderr
    )
    scored = parse_output(cli("missense", "predict", LABELLED, "--model", tmp_path / "m", "--joint"))
    neutral, pathogenic = scored.groupby("label")["missense_score"].mean()
    assert pathogenic > neutral + 0.2


def test_evaluate_with_a_plot(cli, tmp_path):
    table = parse_output(
        cli("missense", "evaluate", LABELLED, "--model", "default", "--plot", tmp_path / "roc.svg")
    )
    assert table.loc[0, ["test", "subset", "model"]].tolist() == ["all", "overall", "sift"]
    assert table.query("model == 'saved_model'")["auc"].iloc[0] > 0.8
    assert "saved_model 0." in (tmp_path / "roc.svg").read_text()


def test_a_failure_leaves_the_old_output(cli, tmp_path):
    (tmp_path / "m").write_text("old")
    assert "no label column" in cli("missense", "train", VARIANTS, "-o", tmp_path / "m", ok=False).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert "not a model" in cli("missense", "predict", VARIANTS, "--model", tmp_path / "m", ok=False).stderr
