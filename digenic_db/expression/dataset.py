"""Expression data ready for analysis: matched to conditions, cleaned, standardised and merged."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db._io import format_truncated_list
from digenic_db._query import ReleaseReader
from digenic_db.errors import InputError
from digenic_db.expression.counts import is_count_matrix, normalize_counts
from digenic_db.expression.gene_rows import read_probe_map
from digenic_db.expression.geo import is_series_matrix
from digenic_db.expression.matrix import Table, read_matrix
from digenic_db.expression.samples import SampleSheet, read_sample_sheet

log = logging.getLogger(__name__)

ZSCORES = ("samples", "genes", "none")
MIN_SAMPLES = 3
MAX_SAMPLES = 20_000
MAX_GENES = 100_000
MAX_MISSING_FRACTION = 0.2
NEAR_DUPLICATE_CORRELATION = 0.95
MIN_GENES_TO_COMPARE_SAMPLES = 30
MAX_LOG_SCALE_VALUE = 100


@dataclass(frozen=True, repr=False)
class Expression:
    """A genes-by-samples matrix in two conditions, with no missing values. Get one with `read_expression`."""

    values: pd.DataFrame
    is_case: np.ndarray
    case: str
    control: str
    case_was_guessed: bool
    zscore: str
    filter_counts: bool
    near_duplicates: pd.DataFrame  # sample_a, sample_b, correlation, same_condition
    annotations: pd.DataFrame  # The sample sheet's columns, a row per sample.
    matrix_indices: np.ndarray  # The index of the matrix that each sample came from.
    db: ReleaseReader

    def __repr__(self) -> str:
        counts = (
            f"{self.is_case.sum()} {self.case} (case) and {(~self.is_case).sum()} {self.control} (control)"
        )
        return f"{len(self.genes):,} genes in {counts} samples"

    @property
    def genes(self) -> pd.Index:
        return self.values.index

    def split_by_condition(self) -> list[np.ndarray]:
        """Return the controls' values (the paper's L0) and the cases' (L1)."""
        values = self.values.to_numpy()
        return [np.ascontiguousarray(values[:, mask]) for mask in (~self.is_case, self.is_case)]

    def get_gene_rows(self, names: Iterable[object]) -> np.ndarray:
        """Return the row of each gene, by any of its names, or -1."""
        codes, distinct_names = pd.factorize(pd.Series(names).astype(str).fillna(""))
        resolutions = self.db.resolve_all(distinct_names.tolist())
        return np.asarray(
            self.genes.get_indexer([resolution.gene or name for name, resolution in resolutions.items()])[
                codes
            ]
        )


def read_expression(
    matrices: Table | Sequence[Table],
    samples: Table | Sequence[Table] = (),
    *,
    condition: str | None = None,
    case: str | None = None,
    control: str | None = None,
    probes: Table | Sequence[Table] = (),
    zscore: str = "samples",
    filter_counts: bool = True,
    db: ReleaseReader | None = None,
) -> Expression:
    """Read one expression matrix or merge several, and match their samples to a sheet by id.

    Parameters
    ----------
    matrices
        Genes by samples: text, Excel, Parquet, GCT, GEO series matrices or data frames.
    samples
        Tables of sample ids and conditions. By default the headers of GEO series matrices.
    condition, case, control
        The sheet's column, and the two values in it to compare, where they are not evident.
    probes
        A table of probe and gene for all the matrices, or one for each.
    zscore
        Standardise each of the "samples" as the paper does, each of the "genes", or "none".
    filter_counts
        In a matrix of read counts, drop genes with low counts and correct for library size, unless `zscore` is "none".
    """
    if zscore not in ZSCORES:
        raise InputError(f"`zscore` must be one of {', '.join(ZSCORES)}, got {zscore!r}.")
    db = db or ReleaseReader()
    sources = _convert_to_list(matrices)
    probe_maps: list[pd.Series | None] = [read_probe_map(source) for source in _convert_to_list(probes)] or [
        None
    ]
    if not sources or len(probe_maps) not in (1, len(sources)):
        raise InputError("Give at least one matrix, and in `probes` one map for all of them or one for each.")
    sheet_sources = _convert_to_list(samples)
    if not sheet_sources and not all(map(is_series_matrix, sources)):
        raise InputError(
            "Give `samples`, a table of sample and condition. Only a GEO series matrix holds its own."
        )
    sheet = read_sample_sheet(sheet_sources or sources, condition, case, control)
    parts = []
    for index, source in enumerate(sources):
        part = read_matrix(source, sheet, probe_maps[index % len(probe_maps)], db)
        if filter_counts and zscore != "none" and is_count_matrix(part.to_numpy()):
            part = normalize_counts(part, sheet.is_case[part.columns].to_numpy())
        parts.append(part)
    merged, matrix_indices = _merge_matrices(parts)
    is_case = _get_case_mask(merged, sheet)
    merged = _select_usable_genes(merged, is_case)
    values = _standardize_matrices(merged.to_numpy(dtype=float, copy=True), is_case, matrix_indices, zscore)
    data = Expression(
        values=pd.DataFrame(values, index=merged.index, columns=merged.columns),
        is_case=is_case,
        case=sheet.case,
        control=sheet.control,
        case_was_guessed=sheet.case_was_guessed,
        zscore=zscore,
        filter_counts=filter_counts,
        near_duplicates=_find_near_duplicates(values, merged.columns, is_case),
        annotations=sheet.annotations.loc[merged.columns],
        matrix_indices=matrix_indices,
        db=db,
    )
    log.info("Read %s.", data)
    return data


