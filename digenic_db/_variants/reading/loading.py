"""From a lab's files to filtered alleles with approved genes."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from digenic_db._genomics import normalize_build
from digenic_db._io import PathLike, raise_gc_threshold, require_file
from digenic_db._query import ReleaseReader
from digenic_db._variants.annotation.selection import ReferenceSelector, warn_of_unknown_effects
from digenic_db._variants.filters import Filters
from digenic_db._variants.reading.callset_builder import CallsetBuilder
from digenic_db._variants.reading.file_context import FileDescription
from digenic_db._variants.reading.gene_assignment import GeneAssigner
from digenic_db._variants.reading.outcomes import OUTCOME_LABELS, Outcome
from digenic_db._variants.reading.site_filter import SiteFilter
from digenic_db._variants.reading.site_lists import InHouseFrequencies, read_keep_list
from digenic_db._variants.reading.table_loading import load_table
from digenic_db._variants.reading.vcf_loading import load_vcf
from digenic_db._variants.records import Callset
from digenic_db._variants.vcf.reader import is_vcf
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

type VariantSource = PathLike | pd.DataFrame | Sequence[PathLike]


@raise_gc_threshold()
def read_variants(
    db: ReleaseReader,
    source: VariantSource,
    filters: Filters | None = None,
    *,
    build: str | None = None,
    fasta: PathLike | None = None,
    keep: PathLike | None = None,
    in_house: PathLike | None = None,
    traced_genes: Sequence[str] = (),
    families: Mapping[str, str] | None = None,
    count_uncalled: bool = False,
) -> Callset:
    """Read variants, fill in what they lack from the installed reference data, and apply the site filters.

    Parameters
    ----------
    source
        A VCF, BCF or table; a data frame; a list of gene names; or a list of files, which form one cohort.
    build
        GRCh37 or GRCh38, if neither the header nor the sites show it.
    fasta
        A genome to take the coding sequence from, instead of the installed one.
    keep, in_house
        Variants that skip the consequence and frequency filters, and the lab's own frequencies.
    traced_genes
        Approved symbols. Their alleles are returned even if they fail a site filter, with `drop_reason` set.
    families
        Each sample's family. A call without the allele is kept only if a relative carries the allele.
    count_uncalled
        Fill `Callset.uncalled_counts`.
    """
    filters = filters or Filters()
    site_filter = SiteFilter(
        filters,
        GeneAssigner(db),
        read_keep_list(keep) if keep else None,
        InHouseFrequencies(in_house) if in_house else None,
        _list_gene_names(db, traced_genes),
    )
    builder = CallsetBuilder(site_filter, families or {}, count_uncalled)
    selector = ReferenceSelector(require_file(fasta) if fasta else None, filters.use_clinvar)
    build = normalize_build(build) if build else None
    descriptions, row_label = [], "rows"
    for item in _list_sources(source):
        if isinstance(item, Path) and is_vcf(item):
            descriptions.append(load_vcf(item, builder, selector, build))
            row_label = "records"
        else:
            descriptions.append(load_table(item, builder, selector, build))
    callset = builder.build(row_label)
    _describe_files(callset, descriptions)
    site_filter.genes.warn_of_unscored_genes()
    warn_of_unknown_effects(site_filter.counts["unknown effect"], "rare alleles")
    if unannotated_count := callset.row_outcomes.get(OUTCOME_LABELS[Outcome.NOT_ANNOTATED]):
        log.warning(
            "%s %s have no annotation of their own, and are left out.", f"{unannotated_count:,}", row_label
        )
    return callset


def _list_sources(source: VariantSource) -> Sequence[Path | pd.DataFrame]:
    if isinstance(source, pd.DataFrame):
        return [source]
    if isinstance(source, str | os.PathLike):
        return [require_file(source)]
    items = list(source)
    if any(map(_is_path, items)):
        return [require_file(item) for item in items]
    return [pd.DataFrame({"gene": items})]


def _is_path(item: object) -> bool:
    """Whether a list item names a file. A gene symbol does not, even if a file has its name."""
    if isinstance(item, str):
        return item == "-" or (any(character in item for character in "./") and os.path.exists(item))  # noqa: PTH110
    return isinstance(item, os.PathLike)


def _list_gene_names(db: ReleaseReader, symbols: Sequence[str]) -> set[str]:
    """Return every name of the genes, in upper case, except their numeric ids."""
    other_names = db.list_gene_names(symbols).values() if symbols else ()
    return {name.upper() for names in (symbols, *other_names) for name in names if not name.isdigit()}


def _describe_files(callset: Callset, descriptions: Sequence[FileDescription]) -> None:
    source_by_build = {
        description.build: description.source for description in descriptions if description.build
    }
    if len(source_by_build) > 1:
        builds = " and ".join(f"{source} is {build}" for build, source in source_by_build.items())
        raise InputError(f"The files must be on one build, but {builds}.")
    callset.build = next(iter(source_by_build), None)
    callset.annotation = ", ".join(dict.fromkeys(description.annotation for description in descriptions))
    callset.has_sample_names = all(description.has_sample_names for description in descriptions)
    callset.frequency_fields = list(
        dict.fromkeys(name for item in descriptions for name in item.frequency_fields)
    )
    for description in descriptions:
        callset.reference_versions |= description.reference_versions
