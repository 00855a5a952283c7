"""Recognising population frequency fields, and parsing their values."""

import functools
import math
import re
from collections.abc import Collection, Iterable, Sequence

from digenic_db._io import MISSING_VALUES, normalize_column_name
from digenic_db._variants.records import Rarity
from digenic_db.errors import InputError

INVALID_FIELD = "invalid_field"  # What VEP's dbNSFP plugin writes for a column that its database lacks.
MIN_COMMON_AF = 0.01
MIN_UNCOMMON_AF = 0.0002
_SOURCE = r"gnomad|exac|1000g|1kg|tgp|esp|topmed|kaviar|uk10k|sweref|alfa|thousand_?g|gme"
_GROUP = r"afr|amr|asj|eas|eur|fin|nfe|oth|sas|asn|ami|mid|remaining|aa|ea|all|adj|popmax|grpmax|max"
_FREQUENCY_NAME = re.compile(
    rf"(^|_)({_SOURCE}).*(af|freq|frequency)(_|$)|(^|_)({_SOURCE})[a-z0-9]*(_\w+)?_({_GROUP})$|^({_SOURCE})[\dge]*$"
    rf"|^({_GROUP})_m?af$|(^|_)af_({_GROUP}|{_SOURCE})$|^gmaf$|^(max_)?pop(ulation)?_?(max|af|(allele_)?freq)"
)
_OTHER_NAME = re.compile(
    r"(^|_)(ac|an|n?hom\w*|het|hemi|count|filters?|flags?|raw|oe|pli|id|cn[pv]?|faf\d*|pops?$)(_|$)"
)
_SEPARATOR = re.compile(r"_?%7C_?|\\x3b|%2C|%3B|[&,;|]", re.IGNORECASE)


@functools.lru_cache(4096)
def is_frequency(name: str, generic_names: tuple[str, ...] = ()) -> bool:
    """Whether a field holds a population frequency. `generic_names`, such as AF, do so in this context."""
    words = re.sub(r"[\W_]+", "_", name.lower()).strip("_").replace("gnom_ad", "gnomad")
    return words in generic_names or (bool(_FREQUENCY_NAME.search(words)) and not _OTHER_NAME.search(words))


def select_frequency_fields(
    names: Iterable[str], af_fields: Collection[str], generic_names: tuple[str, ...] = ()
) -> list[str]:
    """Return those of `names` that are in `af_fields` or, if it is empty, that are recognised."""
    if keys := set(map(normalize_column_name, af_fields)):
        return [name for name in names if normalize_column_name(name) in keys]
    fields = [name for name in names if is_frequency(name, generic_names)]
    # VEP --custom writes the matching record's id under the source's name, and its AF under SOURCE_AF.
    return [
        name
        for name in fields
        if not (
            re.fullmatch(rf"(?i)({_SOURCE})[\dge]*", name)
            and any(other.startswith(f"{name}_") for other in fields)
        )
    ]


def lists_reference_first(name: str) -> bool:
    """Whether a field is dbSNP's list of the reference allele's frequency, then those of its own alleles."""
    return name.upper().rpartition("_")[2] in ("TOPMED", "CAF")


def find_max_frequency(
    fields: Iterable[tuple[str, str]], spellings: tuple[str, ...] = ()
) -> tuple[float | None, str]:
    """Return the highest frequency among (name, text) fields, and the name of its field.

    `spellings` are the ways to write the allele, for values such as `T:0.0002` from old versions of VEP.
    """
    max_frequency, source = None, ""
    for name, text in fields:
        frequency = parse_frequency(name, text, spellings if ":" in text else ()) if text else None
        if frequency is not None and (max_frequency is None or frequency > max_frequency):
            max_frequency, source = frequency, name
    return max_frequency, source


@functools.lru_cache(1 << 14)
def parse_frequency(name: str, text: str, spellings: tuple[str, ...] = ()) -> float | None:
    """Return the frequency in the field `name`, the highest if it lists several, or None if it is missing."""
    values = _parse_values(name, text, spellings)
    is_dbsnp_list = lists_reference_first(name) and "." in text and _SEPARATOR.search(text)
    if is_dbsnp_list or includes_reference(values):
        # The list's order need not be the record's, so only the lowest value is certain not to be too high.
        return min(values[1:], default=None)
    return max(values, default=None)


def includes_reference(values: Sequence[float]) -> bool:
    """Whether a list of frequencies sums to 1, and so starts with that of the reference allele."""
    return len(values) > 1 and math.isclose(sum(values), 1, abs_tol=0.002)


def grade_rarity(frequency: float | None, is_observed: bool, has_source: bool) -> Rarity:
    """Grade a frequency. An allele that `is_observed` without one is in a list that has no values."""
    if frequency is None and is_observed:
        return Rarity.UNCOMMON
    if not frequency:
        return Rarity.ABSENT if has_source else Rarity.UNKNOWN
    if frequency > MIN_COMMON_AF:
        return Rarity.COMMON
    return Rarity.UNCOMMON if frequency >= MIN_UNCOMMON_AF else Rarity.RARE


def _parse_values(name: str, text: str, spellings: tuple[str, ...]) -> list[float]:
    # A lone comma after a digit is a decimal mark, because a list of frequencies has points or more commas.
    parts = (
        [text.replace(",", ".")]
        if re.fullmatch(r"\d\d?,\d+([eE]-?\d+)?\s*%?", text)
        else _SEPARATOR.split(text)
    )
    values = []
    for part in parts:
        allele, _, number = part.strip().rpartition(":")
        if (
            number.lower() in MISSING_VALUES
            or not re.search(r"\d", number)
            or (allele and allele not in spellings)
        ):
            continue
        try:
            value = float(number.strip("<=% "))
        except ValueError:
            raise _build_value_error(name, text) from None
        if value in (-1, -9, -999):  # Written for an allele that the source lacks.
            continue
        value /= 100 if number.endswith("%") or "%" in name else 1
        if not 0 <= value <= 1:
            raise _build_value_error(name, text)
        values.append(0.0 if number.startswith("<") else value)
    return values


def _build_value_error(name: str, text: str) -> InputError:
    return InputError(
        f"{name.strip()} holds {text[:60]!r}, which is not a frequency from 0 to 1. Name the frequency fields "
        "with `af_fields`."
    )
