"""The `prefilter` command, and the options that `scan` shares with it."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli.options import (
    Both,
    Disease,
    Format,
    Hpo,
    Output,
    Pathway,
    Release,
    Threshold,
    declare_option,
    open_database,
)
from digenic_db.cli.run_log import get_log_path, record_run

app = typer.Typer()
log = logging.getLogger(__name__)

Window = Annotated[int, declare_option("BASES", "Extend each gene by this much on both sides.")]
Nearest = Annotated[bool, declare_option(None, "Assign SNPs outside genes to the nearest gene.", "--nearest")]
HumanOrthologs = Annotated[
    bool, declare_option(None, "Score the map's mouse symbols as the human genes.", "--human-orthologs")
]
ExcludeRegions = Annotated[
    list[str] | None,
    declare_option("REGION", "Drop SNPs in MHC, xMHC, CHROM:START-END or a BED file.", "--exclude-region"),
]
MaxSnpsPerGene = Annotated[
    int | None, declare_option("N", "Keep at most this many evenly spaced SNPs per gene.")
]
TraitGenes = Annotated[
    str | None, declare_option("GENES", "Keep only gene pairs that include a listed gene.")
]
MaxTests = Annotated[
    int | None, declare_option("N", "Keep the best gene pairs that fit this many SNP pairs.")
]


@app.command()
def prefilter(
    file: Annotated[Path, typer.Argument(help="The SNPs: a .bim, .map, .pvar, VCF or BCF file.")],
    threshold: Threshold = 0.5,
    build: Annotated[
        str | None, declare_option("NAME", "GRCh37 or GRCh38, unless the file's header proves it.")
    ] = None,
    window: Window = 0,
    nearest: Nearest = False,
    gene_map: Annotated[
        Path | None, declare_option("FILE", "Your own table of SNP and gene.", "--map")
    ] = None,
    human_orthologs: HumanOrthologs = False,
    exclude_regions: ExcludeRegions = None,
    max_snps_per_gene: MaxSnpsPerGene = None,
    genes: TraitGenes = None,
    disease: Disease = None,
    hpo: Hpo = None,
    pathway: Pathway = None,
    both: Both = False,
    max_tests: MaxTests = None,
    snp_pairs: Annotated[bool, typer.Option("--snp-pairs", help="Write SNP pairs, not gene pairs.")] = False,
    plink: Annotated[
        Path | None, declare_option("DIRECTORY", "Also write a script that tests them in PLINK 1.9.")
    ] = None,
    alpha: Annotated[float, declare_option("P", "The error rate for the Bonferroni threshold.")] = 0.05,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """List the gene or SNP pairs worth testing for epistasis.

    \b
    Example:
      digenic-db prefilter array.bim --build GRCh38 --threshold 0.9
    """
    from digenic_db.prefilter import find_snp_file, prefilter, write_plink_sets

    log_path = get_log_path(output) or (plink / "prefilter.log" if plink else None)
    input_paths = filter(None, (find_snp_file(file), gene_map, genes, *(exclude_regions or ())))
    _io.check_outputs([output, get_log_path(output)], input_paths)
    _io.choose_format(output, format)
    with record_run(log_path) as run_log:
        selected = prefilter(
            open_database(release),
            file,
            threshold=threshold,
            build=build,
            window=window,
            nearest=nearest,
            gene_map=gene_map,
            human_orthologs=human_orthologs,
            exclude_regions=exclude_regions or (),
            max_snps_per_gene=max_snps_per_gene,
            genes=genes,
            disease=disease,
            hpo=hpo,
            pathway=pathway,
            both=both,
            max_tests=max_tests,
        )
        run_log.attrs = selected.attrs
        log.info("%s", selected.summary(alpha))
        if plink:
            write_plink_sets(selected, plink)
        _io.write(selected.snp_pairs() if snp_pairs else selected.gene_pairs(), output, format)
