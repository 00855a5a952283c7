"""Packing, installing, choosing, checking and comparing releases."""

from digenic_db.releases.comparison import diff
from digenic_db.releases.exporting import export_pairs
from digenic_db.releases.importing import import_diep
from digenic_db.releases.packing import pack
from digenic_db.releases.store import install, list_releases, remove, use, verify

__all__ = [
    "diff",
    "export_pairs",
    "import_diep",
    "install",
    "list_releases",
    "pack",
    "remove",
    "use",
    "verify",
]
