"""Random gene sets that match a given set in degree and in its genes' covariates."""

import numpy as np
import pandas as pd

from digenic_db._stats import fit_logistic

STRATUM_SIZE = 200
MIN_STRATUM_COUNT = 4
RIDGE = 1.0
CONTROL_COUNT = 2000  # The non-members that each regression is fitted to, besides the members.
SAMPLES_PER_SHUFFLE = 100


class MatchedSampler:
    """Samples sets with as many genes from each stratum of degree as a given set has.

    Within a stratum, a gene's weight is its odds of membership in a ridge logistic regression on the
    covariates. Genes are numbered in ascending order of degree.
    """

    def __init__(self, covariates: pd.DataFrame) -> None:
        standardized = (covariates - covariates.mean()) / covariates.std()
        self._design = standardized.fillna(0).to_numpy()
        gene_count = len(covariates)
        stratum_count = max(gene_count // STRATUM_SIZE, MIN_STRATUM_COUNT)
        self._strata = np.arange(gene_count) * stratum_count // gene_count

    def sample_sets(self, members: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `count` rows of distinct genes, each matched to `members`."""
        member_strata = np.sort(self._strata[members])
        candidates = np.flatnonzero(np.isin(self._strata, member_strata))
        probabilities = self._compute_probabilities(members, candidates, rng)
        batches = []
        for start in range(0, count, SAMPLES_PER_SHUFFLE):
            # Systematic sampling: points one apart on the cumulative probabilities select distinct genes.
            order = np.argsort(self._strata[candidates] + rng.random(len(candidates)))
            offsets = rng.random((self._strata[-1] + 1, min(SAMPLES_PER_SHUFFLE, count - start)))
            points = np.arange(len(members))[:, None] + offsets[member_strata]
            indices = np.searchsorted(probabilities[order].cumsum()[:-1], points, side="right")
            batches.append(candidates[order][indices].T)
        return np.vstack(batches)

    def _compute_probabilities(
        self, members: np.ndarray, candidates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return inclusion probabilities of at most 1 that sum, in each stratum, to its number of members."""
        weights = np.exp(self._design[candidates] @ self._fit_slopes(members, rng))
        strata = self._strata[candidates]
        member_counts = np.bincount(self._strata[members])
        is_certain = np.zeros(len(candidates), bool)
        while True:
            remaining_counts = member_counts - np.bincount(strata, is_certain)
            totals = np.bincount(strata, weights * ~is_certain)
            scales = np.divide(remaining_counts, totals, out=np.zeros(len(totals)), where=totals > 0)
            probabilities = np.where(is_certain, 1, weights * scales[strata])
            if not (probabilities > 1).any():
                return probabilities
            is_certain |= probabilities > 1

    def _fit_slopes(self, members: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # Sampling the controls changes only the intercept of a logistic regression.
        non_members = np.delete(np.arange(len(self._design)), members)
        controls = rng.choice(
            non_members, min(len(non_members), CONTROL_COUNT + 3 * len(members)), replace=False
        )
        design = self._design[np.concatenate([members, controls])]
        slopes, _ = fit_logistic(design, np.arange(len(design)) < len(members), ridge=RIDGE)
        return slopes
