"""Compares variant-pair models with VarCoPP2, and kinds of combination with the Digenic Effect predictor.

python -m benchmarks.screening_study.variant_pairs HELD_OUT_SCORES.npz

No phenotype is used. Each published pair has the score of a model that was trained without it.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks.harness import SHARED
from benchmarks.screening_study import cases as case_data
from benchmarks.screening_study.cases import Case
from benchmarks.screening_study.evaluate import TOP_PAIR_COUNT
from benchmarks.screening_study.held_out_scores import get_fold, resolve_pairs
from benchmarks.screening_study.study import SINGLETON, Study, build_parser
from digenic_db._storage import SCORE_SCALE
from digenic_db._variants import Filters
from digenic_db.screening.genotypes import build_genotypes
from digenic_db.screening.model import Weights, compute_score_features, load_weights
from digenic_db.screening.ranking import PairGrid
from digenic_db.screening.wording import DUAL_DIAGNOSIS, MODIFIER, TRUE_DIGENIC, classify_by_fit

DIGENIC_DIRECTORY = SHARED / "reference/digenic"
FILTERS = Filters(max_af=1, use_clinvar=False)
FEATURES = [
    "score_log_odds",
    "log_damage",
    "commonness",
    "biallelic",
    "unphased",
    "log_carrier_rate",
    "has_disease",
]
CADD_FEATURES = ["min_cadd", "max_cadd"]
SIMPLE_RULE = {"score_log_odds": 1.0, "log_damage": 1.0, "many_variants": -1.5, "artefact_prone": -1.5}
HARMLESS_GENOTYPE = {
    "log_damage": np.log(0.05),
    "commonness": 1.0,
}  # For a gene whose variant the filters drop.
EFFECT_CODES = {TRUE_DIGENIC: "TD", MODIFIER: "CO", DUAL_DIAGNOSIS: "DD"}
NEUTRAL_CHUNK_SIZE = 1000


def read_neutral_cases(study: Study) -> list[Case]:
    """Return the neutral combinations. Where a variant lies in several genes, the first is taken."""
    table = pd.read_csv(SHARED / "variants/neutral_1kgp_combinations_grch38.tsv.gz", sep="\t", dtype=str)
    table["gene"] = table["genes_by_span"].fillna("").str.split("|").str[0]
    table["genotype"] = np.where(table["zygosity"] == "Heterozygous", "0/1", "1/1")
    names = table.pivot_table(index="combination_id", columns="side", values="gene", aggfunc="first")
    variants: dict[str, list[case_data.Variant]] = {}
    for row in table.to_dict("records"):
        variant = (f"chr{row['chrom']}", int(row["pos_grch38"]), row["ref"], row["alt"], row["genotype"])
        variants.setdefault(row["combination_id"], []).append(variant)
    individuals = table.groupby("combination_id")["individual"].first()
    return [
        Case(name, pair, tuple(variants[name]), (), source=individuals[name])
        for name, pair in zip(names.index, resolve_pairs(study.db, names), strict=True)
    ]


def compute_features(study: Study, cases: list[Case], is_published: bool) -> pd.DataFrame:
    """Return each combination's pair features, summed over its two genes as `screen` sums them."""
    gene_features = study.build_analyzer(cases[0], load_weights(False), False).pair_priors.gene_features
    rows = []
    for start in range(0, len(cases), NEUTRAL_CHUNK_SIZE):
        chunk = cases[start : start + NEUTRAL_CHUNK_SIZE]
        spikes = case_data.read_spikes(study.db, chunk, FILTERS)
        for case in chunk:
            gene_ids = study.db.get_gene_ids(case.genes)
            genotypes = build_genotypes(spikes[case.name], [], SINGLETON)
            is_own = np.isin(genotypes.gene_ids, gene_ids)
            row = {name: values[is_own].sum() for name, values in genotypes.pair_features.items()}
            row |= {name: row[name] + value * (2 - is_own.sum()) for name, value in HARMLESS_GENOTYPE.items()}
            row |= {name: values[gene_ids[gene_ids >= 0]].sum() for name, values in gene_features.items()}
            rows.append(row | {"score": get_score(study, gene_ids, case.fold if is_published else None)})
    table = pd.DataFrame(rows, index=[case.name for case in cases], dtype=float)
    groups = ["+".join(case.genes) if is_published else case.source for case in cases]
    return table.assign(**compute_score_features(table["score"].to_numpy()), label=is_published, group=groups)


def get_score(study: Study, gene_ids: np.ndarray, fold: int | None) -> float:
    if gene_ids.min() < 0 or gene_ids[0] == gene_ids[1]:
        return 0.0
    return float(study.scores_by_fold[fold].get_matrix(np.sort(gene_ids))[0, 1]) / SCORE_SCALE


def read_cadd_features() -> pd.DataFrame:
    names = ("OLIDA_training_set", "OLIDA_test_set", "1KGP_test_set")
    table = pd.concat(
        pd.read_csv(DIGENIC_DIRECTORY / f"{name}_annotated.txt.gz", sep="\t", index_col=0) for name in names
    )
    by_gene = pd.concat(
        [table[["CADD1", "CADD2"]].max(axis=1), table[["CADD3", "CADD4"]].max(axis=1)], axis=1
    )
    return (
        pd.DataFrame({"min_cadd": by_gene.min(axis=1), "max_cadd": by_gene.max(axis=1)}).clip(-1, 6).fillna(2)
    )


