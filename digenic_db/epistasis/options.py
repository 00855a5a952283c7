"""The parameters of `scan`, and the checks on them that need no data."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from digenic_db._io import PathLike
from digenic_db._query import ReleaseReader
from digenic_db.epistasis.methods import DEFAULT_TEST
from digenic_db.epistasis.quality import Quality
from digenic_db.epistasis.sample_tables import Table
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

_MAX_VALUES = {
    **dict.fromkeys(("fdr", "max_p", "min_score", "min_damage"), 1),
    **{"keep": 100, "k": 1000, "top": math.inf, "threads": 1024, "apc_partners": 100_000},
}


@dataclass(frozen=True)
class ScanOptions:
    """See `scan` for each field."""

    sample: PathLike | None
    pheno: Table | None
    pheno_name: str | None
    trait: str | None
    case: str | None
    missing_codes: Sequence[str]
    covar: Table | None
    covar_names: Sequence[str]
    categorical: Sequence[str]
    continuous: Sequence[str]
    quality: Quality | None
    all_chromosomes: bool
    test: str
    kinship: PathLike | None
    by: str
    max_af: float | None
    min_damage: float | None
    prefiltered: bool
    anchors: PathLike | Iterable[str] | None
    pairs: Table | None
    min_score: float | None
    exclude_regions: PathLike | Sequence[PathLike]
    max_snps_per_gene: int | None
    genes: PathLike | Iterable[str] | None
    max_tests: int | None
    exhaustive: bool
    fdr: float | None
    k: int | None
    apc: bool
    apc_partners: int | None
    seed: int
    keep: float | None
    top: int | None
    max_p: float | None
    build: str | None
    window: int
    nearest: bool
    gene_map: Table | None
    human_orthologs: bool
    db: ReleaseReader | PathLike | None
    threads: int | None
    scheduler: str | None
    checkpoint: PathLike | None

    def __post_init__(self) -> None:
        for name, max_value in _MAX_VALUES.items():
            if (value := getattr(self, name)) is not None and not 0 < value <= max_value:
                limit = f" and at most {max_value:,}" if max_value < math.inf else ""
                raise InputError(f"`{name}` must be above 0{limit}, got {value}.")
        if self.seed < 0:
            raise InputError(f"`seed` must be 0 or more, got {self.seed}.")
        if self.by not in ("snp", "gene"):
            raise InputError(f"`by` must be snp or gene, got {self.by!r}.")
        self._check_combinations()
        if self.fdr is not None and not self.uses_filter:
            log.warning("`fdr` selects no SNPs here, because the pairs to test are given.")

    @property
    def by_gene(self) -> bool:
        return self.by == "gene"

    @property
    def uses_filter(self) -> bool:
        """Whether MIDESP's single-SNP filter chooses the anchors."""
        return self.test == "midesp" and not self._list_given("exhaustive", "anchors", "pairs", "min_score")

    @property
    def needs_genes(self) -> bool:
        return self.by_gene or bool(self._list_given("build", "window", "nearest", "gene_map", "min_score"))

    def _check_combinations(self) -> None:
        if self.test == "midesp":
            self._refuse_options(
                "does not apply to midesp, which gives pairs no p-value; use `keep` or `top`", "max_p"
            )
        else:
            self._refuse_options(
                f"applies only to the midesp test, not to {self.test}", "fdr", "k", "apc_partners"
            )
        if self.test != DEFAULT_TEST:
            self._refuse_options(f"applies only to the default test, not to {self.test}", "kinship")
        if self.by_gene:
            self._refuse_options(
                "does not apply if `by` is gene", "window", "nearest", "gene_map", "max_snps_per_gene"
            )
        else:
            self._refuse_options("applies only if `by` is gene", "max_af", "min_damage", "prefiltered")
        if self.exhaustive:
            self._refuse_options("cannot be combined with `exhaustive`", "anchors", "pairs", "min_score")
        if self.pairs is not None:
            self._refuse_options("cannot be combined with `pairs`", "anchors", "min_score")
        if self.min_score is None:
            self._refuse_options(
                "narrows the pairs of `min_score`, so give that too",
                "exclude_regions",
                "max_snps_per_gene",
                "genes",
            )

    def _refuse_options(self, reason: str, *names: str) -> None:
        if given := self._list_given(*names):
            raise InputError(f"`{given[0]}` {reason}.")

    def _list_given(self, *names: str) -> list[str]:
        """The fields of `names` that do not have their default of None, False, 0 or an empty list."""
        values = ((name, getattr(self, name)) for name in names)
        return [
            name
            for name, value in values
            if value is not None and (value if isinstance(value, int | list | tuple) else True)
        ]
