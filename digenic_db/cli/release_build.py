"""The `release build` command, which `commands/release.py` registers."""

from pathlib import Path
from typing import Annotated

from digenic_db.cli.options import declare_option


def build_release(
    directories: Annotated[
        list[Path] | None,
        declare_option("DIR", "Take the sources from here, and download nothing. May be repeated.", "--from"),
    ] = None,
    name: Annotated[str | None, declare_option("NAME", "Install it under this name.", "--name")] = None,
    use: Annotated[bool, declare_option(None, "Make it the default release.")] = True,
    output: Annotated[
        Path | None, declare_option("DIR", "Write it here instead of installing it.", "--output", "-o")
    ] = None,
    model: Annotated[str, declare_option("NAME", "ensemble, diep or digepred.")] = "ensemble",
    genes: Annotated[Path | None, declare_option("FILE", "Score only the pairs among these genes.")] = None,
    cache: Annotated[Path | None, declare_option("DIR", "Keep downloads and completed stages here.")] = None,
) -> None:
    """Build and install a full release, with the evidence by name.

    It takes a few minutes and 4 GB of memory. `explain` then names what two genes share.

    \b
    Example:
      digenic-db release build --from sources
    """
    from digenic_db._builders import installation

    installation.build_release(
        directories or (), name=name, output=output, model=model, genes=genes, cache=cache, use=use
    )
