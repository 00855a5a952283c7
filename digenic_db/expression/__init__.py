"""Disease-specific gene interactions from two-condition expression data."""

from digenic_db.expression.dataset import Expression, read_expression
from digenic_db.expression.differential import DifferentialCoexpression, compare_coexpression
from digenic_db.expression.evaluation import evaluate
from digenic_db.expression.hub_genes import hub_enrichment, hubs, subnetwork
from digenic_db.expression.labels import Labels, label_pairs
from digenic_db.expression.model import InteractionModel, load, train
from digenic_db.expression.pair_features import features
from digenic_db.expression.prediction import predict

__all__ = [
    "DifferentialCoexpression",
    "Expression",
    "InteractionModel",
    "Labels",
    "compare_coexpression",
    "evaluate",
    "features",
    "hub_enrichment",
    "hubs",
    "label_pairs",
    "load",
    "predict",
    "read_expression",
    "subnetwork",
    "train",
]
