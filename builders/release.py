"""The whole build, from sources to a full release, and the bundled release that derives from it."""

import json
import logging
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from digenic_db._io import compute_sha256, stage_directory
from digenic_db._storage import (
    CONTRIBUTIONS_FILE,
    EVIDENCE_FILE,
    GENE_NAMES_FILE,
    GENES_FILE,
    HIGH_SCORES_FILE,
    MANIFEST_FILE,
    MODEL_FILE,
    Release,
    write_manifest,
)
from digenic_db._version import __version__
from digenic_db.errors import ReleaseError

from . import cache
from .errors import BuildError
from .evidence import build_evidence, open_evidence
from .load import LOADERS
from .load.labels import TEST_SETS
from .score_stage import MANIFEST_ENTRIES_FILE, TRAINING_PAIRS_FILE, write_score_files
from .sources import locate_sources
from .tables import load_tables
from .training import Pair

log = logging.getLogger(__name__)

RELEASE_ENTRIES = {
    MANIFEST_FILE,
    GENES_FILE,
    GENE_NAMES_FILE,
    MODEL_FILE,
    EVIDENCE_FILE,
    CONTRIBUTIONS_FILE,
    "scores",
}


@dataclass(frozen=True)
class BuildPlan:
    """The inputs of a build."""

    source_directories: Sequence[Path]  # If empty, the official files are downloaded.
    cache_directory: Path
    model: str = "ensemble"
    genes: Sequence[str] | None = None  # Score only the pairs among these.
    excluded_pairs: Sequence[Pair] = ()  # Excluded from training besides the test sets, for cross-validation.


def prepare_evidence(plan: BuildPlan) -> tuple[Path, dict[str, Any]]:
    """Fetch and load the sources. Return the evidence database, and the manifest's entry for each source."""
    log.info("Checking and loading the sources")
    tables = load_tables(locate_sources(plan.source_directories), plan.cache_directory)
    if not tables.keys() >= set(TEST_SETS):
        log.warning(
            "DIEP's test sets are not among the sources, so their pairs may be trained on, "
            "and this release cannot be evaluated."
        )
    if "mouse_genotypes" not in tables:
        log.warning(
            "MGI_PhenoGenoMP.rpt is not among the sources, so explain will not show mouse double mutants."
        )
    descriptions = {
        name: table.description for name, table in tables.items() if not LOADERS[name].source_name
    }
    log.info("Preparing the features")
    return build_evidence(tables, plan.cache_directory), descriptions


def write_release(plan: BuildPlan, output_directory: Path) -> Release:
    """Write a full release to `output_directory`, atomically."""
    _check_replaceable(output_directory, [plan.cache_directory, *plan.source_directories])
    evidence_path, source_descriptions = prepare_evidence(plan)

    def build_scores(directory: Path) -> None:
        write_score_files(evidence_path, directory, plan.model, plan.genes, plan.excluded_pairs)

    key = cache.compute_key(evidence_path.parent.name, plan.model, plan.genes, sorted(plan.excluded_pairs))
    scores_directory = cache.run_stage(plan.cache_directory, f"scores/{plan.model}", key, build_scores)
    build_key = cache.compute_key(key, source_descriptions)
    if is_release_up_to_date(output_directory, build_key):
        log.info("%s is up to date.", output_directory)
        return Release.read(output_directory)
    with stage_directory(output_directory) as directory:
        ignore = shutil.ignore_patterns(MANIFEST_ENTRIES_FILE, TRAINING_PAIRS_FILE)
        shutil.copytree(scores_directory, directory, dirs_exist_ok=True, ignore=ignore)
        shutil.copyfile(evidence_path, directory / EVIDENCE_FILE)
        with open_evidence(directory / EVIDENCE_FILE, read_only=False) as connection:
            connection.read_parquet(str(scores_directory / TRAINING_PAIRS_FILE)).create("training_pairs")
        write_manifest(
            directory,
            f"{plan.model}-{compute_sha256(directory / HIGH_SCORES_FILE)[:8]}",
            build=build_key,
            software=__version__,
            **json.loads((scores_directory / MANIFEST_ENTRIES_FILE).read_text()),
            sources=source_descriptions,
        )
    return Release.read(output_directory)


def write_bundled_release(
    full_directory: Path, output_directory: Path, metrics: dict[str, Any] | None = None
) -> None:
    """Copy a full release without its evidence database, which holds third-party data."""
    release = Release.read(full_directory)
    _check_replaceable(output_directory, [release.path])
    entries = {key: value for key, value in release.manifest.items() if key not in ("files", "name")}
    if metrics:
        entries["metrics"] = metrics
    with stage_directory(output_directory) as directory:
        shutil.copytree(
            release.path, directory, dirs_exist_ok=True, ignore=shutil.ignore_patterns(EVIDENCE_FILE)
        )
        write_manifest(directory, release.name, **entries)
    byte_count = sum(path.stat().st_size for path in output_directory.rglob("*") if path.is_file())
    log.info("Wrote %s: %.1f MB.", output_directory, byte_count / 1e6)


def is_release_up_to_date(directory: Path, build_key: str) -> bool:
    """Return whether `directory` holds an intact full release that was built with `build_key`."""
    try:
        release = Release.read(directory)
    except ReleaseError:
        return False
    if not release.is_full or release.manifest.get("build") != build_key:
        return False
    return all(
        compute_sha256(directory / name) == file["sha256"] for name, file in release.manifest["files"].items()
    )


def _check_replaceable(directory: Path, input_directories: Iterable[Path]) -> None:
    """Raise `BuildError` unless `directory` is absent, empty or a release, and holds no input."""
    for input_directory in input_directories:
        if input_directory.resolve().is_relative_to(directory.resolve()):
            raise BuildError(
                f"The output directory {directory} holds {input_directory}, which the build reads."
            )
    if not directory.exists():
        return
    if directory.is_dir():
        names = {path.name for path in directory.iterdir()} - {".DS_Store"}
        if not names or (MANIFEST_FILE in names and names <= RELEASE_ENTRIES):
            return
    raise BuildError(
        f"{directory} is neither empty nor a release, so it is not replaced. Name another directory."
    )
