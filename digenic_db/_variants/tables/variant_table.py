"""Alleles and calls from ANNOVAR's and VEP's tables, MAF, a lab's own table, or a gene list."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from digenic_db._genomics import get_chromosome_code, normalize_build
from digenic_db._io import (
    MISSING_VALUES,
    find_column,
    format_truncated_list,
    normalize_column_name,
    parse_numbers,
    read_list,
    read_rows,
    read_table,
)
from digenic_db._variants.consequences import Severity, get_severity
from digenic_db._variants.parsing.effects import build_effect, find_annovar_model, parse_annovar_fields
from digenic_db._variants.parsing.stated_evidence import FieldRoles, StatedEvidence
from digenic_db._variants.records import Allele, Effect
from digenic_db._variants.tables import columns as table_columns
from digenic_db._variants.tables.row_merging import TableContent, merge_alleles
from digenic_db._variants.tables.table_calls import CopiedRecord, Row, TableCall, iter_row_calls
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

GENE_LIST = "gene list"
BATCH_ROWS = 10_000
_NUMERIC_ROLES = ("position", "depth", "genotype_quality")
_VARIANT_ROLES = ("position", "location", "alt", "consequence", "hgvsc", "hgvsp")
_LOCATION = re.compile(r"(\w+)[-:_](\d{1,9})(?:[-:_ ]([ACGT]+)[-:_>/]([ACGT]+))?", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(r"\s*[,;|]\s*")


class VariantTable:
    """A table whose columns have been recognised. `pedigree_samples` may head columns of genotypes."""

    def __init__(
        self,
        source: Path | pd.DataFrame,
        af_fields: Sequence[str],
        pedigree_samples: Collection[str],
        check_samples: bool = True,
    ) -> None:
        self.default_sample = "sample" if isinstance(source, pd.DataFrame) else source.name.partition(".")[0]
        self.table = table = _read_text_table(source)
        self.annovar_model = find_annovar_model(list(table.columns))
        self.columns = columns = table_columns.find_columns(table)
        if not self.annovar_model and not columns.keys() & {"gene", "location", "position"}:
            raise InputError(
                f"The table has no gene or position column. Its columns: {format_truncated_list(table.columns)}."
            )
        is_vep_or_maf = bool(find_column(table, "uploaded variation") or "other_allele" in columns)
        is_lab_table = not self.annovar_model and not is_vep_or_maf
        # In a lab's own table, AF is as likely to be the fraction of reads.
        self.roles = FieldRoles.select(list(table.columns), af_fields, ("maf",) if is_lab_table else ("af",))
        self.annotation = self._name_annotation(is_vep_or_maf)
        self.invalid_fields: set[str] = set()
        self._ambiguous_row_numbers: list[int] = []

        self.copied_record = CopiedRecord.find(table, self.default_sample)
        self._otherinfo_columns = [name for name in table.columns if name.lower().startswith("otherinfo")][:3]
        self.genotype_columns: list[str] = []
        if not self.copied_record:
            self.genotype_columns = table_columns.find_genotype_columns(table, columns, pedigree_samples)
        self.has_sample_names = bool("sample" in columns or self.genotype_columns or self._has_named_calls())
        if check_samples and not ("sample" in columns or self.copied_record or self._has_named_calls()):
            gene_column = f"Gene.{self.annovar_model}" if self.annovar_model else columns.get("gene")
            table_columns.check_single_sample(table, self._list_used_columns(), gene_column, is_lab_table)

    @property
    def names_genes(self) -> bool:
        names = [self.columns[role] for role in ("gene", "identifier") if role in self.columns]
        has_names = any(not self.table[name].str.lower().isin(MISSING_VALUES).all() for name in names)
        return bool(self.annovar_model) or has_names or self.annotation == GENE_LIST

    def resolve_build(self, stated_build: str | None) -> str | None:
        """Return the build that the table's own column or the user states."""
        names = set(self.table[self.columns["build"]]) if "build" in self.columns else set()
        builds = {
            normalize_build(name)
            for name in (*names, stated_build)
            if name and name.lower() not in MISSING_VALUES
        }
        if len(builds) > 1:
            raise InputError("The table's build column and `build` must all name one build.")
        return next(iter(builds), None)

    def parse(self) -> TableContent:
        """Parse every row. The rows of one allele, such as one for each transcript or sample, are merged."""
        if position_column := self.columns.get("position"):
            texts = self.table[position_column]
            is_grouped = texts.str.fullmatch(r"\d{1,3}(\D\d{3})+")  # With thousands separators.
            self.table[position_column] = texts.mask(is_grouped, texts.str.replace(r"\D", "", regex=True))
        for role in self.columns.keys() & set(_NUMERIC_ROLES):
            numbers = parse_numbers(self.table[self.columns[role]]).tolist()
            self.table[self.columns[role]] = [
                f"{number:.0f}" if 0 <= number < 1 << 31 else "" for number in numbers
            ]
        content, row_alleles = TableContent(), []
        for row_index, row in enumerate(_iter_rows(self.table[self._list_used_columns()])):
            try:
                allele, calls = self._parse_row(row, row_index + 1)
            except ValueError as error:
                raise InputError(f"Data row {row_index + 1}: {error}") from error
            row_alleles.append(allele)
            content.calls += calls
            content.call_rows += [row_index] * len(calls)
        merge_alleles(row_alleles, content)
        self._warn(content.alleles)
        return content

    def _name_annotation(self, is_vep_or_maf: bool) -> str:
        if self.annovar_model:
            return "ANNOVAR"
        if (
            "gene" in self.columns
            and not self.roles.frequencies
            and not self.columns.keys() & set(_VARIANT_ROLES)
        ):
            return GENE_LIST
        if is_vep_or_maf:
            return "VEP"
        return "the table's own" if {"consequence", "gene"} <= self.columns.keys() else ""

    def _has_named_calls(self) -> bool:
        if self.copied_record:
            return any(sample == column for sample, column in self.copied_record.column_by_sample.items())
        return "zygosity" in self.columns and bool(
            self.table[self.columns["zygosity"]].str.contains(r":H[EO]").any()
        )

    def _list_used_columns(self) -> list[str]:
        names = [*self.columns.values(), *self.genotype_columns, *self._otherinfo_columns]
        names += [name for name in self.table.columns if re.match(r"(Func|Gene|ExonicFunc|AAChange)\.", name)]
        names += [name for role_names in vars(self.roles).values() for name in role_names]
        if record := self.copied_record:
            names += [record.format_column, *record.column_by_sample.values(), *record.site_columns.values()]
        return list(dict.fromkeys(names))

    def _parse_row(self, row: Row, row_number: int) -> tuple[Allele, list[TableCall]]:
        cells = {role: row[column] for role, column in self.columns.items()}
        allele = _parse_allele(cells, "" if self.annotation == GENE_LIST else f"row {row_number}")
        evidence = StatedEvidence()
        evidence.collect(row, self.roles)
        evidence.apply(allele, (allele.alt,))
        self.invalid_fields.update(evidence.list_invalid_fields())
        allele.effects = (
            parse_annovar_fields(row, self.annovar_model)
            if self.annovar_model
            else self._parse_effects(cells, row_number)
        )
        for effect in allele.effects if self.roles.scores else ():
            effect.score_fields = {name: row[name] for name in self.roles.scores}
        if not (record := self.copied_record) or not row[record.format_column]:
            cells |= _parse_otherinfo([row[name] for name in self._otherinfo_columns])
            return allele, list(iter_row_calls(row, cells, self.genotype_columns, self.default_sample))
        number = 1
        if record.site_columns:
            number = record.find_allele_number(row, allele.ref, allele.alt)
            allele.position, allele.ref = (
                int(row[record.site_columns["POS"]]),
                row[record.site_columns["REF"]].upper(),
            )
            allele.alt = row[record.site_columns["ALT"]].upper().split(",")[number - 1]
        return allele, list(record.iter_calls(row, number, cells.get("filter", "")))

    def _parse_effects(self, cells: Row, row_number: int) -> list[Effect]:
        """Return an effect for each gene of a row. With as many consequences as genes, they pair in order."""
        gene_names = [_blank_if_missing(name) for name in _LIST_SEPARATOR.split(cells.get("gene", ""))]
        consequence = cells.get("consequence", "")
        terms = _LIST_SEPARATOR.split(consequence)
        if len(terms) != len(gene_names):
            if len(gene_names) > 1 and len(set(map(get_severity, terms))) > 1:
                self._ambiguous_row_numbers.append(row_number)
            terms = [consequence] * len(gene_names)
        identifier = _blank_if_missing(cells.get("identifier", "")) if len(gene_names) == 1 else ""
        biotype, transcript, hgvsc, hgvsp = (
            cells.get(role, "") for role in ("biotype", "transcript", "hgvsc", "hgvsp")
        )
        return [
            build_effect(
                name, identifier, _blank_if_missing(term), biotype, transcript, hgvsc, hgvsp, Severity.UNKNOWN
            )
            for name, term in zip(gene_names, terms, strict=True)
        ]

    def _warn(self, alleles: Sequence[Allele]) -> None:
        consequences = {
            effect.consequence
            for allele in alleles
            for effect in allele.effects
            if effect.severity == Severity.UNKNOWN
        }
        if unknown_terms := sorted(text for text in consequences if text and get_severity(text) is None):
            log.warning(
                "Kept variants whose consequence is not a known term: %s.",
                format_truncated_list(unknown_terms, 5),
            )
        if self._ambiguous_row_numbers:
            log.warning(
                "The consequences cannot be matched to the genes, so each gene has the most severe, in data rows %s.",
                format_truncated_list(self._ambiguous_row_numbers, 5),
            )


