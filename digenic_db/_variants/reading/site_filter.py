"""The filters that apply to an allele whoever carries it, after the reference data has filled in its gaps."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._genomics import IntervalSet
from digenic_db._variants.allele_batch import AlleleBatch
from digenic_db._variants.annotation.reference import Evidence
from digenic_db._variants.classifications import CLASSIFICATIONS
from digenic_db._variants.consequences import Severity
from digenic_db._variants.damage import assign_damage_scores, parse_predictor_scores
from digenic_db._variants.filters import Filters
from digenic_db._variants.frequencies import grade_rarity
from digenic_db._variants.gene_calls import get_qualifying_effects, is_excluded_mitochondrial
from digenic_db._variants.reading.batch_records import build_alleles, group_effects
from digenic_db._variants.reading.file_context import FileContext
from digenic_db._variants.reading.gene_assignment import GeneAssigner
from digenic_db._variants.reading.outcomes import Outcome
from digenic_db._variants.reading.site_lists import InHouseFrequencies, KeepList
from digenic_db._variants.records import EMPTY_MAPPING, Allele, Effect


@dataclass
class SiteFilter:
    """Applies the consequence and frequency filters, and counts what passes."""

    filters: Filters
    genes: GeneAssigner
    keep_list: KeepList | None = None
    in_house: InHouseFrequencies | None = None
    traced_names: set[str] = field(
        default_factory=set
    )  # In upper case. Their alleles are returned even if dropped.
    counts: Counter[str] = field(default_factory=Counter)

    def list_exempt_sites(self, context: FileContext) -> list[IntervalSet]:
        """Return the positions at which an allele may qualify whatever its consequence."""
        sites = [self.keep_list.sites] if self.keep_list else []
        return [*sites, context.reference.pathogenic_sites] if context.reference else sites

    def find_exempt(self, batch: AlleleBatch, context: FileContext) -> np.ndarray:
        """Return a mask of the alleles that are on the keep-list, or pathogenic by the reference data."""
        evidence, on_keep_list = self._look_up(batch, context)
        return on_keep_list | evidence.is_pathogenic if evidence else on_keep_list

    def apply(
        self,
        batch: AlleleBatch,
        stated_alleles: Sequence[Allele] | None,
        is_variant: np.ndarray,
        context: FileContext,
    ) -> tuple[np.ndarray, dict[int, Allele]]:
        """Return each allele's `Outcome`, and by index the alleles to keep, with their genes and damage.

        `stated_alleles` hold what the file says of each allele, and may be None if it says nothing.
        """
        evidence, on_keep_list = self._look_up(batch, context)
        effects_by_index = self._predict_effects(
            batch, stated_alleles, is_variant, on_keep_list, evidence, context
        )
        is_predicted = not context.is_annotated and not context.maps_by_position
        indices = list(effects_by_index) if is_predicted else np.flatnonzero(is_variant).tolist()
        alleles = (
            [stated_alleles[index] for index in indices] if stated_alleles else build_alleles(batch, indices)
        )
        for index, allele in zip(indices, alleles, strict=True):
            allele.effects = effects_by_index.get(index, allele.effects)
        for position in np.flatnonzero(on_keep_list[indices]):
            alleles[position].on_keep_list = True
        if context.maps_by_position and context.build:
            self.genes.map_by_position(alleles, context.build)
        self._fill_evidence(batch, indices, alleles, evidence, context)

        outcomes = np.where(is_variant, Outcome.HARMLESS, Outcome.NO_ALLELE).astype(np.int8)
        outcomes[indices] = [self._filter_allele(allele, context) for allele in alleles]
        retained = {
            index: allele
            for index, allele in zip(indices, alleles, strict=True)
            if not allele.drop_reason or (self.traced_names and self._is_traced(allele))
        }
        self.counts["unknown effect"] += sum(
            _has_unknown_effect(effects)
            for index, effects in effects_by_index.items()
            if outcomes[index] == Outcome.KEPT
        )
        self._finish_alleles(retained, outcomes)
        return outcomes, retained

    def _look_up(self, batch: AlleleBatch, context: FileContext) -> tuple[Evidence | None, np.ndarray]:
        """Return the reference data's evidence, and a mask of the alleles on the keep-list."""
        if reference := context.reference:
            batch.align_indels(reference.sequence)
        on_keep_list = self.keep_list.contains(batch) if self.keep_list else np.zeros(len(batch), bool)
        return reference.look_up(batch) if reference else None, on_keep_list

    def _predict_effects(
        self,
        batch: AlleleBatch,
        stated_alleles: Sequence[Allele] | None,
        is_variant: np.ndarray,
        on_keep_list: np.ndarray,
        evidence: Evidence | None,
        context: FileContext,
    ) -> dict[int, list[Effect]]:
        """Annotate the alleles that the file does not. In a raw file, those that cannot qualify are omitted."""
        annotator = context.reference.annotator if context.reference else None
        if not annotator or not evidence or context.maps_by_position:
            return {}
        is_selected, is_exempt = is_variant.copy(), on_keep_list | evidence.is_pathogenic
        if stated_alleles:
            is_selected &= [
                not (context.is_annotated and _has_annotation(allele)) for allele in stated_alleles
            ]
            for index in np.flatnonzero(is_selected).tolist():
                is_exempt[index] |= _is_exempt_by_file(stated_alleles[index])
        if not is_selected.any():
            return {}
        effects = annotator.annotate(batch, is_selected, is_exempt, evidence.listed_terms)
        transcripts = annotator.transcripts
        if not context.is_annotated:
            is_needed = (effects.severities > Severity.HARMLESS) | is_exempt[effects.allele_indices]
            for names in (transcripts.gene_names, transcripts.gene_identifiers) if self.traced_names else ():
                is_traced = np.asarray(pc.is_in(pc.ascii_upper(names), pa.array(sorted(self.traced_names))))
                is_needed |= is_traced[effects.transcript_indices]
            effects = effects.take(
                np.flatnonzero(np.isin(effects.allele_indices, effects.allele_indices[is_needed]))
            )
        return group_effects(effects, transcripts.table)

    def _fill_evidence(
        self,
        batch: AlleleBatch,
        indices: list[int],
        alleles: list[Allele],
        evidence: Evidence | None,
        context: FileContext,
    ) -> None:
        """Add frequencies and classifications. The file's own win, except over a higher in-house frequency."""
        if not self.filters.use_clinvar:
            for allele in alleles:
                allele.clinvar, allele.clinvar_stars, allele.clinvar_source = "", None, ""
        has_source = context.has_frequencies or bool(
            context.reference and context.reference.frequency_indexes
        )
        is_observed = [False] * len(alleles)
        if evidence:
            is_observed = (evidence.frequency_sources[indices] > 0).tolist()
            self._copy_evidence(evidence, indices, alleles)
        if self.in_house:
            for allele, frequency in zip(
                alleles, self.in_house.look_up(batch)[indices].tolist(), strict=True
            ):
                if frequency > (allele.frequency or 0):
                    allele.frequency, allele.frequency_source = frequency, "in-house"
        for allele, is_listed in zip(alleles, is_observed, strict=True):
            allele.rarity = grade_rarity(allele.frequency, is_listed, has_source)

    def _copy_evidence(self, evidence: Evidence, indices: list[int], alleles: list[Allele]) -> None:
        frequencies, sources = (
            evidence.frequencies[indices].tolist(),
            evidence.frequency_sources[indices].tolist(),
        )
        for allele, frequency, source in zip(alleles, frequencies, sources, strict=True):
            if (
                source
                and allele.frequency is None
                and not math.isnan(frequency)
                and not self.filters.prefiltered
            ):
                allele.frequency, allele.frequency_source = frequency, evidence.source_names[source]
        for position in np.flatnonzero(evidence.classifications[indices]).tolist():
            allele, index = alleles[position], indices[position]
            if not allele.clinvar or evidence.is_lab_classification[index]:
                allele.clinvar = CLASSIFICATIONS[evidence.classifications[index]]
                allele.clinvar_stars = int(evidence.stars[index]) if evidence.stars[index] >= 0 else None
                allele.clinvar_source = evidence.source_names[evidence.classification_sources[index]]

    def _filter_allele(self, allele: Allele, context: FileContext) -> Outcome:
        """Set `drop_reason` if the allele fails a filter."""
        qualifies = allele.on_keep_list or allele.is_pathogenic
        for effect in allele.effects:
            if allele.score_fields:
                effect.score_fields = {**allele.score_fields, **effect.score_fields}
            if effect.score_fields:
                parse_predictor_scores(effect)
            qualifies = qualifies or effect.severity > Severity.HARMLESS
        allele.score_fields = EMPTY_MAPPING
        if not qualifies:
            allele.drop_reason = "its consequence does not qualify"
            if allele.effects:
                return Outcome.HARMLESS
            return Outcome.UNSCORED_GENE if context.maps_by_position else Outcome.NOT_ANNOTATED
        self.counts["consequence"] += 1
        if not allele.passes_frequency(self.filters.site_max_af):
            limit = max(self.filters.site_max_af, Filters.MAX_PATHOGENIC_AF * allele.is_pathogenic)
            allele.drop_reason = f"{allele.frequency_source} {allele.frequency:g} is above {limit:g}"
            return Outcome.TOO_FREQUENT
        self.counts["frequency"] += 1
        self.counts["no frequency"] += allele.frequency is None
        return Outcome.KEPT

    def _is_traced(self, allele: Allele) -> bool:
        names = (
            name
            for effect in allele.effects
            for name in (effect.gene_name, effect.gene_identifier.partition(".")[0])
        )
        return any(name.upper() in self.traced_names for name in names)

    def _finish_alleles(self, retained: dict[int, Allele], outcomes: np.ndarray) -> None:
        self.genes.assign_genes(list(retained.values()))
        assign_damage_scores([effect for allele in retained.values() for effect in allele.genes.values()])
        for index, allele in retained.items():
            if allele.drop_reason:
                continue
            if is_excluded_mitochondrial(allele, self.filters):
                outcomes[index] = Outcome.MITOCHONDRIAL
            elif not get_qualifying_effects(allele):
                outcomes[index] = Outcome.UNSCORED_GENE


def _has_annotation(allele: Allele) -> bool:
    """Whether the file states an effect. A table's row may name neither a gene nor a consequence."""
    effect = allele.effects[0] if allele.effects else None
    return bool(effect and (effect.consequence or effect.gene_name or effect.gene_identifier))


def _is_exempt_by_file(allele: Allele) -> bool:
    """Whether the file's own classification or SpliceAI score makes an allele qualify wherever it lies."""
    effect = Effect("", "", "", Severity.HARMLESS, score_fields=allele.score_fields)
    parse_predictor_scores(effect)
    return allele.is_pathogenic or effect.severity > Severity.HARMLESS


def _has_unknown_effect(effects: Sequence[Effect]) -> bool:
    """Whether the most severe effect is a coding substitution whose codon is unknown."""
    effect = max(effects, key=lambda effect: effect.severity)
    return effect.severity == Severity.UNKNOWN and bool(effect.hgvsc)
