"""What is known of every gene before a patient's data is read: its carrier rate and its diseases."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._genomics import CHROMOSOME_X, get_chromosome_codes
from digenic_db._query import ReleaseReader
from digenic_db._storage import find_reference_files
from digenic_db.screening.hpo_index import HpoIndex, Inheritance, is_hpo_installed, load_hpo_index

CARRIER_RATES_PATH = Path(__file__).parent / "data" / "carrier_rates.parquet"
# Families whose near-identical or repeat-rich members attract misaligned reads.
ARTEFACT_PRONE = r"OR\d+[A-Z]\d|MUC\d|HLA-|KRTAP|NBPF|PRAMEF|GOLGA[68]|KIR\d|LILR[AB]|NPIP|USP17L|TAS2R"

_X_LINKED = Inheritance.X_LINKED | Inheritance.X_LINKED_DOMINANT | Inheritance.X_LINKED_RECESSIVE
# The modes under which one heterozygous allele is sufficient, and those that a biallelic genotype fits.
MONOALLELIC_MODES = ~(Inheritance.AUTOSOMAL_RECESSIVE | Inheritance.X_LINKED_RECESSIVE)
BIALLELIC_MODES = Inheritance.AUTOSOMAL_RECESSIVE | _X_LINKED
MODE_BY_NAME_PATTERN = {
    "autosomal dominant": Inheritance.AUTOSOMAL_DOMINANT,
    "autosomal recessive": Inheritance.AUTOSOMAL_RECESSIVE,
}
MODE_BY_VALIDITY_CODE = {
    "AD": Inheritance.AUTOSOMAL_DOMINANT,
    "AR": Inheritance.AUTOSOMAL_RECESSIVE,
    "SD": Inheritance.AUTOSOMAL_DOMINANT | Inheritance.AUTOSOMAL_RECESSIVE,
    "XL": Inheritance.X_LINKED,
}
SUPPORTED_CLASSIFICATIONS = ("definitive", "strong", "moderate", "limited")


@dataclass(frozen=True, eq=False)
class Associations:
    """Gene-disease associations. Each array has an item for each of them."""

    gene_ids: np.ndarray
    disease_indices: np.ndarray  # Into the `HpoIndex`.
    modes: np.ndarray  # `Inheritance` flags; 0 if unknown.
    allows_monoallelic: np.ndarray
    allows_biallelic: np.ndarray


@dataclass(frozen=True, eq=False)
class GeneContext:
    """The arrays are indexed by `gene_id`."""

    symbols: np.ndarray
    carrier_rates: (
        np.ndarray
    )  # How often healthy people have a qualifying variant, relative to the median gene.
    degrees: np.ndarray
    is_artefact_prone: np.ndarray
    is_on_x: np.ndarray
    has_disease: np.ndarray
    loci: np.ndarray  # A code that genes with shared exons have in common; otherwise -1.
    is_little_known: np.ndarray
    associations: Associations
    hpo: HpoIndex | None  # None if the `screen` extra is not installed.


def load_gene_context(db: ReleaseReader) -> GeneContext:
    """Return the context of the release's genes, with the installed gene-disease validity data, if any."""
    return _load_cached_context(db, tuple(find_reference_files("validity", "validity.parquet")))


@functools.lru_cache(2)
def _load_cached_context(db: ReleaseReader, validity_paths: tuple[Path, ...]) -> GeneContext:
    return build_gene_context(db, load_hpo_index() if is_hpo_installed() else None, validity_paths)


def build_gene_context(
    db: ReleaseReader, hpo: HpoIndex | None, validity_paths: tuple[Path, ...]
) -> GeneContext:
    genes = db.genes
    rates = pd.read_parquet(CARRIER_RATES_PATH).set_index("gene")["rate"]
    associations = _build_associations(db, hpo, validity_paths)
    return GeneContext(
        symbols=genes["symbol"].to_numpy(object),
        carrier_rates=rates.reindex(genes["symbol"]).fillna(1).to_numpy(float),
        degrees=genes["degree"].to_numpy(float),
        is_artefact_prone=genes["symbol"].str.match(ARTEFACT_PRONE).to_numpy(bool),
        is_on_x=_find_x_genes(db),
        has_disease=np.bincount(associations.gene_ids, minlength=len(genes)) > 0,
        loci=get_locus_codes(db),
        is_little_known=genes["little_known"].astype("boolean").fillna(False).to_numpy(bool),
        associations=associations,
        hpo=hpo,
    )


