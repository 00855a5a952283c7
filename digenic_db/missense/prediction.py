"""Scoring a user's variants."""

import copy
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from digenic_db._io import (
    MISSING_VALUES,
    PathLike,
    convert_numeric_columns,
    rename_conflicting_columns,
    require_file,
)
from digenic_db._io.binary_tables import is_parquet
from digenic_db._io.table_batches import has_several_batches, iter_table_batches
from digenic_db._io.table_source import Record, TableSource, convert_frame, iter_records
from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._stats import expit
from digenic_db._variants import find_predictor_fields
from digenic_db._variants.missense import (
    SCORE_NAMES,
    average_with_revel,
    can_be_scored,
    get_missing_patterns,
    read_revel,
)
from digenic_db.errors import InputError
from digenic_db.missense.additive import AdditiveModel
from digenic_db.missense.estimator import MissenseModel
from digenic_db.missense.snmtf import TriFactorisation
from digenic_db.missense.training import load
from digenic_db.missense.variants import (
    EXPECTED_COLUMNS,
    Variants,
    check_not_vcf,
    expand_vep_extra,
    read_variant_table,
)

log = logging.getLogger(__name__)

DECIMALS = 6
NOT_SCORED_NOTE = "not scored: no SIFT, PolyPhen-2, MutationAssessor or PROVEAN score"
# The low bits of a note's code. The higher bits are those of `get_missing_patterns`.
UNKNOWN_GENE_BIT, REVEL_BIT, FLAG_BIT_COUNT = 1, 2, 2


@record_provenance
def predict(
    variants: PathLike | pd.DataFrame,
    model: PathLike | MissenseModel | None = None,
    *,
    joint: bool = False,
    revel: bool = True,
    score_kind: str | None = None,
    as_text: bool = False,
    db: ReleaseReader | None = None,
) -> pd.DataFrame:
    """Return your table, every row in order, with scores from 0 to 1 and `missense_note` added.

    `missense_variant_score` rates the variant alone, and only an additive model, such as the default, gives it.
    `missense_score` also counts what is known of the gene.

    Parameters
    ----------
    joint
        Use the paper's joint projection, for a tri-factorisation model.
    revel
        Average an additive model's log-odds with REVEL's, in the rows that have a REVEL score.
    score_kind
        "rank" or "raw", if the table's column names and values do not show which.
    as_text
        Keep a file's numbers as the text that it holds.
    """
    scorer = _Scorer(_prepare_model(model, joint, score_kind, db), revel)
    table = read_variant_table(variants)
    added_columns = scorer.score_table(table)
    scorer.log_summary()
    if not as_text and isinstance(variants, str | os.PathLike) and not is_parquet(require_file(variants)):
        table = convert_numeric_columns(table)
    result = rename_conflicting_columns(table, list(added_columns)).assign(**added_columns)
    return result.set_axis(variants.index) if isinstance(variants, pd.DataFrame) else result


@record_provenance
def predict_rows(
    variants: PathLike,
    model: PathLike | MissenseModel | None = None,
    *,
    joint: bool = False,
    revel: bool = True,
    score_kind: str | None = None,
    as_text: bool = False,
    db: ReleaseReader | None = None,
) -> TableSource | pd.DataFrame:
    """As `predict`, for `digenic_db.write`: a large file is scored in batches as it is written."""
    check_not_vcf(variants)
    path = require_file(variants)
    fitted_model = _prepare_model(model, joint, score_kind, db)
    if fitted_model.couples_variants or not has_several_batches(path):
        return predict(path, fitted_model, revel=revel, as_text=as_text)
    return _ScoredBatches(path, fitted_model, revel, as_text or is_parquet(path))


def _prepare_model(
    model: PathLike | MissenseModel | None, joint: bool, score_kind: str | None, db: ReleaseReader | None
) -> MissenseModel:
    model = copy.copy(model) if isinstance(model, MissenseModel) else load(model)
    model.set_params(db=db or model.db or ReleaseReader(), score_kind=score_kind or model.score_kind)
    if joint:
        if not isinstance(model, TriFactorisation):
            raise InputError(f"`joint` needs a model of method snmtf2 or snmtf3, got {model.family}.")
        model.set_params(joint=True)
    return model


