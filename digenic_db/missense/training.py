"""Choosing, training and loading models."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from digenic_db._io import PathLike
from digenic_db._query import ReleaseReader
from digenic_db._storage import open_model_file
from digenic_db._variants.missense import DEFAULT_MODEL
from digenic_db.errors import InputError
from digenic_db.missense.additive import AdditiveModel
from digenic_db.missense.estimator import MissenseModel
from digenic_db.missense.knowledge import GeneKnowledge
from digenic_db.missense.snmtf import TriFactorisation
from digenic_db.missense.variants import read_labels, read_variant_table, split_sets

log = logging.getLogger(__name__)

METHODS = ("additive", "snmtf2", "snmtf3")


def train(
    variants: PathLike | pd.DataFrame,
    method: str = "additive",
    *,
    label: str | None = None,
    training_set: str | None = None,
    network: PathLike | pd.DataFrame | None = None,
    diseases: PathLike | pd.DataFrame | None = None,
    db: ReleaseReader | None = None,
    score_kind: str | None = None,
    **parameters: float | Mapping[str, Sequence[float]] | None,
) -> MissenseModel:
    """Train a model on a table of labelled variants.

    Parameters
    ----------
    method
        "additive", or the tri-factorisation of two or three sources: "snmtf2", "snmtf3".
    label
        The column of labels, if it is not named `label`.
    training_set
        If the table has a `set` column, only the rows of this set train; by default those of `train`.
    network, diseases
        Your own tables, in place of a full release's. See `GeneKnowledge.load`.
    score_kind
        "rank" or "raw", if the table's column names and values do not show which.
    parameters
        Those of `AdditiveModel` or `TriFactorisation`.
    """
    db = db or ReleaseReader()
    model = create_model(method, {"db": db, "score_kind": score_kind, **parameters})
    table, tests = split_sets(read_variant_table(variants), training_set)
    if tests:
        log.info("Training on the %s rows of the training set, not on the other sets.", f"{len(table):,}")
    labels = read_labels(table, label)
    return model.set_params(knowledge=load_knowledge(db, network, diseases)).fit(table, labels)


def load(path: PathLike | None = None, *, db: ReleaseReader | None = None) -> MissenseModel:
    """Read a saved model, or without a path the one that ships with digenic-db."""
    families = {family.family: family for family in (AdditiveModel, TriFactorisation)}
    with open_model_file(path or DEFAULT_MODEL, "missense") as (description, arrays):
        return families[description["family"]].restore(description, arrays, db)


def create_model(method: str, parameters: Mapping[str, Any]) -> MissenseModel:
    """Return an untrained model of one of `METHODS`."""
    if method not in METHODS:
        raise InputError(f"`method` must be one of {', '.join(METHODS)}, got {method!r}.")
    model = AdditiveModel() if method == "additive" else TriFactorisation(sources=int(method[-1]))
    return model.set_params(**parameters)


def load_knowledge(
    db: ReleaseReader, network: PathLike | pd.DataFrame | None, diseases: PathLike | pd.DataFrame | None
) -> GeneKnowledge:
    """As `GeneKnowledge.load`, and log the sources that are missing."""
    knowledge = GeneKnowledge.load(db, network=network, diseases=diseases)
    sources = {
        "a gene network": knowledge.links,
        "gene-disease links": knowledge.diseases,
    }
    if missing_sources := [name for name, matrix in sources.items() if not matrix.nnz]:
        log.warning("Training without %s, which a full release supplies.", " or ".join(missing_sources))
    return knowledge
