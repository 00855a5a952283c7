"""The pairs that models learn from: published ones, against several kinds of presumed negatives."""

from collections.abc import Iterable, Mapping

import duckdb
import numpy as np
import pandas as pd

from .errors import BuildError

SEED = 2027
MIN_POSITIVES = 20

type Pair = tuple[str, str]

# Each kind of negative draws its two genes from these pools.
NEGATIVE_KINDS = {
    "random": ("any", "any"),
    "carried": ("by_length", "by_length"),  # Long genes carry more rare variants by chance.
    "anchored": ("published", "any"),
    "repaired": ("published", "published"),
    "disease": ("disease", "disease"),  # As in a dual diagnosis.
}
TRAINING_NEGATIVES = {
    "random": 30_000,
    "carried": 12_000,
    "anchored": 16_000,
    "repaired": 12_000,
    "disease": 12_000,
}


def select_positives(
    connection: duckdb.DuckDBPyConnection, excluded_pairs: Iterable[Pair] = ()
) -> pd.DataFrame:
    """Return the published pairs that are neither dual diagnoses nor in a test set.

    A paper that lists n pairs gives each a weight of 1 / sqrt(n), so that large panels do not dominate.
    """
    pairs = connection.sql(
        """
        WITH reported AS (
            SELECT *, count(*) OVER (PARTITION BY paper) AS pairs
            FROM (SELECT DISTINCT gene_a, gene_b, paper FROM olida_reports WHERE size = 2)
        )
        SELECT gene_a, gene_b, 'positive' AS kind, coalesce(max(1 / sqrt(pairs)), 1) AS weight,
            coalesce(max(confidence), 1) AS confidence, min(paper) AS first_paper
        FROM known_pairs ANTI JOIN test_pairs USING (gene_a, gene_b) LEFT JOIN reported USING (gene_a, gene_b)
        WHERE NOT dual_diagnosis GROUP BY gene_a, gene_b ORDER BY gene_a, gene_b"""
    ).df()
    pairs = pairs[~match_pairs(pairs, excluded_pairs)].reset_index(drop=True)
    if len(pairs) < MIN_POSITIVES:
        raise BuildError(
            f"Only {len(pairs)} published pairs remain for training; expected {MIN_POSITIVES} or more."
        )
    return pairs


def sample_negatives(
    connection: duckdb.DuckDBPyConnection, published: pd.DataFrame, counts: Mapping[str, int], seed: int
) -> pd.DataFrame:
    """Sample up to `counts[kind]` distinct pairs of each kind, excluding reported pairs and test pairs."""
    genes = connection.sql(
        """
        SELECT gene, gene IN (SELECT gene FROM hpo_genes) AS disease,
            coalesce(cds_length, median(cds_length) OVER ()) AS by_length
        FROM gene_ids LEFT JOIN gnomad USING (gene) ORDER BY gene_id"""
    ).df()
    genes["any"] = 1
    pair_counts = pd.concat([published["gene_a"], published["gene_b"]]).value_counts()
    genes["published"] = genes["gene"].map(pair_counts).fillna(0)
    reserved_pairs = connection.sql(
        "SELECT gene_a, gene_b FROM (FROM known_pairs UNION BY NAME FROM olida_reports UNION BY NAME FROM test_pairs)"
    ).fetchall()
    symbols, samples = genes["gene"].to_numpy(), []
    for kind, count in counts.items():
        rng = np.random.default_rng([seed, list(NEGATIVE_KINDS).index(kind)])
        weights = [genes[pool].to_numpy(float) for pool in NEGATIVE_KINDS[kind]]
        first, second = np.sort([rng.choice(len(genes), count, p=p / p.sum()) for p in weights], axis=0)
        pairs = pd.DataFrame({"gene_a": symbols[first], "gene_b": symbols[second], "kind": kind})
        samples.append(pairs[(first != second) & ~match_pairs(pairs, reserved_pairs)].drop_duplicates())
    return pd.concat(samples, ignore_index=True)


def build_training_pairs(
    connection: duckdb.DuckDBPyConnection, excluded_pairs: Iterable[Pair] = ()
) -> pd.DataFrame:
    """Return gene_a, gene_b, kind and weight of every training pair."""
    published = select_positives(connection, excluded_pairs)
    negatives = sample_negatives(connection, published, TRAINING_NEGATIVES, SEED)
    return pd.concat([published, negatives.assign(weight=1.0)], ignore_index=True)


def match_pairs(pairs: pd.DataFrame, other_pairs: Iterable[Pair]) -> np.ndarray:
    """Return a mask of the rows of `pairs` that are in `other_pairs`, in either order."""
    pair_set = {ordered for gene_a, gene_b in other_pairs for ordered in ((gene_a, gene_b), (gene_b, gene_a))}
    genes = zip(pairs["gene_a"].tolist(), pairs["gene_b"].tolist(), strict=True)
    return np.array([pair in pair_set for pair in genes], dtype=bool)
