"""Features added to the paper's: two genes' co-expression relative to that of all genes."""

import numpy as np
import pandas as pd

from digenic_db.errors import InputError, import_optional
from digenic_db.expression.dataset import Expression, standardize
from digenic_db.expression.paper_features import compute_row_products

COMPONENT_COUNT = 100
MODULE_COUNT = 10
MIN_GENE_FRACTION = 0.5
GENE_FEATURE_NAMES = (
    *("Skew", "Kurtosis", "Connectivity", "MeanPCC"),
    *(f"Module{number}_" for number in range(1, MODULE_COUNT + 1)),
)
NAMES = (
    *("PCC_pooled", "PCC_whitened", "PCC_half_whitened", "PCC_of_profiles", "PCC_zA", "PCC_zB"),
    *(name + gene for gene in "AB" for name in GENE_FEATURE_NAMES),
)


class ContextFeatures:
    """Features of pairs of rows, from correlations within conditions.

    A module is a principal component of the training data, kept as a weight for each gene. Given `modules`,
    those weights define the same modules in this data set, whatever its samples.
    """

    def __init__(self, data: Expression, modules: pd.DataFrame | None = None) -> None:
        import_optional("sklearn", extra="learn")
        from sklearn.utils.extmath import randomized_svd

        scaled = np.hstack([standardize(part) for part in data.split_by_condition()])
        unit = _normalize_rows(scaled)
        components, singular_values, _ = randomized_svd(
            unit, min(COMPONENT_COUNT, *unit.shape), n_iter=3, random_state=0
        )
        components = components * (singular_values > 1e-6 * singular_values[0])
        self.views = [unit, *(_normalize_rows(components * singular_values**power) for power in (0, 0.5, 2))]
        self.coordinates = components * singular_values**0.5
        self.mean = unit @ unit.mean(axis=0)
        self.rms_correlations = np.linalg.norm(components * singular_values**2, axis=1) / np.sqrt(len(unit))

        if modules is None:
            weights = np.pad(components, ((0, 0), (0, MODULE_COUNT)))[:, :MODULE_COUNT].astype(np.float32)
            modules = pd.DataFrame(weights, index=data.genes)
        elif (gene_fraction := modules.index.isin(data.genes).mean()) < MIN_GENE_FRACTION:
            raise InputError(
                f"The matrix has only {gene_fraction:.0%} of the genes that the model was "
                "trained on; its modules need half. Give the whole matrix, or train with only the paper's features."
            )
        self.modules = modules
        eigengenes = _normalize_rows(modules.reindex(data.genes, fill_value=0).to_numpy().T @ unit)
        squares = scaled * scaled
        shape = (squares * scaled).mean(axis=1), (squares * squares).mean(axis=1) - 3
        self.gene_features = np.vstack([*shape, self.rms_correlations, self.mean, eigengenes @ unit.T])

    def __call__(self, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
        """A row for each feature in `NAMES`, and a column for each pair."""
        products = [compute_row_products(view, rows_a, rows_b) for view in self.views]
        z_scores = [
            (products[0] - self.mean[gene]) / (self.rms_correlations[gene] + 1e-9)
            for gene in (rows_a, rows_b)
        ]
        return np.vstack([*products, *z_scores, self.gene_features[:, rows_a], self.gene_features[:, rows_b]])


def _normalize_rows(values: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return np.ascontiguousarray(values / np.where(lengths > 1e-9, lengths, np.inf))
