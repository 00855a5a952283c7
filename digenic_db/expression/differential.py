"""Differential co-expression: the pairs and genes whose correlations change with the condition."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy

from digenic_db._query import record_provenance
from digenic_db._stats import adjust_benjamini_hochberg
from digenic_db.errors import InputError, import_optional
from digenic_db.expression import pairs as candidates
from digenic_db.expression.covariates import AdjustedValues, adjust_values
from digenic_db.expression.dataset import Expression
from digenic_db.expression.pairs import Pairs

if TYPE_CHECKING:
    from digenic_db.expression.correlation_differences import DifferenceSummaries, PairRows

log = logging.getLogger(__name__)

MIN_PERMUTATIONS, MAX_DEFAULT_PERMUTATIONS, MAX_PERMUTATIONS = 39, 999, 10_000
PAIR_TEST_BUDGET = 200_000_000  # Pairs times permutations, which sets the default number of permutations.


@dataclass(frozen=True)
class DifferentialCoexpression:
    """The result of `compare_coexpression`.

    Attributes
    ----------
    pairs
        The pairs with `q_value` up to the false discovery rate, strongest first: gene_a, gene_b,
        correlation_control, correlation_case, z, p_value, q_value, digenic_score, link_type.
    genes
        Every tested gene, strongest first: gene, pairs, changed_pairs, statistic, p_value, q_value, p_adjusted.
    pair_count
        The number of pairs tested.
    global_p_value
        The p-value for any pair differing at all.
    """

    pairs: pd.DataFrame
    genes: pd.DataFrame
    pair_count: int
    global_p_value: float


@record_provenance
def compare_coexpression(
    data: Expression,
    pairs: Pairs | None = None,
    *,
    covariates: str | Sequence[str] = (),
    min_score: float | None = None,
    fdr: float = 0.05,
    permutations: int | None = None,
    random_state: int = 0,
) -> DifferentialCoexpression:
    """Test which pairs of genes are correlated differently in cases and controls, against permuted labels.

    Parameters
    ----------
    pairs
        The pairs to test; by default all.
    covariates
        Columns of the sample sheet, such as batch, age and sex, whose effects are removed first.
    min_score
        Test only the pairs whose digenic score is at least this.
    fdr
        The false discovery rate. With 1, every tested pair is returned.
    permutations
        By default from 39 to 999, fewer for more pairs.
    """
    if not 2 / MAX_PERMUTATIONS <= fdr <= 1:
        raise InputError(f"`fdr` must be between {2 / MAX_PERMUTATIONS} and 1, got {fdr}.")
    import_optional("numba", extra="learn")
    from digenic_db.expression import correlation_differences

    pair_rows = _select_pairs(data, pairs, min_score)
    pair_count = math.comb(len(data.genes), 2) if pair_rows is None else len(pair_rows[0])
    permutation_count = choose_permutation_count(permutations, pair_count, fdr)
    adjusted = adjust_values(data, [covariates] if isinstance(covariates, str) else covariates)
    summaries = correlation_differences.summarize_permutations(
        adjusted, pair_rows, correlation_differences.permute_conditions, permutation_count, random_state
    )
    standard_error = _compute_standard_error(adjusted)
    p_values, q_values, global_p_value = _test_bins(summaries.histograms, standard_error, fdr)
    min_bin = int(np.count_nonzero(q_values > fdr))
    if (count := summaries.histograms[0, min_bin:].sum()) > candidates.MAX_PAIRS:
        raise InputError(
            f"{count:,} pairs pass, over the limit of {candidates.MAX_PAIRS:,}. Lower `fdr`, or give `min_score`."
        )
    parts = correlation_differences.split_conditions(adjusted.values, adjusted.is_case)
    batches = correlation_differences.iter_pairs_from_bin(parts, pair_rows, min_bin)
    columns = [np.concatenate(column) for column in zip(*batches, strict=True)]
    pair_table = _build_pair_table(data, columns, standard_error, p_values, q_values)
    gene_table = _build_gene_table(data, summaries, pair_rows, np.concatenate(columns[:2]), fdr)
    log.info(
        "%s of %s pairs, and %s of %s genes, change with the condition at a false discovery rate of %s "
        "(%s permutations).",
        *(
            f"{count:,}"
            for count in (len(pair_table), pair_count, (gene_table["q_value"] <= fdr).sum(), len(gene_table))
        ),
        fdr,
        permutation_count,
    )
    return DifferentialCoexpression(pair_table, gene_table, pair_count, global_p_value)


def choose_permutation_count(permutations: int | None, pair_count: int, alpha: float) -> int:
    """Return `permutations`, or by default a number that suits `pair_count` and can give a p-value below `alpha`."""
    if permutations is None:
        affordable_count = min(PAIR_TEST_BUDGET // max(pair_count, 1), MAX_DEFAULT_PERMUTATIONS)
        return max(affordable_count, MIN_PERMUTATIONS, math.ceil(2 / alpha) - 1)
    min_count = max(math.ceil(1 / alpha) - 1, 1)
    if not min_count <= permutations <= MAX_PERMUTATIONS:
        raise InputError(
            f"`permutations` must be between {min_count} and {MAX_PERMUTATIONS:,}, got {permutations}."
        )
    return permutations


def _select_pairs(data: Expression, pairs: Pairs | None, min_score: float | None) -> PairRows:
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"`min_score` must be between 0 and 1, got {min_score}.")
    codes = None if pairs is None else candidates.read_pair_codes(data, pairs)
    if min_score:
        high_codes = candidates.read_interactome_codes(data, candidates.SCORES, min_score)
        codes = high_codes if codes is None else np.intersect1d(codes, high_codes)
    if codes is None:
        return None
    if not len(codes):
        raise InputError("No pair of the matrix's genes is left to test. Change `pairs` or `min_score`.")
    return np.divmod(codes, len(data.genes))


def _compute_standard_error(adjusted: AdjustedValues) -> float:
    """Return the standard error of a difference of Fisher's transforms. The conditions share the covariates' cost."""
    sizes = np.array([adjusted.is_case.sum(), (~adjusted.is_case).sum()])
    effective_sizes = sizes * (1 - adjusted.covariate_count / sizes.sum()) - 3
    return float(np.sqrt((1 / effective_sizes.clip(1)).sum()))


def _test_bins(
    histograms: np.ndarray, standard_error: float, fdr: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the p-value and the q-value of each bin of difference, and the global p-value."""
    tail_counts = histograms[:, ::-1].cumsum(axis=1)[:, ::-1]
    pair_count = tail_counts[0, 0]
    lower_edges = np.arange(histograms.shape[1]) / histograms.shape[1]
    normal_p_values = 2 * scipy.special.ndtr(-np.arctanh(lower_edges) / standard_error)
    # Outliers and subgroups of samples make the permutations' tails heavier than the normal distribution's.
    p_values = np.maximum(normal_p_values, (tail_counts[1:].sum(axis=0) + 1) / (tail_counts[1:, 0].sum() + 1))
    q_values = np.minimum.accumulate(p_values * pair_count / tail_counts[0].clip(1))
    # Pairs are so dependent that Benjamini-Hochberg alone can exceed its rate. So Simes' statistic must also
    # be extreme among the permutations' own.
    simes_statistics = np.where(tail_counts > 0, normal_p_values / tail_counts.clip(1), np.inf).min(axis=1)
    global_p_value = float(np.mean(simes_statistics <= simes_statistics[0]))
    return p_values, q_values if global_p_value <= fdr else q_values.clip(global_p_value), global_p_value


