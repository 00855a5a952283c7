"""The `screen` command."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from digenic_db import _io, screening
from digenic_db._variants import Filters
from digenic_db.cli import screening_options as shared
from digenic_db.cli.options import Format, Output, Release, declare_option, declare_output, open_database
from digenic_db.errors import InputError
from digenic_db.screening.defaults import DEFAULT_PANEL_LEVEL, DEFAULT_TOP

if TYPE_CHECKING:
    import pandas as pd

    from digenic_db.screening import Screening

app = typer.Typer()
log = logging.getLogger(__name__)

MAX_SUMMARIES = 5
TERMINAL_COLUMNS = {
    "verdicts": ["case", "sample", "verdict", "gene_a", "gene_b", "disease", "p_value"],
    "genes": ["case", "sample", "rank", "gene", "disease", "inheritance", "zygosity", "p_value"],
}


class ShownTable(StrEnum):
    PAIRS = "pairs"
    GENES = "genes"
    VERDICT = "verdict"
    VARIANTS = "variants"
    COUNTS = "counts"


@app.command()
def screen(
    file: Annotated[
        Path | None,
        typer.Argument(help="A raw or annotated VCF or BCF, a variant table or sheet, or a gene list."),
    ] = None,
    ped: Annotated[Path | None, declare_option("FILE", "The pedigree.")] = None,
    hpo: Annotated[
        list[str] | None,
        declare_option(
            "TERMS", "HPO ids or names, an OMIM or Orphanet disease, a file of those, or a phenopacket."
        ),
    ] = None,
    show: Annotated[
        ShownTable, typer.Option(help="The table to write.", case_sensitive=False)
    ] = ShownTable.PAIRS,
    top: Annotated[
        int, declare_option("N", "The number of pairs to list for each sample; 0 for all.")
    ] = DEFAULT_TOP,
    report: Annotated[Path | None, declare_output("Also write an HTML report.")] = None,
    variants: Annotated[
        Path | None, declare_output("Also write the candidates' variants, one a row.")
    ] = None,
    why: Annotated[
        list[str] | None, declare_option("GENE", "Say what became of this gene's variants.")
    ] = None,
    samples: Annotated[
        list[str] | None, declare_option("NAME", "A sample to screen, if not all affected ones.", "--sample")
    ] = None,
    sex: Annotated[str | None, declare_option("SEX", "male or female, if no pedigree says.", "--sex")] = None,
    cases: Annotated[
        Path | None,
        declare_option("FILE", "A sheet of case, file and hpo, and optionally ped, sample and sex."),
    ] = None,
    threads: Annotated[
        int | None, declare_option("N", "With --cases: how many at once; default all cores.")
    ] = None,
    scheduler: Annotated[
        str | None, declare_option("ADDRESS", "With --cases: a dask scheduler to run on.")
    ] = None,
    anchor: Annotated[str | None, declare_option("GENE", "Only pairs with this gene: a second hit.")] = None,
    panel: Annotated[
        Path | None, declare_option("FILE", "A PanelApp file or gene list; one gene must be on it.")
    ] = None,
    panel_level: Annotated[
        str, declare_option("LEVEL", "The minimum PanelApp rating: green, amber or red.")
    ] = DEFAULT_PANEL_LEVEL,
    panel_both: Annotated[
        bool, typer.Option("--panel-both", help="Both genes must be on the panel.")
    ] = False,
    known: Annotated[Path | None, declare_option("FILE", "Published pairs to flag.")] = None,
    previous: Annotated[
        Path | None, declare_option("FILE", "An earlier result; list only the pairs that are new or changed.")
    ] = None,
    min_score: Annotated[float, declare_option("SCORE", "Leave out pairs below this score.")] = 0.0,
    drop_against: Annotated[
        bool, typer.Option("--drop-against", help="Drop pairs that the family speaks against.")
    ] = False,
    max_af: shared.MaxAf = Filters.max_af,
    partner_max_af: Annotated[
        float | None, declare_option("AF", "Let one gene's variant be this common.")
    ] = None,
    af_fields: shared.AfFields = None,
    min_gq: shared.MinGq = Filters.min_gq,
    min_depth: shared.MinDepth = Filters.min_depth,
    min_balance: shared.MinBalance = Filters.min_balance,
    any_filter: shared.AnyFilter = False,
    mitochondrial: shared.Mitochondrial = False,
    prefiltered: shared.Prefiltered = False,
    no_clinvar: shared.NoClinvar = False,
    keep: shared.Keep = None,
    in_house: shared.InHouse = None,
    build: shared.Build = None,
    fasta: shared.Fasta = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Give a patient a verdict (one gene, two genes or none), and rank their genes and gene pairs.

    \b
    Example:
      digenic-db screen trio.vcf --ped trio.ped --hpo HP:0000510,HP:0010442 --report report.html
    """
    filters = shared.build_filters(locals())
    output_format = _io.choose_format(output, format)
    _io.choose_format(variants, None)
    options: dict[str, Any] = {
        **{"anchor": anchor, "panel": panel, "panel_level": panel_level, "panel_both": panel_both},
        **{"known": known, "previous": previous, "filters": filters, "keep": keep, "in_house": in_house},
        **{"build": build, "fasta": fasta, "top": top or None, "min_score": min_score},
        **{"drop_against": drop_against, "why": why or ()},
    }
    db = open_database(release)
    if cases:
        if file or ped or hpo or samples or sex:
            raise InputError("With `cases`, the sheet gives each case's file, hpo, ped, sample and sex.")
        screening.check_case_outputs(cases, [output, report, variants])
        result = screening.screen_cases(db, cases, scheduler=scheduler, threads=threads, **options)
    elif file is None or scheduler or threads:
        raise InputError(
            "Give a variant file, or a sheet of `cases`. Only a sheet takes `scheduler` and `threads`."
        )
    else:
        result = screening.screen(
            db, file, ped=ped, samples=samples or (), sex=sex, hpo=hpo or None, **options
        )

    _log_verdicts(result)
    if not cases:
        _log_counts(result)
    if report:
        screening.write_report(result, report)
    if variants:
        _io.write(result.variants, variants)
    _write_table(result, "verdicts" if show == ShownTable.VERDICT else show.value, output, output_format)
    for row in result.why.itertuples():
        log.info("%s: %s: %s.", row.sample, f"{row.gene} {row.variant}".strip(), row.outcome)
    if result.failures:
        raise InputError(
            f"Cases that failed: {_io.format_truncated_list(result.failures)}. The others are complete."
        )


