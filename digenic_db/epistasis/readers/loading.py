"""Finding genotype files, and assembling one or more of them into `Genotypes`."""

import glob
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._genomics import fill_missing_snp_names
from digenic_db._io import PathLike, expand_path, get_format_suffix, require_file
from digenic_db.epistasis.genotypes import (
    DOSAGE_SCALE,
    Genotypes,
    count_words,
    iter_snp_chunks,
    pack_calls,
    unpack_calls,
)
from digenic_db.epistasis.readers import plink
from digenic_db.epistasis.readers.bgen import open_bgen
from digenic_db.epistasis.readers.source import GenotypeSource, check_size
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

type GenotypePaths = PathLike | Sequence[PathLike]

_FORMAT_SUFFIXES = (".bed", ".pgen", ".tped", ".bgen", ".vcf", ".bcf")
_PREFIX_SUFFIXES = (".bed", ".pgen", ".tped", ".tped.gz", ".bgen")
_MAX_DOSAGE = 2.01  # Allows for rounding in the file.


def read_genotypes(path: GenotypePaths, *, sample: PathLike | None = None) -> Genotypes:
    """Read a .bed, .pgen, .tped, BGEN, VCF or BCF file.

    Parameters
    ----------
    path
        The file, or the prefix of a PLINK file set. For genotypes that are split by chromosome, a list of
        them or a pattern such as `chr*`; every file must have the same samples.
    sample
        The .sample file of BGEN files. The default has the same prefix as each file.
    """
    paths = _find_main_files(path)
    sample_path = None if sample is None else require_file(sample)
    if sample_path and any(get_format_suffix(file) != ".bgen" for file in paths):
        raise InputError(f"`sample` applies only to BGEN files, got {paths[0]}.")
    builder = _GenotypeBuilder(_open_source(paths[0], sample_path), paths[0])
    for file in paths[1:]:
        builder.append_source(_open_source(file, sample_path), file)
    return _drop_excluded_snps(builder.build_genotypes())


def list_genotype_files(path: GenotypePaths) -> list[Path]:
    """All the files that `read_genotypes` reads for `path`, such as the .bim and .fam of a .bed."""
    return [file for main in _find_main_files(path) for file in (main, *_list_companion_files(main))]


def _list_companion_files(path: Path) -> list[Path]:
    match get_format_suffix(path):
        case ".bed":
            return [path.with_suffix(".bim"), path.with_suffix(".fam")]
        case ".pgen":
            return [plink.get_pvar_path(path), path.with_suffix(".psam")]
        case ".tped":
            return [plink.get_tfam_path(path)]
        case ".bgen":
            return [path.with_suffix(".sample")]
    return []


def _find_main_files(path: GenotypePaths) -> list[Path]:
    patterns = [path] if isinstance(path, str | os.PathLike) else path
    if not patterns:
        raise InputError("`genotypes` is an empty list. Give at least one file.")
    return [file for pattern in patterns for file in _expand_pattern(expand_path(pattern))]


def _expand_pattern(path: Path) -> list[Path]:
    has_format_suffix = get_format_suffix(path) in _FORMAT_SUFFIXES
    for suffix in ("",) if has_format_suffix else _PREFIX_SUFFIXES:
        if Path(f"{path}{suffix}").exists():
            return [require_file(f"{path}{suffix}")]
        if matches := glob.glob(f"{path}{suffix}"):  # noqa: PTH207
            return [Path(match) for match in sorted(matches, key=get_natural_sort_key)]
    if has_format_suffix:
        return [require_file(path)]
    raise InputError(f"No genotypes at {path}: expected a .bed, .pgen, .tped, .bgen, .vcf or .bcf file.")


