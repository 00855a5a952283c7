"""Saving a scan's progress, so that the same scan can resume."""

import hashlib
import logging
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from digenic_db._io import PathLike, expand_path, stage_file
from digenic_db._version import __version__
from digenic_db.epistasis.statistics.base import PAIR_DTYPE
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
MIN_SAVE_INTERVAL_SECONDS = 2
_FORMAT_1_KEY_PREFIX = "1 0.1.0"
_MAX_SAVING_FRACTION = 0.05

type State = dict[str, np.ndarray]


class Checkpoint:
    """One file per stage of a scan, named by a hash of everything that determines its result.

    A scan with other data or settings therefore neither reads nor overwrites it. With no directory,
    nothing is saved.
    """

    def __init__(
        self,
        directory: PathLike | None = None,
        inputs: Sequence[object] = (),
        format_1_inputs: Sequence[object] | None = None,
    ) -> None:
        """If the directory has format 1 files for `format_1_inputs`, the scan continues in those."""
        self.resumes_format_1 = False
        self._directory = None if directory is None else expand_path(directory)
        self._key = ""
        if self._directory is None:
            return
        if self._directory.is_file() or not self._directory.parent.is_dir():
            raise InputError(f"`checkpoint` must be a directory whose parent exists, got {self._directory}.")
        if format_1_inputs is not None and self._directory.exists():
            self._key = _compute_key(_FORMAT_1_KEY_PREFIX, format_1_inputs)
            self.resumes_format_1 = bool(self._list_files())
        if not self.resumes_format_1:
            self._key = _compute_key(f"{FORMAT_VERSION} {__version__}", inputs)

    def load_state(self, stage: str) -> State | None:
        if self._directory is None:
            return None
        path = self._directory / self._get_file_name(stage)
        try:
            with np.load(path) as saved:
                return {
                    name: _upgrade_pairs(array) if name == "pairs" else array for name, array in saved.items()
                }
        except FileNotFoundError:
            return None
        except ValueError, EOFError, zipfile.BadZipFile:
            log.warning("%s is damaged, so its stage starts again.", path)
            return None

    @contextmanager
    def save_periodically(self, stage: str, get_state: Callable[[], State]) -> Iterator[Callable[[], None]]:
        """Yield a function to call after each step, which saves when due. An interruption also saves."""
        deadline = time.monotonic() + MIN_SAVE_INTERVAL_SECONDS

        def save_if_due() -> None:
            nonlocal deadline
            if (start_time := time.monotonic()) >= deadline:
                self._save_state(stage, get_state)
                duration = time.monotonic() - start_time
                deadline = time.monotonic() + max(MIN_SAVE_INTERVAL_SECONDS, duration / _MAX_SAVING_FRACTION)

        try:
            yield save_if_due
        except BaseException:
            if self._save_state(stage, get_state):
                log.warning("Progress is saved in %s. Run the same command to resume.", self._directory)
            raise
        if self._list_files():
            self._save_state(stage, get_state)

    def remove_files(self) -> None:
        """Remove this scan's files, and the directory if it is then empty."""
        for path in self._list_files():
            path.unlink(missing_ok=True)
        if self._directory:
            with suppress(OSError):
                self._directory.rmdir()

    def _get_file_name(self, stage: str) -> str:
        return f"{self._key}.{stage}.npz"

    def _list_files(self) -> list[Path]:
        return list(self._directory.glob(self._get_file_name("*"))) if self._directory else []

    def _save_state(self, stage: str, get_state: Callable[[], State]) -> bool:
        if self._directory is None:
            return False
        try:
            self._directory.mkdir(exist_ok=True)
            with stage_file(self._directory / self._get_file_name(stage)) as staged:
                np.savez(staged, allow_pickle=False, **get_state())
        except (OSError, InputError) as error:
            log.warning("Cannot save progress in %s: %s", self._directory, error)
            return False
        return True


def _compute_key(prefix: str, inputs: Iterable[object]) -> str:
    digest = hashlib.sha256(prefix.encode())
    for item in inputs:
        digest.update(
            np.ascontiguousarray(item).data if isinstance(item, np.ndarray) else repr(item).encode()
        )
    return digest.hexdigest()[:24]


def _upgrade_pairs(saved: np.ndarray) -> np.ndarray:
    """Format 1 named the ranking score `merit`, and had no standard error."""
    if saved.dtype == PAIR_DTYPE:
        return saved
    pairs = np.zeros(len(saved), PAIR_DTYPE)
    for name in saved.dtype.names or ():
        pairs["ranking_score" if name == "merit" else name] = saved[name]
    with np.errstate(divide="ignore", invalid="ignore"):
        pairs["se"] = np.abs(pairs["beta"]) / np.sqrt(pairs["statistic"])
    return pairs
