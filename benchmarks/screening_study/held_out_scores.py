"""Scores of the published pairs' genes, from models that were trained without those pairs.

python -m benchmarks.screening_study.held_out_scores FULL_RELEASE OUTPUT.npz
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import digenic_db
from benchmarks.harness import SHARED
from digenic_db import Database
from digenic_db._storage import EVIDENCE_FILE

FOLD_COUNT = 5
COLUMN_BLOCK_SIZE = 1000

type Pair = tuple[str, str]


def get_fold(pair: Pair) -> int:
    return zlib.crc32("|".join(pair).encode()) % FOLD_COUNT


def resolve_pairs(db: Database, names: pd.DataFrame) -> list[Pair]:
    """Return each row's two approved symbols in order. A name without scores becomes the empty string."""
    resolutions = db.resolve_all(names.to_numpy().ravel())
    symbols = [[resolutions[name].gene or "" for name in row] for row in names.to_numpy()]
    return [(min(row), max(row)) for row in symbols]


def list_studied_pairs(db: Database) -> list[Pair]:
    """Return the gene pairs of the OLIDA combinations and of the Digenic Effect table."""
    combinations = pd.read_csv(SHARED / "variants/olida_combinations.tsv.gz", sep="\t")
    effects = pd.read_csv(SHARED / "reference/digenic/dida_posey_to_predict.csv.gz")
    pairs = resolve_pairs(db, combinations[["gene_a", "gene_b"]])
    pairs += resolve_pairs(db, effects["Pair"].str.split("/", expand=True))
    return sorted({pair for pair in pairs if pair[0]})


def score_folds(db: Database) -> dict[str, np.ndarray]:
    """Return, for each fold, the ids of its genes and their rows of the score matrix."""
    # The builders load LightGBM and Numba, which the studies that only read the result do not need.
    from digenic_db._builders.evidence import open_evidence
    from digenic_db._builders.features.declarations import compute_pair_features, get_feature_groups
    from digenic_db._builders.features.tiles import TileFeatures
    from digenic_db._builders.models import train_model
    from digenic_db._builders.ranks import quantize_outputs
    from digenic_db._builders.scoring import sample_histogram
    from digenic_db._builders.training import build_training_pairs, match_pairs

    arrays: dict[str, np.ndarray] = {}
    studied_pairs = list_studied_pairs(db)
    with open_evidence(db.release.path / EVIDENCE_FILE) as connection:
        features = TileFeatures(connection)
        all_ids = np.arange(features.gene_count)
        column_blocks = [
            features.get_block(ids) for ids in np.array_split(all_ids, len(all_ids) // COLUMN_BLOCK_SIZE)
        ]
        for fold in range(FOLD_COUNT):
            held_out = [pair for pair in studied_pairs if get_fold(pair) == fold]
            pairs = build_training_pairs(connection, held_out)
            pairs = pairs[~match_pairs(pairs, held_out)].reset_index(drop=True)
            values = compute_pair_features(connection, pairs)
            model = train_model("ensemble", pairs, values, get_feature_groups(connection))
            score_by_bin = sample_histogram(features, model).compute_scores()
            gene_ids = np.unique(db.get_gene_ids(gene for pair in held_out for gene in pair))
            row_block = features.get_block(gene_ids)
            outputs = [
                model.predict(features.compute_tile(row_block, block).reshape(len(features.names), -1))
                for block in column_blocks
            ]
            bins = quantize_outputs(np.hstack([output.reshape(len(gene_ids), -1) for output in outputs]))
            arrays |= {f"gene_ids_{fold}": gene_ids, f"scores_{fold}": score_by_bin[bins]}
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("release")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    np.savez(arguments.output, allow_pickle=False, **score_folds(digenic_db.open(arguments.release)))


if __name__ == "__main__":
    main()
