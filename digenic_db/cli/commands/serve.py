"""The `serve` command."""

import logging
import signal
from contextlib import suppress
from typing import Annotated

import typer

from digenic_db.cli.options import Release, declare_option, open_database

app = typer.Typer()


@app.command("serve")
def serve_explorer(
    port: Annotated[int, declare_option("N", "The port on 127.0.0.1. 0 picks a free one.")] = 8737,
    no_browser: Annotated[bool, declare_option(None, "Do not open a browser.", "--no-browser")] = False,
    release: Release = None,
) -> None:
    """Explore the scores and review cases in a browser, on this machine only.

    \b
    Example:
      digenic-db serve --port 0
    """
    from digenic_db.web import serve

    db = open_database(release)
    for handler in logging.getLogger("digenic_db").handlers:
        handler.setLevel(logging.ERROR)  # The pages show the notes, which may name samples.
    # uvicorn stops on SIGINT and SIGTERM only, and swallows an interrupt that is raised within a request.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with suppress(KeyboardInterrupt):
        serve(db, port=port, open_browser=not no_browser)