def _merge_matrices(parts: list[pd.DataFrame]) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the common genes of `parts` for all their samples, and the index of each sample's part."""
    merged = pd.concat(parts, axis=1, join="inner")
    if dropped_count := len(set().union(*(part.index for part in parts))) - len(merged):
        log.warning("Left out %d genes that are not in every matrix.", dropped_count)
    matrix_indices = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    # Sorted by id, so that no result depends on the order of columns or files.
    order = np.argsort(merged.columns.to_numpy(), kind="stable")
    return merged.iloc[:, order], matrix_indices[order]


def _standardize_matrices(
    values: np.ndarray, is_case: np.ndarray, matrix_indices: np.ndarray, zscore: str
) -> np.ndarray:
    masks = [matrix_indices == index for index in np.unique(matrix_indices)]
    for mask in masks:
        values[:, mask] = _prepare_values(values[:, mask], is_case[mask], zscore)
    if len(masks) > 1 and zscore == "samples":
        values -= _compute_batch_offsets(values, is_case, matrix_indices)
    if any(len(set(is_case[mask])) == 1 for mask in masks):
        log.warning(
            "A matrix holds only one condition, so its batch effect is confounded with that condition."
        )
    return values


def standardize(values: np.ndarray, axis: int = 1) -> np.ndarray:
    """Return z-scores along an axis; zero where the values do not vary."""
    is_variable = np.ptp(values, axis=axis, keepdims=True) > 0
    deviations = np.where(is_variable, values.std(axis=axis, keepdims=True), np.inf)
    return np.asarray((values - values.mean(axis=axis, keepdims=True)) / deviations)


def _convert_to_list(sources: Table | Sequence[Table]) -> list[Table]:
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def _get_case_mask(merged: pd.DataFrame, sheet: SampleSheet) -> np.ndarray:
    samples = merged.columns
    if samples.has_duplicates:
        raise InputError(
            f"Samples are in more than one matrix: {format_truncated_list(samples[samples.duplicated()], 5)}."
        )
    if len(samples) > MAX_SAMPLES or len(merged) > MAX_GENES:
        raise InputError(f"The limits are {MAX_GENES:,} genes and {MAX_SAMPLES:,} samples.")
    if len(absent_samples := sheet.is_case.index.difference(samples)):
        log.warning(
            "%d samples of the sheet are in no matrix: %s.",
            len(absent_samples),
            format_truncated_list(absent_samples, 5),
        )
    if len(merged) and len(empty_samples := samples[merged.isna().mean() > 0.5]):
        raise InputError(
            f"Over half of the values are missing in {format_truncated_list(empty_samples, 5)}. "
            "Remove them from the sheet."
        )
    is_case = sheet.is_case[samples].to_numpy()
    if min(is_case.sum(), (~is_case).sum()) < MIN_SAMPLES:
        raise InputError(
            f"Each condition needs at least {MIN_SAMPLES} samples. The matrix has {is_case.sum()} "
            f"{sheet.case} and {(~is_case).sum()} {sheet.control}."
        )
    return np.asarray(is_case)


