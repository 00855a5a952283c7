"""Training, saving and loading the classifier of pairs."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from digenic_db._io import PathLike
from digenic_db._storage import open_model_file, write_model_file
from digenic_db.errors import InputError, import_optional
from digenic_db.expression.context_features import MODULE_COUNT
from digenic_db.expression.dataset import ZSCORES, Expression
from digenic_db.expression.forest import Forest
from digenic_db.expression.hubness import append_hubness
from digenic_db.expression.labels import Labels
from digenic_db.expression.pair_features import ALL_NAMES, PairFeatures, swap_genes
from digenic_db.expression.paper_features import NAMES as PAPER_NAMES

DEFAULT_TREE_COUNT = 100
MAX_TREES = 2000
MAX_PAIRS_PER_TREE = 50_000


@dataclass(frozen=True, repr=False)
class InteractionModel:
    """A random forest over pair features, with what is needed to compute them alike in another data set."""

    forest: Forest
    importances: pd.DataFrame  # feature, importance (mean decrease in impurity); best first.
    modules: pd.DataFrame | None  # By gene; None if only the paper's features are used.
    hubness: np.ndarray | None  # Of the same genes.
    case: str
    control: str
    zscore: str
    label_source: str
    filter_counts: bool

    def __repr__(self) -> str:
        return f"<interaction model of {self.case} against {self.control}: {len(self.forest.roots)} trees>"

    def score_features(self, values: np.ndarray) -> np.ndarray:
        """The forest's vote on each row of features, averaged over both orders of the pair's genes."""
        return np.asarray((self.forest.predict(values) + self.forest.predict(swap_genes(values))) / 2)

    def get_hubness(self, genes: pd.Index) -> np.ndarray | None:
        """As estimated in training. A gene that was not measured there counts as average."""
        if self.modules is None:
            return None
        return np.asarray(pd.Series(self.hubness, self.modules.index).reindex(genes, fill_value=0))

    def save(self, path: PathLike) -> None:
        """Write the model as data. It holds no sample's values or id."""
        description = {
            name: getattr(self, name)
            for name in ("case", "control", "zscore", "label_source", "filter_counts")
        }
        description["importances"] = dict(self.importances.to_numpy())
        arrays = dict(vars(self.forest))
        if self.modules is not None and self.hubness is not None:
            arrays |= {
                "module_genes": self.modules.index.to_numpy(dtype=str),
                "modules": self.modules.to_numpy(),
                "hubness": self.hubness,
            }
        write_model_file(path, "expression", description, arrays)


def train(
    data: Expression,
    labels: Labels,
    *,
    added: bool = True,
    trees: int = DEFAULT_TREE_COUNT,
    random_state: int = 0,
) -> InteractionModel:
    """Train a random forest on labelled pairs. Without `added` it sees only the paper's 22 features."""
    forest = create_forest(trees, random_state, len(labels.pairs))
    rows_a, rows_b, label_values = labels.get_rows(data)
    extractor = PairFeatures(data, added)
    estimator = extractor.create_hubness_estimator()
    hubness = estimator.estimate_degrees(labels.get_edges(data)) if estimator else None
    fit_both_orders(
        forest,
        append_hubness(extractor.compute_matrix(rows_a, rows_b), hubness, rows_a, rows_b),
        label_values,
    )
    importances = pd.DataFrame(
        {"feature": ALL_NAMES if added else PAPER_NAMES, "importance": forest.feature_importances_.round(6)}
    )
    return InteractionModel(
        Forest.from_estimator(forest),
        importances.sort_values("importance", ascending=False, kind="stable", ignore_index=True),
        extractor.context.modules if extractor.context else None,
        hubness,
        data.case,
        data.control,
        data.zscore,
        labels.source,
        data.filter_counts,
    )


def load(path: PathLike) -> InteractionModel:
    """Read a saved model."""
    with open_model_file(path, "expression") as (description, arrays):
        forest = Forest(*(arrays[field.name] for field in fields(Forest)))
        modules = hubness = None
        if "modules" in arrays:
            modules = pd.DataFrame(
                arrays["modules"], index=arrays["module_genes"], columns=range(MODULE_COUNT)
            )
            hubness = arrays["hubness"].astype(float).reshape(len(modules))
        names = PAPER_NAMES if modules is None else ALL_NAMES
        forest.check_structure(len(names))
        if set(description["importances"]) != set(names) or description["zscore"] not in ZSCORES:
            raise ValueError("unknown features")
        importances = pd.DataFrame(description["importances"].items(), columns=["feature", "importance"])
        attributes = (str(description[name]) for name in ("case", "control", "zscore", "label_source"))
        case, control, zscore, label_source = attributes
        filter_counts = bool(description.get("filter_counts"))  # Absent from the models of version 0.1.0.
        return InteractionModel(
            forest, importances, modules, hubness, case, control, zscore, label_source, filter_counts
        )


def create_forest(trees: int, random_state: int, pairs: int) -> Any:
    """An untrained forest for this many pairs.

    Each is given in both orders, so a tree draws half of the rows.
    """
    if not 1 <= trees <= MAX_TREES:
        raise InputError(f"`trees` must be between 1 and {MAX_TREES:,}, got {trees:,}.")
    ensemble = import_optional("sklearn.ensemble", extra="learn")
    sample_count = max(min(pairs, MAX_PAIRS_PER_TREE), 1)
    return ensemble.RandomForestClassifier(
        trees, min_samples_leaf=5, max_samples=sample_count, n_jobs=-1, random_state=random_state
    )


def fit_both_orders(classifier: Any, values: np.ndarray, labels: np.ndarray) -> Any:
    """Fit `classifier` to each pair in both orders of its genes, as the order has no meaning."""
    return classifier.fit(np.vstack([values, swap_genes(values)]), np.tile(labels, 2))
