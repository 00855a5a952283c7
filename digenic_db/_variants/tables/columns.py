"""Recognising the columns of a variant table, and above all those that identify its samples."""

import re
from collections.abc import Collection

import pandas as pd

from digenic_db._io import (
    GENE_COLUMNS,
    MISSING_VALUES,
    find_column,
    format_truncated_list,
    normalize_column_name,
)
from digenic_db.errors import InputError

_SAMPLE_WORDS = ("sample", "patient", "individual", "subject", "participant", "person", "proband", "case")
COLUMN_NAMES = {
    "gene": ("hugo symbol", "symbol", *GENE_COLUMNS),
    "identifier": ("ensembl gene id", "gene id", "gene"),
    "sample": (
        *(f"{word}{suffix}" for word in _SAMPLE_WORDS[:3] for suffix in ("", " id", " name")),
        *("ind", "iid", "tumor sample barcode"),
        *(f"{word}{suffix}" for word in _SAMPLE_WORDS[3:] for suffix in (" id", " name", "")),
    ),
    "chromosome": ("chromosome", "chrom", "chr"),
    "position": ("position", "pos", "start position", "start"),
    "location": ("location", "locus", "variant", "variant id"),
    "ref": ("ref", "reference allele", "reference", "ref allele"),
    "alt": (
        "alt",
        "alternate allele",
        "alternate",
        "alt allele",
        "alternative allele",
        "tumor seq allele2",
        "allele",
    ),
    "consequence": (
        *("consequence", "consequences", "effect", "variant classification", "exonicfunc", "annotation"),
        *("variant effect", "function", "variant type"),
    ),
    "biotype": ("biotype",),
    "transcript": ("transcript", "transcript id", "feature"),
    "hgvsc": ("hgvsc", "hgvs", "hgvs c", "cdna", "cdna change"),
    "hgvsp": ("hgvsp", "protein", "protein change", "aa change"),
    "zygosity": ("zygosity", "zyg", "genotype", "gt"),
    "other_allele": ("tumor seq allele1",),
    "filter": ("filter",),
    "depth": ("dp", "depth", "read depth", "coverage", "t depth"),
    "genotype_quality": ("gq", "genotype quality"),
    "allele_depths": ("ad", "allele depths", "allelic depths"),
    "ref_reads": ("t ref count", "ref count", "ref reads", "ref depth"),
    "alt_reads": ("t alt count", "alt count", "alt reads", "alt depth"),
    "build": ("ncbi build", "build", "assembly"),
}
EXPECTED_NAMES = [name for names in COLUMN_NAMES.values() for name in names]

_GENOTYPE = r"(?i)[0-6.][/|][0-6.](:.*)?|(comp\w* ?)?het\w*|hom\w*([ _-]?(ref|alt)\w*)?|hemi\w*|ref|wt"
_ZYGOSITY_HEADER = re.compile(r"zyg|het|hom|geno|call|state|status")
_SAMPLE_HEADER = re.compile(
    rf"{'|'.join(_SAMPLE_WORDS)}|specimen|donor|family|pedigree|kindred|^(fid|dna|lab)(id|no|nr)?$"
)
_SAMPLE_VALUE = (
    r"(?i)(p|pt|pat|patient|proband|s|sample|subj|subject|case|ind|f|fam|family|dna|na|hg)[ _-]?\d+\w*"
)
_STATUS_VALUE = r"(?i)yes|no|true|false|case|control|(un)?affected"
_IDENTIFIER_HEADER = re.compile(r"(id|no|nr|number|code)$")
# Headers and values of columns that describe a variant, whose values may also repeat across genes.
_ANNOTATION_HEADER = re.compile(
    r"impact|sift|polyphen|pred|score|clin|cln|acmg|class|tier|inherit|origin|moi|omim|disease|pheno|hpo|panel|band"
    r"|exon|intron|strand|type|source|caller|version|date|qual|count|depth|allele|codon|amino|flag|sex|gender|rank"
    r"|comment|note|history|genefamily|dbsnp|rsid|domain|pathway|info|format|end|length|status|freq|year|age$|^a[cfn]$|normal"
)
_ANNOTATION_VALUE = (
    r"(?i)high|moderate|low|modifier|yes|no|true|false|[+-]|.*(benign|pathogenic|uncertain|damaging|tolerated|deleterious).*"
    r"|vus|sn[pv]|indel|del\w*|ins\w*|a[dr]|xl\w?|dominant|recessive|[mp]aternal|de ?novo|germline|somatic|novel|known"
    r"|[-+]?\d*[.,]\d+(e[-+]?\d+)?|(rs|ens[gtp]|n[mp]_|hp:|omim:)\d.*|\d{4}-\d\d-\d\d.*"
)