def _select_usable_genes(merged: pd.DataFrame, is_case: np.ndarray) -> pd.DataFrame:
    values = merged.to_numpy(dtype=float)
    missing = np.isnan(values)
    is_sparse = (
        np.maximum(missing[:, is_case].mean(axis=1), missing[:, ~is_case].mean(axis=1)) > MAX_MISSING_FRACTION
    )
    is_constant = ~is_sparse & (np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1))
    for rows, reason in (
        (is_sparse, f"lack over {MAX_MISSING_FRACTION:.0%} of a condition's values"),
        (is_constant, "are constant"),
    ):
        if rows.any():
            log.warning(
                "Left out %d genes that %s: %s.",
                rows.sum(),
                reason,
                format_truncated_list(merged.index[rows], 5),
            )
    is_usable = ~is_sparse & ~is_constant
    if is_usable.sum() < 2:
        raise InputError("Fewer than two genes are left to analyse.")
    if missing_count := missing[is_usable].sum():
        log.warning("Filled %d missing values with their gene's mean in their condition.", missing_count)
    return merged[is_usable]


def _prepare_values(values: np.ndarray, is_case: np.ndarray, zscore: str) -> np.ndarray:
    """Return one matrix on a log scale, with missing values imputed, and z-scored."""
    if zscore != "none" and np.nanmin(values) >= 0 and np.mean(values > MAX_LOG_SCALE_VALUE) > 0.01:
        log.warning(
            "Values look like counts or intensities, so log2(1 + x) is taken. A zscore of none keeps them."
        )
        values = np.log2(1 + values)
    conditions = [mask for mask in (is_case, ~is_case) if mask.any()]
    if np.isnan(values).any():
        overall = pd.DataFrame(values).mean(axis=1).fillna(np.nanmean(values))
        for mask in conditions:
            means = pd.DataFrame(values[:, mask]).mean(axis=1).fillna(overall).to_numpy()
            values = np.where(np.isnan(values) & mask, means[:, None], values)
    if zscore == "none":
        return values
    if zscore == "genes":
        return standardize(values)
    if len(values) < MIN_GENES_TO_COMPARE_SAMPLES:
        log.warning(
            "Z-scoring samples over only %d genes distorts correlations. Try a zscore of none.", len(values)
        )
    scaled = standardize(values, axis=0)
    # Genes that are constant in a condition would all follow the samples' means, and so correlate perfectly.
    for mask in conditions:
        constant_block = np.ix_(np.ptp(values[:, mask], axis=1) == 0, mask)
        scaled[constant_block] = scaled[constant_block].mean(axis=1, keepdims=True)
    return scaled


def _compute_batch_offsets(values: np.ndarray, is_case: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """Return each gene's shift between matrices at equal condition, which would appear as correlation."""
    batch_indicators = np.eye(batch.max() + 1)[batch][:, 1:]
    design = np.column_stack([is_case, ~is_case, batch_indicators])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        return np.zeros((1, 1))
    return np.asarray(
        values @ np.linalg.pinv(design)[2:].T @ (batch_indicators - batch_indicators.mean(axis=0)).T
    )


def _find_near_duplicates(values: np.ndarray, samples: pd.Index, is_case: np.ndarray) -> pd.DataFrame:
    # Any two samples agree on which genes are high, so each gene is standardised first.
    profiles = np.ascontiguousarray(standardize(standardize(values), axis=0).T, dtype=np.float32)
    matches = [np.empty((0, 3))]
    for start in range(0, len(samples) if len(values) >= MIN_GENES_TO_COMPARE_SAMPLES else 0, 1000):
        correlation = profiles[start : start + 1000] @ profiles[start:].T / len(values)
        rows, columns = np.nonzero(np.triu(correlation > NEAR_DUPLICATE_CORRELATION, 1))
        matches.append(np.column_stack([rows + start, columns + start, correlation[rows, columns]]))
    table = np.concatenate(matches)
    indices_a, indices_b = table[:, :2].astype(int).T
    is_same_condition = is_case[indices_a] == is_case[indices_b]
    if len(indices_a):
        log.warning(
            "%d pairs of samples are near-duplicates (r > %s), %d of them in opposite conditions: %s. "
            "Keep one of each on the sheet.",
            *(
                len(indices_a),
                NEAR_DUPLICATE_CORRELATION,
                (~is_same_condition).sum(),
                format_truncated_list(samples[indices_a] + " and " + samples[indices_b], 3),
            ),
        )
    return pd.DataFrame(
        {
            "sample_a": samples[indices_a],
            "sample_b": samples[indices_b],
            "correlation": table[:, 2].round(4),
            "same_condition": is_same_condition,
        }
    )
