"""Writing a network in the format that its file name asks for."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from digenic_db._io import (
    GZIP_SUFFIXES,
    INPUTS_KEY,
    PLOT_SUFFIXES,
    PathLike,
    check_outputs,
    choose_format,
    get_format_suffix,
    stage_file,
    write,
)
from digenic_db.errors import InputError
from digenic_db.network import cytoscape
from digenic_db.network.graph import Network

if TYPE_CHECKING:
    import networkx as nx

PLOT_FORMATS = tuple(suffix[1:] for suffix in PLOT_SUFFIXES)
GRAPH_FORMATS = ("graphml", "sif", "html", *PLOT_FORMATS)


def choose_network_format(path: PathLike | None, format: str | None = None) -> str:
    """The format that `write_network` would use. Call it before long work, to fail early."""
    graph_format = (format or get_format_suffix(path or "")[1:]).lower()
    if graph_format not in GRAPH_FORMATS:
        try:
            return choose_format(path, format)
        except InputError as error:
            raise InputError(f"{error} A network can also be {', '.join(GRAPH_FORMATS)}.") from None
    if path is None and graph_format in PLOT_FORMATS:
        raise InputError(f"{graph_format} is not text; name a file with `output`.")
    if str(path).lower().endswith(GZIP_SUFFIXES):
        raise InputError(f"{graph_format} is not written compressed. Remove .gz from {path}.")
    return graph_format


def write_network(
    network: Network | nx.Graph,
    path: PathLike | None = None,
    format: str | None = None,
    *,
    weight: str = "score",
    title: str = "Digenic network",
) -> None:
    """Write a network, or any networkx graph with its attributes, to a file or to standard output.

    Parameters
    ----------
    format
        graphml, sif, html, png, svg, pdf, or any table format for the edges. By default the suffix decides.
    weight
        For a networkx graph, the edge attribute that sets line widths, the slider, and which edges a dense
        drawing keeps. A larger absolute value is stronger.
    """
    path = None if str(path) == "-" else path
    format = choose_network_format(path, format)
    network = network if isinstance(network, Network) else Network.from_networkx(network, weight)
    check_outputs([path], network.edges.attrs.get(INPUTS_KEY, ()))
    if format not in GRAPH_FORMATS:
        write(network.edges, path, format)
    elif format in PLOT_FORMATS and path:
        from digenic_db.network.plotting import plot_network

        plot_network(network, title, path, format)
    elif path is None:
        sys.stdout.buffer.writelines(_serialize_network(network, format, title))
    else:
        with stage_file(path) as staged, staged.open("wb") as stream:
            stream.writelines(_serialize_network(network, format, title))


def _serialize_network(network: Network, format: str, title: str) -> Iterable[bytes]:
    if format == "html":
        from digenic_db.network.page import render_page

        return [render_page(network, title).encode()]
    return (
        cytoscape.iter_graphml(network.add_node_statistics())
        if format == "graphml"
        else cytoscape.iter_sif(network)
    )