def _read_text_table(source: Path | pd.DataFrame) -> pd.DataFrame:
    """Return the table as text, with VEP's Extra column expanded. A gene list becomes one column."""
    expected_names = table_columns.EXPECTED_NAMES
    try:
        # Padding makes ANNOVAR's repeated names distinct, and leaves each recognisable.
        table = read_table(source, expect=expected_names, repeated=lambda name, count: name + " " * count)
    except InputError:
        rows = []
        with suppress(InputError):  # It may be a gene list; if not, the first error names the cause.
            rows = [] if isinstance(source, pd.DataFrame) else read_rows(source)[:20]
        texts = {normalize_column_name(text) for row in rows for text in row}
        if not rows or texts.intersection(map(normalize_column_name, expected_names)):
            raise
        table = pd.DataFrame()
    if isinstance(source, Path) and not find_column(table, *expected_names):
        return pd.DataFrame({"gene": read_list(source)}, dtype=str)
    table = table.rename(columns=str).astype(str).fillna("")
    if "Extra" not in table:
        return table
    extra_fields = [
        dict(item.partition("=")[::2] for item in text.split(";") if "=" in item) for text in table["Extra"]
    ]
    extra_table = pd.DataFrame(extra_fields, dtype=str).fillna("")
    return table.join(extra_table.drop(columns=table.columns, errors="ignore"))


