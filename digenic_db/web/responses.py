"""Pages and downloads."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import jinja2
from fastapi import Depends, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.background import BackgroundTask

from digenic_db._io import get_temporary_directory
from digenic_db.database import Database
from digenic_db.network import ASSET_LOADER

TableFormat = Literal["tsv", "csv", "xlsx", "json", "parquet"]

_environment = jinja2.Environment(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("digenic_db.web"), ASSET_LOADER]),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals["build_url"] = lambda path, **query: f"{path}?{urlencode(query)}"


def _get_database(request: Request) -> Database:
    return request.app.state.db


DatabaseDependency = Annotated[Database, Depends(_get_database)]


def render_template(request: Request, name: str, status: int = 200, **context: Any) -> Response:
    """A page. Every value in `context` is escaped unless it is `Markup`."""
    text = _environment.get_template(name).render(release=_get_database(request).release, **context)
    return HTMLResponse(text, status)


def send_file(file_name: str, write_file: Callable[[Path], None]) -> Response:
    """Have `write_file` write a private temporary file, as a command would, and send it as a download."""
    directory = Path(tempfile.mkdtemp(dir=get_temporary_directory()))
    try:
        write_file(directory / file_name)
    except BaseException:
        shutil.rmtree(directory)
        raise
    return FileResponse(
        directory / file_name, filename=file_name, background=BackgroundTask(shutil.rmtree, directory)
    )
