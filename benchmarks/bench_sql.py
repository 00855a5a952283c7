"""The cookbook's recipes, beside an expert's script that joins integer ids to the release's Parquet file."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import digenic_db
from benchmarks.harness import COMMAND, Case

GENES_PER_SAMPLE = 300
SAMPLE_COUNTS = {"small": 10, "usual": 1000, "large": 10_000}
PAIR_COUNTS = {"small": 2, "usual": 1_000_000, "large": 10_000_000}
BASELINE = """
import sys, duckdb
release, table = sys.argv[1:]
duckdb.execute(f'''
    CREATE TABLE genes AS SELECT symbol, gene_id FROM '{release}/genes.parquet';
    CREATE TABLE v AS SELECT sample, gene_id FROM '{table}' JOIN genes ON symbol = gene;
    COPY (
        SELECT a.sample, id_a, id_b, score FROM v AS a
        JOIN '{release}/scores/high.parquet' ON id_a = a.gene_id
        JOIN v AS b ON b.sample = a.sample AND b.gene_id = id_b
        WHERE score >= 0.9
    ) TO 'baseline.tsv' ''')
"""
FIND_PAIRS = "FROM find_gene_pairs(v, min_score := 0.9)"
SELF_JOIN = """
    SELECT a.sample, p.gene, p.partner, p.score FROM v AS a
    JOIN partners AS p ON p.gene = resolve_gene(a.gene)
    JOIN v AS b ON p.partner = resolve_gene(b.gene) AND b.sample = a.sample
    WHERE p.score >= 0.9 AND p.gene < p.partner ORDER BY p.score DESC"""
BEST_PARTNER = """
    SELECT sample, arg_max(partner, score) AS partner, max(score) AS score
    FROM v JOIN partners AS p ON p.partner = resolve_gene(v.gene) WHERE p.gene = 'GJB2' GROUP BY sample"""
CASES_AND_CONTROLS = """
    SELECT gene_a, gene_b, score, count_if(status = 'case') AS cases, count_if(status = 'control') AS controls
    FROM find_gene_pairs(v, min_score := 0.9) JOIN s USING (sample) GROUP BY ALL ORDER BY cases DESC"""
PER_SAMPLE_FILES = (
    f"WITH v AS (SELECT parse_filename(filename, true) AS sample, gene FROM files) {FIND_PAIRS}"
)
OWN_CONNECTION = (
    "import duckdb; db = digenic_db.open(); c = duckdb.connect(); c.read_csv('v.tsv').create('v')"
)


def write_cohort(directory: Path, name: str, sample_count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    symbols = digenic_db.open().genes["symbol"].array
    samples = pd.array([f"S{index}" for index in range(sample_count)], dtype=str)
    gene_ids = np.concatenate([rng.choice(len(symbols), GENES_PER_SAMPLE, replace=False) for _ in samples])
    cohort = pd.DataFrame({"sample": samples.repeat(GENES_PER_SAMPLE), "gene": symbols.take(gene_ids)})
    digenic_db.write(cohort, directory / name)
    return cohort


def write_pairs(path: Path, pair_count: int) -> None:
    rng = np.random.default_rng(1)
    symbols = digenic_db.open().genes["symbol"].array
    columns = {
        name: symbols.take(rng.integers(len(symbols), size=pair_count)) for name in ("gene_a", "gene_b")
    }
    digenic_db.write(pd.DataFrame(columns), path)


def build_sql_case(name: str, statement: str, tables: dict[str, str], **comparison: object) -> Case:
    options = [word for table, source in tables.items() for word in ("--table", f"{table}={source}")]
    api = f"db.sql({statement!r}, **{tables!r})"
    return Case(name, ["sql", statement, *options, "-o", "out.tsv"], api, **comparison)  # type: ignore[arg-type]


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    sample_count = SAMPLE_COUNTS[size]
    cohort = write_cohort(work, "v.tsv", sample_count)
    samples = cohort["sample"].unique()
    digenic_db.write(
        pd.DataFrame({"sample": samples, "status": np.resize(["case", "control"], len(samples))}),
        work / "s.tsv",
    )
    (work / "files").mkdir()
    for sample, rows in cohort.groupby("sample"):
        (work / "files" / f"{sample}.tsv").write_text("\n".join(["gene", *rows["gene"]]))

    def compare_with_baseline(table: str) -> dict[str, object]:
        return {
            "peer": [sys.executable, "-c", BASELINE, digenic_db.open().release.path, table],
            "peer_name": "expert's script",
        }

    label = f"{sample_count:,} samples"
    yield build_sql_case(
        f"find_gene_pairs, {label}", FIND_PAIRS, {"v": "v.tsv"}, **compare_with_baseline("v.tsv")
    )
    if size == "usual":
        write_cohort(work, "large.tsv", SAMPLE_COUNTS["large"])
        baseline = compare_with_baseline("large.tsv")
        yield build_sql_case(
            "find_gene_pairs, 10,000 samples", FIND_PAIRS, {"v": "large.tsv"}, target=1 / 1.5, **baseline
        )
    yield build_sql_case(
        f"self-join, {label}", SELF_JOIN, {"v": "v.tsv"}, target=1 / 4, **compare_with_baseline("v.tsv")
    )
    yield build_sql_case(f"best partner, {label}", BEST_PARTNER, {"v": "v.tsv"})
    yield build_sql_case(f"cases against controls, {label}", CASES_AND_CONTROLS, {"v": "v.tsv", "s": "s.tsv"})
    yield build_sql_case(f"per-sample files, {label}", PER_SAMPLE_FILES, {"files": "files"})
    yield Case(f"own connection, {label}", api=f"db.attach(c).sql({FIND_PAIRS!r}).df()", setup=OWN_CONNECTION)
    yield from iter_pair_table_cases(work, size)


def iter_pair_table_cases(work: Path, size: str) -> Iterator[Case]:
    for pair_count in dict.fromkeys([PAIR_COUNTS[size], *([3] if size == "usual" else [])]):
        path = f"pairs{pair_count}.tsv"
        write_pairs(work / path, pair_count)
        annotate = {"peer": [*COMMAND, "annotate", path, "-o", "out.tsv"], "peer_name": "annotate"}
        statement = "SELECT *, get_pair_score(gene_a, gene_b) FROM t"
        yield build_sql_case(
            f"get_pair_score, {pair_count:,} rows", statement, {"t": path}, target=0.9, **annotate
        )
        for join in ("JOIN", "LEFT JOIN") if pair_count < 100 else ():
            statement = f"SELECT t.*, score FROM t {join} partners ON gene = gene_a AND partner = gene_b"
            yield build_sql_case(
                f"{join} of {pair_count} pairs", statement, {"t": path}, target=1 / 3, **annotate
            )
