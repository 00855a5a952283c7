"""Networks, exports and releases."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

import digenic_db
from benchmarks.harness import Case

GENE_COUNTS = {"small": 20, "usual": 1000, "large": 10_000}
GRAPH_THRESHOLDS = {"small": 0.99, "usual": 0.5, "large": 0.1}
NETWORKX = """
import digenic_db, networkx as nx
pairs = digenic_db.open().query("score >= {}")
nx.write_graphml(nx.from_pandas_edgelist(pairs, "gene_a", "gene_b", "score"), "peer.graphml")
"""


def write_genes(path: Path, count: int) -> None:
    symbols = digenic_db.open().genes["symbol"].to_numpy()
    path.write_text("\n".join(np.random.default_rng(0).choice(symbols, count, replace=False)))


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    write_genes(work / "genes.txt", GENE_COUNTS[size])
    threshold = GRAPH_THRESHOLDS[size]
    setup = "db = digenic_db.open(); import pandas; from digenic_db import releases; from digenic_db.network import *"
    yield Case(
        f"network, whole graph from {threshold} as GraphML",
        ["network", "--threshold", threshold, "-o", "all.graphml"],
        f"write_network(build_network(db, threshold={threshold}), 'all.graphml')",
        setup,
        peer=[sys.executable, "-c", NETWORKX.format(threshold)] if size != "large" else (),
        peer_name="networkx, without communities",
        target=2,
    )
    for suffix in ("html", "png"):
        api = f"write_network(build_network(db, 'genes.txt'), 'n.{suffix}')"
        yield Case(f"network, {suffix}", ["network", "genes.txt", "-o", f"n.{suffix}"], api, setup)
    for suffix in ("parquet", "duckdb", "sqlite"):
        arguments = ["export", f"score >= {threshold}", "-o", f"e.{suffix}"]
        yield Case(f"export, {suffix}", arguments, f"db.export('e.{suffix}', 'score >= {threshold}')")
    if size == "usual":  # A release comes in one size.
        with patch.dict(os.environ, DIGENIC_DB_HOME=str(work / "home")):
            yield from iter_release_cases(setup)


def iter_release_cases(setup: str) -> Iterator[Case]:
    yield Case(
        "export, DIEP's format",
        ["export", "--format", "diep", "-o", "all"],
        "db.export('all', format='diep')",
    )
    yield Case("release pack", ["release", "pack", "-o", "r.tar"], "releases.pack('r.tar')", setup)
    absent = "from digenic_db import releases as r\nif 'x' in r.list_releases().name.values: r.remove('x')"
    present = "from digenic_db import releases as r; r.install('r.tar', name='x')"
    for arguments, api, before in (
        (["import", "all", "--name", "x"], "import_diep('all', name='x')", absent),
        (["install", "r.tar", "--name", "x"], "install('r.tar', name='x')", absent),
        (["diff", "bundled", "x"], "diff('bundled', 'x')", ""),
        (["verify"], "verify()", ""),
        (["list"], "list_releases()", ""),
        (["use", "bundled"], "use('bundled')", ""),
        (["remove", "x"], "remove('x')", present),
    ):
        yield Case(f"release {arguments[0]}", ["release", *arguments], f"releases.{api}", setup, before)
