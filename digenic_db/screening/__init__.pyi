from .case_sheet import check_case_outputs, screen_cases
from .grouping import build_terminal_table
from .hpo import search_hpo_terms
from .pipeline import Filters, screen
from .recurrence import cohort
from .report import ReviewMark, render_case_view, render_report, write_report
from .results import Screening

__all__ = [
    "Filters",
    "ReviewMark",
    "Screening",
    "build_terminal_table",
    "check_case_outputs",
    "cohort",
    "render_case_view",
    "render_report",
    "screen",
    "screen_cases",
    "search_hpo_terms",
    "write_report",
]
