"""Cross-validation of the forest beside other classifiers, by gene and by the paper's folds."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from digenic_db._io import open_thread_pool, track_progress
from digenic_db._query import record_provenance
from digenic_db.errors import InputError, import_optional
from digenic_db.expression import paper_features
from digenic_db.expression.dataset import Expression
from digenic_db.expression.hubness import HubnessEstimator, append_hubness
from digenic_db.expression.labels import Labels
from digenic_db.expression.model import DEFAULT_TREE_COUNT, create_forest, fit_both_orders
from digenic_db.expression.pair_features import PairFeatures, swap_genes

SPLITS = ("by_gene", "one_new_gene", "paper")
MODELS = (
    *("random_forest", "random_forest_22", "naive_bayes", "svm", "neural_network", "single_tree"),
    "correlation",
)
GENE_FOLD_COUNT, GENE_REPEAT_COUNT = 5, 2
MAX_SVM_PAIRS = 2000  # An SVM's time grows with the square of its rows.
MIN_LABEL_COUNT = 3
CORRELATION_INDICES = [paper_features.NAMES.index(name) for name in ("PCCA_L0_B_L0", "PCCA_L1_B_L1")]


class Fold(NamedTuple):
    training: np.ndarray
    tests: dict[str, np.ndarray]  # By split.
    hidden_genes: np.ndarray | None = None


@record_provenance
def evaluate(
    data: Expression,
    labels: Labels,
    *,
    added: bool = True,
    models: Sequence[str] | None = None,
    folds: int = 10,
    trees: int = DEFAULT_TREE_COUNT,
    random_state: int = 0,
) -> pd.DataFrame:
    """Return the AUC, accuracy, and weighted precision, recall and F-measure for each split and model.

    `by_gene` tests pairs of two genes that are in no training pair, `one_new_gene` pairs with one, and `paper`
    draws `folds` folds of pairs, which share genes. `random_forest_22` is the forest on the paper's features
    alone. `shuffled_auc` repeats everything with each gene's values shuffled, which leaves no co-expression;
    `permuted_auc` does so with the conditions permuted.
    """
    import_optional("sklearn", extra="learn")
    if unknown_names := set(models or ()) - set(MODELS):
        raise InputError(f"A model must be one of {', '.join(MODELS)}, got {unknown_names.pop()!r}.")
    model_names = list(
        dict.fromkeys(models or [name for name in MODELS if added or name != "random_forest_22"])
    )
    rows_a, rows_b, label_values = labels.get_rows(data)
    if not 2 <= folds <= label_values.sum():
        raise InputError(
            f"`folds` must be between 2 and the {label_values.sum()} interacting pairs, got {folds}."
        )
    all_folds = [
        *iter_gene_folds(rows_a, rows_b, random_state),
        *_iter_pair_folds(label_values, folds, random_state),
    ]
    usable_folds = [
        fold
        for fold in all_folds
        if np.bincount(label_values[fold.training], minlength=2).min() >= MIN_LABEL_COUNT
    ]
    rng = np.random.default_rng(random_state)
    shuffled_values = pd.DataFrame(
        rng.permuted(data.values.to_numpy(), axis=1), data.genes, data.values.columns
    )
    data_sets = {
        "real data": data,
        "shuffled values": replace(data, values=shuffled_values),
        "permuted conditions": replace(data, is_case=rng.permutation(data.is_case)),
    }
    table, shuffled_table, permuted_table = (
        _cross_validate(data_set, labels, usable_folds, model_names, added, trees, random_state, description)
        for description, data_set in data_sets.items()
    )
    table.insert(4, "shuffled_auc", shuffled_table["auc"])
    table.insert(5, "permuted_auc", permuted_table["auc"])
    return table.round(4)


def _cross_validate(
    data: Expression,
    labels: Labels,
    folds: Sequence[Fold],
    model_names: Sequence[str],
    added: bool,
    tree_count: int,
    seed: int,
    description: str,
) -> pd.DataFrame:
    from threadpoolctl import threadpool_limits

    rows_a, rows_b, label_values = labels.get_rows(data)
    extractor = PairFeatures(data, added)
    values = extractor.compute_matrix(rows_a, rows_b)
    estimator = extractor.create_hubness_estimator()
    edges = labels.get_edges(data)

    def predict_fold(fold: Fold) -> list[tuple[tuple[str, str], np.ndarray]]:
        """Return the labels and the margins of the fold's test pairs, by split and model."""
        hubness = estimate_fold_hubness(estimator, edges, fold, rows_a, rows_b) if estimator else None
        fold_values = append_hubness(values, hubness, rows_a, rows_b)
        predictions = []
        for name in model_names:
            inputs = (
                fold_values[:, : len(paper_features.NAMES)] if name == "random_forest_22" else fold_values
            )
            compute_margins = _fit_scorer(
                name, inputs[fold.training], label_values[fold.training], tree_count, seed
            )
            predictions += [
                ((split, name), np.array([label_values[rows], compute_margins(inputs[rows])]))
                for split, rows in fold.tests.items()
                if len(rows)
            ]
        return predictions

    results: dict[tuple[str, str], list[np.ndarray]] = defaultdict(lambda: [np.empty((2, 0))])
    with (
        track_progress(f"Cross-validating on {description}", len(folds)) as advance,
        threadpool_limits(1),
        warnings.catch_warnings(),
        open_thread_pool() as pool,
    ):
        warnings.filterwarnings("ignore", "Stochastic Optimizer")  # The number of epochs is fixed on purpose.
        for predictions in pool.map(predict_fold, folds):
            for key, labels_and_margins in predictions:
                results[key].append(labels_and_margins)
            advance()
    rows = [
        {"split": split, "model": name, **_compute_metrics(*np.hstack(results[split, name]))}
        for split in SPLITS
        for name in model_names
    ]
    return pd.DataFrame(rows)


