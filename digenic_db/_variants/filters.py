"""The thresholds that decide which variants qualify."""

from dataclasses import dataclass
from typing import ClassVar

from digenic_db.errors import InputError


@dataclass(frozen=True)
class Filters:
    """Which variants qualify. A quality threshold applies only where the file has its field.

    Parameters
    ----------
    max_af
        The maximum population allele frequency.
    partner_max_af
        A higher maximum for one of the two genes of a pair.
    min_gq, min_depth
        The minimum genotype quality and read depth of a call.
    min_balance
        The minimum fraction of reads for each allele of a heterozygous call.
    pass_only
        Require that FILTER is PASS or missing.
    mitochondrial
        Include mitochondrial variants.
    prefiltered
        Accept a file without consequences or frequencies, because all its variants are rare and alter a protein.
    af_fields
        The population frequency fields to use, instead of those recognised by name.
    use_clinvar
        Use classifications from ClinVar, from the file and from the lab's own table.
    """

    MAX_PATHOGENIC_AF: ClassVar[float] = 0.05

    max_af: float = 0.01
    partner_max_af: float | None = None
    min_gq: float = 20
    min_depth: float = 10
    min_balance: float = 0.2
    pass_only: bool = True
    mitochondrial: bool = False
    prefiltered: bool = False
    af_fields: tuple[str, ...] = ()
    use_clinvar: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.max_af <= 1:
            raise InputError(f"`max_af` must be between 0 and 1 (1% is 0.01), got {self.max_af}.")
        if not self.max_af <= self.site_max_af <= 1:
            raise InputError(
                f"`partner_max_af` must be between `max_af` ({self.max_af}) and 1, got {self.partner_max_af}."
            )
        if not 0 <= self.min_balance <= 0.5:
            raise InputError(f"`min_balance` must be between 0 and 0.5, got {self.min_balance}.")
        for name in ("min_gq", "min_depth"):
            if not getattr(self, name) >= 0:
                raise InputError(f"`{name}` must be 0 or more, got {getattr(self, name)}.")

    @property
    def site_max_af(self) -> float:
        """The higher of `max_af` and `partner_max_af`, which applies while a file is read."""
        return self.max_af if self.partner_max_af is None else self.partner_max_af
