"""Writing a selection of pairs to a file that is usable without this package."""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from digenic_db._io import (
    INPUTS_KEY,
    PROVENANCE_KEY,
    PathLike,
    check_outputs,
    choose_format,
    list_provenance,
    open_connection,
    quote_literal,
    stage_file,
    summarize_error,
    write,
)
from digenic_db._query import GENE_KEY_MACROS, GeneList, ReleaseReader, Rows, Terms, query_rows
from digenic_db._storage import GENE_NAMES_FILE, HIGH_SCORE
from digenic_db.errors import InputError
from digenic_db.releases.diep import get_diep_paths, write_diep
from digenic_db.releases.documents import list_release_facts
from digenic_db.releases.partitioning import write_gene_partitions

FORMAT_BY_SUFFIX = {".sqlite": "sqlite", ".sqlite3": "sqlite", ".db": "sqlite", ".duckdb": "duckdb"}
EXPORT_FORMATS = ("sqlite", "duckdb", "diep", "partitioned")
SCHEMA = """
CREATE TABLE scores (gene_a TEXT NOT NULL, gene_b TEXT NOT NULL, score DOUBLE NOT NULL, reason TEXT, link_type TEXT);
CREATE VIEW partners AS
    SELECT gene_a AS gene, gene_b AS partner, score, reason, link_type FROM scores
    UNION ALL SELECT gene_b, gene_a, score, reason, link_type FROM scores;
"""
RESOLVE_GENE_MACRO = """
CREATE MACRO resolve_gene(name) AS (
    SELECT _names.gene FROM gene_names AS _names(_key, gene, _kind, _detail) WHERE _key = gene_key(name)
);"""


def export_pairs(
    db: ReleaseReader,
    output: PathLike,
    predicate: str | None = None,
    *,
    format: str | None = None,
    among: GeneList | None = None,
    with_gene: str | None = None,
    without: GeneList | None = None,
    region: Terms = None,
    build: str = "GRCh38",
    disease: Terms = None,
    hpo: Terms = None,
    pathway: Terms = None,
    both: bool = False,
    limit: int | None = None,
) -> None:
    """Write the pairs that `query` would select to a file that stands alone.

    `format` is a table format, sqlite, duckdb, diep or partitioned; by default the suffix decides.
    partitioned is a directory of Parquet files, one for each gene. DIEP's pair of files holds every pair of
    its genes, so only `among` can narrow it.
    """
    format = _choose_export_format(output, format)
    if format == "diep":
        if predicate or with_gene or without or region or disease or hpo or pathway or limit is not None:
            raise InputError(
                "DIEP's format holds every pair of its genes, so pairs left out would read as 0. "
                "Choose the genes with `among`, or export to another format."
            )
        check_outputs(get_diep_paths(output), [among] if isinstance(among, str | Path) else [])
        write_diep(db, output, among)
        return
    rows = query_rows(
        db,
        predicate or (f"score >= {HIGH_SCORE}" if among is None and with_gene is None else None),
        among=among if among is None or isinstance(among, str | os.PathLike) else list(among),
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
    if format == "partitioned":
        write_gene_partitions(rows, output, _list_facts(db, rows))
    elif format in EXPORT_FORMATS:
        _write_database(db, rows, output, format)
    else:
        write(rows, output, format)


def _choose_export_format(output: PathLike, format: str | None) -> str:
    format = format.lower() if format else FORMAT_BY_SUFFIX.get(Path(output).suffix.lower())
    try:
        return str(format) if format in EXPORT_FORMATS else choose_format(output, format)
    except InputError as error:
        raise InputError(f"{error} An export can also be {', '.join(EXPORT_FORMATS)}.") from None


def _list_facts(db: ReleaseReader, rows: Rows) -> dict[str, str]:
    provenance = {key: value for key, value in list_provenance(rows.attrs[PROVENANCE_KEY]) if value != "null"}
    absent_pairs = (
        "A pair that is absent was not selected: it may have any score that the selection excludes, or zero."
    )
    return provenance | {"absent_pairs": absent_pairs} | list_release_facts(db.release)


def _write_database(db: ReleaseReader, rows: Rows, output: PathLike, format: str) -> None:
    check_outputs([output], rows.attrs[INPUTS_KEY])
    with (db.release.path / GENE_NAMES_FILE).open("rb") as stream:
        gene_names = pd.read_parquet(stream)
    about = pd.DataFrame(_list_facts(db, rows).items(), columns=["key", "value"])
    tables = {"genes": db.genes, "gene_names": gene_names, "about": about}
    try:
        with stage_file(output) as staged:
            (_write_sqlite if format == "sqlite" else _write_duckdb)(staged, rows, tables)
    except (sqlite3.Error, duckdb.Error) as error:
        raise InputError(f"Cannot write {output}: {summarize_error(error)}.") from error


def _write_sqlite(path: Path, rows: Rows, tables: Mapping[str, pd.DataFrame]) -> None:
    with closing(sqlite3.connect(path)) as connection:
        # The file is staged, so a crash needs no journal.
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;" + SCHEMA)
        for batch in rows.batches():
            columns = [column.to_numpy(zero_copy_only=False).tolist() for column in batch.columns]
            connection.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?)", zip(*columns, strict=True))
        for name, table in tables.items():
            table.to_sql(name, connection, index=False)
        connection.executescript(
            "CREATE INDEX by_a ON scores (gene_a); CREATE INDEX by_b ON scores (gene_b);"
            "CREATE INDEX by_key ON gene_names (key)"
        )
        connection.commit()


def _write_duckdb(path: Path, rows: Rows, tables: Mapping[str, pd.DataFrame]) -> None:
    with open_connection() as connection:
        # The oldest storage version, so that any DuckDB from 1.0 opens the file.
        connection.execute(
            f"ATTACH {quote_literal(path)} AS exported (STORAGE_VERSION 'v1.0.0'); USE exported"
        )
        connection.execute(SCHEMA + "BEGIN")
        for batch in rows.batches():
            connection.from_arrow(pa.table(batch)).insert_into("scores")
        for name, table in tables.items():
            connection.from_df(table).create(name)
        connection.execute(GENE_KEY_MACROS + RESOLVE_GENE_MACRO)
        connection.execute("COMMIT; CHECKPOINT; USE memory; DETACH exported")
