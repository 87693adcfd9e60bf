"""Work on any `concurrent.futures.Executor`."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Any

from ._glie import InputError


def as_executor(given: Any) -> Executor:
    """An executor, or the one of a Dask client."""
    executor = given.get_executor() if hasattr(given, "get_executor") else given
    if not isinstance(executor, Executor):
        raise InputError(f"executor must be a concurrent.futures.Executor or a Dask client, not {type(given).__name__}")
    return executor


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def workers_of(executor: Any) -> int:
    """How many tasks the executor runs at once. The interface does not say, so this asks the two usual kinds."""
    client = getattr(executor, "_client", None)
    return max(1, sum(client.nthreads().values()) if client else getattr(executor, "_max_workers", cores()))


@contextlib.contextmanager
def forked(workers: int, initializer: Any, *arguments: Any) -> Iterator[Executor]:
    """Processes that are copies of this one, so that they need nothing pickled and no guard in the main script."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), initializer, arguments)
    try:
        # The native threads are idle here, and a child makes its own.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
            pool.submit(int).result()
        yield pool
    except BaseException:
        for process in pool._processes.values():
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
