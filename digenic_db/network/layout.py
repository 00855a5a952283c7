"""Node positions, colours and line widths, shared by plots and pages."""

import networkx as nx
import numpy as np
import pandas as pd

from digenic_db.network.graph import Network

# Paul Tol's light scheme, which colour-blind readers can tell apart and black text can sit on.
COLORS = ("#77aadd", "#ee8866", "#44bb99", "#eedd88", "#ffaabb", "#99ddff", "#bbcc33", "#aaaa00")
GREY = "#dddddd"
INTER_COMMUNITY_WEIGHT = 0.15


def assign_colors(network: Network) -> list[str]:
    """A colour for each of the largest communities; grey for the rest and for isolated genes."""
    sizes = network.nodes["community"].value_counts()
    palette = dict(zip(sizes.index[sizes > 1], COLORS, strict=False))
    return [palette.get(community, GREY) for community in network.nodes["community"]]


def compute_line_widths(network: Network) -> np.ndarray:
    """Each edge's strength, spread from 0 to 1."""
    strengths = network.get_strengths()
    spread = np.ptp(strengths) if len(strengths) else 0
    return (strengths - strengths.min()) / spread if spread else np.full(len(strengths), 0.5)


def compute_positions(network: Network) -> np.ndarray:
    """x and y of each node, in units of the space that one node and its label need."""
    graph = nx.empty_graph(len(network.nodes))
    community = pd.factorize(network.nodes["community"])[0]
    for a, b in zip(*(end.tolist() for end in network.get_edge_ends()), strict=True):
        graph.add_edge(a, b, weight=1.0 if community[a] == community[b] else INTER_COMMUNITY_WEIGHT)
    components = sorted(map(sorted, nx.connected_components(graph)), key=len, reverse=True)
    component_points = [_lay_out_component(graph, nodes) for nodes in components]
    boxes = [points.max(axis=0) + 1.2 for points in component_points]
    width = max([1.25 * np.sqrt(sum(box.prod() for box in boxes)), *(box[0] for box in boxes)])
    positions, x, y, row_height = np.zeros((len(graph), 2)), 0.0, 0.0, 0.0
    for nodes, points, box in zip(components, component_points, boxes, strict=True):
        if x + box[0] > width:
            x, y, row_height = 0.0, y + row_height, 0.0
        positions[nodes] = points + np.array([x, y])
        x, row_height = x + box[0], max(row_height, box[1])
    return positions


def _lay_out_component(graph: nx.Graph, nodes: list[int]) -> np.ndarray:
    if len(nodes) <= 2:
        return np.array([[0.0, 0.0], [1.2, 0.0]])[: len(nodes)]
    layout = nx.spring_layout(graph.subgraph(nodes), seed=0, iterations=80, scale=0.7 * np.sqrt(len(nodes)))
    points = np.array([layout[node] for node in nodes])
    # The spring layout makes the nodes of a clique overlap, so repel those closer than one unit.
    for _ in range(60):
        x_offsets, y_offsets = points[:, :1] - points[:, 0], points[:, 1:] - points[:, 1]
        distance = np.hypot(x_offsets, y_offsets) + 1e-9
        repulsion = 0.4 * np.maximum(1.05 - distance, 0) / distance
        points += np.column_stack([(x_offsets * repulsion).sum(axis=1), (y_offsets * repulsion).sum(axis=1)])
    return points - points.min(axis=0)
