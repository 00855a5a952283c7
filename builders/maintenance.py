"""The commands behind `make bundle` and `make evaluate`: python -m digenic_db._builders.maintenance."""

import json
from pathlib import Path
from typing import Annotated

import typer

from digenic_db._io import report_errors
from digenic_db._storage import Release, get_bundled_path

from .release import write_bundled_release

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

CacheDirectory = Annotated[Path, typer.Option("--cache", help="The directory of completed stages.")]


def _get_metrics_path(full_directory: Path, cache_directory: Path) -> Path:
    return cache_directory / "metrics" / f"{Release.read(full_directory).name}.json"


@app.command("bundle")
def bundle_release(full_directory: Path, cache_directory: CacheDirectory, output: Path | None = None) -> None:
    """Derive the bundled release from a full one, with its metrics if it has been evaluated."""
    metrics_path = _get_metrics_path(full_directory, cache_directory)
    metrics = json.loads(metrics_path.read_text()) if metrics_path.exists() else None
    write_bundled_release(full_directory, output or get_bundled_path(), metrics)


@app.command("evaluate")
def evaluate_release(
    full_directory: Path,
    cache_directory: CacheDirectory,
    data_directory: Annotated[
        Path, typer.Option("--data", help="The directory of benchmarks, interactions and sources/older.")
    ],
    docs_directory: Annotated[Path, typer.Option("--docs")] = Path("docs"),
) -> None:
    """Measure a full release's accuracy, and write accuracy.md with its plot."""
    from .evaluation.report import write_report

    metrics_path = _get_metrics_path(full_directory, cache_directory)
    write_report(full_directory, data_directory, docs_directory, cache_directory, metrics_path)


if __name__ == "__main__":
    with report_errors("digenic-db"):
        app()
