"""Expression features, training, prediction and evaluation, on synthetic data.

The peer of `features` is a loop over SciPy and scikit-learn. It would take an hour over every pair, so it
gets one pair in a hundred: a ratio of 1 means that the command is 100 times faster.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import digenic_db
from benchmarks.harness import Case
from tests.expression import synthetic_data

DIFFERENTIAL_GENE_COUNTS = {"small": 120, "usual": 2500, "large": 8000}
GENE_COUNTS = {"small": 120, "usual": 2000, "large": 18_000}
PAIR_COUNTS = {"small": 1000, "usual": 1_000_000, "large": 10_000_000}
POSITIVE_COUNTS = {"small": 200, "usual": 600, "large": 20_000}
DATA = ("matrix.tsv", "--samples", "samples.tsv")
SETUP = "from digenic_db import expression as e"
READ = "data = e.read_expression('matrix.tsv', 'samples.tsv')"
LABEL = f"{READ}; labels = e.label_pairs(data, edges='edges.tsv')"

LOOP_SCRIPT = f"""
import sys, pandas
from scipy.stats import zscore
sys.path.append({str(Path(__file__).resolve().parents[1])!r})
from tests.expression.reference import compute_pair_features
matrix = pandas.read_csv("matrix.tsv", sep="\\t", index_col=0)
is_case = pandas.read_csv("samples.tsv", sep="\\t")["condition"].eq("disease").to_numpy()
genes = {{gene: (row[~is_case], row[is_case]) for gene, row in zip(matrix.index, zscore(matrix.to_numpy()))}}
equal = {{gene: (control, case[: len(control)]) for gene, (control, case) in genes.items()}}
for a, b in pandas.read_csv("pairs.tsv", sep="\\t").to_numpy()[::100]:
    compute_pair_features(genes[a], genes[b], equal[a], equal[b])
"""
# The same permutation test of pairs, on whole correlation matrices.
DIFFERENTIAL_SCRIPT = """
import numpy as np, pandas
from scipy import stats
values = stats.zscore(pandas.read_csv("wide.tsv", sep="\\t", index_col=0).to_numpy())
is_case = pandas.read_csv("wide_samples.tsv", sep="\\t")["condition"].eq("disease").to_numpy()
for mask in (is_case, ~is_case):
    values[:, mask] = stats.norm.ppf((stats.rankdata(values[:, mask], axis=1) - 0.5) / mask.sum())
upper, rng = np.triu_indices(len(values), 1), np.random.default_rng(0)
def count_differences(labels):
    z = [np.arctanh(np.corrcoef(values[:, mask])[upper]) for mask in (labels, ~labels)]
    return np.histogram(abs(z[0] - z[1]), 16384, (0, 4))[0]
print(sum(count_differences(rng.permutation(is_case)) for _ in range(39)) / 39 - count_differences(is_case))
"""


def create_differential_case(work: Path, size: str) -> Case:
    gene_count = DIFFERENTIAL_GENE_COUNTS[size]
    matrix, sheet = synthetic_data.create_study(
        digenic_db.open().genes["symbol"][:gene_count].tolist(), 33, 95
    )
    digenic_db.write(matrix.reset_index(), work / "wide.tsv")
    digenic_db.write(sheet, work / "wide_samples.tsv")
    return Case(
        f"expression differential, all pairs of {gene_count:,} genes, 39 permutations",
        ("expression", "differential", "wide.tsv", "--samples", "wide_samples.tsv", "--permutations", 39),
        "e.compare_coexpression(e.read_expression('wide.tsv', 'wide_samples.tsv'), permutations=39)",
        SETUP,
        peer=(sys.executable, "-c", DIFFERENTIAL_SCRIPT),
        peer_name="plain NumPy",
        target=2,
    )


def iter_cases(work: Path, size: str) -> Iterator[Case]:
    yield create_differential_case(work, size)
    genes = digenic_db.open().genes["symbol"][: GENE_COUNTS[size]]
    samples = (30, 24) if size == "small" else (440, 260)
    matrix, sheet = synthetic_data.create_study(genes.tolist(), *samples)
    first_rows, offsets = np.random.default_rng(0).integers([0, 1], len(genes), (PAIR_COUNTS[size], 2)).T
    pairs = pd.DataFrame(
        {
            "gene_a": genes.array.take(first_rows),
            "gene_b": genes.array.take((first_rows + offsets) % len(genes)),
        }
    )
    digenic_db.write(matrix.reset_index(), work / "matrix.tsv")
    digenic_db.write(sheet, work / "samples.tsv")
    digenic_db.write(pairs, work / "pairs.tsv")
    edges = synthetic_data.list_edges(genes.tolist()).sample(POSITIVE_COUNTS[size], random_state=0)
    digenic_db.write(edges, work / "edges.tsv")
    shape = f"{GENE_COUNTS[size]:,} genes, {sum(samples)} samples"
    yield Case(
        f"expression features, {PAIR_COUNTS[size]:,} pairs, {shape}",
        ("expression", "features", *DATA, "--pairs", "pairs.tsv", "-o", "out.parquet"),
        f"{READ}; e.features(data, 'pairs.tsv')",
        SETUP,
        peer=(sys.executable, "-c", LOOP_SCRIPT) if size == "usual" else (),
        peer_name="a per-pair loop on 1% of the pairs",
    )
    yield Case(
        f"expression train, {2 * len(edges):,} pairs",
        ("expression", "train", *DATA, "--edges", "edges.tsv", "-o", "model"),
        f"{LABEL}; e.train(data, labels)",
        SETUP,
    )
    yield Case(
        f"expression predict, {PAIR_COUNTS[size]:,} pairs",
        ("expression", "predict", *DATA, "--model", "model", "--pairs", "pairs.tsv", "-o", "out.tsv"),
        f"{READ}; e.predict(data, 'model', 'pairs.tsv')",
        SETUP,
    )
    yield Case(
        f"expression evaluate, 3 folds of 20 trees, {2 * len(edges):,} pairs",
        ("expression", "evaluate", *DATA, "--edges", "edges.tsv", "--folds", 3, "--trees", 20),
        f"{LABEL}; e.evaluate(data, labels, folds=3, trees=20)",
        SETUP,
    )
