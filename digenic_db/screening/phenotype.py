"""How well each gene-disease association matches a patient's HPO terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from digenic_db.screening.gene_context import Associations
from digenic_db.screening.hpo_index import HpoIndex
from digenic_db.screening.model import Features

UNEXPLAINED_RATIO = 0.1  # The likelihood ratio of a term that a disease does not explain.
ANCESTOR_DISCOUNT = 0.3  # For a disease that has only an ancestor of the term, or a sibling.
EXCLUSION_RELIABILITY = 0.8  # A term may be absent because the patient is young, or was not examined for it.
MIN_BACKGROUND_COUNT = 1.0


@dataclass(frozen=True, eq=False)
class PhenotypeMatch:
    """The matrices have a row for each observed term, and a column for each association."""

    log_ratios: np.ndarray  # The term's log likelihood ratio: in the disease, against in all diseases.
    shared_information: np.ndarray  # The information of the closest term that the disease has (Resnik).
    exclusion_log_ratios: np.ndarray  # For each association, the sum over the excluded terms.
    excluded_count: int

    def select_terms(self, mask: np.ndarray) -> PhenotypeMatch:
        """Return the match of a subset of the observed terms."""
        return replace(
            self, log_ratios=self.log_ratios[mask], shared_information=self.shared_information[mask]
        )

    def compute_explained_fractions(self) -> np.ndarray:
        """Return the fraction of the terms' information that each association explains."""
        total_information = self.shared_information.max(axis=1, initial=0).sum()
        return self.shared_information.sum(axis=0) / max(total_information, 1e-12)

    def compute_features(self) -> Features:
        """Return each association's features. Sums are damped, because a patient's terms are correlated."""
        observed = self.log_ratios.sum(axis=0) / np.sqrt(len(self.log_ratios))
        excluded = self.exclusion_log_ratios / np.sqrt(max(self.excluded_count, 1))
        combined = observed + excluded
        # Tied associations all get the last rank of the tie.
        ranks = len(combined) - np.searchsorted(np.sort(combined), combined)
        return {
            "observed_log_ratio": observed - observed.max(initial=-np.inf),
            "excluded_log_ratio": excluded,
            "explained_fraction": self.compute_explained_fractions(),
            "phenotype_log_rank": np.log(ranks),
        }


def match_phenotype(
    hpo: HpoIndex, associations: Associations, observed: Sequence[int], excluded: Sequence[int] = ()
) -> PhenotypeMatch:
    """Match term indices against every association, by how often its disease shows each term."""
    gene_counts = np.bincount(associations.disease_indices, minlength=len(hpo.disease_ids))
    matches = [_match_term(hpo, associations, gene_counts, term) for term in observed]
    log_ratios, shared_information = map(np.array, zip(*matches, strict=True))
    exclusion_log_ratios = np.zeros(len(hpo.disease_ids), np.float32)
    for term in excluded:
        diseases, frequencies = _get_column(hpo.frequencies, term)
        # Clinicians record the absence of terms that are typical of the suspected disease, so squaring the
        # frequency confines the penalty to the terms that nearly every patient has.
        exclusion_log_ratios[diseases] += np.log1p(-EXCLUSION_RELIABILITY * frequencies**2)
    return PhenotypeMatch(
        log_ratios, shared_information, exclusion_log_ratios[associations.disease_indices], len(excluded)
    )


def _match_term(
    hpo: HpoIndex, associations: Associations, gene_counts: np.ndarray, term: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each association's log likelihood ratio and shared information for one term."""
    disease_count = len(hpo.disease_ids)
    ratios = np.zeros(disease_count, np.float32)
    information = np.zeros(disease_count, np.float32)
    for ancestor in hpo.get_ancestors(term).tolist():
        diseases, frequencies = _get_column(hpo.frequencies, ancestor)
        background_frequency = max(frequencies.sum(), MIN_BACKGROUND_COUNT) / disease_count
        discount = 1 if ancestor == term else ANCESTOR_DISCOUNT
        ratios[diseases] = np.maximum(ratios[diseases], discount * frequencies / background_frequency)
        ancestor_information = np.log(max(gene_counts.sum(), 1) / max(gene_counts[diseases].sum(), 1))
        information[diseases] = np.maximum(information[diseases], ancestor_information)
    is_possible = ~_find_contradicted(hpo, associations, term)
    log_ratios = np.log(UNEXPLAINED_RATIO + ratios[associations.disease_indices] * is_possible)
    return log_ratios, information[associations.disease_indices] * is_possible


def _find_contradicted(hpo: HpoIndex, associations: Associations, term: int) -> np.ndarray:
    """Return a mask of the associations that lack `term`, of genes with a disease in which it is absent."""
    absent_diseases, _ = _get_column(hpo.absences, term)
    genes = associations.gene_ids[np.isin(associations.disease_indices, absent_diseases)]
    has_term = np.isin(associations.disease_indices, _get_column(hpo.frequencies, term)[0])
    return np.isin(associations.gene_ids, genes) & ~has_term


def _get_column(matrix: sparse.csc_array, column: int) -> tuple[np.ndarray, np.ndarray]:
    start, stop = matrix.indptr[column : column + 2]
    return matrix.indices[start:stop], matrix.data[start:stop]
