"""`screen_cases`: screening every case of a sheet, in parallel."""

import functools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from digenic_db._io import (
    MISSING_VALUES,
    PathLike,
    check_outputs,
    describe_error,
    expand_path,
    find_column,
    get_cpu_count,
    open_workers,
    read_table,
    require_column,
    require_file,
    track_progress,
)
from digenic_db._query import ReleaseReader, record_provenance
from digenic_db._variants import Filters
from digenic_db.errors import InputError, import_optional
from digenic_db.screening.defaults import DEFAULT_PANEL_LEVEL, DEFAULT_TOP
from digenic_db.screening.pipeline import build_ranking_options, run_screen, wrap_in_list
from digenic_db.screening.results import TABLE_NAMES, Screening
from digenic_db.screening.settings import ScreenOptions, describe_options, format_command

log = logging.getLogger(__name__)

COLUMN_NAMES = {
    "case": ("case", "case id"),
    "file": ("file", "vcf", "path"),
    "hpo": ("hpo", "hpo terms", "phenotype"),
    "ped": ("ped", "pedigree"),
    "sample": ("sample", "sample id", "proband"),
    "sex": ("sex", "gender"),
}
REQUIRED_COLUMNS = ("case", "file", "hpo")
SHARED_FILES = ("panel", "known", "previous", "keep", "in_house")
PER_CASE_SETTINGS = ("variants", "pedigree", "samples", "sex", "build", "annotation", "frequency fields")
MIN_CASES_PER_PROCESS = 3  # Starting a process takes about as long as screening two cases.


@dataclass(frozen=True)
class Case:
    """One row of the sheet. Its paths are absolute."""

    name: str
    file: Path | None
    hpo: PathLike | None
    ped: Path | None
    sample: str | None
    sex: str | None


@record_provenance
def screen_cases(
    db: ReleaseReader,
    cases: PathLike | pd.DataFrame,
    *,
    scheduler: str | None = None,
    threads: int | None = None,
    panel: PathLike | Iterable[str] | None = None,
    panel_level: str = DEFAULT_PANEL_LEVEL,
    panel_both: bool = False,
    anchor: str | None = None,
    known: PathLike | pd.DataFrame | None = None,
    previous: PathLike | pd.DataFrame | None = None,
    filters: Filters | None = None,
    keep: PathLike | None = None,
    in_house: PathLike | None = None,
    build: str | None = None,
    fasta: PathLike | None = None,
    top: int | None = DEFAULT_TOP,
    min_score: float = 0.0,
    drop_against: bool = False,
    why: Sequence[str] = (),
) -> Screening:
    """Screen each case of a sheet. A case that fails is recorded in `failures`, and does not stop the others.

    Parameters
    ----------
    cases
        A table with the columns case, file and hpo, and optionally ped, sample and sex. A relative path is
        looked for beside the sheet, and then in the working directory.
    scheduler
        The address of a dask scheduler, whose workers must see the same files, release and reference data.
    threads
        The number of cases to screen at once on this machine; by default, one for each core.

    The other parameters are those of `screen`, and apply to every case.
    """
    if threads is not None and threads < 1:
        raise InputError(f"`threads` must be 1 or more, got {threads}.")
    options = ScreenOptions(
        panel=panel,
        panel_level=panel_level,
        panel_both=panel_both,
        anchor=anchor,
        known=known,
        previous=previous,
        filters=filters or Filters(),
        keep=keep,
        in_house=in_house,
        build=build,
        fasta=fasta and expand_path(fasta).absolute(),
        top=top,
        min_score=min_score,
        drop_against=drop_against,
        why=wrap_in_list(why),
    )
    sheet = read_cases(cases)
    shared_options = _resolve_shared_files(options)
    build_ranking_options(db, shared_options)  # A bad panel or anchor would fail every case.
    results: dict[str, Screening] = {}
    failures: dict[str, str] = {}
    outcomes = _run_cases(db, shared_options, sheet, scheduler, threads)
    with track_progress("Screening cases", len(sheet)) as advance:
        for case, outcome in zip(sheet, outcomes, strict=True):
            if isinstance(outcome, str):
                failures[case.name] = outcome
                log.error("Case %s failed: %s", case.name, outcome)
            else:
                results[case.name] = outcome
                for warning in outcome.warnings:
                    log.warning("Case %s: %s", case.name, warning)
            advance()
    if not results:
        raise InputError(
            f"All {len(sheet):,} cases failed. The first, {sheet[0].name}: {failures[sheet[0].name]}"
        )
    sheet_name = "(given in Python)" if isinstance(cases, pd.DataFrame) else str(cases)
    settings = describe_options(db, options) | {"command": format_command(db, options, "--cases", sheet_name)}
    return _merge_results(results, settings, failures)


