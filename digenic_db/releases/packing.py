"""A release as one file that is usable without this package."""

from digenic_db._io import PathLike
from digenic_db._storage import find_release, write_archive
from digenic_db.releases.documents import build_release_documents


def pack(output: PathLike, release: PathLike | None = None) -> str:
    """Verify a release and write it as one file: .tar, .tar.gz or .zip. Returns the file's SHA-256.

    The file also holds a README, the terms, the citation and `views.sql`, for use with plain DuckDB.
    """
    stored = find_release(release)
    return write_archive(stored, output, build_release_documents(stored))
