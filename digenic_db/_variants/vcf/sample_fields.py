"""The sample columns of a block of records, scanned as bytes without splitting every field."""

import functools
import re
from collections.abc import Iterator
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._variants.arrays import NumberLists, factorize, match_regex, slice_strings
from digenic_db._variants.vcf.blocks import TAB, RecordBlock
from digenic_db.errors import InputError

MISSING_ALLELE = -1
NO_ALLELE = -2  # The second allele of a haploid genotype.
SCAN_BYTES = 1 << 19  # The masks of this many bytes stay in the processor's cache.
COLON, DOT, ZERO, SLASH, PIPE = b":.0/|"
_PADDING = b"\t" * 8
_MAX_DIGIT = 9


@functools.lru_cache(4096)
def parse_genotype(text: str) -> tuple[int, ...]:
    """Return the allele numbers of a GT value, with `MISSING_ALLELE` for a dot."""
    numbers = re.split(r"[/|]", text.lstrip("/|") or ".")
    if not all(number == "." or (number.isdecimal() and len(number) < 5) for number in numbers):
        raise ValueError(f"{text[:20]!r} is not a genotype")
    return tuple(MISSING_ALLELE if number == "." else int(number) for number in numbers)


class SampleFields:
    """The sample columns of consecutive records, as one text in which a tab precedes every field.

    A field's index is `record index * sample count + sample index`, counted from the first of these records.
    """

    def __init__(self, block: RecordBlock, first_record: int, texts: list[memoryview]) -> None:
        self.first_record = first_record
        self.record_count = len(texts)
        self.data = b"".join([*texts, _PADDING])
        self.buffer = np.frombuffer(self.data, np.uint8)
        self.size = len(self.data) - len(_PADDING)
        self.is_tab = self.buffer == TAB
        tab_bits = np.packbits(self.is_tab, bitorder="little")
        self._tab_words = np.append(tab_bits, np.zeros(-len(tab_bits) % 8, np.uint8)).view("<u8")
        self._tabs_through_word = np.cumsum(np.bitwise_count(self._tab_words), dtype=np.int32)
        field_counts = np.diff(self.get_field_indices(np.cumsum([0, *map(len, texts)])))
        block.check_column_counts(field_counts == block.sample_count, first_record)

    @functools.cached_property
    def all_offsets(self) -> np.ndarray:
        """The offset of the tab before each field."""
        return np.flatnonzero(self.is_tab[: self.size])

    def get_field_indices(self, offsets: np.ndarray) -> np.ndarray:
        """Return the index of the field that follows the tab at each offset."""
        word_indices = offsets >> 6
        later_tabs = np.bitwise_count(self._tab_words[word_indices] >> (offsets & 63).astype(np.uint64))
        return self._tabs_through_word[word_indices] - later_tabs

    def find_possible_carriers(self) -> np.ndarray:
        """Return the offsets of the fields whose GT is not plainly 0/0, ./. or a mix of those."""
        is_zero_or_dot = self.buffer <= ZERO
        is_plain = self.buffer == COLON
        is_plain |= self.is_tab
        is_plain = self._shift(is_plain, 4)
        is_plain &= self._shift(is_zero_or_dot, 1)
        is_plain &= self._shift(is_zero_or_dot, 3)
        return np.flatnonzero(np.greater(self._shift(self.is_tab, 0), is_plain, out=is_plain))

    def find_fields_starting_with(self, *characters: int | None) -> np.ndarray:
        """Return the offsets of the fields that start with these bytes. None matches any byte."""
        mask = self._shift(self.is_tab, 0).copy()
        for distance, character in enumerate(characters, start=1):
            if character is not None:
                mask &= self._shift(self.buffer, distance) == character
        return np.flatnonzero(mask)

    def get_texts(self, offsets: np.ndarray) -> pa.StringArray:
        """Return the fields that follow the tabs at ascending offsets."""
        starts = offsets + 1
        ends = np.fromiter(map(self.data.find, repeat(b"\t"), starts.tolist()), np.int64, len(starts))
        return slice_strings(self.data, starts, ends)

    def _shift(self, array: np.ndarray, distance: int) -> np.ndarray:
        return array[distance : self.size + distance]


