"""Collecting the warnings that one thread logs, so that a result can carry them."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

PACKAGE_LOGGER = "digenic_db"


class _WarningCollector(logging.Filter):
    def __init__(self, suppress: bool) -> None:
        super().__init__()
        self.thread_id = threading.get_ident()
        self.suppress = suppress
        self.messages: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        if record.thread != self.thread_id:
            return True
        if record.levelno >= logging.WARNING:
            self.messages.append(record.getMessage())
        return not self.suppress


@contextmanager
def collect_warnings(suppress: bool = False) -> Iterator[list[str]]:
    """Yield a list of the warnings that this thread logs in the block. With `suppress`, nothing is emitted."""
    collector = _WarningCollector(suppress)
    # A filter applies only to the records of its own logger, so every module's logger gets it.
    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith(PACKAGE_LOGGER)]
    loggers = list(map(logging.getLogger, names))
    for logger in loggers:
        logger.addFilter(collector)
    try:
        yield collector.messages
    finally:
        for logger in loggers:
            logger.removeFilter(collector)
