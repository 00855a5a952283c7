"""ClinGen's gene-disease validity curations, with their modes of inheritance."""

import re
from itertools import islice

import pandas as pd

from digenic_db._io import read_lines, read_table, require_column
from digenic_db.errors import InputError

from ..source_file import SourceFile
from .dataset import Dataset, IndexRequest, IndexSummary

COLUMNS = {
    "gene": "GENE ID (HGNC)",
    "disease_id": "DISEASE ID (MONDO)",
    "disease": "DISEASE LABEL",
    "inheritance": "MOI",
    "classification": "CLASSIFICATION",
}
CLINGEN = SourceFile(
    "clingen",
    ("clingen*validity*.csv*", "clingen-gene-disease-summary*.csv*"),
    licence="CC0 (ClinGen)",
    url="https://search.clinicalgenome.org/kb/gene-validity/download",
    file_name="clingen-gene-validity.csv",
)


def read_validity(request: IndexRequest) -> pd.DataFrame:
    """The curations of scored genes: gene, disease_id, disease, inheritance, classification."""
    path = request.files[CLINGEN.name][-1]
    table = read_table(path, expect=COLUMNS.values())
    curations = pd.DataFrame({name: table[require_column(table, column)] for name, column in COLUMNS.items()})
    resolutions = request.db.resolve_all(curations["gene"])
    curations["gene"] = [resolutions[hgnc_id].gene for hgnc_id in curations["gene"]]
    curations = curations.dropna(subset="gene")
    if curations.empty:
        raise InputError(f"{path} lists no curation of a known gene.")
    return curations


def write_validity_index(request: IndexRequest) -> IndexSummary:
    curations = read_validity(request)
    curations.to_parquet(request.output_directory / "validity.parquet", index=False)
    preamble = "".join(islice(read_lines(request.files[CLINGEN.name][-1]), 4))
    match = re.search(r"FILE CREATED: (\d{4}-\d\d-\d\d)", preamble)
    date = match[1] if match else None
    return IndexSummary(len(curations), date, date)


DATASETS = (
    Dataset(
        "validity", "validity", "Gene-disease validity, with inheritance", (CLINGEN,), write_validity_index
    ),
)
