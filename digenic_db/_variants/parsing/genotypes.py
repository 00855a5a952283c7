"""Turning sample fields into calls, with the quality filters applied. Every input format uses this code."""

import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from digenic_db._variants.arrays import NumberLists, factorize, map_distinct
from digenic_db._variants.calls import CALL_DTYPE, CallFailure
from digenic_db._variants.filters import Filters
from digenic_db._variants.vcf.sample_fields import MISSING_ALLELE, FormatValues, parse_genotype

MAX_ALT_FRACTION_IN_REFERENCE_CALL = 0.1
_BALANCE_TOLERANCE = 1e-6


@dataclass
class CallFields:
    """A VCF sample field for each pair of an allele and a sample. See `RecordAlleles` for the numbers."""

    values: FormatValues
    allele_indices: np.ndarray
    sample_indices: np.ndarray
    site_indices: np.ndarray  # Equal for the alleles at one position.
    positions: np.ndarray
    numbers: np.ndarray
    alt_counts: np.ndarray
    site_numbers: np.ndarray
    site_alt_counts: np.ndarray
    filter_texts: pa.StringArray


class CallDecoder:
    """Decodes calls. `filter_values` collects the failing FILTER values that the calls refer to."""

    def __init__(self, filters: Filters) -> None:
        self.filters = filters
        self.filter_values = {"": 0}

    def decode(self, fields: CallFields) -> np.ndarray:
        """Return a row of `CALL_DTYPE` for each field. One without a genotype has dosage 0 and ploidy 0."""
        calls = np.zeros(len(fields.numbers), CALL_DTYPE)
        calls["allele_index"], calls["sample_index"] = fields.allele_indices, fields.sample_indices
        calls["dosage"], calls["ploidy"], haplotypes, is_phased = _decode_genotypes(fields)
        sample_sites = fields.site_indices.astype(np.int64) << 32 | fields.sample_indices
        site_groups = np.unique(sample_sites, return_inverse=True)[1]
        _assign_phase(calls, fields, haplotypes, is_phased, site_groups)
        calls["depth"], calls["allele_balance"] = _measure_reads(calls, fields, site_groups)
        calls["genotype_quality"] = fields.values.get_numbers("GQ")
        calls["filter_index"] = map_distinct(self._get_filter_index, fields.filter_texts, np.int32)
        if "FT" in fields.values:
            sample_filters = map_distinct(self._get_filter_index, fields.values.get_texts("FT"), np.int32)
            calls["filter_index"] = np.where(calls["filter_index"], calls["filter_index"], sample_filters)
        calls["failure"] = self._find_failures(calls)
        return calls

    def _get_filter_index(self, text: str) -> int:
        if not self.filters.pass_only or text.upper() in ("PASS", ".", ""):
            return 0
        return self.filter_values.setdefault(text, len(self.filter_values))

    def _find_failures(self, calls: np.ndarray) -> np.ndarray:
        balances = calls["allele_balance"]
        is_skewed = np.minimum(balances, 1 - balances) + _BALANCE_TOLERANCE < self.filters.min_balance
        has_alt_reads = balances > MAX_ALT_FRACTION_IN_REFERENCE_CALL + _BALANCE_TOLERANCE
        masks = {
            CallFailure.FILTER: calls["filter_index"] > 0,
            CallFailure.GENOTYPE_QUALITY: calls["genotype_quality"] < self.filters.min_gq,
            CallFailure.DEPTH: calls["depth"] < self.filters.min_depth,
            CallFailure.ALLELE_BALANCE: np.where(
                calls["dosage"], _is_heterozygous(calls) & is_skewed, has_alt_reads
            ),
        }
        return np.select(list(masks.values()), list(masks), CallFailure.NONE)


def is_called(calls: np.ndarray) -> np.ndarray:
    return (calls["dosage"] > 0) | (calls["ploidy"] > 0)


def _is_heterozygous(calls: np.ndarray) -> np.ndarray:
    return (calls["dosage"] == 1) & (calls["ploidy"] == 2)


def _decode_genotypes(fields: CallFields) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each call's dosage and ploidy, the allele's index in GT, and whether GT is phased."""
    codes, texts = factorize(fields.values.get_texts("GT"))
    genotypes = [parse_genotype(text) for text in texts]
    allele_numbers = np.full((len(texts), max(map(len, genotypes), default=1)), MISSING_ALLELE, np.int16)
    for code, genotype in enumerate(genotypes):
        allele_numbers[code, : len(genotype)] = genotype
    is_out_of_range = allele_numbers.max(axis=1)[codes] > fields.alt_counts
    if is_out_of_range.any():
        index = is_out_of_range.argmax()
        raise ValueError(
            f"the genotype {texts[codes[index]]} at position {fields.positions[index]} names an absent ALT"
        )
    is_match = allele_numbers[codes] == fields.numbers[:, None]
    ploidies = np.array(
        [0 if MISSING_ALLELE in genotype else len(genotype) for genotype in genotypes], np.int8
    )
    is_phased = np.array(["|" in text for text in texts], bool)
    return is_match.sum(axis=1), ploidies[codes], is_match.argmax(axis=1), is_phased[codes]


def _assign_phase(
    calls: np.ndarray, fields: CallFields, haplotypes: np.ndarray, is_phased: np.ndarray, groups: np.ndarray
) -> None:
    """Phase heterozygous calls by GT and PS, or by GATK's PGT and PID. `groups` are (site, sample) indices."""
    values, is_heterozygous = fields.values, _is_heterozygous(calls)
    phase_sets = np.zeros(len(calls), np.uint32)
    for key in ("PID", "PS"):
        if key in values:
            hashes = map_distinct(_hash_phase_set, values.get_texts(key), np.uint32)
            phase_sets = np.where(hashes, hashes, phase_sets)
    # The two alleles of a genotype such as 1/2 are on different haplotypes, also after its record was split.
    has_both = (np.bincount(groups, is_heterozygous) == 2) & (
        np.bincount(groups, is_heterozygous * haplotypes) == 1
    )
    is_site_phased = has_both[groups] & ~is_phased
    phase_sets = np.where(is_site_phased, ~fields.positions.astype(np.uint32), phase_sets)
    is_phased = is_phased | is_site_phased
    if "PGT" in values:
        physical = map_distinct(
            lambda text: {"1|0": 0, "0|1": 1}.get(text, -1), values.get_texts("PGT"), np.int8
        )
        haplotypes = np.where(is_phased, haplotypes, physical)
        is_phased = is_phased | (phase_sets > 0)
    calls["haplotype"] = np.where(is_heterozygous & is_phased, haplotypes, -1)
    calls["phase_set"] = phase_sets


