"""Reading the names and positions of SNPs, without their genotypes."""

from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._genomics import fill_missing_snp_names, read_plink_snps
from digenic_db._io import PathLike, check_shape, expand_path, get_format_suffix, require_column, require_file
from digenic_db._variants import VcfReader
from digenic_db.errors import InputError

_FRAME_COLUMNS = {"snp": "snp", "chromosome": "chrom", "position": "pos"}
_PLINK_SUFFIXES = (".bim", ".pvar", ".map")


def find_snp_file(source: PathLike) -> Path:
    """Return `source`, or the variant file of the PLINK file set whose prefix it is."""
    path = expand_path(source)
    candidates = [path, *(Path(f"{path}{suffix}") for suffix in _PLINK_SUFFIXES)]
    return next((candidate for candidate in candidates if candidate.exists()), path)


def read_snps(source: PathLike | pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    """Return a table of snp, chrom and pos, and the contig lengths that the file states."""
    if isinstance(source, pd.DataFrame):
        columns = [require_column(source, name) for name in _FRAME_COLUMNS]
        return source[columns].set_axis(list(_FRAME_COLUMNS.values()), axis=1).reset_index(drop=True), {}
    path = require_file(find_snp_file(source))
    suffix = get_format_suffix(path.name.removesuffix(".zst"))
    if suffix in _PLINK_SUFFIXES:
        snps, contig_lengths = read_plink_snps(path)
    elif suffix in (".vcf", ".bcf"):
        snps, contig_lengths = _read_vcf_sites(path)
    else:
        raise InputError(f"Unknown format of {path.name}: expected a .bim, .map, .pvar, .vcf or .bcf file.")
    if suffix not in (".bim", ".map"):  # PLINK 1.9 cannot rename a SNP whose alleles it may have reordered.
        snps = fill_missing_snp_names(snps)
    return snps[list(_FRAME_COLUMNS.values())], contig_lengths


def _read_vcf_sites(path: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    tables, site_count = [], 0
    with VcfReader(path) as reader:
        for block in reader:
            site_count += len(block)
            check_shape(path, site_count, len(_FRAME_COLUMNS))
            fields = {"snp": "ID", "chrom": "CHROM", "allele": "ALT", "other_allele": "REF"}
            table = pd.DataFrame(
                {name: block.get_column(field).to_pandas() for name, field in fields.items()}
            )
            tables.append(table.assign(pos=np.asarray(block.positions, np.int64)))
        if not site_count:
            raise InputError(f"{path} holds no SNPs.")
        return pd.concat(tables, ignore_index=True), reader.contig_lengths
