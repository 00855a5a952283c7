"""Commands that find gene interactions in expression data."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from digenic_db import _io
from digenic_db.cli.expression_options import (
    INTERACTOMES,
    Case,
    Condition,
    Control,
    Duplicates,
    Edges,
    FilterCounts,
    Interactome,
    Known,
    Matrices,
    PaperFeatures,
    Probes,
    RandomState,
    Samples,
    Seeds,
    Threshold,
    Trees,
    Zscore,
    read_data,
    read_labels,
)
from digenic_db.cli.options import (
    Format,
    ModelOutput,
    Output,
    Release,
    declare_option,
    declare_output,
)
from digenic_db.errors import InputError

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="expression")
log = logging.getLogger(__name__)


@group.callback()
def describe_group() -> None:
    """Find disease-specific gene interactions in expression data.

    \b
    Example:
      digenic-db expression features expression.tsv --samples expression_samples.tsv -o features.tsv
    """


@group.command("features")
def compute_features(
    context: typer.Context,
    matrices: Matrices,
    samples: Samples = None,
    pairs: Annotated[Path | None, declare_option("FILE", "The pairs; by default all.")] = None,
    added: Annotated[
        bool, typer.Option("--added", help="Add the features of co-expression context.")
    ] = False,
    condition: Condition = None,
    case: Case = None,
    control: Control = None,
    probes: Probes = None,
    zscore: Zscore = "samples",
    filter_counts: FilterCounts = True,
    duplicates: Duplicates = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Compute the 22 features of gene pairs.

    \b
    Example:
      digenic-db expression features expression.tsv --samples expression_samples.tsv -o features.tsv
    """
    from digenic_db import expression

    _io.write(expression.features(read_data(context), pairs, added=added), output, format)


