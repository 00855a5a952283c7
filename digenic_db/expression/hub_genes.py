"""The hubs of a predicted network, their subnetwork, and the gene sets that they are in."""

import logging
import math
from collections.abc import Iterable

import networkx as nx
import numpy as np
import pandas as pd
import scipy

from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._stats import FAMILY_WISE_ERROR_RATE, adjust_benjamini_hochberg
from digenic_db.enrichment import GeneSets, over_representation, read_gene_sets
from digenic_db.errors import InputError, import_optional
from digenic_db.expression.covariates import adjust_values
from digenic_db.expression.dataset import Expression
from digenic_db.expression.differential import choose_permutation_count

log = logging.getLogger(__name__)

GENE_COLUMNS = ["gene_a", "gene_b"]
HUB_METHODS = ("permutation", "degree")
MAX_PERMUTATIONS = 199
CANDIDATE_STRATUM_COUNT = 10


@record_provenance
def hubs(
    predictions: pd.DataFrame,
    data: Expression | None = None,
    *,
    method: str = "permutation",
    cutoff: float = 0.5,
    top: int = 20,
    random_state: int = 0,
) -> pd.DataFrame:
    """Return up to `top` hubs of the pairs from `cutoff`: gene, degree, and candidates (its scored pairs).

    By the default method, a hub has more predicted pairs than its number of candidates explains, and its
    correlations with those candidates differ between the conditions of `data` by more than they do with the
    labels permuted or the values shuffled. The result, which may be empty, then has expected_degree, p_value and
    p_adjusted. The method "degree" is the paper's: it ranks by degree, and tests nothing.
    """
    if method not in HUB_METHODS:
        raise InputError(f"The hub method must be one of {', '.join(HUB_METHODS)}, got {method!r}.")
    pairs = _get_distinct_pairs(predictions)
    genes = _count_degrees(pairs, cutoff)
    if method == "degree":
        return genes[genes["degree"] > 0].head(top).reset_index(drop=True)
    if data is None:
        raise InputError('Testing hubs needs `data`, which was given to `predict`. Or give method="degree".')
    genes = _test_genes(genes, pairs, data, cutoff, random_state)
    has_high_degree = genes.pop("degree_p_value") <= FAMILY_WISE_ERROR_RATE
    selected = genes[genes["p_adjusted"] <= FAMILY_WISE_ERROR_RATE]
    if selected.empty and has_high_degree.any():
        log.warning(
            "No gene is a hub. %d have more predicted pairs than their number of candidates explains, but none "
            "changes with the condition by more than with the labels permuted or the values shuffled.",
            has_high_degree.sum(),
        )
    elif selected.empty:
        log.warning("No gene is a hub: none has more predicted pairs than its number of candidates explains.")
    return selected.head(top).reset_index(drop=True)


def subnetwork(
    predictions: pd.DataFrame, genes: Iterable[str] | None = None, *, cutoff: float = 0.5, top: int = 20
) -> nx.Graph:
    """Return `genes`, their partners from `cutoff`, and the predicted pairs among them, for `write_network`.

    `genes`, such as the result of `hubs`, get the attribute `hub`. By default they are the `top` by degree.
    """
    if genes is None:
        genes = hubs(predictions, method="degree", cutoff=cutoff, top=top)
    hub_genes = set(genes["gene"] if isinstance(genes, pd.DataFrame) else genes)
    edges = _get_distinct_pairs(predictions)
    edges = edges[edges["expression_score"] >= cutoff]
    nodes = set(edges.loc[edges[GENE_COLUMNS].isin(hub_genes).any(axis=1), GENE_COLUMNS].to_numpy().ravel())
    graph = nx.from_pandas_edgelist(
        edges[edges[GENE_COLUMNS].isin(nodes).all(axis=1)], *GENE_COLUMNS, edge_attr=True
    )
    nx.set_node_attributes(graph, {gene: gene in hub_genes for gene in graph}, "hub")
    return graph


