"""Finding diseases, HPO terms and pathways in the reference data, by id or name."""

import functools
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow.compute as pc
import pyarrow.parquet as pq

from digenic_db._io import format_truncated_list
from digenic_db._storage import require_reference_files
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

KIND_BY_PARAMETER = {"disease": "diseases", "hpo": "phenotypes", "pathway": "pathways"}
ID_PATTERN = re.compile(r"(HP|DOID|MONDO|OMIM|MIM|ORPHA|ORPHANET)[:_ ]*(\d+)|R-HSA-\d+", re.IGNORECASE)
ID_PREFIX_ALIASES = {"MIM": "OMIM", "ORPHANET": "ORPHA"}


class TermName(NamedTuple):
    term: str
    name: str
    words: str  # `_normalize_words` of the name.


def search_terms(parameter: str, text: str, limit: int | None = None) -> list[tuple[str, str]]:
    """The id and name of each term with a name that contains `text`, whose last word may be incomplete."""
    words = _normalize_words(text).rstrip()
    matches = _index_by_term(entry for entry in _load_names(parameter) if words in entry.words)
    return list(matches.items())[:limit]


def select_term_genes(parameter: str, terms: str | Iterable[str]) -> set[str]:
    """The genes of any of `terms`. `parameter` is disease, hpo or pathway."""
    table = pq.ParquetFile(_find_file(parameter, "genes.parquet")).read()
    genes: set[str] = set()
    for text in _split_terms(terms):
        names_by_term = _match_terms(parameter, text)
        term_genes = table.filter(pc.field("term").isin(list(names_by_term) or [""]))["gene"].unique()
        if not len(term_genes):
            longest_word = max(text.split(), key=len, default=text)
            suggestions = [name for _, name in search_terms(parameter, longest_word[:6], 4)]
            hint = f" Similar names: {'; '.join(suggestions)}." if suggestions else ""
            raise InputError(f"`{parameter}` {text!r} matches no term that has genes.{hint}")
        names = [f"{name} ({term})" if name else term for term, name in names_by_term.items()]
        log.info("%s: %s genes, of %s.", text, f"{len(term_genes):,}", format_truncated_list(names, 3, "; "))
        genes.update(term_genes.to_pylist())
    return genes


def _split_terms(terms: str | Iterable[str]) -> list[str]:
    """Names may hold commas, so a string is split only if it is a list of ids."""
    split_terms: list[str] = []
    for text in [terms] if isinstance(terms, str) else terms:
        parts = re.split(r"\s*[,;]\s*", text.strip())
        split_terms += parts if all(map(ID_PATTERN.fullmatch, parts)) else [text]
    return split_terms


def _match_terms(parameter: str, text: str) -> dict[str, str]:
    """The term with this id or name, or else every term whose name contains these words.

    Diseases come from several vocabularies, so a name always selects every disease that contains it.
    """
    names = _load_names(parameter)
    if match := ID_PATTERN.fullmatch(text.strip()):
        prefix = (match[1] or "").upper()
        term = f"{ID_PREFIX_ALIASES.get(prefix, prefix)}:{match[2]}" if prefix else match[0].upper()
        return {term: ""} | _index_by_term(entry for entry in names if entry.term == term)
    words = _normalize_words(text)
    exact_matches = _index_by_term(entry for entry in names if entry.words == words)
    if exact_matches and parameter != "disease":
        return exact_matches
    return _index_by_term(entry for entry in names if words in entry.words)


def _index_by_term(entries: Iterable[TermName]) -> dict[str, str]:
    names_by_term: dict[str, str] = {}
    for entry in entries:
        names_by_term.setdefault(entry.term, entry.name)
    return names_by_term


def _normalize_words(text: str) -> str:
    """Lower-case words between single spaces, with a space at each end."""
    return f" {' '.join(re.findall(r'[^\W_]+', text.lower()))} "


def _find_file(parameter: str, file_name: str) -> Path:
    return require_reference_files(KIND_BY_PARAMETER[parameter], file_name, f"`{parameter}`")[0]


def _load_names(parameter: str) -> list[TermName]:
    """Preferred names before synonyms, and the shorter first."""
    path = _find_file(parameter, "names.parquet")
    return _read_names(path, path.stat().st_mtime_ns)


@functools.lru_cache(len(KIND_BY_PARAMETER))
def _read_names(path: Path, _cache_key: int) -> list[TermName]:
    rows = sorted(
        pq.ParquetFile(path).read().to_pylist(), key=lambda row: (row["is_synonym"], len(row["name"]))
    )
    return [TermName(row["term"], row["name"], _normalize_words(row["name"])) for row in rows]
