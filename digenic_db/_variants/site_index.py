"""A sorted table of values by allele key, such as frequencies or classifications."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from digenic_db._variants.allele_batch import AlleleBatch

# `term` is an index into `LISTED_TERMS`. A list of observed alleles has NaN for every frequency.
FREQUENCY_DTYPE = np.dtype([("frequency", "<f8"), ("term", "u1")])
# `classification` is an index into `CLASSIFICATIONS`, and `stars` is -1 if unknown.
CLASSIFICATION_DTYPE = np.dtype([("classification", "u1"), ("stars", "i1"), ("term", "u1")])


@dataclass(frozen=True)
class SiteIndex:
    keys: np.ndarray  # Ascending and distinct.
    values: np.ndarray

    @classmethod
    def build(cls, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> Self:
        """Index one or more pairs of keys and values. Of a repeated key's values, the largest is kept."""
        keys, values = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort((-values[next(iter(values.dtype.fields or ()))].astype(np.float32), keys))
        order = order[np.diff(keys[order], prepend=-1) > 0]
        return cls(keys[order], values[order])

    @staticmethod
    def get_keys_file_name(build: str) -> str:
        return f"{build}.keys.npy"

    @classmethod
    def load(cls, directory: Path, build: str) -> Self:
        paths = directory / cls.get_keys_file_name(build), directory / f"{build}.values.npy"
        return cls(*(np.asarray(np.load(path, mmap_mode="r")) for path in paths))

    def save(self, directory: Path, build: str) -> None:
        np.save(directory / self.get_keys_file_name(build), self.keys)
        np.save(directory / f"{build}.values.npy", self.values)

    def look_up(self, batch: AlleleBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the batch's alleles that are in the index, and their values."""
        indices, keys = batch.keys
        if not len(self.keys):
            return indices[:0], self.values
        rows = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        is_match = self.keys[rows] == keys
        matched_indices, first_matches = np.unique(indices[is_match], return_index=True)
        return matched_indices, self.values[rows[is_match][first_matches]]
