"""The trait's covariance h K + (1 - h) I, its fit by restricted maximum likelihood, and whitening."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from digenic_db.epistasis.genotypes import iter_slices

MAX_HERITABILITY = 0.98
_HERITABILITY_TOLERANCE = 0.005
# With a lower score statistic for h = 0, the covariance is the identity and no matrix is factorised.
_MIN_HERITABILITY_Z = 1.0
_PANEL_ROWS = 256


@dataclass(frozen=True)
class BlockKinship:
    """A block-diagonal kinship matrix. Samples in different blocks are treated as unrelated."""

    order: np.ndarray
    """The sample indices, block after block."""
    blocks: list[np.ndarray]

    def iter_blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each block with its slice of `order`."""
        start = 0
        for block in self.blocks:
            yield slice(start, start + len(block)), block
            start += len(block)


@dataclass(frozen=True)
class Whitener:
    """The inverse of the covariance's Cholesky factor, as panels of rows that omit most of its zeros."""

    order: np.ndarray
    panels: tuple[tuple[slice, slice, np.ndarray], ...] = ()
    """The rows, columns and values of each panel. With none, this is the identity."""
    heritability: float = 0.0

    def whiten_rows(self, values: np.ndarray) -> np.ndarray:
        """Transform each row of `values` [row, sample]. The samples of the result are in `order`."""
        if not self.panels:
            return values
        values = values.take(self.order, axis=1)
        whitened = np.empty_like(values)
        for rows, columns, panel in self.panels:
            np.matmul(values[:, columns], panel.T, out=whitened[:, rows])
        return whitened

    def apply_transpose(self, whitened: np.ndarray) -> np.ndarray:
        """Multiply one whitened vector by the transpose, and restore the order of the samples."""
        if not self.panels:
            return whitened
        values = np.zeros_like(whitened)
        for rows, columns, panel in self.panels:
            values[self.order[columns]] += whitened[rows] @ panel
        return values


def fit_whitener(kinship: BlockKinship, trait: np.ndarray, covariates: np.ndarray) -> Whitener:
    """Estimate the heritability of `trait`, given an intercept and `covariates`."""
    basis = np.linalg.qr(np.column_stack([np.ones(len(trait)), covariates])[kinship.order])[0]
    centered = trait[kinship.order] - trait.mean()
    residuals = centered - basis @ (basis.T @ centered)
    variables = np.column_stack([basis, residuals / np.linalg.norm(residuals)]).astype(np.float32)
    if _test_heritability(kinship, variables) < _MIN_HERITABILITY_Z:
        return Whitener(np.arange(len(trait)))
    heritability = scipy.optimize.minimize_scalar(
        _compute_restricted_deviance,
        bounds=(0, MAX_HERITABILITY),
        args=(kinship, variables),
        options={"xatol": _HERITABILITY_TOLERANCE},
    ).x
    return Whitener(kinship.order, tuple(_iter_panels(kinship, heritability)), float(heritability))


def _test_heritability(kinship: BlockKinship, variables: np.ndarray) -> float:
    """The score test's z at h = 0. `variables` are orthonormal: the fixed effects, then the residuals."""
    products = np.concatenate([block @ variables[rows] for rows, block in kinship.iter_blocks()]).astype(
        float
    )
    quadratic_forms = variables.T @ products
    fixed_forms = quadratic_forms[:-1, :-1]
    df = len(variables) - len(fixed_forms)
    # The first two moments of the eigenvalues of K, once the fixed effects are projected out.
    mean = (sum(np.trace(block, dtype=float) for block in kinship.blocks) - np.trace(fixed_forms)) / df
    squared_norm = sum(np.einsum("ij,ij->i", block, block).sum(dtype=float) for block in kinship.blocks)
    mean_square = (squared_norm - 2 * np.square(products[:, :-1]).sum() + np.square(fixed_forms).sum()) / df
    variance = 2 * (mean_square - mean**2) / df
    return float((quadratic_forms[-1, -1] - mean) / math.sqrt(variance)) if variance > 1e-12 else 0.0


def _factorize_covariance(block: np.ndarray, heritability: float, dtype: type) -> np.ndarray:
    covariance = np.multiply(block, float(heritability), dtype=dtype)
    covariance.flat[:: len(block) + 1] += 1 - heritability
    return np.asarray(scipy.linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False))


def _compute_restricted_deviance(heritability: float, kinship: BlockKinship, variables: np.ndarray) -> float:
    """Minus twice the restricted log likelihood, with the total variance profiled out."""
    log_determinant = 0.0
    gram = np.zeros((variables.shape[1],) * 2)
    for rows, block in kinship.iter_blocks():
        factor = _factorize_covariance(block, heritability, np.float32)
        whitened = scipy.linalg.solve_triangular(factor, variables[rows], lower=True, check_finite=False)
        log_determinant += 2 * np.log(factor.diagonal(), dtype=float).sum()
        gram += whitened.T.astype(float) @ whitened
    log_pivots = 2 * np.log(np.linalg.cholesky(gram).diagonal())
    df = len(variables) - len(gram) + 1
    return float(log_determinant + log_pivots[:-1].sum() + df * log_pivots[-1])


def _iter_panels(kinship: BlockKinship, heritability: float) -> Iterator[tuple[slice, slice, np.ndarray]]:
    for samples, block in kinship.iter_blocks():
        factor = _factorize_covariance(block, heritability, np.float64)
        inverse, _ = scipy.linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)
        for rows in iter_slices(len(block), _PANEL_ROWS):
            start, stop = samples.start + rows.start, samples.start + rows.stop
            yield slice(start, stop), slice(samples.start, stop), inverse[rows, : rows.stop].copy()
