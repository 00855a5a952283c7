"""The cases under review: their uploaded files, settings, results and marks. None outlives the server."""

import logging
import os
import queue
import secrets
import shutil
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import IO, Literal, Self

from pydantic import BaseModel

from digenic_db import screening
from digenic_db._io import describe_error, get_temporary_directory
from digenic_db.database import Database
from digenic_db.screening import Filters, ReviewMark, Screening

log = logging.getLogger(__name__)

MAX_FILE_NAME_LENGTH = 100


class CaseSettings(BaseModel):
    """The options of `screen` that the page offers. An empty text is an option that is not given."""

    hpo: list[str] = []
    samples: str = ""
    sex: Literal["", "male", "female"] = ""
    build: Literal["", "GRCh37", "GRCh38"] = ""
    max_af: float = Filters.max_af
    min_gq: float = Filters.min_gq
    min_depth: float = Filters.min_depth
    min_score: float = 0
    top: int = 100
    anchor: str = ""
    prefiltered: bool = False
    drop_against: bool = False


@dataclass
class Case:
    identifier: str
    directory: Path
    variants_path: Path
    pedigree_path: Path | None
    settings: CaseSettings
    state: Literal["waiting", "screening", "done", "failed"] = "waiting"
    start_time: float = 0.0
    result: Screening | None = None
    error: str = ""
    marks: dict[str, ReviewMark] = field(default_factory=dict)


class CaseStore:
    """Screens cases one at a time on a daemon thread, so that stopping the server never waits for one."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.cases: dict[str, Case] = {}
        self._directory = Path(tempfile.mkdtemp(dir=get_temporary_directory()))
        self._pending: queue.Queue[Case] = queue.Queue()

    def __enter__(self) -> Self:
        threading.Thread(target=self._screen_pending_cases, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._pending.shutdown(immediate=True)
        shutil.rmtree(self._directory, ignore_errors=True)

    def add_case(
        self, variants: tuple[str, IO[bytes]], pedigree: tuple[str, IO[bytes]] | None, settings: CaseSettings
    ) -> Case:
        """Save the uploads, each a file name and its content, and queue the case."""
        identifier = secrets.token_hex(6)
        directory = self._directory / identifier
        variants_path = _save_upload(directory / "variants", *variants)
        pedigree_path = _save_upload(directory / "pedigree", *pedigree) if pedigree else None
        self.cases[identifier] = Case(identifier, directory, variants_path, pedigree_path, settings)
        self.submit_case(self.cases[identifier], settings)
        return self.cases[identifier]

    def submit_case(self, case: Case, settings: CaseSettings) -> None:
        """Queue `case` to be screened with `settings`. Its marks are kept."""
        case.settings = settings
        case.state = "waiting"
        case.start_time = time.monotonic()
        self._pending.put(case)

    def delete_case(self, case: Case) -> None:
        del self.cases[case.identifier]
        shutil.rmtree(case.directory, ignore_errors=True)

    def _screen_pending_cases(self) -> None:
        try:
            while True:
                self._screen_case(self._pending.get())
        except queue.ShutDown:
            return

    def _screen_case(self, case: Case) -> None:
        settings = case.settings
        case.state = "screening"
        result, message = None, ""
        try:
            result = self._run_screen(case, settings)
        except Exception as error:
            if (description := describe_error(error)) is None:
                log.exception("Screening failed.")
            message = _hide_directories(description or f"Screening failed: {error!r}", case)
        if case.settings is settings:  # Otherwise newer settings are queued.
            case.result, case.error = result, message
            case.state = "failed" if message else "done"

    def _run_screen(self, case: Case, settings: CaseSettings) -> Screening:
        result = screening.screen(
            self.db,
            case.variants_path,
            ped=case.pedigree_path,
            samples=[name.strip() for name in settings.samples.split(",") if name.strip()],
            sex=settings.sex or None,
            hpo=settings.hpo or None,
            anchor=settings.anchor.strip() or None,
            filters=Filters(
                max_af=settings.max_af,
                min_gq=settings.min_gq,
                min_depth=settings.min_depth,
                prefiltered=settings.prefiltered,
            ),
            build=settings.build or None,
            top=settings.top,
            min_score=settings.min_score,
            drop_against=settings.drop_against,
        )
        result.settings.update(
            {name: _hide_directories(value, case) for name, value in result.settings.items()}
        )
        result.warnings[:] = [_hide_directories(warning, case) for warning in result.warnings]
        return result


def _save_upload(directory: Path, file_name: str, content: IO[bytes]) -> Path:
    """The file keeps its own name, whose suffix tells its format, but none of its directories."""
    base_name = PureWindowsPath(file_name.replace("\0", "")).name[-MAX_FILE_NAME_LENGTH:]
    path = directory / (base_name.lstrip(".") or "upload")
    directory.mkdir(parents=True)
    with path.open("wb") as stream:
        shutil.copyfileobj(content, stream)
    return path


def _hide_directories(text: str, case: Case) -> str:
    """Name an upload as the command would name the user's own file."""
    for path in filter(None, (case.variants_path, case.pedigree_path)):
        text = text.replace(f"{path.parent}{os.sep}", "")
    return text
