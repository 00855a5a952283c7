"""Assigning SNPs to genes, by position or by the user's own table."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from digenic_db._genomics import resolve_genome_build
from digenic_db._io import (
    GENE_COLUMNS,
    MISSING_VALUES,
    PathLike,
    find_column,
    format_truncated_list,
    read_table,
    require_column,
)
from digenic_db._query import ReleaseReader, find_nearest_genes, find_overlapping_genes, record_provenance
from digenic_db.errors import InputError
from digenic_db.prefilter.snps import read_snps

log = logging.getLogger(__name__)

_SNP_COLUMNS = ("snp", "snp id", "rsid", "rs", "marker", "variant", "variant id", "id")
# Mouse and rat symbols are capitalised (Tyrp1), whereas human ones are in upper case, except for "orf".
_RODENT_SYMBOL_PATTERN = r"[A-Z][a-z0-9-]*[a-z][a-z0-9-]*"
_HUMAN_ORF_PATTERN = r"C[0-9XY]+orf\d+"


@dataclass(frozen=True)
class GeneMapping:
    """The parameters of `map_snps`."""

    build: str | None = None
    window: int = 0
    nearest: bool = False
    gene_map: PathLike | pd.DataFrame | None = None
    human_orthologs: bool = False

    def __post_init__(self) -> None:
        if self.nearest and self.gene_map is not None:
            raise InputError("`nearest` maps SNPs by position, so it cannot be combined with `gene_map`.")

    def resolve_build(self, contig_lengths: dict[str, int]) -> GeneMapping:
        return replace(self, build=resolve_genome_build(self.build, contig_lengths))


@record_provenance
def map_snps(
    db: ReleaseReader,
    snps: PathLike | pd.DataFrame,
    *,
    build: str | None = None,
    window: int = 0,
    nearest: bool = False,
    gene_map: PathLike | pd.DataFrame | None = None,
    human_orthologs: bool = False,
) -> pd.DataFrame:
    """Assign SNPs to scored genes: one row (index, snp, gene, gene_id) for each SNP and gene.

    Parameters
    ----------
    snps
        A .bim, .map, .pvar, VCF or BCF file, or a frame of snp, chromosome and position. `index` is the
        SNP's row number in it, from 0.
    build
        GRCh37 or GRCh38. Required unless contig lengths in the file prove it, or `gene_map` is given.
    window
        The number of bases by which each gene is extended on both sides.
    nearest
        Assign each SNP that is in no gene to the nearest gene on its chromosome.
    gene_map
        A table of SNP and gene, used instead of positions.
    human_orthologs
        Score the mouse or rat symbols of `gene_map` as the human genes of the same name.
    """
    table, contig_lengths = read_snps(snps)
    mapping = GeneMapping(build, window, nearest, gene_map, human_orthologs).resolve_build(contig_lengths)
    snp_genes = assign_genes(db, table, mapping, require_scores=True)
    return snp_genes[snp_genes["gene_id"] >= 0].reset_index(drop=True)


def assign_genes(
    db: ReleaseReader, snps: pd.DataFrame, mapping: GeneMapping, *, require_scores: bool
) -> pd.DataFrame:
    """As `map_snps`, for a table of snp, chrom and pos. A gene of `gene_map` that has no scores gets id -1."""
    if mapping.gene_map is not None:
        links = _resolve_gene_names(
            db, _read_gene_map(snps, mapping.gene_map), mapping.human_orthologs, require_scores
        )
        links = links.drop_duplicates().sort_values(["index", "gene_id", "gene"], ignore_index=True)
    elif mapping.build:
        links = _map_by_position(db, snps, mapping, mapping.build)
    else:
        raise InputError(
            "The file does not state the genome build of its positions. Set `build` to GRCh37 or GRCh38, "
            "or give a table of SNP and gene as `gene_map`."
        )
    links.insert(1, "snp", snps["snp"].array.take(links["index"].to_numpy()))
    return links


def _map_by_position(db: ReleaseReader, snps: pd.DataFrame, mapping: GeneMapping, build: str) -> pd.DataFrame:
    log.info("Mapping SNPs to genes by %s position, with a window of %s bases.", build, f"{mapping.window:,}")
    indices, gene_ids = find_overlapping_genes(db, snps["chrom"], snps["pos"], build, mapping.window)
    if mapping.nearest:
        intergenic = np.flatnonzero(np.bincount(indices, minlength=len(snps)) == 0)
        nearest_ids = find_nearest_genes(
            db, snps["chrom"].iloc[intergenic], snps["pos"].iloc[intergenic], build
        )
        indices = np.append(indices, intergenic[nearest_ids >= 0])
        gene_ids = np.append(gene_ids, nearest_ids[nearest_ids >= 0])
    indices, gene_ids = np.divmod(np.sort(indices * db.release.gene_count + gene_ids), db.release.gene_count)
    return pd.DataFrame(
        {"index": indices, "gene": db.genes["symbol"].array.take(gene_ids), "gene_id": gene_ids}
    )


def _read_gene_map(snps: pd.DataFrame, source: PathLike | pd.DataFrame) -> pd.DataFrame:
    """Return each SNP's `index` in `snps` with each `gene` name that the table gives it."""
    table = read_table(source, expect=(*_SNP_COLUMNS, *GENE_COLUMNS))
    if table.shape[1] == 2 and not find_column(table, *_SNP_COLUMNS, *GENE_COLUMNS):
        table = read_table(source, header=False).set_axis(["snp", "gene"], axis=1)
    snp_names = table[require_column(table, *_SNP_COLUMNS)].astype(str).str.lower()
    gene_lists = table[require_column(table, *GENE_COLUMNS)].astype(str).str.split(r"\s*[,;|]\s*")
    listed = pd.DataFrame({"snp": snp_names, "gene": gene_lists}).explode("gene")
    known = pd.DataFrame({"snp": snps["snp"].astype(str).str.lower().array}).reset_index()
    links = known[np.asarray(snps["pos"]) >= 0].merge(listed)
    if links.empty:
        raise InputError(
            f"No SNP of `gene_map` ({format_truncated_list(snp_names, 3)}) is among the SNPs given."
        )
    if absent_count := snp_names.nunique() - links["snp"].nunique():
        log.info("%s SNPs of the map are not among the SNPs given.", f"{absent_count:,}")
    genes = links["gene"].astype(str)
    return links.assign(gene=genes).loc[
        genes.notna() & ~genes.str.lower().isin(MISSING_VALUES), ["index", "gene"]
    ]


def _resolve_gene_names(
    db: ReleaseReader, links: pd.DataFrame, human_orthologs: bool, require_scores: bool
) -> pd.DataFrame:
    gene_ids = db.resolve_gene_ids(links["gene"])
    resolved_names = links["gene"][gene_ids >= 0].drop_duplicates()
    is_rodent = resolved_names.str.fullmatch(_RODENT_SYMBOL_PATTERN) & ~resolved_names.str.fullmatch(
        _HUMAN_ORF_PATTERN
    )
    if is_rodent.mean() > 0.5 and not human_orthologs:
        message = (
            f"The map's genes ({format_truncated_list(resolved_names[is_rodent], 3)}) are written as mouse or rat "
            "symbols, but the scores are human. Set `human_orthologs` to use the human genes of the same names."
        )
        if require_scores:
            raise InputError(message)
        log.info("%s", message)
        return links.assign(gene_id=-1)
    if len(unscored := links["gene"][gene_ids < 0].unique()):
        log.warning("%d genes of the map have no scores: %s.", len(unscored), format_truncated_list(unscored))
    symbols = db.genes["symbol"].array.take(gene_ids)
    return links.assign(gene=links["gene"].where(gene_ids < 0, symbols), gene_id=gene_ids)
