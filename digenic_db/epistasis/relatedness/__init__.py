"""Kinship and principal components."""

from digenic_db.epistasis.relatedness.estimation import Relatedness, estimate_relatedness
from digenic_db.epistasis.relatedness.kinship_files import list_kinship_files

__all__ = ["Relatedness", "estimate_relatedness", "list_kinship_files"]
