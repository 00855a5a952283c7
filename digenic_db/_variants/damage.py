"""How damaging each variant is likely to be, from 0 to 1."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from digenic_db._variants import missense
from digenic_db._variants.consequences import Severity
from digenic_db._variants.predictors import find_predictor_fields, get_predictor, parse_predictor_score
from digenic_db._variants.records import EMPTY_MAPPING, Effect

DAMAGE_BY_SEVERITY = {
    Severity.LOSS_OF_FUNCTION: 1.0,
    Severity.MISSENSE: 0.5,
    Severity.UNKNOWN: 0.5,
    Severity.INFRAME: 0.4,
    Severity.SPLICE_REGION: 0.15,
}
EXEMPT_DAMAGE = 0.5  # For a harmless consequence of an allele that is on the keep-list or is pathogenic.
MIN_DAMAGE = 0.05
MIN_SPLICEAI = 0.2  # From this delta score, a consequence that is otherwise harmless qualifies.
# In order of preference: the predictor, its name, and the scores that mean harmless and damaging.
MISSENSE_PREDICTORS = (
    ("alphamissense", "AlphaMissense", 0, 1),
    ("revel", "REVEL", 0, 1),
    ("cadd", "CADD", 10, 30),
)
# At a codon's third base, 1 in 16 transitions and about half of the transversions change the amino acid.
THIRD_BASE_TRANSITION_DAMAGE = MIN_DAMAGE
THIRD_BASE_TRANSVERSION_DAMAGE = 0.25
_CODING_SUBSTITUTION = re.compile(r"c\.(\d+)([ACGT])>([ACGT])")


def select_score_fields(names: Iterable[str]) -> list[str]:
    """Return the fields that a predictor or the missense model reads."""
    names = list(names)
    has_rank_scores = any("rankscore" in name.lower().replace("_", "") for name in names)
    model_fields = missense.score_columns(names) if has_rank_scores else []
    return list(dict.fromkeys([*find_predictor_fields(names), *model_fields]))


def parse_predictor_scores(effect: Effect) -> None:
    """Set the effect's predictor scores from its `score_fields`. A high SpliceAI score makes it qualify."""
    for name, text in effect.score_fields.items():
        if (predictor := get_predictor(name)) and (
            score := parse_predictor_score(predictor, text)
        ) is not None:
            setattr(effect, predictor, max(score, getattr(effect, predictor) or 0.0))
    if effect.severity == Severity.HARMLESS and (effect.spliceai or 0) >= MIN_SPLICEAI:
        effect.severity = Severity.SPLICE_REGION


def assign_damage_scores(effects: Sequence[Effect]) -> None:
    """Set each effect's `damage`, by its best predictor or else its consequence, and release `score_fields`."""
    for effect in effects:
        effect.damage, effect.damage_source = _estimate_damage(effect)
    _apply_missense_model([effect for effect in effects if effect.score_fields and _may_be_missense(effect)])
    for effect in effects:
        effect.score_fields = EMPTY_MAPPING
        if effect.spliceai is not None and effect.spliceai > effect.damage:
            effect.damage, effect.damage_source = effect.spliceai, "SpliceAI"


def _may_be_missense(effect: Effect) -> bool:
    return effect.severity in (Severity.MISSENSE, Severity.UNKNOWN)


def _estimate_damage(effect: Effect) -> tuple[float, str]:
    if effect.score_fields and _may_be_missense(effect):
        for predictor, source, harmless_score, damaging_score in MISSENSE_PREDICTORS:
            if (score := getattr(effect, predictor)) is not None:
                fraction = (score - harmless_score) / (damaging_score - harmless_score)
                return min(max(fraction, MIN_DAMAGE), 1.0), source
    is_unknown = effect.severity == Severity.UNKNOWN
    if is_unknown and (match := _CODING_SUBSTITUTION.fullmatch(effect.hgvsc)) and int(match[1]) % 3 == 0:
        is_transition = {match[2], match[3]} in ({"A", "G"}, {"C", "T"})
        damage = THIRD_BASE_TRANSITION_DAMAGE if is_transition else THIRD_BASE_TRANSVERSION_DAMAGE
        splice_damage = DAMAGE_BY_SEVERITY[Severity.SPLICE_REGION] if "splice" in effect.consequence else 0
        return max(damage, splice_damage), "codon position"
    return DAMAGE_BY_SEVERITY.get(effect.severity, EXEMPT_DAMAGE), "consequence"


def _apply_missense_model(effects: Sequence[Effect]) -> None:
    names = dict.fromkeys(name for effect in effects for name in effect.score_fields)
    if all(map(get_predictor, names)):
        return
    table = pd.DataFrame([dict(effect.score_fields) for effect in effects], dtype=str)
    scores = missense.variant_scores(table.fillna(""))
    for index in np.flatnonzero(np.isfinite(scores)).tolist():
        effects[index].damage = float(np.clip(scores[index], MIN_DAMAGE, 1))
        effects[index].damage_source = "missense model"
