"""Assigning each allele's effects to the release's genes."""

import logging
import re
from collections.abc import Iterable, Sequence

from digenic_db._genomics import get_chromosome_code, get_chromosome_codes
from digenic_db._io import format_truncated_list
from digenic_db._query import ReleaseReader, Resolution, find_overlapping_genes
from digenic_db._variants.consequences import Severity
from digenic_db._variants.records import Allele, Effect

log = logging.getLogger(__name__)

MAX_SMALL_QUERIES = 5


class GeneAssigner:
    """Resolves gene names, each once, and collects those of qualifying effects that have no scores."""

    def __init__(self, db: ReleaseReader) -> None:
        self.db = db
        self.unscored_names: set[str] = set()
        self._resolutions: dict[str, Resolution] = {}
        self._query_count = 0

    def add_names(self, names: Iterable[str]) -> None:
        if new_names := set(names) - self._resolutions.keys():
            self._query_count += 1
            if (
                self._query_count == MAX_SMALL_QUERIES
            ):  # A large file would otherwise cost a query for each block.
                new_names.update(self.db.genes[["symbol", "hgnc_id", "ensembl_id"]].stack().dropna())
            self._resolutions |= self.db.resolve_all(new_names)

    def get_resolution(self, gene_name: str, gene_identifier: str) -> Resolution:
        """Return the resolution of a gene's identifier or, if that is not known, of its name."""
        resolution = self._resolutions[gene_identifier]
        return self._resolutions[gene_name] if resolution.kind in ("unknown", "empty") else resolution

    def assign_genes(self, alleles: Sequence[Allele]) -> None:
        """Move each allele's most severe effect in each scored gene from `effects` to `genes`."""
        effects = [effect for allele in alleles for effect in allele.effects]
        self.add_names(name for effect in effects for name in (effect.gene_name, effect.gene_identifier))
        for allele in alleles:
            for effect in allele.effects:
                resolution = self.get_resolution(effect.gene_name, effect.gene_identifier)
                if gene := resolution.gene or self._resolve_by_chromosome(resolution, allele):
                    other = allele.genes.setdefault(gene, effect)
                    if other is not effect and _get_rank(effect) > _get_rank(other):
                        allele.genes[gene] = effect
                elif effect.severity > Severity.HARMLESS and not allele.drop_reason:
                    name = effect.gene_name or effect.gene_identifier
                    self.unscored_names.add(resolution.note if "ambiguous" in resolution.kind else name)
            allele.effects = ()
        self.unscored_names.discard("")

    def map_by_position(self, alleles: Sequence[Allele], build: str) -> None:
        """Replace each allele's effects by one of unknown consequence in each gene that it lies in."""
        chromosomes, positions = (
            [allele.chromosome for allele in alleles],
            [allele.position for allele in alleles],
        )
        indices, gene_ids = find_overlapping_genes(self.db, chromosomes, positions, build)
        templates = [max(allele.effects, key=_get_rank, default=None) for allele in alleles]
        for allele in alleles:
            allele.effects = ()
        for index, symbol in zip(
            indices.tolist(), self.db.genes["symbol"].iloc[gene_ids].tolist(), strict=True
        ):
            template = templates[index] or Effect("", "", "", Severity.UNKNOWN)
            effect = Effect(
                symbol, "", template.consequence, template.severity, score_fields=template.score_fields
            )
            alleles[index].effects = (*alleles[index].effects, effect)

    def warn_of_unscored_genes(self) -> None:
        if self.unscored_names:
            names = sorted(self.unscored_names, key=lambda name: (" " not in name, name))
            log.warning(
                "%d genes have no scores and are left out: %s.", len(names), format_truncated_list(names, 8)
            )

    def _resolve_by_chromosome(self, resolution: Resolution, allele: Allele) -> str | None:
        """Return the one meaning of an ambiguous name, such as 1-Mar, that lies on the allele's chromosome."""
        if "ambiguous" not in resolution.kind or (code := get_chromosome_code(allele.chromosome)) < 0:
            return None
        genes = self.db.genes[self.db.genes["symbol"].isin(re.findall(r"[\w.-]+", resolution.detail or ""))]
        symbols = genes["symbol"][get_chromosome_codes(genes["chromosome_grch38"]) == code]
        return symbols.iloc[0] if len(symbols) == 1 else None


def _get_rank(effect: Effect) -> tuple[int, int, bool]:
    return effect.severity, effect.transcript_priority, bool(effect.score_fields)
