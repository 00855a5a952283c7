"""Ontologies. Each becomes (term, name, namespace, parents, former_ids), without obsolete terms."""

from collections import defaultdict
from pathlib import Path

import duckdb
import pandas as pd

from digenic_db._io.obo import read_obo

from .reading import Loader, register_raw


def read_ontology(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    terms = read_obo(path).terms
    replaced_ids = defaultdict(list)
    for term in terms:
        for successor in term.replaced_by if term.is_obsolete else ():
            replaced_ids[successor].append(term.id)
    rows = [
        (
            term.id,
            term.name,
            term.namespace,
            [*term.is_a, *term.part_of],
            [*term.alt_ids, *replaced_ids[term.id]],
        )
        for term in terms
        if not term.is_obsolete
    ]
    register_raw(
        connection, pd.DataFrame(rows, columns=["term", "name", "namespace", "parents", "former_ids"])
    )


def _create_loader(min_rows: int) -> Loader:
    sql = """
        SELECT term, name, namespace::VARCHAR AS namespace, parents::VARCHAR[] AS parents,
            former_ids::VARCHAR[] AS former_ids
        FROM raw"""
    return Loader(read_ontology, sql, min_rows, dependencies=())


LOADERS = {
    "go": _create_loader(min_rows=30_000),
    "hpo": _create_loader(min_rows=15_000),
    "disease_ontology": _create_loader(min_rows=8_000),
}
