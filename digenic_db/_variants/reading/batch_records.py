"""Converting columnar batches to `Allele` and `Effect` records."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from digenic_db._variants.allele_batch import AlleleBatch
from digenic_db._variants.annotation.annotator import EffectBatch
from digenic_db._variants.consequences import Severity
from digenic_db._variants.records import Allele, Effect

_SEVERITIES = {severity.value: severity for severity in Severity}


def build_alleles(batch: AlleleBatch, indices: Sequence[int]) -> list[Allele]:
    """Return the batch's alleles at `indices` as records, without any annotation."""
    rows = np.array(indices, np.int64)
    chromosomes = batch.chromosomes.take(rows).dictionary_encode()
    names = chromosomes.dictionary.to_pylist()
    alleles = list(
        map(
            Allele,
            [names[code] for code in chromosomes.indices.to_pylist()],
            batch.positions[rows].tolist(),
            batch.refs.take(rows).to_pylist(),
            batch.alts.take(rows).to_pylist(),
            strict=True,
        )
    )
    for index, allele in zip(indices, alleles, strict=True) if batch.structural_variants else ():
        if index in batch.structural_variants:
            allele.end = batch.structural_variants[index].end
    return alleles


def group_effects(effects: EffectBatch, transcripts: pa.Table) -> dict[int, list[Effect]]:
    columns = transcripts.select(["gene_name", "gene_identifier", "name", "priority"]).take(
        effects.transcript_indices
    )
    gene_names, gene_identifiers, names, priorities = (column.to_pylist() for column in columns.columns)
    severities = [_SEVERITIES[value] for value in effects.severities.tolist()]
    consequences, hgvsc, hgvsp = (
        texts.to_pylist() for texts in (effects.consequences, effects.hgvsc, effects.hgvsp)
    )
    records = map(
        Effect,
        gene_names,
        gene_identifiers,
        consequences,
        severities,
        names,
        hgvsc,
        hgvsp,
        priorities,
        strict=True,
    )
    effects_by_index: dict[int, list[Effect]] = {}
    for index, effect in zip(effects.allele_indices.tolist(), records, strict=True):
        effects_by_index.setdefault(index, []).append(effect)
    return effects_by_index
