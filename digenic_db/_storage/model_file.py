"""Trained models as data: a NumPy archive of plain arrays, with a JSON description and a format version."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from digenic_db._io import PathLike, require_file, stage_file
from digenic_db.errors import InputError

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 1 << 31


def write_model_file(
    path: PathLike, analysis: str, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Save a model. The file appears only once it is complete."""
    header = {"format_version": FORMAT_VERSION, "analysis": analysis, **description}
    with (
        stage_file(path) as staged,
        zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        # Members opened by name have a fixed timestamp, so the same model gives the same bytes.
        with archive.open("model.json", "w") as member:
            member.write(json.dumps(header, indent=1, default=lambda number: number.item()).encode())
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, values, allow_pickle=False)


@contextmanager
def open_model_file(path: PathLike, analysis: str) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield a model's description and arrays.

    A lookup, type or value error within the block is reported as a damaged file.
    """
    path = require_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GB, the limit for a model."
                )
            header = json.loads(archive.read("model.json"))
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has model format {header['format_version']}, and this digenic-db reads up to "
                    f"{FORMAT_VERSION}. Upgrade digenic-db."
                )
            if header["analysis"] != analysis:
                raise InputError(f"{path} is a model for `{header['analysis']}`, not for `{analysis}`.")
            arrays = {
                name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        yield header, arrays
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path} is damaged, or is not a model from `digenic-db {analysis} train`."
        ) from error
