"""The paper's features, one pair at a time, with SciPy and scikit-learn."""

import numpy as np
from scipy import stats
from sklearn.metrics import mutual_info_score


def compute_information(x, y):
    bins = (np.digitize(values, np.quantile(values, [0.25, 0.5, 0.75]), right=True) for values in (x, y))
    return mutual_info_score(*bins)


def compute_pair_features(a, b, equal_a, equal_b):
    """Each argument is a gene's values in controls and in cases; the last two are cut to equal sizes."""
    row = {}
    for gene, (control, case), equal in (("A", a, equal_a), ("B", b, equal_b)):
        for level, values in (("L0", control), ("L1", case)):
            row[f"Mean{gene}_{level}"] = np.mean(values)
            row[f"SD{gene}_{level}"] = stats.tstd(values)
            row[f"dMm{gene}_{level}"] = np.ptp(values)
        row[f"WT{gene}_L0_{gene}_L1"] = stats.ttest_ind(control, case, equal_var=False).statistic
        row[f"MI{gene}_L0_{gene}_L1"] = compute_information(*equal)
    for level, x, y in zip(("L0", "L1"), a, b, strict=True):
        row[f"WTA_{level}_B_{level}"] = stats.ttest_ind(x, y, equal_var=False).statistic
        row[f"PCCA_{level}_B_{level}"] = stats.pearsonr(x, y).statistic
        row[f"MIA_{level}_B_{level}"] = compute_information(x, y)
    return row
