"""Making a release from scores in DIEP's format."""

import logging
from collections import Counter

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, format_truncated_list
from digenic_db._query import ReleaseReader
from digenic_db._storage import (
    GENE_NAMES_FILE,
    Release,
    list_installed_releases,
    open_workspace,
    write_genes,
    write_manifest,
    write_scores,
)
from digenic_db.errors import ReleaseError
from digenic_db.releases.diep import read_diep_genes, read_diep_scores
from digenic_db.releases.store import check_release_name, commit_release

log = logging.getLogger(__name__)


def import_diep(
    source: PathLike, *, name: str = "diep", scores_by: str = "DIEP", release: PathLike | None = None
) -> str:
    """Install the scores in `source`.d and `source`.b as a release, unchanged, and return its name.

    `scores_by` says whose they are. `release` supplies the genes' current symbols, ids and positions; a
    gene that it does not know keeps the file's name for it.
    """
    check_release_name(name)
    if name in list_installed_releases():
        raise ReleaseError(f"A release is already installed as {name}. Remove it, or give another `name`.")
    db = ReleaseReader(release)
    symbols = _update_symbols(db, read_diep_genes(source))
    genes = pd.DataFrame({"symbol": sorted(symbols)}).merge(db.genes.convert_dtypes(), how="left")
    scores = read_diep_scores(source, np.argsort(np.argsort(symbols)))
    log.info("Writing the scores of %s genes.", f"{len(symbols):,}")
    with open_workspace() as workspace:
        directory = workspace / "release"
        directory.mkdir()
        write_scores(directory, scores)
        write_genes(directory, genes, _build_gene_names(db, genes["symbol"]), scores)
        write_manifest(directory, name, scores_by=scores_by)
        return commit_release(Release.read(directory), name, workspace)


def _update_symbols(db: ReleaseReader, names: list[str]) -> list[str]:
    """Each name's approved symbol, unless it has none or two names would then be one gene."""
    resolutions = db.resolve_all(names)
    name_counts = Counter(resolution.gene for resolution in resolutions.values())
    symbol_by_name = {
        name: resolution.gene
        for name, resolution in resolutions.items()
        if resolution.gene and (name_counts[resolution.gene] == 1 or resolution.kind == "symbol")
    }
    if renamed := [f"{name} to {symbol}" for name, symbol in symbol_by_name.items() if name != symbol]:
        log.info("Renamed %d genes: %s.", len(renamed), format_truncated_list(renamed, 5))
    if unmatched := [name for name in names if name not in symbol_by_name]:
        log.warning(
            "%d genes match no current gene and keep their names: %s.",
            len(unmatched),
            format_truncated_list(unmatched, 5),
        )
    return [symbol_by_name.get(name, name) for name in names]


def _build_gene_names(db: ReleaseReader, symbols: pd.Series) -> pd.DataFrame:
    """The names of `db`, with the genes that are not among `symbols` marked as unscored."""
    names = pd.read_parquet(db.release.path / GENE_NAMES_FILE)
    is_unscored = names["gene"].notna() & ~names["gene"].isin(symbols)
    names = names.assign(
        detail=names["detail"].mask(is_unscored, names["gene"]),
        kind=names["kind"].mask(is_unscored, "unscored"),
        gene=names["gene"].mask(is_unscored),
    )
    symbol_rows = pd.DataFrame({"key": symbols.str.upper(), "gene": symbols, "kind": "symbol"})
    return pd.concat([symbol_rows, names]).drop_duplicates("key").sort_values("key")