@record_provenance
def hub_enrichment(
    predictions: pd.DataFrame, hub_table: pd.DataFrame, gene_sets: GeneSets, db: ReleaseReader
) -> pd.DataFrame:
    """Test the genes of `hub_table`, from `hubs`, for over-representation in each gene set.

    Tested hubs are compared with genes that have similarly many candidates. Hubs by degree are compared with
    all the genes of the scored pairs, as in the paper.
    """
    candidate_counts = _count_degrees(_get_distinct_pairs(predictions), 0).set_index("gene")["candidates"]
    sets = read_gene_sets(gene_sets)
    # A gene with no digenic score can be a hub, so a name that does not resolve is kept.
    resolutions = db.resolve_all(gene for genes in sets.values() for gene in genes)
    sets = {name: [resolutions[gene].gene or gene for gene in genes] for name, genes in sets.items()}
    table = over_representation(hub_table["gene"], sets, candidate_counts.index)
    if hub_table.empty:
        log.warning("No gene set is tested, because there are no hubs.")
        return table.head(0)
    if "p_value" not in hub_table or table.empty:
        return table
    strata = (candidate_counts.rank(method="min", pct=True) * CANDIDATE_STRATUM_COUNT).map(math.ceil)
    is_member = pd.DataFrame({name: strata.index.isin(sets[name]) for name in table["set"]}, strata.index)
    probabilities = is_member.groupby(strata).mean().loc[strata[hub_table["gene"]]].to_numpy().T
    table["expected"] = probabilities.sum(axis=1)
    table["fold"] = table["overlap"] / table["expected"]
    matched_p_values = scipy.stats.poisson_binom.sf(table["overlap"].to_numpy() - 1, probabilities)
    table["p_value"] = np.maximum(table["p_value"], matched_p_values).clip(0, 1)
    table["q_value"] = adjust_benjamini_hochberg(table["p_value"].to_numpy())
    return table.sort_values(["p_value", "set"], ignore_index=True)


def _get_distinct_pairs(predictions: pd.DataFrame) -> pd.DataFrame:
    if not {*GENE_COLUMNS, "expression_score"} <= set(predictions.columns):
        raise InputError("`predictions` must have gene_a, gene_b and expression_score, as from `predict`.")
    pairs = predictions.dropna(subset="expression_score")
    genes_a, genes_b = pairs["gene_a"], pairs["gene_b"]
    is_ordered = genes_a < genes_b
    pairs = pairs.assign(gene_a=genes_a.where(is_ordered, genes_b), gene_b=genes_b.where(is_ordered, genes_a))
    return pairs.drop_duplicates(GENE_COLUMNS)


def _count_degrees(pairs: pd.DataFrame, cutoff: float) -> pd.DataFrame:
    """Return gene, degree and candidates, by descending degree."""
    ends = pairs.melt("expression_score", GENE_COLUMNS, value_name="gene")
    ends["is_predicted"] = ends["expression_score"] >= cutoff
    counts = ends.groupby("gene", as_index=False).agg(
        degree=("is_predicted", "sum"), candidates=("is_predicted", "size")
    )
    return counts.sort_values(["degree", "candidates", "gene"], ascending=[False, True, True])


def _test_genes(
    genes: pd.DataFrame, pairs: pd.DataFrame, data: Expression, cutoff: float, seed: int
) -> pd.DataFrame:
    """Add expected_degree, degree_p_value, and as p_value and p_adjusted the largest over the three tests.

    The permutation tests read all of a gene's candidates, not its predicted pairs. A model that was trained on
    `data` has memorised its genes, so its predictions are not exchangeable with those under permuted labels.
    """
    import_optional("numba", extra="learn")
    from digenic_db.expression import correlation_differences as differences

    if pairs.empty:
        return genes.assign(expected_degree=0.0, degree_p_value=1.0, p_value=1.0, p_adjusted=1.0)
    predicted_count = (pairs["expression_score"] >= cutoff).sum()
    degree_p_values = scipy.stats.hypergeom.sf(
        genes["degree"] - 1, len(pairs), predicted_count, genes["candidates"]
    )
    gene_rows = data.genes.get_indexer(genes["gene"])
    if (gene_rows < 0).any():
        raise InputError(
            f"`data` lacks {genes['gene'].iloc[gene_rows.argmin()]}. Give the data that was scored."
        )
    rows_a, rows_b = (data.genes.get_indexer(pairs[column]) for column in GENE_COLUMNS)
    pair_rows = None if len(pairs) == math.comb(len(data.genes), 2) else (rows_a, rows_b)
    permutation_count = min(
        choose_permutation_count(None, len(pairs), FAMILY_WISE_ERROR_RATE), MAX_PERMUTATIONS
    )
    adjusted = adjust_values(data)
    p_values = adjusted_p_values = degree_p_values
    for sampler in (differences.permute_conditions, differences.shuffle_values):
        summaries = differences.summarize_permutations(adjusted, pair_rows, sampler, permutation_count, seed)
        _, *control_p_values = differences.compute_gene_p_values(summaries.gene_sums[:, gene_rows])
        p_values, adjusted_p_values = np.maximum([p_values, adjusted_p_values], control_p_values)
    return genes.assign(
        expected_degree=(genes["candidates"] * predicted_count / len(pairs)).round(2),
        degree_p_value=degree_p_values,
        p_value=p_values,
        p_adjusted=adjusted_p_values,
    )
