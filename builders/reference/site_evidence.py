"""Evidence by allele: population frequencies, ClinVar, and a lab's own frequencies and classifications."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from digenic_db._io import MISSING_VALUES, format_truncated_list
from digenic_db._variants.annotation.reference import CLINVAR, FREQUENCIES, LAB_CLASSIFICATIONS
from digenic_db._variants.annotation.selection import ReferenceSelector, build_unknown_build_error
from digenic_db._variants.annotation.terms import LISTED_TERMS, Term
from digenic_db._variants.arrays import count_distinct, factorize, map_distinct
from digenic_db._variants.classifications import CLASSIFICATIONS, parse_classification, parse_stars
from digenic_db._variants.site_index import CLASSIFICATION_DTYPE, SiteIndex
from digenic_db._variants.tables.site_files import SiteBatch, SiteFile, iter_frequencies, open_site_file
from digenic_db.errors import InputError

from ..source_file import SourceFile
from .dataset import Dataset, IndexRequest, IndexSummary

CLINVAR_URL = "https://ftp.ncbi.nlm.nih.gov/pub/clinvar/vcf_{}/clinvar.vcf.gz"
GNOMAD_URL = "http://www.openbioinformatics.org/annovar/download/{}_gnomad211_exome.txt.gz"
COMMON_URL = "https://raw.githubusercontent.com/imgag/ngs-bits/12a48f8b4d84/src/cppNGS/Resources/{}_snps.vcf"
COMMON_SHA256 = {
    "hg19": "1e6dc46cf4cabc14dcf532bc5e1cc3a8e1dfc2209e025a270edfe02cca217619",
    "hg38": "88e00c021c9fd92fbf1c14ff050ae22a7e088d26fccebd2c8ce4459678138864",
}
UCSC_NAMES = {"GRCh37": "hg19", "GRCh38": "hg38"}
CLASSIFICATION_FIELDS = (
    "clnsig",
    "classification",
    "clinical significance",
    "significance",
    "acmg class",
    "acmg",
    "class",
)
# The five ACMG classes by number and abbreviation.
CLASSIFICATION_BY_CODE = dict(
    zip("12345", ("benign", "likely benign", "uncertain", "likely pathogenic", "pathogenic"), strict=True)
)
CLASSIFICATION_BY_CODE |= dict(
    zip(("b", "lb", "vus", "lp", "p"), CLASSIFICATION_BY_CODE.values(), strict=True)
)
# In a stated consequence or a protein change, the first match gives the term of a coding substitution.
TERM_PATTERNS = (
    (r"stop.retained|p\.(Ter|\*)\d+=", Term.STOP_RETAINED_VARIANT),
    (r"stop.gained|nonsense|p\.[A-Z][a-z]{2}\d+(Ter|\*)", Term.STOP_GAINED),
    (r"stop.lost|p\.Ter\d+", Term.STOP_LOST),
    (r"missense|p\.[A-Z][a-z]{2}\d+[A-Z][a-z]{2}\b", Term.MISSENSE_VARIANT),
    # A coding substitution whose most severe consequence is in the splice region changes no amino acid.
    (r"synonymous|^splice region$|p\.[A-Z][a-z]{2}\d+=", Term.SYNONYMOUS_VARIANT),
)

type ValuedBatches = Iterator[tuple[SiteBatch, np.ndarray]]


def write_frequency_index(request: IndexRequest, require_values: bool = True) -> IndexSummary:
    """Index frequencies or, without `require_values`, a list of observed alleles."""
    site_files = _open_site_files(request)
    batches = (
        item
        for site_file in site_files
        for item in _add_terms(site_file, iter_frequencies(site_file, require_values))
    )
    return _write_indexes(request, batches)


def write_classification_index(request: IndexRequest) -> IndexSummary:
    site_files = _open_site_files(request)
    is_lab_file = "lab" in request.files
    batches = (
        item
        for site_file in site_files
        for item in _add_terms(site_file, _iter_classifications(site_file, is_lab_file))
    )
    summary = _write_indexes(request, batches)
    dates = re.findall(r"##fileDate=(\d{4})-?(\d\d)-?(\d\d)", "\n".join(site_files[0].header))
    date = "-".join(dates[0]) if dates else None
    year = re.search(r"(?<!\d)20[12]\d(?!\d)", site_files[0].path.name)
    # A copy with only a year in its name is dated to that year's end, so that its age is not overstated.
    return IndexSummary(summary.row_count, date, date or (year and f"{year[0]}-12-31"), summary.details)


def _open_site_files(request: IndexRequest) -> list[SiteFile]:
    """Open the first match of each source. A source that is named after a build has that build."""
    if "lab" in request.files:
        return [open_site_file(request.files["lab"][0], request.build)]
    build_by_path: dict[Path, str | None] = {}
    for name, paths in request.files.items():
        for path in paths[:1]:
            build_by_path[path] = name if name in UCSC_NAMES and path not in build_by_path else None
    if not build_by_path:
        raise InputError("No source file was found.")
    return [open_site_file(path, build) for path, build in build_by_path.items()]


def _iter_classifications(site_file: SiteFile, is_lab_file: bool) -> ValuedBatches:
    field = site_file.find_field(*CLASSIFICATION_FIELDS)
    if not field:
        raise InputError(
            f"{site_file.path} has no classification field. Its fields: {format_truncated_list(site_file.field_names)}."
        )
    review_field = site_file.find_field("clnrevstat", "review status")
    for batch in site_file.batches:
        codes, texts = factorize(batch.get_field(field))
        names = [
            CLASSIFICATION_BY_CODE.get(text.lower().removeprefix("class").strip())
            or parse_classification(text)
            for text in texts
        ]
        unknown_texts = [
            text
            for text, name in zip(texts, names, strict=True)
            if not name and text.lower() not in MISSING_VALUES
        ]
        if is_lab_file and unknown_texts and not site_file.header:
            raise InputError(
                f"{site_file.path}: {field} holds {format_truncated_list(unknown_texts, 3)}, expected "
                "pathogenic, likely pathogenic, uncertain, likely benign or benign, or 5 to 1."
            )
        values = np.zeros(len(codes), CLASSIFICATION_DTYPE)
        values["classification"] = np.array([CLASSIFICATIONS.index(name) for name in names], np.uint8)[codes]
        values["stars"] = (
            map_distinct(_parse_stars, batch.get_field(review_field), np.int8) if review_field else -1
        )
        yield batch, values


def _parse_stars(review_status: str) -> int:
    stars = parse_stars(review_status)
    return -1 if stars is None else stars


def _add_terms(site_file: SiteFile, batches: ValuedBatches) -> ValuedBatches:
    """Add the consequence that the file states, for use where there is no coding sequence."""
    field = site_file.find_field("consequence", "mc", "hgvsp", "name")
    for batch, values in batches:
        if field:
            values["term"] = map_distinct(_find_term_index, batch.get_field(field), np.uint8)
        yield batch, values


def _find_term_index(text: str) -> int:
    return next((LISTED_TERMS.index(term) for pattern, term in TERM_PATTERNS if re.search(pattern, text)), 0)


def _write_indexes(request: IndexRequest, batches: Iterable[tuple[SiteBatch, np.ndarray]]) -> IndexSummary:
    """Write an index for each build. The build of a lab's file is checked against its sites, or inferred."""
    parts_by_build = defaultdict(list)
    row_counts: dict[str, int] = defaultdict(int)
    resolved_builds: dict[str | None, str] = {}
    for batch, values in batches:
        if batch.build not in resolved_builds:
            resolved_builds[batch.build] = _resolve_build(request, batch)
        allele_indices, keys = batch.alleles.keys
        parts_by_build[resolved_builds[batch.build]].append((keys, values[allele_indices]))
        row_counts[resolved_builds[batch.build]] += count_distinct(allele_indices)
    if not any(row_counts.values()):
        raise InputError("The file has no allele on a human chromosome.")
    for build in row_counts:
        SiteIndex.build(parts_by_build.pop(build)).save(request.output_directory, build)
    return IndexSummary(int(max(row_counts.values())), details={"builds": list(row_counts)})


