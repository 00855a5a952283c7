"""Splits of the published pairs into training and test sets."""

from dataclasses import dataclass

import duckdb
import networkx as nx
import numpy as np
import pandas as pd

from .. import training
from ..features.declarations import compute_pair_features

FOLD_COUNT = 5
SEED = 7  # Differs from the training seed, so that test negatives are sampled independently.
TEST_NEGATIVES = {"random": 20_000, "repaired": 3_000}


@dataclass
class Split:
    """`train_mask` selects training pairs. `test_pairs` has gene_a, gene_b and kind; `test_values` its features."""

    train_mask: np.ndarray
    test_pairs: pd.DataFrame
    test_values: pd.DataFrame


def split_by_gene(connection: duckdb.DuckDBPyConnection, pairs: pd.DataFrame) -> list[Split]:
    """Return folds that share no gene: no training pair, of any kind, holds a gene of the fold.

    Folds are whole communities of the published pairs' graph. Genes assigned at random would leave only a fifth
    of the pairs with both genes in one fold.
    """
    published = pairs[pairs["kind"] == "positive"]
    graph = nx.Graph(zip(published["gene_a"], published["gene_b"], strict=True))
    indexed_graph = nx.convert_node_labels_to_integers(graph, label_attribute="gene")
    communities = nx.community.louvain_communities(indexed_graph, resolution=3, seed=SEED)
    folds: list[set[int]] = [set() for _ in range(FOLD_COUNT)]
    for community in sorted(communities, key=lambda members: (-len(members), min(members))):
        min(folds, key=lambda fold: indexed_graph.subgraph(fold).number_of_edges()).update(community)
    splits = []
    for fold_index, fold in enumerate(folds):
        is_held_out = pairs[["gene_a", "gene_b"]].isin({indexed_graph.nodes[node]["gene"] for node in fold})
        test_positives = published[is_held_out.all(axis=1)[published.index]]
        splits.append(
            _build_split(connection, pairs, ~is_held_out.any(axis=1).to_numpy(), test_positives, fold_index)
        )
    return splits


def split_by_pair(connection: duckdb.DuckDBPyConnection, pairs: pd.DataFrame) -> list[Split]:
    """Return folds of pairs assigned at random, whose genes may recur in training."""
    published = pairs[pairs["kind"] == "positive"].sample(frac=1, random_state=SEED)
    folds = [published.iloc[fold_index::FOLD_COUNT] for fold_index in range(FOLD_COUNT)]
    return [
        _build_split(connection, pairs, ~pairs.index.isin(fold.index), fold, index)
        for index, fold in enumerate(folds)
    ]


def split_by_year(connection: duckdb.DuckDBPyConnection, pairs: pd.DataFrame, first_test_year: int) -> Split:
    """Train on the pairs first reported before a year, and test on the rest.

    OLIDA dates only some of its papers. PubMed ids rise with time, so the others are dated from their ids.
    """
    dated_papers = connection.sql(
        "SELECT paper, year FROM olida_references WHERE paper + year > 0 ORDER BY paper"
    ).df()
    trend = dated_papers["year"].astype(float).rolling(9, center=True, min_periods=1).median()
    papers = pairs["first_paper"].astype(float)
    years = papers.map(dated_papers.set_index("paper")["year"].astype(float))
    is_test = (
        years.fillna(pd.Series(np.interp(papers, dated_papers["paper"], trend))).round() >= first_test_year
    )
    return _build_split(connection, pairs, ~is_test.to_numpy(), pairs[is_test], 0)


def _build_split(
    connection: duckdb.DuckDBPyConnection,
    pairs: pd.DataFrame,
    train_mask: np.ndarray,
    test_positives: pd.DataFrame,
    fold_index: int,
) -> Split:
    negatives = training.sample_negatives(connection, test_positives, TEST_NEGATIVES, SEED + fold_index)
    # Re-pairing the same few genes draws the same pairs again, and none may be on both sides.
    train_mask = train_mask & ~training.match_pairs(
        pairs, zip(negatives["gene_a"], negatives["gene_b"], strict=True)
    )
    test_pairs = pd.concat([test_positives, negatives], ignore_index=True)
    return Split(train_mask, test_pairs, compute_pair_features(connection, test_pairs))
