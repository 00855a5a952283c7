"""Files with a row for each allele, read in batches: a sites VCF, or a table with coordinates."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from digenic_db._genomics import normalize_build, resolve_genome_build
from digenic_db._io import find_column, format_truncated_list, parse_numbers, read_table, require_column
from digenic_db._variants.allele_batch import AlleleBatch, RecordAlleles
from digenic_db._variants.annotation.build_detection import find_header_build
from digenic_db._variants.arrays import map_distinct, replace_at
from digenic_db._variants.edits import reverse_complement
from digenic_db._variants.frequencies import parse_frequency, select_frequency_fields
from digenic_db._variants.site_index import FREQUENCY_DTYPE
from digenic_db._variants.tables.columns import COLUMN_NAMES
from digenic_db._variants.vcf.reader import VcfReader, is_vcf
from digenic_db._variants.vcf.streams import open_binary, read_start
from digenic_db.errors import InputError

ANY_REF = "N"  # Stands for the reference base in a table that has no such column.
MIN_STREAMED_BYTES = 1 << 23  # A larger table is streamed if it is tab-separated with its header on line 1.
STREAMED_BLOCK_BYTES = 1 << 24
BUILD_SUFFIXES = {"GRCh37": ("grch37", "hg19"), "GRCh38": ("grch38", "hg38")}
# The fields of a frequency source, in order of preference. The highest value of one group is used.
_FREQUENCY_GROUPS = (
    ("frequency", "allele frequency", "af", "af popmax", "af grpmax", "af joint", "af grpmax joint"),
    ("maf", "freq"),
)


@dataclass
class SiteBatch:
    build: str | None
    alleles: AlleleBatch
    get_field: Callable[[str], pa.StringArray]  # Each allele's text in a column or an INFO tag.


@dataclass
class SiteFile:
    path: Path
    field_names: Sequence[str]
    batches: Iterator[SiteBatch]
    header: Sequence[str] = ()
    has_ref: bool = True

    def find_field(self, *names: str) -> str | None:
        return find_column(pd.DataFrame(columns=list(self.field_names)), *names)


def open_site_file(path: Path, build: str | None = None, require_ref: bool = True) -> SiteFile:
    """Open a VCF or a table. A table may have coordinates for both builds, as `pos_grch37` and `pos_grch38`."""
    if is_vcf(path):
        with VcfReader(path) as vcf:
            header_build = find_header_build(vcf.header)
            build = resolve_genome_build(build, vcf.contig_lengths) or header_build
            if header_build not in (None, build) and not vcf.contig_lengths:
                raise InputError(f"{path} is expected to be on {build}, but its header says {header_build}.")
            return SiteFile(path, list(vcf.info_definitions), _iter_vcf_batches(path, build), vcf.header)
    frames = _iter_frames(path)
    first_frame = next(frames)
    has_ref = any(_find_build_column(first_frame, "ref", name) for name in BUILD_SUFFIXES)
    if require_ref and not has_ref:
        require_column(first_frame, *COLUMN_NAMES["ref"])

    def iter_batches() -> Iterator[SiteBatch]:
        yield from _split_frame(first_frame, build and normalize_build(build), path)
        for frame in frames:
            yield from _split_frame(frame, build and normalize_build(build), path)

    return SiteFile(path, list(first_frame.columns), iter_batches(), has_ref=has_ref)


def iter_frequencies(site_file: SiteFile, require_values: bool) -> Iterator[tuple[SiteBatch, np.ndarray]]:
    """Yield each batch with its values, of `FREQUENCY_DTYPE`. Without `require_values` they may all be NaN."""
    groups = (
        [field for name in names if (field := site_file.find_field(name))] for names in _FREQUENCY_GROUPS
    )
    fields = next(filter(None, groups), None) or select_frequency_fields(site_file.field_names, ())
    count_field, total_field = site_file.find_field("count", "ac"), site_file.find_field("total", "an")
    if require_values and not fields and not (count_field and total_field):
        raise InputError(
            f"{site_file.path} has no frequency: expected a field named frequency or AF, or count and total. "
            f"Its fields: {format_truncated_list(site_file.field_names)}."
        )
    for batch in site_file.batches:
        values = np.zeros(len(batch.alleles), FREQUENCY_DTYPE)
        values["frequency"] = np.nan
        for name in fields:
            frequencies = map_distinct(partial(parse_frequency, name), batch.get_field(name), float)
            values["frequency"] = np.fmax(values["frequency"], frequencies)
        if not fields and count_field and total_field:
            counts, totals = (
                parse_numbers(batch.get_field(name).to_pandas().rename(name))
                for name in (count_field, total_field)
            )
            if (counts > totals).any():
                raise InputError(
                    f"{site_file.path} has a row whose {count_field} is above its {total_field}."
                )
            values["frequency"] = counts / np.maximum(totals, 1)
        yield batch, values


def _iter_vcf_batches(path: Path, build: str | None) -> Iterator[SiteBatch]:
    with VcfReader(path) as vcf:
        for block in vcf:
            alleles = RecordAlleles.split(block)
            is_passing = pc.is_in(block.get_column("FILTER"), pa.array(["PASS", "."]))
            infos = pc.if_else(is_passing, block.get_column("INFO"), "")
            yield SiteBatch(build, alleles.batch, partial(_get_allele_values, alleles, infos))


def _get_allele_values(alleles: RecordAlleles, infos: pa.Array, tag: str) -> pa.StringArray:
    matches = pc.extract_regex(infos, f"(?:^|;){re.escape(tag)}=(?P<value>[^;]*)")
    texts = pc.struct_field(matches, "value").fill_null("").take(alleles.record_indices)
    indices = np.flatnonzero(alleles.alt_counts > 1)
    lists = zip(
        texts.take(indices).to_pylist(), alleles.numbers[indices], alleles.alt_counts[indices], strict=True
    )
    own_texts = [
        text.split(",")[number - 1] if text.count(",") == count - 1 else "" for text, number, count in lists
    ]
    return replace_at(texts, indices, own_texts)


def _iter_frames(path: Path) -> Iterator[pd.DataFrame]:
    """Yield a table as text, in at least one part."""
    names = (
        read_start(path, 1 << 16)
        .partition(b"\n")[0]
        .decode("utf-8-sig", errors="replace")
        .strip("\r")
        .split("\t")
    )
    has_header = len(set(names)) == len(names) and find_column(
        pd.DataFrame(columns=names), *COLUMN_NAMES["chromosome"]
    )
    if path.stat().st_size < MIN_STREAMED_BYTES or not has_header:
        expected_names = [
            name for role in ("chromosome", "position", "ref", "alt") for name in COLUMN_NAMES[role]
        ]
        yield read_table(path, expect=expected_names).astype(str).fillna("")
        return
    with open_binary(path) as (stream, _):
        try:
            for batch in csv.open_csv(
                stream,
                csv.ReadOptions(
                    column_names=names, skip_rows=1, block_size=STREAMED_BLOCK_BYTES, use_threads=False
                ),
                csv.ParseOptions(delimiter="\t"),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ):
                yield batch.to_pandas()
        except pa.ArrowInvalid as error:
            raise InputError(f"{path} is not a valid table: {str(error)[:200]}") from error


def _find_build_column(frame: pd.DataFrame, role: str, build: str | None) -> str | None:
    suffixes = BUILD_SUFFIXES.get(build or "", ())
    names = [f"{name} {suffix}" for suffix in suffixes for name in COLUMN_NAMES[role]]
    return find_column(frame, *names, *COLUMN_NAMES[role])


def _split_frame(frame: pd.DataFrame, stated_build: str | None, path: Path) -> Iterator[SiteBatch]:
    """Yield a batch for each build that the table has a position column for."""
    plain_column = find_column(frame, *COLUMN_NAMES["position"])
    builds = [
        build for build in BUILD_SUFFIXES if _find_build_column(frame, "position", build) != plain_column
    ]
    batch_builds: Sequence[str | None] = builds or (stated_build,)
    for build in batch_builds:
        columns = {
            role: _find_build_column(frame, role, build) or require_column(frame, *COLUMN_NAMES[role])
            for role in ("chromosome", "position", "alt")
        }
        positions = parse_numbers(frame[columns["position"]])
        if not builds and not np.isfinite(positions).all():
            raise InputError(f"{path} has no position in data row {np.isfinite(positions).argmin() + 1}.")
        rows = frame[np.isfinite(positions)]
        ref_column = _find_build_column(frame, "ref", build)
        refs = _get_strings(rows, ref_column) if ref_column else pa.repeat(ANY_REF, len(rows))
        alts, positions = _get_strings(rows, columns["alt"]), positions[np.isfinite(positions)]
        if build == "GRCh38" and "strand_flip" in rows:  # Rows that were lifted onto the other strand.
            indices = np.flatnonzero(rows["strand_flip"] == "1")
            refs, alts = (
                replace_at(texts, indices, list(map(reverse_complement, texts.take(indices).to_pylist())))
                for texts in (refs, alts)
            )
        alleles = AlleleBatch.build(_get_strings(rows, columns["chromosome"]), positions, refs, alts)
        yield SiteBatch(build, alleles, partial(_get_strings, rows))


def _get_strings(frame: pd.DataFrame, column: str) -> pa.StringArray:
    return pa.table({"text": frame[column]})["text"].cast(pa.string()).combine_chunks()
