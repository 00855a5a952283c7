"""Checks that run before every command."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from digenic_db import _io
from digenic_db.errors import DigenicError, InputError


class OutputPath(Path):
    """The value of an option that names a file to write."""


class ExtendedOutputPath(OutputPath):
    """An output that holds the whole input table, and so may replace it."""


class _FlagFormatter(logging.Formatter):
    def __init__(self, flags: dict[str, str]) -> None:
        super().__init__()
        self.flags = flags

    def format(self, record: logging.LogRecord) -> str:
        return _replace_parameter_names(super().format(record), self.flags)


class CheckedCommand(TyperCommand):
    """Rejects a repeated single-value option, and an output that is unwritable or is also an input."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        check_repeated_options(self, ctx, args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        values = list(_iter_parameter_values(ctx.params))
        outputs = [value for value in values if isinstance(value, OutputPath)]
        arguments = [str(value) for value in values if not isinstance(value, OutputPath)]
        if any(isinstance(path, ExtendedOutputPath) for path in outputs):
            arguments = []  # `write` decides whether replacing the input would lose anything.
        if outputs:
            # The text after "=" covers options of the form NAME=FILE.
            candidates = [*arguments, *(argument.partition("=")[2] for argument in arguments)]
            _io.check_outputs(outputs, filter(None, candidates))
        flags = {
            f"`{option.name}`": option.opts[0] for option in self.params if isinstance(option, TyperOption)
        }
        for handler in logging.getLogger("digenic_db").handlers:
            handler.setFormatter(_FlagFormatter(flags))
        try:
            return super().invoke(ctx)
        except DigenicError as error:
            raise DigenicError(_replace_parameter_names(str(error), flags)) from error


def check_repeated_options(command: Any, context: Any, arguments: list[str]) -> None:
    """Raise `InputError` if an option that takes one value occurs more than once in `arguments`."""
    *_, parameters = command.make_parser(context).parse_args(list(arguments))
    for parameter, count in Counter(parameters).items():
        if count > 1 and isinstance(parameter, TyperOption) and not (parameter.multiple or parameter.is_flag):
            raise InputError(f"{parameter.opts[0]} takes one value, but was given {count} times.")


def use_checked_commands(app: typer.Typer) -> None:
    """Make every command of `app`, and of its subgroups, a `CheckedCommand`."""
    for command in app.registered_commands:
        command.cls = CheckedCommand
    for group in app.registered_groups:
        if group.typer_instance:
            use_checked_commands(group.typer_instance)


def _replace_parameter_names(message: str, flags: dict[str, str]) -> str:
    """Messages name API parameters in backticks. On the command line they name the corresponding flags."""
    return re.sub(r"`\w+`", lambda match: flags.get(match[0], match[0]), message)


def _iter_parameter_values(parameters: dict[str, Any]) -> Iterator[str | Path]:
    for value in parameters.values():
        items = value if isinstance(value, list | tuple) else [value]
        yield from (item for item in items if isinstance(item, str | Path))
