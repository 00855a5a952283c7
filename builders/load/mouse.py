"""Mouse double mutants, which `explain` shows. No feature or label derives from them."""

from pathlib import Path

import duckdb

from digenic_db._io import open_text

from .reading import DelimitedReader, Loader

NORMAL_TERMS = "('MP:0002169', 'MP:0002873')"  # "no abnormal phenotype detected" and "normal phenotype".

# MGI_PhenoGenoMP.rpt has no header, and a row for each genotype and term. Its lists of markers are
# comma-separated in old releases and pipe-separated in new ones.
MGI_REPORT_READER = DelimitedReader({"genotype": 0, "background": 2, "terms": 3, "papers": 4, "markers": 5})
MGI_REPORT_SQL = r"""
    CREATE OR REPLACE TEMP TABLE raw AS
    WITH genotypes AS (
        SELECT *, list_distinct(regexp_extract_all(markers, 'MGI:\d+')) AS ids FROM raw
    ), orthologues AS (
        FROM mouse_orthologues QUALIFY count(*) OVER (PARTITION BY marker) = 1
    )
    SELECT a.gene AS first_gene, b.gene AS second_gene, genotype, background, terms, papers
    FROM genotypes JOIN orthologues AS a ON a.marker = ids[1] JOIN orthologues AS b ON b.marker = ids[2]
    WHERE len(ids) = 2 AND NOT regexp_matches(genotype, 'Tg\(|\(i?cre|/cre')"""
PAIR_TABLE_READER = DelimitedReader(
    {"first_gene": "gene_a", "second_gene": "gene_b", "genotype": "genotype", "terms": "terms"},
    optional_columns={"background": "background", "papers": "pmids"},
)


def read_genotypes(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Read MGI's report of all genotypes, or a table of two-gene genotypes by human symbol."""
    with open_text(path) as stream:
        is_pair_table = "gene_a" in stream.readline().rstrip("\n").split("\t")
    if is_pair_table:
        PAIR_TABLE_READER(connection, path)
    else:
        MGI_REPORT_READER(connection, path)
        connection.execute(MGI_REPORT_SQL)


LOADERS = {
    "mouse_orthologues": Loader(
        DelimitedReader({"id": 1, "marker": 3}),
        "SELECT DISTINCT marker, gene FROM raw JOIN gene_names ON key = id WHERE gene IS NOT NULL",
        min_rows=15_000,
        source_name="mgi",
    ),
    "mouse_genotypes": Loader(
        read_genotypes,
        rf"""
        SELECT least(a.gene, b.gene) AS gene_a, greatest(a.gene, b.gene) AS gene_b, genotype, background,
            list_sort(list_distinct(
                [term FOR term IN regexp_extract_all(coalesce(string_agg(terms), ''), 'MP:\d+')
                    IF term NOT IN {NORMAL_TERMS}]
            )) AS abnormal_terms,
            list_sort(list_distinct(regexp_extract_all(coalesce(string_agg(papers), ''), '\d+'))) AS papers
        FROM raw JOIN gene_names AS a ON a.key = upper(first_gene)
        JOIN gene_names AS b ON b.key = upper(second_gene)
        WHERE a.gene != b.gene GROUP BY 1, 2, 3, 4""",
        min_rows=2_000,
        dependencies=("hgnc", "mouse_orthologues"),
        is_required=False,
    ),
    "mouse_terms": Loader(
        DelimitedReader({"term": 0, "name": 1}),
        "SELECT DISTINCT term, name FROM raw WHERE term LIKE 'MP:%'",
        min_rows=10_000,
        dependencies=(),
        is_required=False,
    ),
}
