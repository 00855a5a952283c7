"""The published digenic pairs, as in a full release's `known_pairs`."""

import tempfile
from dataclasses import replace
from pathlib import Path

from digenic_db._io import quote_literal
from digenic_db._storage import GENE_NAMES_FILE

from ..load import LOADERS, load_source
from ..sources import Source, get_source_file
from ..tables import create_known_pairs, open_build_connection
from .dataset import Dataset, IndexRequest, IndexSummary

SOURCES = (
    *map(get_source_file, ("olida_combinations", "olida_genes", "olida_references", "dida")),
    replace(get_source_file("test_manual"), is_required=False),
)


def write_known_pairs_index(request: IndexRequest) -> IndexSummary:
    paths = {name: matches[0] for name, matches in request.files.items() if matches}
    with open_build_connection() as connection, tempfile.TemporaryDirectory() as directory:
        connection.read_parquet(str(request.db.release.path / GENE_NAMES_FILE)).create("gene_names")
        for name, path in paths.items():
            table_path = Path(directory) / f"{name}.parquet"
            load_source(connection, LOADERS[name], Source(name, path, min_rows=1), table_path)
            connection.read_parquet(str(table_path)).create(name)
        create_known_pairs(connection, paths)
        output_path = request.output_directory / "known_pairs.parquet"
        [(row_count,)] = connection.execute(f"COPY known_pairs TO {quote_literal(output_path)}").fetchall()
    return IndexSummary(row_count)


DATASETS = (
    Dataset("known_pairs", "known_pairs", "Published digenic pairs", SOURCES, write_known_pairs_index),
)
