"""Whatever stops a command, nothing that existed is lost and nothing unfinished stays behind."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from digenic_db._storage import copy_examples
from digenic_db.cli.command import OutputPath
from tests.conftest import ROOT
from tests.test_docs import COMMANDS

EXPRESSION = "expression.tsv --samples expression_samples.tsv --edges expression_edges.tsv"


@pytest.fixture
def directory(tmp_path):
    copy_examples(tmp_path)
    return tmp_path


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "query --among genes.txt -o genes.txt",
        "export --among genes.txt -o ./genes.txt",
        "sql 'FROM t' --table t=cohort.tsv -o cohort.tsv",
        "network genes.txt --nodes genes.txt",
        "screen trio.vcf --report trio.vcf",
        "cohort cohort.tsv -o cohort.tsv",
        "scan --bfile study --test midesp --midesp-out study.fam",
        "missense train missense_labelled.tsv -o missense_labelled.tsv",
        f"expression train {EXPRESSION} -o expression.tsv",
    ],
    ids=lambda command: command.split()[0],
)
def test_an_output_never_replaces_an_input(cli, directory, command):
    files_before = read_files(directory)
    arguments = [word.strip("'") for word in re.findall(r"'[^']*'|\S+", command)]
    assert "both an input and an output" in cli(*arguments, ok=False, cwd=directory).stderr
    assert read_files(directory) == files_before


def test_a_table_is_annotated_in_place_unless_it_is_a_workbook(cli, directory):
    expected = cli("annotate", "pairs.csv", "--format", "csv", cwd=directory).stdout
    cli("annotate", "pairs.csv", "-o", "book.xlsx", cwd=directory)
    cli("annotate", "pairs.csv", "-o", "pairs.csv", cwd=directory)
    assert (directory / "pairs.csv").read_text() == expected
    assert "would be lost" in cli("annotate", "book.xlsx", "-o", "book.xlsx", ok=False, cwd=directory).stderr


def test_outputs_are_checked_before_any_input_is_read(cli, tmp_path):
    for outputs, message in (
        (["--report", "absent/r.html"], "Cannot write"),
        (["--variants", "a.tsv", "-o", "a.tsv"], "named twice"),
        (["--report", "."], "is a directory"),
    ):
        assert message in cli("screen", "absent.vcf", *outputs, ok=False, cwd=tmp_path).stderr


def test_every_option_that_writes_a_file_is_checked():
    unchecked = {
        (name, option.name)
        for name, command in COMMANDS.items()
        for option in command.params
        if re.match("Write|Also write|Draw", option.help or "")
        and option.metavar in ("FILE", "MODEL")
        and not issubclass(option.type_descriptor.parameter_info.parser or Path, OutputPath)
    }
    assert unchecked == {("export", "output")}  # It checks once it knows the format.


def test_excels_lock_file_gets_a_clear_error(cli, tmp_path):
    (tmp_path / "~$book.xlsx").write_bytes(b"\x05owner")
    assert "not a readable workbook" in cli("annotate", "~$book.xlsx", ok=False, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "stop_signal", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda stop_signal: stop_signal.name
)
def test_a_stopped_command_leaves_the_old_file_and_no_rows(release, tmp_path, stop_signal):
    (tmp_path / "a.tsv").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-m", "digenic_db", "sql", "FROM range(100_000_000_000)", "-o", "a.tsv"],
        cwd=tmp_path,
        env={
            **os.environ,
            "PYTHONPATH": str(ROOT),
            "DIGENIC_DB_RELEASE": str(release),
            "TMPDIR": str(tmp_path),
        },
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(stop_signal, signal.SIG_DFL),  # The test run itself may ignore it.
    ) as process:
        while process.poll() is None and not any(tmp_path.glob(".*.partial/a.tsv")):
            time.sleep(0.01)
        process.send_signal(stop_signal)
        try:
            assert process.wait(30) == 130
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()
    assert read_files(tmp_path) == {"a.tsv": b"old"}
