from .comparison import diff
from .exporting import export_pairs
from .importing import import_diep
from .packing import pack
from .store import install, list_releases, remove, use, verify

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
