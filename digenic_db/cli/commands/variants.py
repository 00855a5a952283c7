"""The `variants` command."""

from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli.options import Format, Output, Release, declare_option, open_database

app = typer.Typer()


@app.command("variants")
def list_variants(
    file: Annotated[Path, typer.Argument(help="A VCF or BCF file, or a table with chrom, pos, ref and alt.")],
    build: Annotated[
        str | None, declare_option("NAME", "GRCh37 or GRCh38, if neither the header nor the sites show it.")
    ] = None,
    fasta: Annotated[
        Path | None, declare_option("FILE", "Take the coding sequence from this genome.")
    ] = None,
    carriers: Annotated[
        bool, typer.Option("--carriers", help="Give a row for each sample that carries an allele.")
    ] = False,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """List a file's coding variants with gene, consequence, HGVS names, frequency and ClinVar, unfiltered.

    \b
    Example:
      export DIGENIC_DB_HOME=toy_home
      digenic-db data install --from toy_reference
      digenic-db variants raw.vcf
    """
    from digenic_db._variants import stream_variants

    _io.choose_format(output, format)
    table = stream_variants(open_database(release), file, build=build, fasta=fasta, carriers=carriers)
    _io.write(table, output, format)
