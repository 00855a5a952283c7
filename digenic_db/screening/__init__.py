"""Screening a patient, family or cohort for digenic candidates."""

from digenic_db._variants import Filters
from digenic_db.screening.pipeline import screen
from digenic_db.screening.recurrence import cohort
from digenic_db.screening.report import write_report
from digenic_db.screening.results import Screening

__all__ = ["Filters", "Screening", "cohort", "screen", "write_report"]
