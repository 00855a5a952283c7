"""Every example in the README, the manual and `--help` runs, and prints what its `output` block says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from digenic_db._storage import copy_examples
from digenic_db.cli import build_app
from docs.command_reference import iter_contexts, render_command_reference
from tests.conftest import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = {
    context.command_path.removeprefix("digenic-db "): context.command
    for context in iter_contexts(typer.main.get_command(build_app()), "digenic-db")
}
# These download, run until they are stopped, or need what such a command installs. Other tests cover them.
NOT_RUN = ("data ", "release build", "serve")
BLOCK_PATTERN = re.compile(
    r"^```(sh|python)\n(.*?)^```\n(?:\n```output\n(.*?)^```)?", re.MULTILINE | re.DOTALL
)
BLOCK_SEPARATOR = "=== next block ==="


def run_example(language, code, directory):
    """Return the example's standard output and error."""
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "DIGENIC_DB_HOME": str(directory / "home"),
    }
    command = (
        ["bash", "-eo", "pipefail", "-c", code] if language == "sh" else [sys.executable, "-u", "-c", code]
    )
    process = subprocess.run(
        command, cwd=directory, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert process.returncode == 0, f"{code}\n{process.stdout[-3000:]}"
    return process.stdout


def assert_output_contains(output, expected_output):
    for line in expected_output.splitlines():
        assert line in output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), f"{page.name} links to {target}"
    copy_examples(tmp_path)
    # A page's Python blocks share their variables, as they would in a notebook. They run after its commands.
    python_blocks = []
    for language, code, expected_output in BLOCK_PATTERN.findall(text):
        if language == "sh":
            assert_output_contains(run_example(language, code, tmp_path), expected_output)
        else:
            python_blocks.append((code, expected_output))
    if python_blocks:
        script = f"print({BLOCK_SEPARATOR!r})\n".join(code for code, _ in python_blocks)
        outputs = run_example("python", script, tmp_path).split(BLOCK_SEPARATOR)
        for output, (_, expected_output) in zip(outputs, python_blocks, strict=True):
            assert_output_contains(output, expected_output)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_example(name, tmp_path):
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES if page.name != "commands.md")
    assert f"digenic-db {name}" in manual, f"No page shows {name}."
    example = re.split(r"Examples?:", COMMANDS[name].help)[1]
    assert f"digenic-db {name}" in example
    if not name.startswith(NOT_RUN):
        example_paths = set(copy_examples(tmp_path))
        output = run_example("sh", example, tmp_path)
        assert output or {path for path in tmp_path.rglob("*") if path.is_file()} - example_paths


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text(encoding="utf-8") == render_command_reference(), (
        "Run make docs."
    )
