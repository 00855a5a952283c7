"""Kinship files as GCTA, GEMMA and PLINK 2 write them, read one row at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, expand_path, read_lines, require_file
from digenic_db.epistasis.relatedness.families import Relationships
from digenic_db.epistasis.sample_tables import match_sample_ids
from digenic_db.epistasis.study import Study
from digenic_db.errors import InputError

_PREFIX_SUFFIXES = (
    *(".grm.bin", ".grm.gz", ".grm", ".grm.sp", ".rel", ".rel.bin", ".king", ".king.bin", ".kin0"),
    *(".cXX.txt", ".sXX.txt"),
)
_NAME_PATTERN = re.compile(r"(?P<stem>.*\.(?P<format>grm|rel|king|kin0))(?P<encoding>\.bin|\.sp|\.gz)?")
_LINES_PER_BATCH = 100_000
_KING_SCALE = 2  # KING's coefficient is 0.5 for a sample with itself.


@dataclass(frozen=True)
class KinshipFile:
    path: Path
    entries: Iterator[Relationships]
    """Entries of one triangle, by the samples' indices in the study. An absent diagonal entry is 1."""
    is_complete: bool
    """False if the file lists only relatives."""
    reflects_ancestry: bool
    """False for KING's estimator, which is designed not to."""


def list_kinship_files(path: PathLike) -> list[Path]:
    """The matrix file, and its file of sample ids if its format has one."""
    path = expand_path(path)
    candidates = [path, *(Path(f"{path}{suffix}") for suffix in _PREFIX_SUFFIXES)]
    path = next((candidate for candidate in candidates if candidate.is_file()), path)
    name = _NAME_PATTERN.fullmatch(path.name)
    return [path, path.with_name(f"{name['stem']}.id")] if name and name["format"] != "kin0" else [path]


def open_kinship_file(path: PathLike, study: Study) -> KinshipFile:
    path, *id_paths = list_kinship_files(path)
    name = _NAME_PATTERN.fullmatch(path.name)
    file_format, encoding = (name["format"], name["encoding"]) if name else ("gemma", None)
    path = require_file(path)
    if file_format == "kin0":
        return KinshipFile(path, _iter_king_table(path, study), is_complete=False, reflects_ancestry=False)
    study_indices = _match_id_file(id_paths[0], study) if id_paths else _match_by_order(path, study)
    size = len(study_indices)
    if encoding == ".bin":
        entries = _iter_matrix_entries(_iter_binary_rows(path, size, file_format), path, size, file_format)
    elif file_format == "grm":
        entries = _iter_listed_entries(path, size, first_index=0 if encoding == ".sp" else 1)
    else:
        rows = (_parse_numbers(line.split(), path) for line in read_lines(path) if line.strip())
        entries = _iter_matrix_entries(rows, path, size, file_format)
    entries = (_reindex_entries(part, study_indices, path) for part in entries)
    return KinshipFile(path, entries, is_complete=encoding != ".sp", reflects_ancestry=file_format != "king")


def _match_id_file(path: Path, study: Study) -> np.ndarray:
    """For each row of an id file, the index of its sample in the study, or -1."""
    rows = [fields for line in read_lines(path) if (fields := line.split())]
    header = rows.pop(0) if rows and rows[0][0].startswith("#") else ["#FID"]
    if not rows:
        raise InputError(f"{path} lists no samples.")
    table = pd.DataFrame(rows, dtype=str)
    has_family_ids = header[0] == "#FID" and table.shape[1] > 1
    samples = study.genotypes.samples
    sample_ids = table[int(has_family_ids)].rename("IID")
    row_indices = match_sample_ids(table[0] if has_family_ids else None, sample_ids, samples, str(path))
    if len(absent := samples["iid"][row_indices < 0]):
        raise InputError(f"{path} lacks {len(absent):,} of the samples to scan, such as {absent.iloc[0]}.")
    return _invert_indices(row_indices.to_numpy(), len(table))


def _match_by_order(path: Path, study: Study) -> np.ndarray:
    """GEMMA's matrix has no ids: it has one row for each sample of the genotype file, in order."""
    column_count = len(next((line for line in read_lines(path) if line.strip()), "").split())
    if column_count != len(study.sample_mask):
        raise InputError(
            f"{path} has {column_count:,} columns, but the genotypes have {len(study.sample_mask):,} samples. "
            f"`kinship` must be GEMMA's square matrix, or end in {', '.join(_PREFIX_SUFFIXES[:-2])}."
        )
    return _invert_indices(np.flatnonzero(study.sample_mask), column_count)


