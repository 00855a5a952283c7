"""One sample's genotype in each gene, as features for a dominant, a recessive and a digenic cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from digenic_db._variants import Allele
from digenic_db.screening.model import Features, Weights, sum_features
from digenic_db.screening.segregation import DE_NOVO, MAYBE, Family

MANY_VARIANTS = 5
# These only order the alleles within a gene.
ALLELE_ORDER_WEIGHTS = {"log_damage": 1.5, "commonness": -1, "pathogenic": 3, "benign": -3, "de_novo": 2}


class GenotypeTerms(NamedTuple):
    """Each genotype's part of a priority. It is -inf where the genotype does not fit that inheritance."""

    dominant: np.ndarray
    recessive: np.ndarray
    hemizygous: np.ndarray  # The recessive term that the best allele would have on a male's X.
    pair: np.ndarray


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Every array but `carried` has an item for each gene, in the order of `gene_ids`, which is ascending."""

    gene_ids: np.ndarray
    carried: np.ndarray  # `CARRIED_DTYPE`, sorted by gene and then by decreasing evidence.
    bounds: np.ndarray  # The rows of gene i are bounds[i]:bounds[i + 1].
    dominant_features: Features
    recessive_features: Features
    pair_features: Features
    fits_dominant: np.ndarray
    fits_recessive: np.ndarray
    passes_max_af: np.ndarray
    sharing: np.ndarray  # Relatives by genes; see `Family.check_sharing`.
    has_known_origins: np.ndarray

    @property
    def has_variant(self) -> np.ndarray:
        """False only for an anchor gene without a variant."""
        return self.carried["allele_index"][self.bounds[:-1]] >= 0

    def get_allele_indices(self, gene_index: int) -> list[int]:
        """Return the gene's indices into `Callset.alleles`, in ascending order."""
        indices = self.carried["allele_index"][self.bounds[gene_index] : self.bounds[gene_index + 1]]
        return sorted(index for index in indices.tolist() if index >= 0)

    def compute_terms(self, weights: Weights) -> GenotypeTerms:
        best_allele_features = {name: self.pair_features[name] for name in ALLELE_ORDER_WEIGHTS}
        return GenotypeTerms(
            np.where(self.fits_dominant, sum_features(self.dominant_features, weights.dominant), -np.inf),
            np.where(self.fits_recessive, sum_features(self.recessive_features, weights.recessive), -np.inf),
            sum_features(best_allele_features, weights.recessive),
            sum_features(self.pair_features, weights.pair),
        )


def build_genotypes(carried: np.ndarray, alleles: Sequence[Allele], family: Family) -> Genotypes:
    """Summarise a proband's rows of `CARRIED_DTYPE` by gene."""
    rows = _GeneRows(carried, alleles, family)
    best_rows = rows.bounds[:-1]
    has_many_variants = np.diff(rows.bounds) >= MANY_VARIANTS
    is_biallelic = (rows.carried["dosage"] >= rows.carried["ploidy"]) & (rows.carried["ploidy"] > 0)
    is_eligible = rows.carried["passes_max_af"] & (rows.carried["allele_index"] >= 0)

    dominant_rows, fits_dominant = rows.find_first(is_eligible & rows.check_dominant_segregation())
    recessive = _select_recessive_genotypes(rows, is_biallelic, is_eligible)
    first_features, second_features = map(rows.get_features, (recessive.first_rows, recessive.second_rows))
    recessive_features = {name: (first_features[name] + second_features[name]) / 2 for name in first_features}
    is_confirmed = recessive.exists & ~recessive.is_unphased & ~recessive.is_assumed
    return Genotypes(
        gene_ids=rows.carried["gene_id"][best_rows],
        carried=rows.carried,
        bounds=rows.bounds,
        dominant_features=rows.get_features(dominant_rows)
        | {"biallelic": is_biallelic[dominant_rows], "many_variants": has_many_variants},
        recessive_features=recessive_features
        | {
            "homozygous": is_biallelic[recessive.first_rows],
            "unphased": recessive.is_unphased,
            "zygosity_unknown": recessive.is_assumed,
            "many_variants": has_many_variants,
        },
        pair_features=rows.get_features(best_rows)
        | {"biallelic": is_confirmed, "unphased": recessive.is_unphased, "many_variants": has_many_variants},
        fits_dominant=fits_dominant,
        fits_recessive=rows.check_recessive_segregation(recessive),
        passes_max_af=rows.find_first(rows.carried["passes_max_af"])[1],
        sharing=rows.check_sharing(),
        has_known_origins=~rows.find_first(np.strings.startswith(rows.origins, "unknown"))[1],
    )


class _RecessiveGenotypes(NamedTuple):
    """For each gene, the rows of the alleles on its two copies. They are equal for a homozygous allele."""

    first_rows: np.ndarray
    second_rows: np.ndarray
    exists: np.ndarray
    is_unphased: np.ndarray
    is_assumed: np.ndarray  # The input states no zygosity.


