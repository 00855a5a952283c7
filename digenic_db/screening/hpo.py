"""A patient's HPO terms, given by id, by name, as a disease, in a file or in a phenopacket."""

import functools
import logging
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd

from digenic_db._io import (
    EXCEL_SUFFIXES,
    PARQUET_SUFFIXES,
    PathLike,
    expand_path,
    format_truncated_list,
    get_format_suffix,
    normalize_column_name,
    read_rows,
    read_utf8,
    require_file,
)
from digenic_db.errors import InputError
from digenic_db.screening.hpo_index import load_hpo_index
from digenic_db.screening.phenopacket import Phenopacket, is_phenopacket, parse_phenopacket

log = logging.getLogger(__name__)

type TermSource = PathLike | Iterable[PathLike]

TERM_ID = re.compile(r"\bHP[:_ ]?(\d{1,7})\b", re.IGNORECASE)
DISEASE_ID = re.compile(r"\b(O?MIM|ORPHA(?:NET)?)[:_ #]*(\d+)\b", re.IGNORECASE)
NEGATION_PREFIX = re.compile(r"(not|no|excluded)[:\s]+", re.IGNORECASE)
NEGATION_FIELDS = ("not", "no", "excluded", "absent", "negated", "notobserved", "notpresent")
NEGATED_ID = re.compile(r"^(not|no|excluded)\W+HP|\d\W+(not|no|excluded|absent|negated)\W*$", re.IGNORECASE)
HEADER_NAME = re.compile(r"(hpo|term|phenotype|observed|id)(ids?|terms?|names?|s)?")
FILE_NAME = re.compile(r"[^;,]*\.(txt|[ct]sv|json|ya?ml|xlsx?|gz)", re.IGNORECASE)
MAX_FILE_BYTES = 1 << 24
MAX_TERMS = 1000
MAX_NAME_COMMAS = 8
MIN_DISEASE_TERM_FREQUENCY = 0.3
MAX_DISEASE_TERMS = 30


@dataclass
class PatientTerms:
    """The observed and excluded terms, as indices into the `HpoIndex`, and what a phenopacket adds."""

    observed: list[int] = field(default_factory=list)
    excluded: list[int] = field(default_factory=list)
    subject_ids: list[str] = field(default_factory=list)
    sex: str | None = None


def read_terms(source: TermSource) -> PatientTerms:
    """Read terms from text, list files and phenopackets. Raise `InputError` if no observed term is usable."""
    terms = PatientTerms()
    for item in [source] if isinstance(source, str | os.PathLike) else source:
        if _is_path(item):
            _add_file(terms, item)
        else:
            _add_text(terms, str(item))
    terms.observed = _keep_abnormalities(terms.observed)
    terms.excluded = _drop_contradictions(_keep_abnormalities(terms.excluded), terms.observed)
    if not terms.observed:
        raise InputError("`hpo` has no usable term: none is a known, observed phenotypic abnormality.")
    if (term_count := len(terms.observed) + len(terms.excluded)) > MAX_TERMS:
        raise InputError(f"`hpo` has {term_count:,} terms, which is over the limit of {MAX_TERMS:,}.")
    return terms


def search_hpo_terms(text: str, limit: int = 10) -> pd.DataFrame:
    """Find phenotypic abnormalities by id, or by words of their name or of an exact synonym.

    Returns
    -------
    Up to `limit` rows of `id` and `name`. Names that start with `text` come first, then the shorter ones.
    """
    index = load_hpo_index()
    query = _normalize_name(text)
    words = query.split()
    index_by_name = _index_term_names()
    names = [name for name in index_by_name if words[0] in name] if words else []
    names = [name for name in names if all(word in name for word in words[1:])]
    names.sort(key=lambda name: (not name.startswith(query), len(name), name))
    by_id = [
        index.index_by_term[term_id] for term_id in _find_term_ids(text) if term_id in index.index_by_term
    ]
    matches = filter(index.is_abnormality, dict.fromkeys([*by_id, *map(index_by_name.__getitem__, names)]))
    rows = [(index.term_ids[term], index.term_names[term]) for term in islice(matches, limit)]
    return pd.DataFrame(rows, columns=["id", "name"], dtype=str)


def _is_path(item: PathLike) -> bool:
    if not isinstance(item, str) or FILE_NAME.fullmatch(item):
        return True
    return bool(item) and os.path.exists(expand_path(item))  # noqa: PTH110


