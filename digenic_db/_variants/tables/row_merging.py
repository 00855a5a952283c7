"""Merging the rows of a table that describe one allele."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from digenic_db._variants.allele_batch import NON_VARIANT_ALTS
from digenic_db._variants.records import Allele
from digenic_db._variants.tables.table_calls import TableCall


@dataclass
class TableContent:
    """A table's distinct alleles. `allele_indices` has each row's allele, or -1 if the row is no variant."""

    alleles: list[Allele] = field(default_factory=list)
    allele_indices: list[int] = field(default_factory=list)
    calls: list[TableCall] = field(default_factory=list)
    call_rows: list[int] = field(default_factory=list)


def merge_alleles(row_alleles: Sequence[Allele], content: TableContent) -> None:
    index_by_key: dict[Hashable, int] = {}
    for allele, key in zip(row_alleles, _list_merge_keys(row_alleles, content), strict=True):
        if allele.alt and allele.alt in (*NON_VARIANT_ALTS, "0"):  # ANNOVAR writes 0 for a spanning deletion.
            content.allele_indices.append(-1)
            continue
        index = index_by_key.setdefault(key, len(content.alleles))
        content.allele_indices.append(index)
        if index == len(content.alleles):
            content.alleles.append(allele)
            continue
        merged = content.alleles[index]
        merged.effects = [
            *merged.effects,
            *(effect for effect in allele.effects if effect not in merged.effects),
        ]
        if allele.frequency is not None and allele.frequency > (merged.frequency or -1):
            merged.frequency, merged.frequency_source = allele.frequency, allele.frequency_source
        if not merged.clinvar:
            merged.clinvar, merged.clinvar_stars = allele.clinvar, allele.clinvar_stars
            merged.clinvar_source = allele.clinvar_source


def _list_merge_keys(row_alleles: Sequence[Allele], content: TableContent) -> list[Hashable]:
    """Return a key for each row, which is equal for the rows of one allele.

    Without ALT, a position may have several alleles. The rows of one sample with one frequency are then one
    allele, which is that of another sample if their effects are the same.
    """
    samples_by_row = defaultdict(list)
    for row_index, call in zip(content.call_rows, content.calls, strict=True):
        if not row_alleles[row_index].alt:
            samples_by_row[row_index].append(call.sample)
    groups = {
        index: (
            row_alleles[index].chromosome,
            row_alleles[index].position,
            row_alleles[index].frequency,
            *samples,
        )
        for index, samples in samples_by_row.items()
    }
    effects_by_group: dict[Hashable, set[tuple[str, str]]] = defaultdict(set)
    for index, group in groups.items():
        effects_by_group[group].update(
            (effect.consequence, effect.hgvs) for effect in row_alleles[index].effects
        )
    keys: list[Hashable] = []
    for index, allele in enumerate(row_alleles):
        if not allele.position:
            keys.append((tuple(effect.gene_name for effect in allele.effects), allele.label))
        elif allele.alt:
            keys.append((allele.chromosome, allele.position, allele.ref, allele.alt))
        else:
            keys.append((*groups[index][:3], frozenset(effects_by_group[groups[index]])))
    return keys
