"""Listing, verifying and packing the installed reference data."""

import datetime
from typing import Any

import pandas as pd

from digenic_db._io import PathLike
from digenic_db._storage import Reference, find_reference, write_archive
from digenic_db.errors import MissingDataError

from .dataset import list_datasets

LIST_COLUMNS = [
    "name",
    "kind",
    "status",
    "version",
    "date",
    "age_days",
    "installed",
    "rows",
    "licence",
    "description",
]


def list_data() -> pd.DataFrame:
    """Every dataset, installed or absent, with its version, age and licence.

    `age_days` counts from the date that the data states, and is missing where it states none.
    """
    reference = find_reference()
    rows: dict[str, dict[str, Any]] = {}
    for dataset in list_datasets():
        licence = "; ".join(dict.fromkeys(source.licence for source in dataset.sources))
        rows[dataset.name] = {"kind": dataset.kind, "status": "absent", "licence": licence}
        rows[dataset.name]["description"] = dataset.description
    for name, entry in (reference.datasets if reference else {}).items():
        rows[name] = (
            rows.get(name, {}) | entry | {"status": "installed", "age_days": _count_days(entry["date"])}
        )
    table = pd.DataFrame([{"name": name, **row} for name, row in rows.items()], columns=LIST_COLUMNS)
    return table.astype({"age_days": "Int64", "rows": "Int64"})


def verify() -> int:
    """Check every installed file against its recorded SHA-256, and return the number of files."""
    reference = _require_reference()
    reference.verify_files()
    return len(reference.manifest["files"])


def pack(output: PathLike) -> str:
    """Write the installed reference data as .tar, .tar.gz or .zip. Returns the file's SHA-256."""
    return write_archive(_require_reference(), output)


def _require_reference() -> Reference:
    if reference := find_reference():
        return reference
    raise MissingDataError("No reference data is installed. Run: digenic-db data install")


def _count_days(iso_date: str | None) -> int | None:
    return (datetime.date.today() - datetime.date.fromisoformat(iso_date)).days if iso_date else None
