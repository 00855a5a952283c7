"""The selected gene pairs and SNP pairs.

SNPs that have the same genes form a group. Two SNPs are tested if their groups are linked, so each
SNP pair is counted and written once, however many gene pairs it belongs to.
"""

import copy
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from digenic_db._io import format_truncated_list, open_connection
from digenic_db._query import Rows
from digenic_db._stats import FAMILY_WISE_ERROR_RATE, compute_bonferroni_threshold
from digenic_db.errors import InputError

BLOCK_GROUPS = 512
BATCH_PAIRS = 1 << 20
_REPORTED_GENE_COUNT = 10


class Links(NamedTuple):
    """Pairs of groups or of SNPs, each with the ids and score of the best gene pair that links it."""

    first: np.ndarray
    second: np.ndarray
    gene_a: np.ndarray
    gene_b: np.ndarray
    score: np.ndarray

    def select_rows(self, index: np.ndarray) -> Links:
        return Links(*(column[index] for column in self))


class Prefilter:
    """The result of `prefilter`. `snp_genes` is as in `map_snps`, after the restrictions."""

    def __init__(
        self, symbols: pd.Series, snps: pd.DataFrame, snp_genes: pd.DataFrame, scores: sparse.csr_array
    ) -> None:
        self.symbols, self.snps, self.snp_genes, self.scores = symbols.array, snps, snp_genes, scores
        self.attrs: dict[str, Any] = {}
        snp_indices, gene_ids = snp_genes["index"].to_numpy(), snp_genes["gene_id"].to_numpy()
        self.mapped_snps, first_rows = np.unique(snp_indices, return_index=True)
        self.snp_groups = _number_gene_sets(gene_ids, first_rows)
        self._members = self.mapped_snps[np.argsort(self.snp_groups, kind="stable")]
        self._group_sizes = np.bincount(self.snp_groups)
        self._group_starts = np.cumsum(self._group_sizes) - self._group_sizes
        memberships = (np.ones(len(gene_ids), np.int32), (snp_indices, gene_ids))
        genes_by_snp = sparse.csr_array(memberships, (len(snps), len(symbols)))
        self._genes_by_group = genes_by_snp[self._members[self._group_starts]]
        self._groups_by_gene = self._genes_by_group.T.tocsr()

    def __repr__(self) -> str:
        return f"<Prefilter: {self.tests:,} of {self.all_tests:,} SNP pairs>"

    def replace_scores(self, scores: sparse.csr_array) -> Prefilter:
        """The selection of the same SNPs under another symmetric matrix of gene scores."""
        selected = copy.copy(self)
        selected.scores = scores
        vars(selected).pop("_partner_counts", None)
        return selected

    @property
    def all_tests(self) -> int:
        """The number of SNP pairs in a scan without the filter."""
        return len(self.snps) * (len(self.snps) - 1) // 2

    @property
    def tests(self) -> int:
        """The number of distinct SNP pairs selected."""
        return int(self._group_sizes @ self._partner_counts) // 2

    def bonferroni(self, alpha: float = FAMILY_WISE_ERROR_RATE) -> float:
        """The largest significant p-value for a selected pair."""
        if not 0 < alpha < 1:
            raise InputError(f"`alpha` must be between 0 and 1, got {alpha}.")
        return compute_bonferroni_threshold(self.tests, alpha)

    def summary(self, alpha: float = FAMILY_WISE_ERROR_RATE) -> str:
        """The coverage, the tests saved and the new threshold, as text."""
        saved_count = self.all_tests - self.tests
        unfiltered_threshold = compute_bonferroni_threshold(self.all_tests, alpha)
        return (
            f"{self.format_coverage()}\n"
            f"{self.tests:,} SNP pairs to test instead of {self.all_tests:,}: "
            f"{saved_count:,} tests saved ({saved_count / max(self.all_tests, 1):.2%}).\n"
            f"Bonferroni threshold at {alpha:g}: {self.bonferroni(alpha):.3g} instead of {unfiltered_threshold:.3g}."
        )

    def format_coverage(self) -> str:
        """How many SNPs are dropped, and what fraction of the tests the most tested genes take."""
        snp_count, mapped_count = len(self.snps), len(self.mapped_snps)
        unpaired_count = self._group_sizes[self._partner_counts == 0].sum()
        text = (
            f"{mapped_count:,} of {snp_count:,} SNPs lie in scored genes; {1 - mapped_count / max(snp_count, 1):.0%} "
            f"are dropped, and {unpaired_count:,} more are in no selected pair."
        )
        tests_by_gene = self._groups_by_gene @ (self._group_sizes * self._partner_counts)
        if np.count_nonzero(tests_by_gene) <= _REPORTED_GENE_COUNT:
            return text
        top_genes = np.argsort(-tests_by_gene, kind="stable")[:_REPORTED_GENE_COUNT]
        other_sizes = self._group_sizes * (self._groups_by_gene[top_genes].sum(axis=0) == 0)
        other_tests = other_sizes @ self._count_partners(other_sizes) // 2
        return (
            f"{text}\nThe {_REPORTED_GENE_COUNT} genes with most tests take {1 - other_tests / self.tests:.0%} "
            f"of them: {format_truncated_list(self.symbols.take(top_genes))}."
        )

    def rank_gene_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ids and scores of the gene pairs that have a SNP pair, best first."""
        snp_counts = self._count_snps_by_gene()
        pairs = sparse.triu(self.scores, format="csr").tocoo()
        # Two genes whose only SNP is the same one have no pair to test.
        only_snps = -1 - np.arange(len(snp_counts))
        single = self.snp_genes[snp_counts[self.snp_genes["gene_id"]] == 1]
        only_snps[single["gene_id"]] = single["index"]
        has_snps = (snp_counts[pairs.row] > 0) & (snp_counts[pairs.col] > 0)
        indices = np.flatnonzero(has_snps & (only_snps[pairs.row] != only_snps[pairs.col]))
        indices = indices[np.argsort(-pairs.data[indices], kind="stable")]
        return pairs.row[indices], pairs.col[indices], pairs.data[indices]

    def gene_pairs(self) -> pd.DataFrame:
        """The gene pairs, best first: gene_a, gene_b, score, and the SNP counts snps_a and snps_b."""
        first, second, scores = self.rank_gene_pairs()
        snp_counts = self._count_snps_by_gene()
        genes = {"gene_a": self.symbols.take(first), "gene_b": self.symbols.take(second)}
        table = pd.DataFrame(
            {**genes, "score": scores, "snps_a": snp_counts[first], "snps_b": snp_counts[second]}
        )
        table.attrs = self.attrs
        return table

    def snp_pairs(self) -> Rows:
        """Each SNP pair once, streamed: snp_a, snp_b, and their best gene_a, gene_b and score."""
        require_distinct_names(self.snps["snp"].iloc[self.mapped_snps])
        connection = open_connection()

        def iter_relations() -> Iterator[duckdb.DuckDBPyRelation]:
            names, symbols = (
                pa.array(self.snps["snp"].astype(str), pa.string()),
                pa.array(self.symbols, pa.string()),
            )
            for links in self._iter_snp_links():
                snps = {"snp_a": names.take(links.first), "snp_b": names.take(links.second)}
                genes = {"gene_a": symbols.take(links.gene_a), "gene_b": symbols.take(links.gene_b)}
                yield connection.from_arrow(pa.table({**snps, **genes, "score": links.score}))

        return Rows(iter_relations, attrs=self.attrs)

    def index_pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each SNP pair once, in batches, as row numbers in the input with the first below the second."""
        for links in self._iter_snp_links():
            yield np.minimum(links.first, links.second), np.maximum(links.first, links.second)

    def iter_group_links(self, groups_per_block: int) -> Iterator[Links]:
        """For each block of groups, its links to the same or a later group, sorted by group."""
        for start in range(0, len(self._group_sizes), groups_per_block):
            own_genes = self._genes_by_group[start : start + groups_per_block].tocoo()
            gene_pairs = self.scores[own_genes.col].tocoo()
            partners = self._groups_by_gene[gene_pairs.col].tocoo()
            own_indices = gene_pairs.row[partners.row]
            links = Links(
                own_genes.row[own_indices] + start,
                partners.col,
                own_genes.col[own_indices],
                gene_pairs.col[partners.row],
                gene_pairs.data[partners.row],
            )
            links = links.select_rows(links.first <= links.second)
            keys = links.first.astype(np.int64) * len(self._group_sizes) + links.second
            order = np.lexsort((-links.score, keys))
            yield links.select_rows(order[np.diff(keys[order], prepend=-1) != 0])

    def _iter_snp_links(self) -> Iterator[Links]:
        """The first batch is empty, so that there always is one."""
        no_indices = np.zeros(0, np.int64)
        yield Links(no_indices, no_indices, no_indices, no_indices, np.zeros(0))
        sizes, starts = self._group_sizes, self._group_starts
        for links in self.iter_group_links(BLOCK_GROUPS):
            pair_counts = sizes[links.first] * sizes[links.second]
            ends = np.cumsum(pair_counts)
            for batch_start in range(0, int(pair_counts.sum()), BATCH_PAIRS):
                pair_numbers = np.arange(batch_start, min(batch_start + BATCH_PAIRS, ends[-1]))
                link_indices = np.searchsorted(ends, pair_numbers, side="right")
                batch = links.select_rows(link_indices)
                rows, columns = np.divmod(
                    pair_numbers - (ends - pair_counts)[link_indices], sizes[batch.second]
                )
                first, second = starts[batch.first] + rows, starts[batch.second] + columns
                yield batch._replace(first=self._members[first], second=self._members[second]).select_rows(
                    first < second
                )

    def _count_snps_by_gene(self) -> np.ndarray:
        return np.bincount(self.snp_genes["gene_id"], minlength=len(self.symbols))

    @cached_property
    def _partner_counts(self) -> np.ndarray:
        return self._count_partners(self._group_sizes)

    def _count_partners(self, group_sizes: np.ndarray) -> np.ndarray:
        """For a SNP of each group, the number of other SNPs that it is paired with."""
        counts = np.zeros(len(group_sizes), np.int64)
        for start in range(0, len(group_sizes), BLOCK_GROUPS):
            block = slice(start, start + BLOCK_GROUPS)
            is_linked = self._genes_by_group[block] @ self.scores @ self._groups_by_gene > 0
            counts[block] = is_linked @ group_sizes - is_linked.diagonal(start)
        return counts


def _number_gene_sets(gene_ids: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
    """Number the distinct runs of `gene_ids` that start at `first_rows`, in order of appearance."""
    content = gene_ids.astype(np.int32).tobytes()
    offsets = (4 * np.append(first_rows, len(gene_ids))).tolist()
    keys = np.array([content[start:end] for start, end in pairwise(offsets)], dtype=object)
    return np.asarray(pd.factorize(keys)[0])


def require_distinct_names(names: pd.Series) -> None:
    if len(repeated := names[names.duplicated()]):
        raise InputError(
            f"More than one SNP is named {repeated.iloc[0]!r}. Give each its own name, for example with "
            "plink --set-missing-var-ids @:#."
        )
