"""One sample's analysis as rows of the result's tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from digenic_db._storage import HIGH_SCORE, SCORE_SCALE
from digenic_db._variants import Allele
from digenic_db.screening.analysis import MAX_P_VALUE, NO_FINDING, ONE_GENE, Analyzer, SampleAnalysis
from digenic_db.screening.candidates import Candidate
from digenic_db.screening.gene_context import format_inheritance
from digenic_db.screening.segregation import NO, SEGREGATION_LABELS
from digenic_db.screening.wording import (
    DUAL_DIAGNOSIS,
    MODIFIER,
    TRUE_DIGENIC,
    Finding,
    classify_by_fit,
    format_next_step,
    format_summary,
)

MAX_LISTED_GENES = 20  # Unless `top` is None.
MAX_MODIFIERS = 3
VERDICT_COLUMNS = [
    *("sample", "verdict", "gene_a", "gene_b", "disease", "p_value"),
    *("combination", "modifiers", "summary", "next_step"),
]
GENE_COLUMNS = [
    *("sample", "rank", "gene", "disease", "inheritance", "disease_id", "p_value", "priority", "phenotype"),
    *("zygosity", "origin", "variants", "flags"),
]
PER_GENE_COLUMNS = (
    "gene",
    "zygosity",
    "origin",
    "variants",
    "phenotype",
    "phenotype_spread",
    "damage",
    "typed",
)
SAMPLE_PAIR_COLUMNS = [
    *(
        "sample",
        "rank",
        "score",
        "priority",
        "p_value",
        "segregation",
        "segregation_note",
        "combination",
        "flags",
    ),
    *(f"{name}_{side}" for side in "ab" for name in PER_GENE_COLUMNS),
]


@dataclass(frozen=True)
class SampleRows:
    verdict: tuple[object, ...]
    genes: list[tuple[object, ...]]
    pairs: list[tuple[object, ...]]
    variants: list[tuple[object, ...]]


def describe_sample(
    analyzer: Analyzer, analysis: SampleAnalysis, alleles: Sequence[Allele], gene_limit: int | None
) -> SampleRows:
    """Return the rows of the verdict, of the first `gene_limit` genes, of the pairs and of their variants."""
    describer = _SampleDescriber(analyzer, analysis, alleles, gene_limit)
    return SampleRows(
        describer.build_verdict_row(),
        describer.build_gene_rows(),
        describer.build_pair_rows(),
        [row for candidate in describer.candidates.values() for row in candidate.iter_variant_rows()],
    )


class _SampleDescriber:
    def __init__(
        self, analyzer: Analyzer, analysis: SampleAnalysis, alleles: Sequence[Allele], gene_limit: int | None
    ) -> None:
        self.analyzer = analyzer
        self.context = analyzer.context
        self.analysis = analysis
        self.sample = analysis.family.proband.id
        self.gene_ids = analysis.genotypes.gene_ids.tolist()
        self.listed_genes = analysis.genes[:gene_limit]
        self.fitting_indices = set(analysis.genes["gene_index"].tolist())
        self.sufficient_associations = self._find_sufficient_genes()
        listed_indices = {
            *analysis.pairs["index_a"].tolist(),
            *analysis.pairs["index_b"].tolist(),
            *self.listed_genes["gene_index"].tolist(),
            *analysis.verdict.gene_indices,
        }
        self.candidates = {
            index: Candidate.from_alleles(
                self.context.symbols[self.gene_ids[index]],
                [alleles[allele_index] for allele_index in analysis.genotypes.get_allele_indices(index)],
                analysis.family,
            )
            for index in sorted(listed_indices)
        }

    def build_gene_rows(self) -> list[tuple[object, ...]]:
        rows: list[tuple[object, ...]] = []
        p_values = self.analysis.null.compute_p_values(self.listed_genes["priority"]).tolist()
        for rank, (index, priority, association, _) in enumerate(self.listed_genes.tolist(), start=1):
            candidate = self.candidates[index]
            disease, inheritance, disease_id = self._describe_association(association)
            rows.append(
                (
                    *(
                        self.sample,
                        rank,
                        candidate.gene,
                        disease,
                        inheritance,
                        disease_id,
                        p_values[rank - 1],
                    ),
                    *(priority, self.analyzer.explained_fractions[association], candidate.zygosity),
                    *("; ".join(candidate.origins), candidate.format_variants()),
                    "; ".join(self._list_cautions(index)),
                )
            )
        return rows

    def build_pair_rows(self) -> list[tuple[object, ...]]:
        pairs = self.analysis.pairs
        p_values = self.analysis.null.compute_p_values(pairs["priority"]).tolist()
        indices = {*pairs["index_a"].tolist(), *pairs["index_b"].tolist()}
        fields = {index: self._build_gene_fields(index) for index in indices}
        flags = {index: self._list_cautions(index) + self._flag_sufficient_gene(index) for index in indices}
        rows = []
        for pair, p_value in zip(pairs.tolist(), p_values, strict=True):
            rank, index_a, index_b, score, priority, segregation = pair
            pair_flags = flags[index_a] + flags[index_b] + self._flag_little_known(index_a, index_b, score)
            rows.append(
                (
                    *(self.sample, rank, score, priority, p_value, SEGREGATION_LABELS[segregation]),
                    self._explain_segregation(index_a, index_b),
                    self._classify_combination(index_a, index_b),
                    "; ".join(pair_flags),
                    *fields[index_a],
                    *fields[index_b],
                )
            )
        return rows

    def build_verdict_row(self) -> tuple[object, ...]:
        verdict = self.analysis.verdict
        order = np.argsort(verdict.gene_indices).tolist()
        indices = [verdict.gene_indices[position] for position in order]
        if verdict.associations:
            associations = [verdict.associations[position] for position in order]
        else:
            associations = self.analyzer.find_pair_association([self.gene_ids[index] for index in indices])
        descriptions = list(map(self._describe_association, associations))
        finding = Finding(
            verdict=verdict.label,
            p_value=verdict.p_value,
            candidates=[self.candidates[index] for index in indices],
            diseases=[disease for disease, _, _ in descriptions],
            inheritance=descriptions[0][1] if verdict.label == ONE_GENE else "",
            combination=self._classify_combination(*indices) if len(indices) == 2 else "",
            sufficient_genes=[self.candidates[i].gene for i in indices if i in self.sufficient_associations],
            modifiers=self._list_modifiers(indices[0]) if verdict.label == ONE_GENE else [],
            opposed_pair=self._find_opposed_pair(),
            has_phenotype=self.analyzer.match is not None,
        )
        gene_a, gene_b, *_ = [*(candidate.gene for candidate in finding.candidates), "", ""]
        return (
            *(self.sample, verdict.label, gene_a, gene_b, "; ".join(finding.diseases), verdict.p_value),
            *(finding.combination, ", ".join(finding.modifiers)),
            format_summary(self.sample, finding),
            format_next_step(self.analysis.family, finding),
        )

    def _find_sufficient_genes(self) -> dict[int, int]:
        """Return the association of each gene that is a significant finding by itself, by gene index."""
        genes, verdict = self.analyzer.select_explanatory_genes(self.analysis.genes), self.analysis.verdict
        genes = genes[self.analysis.null.compute_p_values(genes["priority"]) <= MAX_P_VALUE]
        associations = dict(zip(genes["gene_index"].tolist(), genes["association"].tolist(), strict=True))
        return {} if verdict.label == NO_FINDING or verdict.is_dual_diagnosis else associations

    def _describe_association(self, association: int) -> tuple[str, str, str]:
        """Return the disease's name, mode of inheritance and id."""
        hpo, associations = self.context.hpo, self.context.associations
        assert hpo is not None
        disease_index = associations.disease_indices[association]
        inheritance = format_inheritance(int(associations.modes[association]))
        return hpo.disease_names[disease_index], inheritance, hpo.disease_ids[disease_index]

    def _build_gene_fields(self, index: int) -> tuple[object, ...]:
        candidate, features = self.candidates[index], self.analyzer.pair_priors.gene_features
        matches = [
            features[name][self.gene_ids[index]] if name in features else np.nan
            for name in ("explained_fraction", "spread")
        ]
        return (
            *(candidate.gene, candidate.zygosity, "; ".join(candidate.origins), candidate.format_variants()),
            *(*matches, candidate.damage, candidate.name_in_file),
        )

    def _list_cautions(self, index: int) -> list[str]:
        return self.candidates[index].list_cautions(self.context.is_artefact_prone[self.gene_ids[index]])

    def _flag_sufficient_gene(self, index: int) -> list[str]:
        if (association := self.sufficient_associations.get(index)) is None:
            return []
        disease, _, _ = self._describe_association(association)
        return [f"{self.candidates[index].gene} alone could explain the case ({disease})"]

    def _flag_little_known(self, index_a: int, index_b: int, score: float) -> list[str]:
        return [
            f"little is known of {self.candidates[index].gene}, so the low score is weak evidence"
            for index in (index_a, index_b)
            if score < HIGH_SCORE and self.context.is_little_known[self.gene_ids[index]]
        ]

    def _explain_segregation(self, index_a: int, index_b: int) -> str:
        family, genotypes = self.analysis.family, self.analysis.genotypes
        if not family.relatives:
            return ""
        sharing = genotypes.sharing[:, [index_a, index_b]].min(axis=1).tolist()
        return family.explain_pair(sharing, all(genotypes.has_known_origins[[index_a, index_b]]))

    def _classify_combination(self, index_a: int, index_b: int) -> str:
        if self.analyzer.match is None:
            score = self.analysis.grid.scores[index_a, index_b] / SCORE_SCALE
            return classify_by_fit(
                (index_a in self.fitting_indices) + (index_b in self.fitting_indices), score
            )
        verdict = self.analysis.verdict
        if verdict.is_dual_diagnosis and (index_a in verdict.gene_indices or index_b in verdict.gene_indices):
            return DUAL_DIAGNOSIS if {index_a, index_b} == set(verdict.gene_indices) else MODIFIER
        has_sufficient_gene = (
            index_a in self.sufficient_associations or index_b in self.sufficient_associations
        )
        return MODIFIER if has_sufficient_gene else TRUE_DIGENIC

    def _list_modifiers(self, index: int) -> list[str]:
        """Return the gene's best partners that score high and that the family allows."""
        pairs = self.analysis.pairs
        pairs = pairs[(pairs["index_a"] == index) | (pairs["index_b"] == index)]
        pairs = pairs[(pairs["score"] >= HIGH_SCORE) & (pairs["segregation"] != NO)][:MAX_MODIFIERS]
        return [
            self.candidates[partner].gene
            for partner in (pairs["index_a"] + pairs["index_b"] - index).tolist()
        ]

    def _find_opposed_pair(self) -> str:
        """Describe the best pair that would be the verdict if the family did not speak against it."""
        pairs = self.analysis.pairs
        pairs = pairs[pairs["segregation"] == NO]
        if not len(pairs):
            return ""
        _, index_a, index_b, _, priority, _ = pairs[np.argmax(pairs["priority"])].tolist()
        if self.analysis.null.compute_p_values(priority) > min(MAX_P_VALUE, self.analysis.verdict.p_value):
            return ""
        genes = f"{self.candidates[index_a].gene} with {self.candidates[index_b].gene}"
        return f"{genes} is a strong pair, but {self._explain_segregation(index_a, index_b)}"
