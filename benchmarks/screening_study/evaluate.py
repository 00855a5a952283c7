"""Measures verdicts and ranks on the held-out cases, spiked into raw exomes.

python -m benchmarks.screening_study.evaluate HELD_OUT_SCORES.npz [--no-clinvar] [--no-phenotype] [--new-patients]
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.screening_study.cases import Case
from benchmarks.screening_study.study import SINGLETON, Study, build_parser
from digenic_db._variants import Filters
from digenic_db.screening.analysis import NO_FINDING, ONE_GENE, TWO_GENES, Analyzer, SampleAnalysis
from digenic_db.screening.gene_context import build_gene_context
from digenic_db.screening.genotypes import Genotypes
from digenic_db.screening.hpo_index import build_hpo_index
from digenic_db.screening.model import Weights, load_weights

TOP_PAIR_COUNT = 20
DUAL_DIAGNOSIS_COUNT = 60


def analyze_genotypes(analyzer: Analyzer, genotypes: Genotypes) -> SampleAnalysis:
    [simulation] = analyzer.simulate_samples([SINGLETON], [genotypes])
    return analyzer.analyze_sample(SINGLETON, genotypes, simulation, TOP_PAIR_COUNT)


def measure_case(study: Study, analyzer: Analyzer, exome_name: str, case: Case) -> dict[str, bool]:
    """Return the outcomes of one spiked exome. A spike that the filters drop counts as a miss."""
    genotypes = study.build_genotypes(exome_name, case)
    causal = study.find_causal_indices(genotypes, case)
    analysis = analyze_genotypes(analyzer, genotypes)
    verdict = analysis.verdict
    is_right = tuple(sorted(verdict.gene_indices)) == causal
    if len(case.genes) == 1:
        return {
            "Monogenic: the gene ranks first": tuple(analysis.genes["gene_index"][:1]) == causal,
            "Monogenic: `one gene`, the right one": is_right,
            "Monogenic: `two genes`": verdict.label == TWO_GENES,
            "Monogenic: lost to the filters": causal is None,
        }
    pairs = analysis.pairs[analysis.pairs["rank"] <= TOP_PAIR_COUNT][["index_a", "index_b"]].tolist()
    outcomes = {
        "Digenic: `two genes`, the right ones": is_right,
        "Digenic: `two genes`, not both right": verdict.label == TWO_GENES and not is_right,
        "Digenic: `one gene`": verdict.label == ONE_GENE,
        "Digenic: the pair ranks first": causal in pairs[:1],
        "Digenic: the pair in the top 20": causal in pairs,
        "Digenic: lost to the filters": causal is None,
    }
    return outcomes | (
        {"Digenic: top 20, pairs only in VarCoPP2's test split": causal in pairs}
        if case.source == "test"
        else {}
    )


def measure_healthy(study: Study, analyzer: Analyzer, exome_name: str) -> dict[str, bool]:
    verdict = analyze_genotypes(analyzer, study.build_genotypes(exome_name)).verdict
    levels = {
        f"Healthy: p-value at most {level}": verdict.p_value <= level
        for level in (0.01, 0.1, 0.25, 0.5, 0.75)
    }
    return {"Healthy: `none`": verdict.label == NO_FINDING} | levels


def iter_outcomes(
    study: Study, weights: Weights, use_phenotype: bool, include_healthy: bool
) -> Iterator[tuple[str, str, object, bool]]:
    """Yield the measure, exome, causal genes and outcome. One case of each gene or pair lends its phenotype."""
    seen_genes = set()
    for case in study.cases:
        analyzer = study.build_analyzer(case, weights, use_phenotype)
        for exome_name in study.exomes:
            outcomes = measure_case(study, analyzer, exome_name, case)
            if case.genes not in seen_genes and include_healthy:
                outcomes |= measure_healthy(study, analyzer, exome_name)
            yield from ((measure, exome_name, case.genes, outcome) for measure, outcome in outcomes.items())
        seen_genes.add(case.genes)


def iter_dual_outcomes(study: Study, weights: Weights) -> Iterator[tuple[str, str, object, bool]]:
    """Yield the outcomes of patients who have the variants and the terms of two monogenic cases."""
    cases = list({case.genes: case for case in study.cases if len(case.genes) == 1}.values())
    for first, second in list(zip(cases[::2], cases[1::2], strict=False))[:DUAL_DIAGNOSIS_COUNT]:
        merged = replace(first, observed=first.observed + second.observed, excluded=())
        analyzer = study.build_analyzer(merged, weights)
        genes = first.genes + second.genes
        for exome_name in study.exomes:
            genotypes = study.build_genotypes(exome_name, first, second)
            verdict = analyze_genotypes(analyzer, genotypes).verdict
            symbols = set(study.context.symbols[genotypes.gene_ids[list(verdict.gene_indices)]])
            is_right = verdict.is_dual_diagnosis and symbols == set(genes)
            yield "Two monogenic cases in one: dual diagnosis, the right genes", exome_name, genes, is_right


def summarize_outcomes(rows: list[tuple[str, str, object, bool]]) -> pd.DataFrame:
    """Return percentages by exome, averaged first over the cases of each gene or pair."""
    outcomes = pd.DataFrame(rows, columns=["measure", "exome", "genes", "outcome"])
    by_gene = outcomes.groupby(["measure", "exome", "genes"])["outcome"].mean()
    table = 100 * by_gene.groupby(["measure", "exome"]).mean().unstack()
    means = (100 * by_gene).groupby(["measure", "genes"]).mean().groupby("measure")
    case_counts = outcomes.groupby("measure").size() // len(table.columns)
    return table.assign(mean=means.mean(), standard_error=means.sem(), genes=means.size(), cases=case_counts)


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--no-clinvar", action="store_true")
    parser.add_argument("--no-phenotype", action="store_true")
    parser.add_argument(
        "--new-patients", action="store_true", help="Omit HPO annotations from the cases' own papers."
    )
    parser.add_argument("--tuning", action="store_true", help="Use the tuning cases instead.")
    parser.add_argument(
        "--all-cases", action="store_true", help="Use more than one case of each gene or pair."
    )
    parser.add_argument("--spikes-only", action="store_true", help="Omit healthy exomes and dual diagnoses.")
    parser.add_argument("--step", type=int, default=1, help="Use every STEP-th case, for a shorter run.")
    arguments = parser.parse_args()
    study = Study.load(arguments, arguments.tuning, Filters(use_clinvar=not arguments.no_clinvar))
    if not arguments.all_cases:
        study = replace(study, cases=list({case.genes: case for case in reversed(study.cases)}.values()))
    study = replace(study, cases=study.cases[:: arguments.step])
    if arguments.new_patients:
        cases = [case for case in study.cases if len(case.genes) == 1]
        hpo = build_hpo_index({case.source for case in cases})
        study = replace(study, cases=cases, context=build_gene_context(study.db, hpo, ()))
    use_phenotype = not arguments.no_phenotype
    include_healthy = use_phenotype and not arguments.spikes_only
    weights = load_weights(use_phenotype)
    rows = list(iter_outcomes(study, weights, use_phenotype, include_healthy))
    rows += iter_dual_outcomes(study, weights) if include_healthy else ()
    print(
        "Genes with variants:", {name: len(np.unique(each["gene_id"])) for name, each in study.exomes.items()}
    )
    print(summarize_outcomes(rows).round(1).to_string())


if __name__ == "__main__":
    main()
