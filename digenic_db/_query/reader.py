"""The reader of one release, which every analysis takes."""

from __future__ import annotations

import dataclasses
import functools
import html
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from digenic_db import _io
from digenic_db._io import PathLike, quote_literal
from digenic_db._query import gene_names
from digenic_db._query.gene_names import Resolution
from digenic_db._query.provenance import build_attrs
from digenic_db._query.release_connection import ReleaseConnection
from digenic_db._query.rows import Rows
from digenic_db._query.views import VALUE_COLUMNS
from digenic_db._storage import HIGH_SCORE, Release, describe_release, find_release
from digenic_db.errors import GeneError, InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from scipy import sparse

log = logging.getLogger(__name__)

type GeneList = PathLike | Iterable[str]
type Terms = str | Sequence[str] | None


class GeneSummaries(NamedTuple):
    """Lists indexed by `gene_id`."""

    symbols: list[str]
    degrees: list[int]
    is_little_known: list[bool | None]


class ReleaseReader:
    """Gene names and scores of one release. It may be shared by threads, pickled, and used after a fork."""

    def __init__(self, release: PathLike | Release | None = None) -> None:
        self.release = release if isinstance(release, Release) else find_release(release)
        self.connection = ReleaseConnection(self.release)
        if author := self.release.manifest.get("scores_by"):
            log.warning(
                "Release %s holds scores imported from %s, on their own scale.", self.release.name, author
            )

    def __repr__(self) -> str:
        kind = "full " if self.release.is_full else ""
        return f"<digenic-db {kind}release {self.release.name}: {self.release.gene_count:,} genes>"

    def _repr_html_(self) -> str:
        items = [
            item for item in describe_release(self.info()) if not item[0].startswith(("source:", "metric:"))
        ]
        rows = [
            f"<tr><th>{html.escape(key)}</th><td style='text-align: left'>{html.escape(value)}</td></tr>"
            for key, value in items
        ]
        return f"<table><caption>digenic-db</caption>{''.join(rows)}</table>"

    def __reduce__(self) -> tuple[type[Self], tuple[Release]]:
        return type(self), (self.release,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the open files. They are opened again if the object is used again."""
        self.connection.close()

    def info(self) -> dict[str, Any]:
        """The release's manifest (name, sources, licences, model, how to cite), with its path."""
        return {"path": str(self.release.path), "full": self.release.is_full, **self.release.manifest}

    @functools.cached_property
    def genes(self) -> pd.DataFrame:
        """The scored genes, with their ids, positions and `degree` (partners from 0.5), by `gene_id`."""
        with self.connection.open_cursor() as cursor:
            sql = "SELECT * REPLACE (coalesce(little_known, false) AS little_known) FROM _genes ORDER BY gene_id"
            return cursor.sql(sql).df()

    @functools.cached_property
    def gene_summaries(self) -> GeneSummaries:
        """The columns of `genes` that look-ups need, read without importing pandas."""
        columns = ", ".join(f"list({name} ORDER BY gene_id)" for name in ("symbol", "degree", "little_known"))
        with self.connection.open_cursor() as cursor:
            return GeneSummaries(*cursor.execute(f"SELECT {columns} FROM _genes").fetchall()[0])

    @functools.cached_property
    def id_by_symbol(self) -> dict[str | None, int]:
        return {symbol: gene_id for gene_id, symbol in enumerate(self.gene_summaries.symbols)}

    def resolve(self, name: str) -> str:
        """The approved symbol for a name, or a `GeneError` that says why there is none."""
        return self.require_genes([name])[0]

    def require_genes(self, names: Sequence[str]) -> list[str]:
        """`resolve` for each of `names`."""
        if all(name in self.id_by_symbol for name in names):
            return list(names)
        with self.connection.open_cursor() as cursor:
            return gene_names.require_genes(cursor, names)

    def resolve_all(self, names: Iterable[object]) -> dict[str, Resolution]:
        """What each distinct name is, by name. Nothing is raised or logged."""
        with self.connection.open_cursor() as cursor:
            return gene_names.resolve_names(cursor, names)

    def resolve_list(self, names: GeneList) -> list[str]:
        """The distinct approved symbols of a list, a file or a string such as `GJB2,GJB6`.

        Names without scores are logged and left out.
        """
        listed_names = _io.read_list_argument(names)
        with self.connection.open_cursor() as cursor:
            return gene_names.resolve_gene_list(cursor, listed_names)

    def list_gene_names(self, symbols: Iterable[str]) -> dict[str, list[str]]:
        """The previous symbols, aliases and ids of each approved symbol, in upper case."""
        sql = f"""
            SELECT gene, list(key ORDER BY key) FROM _gene_names
            WHERE kind IN ('previous', 'alias', 'id') AND gene IN ({", ".join(["NULL", *map(quote_literal, symbols)])})
            GROUP BY gene"""
        with self.connection.open_cursor() as cursor:
            return dict(cursor.execute(sql).fetchall())

    def select_genes(
        self,
        *,
        disease: Terms = None,
        hpo: Terms = None,
        pathway: Terms = None,
        region: Terms = None,
        build: str = "GRCh38",
    ) -> set[str] | None:
        """The genes that meet every criterion given, by any of its values; None if none is given.

        Diseases, HPO terms and pathways are names or ids, and need the reference data. A region is like
        `chr13:20000000-21000000`, on `build`.
        """
        if not (disease or hpo or pathway or region):
            return None
        from digenic_db._query.gene_selection import select_genes

        with self.connection.open_cursor() as cursor:
            return select_genes(cursor, disease=disease, hpo=hpo, pathway=pathway, region=region, build=build)

    def get_gene_ids(self, symbols: Iterable[str | None]) -> np.ndarray:
        """The `gene_id` of each approved symbol, or -1."""
        import numpy as np

        return np.array([self.id_by_symbol.get(symbol, -1) for symbol in symbols], dtype=np.int32)

    def resolve_gene_ids(self, names: pd.Series | pd.Index) -> np.ndarray:
        """The `gene_id` for any name of each gene, or -1. Nothing is raised or logged."""
        codes, distinct_names = names.astype(str).fillna("").factorize()
        resolutions = self.resolve_all(distinct_names.tolist()).values()
        return self.get_gene_ids(resolution.gene for resolution in resolutions)[codes]

    def score(self, gene_a: str, gene_b: str) -> float:
        """The score of one pair, in either order. An unknown gene raises `GeneError`."""
        return self.look_up_pair(gene_a, gene_b)[2]

    def look_up_pair(self, gene_a: str, gene_b: str) -> tuple[str, str, float, str | None, str | None]:
        """The two approved symbols in alphabetical order, the score, the reason and the link type."""
        first, second = sorted(self.require_genes([gene_a, gene_b]))
        if first == second:
            raise GeneError(f"Both names mean {first}; a pair needs two different genes.")
        condition = f"id_a = {self.id_by_symbol[first]} AND id_b = {self.id_by_symbol[second]}"
        with self.connection.open_cursor() as cursor:
            for table in ("_low", "_high"):
                if rows := cursor.execute(
                    f"SELECT {VALUE_COLUMNS} FROM {table} WHERE {condition}"
                ).fetchall():
                    score, reason, link_type = rows[0]
                    return first, second, score, reason, link_type
        return first, second, 0.0, None, None

    def score_matrix(self, names: Sequence[str]) -> np.ndarray:
        """The symmetric matrix of scores among genes, in their order. A gene with itself is NaN."""
        import numpy as np

        from digenic_db._query.pair_lookup import build_score_matrix

        ids, indices = np.unique(self.get_gene_ids(self.require_genes(names)), return_inverse=True)
        with self.connection.open_cursor() as cursor:
            return build_score_matrix(cursor, ids)[np.ix_(indices, indices)]

    def get_scores_by_id(self, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        """The scores of many pairs of `gene_id`. NaN where an id is -1, or both are the same."""
        return self._get_values_by_id(ids_a, ids_b, "score")

    def get_reasons_by_id(self, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        """The leading evidence of many pairs of `gene_id`; None for pairs below 0.5."""
        return self._get_values_by_id(ids_a, ids_b, "reason")

    def get_link_types_by_id(self, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        """The link types of many pairs of `gene_id`; None for pairs below 0.5, and on older releases."""
        return self._get_values_by_id(ids_a, ids_b, "link_type")

    def select_stored_pairs(self, condition: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """id_a, id_b and score of the pairs above zero that meet a trusted SQL condition on those columns."""
        import numpy as np

        with self.connection.open_cursor() as cursor:
            pairs = cursor.sql(f"SELECT id_a, id_b, score FROM _stored WHERE {condition}").fetchnumpy()
        return np.asarray(pairs["id_a"]), np.asarray(pairs["id_b"]), np.asarray(pairs["score"])

    def get_tail_fractions(self, scores: np.ndarray) -> np.ndarray:
        """The fraction of all pairs that score at least each of `scores`."""
        import numpy as np

        min_score = quote_literal(np.min(scores, initial=1, where=scores > 0))
        sql = f"SELECT score, count(*) FROM _stored WHERE score >= {min_score}::DOUBLE GROUP BY 1 ORDER BY 1"
        with self.connection.open_cursor() as cursor:
            distinct_scores, counts = cursor.sql(sql).fetchnumpy().values()
        tail_counts = np.append(np.cumsum(counts[::-1])[::-1], 0)[np.searchsorted(distinct_scores, scores)]
        return np.where(scores > 0, tail_counts / self.release.manifest["pairs"], 1.0)

    def build_adjacency_matrix(self, threshold: float = HIGH_SCORE) -> sparse.csr_array:
        """The scores from `threshold` (above 0) as a symmetric sparse matrix, indexed by `gene_id`."""
        from scipy import sparse

        if not 0 < threshold <= 1:
            raise InputError(f"`threshold` must be above 0 and at most 1, got {threshold}.")
        ids_a, ids_b, scores = self.select_stored_pairs(f"score >= {quote_literal(threshold)}::DOUBLE")
        upper_triangle = sparse.csr_array((scores, (ids_a, ids_b)), shape=(self.release.gene_count,) * 2)
        return upper_triangle + upper_triangle.T

    def sql(
        self,
        statement: str,
        /,
        *,
        parameters: Mapping[str, object] | Sequence[object] | None = None,
        memory_limit: str | None = None,
        **tables: object,
    ) -> pd.DataFrame:
        """Run one read-only SELECT over `scores`, `partners`, `genes` and your own tables.

        The statement may call `resolve_gene(name)`, `get_pair_score(a, b)` and `find_gene_pairs(table)`.

        Parameters
        ----------
        parameters
            The values of `$name` placeholders as a mapping, or of `?` placeholders as a sequence.
        memory_limit
            Such as "4GB". Beyond it, joins and sorts spill to disk. By default 80% of the machine's memory.
        tables
            Each is a file, glob, directory or `DATABASE:TABLE`, or a pandas, polars, Arrow or DuckDB table.
        """
        return self.sql_rows(statement, tables, parameters=parameters, memory_limit=memory_limit).frame()

    def sql_rows(
        self,
        statement: str,
        tables: Mapping[str, object] | None = None,
        *,
        parameters: Mapping[str, object] | Sequence[object] | None = None,
        memory_limit: str | None = None,
    ) -> Rows:
        """As `sql`, but streamed."""
        from digenic_db._query.statements import prepare_statement

        rows = prepare_statement(
            self.connection, statement, tables or {}, parameters, memory_limit, self._read_other_format
        )
        arguments = {"db": self, "statement": statement, "tables": tables, "parameters": parameters}
        return dataclasses.replace(rows, attrs=build_attrs("sql", arguments) | dict(rows.attrs))

    def _read_other_format(self, path: Path) -> pd.DataFrame | None:
        """The hook through which the facade makes a VCF a table."""
        return None

    def _get_values_by_id(self, ids_a: np.ndarray, ids_b: np.ndarray, column: str) -> np.ndarray:
        import numpy as np

        from digenic_db._query.pair_lookup import compute_pair_keys, create_default_scores, fill_stored_values

        defaults = create_default_scores(ids_a, ids_b) if column == "score" else np.full(len(ids_a), None)
        table = "_stored" if column == "score" else "_high"
        with self.connection.open_cursor() as cursor:
            return fill_stored_values(cursor, defaults, compute_pair_keys(ids_a, ids_b), column, table)
