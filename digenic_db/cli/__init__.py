"""The `digenic-db` command."""

from digenic_db.cli.app import build_app, main

__all__ = ["build_app", "main"]
