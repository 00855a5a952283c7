"""Times commands and their API twins, with peak memory, beside a peer measured in the same run.

    python -m benchmarks.harness [AREA ...] [--all] [--size small|usual|large]

By default it runs, in about five minutes, the commands that have a target. --all runs every case at every
size, through the CLI and the API. Each `bench_AREA.py` defines `iter_cases(work: Path, size: str) -> Iterable[Case]`,
and writes its inputs under `work`. Targets are stated for the usual size; large is about ten times that.
"""

import argparse
import importlib
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

SIZES = ("small", "usual", "large")
COMMAND = (sys.executable, "-m", "digenic_db")
SHARED = Path(__file__).resolve().parents[2] / "shared"
MAX_REPEATS = 5
REPEAT_SECONDS = 1.5  # A fast case is repeated for this long, and the best run counts.

# Reports the time of the statement alone.
API_RUNNER = """
import sys, time, digenic_db
{setup}
started = time.perf_counter()
{statement}
print(time.perf_counter() - started, file=sys.stderr)
"""
# A child inherits its parent's peak memory, so a small process launches the one that is measured.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


@dataclass(frozen=True)
class Case:
    """One job, as a command, as an API call, and as a peer does it."""

    name: str
    arguments: Sequence[object] = ()  # Of digenic-db.
    api: str = ""  # Python statements, timed without `setup`.
    setup: str = "import pandas; db = digenic_db.open()"
    before: str = ""  # Python statements that restore the initial state before each run.
    peer: Sequence[object] = ()  # A whole command line.
    peer_name: str = ""
    target: float | None = None  # The minimum ratio of the peer's time to the command's.


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def time_command(
    command: Sequence[object], cwd: Path, *, self_timed: bool = False, before: str = ""
) -> Timing:
    """The best time of a command, and its peak memory."""
    timings: list[Timing] = []
    started = time.monotonic()
    while not timings or (len(timings) < MAX_REPEATS and time.monotonic() - started < REPEAT_SECONDS):
        if before:
            subprocess.run([sys.executable, "-c", before], cwd=cwd, check=True, capture_output=True)
        launcher = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
        process = subprocess.run(launcher, capture_output=True, text=True, cwd=cwd)
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{process.stderr[-2000:]}")
        seconds, max_rss = map(float, process.stdout.split())
        megabytes = max_rss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        timings.append(Timing(float(process.stderr.split()[-1]) if self_timed else seconds, megabytes))
    return min(timings, key=lambda timing: timing.seconds)


def run_case(case: Case, size: str, work: Path) -> bool:
    """Print a case's row, and return whether it met its target."""
    command_timing = api_timing = None
    if case.arguments:
        command_timing = time_command([*COMMAND, *case.arguments], work, before=case.before)
    if case.api:
        script = API_RUNNER.format(setup=case.setup, statement=case.api)
        api_timing = time_command([sys.executable, "-c", script], work, self_timed=True, before=case.before)
    peer_cell, ratio_cell, meets_target = "", "", True
    if case.peer and (timing := command_timing or api_timing):
        peer_timing = time_command(case.peer, work)
        ratio = peer_timing.seconds / timing.seconds
        peer_cell, ratio_cell = f"{case.peer_name}: {peer_timing}", f"{ratio:.3g}"
        if case.target is not None and size == "usual":
            meets_target = ratio >= case.target
            ratio_cell += f" (target {case.target:.3g}{'' if meets_target else ', MISSED'})"
    print(
        f"| {case.name} | {size} | {command_timing or ''} | {api_timing or ''} | {peer_cell} | {ratio_cell} |",
        flush=True,
    )
    return meets_target


def run_area(area: str, size: str, *, only_targets: bool) -> bool:
    """Run an area's cases at one size, and return whether all met their targets."""
    results = []
    with tempfile.TemporaryDirectory() as directory:
        for case in importlib.import_module(f"benchmarks.bench_{area}").iter_cases(Path(directory), size):
            if not only_targets:
                results.append(run_case(case, size, Path(directory)))
            elif case.peer and case.target is not None:
                results.append(
                    run_case(replace(case, api="") if case.arguments else case, size, Path(directory))
                )
    return all(results)


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    areas = [module.name.removeprefix("bench_") for module in modules if module.name.startswith("bench_")]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(areas))
    parser.add_argument("--all", action="store_true", help="every case, also through the API")
    parser.add_argument("--size", action="append", choices=SIZES)
    options = parser.parse_args()
    sizes = options.size or (SIZES if options.all else ["usual"])
    only_targets = not (options.all or options.size)
    print(f"{os.process_cpu_count()} cores\n")
    print("| Job | Size | Command | API | Peer | Peer's time / ours |\n" + "|---" * 6 + "|")
    results = [
        run_area(area, size, only_targets=only_targets) for area in options.areas or areas for size in sizes
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
