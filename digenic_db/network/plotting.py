"""A network as a PNG, SVG or PDF plot."""

import numpy as np

from digenic_db._io import PathLike, save_figure
from digenic_db.network import layout
from digenic_db.network.graph import Network

MAX_PLOT_NODES = 150
MAX_PLOT_EDGES = 600
INCHES_PER_UNIT = 0.62


def plot_network(network: Network, title: str, path: PathLike, format: str) -> None:
    """Draw the strongest edges: colour is community, size is degree and line width is weight."""
    network = network.add_node_statistics().select_strongest(MAX_PLOT_NODES, MAX_PLOT_EDGES)
    points, line_widths = layout.compute_positions(network), layout.compute_line_widths(network)
    width, height = points.max(axis=0, initial=0) + 1.6
    inches = max(width * INCHES_PER_UNIT, 6), max(height * INCHES_PER_UNIT, 3.5)
    with save_figure(path, inches, format=format) as figure:
        from matplotlib.collections import LineCollection

        axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.8, width - 0.8), ylim=(height - 0.8, -0.8), aspect=1)
        axes.axis("off")
        lines = list(np.stack([points[end.astype(int)] for end in network.get_edge_ends()], axis=1))
        axes.add_collection(
            LineCollection(lines, linewidths=0.4 + 1.4 * line_widths, colors="#66778866", zorder=1)
        )
        degree = network.nodes["degree"].to_numpy(float)
        outlines = np.where(network.nodes.get("seed", False), "#555555", "white").tolist()
        sizes = 220 + 380 * degree / max(degree.max(initial=0), 1)
        axes.scatter(
            points[:, 0], points[:, 1], sizes, layout.assign_colors(network), edgecolors=outlines, zorder=2
        )
        for (x, y), gene, hub in zip(points, network.nodes["gene"], network.nodes["hub"], strict=True):
            axes.text(
                x, y, gene, ha="center", va="center", fontsize=7.5, fontweight="bold" if hub else "normal"
            )
        axes.set_title(title)
        legend = f"Colour: community. Size: degree. Bold: hub. Line width: {network.weight}.\n{network.note}"
        figure.text(0.5, 0, legend.strip(), ha="center", va="top", fontsize=8, color="#444444")
