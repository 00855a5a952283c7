"""`cohort`: the gene pairs that recur in a cohort."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from digenic_db._io import PathLike, raise_gc_threshold
from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._stats import adjust_benjamini_hochberg, adjust_bonferroni
from digenic_db._storage import SCORE_SCALE
from digenic_db._variants import Callset, Filters, VariantSource, read_variants, select_gene_calls
from digenic_db.errors import InputError
from digenic_db.screening.cohort_search import (
    CarrierMatrix,
    SearchOptions,
    Shortlist,
    get_score_weights,
    load_score_matrix,
    search_pairs,
)
from digenic_db.screening.defaults import DEFAULT_COHORT_TOP, DEFAULT_MIN_CARRIERS
from digenic_db.screening.fisher_exact import compute_stratified_fisher_test
from digenic_db.screening.pedigree import Individual, read_pedigree
from digenic_db.screening.samples import match_pedigree
from digenic_db.screening.tables import compute_distances

log = logging.getLogger(__name__)

MAX_ROWS = 2_000_000
EXTRA_SHORTLISTED_PAIRS = 20_000  # The shortlist's order is approximate, so it is longer than the result.
BATCH_PAIRS = 1 << 12
MAX_NAMED_FAMILIES = 20
MERGED_UNCALLED_FRACTION = 0.95


class _StratumCounts(NamedTuple):
    """Matrices of pairs by strata, counting the samples that are called in both genes."""

    both: np.ndarray
    only_a: np.ndarray
    only_b: np.ndarray
    total: np.ndarray


@record_provenance
def cohort(
    db: ReleaseReader,
    variants: VariantSource,
    *,
    ped: PathLike | None = None,
    threshold: float = 0.0,
    min_carriers: int = DEFAULT_MIN_CARRIERS,
    case_only: bool = False,
    test_neighbours: bool = False,
    top: int | None = DEFAULT_COHORT_TOP,
    filters: Filters | None = None,
    keep: PathLike | None = None,
    in_house: PathLike | None = None,
    build: str | None = None,
    fasta: PathLike | None = None,
) -> pd.DataFrame:
    """Test all gene pairs for recurring more often than chance allows, with each pair's score as a weight.

    Each family counts once: as a case by its first affected member, or else as a control by its first
    unaffected one. With controls, carriers of both genes are compared between the two; without, or with
    `case_only`, they are compared with the number expected from each gene's carriers.

    Parameters
    ----------
    variants
        One file or data frame, or a list of files that together are the cohort.
    threshold
        Test only the pairs that score at least this.
    min_carriers
        List only the pairs that at least this many cases carry.
    test_neighbours
        Also test the genes within 2 Mb of each other, whose variants may be inherited together.
    top
        The number of pairs to list; None for all.
    ped, filters, keep, in_house, build, fasta
        As for `screen`.

    Returns
    -------
    The pairs, best first. `p_adjusted` (weighted Bonferroni) and `q_value` (weighted Benjamini-Hochberg)
    correct for all pairs tested, whose number is in `attrs["tested"]`.
    """
    _check_parameters(threshold, min_carriers, top)
    pedigree = read_pedigree(ped) if ped else {}
    with raise_gc_threshold():
        callset = read_variants(
            db, variants, filters, build=build, fasta=fasta, keep=keep, in_house=in_house, count_uncalled=True
        )
    cases, controls = _select_unrelated(match_pedigree(pedigree, callset.samples, ped), callset.samples)
    controls = [] if case_only else controls
    matrix = _build_carrier_matrix(db, callset, cases, controls)
    options = SearchOptions(threshold, min_carriers, test_neighbours, callset.build)
    del callset  # Its memory is needed for the search.
    family_ids = [case.family_id for case in cases]
    table = find_recurring_pairs(db, load_score_matrix(db, threshold), matrix, family_ids, options, top)
    counts = (len(cases), len(controls), table.attrs["tested"])
    log.info("%s affected families and %s controls; %s pairs tested.", *(f"{count:,}" for count in counts))
    if not (table["p_adjusted"] <= 0.05).any():
        log.info("No pair recurs significantly: none has p_adjusted at or below 0.05.")
    return table


def find_recurring_pairs(
    db: ReleaseReader,
    scores: sparse.csr_array,
    matrix: CarrierMatrix,
    family_ids: Sequence[str],
    options: SearchOptions,
    top: int | None = DEFAULT_COHORT_TOP,
) -> pd.DataFrame:
    """Return the table of `cohort` for a carrier matrix. `family_ids` names its cases."""
    shortlist = search_pairs(db, scores, matrix, options, top + EXTRA_SHORTLISTED_PAIRS if top else MAX_ROWS)
    if top is None and shortlist.recurring_count > MAX_ROWS:
        raise InputError(
            f"{shortlist.recurring_count:,} pairs recur, which is over the limit of {MAX_ROWS:,} rows. "
            "Give a `top`, or a higher `threshold` or `min_carriers`."
        )
    table = _test_pairs(db, matrix, shortlist).head(top or MAX_ROWS)
    table["families"] = pd.array(_name_carrier_families(db, matrix, table, family_ids), dtype=str)
    if len(table) < shortlist.recurring_count:
        log.info(
            "Listing the best %s of %s recurring pairs.", f"{len(table):,}", f"{shortlist.recurring_count:,}"
        )
    table.attrs["tested"] = shortlist.tested_count
    table.attrs["untested"] = _report_neighbours(db, matrix, shortlist, options)
    return table


def _check_parameters(threshold: float, min_carriers: int, top: int | None) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"`threshold` must be between 0 and 1, got {threshold}.")
    if min_carriers < 1:
        raise InputError(f"`min_carriers` must be 1 or more, got {min_carriers}.")
    if top is not None and not 1 <= top <= MAX_ROWS:
        raise InputError(f"`top` must be between 1 and {MAX_ROWS:,}, got {top}.")


def _select_unrelated(
    individuals: Mapping[str, Individual], samples: Sequence[str]
) -> tuple[list[Individual], list[Individual]]:
    """Return the first affected sample of each family, and the first unaffected one of each healthy family."""
    first_by_status: dict[bool | None, dict[str, Individual]] = {True: {}, False: {}, None: {}}
    sample_set = set(samples)
    for individual in individuals.values():
        if individual.id in sample_set:
            first_by_status[individual.affected].setdefault(individual.family_id, individual)
    affected_families = {individual.family_id for individual in individuals.values() if individual.affected}
    cases = list(first_by_status[True].values())
    if len(cases) < 2:
        raise InputError(
            f"A cohort needs at least two affected families, and this has {len(cases)}. Use screen."
        )
    return cases, [
        each for each in first_by_status[False].values() if each.family_id not in affected_families
    ]


def _build_carrier_matrix(
    db: ReleaseReader, callset: Callset, cases: list[Individual], controls: list[Individual]
) -> CarrierMatrix:
    sample_indices = [callset.calls.index_by_sample[individual.id] for individual in cases + controls]
    gene_calls = select_gene_calls(db, callset)
    is_carrier = np.zeros((db.release.gene_count, len(callset.samples)), bool)
    is_carrier[gene_calls["gene_id"], gene_calls["sample_index"]] = True
    is_uncalled = _find_uncalled(callset, gene_calls, is_carrier)
    return CarrierMatrix(
        is_carrier.take(sample_indices, axis=1),
        len(cases),
        None if is_uncalled is None else is_uncalled.take(sample_indices, axis=1),
    )


def _find_uncalled(callset: Callset, gene_calls: np.ndarray, is_carrier: np.ndarray) -> np.ndarray | None:
    """Return a mask of the non-carriers that lack a call at half or more of a gene's alleles, if there are any."""
    if callset.uncalled_counts is None:
        return None
    keys = np.unique(gene_calls["gene_id"].astype(np.int64) << 32 | gene_calls["allele_index"])
    allele_counts = np.bincount(keys >> 32, minlength=len(is_carrier))
    is_uncalled = callset.uncalled_counts >= np.maximum((allele_counts + 1) // 2, 1)[:, None]
    is_uncalled &= ~is_carrier
    non_carrier_count = np.count_nonzero(allele_counts) * is_carrier.shape[1] - np.count_nonzero(is_carrier)
    if np.count_nonzero(is_uncalled[allele_counts > 0]) > MERGED_UNCALLED_FRACTION * non_carrier_count:
        log.warning(
            "Nearly no sample has a reference call, as in merged VCFs, so missing calls count as reference."
        )
        return None
    return is_uncalled if is_uncalled.any() else None


def _test_pairs(db: ReleaseReader, matrix: CarrierMatrix, shortlist: Shortlist) -> pd.DataFrame:
    """Apply the exact test and the corrections to the shortlisted pairs, and sort them."""
    pairs = np.sort(shortlist.pairs, order=["id_a", "id_b"])
    is_case = np.arange(matrix.is_carrier.shape[1]) < matrix.case_count
    cases = _count_by_stratum(matrix, pairs, is_case)
    observed = cases.both.sum(axis=1)
    control_columns = {}
    if matrix.has_controls:
        controls = _count_by_stratum(matrix, pairs, ~is_case)
        margins = (cases.both + controls.both, cases.total, cases.total + controls.total)
        control_columns = {
            "control_carriers": controls.both.sum(axis=1),
            "controls": controls.total.sum(axis=1),
        }
    else:
        margins = (cases.both + cases.only_a, cases.both + cases.only_b, cases.total)
    expected, p_values = compute_stratified_fisher_test(observed, *margins)

    mean_weight = shortlist.total_weight / shortlist.tested_count if shortlist.tested_count else 1
    weights = get_score_weights()[pairs["score"]].astype(float) / mean_weight
    symbols = db.genes["symbol"].array
    table = pd.DataFrame(
        {
            "gene_a": symbols.take(pairs["id_a"]),
            "gene_b": symbols.take(pairs["id_b"]),
            "score": pairs["score"] / SCORE_SCALE,
            "carriers": observed,
            "expected": expected.round(4),
            "p_value": p_values,
            "p_adjusted": adjust_bonferroni(p_values / weights, shortlist.tested_count),
            "q_value": adjust_benjamini_hochberg(p_values / weights, shortlist.tested_count),
            "cases": cases.total.sum(axis=1),
            "carriers_a": observed + cases.only_a.sum(axis=1),
            "carriers_b": observed + cases.only_b.sum(axis=1),
            **control_columns,
            "families": "",
            "weight": weights.round(4),
        }
    )
    return table.take(np.argsort(p_values / weights, kind="stable")).reset_index(drop=True)


def _count_by_stratum(matrix: CarrierMatrix, pairs: np.ndarray, sample_mask: np.ndarray) -> _StratumCounts:
    """Count the samples of `sample_mask`.

    A sample's stratum depends on its other genes only: counting the pair's own would hide it in a small panel.
    """
    strata = [matrix.assign_strata(matrix.burdens - own_count) for own_count in range(3)]
    stratum_ids = np.unique(strata)[:, None]
    stratum_bits = [_pack_bits((each == stratum_ids) & sample_mask) for each in strata]
    carrier_bits = _pack_bits(matrix.is_carrier)
    uncalled_bits = (
        np.zeros_like(carrier_bits) if matrix.is_uncalled is None else _pack_bits(matrix.is_uncalled)
    )
    counts = np.zeros((4, len(pairs), len(stratum_ids)), np.int64)
    for start in range(0, len(pairs), BATCH_PAIRS):
        batch = slice(start, start + BATCH_PAIRS)
        ids_a, ids_b = pairs["id_a"][batch], pairs["id_b"][batch]
        has_a, has_b = carrier_bits[ids_a], carrier_bits[ids_b]
        is_called = ~(uncalled_bits[ids_a] | uncalled_bits[ids_b])
        cells = ((has_a & has_b, 2), (has_a & ~has_b, 1), (~has_a & has_b, 1), (~has_a & ~has_b, 0))
        for cell_index, (bits, own_count) in enumerate(cells):
            by_stratum = (bits & is_called)[:, None] & stratum_bits[own_count]
            counts[cell_index, batch] = np.bitwise_count(by_stratum).sum(axis=2)
    return _StratumCounts(counts[0], counts[1], counts[2], counts.sum(axis=0))


def _pack_bits(mask: np.ndarray) -> np.ndarray:
    """Return each row of a boolean matrix as 64-bit words."""
    packed = np.packbits(mask, axis=1)
    return np.ascontiguousarray(np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8)))).view(np.uint64)