def get_locus_codes(db: ReleaseReader) -> np.ndarray:
    """Return a code for each `gene_id` that the genes of one complex locus have in common; otherwise -1."""
    return pd.factorize(db.genes["locus"])[0]


def format_inheritance(modes: int) -> str:
    """Return the names of `Inheritance` flags, such as "X-linked recessive"."""
    names = [
        str(mode.name).lower().replace("_linked", "-linked").replace("_", " ") for mode in Inheritance(modes)
    ]
    return " or ".join(name.capitalize() if name[1] == "-" else name for name in names) or "unknown"


def _build_associations(
    db: ReleaseReader, hpo: HpoIndex | None, validity_paths: tuple[Path, ...]
) -> Associations:
    if hpo is None:
        return Associations(*(np.zeros(0, dtype) for dtype in (int, int, int, bool, bool)))
    # Nearly all are approved symbols, whose look-up needs no query.
    gene_ids = db.get_gene_ids(hpo.associated_genes)
    gene_ids[gene_ids < 0] = db.resolve_gene_ids(pd.Series(hpo.associated_genes)[gene_ids < 0])
    disease_indices = np.array(hpo.associated_diseases)[gene_ids >= 0]
    gene_ids = gene_ids[gene_ids >= 0]
    stated_modes = _get_disease_modes(hpo)[disease_indices]
    # HPO lists a few autosomal genes for an X-linked disease, of which they are not the cause.
    is_on_x = _find_x_genes(db)[gene_ids]
    is_misassigned = (stated_modes > 0) & ((stated_modes & ~_X_LINKED) == 0) & ~is_on_x
    gene_ids, disease_indices, stated_modes = (
        column[~is_misassigned] for column in (gene_ids, disease_indices, stated_modes)
    )

    # Orphanet's diseases have no mode in HPO's files. They take the gene's, provided that it has only one kind.
    gene_modes = np.zeros(db.release.gene_count, int)
    np.bitwise_or.at(gene_modes, gene_ids, stated_modes)
    gene_modes = np.where(gene_modes > 0, gene_modes, _read_validity_modes(db, validity_paths))
    modes = np.where(stated_modes > 0, stated_modes, gene_modes[gene_ids])
    # Failing that, a disease is recessive if most of its other genes are.
    recessive_votes = (modes == Inheritance.AUTOSOMAL_RECESSIVE).astype(int) * 2 - (modes > 0)
    is_mostly_recessive = np.bincount(disease_indices, recessive_votes)[disease_indices] > 0
    modes[(modes == 0) & is_mostly_recessive] = Inheritance.AUTOSOMAL_RECESSIVE
    is_mixed = ((modes & MONOALLELIC_MODES) > 0) & ((modes & ~MONOALLELIC_MODES) > 0)
    is_ambiguous = (stated_modes == 0) & is_mixed
    return Associations(
        gene_ids,
        disease_indices,
        modes,
        allows_monoallelic=~is_ambiguous & (((modes & MONOALLELIC_MODES) > 0) | (modes == 0)),
        allows_biallelic=~is_ambiguous & ((modes & BIALLELIC_MODES) > 0),
    )


def _find_x_genes(db: ReleaseReader) -> np.ndarray:
    return get_chromosome_codes(db.genes["chromosome_grch38"]) == CHROMOSOME_X


def _get_disease_modes(hpo: HpoIndex) -> np.ndarray:
    """Return each disease's annotated modes, or else the mode that its name states."""
    modes = np.array(hpo.disease_inheritance)
    names = pd.Series(hpo.disease_names).str.lower()
    for pattern, mode in MODE_BY_NAME_PATTERN.items():
        modes[(modes == 0) & names.str.contains(pattern, regex=False)] = mode
    return modes


def _read_validity_modes(db: ReleaseReader, validity_paths: tuple[Path, ...]) -> np.ndarray:
    modes = np.zeros(db.release.gene_count, int)
    for path in validity_paths:
        table = pd.read_parquet(path, columns=["gene", "inheritance", "classification"])
        gene_ids = db.get_gene_ids(table["gene"].tolist())
        is_supported = table["classification"].str.lower().isin(SUPPORTED_CLASSIFICATIONS) & (gene_ids >= 0)
        for code, mode in MODE_BY_VALIDITY_CODE.items():
            modes[gene_ids[is_supported & (table["inheritance"] == code)]] |= mode
    return modes
