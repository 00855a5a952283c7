"""The public entry point: builds a full release and installs it."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from digenic_db import releases
from digenic_db._io import PathLike, expand_path, read_list
from digenic_db._storage import get_data_directory, list_installed_releases
from digenic_db.errors import import_optional
from digenic_db.releases.store import check_release_name

from .errors import BuildError
from .models import MODELS

if TYPE_CHECKING:
    from .release import BuildPlan

log = logging.getLogger(__name__)


def build_release(
    directories: PathLike | Iterable[PathLike] = (),
    *,
    name: str | None = None,
    output: PathLike | None = None,
    model: str = "ensemble",
    genes: PathLike | Iterable[str] | None = None,
    cache: PathLike | None = None,
    use: bool = True,
) -> Path:
    """Build a full release from the source databases, install it, and return its directory.

    Parameters
    ----------
    directories
        Directories that hold the source files. By default the publishers' files are downloaded.
    name
        The name to install it under. By default `full-` and a digest of the build's inputs.
    output
        Write the release to this directory instead of installing it.
    model
        `ensemble`, or a paper's model: `diep` or `digepred`.
    genes
        Genes, or a file of them: score only the pairs among these.
    cache
        The directory for downloads and completed stages. By default `cache/build` in the data directory.
    use
        Make the installed release the default, if it scores every gene with the `ensemble` model.
    """
    for module in ("lightgbm", "numba", "sklearn"):
        import_optional(module, extra="build")
    from .release import BuildPlan, write_release

    if model not in MODELS:
        raise BuildError(f"`model` must be one of {', '.join(MODELS)}, got {model!r}.")
    if name is not None:
        check_release_name(name)
        if output is not None:
            raise BuildError(
                "`name` names an installed release, and `output` installs none. Give one of them."
            )
    directories = [directories] if isinstance(directories, str | Path) else directories
    plan = BuildPlan(
        source_directories=[expand_path(directory) for directory in directories],  # type: ignore[union-attr]
        cache_directory=get_data_directory() / "cache" / "build" if cache is None else expand_path(cache),
        model=model,
        genes=None if genes is None else read_list(genes),
    )
    if output is not None:
        release = write_release(plan, expand_path(output))
        log.info("Release %s is in %s.", release.name, release.path)
        return release.path
    name = _install_release(plan, name)
    if use and model == "ensemble" and genes is None:
        releases.use(name)
        log.info("Installed %s, which is now the default. To go back: digenic-db release use bundled", name)
    else:
        log.info("Installed %s. To make it the default: digenic-db release use %s", name, name)
    return list_installed_releases()[name]


def _install_release(plan: BuildPlan, name: str | None) -> str:
    from .release import is_release_up_to_date, write_release

    plan.cache_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=plan.cache_directory) as directory:
        release = write_release(plan, Path(directory) / "release")
        build_key = release.manifest["build"]
        name = name or f"full-{build_key[:8]}"
        installed_path = list_installed_releases().get(name)
        if installed_path and is_release_up_to_date(installed_path, build_key):
            return name
        return releases.install(release.path, name=name)