def _add_text(terms: PatientTerms, text: str) -> None:
    for phrase in _split_phrases(text):
        if not _add_phrase(terms, phrase):
            similar = search_hpo_terms(phrase.rstrip("s"), 3)["name"].tolist()
            raise InputError(
                f"{phrase!r} in `hpo` is not a file, an HPO id (HP:0001250) or name, or an OMIM or Orphanet "
                "disease (OMIM:154700)." + (f" Similar terms: {'; '.join(similar)}." if similar else "")
            )


def _split_phrases(text: str) -> Iterator[str]:
    """Split at separators, but not at a comma within a name such as "Intellectual disability, severe"."""
    for part in re.split(r"[;|\n]", text):
        pieces = [piece.strip() for piece in part.split(",") if piece.strip()]
        while pieces:
            lengths = range(min(len(pieces), MAX_NAME_COMMAS), 1, -1)
            length = next((count for count in lengths if _is_name(pieces[:count])), 1)
            yield ", ".join(pieces[:length])
            del pieces[:length]


def _is_name(pieces: list[str]) -> bool:
    if any(TERM_ID.fullmatch(piece) for piece in pieces):
        return False
    name = _normalize_name(TERM_ID.sub("", " ".join(pieces)))
    return any(
        candidate in _index_term_names() or candidate in _index_disease_names()
        for candidate in (name, NEGATION_PREFIX.sub("", name, count=1))
    )


def _add_phrase(terms: PatientTerms, phrase: str, is_excluded: bool = False) -> bool:
    """Add ids with an optional label, a term's name or a disease. Return whether `phrase` is one of those."""
    target = terms.excluded if is_excluded else terms.observed
    name = _normalize_name(DISEASE_ID.sub("", TERM_ID.sub("", phrase)))
    has_ids = bool(TERM_ID.search(phrase) or DISEASE_ID.search(phrase))
    if has_ids and (not name or name in _index_term_names() or name in _index_disease_names()):
        _add_ids(target, phrase)
    elif name in _index_term_names():
        target.append(_index_term_names()[name])
    elif name in _index_disease_names():
        target += _select_disease_terms(_index_disease_names()[name])
    elif not is_excluded and (negation := NEGATION_PREFIX.match(phrase)):
        return _add_phrase(terms, phrase[negation.end() :], is_excluded=True)
    else:
        return False
    return True


def _add_ids(target: list[int], text: str) -> None:
    index = load_hpo_index()
    for term_id in _find_term_ids(text):
        if (term := index.index_by_term.get(term_id)) is None:
            log.warning("Left out %s, which HPO %s does not have.", term_id, index.version)
            continue
        if index.term_ids[term] != term_id:
            log.warning("%s is obsolete; using %s.", term_id, index.format_term(term))
        target.append(term)
    for prefix, number in DISEASE_ID.findall(text):
        disease_id = f"{'OMIM' if 'MIM' in prefix.upper() else 'ORPHA'}:{number}"
        if disease_id not in index.disease_ids:
            raise InputError(f"HPO {index.version} has no terms for {disease_id}. Give the terms in `hpo`.")
        target += _select_disease_terms(index.disease_ids.index(disease_id))


def _find_term_ids(text: str) -> list[str]:
    return [f"HP:{int(number):07}" for number in TERM_ID.findall(text)]


def _select_disease_terms(disease_index: int) -> list[int]:
    """Return the disease's most frequent terms."""
    index = load_hpo_index()
    row = index.annotations[[disease_index]]
    order = np.argsort(-row.data, kind="stable")[:MAX_DISEASE_TERMS]
    min_frequency = min(MIN_DISEASE_TERM_FREQUENCY, row.data.max(initial=0))
    terms = row.indices[order[row.data[order] >= min_frequency]].tolist()
    disease = f"{index.disease_names[disease_index]} ({index.disease_ids[disease_index]})"
    log.info("Using the %d most frequent terms of %s.", len(terms), disease)
    return terms


