"""The facade: a release reader with the queries and analyses as methods."""

from __future__ import annotations

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from digenic_db import _query, _variants
from digenic_db._io import PathLike, get_format_suffix
from digenic_db._query import GeneList, ReleaseReader, Terms
from digenic_db._storage import HIGH_SCORE

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from digenic_db import releases, screening


class _LazyMethod:
    """A function whose first parameter is a `ReleaseReader`, imported and bound on first access."""

    def __init__(self, qualified_name: str) -> None:
        self.qualified_name = qualified_name

    def __get__(self, instance: object, owner: type) -> Any:
        return pkgutil.resolve_name(self.qualified_name).__get__(instance, owner)


class Database(ReleaseReader):
    """An open release. Get one with `digenic_db.open()`.

    A gene is a symbol in any case, a previous symbol, a unique alias, or an HGNC, Ensembl or Entrez id.
    A method whose name ends in `_rows` streams the result of the method without that suffix.
    It may be shared by threads, pickled, and used after a fork.
    """

    pair_rows = _query.pair_rows
    partners_rows = _query.partners_rows
    query_rows = _query.query_rows
    pair = _query.collect_into_frame(_query.pair_rows)
    partners = _query.collect_into_frame(_query.partners_rows)
    query = _query.collect_into_frame(_query.query_rows)

    # Each of these has the signature and docstring of its function. Importing them all would load pandas.
    if TYPE_CHECKING:
        annotate = _query.annotate_pairs
        attach = _query.attach_release
        explain = _query.explain_pair
        export = releases.export_pairs
        screen = screening.screen  # type: ignore[has-type]
        screen_cases = screening.screen_cases  # type: ignore[has-type]
        cohort = screening.cohort  # type: ignore[has-type]
        variants = _variants.annotate_variants
    else:
        annotate = _LazyMethod("digenic_db._query:annotate_pairs")
        attach = _LazyMethod("digenic_db._query:attach_release")
        explain = _LazyMethod("digenic_db._query:explain_pair")
        export = _LazyMethod("digenic_db.releases:export_pairs")
        screen = _LazyMethod("digenic_db.screening:screen")
        screen_cases = _LazyMethod("digenic_db.screening:screen_cases")
        cohort = _LazyMethod("digenic_db.screening:cohort")
        variants = _LazyMethod("digenic_db._variants:annotate_variants")

    def network(
        self,
        genes: GeneList | None = None,
        *,
        threshold: float = HIGH_SCORE,
        grow: int = 0,
        top: int = 10,
        disease: Terms = None,
        hpo: Terms = None,
        pathway: Terms = None,
    ) -> nx.Graph:
        """The graph of pairs from `threshold` among genes. See `digenic_db.network.build_network`."""
        from digenic_db.network import build_network

        network = build_network(
            self, genes, threshold=threshold, grow=grow, top=top, disease=disease, hpo=hpo, pathway=pathway
        )
        return network.to_networkx()

    def _read_other_format(self, path: Path) -> pd.DataFrame | None:
        # The VCF reader takes long to import, so only a file that could be one is shown to it.
        may_be_vcf = get_format_suffix(path) not in (".tsv", ".csv", ".xlsx")
        return self.variants(path, carriers=True) if may_be_vcf and _variants.is_vcf(path) else None


def open(release: PathLike | None = None) -> Database:
    """Open a release: the one named, or else that in DIGENIC_DB_RELEASE, or else the default."""
    return Database(release)
