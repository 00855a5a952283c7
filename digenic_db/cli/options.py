"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from digenic_db.cli.command import ExtendedOutputPath, OutputPath
from digenic_db.errors import InputError

if TYPE_CHECKING:
    from digenic_db.database import Database


def declare_option(metavar: str | None, help: str, *names: str) -> Any:
    """An option that is named after its parameter, unless `names` are given."""
    return typer.Option(*names, metavar=metavar, help=help)


def declare_output(help: str, *names: str, metavar: str = "FILE") -> Any:
    """An option that names a file to write. The file is checked before the work starts."""
    return typer.Option(*names, metavar=metavar, help=help, parser=OutputPath)


def open_database(release: str | None) -> Database:
    """Open a release. The import is deferred so that `--help` does not load DuckDB."""
    from digenic_db.database import Database

    return Database(release)


def _inherit_release(context: typer.Context, release: str | None) -> str | None:
    """Fall back to the `--release` that precedes the command name."""
    global_release = context.find_root().params.get("release")
    if release and global_release and release != global_release:
        raise InputError("--release takes one value, but was given 2 times.")
    return release or global_release


RELEASE_HELP = "The release to use, by directory or installed name."
OUTPUT_HELP = "Write here; the suffix sets the format."
Output = Annotated[Path | None, declare_output(OUTPUT_HELP, "--output", "-o")]
ExtendedOutput = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help=OUTPUT_HELP, parser=ExtendedOutputPath)
]
ModelOutput = Annotated[Path, declare_output("Write the model here.", "--output", "-o", metavar="MODEL")]
Format = Annotated[
    str | None, declare_option("FORMAT", "table, tsv, csv, json, parquet or xlsx.", "--format")
]
Release = Annotated[
    str | None, typer.Option("--release", metavar="PATH", help=RELEASE_HELP, callback=_inherit_release)
]
Threshold = Annotated[float, declare_option("SCORE", "The minimum score that counts.")]
Gene = Annotated[
    str, typer.Argument(help="A symbol, previous symbol or alias, or an HGNC, Ensembl or Entrez id.")
]

Among = Annotated[
    str | None,
    declare_option(
        "GENES", "Only pairs among these genes: a file, a list such as GJB2,GJB6, or - for stdin."
    ),
]
WithGene = Annotated[str | None, declare_option("GENE", "Only this gene's pairs.", "--with")]
Without = Annotated[
    str | None, declare_option("GENES", "Leave out these genes: a file or a list such as TTN,IL6.")
]
Limit = Annotated[int | None, typer.Option(min=0, metavar="N", help="At most this many pairs.")]
Region = Annotated[
    list[str] | None,
    declare_option("REGION", "Genes in a region, as chr13:20000000-21000000. May be repeated.", "--region"),
]
RegionBuild = Annotated[str, declare_option("NAME", "The build of --region: GRCh37 or GRCh38.")]
Disease = Annotated[
    list[str] | None, declare_option("TERM", "Genes of a disease, by name or id. May be repeated.")
]
Hpo = Annotated[
    list[str] | None, declare_option("TERM", "Genes of an HPO term, by name or id. May be repeated.")
]
Pathway = Annotated[
    list[str] | None, declare_option("TERM", "Genes of a pathway, by name or id. May be repeated.")
]
Both = Annotated[
    bool, declare_option(None, "Both genes of a pair must be among those, not just one.", "--both")
]
