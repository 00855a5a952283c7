"""The records that every reader returns: alleles, their effects on genes, and the samples' calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from types import MappingProxyType
from typing import Any

import numpy as np

from digenic_db._variants.calls import Call, CallTable
from digenic_db._variants.classifications import PATHOGENIC_CLASSES
from digenic_db._variants.consequences import Severity
from digenic_db._variants.filters import Filters

EMPTY_MAPPING: Mapping[str, Any] = MappingProxyType({})


class Rarity(IntEnum):
    """A grade of population frequency. From `COMMON` upwards, a higher value is rarer."""

    UNKNOWN = 0  # Neither the file nor the reference data has any frequency source.
    COMMON = 1  # Above 1%.
    UNCOMMON = 2  # From 0.02% to 1%, or in a list of observed alleles that has no values.
    RARE = 3  # Observed, below 0.02%.
    ABSENT = 4  # In none of the frequency sources.


@dataclass(slots=True)
class Effect:
    """The effect of an allele on one transcript. A predictor's score is None where the file has none."""

    gene_name: str  # As the annotation spells it.
    gene_identifier: str
    consequence: str
    severity: Severity
    transcript: str = ""
    hgvsc: str = ""  # Without the transcript: c.76A>T.
    hgvsp: str = ""
    transcript_priority: int = 0  # 2 for MANE, 1 for canonical.
    score_fields: Mapping[str, str] = EMPTY_MAPPING  # The predictors' fields, as text.
    spliceai: float | None = None  # The largest of the four delta scores.
    revel: float | None = None
    alphamissense: float | None = None
    cadd: float | None = None  # PHRED-scaled.
    damage: float = 0.0  # From 0.05 to 1, by predictor or consequence. It never uses ClinVar or frequency.
    damage_source: str = ""

    @property
    def hgvs(self) -> str:
        return f"{self.hgvsc} {self.hgvsp}".strip()


@dataclass(slots=True)
class Allele:
    """One alternate allele. Where a table has no position, `position` is 0 and `label` identifies it."""

    chromosome: str
    position: int
    ref: str
    alt: str
    effects: Sequence[Effect] = ()  # Used while reading, and emptied when `genes` is filled.
    score_fields: Mapping[str, str] = (
        EMPTY_MAPPING  # Likewise: predictors' fields that apply to every effect.
    )
    frequency: float | None = None
    frequency_source: str = ""
    rarity: Rarity = Rarity.UNKNOWN
    # pathogenic, likely pathogenic, conflicting, uncertain, likely benign, benign, or empty.
    clinvar: str = ""
    clinvar_stars: int | None = None
    clinvar_source: str = ""
    end: int = 0  # The last position of a structural variant; otherwise 0.
    label: str = ""
    calls: Mapping[str, Call] = EMPTY_MAPPING  # By sample: the carriers and their relatives.
    drop_reason: str = ""  # Set if the allele failed a site filter and is returned only for a traced gene.
    on_keep_list: bool = False
    genes: dict[str, Effect] = field(default_factory=dict)  # The most severe effect, by approved symbol.

    def __str__(self) -> str:
        if not self.position:
            return self.label
        span = f"{self.chromosome}:{self.position}" + (f"-{self.end}" if self.end else "")
        if self.alt.startswith("<"):
            return f"{span} {self.alt}"
        return f"{span} {self.ref}>{self.alt}" if self.alt else span

    @property
    def is_pathogenic(self) -> bool:
        """Whether ClinVar or the lab classifies the allele as pathogenic or likely pathogenic."""
        return self.clinvar in PATHOGENIC_CLASSES

    def passes_frequency(self, max_af: float) -> bool:
        """Whether the frequency is at most `max_af`, or the allele is exempt from that filter."""
        limit = max(max_af, Filters.MAX_PATHOGENIC_AF) if self.is_pathogenic else max_af
        return self.on_keep_list or (self.frequency or 0) <= limit


@dataclass
class Callset:
    """The alleles that passed the site filters, each once, with their calls."""

    samples: list[str]
    alleles: list[Allele]
    calls: CallTable  # The same calls as `Allele.calls`, in columns.
    filters: Filters
    build: str | None = None
    annotation: str = ""
    frequency_fields: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)  # What remained after each site filter.
    # The number of input rows by outcome: "kept", or the reason for dropping. They sum to the row count.
    row_outcomes: dict[str, int] = field(default_factory=dict)
    reference_versions: dict[str, str] = field(default_factory=dict)  # The reference datasets used.
    has_sample_names: bool = True  # False if the file names no sample, so that one is named after it.
    # With `count_uncalled`, by gene id and sample: the number of the gene's qualifying, carried alleles at which
    # the sample has no genotype or no reads, or fails a quality filter.
    uncalled_counts: np.ndarray | None = None