def _iter_rows(table: pd.DataFrame) -> Iterator[Row]:
    names = list(table.columns)
    for start in range(0, len(table), BATCH_ROWS):
        columns = [column.tolist() for _, column in table.iloc[start : start + BATCH_ROWS].items()]
        yield from (dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True))


def _parse_otherinfo(values: Sequence[str]) -> dict[str, str]:
    """Return the zygosity and depth, by role, that convert2annovar writes after ANNOVAR's own columns."""
    if not values or values[0] not in ("het", "hom"):
        return {}
    return {"zygosity": values[0], "depth": values[2] if values[2:] and values[2].isdecimal() else ""}


def _blank_if_missing(text: str) -> str:
    return "" if text.lower() in MISSING_VALUES else text


def _parse_allele(cells: Row, default_label: str) -> Allele:
    names = (_blank_if_missing(cells.get(role, "")) for role in ("hgvsc", "hgvsp", "location"))
    chromosome, position = cells.get("chromosome", "").removesuffix(".0"), int(cells.get("position") or 0)
    ref, alt = cells.get("ref", ""), cells.get("alt", "")
    match = None if position else _LOCATION.match(cells.get("location", ""))
    if match and get_chromosome_code(match[1]) >= 0:
        chromosome, position, ref, alt = match[1], int(match[2]), match[3] or ref, match[4] or alt
    ref, alt = (text.upper() if text == "-" else _blank_if_missing(text).upper() for text in (ref, alt))
    return Allele(chromosome, position, ref, alt, label=next(filter(None, names), default_label))
