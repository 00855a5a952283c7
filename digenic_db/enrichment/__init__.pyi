from .gene_sets import GeneSets, read_gene_sets
from .overlap import over_representation
from .pair_enrichment import enrich
from .plot import plot_enrichment

__all__ = ["GeneSets", "enrich", "over_representation", "plot_enrichment", "read_gene_sets"]
