"""Verified DuckDB connections to a release."""

import functools
import hashlib
import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from digenic_db._io import (
    open_connection,
    open_thread_pool,
    quote_literal,
    register_interruptible,
    summarize_error,
)
from digenic_db._query.views import define_file_views, escape_glob
from digenic_db._storage import EVIDENCE_FILE, DamagedFileError, Release

SCORE_COUNTS_VIEW = """
    CREATE VIEW _score_counts AS
    SELECT id_a AS gene_id, score, 1 AS pair_count FROM _stored UNION ALL SELECT id_b, score, 1 FROM _stored"""
PRELOADED_SELECTS = {
    "_genes": "FROM _genes",
    "_high": "FROM _high",
    "_score_counts": """
        SELECT gene_id, score, sum(pair_count) AS pair_count FROM _score_counts GROUP BY ALL ORDER BY ALL""",
}


class ReleaseConnection:
    """One in-memory database for a release, which gives each query a cursor of its own.

    A cursor holds one pending result, so this is what makes threads and nested queries safe.
    """

    def __init__(self, release: Release) -> None:
        self.release = release
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._process_id = os.getpid()

    def create_cursor(self) -> duckdb.DuckDBPyConnection:
        """A new cursor. The caller must call `verify_release_files` before it uses a result."""
        self._abandon_if_forked()
        if self._connection is None:
            connection = open_release_connection(self.release)
            connection.execute(SCORE_COUNTS_VIEW)
            lock_connection(connection, self.release)
            self._connection = connection
        cursor = self._connection.cursor()
        register_interruptible(cursor)
        return cursor

    @contextmanager
    def open_cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """Yield a cursor. If the release's files changed meanwhile, the block raises `ReleaseError`."""
        try:
            yield self.create_cursor()
        finally:
            verify_release_files(self.release)

    def preload(self) -> None:
        """Hold the most used views in memory, for a process that answers many look-ups. It takes seconds."""
        with self.open_cursor() as cursor:
            for view, select in PRELOADED_SELECTS.items():
                cursor.execute(f"CREATE TABLE IF NOT EXISTS _loaded{view} AS {select}")
                cursor.execute(f"CREATE OR REPLACE VIEW {view} AS FROM _loaded{view}")

    def close(self) -> None:
        self._abandon_if_forked()
        self._connection = None

    def __del__(self) -> None:
        self._abandon_if_forked()

    def _abandon_if_forked(self) -> None:
        """A forked child lacks the database's threads, so using or destroying it would hang. It is leaked."""
        if self._process_id != os.getpid():
            import ctypes

            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._connection))
            self._connection = None
            self._process_id = os.getpid()


def open_release_connection(release: Release, *, with_evidence: bool = False) -> duckdb.DuckDBPyConnection:
    """A new in-memory database with the release's internal views. Pass it to `lock_connection` when set up."""
    with open_thread_pool(1) as pool:
        verification = pool.submit(verify_release_files, release)  # Hashing runs without the GIL.
        connection = open_connection()
        try:
            connection.execute(define_file_views(release, release.path))
            if with_evidence and release.is_full:
                connection.execute(
                    f"ATTACH {quote_literal(release.path / EVIDENCE_FILE)} AS evidence (READ_ONLY)"
                )
                connection.execute("SET search_path = 'memory.main,evidence.main'")
        except duckdb.Error as error:
            raise DamagedFileError(
                release.path, f"unreadable ({summarize_error(error)})", release.remedy
            ) from error
        finally:
            verification.result()
    return connection


def lock_connection(
    connection: duckdb.DuckDBPyConnection, release: Release, other_paths: Iterable[Path] = ()
) -> None:
    """Deny the connection every file but the release's and `other_paths`, permanently."""
    paths = [*(release.path / name for name in release.required_files), *other_paths]
    spellings = {spelling for path in paths for spelling in (str(path), escape_glob(path))}
    connection.execute(
        f"SET allowed_paths = [{', '.join(map(quote_literal, spellings))}];"
        "SET enable_external_access = false; SET lock_configuration = true"
    )


def verify_release_files(release: Release) -> None:
    """Raise `ReleaseError` unless the files that queries read match the manifest.

    Parquet has no checksums of its own. A file is hashed again only if its inode, size or times change.
    """
    for name in release.required_files:
        path = release.path / name
        try:
            status = path.stat()
            sha256 = _hash_file(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except (OSError, ValueError) as error:
            raise DamagedFileError(path, "missing or unreadable", release.remedy) from error
        release.check_digest(name, sha256)


@functools.lru_cache(256)
def _hash_file(path: Path, _cache_key: tuple[int, ...]) -> str:
    # One call on a mapping releases the GIL once, where reading in chunks would contend for it.
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return hashlib.sha256(content).hexdigest()
