"""Each sample's qualifying alleles with their evidence, and the counts of the filters on calls."""

from collections.abc import Sequence

import numpy as np

from digenic_db._query import ReleaseReader
from digenic_db._variants import (
    Allele,
    CallFailure,
    Callset,
    Rarity,
    is_excluded_mitochondrial,
    select_gene_calls,
)

CARRIED_DTYPE = np.dtype(
    [
        ("gene_id", np.int32),
        ("allele_index", np.int32),  # -1 stands for the unspecified variant of an anchor gene.
        ("site_key", np.int64),  # Equal for the alleles of one multi-allelic site.
        ("dosage", np.int8),
        ("ploidy", np.int8),
        ("haplotype", np.int8),
        ("phase_set", np.uint32),
        ("damage", np.float32),
        ("commonness", np.float32),
        ("is_pathogenic", bool),
        ("is_benign", bool),
        ("passes_max_af", bool),
    ]
)
# What remains after each filter on calls, and what that filter removes.
CALL_STEPS = (
    ("variants carried", ""),
    ("variants that pass FILTER", "failed FILTER"),
    ("variants of good quality", "failed a quality threshold"),
    ("variants outside the mitochondrion", "mitochondrial"),
    ("variants in scored genes", "in no scored gene"),
)
TYPICAL_LISTED_FREQUENCY = 1e-3  # Of a rare allele in a list of observed alleles that has no values.
COMMONNESS_PER_LOG_FREQUENCY = 0.25
MIN_COMMONNESS = 0.1


def split_carried_alleles(db: ReleaseReader, callset: Callset) -> list[np.ndarray]:
    """Return an array of `CARRIED_DTYPE` for each sample, with a row for each qualifying allele and gene."""
    gene_calls = select_gene_calls(db, callset)
    carried = np.empty(len(gene_calls), CARRIED_DTYPE)
    for name in ("gene_id", "allele_index", "dosage", "ploidy", "damage"):
        carried[name] = gene_calls[name]
    for name in ("haplotype", "phase_set"):
        carried[name] = callset.calls.rows[name][gene_calls["call_index"]]
    for name, values in _collect_allele_evidence(callset).items():
        carried[name] = values[gene_calls["allele_index"]]
    return np.split(carried, np.searchsorted(gene_calls["sample_index"], np.arange(1, len(callset.samples))))


def add_anchor_gene(carried: np.ndarray, gene_id: int | None) -> np.ndarray:
    """Return `carried` with an unspecified, damaging variant in the gene, unless it has a variant there."""
    if gene_id is None or gene_id in carried["gene_id"]:
        return carried
    return np.append(
        carried, np.array([(gene_id, -1, -1, 1, 0, -1, 0, 1, 0, False, False, True)], CARRIED_DTYPE)
    )


def count_calls(callset: Callset, carried_by_sample: Sequence[np.ndarray]) -> np.ndarray:
    """Return a matrix of samples by `CALL_STEPS`: the number of alleles that remain after each step."""
    calls = callset.calls.rows
    is_dropped = np.array([bool(allele.drop_reason) for allele in callset.alleles], bool)
    is_mitochondrial = np.array(
        [is_excluded_mitochondrial(each, callset.filters) for each in callset.alleles], bool
    )
    masks = (
        (calls["dosage"] > 0) & ~is_dropped[calls["allele_index"]],
        calls["failure"] != CallFailure.FILTER,
        calls["failure"] == CallFailure.NONE,
        ~is_mitochondrial[calls["allele_index"]],
    )
    counts = [
        np.bincount(calls["sample_index"][mask], minlength=len(callset.samples))
        for mask in np.logical_and.accumulate(masks)
    ]
    qualifying_counts = [len(np.unique(carried["allele_index"])) for carried in carried_by_sample]
    return np.column_stack([*counts, qualifying_counts[: len(callset.samples)]]).astype(int)


def _collect_allele_evidence(callset: Callset) -> dict[str, np.ndarray]:
    alleles, filters = callset.alleles, callset.filters
    site_keys: dict[object, int] = {}
    sites = [(each.chromosome, each.position, each.ref) if each.position else id(each) for each in alleles]
    return {
        "site_key": np.array([site_keys.setdefault(site, len(site_keys)) for site in sites], int),
        "commonness": _compute_commonness(alleles),
        "is_pathogenic": np.array([allele.is_pathogenic for allele in alleles], bool),
        "is_benign": np.array([allele.clinvar in ("benign", "likely benign") for allele in alleles], bool),
        "passes_max_af": np.array([allele.passes_frequency(filters.max_af) for allele in alleles], bool),
    }


def _compute_commonness(alleles: Sequence[Allele]) -> np.ndarray:
    """Grade the frequency: 0 if unobserved, 1 at `TYPICAL_LISTED_FREQUENCY`, and linear in its logarithm."""
    frequencies = np.array([allele.frequency or 0 for allele in alleles], float)
    is_listed = np.array([allele.rarity == Rarity.UNCOMMON for allele in alleles], bool)
    frequencies[is_listed & (frequencies == 0)] = TYPICAL_LISTED_FREQUENCY
    log_ratios = np.log(np.maximum(frequencies, 1e-12) / TYPICAL_LISTED_FREQUENCY)
    return np.maximum(1 + COMMONNESS_PER_LOG_FREQUENCY * log_ratios, MIN_COMMONNESS) * (frequencies > 0)
