"""Our code for the papers' models, run on the papers' own feature vectors."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from ..models import diep, digepred
from ..models.forests import Forests
from .experiments import DIEP_SUBSAMPLE_COUNT
from .metrics import compute_average_precision, format_table

DIEP_DROPPED = ["GeneA", "GeneB", "Class", "From", "Abundance.sub", "PS_2DbJacSim", "BioGRIDPP", "EssgCom"]
DIEP_TESTS = (["Manualcom"], ["Test_DIDA_NDI", "Test_Random"], ["DDcom"])
DIEP_TRAINING = {"DIDAcom": "positive", "Training_DIDA_NDI": "repaired", "Training_Random": "random"}
DIGEPRED_PUBLISHED = {"unaffected": 0.730, "random": 0.555}


def read_diep_vectors(directory: Path, names: list[str]) -> pd.DataFrame:
    """Return the rows that have features. The few with an unknown gene have none, and are never called."""
    tables = [pd.read_csv(directory / f"{name}_FV.txt.gz", sep="\t", na_values=".") for name in names]
    return pd.concat(tables, ignore_index=True).dropna()


def rebuild_published_diep(directory: Path) -> Forests:
    """Return DIEP's own model, fitted from its published down-sampled sets, tuned parameters and F1 scores."""
    parameters = pd.read_csv(directory / "adjust_best_params.txt", sep="\t").drop(columns="seted_seeds")
    f1_scores = pd.read_csv(directory / "Test_Results.txt", sep="\t")["cv10_f1"]
    candidates = []
    with zipfile.ZipFile(directory / "DownSampledTrainingSet.zip") as archive:
        for number, (best_parameters, f1) in enumerate(
            zip(parameters.to_dict("records"), f1_scores, strict=True), start=1
        ):
            table = pd.read_csv(archive.open(f"TrainingSet/Trainingset{number}.txt"), sep="\t")
            candidates.append(
                diep.Candidate(
                    table.drop(columns=DIEP_DROPPED), table["Class"].to_numpy(), best_parameters, f1
                )
            )
    return diep.fit_best_candidates(candidates)


def count_diep_calls(model: Forests, directory: Path) -> list[int]:
    """Count the pairs called at 0.5 among the manual pairs, Test and the dual diagnoses."""
    return [int((model.predict(read_diep_vectors(directory, names)) >= 0.5).sum()) for names in DIEP_TESTS]


def evaluate_digepred(directory: Path) -> tuple[dict[str, float], dict[str, float]]:
    """Return average precision against each kind of held-out negative, and the thresholds.

    Both published figures are of the forest that was trained against unaffected relatives.
    """

    def read_vectors(name: str) -> pd.DataFrame:
        return pd.read_csv(directory / f"{name}.csv.gz", index_col=0)

    training_positives = read_vectors("digenic_DIDA_pairs_no-gene-overlap_training")
    table = pd.concat(
        [training_positives, read_vectors("unaffected-no-gene-overlap_non_digenic_pairs_training")]
    )
    model, thresholds = digepred.fit(table, np.arange(len(table)) < len(training_positives))
    positives = model.predict(read_vectors("digenic_pairs_DIDA_no-gene-overlap_held_out_test"))
    tests = {
        kind: read_vectors(f"{kind}-no-gene-overlap_non_digenic_pairs_held_out_test")
        for kind in DIGEPRED_PUBLISHED
    }
    return {
        kind: compute_average_precision(positives, model.predict(test)) for kind, test in tests.items()
    }, thresholds


def format_reproduction_tables(benchmark_directory: Path) -> str:
    directory = benchmark_directory / "diep"
    parts = [read_diep_vectors(directory, [name]).assign(kind=kind) for name, kind in DIEP_TRAINING.items()]
    table = pd.concat(parts, ignore_index=True)
    retrained = diep.fit(
        table.drop(columns=[*DIEP_DROPPED[:4], "kind"]), table["kind"].to_numpy(), DIEP_SUBSAMPLE_COUNT
    )
    diep_rows = [
        ["published", 57, 229, 24],
        [
            "ours, from its down-sampled sets and tuned parameters",
            *count_diep_calls(rebuild_published_diep(directory), directory),
        ],
        ["ours, the whole recipe", *count_diep_calls(retrained, directory)],
    ]
    precision, thresholds = evaluate_digepred(benchmark_directory / "digepred")
    digepred_rows = [
        [name, *(f"{value:.3f}" for value in values)]
        for name, values in (
            ("published", [*DIGEPRED_PUBLISHED.values(), 0.156, 0.496]),
            ("ours", [*precision.values(), *thresholds.values()]),
        )
    ]
    return "\n\n".join(
        [
            format_table(["DIEP", "Found of 64", "False of 7,756", "Dual diagnoses of 92"], diep_rows),
            format_table(
                ["DiGePred", "AP, unaffected", "AP, random", "F1 threshold", "F0.5 threshold"], digepred_rows
            ),
        ]
    )
