"""Locating a dataset's source files, in local directories or by download."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from digenic_db import _io
from digenic_db._io import PathLike, expand_path
from digenic_db.errors import InputError

from .source_file import SourceFile

CATALOGUE_FILE = "sources.toml"
TEST_SETS_DIRECTORY = "../benchmarks/diep"  # Relative to a catalogue, as for a release build.


@dataclass(frozen=True)
class LocatedSource:
    """The files of a source on this machine. `paths` is empty if it is absent."""

    paths: list[Path]
    version: str


class LocalSources:
    """The files under some directories, matched to sources by name."""

    def __init__(self, directories: Sequence[PathLike]) -> None:
        self.paths: list[Path] = []
        self.version_by_path: dict[Path, str] = {}
        for directory in map(expand_path, directories):
            if not directory.is_dir():
                raise InputError(f"{directory} is not a directory.")
            self.paths += sorted(directory.rglob("[!.]*", recurse_symlinks=True))
            if (directory / CATALOGUE_FILE).is_file():
                self.paths += sorted((directory / TEST_SETS_DIRECTORY).glob("*"))
                self.version_by_path |= _read_catalogue_versions(directory / CATALOGUE_FILE)

    def locate(self, source: SourceFile) -> LocatedSource:
        """The matching files. Of several with one name, that of the earliest directory is used."""
        path_by_name: dict[str, Path] = {}
        for pattern in source.patterns:
            for path in self.paths:
                if fnmatchcase(path.name.lower(), pattern.lower()) and path.is_file():
                    path_by_name.setdefault(path.name, path)
        paths = list(path_by_name.values())
        return LocatedSource(paths, ", ".join(self.version_by_path.get(path, path.name) for path in paths))


class RemoteSources:
    """The publishers' files, downloaded into a cache so that a failed install does not repeat them."""

    def __init__(self, cache_directory: Path) -> None:
        self.cache_directory = cache_directory

    def locate(self, source: SourceFile) -> LocatedSource:
        if source.url is None:
            return LocatedSource([], source.version)
        revalidate = source.version == "current"
        path = _io.fetch_cached_file(
            source.url, self.cache_directory, source.sha256, source.file_name, revalidate=revalidate
        )
        return LocatedSource([path], source.version)


def _read_catalogue_versions(catalogue: Path) -> dict[Path, str]:
    try:
        entries = tomllib.loads(catalogue.read_text(encoding="utf-8-sig")).values()
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{catalogue} is not valid TOML: {error}") from error
    described = [
        entry for entry in entries if isinstance(entry, dict) and {"file", "version"} <= entry.keys()
    ]
    return {catalogue.parent / entry["file"]: str(entry["version"]) for entry in described}
