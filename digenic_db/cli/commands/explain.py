"""The `explain` command."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli.options import Format, Gene, Output, Release, declare_output, open_database

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def explain(
    gene_a: Gene,
    gene_b: Gene,
    plot: Annotated[Path | None, declare_output("Draw the contributions: .png, .svg or .pdf.")] = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Show why a pair scores as it does.

    The bundled release gives each evidence group's contribution to a pair from 0.5. A full release, from
    `release build`, gives every feature and the evidence by name.

    \b
    Example:
      digenic-db explain GJB2 GJB6 --plot why.png
    """
    is_text_output = _io.choose_format(output, format) == "table" and output is None
    explanation = open_database(release).explain(gene_a, gene_b)
    if plot:
        explanation.plot(plot)
    if is_text_output:
        print(explanation)
    else:
        log.info("%s", explanation.summary(with_features=False))
        _io.write(explanation.features, output, format)
