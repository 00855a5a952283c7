"""Terms attached to genes. Each source becomes (gene, term), with any further columns that features need."""

from pathlib import Path

import duckdb
import pandas as pd

from digenic_db._io import open_text

from ..errors import BuildError
from .reading import DelimitedReader, Loader, register_raw

# Reactome lists pathogens' genes among the human ones, and their names collide with human aliases (PB1, UL16),
# with previous symbols (NA, MCP) and, in another letter case, with approved symbols (tat). So matching is
# case-sensitive and ignores aliases. A previous symbol must have five or more characters; or else three or more,
# and occur in a pathway whose every name is an approved or previous human symbol.
REACTOME_SQL = """
    WITH spellings AS (
        SELECT symbol AS id FROM hgnc UNION SELECT unnest(string_split(prev_symbol, '|')) FROM hgnc
    ), human_names AS (
        SELECT id FROM raw
        QUALIFY bool_and(id IN (SELECT id FROM spellings WHERE id IS NOT NULL)) OVER (PARTITION BY term)
    )
    SELECT DISTINCT gene, term, name FROM raw JOIN gene_names ON key = upper(id)
    WHERE gene IS NOT NULL AND term LIKE 'R-HSA-%'
        AND (id = gene OR (kind = 'previous' AND id IN (FROM spellings)
            AND length(id) >= if(id IN (FROM human_names), 3, 5)))"""


def _select_annotations(columns: str, where: str = "true") -> str:
    return f"""
        SELECT DISTINCT gene, {columns} FROM raw JOIN gene_names ON key = upper(id)
        WHERE gene IS NOT NULL AND {where}"""


def read_gmt(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    with open_text(path) as stream:
        rows = [line.rstrip("\n").split("\t") for line in stream]
    members = [(fields[0], fields[1], gene) for fields in rows for gene in fields[2:] if gene]
    register_raw(connection, pd.DataFrame(members, columns=["name", "term", "id"], dtype=str))


def read_uniprot(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Read a UniProt TSV stream, which reports a failure in a last line of text under HTTP status 200."""
    DelimitedReader({"id": "Gene Names (primary)", "interpro": "InterPro", "pfam": "Pfam"})(connection, path)
    with open_text(path) as stream:
        for line_number, line in enumerate(stream, start=1):
            if line.strip() and "\t" not in line:
                raise BuildError(
                    f"{path.name} is incomplete: line {line_number:,} is not a table row "
                    f"({line.strip()[:80]!r}). Download it again."
                )


LOADERS = {
    "reactome_pathways": Loader(read_gmt, REACTOME_SQL, min_rows=80_000, min_coverage=0.45),
    "go_annotations": Loader(
        DelimitedReader(
            {"database": 0, "id": 2, "qualifier": 3, "term": 4},
            comment_prefixes=("!",),
            where="database = 'UniProtKB' AND coalesce(qualifier, '') NOT LIKE 'NOT%'",
        ),
        _select_annotations("term"),
        min_rows=200_000,
        min_coverage=0.8,
    ),
    "hpo_genes": Loader(
        DelimitedReader(
            {"id": "ncbi_gene_id", "term": "hpo_id", "frequency": "frequency", "disease": "disease_id"}
        ),
        # A frequency of zero or HP:0040285 (Excluded) means that the phenotype is absent.
        _select_annotations(
            "term, disease", r"NOT regexp_full_match(coalesce(frequency, ''), '0/\d+|0(\.0+)?%|HP:0040285')"
        ),
        min_rows=200_000,
        id_expression="id",
    ),
    "diseases": Loader(
        DelimitedReader({"id": 1, "term": 2}),
        _select_annotations("term", "term LIKE 'DOID:%'"),
        min_rows=5_000,
        id_expression="id",
    ),
    "mgi": Loader(
        DelimitedReader({"id": 1, "terms": 4}),
        _select_annotations(r"unnest(regexp_extract_all(terms, 'MP:\d+')) AS term"),
        min_rows=50_000,
        id_expression="id",
    ),
    "domains": Loader(
        read_uniprot,
        r"""
        SELECT DISTINCT gene, unnest(regexp_extract_all(concat(interpro, ';', pfam), '\w+')) AS term
        FROM (SELECT unnest(string_split(id, '; ')) AS id, interpro, pfam FROM raw)
        JOIN gene_names ON key = upper(id) WHERE gene IS NOT NULL""",
        min_rows=25_000,
        min_coverage=0.85,
    ),
    # Most human GeneIDs of the official file are regulatory regions, which HGNC does not name.
    "gene2pubmed": Loader(
        DelimitedReader(
            {"species": "tax_id", "id": "GeneID", "paper": "PubMed_ID"}, where="species = '9606'"
        ),
        _select_annotations("paper::INTEGER AS paper"),
        min_rows=1_000_000,
        min_coverage=0.9,
    ),
}
