"""BGEN, with its optional Oxford .sample file."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from digenic_db._io import read_lines
from digenic_db.epistasis.genotypes import MISSING_CALL
from digenic_db.epistasis.readers.source import (
    GenotypeSource,
    SnpRecord,
    batch_records,
    build_sample_table,
    check_size,
)
from digenic_db.errors import InputError, import_optional

log = logging.getLogger(__name__)

_LIBRARY_ERRORS = (ValueError, RuntimeError, OSError, IndexError)


def open_bgen(path: Path, sample_path: Path | None = None) -> GenotypeSource:
    """Count the second allele of each variant. Samples come from the .sample file, if there is one."""
    bgen = import_optional("bgen", extra="scan")
    try:
        reader = bgen.BgenReader(path)
    except _LIBRARY_ERRORS as error:
        raise InputError(f"{path} is not a valid BGEN file: {error}") from error
    check_size(reader.header.nvariants, reader.header.nsamples)
    if sample_path or path.with_suffix(".sample").exists():
        samples = _read_sample_file(sample_path or path.with_suffix(".sample"))
    elif reader.header.has_sample_ids:
        samples = build_sample_table(reader.samples)
    else:
        raise InputError(f"{path} holds no sample ids. Give its .sample file as `sample`.")
    if len(samples) != reader.header.nsamples:
        raise InputError(
            f"{path} has {reader.header.nsamples:,} samples, but its .sample file has {len(samples):,}."
        )
    return GenotypeSource(samples, batch_records(_iter_records(reader, path), len(samples)))


def _iter_records(reader: Any, path: Path) -> Iterator[SnpRecord]:
    record_count = skipped_count = 0
    with reader:
        try:
            for variant in reader:
                record_count += 1
                if len(variant.alleles) != 2:
                    skipped_count += 1
                    continue
                # A haploid call counts as homozygous, as in PLINK.
                dosages = variant.alt_dosage * np.where(variant.ploidy == 1, np.float32(2), np.float32(1))
                name = next((name for name in (variant.rsid, variant.varid) if name not in ("", ".")), ".")
                fields = (name, variant.chrom, variant.pos, variant.alleles[1], variant.alleles[0])
                yield fields, np.nan_to_num(dosages, nan=MISSING_CALL)
        except _LIBRARY_ERRORS as error:
            raise InputError(
                f"{path} is truncated or damaged near variant {record_count:,}: {error}"
            ) from error
        if record_count != reader.header.nvariants:
            raise InputError(
                f"{path} is truncated: expected {reader.header.nvariants:,} variants, got {record_count:,}."
            )
    if skipped_count:
        log.warning("Left out %s variants of %s that do not have two alleles.", f"{skipped_count:,}", path)


def _read_sample_file(path: Path) -> pd.DataFrame:
    """Read the ids, the sex and the first phenotype. The second line gives each column's type."""
    rows = [fields for line in read_lines(path) if (fields := line.split())]
    if len(rows) < 3 or rows[1][0] != "0" or any(len(row) != len(rows[0]) for row in rows):
        raise InputError(f"{path} is not a .sample file: expected names, types, then one row per sample.")
    names, types = [name.lower() for name in rows[0]], rows[1]
    table = pd.DataFrame(rows[2:], dtype=str)
    has_family_ids = types[1:2] == ["0"] and names[1] != "missing"
    samples = build_sample_table(table[int(has_family_ids)])
    if has_family_ids:
        samples["fid"] = table[0]
    if "sex" in names:
        samples["sex"] = table[names.index("sex")]
    if phenotype_indices := [index for index, code in enumerate(types) if code in ("B", "P")]:
        phenotype = table[phenotype_indices[0]]
        is_binary = types[phenotype_indices[0]] == "B"
        samples["phenotype"] = phenotype.replace({"0": "1", "1": "2"}) if is_binary else phenotype
    return samples
