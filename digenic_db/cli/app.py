"""Assembling and running the application."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from digenic_db._io import exit_with_error, raise_gc_threshold, report_errors
from digenic_db._version import __version__
from digenic_db.cli import commands
from digenic_db.cli.command import use_checked_commands

FIRST_MODULE = "query"


class _QuietGroup(TyperGroup):
    """A reader that stops early, as `head` does, is no failure. Typer alone would exit with 1."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more.
            return None


def build_app(command: str | None = None) -> typer.Typer:
    """The application. If `command` is a query, other groups are not loaded, which saves start-up time."""
    app = typer.Typer(
        cls=_QuietGroup,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_handle_global_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(names, key=lambda name: name != FIRST_MODULE):
        group = importlib.import_module(f"{commands.__name__}.{name}").app
        use_checked_commands(group)
        app.add_typer(group)
        if command and command in [
            listed.name or listed.callback.__name__ for listed in group.registered_commands
        ]:
            break
    return app


def main() -> None:
    """Run the command line."""
    atexit.register(gc.freeze)  # Spares a last sweep of everything that was imported.
    try:
        with report_errors(), raise_gc_threshold():
            build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="digenic-db")
    except KeyboardInterrupt:  # It came while a finished command's results were being freed.
        exit_with_error("Interrupted.", 130)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"digenic-db {__version__}")
        raise typer.Exit


def _handle_global_options(
    release: Annotated[
        str | None, typer.Option(metavar="PATH", help="The release to use, by folder or installed name.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Digenic disease scores for every human gene pair. Everything runs offline, on this machine.

    \b
    Example:
      digenic-db partners GJB2
    """
