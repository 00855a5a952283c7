"""The `scan` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli.commands.prefilter import (
    ExcludeRegions,
    HumanOrthologs,
    MaxSnpsPerGene,
    MaxTests,
    Nearest,
    TraitGenes,
    Window,
)
from digenic_db.cli.options import Format, Output, Release, declare_option, declare_output
from digenic_db.cli.run_log import get_log_path, record_run
from digenic_db.errors import InputError

app = typer.Typer()


@app.command()
def scan(
    bfile: Annotated[list[Path] | None, declare_option("PREFIX", "Genotypes in .bed, .bim and .fam.")] = None,
    pfile: Annotated[list[Path] | None, declare_option("PREFIX", "Genotypes in .pgen, .pvar, .psam.")] = None,
    tfile: Annotated[list[Path] | None, declare_option("PREFIX", "Genotypes in .tped and .tfam.")] = None,
    vcf: Annotated[list[Path] | None, declare_option("FILE", "Genotypes or dosages in VCF or BCF.")] = None,
    bgen: Annotated[list[Path] | None, declare_option("FILE", "Genotypes in BGEN.")] = None,
    sample: Annotated[Path | None, declare_option("FILE", "The .sample file of --bgen.")] = None,
    pheno: Annotated[Path | None, declare_option("FILE", "A table of sample ids and phenotypes.")] = None,
    pheno_name: Annotated[str | None, declare_option("NAME", "Its column to test.")] = None,
    trait: Annotated[str | None, declare_option("KIND", "case-control, quantitative or classes.")] = None,
    case: Annotated[str | None, declare_option("VALUE", "The trait's value that means case.")] = None,
    missing_codes: Annotated[
        list[str] | None, declare_option("VALUE", "A value that means missing, as -999.", "--missing-code")
    ] = None,
    covar: Annotated[Path | None, declare_option("FILE", "Covariates; by default --pheno's table.")] = None,
    covar_names: Annotated[
        list[str] | None, declare_option("NAMES", "Its columns to use, as age,sex.", "--covar-name")
    ] = None,
    categorical: Annotated[list[str] | None, declare_option("NAMES", "Covariates that are classes.")] = None,
    continuous: Annotated[list[str] | None, declare_option("NAMES", "Covariates that are numbers.")] = None,
    test: Annotated[
        str | None, declare_option("NAME", "mixed (the default), boost, logistic, linear or midesp.")
    ] = None,
    kinship: Annotated[Path | None, declare_option("FILE", "Kinship from GCTA, GEMMA or PLINK 2.")] = None,
    by: Annotated[str, declare_option("UNIT", "snp, or gene to collapse a VCF's rare variants.")] = "snp",
    max_af: Annotated[float | None, declare_option("AF", "By gene: the maximum frequency (0.01).")] = None,
    min_damage: Annotated[float | None, declare_option("SCORE", "By gene: the minimum damage (0.4).")] = None,
    prefiltered: Annotated[
        bool, declare_option(None, "By gene: all variants are rare and alter a protein.", "--prefiltered")
    ] = False,
    anchors: Annotated[Path | None, declare_option("FILE", "Test only pairs with a SNP listed here.")] = None,
    pairs: Annotated[Path | None, declare_option("FILE", "Test only these pairs, as in a result.")] = None,
    min_score: Annotated[
        float | None, declare_option("SCORE", "Test only pairs whose genes score this high.")
    ] = None,
    exclude_regions: ExcludeRegions = None,
    max_snps_per_gene: MaxSnpsPerGene = None,
    genes: TraitGenes = None,
    max_tests: MaxTests = None,
    keep: Annotated[float | None, declare_option("PERCENT", "Keep this percentage of the pairs.")] = None,
    top: Annotated[int | None, declare_option("N", "Keep this many. Default: 1,000 and all hits.")] = None,
    max_p: Annotated[float | None, declare_option("P", "Keep the pairs up to this p-value.")] = None,
    qc: Annotated[
        bool, declare_option(None, "--mind .05 --geno .03 --hwe 1e-6 --maf .01 --ld-prune .99", "--qc")
    ] = False,
    mind: Annotated[float | None, declare_option("RATE", "Drop samples with more missing calls.")] = None,
    geno: Annotated[float | None, declare_option("RATE", "Drop SNPs with more missing calls.")] = None,
    hwe: Annotated[float | None, declare_option("P", "Drop SNPs with a lower Hardy-Weinberg p.")] = None,
    maf: Annotated[float | None, declare_option("AF", "Drop SNPs with a rarer minor allele.")] = None,
    ld_prune: Annotated[float | None, declare_option("R2", "Drop SNPs this correlated with another.")] = None,
    all_chromosomes: Annotated[bool, declare_option(None, "Keep X, Y and MT.", "--all-chromosomes")] = False,
    exhaustive: Annotated[bool, declare_option(None, "midesp: test every pair.", "--exhaustive")] = False,
    fdr: Annotated[float | None, declare_option("RATE", "midesp: the filter's FDR. Default: 0.05.")] = None,
    k: Annotated[int | None, declare_option("N", "midesp: neighbours. Default: 30.", "--k", "-k")] = None,
    no_apc: Annotated[bool, declare_option(None, "midesp: do not subtract background.", "--no-apc")] = False,
    apc_partners: Annotated[int | None, declare_option("N", "midesp: partners for the background.")] = None,
    seed: Annotated[int, declare_option("N", "Seeds those partners and the QQ plot's sample.")] = 0,
    build: Annotated[str | None, declare_option("NAME", "Assign genes by GRCh37 or GRCh38 position.")] = None,
    window: Window = 0,
    nearest: Nearest = False,
    gene_map: Annotated[Path | None, declare_option("FILE", "Assign genes by your table instead.")] = None,
    human_orthologs: HumanOrthologs = False,
    findings: Annotated[Path | None, declare_output("Write one row per significant pair of loci.")] = None,
    network: Annotated[Path | None, declare_output("Write the gene network: html, graphml, png...")] = None,
    gene_table: Annotated[Path | None, declare_output("Write its genes' degrees and z-scores.")] = None,
    plot: Annotated[Path | None, declare_output("Draw the QQ plot and the pairs by chromosome.")] = None,
    plot_pairs: Annotated[Path | None, declare_output("Draw the best findings' 3 x 3 tables.")] = None,
    midesp_out: Annotated[Path | None, declare_output("Write MIDESP's own three files too.")] = None,
    threads: Annotated[int | None, declare_option("N", "By default one per core.")] = None,
    scheduler: Annotated[
        str | None, declare_option("ADDRESS", "Run on this dask cluster, sending it the data.")
    ] = None,
    checkpoint: Annotated[
        Path | None, declare_option("DIRECTORY", "Save progress here; by default beside -o.")
    ] = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Test pairs of SNPs or genes for epistasis, best first.

    For genotypes split by chromosome, repeat the option or give a quoted pattern.

    \b
    Example:
      digenic-db scan --bfile study --top 10
    """
    from digenic_db import epistasis

    genotypes = _select_genotype_paths(bfile, pfile, tfile, vcf, bgen)
    outputs = epistasis.ScanOutputs(
        output, format, findings, network, gene_table, plot, plot_pairs, midesp_out
    )
    main_output = next(iter(outputs.list_files()), None)
    input_paths: list[_io.PathLike] = [
        *epistasis.list_genotype_files(genotypes),
        *(epistasis.list_kinship_files(kinship) if kinship else ()),
        *(path for path in (sample, pheno, covar, anchors, pairs, genes, gene_map) if path),
    ]
    has_genes = any((build, gene_map, window, nearest, min_score, max_tests, by.lower() == "gene"))
    outputs.check_paths(input_paths, has_genes, test)
    _io.check_outputs([get_log_path(main_output)], [*input_paths, *outputs.list_files()])
    limits = {"mind": mind, "geno": geno, "hwe": hwe, "maf": maf, "ld_prune": ld_prune}
    quality = epistasis.PAPER_QUALITY if qc else epistasis.Quality()
    with record_run(get_log_path(main_output)) as run_log:
        result = epistasis.scan(
            genotypes,
            sample=sample,
            pheno=pheno,
            pheno_name=pheno_name,
            trait=trait,
            case=case,
            missing_codes=_split_names(missing_codes),
            covar=covar,
            covar_names=_split_names(covar_names),
            categorical=_split_names(categorical),
            continuous=_split_names(continuous),
            quality=replace(quality, **{name: value for name, value in limits.items() if value is not None}),
            all_chromosomes=all_chromosomes,
            test=test,
            kinship=kinship,
            by=by,
            max_af=max_af,
            min_damage=min_damage,
            prefiltered=prefiltered,
            anchors=anchors,
            pairs=pairs,
            min_score=min_score,
            exclude_regions=exclude_regions or (),
            max_snps_per_gene=max_snps_per_gene,
            genes=genes,
            max_tests=max_tests,
            exhaustive=exhaustive,
            fdr=fdr,
            k=k,
            apc=not no_apc,
            apc_partners=apc_partners,
            seed=seed,
            keep=keep,
            top=top,
            max_p=max_p,
            build=build,
            window=window,
            nearest=nearest,
            gene_map=gene_map,
            human_orthologs=human_orthologs,
            db=release,
            threads=threads,
            scheduler=scheduler,
            checkpoint=checkpoint or (Path(f"{main_output}.checkpoint") if main_output else None),
        )
        run_log.attrs = result.pairs.attrs
        outputs.write_result(result)


def _select_genotype_paths(
    bfile: list[Path] | None,
    pfile: list[Path] | None,
    tfile: list[Path] | None,
    vcf: list[Path] | None,
    bgen: list[Path] | None,
) -> list[Path]:
    given = [paths for paths in (bfile, pfile, tfile, vcf, bgen) if paths]
    if len(given) != 1:
        raise InputError("Give the genotypes with one of --bfile, --pfile, --tfile, --vcf and --bgen.")
    # One prefix often has files of several formats, so the option decides.
    suffix = ".pgen" if pfile else ".tped" if tfile else ""
    candidates = [Path(f"{path}{suffix}") for path in given[0]]
    return (
        [
            candidate if any(candidate.parent.glob(candidate.name)) else path
            for candidate, path in zip(candidates, given[0], strict=True)
        ]
        if suffix
        else given[0]
    )


def _split_names(values: list[str] | None) -> list[str]:
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]
