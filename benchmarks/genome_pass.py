"""Times an uncached build, and compares its genome-wide pass with DIEP's 26 forests on the same cores.

python -m benchmarks.genome_pass
"""

import re
import resource
import subprocess
import sys
import tempfile
import time

import pandas as pd
from digenic_db._builders.evaluation.reproduction import read_diep_vectors, rebuild_published_diep
from sklearn.utils.parallel import Parallel, delayed

from benchmarks.harness import COMMAND, SHARED
from digenic_db._io import get_cpu_count

MIN_RATIO, MAX_GIGABYTES = 100, 4
DIEP_DIRECTORY = SHARED / "benchmarks" / "diep"


def measure_diep_rate() -> float:
    """Return the pairs per second that one process predicts from precomputed features."""
    model = rebuild_published_diep(DIEP_DIRECTORY)
    table = pd.concat([read_diep_vectors(DIEP_DIRECTORY, ["ref_10000randomcom"])] * 5)
    start_time = time.perf_counter()
    model.predict(table)
    return len(table) / (time.perf_counter() - start_time)


def run_build() -> tuple[float, str]:
    """Return the duration of an uncached build in seconds, and its log."""
    with tempfile.TemporaryDirectory() as directory:
        options = [
            "--from",
            SHARED / "sources",
            "--cache",
            f"{directory}/cache",
            "--output",
            f"{directory}/release",
        ]
        start_time = time.perf_counter()
        result = subprocess.run(
            [*COMMAND, "release", "build", *map(str, options)], stderr=subprocess.PIPE, text=True, check=True
        )
        return time.perf_counter() - start_time, result.stderr


def main() -> None:
    if not DIEP_DIRECTORY.is_dir():
        print(f"Skipped the genome-wide pass: it needs {DIEP_DIRECTORY}.")
        return
    build_seconds, log = run_build()
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    [(pass_seconds, rate)] = re.findall(r"([\d.]+) s, ([\d,]+) pairs a second", log)
    core_count = get_cpu_count()
    diep_rate = sum(Parallel(core_count)(delayed(measure_diep_rate)() for _ in range(core_count)))
    ratio = int(rate.replace(",", "")) / diep_rate
    print(f"Whole build: {build_seconds:.0f} s, {gigabytes:.2f} GB (at most {MAX_GIGABYTES})")
    print(f"Genome-wide pass: {pass_seconds} s, {rate} pairs a second")
    print(f"DIEP's forests on {core_count} cores: {diep_rate:,.0f} pairs a second")
    print(f"Ratio: {ratio:.0f} (target {MIN_RATIO})")
    sys.exit(ratio < MIN_RATIO or gigabytes > MAX_GIGABYTES)


if __name__ == "__main__":
    main()
