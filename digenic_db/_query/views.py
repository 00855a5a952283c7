"""The SQL definitions over a release's files, shared by this package and a packed release's `views.sql`.

Names that start with an underscore are internal. Pairs that score 0 are not stored, so the views supply them.
"""

import glob
from collections.abc import Mapping
from pathlib import Path

from digenic_db._io import quote_literal
from digenic_db._query.gene_names import GENE_KEY_MACROS
from digenic_db._storage import (
    GENE_NAMES_FILE,
    GENES_FILE,
    HIGH_SCORE,
    HIGH_SCORES_FILE,
    LOW_SCORES_FILE,
    Release,
)

KEY_BASE = 1 << 16  # Greater than any gene id.
SYMBOL_COLUMNS = "a.symbol AS gene_a, b.symbol AS gene_b"
VALUE_COLUMNS = "score, reason, link_type"
FILLED_VALUE_COLUMNS = "coalesce(score, 0) AS score, reason, link_type"
PUBLIC_VIEWS = ("scores", "partners", "genes")


def format_pair_key(id_a: str = "id_a", id_b: str = "id_b") -> str:
    """SQL for a pair's two ids as one integer, which joins faster than two."""
    return f"{id_a} * {KEY_BASE} + {id_b}"


def format_unordered_pair_key(first_id: str, second_id: str) -> str:
    """`format_pair_key` for two ids in either order."""
    return format_pair_key(f"least({first_id}, {second_id})", f"greatest({first_id}, {second_id})")


def escape_glob(path: Path) -> str:
    """DuckDB expands `*`, `?` and `[` in every path."""
    return glob.escape(str(path))


def select_named_pairs(pairs: str, genes: str = "_genes") -> str:
    """SQL for the rows of `pairs` whose genes are both in the table `genes`, with their symbols."""
    return f"""
        SELECT {SYMBOL_COLUMNS}, {VALUE_COLUMNS}, id_a, id_b FROM {pairs}
        JOIN {genes} AS a ON a.gene_id = id_a JOIN {genes} AS b ON b.gene_id = id_b"""


def select_zero_pairs(stored: str = "_stored", genes: str = "_genes") -> str:
    """SQL for the pairs among the table `genes` that are not in `stored`."""
    return f"""
        SELECT {SYMBOL_COLUMNS}, 0::DOUBLE AS score, NULL::VARCHAR AS reason, NULL::VARCHAR AS link_type,
            a.gene_id AS id_a, b.gene_id AS id_b
        FROM {genes} AS a JOIN {genes} AS b ON a.gene_id < b.gene_id
        ANTI JOIN {stored} AS stored ON stored.id_a = a.gene_id AND stored.id_b = b.gene_id"""


def select_public_pairs(pairs: str) -> dict[str, str]:
    """SQL for `scores` and `partners`, from a relation of named pairs."""
    return {
        "scores": f"SELECT gene_a, gene_b, {VALUE_COLUMNS} FROM {pairs}",
        "partners": f"""
        SELECT gene_a AS gene, gene_b AS partner, {VALUE_COLUMNS} FROM {pairs}
        UNION ALL SELECT gene_b, gene_a, {VALUE_COLUMNS} FROM {pairs}""",
    }


def define_views(selects: Mapping[str, str], scope: str = "") -> str:
    """SQL that creates a view for each name and SELECT. `scope` is empty or TEMP."""
    return "".join(
        f"CREATE OR REPLACE {scope} VIEW {name} AS {select};\n" for name, select in selects.items()
    )


