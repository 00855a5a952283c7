"""Models trained and tested on splits of the published pairs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import duckdb
import numpy as np
import pandas as pd

from .. import training
from ..features.declarations import compute_pair_features, get_feature_groups
from ..features.tiles import TileFeatures
from ..load import LOADERS
from ..models import diep, ensemble
from . import splits
from .published import PRODUCT
from .splits import Split

DIEP_SUBSAMPLE_COUNT = 24
DIEP_RECIPE, STRING_ALONE = "DIEP's recipe on our sources", "STRING alone"
# Features that cannot derive from the paper that reported a pair: no phenotype, disease, text or co-citation.
LEAK_FREE_GROUPS = ("structure", "expression")
LEAK_FREE_FEATURES = (
    *("go_process", "go_function", "go_component", "humannet_score"),
    *(
        f"{name}_{suffix}"
        for name in ("pli", "prec", "rvis", "damage", "dn_ds", "age", "abundance")
        for suffix in ("min", "max")
    ),
)
OLDER_NETWORK_FILES = {
    "string_links": "9606.protein.links.2013.txt.gz",
    "reactome_fi": "FIsInGene_with_annotations.2015.txt.gz",
}


class Predictor(Protocol):
    def predict(self, values: np.ndarray) -> np.ndarray: ...


class FirstFeaturePredictor:
    """Uses the first feature as the output, with 0 for unknown."""

    def predict(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(values[0])


@dataclass(frozen=True)
class Method:
    """A training function of pairs and their features, and the features that it takes."""

    train_model: Callable[[pd.DataFrame, pd.DataFrame], Predictor]
    features: list[str]


class Experiments:
    """The training pairs of an evidence database, and cross-validation on them."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self.groups = get_feature_groups(connection)
        self.pairs = training.build_training_pairs(connection)
        self.values = compute_pair_features(connection, self.pairs)
        train_diep = functools.partial(
            diep.train_model, groups=self.groups, subsample_count=DIEP_SUBSAMPLE_COUNT
        )
        self.default_method = self.select_features(self.groups.index)
        self.baselines = {
            DIEP_RECIPE: Method(train_diep, list(self.values)),
            STRING_ALONE: Method(lambda pairs, values: FirstFeaturePredictor(), ["string_score"]),
            "per-gene values alone": self.select_features(self.groups.index[self.groups == "gene"]),
        }

    @functools.cached_property
    def gene_folds(self) -> list[Split]:
        return splits.split_by_gene(self.connection, self.pairs)

    @functools.cached_property
    def gene_fold_models(self) -> list[Predictor]:
        return self.train_folds(self.gene_folds, self.default_method)

    def select_features(self, features: Sequence[str]) -> Method:
        """Return the default model, restricted to `features`."""
        return Method(functools.partial(ensemble.train_model, groups=self.groups), list(features))

    def train_folds(self, folds: Sequence[Split], method: Method) -> list[Predictor]:
        return [
            method.train_model(self.pairs[fold.train_mask], self.values.loc[fold.train_mask, method.features])
            for fold in folds
        ]

    def cross_validate(self, folds: Sequence[Split], method: Method) -> pd.DataFrame:
        return self.predict_folds(folds, self.train_folds(folds, method), method.features)

    def predict_folds(
        self, folds: Sequence[Split], models: Sequence[Predictor], features: Sequence[str]
    ) -> pd.DataFrame:
        """Return the folds' test pairs with `output`, and with `is_top` if it exceeds 99% of random pairs."""
        annotated_genes = set(self.connection.sql("SELECT DISTINCT gene FROM gene_phenotypes").df()["gene"])
        predictions = []
        for fold, model in zip(folds, models, strict=True):
            outputs = model.predict(fold.test_values[list(features)].to_numpy().T).astype(float)
            threshold = np.quantile(outputs[fold.test_pairs["kind"] == "random"], 0.99)
            positives = self.pairs[fold.train_mask & (self.pairs["kind"] == "positive")]
            genes = fold.test_pairs[["gene_a", "gene_b"]]
            predictions.append(
                fold.test_pairs.assign(
                    output=outputs,
                    is_top=outputs > threshold,
                    seen_gene_count=genes.isin({*positives["gene_a"], *positives["gene_b"]}).sum(axis=1),
                    is_annotated=genes.isin(annotated_genes).all(axis=1),
                )
            )
        return pd.concat(predictions, ignore_index=True)

    def predict_from_older_sources(self, split: Split, directory: Path) -> pd.DataFrame:
        """Test on `split` with only the leak-free features, and the networks in `directory`."""
        features = [*self.groups.index[self.groups.isin(LEAK_FREE_GROUPS)], *LEAK_FREE_FEATURES]
        pairs = self.pairs[split.train_mask]
        network_values = self._compute_older_network_features(directory, pairs)
        groups = pd.concat([self.groups, pd.Series("network", network_values.columns)])
        model = ensemble.train_model(
            pairs, self.values.loc[split.train_mask, features].join(network_values), groups
        )
        test_values = split.test_values[features].join(
            self._compute_older_network_features(directory, split.test_pairs)
        )
        return self.predict_folds(
            [Split(split.train_mask, split.test_pairs, test_values)], [model], list(test_values)
        )

    def compute_partner_ranks(self) -> pd.DataFrame:
        """Return the true partner's rank among all genes, for each gene of each test pair. Ties take the mean."""
        features = TileFeatures(self.connection)
        symbols = self.connection.sql("SELECT gene FROM gene_ids ORDER BY gene_id").df()["gene"].to_numpy()
        all_genes = features.get_block(np.arange(len(symbols)))
        string_index = features.names.index("string_score")
        ranks = []
        for fold, model in zip(self.gene_folds, self.gene_fold_models, strict=True):
            positives = fold.test_pairs.loc[fold.test_pairs["kind"] == "positive", ["gene_a", "gene_b"]]
            pair_ids = np.searchsorted(symbols, positives)
            pair_ids = np.vstack([pair_ids, pair_ids[:, ::-1]])
            for gene_id in np.unique(pair_ids[:, 0]):
                values = features.compute_tile(features.get_block(np.array([gene_id])), all_genes)[:, 0]
                outputs = np.vstack([model.predict(values), np.nan_to_num(values[string_index])])
                candidate_outputs = np.delete(outputs, gene_id, axis=1)
                for partner_id in pair_ids[pair_ids[:, 0] == gene_id, 1]:
                    higher_counts = (candidate_outputs > outputs[:, [partner_id]]).sum(axis=1)
                    tie_counts = (candidate_outputs == outputs[:, [partner_id]]).sum(axis=1)
                    ranks.append(higher_counts + (tie_counts + 1) / 2)
        return pd.DataFrame(ranks, columns=[PRODUCT, STRING_ALONE])

    def _compute_older_network_features(self, directory: Path, pairs: pd.DataFrame) -> pd.DataFrame:
        """Return the edge weight and the cosine of neighbour sets in each of OLDER_NETWORK_FILES."""
        columns: dict[str, np.ndarray] = {}
        self.connection.register("_pairs", pairs[["gene_a", "gene_b"]].reset_index(names="row_index"))
        for source_name, file_name in OLDER_NETWORK_FILES.items():
            LOADERS[source_name].read(self.connection, directory / file_name)
            values = self.connection.sql(
                f"""
                WITH edges AS ({LOADERS[source_name].sql}),
                    adjacency AS (SELECT gene, list(term) AS terms FROM both_ways(edges) GROUP BY gene)
                SELECT coalesce(weight, 0) AS weight,
                    len(list_intersect(a.terms, b.terms)) / sqrt(len(a.terms) * len(b.terms)) AS neighbours
                FROM _pairs LEFT JOIN edges USING (gene_a, gene_b)
                LEFT JOIN adjacency AS a ON a.gene = _pairs.gene_a LEFT JOIN adjacency AS b ON b.gene = _pairs.gene_b
                ORDER BY row_index"""
            ).df()
            columns |= {f"older_{source_name}_{name}": values[name].to_numpy(np.float32) for name in values}
        return pd.DataFrame(columns, index=pairs.index)
