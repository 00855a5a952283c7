"""How a reference dataset is declared.

A module of this package may define `DATASETS`, a sequence of `Dataset`, and `LAB_INDEXERS`, which maps a kind
to the function that indexes a lab's own file of that kind. Modules are discovered, not registered.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from digenic_db._query import ReleaseReader

from ..source_file import SourceFile


@dataclass(frozen=True)
class IndexRequest:
    """The arguments of an indexer."""

    # The matches of each source, in pattern order; a lab's file is under "lab".
    files: Mapping[str, list[Path]]
    output_directory: Path  # Empty; the indexer writes its files here.
    db: ReleaseReader  # Resolves gene names.
    build: str | None = None  # The genome build that the user stated for a lab's file.


@dataclass(frozen=True)
class IndexSummary:
    """What an indexer reports for the manifest."""

    row_count: int
    version: str | None = None  # As the files state it; by default the sources' versions.
    date: str | None = None  # The data's ISO date, which gives its age.
    details: Mapping[str, Any] = field(default_factory=dict)


type Indexer = Callable[[IndexRequest], IndexSummary]


@dataclass(frozen=True)
class Dataset:
    """A unit of installation. Readers select datasets by `kind`, which several may share."""

    name: str
    kind: str
    description: str
    sources: tuple[SourceFile, ...]
    write_index: Indexer


def list_datasets() -> list[Dataset]:
    """Every declared dataset."""
    return [dataset for module in _iter_modules() for dataset in getattr(module, "DATASETS", ())]


def get_lab_indexer(kind: str) -> Indexer:
    """The function that indexes a lab's own file of `kind`."""
    indexers = [getattr(module, "LAB_INDEXERS", {}) for module in _iter_modules()]
    return next(by_kind[kind] for by_kind in indexers if kind in by_kind)


def _iter_modules() -> Iterator[ModuleType]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        yield importlib.import_module(f".{module.name}", __package__)
