"""Loading each source into a DuckDB table, keyed on HGNC's approved symbols."""

import zipfile
from pathlib import Path

import duckdb

from digenic_db._io import quote_literal, summarize_error

from ..errors import BuildError
from ..sources import Source
from . import annotations, genes, labels, measurements, mouse, networks, ontologies
from .reading import Loader, extract_member

# Each loader follows its dependencies.
LOADERS: dict[str, Loader] = {
    name: loader
    for module in (genes, networks, ontologies, annotations, measurements, labels, mouse)
    for name, loader in module.LOADERS.items()
}


def load_source(
    connection: duckdb.DuckDBPyConnection, loader: Loader, source: Source, output_path: Path
) -> dict[str, float]:
    """Write the table of `source` to `output_path` as Parquet, and return the statistics that were checked."""
    label = f"{source.path.name} ({source.name})"
    report: dict[str, float] = {}
    try:
        with extract_member(source.path, source.member) as path:
            loader.read(connection, path)
        if loader.id_expression:
            report["mapped"] = _check_mapped_fraction(connection, loader, label)
        copy_sql = f"COPY (FROM ({loader.sql}) ORDER BY ALL) TO {quote_literal(output_path)} (FORMAT parquet)"
        [(report["rows"],)] = connection.execute(copy_sql).fetchall()
    except (duckdb.Error, zipfile.BadZipFile, EOFError) as error:
        raise BuildError(f"Cannot load {label}: {summarize_error(error)}") from error
    min_rows = loader.min_rows if source.min_rows is None else source.min_rows
    if report["rows"] < min_rows:
        raise BuildError(f"{label} gave {report['rows']:,} rows; expected {min_rows:,} or more.")
    if loader.min_coverage and source.min_rows is None:
        report["coverage"] = _check_coverage(connection, loader, output_path, label)
    return report


def _check_mapped_fraction(connection: duckdb.DuckDBPyConnection, loader: Loader, label: str) -> float:
    [(fraction,)] = connection.execute(
        f"""
        SELECT coalesce(avg((id IN (SELECT key FROM {loader.id_table}))::INTEGER), 0)
        FROM (SELECT DISTINCT upper({loader.id_expression}) AS id FROM raw)"""
    ).fetchall()
    if fraction < loader.min_mapped_fraction:
        raise BuildError(
            f"Only {fraction:.0%} of the ids in {label} map to HGNC; "
            f"expected {loader.min_mapped_fraction:.0%} or more."
        )
    return round(fraction, 4)


def _check_coverage(connection: duckdb.DuckDBPyConnection, loader: Loader, path: Path, label: str) -> float:
    [(coverage,)] = connection.execute(
        f"SELECT avg((gene IN (SELECT gene FROM read_parquet({quote_literal(path)})))::INTEGER) FROM gene_ids"
    ).fetchall()
    if coverage < loader.min_coverage:
        raise BuildError(
            f"{label} covers {coverage:.0%} of the scored genes; expected {loader.min_coverage:.0%} or more. "
            "The file is truncated or is not this source."
        )
    return round(coverage, 4)
