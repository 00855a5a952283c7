"""The properties of genes that make them likely to be listed together, whatever the biology."""

import logging

import numpy as np
import pandas as pd

from digenic_db._query import ReleaseReader
from digenic_db._storage import BUNDLED_NAME

log = logging.getLogger(__name__)

SUMMARY_COLUMNS = r"^(log_(papers|focused_papers|coding_length)|expression_pc\d+)$"
MAX_NEARBY_DISTANCE = 5_000_000  # In base pairs. Clusters of paralogues span more than 1 Mb.


def read_covariates(db: ReleaseReader) -> pd.DataFrame:
    """Return each gene's summaries of papers, length and expression, by `gene_id`. Unknown values are NaN."""
    genes = db.genes
    summaries = genes.filter(regex=SUMMARY_COLUMNS)
    if summaries.columns.empty:
        # Releases built by version 0.1.0 have no summaries. They describe the genes, not the scores.
        bundled = ReleaseReader(BUNDLED_NAME)
        summaries = bundled.genes.filter(regex=SUMMARY_COLUMNS).reindex(
            bundled.resolve_gene_ids(genes["symbol"])
        )
    spans = (genes["end_grch38"] - genes["start_grch38"]).to_numpy(float, na_value=np.nan)
    return summaries.reset_index(drop=True).astype(float).assign(log_span=np.log1p(spans))


def find_nearby_pairs(db: ReleaseReader, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs whose genes are at most MAX_NEARBY_DISTANCE apart in either genome build."""
    is_nearby = np.zeros(len(ids_a), bool)
    for build in ("grch38", "grch37"):
        chromosomes, _ = db.genes[f"chromosome_{build}"].factorize()
        indices = np.flatnonzero(chromosomes[ids_a] == chromosomes[ids_b])
        starts = db.genes[f"start_{build}"].to_numpy(float, na_value=np.nan)
        ends = db.genes[f"end_{build}"].to_numpy(float, na_value=np.nan)
        first, second = ids_a[indices], ids_b[indices]
        gaps = np.maximum(starts[first] - ends[second], starts[second] - ends[first])
        is_nearby[indices] |= gaps <= MAX_NEARBY_DISTANCE
    return is_nearby
