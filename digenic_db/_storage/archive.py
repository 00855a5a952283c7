"""A stored directory as one tar or zip file, with the checksum of its manifest."""

import io
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from digenic_db import _io
from digenic_db._io import PathLike, check_outputs, compute_sha256, expand_path, stage_file, track_progress
from digenic_db._storage.manifest import MANIFEST_FILE, DamagedFileError, StoredDirectory, parse_member_path
from digenic_db.errors import ReleaseError

MANIFEST_CHECKSUM_FILE = "manifest.sha256"
MAX_MEMBERS = 10_000
CHUNK_BYTES = 1 << 20
ARCHIVE_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    NotImplementedError,
)


def write_archive(stored: StoredDirectory, output: PathLike, extra_files: Mapping[str, str] = {}) -> str:
    """Verify `stored` and write it as .tar, .tar.gz or .zip. Returns the archive's SHA-256.

    `extra_files` maps the names of further members to their text.
    """
    paths = {name: stored.path / name for name in (MANIFEST_FILE, *stored.manifest["files"])}
    check_outputs([output], paths.values())
    stored.verify_files()
    texts = {name: text for name, text in extra_files.items() if name not in paths}
    texts[MANIFEST_CHECKSUM_FILE] = compute_sha256(paths[MANIFEST_FILE])
    with stage_file(output) as staged:
        write_members = _write_zip if staged.suffix.lower() == ".zip" else _write_tar
        write_members(staged, texts, paths)
        return compute_sha256(staged)


def stage_archive[T: StoredDirectory](
    stored_type: type[T], source: PathLike, workspace: Path, sha256: str | None = None
) -> T:
    """Copy an archive, its http(s) address or a directory into `workspace`, and verify every file.

    `sha256` is the expected checksum of the archive.
    """
    directory = workspace / "unpacked"
    directory.mkdir()
    if not expand_path(source).is_dir():
        directory = _extract_archive(_fetch_archive(str(source), workspace, sha256), directory, str(source))
    elif sha256:
        raise ReleaseError(f"`sha256` is the checksum of an archive, but {source} is a directory.")
    else:
        copy_stored_directory(stored_type.read(source), directory)
    try:
        stored = stored_type.read(directory)
        _verify_manifest(directory)
        stored.verify_files()
    except DamagedFileError as error:
        name = error.path.relative_to(directory.resolve())
        raise ReleaseError(f"{source}: {name} is {error.problem}. Nothing was installed.") from error
    return stored


def copy_stored_directory(stored: StoredDirectory, target_directory: Path) -> None:
    """Copy the manifest and the files that it lists."""
    for name in (MANIFEST_FILE, *stored.manifest["files"]):
        target = target_directory / parse_member_path(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(stored.path / name, target)


def _write_zip(output: Path, texts: Mapping[str, str], paths: Mapping[str, Path]) -> None:
    with zipfile.ZipFile(output, "w", strict_timestamps=False) as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
        for name, path in paths.items():
            archive.write(path, name)


def _write_tar(output: Path, texts: Mapping[str, str], paths: Mapping[str, Path]) -> None:
    def add_member(name: str, size: int, stream: IO[bytes]) -> None:
        header = tarfile.TarInfo(name)  # Without the owner's name or the modification time.
        header.size = size
        archive.addfile(header, stream)

    is_gzipped = output.suffix.lower() in (".gz", ".tgz")
    with (
        tarfile.open(output, "w:gz", compresslevel=1) if is_gzipped else tarfile.open(output, "w") as archive
    ):
        for name, text in texts.items():
            content = text.encode()
            add_member(name, len(content), io.BytesIO(content))
        for name, path in paths.items():
            with path.open("rb") as stream:
                add_member(name, path.stat().st_size, stream)


def _fetch_archive(source: str, workspace: Path, expected_sha256: str | None) -> Path:
    if re.match("https?://", source, re.IGNORECASE):
        _io.download_file(source, workspace / "archive", expected_sha256)
        return workspace / "archive"
    path = _io.require_file(source)
    if expected_sha256 and (actual_sha256 := compute_sha256(path)) != expected_sha256.lower():
        raise ReleaseError(
            f"Checksum mismatch for {source}: expected SHA-256 {expected_sha256}, got {actual_sha256}."
        )
    return path


def _extract_archive(archive: Path, directory: Path, label: str) -> Path:
    """Extract into the empty `directory`, and return the directory that holds the manifest."""
    try:
        for index, (name, size, stream) in enumerate(_iter_members(archive, label)):
            target = directory / parse_member_path(name)
            if index >= MAX_MEMBERS or target.exists():
                raise ReleaseError(f"{label} repeats a file, or is over the limit of {MAX_MEMBERS:,} files.")
            if size > shutil.disk_usage(directory).free:
                raise ReleaseError(
                    f"Not enough disk space for {name} ({size / 1e6:,.0f} MB) in {directory.parent}."
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as copy, track_progress(f"Unpacking {name}", size) as advance:
                while chunk := stream.read(CHUNK_BYTES):
                    advance(copy.write(chunk))
    except ARCHIVE_ERRORS as error:
        raise ReleaseError(f"{label} is cut off, altered or not an archive. Copy it again.") from error
    manifests = [*directory.glob(MANIFEST_FILE), *directory.glob(f"*/{MANIFEST_FILE}")]
    if not manifests:
        raise ReleaseError(f"{label} was not packed by digenic-db: it has no {MANIFEST_FILE}.")
    return manifests[0].parent


def _verify_manifest(directory: Path) -> None:
    checksum_path = directory / MANIFEST_CHECKSUM_FILE
    if not checksum_path.exists():
        return
    if checksum_path.read_bytes() != compute_sha256(directory / MANIFEST_FILE).encode():
        raise DamagedFileError(
            directory.resolve() / MANIFEST_FILE, "altered: its SHA-256 is not the one recorded"
        )
    checksum_path.unlink()


def _iter_members(archive: Path, label: str) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of each regular file."""
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zip_archive:
            for entry in zip_archive.infolist():
                if not entry.is_dir():
                    with zip_archive.open(entry) as stream:
                        yield entry.filename, entry.file_size, stream
        return
    with tarfile.open(archive) as tar_archive:
        for member in tar_archive:
            if member.isfile() and (content := tar_archive.extractfile(member)):
                yield member.name, member.size, content
            elif not member.isdir():
                raise ReleaseError(f"Refused {label}: {member.name!r} is a link or device, not a file.")
