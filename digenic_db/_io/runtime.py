"""Threads and garbage collection."""

import gc
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


def get_cpu_count() -> int:
    """The number of cores that this process may use."""
    return os.process_cpu_count() or 1


@contextmanager
def open_thread_pool(threads: int | None = None) -> Iterator[Executor]:
    """A pool with one thread per core by default. After an error or Ctrl-C, pending tasks are cancelled."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads or get_cpu_count())
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def raise_gc_threshold() -> Iterator[None]:
    """Raise the garbage collector's first threshold to 1,000,000, for a block that allocates many objects."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
