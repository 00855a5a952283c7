"""Commands that score missense variants."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from digenic_db import _io
from digenic_db.cli.options import (
    ExtendedOutput,
    Format,
    ModelOutput,
    Output,
    Release,
    declare_option,
    declare_output,
    open_database,
)
from digenic_db.errors import InputError

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="missense")
log = logging.getLogger(__name__)

Labelled = Annotated[Path, typer.Argument(help="A table of variants, with scores, gene and label.")]
Label = Annotated[str | None, declare_option("COLUMN", "The labels, if not in `label`.")]
TrainingSet = Annotated[
    str | None, declare_option("NAME", "The value of the `set` column that trains.", "--set")
]
Network = Annotated[Path | None, declare_option("FILE", "Gene pairs and weights, in place of STRING.")]
Diseases = Annotated[Path | None, declare_option("FILE", "A table of gene and disease.")]
ScoreKind = Annotated[
    str | None, declare_option("KIND", "rank or raw, if the table does not show which.", "--scores")
]
Joint = Annotated[
    bool, typer.Option("--joint", help="Project variants together, as the paper does (snmtf models only).")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seed of every random choice.")]


@group.callback()
def describe_group() -> None:
    """Score missense variants from nine dbNSFP scores.

    \b
    Example:
      digenic-db missense predict missense_variants.tsv
    """


@group.command("predict")
def predict_variants(
    file: Annotated[Path, typer.Argument(help="A table of variants, with dbNSFP's or ANNOVAR's columns.")],
    model: Annotated[Path | None, declare_option("FILE", "Your own model, from `train`.")] = None,
    joint: Joint = False,
    revel: Annotated[bool, declare_option(None, "Average with REVEL where the table has it.")] = True,
    score_kind: ScoreKind = None,
    output: ExtendedOutput = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Add each variant's own score, and its score with the gene's evidence, to a table.

    \b
    Example:
      digenic-db missense predict missense_variants.tsv -o scored.tsv
    """
    from digenic_db import missense

    as_text = _io.choose_format(output, format) in ("table", "tsv", "csv")
    rows = missense.predict_rows(
        file,
        model,
        joint=joint,
        revel=revel,
        score_kind=score_kind,
        as_text=as_text,
        db=open_database(release),
    )
    _io.write(rows, output, format)


@group.command("train")
def train_model(
    file: Labelled,
    output: ModelOutput,
    method: Annotated[
        str,
        declare_option("NAME", "additive, or snmtf2 or snmtf3: tri-factorisation of 2 or 3 sources."),
    ] = "additive",
    grid: Annotated[
        bool, typer.Option("--grid", help="Search a standard grid of ranks and penalties.")
    ] = False,
    parameter: Annotated[
        list[str] | None,
        declare_option(
            "NAME=VALUES", "Such as variant_rank=4, or variant_rank=2,4,8 to search. May be repeated."
        ),
    ] = None,
    label: Label = None,
    training_set: TrainingSet = None,
    network: Network = None,
    diseases: Diseases = None,
    score_kind: ScoreKind = None,
    seed: Seed = 0,
    release: Release = None,
) -> None:
    """Train a model on your own labelled variants.

    \b
    Example:
      digenic-db missense train missense_labelled.tsv --diseases missense_diseases.tsv -o lab.model
    """
    from digenic_db import missense

    values_by_name = dict(map(_parse_parameter, parameter or []))
    parameters: dict[str, Any] = {
        name: values[0] for name, values in values_by_name.items() if len(values) == 1
    }
    search_grid = {**(missense.GRID if grid else {}), **values_by_name}
    if search_grid := {name: values for name, values in search_grid.items() if len(values) > 1}:
        if method == "additive":
            raise InputError("A grid needs --method snmtf2 or snmtf3.")
        parameters["grid"] = search_grid
    if method != "additive":
        parameters["random_state"] = seed
    model = missense.train(
        file,
        method,
        label=label,
        training_set=training_set,
        network=network,
        diseases=diseases,
        db=open_database(release),
        score_kind=score_kind,
        **parameters,
    )
    model.save(output)
    counts = " and ".join(f"{count:,} {name}" for name, count in model.trained_on_.items())
    log.info("Trained on the %s scores of %s variants.", model.score_kind_, counts)


@group.command("evaluate")
def evaluate_models(
    file: Labelled,
    test: Annotated[list[Path] | None, declare_option("FILE", "A test set. May be repeated.")] = None,
    method: Annotated[
        list[str] | None,
        declare_option("NAME", "Only additive, snmtf2 or snmtf3. May be repeated."),
    ] = None,
    model: Annotated[
        str | None, declare_option("FILE", "Test a saved model; `default` is the one that ships.")
    ] = None,
    folds: Annotated[int, declare_option("N", "Folds, split by gene.")] = 10,
    plot: Annotated[Path | None, declare_output("Draw ROC curves: .png, .svg or .pdf.")] = None,
    joint: Joint = False,
    label: Label = None,
    training_set: TrainingSet = None,
    network: Network = None,
    diseases: Diseases = None,
    score_kind: ScoreKind = None,
    seed: Seed = 0,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Measure the models on held-out genes and test sets, beside other scores.

    \b
    Example:
      digenic-db missense evaluate missense_labelled.tsv --folds 3 --plot roc.png
    """
    from digenic_db import missense

    _io.choose_format(output, format)
    if plot:
        _io.check_plot_path(plot)
    evaluation = missense.evaluate(
        file,
        test or (),
        methods=method,
        model=missense.DEFAULT_MODEL if model == "default" else model,
        folds=folds,
        joint=joint,
        label=label,
        training_set=training_set,
        network=network,
        diseases=diseases,
        score_kind=score_kind,
        seed=seed,
        db=open_database(release),
    )
    _io.write(evaluation.table, output, format)
    if plot:
        evaluation.plot(plot)


def _parse_parameter(text: str) -> tuple[str, list[float]]:
    name, _, value_text = text.partition("=")
    name = name.strip().replace("-", "_")
    if not name.endswith(("_rank", "_penalty")) and name not in (
        "max_iter",
        "tol",
        "gene_weight",
        "max_gene_term",
        "ridge",
    ):
        raise InputError(f"{name!r} is not a parameter; docs/missense.md lists them.")
    try:
        return name, [float(value) for value in value_text.split(",")]
    except ValueError:
        raise InputError(f"Write a parameter as NAME=NUMBER or NAME=NUMBER,NUMBER, not {text!r}.") from None
