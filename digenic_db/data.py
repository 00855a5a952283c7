"""Reference data: transcripts, frequencies, ClinVar, diseases, pathways and published pairs."""

from digenic_db._builders.reference.installation import add, install, remove
from digenic_db._builders.reference.inventory import list_data, pack, verify

__all__ = ["add", "install", "list_data", "pack", "remove", "verify"]
