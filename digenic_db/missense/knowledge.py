"""Gene-level evidence: the gene network and gene-disease links."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from digenic_db._io import GENE_COLUMNS, PathLike, find_column, parse_numbers, read_table, require_column
from digenic_db._query import ReleaseReader, read_pairs
from digenic_db.errors import InputError
from digenic_db.missense.variants import resolve_genes

DISEASE_COLUMNS = ("disease", "disease id", "term", "disease name", "phenotype")
WEIGHT_COLUMNS = ("weight", "combined score", "score", "confidence")
ANY_DISEASE_WEIGHT = 2.0
MAX_DISEASE_PAIRS = 50_000_000
RELEASE_LINKS = "SELECT gene_a, gene_b, weight FROM string_links"
RELEASE_DISEASES = "SELECT gene, term AS disease FROM diseases UNION SELECT gene, disease FROM hpo_genes"


@dataclass(frozen=True, repr=False)
class GeneKnowledge:
    """Genes, the symmetric weights of their links, and a genes-by-diseases indicator."""

    genes: pd.Index
    links: scipy.sparse.csr_array
    diseases: scipy.sparse.csr_array

    def __repr__(self) -> str:
        return (
            f"<{len(self.genes):,} genes, {self.links.nnz // 2:,} links, {self.diseases.shape[1]:,} diseases>"
        )

    @classmethod
    def load(
        cls,
        db: ReleaseReader,
        *,
        network: PathLike | pd.DataFrame | None = None,
        diseases: PathLike | pd.DataFrame | None = None,
    ) -> GeneKnowledge:
        """Read your own tables. A full release supplies those not given: STRING, and DISEASES with HPO.

        `network` has two gene columns and perhaps a weight. `diseases` has a gene and a disease column.
        """
        links = pd.DataFrame({"gene_a": [], "gene_b": [], "weight": []})
        annotations = pd.DataFrame({"gene": [], "disease": []})
        if network is not None:
            links = _read_network(db, network)
        elif db.release.is_full:
            links = db.sql(RELEASE_LINKS)
        if diseases is not None:
            annotations = _read_diseases(db, diseases)
        elif db.release.is_full:
            annotations = db.sql(RELEASE_DISEASES)

        named = (db.genes["symbol"], links["gene_a"], links["gene_b"], annotations["gene"])
        genes = pd.Index(sorted({gene for names in named for gene in names.unique()} - {""}))
        a, b = genes.get_indexer(links["gene_a"]), genes.get_indexer(links["gene_b"])
        edges = pd.DataFrame({"a": np.minimum(a, b), "b": np.maximum(a, b), "weight": links["weight"]})
        edges = edges[(edges["a"] >= 0) & (a != b)].groupby(["a", "b"], as_index=False).max()
        upper = scipy.sparse.csr_array(
            (edges["weight"].to_numpy(dtype=float), (edges["a"], edges["b"])), shape=(len(genes),) * 2
        )
        terms, distinct = pd.factorize(annotations["disease"], sort=True)
        indicator = scipy.sparse.csr_array(
            (np.ones(len(annotations)), (genes.get_indexer(annotations["gene"]), terms)),
            shape=(len(genes), len(distinct)),
        )
        return cls(genes, upper + upper.T, indicator)

    def add_genes(self, names: pd.Index) -> GeneKnowledge:
        """The same, with an empty row for each of `names` that was not among the genes."""
        genes = self.genes.append(names.difference(self.genes))
        links, diseases = self.links.copy(), self.diseases.copy()
        links.resize((len(genes), len(genes)))
        diseases.resize((len(genes), diseases.shape[1]))
        return GeneKnowledge(genes, links, diseases)

    def compute_features(self) -> np.ndarray:
        """Each gene's degree, its diseases' number and specificity, and its neighbours' diseases."""
        degree, count = self.links.sum(axis=1), self.diseases.sum(axis=1)
        disease_weights = self.diseases @ scipy.sparse.diags_array(
            1 / np.maximum(self.diseases.sum(axis=0), 1)
        )
        specificity = disease_weights.sum(axis=1)
        max_specificity = disease_weights.max(axis=1).toarray() if disease_weights.nnz else specificity
        neighbours = self.links @ np.column_stack([count > 0, np.log1p(specificity)]) / (degree[:, None] + 1)
        return np.column_stack([degree, count, specificity, max_specificity, neighbours])

    def build_disease_matrix(self) -> scipy.sparse.csr_array:
        """The genes-by-diseases matrix that is factorised.

        Rows have unit length, so that a gene with hundreds of diseases does not dominate the objective. Most
        diseases have one gene, which a low-rank factorisation cannot represent, so a last column means "any disease".
        """
        count = self.diseases.sum(axis=1)
        if count @ count > MAX_DISEASE_PAIRS:
            raise InputError(
                f"Genes share so many diseases that their network could pass {MAX_DISEASE_PAIRS:,} links. "
                "Keep only the curated gene-disease pairs."
            )
        unit = scipy.sparse.diags_array(1 / np.sqrt(np.maximum(count, 1))) @ self.diseases
        return scipy.sparse.hstack(
            [unit, scipy.sparse.csr_array((count > 0)[:, None] * ANY_DISEASE_WEIGHT)], format="csr"
        )


def _read_network(db: ReleaseReader, source: PathLike | pd.DataFrame) -> pd.DataFrame:
    table, first, second = read_pairs(db, source)
    column = find_column(table, *WEIGHT_COLUMNS, *(["column_3"] if table.shape[1] == 3 else []))
    weight = parse_numbers(table[column]) if column else np.ones(len(table))
    if not len(table) or not (np.isfinite(weight) & (weight >= 0)).all():
        raise InputError("The network needs links, and each weight must be a number, 0 or more.")
    a, b = (resolve_genes(table[name], db).astype(str) for name in (first, second))
    return pd.DataFrame({"gene_a": a, "gene_b": b, "weight": weight / max(weight.max(), 1)})


def _read_diseases(db: ReleaseReader, source: PathLike | pd.DataFrame) -> pd.DataFrame:
    table = read_table(source, expect=(*GENE_COLUMNS, *DISEASE_COLUMNS))
    genes = resolve_genes(table[require_column(table, *GENE_COLUMNS)], db).astype(str)
    diseases = table[require_column(table, *DISEASE_COLUMNS)].astype(str).fillna("").str.casefold()
    pairs = pd.DataFrame({"gene": genes, "disease": diseases})
    return pairs[(pairs != "").all(axis=1)].drop_duplicates()
