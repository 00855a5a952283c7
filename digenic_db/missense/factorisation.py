"""Supervised non-negative matrix tri-factorisation by multiplicative updates.

With R the variants' scores, y their labels and B their genes' diseases, the objective is

    |R - V U1 S'|^2 + |y - V U1 g'|^2 + |B - V U2 D'|^2
        + gamma1 tr(V' Lv V) + gamma2 tr(S' Ls S) + gamma3 tr(D' Ld D)

and two sources leave out the terms in B and D. With the other factors fixed it is quadratic in
each factor X, with half-gradient P(X) - N(X), where P holds the Gram and degree terms and N the
data and neighbour terms, both non-negative. The update X <- X * N / P is a gradient step scaled by
X / P. As diag(P / X) bounds the Gram and degree terms from above, and degrees plus weights are
positive semidefinite, no step raises the objective.
"""

import functools
import itertools
from dataclasses import dataclass, field

import numpy as np
import scipy

from digenic_db.missense.graphs import (
    VariantGraph,
    build_disease_graph,
    build_membership_matrix,
    build_score_graph,
    compute_laplacian_form,
)

EPSILON = 1e-12
CHECK_INTERVAL = 10
PROJECTION_BATCH_SIZE = 100_000
BLOCK_PIVOT_STEP_COUNT = 6


@dataclass(frozen=True)
class FactorisationSettings:
    """Ranks, penalties and stopping rule of one factorisation."""

    variant_rank: int
    score_rank: int
    disease_rank: int
    variant_penalty: float
    score_penalty: float
    disease_penalty: float
    max_iter: int
    tol: float


@dataclass
class Factors:
    """The fitted matrices. With two sources `u2` and `d` have no columns."""

    v: np.ndarray
    u1: np.ndarray
    s: np.ndarray
    g: np.ndarray
    u2: np.ndarray
    d: np.ndarray
    objective: list[float] = field(default_factory=list)

    def compute_gram(self) -> np.ndarray:
        """The quadratic term of a variant's reconstruction error, labels aside."""
        scores = self.u1 @ self.s.T
        return np.asarray(scores @ scores.T + self.u2 @ (self.d.T @ self.d) @ self.u2.T)


