"""The published cases and the healthy exomes, divided into a tuning set and a held-out set."""

import functools
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED
from benchmarks.screening_study.held_out_scores import get_fold, resolve_pairs
from digenic_db import Database
from digenic_db._storage import SCALED_HIGH_SCORE
from digenic_db._variants import Filters, read_variants
from digenic_db.screening.carriers import split_carried_alleles
from digenic_db.screening.pair_scores import PairList, PairScores

EXOMES = {
    "S1": SHARED / "reference/exomes/s1_exome.grch38.vcf.gz",
    "NA12878": SHARED / "reference/exomes/na12878_exome.grch37.vcf.gz",
    "HG03517": SHARED / "reference/exomes/hg03517_exonic.grch38.vcf.gz",
    "Pfeiffer": SHARED / "variants/pfeiffer_exome.grch37.vcf.gz",
}
TUNING_EXOMES = ("S1", "NA12878", "HG03517")
PFEIFFER_SPIKE = ("10", 123256215)  # Exomiser's authors added this variant to a healthy exome.
MISLABELLED_COMBINATIONS = ("OLI001", "OLI918", "OLI936")
CASES_PER_GENE = 2
TUNING_PERCENT = {"monogenic": 50, "digenic": 60}
SPIKE_INDEX_OFFSET = 1 << 24
VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"

type Variant = tuple[str, int, str, str, str]  # Chromosome, GRCh38 position, REF, ALT and GT.


@dataclass(frozen=True)
class Case:
    """A patient with one causal gene or two. All cases of one gene, or one gene pair, are in the same set."""

    name: str
    genes: tuple[str, ...]
    variants: tuple[Variant, ...]
    observed: tuple[str, ...]
    excluded: tuple[str, ...] = ()
    is_tuning: bool = False
    source: str = ""  # The paper of a monogenic case, or the split of a digenic one in VarCoPP2.

    @property
    def fold(self) -> int | None:
        return get_fold((self.genes[0], self.genes[1])) if len(self.genes) == 2 else None


def read_monogenic_cases(db: Database) -> list[Case]:
    """Return up to `CASES_PER_GENE` cases of each gene, among those with terms and with small variants only."""
    path = SHARED / "reference/cases/derived_phenopacket_store_even_pmid.tsv.gz"
    table = pd.read_csv(path, sep="\t", dtype=str, na_filter=False)
    table["is_usable"] = (table["ref"] + table["alt"]).str.fullmatch("[ACGT]{2,}") & (
        table["hpo_observed"] != ""
    )
    resolutions = db.resolve_all(table["hgnc_id"])
    cases_by_gene: dict[str, list[Case]] = {}
    for name, rows in sorted(table.groupby("case_id"), key=lambda item: _hash_text(str(item[0]))):
        first = rows.iloc[0]
        gene = resolutions[first["hgnc_id"]].gene
        if gene and rows["is_usable"].all() and rows["hgnc_id"].nunique() == 1:
            case = Case(
                name=f"case{_hash_text(str(name))}",
                genes=(gene,),
                variants=_list_variants(rows[["chrom", "pos", "ref", "alt", "zygosity"]]),
                observed=tuple(first["hpo_observed"].split(";")),
                excluded=tuple(filter(None, first["hpo_excluded"].split(";"))),
                is_tuning=_hash_text(gene) % 100 < TUNING_PERCENT["monogenic"],
                source=f"PMID:{first['pmid']}",
            )
            cases_by_gene.setdefault(gene, []).append(case)
    return [case for cases in cases_by_gene.values() for case in cases[:CASES_PER_GENE]]


def read_digenic_cases(db: Database, keep_mislabelled: bool = False) -> list[Case]:
    """Return the OLIDA combinations. A gene pair that only VarCoPP2's test split has is never used for tuning."""
    table = pd.read_csv(SHARED / "variants/olida_combinations.tsv.gz", sep="\t")
    table = table[~table["olida_id"].isin(MISLABELLED_COMBINATIONS) | keep_mislabelled]
    table[["gene_a", "gene_b"]] = table[["gene_a", "gene_b"]].replace(r"\|.*", "", regex=True)
    table["pair"] = resolve_pairs(db, table[["gene_a", "gene_b"]])
    train_pairs = set(table["pair"][table["split"] == "train"])
    variants = pd.read_csv(SHARED / "variants/olida_variants_grch38.tsv.gz", sep="\t", dtype=str).groupby(
        "olida_id"
    )
    return [
        Case(
            name=name,
            genes=pair,
            variants=_list_variants(
                variants.get_group(name)[["chrom", "pos_grch38", "ref", "alt", "zygosity"]]
            ),
            observed=tuple(terms.split(",")),
            is_tuning=pair in train_pairs and _hash_text("+".join(pair)) % 100 < TUNING_PERCENT["digenic"],
            source="train" if pair in train_pairs else "test",
        )
        for name, pair, terms in zip(table["olida_id"], table["pair"], table["hpo_terms"], strict=True)
    ]


