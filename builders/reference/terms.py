"""The genes of each disease, phenotype and pathway, for selecting pairs by biology.

Each dataset writes `names.parquet` (term, name, is_synonym) and `genes.parquet` (term, gene). A term's genes
include those of its descendants.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from digenic_db._io import Ontology, open_connection, read_obo, read_table, require_column
from digenic_db._query import open_sql_connection
from digenic_db.errors import InputError

from ..load.annotations import REACTOME_SQL, read_gmt
from ..load.reading import extract_member
from ..source_file import SourceFile, get_catalogue_source
from .dataset import Dataset, IndexRequest, IndexSummary
from .validity import CLINGEN, read_validity

UNSUPPORTED_CLASSIFICATIONS = ("Disputed", "Refuted", "No Known Disease Relationship")
ABSENT_FREQUENCY = r"0/\d+|0%|HP:0040285"
HGNC_FROM_NAMES_SQL = """
    SELECT coalesce(gene, key) AS symbol, key AS prev_symbol FROM gene_names WHERE kind NOT IN ('alias', 'id')"""
PROPAGATE_SQL = """
    WITH RECURSIVE propagated AS (
        SELECT term, gene FROM annotations UNION SELECT parent, gene FROM propagated JOIN parents USING (term)
    ) FROM propagated ORDER BY ALL"""

HPO = get_catalogue_source("hpo", "hp.obo*")
HPO_GENES = get_catalogue_source("hpo_genes", "genes_to_phenotype.txt*")
HPO_DISEASES = SourceFile(
    "hpo_diseases",
    ("phenotype.hpoa*",),
    HPO.licence,
    url=str(HPO.url).replace("hp.obo", "phenotype.hpoa"),
    version=HPO.version,
    is_required=False,
)
DISEASE_ONTOLOGY = get_catalogue_source("disease_ontology", "doid.obo*")
DISEASE_GENES = get_catalogue_source("diseases", "human_disease_knowledge_filtered.tsv*")
REACTOME = get_catalogue_source("reactome_pathways", "ReactomePathways.gmt*")


def write_phenotype_index(request: IndexRequest) -> IndexSummary:
    ontology = read_obo(request.files[HPO.name][0])
    annotations = _read_hpo_annotations(request)
    row_count = _write_terms(request, _list_names(ontology), annotations[["term", "gene"]], ontology)
    date = ontology.version.rpartition("/")[2]
    return IndexSummary(row_count, date=date if date.replace("-", "").isdigit() else None)


def write_disease_index(request: IndexRequest) -> IndexSummary:
    ontology = read_obo(request.files[DISEASE_ONTOLOGY.name][0])
    curated = read_table(request.files[DISEASE_GENES.name][0], header=False).rename(
        columns={1: "gene", 2: "term"}
    )
    mendelian = _read_hpo_annotations(request)[["disease_id", "gene"]].rename(columns={"disease_id": "term"})
    names = [_list_names(ontology), curated[["term", 3]].rename(columns={3: "name"})]
    annotations = [curated[["term", "gene"]], mendelian]
    for path in request.files[HPO_DISEASES.name][:1]:
        names.append(_read_columns(path, term="database_id", name="disease_name"))
    if request.files[CLINGEN.name]:
        curations = read_validity(request).rename(columns={"disease_id": "term", "disease": "name"})
        curations = curations[~curations["classification"].isin(UNSUPPORTED_CLASSIFICATIONS)]
        names.append(curations[["term", "name"]])
        annotations.append(curations[["term", "gene"]])
    return IndexSummary(_write_terms(request, pd.concat(names), pd.concat(annotations), ontology))


def write_pathway_index(request: IndexRequest) -> IndexSummary:
    with (
        open_sql_connection(request.db.release) as connection,
        extract_member(request.files[REACTOME.name][0], "*.gmt") as path,
    ):
        connection.execute("CREATE VIEW hgnc AS " + HGNC_FROM_NAMES_SQL)
        read_gmt(connection, path)
        table = connection.sql(REACTOME_SQL).df()
    return IndexSummary(_write_terms(request, table[["term", "name"]], table[["term", "gene"]]))


def _read_hpo_annotations(request: IndexRequest) -> pd.DataFrame:
    """gene, term and disease_id, without the rows that say a phenotype is absent."""
    path = request.files[HPO_GENES.name][0]
    table = _read_columns(
        path, gene="ncbi_gene_id", term="hpo_id", frequency="frequency", disease_id="disease_id"
    )
    return table[~table["frequency"].str.fullmatch(ABSENT_FREQUENCY)]


def _read_columns(path: Path, **columns: str) -> pd.DataFrame:
    table = read_table(path, expect=columns.values())
    return pd.DataFrame({name: table[require_column(table, column)] for name, column in columns.items()})


def _list_names(ontology: Ontology) -> pd.DataFrame:
    terms = [term for term in ontology.terms if not term.is_obsolete]
    rows = [(term.id, name, name != term.name) for term in terms for name in (term.name, *term.synonyms)]
    return pd.DataFrame(rows, columns=["term", "name", "is_synonym"])


def _list_parents(ontology: Ontology | None) -> Iterable[dict[str, str]]:
    for term in ontology.terms if ontology else ():
        yield from ({"term": term.id, "parent": parent} for parent in (*term.is_a, *term.replaced_by))
        yield from ({"term": former_id, "parent": term.id} for former_id in term.alt_ids)


def _write_terms(
    request: IndexRequest, names: pd.DataFrame, annotations: pd.DataFrame, ontology: Ontology | None = None
) -> int:
    """Write both files, and return the number of rows of `genes.parquet`."""
    resolutions = request.db.resolve_all(annotations["gene"])
    annotations = annotations.assign(gene=[resolutions[name].gene for name in annotations["gene"]]).dropna()
    if annotations.empty:
        raise InputError("No annotation names a known gene.")
    schema = pa.schema({"term": pa.string(), "parent": pa.string()})
    with open_connection() as connection:
        connection.register("annotations", annotations)
        connection.register("parents", pa.Table.from_pylist(list(_list_parents(ontology)), schema))
        genes = connection.sql(PROPAGATE_SQL).df()
    genes.to_parquet(request.output_directory / "genes.parquet", index=False, compression="zstd")
    names = names.reindex(columns=["term", "name", "is_synonym"]).drop_duplicates(["term", "name"])
    names["is_synonym"] = names["is_synonym"].eq(True)
    names[names["term"].isin(set(genes["term"]))].to_parquet(
        request.output_directory / "names.parquet", index=False
    )
    return len(genes)


DATASETS = (
    Dataset(
        "diseases",
        "diseases",
        "The genes of each disease",
        (DISEASE_ONTOLOGY, DISEASE_GENES, HPO_GENES, HPO_DISEASES, replace(CLINGEN, is_required=False)),
        write_disease_index,
    ),
    Dataset(
        "phenotypes", "phenotypes", "The genes of each HPO term", (HPO, HPO_GENES), write_phenotype_index
    ),
    Dataset("pathways", "pathways", "The genes of each Reactome pathway", (REACTOME,), write_pathway_index),
)
