"""The prefilter from end to end, with the restrictions that narrow it. None of them uses a phenotype."""

import logging
import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from digenic_db._io import PathLike, read_list_argument
from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._storage import HIGH_SCORE
from digenic_db.errors import InputError
from digenic_db.prefilter.mapping import GeneMapping, assign_genes
from digenic_db.prefilter.regions import find_snps_in_regions
from digenic_db.prefilter.selection import Prefilter
from digenic_db.prefilter.snps import read_snps

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Restrictions:
    """The parameters of `prefilter` that narrow its selection. `max_tests` applies last."""

    exclude_regions: PathLike | Sequence[PathLike] = ()
    max_snps_per_gene: int | None = None
    genes: PathLike | Iterable[str] | None = None
    max_tests: int | None = None
    term_genes: set[str] | None = None
    """The genes of `disease`, `hpo` and `pathway`."""
    both: bool = False

    def __post_init__(self) -> None:
        for name in ("max_snps_per_gene", "max_tests"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"`{name}` must be at least 1, got {value}.")
        if self.both and self.genes is None and self.term_genes is None:
            raise InputError("`both` needs `genes`, `disease`, `hpo` or `pathway`.")


@record_provenance
def prefilter(
    db: ReleaseReader,
    snps: PathLike | pd.DataFrame,
    *,
    threshold: float = HIGH_SCORE,
    build: str | None = None,
    window: int = 0,
    nearest: bool = False,
    gene_map: PathLike | pd.DataFrame | None = None,
    human_orthologs: bool = False,
    exclude_regions: PathLike | Sequence[PathLike] = (),
    max_snps_per_gene: int | None = None,
    genes: PathLike | Iterable[str] | None = None,
    disease: str | Sequence[str] | None = None,
    hpo: str | Sequence[str] | None = None,
    pathway: str | Sequence[str] | None = None,
    both: bool = False,
    max_tests: int | None = None,
) -> Prefilter:
    """Select the SNP pairs whose genes score at least `threshold`.

    Parameters
    ----------
    snps, build, window, nearest, gene_map, human_orthologs
        As in `map_snps`.
    exclude_regions
        Drop the SNPs in these regions: "MHC", "xMHC", "CHROM:START-END", or a file of regions.
    max_snps_per_gene
        Keep at most this many SNPs of each gene, evenly spaced in order of position.
    genes
        The trait's genes, or a file of them. Keep only the gene pairs that include one.
    disease, hpo, pathway
        The same for the genes of these terms, by name or id. They need the reference data.
    both
        Require both genes of a pair to be among those genes.
    max_tests
        Keep the best gene pairs whose SNP pairs number at most this.
    """
    table, contig_lengths = read_snps(snps)
    mapping = GeneMapping(build, window, nearest, gene_map, human_orthologs).resolve_build(contig_lengths)
    snp_genes = assign_genes(db, table, mapping, require_scores=True)
    term_genes = db.select_genes(disease=disease, hpo=hpo, pathway=pathway)
    restrictions = Restrictions(exclude_regions, max_snps_per_gene, genes, max_tests, term_genes, both)
    return select_pairs(db, table, snp_genes, threshold, restrictions, mapping.build)


def select_pairs(
    db: ReleaseReader,
    snps: pd.DataFrame,
    snp_genes: pd.DataFrame,
    threshold: float,
    restrictions: Restrictions,
    build: str | None,
) -> Prefilter:
    """As `prefilter`, given the result of `assign_genes`."""
    snp_genes = snp_genes[snp_genes["gene_id"] >= 0]
    if regions := restrictions.exclude_regions:
        is_excluded = find_snps_in_regions(
            snps, [regions] if isinstance(regions, str | os.PathLike) else regions, build
        )
        log.info("%s SNPs lie in the excluded regions.", f"{is_excluded.sum():,}")
        snp_genes = snp_genes[~is_excluded[snp_genes["index"]]]
    if restrictions.max_snps_per_gene:
        snp_genes = _thin_genes(snp_genes, np.asarray(snps["pos"]), restrictions.max_snps_per_gene)
    scores = db.build_adjacency_matrix(threshold)
    listed_genes = (
        None if restrictions.genes is None else db.resolve_list(read_list_argument(restrictions.genes))
    )
    for symbols in (listed_genes, restrictions.term_genes):
        if symbols is not None:
            scores = _keep_pairs_of_genes(scores, db.get_gene_ids(symbols), restrictions.both)
    selected = Prefilter(db.genes["symbol"], snps, snp_genes.reset_index(drop=True), scores)
    return _limit_tests(selected, restrictions.max_tests) if restrictions.max_tests else selected


def _thin_genes(snp_genes: pd.DataFrame, positions: np.ndarray, max_count: int) -> pd.DataFrame:
    """Cut each gene's SNPs into `max_count` runs of equal length, and keep the middle SNP of each."""
    by_position = snp_genes.iloc[np.argsort(positions[snp_genes["index"]], kind="stable")]
    groups = by_position.groupby("gene_id")["index"]
    ranks, sizes = groups.cumcount(), groups.transform("size")
    run_indices = (2 * ranks + 1) * max_count // (2 * sizes)
    middle_ranks = (2 * run_indices + 1) * sizes // (2 * max_count)
    return by_position[(sizes <= max_count) | (ranks == middle_ranks)].sort_index()


def _keep_pairs_of_genes(scores: sparse.csr_array, gene_ids: np.ndarray, both: bool) -> sparse.csr_array:
    pairs = scores.tocoo()
    is_listed = np.isin([pairs.row, pairs.col], gene_ids)
    keep = is_listed.all(axis=0) if both else is_listed.any(axis=0)
    return sparse.csr_array((pairs.data[keep], (pairs.row[keep], pairs.col[keep])), scores.shape)


def _limit_tests(selected: Prefilter, max_tests: int) -> Prefilter:
    """Bisect for the longest run of the best gene pairs that fits."""
    if selected.tests <= max_tests:
        return selected
    first, second, scores = selected.rank_gene_pairs()

    def select_best(count: int) -> Prefilter:
        upper = sparse.csr_array((scores[:count], (first[:count], second[:count])), selected.scores.shape)
        return selected.replace_scores(upper + upper.T)

    # Doubling first keeps the matrices small when few pairs fit.
    upper_bound = 1
    while select_best(upper_bound).tests <= max_tests:
        upper_bound *= 2
    counts = range(upper_bound // 2, upper_bound)
    count = counts[bisect_right(counts, max_tests, key=lambda count: select_best(count).tests) - 1]
    if not count:
        raise InputError(
            f"`max_tests` is {max_tests:,}, but the best gene pair alone has {select_best(1).tests:,} SNP pairs. "
            "Raise it, or set `max_snps_per_gene`."
        )
    log.info(
        "The %s best gene pairs, with scores from %g, fit the limit on tests.",
        f"{count:,}",
        scores[count - 1],
    )
    return select_best(count)
