"""A user's table of variants, read into scores, genes and labels."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._io import (
    GENE_COLUMNS,
    MISSING_VALUES,
    PathLike,
    find_column,
    format_truncated_list,
    get_format_suffix,
    normalize_column_name,
    read_table,
    require_column,
)
from digenic_db._query import ReleaseReader
from digenic_db._variants.missense import (
    ALL_SCORE_COLUMNS,
    SCORE_KINDS,
    SCORE_NAMES,
    SCORES,
    can_be_scored,
    find_score_columns,
    read_scores,
)
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

VARIANT_GENE_COLUMNS = (
    *("Gene.refGene", "Gene.refGeneWithVer", "genename", "dbNSFP_genename", "symbol"),
    *GENE_COLUMNS,
    *("Gene.ensGene", "Gene.knownGene", "Ensembl_geneid"),
)
LABEL_COLUMNS = ("label", "class", "pathogenic", "clinical significance", "clnsig", "clinvar_clnsig")
LABELS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "pathogenic", "deleterious", "damaging"), 1.0),
    **dict.fromkeys(("likely pathogenic", "pathogenic/likely pathogenic"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "benign", "neutral", "tolerated"), 0.0),
    **dict.fromkeys(("likely benign", "benign/likely benign"), 0.0),
    **dict.fromkeys((*MISSING_VALUES, "vus", "uncertain significance", "not provided"), np.nan),
    **dict.fromkeys(
        (f"conflicting {word} of pathogenicity" for word in ("interpretations", "classifications")), np.nan
    ),
}
EXPECTED_COLUMNS = (*ALL_SCORE_COLUMNS, "gene", "label", "Uploaded_variation")
VEP_KEYS = (
    "SYMBOL",
    "REVEL",
    "REVEL_score",
    "am_pathogenicity",
    *(name for name in ALL_SCORE_COLUMNS if name not in SCORE_NAMES),
)
TRAINING_SETS = ("train", "training")


@dataclass(frozen=True)
class Variants:
    """The inputs of a model, for each variant."""

    scores: np.ndarray  # Nine columns; higher is worse, and NaN is missing.
    kind: str
    genes: pd.Categorical  # Approved symbols where known; "" for no gene.

    def __len__(self) -> int:
        return len(self.scores)

    def select_rows(self, rows: np.ndarray) -> Variants:
        return Variants(self.scores[rows], self.kind, self.genes[rows])

    def get_gene_indices(self, genes: Iterable[str]) -> np.ndarray:
        """Return the index of each variant's gene among `genes`, or -1."""
        return np.asarray(pd.Index(genes).get_indexer(self.genes.categories)[self.genes.codes])

    def get_gene_groups(self) -> np.ndarray:
        """A number for each gene. A variant with no gene is a group of its own."""
        singleton_codes = len(self.genes.categories) + np.arange(len(self))
        return np.where(self.genes == "", singleton_codes, self.genes.codes)

    def assign_folds(self, count: int, seed: int | None) -> np.ndarray:
        """Each variant's fold, with all the variants of a gene in one."""
        genes, variant_genes = np.unique(self.get_gene_groups(), return_inverse=True)
        if not 2 <= count <= len(genes):
            raise InputError(f"`folds` must be between 2 and the number of genes, {len(genes)}, got {count}.")
        return np.asarray(np.random.default_rng(seed).permutation(len(genes))[variant_genes] % count)


def check_not_vcf(source: PathLike | pd.DataFrame) -> None:
    if not isinstance(source, pd.DataFrame) and get_format_suffix(source) in (".vcf", ".bcf"):
        raise InputError(
            f"{source} is a VCF. Give a table of variants, or give the VCF to `digenic-db screen`."
        )


def read_variant_table(source: PathLike | pd.DataFrame) -> pd.DataFrame:
    """Return the table, as text if it comes from a text file."""
    check_not_vcf(source)
    return read_table(source, expect=EXPECTED_COLUMNS)


def expand_vep_extra(table: pd.DataFrame, default_kind: str | None = None) -> pd.DataFrame:
    """Replace VEP's `Extra` column of KEY=VALUE pairs with a column for each score and gene key in it.

    VEP omits a key that has no value, so the score columns of `default_kind` are added even if no row has them.
    """
    if "Extra" not in table or any(find_score_columns(table, naming) for naming in (*SCORE_KINDS, "short")):
        return table
    extra = table["Extra"].astype(str).fillna("")
    columns = {}
    for key in VEP_KEYS:
        if key not in table and extra.str.contains(f"{key}=", regex=False).any():
            pattern = f"(?:^|;){re.escape(key)}=(?P<value>[^;]*)"
            values = pc.struct_field(pc.extract_regex(pa.array(extra, pa.large_string()), pattern), "value")
            columns[key] = values.fill_null("").to_pandas().array
    if default_kind and not any(find_score_columns(columns, kind) for kind in SCORE_KINDS):
        columns |= {score.get_column_names(default_kind)[0]: "" for score in SCORES}
    return table.drop(columns="Extra").assign(**columns)


