"""Interaction networks. Each becomes (gene_a, gene_b, weight), every pair once, with weights up to 1."""

from .reading import DelimitedReader, Loader


def _create_loader(
    reader: DelimitedReader, weight: str, min_rows: int, id_table: str = "gene_names"
) -> Loader:
    sql = f"""
        SELECT least(a.gene, b.gene) AS gene_a, greatest(a.gene, b.gene) AS gene_b,
            max({weight})::DOUBLE AS weight
        FROM raw JOIN {id_table} AS a ON a.key = upper(id_a) JOIN {id_table} AS b ON b.key = upper(id_b)
        WHERE a.gene != b.gene GROUP BY ALL"""
    dependencies = ("hgnc",) if id_table == "gene_names" else ("hgnc", id_table)
    return Loader(reader, sql, min_rows, id_expression="id_a", id_table=id_table, dependencies=dependencies)


STRING_LOADER = _create_loader(
    DelimitedReader({"id_a": "protein1", "id_b": "protein2", "score": "combined_score"}, separator=" "),
    weight="score::INTEGER / 1000",
    min_rows=150_000,
    id_table="string_info",
)

LOADERS = {
    "string_links": STRING_LOADER,
    "string_physical": STRING_LOADER,
    # The official file also has human-virus pairs, and genetic interactions, which are outcomes.
    "biogrid": _create_loader(
        DelimitedReader(
            {"id_a": "Entrez Gene Interactor A", "id_b": "Entrez Gene Interactor B"},
            optional_columns={
                "species_a": "Organism ID Interactor A",
                "species_b": "Organism ID Interactor B",
                "system_type": "Experimental System Type",
            },
            where="""coalesce(species_a, '9606') = '9606' AND coalesce(species_b, '9606') = '9606'
                AND coalesce(system_type, 'physical') = 'physical'""",
        ),
        weight="1",
        min_rows=500_000,
    ),
    "huri": _create_loader(DelimitedReader({"id_a": 0, "id_b": 1}), weight="1", min_rows=40_000),
    "humannet": _create_loader(
        DelimitedReader({"id_a": 0, "id_b": 1, "score": 2}),
        weight="score::DOUBLE / (SELECT max(score::DOUBLE) FROM raw)",
        min_rows=300_000,
    ),
    "reactome_fi": _create_loader(
        DelimitedReader({"id_a": "Gene1", "id_b": "Gene2", "score": "Score"}),
        weight="score::DOUBLE",
        min_rows=150_000,
    ),
}
