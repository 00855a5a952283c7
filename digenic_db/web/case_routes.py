"""The pages for uploading and reviewing a case."""

import time
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response, UploadFile
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from digenic_db import screening
from digenic_db._io import write, write_workbook
from digenic_db.screening import ReviewMark, Screening
from digenic_db.web.access import MAX_UPLOAD_BYTES
from digenic_db.web.cases import Case, CaseSettings
from digenic_db.web.responses import TableFormat, render_template, send_file
from digenic_db.web.search import Completion

router = APIRouter()

MAX_NOTE_LENGTH = 10_000


class CaseUpload(CaseSettings):
    variants: UploadFile
    pedigree: UploadFile | None = None


class MarkUpdate(BaseModel):
    candidate: str
    starred: bool
    note: str = Field(max_length=MAX_NOTE_LENGTH)


def _get_case(request: Request, identifier: str) -> Case:
    if case := request.app.state.cases.cases.get(identifier):
        return case
    raise HTTPException(404, "This case is closed. Cases are kept only while the explorer runs.")


CaseDependency = Annotated[Case, Depends(_get_case)]


def _get_result(case: CaseDependency) -> Screening:
    if case.state != "done" or case.result is None:
        raise HTTPException(409, "This case has no result yet.")
    return case.result


ResultDependency = Annotated[Screening, Depends(_get_result)]


@router.get("/hpo-completions")
def complete_phenotype(q: str = "") -> list[Completion]:
    terms = screening.search_hpo_terms(q)
    return [Completion(term, name, term) for term, name in zip(terms["id"], terms["name"], strict=True)]


@router.get("/cases")
def show_upload_form(request: Request) -> Response:
    cases = list(request.app.state.cases.cases.values())
    return render_template(
        request, "cases.html", cases=cases, settings=CaseSettings(), max_bytes=MAX_UPLOAD_BYTES
    )


@router.post("/cases")
def create_case(request: Request, upload: Annotated[CaseUpload, Form()]) -> Response:
    settings = CaseSettings(**upload.model_dump(exclude={"variants", "pedigree"}))
    pedigree = (
        (upload.pedigree.filename, upload.pedigree.file)
        if upload.pedigree and upload.pedigree.filename
        else None
    )
    case = request.app.state.cases.add_case(
        (upload.variants.filename or "", upload.variants.file), pedigree, settings
    )
    return RedirectResponse(f"/cases/{case.identifier}", 303)


@router.get("/cases/{identifier}")
def show_case(request: Request, case: CaseDependency) -> Response:
    state, result = case.state, case.result
    return render_template(
        request,
        "case.html",
        case=case,
        state=state,
        settings=case.settings,
        term_names={term: _get_term_name(term) for term in case.settings.hpo},
        case_view=screening.render_case_view(result, case.marks) if state == "done" and result else None,
    )


@router.get("/cases/{identifier}/status")
def get_status(case: CaseDependency) -> dict[str, str | float]:
    return {"state": case.state, "seconds": time.monotonic() - case.start_time}


@router.post("/cases/{identifier}/settings")
def update_settings(
    request: Request, case: CaseDependency, settings: Annotated[CaseSettings, Form()]
) -> Response:
    request.app.state.cases.submit_case(case, settings)
    return RedirectResponse(f"/cases/{case.identifier}", 303)


@router.put("/cases/{identifier}/marks", status_code=204)
def update_mark(case: CaseDependency, update: MarkUpdate) -> None:
    if update.starred or update.note:
        case.marks[update.candidate] = ReviewMark(update.starred, update.note)
    else:
        case.marks.pop(update.candidate, None)


@router.post("/cases/{identifier}/close")
def close_case(request: Request, case: CaseDependency) -> Response:
    request.app.state.cases.delete_case(case)
    return RedirectResponse("/cases", 303)


@router.get("/cases/{identifier}/report.html")
def download_report(case: CaseDependency, result: ResultDependency) -> Response:
    return send_file("report.html", lambda path: screening.write_report(result, path, case.marks))


@router.get("/cases/{identifier}/workbook.xlsx")
def download_workbook(result: ResultDependency) -> Response:
    return send_file("screening.xlsx", lambda path: write_workbook(result.get_sheets(), path))


@router.get("/cases/{identifier}/{table}.{format}")
def download_table(
    result: ResultDependency, table: Literal["verdicts", "genes", "pairs", "variants"], format: TableFormat
) -> Response:
    return send_file(f"{table}.{format}", lambda path: write(getattr(result, table), path))


def _get_term_name(term: str) -> str:
    """The name of an HPO id, which may follow "no "."""
    prefix = "no " if term.startswith("no ") else ""
    names = screening.search_hpo_terms(term.removeprefix(prefix), 1)["name"]
    return prefix + names.iloc[0] if len(names) else term
