"""Pairs as a Hive-partitioned Parquet dataset, with one directory for each gene."""

import json
from collections.abc import Mapping
from itertools import pairwise
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from digenic_db._io import (
    BATCH_ROWS,
    PROVENANCE_KEY,
    PathLike,
    expand_path,
    open_connection,
    stage_directory,
    track_progress,
)
from digenic_db._query import Rows
from digenic_db.errors import InputError

README_FILE = "_README.md"  # Spark, Hive and Arrow skip a name that starts with an underscore.
BOTH_ORDERS_SQL = """
    SELECT gene_a AS gene, gene_b AS partner, * EXCLUDE (gene_a, gene_b) FROM pairs
    UNION ALL SELECT gene_b, gene_a, * EXCLUDE (gene_a, gene_b) FROM pairs
    ORDER BY gene, score DESC, partner"""


def write_gene_partitions(rows: Rows, output: PathLike, facts: Mapping[str, str]) -> None:
    """Write `output/gene=SYMBOL/part-N.parquet`, with each pair under both of its genes."""
    directory = expand_path(output)
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory} exists and is not an empty directory. Name a new one.")
    metadata = {PROVENANCE_KEY: json.dumps(rows.attrs[PROVENANCE_KEY])}
    with open_connection() as connection, stage_directory(directory) as staged:
        pair_count = 0
        for index, batch in enumerate(rows.batches()):
            relation = connection.from_arrow(pa.table(batch))
            (relation.insert_into if index else relation.create)("pairs")
            pair_count += len(batch)
        with track_progress("Exporting", 2 * pair_count) as advance:
            for index, batch in enumerate(connection.sql(BOTH_ORDERS_SQL).to_arrow_reader(BATCH_ROWS)):
                table = pa.table(batch).drop_columns("gene").replace_schema_metadata(metadata)
                genes = batch["gene"].dictionary_encode()
                starts = np.flatnonzero(np.diff(genes.indices, prepend=-1, append=-1))
                for gene, (start, end) in zip(genes.dictionary.to_pylist(), pairwise(starts), strict=True):
                    partition = staged / f"gene={quote(gene, safe='')}"
                    partition.mkdir(exist_ok=True)
                    pq.write_table(table[start:end], partition / f"part-{index}.parquet", store_schema=True)
                advance(len(batch))
        lines = ["# digenic-db: pairs by gene", "", "Each pair is listed under both of its genes.", ""]
        lines += [f"- **{key}**: {value}" for key, value in facts.items()]
        (staged / README_FILE).write_text("\n".join(lines) + "\n", encoding="utf-8")
