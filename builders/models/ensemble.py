"""Our model: a blend of a logistic regression and two boosted forests, each monotone in every similarity.

Every setting was chosen by gene-disjoint cross-validation; see docs/accuracy.md.
"""

from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from digenic_db._stats import fit_logistic
from digenic_db._storage import TREE_DEPTH, TREE_LEAF_COUNT, TREE_NODE_COUNT, Ensemble, compute_square_roots

from .kernels import FastEnsemble

NEGATIVE_KIND_WEIGHTS = {"random": 4.0, "carried": 1.0, "anchored": 0.5, "repaired": 1.5, "disease": 1.0}
NEGATIVE_WEIGHT = 30  # Of all negatives together, when positives weigh 1.
LINEAR_PENALTY = 5.0
LINEAR_FRACTION = 0.7
FOREST_COUNT, TREE_COUNT = 2, 200
BOOSTING_PARAMETERS = {
    "objective": "binary",
    "max_depth": TREE_DEPTH,
    "num_leaves": TREE_LEAF_COUNT,
    "extra_trees": True,
    "learning_rate": 0.06,
    "feature_fraction": 0.3,
    "min_sum_hessian_in_leaf": 3,
    "lambda_l2": 10,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
UNKNOWN_SIMILARITY = -2  # Below every real value, so that trees can separate unknown from zero.


def train_model(pairs: pd.DataFrame, values: pd.DataFrame, groups: pd.Series) -> FastEnsemble:
    return FastEnsemble(fit(pairs, values, groups)[0], groups[values.columns], get_settings())


def get_settings() -> dict[str, Any]:
    return {
        "negative_shares": NEGATIVE_KIND_WEIGHTS,
        "negative_weight": NEGATIVE_WEIGHT,
        "linear_penalty": LINEAR_PENALTY,
        "linear_share": LINEAR_FRACTION,
        "forests": FOREST_COUNT,
        "trees": TREE_COUNT,
        "boosting": BOOSTING_PARAMETERS,
    }


def fit(
    pairs: pd.DataFrame, values: pd.DataFrame, groups: pd.Series
) -> tuple[Ensemble, list[lightgbm.Booster]]:
    """Return the fitted ensemble, and the LightGBM models that hold the same trees."""
    labels = (pairs["kind"] == "positive").to_numpy()
    weights = _compute_sample_weights(pairs)
    is_monotone = (groups[values.columns] != "gene").to_numpy()
    fills = np.where(is_monotone, UNKNOWN_SIMILARITY, values.median().fillna(0)).astype(np.float32)
    imputed = np.where(values.isna(), fills, values)
    intercept, slopes = _fit_linear(compute_square_roots(imputed), labels, weights, is_monotone)
    parameters = {**BOOSTING_PARAMETERS, "monotone_constraints": is_monotone.astype(int).tolist()}
    data = lightgbm.Dataset(imputed, labels, weight=weights, params=parameters)
    forests = [
        lightgbm.train({**parameters, "feature_fraction_seed": seed, "extra_seed": seed}, data, TREE_COUNT)
        for seed in range(FOREST_COUNT)
    ]
    trees = [
        _to_complete_tree(tree["tree_structure"])
        for forest in forests
        for tree in forest.dump_model()["tree_info"]
    ]
    split_features, thresholds, leaves, counts = map(np.array, zip(*trees, strict=True))
    model = Ensemble(
        features=np.array(values.columns, dtype=str),
        fills=fills,
        intercept=np.array(LINEAR_FRACTION * intercept),
        weights=LINEAR_FRACTION * slopes,
        mean_roots=compute_square_roots(imputed).mean(axis=0, dtype=float),
        split_features=split_features,
        thresholds=thresholds,
        leaves=leaves * (1 - LINEAR_FRACTION) / FOREST_COUNT,
        leaf_counts=counts,
    )
    return model, forests


def _compute_sample_weights(pairs: pd.DataFrame) -> np.ndarray:
    kind_weights = {
        kind: NEGATIVE_WEIGHT * weight / sum(NEGATIVE_KIND_WEIGHTS.values())
        for kind, weight in NEGATIVE_KIND_WEIGHTS.items()
    }
    totals = pairs["kind"].map({"positive": 1.0, **kind_weights}) * (pairs["kind"] == "positive").sum()
    return (pairs["weight"] / pairs.groupby("kind")["weight"].transform("sum") * totals).to_numpy()


def _fit_linear(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray, is_monotone: np.ndarray
) -> tuple[float, np.ndarray]:
    """Fit a ridge logistic regression with non-negative slopes where `is_monotone`."""
    scales = np.quantile(values, 0.999, axis=0).astype(float)
    scales[scales == 0] = 1
    scaled = values / scales
    # An unconstrained slope is the difference of two non-negative ones, at the same penalty.
    design = np.hstack([scaled, -scaled[:, ~is_monotone]])
    coefficients, intercept = fit_logistic(
        design, labels, ridge=LINEAR_PENALTY / 2, weights=weights, rising=True
    )
    slopes, negated_slopes = np.split(coefficients, [len(scales)])
    slopes[~is_monotone] -= negated_slopes
    return intercept, slopes / scales


def _to_complete_tree(root: dict[str, Any]) -> tuple[list[int], list[float], list[float], list[int]]:
    """Pad a LightGBM tree to TREE_DEPTH. A shallower leaf becomes a split that sends every value left."""

    def get_children(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
        yield node.get("left_child", node)
        yield node.get("right_child", {"leaf_value": 0.0, "leaf_count": 0})

    nodes = [root]
    for index in range(TREE_NODE_COUNT):
        nodes.extend(get_children(nodes[index]))
    splits, leaves = nodes[:TREE_NODE_COUNT], nodes[TREE_NODE_COUNT:]
    return (
        [node.get("split_feature", 0) for node in splits],
        [node.get("threshold", float(np.finfo(np.float32).max)) for node in splits],
        [node["leaf_value"] for node in leaves],
        [node.get("leaf_count", 1) for node in leaves],
    )
