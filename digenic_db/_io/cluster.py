"""Running tasks in order on local threads or on a dask cluster."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from digenic_db._io.runtime import get_cpu_count, open_thread_pool
from digenic_db.errors import DigenicError, InputError, import_optional

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 60
# Enough pending tasks to keep each thread busy, and few enough that their arguments are recent.
_PENDING_TASKS_PER_THREAD = 3
_DASK_LOGGERS = ("distributed.client", "distributed.utils", "tornado.application")


@dataclass(frozen=True)
class Workers:
    """A thread pool or a dask cluster. Get one with `open_workers`."""

    submit: Callable[..., Any]
    broadcast: Callable[[Any], Any]
    """Sends a large argument once, for use by many tasks."""
    get_thread_count: Callable[[], int]

    def map(
        self, function: Callable[..., Any], shared: Any, tasks: Iterable[tuple[Any, ...]]
    ) -> Iterator[tuple[Any, Any]]:
        """Yield `(task, function(shared, *task))` in the order of `tasks`, which is consumed lazily."""
        shared = self.broadcast(shared)
        pending: deque[tuple[Any, Any]] = deque()
        for task in tasks:
            pending.append((task, self.submit(function, shared, *task)))
            while len(pending) >= _PENDING_TASKS_PER_THREAD * self.get_thread_count():
                oldest_task, future = pending.popleft()
                yield oldest_task, future.result()
        for task, future in pending:
            yield task, future.result()


def open_workers(threads: int | None = None, scheduler: str | None = None) -> AbstractContextManager[Workers]:
    """Use the dask cluster at the address `scheduler`, or else `threads` local threads (default: all cores)."""
    return _open_cluster_workers(scheduler) if scheduler else _open_local_workers(threads or get_cpu_count())


@contextmanager
def _open_local_workers(thread_count: int) -> Iterator[Workers]:
    with open_thread_pool(thread_count) as pool:
        yield Workers(pool.submit, lambda shared: shared, lambda: thread_count)


@contextmanager
def _open_cluster_workers(address: str) -> Iterator[Workers]:
    distributed = import_optional("distributed", extra="cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot connect to a dask scheduler at {address}: {error}") from error

    def broadcast(shared: Any) -> Any:
        # A task's result is recomputed when a worker dies, whereas scattered data would be lost.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return client.submit(_unwrap_value, _OpaqueValue(shared), pure=False)

    def get_thread_count() -> int:
        return max(1, sum(client.nthreads().values()))

    cluster_errors = (
        TimeoutError,
        ImportError,
        distributed.KilledWorker,
        distributed.CancelledError,
        distributed.comm.CommClosedError,
    )
    with _silence_loggers(_DASK_LOGGERS), client:
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
            yield Workers(partial(client.submit, pure=False), broadcast, get_thread_count)
        except Exception as error:
            if client.status == "running" and not isinstance(error, cluster_errors):
                raise
            cause = str(error).partition("\n")[0].rstrip(".")
            raise DigenicError(
                f"The cluster at {address} failed: {cause}. Check that it is running and that its workers "
                "have this version of digenic-db, then run the same command again."
            ) from error


@contextmanager
def _silence_loggers(names: Iterable[str]) -> Iterator[None]:
    """Suppress the traceback that dask logs for each lost connection."""
    levels = {name: logging.getLogger(name).level for name in names}
    try:
        for name in levels:
            logging.getLogger(name).setLevel(logging.CRITICAL)
        yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


class _OpaqueValue:
    """Prevents dask from traversing an argument in search of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap_value(opaque: _OpaqueValue) -> Any:
    return opaque.value
