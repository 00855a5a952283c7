"""Operations on Arrow arrays of text that the columnar readers share."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Arrow's take reserves memory in proportion to the gaps, so slices further apart than this are copied one by one.
MAX_MEAN_GAP = 1000


def slice_strings(data: bytes, starts: np.ndarray, ends: np.ndarray) -> pa.StringArray:
    """Return `data[start:end]` for ascending, disjoint ranges. Invalid UTF-8 is replaced."""
    if not len(starts) or len(starts) * MAX_MEAN_GAP < ends[-1] - starts[0]:
        slices = pa.array(
            [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)], pa.binary()
        )
    else:
        offsets = np.empty(2 * len(starts), np.int32)
        offsets[::2], offsets[1::2] = starts, ends
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        slices_and_gaps = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
        slices = slices_and_gaps.take(np.arange(0, len(offsets), 2, dtype=np.int32))
    try:
        return slices.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([value.decode(errors="replace") for value in slices.to_pylist()], pa.string())


def factorize(strings: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Return each value's index among the distinct values, and those values. Null becomes an empty string."""
    encoded = pc.dictionary_encode(strings.fill_null(""))
    return np.asarray(encoded.indices), encoded.dictionary.to_pylist()


def map_distinct(function: Callable[[str], object], strings: pa.Array, dtype: type) -> np.ndarray:
    """Apply `function` once to each distinct string, and return its result for every element."""
    codes, values = factorize(strings)
    return np.array([function(value) for value in values], dtype)[codes]


def match_regex(strings: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the strings that contain a match of an RE2 pattern."""
    return np.asarray(pc.match_substring_regex(strings, pattern).fill_null(False))


def get_lengths(strings: pa.Array) -> np.ndarray:
    return np.asarray(pc.binary_length(strings))


def get_first_bytes(strings: pa.StringArray) -> np.ndarray:
    """Return the first byte of each string. That of an empty string is undefined."""
    _, offset_buffer, data_buffer = strings.buffers()
    if not data_buffer:
        return np.zeros(len(strings), np.uint8)
    offsets = np.frombuffer(offset_buffer, np.int32, len(strings), strings.offset * 4)
    return np.frombuffer(data_buffer, np.uint8).take(offsets, mode="clip")


def replace_at(strings: pa.Array, indices: np.ndarray, values: Sequence[str] | pa.Array) -> pa.Array:
    """Return `strings` with `values` at the ascending `indices`."""
    if not len(indices):
        return strings
    mask = np.zeros(len(strings), bool)
    mask[indices] = True
    return pc.replace_with_mask(strings, mask, pa.array(values, pa.string()))


def concatenate_strings(*parts: pa.Array | np.ndarray | str) -> pa.StringArray:
    """Join arrays of text or integers, and constants, element by element."""
    texts = [pa.array(part).cast(pa.string()) if isinstance(part, np.ndarray) else part for part in parts]
    return pc.binary_join_element_wise(*texts, "")


def select_strings(choices: Sequence[str | None], indices: np.ndarray) -> pa.StringArray:
    """Return `choices[index]` for each index."""
    return pa.array(choices, pa.string()).take(indices.astype(np.int32, copy=False))


def count_distinct(indices: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(indices)))


class NumberLists:
    """Comma-separated lists of numbers. A null string is an empty list, and a missing number is NaN."""

    def __init__(self, strings: pa.Array) -> None:
        lists = pc.split_pattern(strings, ",")
        self.offsets = np.asarray(lists.offsets)
        self.lengths = np.diff(self.offsets)
        is_missing = pc.is_in(lists.values, pa.array([".", ""]))
        numbers = pc.if_else(is_missing, None, lists.values).cast(pa.float32())
        self.values = np.append(numbers.to_numpy(zero_copy_only=False), np.float32("nan"))

    def get_items(self, indices: np.ndarray | int) -> np.ndarray:
        """Return one item of each list, or NaN where the index is out of range."""
        is_in_range = (indices >= 0) & (indices < self.lengths)
        return self.values[np.where(is_in_range, self.offsets[:-1] + indices, -1)]

    def get_list(self, index: int) -> np.ndarray:
        return self.values[self.offsets[index] : self.offsets[index + 1]]
