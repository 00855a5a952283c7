"""Testing a list of pairs, such as an earlier result, with its alleles aligned to the genotypes."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db._io import MISSING_VALUES, find_column, format_truncated_list, parse_numbers, read_table
from digenic_db.epistasis.sample_tables import Table
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

_SNP_COLUMNS = (("snp_a", "SNP1", "ID1"), ("snp_b", "SNP2", "ID2"))
_GENE_COLUMNS = (("gene_a", "GENE1"), ("gene_b", "GENE2"))
_COMPLEMENTS = str.maketrans("ACGT", "TGCA")
# From the least to the most doubtful. A pair gets the more doubtful status of its two SNPs.
_STATUSES = ("same", "swapped", "strand flipped", "not given", "ambiguous", "mismatch")
_SAME, _SWAPPED, _STRAND_FLIPPED, _NOT_GIVEN, _AMBIGUOUS, _MISMATCH = range(len(_STATUSES))


@dataclass(frozen=True)
class ListedPairs:
    first: np.ndarray
    second: np.ndarray
    is_swapped: np.ndarray
    """[side, pair]: whether the listed allele is the one that the genotypes do not count."""
    statuses: np.ndarray
    """Indices into `_STATUSES`, by pair."""
    previous_betas: np.ndarray | None

    def align_table(self, table: pd.DataFrame, records: np.ndarray) -> pd.DataFrame:
        """Express each row's effect in the listed alleles, and compare its sign with the listed one."""
        if "beta" not in table:
            return table
        listed_keys = pd.MultiIndex.from_arrays([self.first, self.second])
        rows = listed_keys.get_indexer(pd.MultiIndex.from_arrays([records["a"], records["b"]]))
        table = table.copy()
        if "allele_a" in table:
            for side, is_swapped in zip("ab", self.is_swapped[:, rows], strict=True):
                columns = [f"allele_{side}", f"other_allele_{side}"]
                table.loc[is_swapped, columns] = table.loc[is_swapped, columns[::-1]].to_numpy()
            table["alleles"] = pd.array(_STATUSES, dtype=str).take(self.statuses[rows])
        is_negated = np.logical_xor(*self.is_swapped[:, rows])
        negated = -table.loc[is_negated, ["beta", "ci_high", "ci_low"]].to_numpy()
        table.loc[is_negated, ["beta", "ci_low", "ci_high"]] = negated
        if self.previous_betas is not None:
            table["previous_beta"] = self.previous_betas[rows]
            signs = np.sign(table["beta"] * table["previous_beta"])
            table["same_direction"] = (
                (signs > 0).astype("boolean").mask(signs.isna() | (self.statuses[rows] >= _NOT_GIVEN))
            )
            agreement = table["same_direction"]
            log.info(
                "The direction agrees for %d of the %d pairs that can be compared.",
                agreement.sum(),
                agreement.count(),
            )
        return table


def read_listed_pairs(source: Table, snps: pd.DataFrame, by_gene: bool) -> ListedPairs:
    """Match a table of pairs to the rows of `snps` by name."""
    table, name_columns = _read_pair_table(source, _GENE_COLUMNS if by_gene else _SNP_COLUMNS)
    indices = np.array([_find_snps(table[column], snps["snp"]) for column in name_columns])
    is_usable = (indices >= 0).all(axis=0) & (indices[0] != indices[1])
    if not is_usable.all():
        labels = table.loc[~is_usable, name_columns].astype(str).fillna("").agg(" x ".join, axis=1)
        if not is_usable.any():
            raise InputError(
                f"None of `pairs` ({format_truncated_list(labels, 3)}) is in the genotypes left to scan."
            )
        log.warning(
            "%d listed pairs are not in the genotypes left to scan: %s.",
            len(labels),
            format_truncated_list(labels, 5),
        )
    is_usable &= ~pd.DataFrame(np.sort(indices, axis=0).T).duplicated().to_numpy()
    table, indices = table[is_usable], indices[:, is_usable]
    is_swapped, statuses = np.zeros(indices.shape, bool), np.full(len(table), _SAME)
    if not by_gene:
        is_swapped, statuses = _align_alleles(table, snps, indices)
    beta_column = find_column(table, "beta", "BETA_INT")
    previous_betas = None if beta_column is None else parse_numbers(table[beta_column])
    return ListedPairs(indices[0], indices[1], is_swapped, statuses, previous_betas)


