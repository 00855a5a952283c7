from .calls import Call, CallFailure, CallTable
from .consequences import Severity
from .filters import Filters
from .frequencies import is_frequency
from .gene_calls import get_qualifying_effects, is_excluded_mitochondrial, select_gene_calls
from .predictors import find_predictor_fields, parse_predictor_column, parse_predictor_score
from .reading.loading import VariantSource, read_variants
from .reading.variant_listing import annotate_variants, stream_variants
from .records import Allele, Callset, Effect, Rarity
from .vcf.blocks import RecordBlock
from .vcf.reader import VcfReader, is_vcf
from .vcf.sample_fields import MISSING_ALLELE, NO_ALLELE, decode_genotypes, decode_numbers, has_genotypes

__all__ = [
    "MISSING_ALLELE",
    "NO_ALLELE",
    "Allele",
    "Call",
    "CallFailure",
    "CallTable",
    "Callset",
    "Effect",
    "Filters",
    "Rarity",
    "RecordBlock",
    "Severity",
    "VariantSource",
    "VcfReader",
    "annotate_variants",
    "decode_genotypes",
    "decode_numbers",
    "find_predictor_fields",
    "get_qualifying_effects",
    "has_genotypes",
    "is_excluded_mitochondrial",
    "is_frequency",
    "is_vcf",
    "parse_predictor_column",
    "parse_predictor_score",
    "read_variants",
    "select_gene_calls",
    "stream_variants",
]