def find_columns(table: pd.DataFrame) -> dict[str, str]:
    """Map each role in `COLUMN_NAMES` that the table has to its column."""
    columns = {role: column for role, names in COLUMN_NAMES.items() if (column := find_column(table, *names))}
    if "sample" in columns:
        # "Proband" may head one sample's genotypes, and "Case" a status.
        values = pd.Series(table[columns["sample"]].unique())
        if holds_genotypes(values) or (len(values) and values.str.fullmatch(_STATUS_VALUE).all()):
            del columns["sample"]
    return columns


def holds_genotypes(column: pd.Series) -> bool:
    values = pd.Series(column.unique())
    values = values[~values.str.lower().isin(MISSING_VALUES)]
    return bool(len(values) and values.str.fullmatch(_GENOTYPE).all())


def find_genotype_columns(
    table: pd.DataFrame, columns: dict[str, str], pedigree_samples: Collection[str]
) -> list[str]:
    """Return the columns that each hold one sample's genotypes. A zygosity column is added to `columns` instead."""
    if "zygosity" in columns:
        return []
    names = [name for name in table.columns if name in pedigree_samples or holds_genotypes(table[name])]
    names = [
        name for name in names if not re.search("(?i)exon|intron|^otherinfo", name)
    ]  # Exon 1/2 is no genotype.
    if "sample" in columns:
        names = [name for name in names if _ZYGOSITY_HEADER.search(name.lower())] or names
    is_zygosity = (
        len(names) == 1 and names[0] not in pedigree_samples and _ZYGOSITY_HEADER.search(names[0].lower())
    )
    if not is_zygosity and not ("sample" in columns and names):
        return names
    if len(names) > 1:
        raise InputError(
            f"The table has the sample column {columns['sample']!r}, and genotypes in {format_truncated_list(names)}. "
            "Rename the column with that sample's genotypes to zygosity."
        )
    columns["zygosity"] = names[0]
    return []


def check_single_sample(
    table: pd.DataFrame, used_columns: Collection[str], gene_column: str | None, is_lab_table: bool
) -> None:
    """Refuse a table without a sample column in which another column seems to identify several samples."""
    candidates = [
        name
        for name in table.columns
        if name not in used_columns
        and _may_identify_samples(table[name], table[gene_column] if gene_column else None, is_lab_table)
    ]
    if candidates:
        examples = "; ".join(
            f"{name} ({format_truncated_list(table[name].unique(), 3)})" for name in candidates[:5]
        )
        raise InputError(
            f"The table seems to hold several samples, but has no sample column. It may be: {examples}. Rename that "
            "column to sample or, if all rows are one sample's, add a sample column."
        )


def _may_identify_samples(column: pd.Series, genes: pd.Series | None, is_lab_table: bool) -> bool:
    is_missing = column.str.lower().isin(MISSING_VALUES)
    values = pd.Series(column[~is_missing].unique())
    header = normalize_column_name(column.name)
    if len(values) < 2 or values.str.fullmatch(_ANNOTATION_VALUE).any():
        return False
    if values.str.fullmatch(_SAMPLE_VALUE).all() and (is_lab_table or not is_missing.any()):
        return True
    if _ANNOTATION_HEADER.search(header) and not _IDENTIFIER_HEADER.search(header):
        return False
    if _SAMPLE_HEADER.search(header) and (is_lab_table or not is_missing.any()):
        return True
    # Merged cells in a worksheet leave a sample's later rows empty.
    column = column.mask(is_missing).ffill() if is_lab_table else column.mask(is_missing)
    has_repeats = column.notna().all() and len(values) < len(column)
    if not has_repeats or (genes is not None and genes.groupby(column).nunique().max() < 2):
        return False
    is_grouped = (column != column.shift()).sum() == len(values)
    id_pattern = r"[\w ./-]*\d[\w./-]*" if is_lab_table else r"[A-Za-z]+[\w .-]*\d[\w.-]*"
    if (
        not is_missing.any()
        and values.str.fullmatch(id_pattern).all()
        and not values.str.fullmatch(r"\d{1,3}").all()
    ):
        return True
    return is_lab_table and bool(is_grouped) and len(values) <= 0.75 * len(column)
