"""Inferring the genome build from a file's header and from its sites."""

import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from digenic_db._genomics import CHROMOSOME_LENGTHS
from digenic_db._variants.allele_batch import AlleleBatch
from digenic_db._variants.annotation.reference import BuildReference
from digenic_db._variants.arrays import get_first_bytes
from digenic_db._variants.sequence import UNKNOWN_BASE
from digenic_db.errors import InputError

# The sites that support one build only must be this many times those that support the other only.
MIN_SUPPORT_RATIO = 4
# The number of such sites that decides, and the number that contradicts a stated build.
MIN_SUPPORT = 2
MIN_CONTRADICTION = 5
_HEADER_NAMES = {
    "GRCh37": r"grch37|hg19|hs37d5|b37|g1k_v37|assembly19",
    "GRCh38": r"grch38|hg38|hs38|b38|assembly38",
}


def find_header_build(header: Iterable[str]) -> str | None:
    """Return the build that a VCF's `##reference` or `##assembly` line names."""
    text = " ".join(line.lower() for line in header if line.startswith(("##reference=", "##assembly=")))
    builds = [build for build, pattern in _HEADER_NAMES.items() if re.search(pattern, text)]
    return builds[0] if len(builds) == 1 else None


def resolve_build_by_sites(
    batch: AlleleBatch, references: Mapping[str, BuildReference], stated_build: str | None, source: object
) -> str | None:
    """Return `stated_build`, or else the build that the sites support. A contradiction is an error."""
    for build, support in _iter_supported_builds(batch, references):
        if not stated_build or build == stated_build:
            return build
        if support >= MIN_CONTRADICTION:
            raise InputError(
                f"The build of {source} is given as {stated_build}, by `build` or its header, but {support:,} of "
                f"its sites fit only {build}."
            )
    return stated_build


def _iter_supported_builds(
    batch: AlleleBatch, references: Mapping[str, BuildReference]
) -> Iterable[tuple[str, int]]:
    """Yield the build that each kind of evidence supports, if any, the most reliable kind first."""
    tests: list[Callable[[AlleleBatch, BuildReference], np.ndarray]] = [_is_known_allele]
    if all(reference.transcripts for reference in references.values()):
        tests.append(_is_plausible_exonic_site)
    for test in tests:
        masks = {build: test(batch, reference) for build, reference in references.items()}
        is_exclusive = np.sum(list(masks.values()), axis=0) == 1
        supports = {build: int(np.count_nonzero(mask & is_exclusive)) for build, mask in masks.items()}
        build = max(supports, key=supports.__getitem__)
        if supports[build] >= max(
            MIN_SUPPORT, MIN_SUPPORT_RATIO * (sum(supports.values()) - supports[build])
        ):
            yield build, supports[build]


def _is_known_allele(batch: AlleleBatch, reference: BuildReference) -> np.ndarray:
    evidence = reference.look_up(batch)
    return (evidence.frequency_sources > 0) | (evidence.classification_sources > 0)


def _is_plausible_exonic_site(batch: AlleleBatch, reference: BuildReference) -> np.ndarray:
    """Return a mask of the alleles at an exon, whose REF does not contradict the sequence."""
    assert reference.transcripts
    offsets = batch.get_genome_offsets()
    lengths = np.array([*CHROMOSOME_LENGTHS[reference.build], 0, 0])[batch.chromosome_codes]
    is_exonic = reference.transcripts.exons.overlap(offsets - 2, offsets + 3) & (batch.positions <= lengths)
    return is_exonic & ~find_ref_mismatches(batch, reference)[0]


def find_ref_mismatches(batch: AlleleBatch, reference: BuildReference) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the SNVs whose REF differs from the sequence, and of those that could be compared."""
    bases = reference.sequence.get_bases(batch.get_genome_offsets())
    is_compared = batch.is_snv & (bases != UNKNOWN_BASE)
    return is_compared & (bases != get_first_bytes(batch.refs)), is_compared
