"""Recording the software version, release and parameters on a result."""

import dataclasses
import functools
import inspect
import os
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from digenic_db._io import INPUTS_KEY, PROVENANCE_KEY
from digenic_db._query.rows import Rows
from digenic_db._storage import Release, find_release
from digenic_db._version import __version__

MAX_LISTED_ITEMS = (
    50  # A longer list is recorded as one string, as pandas copies `attrs` with each operation.
)
COMMAND_NAMES = {
    "annotate_pairs": "annotate",
    "annotate_variants": "variants",
    "list_resolutions": "genes",
    "build_network": "network",
    "compare_coexpression": "differential",
}
COMMAND_GROUPS = ("missense", "expression")


def record_provenance[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a public function so that the tables it returns name their origin in `attrs`.

    The result may be a data frame, `Rows`, or a dataclass with data frames as fields.
    """

    @functools.wraps(function)
    def call_and_record(*args: P.args, **kwargs: P.kwargs) -> R:
        result = function(*args, **kwargs)
        arguments = inspect.signature(function, annotation_format=Format.STRING).bind(*args, **kwargs)
        arguments.apply_defaults()
        attrs = build_attrs(_get_command_name(function), arguments.arguments)
        if isinstance(result, Rows):
            return dataclasses.replace(result, attrs=attrs)
        fields = dataclasses.fields(result) if dataclasses.is_dataclass(result) else ()
        for table in (result, *(getattr(result, field.name) for field in fields)):
            if isinstance(table_attrs := getattr(table, "attrs", None), dict):
                table_attrs.update(attrs)
        return result

    return call_and_record


def build_attrs(command: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The `attrs` of a result of `command`. The argument `db`, or else `data.db`, gives the release."""
    parameters = dict(arguments)
    owner = parameters.pop("db", None) or getattr(parameters.get("data"), "db", None)
    release = getattr(owner, "release", None)
    if not isinstance(release, Release) and "db" in arguments:
        release = find_release(owner if isinstance(owner, str | os.PathLike) else None)
    provenance = {
        "software": "digenic-db",
        "version": __version__,
        "release": release.name if isinstance(release, Release) else None,
        "command": command,
        "parameters": {name: _describe_value(value) for name, value in parameters.items()},
    }
    return {PROVENANCE_KEY: provenance, INPUTS_KEY: list(_iter_input_paths(parameters))}


def _get_command_name(function: Callable[..., object]) -> str:
    package = function.__module__.split(".")[1]
    name = COMMAND_NAMES.get(function.__name__, function.__name__.removesuffix("_rows"))
    return f"{package} {name}" if package in COMMAND_GROUPS else name


def _describe_value(value: Any) -> Any:
    """A value as JSON data. Tables and other large objects are described, not copied."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _describe_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        if len(value) <= MAX_LISTED_ITEMS:
            return list(map(_describe_value, value))
        return ",".join(value) if all(isinstance(item, str) for item in value) else f"<{len(value):,} items>"
    if dataclasses.is_dataclass(value):
        return {
            field.name: _describe_value(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if type(value).__module__ == "numpy" and value.ndim == 0:
        return value.item()
    return f"<{type(value).__name__}>"


def _iter_input_paths(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        path = os.path.expanduser(value)  # noqa: PTH111
        if os.path.isfile(path):  # noqa: PTH113
            yield os.path.realpath(path)
    elif isinstance(value, Mapping):
        yield from _iter_input_paths(list(value.values()))
    elif isinstance(value, list | tuple) and (
        len(value) <= MAX_LISTED_ITEMS or isinstance(value[0], os.PathLike)
    ):
        for item in value:
            yield from _iter_input_paths(item)
