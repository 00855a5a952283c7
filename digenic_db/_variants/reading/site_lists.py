"""A lab's own lists of sites: the keep-list, and in-house frequencies."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._genomics import IntervalSet, get_chromosome_code, to_genome_offsets
from digenic_db._io import PathLike, read_rows, require_file
from digenic_db._variants.allele_batch import AlleleBatch, get_key_offsets
from digenic_db._variants.site_index import FREQUENCY_DTYPE, SiteIndex
from digenic_db._variants.tables.site_files import ANY_REF, iter_frequencies, open_site_file
from digenic_db.errors import InputError

_KEEP_LIST_ENTRY = re.compile(
    r"(\w+)[-:_\s]+(\d{1,9})(?:[-:_\s]*([ACGT]+)[-:_>/\s]+([ACGT]+))?(\s|$)", re.IGNORECASE
)


@dataclass
class KeepList:
    """Alleles, and positions whose every allele counts."""

    keys: np.ndarray
    genome_offsets: np.ndarray

    @property
    def sites(self) -> IntervalSet:
        starts = np.concatenate([get_key_offsets(self.keys), self.genome_offsets])
        return IntervalSet(starts, starts + 1)

    def contains(self, batch: AlleleBatch) -> np.ndarray:
        is_listed = np.isin(batch.get_genome_offsets(), self.genome_offsets)
        indices, keys = batch.keys
        is_listed[indices[np.isin(keys, self.keys)]] = True
        return is_listed


def read_keep_list(path: PathLike) -> KeepList:
    """Read variants, one a line, as chromosome and position, or with the reference and alternate alleles too."""
    entries = []
    for row in read_rows(path):
        line = " ".join(row).partition("#")[0].strip()
        match = _KEEP_LIST_ENTRY.match(line)
        if match and get_chromosome_code(match[1]) >= 0:
            entries.append(match.groups("")[:4])
        elif line and entries:
            raise InputError(f"{path}: cannot read {line!r} as a variant such as 13:20189546:AC:A.")
    if not entries:
        raise InputError(f"{path} lists no variant such as 13:20189546:AC:A.")
    chromosomes, positions, refs, alts = map(pa.array, zip(*entries, strict=True))
    batch = AlleleBatch.build(chromosomes, np.asarray(positions.cast(pa.int64())), refs, alts)
    is_position = np.asarray(pc.equal(alts, ""))
    return KeepList(
        batch.keys[1], to_genome_offsets(batch.chromosome_codes, batch.positions - 1)[is_position]
    )


class InHouseFrequencies:
    """A lab's own frequencies, from a table or a sites VCF."""

    def __init__(self, path: PathLike) -> None:
        site_file = open_site_file(require_file(path), require_ref=False)
        self._has_ref = site_file.has_ref
        parts = [(np.empty(0, np.int64), np.empty(0, FREQUENCY_DTYPE))]
        for batch, values in iter_frequencies(site_file, require_values=True):
            indices, keys = batch.alleles.keys
            parts.append((keys, values[indices]))
        self._index = SiteIndex.build(parts)

    def look_up(self, batch: AlleleBatch) -> np.ndarray:
        """Return each allele's frequency, or NaN. Without a REF column, a deletion matches no row."""
        if not self._has_ref:
            refs = pc.if_else(pc.equal(pc.binary_length(batch.refs), 1), ANY_REF, "")
            batch = AlleleBatch.build(batch.chromosomes, batch.positions, refs, batch.alts)
        frequencies = np.full(len(batch), np.nan)
        indices, values = self._index.look_up(batch)
        frequencies[indices] = values["frequency"]
        return frequencies
