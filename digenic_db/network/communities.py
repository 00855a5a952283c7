"""Louvain communities on a sparse matrix. networkx takes minutes on the whole graph."""

import numpy as np
from scipy import sparse

BATCH_COUNT = 24  # Nodes that move together do not see each other's moves, so only a few move at once.
MAX_SWEEPS = 8
CONVERGED_FRACTION = 0.01


def find_communities(weights: sparse.csr_array) -> np.ndarray:
    """Each node's community in a symmetric matrix, numbered from 1 by descending size. It is deterministic."""
    rng = np.random.default_rng(0)
    labels = np.arange(weights.shape[0])
    while weights.sum() > 0:
        distinct, merged = np.unique(_move_nodes(weights, rng), return_inverse=True)
        if len(distinct) == len(merged):
            break
        labels, membership = merged[labels], _build_membership_matrix(merged, len(distinct))
        weights = (membership.T @ (weights @ membership)).tocsr()
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(by_size)[labels] + 1


def _build_membership_matrix(labels: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (len(labels), count))


def _move_nodes(weights: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Move nodes to the neighbouring community that most raises modularity, until few move."""
    count = weights.shape[0]
    strength, total_weight = weights.sum(axis=1), weights.sum()
    edge_weights = weights - sparse.diags_array(weights.diagonal()) if weights.diagonal().any() else weights
    connected_nodes = rng.permutation(np.flatnonzero(edge_weights.sum(axis=1) > 0))
    batches = [
        (nodes, edge_weights[nodes]) for nodes in np.array_split(connected_nodes, BATCH_COUNT) if len(nodes)
    ]
    labels = np.arange(count)
    for _ in range(MAX_SWEEPS):
        moved_count = 0
        for nodes, rows in batches:
            community_weights = rows @ _build_membership_matrix(labels, count)
            community_strengths = np.bincount(labels, strength, minlength=count)
            row = np.repeat(np.arange(len(nodes)), np.diff(community_weights.indptr))
            own_labels, strength_fractions = labels[nodes], strength[nodes] / total_weight
            is_own = community_weights.indices == own_labels[row]
            stay_gains = np.bincount(
                row[is_own], community_weights.data[is_own], len(nodes)
            ) - strength_fractions * (community_strengths[own_labels] - strength[nodes])
            gain = np.where(
                is_own,
                -np.inf,
                community_weights.data
                - strength_fractions[row] * community_strengths[community_weights.indices]
                - stay_gains[row],
            )
            is_best = (gain == np.maximum.reduceat(gain, community_weights.indptr[:-1])[row]) & (gain > 1e-12)
            labels[nodes[row[is_best]]] = community_weights.indices[is_best]
            moved_count += int(np.count_nonzero(labels[nodes] != own_labels))
        if moved_count <= CONVERGED_FRACTION * count:
            break
    return labels
