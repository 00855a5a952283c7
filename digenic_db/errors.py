"""The errors that users can act on. The CLI prints them as short messages."""

import importlib
import sys
from types import ModuleType

PYTHON_314_PACKAGES = ("cyvcf2", "pgenlib")


class DigenicError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(DigenicError, ValueError):
    """A file, table or argument cannot be used as given."""


class GeneError(InputError):
    """A name does not identify exactly one scored gene."""


class QueryError(InputError):
    """A predicate or SQL statement is invalid or not allowed."""


class ReleaseError(DigenicError):
    """A release is missing, damaged, too new, or lacks what was asked of it."""


class MissingDataError(DigenicError):
    """Reference data that a task needs is not installed."""


class MissingExtraError(DigenicError, ImportError):
    """An optional dependency is not installed."""


def import_optional(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or raise `MissingExtraError` with the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package in PYTHON_314_PACKAGES and sys.version_info >= (3, 15):
            raise MissingExtraError(
                f"This needs {package}, which has no build for Python 3.15. Install Python 3.14 "
                "(from python.org, or with `uv python install 3.14`).\nThen run in your digenic-db checkout: "
                f'python3.14 -m venv .venv314 && .venv314/bin/pip install ".[{extra}]"'
            ) from error
        raise MissingExtraError(
            f'This needs {package}. In your digenic-db checkout, run: pip install ".[{extra}]"'
        ) from error
