"""The sections of the accuracy page that need cross-validation."""

import functools
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..features.declarations import compute_pair_features
from ..models import digepred
from . import splits
from .experiments import DIEP_RECIPE, Experiments, Method
from .metrics import bootstrap_metric, compute_average_precision, format_table
from .published import PRODUCT

log = logging.getLogger(__name__)

NEGATIVE_RATIOS = {"random": 100, "repaired": 10}  # Negatives per positive, in average precision.
FIRST_TEST_YEAR = 2020
ABLATIONS = (["gene"], ["phenotype"], ["phenotype", "disease", "literature"])  # Evidence groups to leave out.
METRIC_HEADER = ["AP, random", "AP, re-paired", "In the top 1%"]


def predict_baselines(experiments: Experiments, test_pairs: pd.DataFrame) -> dict[str, list[float]]:
    """Return each baseline's output for `test_pairs`, after training it on all the training pairs."""
    values = compute_pair_features(experiments.connection, test_pairs)
    train_digepred = functools.partial(digepred.train_model, groups=experiments.groups)
    methods = experiments.baselines | {
        "DiGePred's recipe on our sources": Method(train_digepred, list(values))
    }
    outputs = {}
    for name, method in methods.items():
        model = method.train_model(experiments.pairs, experiments.values[method.features])
        outputs[name] = model.predict(values[method.features].to_numpy().T).tolist()
    return outputs


def build_gene_fold_sections(experiments: Experiments) -> dict[str, Any]:
    folds = experiments.gene_folds
    results = {
        PRODUCT: experiments.predict_folds(folds, experiments.gene_fold_models, list(experiments.values))
    }
    for name, method in experiments.baselines.items():
        log.info("Cross-validating %s", name)
        results[name] = experiments.cross_validate(folds, method)
    subset_rows = [
        [label, name, *_format_subset_cells(results[name], results[name].eval(condition))]
        for label, condition in (
            ("a gene has no HPO terms", "not is_annotated"),
            ("both have HPO terms", "is_annotated"),
            ("OLIDA confidence 1 or more", "confidence > 0"),
        )
        for name in (PRODUCT, DIEP_RECIPE)
    ]
    ranks = experiments.compute_partner_ranks()
    return {
        "gene_disjoint": format_table(
            ["", *METRIC_HEADER], [[name, *_format_metric_cells(result)] for name, result in results.items()]
        ),
        "tested_count": int((results[PRODUCT]["kind"] == "positive").sum()),
        "subsets": format_table(["Tested pairs", "Model", "Pairs", *METRIC_HEADER], subset_rows),
        "partner_ranks": _format_rank_table(ranks),
        "ranks": ranks.to_dict("list"),
    }


def format_ablation_table(experiments: Experiments) -> str:
    groups = experiments.groups
    rows = []
    for excluded_groups in ABLATIONS:
        log.info("Cross-validating without %s", ", ".join(excluded_groups))
        method = experiments.select_features(groups.index[~groups.isin(excluded_groups)])
        result = experiments.cross_validate(experiments.gene_folds, method)
        rows.append([", ".join(excluded_groups), *_format_metric_cells(result)])
    return format_table(["Left out", *METRIC_HEADER], rows)


def format_seen_genes_table(experiments: Experiments) -> str:
    folds = splits.split_by_pair(experiments.connection, experiments.pairs)
    result = experiments.cross_validate(folds, experiments.default_method)
    rows = [[count, *_format_subset_cells(result, result["seen_gene_count"] == count)] for count in (2, 1, 0)]
    return format_table(["Genes seen in training", "Pairs", *METRIC_HEADER], rows)


def format_year_table(experiments: Experiments, older_directory: Path) -> str:
    split = splits.split_by_year(experiments.connection, experiments.pairs, FIRST_TEST_YEAR)
    methods = {PRODUCT: experiments.default_method, **experiments.baselines}
    results = {name: experiments.cross_validate([split], method) for name, method in methods.items()}
    results[f"{PRODUCT}, older sources only"] = experiments.predict_from_older_sources(split, older_directory)
    rows = [
        [name, *_format_subset_cells(result, result["kind"] == "positive")]
        for name, result in results.items()
    ]
    return format_table(["", "Pairs", *METRIC_HEADER], rows)


def _format_rank_table(ranks: pd.DataFrame) -> str:
    rows = [
        [
            name,
            f"{bootstrap_metric(np.median, column.to_numpy()):,.0f}",
            *(
                f"{bootstrap_metric(np.mean, column.to_numpy() <= max_rank):.0%}"
                for max_rank in (10, 100, 1000)
            ),
        ]
        for name, column in ranks.items()
    ]
    return format_table(["", "Median rank", "Top 10", "Top 100", "Top 1,000"], rows)


def _format_metric_cells(result: pd.DataFrame) -> list[str]:
    """Return the cells of METRIC_HEADER. Only the positives are resampled, as the negatives are far more."""
    positives = result[result["kind"] == "positive"]
    cells = []
    for kind, ratio in NEGATIVE_RATIOS.items():
        negatives = np.sort(result.loc[result["kind"] == kind, "output"])
        metric = functools.partial(compute_average_precision, negatives=negatives, ratio=ratio)
        cells.append(f"{bootstrap_metric(metric, positives['output'].to_numpy()):.3f}")
    return [*cells, f"{bootstrap_metric(np.mean, positives['is_top'].to_numpy()):.0%}"]


def _format_subset_cells(result: pd.DataFrame, mask: pd.Series) -> list[object]:
    """Return the number of positives in `mask`, and their metrics against all the negatives."""
    is_positive = result["kind"] == "positive"
    mask = mask.fillna(False).astype(bool)
    return [int((is_positive & mask).sum()), *_format_metric_cells(result[mask | ~is_positive])]
