"""Commands that describe a release and copy the example files."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli.options import Format, Output, Release, open_database

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command("info")
def show_info(output: Output = None, format: Format = None, release: Release = None) -> None:
    """Describe the release: its sources, their licences, and how to cite it.

    \b
    Example:
      digenic-db info
    """
    from digenic_db._io import choose_format
    from digenic_db._query import Rows
    from digenic_db._storage import describe_release

    rows = describe_release(open_database(release).info())
    if choose_format(output, format) == "table" and output is None:
        width = max(len(item) for item, _ in rows)
        print("\n".join(f"{item:<{width}}  {value}" for item, value in rows))
    else:
        _io.write(Rows.from_text(["item", "value"], rows), output, format)


@app.command("examples")
def copy_example_files(
    directory: Annotated[Path, typer.Argument(help="Where to put them.")] = Path(),
) -> None:
    """Copy the small synthetic files that the docs' examples use.

    \b
    Example:
      digenic-db examples try-it
    """
    from digenic_db._storage import copy_examples

    log.info("Copied %d example files to %s.", len(copy_examples(directory)), directory.resolve())
