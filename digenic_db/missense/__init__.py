"""Missense deleteriousness from nine dbNSFP scores, a gene network and gene-disease links."""

from digenic_db._variants.missense import DEFAULT_MODEL, SCORE_NAMES, score_columns, variant_scores
from digenic_db.missense.additive import AdditiveModel
from digenic_db.missense.estimator import MissenseModel
from digenic_db.missense.evaluation import Evaluation, evaluate
from digenic_db.missense.knowledge import GeneKnowledge
from digenic_db.missense.prediction import predict, predict_rows
from digenic_db.missense.snmtf import GRID, TriFactorisation
from digenic_db.missense.training import load, train

__all__ = [
    "DEFAULT_MODEL",
    "GRID",
    "SCORE_NAMES",
    "AdditiveModel",
    "Evaluation",
    "GeneKnowledge",
    "MissenseModel",
    "TriFactorisation",
    "evaluate",
    "load",
    "predict",
    "predict_rows",
    "score_columns",
    "train",
    "variant_scores",
]
