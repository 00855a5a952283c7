"""The effects that VEP, SnpEff, bcftools csq, Funcotator and ANNOVAR state."""

import functools
import re
import sys
from collections.abc import Collection, Mapping, Sequence

from digenic_db._io import MISSING_VALUES
from digenic_db._variants.consequences import Severity, get_severity, is_coding_biotype
from digenic_db._variants.records import Effect

ANNOVAR_GENE_MODELS = ("refGeneWithVer", "refGene", "ensGene", "knownGene")
MAX_NAME_LENGTH = 60  # bcftools csq writes the whole protein after a frameshift.


def build_effect(
    gene_name: str,
    gene_identifier: str,
    consequence: str,
    biotype: str = "",
    transcript: str = "",
    hgvsc: str = "",
    hgvsp: str = "",
    default_severity: Severity = Severity.HARMLESS,
) -> Effect:
    """Build an effect from an annotation's text. `default_severity` is that of an unrecognised consequence."""
    consequence, severity = _classify(consequence, biotype, default_severity)
    gene_name, gene_identifier, transcript = map(sys.intern, (gene_name, gene_identifier, transcript))
    return Effect(
        gene_name, gene_identifier, consequence, severity, transcript, _tidy_name(hgvsc), _tidy_name(hgvsp)
    )


def parse_vep_entry(fields: Mapping[str, str]) -> Effect:
    get = fields.get
    effect = build_effect(
        get("SYMBOL", ""),
        get("Gene", ""),
        get("Consequence", ""),
        get("BIOTYPE", ""),
        get("Feature", ""),
        get("HGVSc", ""),
        get("HGVSp", ""),
    )
    effect.transcript_priority = 2 if get("MANE_SELECT") or get("MANE") else int(get("CANONICAL") == "YES")
    return effect


def parse_snpeff_entry(entry: str) -> Effect:
    values = entry.split("|", 11) + [""] * 11
    return build_effect(values[3], values[4], values[1], values[7], values[6], values[9], values[10])


def parse_csq_entry(entry: str, position: int, ref: str, alt: str) -> Effect | None:
    """Parse one BCSQ entry. Return None if the change that it names at `position` is another allele's."""
    consequence, gene_name, transcript, biotype, _, protein_change, changes = (entry.split("|") + [""] * 7)[
        :7
    ]
    site_changes = [change for change in changes.split("+") if change.startswith(f"{position}{ref}>")]
    if site_changes and f"{position}{ref}>{alt}" not in site_changes:
        return None
    return build_effect(gene_name, "", consequence.lstrip("*"), biotype, transcript, "", protein_change)


def parse_funcotator_entry(fields: Mapping[str, str]) -> Effect | None:
    """Parse one bracketed group of FUNCOTATION. Return None if it has no fields from GENCODE."""
    gencode = {name.rpartition("_")[2]: text for name, text in fields.items() if name.startswith("Gencode_")}
    if "variantClassification" not in gencode:
        return None
    names = ("hugoSymbol", "variantClassification", "annotationTranscript", "cDnaChange", "proteinChange")
    gene_name, consequence, transcript, hgvsc, hgvsp = (gencode.get(name, "") for name in names)
    return build_effect(gene_name, "", consequence, "", transcript, hgvsc, hgvsp)


def find_annovar_model(names: Collection[str]) -> str | None:
    """Return the preferred gene model among those that ANNOVAR's field names mention."""
    models = [name[5:] for name in names if name.startswith("Func.") and f"Gene.{name[5:]}" in names]
    return next((model for model in (*ANNOVAR_GENE_MODELS, *models) if model in models), None)


def parse_annovar_fields(fields: Mapping[str, str], model: str) -> list[Effect]:
    """Parse ANNOVAR's fields for one allele, which may name several genes."""
    regions, gene_names, exonic_terms, changes = (
        _split_annovar_field(fields.get(f"{prefix}.{model}", ""))
        for prefix in ("Func", "Gene", "ExonicFunc", "AAChange")
    )
    other_regions = [region for region in regions if region.lower() != "exonic"]
    change_by_gene = {parts[0]: parts for change in reversed(changes) if len(parts := change.split(":")) > 2}
    effects = []
    for gene_name in dict.fromkeys(gene_names or [""]):
        is_exonic = other_regions != regions and (gene_name in change_by_gene or not change_by_gene)
        terms = (
            [*exonic_terms, *(other_regions if len(gene_names) == 1 else [])] if is_exonic else other_regions
        )
        _, transcript, _, hgvsc, hgvsp = (change_by_gene.get(gene_name, []) + [""] * 5)[:5]
        effect = build_effect(gene_name, "", "&".join(terms or regions), "", transcript, hgvsc, hgvsp)
        # ANNOVAR writes "unknown" where its transcript has no complete reading frame.
        if is_exonic and get_severity("&".join(exonic_terms)) is None:
            effect.severity = max(effect.severity, Severity.UNKNOWN)
        effects.append(effect)
    return effects


def _split_annovar_field(text: str) -> Sequence[str]:
    parts = (part.strip() for part in re.split(r"\\x3b|[;,]", re.sub(r"\(.*?\)", "", text)))
    return [part for part in parts if part.lower() not in MISSING_VALUES]


@functools.lru_cache(4096)
def _classify(consequence: str, biotype: str, default_severity: Severity) -> tuple[str, Severity]:
    severity = get_severity(consequence)
    severity = default_severity if severity is None else severity
    if severity > Severity.HARMLESS and not is_coding_biotype(biotype):
        return f"{consequence} in a {biotype} transcript", Severity.HARMLESS
    return consequence, severity


def _tidy_name(hgvs: str) -> str:
    if len(hgvs) != 1 and len(hgvs) <= MAX_NAME_LENGTH and ":" not in hgvs and "%" not in hgvs:
        return hgvs
    name = hgvs.rpartition(":")[2].replace("%3D", "=")
    if len(name) > MAX_NAME_LENGTH:
        return name[: MAX_NAME_LENGTH - 3] + "..."
    return "" if name in ("-", ".") else name
