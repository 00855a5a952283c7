"""Applying a model to a data set."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from digenic_db._io import PathLike
from digenic_db._query import record_provenance
from digenic_db.errors import InputError
from digenic_db.expression import pairs as candidates
from digenic_db.expression.dataset import Expression
from digenic_db.expression.hubness import append_hubness
from digenic_db.expression.model import InteractionModel, load
from digenic_db.expression.pair_features import PairFeatures, run_in_blocks
from digenic_db.expression.pairs import Genes, Pairs

log = logging.getLogger(__name__)

ALL = "all"


@record_provenance
def predict(
    data: Expression,
    model: PathLike | InteractionModel,
    pairs: Pairs | None = None,
    *,
    interactome: str | None = None,
    threshold: float = 0.5,
    seeds: Genes | None = None,
) -> pd.DataFrame:
    """Score candidate pairs: gene_a, gene_b, expression_score (the forest's vote, 0 to 1) and digenic_score.

    Your own `pairs` keep their order, and those with a gene that the matrix lacks get no expression_score.
    Otherwise the candidates are the edges of `interactome` (see `label_pairs`; "all" is every pair), only
    those at `seeds` if given, best first.
    """
    model = model if isinstance(model, InteractionModel) else load(model)
    data = _align_conditions(data, model)
    if pairs is None:
        names, rows_a, rows_b = _list_candidates(data, interactome, threshold, seeds)
    elif interactome is None and seeds is None:
        names, rows_a, rows_b = candidates.read_listed_pairs(data, pairs)
    else:
        raise InputError("`pairs` lists the candidates, so omit `interactome` and `seeds`.")
    extractor = PairFeatures(data, model.modules is not None, model.modules)
    hubness = model.get_hubness(data.genes)
    scores, scored_indices = (
        np.full(len(rows_a), np.nan),
        np.flatnonzero((rows_a >= 0) & (rows_b >= 0) & (rows_a != rows_b)),
    )

    def score_block(block: slice) -> None:
        rows = scored_indices[block]
        scores[rows] = model.score_features(
            append_hubness(
                extractor.compute_block(rows_a[rows], rows_b[rows]), hubness, rows_a[rows], rows_b[rows]
            )
        )

    run_in_blocks(score_block, len(scored_indices), "Scoring pairs")
    if model.label_source == candidates.SCORES:
        log.warning(
            "The model learnt from pairs with high digenic scores, so the two scores are not independent."
        )
    digenic = data.db.get_scores_by_id(
        data.db.resolve_gene_ids(names["gene_a"]), data.db.resolve_gene_ids(names["gene_b"])
    )
    result = names.assign(expression_score=scores.round(6), digenic_score=digenic)
    if pairs is None:
        result = result.sort_values("expression_score", ascending=False, kind="stable", ignore_index=True)
    return result


def _align_conditions(data: Expression, model: InteractionModel) -> Expression:
    if data.zscore != model.zscore:
        raise InputError(f"The model was trained with zscore={model.zscore!r}; read the data with the same.")
    if data.filter_counts and not model.filter_counts:
        log.info(
            "The model was trained without filtering low counts. For read counts, give filter_counts=False."
        )
    data_names, model_names = ((part.case.casefold(), part.control.casefold()) for part in (data, model))
    is_swapped = data_names[0] == model_names[1] or data_names[1] == model_names[0]
    if data.case_was_guessed and is_swapped:
        log.info("As in training, %s is the case and %s the control.", data.control, data.case)
        return replace(data, is_case=~data.is_case, case=data.control, control=data.case)
    if data.case_was_guessed and not set(data_names) & set(model_names):
        raise InputError(
            f"Give `case`: which of {data.case} and {data.control} stands for the model's case, {model.case}."
        )
    if is_swapped:
        log.warning("The model's case is %s and its control %s, unlike here.", model.case, model.control)
    return data


def _list_candidates(
    data: Expression, interactome: str | None, threshold: float, seeds: Genes | None
) -> candidates.NamedPairs:
    gene_count = len(data.genes)
    rows = None if seeds is None else candidates.read_seed_rows(data, seeds)
    if interactome != ALL:
        codes = candidates.read_interactome_codes(
            data, candidates.choose_interactome(data, interactome), threshold
        )
        codes = codes if rows is None else candidates.select_incident_codes(data, codes, rows)
    elif rows is None:
        return candidates.list_all_pairs(data)
    else:
        candidates.check_pair_count(len(rows) * gene_count)
        codes = candidates.encode_pairs(
            data, np.repeat(rows, gene_count), np.tile(np.arange(gene_count), len(rows))
        )
    if not len(codes):
        log.warning(
            "The interactome has no pair of the matrix's genes. Try your own pairs, or the interactome all."
        )
    rows_a, rows_b = np.divmod(codes, gene_count)
    return candidates.name_pairs(data, rows_a, rows_b), rows_a, rows_b
