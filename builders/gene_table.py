"""The gene table and the table of gene names that a release carries."""

from collections.abc import Sequence

import duckdb
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from digenic_db._query import GENE_KEY_MACROS, resolve_gene_list
from digenic_db._query.explanation_evidence import build_missing_evidence_sql

from .errors import BuildError

EXPRESSION_COMPONENT_COUNT = 12


def read_gene_tables(
    connection: duckdb.DuckDBPyConnection, subset: Sequence[str] | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the genes in the order of `gene_id`, and their names. Genes outside `subset` become unscored."""
    genes = connection.sql(
        f"""
        SELECT gene_id, gene_table.*, missing_evidence, gene_summaries.* EXCLUDE (gene)
        FROM gene_ids JOIN gene_summaries USING (gene) JOIN ({build_missing_evidence_sql()}) USING (gene)
        JOIN gene_table ON gene = symbol ORDER BY gene_id"""
    ).df()
    genes = genes.join(compute_expression_components(connection), on="symbol")
    names = connection.sql("FROM gene_names ORDER BY key").df()
    if subset is not None:
        connection.execute(GENE_KEY_MACROS.replace("CREATE MACRO", "CREATE TEMP MACRO"))
        connection.execute("CREATE TEMP VIEW _gene_names AS FROM gene_names")
        genes = genes[genes["symbol"].isin(resolve_gene_list(connection, subset))].reset_index(drop=True)
        if len(genes) < 2:
            raise BuildError(f"`genes` must name at least 2 protein-coding genes, got {len(genes)}.")
        is_unscored = names["gene"].notna() & ~names["gene"].isin(genes["symbol"])
        names.loc[is_unscored, "detail"] = names["gene"]
        names.loc[is_unscored, ["gene", "kind"]] = None, "unscored"
    return genes, names


def compute_expression_components(connection: duckdb.DuckDBPyConnection) -> pd.DataFrame:
    """Return the leading principal components of log(1 + TPM) across tissues, indexed by symbol."""
    expression = connection.sql("FROM gtex").df().pivot(index="gene", columns="tissue", values="tpm")
    component_count = min(EXPRESSION_COMPONENT_COUNT, *expression.shape)
    components = PCA(component_count, svd_solver="full").fit_transform(np.log1p(expression.fillna(0)))
    columns = [f"expression_pc{number}" for number in range(1, component_count + 1)]
    return pd.DataFrame(components.round(2) + 0.0, expression.index, columns)  # Adding 0.0 normalises -0.0.
