"""From SNP pairs to gene pairs and their digenic scores."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db._query import ReleaseReader
from digenic_db.epistasis.genotypes import Genotypes
from digenic_db.epistasis.options import ScanOptions
from digenic_db.epistasis.plans import AnchoredPlan, IndexPairs, ListedPlan
from digenic_db.prefilter import GeneMapping, Restrictions, assign_genes, select_pairs

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SnpGenes:
    """`table` has a row (index, snp, gene, gene_id) for each SNP and gene. A gene without scores has id -1."""

    db: ReleaseReader
    snps: pd.DataFrame
    table: pd.DataFrame
    build: str | None

    @classmethod
    def from_mapping(cls, db: ReleaseReader, genotypes: Genotypes, options: ScanOptions) -> SnpGenes:
        mapping = GeneMapping(
            options.build, options.window, options.nearest, options.gene_map, options.human_orthologs
        )
        mapping = mapping.resolve_build(genotypes.contig_lengths)
        table = assign_genes(db, genotypes.snps, mapping, require_scores=options.min_score is not None)
        return cls(db, genotypes.snps, table, mapping.build)

    @classmethod
    def from_collapsed_genes(cls, db: ReleaseReader, genes: pd.DataFrame, build: str | None) -> SnpGenes:
        return cls(db, genes, genes[["snp", "gene_id"]].assign(gene=genes["snp"]).reset_index(), build)

    def build_plan(self, min_score: float, options: ScanOptions, is_anchor: np.ndarray) -> ListedPlan:
        """The pairs that `prefilter` selects, of those that include an anchor."""
        restrictions = Restrictions(
            options.exclude_regions, options.max_snps_per_gene, options.genes, options.max_tests
        )
        selected = select_pairs(self.db, self.snps, self.table, min_score, restrictions, self.build)

        def iter_anchored_pairs() -> Iterator[IndexPairs]:
            for first, second in selected.index_pairs():
                first, second = np.where(
                    is_anchor[second] > is_anchor[first], (second, first), (first, second)
                )
                yield first[is_anchor[first]], second[is_anchor[first]]

        iter_batches = selected.index_pairs if is_anchor.all() else iter_anchored_pairs
        pair_count = selected.tests if is_anchor.all() else sum(len(first) for first, _ in iter_batches())
        unfiltered_count = AnchoredPlan(is_anchor).pair_count
        log.info("%s", selected.format_coverage())
        log.info(
            "%s of %s pairs have genes that score at least %g.",
            f"{pair_count:,}",
            f"{unfiltered_count:,}",
            min_score,
        )
        links = selected.snp_genes[["index", "gene_id"]].to_numpy()
        return ListedPlan(
            iter_batches, pair_count, [is_anchor, links, selected.scores.indptr, selected.scores.indices]
        )

    def link_pairs(self, first: np.ndarray, second: np.ndarray) -> pd.DataFrame:
        """Every (pair, gene_a, gene_b, score) of the SNP pairs, each pair's best first. A gene may be NaN."""
        links = pd.DataFrame({"pair": np.arange(len(first)), "a": first, "b": second})
        for side in "ab":
            genes = self.table[["index", "gene", "gene_id"]].set_axis(
                [side, f"gene_{side}", f"id_{side}"], axis=1
            )
            links = links.merge(genes, how="left", on=side)
        gene_ids = (links[name].fillna(-1).to_numpy(np.int32) for name in ("id_a", "id_b"))
        links["score"] = self.db.get_scores_by_id(*gene_ids)
        links = links.sort_values(["pair", "score", "gene_a", "gene_b"], ascending=[True, False, True, True])
        return links[["pair", "gene_a", "gene_b", "score"]].reset_index(drop=True)
