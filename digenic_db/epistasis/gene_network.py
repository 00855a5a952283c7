"""The network of the genes that a scan's pairs join, and its hubs."""

import numpy as np
import pandas as pd

from digenic_db.network import Network

MIN_HUB_Z = 3
"""The MIDESP paper calls a gene significant from this z-score of its degree."""
MIN_HUB_DEGREE = 3


def build_gene_network(
    links: pd.DataFrame, pairs: pd.DataFrame, strengths: np.ndarray, is_significant: np.ndarray
) -> Network:
    """Join genes by the pairs that are not in LD and have a positive strength.

    `links` is from `SnpGenes.link_pairs`, and `pairs` is best first. An edge carries its best pair.
    """
    is_usable = (strengths > 0) & ~pairs["in_ld"].to_numpy()
    links = links[is_usable[links["pair"]] & (links["gene_a"] != links["gene_b"])].dropna(
        subset=["gene_a", "gene_b"]
    )
    links = _swap_sides(links, "gene", is_swapped := links["gene_a"] > links["gene_b"]).assign(
        is_swapped=is_swapped
    )
    links = links.drop_duplicates(["pair", "gene_a", "gene_b"])
    links["snp_pairs"] = links.groupby(["gene_a", "gene_b"])["pair"].transform("size")
    significant_edges = links[is_significant[links["pair"]]].drop_duplicates(["gene_a", "gene_b"])

    edges = links.drop_duplicates(["gene_a", "gene_b"]).reset_index(drop=True)
    pair_indices, is_swapped = edges.pop("pair"), edges.pop("is_swapped")
    best_pairs = pairs.iloc[pair_indices].reset_index(drop=True)
    if "snp_a" in best_pairs:
        best_pairs = _swap_sides(best_pairs, "snp", is_swapped)
    attributes = best_pairs.filter(["snp_a", "snp_b", "statistic", "p_value", "p_adjusted"])
    edges = edges.assign(strength=strengths[pair_indices]).join(attributes)
    return Network(_build_nodes(edges, significant_edges), edges, weight="strength").add_node_statistics()


def _swap_sides(table: pd.DataFrame, prefix: str, mask: pd.Series) -> pd.DataFrame:
    first, second = table[f"{prefix}_a"], table[f"{prefix}_b"]
    return table.assign(**{f"{prefix}_a": first.mask(mask, second), f"{prefix}_b": second.mask(mask, first)})


def _build_nodes(edges: pd.DataFrame, significant_edges: pd.DataFrame) -> pd.DataFrame:
    """Only significant edges make a hub, because the best pairs of pure noise also cluster in some genes."""
    degrees = _count_degrees(edges).sort_index().sort_values(ascending=False, kind="stable")
    significant_degrees = _count_degrees(significant_edges).reindex(degrees.index, fill_value=0)
    is_hub = (_compute_z_scores(significant_degrees) >= MIN_HUB_Z) & (significant_degrees >= MIN_HUB_DEGREE)
    nodes = {
        "degree": degrees,
        "z": _compute_z_scores(degrees),
        "significant_degree": significant_degrees,
        "hub": is_hub,
    }
    return pd.DataFrame(nodes).rename_axis("gene").reset_index()


def _count_degrees(edges: pd.DataFrame) -> pd.Series:
    return pd.concat([edges["gene_a"], edges["gene_b"]]).value_counts()


def _compute_z_scores(values: pd.Series) -> pd.Series:
    return ((values - values.mean()) / values.std()).fillna(0.0)
