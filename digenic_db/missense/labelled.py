"""Labelled variants for evaluation, with other tools' scores and each variant's identity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from digenic_db._io import find_column
from digenic_db._query import ReleaseReader
from digenic_db._variants.missense import SCORE_NAMES, get_score_extremes, read_revel
from digenic_db.errors import InputError
from digenic_db.missense.variants import (
    Variants,
    expand_vep_extra,
    get_usable_mask,
    parse_variants,
    read_labels,
)

PEER_COLUMNS = {
    "cadd": ("CADD_phred", "cadd", "CADD_raw_rankscore", "CADD_raw"),
    "metasvm": ("MetaSVM_rankscore", "MetaSVM_score", "metasvm"),
    "revel": ("REVEL_score", "revel", "REVEL_rankscore"),
    "alphamissense": ("AlphaMissense_score", "am_pathogenicity", "alphamissense", "AlphaMissense_rankscore"),
}
SITE_COLUMNS = (
    ("chrom", "chr", "chromosome"),
    ("pos", "position", "pos(1-based)", "start", "pos_grch37", "pos_grch38"),
    ("ref",),
    ("alt",),
)


@dataclass(frozen=True)
class LabelledVariants:
    """Variants that have a label and can be scored."""

    variants: Variants
    labels: np.ndarray
    peer_scores: pd.DataFrame  # Each of the nine scores, then those of PEER_COLUMNS that the table has.
    revel_scores: np.ndarray  # As `predict` reads them.
    sites: pd.DataFrame | None  # chrom, pos, ref and alt.

    def select_rows(self, mask: np.ndarray) -> LabelledVariants:
        return LabelledVariants(
            self.variants.select_rows(mask),
            self.labels[mask],
            self.peer_scores[mask].reset_index(drop=True),
            self.revel_scores[mask],
            None if self.sites is None else self.sites[mask],
        )

    def match_variants(self, other: LabelledVariants) -> np.ndarray:
        """Return a mask of the variants in `other`: by site or, as builds may differ, by gene, alleles and scores."""
        keys, other_keys = (
            pd.DataFrame(part.variants.scores.round(5)).assign(gene=np.asarray(part.variants.genes))
            for part in (self, other)
        )
        if self.sites is None or other.sites is None:
            return _match_rows(keys, other_keys)
        for frame, sites in ((keys, self.sites), (other_keys, other.sites)):
            frame["alleles"] = (sites["ref"] + ">" + sites["alt"]).to_numpy()
        has_site = (self.sites != "").all(axis=1).to_numpy()
        return np.asarray(_match_rows(keys, other_keys) | (has_site & _match_rows(self.sites, other.sites)))


def read_labelled_variants(
    table: pd.DataFrame,
    db: ReleaseReader,
    label: str | None,
    *,
    expected_kind: str | None,
    stated_kind: str | None,
) -> LabelledVariants:
    """Read `table`, without the rows that lack a label or scores."""
    labels = read_labels(table, label)
    table = expand_vep_extra(table)
    variants = parse_variants(table, db, expected_kind=expected_kind, stated_kind=stated_kind)
    peer_scores = pd.DataFrame(variants.scores, columns=SCORE_NAMES)
    for name, column_names in PEER_COLUMNS.items():
        if column := find_column(table, *column_names):
            peer_scores[name] = get_score_extremes(table[column])[1]
    is_usable = get_usable_mask(variants, labels)
    if not is_usable.any():
        raise InputError("No row has both a label and scores.")
    return LabelledVariants(variants, labels, peer_scores, read_revel(table), _read_sites(table)).select_rows(
        is_usable
    )


def _read_sites(table: pd.DataFrame) -> pd.DataFrame | None:
    columns = {names[0]: find_column(table, *names) for names in SITE_COLUMNS}
    if not all(columns.values()):
        return None
    sites = pd.DataFrame(
        {name: table[column].astype(str).fillna("").str.upper() for name, column in columns.items()}
    )
    return sites.assign(chrom=sites["chrom"].str.removeprefix("CHR"))


def _match_rows(rows: pd.DataFrame, other_rows: pd.DataFrame) -> np.ndarray:
    hashes, other_hashes = (
        pd.util.hash_pandas_object(frame.fillna(-np.inf), index=False) for frame in (rows, other_rows)
    )
    return np.asarray(hashes.isin(other_hashes))
