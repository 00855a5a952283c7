"""`screen`: read the variants, rank genes and pairs, and give each sample a verdict."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, open_thread_pool, raise_gc_threshold, track_progress
from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._variants import Callset, Filters, VariantSource, read_variants
from digenic_db.errors import InputError
from digenic_db.screening import tables
from digenic_db.screening.analysis import Analyzer, Simulation
from digenic_db.screening.carriers import add_anchor_gene, count_calls, split_carried_alleles
from digenic_db.screening.defaults import DEFAULT_PANEL_LEVEL, DEFAULT_TOP
from digenic_db.screening.description import MAX_LISTED_GENES, SampleRows, describe_sample
from digenic_db.screening.gene_context import load_gene_context
from digenic_db.screening.genotypes import Genotypes, build_genotypes
from digenic_db.screening.hpo import PatientTerms, TermSource, read_terms
from digenic_db.screening.model import load_weights
from digenic_db.screening.pair_scores import PairScores
from digenic_db.screening.panel import read_panel
from digenic_db.screening.pedigree import read_pedigree
from digenic_db.screening.phenotype import match_phenotype
from digenic_db.screening.published import PublishedPairs, load_published_pairs
from digenic_db.screening.ranking import SCORE_LEVELS, RankingOptions
from digenic_db.screening.reanalysis import (
    PREVIOUSLY_LISTED_STEP,
    EarlierPairs,
    drop_unchanged_pairs,
    read_earlier_pairs,
)
from digenic_db.screening.results import Screening
from digenic_db.screening.samples import match_pedigree, select_families
from digenic_db.screening.segregation import Family
from digenic_db.screening.settings import (
    ScreenOptions,
    describe_input,
    describe_options,
    format_command,
)
from digenic_db.screening.tracing import WHY_COLUMNS, trace_gene
from digenic_db.screening.warning_log import collect_warnings

log = logging.getLogger(__name__)

MAX_ROWS = 1_000_000
MAX_PLAUSIBLE_GENES = 3000
MAX_PENDING_SAMPLES = 32


@dataclass(frozen=True)
class _SampleResult:
    rows: SampleRows
    counts: list[tuple[object, ...]]
    chance: list[tuple[object, ...]]
    why: list[tuple[object, ...]]


@record_provenance
def screen(
    db: ReleaseReader,
    variants: VariantSource,
    *,
    ped: PathLike | None = None,
    samples: Sequence[str] = (),
    sex: str | None = None,
    hpo: TermSource | None = None,
    panel: PathLike | Iterable[str] | None = None,
    panel_level: str = DEFAULT_PANEL_LEVEL,
    panel_both: bool = False,
    anchor: str | None = None,
    known: PathLike | pd.DataFrame | None = None,
    previous: PathLike | pd.DataFrame | None = None,
    filters: Filters | None = None,
    keep: PathLike | None = None,
    in_house: PathLike | None = None,
    build: str | None = None,
    fasta: PathLike | None = None,
    top: int | None = DEFAULT_TOP,
    min_score: float = 0.0,
    drop_against: bool = False,
    why: Sequence[str] = (),
) -> Screening:
    """Rank each affected sample's genes and gene pairs, and give a verdict: one gene, two genes or none.

    Parameters
    ----------
    variants
        A raw or annotated VCF or BCF; an ANNOVAR, VEP or MAF table; a sheet or data frame; or a list of genes.
    ped, samples, sex
        The pedigree; the samples to screen, if not all affected ones; and their sex, if no pedigree states it.
    hpo
        HPO ids or names, an OMIM or Orphanet disease, a file of those, or a phenopacket. A term that starts
        with "no " is one that the patient does not have.
    panel, panel_level, panel_both
        A gene list or PanelApp file. A pair needs one gene on it, or with `panel_both` both.
    anchor
        List only this gene's pairs. It needs no variant in the file.
    known
        Published pairs, beside the installed ones. They are flagged, and listed however low they rank.
    previous
        An earlier result. Its pairs are left out, unless their evidence has changed.
    filters
        The frequency and quality thresholds.
    keep, in_house
        Variants that skip the consequence and frequency filters, and the lab's own frequencies.
    build, fasta
        The genome build, if the file does not prove it, and the genome's sequence, for a raw VCF.
    top
        The number of pairs to list for each sample; None for all.
    min_score
        Leave out the pairs below this score.
    drop_against
        Drop the pairs that the family speaks against, rather than rank them last.
    why
        Genes whose every variant is accounted for in the result's `why`.
    """
    options = ScreenOptions(
        variants=variants,
        ped=ped,
        samples=wrap_in_list(samples),
        sex=sex,
        hpo=None if hpo is None else wrap_in_list(hpo),
        panel=panel,
        panel_level=panel_level,
        panel_both=panel_both,
        anchor=anchor,
        known=known,
        previous=previous,
        filters=filters or Filters(),
        keep=keep,
        in_house=in_house,
        build=build,
        fasta=fasta,
        top=top,
        min_score=min_score,
        drop_against=drop_against,
        why=wrap_in_list(why),
    )
    return run_screen(db, options)


@raise_gc_threshold()
def run_screen(db: ReleaseReader, options: ScreenOptions, case_name: str | None = None) -> Screening:
    """Run `screen`. The small inputs are read first, so that an error in one is reported at once.

    With a `case_name`, warnings are only returned, for the caller to log under that name.
    """
    with collect_warnings(suppress=case_name is not None) as warnings:
        terms = None if options.hpo is None else read_terms(options.hpo)
        ranking_options = build_ranking_options(db, options)
        published = load_published_pairs(db, options.known)
        earlier = None if options.previous is None else read_earlier_pairs(db, options.previous, case_name)
        traced_genes = [db.resolve(gene) for gene in options.why]
        with open_thread_pool(1) as pool:
            # The priors do not depend on the variants, so they are computed while those are read.
            pending_analyzer = pool.submit(_build_analyzer, db, terms, ranking_options)
            callset, families = _read_families(db, options, terms, traced_genes)
            analyzer = pending_analyzer.result()
        if analyzer.context.hpo is None:
            log.warning('Single genes are not ranked, as that needs HPO. Run: pip install ".[screen]"')
        sample_results = list(
            _screen_samples(db, analyzer, callset, families, published, traced_genes, options.top)
        )
        result = _assemble_result(db, callset, sample_results, published)
    settings = describe_options(db, options) | describe_input(callset, terms)
    result = replace(result, settings=settings | {"command": format_command(db, options)}, warnings=warnings)
    return result if earlier is None else _compare_with_earlier(db, result, earlier)


def build_ranking_options(db: ReleaseReader, options: ScreenOptions) -> RankingOptions:
    """Resolve the anchor and read the panel."""
    anchor_id = None if options.anchor is None else int(db.get_gene_ids([db.resolve(options.anchor)])[0])
    is_on_panel = None
    if options.panel is not None:
        is_on_panel = np.zeros(db.release.gene_count, bool)
        is_on_panel[db.get_gene_ids(read_panel(db, options.panel, options.panel_level))] = True
    return RankingOptions(anchor_id, is_on_panel, options.panel_both, options.min_score, options.drop_against)


def wrap_in_list(value: PathLike | Iterable[PathLike]) -> list[Any]:
    """Return the items of `value`, which may be a single string or path."""
    return [value] if isinstance(value, str | os.PathLike) else list(value)


def _read_families(
    db: ReleaseReader, options: ScreenOptions, terms: PatientTerms | None, traced_genes: list[str]
) -> tuple[Callset, list[Family]]:
    pedigree = read_pedigree(options.ped) if options.ped else {}
    callset = read_variants(
        db,
        options.variants,
        options.filters,
        build=options.build,
        fasta=options.fasta,
        keep=options.keep,
        in_house=options.in_house,
        traced_genes=traced_genes,
        families={individual.id: individual.family_id for individual in pedigree.values()},
    )
    individuals = match_pedigree(pedigree, callset.samples, options.ped)
    return callset, select_families(callset, individuals, options.samples, options.sex, terms)


def _build_analyzer(db: ReleaseReader, terms: PatientTerms | None, options: RankingOptions) -> Analyzer:
    context = load_gene_context(db)
    match = None
    if context.hpo and terms:
        match = match_phenotype(context.hpo, context.associations, terms.observed, terms.excluded)
    return Analyzer(context, PairScores(db), match, load_weights(match is not None), options)


def _screen_samples(
    db: ReleaseReader,
    analyzer: Analyzer,
    callset: Callset,
    families: list[Family],
    published: PublishedPairs,
    traced_genes: list[str],
    top: int | None,
) -> Iterator[_SampleResult]:
    carried_by_sample = split_carried_alleles(db, callset)
    call_counts = count_calls(callset, carried_by_sample)
    sample_indices = [callset.calls.index_by_sample[family.proband.id] for family in families]
    all_genotypes = [
        build_genotypes(
            add_anchor_gene(carried_by_sample[index], analyzer.options.anchor_id), callset.alleles, family
        )
        for index, family in zip(sample_indices, families, strict=True)
    ]
    _check_gene_counts(all_genotypes, top, has_anchor=analyzer.options.anchor_id is not None)

    def screen_sample(
        index: int, family: Family, genotypes: Genotypes, simulation: Simulation
    ) -> _SampleResult:
        known_pairs = published.find_pairs(genotypes.gene_ids)
        analysis = analyzer.analyze_sample(family, genotypes, simulation, top or MAX_ROWS, known_pairs)
        pair_counts = analysis.grid.count_pairs()
        levels = zip(SCORE_LEVELS, pair_counts.by_score_level, simulation.expected_pair_counts, strict=True)
        return _SampleResult(
            describe_sample(analyzer, analysis, callset.alleles, top and MAX_LISTED_GENES),
            tables.list_sample_counts(analysis, call_counts[index], pair_counts),
            [(family.proband.id, *level) for level in levels],
            [row for gene in traced_genes for row in trace_gene(analyzer.context, callset, analysis, gene)],
        )

    arguments = (sample_indices, families, all_genotypes, analyzer.simulate_samples(families, all_genotypes))
    with open_thread_pool() as pool, track_progress("Ranking", len(families)) as advance:
        for sample_result in pool.map(screen_sample, *arguments, buffersize=MAX_PENDING_SAMPLES):
            yield sample_result
            advance()


def _check_gene_counts(all_genotypes: list[Genotypes], top: int | None, has_anchor: bool) -> None:
    gene_counts = [len(genotypes.gene_ids) for genotypes in all_genotypes]
    if max(gene_counts) > MAX_PLAUSIBLE_GENES:
        message = "%s genes have variants: far more than an exome has rare, protein-altering ones."
        log.warning(message, f"{max(gene_counts):,}")
    row_count = sum(min(gene_count**2 // 2, top or MAX_ROWS + 1) for gene_count in gene_counts)
    if row_count > MAX_ROWS and not has_anchor:
        raise InputError(f"That could list more than the limit of {MAX_ROWS:,} pairs. Give a smaller `top`.")


def _assemble_result(
    db: ReleaseReader, callset: Callset, sample_results: list[_SampleResult], published: PublishedPairs
) -> Screening:
    rows = [result.rows for result in sample_results]
    counts = tables.list_site_counts(callset) + [row for result in sample_results for row in result.counts]
    return Screening(
        **tables.build_sample_tables(rows),
        pairs=tables.build_pair_table(db, rows, published, callset.build),
        counts=tables.build_table(counts, tables.COUNT_COLUMNS),
        chance=tables.build_table(
            [row for result in sample_results for row in result.chance], tables.CHANCE_COLUMNS
        ),
        why=tables.build_table([row for result in sample_results for row in result.why], WHY_COLUMNS),
        settings={},
    )


def _compare_with_earlier(db: ReleaseReader, result: Screening, earlier: EarlierPairs) -> Screening:
    pairs = drop_unchanged_pairs(db, result.pairs, earlier)
    dropped_counts = result.pairs["sample"].value_counts().sub(pairs["sample"].value_counts(), fill_value=0)
    rows = [(sample, PREVIOUSLY_LISTED_STEP, count, None, "") for sample, count in dropped_counts.items()]
    counts = pd.concat([result.counts, tables.build_table(rows, tables.COUNT_COLUMNS)], ignore_index=True)
    return replace(result, pairs=pairs, counts=counts)
