"""The steps of a scan: load the study, build the statistic, plan, search, and tabulate."""

import logging
import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, Workers, format_truncated_list, open_workers, read_list
from digenic_db._query import ReleaseReader
from digenic_db._stats import FAMILY_WISE_ERROR_RATE
from digenic_db.epistasis import methods
from digenic_db.epistasis.checkpoint import Checkpoint
from digenic_db.epistasis.genotypes import Genotypes
from digenic_db.epistasis.midesp import Midesp, MidespOptions
from digenic_db.epistasis.options import ScanOptions
from digenic_db.epistasis.pair_table import build_pair_table
from digenic_db.epistasis.plans import AnchoredPlan, ListedPlan, Plan
from digenic_db.epistasis.quality import Quality
from digenic_db.epistasis.readers import GenotypePaths, list_genotype_files, read_genotypes
from digenic_db.epistasis.relatedness import Relatedness, estimate_relatedness, list_kinship_files
from digenic_db.epistasis.replication import read_listed_pairs
from digenic_db.epistasis.result import ScanDetails, ScanResult
from digenic_db.epistasis.search import Search
from digenic_db.epistasis.selection import Selection, build_selection
from digenic_db.epistasis.statistics.base import Statistic
from digenic_db.epistasis.statistics.loci import LinkageRule
from digenic_db.epistasis.study import Study, assemble_study, load_covariates, load_trait
from digenic_db.epistasis.variables import require_known_case
from digenic_db.errors import InputError, import_optional

if TYPE_CHECKING:
    from digenic_db.epistasis.genes import SnpGenes

log = logging.getLogger(__name__)

MAX_EXPECTED_INFLATION = 1.2
_MIN_PAIRS_FOR_INFLATION = 1500
_MAX_KINSHIP_THREADS = 4  # Each thread holds several dense chunks of genotypes.
_ANCHOR_COLUMNS = (
    "snp",
    "snps",
    "snp id",
    "rsid",
    "marker",
    "variant",
    "id",
    "anchor",
    "anchors",
    "gene",
    "genes",
)


