"""The genes at or near genomic positions."""

from collections.abc import Iterable

import numpy as np

from digenic_db._genomics import (
    CHROMOSOME_LENGTHS,
    CHROMOSOMES,
    expand_ranges,
    get_chromosome_codes,
    normalize_build,
)
from digenic_db._query.reader import ReleaseReader
from digenic_db.errors import InputError

MAX_SITE_GENES = 50_000_000
MAX_WINDOW = 10_000_000
_POSITION_BITS = 32


def get_gene_spans(db: ReleaseReader, build: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gene's chromosome code (-1 if it has no position), start and end, by `gene_id`."""
    suffix = normalize_build(build).lower()
    starts, ends = (db.genes[f"{edge}_{suffix}"].fillna(0).to_numpy(np.int64) for edge in ("start", "end"))
    return get_chromosome_codes(db.genes[f"chromosome_{suffix}"]), starts, ends


def find_overlapping_genes(
    db: ReleaseReader, chromosomes: Iterable[object], positions: Iterable[int], build: str, window: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Every gene within `window` bases of each 1-based site, as arrays of site index and `gene_id`."""
    if not 0 <= window <= MAX_WINDOW:
        raise InputError(f"`window` must be between 0 and {MAX_WINDOW:,} bases, got {window:,}.")
    site_keys = _encode_sites(chromosomes, positions, build)
    order = np.argsort(site_keys, kind="stable")
    gene_ids, start_keys, end_keys = _encode_genes(db, build, window)
    first_ranks = np.searchsorted(site_keys[order], start_keys)
    stop_ranks = np.searchsorted(site_keys[order], end_keys, side="right")
    if (stop_ranks - first_ranks).sum() > MAX_SITE_GENES:
        raise InputError(
            f"A `window` of {window:,} links sites to genes more than {MAX_SITE_GENES:,} times, which is "
            "the limit. Use a smaller one."
        )
    gene_indices, site_ranks = expand_ranges(first_ranks, stop_ranks)
    return order[site_ranks], gene_ids[gene_indices]


def find_nearest_genes(
    db: ReleaseReader, chromosomes: Iterable[object], positions: Iterable[int], build: str
) -> np.ndarray:
    """The `gene_id` nearest to each intergenic site, or -1 if its chromosome has no gene."""
    site_keys = _encode_sites(chromosomes, positions, build)
    gene_ids, start_keys, end_keys = _encode_genes(db, build)
    boundary_keys = np.concatenate([start_keys, end_keys])
    order = np.argsort(boundary_keys, kind="stable")
    next_ranks = np.searchsorted(boundary_keys[order], site_keys)
    candidates = order[np.clip([next_ranks - 1, next_ranks], 0, len(order) - 1)]
    is_on_chromosome = boundary_keys[candidates] >> _POSITION_BITS == site_keys >> _POSITION_BITS
    distances = np.where(is_on_chromosome, np.abs(boundary_keys[candidates] - site_keys), np.inf)
    nearest = np.choose(distances.argmin(axis=0), candidates)
    return np.where(is_on_chromosome.any(axis=0), gene_ids[nearest % len(gene_ids)], -1)


def _encode_sites(chromosomes: Iterable[object], positions: Iterable[int], build: str) -> np.ndarray:
    """One sortable integer per site, or -1 if it is unplaced."""
    build = normalize_build(build)
    codes, coordinates = get_chromosome_codes(chromosomes), np.asarray(positions, dtype=np.int64)
    is_out_of_range = coordinates > np.array([*CHROMOSOME_LENGTHS[build], 1 << 31, 1 << 31])[codes]
    if is_out_of_range.any():
        index = int(np.argmax(is_out_of_range))
        raise InputError(
            f"Position {CHROMOSOMES[codes[index]]}:{coordinates[index]} lies past the end of its chromosome "
            f"in {build}. Check `build`."
        )
    return np.where((codes >= 0) & (coordinates > 0), codes << _POSITION_BITS | coordinates, -1)


def _encode_genes(
    db: ReleaseReader, build: str, window: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ids of the genes that have a position, and their starts and ends as `_encode_sites` keys."""
    codes, starts, ends = get_gene_spans(db, build)
    gene_ids = np.flatnonzero(codes >= 0)
    offsets = codes[gene_ids] << _POSITION_BITS
    return gene_ids, offsets + np.maximum(starts[gene_ids] - window, 0), offsets + ends[gene_ids] + window
