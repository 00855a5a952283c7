"""The description of an input file of a release or of the reference data."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

CATALOGUE_PATH = Path(__file__).with_name("sources.toml")


@dataclass(frozen=True)
class SourceFile:
    """One input of a dataset."""

    name: str
    patterns: tuple[str, ...]  # Case-insensitive globs for its file name under the `--from` directories.
    licence: str
    url: str | None = None  # None if it is read only from a directory.
    version: str = "current"  # Of the file at `url`. An address with a `current` version is revalidated.
    sha256: str | None = None  # Of the file at `url`.
    file_name: str | None = None  # For an address that does not end in one.
    is_required: bool = True


def get_catalogue_source(name: str, *patterns: str) -> SourceFile:
    """The source `name` of the release builder's catalogue, matched locally by `patterns`."""
    entry = tomllib.loads(CATALOGUE_PATH.read_text(encoding="utf-8"))[name]
    version = "current" if entry["version"] == "rolling" else entry["version"]
    return SourceFile(
        name, patterns, entry["licence"], entry["url"], version, entry.get("sha256"), entry.get("save_as")
    )
