"""Deciding whether a file, with the installed reference data, has what the filters need."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from digenic_db._io import normalize_column_name
from digenic_db._variants.allele_batch import AlleleBatch
from digenic_db._variants.annotation.reference import BuildReference
from digenic_db._variants.annotation.selection import (
    INSTALL_COMMAND,
    ReferenceSelector,
    build_unknown_build_error,
)
from digenic_db._variants.filters import Filters
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

# An exome has about 20,000 coding variants, of which fewer than 2,000 are rare and alter a protein.
MAX_PREFILTERED_ALLELES = 5000


@dataclass
class FileDescription:
    """What a file's header says that it holds."""

    source: object
    annotation: str  # Empty if the file has no genes and consequences.
    frequency_fields: list[str]
    build: str | None
    names_genes: bool
    is_gene_list: bool = False
    has_sample_names: bool = True
    reference_versions: dict[str, str] = field(default_factory=dict)


@dataclass
class FileContext:
    """What one input file states, and what fills in the rest."""

    is_annotated: bool
    has_frequencies: bool
    build: str | None = None
    reference: BuildReference | None = None
    maps_by_position: bool = False  # The file names no genes, and its consequences are not to be predicted.


def check_header(description: FileDescription, filters: Filters, selector: ReferenceSelector) -> None:
    """Refuse a file, before its rows are read, if the filters would have nothing to go on."""
    present_fields = set(map(normalize_column_name, description.frequency_fields))
    if absent := [name for name in filters.af_fields if normalize_column_name(name) not in present_fields]:
        hint = " A caller's INFO/AF is the sample's own, and cannot serve." if "AF" in absent else ""
        raise InputError(f"{description.source} has no population frequency field named {absent[0]}.{hint}")
    if filters.prefiltered or description.is_gene_list:
        return
    references = selector.list_candidates(description.build)
    if not description.annotation and not any(reference.transcripts for reference in references):
        raise InputError(
            f"{description.source} has no genes and consequences. To annotate it offline, run once: {INSTALL_COMMAND}\n"
            "Or give `prefiltered` if all its variants are rare and alter a protein."
        )
    if (
        not present_fields
        and filters.max_af < 1
        and not any(reference.has_frequency_values for reference in references)
    ):
        raise _build_frequency_error(description, "")


def resolve_context(
    description: FileDescription, first_batch: AlleleBatch, filters: Filters, selector: ReferenceSelector
) -> FileContext:
    """Choose the build and the reference data by a file's first alleles, and complete `description`."""
    reference = selector.select(first_batch, description.build, description.source)
    context = FileContext(
        bool(description.annotation), bool(description.frequency_fields), reference=reference
    )
    context.build = description.build = reference.build if reference else None
    if description.is_gene_list or not len(first_batch):
        return context
    if not description.annotation and filters.prefiltered:
        context.is_annotated = description.names_genes
    context.maps_by_position = not description.names_genes and (filters.prefiltered or context.is_annotated)
    needs_frequencies = not context.has_frequencies and filters.max_af < 1 and not filters.prefiltered
    if needs_frequencies and not first_batch.keys[0].size:
        raise _build_frequency_error(
            description, " Nor has it the chrom, pos, ref and alt to look one up by."
        )
    if not reference:
        if not context.is_annotated or context.maps_by_position or needs_frequencies:
            raise build_unknown_build_error(description.source)
        return context
    check_header(description, filters, selector)
    if context.maps_by_position:
        description.annotation = f"position on {reference.build}"
    elif not context.is_annotated:
        description.annotation = f"digenic-db on {reference.build}"
    if not filters.prefiltered:
        description.frequency_fields = [*description.frequency_fields, *reference.frequency_indexes]
    description.reference_versions = reference.versions
    return context


def check_frequency_values(
    description: FileDescription, invalid_fields: Collection[str], filters: Filters
) -> None:
    """Refuse a file whose every frequency field turned out to hold VEP's `invalid_field`."""
    is_needed = filters.max_af < 1 and not filters.prefiltered
    if is_needed and invalid_fields and set(description.frequency_fields) <= set(invalid_fields):
        raise _build_frequency_error(
            description, f" Its {description.frequency_fields[0]} holds only invalid_field."
        )
    if invalid_fields:
        names = ", ".join(sorted(invalid_fields))
        log.warning("%s has invalid_field instead of a frequency in %s.", description.source, names)


def check_prefiltered_count(description: FileDescription, carried_counts: np.ndarray) -> None:
    """Refuse an unannotated file, given as `prefiltered`, in which a sample has an exome's number of variants."""
    if carried_counts.max() > MAX_PREFILTERED_ALLELES:
        raise InputError(
            f"{description.source} is not prefiltered: a sample has over {MAX_PREFILTERED_ALLELES:,} variants, "
            "as a whole exome does. Leave out `prefiltered`, so that it is annotated and filtered (this needs: "
            f"{INSTALL_COMMAND})."
        )


def _build_frequency_error(description: FileDescription, detail: str) -> InputError:
    return InputError(
        f"{description.source} has no population frequency field, such as gnomAD_AF (a caller's AF is the sample's "
        f"own).{detail} Name one with `af_fields`, give `prefiltered` if all variants are rare, or run once: "
        f"{INSTALL_COMMAND}"
    )