class _Scorer:
    """Scores the batches of one table, and counts their notes."""

    def __init__(self, model: MissenseModel, use_revel: bool) -> None:
        self._model = model
        self._use_revel = use_revel
        self._counts: Counter[str] = Counter()
        self._symbol_cache: dict[str, str] = {}
        self.row_count = 0

    def score_table(self, table: pd.DataFrame) -> dict[str, Any]:
        """Return the columns to add to `table`."""
        model = self._model
        table = expand_vep_extra(table, model.score_kind_)
        is_first_batch = not self.row_count
        if is_first_batch and "alphamissense" in find_predictor_fields(table.columns).values():
            log.info("AlphaMissense is not used here. Within one gene, it is probably the better guide.")
        variants = model.read_variants(table, warn=is_first_batch, symbol_cache=self._symbol_cache)
        logits = model.decision_function(variants)
        columns = {}
        has_revel = np.zeros(len(table), bool)
        if isinstance(model, AdditiveModel):
            gene_terms = model.get_gene_terms(variants)
            revel_scores = read_revel(table) if self._use_revel else np.full(len(table), np.nan)
            has_revel = ~np.isnan(revel_scores)
            variant_logits = average_with_revel(logits - gene_terms, revel_scores)
            columns["missense_variant_score"] = expit(variant_logits).round(DECIMALS)
            logits = variant_logits + gene_terms
        self.row_count += len(table)
        notes = self._build_notes(variants, has_revel)
        return columns | {"missense_score": expit(logits).round(DECIMALS), "missense_note": notes}

    def log_summary(self) -> None:
        for description, count in (+self._counts).items():
            log.warning(
                "%s of %s rows %s; see missense_note.", f"{count:,}", f"{self.row_count:,}", description
            )

    def _build_notes(self, variants: Variants, has_revel: np.ndarray) -> pd.api.extensions.ExtensionArray:
        is_scored = can_be_scored(variants.scores)
        missing_patterns = get_missing_patterns(variants.scores)
        is_unknown_gene = (variants.get_gene_indices(self._model.genes_) < 0) & self._model.uses_gene_evidence
        self._counts["have no score"] += int((~is_scored).sum())
        for mask, description in (
            (missing_patterns > 0, "had missing scores estimated from their others"),
            (is_unknown_gene, "name no gene that the model knows, and are scored without gene evidence"),
            (has_revel, "are averaged with REVEL"),
        ):
            self._counts[description] += int((is_scored & mask).sum())
        row_codes = (
            missing_patterns << FLAG_BIT_COUNT | is_unknown_gene * UNKNOWN_GENE_BIT | has_revel * REVEL_BIT
        )
        indices, codes = pd.factorize(np.where(is_scored, row_codes, -1))
        return pd.array(list(map(_format_note, codes)), dtype=str).take(indices)


def _format_note(code: int) -> str:
    if code < 0:
        return NOT_SCORED_NOTE
    missing_names = [name for index, name in enumerate(SCORE_NAMES) if code >> (index + FLAG_BIT_COUNT) & 1]
    parts = [
        f"missing {', '.join(missing_names)}" if missing_names else "",
        "gene not known to the model" if code & UNKNOWN_GENE_BIT else "",
        "averaged with REVEL" if code & REVEL_BIT else "",
    ]
    return "; ".join(filter(None, parts))


class _ScoredBatches:
    """A `TableSource` that reads and scores a file again each time that it is iterated."""

    is_small = False

    def __init__(
        self, path: os.PathLike[str], model: MissenseModel, use_revel: bool, keep_types: bool
    ) -> None:
        self.attrs: dict[Any, Any] = {}
        self._path = require_file(path)
        self._model = model
        self._use_revel = use_revel
        self._keep_types = keep_types

    def batches(self) -> Iterator[pa.RecordBatch]:
        numeric_types = {} if self._keep_types else self._infer_numeric_types()
        scorer = _Scorer(self._model, self._use_revel)
        schema = None
        for table in iter_table_batches(self._path, EXPECTED_COLUMNS):
            try:
                added_columns = scorer.score_table(table)
            except InputError as error:
                if not scorer.row_count:
                    raise
                raise InputError(
                    f"{error} Rows are counted from data row {scorer.row_count + 1:,}."
                ) from error
            table = _convert_columns(table, numeric_types)
            if schema is None:
                input_names = rename_conflicting_columns(table.head(0), list(added_columns)).columns
            result = convert_frame(table.set_axis(input_names, axis=1).assign(**added_columns))
            if schema is None:
                schema = result.schema
                yield pa.RecordBatch.from_pylist([], schema=schema)
            yield from result.combine_chunks().to_batches()
        scorer.log_summary()

    def head(self, count: int) -> tuple[Sequence[str], list[Record], int]:
        batches = self.batches()
        names = next(batches).schema.names
        records: list[Record] = []
        row_count = 0
        for batch in batches if count else ():
            records += iter_records(batch.slice(0, count - len(records)))
            row_count += len(batch)
        return names, records, row_count

    def _infer_numeric_types(self) -> dict[str, str]:
        """Return the type of each column that is numeric in every batch in which it has a value."""
        types_by_column: dict[str, set[str]] = {}
        for table in iter_table_batches(self._path, EXPECTED_COLUMNS):
            for name, column in convert_numeric_columns(table).items():
                if column.dtype != "str" or not column.str.lower().isin(MISSING_VALUES).all():
                    types_by_column.setdefault(str(name), set()).add(str(column.dtype))
        return {
            name: "Int64" if types == {"Int64"} else "float64"
            for name, types in types_by_column.items()
            if "str" not in types
        }


def _convert_columns(table: pd.DataFrame, numeric_types: dict[str, str]) -> pd.DataFrame:
    if not numeric_types:
        return table
    converted = convert_numeric_columns(table[list(numeric_types)])
    for name, column in converted.items():
        # A column stays text only in a batch in which it has no value.
        values = pd.Series(np.nan, table.index) if column.dtype == "str" else column
        table[name] = values.astype(numeric_types[str(name)])
    return table