class FactorisationProblem:
    """One training set. B is held once per gene, as `gene_diseases`, never per variant."""

    def __init__(
        self,
        scores: np.ndarray,
        labels: np.ndarray,
        variant_genes: np.ndarray,
        gene_links: scipy.sparse.csr_array,
        gene_diseases: scipy.sparse.csr_array | None = None,
    ) -> None:
        self.r, self.y, self.gene = scores, labels.astype(float)[:, None], variant_genes
        gene_count = gene_links.shape[0]
        self.b = scipy.sparse.csr_array((gene_count, 0)) if gene_diseases is None else gene_diseases
        self.members = build_membership_matrix(variant_genes, gene_count)
        self.variants = VariantGraph(variant_genes, gene_links)
        self.scores = build_score_graph(scores)
        self.diseases = build_disease_graph(self.b)
        self._b_norm = float((self.b * self.b).sum(axis=1)[variant_genes].sum())

    def solve(self, settings: FactorisationSettings, rng: np.random.Generator) -> Factors:
        """Update until the objective falls by less than `tol` of itself per iteration."""
        factors = self.initialize_factors(settings, rng)
        factors.objective.append(self.compute_objective(factors, settings))
        for iteration in range(1, settings.max_iter + 1):
            self.update_factors(factors, settings)
            if iteration % CHECK_INTERVAL == 0 or iteration == settings.max_iter:
                factors.objective.append(self.compute_objective(factors, settings))
                before, after = factors.objective[-2:]
                if before - after < settings.tol * CHECK_INTERVAL * before:
                    break
        return factors

    def initialize_factors(self, settings: FactorisationSettings, rng: np.random.Generator) -> Factors:
        """Random A-col: each column of a factor is the mean of a few random columns of its data."""

        def sample_acol_factor(data: np.ndarray | scipy.sparse.sparray, rank: int) -> np.ndarray:
            width = data.shape[1]
            column_weights = np.zeros((width, rank))
            for column in column_weights.T:
                selected = rng.choice(width, min(max(2, width // 5), 200), replace=False)
                column[selected] = 1 / len(selected)
            means = data @ column_weights
            # An entry that starts at zero stays there, and equal columns stay equal.
            return np.asarray(means + rng.uniform(0.01, 0.1, means.shape) * (means.mean() + EPSILON))

        v = sample_acol_factor(self.r, settings.variant_rank)
        s = sample_acol_factor(self.r.T, settings.score_rank)
        u1 = rng.uniform(0.1, 1, (v.shape[1], s.shape[1])) / (v.shape[1] * s.shape[1])
        d = np.zeros((0, 0))
        if self.b.shape[1]:
            d = sample_acol_factor(self.b.T, settings.disease_rank)
        u2 = rng.uniform(0.1, 1, (v.shape[1], d.shape[1])) / v.shape[1]
        return Factors(v, u1, s, s.mean(axis=0, keepdims=True), u2, d)

    def update_factors(self, f: Factors, settings: FactorisationSettings) -> None:
        """One multiplicative update of every factor, in place."""
        label_axis = f.u1 @ f.g.T
        linear_terms = self.r @ (f.s @ f.u1.T) + self.y * label_axis.T
        linear_terms += (self.b @ (f.d @ f.u2.T)).take(self.gene, axis=0)
        gram = f.compute_gram() + label_axis @ label_axis.T
        _update_variants(f.v, linear_terms, gram, self.variants, settings.variant_penalty)

        vv, rv, yv = f.v.T @ f.v, self.r.T @ f.v, self.y.T @ f.v
        f.u1 *= (rv.T @ f.s + yv.T @ f.g) / (vv @ f.u1 @ (f.s.T @ f.s + f.g.T @ f.g) + EPSILON)
        core, penalty = f.u1.T @ vv @ f.u1, settings.score_penalty
        f.s *= (rv @ f.u1 + penalty * (self.scores @ f.s)) / (
            f.s @ core + penalty * self.scores.degree[:, None] * f.s + EPSILON
        )
        f.g *= (yv @ f.u1) / (f.g @ core + EPSILON)

        bv, penalty = self.b.T @ (self.members @ f.v), settings.disease_penalty
        f.u2 *= (bv.T @ f.d) / (vv @ f.u2 @ (f.d.T @ f.d) + EPSILON)
        f.d *= (bv @ f.u2 + penalty * (self.diseases @ f.d)) / (
            f.d @ (f.u2.T @ vv @ f.u2) + penalty * self.diseases.degree[:, None] * f.d + EPSILON
        )

    def compute_objective(self, f: Factors, settings: FactorisationSettings) -> float:
        """The value of the training objective."""
        clusters = f.v @ f.u1
        disease_error = (
            self._b_norm
            - 2 * np.sum((self.members @ f.v) * (self.b @ (f.d @ f.u2.T)))
            + np.sum((f.v.T @ f.v) * (f.u2 @ (f.d.T @ f.d) @ f.u2.T))
        )
        return float(
            np.sum((self.r - clusters @ f.s.T) ** 2)
            + np.sum((self.y - clusters @ f.g.T) ** 2)
            + disease_error
            + settings.variant_penalty * compute_laplacian_form(self.variants, f.v)
            + settings.score_penalty * compute_laplacian_form(self.scores, f.s)
            + settings.disease_penalty * compute_laplacian_form(self.diseases, f.d)
        )


def _update_variants(
    v: np.ndarray, linear_terms: np.ndarray, gram: np.ndarray, graph: VariantGraph, penalty: float
) -> None:
    v *= (linear_terms + penalty * (graph @ v)) / (v @ gram + penalty * graph.degree[:, None] * v + EPSILON)


def project_variants(linear_terms: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """For each row p of `linear_terms`, the v >= 0 that minimises v G v' - 2 p v'.

    Exact, by principal pivoting on all rows at once: rows with the same free coordinates share one
    matrix. A slight ridge makes the answer unique when G is singular.
    """
    rank = len(gram)
    gram = gram + np.eye(rank) * (1e-8 * np.trace(gram) + EPSILON)
    root, bits = np.linalg.cholesky(gram), 1 << np.arange(rank)

    @functools.lru_cache(4096)
    def get_pattern_inverse(pattern: int) -> np.ndarray:
        """Maps p to v where v is free, and to the gradient where v is fixed at 0. Neither may be negative."""
        return np.linalg.inv(np.where((pattern & bits)[:, None] > 0, gram, -np.eye(rank)))

    result = np.zeros_like(linear_terms)
    for start in range(0, len(linear_terms), PROJECTION_BATCH_SIZE):
        rows = np.arange(start, min(start + PROJECTION_BATCH_SIZE, len(linear_terms)))
        pattern = np.full(len(rows), bits.sum())
        for step in range(BLOCK_PIVOT_STEP_COUNT + 8 * rank):
            order = np.argsort(pattern.astype(np.min_scalar_type(bits.sum())), kind="stable")
            rows, pattern = rows[order], pattern[order]
            solution = linear_terms.take(rows, axis=0)
            edges = np.flatnonzero(np.diff(pattern, prepend=-1, append=-1))
            for first, last in itertools.pairwise(edges.tolist()):
                solution[first:last] = solution[first:last] @ get_pattern_inverse(int(pattern[first]))
            infeasible_bits = ((solution < -EPSILON) @ bits.astype(float)).astype(int)
            is_solved = infeasible_bits == 0
            result[rows[is_solved]] = np.maximum(solution[is_solved], 0) * (
                pattern[is_solved, None] & bits > 0
            )
            # Exchanging every infeasible coordinate is quick but may cycle; Murty's rule, only the first, cannot.
            exchanged = (
                infeasible_bits if step < BLOCK_PIVOT_STEP_COUNT else infeasible_bits & -infeasible_bits
            )
            rows, pattern = rows[~is_solved], (pattern ^ exchanged)[~is_solved]
            if not len(rows):
                break
        # Rounding can still make it cycle; the few rows left are solved one by one.
        for row in rows:
            result[row] = scipy.optimize.nnls(root.T, np.linalg.solve(root, linear_terms[row]))[0]
    return result


def project_jointly(
    linear_terms: np.ndarray, gram: np.ndarray, graph: VariantGraph, penalty: float, iterations: int = 200
) -> np.ndarray:
    """The paper's projection, in which new variants are also smoothed over their own network."""
    v = project_variants(linear_terms, gram)
    v += 1e-3 * v.mean() + EPSILON
    for _ in range(iterations):
        _update_variants(v, linear_terms, gram, graph, penalty)
    return v
