"""Values measured for single genes."""

from .reading import DelimitedReader, Loader


def _select_per_gene(values: str, key: str = "upper(id)") -> str:
    return (
        f"SELECT gene, {values} FROM raw JOIN gene_names ON key = {key} WHERE gene IS NOT NULL GROUP BY gene"
    )


def _select_medians(*columns: str) -> str:
    return ", ".join(f"median({column}::DOUBLE) AS {column}" for column in columns)


def _create_gene_list_loader(min_rows: int) -> Loader:
    return Loader(
        DelimitedReader({"id": 0}), _select_per_gene("true AS essential"), min_rows, id_expression="id"
    )


HI_SYMBOL = "upper(split_part(label, '|', 1))"

LOADERS = {
    "gnomad": Loader(
        DelimitedReader({"id": "gene_id", "pli": "pLI", "prec": "pRec", "cds_length": "cds_length"}),
        _select_per_gene(_select_medians("pli", "prec", "cds_length")),
        min_rows=17_000,
        id_expression="id",
    ),
    "gene_scores": Loader(
        DelimitedReader(
            {
                "id": "gene_name",
                "rvis": "RVIS_percentile",
                "dn_ds": "slr_dnds",
                "gdi": "GDI",
                "age": "gene_age",
            }
        ),
        _select_per_gene(_select_medians("rvis", "dn_ds", "gdi", "age")),
        min_rows=16_000,
        id_expression="id",
    ),
    "haploinsufficiency": Loader(
        DelimitedReader({"label": 3, "probability": 4}, comment_prefixes=("track", "#")),
        _select_per_gene(_select_medians("probability"), HI_SYMBOL),
        min_rows=16_000,
        id_expression=HI_SYMBOL,
    ),
    "essential_mouse": _create_gene_list_loader(2_000),
    "essential_cells": _create_gene_list_loader(600),
    "gtex": Loader(
        DelimitedReader(
            {"id": "Name", "label": "Description"}, where="id NOT LIKE '%PAR_Y'", keep_other_columns=True
        ),
        """
        SELECT gene, tissue, max(tpm::DOUBLE) AS tpm
        FROM (UNPIVOT raw ON COLUMNS(* EXCLUDE (id, label)) INTO NAME tissue VALUE tpm)
        JOIN gene_names ON key = split_part(id, '.', 1) WHERE gene IS NOT NULL GROUP BY ALL""",
        min_rows=800_000,
        min_coverage=0.85,
    ),
    "paxdb": Loader(
        DelimitedReader({"id": "string_external_id", "ppm": "abundance"}),
        "SELECT gene, max(ppm::DOUBLE) AS ppm FROM raw JOIN string_info ON key = id GROUP BY gene",
        min_rows=10_000,
        id_expression="id",
        min_mapped_fraction=0.55,  # Its protein ids may be from an older STRING.
        id_table="string_info",
        dependencies=("hgnc", "string_info"),
    ),
}
