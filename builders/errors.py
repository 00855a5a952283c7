"""The builders' errors."""

from digenic_db.errors import DigenicError


class BuildError(DigenicError):
    """A source cannot be fetched or loaded, or a release cannot be built from it."""
