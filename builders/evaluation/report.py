"""Runs the evaluation, and fills in the template of the accuracy page."""

import functools
import json
import logging
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Any

import duckdb
import numpy as np
from sklearn.metrics import precision_recall_curve

from digenic_db._io import save_figure, stage_file
from digenic_db._query import ReleaseReader
from digenic_db._storage import EVIDENCE_FILE, HIGH_SCORE

from .. import cache
from ..errors import BuildError
from ..evidence import open_evidence
from ..features.declarations import compute_pair_features
from . import sections
from .experiments import DIEP_SUBSAMPLE_COUNT, Experiments
from .interactions import InteractionSets
from .leakage import format_leakage_table
from .link_types import format_link_type_tables
from .published import HARD, MANUAL, PRODUCT, RANDOM, THRESHOLDS, PublishedSets
from .reproduction import format_reproduction_tables

log = logging.getLogger(__name__)

TEMPLATE_PATH = Path(__file__).with_name("accuracy.md")
DATA_SUBDIRECTORIES = ("benchmarks", "interactions", "sources/older")


def write_report(
    full_directory: Path,
    data_directory: Path,
    docs_directory: Path,
    cache_directory: Path,
    metrics_path: Path,
) -> None:
    """Write accuracy.md and its plot into `docs_directory`, and the headline metrics to `metrics_path`."""
    db = ReleaseReader(full_directory)
    _check_inputs(db, data_directory)
    with open_evidence(db.release.path / EVIDENCE_FILE) as connection:
        training_pairs = connection.execute("SELECT gene_a, gene_b FROM training_pairs").fetchall()
        sets = PublishedSets.read(data_directory / "benchmarks", db, training_pairs)
        metrics_path.parent.mkdir(parents=True, exist_ok=True)
        _write_text(metrics_path, json.dumps(sets.compute_headline_metrics()))
        interactions = InteractionSets(data_directory / "interactions", db, connection, training_pairs)
        fields: dict[str, Any] = _describe_release(db, connection, sets)
        fields |= format_link_type_tables(db, connection, interactions)
        fields |= _run_experiments(db, connection, sets, data_directory, cache_directory)
    sets = PublishedSets(sets.pairs.assign(**fields["baselines"]))
    page = Template(TEMPLATE_PATH.read_text(encoding="utf-8")).substitute(
        fields,
        headlines=sets.format_headline_table([*THRESHOLDS, *fields["baselines"]]),
        comparison=sets.format_comparison_table(),
        other_negatives=sets.format_other_negatives_table(),
        screens=interactions.format_screen_table(),
        other_interactions=interactions.format_other_table(),
    )
    (docs_directory / "images").mkdir(parents=True, exist_ok=True)
    _plot_accuracy(sets, fields["ranks"], docs_directory / "images" / "accuracy.png")
    _write_text(docs_directory / "accuracy.md", page)
    log.info("Wrote %s.", docs_directory / "accuracy.md")


def _check_inputs(db: ReleaseReader, data_directory: Path) -> None:
    manifest = db.release.manifest
    model = manifest.get("model", {})
    if not db.release.is_full or model["name"] != "ensemble" or model["ranked_among"] != manifest["pairs"]:
        raise BuildError(f"{db.release.path} is not a full release of all genes with the default model.")
    if not model["test_pairs_held_out"]:
        raise BuildError(
            f"Release {db.release.name} was built without DIEP's test sets, so their pairs were trained on. "
            "Build it again with the test sets among the sources."
        )
    for name in DATA_SUBDIRECTORIES:
        if not (data_directory / name).is_dir():
            raise BuildError(f"The evaluation needs the directory {data_directory / name}.")


