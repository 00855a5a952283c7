"""The public entry point of a scan."""

from collections.abc import Iterable, Sequence

from digenic_db._io import PathLike
from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._storage import HIGH_SCORE
from digenic_db.epistasis.genotypes import Genotypes
from digenic_db.epistasis.methods import parse_test_name
from digenic_db.epistasis.options import ScanOptions
from digenic_db.epistasis.pipeline import ScanPipeline
from digenic_db.epistasis.quality import Quality
from digenic_db.epistasis.readers import GenotypePaths
from digenic_db.epistasis.result import ScanResult
from digenic_db.epistasis.sample_tables import Table


@record_provenance
def scan(
    genotypes: GenotypePaths | Genotypes,
    *,
    sample: PathLike | None = None,
    pheno: Table | None = None,
    pheno_name: str | None = None,
    trait: str | None = None,
    case: str | None = None,
    missing_codes: Sequence[str] = (),
    covar: Table | None = None,
    covar_names: Sequence[str] = (),
    categorical: Sequence[str] = (),
    continuous: Sequence[str] = (),
    quality: Quality | None = None,
    all_chromosomes: bool = False,
    test: str | None = None,
    kinship: PathLike | None = None,
    by: str = "snp",
    max_af: float | None = None,
    min_damage: float | None = None,
    prefiltered: bool = False,
    anchors: PathLike | Iterable[str] | None = None,
    pairs: Table | None = None,
    min_score: float | None = None,
    exclude_regions: PathLike | Sequence[PathLike] = (),
    max_snps_per_gene: int | None = None,
    genes: PathLike | Iterable[str] | None = None,
    max_tests: int | None = None,
    exhaustive: bool = False,
    fdr: float | None = None,
    k: int | None = None,
    apc: bool = True,
    apc_partners: int | None = None,
    seed: int = 0,
    keep: float | None = None,
    top: int | None = None,
    max_p: float | None = None,
    build: str | None = None,
    window: int = 0,
    nearest: bool = False,
    gene_map: Table | None = None,
    human_orthologs: bool = False,
    db: ReleaseReader | PathLike | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
) -> ScanResult:
    """Test pairs of SNPs, or of genes, for epistasis.

    Parameters
    ----------
    genotypes, sample
        What `read_genotypes` takes, or what it returned.
    pheno, pheno_name
        A table with sample ids, and its column. The default is the phenotype of the .fam or .psam.
    trait, case, missing_codes
        "case-control", "quantitative" or "classes", where the values are ambiguous; the value that means
        case; and further values that mean missing, such as "-999".
    covar, covar_names, categorical, continuous
        A table of covariates, by default `pheno` if names are given; the columns to use, by default all; and
        those whose kind you want to state.
    quality, all_chromosomes
        Filters, such as `PAPER_QUALITY`; and whether to keep sex chromosomes and the mitochondrion.
    test
        "mixed" (the default), "boost", "logistic", "linear" or "midesp".
    kinship
        A kinship file of GCTA, GEMMA or PLINK 2. By default, kinship is estimated from `genotypes`.
    by, max_af, min_damage, prefiltered
        With `by="gene"`, test whether samples carry a variant in each gene of a VCF. A variant counts up to
        the frequency `max_af` (0.01) and from the damage score `min_damage` (0.4). `prefiltered` is as in
        `screening.Filters`.
    anchors, pairs
        Test only the pairs that include one of these SNPs; or only the pairs in this table.
    min_score, exclude_regions, max_snps_per_gene, genes, max_tests
        Test only the pairs that `prefilter` selects at this threshold, with these restrictions.
        `max_tests` alone implies a `min_score` of 0.5.
    exhaustive, fdr, k, apc, apc_partners
        For midesp: test every pair instead of those with a SNP that passes at `fdr` (0.05); the number of
        neighbours (30); and whether, and with how many partners, to correct for background.
    seed
        Seeds midesp's partners and permutations, and the sample of pairs that gives the inflation factor.
    keep, top, max_p
        Keep the best percentage of pairs, the best number of pairs, or those up to a p-value. The default
        is the best 1,000 and every significant pair.
    build, window, nearest, gene_map, human_orthologs, db
        How SNPs are assigned genes, as in `prefilter.map_snps`, and the release that scores them.
    threads, scheduler, checkpoint
        Local threads, by default one per core; or a dask scheduler's address. With a `checkpoint`
        directory, an interrupted scan resumes when it is called again.
    """
    test, by = parse_test_name(test), by.lower()
    if max_tests is not None and min_score is None:
        min_score = HIGH_SCORE
    options = ScanOptions(**{name: value for name, value in locals().items() if name != "genotypes"})
    return ScanPipeline(genotypes, options).run_scan()
