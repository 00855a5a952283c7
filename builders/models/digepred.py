"""DiGePred's recipe, as a baseline: one deep forest, with the thresholds that maximise F1 and F0.5."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import precision_recall_curve
from sklearn.neighbors import NearestNeighbors

from .forests import Forests, PaperModel

TREE_COUNT, MAX_DEPTH, SEED = 500, 15, 0
# The paper's unaffected, permuted and random negatives. Its matched ones are selected from our other kinds.
NEGATIVE_KINDS = ("carried", "repaired", "random")
MATCHED_PER_POSITIVE = 5

MATCHED_COLUMNS = (
    *("pathway_overlap", "phenotype_overlap", "coexpression"),
    *("interaction_closeness", "pathway_closeness", "string_closeness"),
)
NEIGHBOUR_COLUMNS = ("interaction_neighbours", "pathway_neighbours", "cocited_neighbours", "tissue_overlap")
GENE_COLUMNS = (
    *("pli", "haploinsufficient", "age", "dn_ds", "essential"),
    *("pathway_count", "phenotype_count", "partner_count", "paper_count"),
)


def derive_columns(values: pd.DataFrame) -> pd.DataFrame:
    """Return the paper's columns, from our features: per-gene values as quadratic means, and unknowns as zero."""
    means = {name: np.hypot(values[f"{name}_min"], values[f"{name}_max"]) / 2**0.5 for name in GENE_COLUMNS}
    return values[[*MATCHED_COLUMNS, *NEIGHBOUR_COLUMNS]].assign(**means).fillna(0)


def train_model(pairs: pd.DataFrame, values: pd.DataFrame, groups: pd.Series) -> PaperModel:
    table, labels = derive_columns(values), (pairs["kind"] == "positive").to_numpy()
    is_used = labels | pairs["kind"].isin(NEGATIVE_KINDS).to_numpy()
    is_used[_select_matched_negatives(table, labels, np.flatnonzero(~is_used))] = True
    estimator, thresholds = fit(table[is_used], labels[is_used])
    return PaperModel("digepred", list(values.columns), derive_columns, estimator, {"thresholds": thresholds})


def fit(table: pd.DataFrame, labels: np.ndarray) -> tuple[Forests, dict[str, float]]:
    """Return the fitted forest, and its thresholds from out-of-bag predictions."""
    forest = RandomForestClassifier(
        TREE_COUNT, max_depth=MAX_DEPTH, oob_score=True, random_state=SEED, n_jobs=-1
    )
    forest.fit(table.to_numpy(), labels).set_params(n_jobs=1)
    precision, recall, candidate_thresholds = precision_recall_curve(
        labels, forest.oob_decision_function_[:, 1]
    )
    thresholds = {}
    for name, beta in (("F1", 1), ("F0.5", 0.5)):
        f_scores = (1 + beta**2) * precision * recall / (beta**2 * precision + recall).clip(1e-12)
        thresholds[name] = float(candidate_thresholds[f_scores[:-1].argmax()])
    return Forests(list(table.columns), [forest], [1.0]), thresholds


def _select_matched_negatives(table: pd.DataFrame, labels: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Return the rows of `pool` that are nearest to the positives in the six network and functional features."""
    ranks = table[list(MATCHED_COLUMNS)].rank(pct=True).to_numpy()
    neighbour_index = NearestNeighbors(n_neighbors=MATCHED_PER_POSITIVE).fit(ranks[pool])
    return pool[neighbour_index.kneighbors(ranks[labels], return_distance=False).ravel()]
