"""Interpreting and completing what is typed into the search box."""

import bisect
import functools
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlencode

import pandas as pd

from digenic_db._query import search_terms
from digenic_db.database import Database
from digenic_db.errors import DigenicError, GeneError, MissingDataError

MAX_GENE_COMPLETIONS = 7
MAX_DISEASE_COMPLETIONS = 4
MIN_DISEASE_QUERY_LENGTH = 4
MAX_SCANNED_KEYS = 500
WORD_PATTERN = re.compile(r"[^\s,;|]+")


@dataclass(frozen=True)
class Completion:
    value: str  # The new content of the box.
    label: str
    detail: str


class SearchIndex:
    """The names of a release, sorted for prefix search."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.descriptions = dict(zip(db.genes["symbol"], db.genes["name"], strict=True))
        names = db.sql(
            "SELECT key, gene, kind FROM gene_names WHERE gene NOT NULL AND kind != 'date' ORDER BY key"
        )
        self.keys, self.genes, self.kinds = (names[column].tolist() for column in ("key", "gene", "kind"))

    @functools.cached_property
    def known_pairs(self) -> pd.DataFrame | None:
        """The published pairs, indexed by their genes; None if no list is installed."""
        with suppress(DigenicError):
            return self.db.sql("FROM known_pairs").set_index(["gene_a", "gene_b"]).sort_index()
        return None

    def complete_text(self, text: str) -> list[Completion]:
        """Genes that complete the last word, then diseases that match the whole text."""
        words = WORD_PATTERN.findall(text)
        if not words or not text.endswith(words[-1]):
            return []
        completions = self._complete_gene(text.removesuffix(words[-1]), words[-1].upper())
        if len(text) >= MIN_DISEASE_QUERY_LENGTH:
            with suppress(MissingDataError):
                diseases = search_terms("disease", text, MAX_DISEASE_COMPLETIONS)
                completions += [Completion(name, name, f"disease, {term}") for term, name in diseases]
        return completions

    def find_address(self, text: str) -> str:
        """The address of the page for a gene, a pair, a list or a disease."""
        words = WORD_PATTERN.findall(text)
        words = (
            [words[0], words[2]]
            if len(words) == 3 and words[1].lower() in ("and", "with", "x", "+")
            else words
        )
        if not words:
            return "/"
        resolutions = self.db.resolve_all(words).values()
        # Many ordinary words and numbers are aliases or ids of genes, so a disease of this name comes first.
        if any(resolution.kind != "symbol" for resolution in resolutions) and self._is_disease(text, words):
            return "/disease?" + urlencode({"term": text.strip()})
        if len(resolutions) <= 2:
            path = "/".join(quote(resolution.name, safe="") for resolution in resolutions)
            self._check_genes(words, text)
            return f"/gene/{path}" if len(resolutions) == 1 else f"/pair/{path}"
        return "/genes?" + urlencode({"names": ",".join(words)})

    def _complete_gene(self, preceding_text: str, prefix: str) -> list[Completion]:
        start = bisect.bisect_left(self.keys, prefix)
        indices = [
            index
            for index in range(start, min(start + MAX_SCANNED_KEYS, len(self.keys)))
            if self.keys[index].startswith(prefix)
        ]
        indices.sort(
            key=lambda index: (
                self.keys[index] != prefix,
                self.kinds[index] != "symbol",
                len(self.keys[index]),
            )
        )
        completions: dict[str, Completion] = {}
        for index in indices:
            gene = self.genes[index]
            detail = (
                self.descriptions[gene]
                if self.kinds[index] == "symbol"
                else f"also called {self.keys[index]}"
            )
            completions.setdefault(gene, Completion(preceding_text + gene, gene, str(detail)))
        return list(completions.values())[:MAX_GENE_COMPLETIONS]

    def _is_disease(self, text: str, words: list[str]) -> bool:
        if len(words) == 1 and self.db.resolve_all(words)[words[0]].gene:
            return False
        with suppress(DigenicError):
            return bool(self.db.select_genes(disease=text.strip()))
        return False

    def _check_genes(self, words: list[str], text: str) -> None:
        try:
            self.db.require_genes(words)
        except GeneError as error:
            try:
                search_terms("disease", text, 1)
            except MissingDataError:
                raise GeneError(f"{error} To search by disease, run: digenic-db data install") from error
            raise GeneError(f"{error} No disease has that name either.") from error
