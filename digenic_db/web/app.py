"""Assembling the explorer."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from digenic_db import screening
from digenic_db._io import describe_error
from digenic_db.database import Database
from digenic_db.errors import DigenicError, GeneError
from digenic_db.web import case_routes, lookup_routes
from digenic_db.web.access import AccessControl
from digenic_db.web.cases import CaseStore
from digenic_db.web.responses import render_template
from digenic_db.web.search import SearchIndex


def create_app(db: Database, token: str, port: int) -> FastAPI:
    """The explorer for one release. It answers only requests to loopback at `port` that carry `token`."""

    @asynccontextmanager
    async def manage_state(app: FastAPI) -> AsyncIterator[None]:
        app.state.db = db
        app.state.search_index = SearchIndex(db)
        threading.Thread(target=_warm_up, args=(db,), daemon=True).start()
        with CaseStore(db) as app.state.cases:
            yield

    app = FastAPI(lifespan=manage_state, openapi_url=None)
    app.middleware("http")(AccessControl(token, port))
    app.include_router(lookup_routes.router)
    app.include_router(case_routes.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for error_type in (DigenicError, MemoryError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(error_type, _render_error)
    return app


def _warm_up(db: Database) -> None:
    """Load what the first look-up and the first case would otherwise wait for."""
    db.connection.preload()
    screening.search_hpo_terms("seizure")


def _render_error(request: Request, error: Exception) -> Response:
    status, message = (404 if isinstance(error, GeneError) else 400), describe_error(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        message = " ".join(f"{detail['loc'][-1]}: {detail['msg']}." for detail in error.errors())
    return render_template(request, "error.html", status, message=message)