def _add_file(terms: PatientTerms, source: PathLike) -> None:
    path = require_file(source)
    if get_format_suffix(path) in (*EXCEL_SUFFIXES, *PARQUET_SUFFIXES):
        _add_rows(terms, read_rows(path), source)
        return
    text = read_utf8(path, MAX_FILE_BYTES).decode()
    if is_phenopacket(text):
        _add_phenopacket(terms, parse_phenopacket(text, source))
    else:
        # A space separates no fields here, so that the name "Absent speech" is not read as a status.
        rows = [[value.strip('" ') for value in re.split(r"[\t,;]", line)] for line in text.splitlines()]
        _add_rows(terms, rows, source)


def _add_rows(terms: PatientTerms, rows: list[list[str]], source: PathLike) -> None:
    """Add a list file's terms. A header may name a column `excluded`, which holds flags or terms."""
    exclusion_column = None
    skipped = []
    for row in rows:
        names = list(map(normalize_column_name, row))
        if not any(names) or row[0].startswith("#"):
            continue
        if any(map(HEADER_NAME.fullmatch, names)) and not TERM_ID.search(" ".join(row)):
            columns = (column for column, name in enumerate(names) if "excluded" in name or "negated" in name)
            exclusion_column = next(columns, None)
        elif not _add_row(terms, row, exclusion_column):
            skipped.append(" ".join(row))
    if skipped:
        log.warning("Left out rows of %s that name no HPO term: %s.", source, format_truncated_list(skipped))


def _add_row(terms: PatientTerms, row: list[str], exclusion_column: int | None) -> bool:
    """Add the terms of a row of a list file. Return whether it has any."""
    if exclusion_column is None:
        is_excluded = any(normalize_column_name(value) in NEGATION_FIELDS for value in row)
    else:
        exclusion = "".join(row[exclusion_column : exclusion_column + 1])
        if TERM_ID.search(exclusion):
            _add_ids(terms.excluded, exclusion)
            _add_row(terms, row[:exclusion_column] + row[exclusion_column + 1 :], None)
            return True
        is_excluded = exclusion.lower() in ("true", "yes", "y", "1", "x", "excluded")
    if not TERM_ID.search(text := ",".join(row)):
        return sum(_add_phrase(terms, phrase, is_excluded) for phrase in _split_phrases(text)) > 0
    # In a row with HPO ids, any other field is a label or a remark.
    for value in filter(TERM_ID.search, row):
        is_negated = is_excluded or bool(NEGATED_ID.search(value))
        _add_ids(terms.excluded if is_negated else terms.observed, DISEASE_ID.sub("", value))
    return True


def _add_phenopacket(terms: PatientTerms, packet: Phenopacket) -> None:
    _add_ids(terms.observed, " ".join(packet.observed_ids or packet.disease_ids))
    _add_ids(terms.excluded, " ".join(packet.excluded_ids))
    terms.subject_ids = packet.subject_ids
    terms.sex = packet.sex


def _keep_abnormalities(terms: list[int]) -> list[int]:
    index = load_hpo_index()
    distinct = list(dict.fromkeys(terms))
    if others := [index.format_term(term) for term in distinct if not index.is_abnormality(term)]:
        log.warning(
            "Left out terms that are not phenotypic abnormalities: %s.", format_truncated_list(others)
        )
    return list(filter(index.is_abnormality, distinct))


def _drop_contradictions(excluded: list[int], observed: list[int]) -> list[int]:
    """Drop the excluded terms that an observed term implies."""
    index = load_hpo_index()
    implied = {ancestor for term in observed for ancestor in index.get_ancestors(term).tolist()}
    if contradicted := [index.format_term(term) for term in excluded if term in implied]:
        log.warning(
            "Both observed and excluded, so taken as observed: %s.", format_truncated_list(contradicted)
        )
    return [term for term in excluded if term not in implied]


def _normalize_name(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


@functools.cache
def _index_term_names() -> dict[str, int]:
    index = load_hpo_index()
    names = {
        name.removeprefix("obsolete "): index.index_by_term[term_id]
        for term_id, name in sorted(zip(index.term_ids, index.term_names, strict=True), key=_is_current)
    }
    return {_normalize_name(name): term for name, term in [*index.index_by_synonym.items(), *names.items()]}


def _is_current(term: tuple[str, str]) -> bool:
    return not term[1].startswith("obsolete ")


@functools.cache
def _index_disease_names() -> dict[str, int]:
    """The first disease of each name, which is OMIM's where Orphanet has the same name."""
    names = load_hpo_index().disease_names
    return {_normalize_name(name): disease for disease, name in reversed(list(enumerate(names)))}
