"""Whether the pairs within a gene set score high more often than those of similar random sets."""

import logging
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from digenic_db._io import PathLike, format_truncated_list
from digenic_db._query import ReleaseReader, read_pairs, record_provenance
from digenic_db._stats import adjust_benjamini_hochberg
from digenic_db._storage import HIGH_SCORE
from digenic_db.enrichment.covariates import find_nearby_pairs, read_covariates
from digenic_db.enrichment.gene_sets import GeneSets, read_gene_sets
from digenic_db.enrichment.permutation import run_permutation_tests
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

MAX_PERMUTATIONS = 1_000_000
FALSE_DISCOVERY_RATE = 0.05
COUNT_COLUMNS = ["high_within", "pairs_within", "high_across", "pairs_across"]
NORMAL_QUANTILE_975 = 1.959964


@record_provenance
def enrich(
    db: ReleaseReader,
    gene_sets: GeneSets,
    *,
    threshold: float = HIGH_SCORE,
    permutations: int = 999,
    seed: int = 0,
    exclude: PathLike | pd.DataFrame | None = None,
    background: PathLike | Iterable[str] | None = None,
    fisher: bool = False,
) -> pd.DataFrame:
    """Test each gene set for more pairs from `threshold` than random sets of similar genes have.

    The random sets match each set in its genes' numbers of partners, papers, length and expression. Pairs of
    genes within 5 Mb of each other are not tested.

    Parameters
    ----------
    gene_sets
        A mapping of name to genes, or files: GMT, GMX, tables of set and gene, or gene lists.
    permutations
        The number of random sets for each set. The minimum p-value is 1 / (permutations + 1).
    exclude
        A table of gene pairs to omit from every count, such as those that the model was trained on.
    background
        The genes that the experiment could have listed, or a file of them. By default all scored genes.
    fisher
        Add `fisher_p` and `fisher_q`, the DIEP paper's test. It is not valid for sets of well-studied genes.

    Returns
    -------
    A row per set, by ascending `p_value`; `q_value` is its Benjamini-Hochberg adjustment. `odds_ratio` and its
    interval compare the set's pairs with those between its genes and the other sets' genes (or the rest of the
    background, if there are none).
    """
    if not 1 <= permutations <= MAX_PERMUTATIONS:
        raise InputError(f"`permutations` must be between 1 and {MAX_PERMUTATIONS:,}, got {permutations}.")
    if seed < 0:
        raise InputError(f"`seed` must be 0 or more, got {seed}.")
    symbols = db.genes["symbol"] if background is None else db.resolve_list(background)
    background_ids = np.sort(db.get_gene_ids(symbols))
    sets = _select_sets(db, read_gene_sets(gene_sets, db), background_ids)
    excluded = _read_excluded_pairs(db, exclude)
    scores = db.build_adjacency_matrix(threshold)
    scores = scores - scores.multiply(excluded)
    distant_scores = _drop_nearby_pairs(db, scores)

    expected_counts, p_values = run_permutation_tests(
        distant_scores, read_covariates(db), background_ids, list(sets.values()), permutations, seed
    )
    counts = _count_pairs(scores, excluded, list(sets.values()), background_ids)
    results = pd.DataFrame(
        {
            "set": list(sets),
            "genes": [len(ids) for ids in sets.values()],
            **_compute_odds_ratios(counts),
            "p_value": p_values,
            "q_value": adjust_benjamini_hochberg(p_values),
            "expected_within": expected_counts,
            **counts,
            "high_nearby": counts["high_within"]
            - [distant_scores[ids][:, ids].nnz // 2 for ids in sets.values()],
            **(_compute_fisher_tests(counts) if fisher else {}),
        }
    )
    if not (results["q_value"] <= FALSE_DISCOVERY_RATE).any():
        log.info("No set is enriched at a false discovery rate of %s.", FALSE_DISCOVERY_RATE)
    return results.sort_values(["p_value", "odds_ratio"], ascending=[True, False], ignore_index=True)


def _select_sets(
    db: ReleaseReader, sets: Mapping[str, list[str]], background_ids: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the gene ids of each set that has two or more genes in the background."""
    background = set(db.genes["symbol"].iloc[background_ids])
    if outside_genes := sorted({gene for genes in sets.values() for gene in genes} - background):
        log.warning(
            "Left out %d genes that are not in the background: %s.",
            len(outside_genes),
            format_truncated_list(outside_genes),
        )
    ids_by_set = {
        name: db.get_gene_ids(filter(background.__contains__, genes)) for name, genes in sets.items()
    }
    selected = {name: ids for name, ids in ids_by_set.items() if len(ids) > 1}
    if not selected:
        where = " in `background`" if outside_genes else ""
        raise InputError(f"No set has two genes with scores{where}.")
    if small_sets := [name for name in sets if name not in selected]:
        log.warning(
            "Left out %d sets with fewer than two scored genes: %s.",
            len(small_sets),
            format_truncated_list(small_sets),
        )
    if all(len(ids) == len(background) for ids in selected.values()):
        raise InputError(
            f"`background` must hold genes outside the sets, but all its {len(background):,} are in each."
        )
    return selected


def _read_excluded_pairs(db: ReleaseReader, source: PathLike | pd.DataFrame | None) -> sparse.csr_array:
    shape = (db.release.gene_count,) * 2
    if source is None:
        return sparse.csr_array(shape)
    table, *columns = read_pairs(db, source)
    ids_a, ids_b = (db.resolve_gene_ids(table[column]) for column in columns)
    is_valid = (ids_a >= 0) & (ids_b >= 0) & (ids_a != ids_b)
    directed = sparse.csr_array((np.ones(is_valid.sum()), (ids_a[is_valid], ids_b[is_valid])), shape)
    return (directed + directed.T).sign()


def _drop_nearby_pairs(db: ReleaseReader, scores: sparse.csr_array) -> sparse.csr_array:
    distant_scores = scores.copy()
    distant_scores.data[find_nearby_pairs(db, *scores.tocoo(copy=False).coords)] = 0
    distant_scores.eliminate_zeros()
    return distant_scores


def _count_pairs(
    scores: sparse.csr_array, excluded: sparse.csr_array, sets: list[np.ndarray], background_ids: np.ndarray
) -> pd.DataFrame:
    """Return COUNT_COLUMNS for each set."""
    listed_ids = np.unique(np.concatenate(sets))
    rows = []
    for ids in sets:
        is_member, is_outside = np.zeros((2, scores.shape[0]), bool)
        is_member[ids] = True
        is_outside[listed_ids if len(listed_ids) > len(ids) else background_ids] = True
        is_outside[ids] = False
        high_partners, excluded_partners = scores[ids].indices, excluded[ids].indices
        rows.append(
            [
                is_member[high_partners].sum() // 2,
                (len(ids) * (len(ids) - 1) - is_member[excluded_partners].sum()) // 2,
                is_outside[high_partners].sum(),
                len(ids) * is_outside.sum() - is_outside[excluded_partners].sum(),
            ]
        )
    return pd.DataFrame(rows, columns=COUNT_COLUMNS)


def _build_contingency_cells(counts: pd.DataFrame) -> np.ndarray:
    high_within, pairs_within, high_across, pairs_across = counts.to_numpy().T
    return np.array([high_within, pairs_within - high_within, high_across, pairs_across - high_across])


def _compute_odds_ratios(counts: pd.DataFrame) -> dict[str, np.ndarray]:
    cells = _build_contingency_cells(counts)
    # The Haldane-Anscombe correction keeps the ratio and Woolf's interval finite when a cell is 0.
    cells = cells + 0.5 * (cells == 0).any(axis=0)
    odds_ratios = cells[0] * cells[3] / (cells[1] * cells[2])
    margins = np.exp(NORMAL_QUANTILE_975 * np.sqrt((1 / cells).sum(axis=0)))
    return {"odds_ratio": odds_ratios, "ci_low": odds_ratios / margins, "ci_high": odds_ratios * margins}


def _compute_fisher_tests(counts: pd.DataFrame) -> dict[str, np.ndarray]:
    from scipy import stats

    p_values = np.array(
        [stats.fisher_exact(cells.reshape(2, 2)).pvalue for cells in _build_contingency_cells(counts).T]
    )
    return {"fisher_p": p_values, "fisher_q": adjust_benjamini_hochberg(p_values)}
