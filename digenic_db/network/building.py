"""The network that the scores give among genes."""

import numpy as np

from digenic_db._io import quote_literal
from digenic_db._query import GeneList, ReleaseReader, Terms, query_rows, record_provenance
from digenic_db._storage import HIGH_SCORE
from digenic_db.errors import InputError
from digenic_db.network.graph import Network

MIN_WHOLE_GRAPH_THRESHOLD = 0.1
MAX_EDGES = 50_000_000


@record_provenance
def build_network(
    db: ReleaseReader,
    genes: GeneList | None = None,
    *,
    threshold: float = HIGH_SCORE,
    grow: int = 0,
    top: int = 10,
    disease: Terms = None,
    hpo: Terms = None,
    pathway: Terms = None,
) -> Network:
    """The pairs that score at least `threshold`, with each gene's degree, hub status and community.

    Parameters
    ----------
    genes
        Genes, or a file of them; None for every gene. Names without scores are logged and left out.
    grow
        Treat the genes as seeds, and this many times add each new gene's `top` best partners.
    disease, hpo, pathway
        Only the genes of these, by name or id. With `grow` and `genes`, they restrict the partners instead.
    """
    _check_parameters(threshold, grow, top)
    selected_genes = db.select_genes(disease=disease, hpo=hpo, pathway=pathway)
    selected_ids = None if selected_genes is None else np.sort(db.get_gene_ids(selected_genes))
    nodes = db.genes[["symbol", "name"]].set_axis(["gene", "description"], axis=1)
    seed_ids = selected_ids if genes is None else db.get_gene_ids(db.resolve_list(genes))
    if seed_ids is None and (grow or threshold < MIN_WHOLE_GRAPH_THRESHOLD):
        raise InputError(f"Name some genes, to grow a network or to go below {MIN_WHOLE_GRAPH_THRESHOLD}.")
    if seed_ids is not None and grow:
        gene_ids = _grow_seeds(db, seed_ids, threshold, grow, top, None if genes is None else selected_ids)
        nodes = nodes.assign(seed=nodes.index.isin(seed_ids)).iloc[gene_ids]
    elif seed_ids is not None:
        nodes = nodes.iloc[np.intersect1d(seed_ids, seed_ids if selected_ids is None else selected_ids)]
    if nodes.empty:
        raise InputError("No gene meets `disease`, `hpo` and `pathway`.")
    if threshold <= 0 and len(nodes) * (len(nodes) - 1) // 2 > MAX_EDGES:
        raise InputError(f"The network is over the limit of {MAX_EDGES:,} edges. Give a `threshold` above 0.")
    among = None if seed_ids is None else nodes["gene"].tolist()
    edges = query_rows(db, f"score >= {quote_literal(threshold)}::DOUBLE", among=among).frame()
    return Network(nodes.reset_index(drop=True), edges, threshold=threshold, db=db).add_node_statistics()


def _check_parameters(threshold: float, grow: int, top: int) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"`threshold` must be between 0 and 1, got {threshold}.")
    if grow < 0:
        raise InputError(f"`grow` must be 0 or more, got {grow}.")
    if top < 1:
        raise InputError(f"`top` must be 1 or more, got {top}.")


def _grow_seeds(
    db: ReleaseReader,
    seed_ids: np.ndarray,
    threshold: float,
    step_count: int,
    top: int,
    allowed_ids: np.ndarray | None,
) -> np.ndarray:
    """The sorted ids of the seeds and of the partners added in `step_count` steps."""
    adjacency = db.build_adjacency_matrix(threshold)

    def select_best_partners(gene_id: int) -> np.ndarray:
        row = slice(adjacency.indptr[gene_id], adjacency.indptr[gene_id + 1])
        partner_ids = adjacency.indices[row][np.lexsort((adjacency.indices[row], -adjacency.data[row]))]
        return (partner_ids if allowed_ids is None else partner_ids[np.isin(partner_ids, allowed_ids)])[:top]

    visited_ids = frontier = np.sort(seed_ids)
    for _ in range(step_count):
        if not len(frontier):
            break
        frontier = np.setdiff1d(np.concatenate(list(map(select_best_partners, frontier))), visited_ids)
        visited_ids = np.union1d(visited_ids, frontier)
    return visited_ids
