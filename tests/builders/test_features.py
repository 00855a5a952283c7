"""Each feature in three implementations: plain Python over its declared view, the SQL macro, and the tile routines."""

import math
from collections import defaultdict
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from digenic_db._builders.features.declarations import compute_pair_features, read_declarations
from digenic_db._builders.features.tiles import TileFeatures

from tests.builders.synthetic_sources import ENTREZ, PUBLISHED, REPORTING_PAPER, SYMBOLS

PAIRS = pd.DataFrame(combinations(SYMBOLS, 2), columns=["gene_a", "gene_b"])


@pytest.fixture(scope="module")
def sql_values(connection):
    return compute_pair_features(connection, PAIRS)


def compute_cosine(a, b):
    return (
        sum(a[key] * b[key] for key in a.keys() & b.keys())
        / math.hypot(*a.values())
        / math.hypot(*b.values())
    )


def create_reference(kind, rows):
    """Return the genes that a view covers, and a plain Python function of two of them."""
    by_gene = defaultdict(list)
    for gene, *rest in rows:
        by_gene[gene].append(rest)
    if kind in ("edge", "distance"):
        graph = nx.Graph((a, b, {"weight": weight}) for a, b, *weight in rows)
        if kind == "edge":
            return graph, lambda a, b: graph[a][b]["weight"][0] if graph.has_edge(a, b) else 0
        steps = dict(nx.all_pairs_shortest_path_length(graph, cutoff=3))
        return graph, lambda a, b: 1 / steps[a].get(b, math.inf)
    if kind == "gene":
        values = {gene: value for gene, value in rows if value is not None}
        return values, lambda a, b: sorted([values[a], values[b]])
    if kind == "jaccard":
        terms = {gene: {term for (term,) in entries} for gene, entries in by_gene.items()}
        return terms, lambda a, b: len(terms[a] & terms[b]) / len(terms[a] | terms[b])
    if kind == "cosine":
        return by_gene, lambda a, b: compute_cosine(dict(by_gene[a]), dict(by_gene[b]))
    vectors = {gene: [dict(enumerate(vector)) for (vector,) in entries] for gene, entries in by_gene.items()}
    return vectors, lambda a, b: max(compute_cosine(x, y) for x in vectors[a] for y in vectors[b])


def test_sql_equals_the_plain_reference(connection, sql_values):
    sample = PAIRS.iloc[::7]
    for feature in read_declarations(connection):
        covered, compute_value = create_reference(
            feature.kind, connection.sql(f"FROM {feature.kind}.{feature.name}").fetchall()
        )
        expected = np.full((len(sample), len(feature.columns)), np.nan)
        for index, (a, b) in enumerate(sample.itertuples(index=False)):
            if a in covered and b in covered:
                expected[index] = compute_value(a, b)
        assert np.nanstd(expected) > 0, feature.name
        actual = sql_values.loc[sample.index, list(feature.columns)]
        np.testing.assert_allclose(actual, expected, atol=2e-3, err_msg=feature.name)


def test_tiles_equal_sql_exactly(connection, sql_values):
    features = TileFeatures(connection)
    shuffled = np.random.default_rng(0).permutation(len(SYMBOLS))
    tile = features.compute_tile(features.get_block(shuffled), features.get_block(np.arange(len(SYMBOLS))))
    tile = tile[:, np.argsort(shuffled)]
    first, second = np.triu_indices(len(SYMBOLS), 1)
    assert features.names == list(sql_values)
    np.testing.assert_array_equal(tile[:, first, second].T, sql_values)
    np.testing.assert_array_equal(tile[:, second, first].T, sql_values)


def test_order_of_genes_does_not_matter(connection, sql_values):
    swapped = PAIRS.rename(columns={"gene_a": "gene_b", "gene_b": "gene_a"})
    pd.testing.assert_frame_equal(compute_pair_features(connection, swapped), sql_values)


def test_labels_do_not_leak_into_features(connection):
    def count_rows(sql):
        return len(connection.sql(sql))

    assert count_rows("FROM hpo_genes WHERE term LIKE 'HP:2%'") > 0
    assert count_rows("FROM gene_phenotypes WHERE term LIKE 'HP:2%' OR term = 'HP:0000005'") == 0
    assert count_rows(f"FROM gene2pubmed WHERE paper > {REPORTING_PAPER}") == len(PUBLISHED[0])
    assert count_rows(f"FROM citations WHERE paper > {REPORTING_PAPER}") == 0


def test_loaders_drop_what_does_not_apply(connection):
    first, second = (gene for gene, number in ENTREZ.items() if number in (1001, 1002))
    for sql in (
        "FROM hpo_genes WHERE term = 'HP:9999999'",  # Frequency 0/7.
        "FROM gene2pubmed WHERE paper = 77777",  # Mouse.
        f"FROM biogrid WHERE gene_a = '{first}' AND gene_b = '{second}'",  # Human with mouse, or genetic.
        "SELECT gene FROM go_annotations GROUP BY gene HAVING count(*) > 3",  # NOT.
        'FROM gencode_grch38 WHERE "end" - start != 50000',  # Exons.
    ):
        assert connection.sql(sql).fetchall() == [], sql
    successors = connection.sql(
        "SELECT ancestor FROM ontology_ancestors WHERE term = 'HP:9999999'"
    ).fetchall()
    assert sorted(successors) == [("HP:0000118",), ("HP:1000000",), ("HP:1000001",)]
