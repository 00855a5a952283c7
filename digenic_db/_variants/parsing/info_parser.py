"""The effects, frequency, scores and classification that a VCF's INFO states for each allele."""

import re
from collections.abc import Mapping, Sequence

from digenic_db._variants import classifications, frequencies
from digenic_db._variants.consequences import QUALIFYING_PATTERN
from digenic_db._variants.parsing import effects
from digenic_db._variants.parsing.allele_matching import (
    WrittenAllele,
    find_allele_index,
    get_allele_value,
    list_spellings,
    match_entries,
)
from digenic_db._variants.parsing.stated_evidence import FieldRoles, Fields, StatedEvidence
from digenic_db._variants.predictors import get_predictor
from digenic_db._variants.records import Allele, Effect
from digenic_db._variants.vcf.reader import InfoDefinition

MIN_SAMPLES_FOR_COHORT_AF = 100
# A field matches this if it holds a number from 0.2 to 1.
_HIGH_SCORE_PATTERN = r"(?:\.[2-9]|\b1\b|[eE]-01)"
_COMPOUND_CSQ_ENTRY = re.compile(r"[^=,;]+\|[^|,;]+\+\d[^|,;]+")


class InfoParser:
    """Parses the INFO of one file. The first annotator that has entries for an allele gives its effects."""

    def __init__(
        self, definitions: Mapping[str, InfoDefinition], sample_count: int, af_fields: Sequence[str]
    ) -> None:
        self.definitions = definitions
        # VEP's tag is CSQ unless the user renamed it.
        vep_tags = [
            tag for tag, (_, text) in definitions.items() if re.search(r"Format: .*\bConsequence\b", text)
        ]
        self.vep_tag = next((tag for tag in vep_tags if tag != "BCSQ"), "")
        self.vep_names = self._list_entry_names(self.vep_tag, "Format: ")
        self.funcotator_names = self._list_entry_names("FUNCOTATION", "fields are: ")
        self.annovar_model = effects.find_annovar_model(definitions)
        has_funcotator_terms = any(name.endswith("_variantClassification") for name in self.funcotator_names)
        tag_by_annotator = {
            "VEP": self.vep_tag,
            "SnpEff": "ANN" if self.vep_tag != "ANN" else "",
            "bcftools csq": "BCSQ",
            "ANNOVAR": f"Func.{self.annovar_model}",
            "Funcotator": "FUNCOTATION" if has_funcotator_terms else "",
        }
        self.tag_by_annotator = {name: tag for name, tag in tag_by_annotator.items() if tag in definitions}

        # INFO/AF is the caller's own, and Mutect2's POPAF is a logarithm with a default for absent alleles.
        tags = [tag for tag in definitions if tag != "AF" or sample_count >= MIN_SAMPLES_FOR_COHORT_AF]
        self.info_roles = FieldRoles.select([tag for tag in tags if tag != "POPAF"], af_fields, ())
        self.annovar_roles = FieldRoles.select(list(definitions), af_fields, ("af",))
        self.vep_roles = FieldRoles.select(self.vep_names, af_fields, ("af",))
        self.funcotator_roles = FieldRoles.select(self.funcotator_names, af_fields, ())
        self.frequency_fields = [
            name
            for roles in (self.info_roles, self.vep_roles, self.funcotator_roles)
            for name in roles.frequencies
        ]
        self.invalid_fields: set[str] = set()
        self.ambiguous_sites: list[str] = []
        self._compound_entries: dict[tuple[str, int], list[str]] = {}

    def build_candidate_pattern(self, use_clinvar: bool) -> str:
        """Return an RE2 pattern that INFO matches whenever `parse` could make one of its alleles qualify."""
        patterns = [QUALIFYING_PATTERN]
        if "bcftools csq" in self.tag_by_annotator:
            patterns.append(r"BCSQ=(?:[^;]*,)?@")
        if self.annovar_model:
            patterns.append(rf"Func\.{re.escape(self.annovar_model)}=[^;]*(?i:exonic)")
        all_roles = (self.info_roles, self.vep_roles, self.funcotator_roles)
        if use_clinvar and any(roles.classifications for roles in all_roles):
            patterns.append(classifications.PATHOGENIC_PATTERN)
        for tag in self.info_roles.scores:
            if get_predictor(tag) == "spliceai":
                patterns.append(f"{re.escape(tag)}=[^;]*{_HIGH_SCORE_PATTERN}")
        for index, name in enumerate(self.vep_names):
            if get_predictor(name) == "spliceai":
                patterns.append(
                    rf"(?:{re.escape(self.vep_tag)}=|,)(?:[^|,]*\|){{{index}}}[^|,]*{_HIGH_SCORE_PATTERN}"
                )
        return "|".join(patterns)

    def build_annotated_pattern(self) -> str:
        """Return an RE2 pattern that INFO matches if it has a tag of one of the file's annotators."""
        return "(?:^|;)(?:{})=".format("|".join(map(re.escape, self.tag_by_annotator.values())))

    def remember_compound_entries(self, chromosome: str, position: int, info: str) -> None:
        """Keep the BCSQ entries of several records' joint effect, to which the others point with @POSITION."""
        if "+" in info and re.search(r"[A-Z]\+\d", info):
            self._compound_entries[chromosome, position] = _COMPOUND_CSQ_ENTRY.findall(info)

    def parse(self, info: str, written: WrittenAllele, allele: Allele) -> None:
        """Set the effects, frequency and classification of `allele`."""
        tags, annovar_fields = self._split_info(info, written)
        evidence = StatedEvidence()
        allele_tags = self._get_allele_tags(tags, written)
        evidence.collect(allele_tags, self.info_roles)
        if annovar_fields is not tags:
            evidence.collect(annovar_fields, self.annovar_roles)
        funcotator_effects = self._parse_funcotator(tags, written, evidence) if self.funcotator_names else []
        allele.effects = (
            self._parse_vep(tags, written, evidence)
            or self._parse_snpeff(tags, written)
            or self._parse_csq(tags, written)
            or self._parse_annovar(annovar_fields)
            or funcotator_effects
        )
        evidence.apply(allele, list_spellings(written.ref, written.alt))
        if allele.frequency is None:
            self.invalid_fields.update(evidence.list_invalid_fields())
        if self.info_roles.scores:
            sources = {**allele_tags, **(annovar_fields if annovar_fields is not tags else {})}
            allele.score_fields = {name: sources[name] for name in self.info_roles.scores if name in sources}

    def _list_entry_names(self, tag: str, marker: str) -> list[str]:
        description = self.definitions[tag].description if tag in self.definitions else ""
        return (
            [name.strip(" '") for name in description.partition(marker)[2].split("|")]
            if marker in description
            else []
        )

    def _split_info(self, info: str, written: WrittenAllele) -> tuple[Fields, Fields]:
        """Return the record's own tags, and ANNOVAR's, which it appends in a block for each allele."""
        own_text, *blocks = info.split("ANNOVAR_DATE=")
        tags = _parse_tags(own_text)
        if not blocks:
            return tags, tags if written.alt_count == 1 else {}
        if "ALLELE_END" in blocks[-1]:
            tags |= _parse_tags(blocks[-1].rpartition("ALLELE_END")[2])
        index = find_allele_index(written, len(blocks))
        pairs = [] if index is None else [item.partition("=")[::2] for item in blocks[index].split(";")]
        # Two databases may write the same tag, such as AF for gnomAD's exomes and for its genomes.
        annovar_fields: dict[str, str] = {}
        for name, text in pairs:
            annovar_fields[name] = f"{annovar_fields[name]}&{text}" if name in annovar_fields else text
        return tags, annovar_fields

    def _get_allele_tags(self, tags: Fields, written: WrittenAllele) -> Fields:
        roles, allele_tags = self.info_roles, {}
        for tag in (*roles.frequencies, *roles.scores):
            if (text := tags.get(tag)) is None:
                continue
            if (
                ("," not in text and written.alt_count == 1)
                or frequencies.lists_reference_first(tag)
                or tag == "SpliceAI"
            ):
                allele_tags[tag] = text
            else:
                allele_tags[tag] = get_allele_value(text, written, self.definitions[tag].number == "R")
        if "SpliceAI" in allele_tags:
            entries = allele_tags["SpliceAI"].split(",")
            own_entries = [entry for entry in entries if entry.startswith(f"{written.alt}|")]
            is_alone = (
                written.site_alt_count == 1 and len({entry.partition("|")[0] for entry in entries}) == 1
            )
            allele_tags["SpliceAI"] = ",".join(entries if is_alone else own_entries)
        for tag in (*roles.classifications, *roles.reviews):
            if tag in tags:
                is_per_allele = self.definitions[tag].number == "A" or written.alt_count > 1
                allele_tags[tag] = get_allele_value(tags[tag], written, False) if is_per_allele else tags[tag]
        return allele_tags

    def _parse_vep(self, tags: Fields, written: WrittenAllele, evidence: StatedEvidence) -> list[Effect]:
        if not self.vep_tag or self.vep_tag not in tags:
            return []
        rows = [
            dict(zip(self.vep_names, entry.split("|"), strict=False))
            for entry in tags[self.vep_tag].split(",")
        ]
        allele_numbers = {row.get("ALLELE_NUM", "") for row in rows}
        if allele_numbers != {""} and (
            written.alt_count > 1 or len(allele_numbers) == written.site_alt_count > 1
        ):
            number = written.number if written.alt_count > 1 else written.site_number
            rows = [row for row in rows if row.get("ALLELE_NUM") == str(number)]
        elif "Allele" in self.vep_names:
            names, terms = ([row.get(name, "") for row in rows] for name in ("Allele", "Consequence"))
            rows = [rows[index] for index in self._match_entries(written, names, terms, may_be_trimmed=True)]
        elif written.alt_count > 1:
            self._note_ambiguity(written)
        for row in self._select_rarest_allele(rows, written):
            evidence.collect(row, self.vep_roles)
        vep_effects = []
        for row in rows:
            vep_effects.append(effects.parse_vep_entry(row))
            if self.vep_roles.scores:
                vep_effects[-1].score_fields = {
                    name: row[name] for name in self.vep_roles.scores if row.get(name)
                }
        return vep_effects

    def _select_rarest_allele(self, rows: Sequence[Fields], written: WrittenAllele) -> Sequence[Fields]:
        """Of entries that may be several alleles', return the rarest allele's, so that no rare allele is lost."""
        names = dict.fromkeys(row.get("Allele") for row in rows)
        if len(names) < 2:
            return rows

        def get_frequency(group: Sequence[Fields]) -> float:
            fields = [(name, row.get(name, "")) for row in group for name in self.vep_roles.frequencies]
            return frequencies.find_max_frequency(fields, list_spellings(written.ref, written.alt))[0] or 0

        return min(([row for row in rows if row.get("Allele") == name] for name in names), key=get_frequency)

    def _parse_snpeff(self, tags: Fields, written: WrittenAllele) -> list[Effect]:
        if "ANN" not in tags or self.vep_tag == "ANN":
            return []
        entries = tags["ANN"].split(",")
        names = [entry.partition("|")[0] for entry in entries]
        if names.count(written.alt) < len(names):
            terms = [entry.partition("|")[2].partition("|")[0] for entry in entries]
            entries = [
                entries[index] for index in self._match_entries(written, names, terms, may_be_trimmed=False)
            ]
        return [effects.parse_snpeff_entry(entry) for entry in entries]

    def _parse_csq(self, tags: Fields, written: WrittenAllele) -> list[Effect]:
        if "BCSQ" not in tags:
            return []
        entries = []
        for entry in tags["BCSQ"].split(","):
            if entry.startswith("@"):
                targets = self._compound_entries.get((written.chromosome, int(entry[1:])), [])
                entries += [target for target in targets if f"{written.position}{written.ref}>" in target]
            else:
                entries.append(entry)
        parsed = (
            effects.parse_csq_entry(entry, written.position, written.ref, written.alt) for entry in entries
        )
        return [effect for effect in parsed if effect] or [effects.build_effect("", "", "none stated")]

    def _parse_annovar(self, fields: Fields) -> list[Effect]:
        if self.annovar_model and f"Func.{self.annovar_model}" in fields:
            return effects.parse_annovar_fields(fields, self.annovar_model)
        return []

    def _parse_funcotator(
        self, tags: Fields, written: WrittenAllele, evidence: StatedEvidence
    ) -> list[Effect]:
        """Parse FUNCOTATION, which has `[fields]#[fields]`, a group for each transcript, for each allele."""
        groups = re.findall(
            r"\[(.*?)\](?:#|&|$)", get_allele_value(tags.get("FUNCOTATION", ""), written, False)
        )
        rows = [dict(zip(self.funcotator_names, group.split("|"), strict=False)) for group in groups]
        for row in rows:
            evidence.collect(row, self.funcotator_roles)
        return [effect for row in rows if (effect := effects.parse_funcotator_entry(row))]

    def _match_entries(
        self, written: WrittenAllele, names: list[str], terms: list[str], may_be_trimmed: bool
    ) -> list[int]:
        indices, is_certain = match_entries(written, names, terms, may_be_trimmed)
        if not is_certain:
            self._note_ambiguity(written)
        return indices

    def _note_ambiguity(self, written: WrittenAllele) -> None:
        self.ambiguous_sites.append(f"{written.chromosome}:{written.position}")


def _parse_tags(text: str) -> dict[str, str]:
    return {(parts := item.partition("="))[0]: parts[2] for item in text.split(";")}
