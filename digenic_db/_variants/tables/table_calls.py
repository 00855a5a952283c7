"""The genotypes of a variant table, rewritten as VCF sample fields so that one decoder reads every format."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from digenic_db._io import MISSING_VALUES, normalize_column_name
from digenic_db._variants.arrays import factorize
from digenic_db._variants.parsing.allele_matching import list_spellings
from digenic_db._variants.parsing.genotypes import CallFields
from digenic_db._variants.vcf.sample_fields import FormatValues
from digenic_db.errors import InputError

UNKNOWN_ZYGOSITY = "./1"
TABLE_FORMAT = "GT:DP:GQ:AD"
_GENOTYPE_BY_WORD = (
    (r"(hom\w*)?(ref\w*|wt|wildtype)|absent", "0/0"),
    (r"(comp\w*)?het\w*|htz", "0/1"),
    (r"hom\w*|hmz", "1/1"),
    (r"hem\w*", "1"),
)
_UNSTATED_ZYGOSITIES = (*MISSING_VALUES, "unknown", "?")

type Row = Mapping[str, str]


class TableCall(NamedTuple):
    sample: str
    text: str
    format: str = TABLE_FORMAT
    filter: str = ""
    number: int = 1
    alt_count: int = 1


@dataclass
class CopiedRecord:
    """The columns into which a VCF record was copied, as ANNOVAR does. Only FORMAT and samples are certain."""

    format_column: str
    column_by_sample: dict[str, str]
    site_columns: dict[str, str]  # POS, REF, ALT and FILTER, or empty.

    @classmethod
    def find(cls, table: pd.DataFrame, default_sample: str) -> CopiedRecord | None:
        names = list(table.columns)
        first_row = table.iloc[0].tolist() if len(table) else []
        index = next(
            (index for index, text in enumerate(first_row[:-1]) if re.fullmatch(r"GT(:\w+)*", text)), None
        )
        if index is None or not table[names[index]].str.fullmatch(r"GT(:\w+)*|").all():
            return None
        columns = [
            name for name in names[index + 1 :] if table[name].str.match(r"[\d.]+([/|][\d.]+)*(:|$)|$").all()
        ]
        if not columns or not table[columns[0]].str.match(r"[\d.]+[/|:]").any():
            return None
        samples = [
            (default_sample if len(columns) == 1 else f"{default_sample}_{number}")
            if re.match(r"(?i)otherinfo|column_\d", name)
            else name
            for number, name in enumerate(columns, start=1)
        ]
        has_site = index >= 8 and first_row[index - 7].isdecimal() and first_row[index - 5].isalpha()
        offsets = {"POS": 7, "REF": 5, "ALT": 4, "FILTER": 2} if has_site else {}
        site_columns = {name: names[index - offset] for name, offset in offsets.items()}
        return cls(names[index], dict(zip(samples, columns, strict=True)), site_columns)

    def find_allele_number(self, row: Row, ref: str, alt: str) -> int:
        """Return the number in the record's ALT of the row's allele, which is in ANNOVAR's notation."""
        vcf_ref, vcf_alts = (
            row[self.site_columns["REF"]].upper(),
            row[self.site_columns["ALT"]].upper().split(","),
        )
        growth = len(alt.strip("-")) - len(ref.strip("-"))
        for number, vcf_alt in enumerate(vcf_alts, start=1):
            is_same = len(vcf_alt) - len(vcf_ref) == growth and alt in list_spellings(vcf_ref, vcf_alt)
            if is_same or len(vcf_alts) == 1 or (alt == "0" and vcf_alt[0] in "*<"):
                return number
        raise InputError(f"none of the VCF's alleles {','.join(vcf_alts)} is {alt}.")

    def iter_calls(self, row: Row, number: int, filter_text: str) -> Iterator[TableCall]:
        alt_count = row[self.site_columns["ALT"]].count(",") + 1 if self.site_columns else 1
        filter_text = row[self.site_columns["FILTER"]] if self.site_columns else filter_text
        for sample, column in self.column_by_sample.items():
            text = row[column] or "."
            if not self.site_columns:
                genotype, separator, rest = text.partition(":")
                text = parse_zygosity(genotype) + separator + rest
            yield TableCall(sample, text, row[self.format_column], filter_text, number, alt_count)


