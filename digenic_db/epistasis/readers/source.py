"""The interface between the reader of one format and the code that assembles genotypes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched

import numpy as np
import pandas as pd

from digenic_db._genomics import SAMPLE_FIELDS, SNP_FIELDS
from digenic_db.epistasis.genotypes import get_chunk_size
from digenic_db.errors import InputError

MAX_SAMPLES = 1_000_000
MAX_CALLS = 50_000_000_000

type Chunk = tuple[pd.DataFrame, np.ndarray]
"""A table of `SNP_FIELDS`, and its values [SNP, sample]: int8 calls or float dosages, negative if missing."""

type SnpRecord = tuple[tuple[object, ...], np.ndarray]
"""One row of a `Chunk`."""


@dataclass(frozen=True)
class GenotypeSource:
    samples: pd.DataFrame
    chunks: Iterator[Chunk]
    contig_lengths: dict[str, int] = field(default_factory=dict)


def check_size(snp_count: int, sample_count: int) -> None:
    if sample_count > MAX_SAMPLES or snp_count * sample_count > MAX_CALLS:
        raise InputError(
            f"{snp_count:,} SNPs by {sample_count:,} samples is over the limit of {MAX_SAMPLES:,} samples "
            f"and {MAX_CALLS:,} calls. Prune or extract SNPs with PLINK first."
        )


def build_sample_table(sample_ids: Iterable[str]) -> pd.DataFrame:
    """A table of `SAMPLE_FIELDS` for a format that has only ids."""
    return pd.DataFrame({"iid": list(sample_ids)}, dtype=str).reindex(columns=SAMPLE_FIELDS, fill_value="")


def batch_records(records: Iterable[SnpRecord], sample_count: int) -> Iterator[Chunk]:
    for batch in batched(records, get_chunk_size(sample_count), strict=False):
        fields, values = zip(*batch, strict=True)
        yield pd.DataFrame(list(fields), columns=SNP_FIELDS), np.array(values)
