"""The defaults that the API and the command line share. This module imports nothing, so `--help` stays fast."""

DEFAULT_TOP = 100
DEFAULT_PANEL_LEVEL = "green"
DEFAULT_COHORT_TOP = 10_000
DEFAULT_MIN_CARRIERS = 2