def _resolve_build(request: IndexRequest, batch: SiteBatch) -> str:
    if batch.build and "lab" not in request.files:
        return batch.build
    source = next(path for paths in request.files.values() for path in paths)
    if reference := ReferenceSelector(None, True).select(batch.alleles, batch.build, source):
        return reference.build
    raise build_unknown_build_error(source)


DATASETS = (
    Dataset(
        "common-variants",
        FREQUENCIES,
        "Frequencies of exonic alleles at 1% or more",
        tuple(
            SourceFile(
                build,
                (f"{name}_snps.vcf*",),
                "MIT (ngs-bits)",
                COMMON_URL.format(name),
                "ngs-bits 12a48f8",
                COMMON_SHA256[name],
                is_required=False,
            )
            for build, name in UCSC_NAMES.items()
        ),
        write_frequency_index,
    ),
    Dataset(
        "gnomad",
        FREQUENCIES,
        "The alleles of gnomAD's exomes",
        tuple(
            SourceFile(
                build,
                (f"{name}_gnomad*exome.txt", f"{name}_gnomad*exome.txt.gz", "derived_gnomad*.tsv*"),
                "CC0 (gnomAD)",
                GNOMAD_URL.format(name),
                "gnomAD 2.1.1",
                is_required=False,
            )
            for build, name in UCSC_NAMES.items()
        ),
        partial(write_frequency_index, require_values=False),
    ),
    Dataset(
        "clinvar",
        CLINVAR,
        "ClinVar's classifications",
        tuple(
            SourceFile(
                build,
                (
                    f"clinvar*{build}*.vcf.gz",
                    f"clinvar*{build}*.vcf",
                    "clinvar.vcf.gz",
                    "derived_clinvar*.tsv*",
                ),
                "public domain (NCBI)",
                CLINVAR_URL.format(build),
                file_name=f"clinvar_{build}.vcf.gz",
                is_required=False,
            )
            for build in UCSC_NAMES
        ),
        write_classification_index,
    ),
)
LAB_INDEXERS = {FREQUENCIES: write_frequency_index, LAB_CLASSIFICATIONS: write_classification_index}