def _build_pair_table(
    data: Expression,
    columns: list[np.ndarray],
    standard_error: float,
    p_values: np.ndarray,
    q_values: np.ndarray,
) -> pd.DataFrame:
    order = np.argsort(-columns[-1], kind="stable")
    rows_a, rows_b, control_correlations, case_correlations, differences = (
        column[order] for column in columns
    )
    bins = (differences * len(p_values)).astype(np.intp)
    gene_ids = data.db.get_gene_ids(data.genes)
    return candidates.name_pairs(data, rows_a, rows_b).assign(
        correlation_control=control_correlations.astype(float).round(4),
        correlation_case=case_correlations.astype(float).round(4),
        z=(
            np.arctanh(differences, dtype=float)
            * np.sign(case_correlations - control_correlations)
            / standard_error
        ).round(4),
        p_value=p_values[bins],
        q_value=q_values[bins],
        digenic_score=data.db.get_scores_by_id(gene_ids[rows_a], gene_ids[rows_b]),
        link_type=pd.array(data.db.get_link_types_by_id(gene_ids[rows_a], gene_ids[rows_b]), dtype=str),
    )


def _build_gene_table(
    data: Expression,
    summaries: DifferenceSummaries,
    pair_rows: PairRows,
    changed_rows: np.ndarray,
    fdr: float,
) -> pd.DataFrame:
    from digenic_db.expression.correlation_differences import compute_gene_p_values

    gene_count = len(data.genes)
    pair_counts = np.full(gene_count, gene_count - 1)
    if pair_rows is not None:
        pair_counts = np.bincount(np.concatenate(pair_rows), minlength=gene_count)
    is_tested = pair_counts > 0
    statistics, p_values, adjusted_p_values = compute_gene_p_values(summaries.gene_sums[:, is_tested])
    q_values = adjust_benjamini_hochberg(p_values)
    global_p_value = adjusted_p_values.min()
    columns = {
        "gene": data.genes[is_tested],
        "pairs": pair_counts[is_tested],
        "changed_pairs": np.bincount(changed_rows, minlength=gene_count)[is_tested],
        "statistic": statistics.round(4),
        "p_value": p_values,
        "q_value": q_values if global_p_value <= fdr else q_values.clip(global_p_value),
        "p_adjusted": adjusted_p_values,
    }
    return pd.DataFrame(columns).sort_values("statistic", ascending=False, kind="stable", ignore_index=True)
