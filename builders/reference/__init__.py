"""Fetching and indexing the reference data of `digenic-db data install`."""
