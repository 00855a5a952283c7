"""Assembling the samples' rows into the tables of a result."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from digenic_db._query import ReleaseReader, get_gene_spans
from digenic_db._variants import Callset
from digenic_db.screening.analysis import SampleAnalysis
from digenic_db.screening.candidates import VARIANT_COLUMNS
from digenic_db.screening.carriers import CALL_STEPS
from digenic_db.screening.description import GENE_COLUMNS, SAMPLE_PAIR_COLUMNS, VERDICT_COLUMNS, SampleRows
from digenic_db.screening.published import PublishedPairs
from digenic_db.screening.ranking import PairCounts

MAX_NEIGHBOUR_DISTANCE = 2_000_000
PAIR_COLUMNS = [
    *("sample", "rank", "gene_a", "gene_b", "score", "priority", "percentile", "p_value", "reason"),
    *("segregation", "segregation_note", "known", "neighbours", "distance", "flags"),
    *(
        f"{name}_{side}"
        for name in (
            "zygosity",
            "origin",
            "variants",
            "phenotype",
            "phenotype_spread",
            "damage",
            "hgnc",
            "typed",
        )
        for side in "ab"
    ),
    *("link_type", "combination"),
]
COUNT_COLUMNS = ["sample", "step", "count", "dropped", "reason"]
CHANCE_COLUMNS = ["sample", "score", "pairs", "expected"]
# The number of decimals of each float column; None to leave it unrounded.
FLOAT_DECIMALS = {
    **dict.fromkeys(("score", "frequency", "depth", "gq")),
    **dict.fromkeys(("p_value", "expected"), 4),
    **{
        f"{name}{side}": 3
        for name in ("priority", "phenotype", "phenotype_spread", "damage")
        for side in ("", "_a", "_b")
    },
}
INTEGER_TYPES = {"rank": "int64", "count": "int64", "pairs": "int64", "dropped": "Int64"}


def build_table(rows: Sequence[tuple[object, ...]], columns: list[str]) -> pd.DataFrame:
    """Return `rows` as a data frame whose column types do not depend on the values."""
    types = {name: float if name in FLOAT_DECIMALS else INTEGER_TYPES.get(name, str) for name in columns}
    decimals = {name: FLOAT_DECIMALS[name] for name in columns if FLOAT_DECIMALS.get(name)}
    return pd.DataFrame(list(rows), columns=columns).astype(types).round(decimals)


def build_sample_tables(rows: Sequence[SampleRows]) -> dict[str, pd.DataFrame]:
    """Return the tables `verdicts`, `genes` and `variants`."""
    return {
        "verdicts": build_table([sample_rows.verdict for sample_rows in rows], VERDICT_COLUMNS),
        "genes": build_table([row for sample_rows in rows for row in sample_rows.genes], GENE_COLUMNS),
        "variants": build_table(
            [row for sample_rows in rows for row in sample_rows.variants], VARIANT_COLUMNS
        ),
    }


def build_pair_table(
    db: ReleaseReader, rows: Sequence[SampleRows], published: PublishedPairs, build: str | None
) -> pd.DataFrame:
    """Return every sample's pairs, with what the release and the published lists say of each."""
    table = build_table([row for sample_rows in rows for row in sample_rows.pairs], SAMPLE_PAIR_COLUMNS)
    ids_a, ids_b = (db.get_gene_ids(table[column].tolist()) for column in ("gene_a", "gene_b"))
    distances = compute_distances(db, ids_a, ids_b, build)
    return table.assign(
        percentile=(100 * (1 - db.get_tail_fractions(table["score"].to_numpy()))).round(5),
        reason=pd.array(db.get_reasons_by_id(ids_a, ids_b), dtype=str),
        link_type=pd.array(db.get_link_types_by_id(ids_a, ids_b), dtype=str),
        known=pd.array(published.get_references(ids_a, ids_b), dtype=str),
        neighbours=distances <= MAX_NEIGHBOUR_DISTANCE,
        distance=pd.array(np.where(np.isfinite(distances), distances, np.nan), dtype="Int64"),
        hgnc_a=db.genes["hgnc_id"].array.take(ids_a),
        hgnc_b=db.genes["hgnc_id"].array.take(ids_b),
    )[PAIR_COLUMNS]


def compute_distances(
    db: ReleaseReader, ids_a: np.ndarray, ids_b: np.ndarray, build: str | None
) -> np.ndarray:
    """Return the bases between genes: infinite on different chromosomes, NaN if one has no position."""
    codes, starts, ends = get_gene_spans(db, build or "GRCh38")
    gaps = np.maximum(np.maximum(starts[ids_a], starts[ids_b]) - np.minimum(ends[ids_a], ends[ids_b]), 0)
    distances = np.where(codes[ids_a] == codes[ids_b], gaps, np.inf)
    return np.where((codes[ids_a] < 0) | (codes[ids_b] < 0), np.nan, distances)


def list_site_counts(callset: Callset) -> list[tuple[object, ...]]:
    """Return the rows of `COUNT_COLUMNS` for the input rows by outcome, and for the filters on sites."""
    remaining = sum(callset.row_outcomes.values())
    rows: list[tuple[object, ...]] = [("", "input rows", remaining, None, "")] if callset.row_outcomes else []
    for reason, count in callset.row_outcomes.items():
        if reason != "kept" and count:
            remaining -= count
            rows.append(("", "rows remaining", remaining, count, reason))
    # The reader's first count is the number of input rows again.
    site_counts = list(callset.counts.items())[bool(rows) :]
    return rows + [("", step, count, None, "") for step, count in site_counts]


def list_sample_counts(
    analysis: SampleAnalysis, call_counts: np.ndarray, pair_counts: PairCounts
) -> list[tuple[object, ...]]:
    """Return one sample's rows of `COUNT_COLUMNS`."""
    sample = analysis.family.proband.id
    dropped_counts = [None, *(-np.diff(call_counts)).tolist()]
    rows: list[tuple[object, ...]] = [
        (sample, step, count, dropped_count, reason)
        for (step, reason), count, dropped_count in zip(
            CALL_STEPS, call_counts.tolist(), dropped_counts, strict=True
        )
    ]
    rows += [
        (sample, "genes", int(np.count_nonzero(analysis.genotypes.has_variant)), None, ""),
        (sample, "genes whose genotype fits a known disease", len(analysis.genes), None, ""),
        (sample, "gene pairs", pair_counts.total, None, ""),
    ]
    if analysis.family.relatives:
        step = "pairs that the family does not speak against"
        rows.append((sample, step, pair_counts.total - pair_counts.against, None, ""))
    return rows
