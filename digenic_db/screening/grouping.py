"""Showing a gene that is in many of the top pairs once, with its partners."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from digenic_db.screening.results import NOT_CHECKED

MIN_HUB_PAIRS = 4
MAX_NAMED_PARTNERS = 5
TERMINAL_COLUMNS = ["case", "sample", "rank", "gene_a", "gene_b", "score", "p_value", "segregation"]


@dataclass
class PairGroup:
    """A pair, with the lower-ranking pairs of its gene `hub`. Each pair is a row of `Screening.pairs`."""

    pair: dict[str, Any]
    hub: str = ""
    other_pairs: list[dict[str, Any]] = field(default_factory=list)

    @property
    def partners(self) -> list[str]:
        return [pair["gene_b" if pair["gene_a"] == self.hub else "gene_a"] for pair in self.other_pairs]


def is_published(pair: dict[str, Any]) -> bool:
    return pair["known"] not in (None, "", NOT_CHECKED)


def group_pairs(pairs: list[dict[str, Any]]) -> list[PairGroup]:
    """Fold one sample's pairs under the best pair of each gene that is in `MIN_HUB_PAIRS` or more of them.

    A published pair always has its own group, and so does the first pair that the family speaks against.
    """
    pair_counts = Counter(pair[column] for pair in pairs for column in ("gene_a", "gene_b"))
    groups: list[PairGroup] = []
    group_by_hub: dict[tuple[str, bool], PairGroup] = {}
    for pair in pairs:
        hub = max(pair["gene_a"], pair["gene_b"], key=pair_counts.__getitem__)
        key = (hub, pair["segregation"] == "against")
        if key in group_by_hub and not is_published(pair):
            group_by_hub[key].other_pairs.append(pair)
            continue
        groups.append(PairGroup(pair, hub))
        if pair_counts[hub] >= MIN_HUB_PAIRS:
            group_by_hub.setdefault(key, groups[-1])
    return groups


def build_terminal_table(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the main columns of `pairs`, grouped, with one column of notes."""
    columns = [column for column in TERMINAL_COLUMNS if column in pairs]
    rows = []
    for _, sample_pairs in pairs.groupby(columns[: columns.index("rank")], sort=False):
        for group in group_pairs(sample_pairs.to_dict("records")):
            rows.append([*(group.pair[column] for column in columns), _format_notes(group)])
    return pd.DataFrame(rows, columns=[*columns, "notes"])


def _format_notes(group: PairGroup) -> str:
    pair, partners = group.pair, group.partners
    more = f" and {len(partners) - MAX_NAMED_PARTNERS} more" if len(partners) > MAX_NAMED_PARTNERS else ""
    notes = [
        pair.get("change"),
        is_published(pair) and "published",
        pair["neighbours"] and "neighbours",
        pair["flags"],
        partners and f"{group.hub} also with {', '.join(partners[:MAX_NAMED_PARTNERS])}{more}",
    ]
    return "; ".join(str(note) for note in notes if note)
