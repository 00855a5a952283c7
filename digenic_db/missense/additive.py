"""The default model: a monotone curve for each score, plus one number for the gene."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from digenic_db._stats import fit_logistic
from digenic_db._variants.missense import compute_score_logits
from digenic_db.errors import InputError
from digenic_db.missense.estimator import MissenseModel
from digenic_db.missense.variants import Variants

SCORE_QUANTILES = np.linspace(0, 1, 6)
GENE_QUANTILES = (0.1, 0.4, 0.7, 0.9, 0.99)


@dataclass(eq=False, kw_only=True)
class AdditiveModel(MissenseModel):
    """Log-odds that add a monotone, piecewise linear function of each score, and a term for the gene.

    The gene term is a smooth function of the gene's diseases and network, never of its own labels. It is
    fitted after the score curves, so it cannot reorder the variants of one gene.

    Parameters
    ----------
    gene_weight
        The weight of the fitted gene term. Below 1 it trades a little overall accuracy for more among genes
        that have both pathogenic and neutral variants. 0 scores the variant alone.
    max_gene_term
        The bound, in log-odds before `gene_weight`, that positive gene terms approach. It keeps a typical neutral
        variant of a well-has_gene disease gene below 0.5.
    ridge
        The penalty on each slope.
    """

    gene_weight: float = 0.5
    max_gene_term: float = 1.0
    ridge: float = 5.0

    family: ClassVar[str] = "additive"

    def _fit_arrays(
        self, variants: Variants, scaled: np.ndarray, labels: np.ndarray
    ) -> dict[str, np.ndarray]:
        if not 0 <= self.gene_weight <= 1:
            raise InputError(f"gene_weight must be between 0 and 1, got {self.gene_weight}.")
        if not 0 < self.max_gene_term < 1e12:
            raise InputError(f"max_gene_term must be above 0, got {self.max_gene_term}.")
        if not 0 <= self.ridge < 1e12:
            raise InputError(f"ridge must be 0 or more, got {self.ridge}.")
        knots = np.quantile(scaled, SCORE_QUANTILES, axis=0).T
        design = np.hstack(
            [
                _build_ramp_basis(column, column_knots)
                for column, column_knots in zip(scaled.T, knots, strict=True)
            ]
        )
        rises, intercept = fit_logistic(design, labels, ridge=self.ridge, rising=True)
        genes, terms = self._fit_gene_terms(variants, labels, design @ rises + intercept)
        return {
            "knots": knots,
            "rises": rises.reshape(len(knots), -1),
            "intercept": np.array(intercept),
            "genes": genes,
            "gene_terms": terms,
        }

    def _fit_gene_terms(
        self, variants: Variants, labels: np.ndarray, offset: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        no_terms = np.array([], dtype=str), np.array([])
        if self.knowledge is None:
            return no_terms
        gene_indices = variants.get_gene_indices(self.knowledge.genes)
        has_gene = gene_indices >= 0
        ramps = [
            _build_ramp_basis(column, np.unique([0, *np.quantile(column[column > 0], GENE_QUANTILES)]))
            for column in self.knowledge.compute_features().T
            if column.any()
        ]
        if not ramps or len(np.unique(labels[has_gene])) < 2:
            return no_terms
        design, gene_indices = np.hstack(ramps), gene_indices[has_gene]
        # A few genes hold hundreds of variants each, which would dominate the fit.
        weights = np.bincount(gene_indices)[gene_indices] ** -0.5
        slopes, intercept = fit_logistic(
            design[gene_indices],
            labels[has_gene],
            ridge=self.ridge,
            weights=weights / weights.mean(),
            offset=offset[has_gene],
        )
        terms = design @ slopes + intercept
        terms = np.where(terms > 0, self.max_gene_term * np.tanh(terms / self.max_gene_term), terms)
        return self.knowledge.genes.to_numpy(dtype=str), terms.round(4)

    def _compute_logits(self, variants: Variants, scaled: np.ndarray) -> np.ndarray:
        return compute_score_logits(self.arrays_, scaled) + self.get_gene_terms(variants)

    def get_gene_terms(self, variants: Variants) -> np.ndarray:
        """Return the term that each variant's gene adds to its log-odds."""
        return self.gene_weight * self._look_up_by_gene("gene_terms", variants)


def _build_ramp_basis(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A column for each interval between knots, rising from 0 to 1 across it. An empty interval gives 0."""
    widths = np.diff(knots)
    return np.asarray(np.clip((values[:, None] - knots[:-1]) / np.where(widths > 0, widths, np.inf), 0, 1))
