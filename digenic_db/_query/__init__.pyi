from .annotation import annotate_pairs, read_pairs
from .attachment import attach_release
from .explanation import GROUP_DESCRIPTIONS, Explanation, explain_pair
from .gene_names import GENE_KEY_MACROS, Resolution, resolve_gene_list
from .gene_positions import find_nearest_genes, find_overlapping_genes, get_gene_spans
from .provenance import build_attrs, record_provenance
from .queries import list_resolutions, pair_rows, partners_rows, query_rows
from .reader import GeneList, ReleaseReader, Terms
from .rows import Rows, collect_into_frame
from .statements import open_sql_connection
from .term_search import search_terms
from .views import define_file_views, define_public_views

__all__ = [
    "GENE_KEY_MACROS",
    "GROUP_DESCRIPTIONS",
    "Explanation",
    "GeneList",
    "ReleaseReader",
    "Resolution",
    "Rows",
    "Terms",
    "annotate_pairs",
    "attach_release",
    "build_attrs",
    "collect_into_frame",
    "define_file_views",
    "define_public_views",
    "explain_pair",
    "find_nearest_genes",
    "find_overlapping_genes",
    "get_gene_spans",
    "list_resolutions",
    "open_sql_connection",
    "pair_rows",
    "partners_rows",
    "query_rows",
    "read_pairs",
    "record_provenance",
    "resolve_gene_list",
    "search_terms",
]
