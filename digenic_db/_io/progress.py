"""Progress on stderr."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10


@contextmanager
def track_progress(label: str, total: float) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps=1)`. A terminal gets a bar, and a log gets a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda steps=1: bar.advance(task, steps)
        return

    started = reported = time.monotonic()
    done = 0.0

    def advance(steps: float = 1) -> None:
        nonlocal done, reported
        done += steps
        now = time.monotonic()
        if now - reported >= SECONDS_BETWEEN_LINES and 0 < done < total:
            reported = now
            seconds_left = (now - started) * (total - done) / done
            log.info("%s: %.0f%%, about %.0f s left", label, 100 * done / total, seconds_left)

    yield advance
