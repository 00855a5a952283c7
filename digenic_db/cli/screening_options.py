"""The options on variants that `screen` and `cohort` share."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from digenic_db._variants import Filters
from digenic_db.cli.options import declare_option

MaxAf = Annotated[
    float, declare_option("AF", "The maximum population frequency. 0.001 is strict; VarCoPP uses 0.035.")
]
AfFields = Annotated[
    list[str] | None,
    declare_option("NAME", "A field of population frequencies. May be repeated.", "--af-field"),
]
MinGq = Annotated[float, declare_option("N", "The minimum genotype quality.")]
MinDepth = Annotated[float, declare_option("N", "The minimum read depth.")]
MinBalance = Annotated[
    float, declare_option("FRACTION", "The minimum fraction of reads for each allele of a heterozygous call.")
]
AnyFilter = Annotated[bool, typer.Option("--any-filter", help="Keep records that failed FILTER.")]
Mitochondrial = Annotated[bool, typer.Option("--mitochondrial", help="Keep mitochondrial variants.")]
Prefiltered = Annotated[
    bool,
    typer.Option(
        "--prefiltered", help="The file holds only rare, protein-altering variants, so needs no annotation."
    ),
]
NoClinvar = Annotated[bool, typer.Option("--no-clinvar", help="Ignore ClinVar and other classifications.")]
Keep = Annotated[
    Path | None, declare_option("FILE", "Variants that skip the consequence and frequency filters.")
]
InHouse = Annotated[Path | None, declare_option("FILE", "Your lab's own variant frequencies or counts.")]
Build = Annotated[str | None, declare_option("NAME", "GRCh37 or GRCh38, if the file does not prove it.")]
Fasta = Annotated[Path | None, declare_option("FILE", "The genome's sequence, to annotate a raw VCF.")]


def build_filters(arguments: Mapping[str, Any]) -> Filters:
    """Return the `Filters` that a command's arguments specify."""
    same_names = {field.name for field in fields(Filters)} & arguments.keys()
    values = {name: arguments[name] for name in same_names}
    values["af_fields"] = tuple(arguments["af_fields"] or ())
    return Filters(**values, pass_only=not arguments["any_filter"], use_clinvar=not arguments["no_clinvar"])
