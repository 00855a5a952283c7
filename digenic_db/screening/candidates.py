"""The description of one candidate gene of one sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from digenic_db._genomics import CHROMOSOME_Y, get_chromosome_code
from digenic_db._variants import Allele
from digenic_db.screening.genotypes import MANY_VARIANTS
from digenic_db.screening.segregation import Family

VARIANT_COLUMNS = [
    *("sample", "gene", "variant", "transcript", "hgvs", "consequence", "zygosity", "origin", "frequency"),
    *("frequency_source", "depth", "gq", "damage", "damage_source", "rarity", "clinvar"),
]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A gene with qualifying alleles, or an anchor without any."""

    gene: str
    alleles: Sequence[Allele]
    family: Family
    origins: list[str]
    zygosity: str

    @classmethod
    def from_alleles(cls, gene: str, alleles: Sequence[Allele], family: Family) -> Candidate:
        zygosity = family.infer_gene_zygosity(alleles) if alleles else "unknown"
        return cls(gene, alleles, family, list(map(family.infer_origin, alleles)), zygosity)

    @property
    def damage(self) -> float:
        return max((allele.genes[self.gene].damage for allele in self.alleles), default=1.0)

    @property
    def name_in_file(self) -> str:
        return self.alleles[0].genes[self.gene].gene_name if self.alleles else self.gene

    def format_variants(self) -> str:
        """Return the variants as one field."""
        descriptions = []
        for allele in self.alleles:
            effect = allele.genes[self.gene]
            parts = (str(allele), effect.hgvs, effect.consequence, allele.clinvar and f"({allele.clinvar})")
            descriptions.append(" ".join(dict.fromkeys(filter(None, parts))))
        return "; ".join(descriptions)

    def list_cautions(self, is_artefact_prone: bool) -> list[str]:
        """Return the reasons to doubt the calls in this gene."""
        cautions = []
        if len(self.alleles) >= MANY_VARIANTS:
            cautions.append(f"{self.gene} is prone to artefacts ({len(self.alleles)} variants)")
        elif is_artefact_prone:
            cautions.append(f"{self.gene} is prone to artefacts (gene family)")
        sex = self.family.proband.sex
        for allele in filter(self.family.is_sex_linked, self.alleles) if sex else ():
            if sex == "male" and self.family.get_zygosity(allele) == "heterozygous":
                cautions.append(f"{self.gene} has a heterozygous call on a male's X or Y")
            if sex == "female" and get_chromosome_code(allele.chromosome) == CHROMOSOME_Y:
                cautions.append(f"{self.gene} has a call on Y in a female")
        return list(dict.fromkeys(cautions))

    def iter_variant_rows(self) -> Iterator[tuple[object, ...]]:
        """Yield a row of `VARIANT_COLUMNS` for each allele."""
        sample = self.family.proband.id
        for allele, origin in zip(self.alleles, self.origins, strict=True):
            effect, call = allele.genes[self.gene], allele.calls[sample]
            zygosity = self.zygosity if len(self.alleles) == 1 else self.family.get_zygosity(allele)
            yield (
                *(sample, self.gene, str(allele), effect.transcript, effect.hgvs, effect.consequence),
                *(zygosity, origin, allele.frequency, allele.frequency_source.strip()),
                *(call.depth, call.genotype_quality, round(effect.damage, 3), effect.damage_source),
                *(allele.rarity.name.lower(), allele.clinvar),
            )