def _describe_release(
    db: ReleaseReader, connection: duckdb.DuckDBPyConnection, sets: PublishedSets
) -> dict[str, Any]:
    manual_pairs = sets.pairs[sets.pairs["set"] == MANUAL]
    unannotated_pairs = manual_pairs[compute_pair_features(connection, manual_pairs)["phenotypes"].isna()]
    return {
        "release": db.release.name,
        "positive_count": db.release.manifest["model"]["training_pairs"]["positive"],
        "called_fraction": f"{db.genes['degree'].sum() / 2 / db.release.manifest['pairs']:.2%}",
        "test_size": f"{sets.count_pairs(HARD, RANDOM):,}",
        "hard_size": sets.count_pairs(HARD),
        "manual_unannotated": f"{(unannotated_pairs[PRODUCT] >= HIGH_SCORE).sum()} of the {len(unannotated_pairs)}",
        "subsample_count": DIEP_SUBSAMPLE_COUNT,
        "year": sections.FIRST_TEST_YEAR,
    }


def _run_experiments(
    db: ReleaseReader,
    connection: duckdb.DuckDBPyConnection,
    sets: PublishedSets,
    data_directory: Path,
    cache_directory: Path,
) -> dict[str, Any]:
    """Return the template fields that need trained models. Each experiment is a cached stage."""
    get_experiments = functools.cache(lambda: Experiments(connection))
    experiments: dict[str, Callable[[], dict[str, Any]]] = {
        "leakage": lambda: {"leakage": format_leakage_table(db.release.path / EVIDENCE_FILE, sets)},
        "gene_folds": lambda: sections.build_gene_fold_sections(get_experiments()),
        "baselines": lambda: {"baselines": sections.predict_baselines(get_experiments(), sets.pairs)},
        "by_year": lambda: {
            "by_year": sections.format_year_table(get_experiments(), data_directory / "sources/older")
        },
        "seen_genes": lambda: {"seen_genes": sections.format_seen_genes_table(get_experiments())},
        "reproduction": lambda: {"reproduction": format_reproduction_tables(data_directory / "benchmarks")},
        "ablations": lambda: {"ablations": sections.format_ablation_table(get_experiments())},
    }

    def write_result(name: str, directory: Path) -> None:
        log.info("Evaluating: %s", name)
        (directory / "result.json").write_text(json.dumps(experiments[name]()))

    key = cache.compute_key(db.release.manifest["build"], sets.pairs.to_csv())
    fields: dict[str, Any] = {}
    for name in experiments:
        directory = cache.run_stage(
            cache_directory, f"evaluation/{name}", key, functools.partial(write_result, name)
        )
        fields |= json.loads((directory / "result.json").read_text())
    return fields


def _write_text(path: Path, text: str) -> None:
    with stage_file(path) as staged_path:
        staged_path.write_text(text, encoding="utf-8")


def _plot_accuracy(sets: PublishedSets, partner_ranks: dict[str, list[float]], path: Path) -> None:
    with save_figure(path, (12, 3.8), "constrained") as figure:
        test_axes, hard_axes, rank_axes = figure.subplots(1, 3)
        for axes, title, set_names in (
            (test_axes, "Test", (HARD, RANDOM)),
            (hard_axes, "hard negatives", (HARD,)),
        ):
            for tool in THRESHOLDS:
                scores = sets.get_scores(tool, MANUAL), sets.get_scores(tool, *set_names)
                labels = np.repeat([1, 0], list(map(len, scores)))
                precision, recall, _ = precision_recall_curve(labels, np.concatenate(scores))
                axes.step(recall, precision, where="post", label=tool)
            axes.set(xlabel="Recall", ylabel="Precision", title=f"Manual pairs against {title}")
        test_axes.legend()
        for (name, ranks), colour in zip(partner_ranks.items(), ("C0", "grey"), strict=True):
            rank_axes.ecdf(ranks, label=name, color=colour)
        rank_axes.set(xscale="log", xlabel="Rank among all genes", ylabel="Fraction of true partners")
        rank_axes.xaxis.set_major_formatter("{x:,.0f}")
        rank_axes.set_title("Partners of genes never trained on")
        rank_axes.legend()
