"""Penalised logistic regression, with the offsets and sign constraints that scikit-learn's lacks."""

import numpy as np
import scipy


def expit(logits: np.ndarray) -> np.ndarray:
    """Convert log-odds to probabilities, without the import time of `scipy.special`."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-logits)))


def fit_logistic(
    design: np.ndarray,
    labels: np.ndarray,
    *,
    ridge: float,
    weights: np.ndarray | float = 1.0,
    offset: np.ndarray | float = 0.0,
    rising: bool = False,
) -> tuple[np.ndarray, float]:
    """Return the slopes and the intercept. With `rising`, the slopes are constrained to be non-negative."""
    # Centring decorrelates the intercept from the slopes, so the optimiser needs far fewer iterations.
    column_means = design.mean(axis=0)
    centred = design - column_means

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = parameters[:-1]
        logits = centred @ slopes + parameters[-1] + offset
        errors = weights * (expit(logits) - labels)
        value = np.sum(weights * (np.logaddexp(0, logits) - labels * logits)) + ridge * slopes @ slopes
        return value, np.append(errors @ centred + 2 * ridge * slopes, errors.sum())

    bounds = [(0 if rising else None, None)] * design.shape[1] + [(None, None)]
    initial = np.zeros(len(bounds))
    solution = scipy.optimize.minimize(
        compute_loss, initial, jac=True, bounds=bounds, options={"ftol": 1e-12}
    ).x
    return solution[:-1], float(solution[-1] - column_means @ solution[:-1])
