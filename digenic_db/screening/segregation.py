"""Zygosity, the parent that each allele came from, and whether a genotype segregates with disease."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from digenic_db._genomics import (
    CHROMOSOME_X,
    CHROMOSOME_Y,
    MITOCHONDRION,
    PSEUDOAUTOSOMAL_REGIONS,
    get_chromosome_code,
)
from digenic_db._variants import Allele
from digenic_db.screening.pedigree import Individual

NO, MAYBE, YES = 0, 1, 2  # Three-valued logic, in which "and" is the minimum and "or" the maximum.
SEGREGATION_LABELS = ("against", "undetermined", "fits")
BIALLELIC = ("homozygous", "hemizygous", "compound heterozygous")
DE_NOVO = "de novo"
UNPHASED = "possibly compound heterozygous"
MAX_PHASED_ALLELES = 30


@dataclass
class Family:
    """A proband, and the relatives who have calls."""

    proband: Individual
    relatives: Sequence[Individual] = ()
    build: str | None = None
    parents: dict[str, Individual] = field(init=False)  # By role: father or mother.

    def __post_init__(self) -> None:
        roles = {self.proband.father_id: "father", self.proband.mother_id: "mother"}
        self.parents = {roles[relative.id]: relative for relative in self.relatives if relative.id in roles}

    def is_sex_linked(self, allele: Allele) -> bool:
        """Whether the allele is on X or Y outside the pseudoautosomal regions (of both builds if unknown)."""
        code = get_chromosome_code(allele.chromosome)
        return code in (CHROMOSOME_X, CHROMOSOME_Y) and not any(
            region_code == code and start <= allele.position <= end
            for build in ([self.build] if self.build else PSEUDOAUTOSOMAL_REGIONS)
            for region_code, start, end in PSEUDOAUTOSOMAL_REGIONS[build]
        )

    def get_zygosity(self, allele: Allele, carrier: Individual | None = None) -> str:
        """Return the zygosity of a carrier of the allele; by default, of the proband."""
        carrier = carrier or self.proband
        call = allele.calls[carrier.id]
        if not call.ploidy:
            return "unknown"
        if call.dosage < call.ploidy:
            return "heterozygous"
        is_haploid = call.ploidy == 1 or (carrier.sex == "male" and self.is_sex_linked(allele))
        return "hemizygous" if is_haploid else "homozygous"

    def get_dosage_range(self, allele: Allele, individual: Individual) -> tuple[int, int]:
        """Return the minimum and maximum dosage that the call allows. A hemizygous call has dosage 2."""
        is_on_y = get_chromosome_code(allele.chromosome) == CHROMOSOME_Y
        if individual.sex == "female" and is_on_y and self.is_sex_linked(allele):
            return 0, 0
        call = allele.calls.get(individual.id)
        if call is None or call.failure:
            return 0, 2
        if not call.dosage:
            return 0, 0
        if not call.ploidy:
            return 1, 2
        return (1, 1) if call.dosage < call.ploidy else (2, 2)

    def infer_origin(self, allele: Allele) -> str:
        """Return father, mother, both, de novo, or unknown followed by what is known."""
        if not self.parents:
            return "unknown"
        roles = self._list_transmitting_roles(allele)
        dosages = dict.fromkeys(roles, (0, 2))
        dosages |= {role: self.get_dosage_range(allele, parent) for role, parent in self.parents.items()}
        carriers = [role for role in roles if dosages[role][0]]
        non_carriers = [role for role in roles if not dosages[role][1]]
        if len(non_carriers) == len(roles):
            return DE_NOVO
        if len(carriers) + len(non_carriers) < len(roles):
            if carriers:
                return f"unknown ({carriers[0]} carries it)"
            return f"unknown (not {non_carriers[0]})" if non_carriers else "unknown"
        if len(roles) == 2 and self.get_zygosity(allele) == "homozygous":
            return f"{carriers[0]}, and de novo or a deletion" if non_carriers else "both"
        # A homozygous parent always transmits the allele.
        sources = carriers if len(carriers) == 1 else [role for role in carriers if dosages[role][0] == 2]
        return sources[0] if len(sources) == 1 else "unknown (both carry it)"

    def infer_gene_zygosity(self, alleles: Sequence[Allele]) -> str:
        """Return the zygosity of a gene with these alleles. Two alleles on one haplotype count as one."""
        zygosities = [self.get_zygosity(allele) for allele in alleles]
        if len(alleles) == 1:
            return zygosities[0]
        if biallelic := next((zygosity for zygosity in BIALLELIC if zygosity in zygosities), None):
            return biallelic
        phases = {self.is_in_cis(*pair) for pair in combinations(alleles[:MAX_PHASED_ALLELES], 2)}
        if False in phases:
            return "compound heterozygous"
        return "heterozygous (in cis)" if phases == {True} else UNPHASED

    def is_in_cis(self, first: Allele, second: Allele) -> bool | None:
        """Whether two heterozygous alleles of the proband are on one haplotype; None if that is unknown."""
        first_site, second_site = ((each.chromosome, each.position, each.ref) for each in (first, second))
        if first.position and first_site == second_site:
            return False
        origins = {self.infer_origin(first), self.infer_origin(second)}
        if origins <= {"father", "mother"}:
            return len(origins) == 1
        first_phase, second_phase = (allele.calls[self.proband.id].phase for allele in (first, second))
        if first_phase and second_phase and first_phase[0] == second_phase[0]:
            return first_phase[1] == second_phase[1]
        return None

    def check_sharing(self, alleles: Sequence[Allele], relative: Individual) -> int:
        """Whether an affected relative has any of `alleles`, or another has all at the proband's dosage."""
        ranges = [self.get_dosage_range(allele, relative) for allele in alleles]
        if relative.affected:
            return max(YES if minimum else MAYBE if maximum else NO for minimum, maximum in ranges)
        proband_ranges = [self.get_dosage_range(allele, self.proband) for allele in alleles]
        return min(
            YES if minimum >= proband_maximum else NO if maximum < proband_minimum else MAYBE
            for (minimum, maximum), (proband_minimum, proband_maximum) in zip(
                ranges, proband_ranges, strict=True
            )
        )

    def allows_dominant(self, allele: Allele) -> bool:
        """Whether every affected relative may carry the allele, and every unaffected one may lack it."""
        for relative in self.relatives:
            minimum, maximum = self.get_dosage_range(allele, relative)
            if (relative.affected and not maximum) or (relative.affected is False and minimum):
                return False
        return True

    def allows_recessive(self, alleles: Sequence[Allele]) -> bool:
        """Whether a biallelic genotype, of one allele or two, may be in just the affected relatives."""
        for relative in self.relatives:
            ranges = [self.get_dosage_range(allele, relative) for allele in alleles]
            minimum, maximum = map(sum, zip(*ranges, strict=True))
            # An affected parent's second allele is not the proband's, and a female carrier may be affected.
            required_dosage = 1 if relative in self.parents.values() or self.is_sex_linked(alleles[0]) else 2
            if (relative.affected and maximum < required_dosage) or (
                relative.affected is False and minimum > 1
            ):
                return False
        return True

    def classify_pairs(self, sharing: np.ndarray, has_known_origins: np.ndarray) -> np.ndarray:
        """Return each pair's index in `SEGREGATION_LABELS`.

        The first axis of `sharing` is the relative, and its values are the minimum of both genes' `check_sharing`.
        """
        segregation = np.int8(MAYBE) + (has_known_origins | (not self.parents))
        if not self.parents and all(relative.affected is None for relative in self.relatives):
            segregation[...] = MAYBE
        for relative, has_both in zip(self.relatives, sharing, strict=True):
            fit = has_both if relative.affected else YES - has_both
            np.minimum(
                segregation, np.maximum(fit, MAYBE) if relative.affected is None else fit, out=segregation
            )
        return segregation

    def explain_pair(self, sharing: Sequence[int], has_known_origins: bool) -> str:
        """Return the reasons why a pair is undetermined or against."""
        roles = {parent.id: f"{role} " for role, parent in self.parents.items() if role != parent.id}
        notes = []
        for relative, has_both in zip(self.relatives, sharing, strict=True):
            label = roles.get(relative.id, "") + relative.id
            if has_both == MAYBE:
                notes.append(f"{label} is not called throughout")
            elif relative.affected and has_both == NO:
                notes.append(f"affected {label} does not carry both genes")
            elif not relative.affected and has_both == YES:
                subject = (
                    f"unaffected {label}" if relative.affected is False else f"{label}, of unknown status,"
                )
                notes.append(f"{subject} has the whole genotype")
        if not notes and self.parents and not has_known_origins:
            return "a variant's origin is unknown"
        return "; ".join(notes)

    def _list_transmitting_roles(self, allele: Allele) -> list[str]:
        code = get_chromosome_code(allele.chromosome)
        if code == MITOCHONDRION:
            return ["mother"]
        if self.is_sex_linked(allele):
            if code == CHROMOSOME_Y:
                return ["father"]
            if self.proband.sex == "male" or self.get_zygosity(allele) == "hemizygous":
                return ["mother"]
        return ["father", "mother"]


def build_families(
    individuals: Mapping[str, Individual],
    samples: Sequence[str],
    proband_ids: Sequence[str],
    build: str | None,
) -> list[Family]:
    """Return a `Family` for each of `proband_ids`, with the relatives who are among `samples`."""
    members_by_family: dict[str, list[Individual]] = {}
    for sample in samples:
        if sample in individuals:
            members_by_family.setdefault(individuals[sample].family_id, []).append(individuals[sample])
    families = []
    for proband in (individuals[proband_id] for proband_id in proband_ids):
        relatives = [member for member in members_by_family[proband.family_id] if member is not proband]
        families.append(Family(proband, relatives, build))
    return families
