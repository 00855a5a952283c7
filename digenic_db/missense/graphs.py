"""The three networks that regularise the factorisation: variants, scores and diseases."""

from typing import Protocol

import numpy as np
import scipy


class Graph(Protocol):
    """A symmetric weighted graph, known only by its degrees and its product with a matrix."""

    degree: np.ndarray

    def __matmul__(self, values: np.ndarray) -> np.ndarray: ...


class MatrixGraph:
    """A graph small or sparse enough to hold as its weight matrix."""

    def __init__(self, weights: scipy.sparse.csr_array) -> None:
        self.weights = weights
        self.degree = np.asarray(weights.sum(axis=1)).ravel()

    def __matmul__(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.weights @ values)


class VariantGraph:
    """The variant network, applied through genes so that no variant-by-variant matrix exists.

    Two of a gene's n variants are joined with weight 1 / (n - 1). Variants of two linked genes
    are joined with the weight of the link.
    """

    def __init__(self, variant_genes: np.ndarray, gene_links: scipy.sparse.csr_array) -> None:
        present, self._gene = np.unique(variant_genes, return_inverse=True)
        self._links = gene_links[present][:, present]
        self._members = build_membership_matrix(self._gene, len(present))
        sizes = np.bincount(self._gene)
        self._within = np.where(sizes > 1, 1 / np.maximum(sizes - 1, 1), 0.0)[self._gene, None]
        self.degree = (self @ np.ones((len(self._gene), 1))).ravel()

    def __matmul__(self, values: np.ndarray) -> np.ndarray:
        totals = self._members @ values
        siblings = np.maximum(totals.take(self._gene, axis=0) - values, 0)
        return np.asarray(self._within * siblings + (self._links @ totals).take(self._gene, axis=0))


def build_membership_matrix(variant_genes: np.ndarray, gene_count: int) -> scipy.sparse.csc_array:
    """The genes-by-variants indicator, which sums variants' rows within each gene."""
    n = len(variant_genes)
    return scipy.sparse.csc_array((np.ones(n), variant_genes, np.arange(n + 1)), shape=(gene_count, n))


def build_score_graph(scores: np.ndarray) -> MatrixGraph:
    """Join scores on a 0 to 1 scale by one minus their mean Manhattan distance."""
    distance = np.array([np.abs(scores - column[:, None]).mean(axis=0) for column in scores.T])
    return MatrixGraph(scipy.sparse.csr_array(1 - distance - np.eye(len(distance))))


def build_disease_graph(gene_diseases: scipy.sparse.csr_array) -> MatrixGraph:
    """Join diseases by the Jaccard index of their genes."""
    linked = (gene_diseases > 0).astype(float)
    sizes = np.asarray(linked.sum(axis=0)).ravel()
    shared = scipy.sparse.coo_array(linked.T @ linked)
    is_off_diagonal = shared.row != shared.col
    row, column, both = shared.row[is_off_diagonal], shared.col[is_off_diagonal], shared.data[is_off_diagonal]
    jaccard = both / (sizes[row] + sizes[column] - both)
    return MatrixGraph(scipy.sparse.csr_array((jaccard, (row, column)), shape=shared.shape))


def compute_laplacian_form(graph: Graph, values: np.ndarray) -> float:
    """tr(X' L X), with L the graph's Laplacian."""
    return float(np.sum(values * (graph.degree[:, None] * values - graph @ values)))