class FormatValues:
    """The colon-separated values of sample fields, looked up by FORMAT key."""

    def __init__(self, texts: pa.StringArray, format_codes: np.ndarray, formats: list[str]) -> None:
        self._lists = pc.split_pattern(texts, ":")
        self._offsets = np.asarray(self._lists.offsets)
        self._format_codes = format_codes
        self._keys = [text.split(":") for text in formats]

    def __contains__(self, key: str) -> bool:
        return any(key in keys for keys in self._keys)

    def get_texts(self, key: str) -> pa.StringArray:
        """Return each field's value for `key`, or null where it has none."""
        key_indices = np.array([keys.index(key) if key in keys else -1 for keys in self._keys], np.int32)
        key_indices = key_indices[self._format_codes]
        is_absent = (key_indices < 0) | (key_indices >= np.diff(self._offsets))
        return self._lists.values.take(pa.array(self._offsets[:-1] + key_indices, mask=is_absent))

    def get_number_lists(self, key: str) -> NumberLists:
        try:
            return NumberLists(self.get_texts(key))
        except pa.ArrowInvalid as error:
            raise ValueError(f"FORMAT/{key} is not numeric ({error})") from error

    def get_numbers(self, key: str) -> np.ndarray:
        """Return the first number of each field's value for `key`, or NaN."""
        if key not in self:
            return np.full(len(self._format_codes), np.nan, np.float32)
        return self.get_number_lists(key).get_items(0)


def iter_sample_fields(block: RecordBlock) -> Iterator[SampleFields]:
    """Yield the sample columns of a block in parts of about `SCAN_BYTES`. A part holds whole sites."""
    _, starts = block.get_bounds("FORMAT")
    view = memoryview(block.data)
    is_site_start = np.diff(block.site_indices, prepend=-1).astype(bool).tolist()
    texts: list[memoryview] = []
    size = 0
    for index, (start, end) in enumerate(zip(starts.tolist(), block.ends.tolist(), strict=True)):
        if size >= SCAN_BYTES and is_site_start[index]:
            yield SampleFields(block, index - len(texts), texts)
            texts, size = [], 0
        texts.append(view[start:end])
        size += end - start
    if texts:
        yield SampleFields(block, len(block) - len(texts), texts)


def has_genotypes(block: RecordBlock) -> np.ndarray:
    """Return a mask of the records whose FORMAT starts with GT."""
    return match_regex(block.get_column("FORMAT"), "^GT(:|$)")


def decode_genotypes(block: RecordBlock) -> np.ndarray:
    """Return the allele numbers of every call, as int16 with shape (records, samples, 2).

    A dot is `MISSING_ALLELE`, and a haploid call ends with `NO_ALLELE`. Every record must have GT, and a
    ploidy above 2 is an error.
    """
    if not (has_gt := has_genotypes(block)).all():
        raise block.build_error(int(has_gt.argmin()), "its FORMAT does not start with GT")
    genotypes = np.empty((len(block) * block.sample_count, 2), np.int16)
    for fields in iter_sample_fields(block):
        start = fields.first_record * block.sample_count
        _decode_part(block, fields, genotypes[start : start + fields.record_count * block.sample_count])
    return genotypes.reshape(len(block), block.sample_count, 2)


def decode_numbers(block: RecordBlock, key: str) -> np.ndarray:
    """Return a numeric FORMAT field, such as DS, as float32 with shape (records, samples). Missing is NaN."""
    format_codes, formats = factorize(block.get_column("FORMAT"))
    numbers = np.empty((len(block), block.sample_count), np.float32)
    for fields in iter_sample_fields(block):
        records = slice(fields.first_record, fields.first_record + fields.record_count)
        ends = np.append(fields.all_offsets[1:], fields.size)
        texts = slice_strings(fields.data, fields.all_offsets + 1, ends)
        values = FormatValues(texts, format_codes[records].repeat(block.sample_count), formats)
        try:
            numbers[records] = values.get_numbers(key).reshape(-1, block.sample_count)
        except ValueError as error:
            raise InputError(f"{block.path}: {error}.") from error
    return numbers


def _decode_part(block: RecordBlock, fields: SampleFields, output: np.ndarray) -> None:
    has_fixed_width = fields.size == 4 * len(output) and fields.is_tab[: fields.size : 4].all()
    offsets = slice(0, fields.size, 4) if has_fixed_width else fields.all_offsets
    first, separator, second, end = (fields.buffer[distance:][offsets] for distance in range(1, 5))
    is_simple = ((separator == SLASH) | (separator == PIPE)) & ((end == TAB) | (end == COLON))
    for column, characters in enumerate((first, second)):
        digits, is_dot = characters - np.uint8(ZERO), characters == DOT
        is_simple &= (digits <= _MAX_DIGIT) | is_dot
        output[:, column] = (digits | -is_dot.view(np.uint8)).view(np.int8)  # A dot becomes -1.
    if is_simple.all():
        return
    indices = np.flatnonzero(~is_simple)
    codes, texts = factorize(fields.get_texts(fields.all_offsets[indices]))
    alleles = np.full((len(texts), 2), NO_ALLELE)
    for code, text in enumerate(texts):
        try:
            numbers = parse_genotype(text.partition(":")[0])
            if len(numbers) > 2:
                raise ValueError(f"the genotype {text.partition(':')[0]} has a ploidy above 2")
        except ValueError as error:
            record_index = fields.first_record + indices[np.argmax(codes == code)] // block.sample_count
            raise block.build_error(record_index, error) from error
        alleles[code, : len(numbers)] = numbers
    output[indices] = alleles[codes]
