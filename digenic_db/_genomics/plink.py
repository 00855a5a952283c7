"""PLINK's variant and sample files. Row order links them to the calls, so no row is skipped or guessed."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._io import read_utf8, require_file
from digenic_db.errors import InputError

MAX_BYTES = 1 << 31
SNP_FIELDS = ["snp", "chrom", "pos", "allele", "other_allele"]
"""The columns of a SNP table. `allele` is the one that genotypes count."""
SAMPLE_FIELDS = ["fid", "iid", "sex", "phenotype"]

_PVAR_FIELDS = ("ID", "CHROM", "POS", "ALT", "REF")
_PSAM_RESERVED_FIELDS = ("FID", "IID", "SID", "PAT", "MAT", "SEX")


@dataclass(frozen=True)
class _SplitFile:
    path: Path
    header_lines: list[str]
    rows: pa.Array
    """The whitespace-separated fields of each line that is neither empty nor a header line."""

    @property
    def first_row_width(self) -> int:
        return len(self.rows[0])

    def require_width(self, widths: Collection[int], expected: str) -> None:
        """Raise `InputError` unless every row has the same number of fields, which is one of `widths`."""
        message = f"expected {expected} columns between spaces or tabs"
        if self.first_row_width not in widths:
            raise InputError(f"{self.path}, row 1: {message}, got {self.first_row_width}.")
        row_widths = np.asarray(pc.list_value_length(self.rows))
        if len(irregular := np.flatnonzero(row_widths != self.first_row_width)):
            raise InputError(f"{self.path}, row {irregular[0] + 1}: {message}, the same in every row.")

    def select_columns(self, indices: dict[str, int]) -> pd.DataFrame:
        row_widths = np.asarray(pc.list_value_length(self.rows))
        min_width = max(indices.values()) + 1
        if len(short := np.flatnonzero(row_widths < min_width)):
            raise InputError(
                f"{self.path}, row {short[0] + 1}: expected at least {min_width} columns, "
                f"got {row_widths[short[0]]}."
            )
        columns = {name: pc.list_element(self.rows, index) for name, index in indices.items()}
        return pa.table(columns).to_pandas()

    def find_header(self, *prefixes: str) -> list[str] | None:
        headers = [line for line in self.header_lines if line.startswith(prefixes)]
        return headers[-1].removeprefix("#").split() if headers else None


def _split_file(path: Path) -> _SplitFile:
    path = require_file(path)
    if path.suffix == ".zst":
        content = pa.input_stream(path, compression="zstd").read()
    else:
        content = bytes(read_utf8(path, MAX_BYTES))
    lines = pc.split_pattern(pa.array([content], pa.large_string()), "\n").flatten()
    lines = pc.ascii_trim_whitespace(lines)
    is_header = pc.starts_with(lines, "#")
    data_lines = lines.filter(pc.and_not(pc.not_equal(lines, ""), is_header))
    if not len(data_lines):
        raise InputError(f"{path} is empty.")
    return _SplitFile(path, lines.filter(is_header).to_pylist(), pc.ascii_split_whitespace(data_lines))


def read_plink_columns(path: Path, widths: Collection[int] = (6,)) -> pd.DataFrame:
    """Read all fields as text, in numbered columns. Every row must have the same one of `widths`."""
    file = _split_file(path)
    file.require_width(widths, " or ".join(map(str, widths)))
    indices = range(file.first_row_width)
    return file.select_columns({str(index): index for index in indices}).set_axis(indices, axis=1)


def read_plink_snps(path: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    """Read a .bim, .map or .pvar. Return a table of `SNP_FIELDS`, and the contig lengths of its header."""
    file = _split_file(path)
    if header := file.find_header("#CHROM"):
        if absent := [name for name in _PVAR_FIELDS if name not in header]:
            raise InputError(f"{path}: the #CHROM line has no {absent[0]} column.")
        indices = dict(zip(SNP_FIELDS, map(header.index, _PVAR_FIELDS), strict=True))
    else:
        indices = _get_headerless_snp_indices(file)
    snps = file.select_columns(indices).reindex(columns=SNP_FIELDS, fill_value="")
    contigs = re.findall(r"^##contig=<ID=([^,]+),.*length=(\d+)", "\n".join(file.header_lines), re.MULTILINE)
    return parse_positions(snps, path), {name: int(length) for name, length in contigs}


def _get_headerless_snp_indices(file: _SplitFile) -> dict[str, int]:
    """The centimorgan column is optional, and a .map has no alleles."""
    widths = (3, 4, 5, 6) if ".map" in file.path.suffixes else (5, 6)
    file.require_width(widths, " or ".join(map(str, widths)))
    position_index = 3 if file.first_row_width % 2 == 0 else 2
    indices = {"snp": 1, "chrom": 0, "pos": position_index}
    if file.first_row_width >= 5:
        indices |= {"allele": position_index + 1, "other_allele": position_index + 2}
    return indices


def parse_positions(snps: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Convert the `pos` column from text to integers. R writes 100000 as 1e+05."""
    positions = pd.to_numeric(snps["pos"], errors="coerce")
    if (is_invalid := ~(positions.abs() < 1 << 62)).any():
        invalid = snps[is_invalid].iloc[0]
        raise InputError(f"{path}: SNP {invalid['snp']} has position {invalid['pos']!r}, not an integer.")
    return snps.assign(pos=positions.astype(np.int64))


def fill_missing_snp_names(snps: pd.DataFrame) -> pd.DataFrame:
    """Name each SNP whose id is "." as CHROM:POS:REF:ALT, where ALT is the counted allele."""
    unnamed = snps[snps["snp"] == "."]
    if unnamed.empty:
        return snps
    names = unnamed["chrom"].str.cat(unnamed[["pos", "other_allele", "allele"]].astype(str), sep=":")
    return snps.assign(snp=snps["snp"].mask(snps["snp"] == ".", names.str.rstrip(":")))


def read_plink_samples(path: Path) -> pd.DataFrame:
    """Read a .fam, .tfam or .psam as a table of `SAMPLE_FIELDS`, with its first phenotype. All is text."""
    file = _split_file(path)
    if header := file.find_header("#FID", "#IID"):
        if "IID" not in header:
            raise InputError(f"{path}: the header has no IID column.")
        names = [name.upper() for name in header]
        indices = {name.lower(): names.index(name) for name in ("FID", "IID", "SEX") if name in names}
        if phenotypes := [index for index, name in enumerate(names) if name not in _PSAM_RESERVED_FIELDS]:
            indices["phenotype"] = phenotypes[0]
    else:
        file.require_width(range(6, MAX_BYTES), "at least 6")
        indices = dict(zip(SAMPLE_FIELDS, (0, 1, 4, 5), strict=True))
    return file.select_columns(indices).reindex(columns=SAMPLE_FIELDS, fill_value="")
