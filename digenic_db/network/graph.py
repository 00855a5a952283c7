"""A graph as two tables, which stay fast at millions of edges."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from digenic_db._query import ReleaseReader
from digenic_db.network.communities import find_communities

if TYPE_CHECKING:
    import networkx as nx

log = logging.getLogger(__name__)

DTYPE_BY_INFERRED_TYPE = {
    "integer": "Int64",
    "boolean": "boolean",
    "floating": "float",
    "mixed-integer-float": "float",
}


@dataclass(frozen=True, repr=False)
class Network:
    """Nodes (gene, then attributes) and edges (gene_a, gene_b, then attributes).

    `weight` names the edge attribute that gives an edge's strength, and `threshold` is the minimum that
    edges were selected by. `note` says what was left out. `db` supplies the genes' other names.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    weight: str = "score"
    directed: bool = False
    note: str = ""
    threshold: float | None = None
    db: ReleaseReader | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<Network of {len(self.nodes):,} genes and {len(self.edges):,} edges>"

    def _repr_html_(self) -> str:
        tables = [table.head(10).to_html(index=False) for table in (self.nodes, self.edges)]
        return f"<p>A network of {len(self.nodes):,} genes and {len(self.edges):,} edges.</p>" + "".join(
            tables
        )

    @classmethod
    def from_networkx(cls, graph: nx.Graph, weight: str = "score") -> Network:
        """Convert any networkx graph, with its node and edge attributes."""
        nodes = [{**data, "gene": str(node)} for node, data in graph.nodes(data=True)]
        edges = [{**data, "gene_a": str(a), "gene_b": str(b)} for a, b, data in graph.edges(data=True)]
        return cls(
            _build_frame(nodes, ["gene"]),
            _build_frame(edges, ["gene_a", "gene_b"]),
            weight,
            graph.is_directed(),
        )

    def to_networkx(self) -> nx.Graph:
        """The same as a networkx graph."""
        import networkx as nx

        graph = nx.DiGraph() if self.directed else nx.Graph()
        graph.add_nodes_from(zip(self.nodes["gene"].tolist(), list_attributes(self.nodes, 1), strict=True))
        ends = self.edges["gene_a"].tolist(), self.edges["gene_b"].tolist()
        graph.add_edges_from(zip(*ends, list_attributes(self.edges, 2), strict=True))
        return graph

    def get_edge_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The row of `nodes` at each end of each edge."""
        genes = pa.array(self.nodes["gene"], pa.large_string())
        sources = pc.index_in(pa.array(self.edges["gene_a"], pa.large_string()), genes)
        targets = pc.index_in(pa.array(self.edges["gene_b"], pa.large_string()), genes)
        return np.asarray(sources), np.asarray(targets)

    def get_strengths(self) -> np.ndarray:
        """The absolute value of each edge's weight; 1 if edges have none."""
        if self.weight not in self.edges:
            return np.ones(len(self.edges))
        return np.nan_to_num(np.abs(self.edges[self.weight].to_numpy(dtype=float, na_value=0.0)))

    def add_node_statistics(self) -> Network:
        """Add the node attributes degree, hub and community, where they are absent.

        A hub's degree is over two standard deviations above the mean. Communities count from the largest.
        """
        if {"degree", "hub", "community"} <= set(self.nodes):
            return self
        ends = self.get_edge_ends()
        degrees = np.bincount(np.concatenate(ends), minlength=len(self.nodes))
        weights = sparse.csr_array((self.get_strengths(), ends), shape=(len(self.nodes),) * 2)
        statistics = {
            "degree": degrees,
            "hub": degrees > (degrees.mean() + 2 * degrees.std() if len(degrees) else 0),
            "community": find_communities(weights + weights.T),
        }
        new_columns = {name: values for name, values in statistics.items() if name not in self.nodes}
        return replace(self, nodes=self.nodes.assign(**new_columns))

    def select_strongest(self, max_nodes: int, max_edges: int) -> Network:
        """The strongest edges that fit within the limits. If that is not all, a note is logged and set."""
        if len(self.nodes) <= max_nodes and len(self.edges) <= max_edges:
            return self
        order = np.argsort(-self.get_strengths(), kind="stable")[:max_edges]
        nodes = self.nodes
        if len(nodes) > max_nodes:
            ends = np.column_stack([indices[order] for indices in self.get_edge_ends()]).ravel()
            is_first_occurrence = ~pd.Series(ends).duplicated().to_numpy()
            order = order[np.cumsum(is_first_occurrence)[1::2] <= max_nodes]
            nodes = nodes.iloc[np.unique(ends[: 2 * len(order)])]
        note = (
            f"Too dense to draw, so cut to the strongest {len(order):,} of {len(self.edges):,} edges, "
            f"with {len(nodes):,} of {len(self.nodes):,} genes."
        )
        log.warning("%s", note)
        edges = self.edges.iloc[order].reset_index(drop=True)
        return replace(self, nodes=nodes.reset_index(drop=True), edges=edges, note=note)


def list_attributes(table: pd.DataFrame, key_column_count: int) -> list[dict[str, object]]:
    """Each row's non-missing values, after the first `key_column_count` columns."""
    rows: list[dict[str, object]] = [{} for _ in range(len(table))]
    for name in table.columns[key_column_count:]:
        is_present = table[name].notna().to_numpy()
        for index, value in zip(
            np.flatnonzero(is_present).tolist(), table[name][is_present].tolist(), strict=True
        ):
            rows[index][name] = value
    return rows


def _build_frame(rows: list[dict[str, object]], key_columns: list[str]) -> pd.DataFrame:
    names = list(dict.fromkeys([*key_columns, *(name for row in rows for name in row)]))
    frame = pd.DataFrame(rows, columns=names, dtype=object)
    dtypes = {
        name: DTYPE_BY_INFERRED_TYPE.get(pd.api.types.infer_dtype(column), "str")
        for name, column in frame.items()
    }
    return frame.astype(dtypes).rename(columns=str)
