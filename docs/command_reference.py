"""Prints docs/commands.md, from the help of each command."""

from collections.abc import Iterator
from typing import Any

import typer

from digenic_db.cli import build_app

INTRODUCTION = """# Commands

The help of every command, as `digenic-db COMMAND --help` prints it. `make docs` writes this page.
"""


def iter_contexts(command: Any, name: str, parent: typer.Context | None = None) -> Iterator[typer.Context]:
    """The context of each command that is not a group."""
    context = command.make_context(name, [], parent, resilient_parsing=True, terminal_width=100)
    if not hasattr(command, "commands"):
        yield context
        return
    for subcommand_name, subcommand in sorted(command.commands.items()):
        yield from iter_contexts(subcommand, subcommand_name, context)


def render_command_reference() -> str:
    sections = [
        f"## {context.command_path.removeprefix('digenic-db ')}\n\n```text\n{context.get_help()}\n```\n"
        for context in iter_contexts(typer.main.get_command(build_app()), "digenic-db")
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    print(render_command_reference(), end="")
