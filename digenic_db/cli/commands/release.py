"""Commands that move scores about: exports and releases."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli import options
from digenic_db.cli.options import Format, Output, Release, declare_option, declare_output, open_database
from digenic_db.cli.release_build import build_release

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
log = logging.getLogger(__name__)

ReleaseName = Annotated[
    str | None, typer.Argument(help="A directory or installed name. By default the one in use.")
]
InstalledName = Annotated[str, typer.Argument(help="The name that `release list` shows.")]


@app.command("export")
def export_pairs(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Write here.")],
    predicate: Annotated[str | None, typer.Argument(help="A SQL condition, as for query.")] = None,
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
    format: Annotated[
        str | None,
        declare_option(
            "FORMAT",
            "parquet, tsv, csv, json, xlsx, sqlite, duckdb, diep, or partitioned for a directory of Parquet "
            "files by gene. By default the suffix decides.",
            "--format",
        ),
    ] = None,
    release: Release = None,
) -> None:
    """Export a selection of pairs, by default those from 0.5, to a file that stands alone.

    \b
    Example:
      digenic-db export "score >= 0.9" --among genes.txt -o pairs.sqlite
    """
    open_database(release).export(
        output,
        predicate,
        format=format,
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


@group.callback()
def describe_group() -> None:
    """Pack, install, choose, check and compare releases.

    \b
    Example:
      digenic-db release list
    """


@group.command("pack")
def pack_release(
    output: Annotated[Path, declare_output("A .tar, .tar.gz or .zip.", "--output", "-o")],
    name: ReleaseName = None,
    release: Release = None,
) -> None:
    """Write a release as one file, and print its SHA-256.

    \b
    Example:
      digenic-db release pack -o scores.tar
    """
    from digenic_db.releases import pack

    print(f"{pack(output, name or release)}  {output}")


@group.command("install")
def install_release(
    source: Annotated[str, typer.Argument(help="A packed release, its http(s) address, or a directory.")],
    name: Annotated[str | None, declare_option("NAME", "Install under this name.", "--name")] = None,
    sha256: Annotated[str | None, declare_option("HEX", "The packed file's checksum.")] = None,
) -> None:
    """Check a release and install it in the data directory.

    \b
    Example:
      digenic-db release pack -o scores.tar
      digenic-db release install scores.tar --name lab
    """
    from digenic_db.releases import install

    _log_installation(install(source, name=name, sha256=sha256))


@group.command("import")
def import_release(
    source: Annotated[Path, typer.Argument(help="DIEP's NAME.d or NAME.b, or their common NAME.")],
    name: Annotated[str, declare_option("NAME", "Install under this name.", "--name")] = "diep",
    scores_by: Annotated[str, declare_option("WHO", "Whose scores these are.")] = "DIEP",
    release: Release = None,
) -> None:
    """Install scores in DIEP's format as a release, labelled as theirs.

    \b
    Example:
      digenic-db export --among genes.txt --format diep -o panel
      digenic-db release import panel --name panel
    """
    from digenic_db.releases import import_diep

    _log_installation(import_diep(source, name=name, scores_by=scores_by, release=release))


@group.command("list")
def list_all_releases(output: Output = None, format: Format = None) -> None:
    """List the bundled and installed releases.

    \b
    Example:
      digenic-db release list
    """
    from digenic_db.releases import list_releases

    _io.write(list_releases(), output, format)
    _warn_if_overridden()


@group.command("use")
def use_release(name: InstalledName) -> None:
    """Choose the default release.

    \b
    Example:
      digenic-db release use bundled
    """
    from digenic_db.releases import use

    use(name)
    log.info("%s is the default release.", name)
    _warn_if_overridden()


@group.command("verify")
def verify_release(name: ReleaseName = None, release: Release = None) -> None:
    """Check every file of a release against its checksum.

    \b
    Example:
      digenic-db release verify
    """
    from digenic_db.releases import verify

    verified = verify(name or release)
    print(f"{verified.name}: all {len(verified.manifest['files'])} files match their checksums.")


@group.command("diff")
def diff_releases(
    old: Annotated[str, typer.Argument(help="A directory or installed name.")],
    new: Annotated[str, typer.Argument(help="A directory or installed name.")],
    threshold: Annotated[float, declare_option("SCORE", "The score to cross.")] = 0.5,
    output: Output = None,
    format: Format = None,
) -> None:
    """List the pairs that crossed a threshold between two releases.

    \b
    Example:
      digenic-db release diff bundled bundled --threshold 0.9
    """
    from digenic_db._io import choose_format
    from digenic_db.releases import diff

    choose_format(output, format)
    changes = diff(old, new, threshold=threshold)
    _io.write(changes, output, format)
    counts = [f"{count:,} {change}" for change, count in changes["change"].value_counts().items()]
    log.info("Pairs across %g: %s.", threshold, ", ".join(counts) or "none")


@group.command("remove")
def remove_release(name: InstalledName) -> None:
    """Delete an installed release.

    \b
    Example:
      digenic-db release pack -o scores.tar
      digenic-db release install scores.tar --name spare
      digenic-db release remove spare
    """
    from digenic_db.releases import remove

    remove(name)
    log.info("Removed %s.", name)


def _log_installation(name: str) -> None:
    log.info("Installed %s. Query it with --release %s, or run: digenic-db release use %s", name, name, name)


def _warn_if_overridden() -> None:
    if release := os.environ.get("DIGENIC_DB_RELEASE"):
        log.warning("DIGENIC_DB_RELEASE is set to %s, which comes before the default.", release)


group.command("build")(build_release)
app.add_typer(group, name="release")
