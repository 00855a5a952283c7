"""Installed reference data: one directory for each dataset, under a common manifest."""

from pathlib import Path
from typing import Any

from digenic_db._storage.data_directory import get_data_directory
from digenic_db._storage.manifest import StoredDirectory
from digenic_db.errors import MissingDataError

REFERENCE_FORMAT_VERSION = 1
REFERENCE_DIRECTORY = "reference"  # Within the data directory.


class Reference(StoredDirectory):
    """The reference data directory and its manifest."""

    label = "reference data"
    remedy = "The reference data is damaged: run `digenic-db data install` again."
    max_format_version = REFERENCE_FORMAT_VERSION
    required_keys = ("datasets",)

    @property
    def datasets(self) -> dict[str, dict[str, Any]]:
        """The manifest entry of each dataset, by name: kind, version, date, licence, sources and details."""
        return dict(self.manifest["datasets"])

    def list_files(self, kind: str, file_name: str) -> list[Path]:
        """The file `file_name` of each dataset of `kind` that has one, in manifest order."""
        names = [f"{name}/{file_name}" for name, entry in self.datasets.items() if entry["kind"] == kind]
        return [self.path / name for name in names if name in self.manifest["files"]]


def find_reference() -> Reference | None:
    """The installed reference data, or None if there is none."""
    path = get_data_directory() / REFERENCE_DIRECTORY
    return Reference.read(path) if path.is_dir() else None


def find_reference_files(kind: str, file_name: str) -> list[Path]:
    """`Reference.list_files` of the installed reference data; empty if there is none."""
    reference = find_reference()
    return reference.list_files(kind, file_name) if reference else []


def require_reference_files(kind: str, file_name: str, purpose: str) -> list[Path]:
    """As `find_reference_files`, but raises `MissingDataError`, whose message starts with `purpose`."""
    if paths := find_reference_files(kind, file_name):
        return paths
    raise MissingDataError(
        f"{purpose} needs reference data ({kind}), which is not installed. Run: digenic-db data install"
    )
