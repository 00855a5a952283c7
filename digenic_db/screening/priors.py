"""The parts of a priority that depend on the genes and the phenotype, but not on a sample's variants."""

from dataclasses import dataclass

import numpy as np

from digenic_db._storage import SCORE_SCALE
from digenic_db.screening.gene_context import GeneContext
from digenic_db.screening.hpo_index import Inheritance
from digenic_db.screening.model import Features, Weights, compute_score_features, sum_features
from digenic_db.screening.pair_scores import PairList
from digenic_db.screening.phenotype import PhenotypeMatch

SEED_COUNT = 50
SEED_EXPONENT = 4
SPREAD_FLOOR = 0.05
DEGREE_FLOOR = 50


@dataclass(frozen=True, eq=False)
class SingleGenePriors:
    """For each `gene_id`, its best disease under each kind of inheritance. Without one, the term is -inf."""

    dominant_terms: np.ndarray
    dominant_associations: np.ndarray
    recessive_terms: np.ndarray
    recessive_associations: np.ndarray


@dataclass(frozen=True, eq=False)
class PairPriors:
    """A pair's prior is the sum of both `gene_terms` and one of `score_terms`."""

    gene_terms: np.ndarray
    score_terms: np.ndarray  # By integer score.
    gene_features: Features

    def compute_terms(self, ids_a: np.ndarray, ids_b: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the priors of pairs."""
        terms = self.score_terms.take(scores)
        terms += self.gene_terms.take(ids_a)
        terms += self.gene_terms.take(ids_b)
        return terms


def compute_association_features(context: GeneContext, match: PhenotypeMatch | None) -> Features:
    """Return the features of each gene-disease association as the single cause."""
    associations = context.associations
    features = {
        "intercept": np.ones(len(associations.gene_ids)),
        "log_carrier_rate": np.log(context.carrier_rates[associations.gene_ids]),
        "uncertain_inheritance": np.isin(associations.modes, (0, Inheritance.X_LINKED)),
    }
    return features | (match.compute_features() if match else {})


def compute_single_gene_priors(
    context: GeneContext, match: PhenotypeMatch | None, weights: Weights, is_eligible: np.ndarray
) -> SingleGenePriors:
    """Return the priors of the genes for which `is_eligible` is true."""
    associations = context.associations
    features = compute_association_features(context, match)
    is_on_panel = is_eligible[associations.gene_ids]
    return SingleGenePriors(
        *_select_best_associations(
            context, sum_features(features, weights.dominant), is_on_panel & associations.allows_monoallelic
        ),
        *_select_best_associations(
            context, sum_features(features, weights.recessive), is_on_panel & associations.allows_biallelic
        ),
    )


def compute_pair_priors(
    context: GeneContext, match: PhenotypeMatch | None, weights: Weights, high_pairs: PairList
) -> PairPriors:
    features = {
        "log_carrier_rate": np.log(context.carrier_rates),
        "artefact_prone": context.is_artefact_prone,
        "has_disease": context.has_disease,
        "log_degree": np.log1p(context.degrees / DEGREE_FLOOR),
    }
    if match:
        features |= _compute_gene_phenotype_features(context, match, high_pairs)
    score_features = compute_score_features(np.arange(SCORE_SCALE + 1) / SCORE_SCALE)
    return PairPriors(
        gene_terms=sum_features(features, weights.pair),
        score_terms=sum_features(score_features, weights.pair),
        gene_features=features,
    )


def _select_best_associations(
    context: GeneContext, terms: np.ndarray, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each gene's highest term among the associations in `mask`, and that association's index."""
    gene_ids = context.associations.gene_ids
    best_terms = np.full(len(context.symbols), -np.inf, np.float32)
    np.maximum.at(best_terms, gene_ids[mask], terms[mask])
    best_indices = np.flatnonzero(mask & (terms == best_terms[gene_ids]))
    best_associations = np.full(len(context.symbols), len(gene_ids))
    np.minimum.at(best_associations, gene_ids[best_indices], best_indices)
    return best_terms, best_associations


def _compute_gene_phenotype_features(
    context: GeneContext, match: PhenotypeMatch, high_pairs: PairList
) -> Features:
    """Return each gene's match through its best disease, and through its partners."""
    gene_ids = context.associations.gene_ids
    features = match.compute_features()
    explained = np.zeros(len(context.symbols))
    np.maximum.at(explained, gene_ids, features["explained_fraction"])
    # From 0 for a gene without a disease, to ln(number of associations) for the best match.
    specificity = np.zeros(len(context.symbols))
    np.maximum.at(specificity, gene_ids, np.log(max(len(gene_ids), 1)) - features["phenotype_log_rank"])
    spread = _compute_spread(explained, high_pairs)
    return {
        "explained_fraction": explained,
        "phenotype_specificity": specificity,
        "spread": spread,
        "log_spread": np.log1p(spread / SPREAD_FLOOR),
    }


def _compute_spread(explained: np.ndarray, high_pairs: PairList) -> np.ndarray:
    """Return each gene's weighted mean score with the other best-matching genes. Low scores count as 0."""
    seed_weights = np.zeros(len(explained))
    seeds = np.argsort(-explained, kind="stable")[:SEED_COUNT]
    seed_weights[seeds] = explained[seeds] ** SEED_EXPONENT
    is_seed = seed_weights > 0
    totals = np.zeros(len(explained))
    for seed_ids, partner_ids in (high_pairs[:2], high_pairs[1::-1]):
        rows = np.flatnonzero(is_seed.take(seed_ids))
        weighted_scores = seed_weights[seed_ids[rows]] * high_pairs.scores[rows] / SCORE_SCALE
        totals += np.bincount(partner_ids[rows], weighted_scores, len(explained))
    return totals / np.maximum(seed_weights.sum() - seed_weights, 1e-12)
