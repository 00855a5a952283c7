"""The one reader of VCF and BCF files."""

import codecs
import logging
import re
from collections import Counter
from collections.abc import Generator, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from digenic_db._io import PathLike, check_line_length, require_file
from digenic_db._variants.vcf import streams
from digenic_db._variants.vcf.blocks import SITE_COLUMN_COUNT, RecordBlock
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

MAX_HEADER_LINES = 1_000_000
MAX_SITE_RECORDS = 1000
MAX_BLOCK_RECORDS = 100_000  # Larger arrays no longer fit the processor's cache.
VCF_COLUMNS = ("CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO")
_FIRST_DATA_LINE = re.compile(rb"^(?![ \t]*(?:##|$)).*", re.MULTILINE)
_SNIFF_BYTES = 1 << 22


class InfoDefinition(NamedTuple):
    number: str  # A, R, 1 and so on.
    description: str


def is_vcf(path: Path) -> bool:
    """Whether a file's content is VCF or BCF. A table under a VCF's `##` lines is not."""
    start = streams.read_start(path, _SNIFF_BYTES).removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")
    if start.startswith(streams.BCF_MAGIC):
        return True
    match = _FIRST_DATA_LINE.search(start)
    line = match[0].strip().upper() if match else b""
    if re.match(rb"#CHROM\s+POS\s+ID\s+REF\s+ALT\s+QUAL\s+FILTER\s+INFO", line):
        return True
    is_table_header = re.match(rb"#?(CHR\w*\tSTART\t|UPLOADED_VARIATION\t)", line)
    return start.lstrip().startswith(b"##fileformat=VCF") and not is_table_header


class VcfReader:
    """A context manager that reads the header of a VCF or BCF file, then iterates once over `RecordBlock`s.

    `min_column_count` is 5 for PLINK 2's .pvar files, which may end after ALT.
    """

    def __init__(self, path: PathLike, min_column_count: int = len(VCF_COLUMNS)) -> None:
        self.path = require_file(path)
        self.header: list[str] = []
        self._chunks = streams.iter_text_chunks(self.path)
        try:
            remainder = self._read_header()
            self.columns = self._parse_columns(min_column_count)
        except BaseException:
            self._chunks.close()
            raise
        self.samples = self.columns[SITE_COLUMN_COUNT:]
        self._blocks = streams.prefetch(self._iter_blocks(remainder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._blocks.close()
        self._chunks.close()

    def __iter__(self) -> Iterator[RecordBlock]:
        return self._blocks

    @cached_property
    def contig_lengths(self) -> dict[str, int]:
        contigs = (_parse_attributes(line) for line in self.header if line.startswith("##contig=<"))
        return {c["ID"]: int(c["length"]) for c in contigs if "ID" in c and c.get("length", "").isdecimal()}

    @cached_property
    def info_definitions(self) -> dict[str, InfoDefinition]:
        tags = (_parse_attributes(line) for line in self.header if line.startswith("##INFO=<"))
        return {
            t["ID"]: InfoDefinition(t.get("Number", "."), t.get("Description", "")) for t in tags if "ID" in t
        }

    def _read_header(self) -> bytes:
        """Fill `header` up to the #CHROM line, and return the text after it that has been read."""
        data = b""
        for chunk in chain(self._chunks, [b"\n"]):
            data, start = data + chunk, 0
            while (end := data.find(b"\n", start)) >= 0:
                check_line_length(end - start, self.path)
                line = data[start:end].decode("utf-8-sig", errors="replace").strip()
                start = end + 1
                self.header += [line] if line else []
                if len(self.header) > MAX_HEADER_LINES:
                    raise InputError(
                        f"{self.path} has a header over the limit of {MAX_HEADER_LINES:,} lines."
                    )
                if line.upper().startswith("#CHROM") or line[:1] not in "#":
                    return data[start:]
            data = data[start:]
            check_line_length(len(data), self.path)
        return b""

    def _parse_columns(self, min_column_count: int) -> list[str]:
        names = [name.strip() for name in self.header[-1].split("\t")] if self.header else [""]
        site_names = [name.upper() for name in names[:SITE_COLUMN_COUNT]]
        columns = [site_names[0].removeprefix("#"), *site_names[1:], *names[SITE_COLUMN_COUNT:]]
        has_format = len(columns) <= SITE_COLUMN_COUNT or columns[SITE_COLUMN_COUNT - 1] == "FORMAT"
        if tuple(columns[:min_column_count]) != VCF_COLUMNS[:min_column_count] or not has_format:
            raise InputError(
                f"{self.path} has no tab-separated #CHROM line with a VCF's columns at the end of its header."
            )
        for sample, count in Counter(columns[SITE_COLUMN_COUNT:]).items():
            if count > 1:
                raise InputError(f"{self.path} names the sample {sample} more than once.")
        return columns

    def _iter_blocks(self, first_chunk: bytes) -> Generator[RecordBlock]:
        data = first_chunk
        for chunk in self._chunks:
            size = _find_last_site_start(data)
            if size and len(block := RecordBlock.parse(self.path, self.columns, data, size)):
                yield from block.split(MAX_BLOCK_RECORDS)
            check_line_length(len(data) - data.rfind(b"\n"), self.path)
            data = b"".join([data[size:], chunk])  # Unlike +, this releases the GIL while it copies.
        last_line = data[data.rfind(b"\n") + 1 :].strip()
        data += b"\n"
        if len(block := RecordBlock.parse(self.path, self.columns, data, len(data))):
            if last_line:
                self._check_unterminated_line(last_line)
            yield from block.split(MAX_BLOCK_RECORDS)

    def _check_unterminated_line(self, line: bytes) -> None:
        fields = line.split(b"\t")
        is_short = len(fields) != len(self.columns)
        if is_short or (self.samples and 0 < fields[-1].count(b":") < fields[8].count(b":")):
            raise InputError(f"{self.path} is cut off: it ends within its last record.")
        log.warning("%s may be cut off: its last line has no line end.", self.path)


def _find_last_site_start(data: bytes) -> int:
    """Return the offset of the last complete lines that share CHROM and POS, which may continue after `data`."""
    end = data.rfind(b"\n")
    site = None
    for _ in range(MAX_SITE_RECORDS):
        if end < 0:
            break
        start = data.rfind(b"\n", 0, end) + 1
        if start < end:
            line_site = data[start : min(start + 100, end)].split(b"\t", 2)[:2]
            if site not in (None, line_site):
                break
            site = line_site
        end = start - 1
    return end + 1


def _parse_attributes(line: str) -> dict[str, str]:
    """Parse the `<key=value,...>` of a header line."""
    pairs = re.findall(r'(\w+)=(?:"((?:[^"\\]|\\.)*)"?|([^,>]*))', line.partition("<")[2])
    return {key: quoted or plain for key, quoted, plain in pairs}
