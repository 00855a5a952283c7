"""The stored scores on measured genetic interactions, beside simple baselines. No model is fitted to these sets."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from digenic_db._query import ReleaseReader
from digenic_db._storage import HIGH_SCORE

from ..training import Pair, match_pairs
from .metrics import bootstrap_metric, compute_roc_auc, format_table
from .published import PRODUCT, get_pair_scores

KEYS = ["gene_a", "gene_b"]
SHUFFLE_COUNT = 5
SCREEN_BASELINES = {
    "sequence_identity_pct": "Identity",
    "expression": "Expression",
    "prediction_score": "De Kegel",
}
OTHER_BASELINES = {"string_score": "STRING", "is_paralogue": "Is a paralogue pair"}

type LabelledSets = dict[str, pd.DataFrame]  # Each table has gene_a, gene_b and a boolean `label`.


class InteractionSets:
    """The sets of a directory of measured interactions, without the pairs that were trained on."""

    def __init__(
        self,
        directory: Path,
        db: ReleaseReader,
        connection: duckdb.DuckDBPyConnection,
        training_pairs: Sequence[Pair],
    ) -> None:
        self._directory = directory
        self._db = db
        self._training_pairs = training_pairs
        self._paralogues = self._read_table("paralogs_dekegel")
        self._expression = connection.sql("SELECT gene, median(tpm) AS tpm FROM gtex GROUP BY gene").df()
        self._string = connection.sql("SELECT gene_a, gene_b, weight AS string_score FROM string_links").df()
        self.screens = {name: self._annotate_pairs(table) for name, table in self._read_screens().items()}
        self.other_sets = {
            name: self._annotate_pairs(table) for name, table in self._read_other_sets().items()
        }

    def format_screen_table(self) -> str:
        rows = []
        for name, table in self.screens.items():
            table = table[table["is_paralogue"]]  # Every baseline is defined on these pairs.
            rows.append([name, *_format_auc_cells(table, list(SCREEN_BASELINES))])
        return format_table(["Screen", "Hits", "Non-hits", PRODUCT, *SCREEN_BASELINES.values()], rows)

    def format_other_table(self) -> str:
        rows = []
        for name, table in self.other_sets.items():
            fractions = (table[PRODUCT] >= HIGH_SCORE).groupby(table["label"]).mean()
            cells = _format_auc_cells(table, list(OTHER_BASELINES))
            rows.append([name, *cells, f"{fractions[True]:.0%} and {fractions[False]:.0%}"])
        header = [
            "Set",
            "Positives",
            "Others",
            PRODUCT,
            *OTHER_BASELINES.values(),
            "From 0.5: positives and others",
        ]
        return format_table(header, rows)

    def _read_table(self, name: str) -> pd.DataFrame:
        path = self._directory / f"derived_{name}.tsv.gz"
        return pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""])

    def _read_screens(self) -> LabelledSets:
        screens = self._read_table("five_screens")
        agreeing_rows = screens[screens["hit"] == screens["hit_published"]]
        return {
            "Flister": _pool_labels(self._read_table("flister"), "hit"),
            "Five screens, published calls": _pool_labels(screens, "hit_published"),
            "Five screens, uniform rescoring": _pool_labels(screens, "hit"),
            "Five screens, where both agree": _pool_labels(agreeing_rows, "hit"),
            **{
                f"{str(name).title()}, published calls": _pool_labels(rows, "hit_published")
                for name, rows in screens.groupby("screen")
            },
        }

    def _read_other_sets(self) -> LabelledSets:
        mouse = self._read_table("mouse_pairs")
        abnormal = mouse[mouse["abnormal"] == 1]
        return {
            "Mouse: abnormal against normal": _pool_labels(mouse, "abnormal"),
            "Mouse: a new phenotype, or none": _pool_labels(abnormal, "new_term"),
            "Mouse: a new body system, or none": _pool_labels(abnormal, "new_system"),
            "Mouse: abnormal against re-paired": _add_shuffled_pairs(abnormal),
            "BioGRID genetic against re-paired": _add_shuffled_pairs(self._read_table("biogrid_genetic")),
        }

    def _annotate_pairs(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.merge(self._paralogues, "left", on=KEYS).merge(self._string, "left", on=KEYS)
        tpm = self._expression.set_index("gene")["tpm"]
        table["expression"] = np.minimum(
            table["gene_a"].map(tpm).fillna(tpm.median()), table["gene_b"].map(tpm).fillna(tpm.median())
        )
        table["is_paralogue"] = table["prediction_score"].notna()
        table["string_score"] = table["string_score"].fillna(0)
        table[PRODUCT] = get_pair_scores(self._db, table)
        return table[table[PRODUCT].notna() & ~match_pairs(table, self._training_pairs)]


def _pool_labels(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a row per pair with a value in `column`. Its label is true if any of its rows is 1."""
    labels = table.dropna(subset=column).groupby(KEYS)[column].max() == 1
    return labels.reset_index(name="label")


def _add_shuffled_pairs(positives: pd.DataFrame) -> pd.DataFrame:
    """Return `positives`, and as negatives their own genes re-paired SHUFFLE_COUNT times."""
    rng = np.random.default_rng(0)
    genes = positives[KEYS].to_numpy().ravel()
    shuffled = np.concatenate([rng.permutation(genes) for _ in range(SHUFFLE_COUNT)]).reshape(-1, 2)
    negatives = pd.DataFrame(np.sort(shuffled), columns=KEYS).query("gene_a != gene_b")
    table = pd.concat([positives[KEYS].assign(label=True), negatives.assign(label=False)])
    return table.drop_duplicates(KEYS, ignore_index=True)


def _format_auc_cells(table: pd.DataFrame, baselines: Sequence[str]) -> list[str]:
    def split_scores(column: str) -> tuple[np.ndarray, np.ndarray]:
        scores = table[column].to_numpy(float)
        return scores[table["label"]], scores[~table["label"]]

    return [
        *(f"{len(scores):,}" for scores in split_scores(PRODUCT)),
        f"{bootstrap_metric(compute_roc_auc, *split_scores(PRODUCT)):.2f}",
        *(f"{compute_roc_auc(*split_scores(column)):.2f}" for column in baselines),
    ]
