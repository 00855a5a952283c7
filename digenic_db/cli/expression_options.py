"""The options that the `expression` commands share, and reading the data that they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from digenic_db import _io
from digenic_db.cli.options import declare_option, declare_output, open_database

if TYPE_CHECKING:
    from digenic_db.expression import Expression, Labels

Matrices = Annotated[
    list[Path],
    typer.Argument(help="Genes by samples: a table, GCT or GEO series matrix. Several are merged."),
]
Samples = Annotated[
    list[Path] | None,
    declare_option(
        "FILE", "A table of sample and condition; by default a series matrix's header. May be repeated."
    ),
]
Condition = Annotated[str | None, declare_option("COLUMN", "The sheet's column of conditions.")]
Case = Annotated[str | None, declare_option("NAME", "The condition of the cases.")]
Control = Annotated[str | None, declare_option("NAME", "The condition of the controls.")]
Probes = Annotated[
    list[Path] | None, declare_option("FILE", "A table of probe and gene: one, or one for each matrix.")
]
Zscore = Annotated[str, declare_option("WHAT", "Standardise samples, genes or none.")]
FilterCounts = Annotated[bool, declare_option(None, "Drop genes with low read counts, as edgeR does.")]
Duplicates = Annotated[Path | None, declare_output("Write the pairs of near-duplicate samples.")]
Seeds = Annotated[
    Path | None, declare_option("FILE", "Genes of the disease; their interactome edges are positive.")
]
Known = Annotated[Path | None, declare_option("FILE", "Pairs known to interact in the disease.")]
Edges = Annotated[Path | None, declare_option("FILE", "Your own interactome.")]
INTERACTOMES = "huri, humannet5, humannet10 (default on a full release) or scores (default otherwise)"
Interactome = Annotated[str | None, declare_option("NAME", f"{INTERACTOMES}.")]
Threshold = Annotated[float, declare_option("SCORE", "The minimum digenic score in `scores`.")]
PaperFeatures = Annotated[bool, typer.Option("--paper-features", help="Use only the paper's 22 features.")]
Trees = Annotated[int, declare_option("N", "Trees in the forest.")]
RandomState = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Fixes every random choice.")
]


def read_data(
    context: typer.Context,
    *,
    zscore: str | None = None,
    filter_counts: bool | None = None,
    writes_rows: bool = True,
) -> Expression:
    """Read the data set that the command's options name. `zscore` and `filter_counts` replace its own."""
    from digenic_db.expression import read_expression

    options = context.params
    if writes_rows:
        _io.choose_format(options["output"], options["format"])
    data = read_expression(
        options["matrices"],
        options["samples"] or (),
        **{name: options[name] for name in ("condition", "case", "control")},
        probes=options["probes"] or (),
        zscore=zscore or options["zscore"],
        filter_counts=options["filter_counts"] if filter_counts is None else filter_counts,
        db=open_database(options["release"]),
    )
    if options["duplicates"]:
        _io.write(data.near_duplicates, options["duplicates"])
    return data


def read_labels(context: typer.Context, data: Expression) -> Labels:
    from digenic_db.expression import label_pairs

    names = ("seeds", "known", "edges", "interactome", "threshold", "random_state")
    return label_pairs(data, **{name: context.params[name] for name in names})
