"""Commands that read the scores."""

from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli import options
from digenic_db.cli.options import (
    ExtendedOutput,
    Format,
    Gene,
    Output,
    Release,
    declare_option,
    open_database,
)
from digenic_db.errors import InputError

app = typer.Typer()

MAX_STATEMENT_BYTES = 1 << 24


@app.command("query")
def query_pairs(
    predicate: Annotated[
        str | None,
        typer.Argument(
            help="A SQL condition on gene_a, gene_b, score, reason, link_type, chromosome_a, chromosome_b, "
            'distance and known. By default "score >= 0.5", or every pair with --among or --with.'
        ),
    ] = None,
    among: options.Among = None,
    with_gene: options.WithGene = None,
    without: options.Without = None,
    region: options.Region = None,
    build: options.RegionBuild = "GRCh38",
    disease: options.Disease = None,
    hpo: options.Hpo = None,
    pathway: options.Pathway = None,
    both: options.Both = False,
    limit: options.Limit = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """List the pairs that match a predicate, best first.

    \b
    Example:
      digenic-db query "score >= 0.9" --among genes.txt
    """
    rows = open_database(release).query_rows(
        predicate,
        among=among,
        with_gene=with_gene,
        without=without,
        region=region,
        build=build,
        disease=disease,
        hpo=hpo,
        pathway=pathway,
        both=both,
        limit=limit,
    )
    _io.write(rows, output, format)


@app.command("pair")
def show_pair(
    gene_a: Gene, gene_b: Gene, output: Output = None, format: Format = None, release: Release = None
) -> None:
    """Show the score of one pair, in either order.

    \b
    Example:
      digenic-db pair GJB2 GJB6
    """
    _io.write(open_database(release).pair_rows(gene_a, gene_b), output, format)


@app.command("partners")
def list_partners(
    genes: Annotated[list[str], typer.Argument(help="One or more genes, or files that list them.")],
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many partners for each gene.")] = 20,
    without: options.Without = None,
    region: options.Region = None,
    build: options.RegionBuild = "GRCh38",
    disease: options.Disease = None,
    hpo: options.Hpo = None,
    pathway: options.Pathway = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """List each gene's best partners, with the partner's rank and the reciprocal rank.

    \b
    Example:
      digenic-db partners GJB2 --top 10
    """
    names = [name for argument in genes for name in _io.read_list_argument(argument)]
    rows = open_database(release).partners_rows(
        names, top, without=without, region=region, build=build, disease=disease, hpo=hpo, pathway=pathway
    )
    _io.write(rows, output, format)


@app.command("annotate")
def annotate_pairs(
    file: Annotated[Path, typer.Argument(help="A table with two gene columns: TSV, CSV, Excel or Parquet.")],
    columns: Annotated[
        str | None, declare_option("A,B", "The two gene columns, if they are not evident.")
    ] = None,
    output: ExtendedOutput = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Add a score and a note to each row of your table of pairs.

    \b
    Example:
      digenic-db annotate pairs.csv -o scored.xlsx
    """
    as_text = _io.choose_format(output, format) in ("table", "tsv", "csv")
    table = open_database(release).annotate(
        file, columns=columns.split(",") if columns else None, as_text=as_text
    )
    _io.write(table, output, format)


@app.command("sql")
def run_sql(
    statement: Annotated[
        str | None, typer.Argument(help="One SELECT over scores, partners, genes and your tables.")
    ] = None,
    file: Annotated[Path | None, declare_option("FILE", "Read the statement from here.", "--file")] = None,
    table: Annotated[
        list[str] | None,
        declare_option("NAME=SOURCE", "A file, glob, directory or DATABASE:TABLE of yours. May be repeated."),
    ] = None,
    parameters: Annotated[
        list[str] | None,
        declare_option("NAME=VALUE", "The value of $NAME. May be repeated.", "--param", "--parameter"),
    ] = None,
    memory_limit: Annotated[str | None, declare_option("SIZE", "Spill to disk beyond this, as 4GB.")] = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Run read-only SQL over the scores and your own files.

    \b
    Example:
      digenic-db sql "FROM find_gene_pairs(v, min_score := 0.9)" --table v=cohort.tsv
    """
    if (statement is None) == (file is None):
        raise InputError("Give either a statement or --file.")
    _io.choose_format(output, format)
    rows = open_database(release).sql_rows(
        _io.read_utf8(file, MAX_STATEMENT_BYTES).decode() if file else str(statement),
        _parse_assignments(table, "--table NAME=SOURCE"),
        parameters=_parse_assignments(parameters, "--param NAME=VALUE"),
        memory_limit=memory_limit,
    )
    _io.write(rows, output, format)


@app.command("genes")
def resolve_genes(
    file: Annotated[Path, typer.Argument(help="A list of gene names.")],
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Check a list of gene names, and give each its approved symbol.

    \b
    Example:
      digenic-db genes genes.txt
    """
    from digenic_db._query import list_resolutions

    _io.write(list_resolutions(open_database(release), file), output, format)


def _parse_assignments(assignments: list[str] | None, usage: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for assignment in assignments or []:
        name, _, value = assignment.partition("=")
        if not value or name in values:
            raise InputError(f"Give each name once, as {usage}, got {assignment!r}.")
        values[name] = value
    return values
