"""Finding one allele's part of a VCF record's INFO, whether the record is joined or was split."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from digenic_db._variants.edits import is_sequence_change
from digenic_db._variants.frequencies import includes_reference


class WrittenAllele(NamedTuple):
    """An allele as its record has it. See `RecordAlleles` for the numbers."""

    chromosome: str
    position: int
    ref: str
    alt: str
    number: int = 1
    alt_count: int = 1
    site_number: int = 1
    site_alt_count: int = 1


def find_allele_index(allele: WrittenAllele, item_count: int) -> int | None:
    """Return the allele's index in a list with an item for each ALT of its record, or else of its site."""
    if item_count == allele.alt_count:
        return allele.number - 1
    return allele.site_number - 1 if item_count == allele.site_alt_count else None


def get_allele_value(text: str, allele: WrittenAllele, has_reference_value: bool) -> str:
    """Return the allele's part of an INFO value. A single value does not apply to any one of several alleles."""
    values = text.split(",")
    if len(values) == allele.alt_count + 1 and re.fullmatch(r"(\d(\.\d+)?([eE]-\d+)?,)+", f"{text},"):
        has_reference_value = has_reference_value or includes_reference(list(map(float, values)))
    values = values[has_reference_value:]
    if (index := find_allele_index(allele, len(values))) is not None:
        return values[index]
    return "&".join(values) if allele.alt_count == 1 else ""


def list_spellings(ref: str, alt: str) -> tuple[str, str, str]:
    """Return `alt` as written, without a first base shared with `ref`, and without any shared bases."""
    if len(ref) == len(alt) == 1:
        return alt, alt, alt
    trimmed = (alt[1:] or "-") if ref[:1] == alt[:1] else alt
    prefix_length = _get_common_prefix_length(ref, alt)
    suffix_length = _get_common_prefix_length(ref[prefix_length:][::-1], alt[prefix_length:][::-1])
    return alt, trimmed, alt[prefix_length : len(alt) - suffix_length] or "-"


def _get_common_prefix_length(first: str, second: str) -> int:
    max_length = min(len(first), len(second))
    return next((index for index in range(max_length) if first[index] != second[index]), max_length)


def match_entries(
    allele: WrittenAllele, names: Sequence[str], consequences: Sequence[str], may_be_trimmed: bool
) -> tuple[list[int], bool]:
    """Return the indices of the annotation entries that belong to `allele`, and whether that is certain.

    Parameters
    ----------
    names, consequences
        The allele and the consequence that each entry states.
    may_be_trimmed
        Whether the annotator is VEP, which drops the first base if all alleles of a record share it.
    """
    ref, alt, distinct_names = allele.ref, allele.alt, set(names)
    if (
        allele.alt_count == 1
        and len(distinct_names) == 1
        and (len(ref) + len(alt) > 2 or alt in distinct_names)
    ):
        # An indel may have been moved or trimmed since it was annotated.
        candidates, is_certain = [distinct_names], True
    elif not is_sequence_change(ref, alt):
        return [index for index, name in enumerate(names) if _names_symbolic_allele(name, alt)], True
    else:
        candidates, is_certain = _list_candidate_names(allele, distinct_names, may_be_trimmed)
    if allele.site_alt_count == len(distinct_names) == 1:
        return (list(range(len(names))) if candidates else []), True

    growth = len(alt) - len(ref)
    contradicted = {
        name for name, text in zip(names, consequences, strict=True) if not _fits_growth(text, growth)
    }
    plausible = [group - contradicted for group in candidates if group - contradicted]
    if plausible:
        chosen = set().union(*plausible) if not is_certain else plausible[0]
        return [index for index, name in enumerate(names) if name in chosen], len(chosen) == 1
    # Two alleles may have one spelling, so that only each entry's consequence tells them apart.
    chosen = candidates[0] if candidates else set()
    indices = [
        index
        for index, name in enumerate(names)
        if name in chosen and _fits_growth(consequences[index], growth)
    ]
    if indices or not growth or allele.alt_count > 1:
        return indices, not indices
    # The indel was trimmed after annotation, so that its spelling is now another allele's.
    chosen = distinct_names - contradicted
    return [index for index, name in enumerate(names) if name in chosen], len(chosen) == 1


def _list_candidate_names(
    allele: WrittenAllele, names: set[str], may_be_trimmed: bool
) -> tuple[list[set[str]], bool]:
    """Return the sets of entry names that may mean `allele`, the likeliest first, and whether the first is certain."""
    ref, alt = allele.ref, allele.alt
    written, trimmed, minimal = list_spellings(ref, alt)
    # The entries are untrimmed only if some allele of the annotated record started with another base.
    may_be_untrimmed = "-" not in names and any(name[:1] not in (ref[0], "*") for name in names)
    is_trimmed = may_be_trimmed and trimmed != written and not (may_be_untrimmed and written in names)
    if len(ref) != len(alt) and (ref[1:] if is_trimmed else ref) in names and allele.alt_count == 1:
        return [names], False  # An entry equals REF, so the alleles were trimmed after annotation.
    spellings = (trimmed, written, minimal) if is_trimmed else (written, trimmed, minimal)
    candidates = [
        {name} for name in dict.fromkeys(spellings if may_be_trimmed else [written]) if name in names
    ]
    is_ambiguous = may_be_trimmed and not is_trimmed and written != trimmed and trimmed in names
    if len(ref) != len(alt) and allele.alt_count == 1 and not candidates:
        return [names], False
    return candidates, not is_ambiguous


def _fits_growth(consequence: str, growth: int) -> bool:
    """Whether an allele that adds `growth` bases can have the consequence."""
    if "frameshift" in consequence:
        return growth % 3 != 0 or "splice" in consequence
    if "inframe" in consequence:
        return growth % 3 == 0 and growth != 0
    return growth == 0 or not re.search("missense|^synonymous", consequence)


def _names_symbolic_allele(name: str, alt: str) -> bool:
    """Whether `name` is an ALT such as <DEL>, or VEP's word for it, such as deletion."""
    return name.upper().strip("<>")[:3] == alt.strip("<>")[:3]
