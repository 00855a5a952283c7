"""Genotypes, a trait and covariates, restricted to the samples that have them all."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db._io import format_truncated_list, normalize_column_name, require_column
from digenic_db.epistasis.genotypes import Genotypes
from digenic_db.epistasis.quality import (
    HardyWeinbergSamples,
    Quality,
    compute_missing_fractions,
    filter_snps,
    keep_snps,
)
from digenic_db.epistasis.sample_tables import Table, is_fam_file, match_table
from digenic_db.epistasis.sex import (
    SexChromosomes,
    find_diploid_samples,
    find_sex_chromosomes,
    infer_sex,
)
from digenic_db.epistasis.variables import Variable, parse_variable, resolve_zero_status, select_case
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

MIN_SAMPLES = 10
IS_CLASSES_BY_KIND = {"classes": True, "case-control": True, "quantitative": False}


@dataclass(frozen=True)
class Study:
    """No trait or covariate value is missing here; calls may be."""

    genotypes: Genotypes
    trait: Variable
    covariates: list[Variable]
    sex_chromosomes: SexChromosomes
    inferred_sex: np.ndarray
    sample_mask: np.ndarray
    """Which samples of the genotype file are in the study."""

    def format_description(self, unit: str) -> str:
        text = f"{len(self.genotypes.snps):,} {unit} in {len(self.genotypes.samples):,} samples."
        text += f" Trait: {self.trait.format_description()}"
        text += f"; the case is {self.trait.level_names[1]}." if self.trait.is_binary else "."
        if self.covariates:
            text += f" Covariates: {', '.join(map(Variable.format_description, self.covariates))}."
        return text

    def list_checkpoint_inputs(self) -> list[object]:
        """The calls, trait and covariates, in the order that checkpoint keys hash them."""
        inputs: list[object] = [self.genotypes.planes]
        for variable in (self.trait, *self.covariates):
            inputs += [variable.values, variable.is_classes]
        return inputs


def load_trait(
    samples: pd.DataFrame,
    table: Table | None,
    name: str | None,
    kind: str | None,
    case: str | None,
    missing_codes: Sequence[str],
) -> Variable:
    """The column `name` of `table`, its only column, or else the phenotype of the genotype files."""
    kind = kind and kind.lower()
    if kind is not None and kind not in IS_CLASSES_BY_KIND:
        raise InputError(f"`trait` must be one of {', '.join(IS_CLASSES_BY_KIND)}, got {kind!r}.")
    column = _select_trait_column(samples, table, name)
    from_fam = table is None or is_fam_file(table)
    trait = parse_variable(
        column.rename("phenotype") if from_fam else column, IS_CLASSES_BY_KIND.get(kind or ""), missing_codes
    )
    trait = resolve_zero_status(trait, kind, from_fam=from_fam)
    if table is None and len(trait.levels) < 2:
        raise InputError("The genotypes come with no phenotype that varies. Give one with `pheno`.")
    if kind == "case-control" and not trait.is_binary:
        raise InputError(f"`trait` is case-control, but {trait.name} has {len(trait.levels):,} values.")
    return trait if case is None else select_case(trait, case)


def _select_trait_column(samples: pd.DataFrame, table: Table | None, name: str | None) -> pd.Series:
    if table is None:
        if name is not None:
            raise InputError(f"`pheno_name` is {name!r}, but there is no table. Give one with `pheno`.")
        return samples["phenotype"]
    columns = match_table(table, samples, [name] if name else [])
    if name:
        return columns[require_column(columns, name)]
    if len(columns.columns) != 1 and not is_fam_file(table):
        raise InputError(
            f"Choose the phenotype with `pheno_name`. The table has: {format_truncated_list(columns.columns)}."
        )
    return columns.iloc[:, 0]


def load_covariates(
    samples: pd.DataFrame,
    table: Table | None,
    names: Sequence[str],
    categorical: Sequence[str],
    continuous: Sequence[str],
    missing_codes: Sequence[str],
) -> list[Variable]:
    """The columns `names` of `table`, or all of them."""
    if table is None:
        if named := [*names, *categorical, *continuous]:
            raise InputError(
                f"Covariate {named[0]!r} is named, but there is no table. Give one with `covar`."
            )
        return []
    columns = match_table(table, samples, names)
    is_classes_by_column = {
        require_column(columns, name): name in categorical for name in (*categorical, *continuous)
    }
    named_columns = [require_column(columns, name) for name in names] or columns.columns
    selected = dict.fromkeys([*named_columns, *is_classes_by_column])
    if not selected:
        raise InputError("The `covar` table has only ids.")
    return [parse_variable(columns[name], is_classes_by_column.get(name), missing_codes) for name in selected]


def assemble_study(
    genotypes: Genotypes, trait: Variable, covariates: list[Variable], quality: Quality, all_chromosomes: bool
) -> Study:
    """Drop the samples that lack a value, then filter the SNPs. This reuses the memory of `genotypes`."""
    sex_chromosomes = find_sex_chromosomes(genotypes)
    inferred_sex = infer_sex(genotypes, sex_chromosomes)
    has_diploid_x = find_diploid_samples(genotypes, sex_chromosomes, inferred_sex)
    if not all_chromosomes:
        genotypes = drop_sex_chromosomes(genotypes, sex_chromosomes)
    keep = _select_samples(genotypes, [trait, *covariates], quality.mind)
    trait = trait.select_samples(keep)
    covariates = [covariate.select_samples(keep) for covariate in covariates]
    _check_variables(trait, covariates)
    is_control = trait.codes == 0 if trait.is_binary else np.ones(len(trait.values), bool)
    hwe_samples = HardyWeinbergSamples(is_control, has_diploid_x[keep], sex_chromosomes)
    genotypes = filter_snps(genotypes.compact_samples(keep), quality, hwe_samples)
    return Study(genotypes, trait, covariates, sex_chromosomes, inferred_sex[keep], keep)


def drop_sex_chromosomes(genotypes: Genotypes, chromosomes: SexChromosomes, unit: str = "SNPs") -> Genotypes:
    is_autosomal = ~genotypes.snps["chrom"].isin(chromosomes.names).to_numpy()
    reason = f"on {', '.join(chromosomes.names)} (`all_chromosomes` keeps them)"
    return keep_snps(genotypes, is_autosomal, reason, unit)


def _select_samples(
    genotypes: Genotypes, variables: list[Variable], max_missing_fraction: float | None
) -> np.ndarray:
    exclusions = [(f"with no {variable.name}", np.isnan(variable.values)) for variable in variables]
    if max_missing_fraction is not None:
        exclusions.append(("by `mind`", compute_missing_fractions(genotypes) > max_missing_fraction))
    keep = np.ones(len(genotypes.samples), bool)
    for reason, is_excluded in exclusions:
        if excluded_count := (keep & is_excluded).sum():
            log.info("Left out %s samples %s.", f"{excluded_count:,}", reason)
        keep &= ~is_excluded
    if keep.sum() < MIN_SAMPLES:
        raise InputError(f"Only {keep.sum()} samples are left to scan; at least {MIN_SAMPLES} are needed.")
    return keep


def _check_variables(trait: Variable, covariates: list[Variable]) -> None:
    for variable in (trait, *covariates):
        if len(variable.levels) < 2:
            raise InputError(
                f"{variable.name} has one value in all {len(variable.values):,} samples that are left."
            )
    for covariate in covariates:
        has_same_name = normalize_column_name(covariate.name) == normalize_column_name(trait.name)
        if has_same_name and np.array_equal(covariate.codes, trait.codes):
            raise InputError(
                f"{trait.name} is both the phenotype and a covariate. Choose covariates with `covar_names`."
            )
