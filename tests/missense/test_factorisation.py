"""The fast routines against plain ones that do form the variant-by-variant matrix."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

from digenic_db.missense.factorisation import (
    FactorisationProblem,
    FactorisationSettings,
    project_jointly,
    project_variants,
)
from digenic_db.missense.graphs import VariantGraph, build_disease_graph, build_score_graph

seeds = st.integers(0, 10_000)
penalties = st.sampled_from([0, 0.01, 1, 100])


def sample_inputs(seed, variants=40, genes=9):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((genes, genes)) * (rng.random((genes, genes)) < 0.4), 1)
    return (
        rng.random((variants, 9)),
        rng.integers(2, size=variants),
        rng.integers(genes, size=variants),
        sparse.csr_array(upper + upper.T),
        sparse.csr_array(1.0 * (rng.random((genes, 6)) < 0.3)),
    )


def compute_reference_weights(gene, links):
    weights = links.toarray()[np.ix_(gene, gene)]
    for i, j in np.argwhere(gene[:, None] == gene):
        weights[i, j] = 0 if i == j else 1 / (np.sum(gene == gene[i]) - 1)
    return weights


def compute_reference_laplacian_form(weights, values):
    return np.trace(values.T @ (np.diag(weights.sum(axis=1)) - weights) @ values)


@given(seeds)
def test_networks_equal_their_definitions(seed):
    scores, _, gene, links, diseases = sample_inputs(seed)
    assert VariantGraph(gene, links) @ np.eye(len(gene)) == pytest.approx(
        compute_reference_weights(gene, links)
    )
    assert build_score_graph(scores).weights[2, 5] == pytest.approx(
        1 - np.abs(scores[:, 2] - scores[:, 5]).mean()
    )
    first, second = (set(np.flatnonzero(column)) for column in diseases.toarray().T[:2])
    jaccard = len(first & second) / max(len(first | second), 1)
    assert build_disease_graph(diseases).weights[0, 1] == pytest.approx(jaccard)


@given(seeds, st.booleans(), st.integers(1, 6), st.integers(1, 6), penalties, penalties, penalties)
def test_objective_is_the_papers_and_never_rises(
    seed, has_diseases, variant_rank, score_rank, one, two, third
):
    scores, labels, gene, links, diseases = sample_inputs(seed)
    problem = FactorisationProblem(scores, labels, gene, links, diseases if has_diseases else None)
    settings = FactorisationSettings(variant_rank, score_rank, 2, one, two, third, 0, 0)
    f = problem.initialize_factors(settings, np.random.default_rng(seed))
    values = [problem.compute_objective(f, settings)]
    for _ in range(25):
        problem.update_factors(f, settings)
        values.append(problem.compute_objective(f, settings))
    assert (np.diff(values) <= 1e-9 * values[0]).all()
    assert values[-1] < values[0]
    assert all((factor >= 0).all() for factor in (f.v, f.u1, f.s, f.g, f.u2, f.d))

    plain = np.sum((scores - f.v @ f.u1 @ f.s.T) ** 2) + np.sum((labels - f.v @ f.u1 @ f.g[0]) ** 2)
    plain += one * compute_reference_laplacian_form(compute_reference_weights(gene, links), f.v)
    plain += two * compute_reference_laplacian_form(build_score_graph(scores).weights.toarray(), f.s)
    if has_diseases:
        plain += np.sum((diseases.toarray()[gene] - f.v @ f.u2 @ f.d.T) ** 2)
        plain += third * compute_reference_laplacian_form(
            build_disease_graph(diseases).weights.toarray(), f.d
        )
    assert values[-1] == pytest.approx(plain)


@pytest.mark.parametrize("has_diseases", [False, True])
def test_planted_factorisation_is_recovered(has_diseases):
    rng = np.random.default_rng(1)
    cluster = np.arange(90) % 3
    v = np.eye(3)[cluster] * rng.uniform(0.5, 1, (90, 1))
    scores, labels = v @ (np.kron(np.eye(3), np.ones(3)) * 0.9 + 0.02), v @ [1, 0, 0.3]
    diseases = v @ np.kron(np.eye(3), np.ones(2))
    problem = FactorisationProblem(
        scores,
        labels,
        np.arange(90),
        sparse.csr_array((90, 90)),
        sparse.csr_array(diseases) if has_diseases else None,
    )
    f = problem.solve(FactorisationSettings(3, 3, 3, 0, 0, 0, 3000, 0), rng)
    assert f.v @ f.u1 @ f.s.T == pytest.approx(scores, abs=0.02)
    assert len(set(zip(cluster, (f.v / f.v.max(axis=0)).argmax(axis=1), strict=True))) == 3
    linear_terms = scores @ f.s @ f.u1.T + (diseases @ f.d @ f.u2.T if has_diseases else 0)
    assert project_variants(linear_terms, f.compute_gram()) @ f.u1 @ f.g[0] == pytest.approx(labels, abs=0.03)


@given(seeds, st.integers(1, 12))
def test_projection_is_non_negative_least_squares(seed, rank):
    rng = np.random.default_rng(seed)
    basis, rows = rng.random((rank, 9)), rng.random((30, 9))
    v = project_variants(rows @ basis.T, basis @ basis.T)
    assert (v >= 0).all()
    expected = [optimize.nnls(basis.T, row)[1] for row in rows]
    assert np.linalg.norm(rows - v @ basis, axis=1) == pytest.approx(expected, abs=1e-4)


def test_joint_projection_reaches_the_minimum():
    scores, _, gene, links, _ = sample_inputs(3, variants=12)
    basis, weights = np.kron(np.eye(3), np.ones(3)) + 0.1, compute_reference_weights(gene, links)

    def compute_objective(v):
        return np.sum((scores - v.reshape(-1, 3) @ basis) ** 2) + 0.5 * compute_reference_laplacian_form(
            weights, v.reshape(-1, 3)
        )

    best = optimize.minimize(compute_objective, np.ones(36), bounds=[(0, None)] * 36).fun
    actual = project_jointly(scores @ basis.T, basis @ basis.T, VariantGraph(gene, links), 0.5)
    assert compute_objective(actual) == pytest.approx(best, rel=1e-4)
