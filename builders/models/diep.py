"""DIEP's recipe, as a baseline: select features, impute, down-sample, tune, and weigh the best forests by F1."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import IterativeImputer
from sklearn.metrics import f1_score
from sklearn.model_selection import ParameterGrid, cross_val_score
from sklearn.utils.parallel import Parallel, delayed

from digenic_db._io import track_progress

from .forests import Forests, PaperModel

SEED = 10
SUBSAMPLE_COUNT, SELECTED_FRACTION = 200, 26 / 200
MAX_MISSING_FRACTION, MAX_CORRELATION, MIN_IMPORTANCE = 0.4, 0.8, 0.01
NEGATIVES_PER_POSITIVE = {"repaired": 50 / 140, "random": 100 / 140}
PARAMETER_GRID = {"max_features": [0.25, 0.5], "max_depth": [7, 14], "min_samples_split": [4]}
SEARCH_TREE_COUNT, TREE_COUNT = 25, 265  # The paper's 26 forests hold 6,900 trees.
ELIMINATION_SUBSAMPLE_COUNT = 10

PAIR_COLUMNS = {
    "GOSemSim_MF": "go_function",
    "GOSemSim_BP": "go_process",
    "GOSemSim_CC": "go_component",
    "GeneMANIAGG": "humannet_score",
    "commonInteractionJacSim": "interaction_neighbours",
    "BioDis": "string_closeness",
    "BioGRIDPP": "protein_interaction",
    "STRINGPP": "string_score",
    "REAC_FI": "functional_interaction",
    "PS_2DbJacSim": "domain_overlap",
    "HighexpPer": "tissue_overlap",
    "COXPRESdbMRvalue": "coexpression",
    "DOSemSim": "disease_classes",
}
GENE_COLUMNS = {
    "RVIS": "rvis",
    "GDI": "damage",
    "Recs": "prec",
    "HI": "haploinsufficient",
    "LofIn": "pli",
    "Abundance": "abundance",
}
# Our copies cover fewer genes than the paper's. Left unknown, its strongest features would be dropped.
ZERO_IF_UNKNOWN = ("STRINGPP", "REAC_FI", "DOSemSim")


@dataclass(frozen=True)
class Candidate:
    """A down-sampled training set, its tuned parameters and their cross-validated F1."""

    table: pd.DataFrame
    labels: np.ndarray
    parameters: dict[str, Any]
    f1: float


def derive_columns(values: pd.DataFrame) -> pd.DataFrame:
    """Return the paper's columns, from our features."""
    columns = {paper_name: values[feature] for paper_name, feature in PAIR_COLUMNS.items()}
    columns["EssgCom"] = values["essential_min"] + values["essential_max"]
    for paper_name, feature in GENE_COLUMNS.items():
        low, high = values[f"{feature}_min"], values[f"{feature}_max"]
        columns |= {f"{paper_name}.add": low + high, f"{paper_name}.sub": high - low}
    return pd.DataFrame(columns).fillna(dict.fromkeys(ZERO_IF_UNKNOWN, 0))


def train_model(
    pairs: pd.DataFrame, values: pd.DataFrame, groups: pd.Series, subsample_count: int = SUBSAMPLE_COUNT
) -> PaperModel:
    estimator = fit(derive_columns(values), pairs["kind"].to_numpy(), subsample_count)
    settings = {"subsamples": subsample_count, "columns": estimator.columns, "f1": list(estimator.weights)}
    return PaperModel("diep", list(values.columns), derive_columns, estimator, settings)


