"""Covariates from the sample sheet, and expression values with their effects removed."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from digenic_db._io import MISSING_VALUES, format_truncated_list, parse_numbers, require_column
from digenic_db.errors import InputError
from digenic_db.expression.dataset import Expression

log = logging.getLogger(__name__)

MIN_CONDITION_SIZE = 6  # Smaller conditions allow too few distinct permutations.
# Numbers in a column with such a name are labels.
CATEGORICAL_NAME = re.compile(
    r"(?<![a-z])(batch|plate|run|lane|site|cent(er|re)|series|cohort|chip|flow.?cell|sex|gender)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class AdjustedValues:
    """Genes by samples, as normal scores within each condition, after the covariates are regressed out."""

    values: np.ndarray
    is_case: np.ndarray
    strata: np.ndarray  # A code for each sample's matrix and categorical covariates.
    covariate_count: int  # The degrees of freedom that the regression used.


def adjust_values(data: Expression, covariates: Sequence[str] = ()) -> AdjustedValues:
    """Regress out the sheet's columns `covariates`. Samples that lack one of them are left out."""
    table = _read_covariates(data, covariates)
    is_complete = table.notna().all(axis=1).to_numpy()
    if not is_complete.all():
        names = format_truncated_list(table.index[~is_complete], 5)
        log.warning("Left out %d samples that lack a covariate: %s.", (~is_complete).sum(), names)
    table, is_case = table[is_complete], data.is_case[is_complete]
    if (size := min(is_case.sum(), (~is_case).sum())) < MIN_CONDITION_SIZE:
        raise InputError(
            f"Comparing correlations needs {MIN_CONDITION_SIZE} samples in each condition, got {size}."
        )
    categories = table.select_dtypes(exclude="number").assign(
        _matrix=data.matrix_indices[is_complete].astype(str)
    )
    strata = categories.groupby(list(categories.columns)).ngroup().to_numpy()
    basis = _build_design_basis(
        table.select_dtypes("number").join(pd.get_dummies(categories)), is_case, covariates
    )
    values = data.values.to_numpy()[:, is_complete]
    residuals = values - values @ basis @ basis.T
    for mask in (is_case, ~is_case):
        ranks = scipy.stats.rankdata(residuals[:, mask].round(12), axis=1)
        # A gene that is constant in a condition has no correlations there, whatever the covariates' effects.
        is_variable = np.ptp(values[:, mask], axis=1, keepdims=True) > 1e-12
        residuals[:, mask] = scipy.special.ndtri((ranks - 0.5) / mask.sum()) * is_variable
    return AdjustedValues(residuals.astype(np.float32), is_case, strata, basis.shape[1] - 2)


def _read_covariates(data: Expression, covariates: Sequence[str]) -> pd.DataFrame:
    """Return a column of floats or of text for each covariate, with NaN for missing."""
    columns = {}
    for name in covariates:
        text = data.annotations[require_column(data.annotations, name)].astype(str).str.strip()
        text = text.mask(text.str.lower().isin(set(MISSING_VALUES) - {"none"}))
        is_number = (
            pd.to_numeric(text.str.replace(",", "."), errors="coerce").dropna().size > text.count() / 2
        )
        if is_number and text.nunique() > 2 and not CATEGORICAL_NAME.search(name):
            columns[name] = pd.Series(parse_numbers(text), text.index)
        elif text.nunique() > text.count() / 2:
            raise InputError(
                f"Covariate {name} is not numeric, and has {text.nunique()} values in {text.count()} samples."
            )
        else:
            columns[name] = text.str.casefold()
    return pd.DataFrame(columns, index=data.annotations.index)


def _build_design_basis(table: pd.DataFrame, is_case: np.ndarray, covariates: Sequence[str]) -> np.ndarray:
    """Return an orthonormal basis of the intercept, the condition and the columns of `table`."""
    design = np.column_stack([np.ones(len(table)), table.to_numpy(float)])
    design /= np.abs(design).max(axis=0).clip(1e-300)
    basis = scipy.linalg.orth(np.column_stack([design, is_case]), rcond=1e-9)
    if basis.shape[1] == scipy.linalg.orth(design, rcond=1e-9).shape[1]:
        names = ", ".join(covariates) or "the matrix that a sample is in"
        raise InputError(f"The condition is determined by {names}, so their effects cannot be separated.")
    if basis.shape[1] > len(table) / 2:
        raise InputError(
            f"The covariates use {basis.shape[1]} degrees of freedom, over half of the {len(table)} samples."
        )
    return np.asarray(basis)
