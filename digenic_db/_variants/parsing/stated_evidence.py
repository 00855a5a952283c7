"""The frequency, score and classification fields of a VCF record or a table row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from digenic_db._variants import classifications, frequencies
from digenic_db._variants.damage import select_score_fields
from digenic_db._variants.records import Allele

type Fields = Mapping[str, str]


@dataclass
class FieldRoles:
    """The names, among those of INFO or of an annotator's entries, that hold each kind of evidence."""

    frequencies: list[str]
    scores: list[str]
    classifications: list[str]
    reviews: list[str]

    @classmethod
    def select(
        cls, names: Sequence[str], af_fields: Sequence[str], generic_names: tuple[str, ...]
    ) -> FieldRoles:
        return cls(
            frequencies.select_frequency_fields(names, af_fields, generic_names),
            select_score_fields(names),
            classifications.select_classification_fields(names),
            classifications.select_review_fields(names),
        )


@dataclass
class StatedEvidence:
    """The text of one allele's evidence fields, collected from several parts of a record or a table row."""

    frequencies: list[tuple[str, str]] = field(default_factory=list)
    classification: str = ""
    review: str = ""

    def collect(self, fields: Fields, roles: FieldRoles) -> None:
        self.frequencies += [(name, text) for name in roles.frequencies if (text := fields.get(name))]
        for name in roles.classifications:
            self.classification += "&" + fields.get(name, "")
        for name in roles.reviews:
            self.review = self.review or fields.get(name, "")

    def apply(self, allele: Allele, spellings: tuple[str, ...]) -> None:
        allele.frequency, allele.frequency_source = frequencies.find_max_frequency(
            self.frequencies, spellings
        )
        if self.classification and (
            classification := classifications.parse_classification(self.classification)
        ):
            allele.clinvar, allele.clinvar_source = classification, "file"
            allele.clinvar_stars = classifications.parse_stars(self.review)

    def list_invalid_fields(self) -> list[str]:
        return [name for name, text in self.frequencies if frequencies.INVALID_FIELD in text]
