"""Commands for the reference data."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli.options import Format, Output, declare_option, declare_output

app = typer.Typer()
group = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Install, list and pack the reference data that raw VCFs and biological filters need.",
)
app.add_typer(group, name="data")
log = logging.getLogger(__name__)


@group.command("install")
def install_data(
    archive: Annotated[
        str | None, typer.Argument(help="A file from `data pack`, or its address, to install instead.")
    ] = None,
    directories: Annotated[
        list[Path] | None,
        declare_option("DIR", "Take the files from here, and download nothing. May be repeated.", "--from"),
    ] = None,
    only: Annotated[
        list[str] | None, declare_option("NAME", "Only this dataset or kind of dataset. May be repeated.")
    ] = None,
    sha256: Annotated[str | None, declare_option("HEX", "The archive's checksum.", "--sha256")] = None,
) -> None:
    """Fetch and index the reference data.

    \b
    Example:
      digenic-db data install
    """
    from digenic_db import data

    names = data.install(archive, directories=directories or (), only=only or (), sha256=sha256)
    log.info("Installed %d datasets. `digenic-db data list` describes them.", len(names))


@group.command("add")
def add_data(
    frequencies: Annotated[
        Path | None, declare_option("FILE", "A sites VCF or a table of frequencies.")
    ] = None,
    classifications: Annotated[Path | None, declare_option("FILE", "A table of classified variants.")] = None,
    name: Annotated[str | None, declare_option("NAME", "The dataset's name.", "--name")] = None,
    build: Annotated[
        str | None, declare_option("NAME", "GRCh37 or GRCh38, if the file does not show it.")
    ] = None,
) -> None:
    """Add your lab's own frequencies or classifications.

    \b
    Example:
      digenic-db data add --frequencies lab_frequencies.tsv --build GRCh38
    """
    from digenic_db import data

    name = data.add(frequencies=frequencies, classifications=classifications, name=name, build=build)
    log.info("Installed %s.", name)


@group.command("list")
def list_data(output: Output = None, format: Format = None) -> None:
    """List each dataset's version, age and licence, and those that are absent.

    \b
    Example:
      digenic-db data list
    """
    from digenic_db import data

    table = data.list_data()
    if _io.choose_format(output, format) == "table":
        table = table[["name", "status", "version", "age_days", "licence"]]
    _io.write(table, output, format)


@group.command("pack")
def pack_data(output: Annotated[Path, declare_output("A .tar, .tar.gz or .zip.", "--output", "-o")]) -> None:
    """Write the reference data as one file, for a machine without a network, and print its SHA-256.

    \b
    Example:
      digenic-db data pack -o reference.tar
    """
    from digenic_db import data

    print(f"{data.pack(output)}  {output}")


@group.command("verify")
def verify_data() -> None:
    """Check every installed file against its checksum.

    \b
    Example:
      digenic-db data verify
    """
    from digenic_db import data

    print(f"All {data.verify()} files match their checksums.")


@group.command("remove")
def remove_data(name: Annotated[str, typer.Argument(help="The name that `data list` shows.")]) -> None:
    """Delete a dataset.

    \b
    Example:
      digenic-db data remove validity
    """
    from digenic_db import data

    data.remove(name)
    log.info("Removed %s.", name)
