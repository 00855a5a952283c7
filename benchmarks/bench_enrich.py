"""Gene set enrichment, beside a plain permutation test in SciPy that matches on nothing."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import digenic_db
from benchmarks.harness import Case

SET_COUNTS = {"small": 2, "usual": 50, "large": 500}
PEER_SCRIPT = """
import digenic_db, numpy as np
db, rng = digenic_db.open(), np.random.default_rng(0)
scores = db.build_adjacency_matrix()
for line in open("sets.gmt"):
    ids = db.get_gene_ids(line.split()[1:])
    samples = [ids, *(rng.choice(scores.shape[0], len(ids), replace=False) for _ in range(999))]
    sums = np.array([scores[sample][:, sample].sum() for sample in samples])
    print((sums >= sums[0]).mean())
"""


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    symbols = digenic_db.open().genes["symbol"].to_numpy()
    sets = [rng.choice(symbols, rng.integers(10, 200), replace=False) for _ in range(SET_COUNTS[size])]
    lines = [f"set{index}\t\t" + "\t".join(genes) + "\n" for index, genes in enumerate(sets)]
    (work / "sets.gmt").write_text("".join(lines))
    yield Case(
        f"enrich, {len(sets)} sets",
        ["enrich", "sets.gmt"],
        "enrich(db, 'sets.gmt')",
        setup="import pandas; db = digenic_db.open(); from digenic_db.enrichment import enrich",
        peer=[sys.executable, "-c", PEER_SCRIPT] if size != "large" else (),
        peer_name="SciPy, unmatched",
        target=2,
    )
