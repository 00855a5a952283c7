"""Recognising sex chromosomes under any name, and inferring sex from heterozygosity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db._genomics import CHROMOSOME_X, CHROMOSOME_Y, MITOCHONDRION, get_chromosome_code
from digenic_db.epistasis.genotypes import CallMatrix, Genotypes, compute_mean_dosages, iter_snp_chunks

MALE, FEMALE, UNKNOWN_SEX = 1, 2, 0

_SEX_CODES = {"1": MALE, "m": MALE, "male": MALE, "2": FEMALE, "f": FEMALE, "female": FEMALE}
_PSEUDOAUTOSOMAL_NAMES = ("XY", "PAR1", "PAR2")
_MIN_X_NUMBER = 19  # PLINK numbers X after the autosomes: 19 in pigs, 20 in mice, 23 in humans.
_MIN_SNPS_FOR_LOW_NUMBER = 10
_MIN_HETEROZYGOTE_DEFICIT = 0.1
_MIN_DEFICIT_Z = 4
_MAX_HAPLOID_HETEROZYGOSITY = 0.2  # Relative to the expectation, as in plink --check-sex.
_MAX_CHROMOSOMES_TESTED = 100
_MAX_SNPS_TESTED = 2000


@dataclass(frozen=True)
class SexChromosomes:
    """Names of chromosomes, as the genotype file spells them."""

    x: list[str]
    """Those with one copy in one sex: X, or Z in birds."""
    haploid: list[str]
    """Y, W and the mitochondrion."""

    @property
    def names(self) -> list[str]:
        return [*self.x, *self.haploid]


def parse_stated_sex(samples: pd.DataFrame) -> np.ndarray:
    return samples["sex"].astype(str).str.lower().map(_SEX_CODES).fillna(UNKNOWN_SEX).to_numpy(np.int8)


def find_sex_chromosomes(genotypes: Genotypes) -> SexChromosomes:
    """Classify chromosomes by name where it is unambiguous, and otherwise by their heterozygote deficit."""
    snp_indices = genotypes.snps.groupby("chrom", sort=False).indices
    labels = {name: str(name).strip().upper().removeprefix("CHR") for name in snp_indices}
    x_names, haploid_names = _classify_by_name(labels)
    unclassified = [name for name in labels if name not in (*x_names, *haploid_names)]
    counts = genotypes.matrix.count_genotypes()
    for name in _select_candidates(unclassified, labels, snp_indices):
        is_background = genotypes.snps["chrom"].isin([other for other in unclassified if other != name])
        if _has_haploid_samples(genotypes, counts, snp_indices[name], is_background.to_numpy()):
            has_heterozygotes = _compute_heterozygote_deficit(counts[snp_indices[name]]) < 0.95
            (x_names if has_heterozygotes or labels[name] == "23" else haploid_names).append(name)
    return SexChromosomes(x_names, haploid_names)


def find_sex_chromosomes_by_name(genotypes: Genotypes) -> SexChromosomes:
    """For human markers whose values are not genotypes, such as collapsed genes."""
    codes = {name: get_chromosome_code(name) for name in genotypes.snps["chrom"].unique()}
    return SexChromosomes(
        [name for name, code in codes.items() if code == CHROMOSOME_X],
        [name for name, code in codes.items() if code in (CHROMOSOME_Y, MITOCHONDRION)],
    )


def _classify_by_name(labels: dict[str, str]) -> tuple[list[str], list[str]]:
    x_names, haploid_names = [], []
    for name, label in labels.items():
        if label.isdigit() or label in _PSEUDOAUTOSOMAL_NAMES:
            continue
        if label == "Z" or get_chromosome_code(name) == CHROMOSOME_X:
            x_names.append(name)
        elif label == "W" or get_chromosome_code(name) in (CHROMOSOME_Y, MITOCHONDRION):
            haploid_names.append(name)
    return x_names, haploid_names


def _select_candidates(
    names: list[str], labels: dict[str, str], snp_indices: dict[str, np.ndarray]
) -> list[str]:
    """The four highest numbers, since PLINK's X, Y, XY and MT follow the autosomes, and all other names."""
    numbered = sorted((name for name in names if labels[name].isdigit()), key=lambda name: int(labels[name]))
    candidates = [
        name
        for name in numbered[-4:]
        if int(labels[name]) >= _MIN_X_NUMBER or len(snp_indices[name]) >= _MIN_SNPS_FOR_LOW_NUMBER
    ]
    others = [name for name in names if not labels[name].isdigit()]
    others.sort(key=lambda name: -len(snp_indices[name]))
    return [*candidates, *others[:_MAX_CHROMOSOMES_TESTED]]


