"""Reading genotypes from PLINK 1 and 2 files, BGEN and VCF."""

from digenic_db.epistasis.readers.loading import GenotypePaths, list_genotype_files, read_genotypes

__all__ = ["GenotypePaths", "list_genotype_files", "read_genotypes"]
