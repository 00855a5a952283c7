"""Simulated genotypes and traits for the scan's benchmarks, tests and examples."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db.epistasis import Genotypes
from digenic_db.epistasis.genotypes import pack_calls

SNP_SPACING = 2_000_000
_BED_CODES = np.array([3, 2, 0, 1], np.uint8)  # For 0, 1 and 2 copies of the first allele, and missing.


def draw_calls(
    rng: np.random.Generator,
    snp_count: int,
    sample_count: int,
    missing_rate: float = 0.0,
    min_maf: float = 0.05,
) -> np.ndarray:
    """Independent SNPs in Hardy-Weinberg equilibrium, as [SNP, sample]; -1 is a missing call."""
    frequencies = rng.uniform(min_maf, 0.5, (snp_count, 1)).astype(np.float32)
    draws = rng.random((snp_count, sample_count), np.float32)
    calls = (draws < frequencies**2).astype(np.int8) + (draws < 1 - (1 - frequencies) ** 2)
    if missing_rate:
        calls[rng.random((snp_count, sample_count), np.float32) < missing_rate] = -1
    return calls


def build_snp_table(snp_count: int, chromosome_count: int = 4) -> pd.DataFrame:
    """Names and positions of evenly spaced SNPs, with the alleles A (counted) and G."""
    numbers, snps_per_chromosome = np.arange(snp_count), -(-snp_count // chromosome_count)
    return pd.DataFrame(
        {
            "snp": [f"snp{number}" for number in numbers],
            "chrom": pd.Series(numbers // snps_per_chromosome + 1).astype(str),
            "pos": (numbers % snps_per_chromosome + 1) * SNP_SPACING,
            "allele": "A",
            "other_allele": "G",
        }
    )


def build_genotypes(calls: np.ndarray, sex: object = "0", **snp_columns: object) -> Genotypes:
    """Genotypes in memory, for the samples s0, s1 and so on."""
    sample_ids = [f"s{number}" for number in range(calls.shape[1])]
    samples = pd.DataFrame({"fid": sample_ids, "iid": sample_ids, "sex": sex, "phenotype": "-9"}).astype(str)
    snps = build_snp_table(len(calls)).assign(**snp_columns).astype({"chrom": str})
    return Genotypes(snps, samples, pack_calls(calls.astype(np.int8)))


def build_trait_table(**columns: object) -> pd.DataFrame:
    """A phenotype table for the samples s0, s1 and so on."""
    table = pd.DataFrame(columns)
    table.insert(0, "IID", [f"s{number}" for number in table.index])
    return table


def write_plink(
    prefix: Path, chunks: Iterable[np.ndarray], snps: pd.DataFrame, phenotype: np.ndarray
) -> Path:
    """Write a .bed, .bim and .fam from chunks of calls. The samples are s0, s1 and so on, all female."""
    with Path(f"{prefix}.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for calls in chunks:
            codes = np.pad(_BED_CODES[calls], ((0, 0), (0, -calls.shape[1] % 4)))
            bed.write(
                (codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6).tobytes()
            )
    bim = snps.assign(cm=0)[["chrom", "snp", "cm", "pos", "allele", "other_allele"]]
    bim.to_csv(f"{prefix}.bim", sep="\t", header=False, index=False)
    rows = (f"s{number} s{number} 0 0 2 {value}\n" for number, value in enumerate(phenotype.tolist()))
    Path(f"{prefix}.fam").write_text("".join(rows))
    return prefix