def read_cases(source: PathLike | pd.DataFrame) -> list[Case]:
    """Read the sheet. Raise `InputError` if a case has no name, or the same name as another."""
    table = read_table(source, expect=list(COLUMN_NAMES))
    directory = Path() if isinstance(source, pd.DataFrame) else expand_path(source).parent
    columns = {
        key: (require_column if key in REQUIRED_COLUMNS else find_column)(table, *names)
        for key, names in COLUMN_NAMES.items()
    }
    cases: dict[str, Case] = {}
    for row_number, record in enumerate(table.astype(str).fillna("").to_dict("records"), start=1):
        name = record[columns["case"]].strip()
        if not name or name in cases:
            problem = f"repeats the case {name!r}" if name else "has no case"
            raise InputError(
                f"Data row {row_number} of the sheet of cases {problem}. Give each row its own name."
            )
        values = {key: _parse_field(record.get(column, "")) for key, column in columns.items()}
        hpo_path = _find_path(values["hpo"], directory)
        cases[name] = Case(
            name=name,
            file=_find_path(values["file"], directory),
            hpo=hpo_path if hpo_path and os.path.exists(hpo_path) else values["hpo"],  # noqa: PTH110
            ped=_find_path(values["ped"], directory),
            sample=values["sample"],
            sex=None if re.fullmatch(r"0|u|unknown", values["sex"] or "", re.IGNORECASE) else values["sex"],
        )
    if not cases:
        raise InputError("The sheet of cases has no rows.")
    return list(cases.values())


def check_case_outputs(cases: PathLike, outputs: Iterable[PathLike | None]) -> None:
    """Raise `InputError` if one of `outputs` is a file that the sheet names."""
    sources = [source for case in read_cases(cases) for source in (case.file, case.hpo, case.ped)]
    check_outputs(outputs, [source for source in sources if isinstance(source, Path)])


def _parse_field(text: str) -> str | None:
    return None if text.strip().lower() in MISSING_VALUES else text.strip()


def _find_path(text: str | None, directory: Path) -> Path | None:
    if text is None:
        return None
    candidates = [(directory / expand_path(text)).absolute(), expand_path(text).absolute()]
    return next(filter(os.path.exists, candidates), candidates[0])


def _resolve_shared_files(options: ScreenOptions) -> ScreenOptions:
    """Make the paths absolute, so that a worker with another working directory finds them."""
    sources = {name: getattr(options, name) for name in SHARED_FILES}
    paths = {
        name: require_file(source).absolute()
        for name, source in sources.items()
        if isinstance(source, str | os.PathLike)
    }
    return replace(options, **paths)  # type: ignore[arg-type]


def _run_cases(
    db: ReleaseReader, options: ScreenOptions, sheet: list[Case], scheduler: str | None, threads: int | None
) -> Iterator[Screening | str]:
    """Yield each case's result or error message, in order."""
    process_count = min(threads or get_cpu_count(), len(sheet) // MIN_CASES_PER_PROCESS)
    task = (db.release.path, options)
    if scheduler:
        with open_workers(scheduler=scheduler) as workers:
            for _, outcome in workers.map(_screen_case_remotely, task, [(case,) for case in sheet]):
                yield outcome
    elif process_count > 1:
        # Unlike the standard library's processes, joblib's do not import the caller's main module.
        joblib = import_optional("joblib", extra="screen")
        parallel = joblib.Parallel(process_count, return_as="generator", batch_size=1)
        yield from parallel(joblib.delayed(_screen_case_remotely)(task, case) for case in sheet)
    else:
        yield from (_screen_case(db, options, case) for case in sheet)


def _screen_case_remotely(task: tuple[Path, ScreenOptions], case: Case) -> Screening | str:
    release_path, options = task
    return _screen_case(_open_release(release_path), options, case)


@functools.lru_cache(1)
def _open_release(path: Path) -> ReleaseReader:
    return ReleaseReader(path)


def _screen_case(db: ReleaseReader, options: ScreenOptions, case: Case) -> Screening | str:
    """Return the case's result, or the message of its error."""
    if case.file is None:
        return "its file field is empty."
    options = replace(
        options,
        variants=case.file,
        ped=case.ped,
        samples=[case.sample] if case.sample else [],
        sex=case.sex,
        hpo=[case.hpo] if case.hpo else None,
    )
    try:
        return run_screen(db, options, case_name=case.name)
    except Exception as error:
        return describe_error(error) or f"unexpected error: {error!r}"


def _merge_results(
    results: dict[str, Screening], settings: dict[str, str], failures: dict[str, str]
) -> Screening:
    tables = {}
    for table_name in TABLE_NAMES:
        frames = {case: getattr(result, table_name) for case, result in results.items()}
        tables[table_name] = pd.concat(frames, names=["case"]).reset_index("case").reset_index(drop=True)
    for case, result in results.items():
        for name, value in result.settings.items():
            if name in PER_CASE_SETTINGS or name.endswith("HPO terms"):
                settings[f"{case}: {name}"] = value
            else:
                settings.setdefault(name, value)
    warnings = [f"Case {case}: {warning}" for case, result in results.items() for warning in result.warnings]
    return Screening(**tables, settings=settings, warnings=warnings, failures=failures)
