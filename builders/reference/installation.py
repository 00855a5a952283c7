"""Installing reference data. Every change builds a new directory, which then replaces the installed one."""

import datetime
import logging
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from digenic_db._io import PathLike, compute_sha256, format_truncated_list, replace_directory, require_file
from digenic_db._query import ReleaseReader
from digenic_db._storage import (
    BUNDLED_NAME,
    REFERENCE_DIRECTORY,
    REFERENCE_FORMAT_VERSION,
    DamagedFileError,
    Reference,
    find_reference,
    get_data_directory,
    open_workspace,
    save_manifest,
    stage_archive,
)
from digenic_db.errors import DigenicError, InputError

from ..locating import LocalSources, RemoteSources
from .dataset import Dataset, IndexRequest, IndexSummary, get_lab_indexer, list_datasets

log = logging.getLogger(__name__)

DOWNLOADS_DIRECTORY = "downloads"  # Within the data directory; removed after a successful install.
LAB_PREFIX = "lab-"

type Entries = dict[str, dict[str, Any]]


def install(
    archive: PathLike | None = None,
    *,
    directories: PathLike | Sequence[PathLike] = (),
    only: str | Sequence[str] = (),
    sha256: str | None = None,
) -> list[str]:
    """Fetch and index the reference data, and return the names of the datasets that were installed.

    Other installed datasets, such as a lab's own, are kept.

    Parameters
    ----------
    archive
        A file written by `pack`, or its http(s) address, to install instead.
    directories
        Take the source files from these directories and their subdirectories, and download nothing.
    only
        The names or kinds of the datasets to install; by default all.
    sha256
        The expected checksum of `archive`.
    """
    directories = [directories] if isinstance(directories, str | os.PathLike) else list(directories)
    only = [only] if isinstance(only, str) else list(only)
    if archive is not None and (directories or only):
        raise InputError("Give either an archive, or `directories` and `only`, but not both.")
    if archive is not None:
        return _install_archive(archive, sha256)
    if sha256:
        raise InputError("`sha256` is the checksum of an archive, but none was given.")
    datasets = _select_datasets(only)
    download_cache = get_data_directory() / DOWNLOADS_DIRECTORY
    sources = LocalSources(directories) if directories else RemoteSources(download_cache)
    db = ReleaseReader(BUNDLED_NAME)
    with _update_reference() as (staged, entries):
        for number, dataset in enumerate(datasets, start=1):
            label = f"[{number}/{len(datasets)}] {dataset.name}"
            if entry := _index_dataset(dataset, sources, staged / dataset.name, db, label):
                entries[dataset.name] = entry
        if not entries:
            raise InputError(f"No source file was found in {format_truncated_list(directories)}.")
    shutil.rmtree(download_cache, ignore_errors=True)
    return list(entries)


def add(
    *,
    frequencies: PathLike | None = None,
    classifications: PathLike | None = None,
    name: str | None = None,
    build: str | None = None,
) -> str:
    """Add a lab's own file to the reference data, and return the dataset's name.

    Parameters
    ----------
    frequencies
        A sites VCF, or a table of allele frequencies.
    classifications
        A table of variants with their clinical significance.
    name
        The dataset's name; by default from the file's. An earlier dataset of that name is replaced.
    build
        GRCh37 or GRCh38, if the file does not show it.
    """
    source = frequencies or classifications
    if source is None or (frequencies and classifications):
        raise InputError("Give exactly one of `frequencies` and `classifications`.")
    kind = "frequencies" if frequencies else "classifications"
    path = require_file(source)
    name = LAB_PREFIX + re.sub(r"[^\w.+-]+", "_", (name or path.name).removeprefix(LAB_PREFIX))[:80]
    with _update_reference() as (staged, entries):
        (staged / name).mkdir()
        request = IndexRequest({"lab": [path]}, staged / name, ReleaseReader(BUNDLED_NAME), build)
        summary = get_lab_indexer(kind)(request)
        entries[name] = _describe_dataset(kind, summary, [path], path.name, "your own")
    return name


def remove(name: str) -> None:
    """Delete an installed dataset."""
    with _update_reference(removed_name=name):
        reference = find_reference()
        installed_names = reference.datasets if reference else {}
        if name not in installed_names:
            raise InputError(f"{name} is not installed. Installed: {', '.join(installed_names) or 'none'}.")