def _write_table(result: Screening, table_name: str, output: Path | None, output_format: str) -> None:
    table = getattr(result, table_name)
    if output_format == "xlsx" and output and str(output) != "-":
        # A program that reads only the first sheet gets the table that was asked for.
        _io.write_workbook({table_name: table} | result.get_sheets(), output)
    elif output_format == "table":
        _io.write(_abridge_table(table, table_name), output, output_format)
        log.info("For every column, and each candidate's variants, use -o FILE or --report FILE.")
    else:
        _io.write(table, output, output_format)


def _abridge_table(table: pd.DataFrame, table_name: str) -> pd.DataFrame:
    if table_name == "pairs":
        return screening.build_terminal_table(table)
    return table[[column for column in TERMINAL_COLUMNS.get(table_name, table.columns) if column in table]]


def _log_verdicts(result: Screening) -> None:
    verdicts = result.verdicts
    if len(verdicts) > MAX_SUMMARIES:
        totals = ", ".join(
            f"{verdict}: {count:,}" for verdict, count in verdicts["verdict"].value_counts().items()
        )
        log.info("Verdicts of %s samples: %s. --show verdict lists them.", f"{len(verdicts):,}", totals)
        return
    for row in verdicts.to_dict("records"):
        log.info("%s%s", f"Case {row['case']}, " if "case" in row else "", row["summary"])
        log.info("Next: %s", row["next_step"])
    log.info("A verdict is a lead to review, not a diagnosis.")


def _log_counts(result: Screening) -> None:
    fields = _io.format_truncated_list(result.settings["frequency fields"].split(", "), 6)
    log.info("Annotation: %s. Frequencies: %s.", result.settings.get("annotation", "none"), fields)
    samples = result.verdicts["sample"].tolist()
    for sample in ["", *samples[:MAX_SUMMARIES]]:
        if sample:
            log.info("%s:", sample)
        for row in result.counts[result.counts["sample"] == sample].to_dict("records"):
            dropped = f" ({row['dropped']:,} dropped: {row['reason']})" if row["dropped"] else ""
            log.info("%11s %s%s", f"{row['count']:,}", row["step"], dropped)
    if len(samples) > MAX_SUMMARIES:
        log.info("--show counts lists the same for all %s samples.", f"{len(samples):,}")
