"""The log that `scan` and `prefilter` write beside their output."""

import io
import logging
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from digenic_db import _io


@dataclass
class RunLog:
    """Set `attrs` to those of the result, which name the version, the release and the parameters."""

    attrs: Mapping[str, Any] = field(default_factory=dict)


def get_log_path(output: Path | None) -> Path | None:
    """OUTPUT.log, unless the output is a stream."""
    if output is None or str(output) == "-" or output.is_fifo() or output.is_char_device():
        return None
    return Path(f"{output}.log")


@contextmanager
def record_run(path: Path | None) -> Iterator[RunLog]:
    """Capture the block's messages, and write them to `path` with the provenance if the block succeeds."""
    run_log, messages = RunLog(), io.StringIO()
    handler = logging.StreamHandler(messages)
    start_time = _format_current_time()
    logging.getLogger("digenic_db").addHandler(handler)
    try:
        yield run_log
    finally:
        logging.getLogger("digenic_db").removeHandler(handler)
    if path is not None:
        sections = [
            _io.format_provenance(run_log.attrs["digenic_db"]),
            f"Command line: {shlex.join(['digenic-db', *sys.argv[1:]])}",
            f"Start time: {start_time}\n{messages.getvalue()}End time: {_format_current_time()}\n",
        ]
        with _io.stage_file(path) as staged:
            staged.write_text("\n\n".join(sections), encoding="utf-8", errors="backslashreplace")


def _format_current_time() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
