"""Collapsing each gene's rare damaging variants into one marker: whether a sample carries any."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._io import get_format_suffix
from digenic_db._query import ReleaseReader
from digenic_db._variants import Callset, Filters, get_qualifying_effects, read_variants, select_gene_calls
from digenic_db.epistasis.genotypes import MISSING_CALL, Genotypes, count_words, iter_snp_chunks, pack_calls
from digenic_db.epistasis.options import ScanOptions
from digenic_db.epistasis.quality import keep_snps
from digenic_db.epistasis.sex import find_sex_chromosomes_by_name
from digenic_db.epistasis.study import Study, drop_sex_chromosomes
from digenic_db.errors import InputError

DEFAULT_MIN_DAMAGE = 0.4
"""Keeps loss of function, in-frame changes, and missense variants that no predictor calls benign."""


def collapse_study(study: Study, paths: list[Path], db: ReleaseReader, options: ScanOptions) -> Study:
    """Return `study` with one marker per gene of the VCFs at `paths`, for the same samples."""
    if {get_format_suffix(path) for path in paths} not in ({".vcf"}, {".bcf"}):
        raise InputError(
            f"`by` gene needs a VCF or BCF file, got {paths[0] if paths else 'genotypes in memory'}."
        )
    max_af = Filters.max_af if options.max_af is None else options.max_af
    filters = Filters(max_af=max_af, prefiltered=options.prefiltered)
    min_damage = options.min_damage or DEFAULT_MIN_DAMAGE
    samples = study.genotypes.samples
    parts = [
        _collapse_callset(
            read_variants(db, path, filters, build=options.build, count_uncalled=True),
            db,
            samples,
            min_damage,
        )
        for path in paths
    ]
    genes = pd.concat([part.snps for part in parts], ignore_index=True)
    if len(repeated := genes["snp"][genes["snp"].duplicated()]):
        raise InputError(
            f"Gene {repeated.iloc[0]} has variants in more than one file. Split the files by chromosome."
        )
    genotypes = Genotypes(genes, samples, np.concatenate([part.planes for part in parts]))
    is_polymorphic = (genotypes.matrix.count_genotypes() > 0).sum(axis=1) > 1
    genotypes = keep_snps(
        genotypes, is_polymorphic, "with no carrier of a qualifying variant, or only carriers", "genes"
    )
    if not options.all_chromosomes:
        genotypes = drop_sex_chromosomes(genotypes, find_sex_chromosomes_by_name(genotypes), "genes")
    return replace(study, genotypes=genotypes)


def _collapse_callset(
    callset: Callset, db: ReleaseReader, samples: pd.DataFrame, min_damage: float
) -> Genotypes:
    calls = select_gene_calls(db, callset)
    calls = calls[(calls["damage"] >= np.float32(min_damage)) & (calls["gene_id"] >= 0)]
    genes = _describe_genes(calls, callset, db)
    gene_indices = pd.Index(genes["gene_id"]).get_indexer(calls["gene_id"])
    sample_order = pd.Index(callset.samples).get_indexer(samples["iid"])
    is_uncalled = _find_uncalled_samples(callset, genes)
    planes = np.empty((len(genes), 3, count_words(len(samples))), np.uint64)
    for chunk in iter_snp_chunks(len(genes), len(callset.samples)):
        values = np.where(is_uncalled[chunk], MISSING_CALL, 0).astype(np.int8)
        in_chunk = (gene_indices >= chunk.start) & (gene_indices < chunk.stop)
        values[gene_indices[in_chunk] - chunk.start, calls["sample_index"][in_chunk]] = 1
        planes[chunk] = pack_calls(values[:, sample_order])
    return Genotypes(genes, samples, planes)


def _describe_genes(calls: np.ndarray, callset: Callset, db: ReleaseReader) -> pd.DataFrame:
    """A SNP table with one row per gene, which spans its qualifying variants from `pos` to `end`."""
    sites = pd.DataFrame(
        [(allele.chromosome, allele.position) for allele in callset.alleles], columns=["chrom", "pos"]
    )
    variants = sites.iloc[calls["allele_index"]].assign(gene_id=calls["gene_id"])
    genes = variants.groupby("gene_id").agg(chrom=("chrom", "first"), pos=("pos", "min"), end=("pos", "max"))
    genes = genes.astype({"chrom": str, "pos": np.int64, "end": np.int64}).reset_index()
    return genes.assign(
        snp=db.genes["symbol"].array.take(genes["gene_id"].to_numpy()), allele="", other_allele=""
    )


def _find_uncalled_samples(callset: Callset, genes: pd.DataFrame) -> np.ndarray:
    """A mask [gene, sample] of the samples that lack a call at half of a gene's qualifying alleles or more."""
    assert callset.uncalled_counts is not None
    allele_counts = Counter(gene for allele in callset.alleles for gene in get_qualifying_effects(allele))
    min_counts = np.array([allele_counts[gene] for gene in genes["snp"]]) / 2
    return np.asarray(callset.uncalled_counts[genes["gene_id"].to_numpy()] >= min_counts[:, None])
