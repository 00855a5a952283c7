"""Genomic regions whose SNPs are excluded."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from digenic_db._genomics import get_chromosome_code, get_chromosome_codes
from digenic_db._io import PathLike, expand_path, get_format_suffix, read_lines
from digenic_db.errors import InputError


class Region(NamedTuple):
    """Positions are 1-based, and both ends are included."""

    chromosome: str
    start: int
    end: int


NAMED_REGIONS = {
    "MHC": {"GRCh37": Region("6", 28_477_797, 33_448_354), "GRCh38": Region("6", 28_510_120, 33_480_577)},
    "XMHC": dict.fromkeys(("GRCh37", "GRCh38"), Region("6", 25_000_000, 34_000_000)),
}
_REGION_PATTERN = re.compile(r"(\w+)[:\s]+(\d[\d,]*)[-\s]+(\d[\d,]*)(\s.*)?")


def find_snps_in_regions(snps: pd.DataFrame, regions: Sequence[PathLike], build: str | None) -> np.ndarray:
    """A mask of the SNPs in any of `regions`: names, CHROM:START-END, or files with one region per line."""
    codes, positions = get_chromosome_codes(snps["chrom"]), np.asarray(snps["pos"])
    is_inside = np.zeros(len(snps), bool)
    for text in regions:
        for chromosome, start, end in _iter_regions(str(text), build):
            is_inside |= (
                (codes == get_chromosome_code(chromosome)) & (positions >= start) & (positions <= end)
            )
    return is_inside


def _iter_regions(text: str, build: str | None) -> Iterator[Region]:
    if by_build := NAMED_REGIONS.get(text.strip().upper()):
        yield from [by_build[build]] if build else by_build.values()
    elif expand_path(text).is_file():
        start_offset = int(get_format_suffix(text) == ".bed")  # BED starts are 0-based.
        for line in map(str.strip, read_lines(text)):
            if line and not line.startswith(("#", "track", "browser")):
                yield _parse_region(line, start_offset)
    else:
        yield _parse_region(text.strip())


def _parse_region(text: str, start_offset: int = 0) -> Region:
    if match := _REGION_PATTERN.fullmatch(text):
        start, end = (int(match[group].replace(",", "")) for group in (2, 3))
        if get_chromosome_code(match[1]) >= 0 and start <= end:
            return Region(match[1], start + start_offset, end)
    raise InputError(
        f"`exclude_regions` must be MHC, xMHC, a range such as 8:8000000-12000000 or a file of ranges, got {text!r}."
    )
