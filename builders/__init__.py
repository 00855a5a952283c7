"""Builds a release from the source databases; see docs/building.md."""

# Numba's disk cache records a function's module name, so a second import name would corrupt it.
if __name__ != "digenic_db._builders":
    raise ImportError(f"Import this package as digenic_db._builders, not as {__name__}.")
