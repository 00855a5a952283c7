"""Over-representation of a gene list in gene sets."""

from collections.abc import Iterable, Mapping

import pandas as pd

from digenic_db._stats import adjust_benjamini_hochberg
from digenic_db.errors import InputError


def over_representation(
    genes: Iterable[str],
    gene_sets: Mapping[str, Iterable[str]],
    background: Iterable[str],
    *,
    min_size: int = 3,
) -> pd.DataFrame:
    """Test each set for more of `genes` than expected by chance. Rows are sorted by `p_value`.

    `background` is every gene that could have been listed_genes; the rest are ignored. Names are compared as they
    are. Columns: set, size, overlap, expected, fold, p_value (hypergeometric), q_value (Benjamini-Hochberg)
    and genes. Sets with fewer than `min_size` background genes are not tested.
    """
    from scipy import stats

    universe = set(background)
    if not universe:
        raise InputError("`background` holds no genes.")
    listed_genes = universe.intersection(genes)
    members = {name: universe.intersection(set_genes) for name, set_genes in gene_sets.items()}
    rows = [
        (name, len(set_genes), len(set_genes & listed_genes), ", ".join(sorted(set_genes & listed_genes)))
        for name, set_genes in members.items()
        if len(set_genes) >= min_size
    ]
    table = pd.DataFrame(rows, columns=["set", "size", "overlap", "genes"]).astype(
        {"size": int, "overlap": int}
    )
    table["expected"] = table["size"] * len(listed_genes) / len(universe)
    table["fold"] = table["overlap"] / table["expected"]
    table["p_value"] = stats.hypergeom.sf(
        table["overlap"] - 1, len(universe), table["size"], len(listed_genes)
    )
    table["q_value"] = adjust_benjamini_hochberg(table["p_value"].clip(0, 1).to_numpy())
    table["genes"] = table.pop("genes")
    return table.sort_values(["p_value", "set"], ignore_index=True)