@group.command("train")
def train_model(
    context: typer.Context,
    matrices: Matrices,
    model: ModelOutput,
    samples: Samples = None,
    seeds: Seeds = None,
    known: Known = None,
    edges: Edges = None,
    interactome: Interactome = None,
    threshold: Threshold = 0.9,
    importances: Annotated[
        Path | None, declare_output("Write the feature importances here, not to the screen.")
    ] = None,
    labels: Annotated[Path | None, declare_output("Write the labelled pairs.")] = None,
    paper_features: PaperFeatures = False,
    trees: Trees = 100,
    random_state: RandomState = 0,
    condition: Condition = None,
    case: Case = None,
    control: Control = None,
    probes: Probes = None,
    zscore: Zscore = "samples",
    filter_counts: FilterCounts = True,
    duplicates: Duplicates = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Train a random forest on interactions around seed genes, and list its feature importances.

    \b
    Example:
      digenic-db expression train expression.tsv --samples expression_samples.tsv \\
        --seeds expression_seeds.txt --edges expression_edges.tsv -o disease.model
    """
    from digenic_db import expression

    _io.choose_format(importances, format)
    _io.choose_format(labels, None)
    data = read_data(context, writes_rows=False)
    labelled = read_labels(context, data)
    trained = expression.train(
        data, labelled, added=not paper_features, trees=trees, random_state=random_state
    )
    trained.save(model)
    if labels:
        _io.write(labelled.pairs, labels)
    _io.write(trained.importances, importances, format)


@group.command("predict")
def predict_pairs(
    context: typer.Context,
    matrices: Matrices,
    model: Annotated[Path, declare_option("FILE", "A model from `train`.")],
    samples: Samples = None,
    pairs: Annotated[
        Path | None, declare_option("FILE", "The candidate pairs, in place of an interactome.")
    ] = None,
    interactome: Annotated[
        str | None, declare_option("NAME", f"The candidates: all, {INTERACTOMES}.")
    ] = None,
    threshold: Threshold = 0.5,
    seeds: Annotated[
        Path | None, declare_option("FILE", "Keep the candidates that hold one of these genes.")
    ] = None,
    cutoff: Annotated[
        float,
        typer.Option(metavar="SCORE", min=0, max=1, help="The minimum expression_score of an interaction."),
    ] = 0.5,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="The maximum number of hubs.")] = 20,
    hub_method: Annotated[
        str,
        declare_option("NAME", "permutation, which tests each hub, or degree, the paper's untested ranking."),
    ] = "permutation",
    random_state: RandomState = 0,
    hubs: Annotated[Path | None, declare_output("Write the hubs.")] = None,
    network: Annotated[
        list[Path] | None,
        declare_output("Write the hubs' subnetwork: .html, .graphml, .sif, .png. May be repeated."),
    ] = None,
    gene_sets: Annotated[Path | None, declare_option("FILE", "A GMT file in which to test the hubs.")] = None,
    enrichment: Annotated[Path | None, declare_output("Write the result for --gene-sets.")] = None,
    condition: Condition = None,
    case: Case = None,
    control: Control = None,
    probes: Probes = None,
    duplicates: Duplicates = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Score candidate pairs in a data set, beside their digenic scores.

    \b
    Example:
      digenic-db expression train expression.tsv --samples expression_samples.tsv \\
        --edges expression_edges.tsv -o disease.model
      digenic-db expression predict expression_replication.tsv --samples expression_samples.tsv \\
        --model disease.model --interactome all --network hubs.html -o interactions.tsv
    """
    from digenic_db import expression
    from digenic_db.network import choose_network_format, write_network

    if (gene_sets is None) != (enrichment is None):
        raise InputError("Give both `gene_sets`, the file to test, and `enrichment`, the file to write.")
    if hub_method not in expression.hub_genes.HUB_METHODS:
        raise InputError(f"`hub_method` must be permutation or degree, got {hub_method!r}.")
    for path in (hubs, enrichment):
        _io.choose_format(path, None)
    for path in network or []:
        choose_network_format(path)
    trained = expression.load(model)
    data = read_data(context, zscore=trained.zscore, filter_counts=trained.filter_counts)
    scored = expression.predict(
        data, trained, pairs, interactome=interactome, threshold=threshold, seeds=seeds
    )
    if hubs or gene_sets or network:
        hub_table = expression.hubs(
            scored, data, method=hub_method, cutoff=cutoff, top=top, random_state=random_state
        )
        if gene_sets:
            _io.write(expression.hub_enrichment(scored, hub_table, gene_sets, data.db), enrichment)
        if hubs:
            _io.write(hub_table, hubs)
        for path in network or []:
            graph = expression.subnetwork(scored, hub_table, cutoff=cutoff)
            write_network(graph, path, weight="expression_score", title=f"Interactions in {data.case}")
    predicted_count = (scored["expression_score"] >= cutoff).sum()
    log.info(
        "%s of %s pairs reach an expression_score of %s.", f"{predicted_count:,}", f"{len(scored):,}", cutoff
    )
    _io.write(scored, output, format)


@group.command("evaluate")
def evaluate_models(
    context: typer.Context,
    matrices: Matrices,
    samples: Samples = None,
    seeds: Seeds = None,
    known: Known = None,
    edges: Edges = None,
    interactome: Interactome = None,
    threshold: Threshold = 0.9,
    only: Annotated[
        list[str] | None, declare_option("MODEL", "Such as random_forest. May be repeated.")
    ] = None,
    folds: Annotated[int, declare_option("N", "The number of the paper's folds.")] = 10,
    paper_features: PaperFeatures = False,
    trees: Trees = 100,
    random_state: RandomState = 0,
    condition: Condition = None,
    case: Case = None,
    control: Control = None,
    probes: Probes = None,
    zscore: Zscore = "samples",
    filter_counts: FilterCounts = True,
    duplicates: Duplicates = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Cross-validate the forest beside other classifiers, by gene and by the paper's folds.

    \b
    Example:
      digenic-db expression evaluate expression.tsv --samples expression_samples.tsv \\
        --edges expression_edges.tsv --only random_forest --trees 10 --folds 3
    """
    from digenic_db import expression

    data = read_data(context)
    table = expression.evaluate(
        data,
        read_labels(context, data),
        added=not paper_features,
        models=only,
        folds=folds,
        trees=trees,
        random_state=random_state,
    )
    log.info("Judge by the by_gene rows, and by how far auc exceeds shuffled_auc and permuted_auc.")
    _io.write(table, output, format)


@group.command("differential")
def compare_coexpression(
    context: typer.Context,
    matrices: Matrices,
    samples: Samples = None,
    pairs: Annotated[Path | None, declare_option("FILE", "The pairs to test; by default all.")] = None,
    covariates: Annotated[
        list[str] | None,
        declare_option("COLUMN", "A column of the sheet to adjust for. May be repeated.", "--covariate"),
    ] = None,
    min_score: Annotated[
        float | None, declare_option("SCORE", "Test only pairs with at least this digenic score.")
    ] = None,
    fdr: Annotated[
        float, declare_option("RATE", "The false discovery rate; 1 lists every pair.", "--fdr")
    ] = 0.05,
    permutations: Annotated[
        int | None, declare_option("N", "By default 39 to 999, fewer for more pairs.")
    ] = None,
    gene_table: Annotated[Path | None, declare_output("Write the test of each gene.")] = None,
    random_state: RandomState = 0,
    condition: Condition = None,
    case: Case = None,
    control: Control = None,
    probes: Probes = None,
    zscore: Zscore = "samples",
    filter_counts: FilterCounts = True,
    duplicates: Duplicates = None,
    output: Output = None,
    format: Format = None,
    release: Release = None,
) -> None:
    """Test differential co-expression: find the pairs and genes whose correlations change with the condition.

    \b
    Example:
      digenic-db expression differential expression.tsv --samples expression_samples.tsv --gene-table changed.tsv
    """
    from digenic_db import expression

    _io.choose_format(gene_table, None)
    result = expression.compare_coexpression(
        read_data(context),
        pairs,
        covariates=covariates or (),
        min_score=min_score,
        fdr=fdr,
        permutations=permutations,
        random_state=random_state,
    )
    if gene_table:
        _io.write(result.genes, gene_table)
    _io.write(result.pairs, output, format)
