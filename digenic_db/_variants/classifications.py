"""Clinical classifications, as ClinVar, annotators and labs write them."""

import functools
import re
from collections.abc import Iterable

from digenic_db._io import normalize_column_name

# Indices are stored on disk. Of two entries for one allele, the later class in this order is kept.
CLASSIFICATIONS = (
    "",
    "benign",
    "likely benign",
    "uncertain",
    "conflicting",
    "likely pathogenic",
    "pathogenic",
)
PATHOGENIC_CLASSES = CLASSIFICATIONS[-2:]
# A field that `parse_classification` reads as pathogenic contains a match of this pattern.
PATHOGENIC_PATTERN = r"(?i:pathogenic\b|pathogenic_)"
_FIELD = re.compile(
    r"(clinvar)?(clnsig|clinsig|clinicalsignificance)|clinvar(vcfclnsig|sig|significance|\d*)"
)
_REVIEW_FIELD = re.compile(r"(clinvar)?(vcf)?clnrevstat|clinvarreview(status)?")
_STARS = (
    ("practice guideline", 4),
    ("expert panel", 3),
    ("no conflicts", 2),
    ("no assertion|no classification|no interpretation", 0),
    ("criteria provided", 1),
)


def select_classification_fields(names: Iterable[str]) -> list[str]:
    """Return the fields that hold ClinVar's classification."""
    return [name for name in names if _FIELD.fullmatch(normalize_column_name(name).removeprefix("dbnsfp"))]


def select_review_fields(names: Iterable[str]) -> list[str]:
    """Return the fields that hold ClinVar's review status."""
    return [
        name for name in names if _REVIEW_FIELD.fullmatch(normalize_column_name(name).removeprefix("dbnsfp"))
    ]


@functools.lru_cache(4096)
def parse_classification(text: str) -> str:
    """Combine the assertions in a field into one of `CLASSIFICATIONS`."""
    words = _normalize(text)
    if "conflicting" in words:
        return "conflicting"
    assertions = re.findall(r"\b(likely |probabl[ey] |non |not )?(pathogenic|benign|uncertain|vus)\b", words)
    classes = {
        "uncertain" if name == "vus" else name
        for prefix, name in assertions
        if prefix not in ("non ", "not ")
    }
    if len(classes) != 1:
        return "conflicting" if classes else ""
    name = classes.pop()
    return f"likely {name}" if name != "uncertain" and any(prefix for prefix, _ in assertions) else name


@functools.lru_cache(256)
def parse_stars(review_status: str) -> int | None:
    """Return the number of stars that ClinVar shows for a review status."""
    return next((stars for pattern, stars in _STARS if re.search(pattern, _normalize(review_status))), None)


def _normalize(text: str) -> str:
    return re.sub(r"\\x..|%..|[\W_]+", " ", text.lower())
