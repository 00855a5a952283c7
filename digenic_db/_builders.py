"""Exposes a checkout's `builders/` as `digenic_db._builders`. The wheel holds the package itself there."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[1] / "builders")]
