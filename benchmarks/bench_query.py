"""Queries. No peer's reader can be run here, so the baseline is an empty command: a typer program that
only imports DuckDB. Each target is a number of such start-ups.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import digenic_db
from benchmarks.harness import Case

EMPTY_COMMAND = "import typer, duckdb\ndef main(gene: str): pass\ntyper.run(main)"
EMPTY_COMMAND_LINE = (sys.executable, "-c", EMPTY_COMMAND, "GJB2")
GENES = {"small": 15, "usual": 1000, "large": 3162}  # Ten times the pairs.
ROWS = {"small": 20, "usual": 1_000_000, "large": 10_000_000}
THRESHOLDS = {"small": 0.999, "usual": 0.5, "large": 0.1}


def build_case(name: str, arguments: list[str], api: str, max_start_ups: float) -> Case:
    return Case(
        name, arguments, api, peer=EMPTY_COMMAND_LINE, peer_name="empty command", target=1 / max_start_ups
    )


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    db, rng = digenic_db.open(), np.random.default_rng()
    symbols = db.genes["symbol"].to_numpy()
    (work / "genes.txt").write_text("\n".join(rng.choice(symbols, GENES[size], replace=False)))
    pairs = pd.DataFrame({column: rng.choice(symbols, ROWS[size]) for column in ("gene_a", "gene_b")})
    digenic_db.write(pairs, work / "pairs.tsv")
    gene_a, gene_b = rng.choice(symbols, 2, replace=False)
    predicate = f"score >= {THRESHOLDS[size]}"

    if size == "usual":
        yield build_case("pair", ["pair", gene_a, gene_b], f"db.score({gene_a!r}, {gene_b!r})", 1.75)
        warm_setup = "db = digenic_db.open(); db.score('A2M', 'TTN')"
        yield Case("db.score, warm", api=f"db.score({gene_a!r}, {gene_b!r})", setup=warm_setup)
        yield build_case("partners", ["partners", gene_a], f"db.partners({gene_a!r})", 2.25)
        yield Case("explain", ["explain", "BBS1", "BBS2"], "db.explain('BBS1', 'BBS2')")
        yield Case("info", ["info"], "db.info()")
        copy = "from digenic_db._storage import copy_examples"
        yield Case("examples", ["examples", "copies"], "copy_examples('copies')", copy)
        yield Case("--help", ["--help"])
    yield Case(f"genes, {GENES[size]:,}", ["genes", "genes.txt"], "db.resolve_list('genes.txt')")
    among = ["query", "--among", "genes.txt", "-o", "out.tsv"]
    yield build_case(f"query among {GENES[size]:,} genes", among, "db.query(among='genes.txt')", 5)
    yield build_case(
        f"query {predicate}", ["query", predicate, "-o", "out.tsv"], f"db.query({predicate!r})", 7.5
    )
    annotate = ["annotate", "pairs.tsv", "-o", "out.tsv"]
    yield build_case(f"annotate {ROWS[size]:,} rows", annotate, "db.annotate('pairs.tsv')", 15)
