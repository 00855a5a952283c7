"""The accuracy of models on genes and variants that they were not trained on, beside other scores."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, track_progress
from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._stats import expit
from digenic_db._variants.missense import Scaling, average_with_revel
from digenic_db.errors import InputError, import_optional
from digenic_db.missense.additive import AdditiveModel
from digenic_db.missense.estimator import MissenseModel
from digenic_db.missense.labelled import LabelledVariants, read_labelled_variants
from digenic_db.missense.metrics import CROSS_VALIDATION, build_metrics_table, find_best_threshold
from digenic_db.missense.training import METHODS, create_model, load, load_knowledge
from digenic_db.missense.variants import read_variant_table, split_sets

log = logging.getLogger(__name__)

SAVED_MODEL = "saved_model"
PUBLISHED_THRESHOLDS = {"revel": 0.5}  # Used only if the training set lacks the score.


@dataclass(frozen=True)
class Evaluation:
    """`table` has a row for each test set, subset and model; `predictions` has the scores behind it."""

    table: pd.DataFrame
    predictions: dict[str, pd.DataFrame]

    def plot(self, path: PathLike) -> None:
        """Draw the ROC curves of each test set, as .png, .svg or .pdf."""
        from digenic_db.missense.plot import plot_roc

        plot_roc(self.predictions, path)


@record_provenance
def evaluate(
    variants: PathLike | pd.DataFrame,
    tests: Iterable[PathLike] | Mapping[str, PathLike | pd.DataFrame] = (),
    *,
    methods: Sequence[str] | None = None,
    model: PathLike | MissenseModel | None = None,
    folds: int = 10,
    joint: bool = False,
    label: str | None = None,
    training_set: str | None = None,
    network: PathLike | pd.DataFrame | None = None,
    diseases: PathLike | pd.DataFrame | None = None,
    score_kind: str | None = None,
    seed: int = 0,
    db: ReleaseReader | None = None,
) -> Evaluation:
    """Cross-validate by gene on `variants`, then train on all of them and score each test set.

    Test sets are `tests`, and the other sets of a table with a `set` column; training variants are removed
    from them. `methods` are by default all that the release or your files allow. A trained `model` is scored
    on the test sets too; with no test sets, it is scored on `variants` and nothing is trained. See `train`
    for the rest. Beside each `auc`, `gene_only_auc` is what the gene alone achieves on the same rows.
    """
    import_optional("sklearn", extra="learn")
    db = db or ReleaseReader()
    table, test_tables = _read_tables(variants, tests, training_set)
    saved_models = {}
    if model is not None:
        saved_models[SAVED_MODEL] = model if isinstance(model, MissenseModel) else load(model)
        log.warning(
            "A saved model does not list its training variants. Make sure that none of them are tested."
        )
    expected_kind = saved_models[SAVED_MODEL].score_kind_ if saved_models else None
    training = read_labelled_variants(table, db, label, expected_kind=expected_kind, stated_kind=score_kind)
    if saved_models and not test_tables:
        scores = pd.concat([training.peer_scores, _score_with_models(saved_models, training)], axis=1)
        thresholds = {SAVED_MODEL: 0.5, **PUBLISHED_THRESHOLDS}
        predictions = {"all": _build_predictions(training, scores, saved_models, thresholds, None)}
        return Evaluation(build_metrics_table(predictions), predictions)

    knowledge = load_knowledge(db, network, diseases)
    has_diseases = knowledge.diseases.nnz and (training.variants.genes != "").any()
    models = {}
    for method in methods or (METHODS if has_diseases else METHODS[:-1]):
        parameters = {} if method == "additive" else {"joint": joint, "random_state": seed}
        models[method] = create_model(method, {"knowledge": knowledge, **parameters})
    test_sets = {}
    for name, rows in test_tables.items():
        test_set = read_labelled_variants(
            rows, db, label, expected_kind=training.variants.kind, stated_kind=score_kind
        )
        is_seen = test_set.match_variants(training)
        log.info(
            "%s: removed %d of %d variants, which are in the training set.", name, is_seen.sum(), len(is_seen)
        )
        if not is_seen.all():
            test_sets[name] = test_set.select_rows(~is_seen)
    predictions = {CROSS_VALIDATION: _cross_validate(models, training, folds, seed)}
    if test_sets:
        predictions |= _train_and_test(models, training, test_sets, saved_models)
    return Evaluation(build_metrics_table(predictions), predictions)


def _read_tables(
    variants: PathLike | pd.DataFrame,
    tests: Iterable[PathLike] | Mapping[str, PathLike | pd.DataFrame],
    training_set: str | None,
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    table, test_tables = split_sets(read_variant_table(variants), training_set)
    named_sources = (
        tests.items() if isinstance(tests, Mapping) else [(Path(path).name, path) for path in tests]
    )
    for name, source in named_sources:
        if name in (*test_tables, CROSS_VALIDATION):
            raise InputError(f"Two test sets are named {name}. Rename one.")
        test_tables[name] = read_variant_table(source)
    return table, test_tables


def _cross_validate(
    models: Mapping[str, MissenseModel], training: LabelledVariants, fold_count: int, seed: int
) -> pd.DataFrame:
    if (training.variants.genes == "").any():
        log.warning("Some variants name no gene, so folds cannot keep them with their gene's others.")
    folds = training.variants.assign_folds(fold_count, seed)
    predictions: list[pd.DataFrame] = []
    with track_progress("Evaluating", fold_count) as advance:
        for fold in range(fold_count):
            test_sets = {CROSS_VALIDATION: training.select_rows(folds == fold)}
            predictions += _train_and_test(
                models, training.select_rows(folds != fold), test_sets, {}
            ).values()
            advance()
    return pd.concat(predictions)


def _train_and_test(
    models: Mapping[str, MissenseModel],
    training: LabelledVariants,
    test_sets: Mapping[str, LabelledVariants],
    saved_models: Mapping[str, MissenseModel],
) -> dict[str, pd.DataFrame]:
    from sklearn.linear_model import LogisticRegression

    for model in models.values():
        model.fit(training.variants, training.labels)
    all_models = {**saved_models, **models}
    scaling = Scaling.fit(training.variants.scores)
    regression = LogisticRegression().fit(scaling.transform(training.variants.scores), training.labels)

    def score_variants(part: LabelledVariants) -> pd.DataFrame:
        scores = _score_with_models(all_models, part)
        scores["logistic_regression"] = regression.predict_proba(scaling.transform(part.variants.scores))[
            :, 1
        ]
        return pd.concat([scores, part.peer_scores], axis=1)

    # The paper sets thresholds on each test set, which overstates accuracy. These come from the training set.
    thresholds = dict(PUBLISHED_THRESHOLDS)
    for name, scores in score_variants(training).items():
        if not np.isnan(threshold := find_best_threshold(training.labels, scores.to_numpy())):
            thresholds[str(name)] = threshold
    return {
        name: _build_predictions(test_set, score_variants(test_set), all_models, thresholds, training)
        for name, test_set in test_sets.items()
    }


def _score_with_models(models: Mapping[str, MissenseModel], part: LabelledVariants) -> pd.DataFrame:
    """Return each model's scores; for an additive one, also without the gene, and with REVEL."""
    scores = {}
    for name, model in models.items():
        logits = model.decision_function(part.variants)
        scores[name] = expit(logits)
        if not isinstance(model, AdditiveModel):
            continue
        variant_logits = logits - model.get_gene_terms(part.variants)
        if model.uses_gene_evidence:
            scores[f"{name}_variant_only"] = expit(variant_logits)
        if not np.isnan(part.revel_scores).all():
            combined_scores = expit(average_with_revel(variant_logits, part.revel_scores))
            scores[f"{name}_variant_with_revel"] = np.where(
                np.isnan(part.revel_scores), np.nan, combined_scores
            )
    return pd.DataFrame(scores)


def _build_predictions(
    test_set: LabelledVariants,
    scores: pd.DataFrame,
    models: Mapping[str, MissenseModel],
    thresholds: Mapping[str, float],
    training: LabelledVariants | None,
) -> pd.DataFrame:
    """Return a frame with the column groups variant, score, gene_score and call."""
    genes = test_set.variants.genes
    properties = {
        "label": test_set.labels,
        "gene": np.asarray(genes),
        "complete": ~np.isnan(test_set.variants.scores).any(axis=1),
        "unseen_gene": (genes != "") & ~genes.isin(training.variants.genes.unique()) if training else False,
    }
    gene_scores = {
        name: model.score_genes(test_set.variants)
        for name, model in models.items()
        if model.uses_gene_evidence
    }
    calls = {name: scores[name] >= thresholds[name] for name in scores if name in thresholds}
    groups = {"variant": properties, "score": scores, "gene_score": gene_scores, "call": calls}
    return pd.concat({name: pd.DataFrame(columns, scores.index) for name, columns in groups.items()}, axis=1)
