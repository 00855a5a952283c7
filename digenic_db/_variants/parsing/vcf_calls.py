"""The calls of carriers and their relatives in a block of VCF records."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from digenic_db._genomics import expand_ranges
from digenic_db._variants.allele_batch import RecordAlleles
from digenic_db._variants.arrays import concatenate_strings, factorize, match_regex
from digenic_db._variants.parsing.genotypes import CallDecoder, CallFields
from digenic_db._variants.vcf.blocks import RecordBlock
from digenic_db._variants.vcf.sample_fields import (
    COLON,
    DOT,
    ZERO,
    FormatValues,
    SampleFields,
    has_genotypes,
    iter_sample_fields,
)
from digenic_db.errors import InputError

MAX_DECODED_FIELDS = 1 << 18


class VcfCallReader:
    """Reads calls. `family_indices` has a value for each sample, which is the same for relatives."""

    def __init__(self, decoder: CallDecoder, family_indices: np.ndarray) -> None:
        self.decoder = decoder
        self._family_indices = np.unique(family_indices, return_inverse=True)[1]
        self._family_members = np.argsort(self._family_indices, kind="stable")
        self._family_bounds = np.concatenate([[0], np.cumsum(np.bincount(self._family_indices))])
        self._has_relatives = len(self._family_bounds) - 1 < len(family_indices)

    def read_calls(self, block: RecordBlock, alleles: RecordAlleles, is_selected: np.ndarray) -> np.ndarray:
        """Return the calls for the selected alleles of every sample that may be a carrier or a relative of one.

        In a file without samples, one sample carries every allele, with an unknown zygosity.
        """
        is_selected_record = np.bincount(alleles.record_indices[is_selected], minlength=len(block)) > 0
        record_indices = np.flatnonzero(block.expand_to_sites(is_selected_record))
        if not block.sample_count:
            allele_indices = np.flatnonzero(is_selected)
            texts = concatenate_strings("./", alleles.numbers[allele_indices])
            zeros = np.zeros(len(allele_indices), np.int64)
            return self._decode(block, alleles, allele_indices, zeros, FormatValues(texts, zeros, ["GT"]))
        selected_block = block.filter(record_indices)
        if not (has_gt := has_genotypes(selected_block)).all():
            raise selected_block.build_error(int(has_gt.argmin()), "its FORMAT does not start with GT")
        format_codes, formats = factorize(block.get_column("FORMAT"))
        allele_bounds = np.searchsorted(alleles.record_indices, np.arange(len(block) + 1))
        parts = []
        for field_indices, texts in self._iter_fields(selected_block):
            selected_indices, sample_indices = np.divmod(field_indices, block.sample_count)
            records = record_indices[selected_indices]
            rows, allele_indices = expand_ranges(allele_bounds[records], allele_bounds[records + 1])
            values = FormatValues(texts.take(rows), format_codes[records[rows]], formats)
            calls = self._decode(block, alleles, allele_indices, sample_indices[rows], values)
            parts.append(calls[is_selected[allele_indices]])
        return np.concatenate(parts)

    def _decode(
        self,
        block: RecordBlock,
        alleles: RecordAlleles,
        allele_indices: np.ndarray,
        sample_indices: np.ndarray,
        values: FormatValues,
    ) -> np.ndarray:
        records = alleles.record_indices[allele_indices]
        fields = CallFields(
            values,
            allele_indices,
            sample_indices,
            block.site_indices[records],
            block.positions[records],
            alleles.numbers[allele_indices],
            alleles.alt_counts[allele_indices],
            alleles.site_numbers[allele_indices],
            alleles.site_alt_counts[allele_indices],
            block.get_column("FILTER").take(records),
        )
        try:
            return self.decoder.decode(fields)
        except ValueError as error:
            raise InputError(f"{block.path}: {error}.") from error

    def _iter_fields(self, block: RecordBlock) -> Iterator[tuple[np.ndarray, pa.StringArray]]:
        """Yield the indices and texts of the fields to decode, in at least one part."""
        index_parts, text_parts = [np.empty(0, np.int64)], [pa.array([], pa.string())]
        for fields in iter_sample_fields(block):
            offsets = fields.find_possible_carriers()
            field_indices = fields.get_field_indices(offsets).astype(np.int64)
            if self._has_relatives:
                field_indices = self._add_relatives(field_indices, block.sample_count)
                offsets = fields.all_offsets[field_indices]
            index_parts.append(field_indices + fields.first_record * block.sample_count)
            text_parts.append(fields.get_texts(offsets))
            if sum(map(len, index_parts)) > MAX_DECODED_FIELDS:
                yield np.concatenate(index_parts), pa.concat_arrays(text_parts)
                del index_parts[1:], text_parts[1:]
        yield np.concatenate(index_parts), pa.concat_arrays(text_parts)

    def _add_relatives(self, field_indices: np.ndarray, sample_count: int) -> np.ndarray:
        records, samples = np.divmod(field_indices, sample_count)
        records, families = np.divmod(
            np.unique(records * sample_count + self._family_indices[samples]), sample_count
        )
        rows, member_indices = expand_ranges(self._family_bounds[families], self._family_bounds[families + 1])
        return np.sort(records[rows] * sample_count + self._family_members[member_indices])


def find_uncalled_fields(block: RecordBlock) -> np.ndarray:
    """Return a mask [record, sample] of the fields without a genotype, or with 0/0 and no reads."""
    is_uncalled = np.zeros((len(block), block.sample_count), bool)
    # GATK writes 0/0 for a sample without reads, so that the first number after GT is 0.
    has_depth_after_gt = match_regex(block.get_column("FORMAT"), "^GT:(AD|DP|GQ)(:|$)")
    for fields in iter_sample_fields(block):
        is_uncalled.ravel()[_find_fields(block, fields, DOT)] = True
        indices = _find_fields(block, fields, ZERO, None, ZERO, COLON, ZERO)
        is_uncalled.ravel()[indices[has_depth_after_gt[indices // block.sample_count]]] = True
    return is_uncalled


def _find_fields(block: RecordBlock, fields: SampleFields, *prefix: int | None) -> np.ndarray:
    return (
        fields.get_field_indices(fields.find_fields_starting_with(*prefix))
        + fields.first_record * block.sample_count
    )
