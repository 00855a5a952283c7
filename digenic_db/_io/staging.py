"""Atomic writes: an output appears only once it is complete."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from digenic_db._io.files import PathLike, expand_path
from digenic_db.errors import InputError


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike] = ()) -> None:
    """Raise `InputError` if an output is not writable, is named twice, or is one of `inputs`."""
    input_paths = [expand_path(path) for path in inputs]
    targets: set[Path] = set()
    for output in outputs:
        if output is None or str(output) == "-" or _is_stream(path := expand_path(output)):
            continue
        if any(_is_same_file(path, input_path) for input_path in input_paths):
            raise InputError(
                f"{path} is both an input and an output, so it would be lost. Name another output."
            )
        target = path.resolve()
        if target in targets:
            raise InputError(f"{path} is named twice: one output would overwrite the other.")
        with _create_staging_directory(target):
            targets.add(target)


@contextmanager
def stage_file(path: PathLike) -> Iterator[Path]:
    """Yield a staging path of the same name, which replaces `path` only if the block succeeds."""
    output = expand_path(path)
    if _is_stream(output):
        yield output
        return
    target = output.resolve()
    with _create_staging_directory(target) as directory:
        staged = directory / output.name
        try:
            yield staged
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EFBIG):
                error.filename = str(output)
            raise
        if target.exists():
            shutil.copymode(target, staged)  # A private file stays private.
        staged.replace(target)


@contextmanager
def stage_directory(path: PathLike) -> Iterator[Path]:
    """Yield an empty staging directory, which replaces the directory `path` only if the block succeeds.

    The caller must first check that the present content of `path` may be replaced.
    """
    target = expand_path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _create_staging_directory(target) as directory:
        staged = directory / "new"
        staged.mkdir()
        yield staged
        replace_directory(staged, target, directory / "previous")


def replace_directory(source: Path, target: Path, backup: Path) -> None:
    """Rename `source` to `target`. An existing `target` moves to `backup`, and is restored on failure."""
    try:
        if target.exists():
            target.rename(backup)
        source.rename(target)
    finally:
        if backup.exists() and not target.exists():
            backup.rename(target)


def _is_same_file(first: Path, second: Path) -> bool:
    with suppress(OSError, ValueError):  # Either may not exist, or may not be a valid path.
        return first.samefile(second)
    return False


def _is_stream(output: Path) -> bool:
    """Whether `output` is a pipe or device, which must be written to rather than replaced."""
    if output.is_dir():
        raise InputError(f"{output} is a directory; name a file to write.")
    return output.exists() and not output.is_file()


@contextmanager
def _create_staging_directory(target: Path) -> Iterator[Path]:
    # Beside the target, because a rename is atomic only within one file system.
    directory = target.parent / f".{target.name[:100]}.{os.urandom(4).hex()}.partial"
    try:
        directory.mkdir()
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror} ({target.parent}).") from error
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
