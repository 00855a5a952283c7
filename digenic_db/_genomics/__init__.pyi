from .genome import (
    CHROMOSOME_LENGTHS,
    CHROMOSOME_X,
    CHROMOSOME_Y,
    CHROMOSOMES,
    MITOCHONDRION,
    PSEUDOAUTOSOMAL_REGIONS,
    expand_ranges,
    get_chromosome_code,
    get_chromosome_codes,
    normalize_build,
    resolve_genome_build,
)
from .plink import read_plink_columns

__all__ = [
    "CHROMOSOMES",
    "CHROMOSOME_LENGTHS",
    "CHROMOSOME_X",
    "CHROMOSOME_Y",
    "MITOCHONDRION",
    "PSEUDOAUTOSOMAL_REGIONS",
    "expand_ranges",
    "get_chromosome_code",
    "get_chromosome_codes",
    "normalize_build",
    "read_plink_columns",
    "resolve_genome_build",
]
