"""Installing, listing, choosing, verifying and removing releases."""

from __future__ import annotations

import json
import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

from digenic_db._io import PathLike, stage_file
from digenic_db._query import ReleaseReader
from digenic_db._storage import (
    BUNDLED_NAME,
    DEFAULT_RELEASE_FILE,
    MANIFEST_FILE,
    RELEASES_DIRECTORY,
    Release,
    find_release,
    get_bundled_path,
    get_data_directory,
    get_default_release_name,
    list_installed_releases,
    open_workspace,
    stage_archive,
)
from digenic_db.errors import ReleaseError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

LIST_COLUMNS = ["name", "default", "release", "kind", "genes", "megabytes", "path"]


def install(source: PathLike, *, name: str | None = None, sha256: str | None = None) -> str:
    """Install a release from a packed file, an http(s) address or a directory, and return its name.

    Every file is checked against the manifest. `sha256` is the expected checksum of the packed file.
    """
    with open_workspace() as workspace:
        release = stage_archive(Release, source, workspace, sha256)
        with ReleaseReader(release) as reader:
            reader.sql_rows("FROM scores LIMIT 0").head(0)
        return commit_release(release, name or release.name, workspace)


def list_releases() -> pd.DataFrame:
    """The bundled and installed releases: name, default, release, kind, genes, megabytes, path."""
    import pandas as pd

    paths = {BUNDLED_NAME: get_bundled_path(), **list_installed_releases()}
    default_name = get_default_release_name()
    rows = [
        {"name": name, "default": name == default_name, "path": str(path), **_summarize_release(path)}
        for name, path in paths.items()
    ]
    return pd.DataFrame(rows, columns=LIST_COLUMNS).astype({"genes": "Int64"})


def use(name: str) -> None:
    """Make an installed release, or `bundled`, the default."""
    with open_workspace():
        if name != BUNDLED_NAME:
            Release.read(_get_installed_path(name))
        with stage_file(get_data_directory() / DEFAULT_RELEASE_FILE) as staged:
            staged.write_text(name + "\n", encoding="utf-8")


def verify(release: PathLike | None = None) -> Release:
    """Check every file of a release against its recorded SHA-256. A mismatch raises `ReleaseError`."""
    stored = find_release(release)
    stored.verify_files()
    return stored


def remove(name: str) -> None:
    """Delete an installed release. If it was the default, the bundled release becomes the default."""
    with open_workspace() as workspace:
        _get_installed_path(name).rename(workspace / name)
        if get_default_release_name() == name:
            (get_data_directory() / DEFAULT_RELEASE_FILE).unlink()
            log.warning("%s was the default; the bundled release is now.", name)


def check_release_name(name: str) -> None:
    """Raise `ReleaseError` unless `name` can be an installed release's directory."""
    if name.lower() == BUNDLED_NAME or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,79}", name):
        raise ReleaseError(
            f"{name!r} cannot name an installed release. Give a `name` of letters, digits and .-_"
        )


def commit_release(staged: Release, name: str, workspace: Path) -> str:
    """Move a verified release from `workspace` to the installed releases, and return `name`."""
    check_release_name(name)
    target = get_data_directory() / RELEASES_DIRECTORY / name
    target.parent.mkdir(exist_ok=True)
    if target.exists():
        if _read_recorded_files(target) not in (None, staged.manifest["files"]):
            raise ReleaseError(f"Another release is installed as {name}. Remove it, or give another `name`.")
        try:
            verify(target)
        except ReleaseError:
            log.warning("Replacing the damaged copy of %s.", name)
            target.rename(workspace / "damaged")
        else:
            log.info("%s was installed already.", name)
            return name
    staged.path.rename(target)
    return name


def _summarize_release(path: Path) -> dict[str, object]:
    try:
        release = Release.read(path)
    except ReleaseError as error:
        log.warning("%s", error)
        return {"kind": "damaged"}
    kind = "full" if release.is_full else "scores"
    if author := release.manifest.get("scores_by"):
        kind = f"imported from {author}"
    megabytes = round(release.byte_count / 1e6, 1)
    return {"kind": kind, "release": release.name, "genes": release.gene_count, "megabytes": megabytes}


def _read_recorded_files(directory: Path) -> object:
    try:
        return json.loads((directory / MANIFEST_FILE).read_bytes())["files"]
    except OSError, ValueError, KeyError, TypeError:
        return None


def _get_installed_path(name: str) -> Path:
    installed = list_installed_releases()
    if name not in installed:
        raise ReleaseError(
            f"{name} is not an installed release. Installed: {', '.join(installed) or 'none'}."
        )
    return installed[name]
