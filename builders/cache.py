"""The cache of completed stages, keyed by their inputs and their code."""

import functools
import hashlib
import logging
import shutil
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from digenic_db import _storage
from digenic_db._io import stage_directory

log = logging.getLogger(__name__)

BUILDERS_DIRECTORY = Path(__file__).resolve().parent
SQL_DIRECTORY = BUILDERS_DIRECTORY.parent / "sql"
PACKAGE_DIRECTORY = Path(_storage.__file__).resolve().parent.parent
# Every layer that a stage can call. A test compares these with the imports of the stages.
CODE_PATHS = (
    BUILDERS_DIRECTORY,
    SQL_DIRECTORY,
    *(
        PACKAGE_DIRECTORY / name
        for name in ("_io", "_storage", "_query", "_stats", "_genomics", "errors.py", "_version.py")
    ),
)
LIBRARIES = ("duckdb", "lightgbm", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")
MAX_ENTRIES_PER_STAGE = 3


def compute_key(*inputs: object) -> str:
    """Return a digest of `inputs`, of the code in CODE_PATHS, and of the versions of LIBRARIES."""
    return hashlib.sha256(repr((_compute_code_digest(CODE_PATHS), inputs)).encode()).hexdigest()[:16]


def list_code_files(paths: Iterable[Path]) -> list[Path]:
    """Return the Python and SQL files that are in or under `paths`."""
    candidates = (file for path in paths for file in (path, *sorted(path.rglob("*"))))
    return [file for file in candidates if file.suffix in (".py", ".pyi", ".sql")]


@functools.cache
def _compute_code_digest(paths: tuple[Path, ...]) -> str:
    digest = hashlib.sha256(repr([version(library) for library in LIBRARIES]).encode())
    for file in list_code_files(paths):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def run_stage(cache_directory: Path, name: str, key: str, build: Callable[[Path], None]) -> Path:
    """Return the output directory of stage `name` for `key`, calling `build` to fill it on a cache miss."""
    directory = cache_directory / name / key
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.parent / ".lock"):
        if not directory.is_dir():
            for partial_directory in directory.parent.glob(".*.partial"):
                shutil.rmtree(partial_directory)
            start_time = time.monotonic()
            with stage_directory(directory) as staging_directory:
                build(staging_directory)
            log.info("%s: done in %.1f s", name, time.monotonic() - start_time)
        directory.touch()
        entries = sorted(directory.parent.glob("[!.]*"), key=lambda path: path.stat().st_mtime)
        for expired_entry in entries[:-MAX_ENTRIES_PER_STAGE]:
            shutil.rmtree(expired_entry)
    return directory
