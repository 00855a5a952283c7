from .inference import (
    DEFAULT_MODEL,
    average_with_revel,
    compute_score_logits,
    read_revel,
    score_columns,
    variant_scores,
)
from .scaling import Scaling, get_missing_patterns
from .scores import (
    ALL_SCORE_COLUMNS,
    SCORE_KINDS,
    SCORE_NAMES,
    SCORES,
    can_be_scored,
    find_score_columns,
    get_score_extremes,
    read_scores,
)

__all__ = [
    "ALL_SCORE_COLUMNS",
    "DEFAULT_MODEL",
    "SCORES",
    "SCORE_KINDS",
    "SCORE_NAMES",
    "Scaling",
    "average_with_revel",
    "can_be_scored",
    "compute_score_logits",
    "find_score_columns",
    "get_missing_patterns",
    "get_score_extremes",
    "read_revel",
    "read_scores",
    "score_columns",
    "variant_scores",
]
