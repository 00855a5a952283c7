"""A release on disk: its files, and how it is located."""

import os
from pathlib import Path

from digenic_db._io import PathLike, expand_path
from digenic_db._storage.data_directory import get_data_directory
from digenic_db._storage.manifest import MANIFEST_FILE, StoredDirectory
from digenic_db.errors import ReleaseError

RELEASE_FORMAT_VERSION = 1
RELEASE_VARIABLE = "DIGENIC_DB_RELEASE"
BUNDLED_NAME = "bundled"
RELEASES_DIRECTORY = "releases"  # Within the data directory.
DEFAULT_RELEASE_FILE = "default"  # Within the data directory; holds the default release's name.
GENES_FILE = "genes.parquet"
GENE_NAMES_FILE = "gene_names.parquet"
HIGH_SCORES_FILE = "scores/high.parquet"
LOW_SCORES_FILE = "scores/low.parquet"
MODEL_FILE = "model.json.gz"
EVIDENCE_FILE = "evidence.duckdb"
HIGH_SCORE = 0.5  # The minimum score of the pairs in HIGH_SCORES_FILE.
SCORE_SCALE = 10_000  # Every score is a multiple of 1 / SCORE_SCALE.
TILE_GENES = 1024  # A row group holds the pairs of TILE_GENES by TILE_GENES genes.


class Release(StoredDirectory):
    """A release directory and its manifest."""

    label = "a release"
    remedy = "The release is damaged: check it with `digenic-db release verify`, and install it again."
    max_format_version = RELEASE_FORMAT_VERSION
    required_keys = ("name", "genes")
    required_files = (GENES_FILE, GENE_NAMES_FILE, HIGH_SCORES_FILE, LOW_SCORES_FILE)

    @property
    def name(self) -> str:
        return str(self.manifest["name"])

    @property
    def gene_count(self) -> int:
        return int(self.manifest["genes"])

    @property
    def is_full(self) -> bool:
        """Whether the release holds the evidence behind its scores."""
        return EVIDENCE_FILE in self.manifest["files"]


def get_project_path(name: str) -> Path:
    """A top-level file or directory of the project: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).exists() else package.parent / name


def get_bundled_path() -> Path:
    """The release that ships with the package."""
    return get_project_path(f"{RELEASES_DIRECTORY}/{BUNDLED_NAME}")


def list_installed_releases() -> dict[str, Path]:
    """The directory of each installed release, by name."""
    paths = sorted((get_data_directory() / RELEASES_DIRECTORY).glob("[!.]*"))
    return {path.name: path for path in paths if path.is_dir()}


def get_default_release_name() -> str:
    """The release that `release use` chose, or else the bundled one."""
    path = get_data_directory() / DEFAULT_RELEASE_FILE
    return path.read_text(encoding="utf-8").strip() if path.exists() else BUNDLED_NAME


def find_release(release: PathLike | None = None) -> Release:
    """The release with this directory or name, or else the one in DIGENIC_DB_RELEASE, or else the default."""
    requested = release or os.environ.get(RELEASE_VARIABLE)
    if requested and (expand_path(requested) / MANIFEST_FILE).is_file():
        return Release.read(requested)
    name = str(requested or get_default_release_name())
    if name == BUNDLED_NAME:
        return Release.read(get_bundled_path())
    installed = list_installed_releases()
    if name in installed:
        return Release.read(installed[name])
    if not requested:
        raise ReleaseError(
            f"The default release {name} is missing. Run: digenic-db release use {BUNDLED_NAME}"
        )
    if Path(name).is_file():
        raise ReleaseError(
            f"{name} is a file, not a release directory. Run: digenic-db release install {name}"
        )
    names = ", ".join([BUNDLED_NAME, *installed])
    raise ReleaseError(f"{name} is not a release: it has no {MANIFEST_FILE}, and is none of {names}.")