def iter_gene_folds(rows_a: np.ndarray, rows_b: np.ndarray, seed: int) -> Iterator[Fold]:
    """Hold out a fifth of the genes, and train on the pairs that touch none of them.

    One round tests only a fifth of the pairs with both genes new, so the genes are partitioned twice.
    """
    genes, ends = np.unique([rows_a, rows_b], return_inverse=True)
    rng = np.random.default_rng(seed)
    for _ in range(GENE_REPEAT_COUNT):
        gene_folds = rng.permutation(len(genes)) % GENE_FOLD_COUNT
        for is_held_out in (gene_folds == fold for fold in range(GENE_FOLD_COUNT)):
            training, one, both = (np.flatnonzero(is_held_out[ends].sum(axis=0) == new) for new in range(3))
            yield Fold(training, {"by_gene": both, "one_new_gene": one}, genes[is_held_out])


def estimate_fold_hubness(
    estimator: HubnessEstimator, edges: np.ndarray, fold: Fold, rows_a: np.ndarray, rows_b: np.ndarray
) -> np.ndarray:
    """Hubness from an interactome that lacks the fold's tested pairs and hidden genes."""
    tested = np.concatenate(list(fold.tests.values()))
    is_tested = pd.MultiIndex.from_arrays(edges).isin(
        pd.MultiIndex.from_arrays([rows_a[tested], rows_b[tested]])
    )
    return estimator.estimate_degrees(edges[:, ~is_tested], fold.hidden_genes)


def _iter_pair_folds(label_values: np.ndarray, folds: int, seed: int) -> Iterator[Fold]:
    from sklearn.model_selection import StratifiedKFold

    for training, test in StratifiedKFold(folds, shuffle=True, random_state=seed).split(
        label_values, label_values
    ):
        yield Fold(training, {"paper": test})


def _fit_scorer(name: str, values: np.ndarray, label_values: np.ndarray, trees: int, seed: int) -> Any:
    """A function from features to a score that is positive for a predicted interaction."""
    if name == "correlation":
        threshold = np.median(np.abs(values[:, CORRELATION_INDICES]).max(axis=1))
        return lambda rows: np.abs(rows[:, CORRELATION_INDICES]).max(axis=1) - threshold
    if name == "svm":
        sample_indices = np.random.default_rng(seed).permutation(len(label_values))[:MAX_SVM_PAIRS]
        values, label_values = values[sample_indices], label_values[sample_indices]
    classifier = fit_both_orders(
        _create_classifier(name, trees, seed, len(label_values)), values, label_values
    )
    one_order = (
        classifier.decision_function
        if name == "svm"
        else lambda rows: classifier.predict_proba(rows)[:, 1] - 0.5
    )
    return lambda rows: (one_order(rows) + one_order(swap_genes(rows))) / 2


def _create_classifier(name: str, trees: int, seed: int, pairs: int) -> Any:
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    if name.startswith("random_forest"):
        return create_forest(trees, seed, pairs).set_params(n_jobs=1)
    others = {
        "naive_bayes": GaussianNB(),
        "svm": SVC(kernel="poly", degree=2, coef0=1),
        "neural_network": MLPClassifier((32,), max_iter=50, learning_rate_init=0.003, random_state=seed),
        "single_tree": DecisionTreeClassifier(min_samples_leaf=10, random_state=seed),
    }
    return make_pipeline(StandardScaler(), others[name])


def _compute_metrics(label_values: np.ndarray, margins: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

    row = {"pairs": len(label_values), "auc": np.nan}
    if len(np.unique(label_values)) < 2:
        return row
    calls = margins > 0
    precision, recall, f, _ = precision_recall_fscore_support(
        label_values > 0, calls, average="weighted", zero_division=0
    )
    measures = {
        "accuracy": np.mean(calls == label_values),
        "precision": precision,
        "recall": recall,
        "f_measure": f,
    }
    return row | {"auc": roc_auc_score(label_values, margins)} | measures
