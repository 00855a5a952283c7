"""The evidence for a pair by name, read from a full release's evidence database."""

import duckdb
import pandas as pd

from digenic_db._io import format_truncated_list, quote_literal

MAX_NAME_COUNT = 6
# Each kind of evidence, and the table of the genes that have it.
COVERAGE_TABLES = {
    "human phenotypes": "hpo_genes",
    "Disease Ontology terms": "diseases",
    "mouse phenotypes": "mgi",
    "pathways": "reactome_pathways",
    "GO terms": "go_annotations",
    "STRING links": "_string_score JOIN gene_ids USING (gene_id)",
    "papers": "citations",
    "domains": "domains",
    "expression": "gtex",
    "constraint": "gnomad",
}


def build_missing_evidence_sql(where: str = "true") -> str:
    """Return SQL for `gene` and `missing_evidence`: the kinds that it lacks, comma-separated, or NULL."""
    kinds = [
        f"if(gene IN (SELECT gene FROM {table} WHERE {where}), NULL, '{kind}')"
        for kind, table in COVERAGE_TABLES.items()
    ]
    return f"""
        SELECT gene, nullif(concat_ws(', ', {", ".join(kinds)}), '') AS missing_evidence
        FROM gene_ids WHERE {where}"""


def _select_specific_terms(annotations: str, root: str | None = None) -> str:
    """Return SQL for the names of shared terms that have no shared descendant, and that lie under `root`."""
    condition = f"term IN (SELECT term FROM ontology_ancestors WHERE ancestor = '{root}')" if root else "true"
    return f"""
        WITH shared AS (
            SELECT ancestor AS term FROM {annotations} JOIN ontology_ancestors USING (term)
            WHERE gene IN ($a, $b) GROUP BY ALL HAVING count(DISTINCT gene) = 2
        ), lineage AS (FROM (FROM shared WHERE {condition}) JOIN ontology_ancestors USING (term))
        SELECT name FROM lineage JOIN ontology_terms USING (term)
        WHERE term NOT IN (SELECT ancestor FROM lineage WHERE ancestor != term)
        GROUP BY name HAVING count(*) > 2 ORDER BY count(*) DESC, name"""


def _select_shared_values(table: str, column: str, order: str) -> str:
    return f"""
        SELECT {column} FROM {table} GROUP BY {column}
        HAVING bool_or(gene = $a) AND bool_or(gene = $b) ORDER BY {order}, {column}"""


SHARED_EVIDENCE_SQL = {
    "phenotypes": _select_specific_terms("hpo_genes", "HP:0000118"),
    "diseases": _select_specific_terms("diseases"),
    "OMIM and Orphanet entries": _select_shared_values("hpo_genes", "disease", "count(DISTINCT gene)"),
    "pathways": _select_shared_values("reactome_pathways", "name", "count(*)"),
    "processes": _select_specific_terms("go_annotations", "GO:0008150"),
    "STRING neighbours": _select_shared_values(
        "both_ways(string_confident)", "term", "-sum(weight) FILTER (gene IN ($a, $b))"
    ),
    "papers (PubMed)": _select_shared_values(
        "(FROM citations WHERE gene IN ($a, $b))", "paper", "min(genes)"
    ),
}
PAIR_CONDITION = "gene_a = $a AND gene_b = $b"
REPORTS_SQL = (
    f"""
    SELECT concat_ws(', ', 'PMID ' || paper, min(year), min(disease),
        'OLIDA confidence ' || max(confidence) || ' of 3',
        if(bool_or(effect ILIKE 'dual%'), 'as a dual diagnosis', NULL),
        if(min(size) > 2, 'among ' || min(size) || ' genes', NULL))
    FROM olida_reports WHERE {PAIR_CONDITION} GROUP BY paper ORDER BY paper""",
    f"SELECT 'listed in DIDA' FROM dida WHERE {PAIR_CONDITION}",
    f"SELECT 'listed by the authors of DIEP' FROM test_pairs WHERE {PAIR_CONDITION} AND test_set = 'test_manual'",
)


class PairEvidence:
    """Queries about the approved symbols `gene_a` < `gene_b`, on a connection to a full release."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, gene_a: str, gene_b: str) -> None:
        self._connection = connection
        self._literals = quote_literal(gene_a), quote_literal(gene_b)

    def read_features(self) -> pd.DataFrame:
        """Return feature, evidence, description and value for each feature."""
        sql = "WITH pair AS (SELECT $a AS gene_a, $b AS gene_b) FROM pair_features(pair)"
        values = self._run_query(sql).df().iloc[0]
        features = self._run_query("SELECT feature, evidence, description FROM features").df()
        return features.assign(value=values[features["feature"]].to_numpy(float))

    def read_shared_names(self) -> dict[str, list[str]]:
        return {kind: names for kind, sql in SHARED_EVIDENCE_SQL.items() if (names := self._read_column(sql))}

    def read_missing_evidence(self) -> dict[str, str | None]:
        return dict(
            self._run_query(build_missing_evidence_sql("gene IN ($a, $b)") + " ORDER BY gene").fetchall()
        )

    def read_reports(self) -> list[str]:
        return [report for sql in REPORTS_SQL for report in self._read_column(sql)]

    def read_training_kind(self) -> str | None:
        kinds = self._read_column(f"SELECT kind FROM training_pairs WHERE {PAIR_CONDITION}")
        return kinds[0] if kinds else None

    def read_mouse_mutants(self) -> list[str] | None:
        """Return a description of each double mutant, or None if the release has no mouse genotypes."""
        tables = self._read_column("SELECT table_name FROM duckdb_tables()")
        if "mouse_genotypes" not in tables:
            return None
        rows = self._run_query(
            f"""
            SELECT genotype, background, abnormal_terms, papers FROM mouse_genotypes WHERE {PAIR_CONDITION}
            ORDER BY genotype, background"""
        ).fetchall()
        name_by_term = (
            dict(self._run_query("FROM mouse_terms").fetchall()) if rows and "mouse_terms" in tables else {}
        )
        descriptions = []
        for genotype, background, terms, papers in rows:
            names = format_truncated_list([name_by_term.get(term, term) for term in terms], MAX_NAME_COUNT)
            outcome = f"abnormal ({names})" if terms else "no abnormal phenotype"
            parts = [genotype, background, outcome, papers and f"PMID {', '.join(papers)}"]
            descriptions.append("; ".join(filter(None, parts)))
        return descriptions

    def _run_query(self, sql: str) -> duckdb.DuckDBPyRelation:
        return self._connection.sql(sql.replace("$a", self._literals[0]).replace("$b", self._literals[1]))

    def _read_column(self, sql: str) -> list[str]:
        return [str(value) for (value,) in self._run_query(sql).fetchall()]