class _GeneRows:
    """A proband's alleles, grouped by gene with the strongest first, and the checks against relatives."""

    def __init__(self, carried: np.ndarray, alleles: Sequence[Allele], family: Family) -> None:
        self.family = family
        self.alleles = alleles
        origins = np.full(len(carried), "unknown", np.dtypes.StringDType() if family.parents else None)
        if family.parents:
            for row in np.flatnonzero(carried["allele_index"] >= 0):
                origins[row] = family.infer_origin(alleles[carried["allele_index"][row]])
        features = {
            "log_damage": np.log(carried["damage"]),
            # A classification as pathogenic already takes the frequency into account.
            "commonness": carried["commonness"] * ~carried["is_pathogenic"],
            "pathogenic": carried["is_pathogenic"].astype(np.float32),
            "benign": carried["is_benign"].astype(np.float32),
            "de_novo": (origins == DE_NOVO).astype(np.float32),
        }
        order = np.lexsort((-sum_features(features, ALLELE_ORDER_WEIGHTS), carried["gene_id"]))
        self.carried = carried[order]
        self.origins = origins[order]
        self.features = {name: values[order] for name, values in features.items()}
        self.bounds = np.append(np.flatnonzero(np.diff(self.carried["gene_id"], prepend=-1)), len(carried))

    def get_allele(self, row: int | np.integer) -> Allele:
        return self.alleles[self.carried["allele_index"][row]]

    def get_features(self, rows: np.ndarray) -> Features:
        return {name: values[rows] for name, values in self.features.items()}

    def find_first(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each gene's first row in `mask` (its very first if there is none), and whether there is one."""
        candidates = np.append(np.flatnonzero(mask), len(mask))
        first_rows = candidates[np.searchsorted(candidates, self.bounds[:-1])]
        exists = first_rows < self.bounds[1:]
        return np.where(exists, first_rows, self.bounds[:-1]), exists

    def compare_phases(self, reference_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each row is in cis with its gene's reference row, and whether it is in trans."""
        references = np.repeat(reference_rows, np.diff(self.bounds))
        own, other = self.carried, self.carried[references]
        is_phased = (
            (own["haplotype"] >= 0) & (other["haplotype"] >= 0) & (own["phase_set"] == other["phase_set"])
        )
        is_same_site = own["site_key"] == other["site_key"]
        in_cis = is_phased & (own["haplotype"] == other["haplotype"]) & ~is_same_site
        in_trans = (is_phased & ~in_cis) | is_same_site
        is_reference = references == np.arange(len(own))
        for row in np.flatnonzero(~is_reference) if self.family.parents else ():
            phase = self.family.is_in_cis(self.get_allele(references[row]), self.get_allele(row))
            in_cis[row], in_trans[row] = phase is True, phase is False
        return in_cis | is_reference, in_trans & ~is_reference

    def check_dominant_segregation(self) -> np.ndarray:
        segregates = np.ones(len(self.carried), bool)
        for row in np.flatnonzero(self.carried["allele_index"] >= 0) if self.family.relatives else ():
            segregates[row] = self.family.allows_dominant(self.get_allele(row))
        return segregates

    def check_recessive_segregation(self, genotypes: _RecessiveGenotypes) -> np.ndarray:
        segregates = genotypes.exists.copy()
        for gene_index in np.flatnonzero(genotypes.exists) if self.family.relatives else ():
            rows = sorted({genotypes.first_rows[gene_index], genotypes.second_rows[gene_index]})
            segregates[gene_index] = self.family.allows_recessive(list(map(self.get_allele, rows)))
        return segregates

    def check_sharing(self) -> np.ndarray:
        relatives = self.family.relatives
        sharing = np.full((len(relatives), len(self.bounds) - 1), MAYBE, np.int8)
        has_variant = self.carried["allele_index"][self.bounds[:-1]] >= 0
        for gene_index in np.flatnonzero(has_variant) if relatives else ():
            gene_alleles = list(map(self.get_allele, range(*self.bounds[gene_index : gene_index + 2])))
            sharing[:, gene_index] = [self.family.check_sharing(gene_alleles, each) for each in relatives]
        return sharing


def _select_recessive_genotypes(
    rows: _GeneRows, is_biallelic: np.ndarray, is_eligible: np.ndarray
) -> _RecessiveGenotypes:
    """Choose each gene's best homozygous allele, or its best two alleles that are not in cis."""
    evidence = sum_features(rows.features, ALLELE_ORDER_WEIGHTS)
    homozygous_rows, has_homozygous = rows.find_first(is_biallelic & is_eligible)
    first_rows, has_allele = rows.find_first(is_eligible)
    in_cis, in_trans = rows.compare_phases(first_rows)
    second_rows, has_second = rows.find_first(is_eligible & ~in_cis)
    uses_homozygous = has_homozygous & (~has_second | (evidence[homozygous_rows] >= evidence[second_rows]))
    uses_two = has_second & ~uses_homozygous
    is_assumed = has_allele & ~has_homozygous & ~has_second & (rows.carried["ploidy"][first_rows] == 0)
    first_rows = np.where(uses_homozygous, homozygous_rows, first_rows)
    return _RecessiveGenotypes(
        first_rows=first_rows,
        second_rows=np.where(uses_two, second_rows, first_rows),
        exists=uses_homozygous | uses_two | is_assumed,
        is_unphased=uses_two & ~in_trans[second_rows],
        is_assumed=is_assumed,
    )
