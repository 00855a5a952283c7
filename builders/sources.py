"""The catalogue of sources, and locating each source's file."""

import functools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from digenic_db._io import compute_sha256, fetch_cached_file

from .errors import BuildError
from .locating import CATALOGUE_FILE, LocalSources
from .source_file import CATALOGUE_PATH, SourceFile, get_catalogue_source

INTERACTIONS_DIRECTORY = "../interactions"  # Relative to a catalogue; it may hold the mouse double mutants.

type Entry = dict[str, Any]


@dataclass(frozen=True)
class Source:
    """A local source file."""

    name: str
    path: Path
    sha256: str = ""
    version: str = ""
    licence: str = ""
    member: str = "*"  # A glob pattern that selects one member, if `path` is a zip archive.
    min_rows: int | None = None  # Marks a deliberately small copy, and replaces the loader's size checks.
    is_download: bool = False


def read_catalogue(path: Path) -> dict[str, Entry]:
    """Return the entries of a sources.toml, with each `file` resolved against its directory."""
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BuildError(f"{path} is not valid TOML: {error}") from error
    for name, entry in entries.items():
        if not isinstance(entry, dict) or not entry.keys() & {"file", "url"}:
            raise BuildError(f"Entry {name} of {path} must be a table with a file or a url.")
        if "file" in entry:
            entry["file"] = path.parent / entry["file"]
    return entries


def locate_sources(directories: Sequence[Path]) -> dict[str, Entry]:
    """Return the catalogue entry of each available source. Without `directories`, the official entries.

    With `directories`, their own sources.toml files apply, the first taking precedence. Any other source is
    searched for by its published file name, and is never downloaded.
    """
    official_entries = _read_official_catalogue()
    if not directories:
        return official_entries
    entries: dict[str, Entry] = {}
    search_directories = list(directories)
    for directory in directories:
        if (directory / CATALOGUE_FILE).is_file():
            entries = read_catalogue(directory / CATALOGUE_FILE) | entries
            search_directories += filter(Path.is_dir, [directory / INTERACTIONS_DIRECTORY])
    local_sources = LocalSources(search_directories)
    for name, entry in official_entries.items():
        paths = local_sources.locate(get_source_file(name)).paths
        if paths and name not in entries:
            # The version and checksum of the official entry describe the download, not this copy.
            entries[name] = {"file": paths[0], "licence": entry["licence"]}
    return entries


def get_source_file(name: str) -> SourceFile:
    """Return the official source `name`, whose patterns match its file names, gzipped or not."""
    entry = _read_official_catalogue()[name]
    file_names = [
        entry.get("save_as") or Path(urlsplit(entry["url"]).path).name,
        *entry.get("file_names", []),
    ]
    patterns = [file_name.removesuffix(".gz") + suffix for file_name in file_names for suffix in ("", ".gz")]
    return get_catalogue_source(name, *patterns)


def fetch_source(name: str, entry: Entry, download_directory: Path) -> Source:
    """Return the source that `entry` describes, after downloading it if it has no `file`."""
    is_download = "file" not in entry
    if is_download:
        path = fetch_cached_file(
            entry["url"],
            download_directory / name,
            entry.get("sha256"),
            entry.get("save_as"),
            revalidate=True,
        )
    elif not (path := entry["file"]).is_file():
        raise BuildError(f"{path}, the file of source {name} in {CATALOGUE_FILE}, does not exist.")
    sha256 = compute_sha256(path)
    if sha256 != entry.get("sha256", sha256):
        raise BuildError(f"Checksum mismatch for {path}: expected SHA-256 {entry['sha256']}, got {sha256}.")
    return Source(
        name,
        path,
        sha256,
        version=str(entry.get("version", "not stated")),
        licence=entry.get("licence", "not stated"),
        member=(_read_official_catalogue().get(name, {}) | entry).get("member", "*"),
        min_rows=entry.get("min_rows"),
        is_download=is_download,
    )


@functools.cache
def _read_official_catalogue() -> dict[str, Entry]:
    return read_catalogue(CATALOGUE_PATH)
