"""DIEP's pair of files.

`NAME.d` is one line of tab-separated genes. `NAME.b` is the strict upper triangle of their scores, by rows,
as big-endian uint16 of score x 10,000, with no header.
"""

from collections import Counter
from pathlib import Path

import numpy as np

from digenic_db._io import PathLike, open_text, require_file, stage_file, track_progress
from digenic_db._query import GeneList, ReleaseReader
from digenic_db._storage import SCORE_SCALE, TILE_GENES
from digenic_db.errors import InputError

SCORE_DTYPE = np.dtype(">u2")
MAX_GENES = 30_000


def get_diep_paths(name: PathLike) -> tuple[Path, Path]:
    """The gene file and the score file, given either one or their common stem."""
    stem = Path(name).with_suffix("") if Path(name).suffix in (".d", ".b") else name
    return Path(f"{stem}.d"), Path(f"{stem}.b")


def write_diep(db: ReleaseReader, name: PathLike, among: GeneList | None = None) -> None:
    """Write every pair of the genes (by default, of all genes), which are listed in alphabetical order."""
    gene_count = db.release.gene_count
    ids = np.arange(gene_count) if among is None else np.sort(db.get_gene_ids(db.resolve_list(among)))
    gene_path, score_path = get_diep_paths(name)
    with stage_file(gene_path) as staged_genes, stage_file(score_path) as staged_scores:
        staged_genes.write_bytes("\t".join(db.genes["symbol"].iloc[ids]).encode() + b"\n")
        with staged_scores.open("wb") as stream, track_progress("Exporting", gene_count) as advance:
            for start in range(0, gene_count, TILE_GENES):
                ids_a, ids_b, scores = db.select_stored_pairs(
                    f"id_a BETWEEN {start} AND {start + TILE_GENES - 1}"
                )
                block = np.zeros((TILE_GENES, gene_count), SCORE_DTYPE)
                block[ids_a - start, ids_b] = np.rint(scores * SCORE_SCALE)
                for index in np.flatnonzero(ids // TILE_GENES == start // TILE_GENES):
                    stream.write(block[ids[index] - start].take(ids[index + 1 :]).tobytes())
                advance(TILE_GENES)


def read_diep_genes(name: PathLike) -> list[str]:
    """The genes, after checking that the score file is the right size for them."""
    gene_path, score_path = get_diep_paths(name)
    with open_text(gene_path) as stream:
        genes = stream.read(100 * MAX_GENES).split()
    if not 2 <= len(genes) <= MAX_GENES:
        raise InputError(f"{gene_path} must list from 2 to {MAX_GENES:,} genes, separated by tabs.")
    if duplicates := [gene for gene, count in Counter(map(str.upper, genes)).items() if count > 1]:
        raise InputError(f"{gene_path} lists {duplicates[0]} more than once.")
    actual_size = require_file(score_path).stat().st_size
    expected_size = len(genes) * (len(genes) - 1)
    if actual_size != expected_size:
        raise InputError(
            f"{score_path} has {actual_size:,} bytes, but the {len(genes):,} genes of {gene_path.name} need "
            f"{expected_size:,}. It is cut off, or the two files do not belong together."
        )
    return genes


def read_diep_scores(name: PathLike, gene_ids: np.ndarray) -> np.ndarray:
    """The symmetric matrix of scaled scores, with the file's gene `i` in row `gene_ids[i]`."""
    _, score_path = get_diep_paths(name)
    gene_count = len(gene_ids)
    scores = np.zeros((gene_count, gene_count), np.uint16)
    with score_path.open("rb") as stream:
        for index, gene_id in enumerate(gene_ids):
            scores[gene_id, gene_ids[index + 1 :]] = np.fromfile(stream, SCORE_DTYPE, gene_count - index - 1)
    if scores.max() > SCORE_SCALE:
        raise InputError(f"{score_path} holds scores above 1: it is damaged, or is not big-endian.")
    _add_transpose(scores)
    return scores


def _add_transpose(matrix: np.ndarray) -> None:
    """In place, a tile at a time, so that the matrix is never held twice."""
    for row_start in range(0, len(matrix), TILE_GENES):
        rows = slice(row_start, row_start + TILE_GENES)
        for column_start in range(row_start, len(matrix), TILE_GENES):
            columns = slice(column_start, column_start + TILE_GENES)
            matrix[rows, columns] += matrix[columns, rows].T.copy()
            matrix[columns, rows] = matrix[rows, columns].T.copy()
