"""The `enrich` command."""

from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli.options import (
    Format,
    Output,
    Release,
    Threshold,
    declare_option,
    declare_output,
    open_database,
)

app = typer.Typer()


@app.command()
def enrich(
    files: Annotated[
        list[Path], typer.Argument(help="GMT or GMX files, gene lists, or tables of set and gene.")
    ],
    threshold: Threshold = 0.5,
    permutations: Annotated[int, declare_option("N", "The number of matched random sets.")] = 999,
    seed: Annotated[int, declare_option("N", "Seed of the permutations.")] = 0,
    exclude: Annotated[Path | None, declare_option("FILE", "Gene pairs to omit from every count.")] = None,
    background: Annotated[
        Path | None, declare_option("FILE", "The genes that the experiment could have listed.")
    ] = None,
    fisher: Annotated[
        bool, declare_option(None, "Add the DIEP paper's Fisher test, which is often not valid.", "--fisher")
    ] = False,
    plot: Annotated[Path | None, declare_output("Draw a .png, .svg or .pdf.")] = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Test whether gene sets are rich in high-scoring pairs.

    Each set is compared with random sets of genes that have as many partners and papers, and are as long
    and expressed in the same tissues. Genes within 5 Mb of each other do not count as a pair.

    \b
    Example:
      digenic-db enrich gene_sets.gmt --plot enrichment.png
    """
    from digenic_db import enrichment

    _io.choose_format(output, format)
    if plot:
        _io.check_plot_path(plot)
    db = open_database(release)
    results = enrichment.enrich(
        db,
        files,
        threshold=threshold,
        permutations=permutations,
        seed=seed,
        exclude=exclude,
        background=background,
        fisher=fisher,
    )
    _io.write(results, output, format)
    if plot:
        enrichment.plot_enrichment(results, plot)
