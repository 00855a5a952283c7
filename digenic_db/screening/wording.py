"""A verdict in plain sentences, with the test that would settle it."""

from dataclasses import dataclass

from digenic_db._storage import HIGH_SCORE
from digenic_db.screening.analysis import NO_FINDING, ONE_GENE
from digenic_db.screening.candidates import Candidate
from digenic_db.screening.segregation import BIALLELIC, DE_NOVO, UNPHASED, Family

TRUE_DIGENIC, MODIFIER, DUAL_DIAGNOSIS = "true digenic", "modifier", "dual diagnosis"


@dataclass(frozen=True)
class Finding:
    """Everything that the sentences state."""

    verdict: str
    p_value: float
    candidates: list[Candidate]
    diseases: list[str]
    inheritance: str
    combination: str
    sufficient_genes: list[str]  # Those of `candidates` that are significant alone.
    modifiers: list[str]
    opposed_pair: str
    has_phenotype: bool


def classify_by_fit(fitting_gene_count: int, score: float) -> str:
    """Return the kind of a pair from how many of its genes fit a disease alone. It is used without a phenotype."""
    if fitting_gene_count == 2 and score < HIGH_SCORE:
        return DUAL_DIAGNOSIS
    return MODIFIER if fitting_gene_count else TRUE_DIGENIC


def format_summary(sample: str, finding: Finding) -> str:
    """Return the verdict, and how often a healthy person has a finding as strong."""
    people = "healthy people with this phenotype" if finding.has_phenotype else "healthy people"
    sentences = [
        f"{sample}: {finding.verdict}",
        _format_finding(finding),
        f"About {finding.p_value:.{1 if finding.p_value < 0.1 else 0}%} of {people} have a finding as strong",
        finding.modifiers and f"Possible modifiers: {', '.join(finding.modifiers)}",
        finding.opposed_pair,
    ]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def format_next_step(family: Family, finding: Finding) -> str:
    """Return what would settle the matter."""
    if finding.verdict == NO_FINDING:
        if not finding.has_phenotype:
            return "Give the patient's HPO terms: without them, variants alone seldom stand out."
        if len(family.parents) < 2:
            return "Add both parents' genotypes and more specific HPO terms, or reanalyse when the data are updated."
        return (
            "Add more specific HPO terms, look for copy-number and non-coding variants, or reanalyse later."
        )
    if unstated := [candidate.gene for candidate in finding.candidates if candidate.zygosity == "unknown"]:
        return f"Establish the variants and their zygosity in {' and '.join(unstated)}: the input does not state it."
    untested_roles = [role for role in ("father", "mother") if role not in family.parents]
    has_unknown_origin = any(
        origin.startswith("unknown") for each in finding.candidates for origin in each.origins
    )
    if untested_roles or has_unknown_origin:
        parents = f"the {untested_roles[0]}" if len(untested_roles) == 1 else "both parents"
        return f"Test {parents}: {_format_expected_segregation(finding)}."
    if any(DE_NOVO in candidate.origins for candidate in finding.candidates):
        return "Confirm the de novo variant and the parentage by another method, then classify the variants."
    return "Confirm the variants by another method, classify them, and test further relatives."


def _format_finding(finding: Finding) -> str:
    genes = [
        candidate.gene + ("" if candidate.zygosity == "unknown" else f" ({candidate.zygosity})")
        for candidate in finding.candidates
    ]
    if finding.verdict == NO_FINDING:
        return "No gene or pair stands out"
    if finding.verdict == ONE_GENE:
        inheritance = "" if finding.inheritance == "unknown" else f", which is {finding.inheritance}"
        return f"{genes[0]} fits {finding.diseases[0]}{inheritance}"
    if len(finding.diseases) == 2:
        return f"A dual diagnosis: {genes[0]} fits {finding.diseases[0]}, and {genes[1]} fits {finding.diseases[1]}"
    disease = f"; the closest known disease is {finding.diseases[0]}" if finding.diseases else ""
    sentence = f"{genes[0]} with {genes[1]} is a stronger lead than any single gene{disease}"
    if finding.sufficient_genes:
        return (
            f"{sentence}. {finding.sufficient_genes[0]} may be sufficient, with the other gene as a modifier"
        )
    return sentence


def _format_expected_segregation(finding: Finding) -> str:
    if unphased := [candidate.gene for candidate in finding.candidates if candidate.zygosity == UNPHASED]:
        return f"the variants in {unphased[0]} should come from different parents"
    if finding.combination == DUAL_DIAGNOSIS:
        return "each gene should follow its own disease's inheritance"
    if finding.verdict != ONE_GENE:
        return "an unaffected parent may carry one gene's variant, but should not carry both"
    zygosity = finding.candidates[0].zygosity
    if zygosity == "hemizygous":
        return "the variant should be de novo or come from a carrier mother"
    if zygosity in BIALLELIC:
        return "each should carry one copy"
    return "the variant should be de novo or come from an affected parent"
