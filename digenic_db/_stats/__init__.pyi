from .logistic import expit, fit_logistic
from .multiple_testing import (
    FAMILY_WISE_ERROR_RATE,
    adjust_benjamini_hochberg,
    adjust_bonferroni,
    compute_bonferroni_threshold,
)

__all__ = [
    "FAMILY_WISE_ERROR_RATE",
    "adjust_benjamini_hochberg",
    "adjust_bonferroni",
    "compute_bonferroni_threshold",
    "expit",
    "fit_logistic",
]