def get_natural_sort_key(name: str) -> str:
    """A key that sorts chr2 before chr10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _open_source(path: Path, sample_path: Path | None) -> GenotypeSource:
    match get_format_suffix(path):
        case ".bed":
            return plink.open_bed(path)
        case ".pgen":
            return plink.open_pgen(path)
        case ".tped":
            return plink.open_tped(path)
        case ".bgen":
            return open_bgen(path, sample_path)
    from digenic_db.epistasis.readers.vcf import open_vcf

    return open_vcf(path)


class _GenotypeBuilder:
    """Appends chunks to byte arrays, which grow without a second copy of the genotypes."""

    def __init__(self, source: GenotypeSource, path: Path) -> None:
        self._samples, self._first_path = source.samples, path
        self._snp_tables: list[pd.DataFrame] = []
        self._snp_count = 0
        self._file_count = 0
        self._contig_lengths: dict[str, int] = {}
        self._planes = bytearray()
        self._dosages: bytearray | None = None
        self.append_source(source, path)

    def append_source(self, source: GenotypeSource, path: Path) -> None:
        sample_order = self._match_samples(source.samples, path)
        self._contig_lengths |= source.contig_lengths
        for snps, values in source.chunks:
            self._snp_count += len(snps)
            check_size(self._snp_count, len(self._samples))
            if len(snps):
                self._snp_tables.append(snps.assign(file_index=self._file_count))
                self._append_values(values[:, sample_order], snps, path)
        self._file_count += 1

    def build_genotypes(self) -> Genotypes:
        if not self._snp_tables:
            raise InputError(f"{self._first_path} holds no SNPs with two alleles.")
        snps = fill_missing_snp_names(pd.concat(self._snp_tables, ignore_index=True))
        file_indices = snps.pop("file_index")
        if self._file_count > 1:
            _check_disjoint_files(snps, file_indices)
        dosages = None
        if self._dosages is not None:
            dosages = np.frombuffer(self._dosages, np.uint16).reshape(len(snps), -1)
        return Genotypes(snps, self._samples, self._view_planes(), self._contig_lengths, dosages)

    def _match_samples(self, samples: pd.DataFrame, path: Path) -> slice | np.ndarray:
        """The index that puts the samples of another file in the order of the first."""
        if samples[["fid", "iid"]].equals(self._samples[["fid", "iid"]]):
            return slice(None)
        expected, actual = (pd.Index(table["fid"] + " " + table["iid"]) for table in (self._samples, samples))
        if not (actual.is_unique and len(actual) == len(expected) and set(actual) == set(expected)):
            raise InputError(
                f"{path} and {self._first_path} have different samples. Files that are read together "
                "must hold different SNPs of the same samples."
            )
        return actual.get_indexer(expected)

    def _append_values(self, values: np.ndarray, snps: pd.DataFrame, path: Path) -> None:
        calls = values
        if values.dtype.kind == "f":
            if (is_invalid := values.max(axis=1) > _MAX_DOSAGE).any():
                name = snps["snp"][is_invalid].iloc[0]
                raise InputError(f"{path}: SNP {name} has a dosage above 2: {values[is_invalid][0].max():g}.")
            calls = np.rint(values).astype(np.int8)
            if self._dosages is None and (calls != values).any():
                self._dosages = self._convert_calls_to_dosages()
        self._planes += pack_calls(calls).data
        if self._dosages is not None:
            self._dosages += _encode_dosages(values)

    def _convert_calls_to_dosages(self) -> bytearray:
        planes, dosages = self._view_planes(), bytearray()
        for chunk in iter_snp_chunks(len(planes), len(self._samples)):
            dosages += _encode_dosages(unpack_calls(planes[chunk], len(self._samples)))
        return dosages

    def _view_planes(self) -> np.ndarray:
        return np.frombuffer(self._planes, np.uint64).reshape(-1, 3, count_words(len(self._samples)))


def _encode_dosages(values: np.ndarray) -> bytes:
    return np.rint(values.clip(0, 2) * np.float32(DOSAGE_SCALE)).astype(np.uint16).tobytes()


def _check_disjoint_files(snps: pd.DataFrame, file_indices: pd.Series) -> None:
    sites = snps[["snp", "chrom", "pos"]].assign(file_index=file_indices).drop_duplicates()
    if len(repeated := sites[sites.duplicated(["snp", "chrom", "pos"])]):
        raise InputError(
            f"SNP {repeated['snp'].iloc[0]} is in more than one genotype file. Give each SNP once."
        )


def _drop_excluded_snps(genotypes: Genotypes) -> Genotypes:
    """In PLINK's formats, a negative position excludes a SNP."""
    keep = genotypes.snps["pos"].to_numpy() >= 0
    if not keep.all():
        log.info("Left out %s SNPs with a negative position, as PLINK does.", f"{(~keep).sum():,}")
    return genotypes.compact_snps(keep)
