"""Sends the trials of a study to other processes. Which trials are needed, and what they show, is decided in Rust."""

from __future__ import annotations

import contextlib
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import Executor, as_completed
from typing import Any

from . import _executors, _glie
from ._live import Simulator
from ._model import Model
from ._trials import Factory, Ticket

Batch = list[tuple[list[Ticket], bytes | str]]
Subject = Model | Simulator | Factory
_BATCHES_PER_WORKER = 4


def _run_batch(design: bytes, problem: Subject, tickets: list[Ticket]) -> Batch:
    """Some trials, each as its result or as why it failed."""
    if isinstance(problem, Factory):
        return [([ticket], problem.run(design, ticket)) for ticket in tickets]
    return [(tickets, _glie.run_tasks(design, problem._subject, tickets))]


def _makes_the_same(workers: Executor, factory: Factory) -> bool:
    """Whether other processes make the very environment that this one does.

    They cannot if it holds a connection, say, or if it reads a module's setting that was changed after the import.
    """
    theirs = [workers.submit(factory.fingerprint) for _ in range(_executors.workers_of(workers))]
    # One that differs each time that it is made, as by the clock, cannot be compared.
    own = {factory.fingerprint() for _ in range(2)}
    return all(other.exception() is None and (len(own) > 1 or other.result() in own) for other in theirs)


class Pool(contextlib.ExitStack):
    """Runs trials on the user's executor, or else in processes of its own, or else one by one in this process."""

    def __init__(self, problem: Subject, executor: Any, threads: int) -> None:
        super().__init__()
        self._problem, self._executor = problem, None if executor is None else _executors.as_executor(executor)
        # A daemon process may have no children.
        may_start = executor is None and not multiprocessing.current_process().daemon
        self._most = min(threads or _executors.cores(), _executors.cores()) if may_start else 0

    def __call__(self, design: bytes, tickets: list[Ticket]) -> Iterator[tuple[list[Ticket], bytes | str]]:
        problem, count, self._most = self._problem, min(self._most, len(tickets)), 0
        if count > 1 and isinstance(problem, Factory):
            own = self.enter_context(_executors.Workers(count))
            self._executor = own if _makes_the_same(own, problem) else None
        if self._executor is None:
            for ticket in tickets:
                yield from _run_batch(design, problem, [ticket])
            return
        # A model is sent once with each batch. An environment is cheap to send and slow to run, so its trials go alone.
        workers, size = _executors.workers_of(self._executor), 1
        if isinstance(problem, Model):
            size = max(-(-len(tickets) // (_BATCHES_PER_WORKER * workers)), min(4, len(tickets) // workers), 1)
        batches = [tickets[first : first + size] for first in range(0, len(tickets), size)]
        futures = {self._executor.submit(_run_batch, design, problem, batch): batch for batch in batches}
        for future in futures:
            self.callback(future.cancel)
        for future in as_completed(futures):
            cause = future.exception()
            if isinstance(cause, _glie.InputError | KeyboardInterrupt):
                raise cause
            yield from future.result() if cause is None else [(futures[future], f"{type(cause).__name__}: {cause}")]
