"""Synthetic patients, as variant tables."""

import numpy as np
import pandas as pd

from digenic_db.screening.gene_context import load_gene_context

MARFAN = "HP:0001166,HP:0001083,HP:0002616,HP:0000767,HP:0002108"
BARDET_BIEDL = "HP:0000510,HP:0010442,HP:0001513,HP:0000135,HP:0000107"
CYSTIC_FIBROSIS = "HP:0012236,HP:0001738,HP:0002110,HP:0004401"


def list_pairs(pairs):
    return list(zip(pairs["gene_a"], pairs["gene_b"], strict=True))


def build_healthy_variants(db, seed=0, gene_count=250, sample="P1"):
    """Rare missense variants in genes drawn by carrier rate. About one in 30 is homozygous."""
    rng = np.random.default_rng(seed)
    context = load_gene_context(db)
    genes = rng.choice(
        context.symbols, gene_count, False, context.carrier_rates / context.carrier_rates.sum()
    )
    return pd.DataFrame(
        {
            "sample": sample,
            "gene": genes,
            "consequence": rng.choice(["missense", "frameshift"], gene_count, p=[0.95, 0.05]),
            "gnomad_af": rng.choice([0, 0.001, 0.005], gene_count),
            "zygosity": rng.choice(["het", "hom"], gene_count, p=[0.97, 0.03]),
        }
    )


def build_patient(db, **zygosity_by_gene):
    """A healthy background with a novel frameshift in each named gene."""
    background = build_healthy_variants(db)
    spikes = pd.DataFrame({"gene": list(zygosity_by_gene), "zygosity": list(zygosity_by_gene.values())})
    spikes = spikes.assign(sample="P1", consequence="frameshift", gnomad_af=0.0)
    return pd.concat(
        [background[~background["gene"].isin(list(zygosity_by_gene))], spikes], ignore_index=True
    )


def add_parents(variants, father=(), mother=()):
    """Return a trio's table. The named genes come from that parent, and all others alternate between them."""
    is_paternal = (np.arange(len(variants)) % 2 == 0) & ~variants["gene"].isin(mother) | variants[
        "gene"
    ].isin(father)
    is_homozygous = variants["zygosity"] == "hom"
    return variants.drop(columns=["sample", "zygosity"]).assign(
        P1=variants["zygosity"],
        dad=np.where(is_paternal | is_homozygous, "het", "ref"),
        mum=np.where(~is_paternal | is_homozygous, "het", "ref"),
    )
