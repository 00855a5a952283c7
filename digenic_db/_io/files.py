"""Opening users' files."""

import atexit
import functools
import gzip
import hashlib
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from digenic_db.errors import InputError

PathLike = str | os.PathLike[str]
GZIP_SUFFIXES = (".gz", ".bgz")
GZIP_MAGIC = b"\x1f\x8b"
CHUNK_CHARACTERS = 1 << 18
MAX_LINE_BYTES = 1 << 27


def expand_path(path: PathLike) -> Path:
    """A path with `~` expanded. `Path.expanduser` would raise on Excel's `~$book.xlsx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def require_file(path: PathLike) -> Path:
    """The path of a regular file with the content of `path`, or an `InputError` that says why there is none.

    A pipe, or standard input (`-`), can be read only once, so it is copied to a private temporary file.
    """
    path = Path("/dev/stdin") if str(path) == "-" else expand_path(path)
    if path.is_dir():
        raise InputError(f"{path} is a directory; name a file.")
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file():
        return path
    status = path.stat()
    # A named pipe's modification time changes with each writer. An anonymous pipe has a single writer.
    identity = (status.st_dev, status.st_ino, 0 if path.is_relative_to("/dev") else status.st_mtime_ns)
    if identity not in _pipe_copies:
        copy = _copy_pipe(path)
        identity = (*identity[:2], identity[2] and path.stat().st_mtime_ns)
        _pipe_copies[identity] = copy
    return _pipe_copies[identity]


_pipe_copies: dict[tuple[int, int, int], Path] = {}


def _copy_pipe(path: Path) -> Path:
    copy = Path(tempfile.mkdtemp(dir=get_temporary_directory())) / path.name
    with path.open("rb") as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


@functools.cache
def get_temporary_directory() -> Path:
    """A directory that only this user can read, as it may hold patients' data. It is removed at exit."""
    directory = Path(tempfile.mkdtemp(prefix="digenic-db-"))
    owner = os.getpid()  # A forked child must not remove it.
    atexit.register(lambda: os.getpid() == owner and shutil.rmtree(directory, ignore_errors=True))
    return directory


def get_format_suffix(path: PathLike) -> str:
    """The lower-case suffix that identifies a file's format: `.tsv` for `A.TSV.gz`."""
    path = Path(Path(path).name.lower())
    return (path.with_suffix("") if path.suffix in GZIP_SUFFIXES else path).suffix


def read_signature(path: Path, byte_count: int = 4) -> bytes:
    """The first bytes of a regular file."""
    with path.open("rb") as stream:
        return stream.read(byte_count)


@contextmanager
def open_text(path: PathLike) -> Iterator[IO[str]]:
    """Open a UTF-8 file, gzipped or not. A decoding or decompression error becomes an `InputError`."""
    path = require_file(path)
    opener = gzip.open if read_signature(path).startswith(GZIP_MAGIC) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeDecodeError as error:
        raise _create_encoding_error(path) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is cut off or damaged ({error}).") from error


def read_lines(path: PathLike) -> Iterator[str]:
    """The lines of a text file of any length."""
    with open_text(path) as stream:
        while line := stream.readline(MAX_LINE_BYTES + 1):
            check_line_length(len(line), path)
            yield line


def check_line_length(length: int, path: PathLike) -> None:
    """Raise `InputError` if `length` exceeds MAX_LINE_BYTES."""
    if length > MAX_LINE_BYTES:
        raise InputError(f"{path} has a line over the limit of {MAX_LINE_BYTES >> 20} MB.")


def read_utf8(path: Path, max_bytes: int) -> bytearray:
    """A text file's content, ending in a newline. It may decompress to at most `max_bytes`."""
    content = bytearray()
    path = require_file(path)
    file_size = path.stat().st_size
    with open_text(path) as stream:
        while max(file_size, len(content)) <= max_bytes and (text := stream.read(CHUNK_CHARACTERS)):
            if "\0" in text:
                raise _create_encoding_error(path)
            content += text.encode()
    if max(file_size, len(content)) > max_bytes:
        raise InputError(
            f"{path} is over the limit of {max_bytes >> 20:,} MB for this kind of file. Split it."
        )
    content += b"\n"
    return content


def compute_sha256(path: PathLike) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _create_encoding_error(path: Path) -> InputError:
    return InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').")
