"""The user's data directory, which holds installed releases and reference data.

Readers take no lock. A writer takes one, builds in a hidden directory and finishes with a rename, so what
it installs is either complete or absent.
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from digenic_db._io import expand_path
from digenic_db.errors import ReleaseError

log = logging.getLogger(__name__)

HOME_VARIABLE = "DIGENIC_DB_HOME"
WORKSPACE_DIRECTORY = ".partial"
LOCK_TIMEOUT_SECONDS = 30


def get_data_directory() -> Path:
    """DIGENIC_DB_HOME, or else the platform's data directory."""
    if home := os.environ.get(HOME_VARIABLE):
        return expand_path(home)
    import platformdirs

    return platformdirs.user_data_path("digenic-db", appauthor=False)


@contextmanager
def open_workspace() -> Iterator[Path]:
    """Lock the data directory, and yield an empty hidden directory within it."""
    import filelock

    home = get_data_directory().resolve()
    workspace = home / WORKSPACE_DIRECTORY
    try:
        home.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(home / "lock", timeout=LOCK_TIMEOUT_SECONDS):
            if workspace.exists():
                log.warning("Removing the files of an interrupted install.")
                shutil.rmtree(workspace)
            workspace.mkdir()
            try:
                yield workspace
            finally:
                shutil.rmtree(workspace, ignore_errors=True)
    except filelock.Timeout as error:
        raise ReleaseError(f"Another digenic-db process is modifying {home}. Try again later.") from error
    except OSError as error:
        cause = f"{error.strerror or error}" + (f" ({error.filename})" if error.filename else "")
        raise ReleaseError(
            f"Cannot modify {home}: {cause}. Its contents are unchanged; {HOME_VARIABLE} can name another "
            "directory."
        ) from error
