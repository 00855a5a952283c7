"""The `network` command."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli import options
from digenic_db.cli.options import (
    Release,
    Threshold,
    declare_option,
    declare_output,
    open_database,
)

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command("network")
def write_gene_network(
    genes: Annotated[
        list[str] | None, typer.Argument(help="Genes, or files that list them. None means every gene.")
    ] = None,
    among: Annotated[str | None, declare_option("GENES", "Genes: a file, a list, or - for stdin.")] = None,
    threshold: Threshold = 0.5,
    grow: Annotated[
        int, declare_option("STEPS", "Treat the genes as seeds, and add partners this many times.")
    ] = 0,
    top: Annotated[int, declare_option("N", "How many partners each gene adds.")] = 10,
    disease: options.Disease = None,
    hpo: options.Hpo = None,
    pathway: options.Pathway = None,
    output: Annotated[
        list[Path] | None,
        declare_output(
            "Write here: .html, .graphml, .sif, .png, .svg, .pdf or a table of edges. May be repeated.",
            "--output",
            "-o",
        ),
    ] = None,
    nodes: Annotated[
        Path | None, declare_output("Write each gene's degree, hub status and community.")
    ] = None,
    format: Annotated[
        str | None, declare_option("FORMAT", "graphml, sif, html or a table format.", "--format")
    ] = None,
    release: Release = None,
) -> None:
    """Build the network among genes, or grow one from seeds.

    \b
    Example:
      digenic-db network genes.txt -o network.html -o network.graphml
    """
    from digenic_db.network import build_network, choose_network_format, write_network

    targets: list[Path | None] = [*output] if output else [None]
    for target in targets:
        choose_network_format(target, format)
    _io.choose_format(nodes, None)
    arguments = [among, *(genes or ())] if among else genes or []
    names = [name for argument in arguments for name in _io.read_list_argument(argument)]
    network = build_network(
        open_database(release),
        names or None,
        threshold=threshold,
        grow=grow,
        top=top,
        disease=disease,
        hpo=hpo,
        pathway=pathway,
    )
    for target in targets:
        write_network(network, target, format)
    by_degree = network.nodes.sort_values("degree", ascending=False, kind="stable")
    if nodes:
        _io.write(by_degree, nodes)
    community_count = by_degree.loc[by_degree["degree"] > 0, "community"].nunique()
    hubs = ", ".join(by_degree["gene"][by_degree["hub"]].head(10)) or "none"
    counts = f"{len(by_degree):,} genes, {len(network.edges):,} edges, {community_count:,} communities"
    log.info("%s. Leading hubs: %s.", counts, hubs)