def _invert_indices(row_indices: np.ndarray, row_count: int) -> np.ndarray:
    study_indices = np.full(row_count, -1)
    study_indices[row_indices[row_indices >= 0]] = np.flatnonzero(row_indices >= 0)
    return study_indices


def _reindex_entries(entries: Relationships, study_indices: np.ndarray, path: Path) -> Relationships:
    entries = Relationships(study_indices[entries.first], study_indices[entries.second], entries.values)
    entries = entries.select_entries((entries.first >= 0) & (entries.second >= 0))
    if len(invalid := entries.values[~np.isfinite(entries.values)]):
        raise InputError(f"{path} holds the kinship value {invalid[0]}. Every value must be finite.")
    return entries


def _parse_numbers(fields: list[str] | list[list[str]], path: Path) -> np.ndarray:
    try:
        return np.array(fields, dtype=float)
    except ValueError as error:
        raise InputError(f"{path} is not a kinship matrix: {error}") from error


def _iter_binary_rows(path: Path, size: int, file_format: str) -> Iterator[np.ndarray]:
    """The file size tells a triangle from a square, and single from double precision."""
    triangle_lengths = np.arange(1, size + (file_format != "king"))
    for row_lengths in (triangle_lengths, np.full(size, size)):
        for dtype in map(np.dtype, ("<f4", "<f8")):
            if row_lengths.sum() * dtype.itemsize == path.stat().st_size:
                with path.open("rb") as stream:
                    yield from (np.fromfile(stream, dtype, length) for length in row_lengths)
                return
    raise InputError(f"{path} has {path.stat().st_size:,} bytes, which is no matrix of its {size:,} samples.")


def _iter_matrix_entries(
    rows: Iterable[np.ndarray], path: Path, size: int, file_format: str
) -> Iterator[Relationships]:
    """Yield the lower triangle of a square or triangular matrix. KING's triangle omits the diagonal."""
    is_king = file_format == "king"
    index = -1
    for row_number, values in enumerate(rows, start=1):
        omits_diagonal = is_king and len(values) < size
        index = row_number - 1 + omits_diagonal
        if index >= size or len(values) not in (size, row_number):
            raise InputError(f"{path}, row {row_number}: {len(values):,} values do not fit {size:,} samples.")
        values = values[: index + (not is_king)] * (_KING_SCALE if is_king else 1)
        yield Relationships(np.full(len(values), index), np.arange(len(values)), values)
    if index != size - 1:
        raise InputError(f"{path} is truncated: expected rows for {size:,} samples, got {index + 1:,}.")


def _iter_listed_entries(path: Path, size: int, first_index: int) -> Iterator[Relationships]:
    """GCTA's text formats have two sample numbers first on each line, and the value last."""
    for lines in batched(filter(str.strip, read_lines(path)), _LINES_PER_BATCH, strict=False):
        table = _parse_numbers([line.split() for line in lines], path)
        indices = table[:, :2].astype(np.int64) - first_index
        if table.shape[1] < 3 or indices.min() < 0 or indices.max() >= size:
            raise InputError(
                f"{path}: expected two sample numbers and a value on each line, for {size:,} samples."
            )
        yield Relationships(indices[:, 0], indices[:, 1], table[:, -1])


def _iter_king_table(path: Path, study: Study) -> Iterator[Relationships]:
    """PLINK 2's --make-king-table, in which unlisted pairs are unrelated."""
    table = pd.read_csv(path, sep=r"\s+", dtype=str, keep_default_na=False)
    table = table.rename(columns=lambda name: name.upper().removeprefix("#").replace("IID", "ID"))
    if absent := [name for name in ("ID1", "ID2", "KINSHIP") if name not in table]:
        raise InputError(f"{path} is not a .kin0 table: it has no {absent[0]} column.")
    if table.empty:
        return
    id_columns = ["FID", "ID"] if "FID1" in table else ["ID"]
    ids = pd.concat(
        [table[[name + side for name in id_columns]].set_axis(id_columns, axis=1) for side in "12"]
    )
    codes = ids.groupby(id_columns, sort=False).ngroup().to_numpy()
    distinct = ids.drop_duplicates()
    row_indices = match_sample_ids(distinct.get("FID"), distinct["ID"], study.genotypes.samples, str(path))
    values = _KING_SCALE * _parse_numbers(table["KINSHIP"].tolist(), path)
    entries = Relationships(codes[: len(table)], codes[len(table) :], values)
    yield _reindex_entries(entries, _invert_indices(row_indices.to_numpy(), len(distinct)), path)
