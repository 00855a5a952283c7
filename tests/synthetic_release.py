"""A small release with real gene symbols, and invented ids, positions and scores."""

import numpy as np
import pandas as pd
from digenic_db._builders.tables import run_script

from digenic_db._io import open_connection
from digenic_db._storage import write_genes, write_manifest, write_scores

CLUSTERS = [
    ["BBS1", "BBS2", "BBS4", "BBS10", "MKKS", "CEP290"],
    ["GJB2", "GJB3", "GJB6", "MYO7A", "CDH23", "PCDH15"],
    ["PRKN", "PINK1", "PARK7", "LRRK2"],
]
OTHERS = ["SEPTIN2", "MARCHF1", "MTARC1", "TP53", "TTN", "C9orf72", *(f"GENE{n}" for n in range(1, 39))]
SYMBOLS = sorted([gene for cluster in CLUSTERS for gene in cluster] + OTHERS)
PREVIOUS = {"PRKN": "PARK2", "SEPTIN2": "SEPT2", "MARCHF1": "MARCH1", "MTARC1": "MARC1", "MKKS": "BBS6"}
ALIASES = {"GJB2": "CX26|SHARED", "GJB6": "CX30|SHARED", "TP53": "p53|TTN"}


def build_hgnc_table(symbols=SYMBOLS):
    """HGNC's table for the symbols, and one non-coding gene."""
    everything = [*symbols, "XIST"]
    numbers = range(1, len(everything) + 1)
    return pd.DataFrame(
        {
            "hgnc_id": [f"HGNC:{n}" for n in numbers],
            "symbol": everything,
            "name": [f"invented gene {n}" for n in numbers],
            "locus_type": ["gene with protein product"] * len(symbols) + ["RNA, long non-coding"],
            "status": "Approved",
            "alias_symbol": [ALIASES.get(symbol, "") for symbol in everything],
            "prev_symbol": [PREVIOUS.get(symbol, "") for symbol in everything],
            "entrez_id": [str(1000 + n) for n in numbers],
            "ensembl_gene_id": [f"ENSG{n:011}" for n in numbers],
            "uniprot_ids": "",
        }
    )


def build_position_table(symbols=SYMBOLS, shift=0):
    """Genes of 50 kb, dealt over 20 chromosomes, 10 Mb apart."""
    starts = np.array([(at // 20 + 1) * 10_000_000 + shift for at in range(len(symbols))], dtype=np.int32)
    chromosomes = [str(at % 20 + 1) for at in range(len(symbols))]
    return pd.DataFrame({"gene": symbols, "chromosome": chromosomes, "start": starts, "end": starts + 50_000})


def build_score_matrix(symbols=SYMBOLS, seed=0):
    """Ten-thousandths: from 0.9 within a cluster, and elsewhere mostly zero."""
    random = np.random.default_rng(seed)
    shape = (len(symbols), len(symbols))
    scores = random.integers(1, 7000, shape) * (random.random(shape) < 0.3)
    for cluster in CLUSTERS:
        ids = [symbols.index(gene) for gene in cluster]
        scores[np.ix_(ids, ids)] = random.integers(9000, 9999, (len(ids), len(ids)))
    upper = np.triu(scores, 1).astype(np.uint16)
    return upper + upper.T


def write_release(directory, symbols=SYMBOLS, scores=None, name="invented"):
    connection = open_connection()
    connection.register("hgnc", build_hgnc_table(symbols))
    connection.register("gencode_grch38", build_position_table(symbols))
    connection.register("gencode_grch37", build_position_table(symbols, shift=1_000_000))
    run_script(connection, "genes.sql")
    run_script(connection, "gene_table.sql")
    scores = build_score_matrix(symbols) if scores is None else scores
    directory.mkdir(parents=True, exist_ok=True)
    write_scores(directory, scores, lambda a, b: np.where((a + b) % 2, "network", "phenotype"))
    genes, names = connection.sql("FROM gene_table").df(), connection.sql("FROM gene_names").df()
    write_genes(directory, genes, names, scores)
    write_manifest(directory, name)
    return directory