def define_file_views(release: Release, directory: Path, scope: str = "") -> str:
    """SQL for the internal views of the release's files in `directory`. Columns that it lacks are null."""

    def read_file(name: str) -> str:
        return f"FROM read_parquet({quote_literal(escape_glob(directory / name))}, hive_partitioning = false)"

    has_link_types = "link_types" in release.manifest
    score_columns = "*" if has_link_types else "id_a, id_b, score, reason, NULL::VARCHAR AS link_type"
    optional_gene_columns = "SELECT NULL::VARCHAR AS locus, NULL::BOOLEAN AS little_known LIMIT 0"
    selects = {
        "_genes": f"{read_file(GENES_FILE)} UNION ALL BY NAME ({optional_gene_columns})",
        "_gene_names": read_file(GENE_NAMES_FILE),
        "_high": f"SELECT {score_columns} {read_file(HIGH_SCORES_FILE)}",
        "_low": f"SELECT {score_columns} {read_file(LOW_SCORES_FILE)}",
        "_stored": "FROM _high UNION ALL FROM _low",
    }
    return define_views(selects, scope) + GENE_KEY_MACROS.replace("CREATE", f"CREATE OR REPLACE {scope}")


def define_public_views(scope: str = "", prefix: str = "") -> str:
    """SQL for `genes`, `scores`, `partners` and `find_gene_pairs`.

    The zeros are a branch with a constant score, which DuckDB drops from a query for `score > 0`.
    """
    selects = {"genes": "FROM _genes", **select_public_pairs("_pairs")}
    all_pairs = {"_pairs": f"{select_named_pairs('_stored')} UNION ALL {select_zero_pairs()}"}
    views = define_views(all_pairs | {prefix + name: select for name, select in selects.items()}, scope)
    return f"{views}CREATE OR REPLACE {scope} MACRO {prefix}{FIND_GENE_PAIRS};\n"


# From HIGH_SCORE a gene has few partners, so each is probed for in the sample; a semi join keeps DuckDB from
# reordering that. Below it, forming each sample's pairs first is cheaper, and supplies the zeros.
FIND_GENE_PAIRS = f"""find_gene_pairs(variants, min_score := {HIGH_SCORE}) AS TABLE
    WITH _variants AS NOT MATERIALIZED (SELECT sample, gene::VARCHAR AS name FROM query_table(variants)),
    _ids AS MATERIALIZED (
        SELECT given.name, gene_id FROM (SELECT DISTINCT name FROM _variants) AS given
        JOIN _gene_names ON key = gene_key(given.name) JOIN _genes ON symbol = _gene_names.gene
    ),
    _samples AS MATERIALIZED (
        SELECT sample, row_number() OVER () AS sample_index FROM (SELECT DISTINCT sample FROM _variants)
        WHERE if(sample IS NULL, error('find_gene_pairs: a row has no sample'), true)
    ),
    _calls AS MATERIALIZED (
        SELECT sample_index, gene_id FROM _variants JOIN _ids USING (name) JOIN _samples USING (sample)
    ),
    _carried_pairs AS (
        SELECT sample_index, id_a, id_b, score
        FROM (
            FROM _calls JOIN (
                FROM _high WHERE score >= min_score::DOUBLE AND min_score::DOUBLE >= {HIGH_SCORE}
            ) ON id_a = gene_id
        ) SEMI JOIN (SELECT {format_pair_key("sample_index", "gene_id")} AS call_key FROM _calls)
            ON call_key = {format_pair_key("sample_index", "id_b")}
        UNION
        SELECT a.sample_index, a.gene_id, b.gene_id, coalesce(score, 0)
        FROM _calls AS a JOIN _calls AS b ON a.sample_index = b.sample_index AND a.gene_id < b.gene_id
        LEFT JOIN (FROM _stored WHERE score >= min_score::DOUBLE)
            ON {format_pair_key()} = {format_pair_key("a.gene_id", "b.gene_id")}
        WHERE min_score::DOUBLE < {HIGH_SCORE} AND coalesce(score, 0) >= min_score::DOUBLE
    )
    SELECT sample, {SYMBOL_COLUMNS}, score FROM _carried_pairs JOIN _samples USING (sample_index)
    JOIN _genes AS a ON a.gene_id = id_a JOIN _genes AS b ON b.gene_id = id_b"""
