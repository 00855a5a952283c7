"""The reasons under which every input row is counted."""

from enum import IntEnum

import numpy as np

from digenic_db._variants.calls import CallFailure


class Outcome(IntEnum):
    """What became of an allele or a row. A row with several alleles or calls has their lowest value."""

    KEPT = 0
    LOW_QUALITY = 1
    FAILED_FILTER = 2
    NOT_CARRIED = 3
    MITOCHONDRIAL = 4
    UNSCORED_GENE = 5
    TOO_FREQUENT = 6
    HARMLESS = 7
    NOT_ANNOTATED = 8
    NO_ALLELE = 9


OUTCOME_LABELS = (
    "kept",
    "low GQ, depth or allele balance",
    "FILTER not passed",
    "carried by no sample",
    "mitochondrial",
    "not in a scored gene",
    "frequency above the maximum",
    "no qualifying consequence",
    "no annotation",
    "no alternate allele",
)


def find_call_outcomes(calls: np.ndarray, group_indices: np.ndarray, group_count: int) -> np.ndarray:
    """Return the best `Outcome` among the calls of each group, such as an allele or a row."""
    is_carrier = calls["dosage"] > 0
    failures = calls["failure"][is_carrier]
    call_outcomes = np.select(
        [failures == CallFailure.NONE, failures == CallFailure.FILTER],
        [Outcome.KEPT, Outcome.FAILED_FILTER],
        Outcome.LOW_QUALITY,
    )
    outcomes = np.full(group_count, Outcome.NOT_CARRIED, np.int8)
    np.minimum.at(outcomes, group_indices[is_carrier], call_outcomes.astype(np.int8))
    return outcomes
