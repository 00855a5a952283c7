"""The bytes of a text, gzip or BCF file, whose format is recognised by its content."""

import gzip
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path
from typing import IO

from isal import igzip, isal_zlib

from digenic_db._io import track_progress
from digenic_db.errors import InputError, MissingExtraError, import_optional

CHUNK_BYTES = 1 << 24
BCF_BATCH_RECORDS = 256
BCF_MAGIC = b"BCF\2"
_BGZF_START = bytes.fromhex("1f8b08040000000000ff06004243")
_BGZF_END = _BGZF_START + bytes.fromhex("02001b0003000000000000000000")


@contextmanager
def open_binary(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield a stream of a file's content, inflated if it is gzipped, and the underlying file."""
    with path.open("rb") as file:
        try:
            yield (igzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file), file
        except (EOFError, gzip.BadGzipFile, isal_zlib.IsalError) as error:  # type: ignore[misc]
            raise InputError(f"{path} is cut off or damaged ({error}).") from error


def read_start(path: Path, size: int) -> bytes:
    """Return the first `size` bytes of a file's content."""
    with open_binary(path) as (stream, _):
        return stream.read(size)


def check_bgzf_end(path: Path) -> None:
    """Require bgzip's end-of-file marker, because a file cut between two blocks inflates without an error."""
    with path.open("rb") as file:
        if file.read(len(_BGZF_START)) == _BGZF_START:
            file.seek(max(path.stat().st_size - len(_BGZF_END), 0))
            if file.read() != _BGZF_END:
                raise InputError(f"{path} is cut off: it lacks bgzip's end-of-file marker.")


def iter_text_chunks(path: Path) -> Generator[bytes]:
    """Yield a file's text in chunks, with line feeds as line ends. BCF is converted to VCF."""
    check_bgzf_end(path)
    if read_start(path, len(BCF_MAGIC)) == BCF_MAGIC:
        yield from _iter_bcf_chunks(path)
        return
    with open_binary(path) as (stream, file), track_progress("Reading", path.stat().st_size) as advance:
        offset = 0
        while chunk := stream.read(CHUNK_BYTES):
            advance(file.tell() - offset)
            offset = file.tell()
            yield chunk.replace(b"\r", b"\n") if b"\r" in chunk else chunk


def prefetch[T](items: Generator[T]) -> Generator[T]:
    """Yield the items, computing each next one in a second thread."""
    with closing(items), ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, items, None)
        while (item := future.result()) is not None:
            future = executor.submit(next, items, None)
            yield item


def _iter_bcf_chunks(path: Path) -> Iterator[bytes]:
    # Log level 0, because htslib prints a warning for every tag that the header omits.
    import_optional("cyvcf2.cyvcf2", extra="vcf").set_htslib_log_level(0)
    try:
        # The path is absolute, because htslib would fetch a name that looks like a URL.
        with closing(import_optional("cyvcf2", extra="vcf").VCF(str(path.resolve()), lazy=True)) as records:
            texts, size = [records.raw_header], 0
            for lines in batched(map(str, records), BCF_BATCH_RECORDS, strict=False):
                texts.append("".join(lines))
                if (size := size + len(texts[-1])) >= CHUNK_BYTES:
                    yield "".join(texts).encode()
                    texts, size = [], 0
            yield "".join(texts).encode()
    except MissingExtraError:
        raise
    except Exception as error:  # cyvcf2 raises the base class.
        raise InputError(f"{path} is cut off or is not a valid BCF file.") from error
