"""The `cohort` command."""

from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io, screening
from digenic_db._variants import Filters
from digenic_db.cli import screening_options as shared
from digenic_db.cli.options import Format, Output, Release, declare_option, open_database
from digenic_db.screening.defaults import DEFAULT_COHORT_TOP, DEFAULT_MIN_CARRIERS

app = typer.Typer()


@app.command()
def cohort(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="VCFs, BCFs or variant tables that together are the cohort."),
    ],
    ped: Annotated[
        Path | None, declare_option("FILE", "Families, cases and controls. Without it, all are cases.")
    ] = None,
    threshold: Annotated[float, declare_option("SCORE", "Test only the pairs from this score.")] = 0.0,
    min_carriers: Annotated[
        int, declare_option("N", "List the pairs that this many families carry.")
    ] = DEFAULT_MIN_CARRIERS,
    top: Annotated[int, declare_option("N", "The number of pairs to list; 0 for all.")] = DEFAULT_COHORT_TOP,
    case_only: Annotated[bool, typer.Option("--case-only", help="Ignore the controls.")] = False,
    test_neighbours: Annotated[
        bool, typer.Option("--test-neighbours", help="Also test genes within 2 Mb of each other.")
    ] = False,
    max_af: shared.MaxAf = Filters.max_af,
    af_fields: shared.AfFields = None,
    min_gq: shared.MinGq = Filters.min_gq,
    min_depth: shared.MinDepth = Filters.min_depth,
    min_balance: shared.MinBalance = Filters.min_balance,
    any_filter: shared.AnyFilter = False,
    mitochondrial: shared.Mitochondrial = False,
    prefiltered: shared.Prefiltered = False,
    no_clinvar: shared.NoClinvar = False,
    keep: shared.Keep = None,
    in_house: shared.InHouse = None,
    build: shared.Build = None,
    fasta: shared.Fasta = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Find the gene pairs that recur in a cohort.

    \b
    Example:
      digenic-db cohort cohort.tsv
    """
    filters = shared.build_filters(locals())
    _io.choose_format(output, format)
    table = screening.cohort(
        open_database(release),
        files[0] if len(files) == 1 else files,
        ped=ped,
        threshold=threshold,
        min_carriers=min_carriers,
        case_only=case_only,
        test_neighbours=test_neighbours,
        top=top or None,
        filters=filters,
        keep=keep,
        in_house=in_house,
        build=build,
        fasta=fasta,
    )
    _io.write(table, output, format)