def get_usable_mask(variants: Variants, labels: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that have a label and can be scored, and log the number of others."""
    is_usable = can_be_scored(variants.scores) & ~np.isnan(labels)
    if not is_usable.all():
        log.warning(
            "Left out %d of %d rows, which lack a label or scores.", (~is_usable).sum(), len(is_usable)
        )
    return np.asarray(is_usable)


def parse_variants(
    source: Any,
    db: ReleaseReader | None,
    *,
    expected_kind: str | None,
    stated_kind: str | None,
    with_genes: bool = True,
    warn: bool = True,
    symbol_cache: dict[str, str] | None = None,
) -> Variants:
    """Read a frame, or an array with the nine scores in the order of `SCORE_NAMES`."""
    if isinstance(source, Variants):
        return source
    if not isinstance(source, pd.DataFrame):
        if np.ndim(source) != 2 or np.shape(source)[1] != len(SCORE_NAMES):
            raise InputError(f"Give a data frame, or an array with nine columns: {', '.join(SCORE_NAMES)}.")
        source = pd.DataFrame(np.asarray(source, dtype=float), columns=SCORE_NAMES)
    source = expand_vep_extra(source)
    scores, kind = read_scores(source, expected_kind=expected_kind, stated_kind=stated_kind, warn=warn)
    column = find_column(source, *VARIANT_GENE_COLUMNS) if with_genes else None
    if column is None:
        return Variants(scores, kind, create_empty_genes(len(source)))
    return Variants(scores, kind, resolve_genes(source[column], db or ReleaseReader(), symbol_cache))


def create_empty_genes(count: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(count, int), [""])


def resolve_genes(
    column: pd.Series, db: ReleaseReader, cache: dict[str, str] | None = None
) -> pd.Categorical:
    """Return each field's approved symbol. `cache` holds the symbols of earlier fields, and is updated.

    Of several genes in a field, the first known one counts. An unknown name is kept.
    """
    cache = {} if cache is None else cache
    codes, distinct_fields = pd.factorize(column.astype(str).fillna(""))
    fields = distinct_fields.tolist()
    names_by_field = {field: _split_gene_names(field) for field in fields if field not in cache}
    resolutions = db.resolve_all(name for names in names_by_field.values() for name in names)
    for field, names in names_by_field.items():
        symbols = filter(None, (resolutions[name].gene for name in names))
        cache[field] = next(symbols, names[0].upper() if names else "")
    return pd.Categorical([cache[field] for field in fields])[codes]


def _split_gene_names(field: str) -> list[str]:
    names = (part.strip() for part in re.split(r"[;,&|]|\\x3b", field))
    return [name for name in names if name.lower() not in MISSING_VALUES]


def read_labels(table: pd.DataFrame, column: str | None = None) -> np.ndarray:
    """1 for pathogenic, 0 for neutral, and NaN for a variant with no label or an uncertain one."""
    return parse_labels(table[require_column(table, *([column] if column else LABEL_COLUMNS))])


def parse_labels(column: pd.Series) -> np.ndarray:
    """As `read_labels`, for the column itself."""
    text = column.astype(str).fillna("").str.strip().str.lower().str.replace("_", " ")
    if unknown := [label for label in text.unique() if label not in LABELS]:
        raise InputError(
            f"Labels are 1 and 0, or pathogenic and benign, not {format_truncated_list(unknown, 4)}."
        )
    return text.map(LABELS).to_numpy(dtype=float)


def split_sets(table: pd.DataFrame, training: str | None) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The training rows and the test sets, by the table's `set` column. Without one, every row is for training."""
    column = require_column(table, "set") if training else find_column(table, "set")
    if column is None:
        return table, {}
    names = table[column].astype(str).fillna("")
    training_names = [normalize_column_name(training)] if training else TRAINING_SETS
    is_training = names.isin(
        [name for name in names.unique() if normalize_column_name(name) in training_names]
    )
    if not is_training.any():
        if training or names.nunique() > 1:
            raise InputError(
                f"No set is named {training or 'train'}. Give `training_set`, one of: "
                f"{format_truncated_list(names.unique())}."
            )
        return table, {}
    tests = table[~is_training].groupby(names[~is_training], sort=False)
    return table[is_training], {str(name) or "unnamed": rows for name, rows in tests}
