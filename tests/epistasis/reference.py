"""The statistics, written plainly from their definitions. Arguments hold only samples with both calls."""

import numpy as np
from scipy import stats
from scipy.special import digamma


def compute_entropy(*labels):
    return stats.entropy(np.unique(np.column_stack(labels), axis=0, return_counts=True)[1])


def normalize_information(information, x, alphabet=9):
    return 2 * np.clip(information, 0, compute_entropy(x)) / (np.log(alphabet) + compute_entropy(x))


def compute_class_information(x, y, strata):
    return (
        compute_entropy(x, strata)
        + compute_entropy(y, strata)
        - compute_entropy(x, y, strata)
        - compute_entropy(strata)
    )


def find_neighbors(i, values, cell, k):
    """The other samples no further from sample i than its k-th neighbour in `cell`."""
    distances, others = np.abs(values - values[i]), np.arange(len(values)) != i
    cell_distances = np.sort(distances[cell & others])
    return others & (distances <= cell_distances[min(k, len(cell_distances)) - 1])


def compute_trait_information(x, y, strata, k, stratified):
    total = 0.0
    for i in range(len(x)):
        stratum = strata == strata[i]
        cell = stratum & (x == x[i])
        if cell.sum() == 1:
            cell_count, neighbor_count = (
                1,
                min(2 * len(set(x[stratum])), stratum.sum() if stratified else np.inf),
            )
        else:
            cell_count, neighbor_count = (
                (find_neighbors(i, y, cell, k) & cell).sum(),
                (find_neighbors(i, y, cell, k) & stratum).sum(),
            )
        total += digamma(stratum.sum()) + digamma(cell_count) - digamma(neighbor_count) - digamma(cell.sum())
    return total / len(x)


def compute_conditional_information(x, y, w, strata, k, stratified):
    total = 0.0
    for i in range(len(x)):
        stratum = strata == strata[i]
        same_x, same_y = stratum & (x == x[i]), stratum & (y == y[i])
        cell = same_x & same_y
        for members, sign in ((stratum, 1), (cell, 1), (same_x, -1), (same_y, -1)):
            if cell.sum() > 1:
                count = (find_neighbors(i, w, cell, k) & members).sum()
            else:
                count = 2 * len(set(zip(x[members], y[members], strict=True)))
                count = count if members is stratum and not stratified else min(count, members.sum())
            total += sign * (digamma(count) - digamma(members.sum()))
    return compute_class_information(x, y, strata) + total / len(x)


def fit_boost(a, b, is_case):
    """The deviance of logistic regression on both SNPs' genotypes, by Newton's method."""
    cases, totals = (np.bincount(3 * a + b, weights, 9) for weights in (is_case, np.ones(len(a))))
    design = np.hstack([np.repeat(np.eye(3), 3, axis=0), np.tile(np.eye(3), (3, 1))])
    effects = np.zeros(6)
    for _ in range(25):
        risk = 1 / (1 + np.exp(-design @ effects))
        curvature = design.T * (totals * risk * (1 - risk)) @ design
        effects += np.linalg.pinv(curvature, 1e-13) @ design.T @ (cases - totals * risk)
    fitted, saturated = (stats.binom.logpmf(cases, totals, p).sum() for p in (risk, cases / totals.clip(1)))
    return 2 * (saturated - fitted), (len(set(a)) - 1) * (len(set(b)) - 1)


def fit_logistic(a, b, is_case, covariates):
    """The product's coefficient and its squared Wald statistic."""
    design = np.column_stack([np.ones(len(a)), covariates, a, b, a * b])
    effects = np.zeros(design.shape[1])
    for _ in range(20):
        risk = 1 / (1 + np.exp(-design @ effects))
        variances = np.linalg.inv(design.T * (risk * (1 - risk)) @ design)
        effects += variances @ design.T @ (is_case - risk)
    return effects[-1], effects[-1] ** 2 / variances[-1, -1]


def fit_linear(a, b, y, covariates):
    """The product's coefficient, its t squared, and the residual degrees of freedom."""
    reduced_design = np.column_stack([np.ones(len(y)), covariates, a, b])
    design = np.column_stack([reduced_design, a * b])
    fits = [np.linalg.lstsq(matrix, y)[0] for matrix in (reduced_design, design)]
    reduced_squares, full_squares = (
        ((y - matrix @ fit) ** 2).sum() for matrix, fit in zip((reduced_design, design), fits, strict=True)
    )
    df = len(y) - np.linalg.matrix_rank(design)
    return fits[1][-1], (reduced_squares - full_squares) / (full_squares / df), df


def compute_hardy_weinberg_p_value(zero, one, two):
    from math import factorial

    minor_count, sample_count = one + 2 * min(zero, two), zero + one + two

    def count_arrangements(heterozygotes):
        homozygous = (minor_count - heterozygotes) // 2
        return (
            2**heterozygotes
            * factorial(sample_count)
            // (
                factorial(heterozygotes)
                * factorial(homozygous)
                * factorial(sample_count - heterozygotes - homozygous)
            )
        )

    arrangement_counts = [
        count_arrangements(heterozygotes) for heterozygotes in range(minor_count % 2, minor_count + 1, 2)
    ]
    return sum(count for count in arrangement_counts if count <= count_arrangements(one)) / sum(
        arrangement_counts
    )


def fit_mixed_model(a, b, y, kinship):
    """The product's coefficient and standard error by generalised least squares, with h from a REML grid."""
    eigenvalues, eigenvectors = np.linalg.eigh(kinship)

    def fit_whitened(design, heritability):
        scales = (heritability * eigenvalues + 1 - heritability) ** -0.5
        x, response = scales[:, None] * (eigenvectors.T @ design), scales * (eigenvectors.T @ y)
        coefficients, (squares,), _, _ = np.linalg.lstsq(x, response)
        df = len(y) - x.shape[1]
        deviance = df * np.log(squares) - 2 * np.log(scales).sum() + np.linalg.slogdet(x.T @ x)[1]
        return deviance, coefficients[-1], np.sqrt(squares / df * np.linalg.inv(x.T @ x)[-1, -1])

    intercept = np.ones((len(y), 1))
    heritability = min(np.arange(0, 0.98, 0.002), key=lambda value: fit_whitened(intercept, value)[0])
    return fit_whitened(np.column_stack([intercept, a, b, a * b]), heritability)[1:]
