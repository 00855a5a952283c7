"""A network as self-contained HTML, drawn by Cytoscape.js."""

import functools
import math
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from digenic_db._query import ReleaseReader
from digenic_db.network import layout
from digenic_db.network.graph import Network, list_attributes

MAX_PAGE_NODES = 450
MAX_PAGE_EDGES = 2500
PIXELS_PER_UNIT = 64

ASSET_LOADER = jinja2.PackageLoader("digenic_db.network", "assets")
_environment = jinja2.Environment(loader=ASSET_LOADER, autoescape=True)


def render_page(network: Network, title: str) -> str:
    """A whole page that holds the viewer."""
    return _environment.get_template("page.html").render(title=title, viewer=render_viewer(network))


def render_viewer(network: Network) -> Markup:
    """The viewer with its styles, scripts and data, to stand once in a page that includes `base.css`.

    A network over MAX_PAGE_NODES or MAX_PAGE_EDGES is cut to its strongest edges.
    """
    drawn = network.add_node_statistics().select_strongest(MAX_PAGE_NODES, MAX_PAGE_EDGES)
    strengths, counts = np.unique(network.get_strengths(), return_counts=True)
    data = {
        "nodes": _describe_nodes(drawn),
        "edges": _describe_edges(drawn),
        "directed": network.directed,
        "minStrength": network.threshold,
        "strengthCounts": list(zip(strengths.tolist(), counts.tolist(), strict=True)),
    }
    return Markup(
        _environment.get_template("viewer.html").render(network=drawn, data=data, read_asset=_read_asset)
    )


def _describe_nodes(network: Network) -> list[dict[str, Any]]:
    genes = network.nodes["gene"].tolist()
    positions = (layout.compute_positions(network) * PIXELS_PER_UNIT).round().tolist()
    colors = layout.assign_colors(network)
    names_by_gene = (network.db or ReleaseReader()).list_gene_names(genes)
    return [
        {
            "id": f"n{index}",
            "gene": genes[index],
            "names": names_by_gene.get(genes[index], []),
            "color": colors[index],
            "position": dict(zip("xy", positions[index], strict=True)),
            "attributes": _convert_to_json(attributes),
        }
        for index, attributes in enumerate(list_attributes(network.nodes, 1))
    ]


def _describe_edges(network: Network) -> list[dict[str, Any]]:
    sources, targets = (indices.tolist() for indices in network.get_edge_ends())
    strengths = network.get_strengths().tolist()
    widths = layout.compute_line_widths(network).tolist()
    return [
        {
            "id": f"e{index}",
            "source": f"n{sources[index]}",
            "target": f"n{targets[index]}",
            "strength": strengths[index],
            "width": widths[index],
            "attributes": _convert_to_json(attributes),
        }
        for index, attributes in enumerate(list_attributes(network.edges, 2))
    ]


def _convert_to_json(attributes: dict[str, object]) -> list[tuple[str, object]]:
    """Ordered pairs, with infinities as text."""
    return [
        (name, str(value) if isinstance(value, float) and not math.isfinite(value) else value)
        for name, value in attributes.items()
    ]


@functools.cache
def _read_asset(name: str) -> Markup:
    return Markup(ASSET_LOADER.get_source(_environment, name)[0])