def _select_datasets(only: Sequence[str]) -> list[Dataset]:
    datasets = list_datasets()
    names = sorted({name for dataset in datasets for name in (dataset.name, dataset.kind)})
    if unknown_names := set(only) - set(names):
        raise InputError(f"`only` must be one of {', '.join(names)}, got {min(unknown_names)!r}.")
    return [dataset for dataset in datasets if not only or {dataset.name, dataset.kind} & set(only)]


def _index_dataset(
    dataset: Dataset, sources: LocalSources | RemoteSources, directory: Path, db: ReleaseReader, label: str
) -> dict[str, Any] | None:
    """Write the dataset's index and return its manifest entry, or None if a required source is absent."""
    located = {source: sources.locate(source) for source in dataset.sources}
    present = {source: location for source, location in located.items() if location.paths}
    missing = [source for source in dataset.sources if source.is_required and source not in present]
    if missing or not present:
        patterns = (missing or dataset.sources)[0].patterns
        log.info("%s: skipped, as no file is named %s.", label, " or ".join(patterns))
        return None
    directory.mkdir()
    files = {source.name: location.paths for source, location in located.items()}
    paths = [path for location in present.values() for path in location.paths]
    try:
        summary = dataset.write_index(IndexRequest(files, directory, db))
    except DigenicError as error:
        names = format_truncated_list(path.name for path in paths)
        raise InputError(
            f"Cannot index {dataset.name} ({names}), so nothing was installed. {error}"
        ) from error
    log.info("%s: %s rows.", label, f"{summary.row_count:,}")
    version = "; ".join(dict.fromkeys(location.version for location in present.values()))
    licence = "; ".join(dict.fromkeys(source.licence for source in present))
    return _describe_dataset(dataset.kind, summary, paths, version, licence)


def _describe_dataset(
    kind: str, summary: IndexSummary, paths: list[Path], version: str, licence: str
) -> dict[str, Any]:
    return {
        "kind": kind,
        "version": summary.version or version,
        "date": summary.date,
        "installed": datetime.date.today().isoformat(),
        "licence": licence,
        "rows": summary.row_count,
        "sources": {path.name: compute_sha256(path) for path in paths},
        "details": dict(summary.details),
    }


def _install_archive(archive: PathLike, sha256: str | None) -> list[str]:
    with _update_reference() as (staged, entries):
        workspace = staged.parent
        unpacked = stage_archive(Reference, archive, workspace, sha256)
        _link_datasets(unpacked, unpacked.datasets, staged)
        entries |= unpacked.datasets
    return list(entries)


@contextmanager
def _update_reference(removed_name: str | None = None) -> Iterator[tuple[Path, Entries]]:
    """Yield a directory and manifest entries to fill. They are then merged over the installed datasets."""
    with open_workspace() as workspace:
        staged = workspace / REFERENCE_DIRECTORY
        staged.mkdir()
        new_entries: Entries = {}
        yield staged, new_entries
        kept_entries = _keep_installed_datasets(staged, {*new_entries, removed_name})
        entries = kept_entries | new_entries
        save_manifest(staged, {"format_version": REFERENCE_FORMAT_VERSION, "datasets": entries})
        replace_directory(staged, get_data_directory() / REFERENCE_DIRECTORY, workspace / "previous")


def _keep_installed_datasets(staged: Path, replaced_names: set[str | None]) -> Entries:
    """Link the installed datasets that are not replaced into `staged`. A damaged one is dropped."""
    path = get_data_directory() / REFERENCE_DIRECTORY
    try:
        reference = Reference.read(path, check_sizes=False) if path.is_dir() else None
    except DamagedFileError as error:
        log.warning("%s is %s, so the installed datasets are dropped.", error.path, error.problem)
        return {}
    if reference is None:
        return {}
    entries = {name: entry for name, entry in reference.datasets.items() if name not in replaced_names}
    for name in list(entries):
        try:
            reference.verify_files(prefix=f"{name}/")
        except DamagedFileError as error:
            log.warning("%s is %s, so %s is dropped.", error.path, error.problem, name)
            del entries[name]
    _link_datasets(reference, entries, staged)
    return entries


def _link_datasets(reference: Reference, entries: Entries, staged: Path) -> None:
    for file_name in reference.manifest["files"]:
        if file_name.partition("/")[0] in entries:
            (staged / file_name).parent.mkdir(parents=True, exist_ok=True)
            (staged / file_name).hardlink_to(reference.path / file_name)