def _name_carrier_families(
    db: ReleaseReader, matrix: CarrierMatrix, table: pd.DataFrame, family_ids: Sequence[str]
) -> list[str]:
    names = np.array(family_ids, dtype=object)
    is_carrier = matrix.is_carrier[:, : matrix.case_count]
    ids_a, ids_b = (db.get_gene_ids(table[column].tolist()) for column in ("gene_a", "gene_b"))
    return [
        ", ".join(names[is_carrier[id_a] & is_carrier[id_b]]) if carrier_count <= MAX_NAMED_FAMILIES else ""
        for id_a, id_b, carrier_count in zip(ids_a, ids_b, table["carriers"], strict=True)
    ]


def _report_neighbours(
    db: ReleaseReader, matrix: CarrierMatrix, shortlist: Shortlist, options: SearchOptions
) -> list[str]:
    """Log and return the strongest recurring pairs that were not tested, with the reason."""
    pairs = np.sort(shortlist.neighbours, order="strength")[::-1]
    distances = compute_distances(db, pairs["id_a"], pairs["id_b"], options.build)
    symbols, is_carrier = db.genes["symbol"].array, matrix.is_carrier[:, : matrix.case_count]
    descriptions = []
    for (id_a, id_b, *_), distance in zip(pairs.tolist(), distances.tolist(), strict=True):
        reason = (
            "no position"
            if np.isnan(distance)
            else f"{distance / 1000:,.1f} kb apart"
            if distance
            else "overlapping"
        )
        carrier_count = np.count_nonzero(is_carrier[id_a] & is_carrier[id_b])
        descriptions.append(f"{symbols[id_a]} with {symbols[id_b]} ({carrier_count:,} cases, {reason})")
    if descriptions:
        log.warning(
            "Not tested: %s recurring pairs of neighbours within 2 Mb, whose variants may be inherited together. "
            "The strongest: %s. Set `test_neighbours` to test those that do not overlap.",
            f"{shortlist.neighbour_count:,}",
            "; ".join(descriptions),
        )
    return descriptions