def _compute_expected_heterozygosity(genotype_counts: np.ndarray) -> np.ndarray:
    means = compute_mean_dosages(genotype_counts)
    return np.asarray(means * (2 - means) / 2)


def _compute_heterozygote_deficit(genotype_counts: np.ndarray) -> float:
    """The inbreeding coefficient F, pooled over SNPs."""
    expected = _compute_expected_heterozygosity(genotype_counts) @ genotype_counts.sum(axis=1)
    return float(1 - genotype_counts[:, 1].sum() / expected) if expected else 0.0


def _has_haploid_samples(
    genotypes: Genotypes, counts: np.ndarray, snps: np.ndarray, is_background: np.ndarray
) -> bool:
    """Whether a chromosome lacks heterozygotes beyond the rest of the genome, and in particular samples."""
    background_deficit = _compute_heterozygote_deficit(counts[is_background])
    if background_deficit > 0.5:  # Inbred lines lack heterozygotes on every chromosome.
        return False
    deficit = 1 - (1 - _compute_heterozygote_deficit(counts[snps])) / (1 - background_deficit)
    snps = _thin_snps(snps)
    is_male = parse_stated_sex(genotypes.samples) == MALE
    matrix = CallMatrix(genotypes.planes[snps], len(is_male))
    male_counts = matrix.count_genotypes(is_male)
    expected_in_males = _compute_expected_heterozygosity(male_counts) @ male_counts.sum(axis=1)
    if expected_in_males > 50 and _compute_heterozygote_deficit(male_counts) > 0.9:
        return True
    # The standard error of F is 1 / sqrt(samples) for each SNP. At most four are assumed independent.
    standard_error = (len(is_male) * min(len(snps), 4)) ** -0.5
    if deficit < max(_MIN_HETEROZYGOTE_DEFICIT, _MIN_DEFICIT_Z * standard_error):
        return False
    return bool(_find_haploid_samples(matrix).mean() > deficit / 2)


def _thin_snps(snps: np.ndarray) -> np.ndarray:
    return snps[:: -(-len(snps) // _MAX_SNPS_TESTED)]


def _find_haploid_samples(matrix: CallMatrix) -> np.ndarray:
    expected_by_snp = _compute_expected_heterozygosity(matrix.count_genotypes())
    observed, expected = np.zeros((2, matrix.sample_count))
    for chunk in iter_snp_chunks(len(matrix), matrix.sample_count):
        calls = matrix.get_calls(chunk)
        observed += (calls == 1).sum(axis=0)
        expected += expected_by_snp[chunk] @ (calls >= 0)
    return np.asarray(observed < _MAX_HAPLOID_HETEROZYGOSITY * expected)


def infer_sex(genotypes: Genotypes, chromosomes: SexChromosomes) -> np.ndarray:
    """`MALE` for samples with almost no heterozygous call on X, else `FEMALE`. Without X, `UNKNOWN_SEX`."""
    snps = np.flatnonzero(genotypes.snps["chrom"].isin(chromosomes.x))
    if not len(snps):
        return np.full(len(genotypes.samples), UNKNOWN_SEX, np.int8)
    matrix = CallMatrix(genotypes.planes[_thin_snps(snps)], len(genotypes.samples))
    return np.where(_find_haploid_samples(matrix), MALE, FEMALE).astype(np.int8)


def find_diploid_samples(
    genotypes: Genotypes, chromosomes: SexChromosomes, inferred_sex: np.ndarray
) -> np.ndarray:
    """The samples with two copies of X or Z: by their stated sex, or else by their calls."""
    stated_sex = parse_stated_sex(genotypes.samples)
    is_stated = stated_sex != UNKNOWN_SEX
    if len(np.unique(stated_sex[is_stated])) < 2:  # One code for all samples is often a placeholder.
        return np.asarray(inferred_sex == FEMALE)
    is_bird = any(name.upper().endswith("Z") for name in chromosomes.x)
    return np.where(is_stated, stated_sex == (MALE if is_bird else FEMALE), inferred_sex == FEMALE)
