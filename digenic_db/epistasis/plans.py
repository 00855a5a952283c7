"""The pairs that a scan tests, split into blocks that can run on any worker and in any order."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from digenic_db.epistasis.genotypes import iter_slices
from digenic_db.epistasis.statistics.base import Statistic

_ARRAY_BATCH_PAIRS = 256

type IndexPairs = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class RectangularBlock:
    """Each of `rows` with each of `columns`. If both start with the same SNP, only with later columns."""

    rows: np.ndarray
    columns: np.ndarray

    def __len__(self) -> int:
        row_count = len(self.rows)
        triangle_size = row_count * (row_count + 1) // 2 if self.rows[0] == self.columns[0] else 0
        return row_count * len(self.columns) - triangle_size

    def iter_candidate_pairs(
        self, statistic: Statistic, get_min_score: Callable[[], float]
    ) -> Iterator[IndexPairs]:
        """Yield the pairs that may reach the minimum score, which rises as they are evaluated."""
        for tile in iter_slices(len(self.columns), statistic.tile_shape[1]):
            columns = self.columns[tile]
            if get_min_score() > -np.inf:
                mask = statistic.screen_tile(self.rows, columns, get_min_score())
            else:
                mask = np.ones((len(self.rows), len(columns)), bool)
            if self.rows[0] == columns[0]:
                mask = np.triu(mask, 1)
            row_indices, column_indices = np.divmod(np.flatnonzero(mask), len(columns))
            for batch in iter_slices(len(row_indices), statistic.listed_block_size):
                yield self.rows[row_indices[batch]], columns[column_indices[batch]]


@dataclass(frozen=True)
class ListedBlock:
    first: np.ndarray
    second: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    def iter_candidate_pairs(
        self, statistic: Statistic, get_min_score: Callable[[], float]
    ) -> Iterator[IndexPairs]:
        first, second = self.first.astype(np.int64), self.second.astype(np.int64)
        mask = statistic.screen_pairs(first, second, get_min_score())
        yield first[mask], second[mask]


type Block = RectangularBlock | ListedBlock


class AnchoredPlan:
    """Each anchor with every later anchor and every other SNP. If all SNPs are anchors, that is every pair."""

    def __init__(self, is_anchor: np.ndarray) -> None:
        self._order = np.argsort(~is_anchor, kind="stable")
        self._anchor_count = int(is_anchor.sum())
        self._row_offsets = np.append(0, np.cumsum(len(is_anchor) - 1 - np.arange(self._anchor_count)))
        self.pair_count = int(self._row_offsets[-1])
        self.fingerprint = hashlib.sha256(is_anchor.tobytes()).hexdigest()

    def iter_blocks(self, statistic: Statistic) -> Iterator[Block]:
        height, width = statistic.tile_shape
        width *= statistic.tiles_per_block
        for rows in iter_slices(self._anchor_count, height):
            for start in range(rows.start, len(self._order), width):
                yield RectangularBlock(self._order[rows], self._order[start : start + width])

    def get_pairs(self, pair_numbers: np.ndarray) -> IndexPairs:
        """The pairs with these sorted numbers, which run from 0 to `pair_count`."""
        rows = np.searchsorted(self._row_offsets, pair_numbers, side="right") - 1
        return self._order[rows], self._order[rows + 1 + pair_numbers - self._row_offsets[rows]]


class ListedPlan:
    """The pairs that `iter_batches` yields, identically on each call. They need not all fit in memory."""

    def __init__(
        self, iter_batches: Callable[[], Iterable[IndexPairs]], pair_count: int, inputs: Iterable[np.ndarray]
    ) -> None:
        """`inputs` are the arrays that determine the batches."""
        self._iter_batches, self.pair_count = iter_batches, pair_count
        self.fingerprint = hashlib.sha256(b"".join(array.tobytes() for array in inputs)).hexdigest()

    @classmethod
    def from_arrays(cls, first: np.ndarray, second: np.ndarray) -> ListedPlan:
        """Short lists are split into small batches, so that every worker gets some."""
        batches = [(first[batch], second[batch]) for batch in iter_slices(len(first), _ARRAY_BATCH_PAIRS)]
        return cls(lambda: batches, len(first), [first, second])

    def iter_blocks(self, statistic: Statistic) -> Iterator[Block]:
        for first, second in self._iter_batches():
            for block in iter_slices(len(first), statistic.listed_block_size):
                yield ListedBlock(first[block], second[block])

    def get_pairs(self, pair_numbers: np.ndarray) -> IndexPairs:
        parts, offset = [np.empty((2, 0), np.int64)], 0
        for first, second in self._iter_batches():
            start, stop = np.searchsorted(pair_numbers, [offset, offset + len(first)])
            indices = pair_numbers[start:stop] - offset
            parts.append(np.array([first[indices], second[indices]], np.int64))
            offset += len(first)
        first, second = np.concatenate(parts, axis=1)
        return first, second


type Plan = AnchoredPlan | ListedPlan
