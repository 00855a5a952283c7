"""Choosing the interaction test for a study, and building its statistic."""

import logging

import numpy as np

from digenic_db.epistasis.relatedness import Relatedness
from digenic_db.epistasis.sex import parse_stated_sex
from digenic_db.epistasis.statistics.adjusted_trait import adjust_trait
from digenic_db.epistasis.statistics.base import Statistic
from digenic_db.epistasis.statistics.boost import Boost
from digenic_db.epistasis.statistics.covariance import Whitener, fit_whitener
from digenic_db.epistasis.statistics.linear import Linear
from digenic_db.epistasis.statistics.loci import LinkageRule
from digenic_db.epistasis.statistics.logistic import Logistic
from digenic_db.epistasis.statistics.mixed import BinaryMixedModel, QuantitativeMixedModel
from digenic_db.epistasis.study import Study
from digenic_db.epistasis.variables import Variable
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

DEFAULT_TEST = "mixed"
TESTS = (DEFAULT_TEST, "boost", "logistic", "linear", "midesp")
TESTS_WITH_BETA = (DEFAULT_TEST, "logistic", "linear")
MAX_COVARIATE_TERMS = 100
_MIN_RESIDUAL_DF = 6


def parse_test_name(test: str | None) -> str:
    name = (test or DEFAULT_TEST).lower()
    if name not in TESTS:
        raise InputError(f"`test` must be one of {', '.join(TESTS)}, got {test!r}.")
    return name


def check_test_suits_trait(test: str, trait: Variable, has_covariates: bool) -> None:
    level_count = len(trait.levels)
    if test == "boost" and trait.is_binary and has_covariates:
        raise InputError(
            "boost cannot adjust for covariates. Use the default test or logistic, or leave them out."
        )
    if test == "linear" and trait.is_classes:
        raise InputError(
            f"linear needs a quantitative trait, but {trait.name} looks like {level_count} classes. Use "
            f"{'the default test' if trait.is_binary else 'midesp'}, or set `trait` to quantitative."
        )
    if test in (DEFAULT_TEST, "boost", "logistic") and trait.is_classes and not trait.is_binary:
        raise InputError(
            f"{trait.name} has {level_count:,} classes, but the {test} test takes only two. "
            "Set `test` to midesp for classes, or `trait` to quantitative."
        )
    if test in ("boost", "logistic") and not trait.is_classes:
        raise InputError(
            f"{test} needs cases and controls, but {trait.name} has {level_count:,} values. "
            "Use the default test or linear."
        )


def build_named_statistic(test: str, study: Study) -> Statistic:
    """The statistic of boost, logistic or linear."""
    matrix, trait = study.genotypes.matrix, study.trait
    if test == "boost":
        return Boost(matrix, trait.codes == 1)
    covariates = _orthonormalize_columns(_encode_covariates(study))
    if test == "logistic":
        return Logistic(matrix, trait.codes == 1, covariates)
    if matrix.dosages is None:
        return Linear(matrix, trait.values, covariates)
    adjusted = adjust_trait(trait.values, covariates)
    return QuantitativeMixedModel(matrix, adjusted, covariates, Whitener(np.arange(len(covariates))), None)


def build_mixed_statistic(study: Study, relatedness: Relatedness, linkage_rule: LinkageRule) -> Statistic:
    """Fit the null model, with sex and principal components added to the study's covariates."""
    trait, sex_columns = study.trait, _encode_sex(study)
    covariates = _orthonormalize_columns(
        np.column_stack([_encode_covariates(study), sex_columns, relatedness.components])
    )
    adjusted = adjust_trait(trait.values, covariates)
    # Outliers would hide the heritability of a quantity, so it is estimated from the normal scores.
    response = adjusted.residuals if trait.is_classes else adjusted.normal_scores
    whitener = fit_whitener(relatedness.kinship, response, covariates)
    log.info(
        "Mixed model: kinship from %s, heritability %.2f; adjusted for %s%d principal components.",
        relatedness.source,
        whitener.heritability,
        "sex and " if sex_columns.size else "",
        relatedness.components.shape[1],
    )
    if linkage_rule.unplaced_count:
        log.warning(
            "%s SNPs have no position, so only their r2 can show linkage.", f"{linkage_rule.unplaced_count:,}"
        )
    if trait.is_classes:
        return BinaryMixedModel(study.genotypes.matrix, trait.codes == 1, covariates, whitener, linkage_rule)
    return QuantitativeMixedModel(study.genotypes.matrix, adjusted, covariates, whitener, linkage_rule)


def _encode_covariates(study: Study) -> np.ndarray:
    """One column for each quantity, and one for each class but the first."""
    sample_count = len(study.trait.values)
    term_count = sum(
        len(covariate.levels) - 1 if covariate.is_classes else 1 for covariate in study.covariates
    )
    if term_count > (max_count := min(MAX_COVARIATE_TERMS, sample_count - _MIN_RESIDUAL_DF)):
        raise InputError(
            f"The covariates make {term_count:,} terms, over the limit of {max_count}. Use fewer."
        )
    columns = np.column_stack(
        [np.empty((sample_count, 0))]
        + [
            covariate.values[:, None] == covariate.levels[1:] if covariate.is_classes else covariate.values
            for covariate in study.covariates
        ]
    )
    if _determines_trait(columns, study.trait):
        raise InputError(
            f"The covariates determine {study.trait.name} exactly. Choose others with `covar_names`."
        )
    return columns


def _encode_sex(study: Study) -> np.ndarray:
    """Indicators of the stated sex and of the inferred sex. A trait that is the sex itself gets none."""
    sexes = (parse_stated_sex(study.genotypes.samples), study.inferred_sex)
    columns = np.column_stack([sex[:, None] == np.unique(sex)[1:] for sex in sexes]).astype(float)
    return columns[:, :0] if _determines_trait(columns, study.trait) else columns


def _determines_trait(columns: np.ndarray, trait: Variable) -> bool:
    basis, centered = _orthonormalize_columns(columns), trait.values - trait.values.mean()
    return bool(np.linalg.norm(centered - basis @ (basis.T @ centered)) < 1e-7 * np.linalg.norm(centered))


def _orthonormalize_columns(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the centred columns, without those that are collinear with others."""
    if not columns.size:
        return columns
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    _, singular_values, directions = np.linalg.svd(columns, full_matrices=False)
    is_independent = singular_values > 1e-8 * singular_values[0]
    # Transforming only the distinct rows keeps equal rows identical, so that the logistic fit can merge them.
    distinct_rows, row_indices = np.unique(columns, axis=0, return_inverse=True)
    transform = directions[is_independent].T / singular_values[is_independent]
    return np.asarray((distinct_rows @ transform)[row_indices.reshape(-1)])
