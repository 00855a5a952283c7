"""Published digenic pairs, and the test pairs that are excluded from training."""

from .reading import DelimitedReader, Loader

DIEP_PAIRS_READER = DelimitedReader({"id_a": "GeneA", "id_b": "GeneB"})
PAIRS_SQL = """
    SELECT DISTINCT least(a.gene, b.gene) AS gene_a, greatest(a.gene, b.gene) AS gene_b
    FROM raw JOIN gene_names AS a ON a.key = upper(id_a) JOIN gene_names AS b ON b.key = upper(id_b)
    WHERE a.gene != b.gene"""

# The sources that hold DIEP's test sets.
TEST_SETS = ("test_manual", "test_random", "test_hard", "test_dual_diagnoses")

LOADERS = {
    "dida": Loader(DIEP_PAIRS_READER, PAIRS_SQL, min_rows=130, id_expression="id_a"),
    "olida_combinations": Loader(
        DelimitedReader(
            {
                "id": "OLIDA ID",
                "disease": "Diseases",
                "effect": "Oligogenic Effect",
                "score": "FINALmeta",
                "papers": "References",
            },
            quote='"',
        ),
        """
        SELECT id AS combination, disease, effect, score::INTEGER AS confidence,
            regexp_extract_all(papers, '\\b\\d{7,8}\\b')::INTEGER[] AS papers
        FROM raw""",
        min_rows=1_200,
        dependencies=(),
    ),
    "olida_genes": Loader(
        DelimitedReader({"genes": "Genes", "combinations": "Oligogenic variant combinations"}, quote='"'),
        """
        SELECT DISTINCT unnest(regexp_extract_all(combinations, 'OLI\\d+')) AS combination, gene, size
        FROM (
            -- The coproporphyria gene is CPOX. CPO, once its alias, now names a carboxypeptidase.
            SELECT unnest(string_split(if(genes = 'ALAD; CPO', 'ALAD; CPOX', genes), '; ')) AS id,
                len(string_split(genes, '; ')) AS size, combinations
            FROM raw
        ) JOIN gene_names ON key = upper(trim(id)) WHERE gene IS NOT NULL""",
        min_rows=2_500,
        id_expression="split_part(genes, '; ', 1)",
    ),
    "olida_references": Loader(
        DelimitedReader({"paper": "Pubmed Id", "title": "Title", "year": "Year"}, quote='"'),
        """
        SELECT TRY_CAST(paper AS INTEGER) AS paper, min(TRY_CAST(year AS INTEGER)) AS year,
            min(title) AS title
        FROM raw GROUP BY 1""",
        min_rows=250,
        dependencies=(),
    ),
    **{
        name: Loader(DIEP_PAIRS_READER, PAIRS_SQL, min_rows=1, id_expression="id_a", is_required=False)
        for name in TEST_SETS
    },
}
