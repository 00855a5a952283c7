"""A directory whose manifest records a format version, and each file's size and SHA-256."""

import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Self

from digenic_db._io import PathLike, compute_sha256, expand_path, track_progress
from digenic_db.errors import ReleaseError

MANIFEST_FILE = "manifest.json"


class DamagedFileError(ReleaseError):
    """A stored file is missing or differs from its manifest entry."""

    def __init__(self, path: Path, problem: str, remedy: str = "") -> None:
        super().__init__(path, problem, remedy)
        self.path = path
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.path} is {self.problem}. {self.remedy}".strip()


@dataclass(frozen=True)
class StoredDirectory:
    """A directory and its parsed manifest."""

    path: Path
    manifest: dict[str, Any]

    label: ClassVar[str]  # What messages call this kind of directory.
    remedy: ClassVar[str]  # What messages advise when a file is damaged.
    max_format_version: ClassVar[int]
    required_keys: ClassVar[tuple[str, ...]] = ()
    required_files: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def read(cls, path: PathLike, *, check_sizes: bool = True) -> Self:
        """Read the manifest, and check that each file exists at its recorded size."""
        path = expand_path(path).resolve()
        manifest_path = path / MANIFEST_FILE
        if not manifest_path.is_file():
            raise ReleaseError(f"{path} is not {cls.label}: it has no {MANIFEST_FILE}.")
        try:
            manifest = json.loads(manifest_path.read_bytes())
            cls._check_format_version(manifest["format_version"], path)
            files = manifest["files"]
            sizes = {name: files[name]["bytes"] for name in (*cls.required_files, *files)}
            if missing_keys := set(cls.required_keys) - manifest.keys():
                raise KeyError(*missing_keys)
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedFileError(manifest_path, f"damaged ({error!r})", cls.remedy) from error
        for name, size in sizes.items() if check_sizes else ():
            if not (path / name).is_file() or (path / name).stat().st_size != size:
                raise DamagedFileError(path / name, "missing or altered", cls.remedy)
        return cls(path, manifest)

    @property
    def byte_count(self) -> int:
        return sum(entry["bytes"] for entry in self.manifest["files"].values())

    def check_digest(self, name: str, actual_sha256: str) -> None:
        """Raise `DamagedFileError` unless `actual_sha256` is the checksum recorded for the file `name`."""
        expected_sha256 = self.manifest["files"][name].get("sha256")
        if actual_sha256 != expected_sha256:
            problem = f"altered: expected SHA-256 {expected_sha256}, got {actual_sha256}"
            raise DamagedFileError(self.path / name, problem, "\n" + self.remedy)

    def verify_files(self, prefix: str = "") -> None:
        """Check each file whose name starts with `prefix` against its recorded SHA-256."""
        sizes = {
            name: entry["bytes"] for name, entry in self.manifest["files"].items() if name.startswith(prefix)
        }
        with track_progress("Checking", sum(sizes.values())) as advance:
            for name, size in sizes.items():
                path = self.path / parse_member_path(name)
                self.check_digest(name, compute_sha256(path) if path.is_file() else "no file")
                advance(size)

    @classmethod
    def _check_format_version(cls, version: int, path: Path) -> None:
        if version > cls.max_format_version:
            raise ReleaseError(
                f"{path} has format version {version}, newer than this version of digenic-db reads "
                f"({cls.max_format_version}). Upgrade digenic-db."
            )


def describe_files(directory: Path) -> dict[str, dict[str, Any]]:
    """The manifest's `files` entry: the size and SHA-256 of each file under `directory`."""
    paths = [path for path in directory.rglob("*") if path.is_file() and path != directory / MANIFEST_FILE]
    return {
        path.relative_to(directory).as_posix(): {"bytes": path.stat().st_size, "sha256": compute_sha256(path)}
        for path in sorted(paths)
    }


def save_manifest(directory: Path, entries: dict[str, Any]) -> None:
    """Write `entries` as the manifest of `directory`, together with `describe_files`."""
    manifest = entries | {"files": describe_files(directory)}
    (directory / MANIFEST_FILE).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def parse_member_path(name: str) -> PurePosixPath:
    """A relative path from an archive or manifest. One that could leave its directory is refused."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or re.search(r"[\\:\0]", name):
        raise ReleaseError(f"Refused the path {name!r}, which would leave its directory.")
    return path
