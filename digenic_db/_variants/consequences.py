"""One scale for the consequence terms of VEP, SnpEff, bcftools csq, ANNOVAR, MAF and labs' own tables."""

import functools
import re
from enum import IntEnum


class Severity(IntEnum):
    """The class of a consequence. Those above `HARMLESS` qualify."""

    FLANKING = -1
    HARMLESS = 0
    SPLICE_REGION = 1
    INFRAME = 2
    UNKNOWN = 3
    MISSENSE = 4
    LOSS_OF_FUNCTION = 5


# The first pattern that matches a term decides. Terms are in lower case, with underscores between words.
_TERM_PATTERNS = (
    (Severity.HARMLESS, r"^ncrna|^non_?coding|retained|polypyrimidine|^de_novo_start|^non_?trunc|utr_trunc"),
    (Severity.HARMLESS, r"^feature_truncation|mediated_decay$"),
    (Severity.INFRAME, r"non_?frameshift|in_?frame|stop_?los|nonstop|protein_altering"),
    (
        Severity.LOSS_OF_FUNCTION,
        r"frame_?shift|stop_?gain|start_?los|translation_start|start_codon_(?:snp|ins|del)",
    ),
    (Severity.INFRAME, r"codon_(?:ins|del|change)"),
    (Severity.MISSENSE, r"missense|non_?synonymous|initiator_codon|rare_amino"),
    (Severity.SPLICE_REGION, r"splice_(?:donor_)?region|splice_donor_5th"),
    (
        Severity.LOSS_OF_FUNCTION,
        r"splic(?:e\b|e_[^p]|e_?site|ing)|ablation|exon_(?:loss|del)|loss_of_function",
    ),
    (Severity.LOSS_OF_FUNCTION, r"\bstop\b|nonsense(?:\b|_[^m]|_mutation)|\bp?lof\b|truncat"),
    (Severity.UNKNOWN, r"coding_sequence|transcript_amplification"),
    (Severity.FLANKING, r"upstream|downstream|intergenic|flank|^igr$"),
    (
        Severity.HARMLESS,
        r"synonymous|silent|intron|intragenic|regulatory|binding|^(?:mi|linc)?rna$|mirna|nmd",
    ),
    (
        Severity.HARMLESS,
        r"(?:^|[^a-z])utr|sequence|transcript|interaction|contact|elongation|targeted_region",
    ),
)
# Text holds a qualifying term only if it matches this RE2 pattern, which is derived from the same patterns.
QUALIFYING_PATTERN = "(?i:{})".format(
    "|".join(pattern for severity, pattern in _TERM_PATTERNS if severity > Severity.HARMLESS)
    .replace("_?", r"\v")
    .replace("_", "[_ -]+")
    .replace(r"\v", "[_ -]*")
)
_CODING_BIOTYPES = ("", "-", ".", "protein_coding", "protein_coding_lof", "coding", "mrna")
_REMARK = re.compile(r"[(\[].*?(?:[)\]]|$)")


@functools.lru_cache(4096)
def get_severity(consequence: str) -> Severity | None:
    """Return the highest severity of one or more terms, or None if no term is recognised.

    A remark in brackets decides only if no term outside is recognised. If it is more severe than a harmless
    term, the effect is unknown.
    """
    severity = _find_max_severity(_REMARK.sub(" ", consequence))
    remark_severity = _find_max_severity(",".join(_REMARK.findall(consequence)))
    if severity is None or remark_severity is None:
        return remark_severity if severity is None else severity
    return Severity.UNKNOWN if severity <= Severity.HARMLESS < remark_severity else severity


def is_coding_biotype(biotype: str) -> bool:
    """Whether a transcript encodes a protein, as far as the annotation says."""
    return biotype.lower().replace(" ", "_") in _CODING_BIOTYPES


def _find_max_severity(text: str) -> Severity | None:
    terms = [re.sub(r"[\s_-]+", "_", term.strip(" *()[]")) for term in re.split(r"[&,;|/+]", text.lower())]
    severities = {
        next((severity for severity, pattern in _TERM_PATTERNS if re.search(pattern, term)), None)
        for term in terms
    }
    # VEP's terms for a deletion of coding exons. Without the second, the deletion lies within an intron.
    if {"feature_truncation", "coding_sequence_variant"} <= set(terms):
        return Severity.LOSS_OF_FUNCTION
    known = [severity for severity in severities if severity is not None]
    return max(known, default=None)
