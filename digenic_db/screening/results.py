"""The result of a screen."""

from dataclasses import dataclass, field

import pandas as pd
from markupsafe import Markup

NOT_CHECKED = "not checked"  # The value of `known` where no list of published pairs is available.
TABLE_NAMES = ("verdicts", "genes", "pairs", "variants", "counts", "chance", "why")
DISPLAY_COLUMNS = ["sample", "rank", "gene_a", "gene_b", "score", "p_value", "segregation"]


@dataclass(frozen=True, repr=False)
class Screening:
    """The result of `screen` or `screen_cases`. With `screen_cases`, every table starts with `case`.

    Attributes
    ----------
    verdicts
        A row for each sample: one gene, two genes or none, with its p-value and a sentence that states it.
    genes
        The genes whose genotype fits a known disease and the family, best first for each sample.
    pairs
        A row for each sample and gene pair, best first.
    variants
        The variants of those genes and pairs.
    counts
        What remained after each filter, and what it dropped. `sample` is empty for the filters on sites.
    chance
        For each sample and score, the number of pairs, and the number expected of a healthy person.
    why
        What became of each variant of the genes in `why`.
    settings
        The versions, the options, and a command that repeats the run.
    warnings
        The warnings that were logged.
    failures
        The error message of each case that `screen_cases` could not screen.
    """

    pairs: pd.DataFrame
    variants: pd.DataFrame
    counts: pd.DataFrame
    chance: pd.DataFrame
    why: pd.DataFrame
    settings: dict[str, str]
    verdicts: pd.DataFrame
    genes: pd.DataFrame
    warnings: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(getattr(self, name)):,}" for name in TABLE_NAMES[:4])
        return "\n".join([f"<Screening with {sizes}>", *self.verdicts["summary"].head(5)])

    def _repr_html_(self) -> str:
        sentences = [Markup("<p>{}</p>").format(summary) for summary in self.verdicts["summary"].head(5)]
        genes = self.genes[["sample", "rank", "gene", "disease", "inheritance", "p_value"]]
        tables = [table.head(10).to_html(index=False) for table in (genes, self.pairs[DISPLAY_COLUMNS])]
        return "".join([*sentences, *tables])

    def get_sheets(self) -> dict[str, pd.DataFrame]:
        """Return the tables of the Excel workbook, by sheet name."""
        settings = [
            *self.settings.items(),
            *(("warning", warning) for warning in self.warnings),
            *((f"failed case {case}", message) for case, message in self.failures.items()),
        ]
        sheets = {name: getattr(self, name) for name in TABLE_NAMES[:4]}
        return sheets | {"settings": pd.DataFrame(settings, columns=["setting", "value"], dtype=str)}
