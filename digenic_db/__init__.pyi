from ._builders.installation import build_release
from ._io import write
from ._version import __version__
from .database import Database, open
from .errors import DigenicError, GeneError, InputError, QueryError, ReleaseError

__all__ = [
    "Database",
    "DigenicError",
    "GeneError",
    "InputError",
    "QueryError",
    "ReleaseError",
    "__version__",
    "build_release",
    "open",
    "write",
]
