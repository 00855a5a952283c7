"""The genes, their ids and their positions."""

from .reading import DelimitedReader, Loader

HGNC_COLUMNS = (
    *("hgnc_id", "symbol", "name", "locus_type", "status", "alias_symbol", "prev_symbol"),
    *("entrez_id", "ensembl_gene_id", "uniprot_ids"),
)

GENCODE_LOADER = Loader(
    DelimitedReader(
        {"chromosome": 0, "kind": 2, "first": 3, "last": 4, "attributes": 8}, where="kind = 'gene'"
    ),
    r"""
    WITH parsed AS (
        SELECT regexp_replace(chromosome, '^chr', '') AS chromosome, first::INTEGER AS start,
            last::INTEGER AS "end", regexp_extract(attributes, 'gene_id "(\w+)', 1) AS id,
            upper(regexp_extract(attributes, 'gene_name "([^"]+)', 1)) AS name
        FROM raw WHERE attributes NOT LIKE '%PAR_Y%' AND attributes NOT LIKE '%gene_id "ENSGR%'
    )
    SELECT gene, chromosome, start, "end" FROM (
        SELECT parsed.*, gene, 0 AS preference FROM parsed JOIN gene_names ON key = id
        UNION ALL
        SELECT parsed.*, gene, 1 FROM parsed JOIN gene_names ON key = name
        WHERE kind IN ('symbol', 'previous') AND id NOT IN (SELECT key FROM gene_names)
    )
    WHERE gene IS NOT NULL AND regexp_full_match(chromosome, '\d+|X|Y|M')
    QUALIFY 1 = row_number() OVER (
        PARTITION BY gene ORDER BY preference, "end" - start DESC, chromosome, start
    )
    """,
    min_rows=17_000,
    min_coverage=0.9,
)

LOADERS = {
    "hgnc": Loader(
        DelimitedReader({name: name for name in HGNC_COLUMNS}, quote='"'),
        "SELECT * EXCLUDE (status) FROM raw WHERE status = 'Approved'",
        min_rows=40_000,
        dependencies=(),
    ),
    "gencode_grch38": GENCODE_LOADER,
    "gencode_grch37": GENCODE_LOADER,
    "string_info": Loader(
        DelimitedReader(
            {"protein": "string_protein_id", "name": "preferred_name", "annotation": "annotation"}
        ),
        """
        SELECT protein AS key, gene, annotation
        FROM raw JOIN gene_names ON key = upper(name) WHERE gene IS NOT NULL""",
        min_rows=17_000,
        id_expression="name",
    ),
}
