"""Which samples carry qualifying alleles in which genes."""

import numpy as np

from digenic_db._genomics import MITOCHONDRION, expand_ranges, get_chromosome_code
from digenic_db._query import ReleaseReader
from digenic_db._variants.calls import CallFailure
from digenic_db._variants.consequences import Severity
from digenic_db._variants.filters import Filters
from digenic_db._variants.records import Allele, Callset, Effect

GENE_CALL_DTYPE = np.dtype(
    [
        ("sample_index", np.int32),
        ("gene_id", np.int32),
        ("allele_index", np.int32),
        ("call_index", np.int32),  # The row of `Callset.calls.rows`.
        ("dosage", np.int8),
        ("ploidy", np.int8),
        ("damage", np.float32),
    ]
)


def get_qualifying_effects(allele: Allele) -> dict[str, Effect]:
    """Return the allele's effects on the genes for which it qualifies.

    An allele that is exempt from the consequence filter qualifies for the genes that it lies in.
    """
    if allele.drop_reason:
        return {}
    min_severity = Severity.SPLICE_REGION
    if allele.on_keep_list or allele.is_pathogenic:
        max_severity = max((effect.severity for effect in allele.genes.values()), default=Severity.FLANKING)
        min_severity = min(max_severity, Severity.HARMLESS if allele.on_keep_list else min_severity)
    return {gene: effect for gene, effect in allele.genes.items() if effect.severity >= min_severity}


def is_excluded_mitochondrial(allele: Allele, filters: Filters) -> bool:
    """Whether the allele is mitochondrial and `filters.mitochondrial` is false."""
    return not filters.mitochondrial and get_chromosome_code(allele.chromosome) == MITOCHONDRION


def select_gene_calls(db: ReleaseReader, callset: Callset) -> np.ndarray:
    """Return a row for each sample, gene and allele that passes every filter.

    The array has `GENE_CALL_DTYPE`, and is sorted by sample, gene and allele.
    """
    allele_indices, genes, damages = [], [], []
    for allele_index, allele in enumerate(callset.alleles):
        if not is_excluded_mitochondrial(allele, callset.filters):
            for gene, effect in get_qualifying_effects(allele).items():
                allele_indices.append(allele_index)
                genes.append(gene)
                damages.append(effect.damage)

    calls = callset.calls.rows
    passing = np.flatnonzero((calls["dosage"] > 0) & (calls["failure"] == CallFailure.NONE))
    passing_alleles = calls["allele_index"][passing]
    effect_indices, offsets = expand_ranges(
        np.searchsorted(passing_alleles, allele_indices),
        np.searchsorted(passing_alleles, allele_indices, side="right"),
    )
    call_indices = passing[offsets]
    gene_calls = np.empty(len(call_indices), GENE_CALL_DTYPE)
    for name in ("sample_index", "allele_index", "dosage", "ploidy"):
        gene_calls[name] = calls[name][call_indices]
    gene_calls["call_index"] = call_indices
    gene_calls["gene_id"] = db.get_gene_ids(genes)[effect_indices]
    gene_calls["damage"] = np.array(damages, np.float32)[effect_indices]
    sort_keys = gene_calls["sample_index"].astype(np.int64) * db.release.gene_count + gene_calls["gene_id"]
    return gene_calls[np.argsort(sort_keys, kind="stable")]
