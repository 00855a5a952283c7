"""The unfiltered table of a file's alleles and their effects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from digenic_db._genomics import normalize_build
from digenic_db._io import PathLike, require_file
from digenic_db._query import ReleaseReader, build_attrs, record_provenance
from digenic_db._variants.annotation.selection import (
    ReferenceSelector,
)
from digenic_db._variants.reading.variant_rows import CARRIER_SCHEMA, SITE_SCHEMA, FileAnnotator
from digenic_db._variants.vcf.reader import is_vcf
from digenic_db._variants.vcf.streams import prefetch


@record_provenance
def annotate_variants(
    db: ReleaseReader,
    path: PathLike,
    *,
    build: str | None = None,
    fasta: PathLike | None = None,
    carriers: bool = False,
) -> pd.DataFrame:
    """Annotate a file from the installed reference data, without any filter.

    Parameters
    ----------
    path
        A VCF or BCF file, or a table with chrom, pos, ref and alt. Its own annotation is ignored.
    build
        GRCh37 or GRCh38, if neither the header nor the sites show it.
    fasta
        A genome to take the coding sequence from, instead of the installed one.
    carriers
        Give a row for each sample that carries the allele, with its zygosity, depth, GQ and FILTER.

    Returns
    -------
    A row for each allele and gene, for the alleles in or within 50 bases of an exon of a coding transcript, and
    for pathogenic alleles anywhere in a gene. The transcript is that with the most severe consequence.
    """
    batches = list(stream_variants(db, path, build=build, fasta=fasta, carriers=carriers).batches())
    integer_types = dict.fromkeys((pa.int8(), pa.int32()), pd.Int64Dtype())
    return pa.Table.from_batches(batches).to_pandas(types_mapper=integer_types.get)


def stream_variants(
    db: ReleaseReader,
    path: PathLike,
    *,
    build: str | None = None,
    fasta: PathLike | None = None,
    carriers: bool = False,
) -> VariantStream:
    """Return the table of `annotate_variants` for `digenic_db.write`, which then needs little memory."""
    attrs = build_attrs(
        "variants", {"db": db, "path": path, "build": build, "fasta": fasta, "carriers": carriers}
    )
    fasta_path = require_file(fasta) if fasta else None
    return VariantStream(
        db, require_file(path), normalize_build(build) if build else None, fasta_path, carriers, attrs
    )


@dataclass(frozen=True)
class VariantStream:
    """A `TableSource` that annotates its file as it is read."""

    db: ReleaseReader
    path: Path
    build: str | None
    fasta: Path | None
    carriers: bool
    attrs: Mapping[Any, Any]
    is_small: bool = False

    def batches(self) -> Iterator[pa.RecordBatch]:
        schema = pa.unify_schemas([SITE_SCHEMA, CARRIER_SCHEMA]) if self.carriers else SITE_SCHEMA
        annotator = FileAnnotator(self.db, self.path, ReferenceSelector(self.fasta, True), self.carriers)
        parts = (
            annotator.iter_vcf_parts(self.build)
            if is_vcf(self.path)
            else annotator.iter_table_parts(self.build)
        )
        yield pa.RecordBatch.from_pylist([], schema=schema)
        for columns in prefetch(parts):
            yield pa.record_batch(columns, schema=schema)
        annotator.log_summary()

    def head(self, count: int) -> tuple[Sequence[str], list[tuple[Any, ...]], int]:
        names: list[str] = []
        records: list[tuple[Any, ...]] = []
        row_count = 0
        for batch in self.batches():
            names, row_count = batch.schema.names, row_count + len(batch)
            records += [tuple(row.values()) for row in batch.slice(0, count - len(records)).to_pylist()]
        return names, records, row_count
