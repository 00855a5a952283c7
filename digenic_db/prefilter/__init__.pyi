from .mapping import GeneMapping, assign_genes, map_snps
from .plink import write_plink_sets
from .restrictions import Restrictions, prefilter, select_pairs
from .selection import Prefilter
from .snps import find_snp_file

__all__ = [
    "GeneMapping",
    "Prefilter",
    "Restrictions",
    "assign_genes",
    "find_snp_file",
    "map_snps",
    "prefilter",
    "select_pairs",
    "write_plink_sets",
]
