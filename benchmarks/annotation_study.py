"""Compares `digenic-db variants` with VEP, SnpEff and bcftools csq, and with published names.

    python -m benchmarks.annotation_study [--differences]

It needs ../shared, and the reference data installed from it.
"""

import argparse
import logging
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import digenic_db
from benchmarks.harness import SHARED
from digenic_db._io import read_lines
from digenic_db._query import ReleaseReader
from digenic_db._variants import annotate_variants
from digenic_db._variants.edits import trim_allele

REFERENCE = SHARED / "reference"
ANSWER_KEYS = {
    "VEP": REFERENCE / "sequence" / "VariantHgvsAnnotator_comparison_vep.vcf.gz",
    "SnpEff": SHARED / "variants" / "s1_exome.grch38.snpeff.vcf.gz",
    "bcftools csq": SHARED / "variants" / "s1_exome.grch38.bcsq.vcf.gz",
}
SITE_COLUMNS = ["chrom", "pos", "ref", "alt"]
# The tools spell terms differently and list different secondary ones, so the first match is compared.
CODING_CLASSES = {
    "splice site": "splice_acceptor|splice_donor(?!_region|_5th)",
    "frameshift": "frameshift",
    "stop gained": "stop_gained",
    "stop lost": "stop_lost",
    "start lost": "start_lost|initiator_codon",
    "in-frame": "inframe|protein_altering",
    "missense": "missense",
    "synonymous": "synonymous|stop_retained",
    "unknown": "coding_sequence",
}


def classify_consequence(consequence: str) -> str:
    return next(
        (name for name, pattern in CODING_CLASSES.items() if re.search(pattern, consequence)), "non-coding"
    )


def format_fraction(mask: pd.Series) -> str:
    return f"{mask.sum():,} of {len(mask):,} ({mask.mean():.1%})"


def iter_stated_effects(path: Path) -> Iterator[tuple[object, ...]]:
    """Yield the site, Ensembl transcript, consequence and c. name of each entry at a biallelic record."""
    names: list[str] = []
    for line in read_lines(path):
        if line.startswith("##INFO=<ID=CSQ"):
            names = line.partition("Format: ")[2].rstrip('">\n').split("|")
        fields = line.rstrip().split("\t")
        if (
            line.startswith("#")
            or "," in fields[4]
            or not (match := re.search(r"\b(CSQ|ANN|BCSQ)=([^;]*)", fields[7]))
        ):
            continue
        site = (fields[0], *trim_allele(int(fields[1]), fields[3], fields[4]))
        for values in (entry.split("|") for entry in match[2].split(",")):
            if match[1] == "CSQ":
                entry = defaultdict(str, zip(names, values, strict=False))
                yield *site, entry["Feature"], entry["Consequence"], entry["HGVSc"].partition(":")[2]
            elif match[1] == "ANN":
                yield *site, values[6], values[1], values[9]
            elif len(values) > 2:
                yield *site, values[2], values[0], ""


def compare_with_tool(db: ReleaseReader, path: Path) -> pd.DataFrame:
    """Return both tools' effects for each allele and MANE transcript, where either calls the allele coding."""
    expected = pd.DataFrame(
        iter_stated_effects(path), columns=[*SITE_COLUMNS, "transcript", "expected", "expected_name"]
    )
    expected["transcript"] = expected["transcript"].str.partition(".")[0]
    expected = expected.groupby([*SITE_COLUMNS, "transcript"], as_index=False).agg(
        {"expected": "&".join, "expected_name": "first"}
    )
    summary = pd.read_csv(REFERENCE / "transcripts" / "MANE.GRCh38.v1.5.summary.txt.gz", sep="\t")
    refseq_ids, ensembl_ids = (summary[name].str.partition(".")[0] for name in ("RefSeq_nuc", "Ensembl_nuc"))
    ensembl_by_refseq = dict(zip(refseq_ids, ensembl_ids, strict=True))
    actual = annotate_variants(db, path, build="GRCh38").dropna(subset="hgvsc")
    actual["transcript"] = actual["hgvsc"].str.partition(".")[0].map(ensembl_by_refseq)
    rows = actual.merge(expected, on=[*SITE_COLUMNS, "transcript"])
    rows["actual_class"], rows["expected_class"] = (
        rows[name].map(classify_consequence) for name in ("consequence", "expected")
    )
    rows["has_sequence"] = rows["gene"].isin(
        rows["gene"][rows["hgvsp"].notna() & (rows["hgvsp"] != "p.Met1?")]
    )
    return rows[(rows["actual_class"] != "non-coding") | (rows["expected_class"] != "non-coding")]


def report_tools(db: ReleaseReader, show_differences: bool) -> None:
    for tool, path in ANSWER_KEYS.items():
        rows = compare_with_tool(db, path)
        has_sequence = rows["has_sequence"]
        is_indel = rows["ref"].str.len() != rows["alt"].str.len()
        for label, subset in (
            ("with sequence", rows[has_sequence]),
            ("indels without", rows[~has_sequence & is_indel]),
        ):
            is_same = subset["actual_class"] == subset["expected_class"]
            print(f"{tool}, {label}: the consequence agrees for {format_fraction(is_same)}")
            if show_differences:
                print(
                    subset.loc[
                        ~is_same, [*SITE_COLUMNS, "consequence", "expected", "hgvsc", "expected_name"]
                    ].to_string()
                )


def report_cases(db: ReleaseReader, directory: Path, show_differences: bool) -> None:
    cases = pd.read_csv(
        REFERENCE / "cases" / "derived_phenopacket_store_even_pmid.tsv.gz", sep="\t", dtype=str
    )
    cases = cases.dropna(subset=SITE_COLUMNS).drop_duplicates(SITE_COLUMNS)
    cases[SITE_COLUMNS].to_csv(directory / "cases.tsv", sep="\t", index=False)
    trimmed = [trim_allele(int(pos), ref, alt) for pos, ref, alt in cases[SITE_COLUMNS[1:]].to_numpy()]
    cases[SITE_COLUMNS[1:]] = pd.DataFrame(trimmed, index=cases.index)
    resolutions = db.resolve_all(cases["gene"])
    cases["gene"] = [resolutions[name].gene or name for name in cases["gene"]]
    rows = cases.merge(annotate_variants(db, directory / "cases.tsv"), on=[*SITE_COLUMNS, "gene"], how="left")
    has_gene = rows["consequence"].notna()
    print(f"Published alleles with their gene: {format_fraction(has_gene)}")

    rows = rows[has_gene & rows["hgvs_c"].str.contains(r":c\..*>", na=False)]
    is_same = rows["hgvsc"].str.partition(":")[2] == rows["hgvs_c"].str.partition(":")[2]
    has_same_transcript = rows["hgvsc"].str.partition(".")[0] == rows["hgvs_c"].str.partition(".")[0]
    for label, matches in (("all", is_same), ("published on our transcript", is_same[has_same_transcript])):
        print(f"Substitutions with their published name, {label}: {format_fraction(matches)}")
    if show_differences:
        print(rows.loc[~is_same, ["gene", "hgvsc", "hgvs_c"]].to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--differences", action="store_true", help="List every disagreement.")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    db = digenic_db.open()
    report_tools(db, options.differences)
    with tempfile.TemporaryDirectory() as directory:
        report_cases(db, Path(directory), options.differences)


if __name__ == "__main__":
    main()