def _hash_phase_set(text: str) -> int:
    return 0 if text in ("", ".") else zlib.crc32(text.encode())


def _measure_reads(
    calls: np.ndarray, fields: CallFields, site_groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each call's depth, and the allele's fraction of the reads.

    The reads counted are those of REF and of every allele that the sample carries at the site, so that the
    result is the same for a joined record and for split ones.
    """
    ref_reads, alt_reads = _get_read_counts(calls, fields)
    depths = fields.values.get_numbers("DP")
    if "NR" in fields.values:
        covering_reads = _get_allele_items(fields.values.get_number_lists("NR"), 0, calls, fields)
        depths = np.where(np.isnan(depths), covering_reads, depths)
    # Records that were split from one have the same count for REF.
    groups = np.unique(site_groups << 32 | np.nan_to_num(ref_reads).astype(np.uint32), return_inverse=True)[1]
    carried_reads = np.where(calls["dosage"], np.nan_to_num(alt_reads), 0)
    own_reads = ref_reads + alt_reads
    totals = own_reads + np.bincount(groups, carried_reads)[groups] - carried_reads
    totals = np.minimum(totals, np.where(np.isnan(depths), np.inf, np.maximum(depths, own_reads)))
    # A heterozygous call with few reads for REF may be half of a genotype whose other record is absent.
    lacks_reference = np.isnan(ref_reads) | (_is_heterozygous(calls) & (ref_reads < 0.1 * depths))
    totals = np.where(lacks_reference, np.fmax(totals, depths), totals)
    balances = np.divide(alt_reads, totals, out=np.full(len(calls), np.nan), where=totals > 0)
    return np.where(np.isnan(depths), totals, depths), balances


def _get_read_counts(calls: np.ndarray, fields: CallFields) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of reads for REF and for the allele, from the first caller's convention that applies."""
    values = fields.values
    candidates = []
    if "RD" in values:  # VarScan, whose AD has no item for REF.
        candidates.append(
            (values.get_numbers("RD"), _get_allele_items(values.get_number_lists("AD"), 0, calls, fields))
        )
    if "AD" in values:
        lists = values.get_number_lists("AD")
        candidates.append((lists.get_items(0), _get_allele_items(lists, 1, calls, fields)))
    if "LAD" in values:
        candidates.append(_get_local_read_counts(values, fields.numbers))
    for key in ("AO", "NV"):  # freebayes and Platypus.
        if key in values:
            candidates.append(
                (values.get_numbers("RO"), _get_allele_items(values.get_number_lists(key), 0, calls, fields))
            )
    ref_reads, alt_reads = np.full((2, len(calls)), np.nan)
    for candidate_ref_reads, candidate_alt_reads in candidates:
        is_new = np.isnan(alt_reads) & ~np.isnan(candidate_alt_reads)
        ref_reads[is_new], alt_reads[is_new] = candidate_ref_reads[is_new], candidate_alt_reads[is_new]
    return ref_reads, alt_reads


def _get_allele_items(
    lists: NumberLists, first_alt_index: int, calls: np.ndarray, fields: CallFields
) -> np.ndarray:
    """Return the allele's item of lists with one for each ALT of the record, or of the record before a split."""
    alt_item_counts = lists.lengths - first_alt_index
    is_for_site = (alt_item_counts != fields.alt_counts) & (alt_item_counts == fields.site_alt_counts)
    items = lists.get_items(np.where(is_for_site, fields.site_numbers, fields.numbers) - 1 + first_alt_index)
    # If the other records of a split are absent, the item that agrees with the genotype is taken.
    for index in np.flatnonzero((alt_item_counts > fields.alt_counts) & ~is_for_site).tolist():
        reduce = np.fmax.reduce if calls["dosage"][index] else np.fmin.reduce
        items[index] = reduce(lists.get_list(index)[first_alt_index:])
    return items


def _get_local_read_counts(values: FormatValues, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Read LAD, which has items for REF and for the alleles that LAA lists."""
    local_alleles, local_depths = values.get_number_lists("LAA"), values.get_number_lists("LAD")
    ref_reads = local_depths.get_items(0)
    alt_reads = ref_reads * 0
    for index in range(local_alleles.lengths.max(initial=0)):
        alt_reads = np.where(
            local_alleles.get_items(index) == numbers, local_depths.get_items(index + 1), alt_reads
        )
    return ref_reads, alt_reads
