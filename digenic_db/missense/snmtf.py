"""The tri-factorisation as a classifier."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import scipy

from digenic_db._io import track_progress
from digenic_db._stats import fit_logistic
from digenic_db.errors import InputError
from digenic_db.missense import factorisation
from digenic_db.missense.estimator import MissenseModel
from digenic_db.missense.graphs import VariantGraph
from digenic_db.missense.knowledge import GeneKnowledge
from digenic_db.missense.metrics import compute_auc
from digenic_db.missense.variants import Variants

log = logging.getLogger(__name__)

MAX_RANK = 30
GRID_FOLDS = 3
GRID: Mapping[str, Sequence[float]] = {
    "variant_rank": (2, 4, 8),
    "score_rank": (2, 8),
    "variant_penalty": (0.001, 0.1, 1),
}
# By number of sources; chosen by gene-grouped cross-validation within the MetaSVM training set.
DEFAULTS = {
    2: {"variant_rank": 9, "score_rank": 9, "variant_penalty": 1.0, "max_iter": 100},
    3: {"variant_rank": 2, "score_rank": 2, "variant_penalty": 0.001, "max_iter": 300},
}


@dataclass(eq=False, kw_only=True)
class TriFactorisation(MissenseModel):
    """Supervised non-negative matrix tri-factorisation (sNMTF-VAR).

    Parameters
    ----------
    sources
        2 for scores and the variant network; 3 adds gene-disease links and the disease network.
    variant_rank, score_rank, disease_rank
        The numbers of clusters. None takes the default for the number of sources.
    variant_penalty, score_penalty, disease_penalty
        The weights of the three networks.
    grid
        Values to try for any rank or penalty. The best AUC on held-out genes wins; see `grid_results_`.
    joint
        Project new variants together, smoothed over their own network, as the paper does. A variant's score
        then depends on the others.
    """

    sources: int = 2
    variant_rank: int | None = None
    score_rank: int | None = None
    disease_rank: int = 1
    variant_penalty: float | None = None
    score_penalty: float = 1.0
    disease_penalty: float = 1.0
    max_iter: int | None = None
    tol: float = 1e-5
    grid: Mapping[str, Sequence[float]] | None = None
    joint: bool = False
    random_state: int | None = 0

    family: ClassVar[str] = "snmtf"

    @property
    def couples_variants(self) -> bool:
        return self.joint

    @property
    def uses_gene_evidence(self) -> bool:
        return self.sources == 3

    def _fit_arrays(
        self, variants: Variants, scaled: np.ndarray, labels: np.ndarray
    ) -> dict[str, np.ndarray]:
        settings = self._build_settings(self._search_grid(variants, labels) if self.grid else {})
        empty = GeneKnowledge(
            pd.Index([], dtype=str), scipy.sparse.csr_array((0, 0)), scipy.sparse.csr_array((0, 0))
        )
        knowledge = (self.knowledge or empty).add_genes(variants.genes.categories.difference([""]))
        gene_indices = variants.get_gene_indices(knowledge.genes)
        if self.sources == 3 and not knowledge.diseases[gene_indices[gene_indices >= 0]].nnz:
            raise InputError(
                "Three sources need the diseases of the variants' genes. Give the table a gene column, "
                "and use a full release or `diseases`."
            )
        gene_indices, size = _assign_missing_indices(gene_indices, len(knowledge.genes))
        diseases = _pad_matrix(knowledge.build_disease_matrix(), size, None) if self.sources == 3 else None
        problem = factorisation.FactorisationProblem(
            scaled, labels, gene_indices, _pad_matrix(knowledge.links, size, size), diseases
        )
        factors = problem.solve(settings, np.random.default_rng(self.random_state))
        self.objective_ = factors.objective

        score_terms, gene_terms = factors.s @ factors.u1.T, problem.b @ (factors.d @ factors.u2.T)
        label_axis = (factors.u1 @ factors.g.T).ravel()
        # The paper's output has no scale, so it is mapped to log-odds. The order of variants is kept.
        projected = (
            factorisation.project_variants(
                scaled @ score_terms + gene_terms[gene_indices], factors.compute_gram()
            )
            @ label_axis
        )
        scale = projected.std() or 1.0
        (slope,), intercept = fit_logistic(projected[:, None] / scale, labels, ridge=0.5, rising=True)
        links = scipy.sparse.triu(knowledge.links, format="coo")
        return {
            "genes": knowledge.genes.to_numpy(dtype=str),
            "gene_pull": gene_terms[: len(knowledge.genes)],
            "score_pull": score_terms,
            "gram": factors.compute_gram(),
            "label_axis": label_axis * slope / scale,
            "intercept": np.array(intercept),
            "variant_penalty": np.array(settings.variant_penalty),
            "link_ends": np.array([links.row, links.col], dtype=np.int32),
            "link_weights": links.data.astype(np.float32),
        }

    def _compute_logits(self, variants: Variants, scaled: np.ndarray) -> np.ndarray:
        arrays = self.arrays_
        linear_terms = scaled @ arrays["score_pull"] + self._look_up_by_gene("gene_pull", variants)
        if self.joint:
            genes = pd.Index(self.genes_)
            genes = genes.append(variants.genes.categories.difference([*genes, ""]))
            gene_indices, size = _assign_missing_indices(variants.get_gene_indices(genes), len(genes))
            upper = scipy.sparse.csr_array(
                (arrays["link_weights"], tuple(arrays["link_ends"])), shape=(size, size)
            )
            graph, penalty = VariantGraph(gene_indices, upper + upper.T), float(arrays["variant_penalty"])
            clusters = factorisation.project_jointly(linear_terms, arrays["gram"], graph, penalty)
        else:
            clusters = factorisation.project_variants(linear_terms, arrays["gram"])
        return np.asarray(clusters @ arrays["label_axis"] + arrays["intercept"])

    def _build_settings(self, selected: Mapping[str, float]) -> factorisation.FactorisationSettings:
        if self.sources not in DEFAULTS:
            raise InputError(f"sources must be 2 or 3, got {self.sources}.")
        parameters = {
            field.name: getattr(self, field.name) for field in fields(factorisation.FactorisationSettings)
        }
        values = DEFAULTS[self.sources] | {
            name: value for name, value in parameters.items() if value is not None
        }
        values |= selected
        for name, value in values.items():
            if name.endswith("rank") and value not in range(1, MAX_RANK + 1):
                raise InputError(f"{name} must be a whole number from 1 to {MAX_RANK}, got {value}.")
            if not 0 <= value < 1e12:
                raise InputError(f"{name} must be a number, 0 or more, got {value}.")
        counts = {name: int(value) for name, value in values.items() if name.endswith(("rank", "iter"))}
        return factorisation.FactorisationSettings(**(values | counts))  # type: ignore[arg-type]

    def _search_grid(self, variants: Variants, labels: np.ndarray) -> dict[str, float]:
        grid = self.grid or {}
        if unknown := [
            name for name in grid if not name.endswith(("_rank", "_penalty")) or not hasattr(self, name)
        ]:
            raise InputError(f"A grid holds ranks and penalties, such as variant_rank, not {unknown[0]}.")
        candidates = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
        if not candidates:
            raise InputError("Each parameter of the grid needs at least one value.")
        folds, results = variants.assign_folds(GRID_FOLDS, self.random_state), []
        with track_progress("Searching the grid", len(candidates)) as advance:
            for candidate in candidates:
                model, logits = replace(self, grid=None).set_params(**candidate), np.empty(len(labels))
                for is_held_out in (folds == fold for fold in range(GRID_FOLDS)):
                    model.fit(variants.select_rows(~is_held_out), labels[~is_held_out])
                    logits[is_held_out] = model.decision_function(variants.select_rows(is_held_out))
                results.append(compute_auc(labels, logits))
                advance()
        self.grid_results_ = pd.DataFrame(candidates).assign(auc=results)
        self.best_params_ = candidates[int(np.argmax(results))]
        log.info("Best of the grid: %s, with AUC %.3f on held-out genes.", self.best_params_, max(results))
        return self.best_params_


def _assign_missing_indices(gene_indices: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    """Give each variant with no gene an index of its own, so that nothing links them."""
    has_no_gene = gene_indices < 0
    return np.where(has_no_gene, size + np.cumsum(has_no_gene) - 1, gene_indices), size + int(
        has_no_gene.sum()
    )


def _pad_matrix(matrix: scipy.sparse.csr_array, rows: int, columns: int | None) -> scipy.sparse.csr_array:
    padded = matrix.copy()
    padded.resize((rows, columns or matrix.shape[1]))
    return padded
