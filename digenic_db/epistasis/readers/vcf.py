"""Calls or dosages from VCF and BCF."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from digenic_db._genomics import SNP_FIELDS
from digenic_db._variants import (
    MISSING_ALLELE,
    NO_ALLELE,
    RecordBlock,
    VcfReader,
    decode_genotypes,
    decode_numbers,
    has_genotypes,
)
from digenic_db.epistasis.genotypes import MISSING_CALL
from digenic_db.epistasis.readers.source import Chunk, GenotypeSource, build_sample_table
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

_VCF_COLUMNS = {"snp": "ID", "chrom": "CHROM", "allele": "ALT", "other_allele": "REF"}


def open_vcf(path: Path) -> GenotypeSource:
    """Count the ALT allele, from DS where a record has it and otherwise from GT."""
    reader = VcfReader(path)
    return GenotypeSource(build_sample_table(reader.samples), _iter_chunks(reader), reader.contig_lengths)


def _iter_chunks(reader: VcfReader) -> Iterator[Chunk]:
    skipped_count = 0
    with reader:
        if not reader.samples:
            raise InputError(f"{reader.path} has no sample columns.")
        for block in reader:
            is_usable = has_genotypes(block) | _match_column(block, "FORMAT", "(^|:)DS(:|$)")
            is_usable &= _match_column(block, "FILTER", r"^(PASS|\.)$") & ~_match_column(block, "ALT", ",")
            skipped_count += (~is_usable).sum()
            if is_usable.any():
                yield _decode_block(block.filter(is_usable))
    if skipped_count:
        log.warning(
            "Left out %s VCF records that failed a filter, have neither GT nor DS, or have several ALT alleles "
            "(bcftools norm -m- splits those).",
            f"{skipped_count:,}",
        )


def _match_column(block: RecordBlock, column: str, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(block.get_column(column), pattern))


def _decode_block(block: RecordBlock) -> Chunk:
    snps = pd.DataFrame({name: block.get_column(column).to_pandas() for name, column in _VCF_COLUMNS.items()})
    snps = snps.assign(pos=np.asarray(block.positions, np.int64))[SNP_FIELDS]
    calls = np.full((len(block), block.sample_count), MISSING_CALL, np.int8)
    is_haploid = np.zeros(calls.shape, bool)
    if (has_gt := has_genotypes(block)).any():
        calls[has_gt], is_haploid[has_gt] = _decode_calls(block.filter(has_gt))
    if not _match_column(block, "FORMAT", "(^|:)DS(:|$)").any():
        return snps, calls
    dosages = decode_numbers(block, "DS")
    # A haploid dosage runs from 0 to 1 in the output of imputation servers, and counts as homozygous.
    needs_doubling = is_haploid & ~(is_haploid & (dosages > 1)).any(axis=1, keepdims=True)
    dosages[needs_doubling] *= 2
    return snps, np.where(np.isnan(dosages), calls, dosages)


def _decode_calls(block: RecordBlock) -> tuple[np.ndarray, np.ndarray]:
    """Return the calls, with a haploid one counted as homozygous, and a mask of the haploid ones."""
    alleles = decode_genotypes(block)
    if (is_invalid := alleles.max(axis=(1, 2)) > 1).any():
        raise block.build_error(int(is_invalid.argmax()), "a call names an allele that ALT does not list")
    first, second = alleles[:, :, 0], alleles[:, :, 1]
    has_one_allele = second == NO_ALLELE
    calls = np.where(has_one_allele, 2 * first, first + second)
    is_missing = (first < 0) | (second == MISSING_ALLELE)
    return np.where(is_missing, MISSING_CALL, calls), has_one_allele & ~is_missing
