"""Matching a pedigree and a phenopacket to a file's samples, and choosing the probands."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from digenic_db._io import PathLike, format_truncated_list
from digenic_db._variants import Callset
from digenic_db.errors import InputError
from digenic_db.screening.hpo import PatientTerms
from digenic_db.screening.pedigree import SEXES, Individual
from digenic_db.screening.segregation import Family, build_families

log = logging.getLogger(__name__)


def match_pedigree(
    pedigree: Mapping[str, Individual], samples: Sequence[str], ped: PathLike | None
) -> dict[str, Individual]:
    """Check `pedigree` against `samples`. Without a pedigree, every sample is an unrelated, affected individual."""
    if not pedigree:
        return {sample: Individual(sample, sample, affected=True) for sample in samples}
    if pedigree.keys().isdisjoint(samples):
        raise InputError(
            f"No individual of {ped} ({format_truncated_list(pedigree, 4)}) is among the samples "
            f"({format_truncated_list(samples, 4)})."
        )
    parent_ids = {
        parent_id for child in pedigree.values() for parent_id in (child.father_id, child.mother_id)
    }
    for ids, message in (
        (
            parent_ids - {None, *pedigree},
            "Named as a parent but without a row in the pedigree, so unknown: %s.",
        ),
        (pedigree.keys() - set(samples), "In the pedigree but without calls, so unknown: %s."),
        (set(samples) - pedigree.keys(), "Not in the pedigree, so left out: %s."),
    ):
        if ids:
            log.warning(message, format_truncated_list(sorted(map(str, ids))))
    return dict(pedigree)


def select_families(
    callset: Callset,
    individuals: Mapping[str, Individual],
    samples: Sequence[str],
    sex: str | None,
    terms: PatientTerms | None,
) -> list[Family]:
    """Return the family of each of `samples`; by default, of the phenopacket's subject or of everyone affected."""
    available = [sample for sample in callset.samples if sample in individuals]
    if unknown := [sample for sample in samples if sample not in available]:
        raise InputError(f"No sample is named {unknown[0]}. Samples: {format_truncated_list(available)}.")
    proband_ids = list(dict.fromkeys(samples))
    if terms and terms.subject_ids and callset.has_sample_names:
        proband_ids = _match_subject(terms.subject_ids, proband_ids, available)
    proband_ids = proband_ids or [sample for sample in available if individuals[sample].affected]
    if not proband_ids:
        raise InputError("No sample is affected (status 2) in the pedigree. Mark one, or give `samples`.")
    if terms and len(proband_ids) == 1:
        sex = sex or terms.sex
    individuals = _assign_sex(individuals, proband_ids, sex) if sex else individuals
    families = build_families(individuals, callset.samples, proband_ids, callset.build)
    _warn_about_families(callset, families, has_terms=terms is not None)
    return families


def _match_subject(subject_ids: list[str], proband_ids: list[str], available: list[str]) -> list[str]:
    """Return the probands for a phenopacket. `proband_ids` may name the sample of a subject with another id."""
    subject = next((subject_id for subject_id in subject_ids if subject_id in available), None)
    if subject is None and not proband_ids:
        raise InputError(
            f"The phenopacket's subject is {subject_ids[0]!r}, but the samples are "
            f"{format_truncated_list(available, 4)}. If it is the same person, name the sample in `samples`."
        )
    if subject is None:
        log.warning(
            "The phenopacket of %r is used for %s.", subject_ids[0], format_truncated_list(proband_ids)
        )
    elif proband_ids and subject not in proband_ids:
        raise InputError(
            f"The phenopacket's subject is the sample {subject}, but `samples` is {', '.join(proband_ids)}."
        )
    return proband_ids or [str(subject)]


def _assign_sex(
    individuals: Mapping[str, Individual], proband_ids: list[str], sex: str
) -> dict[str, Individual]:
    if sex.lower() not in SEXES:
        raise InputError(f"`sex` must be male or female, got {sex!r}.")
    updated = dict(individuals)
    for proband in (individuals[proband_id] for proband_id in proband_ids):
        if proband.sex not in (None, SEXES[sex.lower()]) and len(proband_ids) == 1:
            raise InputError(f"{proband.id} is {proband.sex} in the pedigree, but is given as {sex}.")
        updated[proband.id] = replace(proband, sex=proband.sex or SEXES[sex.lower()])
    return updated


def _warn_about_families(callset: Callset, families: list[Family], has_terms: bool) -> None:
    without_sex = [family.proband.id for family in families if not family.proband.sex]
    if without_sex and any(map(families[0].is_sex_linked, callset.alleles)):
        log.warning(
            "Sex is not given for %s, so calls on X and Y are read as written.",
            format_truncated_list(without_sex, 3),
        )
    relatives = [relative for family in families for relative in family.relatives]
    if without_status := {relative.id for relative in relatives if relative.affected is None}:
        log.warning(
            "%s: status is not 1 or 2, so they cannot count against a finding.",
            format_truncated_list(sorted(without_status), 4),
        )
    if has_terms and len({family.proband.family_id for family in families}) > 1:
        log.warning(
            "The same HPO terms are used for all %d samples. Give `samples` to pick one.", len(families)
        )
