"""MIDESP's pipeline before the search: the choice of estimator, the single-SNP filter and the background."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from digenic_db._io import Workers
from digenic_db.epistasis import background
from digenic_db.epistasis.search import Search
from digenic_db.epistasis.single_snps import score_snps
from digenic_db.epistasis.statistics.base import MutualInformation
from digenic_db.epistasis.statistics.class_mutual_information import ClassMutualInformation
from digenic_db.epistasis.statistics.knn_mutual_information import KnnMutualInformation
from digenic_db.epistasis.study import Study
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

DEFAULT_FDR, DEFAULT_K = 0.05, 30
MAX_CLASSES, MAX_STRATA = 50, 1000
_NULL_SCORE_COUNT = 20_000
_MIN_PERMUTATIONS, _MAX_PERMUTATIONS = 2, 50


@dataclass(frozen=True)
class MidespOptions:
    """The parameters of `scan` that only MIDESP's method has."""

    fdr: float | None
    k: int | None
    apc: bool
    apc_partners: int | None


class Midesp:
    """The statistic of a study, and its SNPs' own scores."""

    def __init__(self, study: Study, options: MidespOptions, seed: int, workers: Workers) -> None:
        self._study, self._options, self._k = study, options, options.k or DEFAULT_K
        self._strata = _number_strata(study)
        self.statistic = self._build_statistic()
        self.snps = score_snps(self.statistic, self._iter_permuted_statistics(seed), study, workers)

    @property
    def passes_filter(self) -> np.ndarray:
        return np.asarray(self.snps["q_value"] <= (self._options.fdr or DEFAULT_FDR))

    def select_anchors(self) -> np.ndarray:
        fdr = self._options.fdr or DEFAULT_FDR
        if count := self.passes_filter.sum():
            log.info("%s SNPs pass the filter at FDR %g, and anchor the pairs.", f"{count:,}", fdr)
        else:
            log.warning(
                "No SNP passes the filter at FDR %g, so no pair is tested. Use `exhaustive` or `anchors`.",
                fdr,
            )
        return self.passes_filter

    def estimate_background(self, search: Search) -> None:
        """Set the statistic's average product correction, if that is enabled."""
        pair_count, snp_count = search.plan.pair_count, len(self.snps)
        if self._options.apc and pair_count:
            count = self._options.apc_partners or background.get_default_partner_count(pair_count, snp_count)
            partners = background.draw_partners(self.snps["statistic"].to_numpy(), count, search.seed)
            self.statistic.background = background.estimate_background(
                self.statistic, snp_count, partners, search.workers, search.checkpoint
            )

    def _build_statistic(self) -> MutualInformation:
        trait, matrix = self._study.trait, self._study.genotypes.matrix
        quantities = [covariate for covariate in self._study.covariates if not covariate.is_classes]
        if len(quantities) > trait.is_classes:
            raise InputError(
                "midesp takes one quantitative covariate for a trait of classes, and none for a quantitative "
                f"trait; got {', '.join(covariate.name for covariate in quantities)}. Bin them into classes, "
                "or use the default test."
            )
        if not trait.is_classes:
            return KnnMutualInformation(matrix, trait.values, self._strata, self._k)
        if len(trait.levels) > MAX_CLASSES:
            raise InputError(
                f"{trait.name} has {len(trait.levels):,} classes, over the limit of {MAX_CLASSES}."
            )
        if quantities:
            return KnnMutualInformation(matrix, quantities[0].values, self._strata, self._k, trait.codes)
        return ClassMutualInformation(matrix, trait.codes, self._strata)

    def _iter_permuted_statistics(self, seed: int) -> Iterator[MutualInformation]:
        """For a quantity, permute it within strata. Its observed scores hide their signal if it is polygenic."""
        trait, matrix = self._study.trait, self._study.genotypes.matrix
        if trait.is_classes:
            return
        rng = np.random.default_rng(seed)
        for _ in range(np.clip(_NULL_SCORE_COUNT // len(matrix), _MIN_PERMUTATIONS, _MAX_PERMUTATIONS)):
            values = np.empty_like(trait.values)
            shuffled_order = np.lexsort((rng.random(len(values)), self._strata))
            values[np.argsort(self._strata, kind="stable")] = trait.values[shuffled_order]
            yield KnnMutualInformation(matrix, values, self._strata, self._k)


def _number_strata(study: Study) -> np.ndarray:
    """Number the combinations of the covariates that are classes."""
    strata = np.zeros(len(study.trait.values), np.int64)
    for covariate in study.covariates:
        if covariate.is_classes:
            strata = np.unique(strata * len(covariate.levels) + covariate.codes, return_inverse=True)[1]
    if strata.max() >= min(MAX_STRATA, len(strata) / 2):
        raise InputError(
            f"The covariates split {len(strata):,} samples into {strata.max() + 1:,} strata. Use fewer."
        )
    return strata