def _read_pair_table(
    source: Table, column_names: tuple[tuple[str, ...], ...]
) -> tuple[pd.DataFrame, list[str]]:
    table = read_table(source, expect=[name for names in column_names for name in names])
    columns = [column for names in column_names if (column := find_column(table, *names))]
    if len(columns) < 2 and table.shape[1] == 2:
        table = read_table(source, header=False)
        columns = [names[0] for names in column_names]
        table.columns = columns
    if len(columns) < 2:
        raise InputError(
            f"`pairs` needs the columns {column_names[0][0]} and {column_names[1][0]}, "
            f"got {format_truncated_list(table.columns)}."
        )
    if table.empty:
        raise InputError("`pairs` has a header but no rows.")
    return table, columns


def _find_snps(listed: pd.Series, names: pd.Series) -> np.ndarray:
    """The index in `names` of each listed name, in any letter case, or -1."""
    listed, names = listed.astype(str).str.lower(), names.str.lower()
    names = names[names.isin(listed)]
    if not names.is_unique:
        raise InputError(
            f"More than one SNP is named {names[names.duplicated()].iloc[0]}, which `pairs` lists."
        )
    return np.asarray(listed.map(dict(zip(names, names.index, strict=True))).fillna(-1), np.int64)


def _align_alleles(
    table: pd.DataFrame, snps: pd.DataFrame, indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    listed = [
        np.concatenate([_get_alleles(table, f"{name}_{side}") for side in "ab"])
        for name in ("allele", "other_allele")
    ]
    own = [_get_alleles(snps.iloc[indices.ravel()], name) for name in ("allele", "other_allele")]
    is_swapped, statuses = np.array(list(map(_compare_alleles, *listed, *own, strict=True))).T.reshape(
        2, 2, -1
    )
    # An A/T or C/G SNP reads the same on both strands, so it is trusted only if no other SNP is flipped.
    if (statuses == _STRAND_FLIPPED).any():
        is_palindromic = np.array(
            [allele == _complement_allele(other) for allele, other in zip(*own, strict=True)]
        )
        statuses[is_palindromic.reshape(2, -1) & (statuses <= _SWAPPED)] = _AMBIGUOUS
    pair_statuses = statuses.max(axis=0)
    counts = (
        f"{count:,} {_STATUSES[status]}" for status, count in enumerate(np.bincount(pair_statuses)) if count
    )
    log.info("Alleles of the listed pairs: %s.", ", ".join(counts))
    return is_swapped.astype(bool), pair_statuses


def _get_alleles(table: pd.DataFrame, name: str) -> np.ndarray:
    if (column := find_column(table, name)) is None:
        return np.full(len(table), "", object)
    alleles = table[column].astype(str).fillna("")
    return np.asarray(alleles.mask(alleles.str.lower().isin([*MISSING_VALUES, "0"]), "").str.upper(), object)


def _complement_allele(allele: str) -> str:
    return allele.translate(_COMPLEMENTS)


def _compare_alleles(listed: str, listed_other: str, counted: str, other: str) -> tuple[bool, int]:
    """Return whether the listed allele is the uncounted one, and the status."""
    if not listed:
        return False, _NOT_GIVEN
    if listed == counted and listed_other in ("", other):
        return False, _SAME
    if listed == other and listed_other in ("", counted):
        return True, _SWAPPED
    if len(listed) == len(listed_other) == 1 and {
        _complement_allele(listed),
        _complement_allele(listed_other),
    } == {
        counted,
        other,
    }:
        return _complement_allele(listed) == other, _STRAND_FLIPPED
    return False, _MISMATCH
