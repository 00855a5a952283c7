"""The paper's 22 features. Per-gene values are computed once, and reused for each pair."""

import numpy as np

from digenic_db.expression.dataset import Expression, standardize
from digenic_db.expression.information import BinnedValues

NAMES = (
    *(
        f"{measure}{gene}_{level}"
        for measure in ("Mean", "SD", "dMm")
        for gene in "AB"
        for level in ("L0", "L1")
    ),
    *("WTA_L0_B_L0", "WTA_L1_B_L1", "WTA_L0_A_L1", "WTB_L0_B_L1", "PCCA_L0_B_L0", "PCCA_L1_B_L1"),
    *("MIA_L0_B_L0", "MIA_L1_B_L1", "MIA_L0_A_L1", "MIB_L0_B_L1"),
)
MAX_BATCH_VALUES = 1 << 15


class PaperFeatures:
    """Features of pairs of rows of one data set. A statistic that is undefined for lack of variance is 0."""

    def __init__(self, data: Expression) -> None:
        parts = data.split_by_condition()
        self.mean = np.array([part.mean(axis=1) for part in parts])
        self.range = np.array([np.ptp(part, axis=1) for part in parts])
        self.sd = np.array([part.std(axis=1, ddof=1) for part in parts]) * (self.range > 0)
        self.squared_error = self.sd**2 / [[part.shape[1]] for part in parts]
        self.shift = _compute_welch_t(self.mean[0] - self.mean[1], self.squared_error.sum(axis=0))
        self.unit = [standardize(part) / np.sqrt(part.shape[1]) for part in parts]
        self.binned = [BinnedValues(part) for part in parts]
        control, case = (BinnedValues(part) for part in subsample_to_equal_size(parts))
        all_rows = np.arange(len(data.genes))
        self.across = control.compute_information(all_rows, case, all_rows)

    def __call__(self, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
        """A row for each feature in `NAMES`, and a column for each pair."""
        low, high = (
            np.minimum(rows_a, rows_b),
            np.maximum(rows_a, rows_b),
        )  # So that rounding does not depend on the order.
        return np.vstack(
            [
                *(
                    measure[:, gene]
                    for measure in (self.mean, self.sd, self.range)
                    for gene in (rows_a, rows_b)
                ),
                _compute_welch_t(
                    self.mean[:, rows_a] - self.mean[:, rows_b],
                    self.squared_error[:, rows_a] + self.squared_error[:, rows_b],
                ),
                *(self.shift[gene] for gene in (rows_a, rows_b)),
                *(compute_row_products(unit, rows_a, rows_b).clip(-1, 1) for unit in self.unit),
                *(binned.compute_information(low, binned, high) for binned in self.binned),
                *(self.across[gene] for gene in (rows_a, rows_b)),
            ]
        )


def subsample_to_equal_size(parts: list[np.ndarray]) -> list[np.ndarray]:
    """Both conditions, the larger subsampled to the size of the smaller, with one seeded draw for all genes."""
    size = min(part.shape[1] for part in parts)
    rng = np.random.default_rng(0)
    return [part[:, np.sort(rng.choice(part.shape[1], size, replace=False))] for part in parts]


def compute_row_products(vectors: np.ndarray, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
    """The dot product of rows `rows_a` with rows `rows_b`, in steps small enough to stay in the processor's cache."""
    result, step = np.empty(len(rows_a)), max(MAX_BATCH_VALUES // vectors.shape[1], 16)
    for start in range(0, len(rows_a), step):
        rows = slice(start, start + step)
        result[rows] = np.vecdot(vectors.take(rows_a[rows], axis=0), vectors.take(rows_b[rows], axis=0))
    return result


def _compute_welch_t(difference: np.ndarray, squared_error: np.ndarray) -> np.ndarray:
    return np.asarray(difference / np.sqrt(np.where(squared_error > 0, squared_error, np.inf)))