class ScanPipeline:
    """One scan. The constructor loads and checks all input, before any long computation."""

    def __init__(self, genotypes: GenotypePaths | Genotypes, options: ScanOptions) -> None:
        self._options = options
        self._genotype_paths = [] if isinstance(genotypes, Genotypes) else list_genotype_files(genotypes)
        self._variant_study = self._load_study(genotypes)
        self._study = self._collapse_genes() if options.by_gene else self._variant_study
        log.info("%s", self._study.format_description("genes" if options.by_gene else "SNPs"))
        snps = self._study.genotypes.snps
        self._snp_genes = self._assign_genes() if options.needs_genes else None
        self._is_anchor = (
            np.ones(len(snps), bool)
            if options.anchors is None
            else self._find_anchors(options.anchors, snps["snp"])
        )
        self._listed = (
            None if options.pairs is None else read_listed_pairs(options.pairs, snps, options.by_gene)
        )
        self._midesp: Midesp | None = None
        self._model_inputs: list[object] = []

    def run_scan(self) -> ScanResult:
        options = self._options
        # BLAS stays on one thread: blocks run in parallel, and its sums must not vary with the core count.
        threadpoolctl = import_optional("threadpoolctl", extra="scan")
        with threadpoolctl.threadpool_limits(1), open_workers(options.threads, options.scheduler) as workers:
            statistic = self._build_statistic(workers)
            plan = self._build_plan()
            keep = 100 if self._listed and options.keep is None else options.keep
            selection = build_selection(plan.pair_count, keep, options.top, options.max_p, not self._midesp)
            search = Search(plan, workers, self._open_checkpoint(statistic, plan, selection), options.seed)
            if self._midesp:
                self._midesp.estimate_background(search)
            needs_sample = statistic.has_bound or not self._midesp
            sampled_scores = search.sample_scores(statistic) if needs_sample else np.empty(0)
            records = search.find_pairs(statistic, selection, sampled_scores)
        result = self._build_result(records, sampled_scores, selection, search)
        self._log_result(result, sampled_scores)
        return result

    @cached_property
    def _db(self) -> ReleaseReader:
        db = self._options.db
        return db if isinstance(db, ReleaseReader) else ReleaseReader(db)

    def _load_study(self, source: GenotypePaths | Genotypes) -> Study:
        options = self._options
        genotypes = (
            source.copy() if isinstance(source, Genotypes) else read_genotypes(source, sample=options.sample)
        )
        samples, codes = genotypes.samples, options.missing_codes
        trait = load_trait(samples, options.pheno, options.pheno_name, options.trait, options.case, codes)
        table, names = options.covar, options.covar_names
        if table is None and (named := [*names, *options.categorical, *options.continuous]):
            table, names = options.pheno, named
        covariates = load_covariates(samples, table, names, options.categorical, options.continuous, codes)
        methods.check_test_suits_trait(options.test, trait, bool(covariates))
        if options.case is None and options.test in methods.TESTS_WITH_BETA:
            require_known_case(trait)
        return assemble_study(
            genotypes, trait, covariates, options.quality or Quality(), options.all_chromosomes
        )

    def _collapse_genes(self) -> Study:
        from digenic_db.epistasis.burden import collapse_study

        return collapse_study(self._variant_study, self._genotype_paths, self._db, self._options)

    def _assign_genes(self) -> SnpGenes:
        from digenic_db.epistasis.genes import SnpGenes

        options, genotypes = self._options, self._study.genotypes
        if options.by_gene:
            return SnpGenes.from_collapsed_genes(self._db, genotypes.snps, options.build)
        return SnpGenes.from_mapping(self._db, genotypes, options)

    @staticmethod
    def _find_anchors(anchors: PathLike | Iterable[str], names: pd.Series) -> np.ndarray:
        listed = pd.Series(read_list(anchors, columns=_ANCHOR_COLUMNS), dtype=str)
        is_anchor = names.isin(listed) | names.str.lower().isin(listed[~listed.isin(names)].str.lower())
        if not is_anchor.any():
            raise InputError(
                f"None of the anchors ({format_truncated_list(listed, 3)}) is among the SNPs left to scan."
            )
        if len(absent := listed[~listed.str.lower().isin(names.str.lower())]):
            log.warning(
                "%d anchors are not among the SNPs left to scan: %s.",
                len(absent),
                format_truncated_list(absent),
            )
        return np.asarray(is_anchor)

    def _build_statistic(self, workers: Workers) -> Statistic:
        options, study = self._options, self._study
        if options.test == methods.DEFAULT_TEST:
            relatedness = self._estimate_relatedness()
            linkage_rule = LinkageRule(study.genotypes.snps, study.genotypes.matrix)
            self._model_inputs = [
                *linkage_rule.list_checkpoint_inputs(),
                *(relatedness.kinship.order, *relatedness.kinship.blocks, relatedness.components),
                *(study.inferred_sex, study.genotypes.samples["sex"].tolist()),
            ]
            return methods.build_mixed_statistic(study, relatedness, linkage_rule)
        log.info(
            "%s does not correct for relatedness, population structure, sex or local LD; the default test does.",
            options.test,
        )
        if options.test != "midesp":
            return methods.build_named_statistic(options.test, study)
        midesp_options = MidespOptions(options.fdr, options.k, options.apc, options.apc_partners)
        self._midesp = Midesp(study, midesp_options, options.seed, workers)
        if options.uses_filter:
            self._is_anchor = self._midesp.select_anchors()
        return self._midesp.statistic

    def _estimate_relatedness(self) -> Relatedness:
        thread_count = min(self._options.threads or os.process_cpu_count() or 1, _MAX_KINSHIP_THREADS)
        with open_workers(thread_count) as local_workers:
            return estimate_relatedness(self._variant_study, self._options.kinship, local_workers)

    def _build_plan(self) -> Plan:
        if self._listed:
            return ListedPlan.from_arrays(self._listed.first, self._listed.second)
        if self._snp_genes and self._options.min_score:
            return self._snp_genes.build_plan(self._options.min_score, self._options, self._is_anchor)
        return AnchoredPlan(self._is_anchor)

    def _open_checkpoint(self, statistic: Statistic, plan: Plan, selection: Selection) -> Checkpoint:
        options, dosages = self._options, self._study.genotypes.dosages
        # Format 1 keys hash this exact text.
        settings = (
            f"({options.test!r}, {options.k!r}, {options.apc!r}, {options.apc_partners!r}, {options.seed!r}, "
            f"Selection(top={selection.top!r}, least={selection.min_score!r}, always={selection.significant_score!r}), "
            f"{statistic.tile_shape!r}, {statistic.tiles_per_block!r})"
        )
        inputs = [
            *self._study.list_checkpoint_inputs(),
            plan.fingerprint,
            np.frombuffer(settings.encode(), np.uint8),
        ]
        return Checkpoint(
            options.checkpoint, [*inputs, dosages, *self._model_inputs], inputs if dosages is None else None
        )

    def _build_result(
        self, records: np.ndarray, sampled_scores: np.ndarray, selection: Selection, search: Search
    ) -> ScanResult:
        options, genotypes, test_count = self._options, self._study.genotypes, search.plan.pair_count
        pairs = build_pair_table(
            options.test, records, genotypes, test_count, by_gene=options.by_gene, apc=options.apc
        )
        gene_links = self._snp_genes.link_pairs(records["a"], records["b"]) if self._snp_genes else None
        if gene_links is not None:
            best_links = gene_links.drop_duplicates("pair").set_index("pair")
            pairs = pairs.join(best_links[["score"]] if options.by_gene else best_links)
        if self._listed:
            pairs = self._listed.align_table(pairs, records)
        if self._midesp:
            is_significant = (
                self._midesp.passes_filter[records["a"]] | self._midesp.passes_filter[records["b"]]
            )
        else:
            is_significant = np.asarray(pairs["p_adjusted"] <= FAMILY_WISE_ERROR_RATE)
        details = ScanDetails(
            self._study,
            records,
            is_significant,
            np.empty(0) if self._midesp else sampled_scores[sampled_scores > -np.inf],
            gene_links,
            selection.significant_score if selection.significant_score < np.inf else 0.0,
            search.checkpoint,
            self._list_input_paths(),
        )
        has_anchors = options.anchors is not None or not self._is_anchor.all()
        snps = (self._midesp.snps if self._midesp else genotypes.snps).assign(
            anchor=self._is_anchor & has_anchors
        )
        return ScanResult(options.test, pairs, test_count, len(genotypes.samples), snps, details)

    def _list_input_paths(self) -> list[PathLike]:
        options = self._options
        named = (
            options.sample,
            options.pheno,
            options.covar,
            options.anchors,
            options.pairs,
            options.genes,
            options.gene_map,
        )
        kinship_paths = list_kinship_files(options.kinship) if options.kinship else []
        return [
            *self._genotype_paths,
            *kinship_paths,
            *(path for path in named if isinstance(path, str | os.PathLike)),
        ]

    def _log_result(self, result: ScanResult, sampled_scores: np.ndarray) -> None:
        log.info("%s", result.summary())
        testable_count = (sampled_scores > -np.inf).sum()
        if result.test == methods.DEFAULT_TEST and testable_count < 0.9 * len(sampled_scores):
            log.warning(
                "About %.0f%% of the pairs get no p-value: they lie within 1 Mb, have r2 from 0.1, or have too few "
                "genotype combinations.",
                100 * (1 - testable_count / len(sampled_scores)),
            )
        if result.inflation > MAX_EXPECTED_INFLATION and testable_count >= _MIN_PAIRS_FOR_INFLATION:
            log.warning("P-values are inflated throughout, so read them only as a ranking.")