def iter_row_calls(
    row: Row, cells: Row, genotype_columns: Sequence[str], default_sample: str
) -> Iterator[TableCall]:
    """Yield the calls that a row states. `cells` has the row's text by role."""
    filter_text = cells.get("filter", "")
    if genotype_columns:
        for sample in genotype_columns:
            yield TableCall(sample, parse_zygosity(row[sample].partition(":")[0]), filter=filter_text)
        return
    sample = cells.get("sample", default_sample)
    if not sample:
        raise InputError("it names no sample.")
    zygosity = cells.get("zygosity", "")
    if "other_allele" in cells and not zygosity:
        zygosity = "hom" if cells["other_allele"] == cells.get("alt") else "het"
    allele_depths = cells.get("allele_depths", "")
    if not re.fullmatch(r"\d+,\d+", allele_depths):
        counts = (cells.get(role, "").removesuffix(".0") for role in ("ref_reads", "alt_reads"))
        allele_depths = ",".join(count if count.isdecimal() else "." for count in counts)
    measurements = f"{cells.get('depth', '')}:{cells.get('genotype_quality', '')}:{allele_depths}"
    if re.fullmatch(r"[^,]+:[A-Z]+(,[^,]+:[A-Z]+)*", zygosity):  # VEP --individual_zyg
        for entry in zygosity.split(","):
            sample, _, word = entry.rpartition(":")
            yield TableCall(sample, parse_zygosity(word), filter=filter_text)
        return
    # A row without a zygosity still says that the sample has the variant.
    genotype = (
        UNKNOWN_ZYGOSITY
        if zygosity.lower() in _UNSTATED_ZYGOSITIES
        else parse_zygosity(zygosity.partition(":")[0])
    )
    yield TableCall(sample, f"{genotype}:{measurements}", filter=filter_text)


@functools.lru_cache(1024)
def parse_zygosity(text: str) -> str:
    """Return the GT of a biallelic record for a zygosity in words or in numbers."""
    if text.lower() in (*_UNSTATED_ZYGOSITIES, "nocall", "no call"):
        return "."
    if match := re.fullmatch(r"(\d+|\.)([/|])(\d+|\.)", text):
        first, separator, second = match.groups()
        if first != second and not {first, second} & {"0", "."}:
            return "0/1"
        return separator.join(number if number in ("0", ".") else "1" for number in (first, second))
    for pattern, genotype in _GENOTYPE_BY_WORD:
        if re.fullmatch(pattern, normalize_column_name(text)):
            return genotype
    raise InputError(f"cannot read the zygosity {text!r}. Write het, hom, hemi or ref, or 0/1, 1/1 or 0/0.")


def build_call_fields(
    calls: Sequence[TableCall],
    allele_indices: np.ndarray,
    site_indices: np.ndarray,
    positions: np.ndarray,
    index_by_sample: Mapping[str, int],
) -> CallFields:
    """Convert calls to columns. The three arrays have an element for each call."""
    samples, texts, formats, filter_texts, numbers, alt_counts = (
        zip(*calls, strict=True) if calls else [()] * 6
    )
    number_array, alt_count_array = np.array(numbers, np.int64), np.array(alt_counts, np.int64)
    return CallFields(
        FormatValues(pa.array(texts, pa.string()), *factorize(pa.array(formats, pa.string()))),
        allele_indices,
        np.array([index_by_sample[sample] for sample in samples], np.int64),
        site_indices,
        positions,
        number_array,
        alt_count_array,
        number_array,
        alt_count_array,
        pa.array(filter_texts, pa.string()),
    )
