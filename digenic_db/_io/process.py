"""Process-level behaviour of a command: log output, termination signals and exit statuses."""

import logging
import signal
import socket
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn, Protocol

from digenic_db.errors import DigenicError

OUT_OF_MEMORY = "Out of memory. Ask for less, or split the input."
INTERRUPTED_STATUS = 130
STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Interruptible(Protocol):
    """Native work, such as a DuckDB query, that another thread can cancel."""

    def interrupt(self) -> None: ...


_interruptibles: weakref.WeakSet[Interruptible] = weakref.WeakSet()


def register_interruptible(interruptible: Interruptible) -> None:
    """Cancel the work of `interruptible` when the command receives a termination signal."""
    _interruptibles.add(interruptible)


@contextmanager
def report_errors(*logger_names: str) -> Iterator[None]:
    """Send log records to stderr, and turn expected errors into a message and an exit status."""
    handler = logging.StreamHandler()
    for name in ("digenic_db", *logger_names):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(logging.INFO)
    signal_received = _install_signal_handlers()
    try:
        yield
    except (KeyboardInterrupt, Exception) as error:
        # A library may wrap the interruption in an exception of its own.
        if isinstance(error, KeyboardInterrupt) or signal_received.is_set():
            exit_with_error("Interrupted.", INTERRUPTED_STATUS)
        if message := describe_error(error):
            exit_with_error(message)
        raise
    finally:
        for number in STOP_SIGNALS:  # Only clean-up remains.
            signal.signal(number, signal.SIG_IGN)


def describe_error(error: BaseException) -> str | None:
    """The message for an error that users can act on, or None for any other."""
    if isinstance(error, DigenicError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.strerror or error}" + (f": {error.filename}" if error.filename else ".")
    import duckdb

    return OUT_OF_MEMORY if isinstance(error, MemoryError | duckdb.OutOfMemoryException) else None


def exit_with_error(message: str, status: int = 1) -> NoReturn:
    """Print `message` to stderr and exit."""
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)


def _install_signal_handlers() -> threading.Event:
    """Raise `KeyboardInterrupt` on each of `STOP_SIGNALS`, so that staged files are removed.

    Python runs no signal handler while Arrow waits for a query's rows, so a thread cancels the queries.
    Returns an event that is set once a signal has arrived.
    """
    signal_received = threading.Event()

    def handle_signal(*_: object) -> NoReturn:
        signal_received.set()
        raise KeyboardInterrupt

    def cancel_on_signal() -> None:
        while number := receiver.recv(1):
            for interruptible in list(_interruptibles) if number[0] in STOP_SIGNALS else ():
                with suppress(Exception):  # It may already be closed.
                    interruptible.interrupt()

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # `nohup` ignores SIGHUP.
            signal.signal(number, handle_signal)
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    threading.Thread(target=cancel_on_signal, daemon=True).start()
    return signal_received