def compare_with_varcopp(study: Study) -> dict[str, float]:
    """Print the comparison, and return the coefficients of the regression without CADD, on the tuning pairs."""
    published = case_data.read_digenic_cases(study.db, keep_mislabelled=True)
    table = pd.concat(
        [compute_features(study, published, True), compute_features(study, read_neutral_cases(study), False)]
    )
    peer = pd.read_csv(DIGENIC_DIRECTORY / "derived_varcopp2_scores.tsv.gz", sep="\t", index_col=0)
    table = table.join(read_cadd_features()).join(peer[["set", "varcopp2_score"]])
    predictions = {"VarCoPP2": table["varcopp2_score"], "The gene pair's score alone": table["score"]}
    for name, columns in (("without CADD", FEATURES), ("with CADD", FEATURES + CADD_FEATURES)):
        arguments = (LogisticRegression(max_iter=1000), table[columns], table["label"])
        predictions[f"Regression {name}"] = cross_val_predict(
            *arguments, groups=table["group"], cv=GroupKFold(5), method="decision_function"
        )
    is_test = (table["set"] != "olida_train").to_numpy()
    is_new = is_test & ~table["group"].isin(table.loc[~is_test, "group"]).to_numpy()
    for subset, mask in (("test set", is_test), ("test set without VarCoPP2's training pairs", is_new)):
        labels = table["label"][mask]
        print(f"{subset}: {labels.sum()} published and {(~labels).sum()} neutral combinations")
        for name, values in predictions.items():
            precision, area = (
                average_precision_score(labels, values[mask]),
                roc_auc_score(labels, values[mask]),
            )
            print(f"  {name}: average precision {precision:.3f}, ROC AUC {area:.3f}")
    tuning = table[~table["label"] | table.index.isin([case.name for case in published if case.is_tuning])]
    coefficients = LogisticRegression(max_iter=1000).fit(tuning[FEATURES], tuning["label"]).coef_[0]
    return dict(zip(FEATURES, coefficients.tolist(), strict=True))


def measure_top_fraction(study: Study, pair_weights: dict[str, float]) -> float:
    """Return how often a held-out pair is in the top 20 of a spiked exome, averaged by pair."""
    weights = replace(load_weights(False), pair=pair_weights)
    rows = [
        (case.genes, _is_in_top(study, weights, case, exome_name))
        for case in study.cases
        for exome_name in study.exomes
        if len(case.genes) == 2
    ]
    return float(
        pd.DataFrame(rows, columns=["genes", "is_in_top"]).groupby("genes")["is_in_top"].mean().mean()
    )


def _is_in_top(study: Study, weights: Weights, case: Case, exome_name: str) -> bool:
    analyzer, genotypes = study.build_analyzer(case, weights, False), study.build_genotypes(exome_name, case)
    terms, scores = genotypes.compute_terms(weights).pair, analyzer.scores.get_matrix(genotypes.gene_ids)
    grid = PairGrid(
        genotypes, terms, scores, analyzer.pair_priors, SINGLETON, analyzer.options, study.context.loci
    )
    return (
        study.find_causal_indices(genotypes, case)
        in grid.rank_pairs(TOP_PAIR_COUNT)[["index_a", "index_b"]].tolist()
    )


def compare_with_effect_predictor(study: Study) -> None:
    """Print the accuracy of telling true digenic, modifier and dual diagnosis apart, without a phenotype."""
    table = pd.read_csv(DIGENIC_DIRECTORY / "dida_posey_to_predict.csv.gz", index_col=0).query("DE != 'UK'")
    pairs = resolve_pairs(study.db, table["Pair"].str.split("/", expand=True))
    scores = np.array([get_score(study, study.db.get_gene_ids(pair), get_fold(pair)) for pair in pairs])
    associations = study.context.associations
    fits = []
    for side, column in enumerate(("CADD2", "CADD4")):
        gene_ids = study.db.resolve_gene_ids(table["Pair"].str.split("/").str[side])
        fits_one = np.isin(gene_ids, associations.gene_ids[associations.allows_monoallelic])
        fits_two = np.isin(gene_ids, associations.gene_ids[associations.allows_biallelic]) & (
            table[column] != -1
        )
        fits.append(fits_one | fits_two)
    fit_counts = np.sum(fits, axis=0)
    biallelic_counts = (table[["CADD2", "CADD4"]] != -1).sum(axis=1)
    features = np.column_stack([*compute_score_features(scores).values(), fit_counts, biallelic_counts])
    predictions = {
        "Digenic Effect predictor": pd.read_csv(DIGENIC_DIRECTORY / "dida_posey_output.csv.gz", index_col=0)
        .loc[table.index]
        .idxmax(axis=1),
        "The rule of screen": [
            EFFECT_CODES[kind] for kind in map(classify_by_fit, fit_counts, scores, strict=True)
        ],
        "Regression on score, fit and zygosity": cross_val_predict(
            LogisticRegression(class_weight="balanced"),
            features,
            table["DE"],
            groups=pd.factorize(pd.Series(pairs))[0],
            cv=GroupKFold(5),
        ),
    }
    for name, labels in predictions.items():
        recalls = (table["DE"] == labels).groupby(table["DE"]).mean().round(2).to_dict()
        print(
            f"{name}: balanced accuracy {balanced_accuracy_score(table['DE'], labels):.2f}, recall {recalls}"
        )


def main() -> None:
    study = Study.load(
        build_parser(__doc__).parse_args(), is_tuning=False, filters=Filters(use_clinvar=False)
    )
    compare_with_effect_predictor(study)
    regression = compare_with_varcopp(study)
    models = {
        "simple rule": SIMPLE_RULE,
        "regression": regression,
        "weights of screen": dict(load_weights(False).pair),
    }
    for name, weights in models.items():
        print(f"Held-out spike-ins, {name}: {measure_top_fraction(study, weights):.1%} in the top 20")


if __name__ == "__main__":
    main()
