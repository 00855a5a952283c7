"""PLINK's formats: .bed, .tped and .pgen."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from digenic_db._genomics import parse_positions, read_plink_samples, read_plink_snps
from digenic_db._io import format_truncated_list, read_lines
from digenic_db.epistasis.genotypes import MISSING_CALL, iter_snp_chunks
from digenic_db.epistasis.readers.source import Chunk, GenotypeSource, SnpRecord, batch_records, check_size
from digenic_db.errors import InputError, import_optional

log = logging.getLogger(__name__)

_BED_MAGIC = b"\x6c\x1b\x01"
_MISSING_ALLELES = (b"0", b".", b"N", b"?")
_SINGLE_BYTES = [bytes([value]) for value in range(256)]
_PADDING_CHECK_SNPS = 1000


def get_tfam_path(tped_path: Path) -> Path:
    return tped_path.with_name(tped_path.name[: tped_path.name.lower().rindex(".tped")] + ".tfam")


def get_pvar_path(pgen_path: Path) -> Path:
    compressed = pgen_path.with_suffix(".pvar.zst")
    plain = pgen_path.with_suffix(".pvar")
    return compressed if compressed.exists() and not plain.exists() else plain


def open_bed(path: Path) -> GenotypeSource:
    samples = read_plink_samples(path.with_suffix(".fam"))
    snps, _ = read_plink_snps(path.with_suffix(".bim"))
    check_size(len(snps), len(samples))
    _check_bed_layout(path, len(snps), len(samples))
    bed_reader = import_optional("bed_reader", extra="scan")
    bed = bed_reader.open_bed(path, iid_count=len(samples), sid_count=len(snps))
    chunks = (
        (snps[chunk], bed.read(np.s_[:, chunk], dtype="int8", num_threads=1).T)
        for chunk in iter_snp_chunks(len(snps), len(samples))
    )
    return GenotypeSource(samples, chunks)


def _check_bed_layout(path: Path, snp_count: int, sample_count: int) -> None:
    row_bytes = -(-sample_count // 4)
    with path.open("rb") as stream:
        if stream.read(len(_BED_MAGIC)) != _BED_MAGIC:
            raise InputError(f"{path} is not a PLINK 1.9 .bed file. Write one with plink --make-bed.")
        first_rows = np.frombuffer(stream.read(row_bytes * _PADDING_CHECK_SNPS), np.uint8)
    if path.stat().st_size != len(_BED_MAGIC) + snp_count * row_bytes:
        raise InputError(
            f"{path} does not hold the {snp_count:,} SNPs of its .bim for the {sample_count:,} samples "
            "of its .fam. It is truncated, or the three files do not belong together."
        )
    # The format pads each row with zeros. Some writers use another constant, but only calls vary by SNP.
    padding = first_rows[row_bytes - 1 :: row_bytes] >> 2 * (sample_count % 4 or 4)
    if (padding != padding[0]).any():
        raise InputError(
            f"{path} holds calls for more samples than the {sample_count:,} of its .fam, so rows were "
            "removed from the .fam. Restore it, and drop samples with plink --remove."
        )


def open_tped(path: Path) -> GenotypeSource:
    samples = read_plink_samples(get_tfam_path(path))
    chunks = batch_records(_iter_tped_records(path, len(samples)), len(samples))
    return GenotypeSource(samples, ((parse_positions(snps, path), calls) for snps, calls in chunks))


def _iter_tped_records(path: Path, sample_count: int) -> Iterator[SnpRecord]:
    for line_number, line in enumerate(read_lines(path), start=1):
        if line.strip() and not line.startswith("#"):
            chrom, snp, _, position, allele_text = [*line.split(None, 4), "", "", "", ""][:5]
            major, minor, calls = _count_minor_allele(
                allele_text, sample_count, f"{path}, line {line_number}"
            )
            yield (snp, chrom, position, minor, major), calls


def _count_minor_allele(text: str, sample_count: int, location: str) -> tuple[str, str, np.ndarray]:
    """Return the major allele, the minor allele and the calls of the allele fields of a .tped line."""
    codes, names = _encode_alleles(text.rstrip().upper().encode(), sample_count)
    if len(codes) != 2 * sample_count:
        raise InputError(
            f"{location} has {len(codes):,} alleles, but the .tfam's {sample_count:,} samples need two each."
        )
    counts = np.bincount(codes)
    observed = [code for code in np.flatnonzero(counts) if names[code] not in _MISSING_ALLELES]
    observed.sort(key=lambda code: -counts[code])
    alleles = [names[code].decode(errors="replace") for code in observed]
    if len(alleles) > 2:
        raise InputError(
            f"{location} has more than two alleles: {format_truncated_list(alleles)}. "
            "Write a missing allele as 0."
        )
    dosage_by_code = np.full(len(counts), -3, np.int8)
    dosage_by_code[observed] = range(len(observed))
    dosages = dosage_by_code[codes]
    major, minor = [*alleles, "", ""][:2]
    return major, minor, np.maximum(dosages[::2] + dosages[1::2], MISSING_CALL)


def _encode_alleles(line: bytes, sample_count: int) -> tuple[np.ndarray, list[bytes]]:
    """Return an integer code for each field, and the allele of each code."""
    if len(line) == 4 * sample_count - 1 and line[1::2].isspace() and len(line[::2].split()) == 1:
        return np.frombuffer(line[::2], np.uint8), _SINGLE_BYTES  # Fast path for one-letter alleles.
    names, codes = np.unique(np.array(line.split(), bytes), return_inverse=True)
    return codes, names.tolist()


def open_pgen(path: Path) -> GenotypeSource:
    samples = read_plink_samples(path.with_suffix(".psam"))
    snps, contig_lengths = read_plink_snps(get_pvar_path(path))
    check_size(len(snps), len(samples))
    pgenlib = import_optional("pgenlib", extra="scan")
    allele_counts = snps["allele"].str.count(",").to_numpy() + 2
    allele_offsets = np.append(0, np.cumsum(allele_counts)).astype(np.uintp)
    biallelic = np.flatnonzero(allele_counts == 2).astype(np.uint32)
    if skipped_count := len(snps) - len(biallelic):
        log.warning("Left out %s variants of %s that have several ALT alleles.", f"{skipped_count:,}", path)

    def iter_chunks() -> Iterator[Chunk]:
        try:
            with pgenlib.PgenReader(
                bytes(path), len(samples), len(snps), allele_idx_offsets=allele_offsets
            ) as reader:
                for chunk in iter_snp_chunks(len(biallelic), len(samples)):
                    dosages = np.empty((len(biallelic[chunk]), len(samples)), np.float32)
                    reader.read_dosages_list(biallelic[chunk], dosages)
                    yield snps.iloc[biallelic[chunk]], dosages
        except RuntimeError as error:
            raise InputError(
                f"{path} is damaged, or does not match its .pvar and .psam: {str(error).strip()}"
            ) from error

    return GenotypeSource(samples, iter_chunks(), contig_lengths)