def fit(table: pd.DataFrame, kinds: np.ndarray, subsample_count: int = SUBSAMPLE_COUNT) -> Forests:
    """Run the whole procedure on rows whose kinds are positive, repaired and random."""
    is_used = np.isin(kinds, ["positive", *NEGATIVES_PER_POSITIVE])
    table, kinds = table[is_used], kinds[is_used]
    table = table.loc[:, table.isna().mean() <= MAX_MISSING_FRACTION]
    is_correlated = np.triu(table.corr().abs() > MAX_CORRELATION, 1).any(axis=0)
    columns = list(table.columns[~is_correlated])
    imputer = IterativeImputer(random_state=SEED).set_output(transform="pandas")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        table = imputer.fit_transform(table[columns])

    samples = [_draw_balanced_sample(kinds, seed) for seed in range(subsample_count)]
    labels = kinds == "positive"
    table = table[_eliminate_features(table, labels, samples[:ELIMINATION_SUBSAMPLE_COUNT])]
    jobs = (delayed(_tune_forest)(table.iloc[rows], labels[rows]) for rows in samples)
    candidates = []
    with track_progress("Tuning DIEP's forests", subsample_count) as advance:
        for candidate in Parallel(n_jobs=-1, return_as="generator")(jobs):
            candidates.append(candidate)
            advance()
    steps = [
        (
            int(step.feat_idx),
            step.neighbor_feat_idx.tolist(),
            step.estimator.coef_.tolist(),
            float(step.estimator.intercept_),
        )
        for step in imputer.imputation_sequence_
    ]
    return replace(
        fit_best_candidates(candidates),
        impute=lambda rows: imputer.transform(rows[columns]),
        imputation={
            "columns": columns,
            "means": imputer.initial_imputer_.statistics_.tolist(),
            "steps": steps,
        },
    )


def fit_best_candidates(candidates: Sequence[Candidate]) -> Forests:
    """Fit the candidates with the best F1, and weigh them by it."""
    selected_count = max(1, round(SELECTED_FRACTION * len(candidates)))
    best = sorted(candidates, key=lambda candidate: -candidate.f1)[:selected_count]
    forests = [
        RandomForestClassifier(random_state=SEED, **candidate.parameters).fit(
            candidate.table.to_numpy(), candidate.labels
        )
        for candidate in best
    ]
    return Forests(list(best[0].table.columns), forests, [candidate.f1 for candidate in best])


def _draw_balanced_sample(kinds: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng([SEED, seed])
    rows = [np.flatnonzero(kinds == "positive")]
    for kind, ratio in NEGATIVES_PER_POSITIVE.items():
        rows.append(rng.permutation(np.flatnonzero(kinds == kind))[: round(ratio * len(rows[0]))])
    return np.concatenate(rows)


def _eliminate_features(table: pd.DataFrame, labels: np.ndarray, samples: list[np.ndarray]) -> list[str]:
    """Recursively drop the least important column while its importance is below MIN_IMPORTANCE."""
    columns = list(table.columns)
    while True:
        forests = (
            RandomForestClassifier(SEARCH_TREE_COUNT, random_state=SEED).fit(
                table[columns].iloc[rows], labels[rows]
            )
            for rows in samples
        )
        importances = np.mean([forest.feature_importances_ for forest in forests], axis=0)
        if importances.min() >= MIN_IMPORTANCE:
            return columns
        del columns[importances.argmin()]


def _tune_forest(table: pd.DataFrame, labels: np.ndarray) -> Candidate:
    """Choose parameters by out-of-bag F1, which takes a tenth of the fits, and then cross-validate them."""
    values = table.to_numpy()

    def create_forest(parameters: dict[str, Any], **options: Any) -> RandomForestClassifier:
        return RandomForestClassifier(SEARCH_TREE_COUNT, random_state=SEED, **parameters, **options)

    with warnings.catch_warnings(action="ignore"):  # With so few trees a row may never be out of bag.
        best = max(
            ParameterGrid(PARAMETER_GRID),
            key=lambda p: create_forest(p, oob_score=f1_score).fit(values, labels).oob_score_,
        )
    f1 = cross_val_score(create_forest(best), values, labels, scoring="f1", cv=10).mean()
    return Candidate(table, labels, {"n_estimators": TREE_COUNT, **best}, float(f1))
