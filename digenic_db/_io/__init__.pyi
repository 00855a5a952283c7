from .binary_tables import EXCEL_SUFFIXES, PARQUET_SUFFIXES, is_parquet, is_workbook
from .cluster import Workers, open_workers
from .column_types import convert_numeric_columns, infer_arrow_types
from .connections import open_connection, quote_identifier, quote_literal, summarize_error
from .delimited import split_fields
from .download import DownloadError, download_file, fetch_cached_file
from .excel_output import write_workbook
from .files import (
    GZIP_MAGIC,
    GZIP_SUFFIXES,
    PathLike,
    check_line_length,
    compute_sha256,
    expand_path,
    get_format_suffix,
    get_temporary_directory,
    open_text,
    read_lines,
    read_signature,
    read_utf8,
    require_file,
)
from .lists import GENE_COLUMNS, read_list, read_list_argument, read_rows
from .messages import format_truncated_list
from .missing_values import MISSING_PATTERN, MISSING_VALUES
from .numbers import parse_numbers
from .obo import OboTerm, Ontology, read_obo
from .output import choose_format, write
from .plots import PLOT_SUFFIXES, check_plot_path, save_figure
from .process import describe_error, exit_with_error, register_interruptible, report_errors
from .progress import track_progress
from .runtime import get_cpu_count, open_thread_pool, raise_gc_threshold
from .staging import check_outputs, replace_directory, stage_directory, stage_file
from .table_layout import SPACES, check_shape, normalize_column_name
from .table_source import (
    BATCH_ROWS,
    INPUTS_KEY,
    PROVENANCE_KEY,
    TableSource,
    convert_frame,
    format_provenance,
    list_provenance,
)
from .tables import find_column, read_table, read_text_table, rename_conflicting_columns, require_column

__all__ = [
    "BATCH_ROWS",
    "EXCEL_SUFFIXES",
    "GENE_COLUMNS",
    "GZIP_MAGIC",
    "GZIP_SUFFIXES",
    "INPUTS_KEY",
    "MISSING_PATTERN",
    "MISSING_VALUES",
    "PARQUET_SUFFIXES",
    "PLOT_SUFFIXES",
    "PROVENANCE_KEY",
    "SPACES",
    "DownloadError",
    "OboTerm",
    "Ontology",
    "PathLike",
    "TableSource",
    "Workers",
    "check_line_length",
    "check_outputs",
    "check_plot_path",
    "check_shape",
    "choose_format",
    "compute_sha256",
    "convert_frame",
    "convert_numeric_columns",
    "describe_error",
    "download_file",
    "exit_with_error",
    "expand_path",
    "fetch_cached_file",
    "find_column",
    "format_provenance",
    "format_truncated_list",
    "get_cpu_count",
    "get_format_suffix",
    "get_temporary_directory",
    "infer_arrow_types",
    "is_parquet",
    "is_workbook",
    "list_provenance",
    "normalize_column_name",
    "open_connection",
    "open_text",
    "open_thread_pool",
    "open_workers",
    "parse_numbers",
    "quote_identifier",
    "quote_literal",
    "raise_gc_threshold",
    "read_lines",
    "read_list",
    "read_list_argument",
    "read_obo",
    "read_rows",
    "read_signature",
    "read_table",
    "read_text_table",
    "read_utf8",
    "register_interruptible",
    "rename_conflicting_columns",
    "replace_directory",
    "report_errors",
    "require_column",
    "require_file",
    "save_figure",
    "split_fields",
    "stage_directory",
    "stage_file",
    "summarize_error",
    "track_progress",
    "write",
    "write_workbook",
]
