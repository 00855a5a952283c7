"""Reading a variant table into a `CallsetBuilder`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from digenic_db._io import format_truncated_list
from digenic_db._variants.allele_batch import AlleleBatch
from digenic_db._variants.annotation.selection import ReferenceSelector
from digenic_db._variants.parsing.genotypes import CallDecoder
from digenic_db._variants.reading import file_context
from digenic_db._variants.reading.callset_builder import CallsetBuilder
from digenic_db._variants.reading.outcomes import Outcome, find_call_outcomes
from digenic_db._variants.records import Allele
from digenic_db._variants.tables.row_merging import TableContent
from digenic_db._variants.tables.table_calls import build_call_fields
from digenic_db._variants.tables.variant_table import GENE_LIST, VariantTable
from digenic_db.errors import InputError


def load_table(
    source: Path | pd.DataFrame, builder: CallsetBuilder, selector: ReferenceSelector, build: str | None
) -> file_context.FileDescription:
    """Add the table's alleles and calls to `builder`, and return what it holds."""
    filters = builder.filters
    table = VariantTable(source, filters.af_fields, builder.families)
    description = file_context.FileDescription(
        "The table" if isinstance(source, pd.DataFrame) else source,
        table.annotation,
        table.roles.frequencies,
        table.resolve_build(build),
        names_genes=table.names_genes,
        is_gene_list=table.annotation == GENE_LIST,
        has_sample_names=table.has_sample_names,
    )
    file_context.check_header(description, filters, selector)
    content = table.parse()
    batch = build_trimmed_batch(content.alleles)
    if not table.annotation and not filters.prefiltered and content.alleles and not batch.keys[0].size:
        raise InputError(
            f"{description.source} has no genes and consequences, nor the chrom, pos, ref and alt to predict them "
            "from. Add them, or give `prefiltered` if all its variants are rare and alter a protein."
        )
    context = file_context.resolve_context(description, batch, filters, selector)
    file_context.check_frequency_values(description, table.invalid_fields, filters)
    outcomes, retained = builder.site_filter.apply(batch, content.alleles, np.ones(len(batch), bool), context)
    if description.is_gene_list and 2 * np.count_nonzero(outcomes == Outcome.KEPT) < len(outcomes):
        names = format_truncated_list(sorted(builder.site_filter.genes.unscored_names), 4)
        raise InputError(
            "The file is not a VCF, has no header with a gene column, and is not a gene list: most of its words "
            f"({names}) are not genes."
        )

    samples = list(dict.fromkeys([*table.genotype_columns, *(call.sample for call in content.calls)]))
    builder.begin_file(description.source, samples or [table.default_sample])
    calls, call_rows = decode_table_calls(content, batch, samples, builder.decoder)
    builder.add_batch(retained, outcomes, calls)
    if filters.prefiltered and not table.annotation:
        file_context.check_prefiltered_count(description, builder.carried_counts)
    row_outcomes = np.append(outcomes, Outcome.NO_ALLELE)[content.allele_indices]
    builder.count_rows(
        np.where(row_outcomes, row_outcomes, find_call_outcomes(calls, call_rows, len(row_outcomes)))
    )
    return description


def build_trimmed_batch(alleles: Sequence[Allele]) -> AlleleBatch:
    """Return the alleles in columns, and trim them in place as the batch does."""
    chromosomes, refs, alts = (
        pa.array([getattr(allele, name) for allele in alleles], pa.string())
        for name in ("chromosome", "ref", "alt")
    )
    batch = AlleleBatch.build(
        chromosomes, np.array([allele.position for allele in alleles], np.int64), refs, alts
    )
    trimmed = zip(
        alleles, batch.positions.tolist(), batch.refs.to_pylist(), batch.alts.to_pylist(), strict=True
    )
    for allele, position, ref, alt in trimmed:
        if allele.position:
            allele.position, allele.ref, allele.alt = position, ref, alt
    return batch


def decode_table_calls(
    content: TableContent, batch: AlleleBatch, samples: Sequence[str], decoder: CallDecoder
) -> tuple[np.ndarray, np.ndarray]:
    """Return the calls of the rows that are variants, and the row of each."""
    call_rows = np.array(content.call_rows, np.int64)
    allele_indices = np.array(content.allele_indices, np.int64)[call_rows]
    is_variant = allele_indices >= 0
    call_rows, allele_indices = call_rows[is_variant], allele_indices[is_variant]
    table_calls = [call for call, is_used in zip(content.calls, is_variant.tolist(), strict=True) if is_used]
    site_indices = _number_sites(batch, allele_indices, [call.sample for call in table_calls])
    index_by_sample = {sample: index for index, sample in enumerate(samples)}
    fields = build_call_fields(
        table_calls, allele_indices, site_indices, batch.positions[allele_indices], index_by_sample
    )
    try:
        return decoder.decode(fields), call_rows
    except ValueError as error:
        raise InputError(f"The table has an invalid genotype: {error}.") from error


def _number_sites(batch: AlleleBatch, allele_indices: np.ndarray, samples: Sequence[str]) -> np.ndarray:
    """Return a site index for each call, which is equal for the alleles at one position, as in a VCF.

    A call that several rows repeat, such as one for each transcript, is in another site each time.
    """
    offsets = np.where(batch.positions > 0, batch.get_genome_offsets(), -np.arange(len(batch)) - (1 << 40))
    calls = pd.DataFrame({"allele": allele_indices, "sample": samples, "offset": offsets[allele_indices]})
    calls["repeat"] = calls.groupby(["allele", "sample"]).cumcount()
    return calls.groupby(["offset", "repeat"]).ngroup().to_numpy(np.int64)
