from .genotypes import Genotypes
from .outputs import ScanOutputs
from .quality import PAPER_QUALITY, Quality
from .readers import list_genotype_files, read_genotypes
from .relatedness import list_kinship_files
from .result import ScanResult
from .scanning import scan

__all__ = [
    "PAPER_QUALITY",
    "Genotypes",
    "Quality",
    "ScanOutputs",
    "ScanResult",
    "list_genotype_files",
    "list_kinship_files",
    "read_genotypes",
    "scan",
]