def read_exome(db: Database, name: str, filters: Filters) -> np.ndarray:
    """Return a healthy exome's qualifying alleles, as `CARRIED_DTYPE`."""
    callset = read_variants(db, EXOMES[name], filters)
    [carried] = split_carried_alleles(db, callset)
    sites = [(allele.chromosome, allele.position) for allele in callset.alleles]
    return carried[[sites[index] != PFEIFFER_SPIKE for index in carried["allele_index"]]]


def read_spikes(db: Database, cases: Iterable[Case], filters: Filters) -> dict[str, np.ndarray]:
    """Return each case's qualifying alleles. They pass through the same raw-VCF reader as the exomes."""
    genotypes_by_site: dict[tuple[str, int, str, str], dict[int, str]] = {}
    names: list[str] = []
    for case in cases:
        for chromosome, position, ref, alt, genotype in case.variants:
            genotypes_by_site.setdefault((chromosome, position, ref, alt), {})[len(names)] = genotype
        names.append(case.name)
    lines = ["\t".join([VCF_HEADER, *names])]
    for (chromosome, position, ref, alt), genotypes in sorted(genotypes_by_site.items()):
        calls = [genotypes.get(index, "0/0") for index in range(len(names))]
        lines.append("\t".join([chromosome, str(position), ".", ref, alt, ".", "PASS", ".", "GT", *calls]))
    with TemporaryDirectory() as directory:
        path = Path(directory) / "spikes.vcf"
        path.write_text("\n".join(lines) + "\n")
        callset = read_variants(db, path, filters, build="GRCh38")
    spikes = dict(zip(names, split_carried_alleles(db, callset), strict=True))
    for carried in spikes.values():
        carried["allele_index"] += SPIKE_INDEX_OFFSET
        carried["site_key"] += SPIKE_INDEX_OFFSET
    return spikes


class HeldOutScores(PairScores):
    """The release's scores, except that one fold's genes have those of the model trained without its pairs."""

    def __init__(self, release_scores: PairScores, gene_ids: np.ndarray, rows: np.ndarray) -> None:
        super().__init__(release_scores.db)
        self.release_scores = release_scores
        self.gene_ids = gene_ids
        self.rows = rows

    @functools.cached_property
    def high_pairs(self) -> PairList:
        pairs = self.release_scores.high_pairs
        is_kept = ~np.isin(pairs.ids_a, self.gene_ids) & ~np.isin(pairs.ids_b, self.gene_ids)
        rows, partners = np.nonzero(self.rows >= SCALED_HIGH_SCORE)
        own_ids = self.gene_ids[rows]
        is_distinct = (own_ids < partners) | ~np.isin(partners, self.gene_ids)
        added = (np.minimum(own_ids, partners), np.maximum(own_ids, partners), self.rows[rows, partners])
        columns = zip(pairs, added, strict=True)
        return PairList(
            *(np.append(old[is_kept], new[is_distinct].astype(old.dtype)) for old, new in columns)
        )

    def load_genes(self, gene_ids: np.ndarray | None) -> None:
        self.release_scores.load_genes(gene_ids)

    def get_matrix(self, gene_ids: np.ndarray) -> np.ndarray:
        matrix = self.release_scores.get_matrix(gene_ids)
        _, indices, rows = np.intersect1d(gene_ids, self.gene_ids, return_indices=True)
        matrix[indices] = self.rows[rows][:, gene_ids]
        matrix[:, indices] = self.rows[rows][:, gene_ids].T
        return matrix


def load_scores_by_fold(db: Database, held_out_path: Path) -> dict[int | None, PairScores]:
    """Return the scores for the digenic cases of each fold, and under None the release's own."""
    release_scores = PairScores(db)
    release_scores.load_genes(None)
    with np.load(held_out_path) as arrays:
        folds = range(len(arrays.files) // 2)
        return {None: release_scores} | {
            fold: HeldOutScores(release_scores, arrays[f"gene_ids_{fold}"], arrays[f"scores_{fold}"])
            for fold in folds
        }


def _list_variants(rows: pd.DataFrame) -> tuple[Variant, ...]:
    return tuple(
        (
            f"chr{chromosome.removeprefix('chr')}",
            int(position),
            ref,
            alt,
            "0/1" if "hetero" in zygosity else "1/1",
        )
        for chromosome, position, ref, alt, zygosity in rows.to_numpy()
    )


def _hash_text(text: str) -> int:
    return zlib.crc32(text.encode())
