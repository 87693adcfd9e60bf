"""Studies: agents, settings and seeds."""

from __future__ import annotations

import contextlib
import copy
import functools
import hashlib
import inspect
import os
import random
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, as_completed
from typing import Any

from . import _executors, _glie, _spaces, _toy_text
from ._calls import Path, keywords, thread_cap, unless_raised
from ._labels import Naming
from ._model import Model
from ._options import LearnSettings, learn_settings
from ._problems import Simulator, as_model, resolved
from ._results import Study

Ticket = tuple[int, int, bool]
Batch = list[tuple[list[Ticket], bytes | str]]
_BATCHES_PER_WORKER = 4
_FINGERPRINT_STEPS = 2000

# The environment factory of a forked worker.
_inherited: Any = None


def _inherit(factory: Any) -> None:
    global _inherited
    _inherited = factory


def _run_batch(design: bytes, problem: Any, tickets: list[Ticket]) -> Batch:
    """Some trials, each as its result or as why it failed."""
    if isinstance(problem, Model | Simulator):
        return [(tickets, _glie.run_tasks(design, problem._native, tickets))]
    batch: Batch = []
    for ticket in tickets:
        try:
            with contextlib.closing((problem or _inherited)()) as environment:
                batch.append(([ticket], _glie.run_tasks(design, _spaces.adapt(environment), [ticket])))
        except Exception as cause:
            batch.append(([ticket], f"{type(cause).__name__}: {cause}"))
    return batch


def _record(progress: _glie.Progress, batch: Batch) -> None:
    for tickets, result in batch:
        if isinstance(result, bytes):
            progress.add(result)
        else:
            progress.fail(tickets, result)


def _run_on(executor: Executor, progress: _glie.Progress, problem: Any, tickets: list[Ticket]) -> None:
    # A model is sent once with each batch. Environments are cheap to send and slow to run, so each trial goes alone.
    workers = _executors.workers_of(executor)
    size = (
        max(-(-len(tickets) // (_BATCHES_PER_WORKER * workers)), min(4, len(tickets) // workers), 1)
        if isinstance(problem, Model)
        else 1
    )
    batches = [tickets[first : first + size] for first in range(0, len(tickets), size)]
    design = progress.design()
    futures = {executor.submit(_run_batch, design, problem, batch): batch for batch in batches}
    try:
        for future in as_completed(futures):
            cause = future.exception()
            if isinstance(cause, _glie.InputError | KeyboardInterrupt):
                raise cause
            _record(
                progress, future.result() if cause is None else [(futures[future], f"{type(cause).__name__}: {cause}")]
            )
    finally:
        for future in futures:
            future.cancel()


def _identity(factory: Callable[[], Any]) -> str:
    """A hash of an environment's code, its settings, and what it does on a fixed run."""
    digest = hashlib.sha256()
    with contextlib.closing(factory()) as environment:
        layers = [*_toy_text._layers(environment), getattr(environment, "unwrapped", environment)]
        for layer in layers:
            with contextlib.suppress(OSError, TypeError):
                digest.update(inspect.getsource(type(layer)).encode())
        settings = [
            (name, value)
            for layer in layers
            for name, value in sorted(vars(layer).items())
            if isinstance(value, int | float | str | tuple | list | dict) or hasattr(value, "dtype")
        ]
        digest.update(re.sub(r" at 0x\w+", "", repr((getattr(environment, "spec", None), settings))).encode())
        actions, choose = _spaces.actions_of(environment.action_space), random.Random(0).choice
        _, info = environment.reset(seed=0)
        for _ in range(_FINGERPRINT_STEPS):
            mask = info.get("action_mask", [True] * len(actions))
            *step, info = environment.step(choose([action for action, on in zip(actions, mask, strict=True) if on]))
            digest.update(repr(step).encode())
            info = environment.reset()[1] if step[2] or step[3] else info
    return digest.hexdigest()


def _complete(progress: _glie.Progress, problem: Any, executor: Any, threads: int) -> None:
    is_native = isinstance(problem, Model | Simulator)
    with contextlib.ExitStack() as stack:
        workers = min(threads or _executors.cores(), _executors.cores(), len(progress.pending()))
        if executor is None and not is_native and workers > 1 and sys.platform == "linux":
            executor, problem = stack.enter_context(_executors.forked(workers, _inherit, problem)), None
        while tickets := progress.pending():
            if executor is not None:
                _run_on(_executors.as_executor(executor), progress, problem, tickets)
            elif is_native:
                progress.run(problem._native, tickets, threads)
            else:
                for ticket in tickets:
                    _record(progress, _run_batch(progress.design(), problem, [ticket]))


@keywords([*LearnSettings.__annotations__, "discount", "seeds", "mark"])
def compare(
    problem: Any,
    *,
    agents: Mapping[str, Mapping[str, Any]] | Iterable[str] | None = None,
    output: Path | None = None,
    executor: Any = None,
    threads: int | None = None,
    **settings: Any,
) -> Study:
    """Run agents over many seeds, on a model, a function that makes a Gymnasium environment, or a study file.

    Args:
        agents: Each agent's name, with its settings as for `learn`; or just the names of agents. A list of values for
            any setting makes a grid, whose best point is confirmed on fresh seeds.
        seeds: How many seeds, 20 by default, counting up from `seed`.
        mark: The share of the way from the random policy to the best that counts as having learned; 0.95 by default.
        output: A folder that keeps finished trials, so that a rerun does only the rest.
        executor: Any `concurrent.futures.Executor`, or a Dask client. By default all of this machine's cores are used.
        settings: Those of `learn` that all the agents share, such as `discount` and `steps`.
    """
    if isinstance(problem, str | os.PathLike) and str(problem).lower().endswith(".toml"):
        problem, shared, listed = _glie.Progress.read(problem)
        settings, agents = {**shared, **settings}, listed if agents is None else agents
    named = (
        agents
        if isinstance(agents, Mapping)
        else {kind: {"agent": kind} for kind in ([agents] if isinstance(agents, str) else agents or ())}
    )
    if not all(isinstance(own, Mapping) for own in named.values()):
        raise _glie.InputError('agents maps each name to its settings, as in {"q": {"agent": "q-learning"}}')

    problem = resolved(problem)
    if _spaces.is_environment(problem):
        problem = functools.partial(copy.deepcopy, problem)
    if callable(problem):
        with contextlib.closing(problem()) as environment:
            _spaces.adapt(environment)
            name = _toy_text.name_of(environment)
        if settings.get("discount") is None:
            raise _glie.InputError(
                "the discount is part of the problem and is never guessed; give a discount, such as 0.99"
            )
    else:
        problem = problem if isinstance(problem, Simulator) else as_model(problem)
        name = problem.name
    codec = problem._naming.states if isinstance(problem, Model) else None
    own = [(str(agent), learn_settings(own, grids=True)) for agent, own in named.items()]
    progress = _glie.Progress(learn_settings(settings, codec, grids=True), own)
    if output is not None:
        progress.open(
            output,
            problem._native.identity()
            if isinstance(problem, Model)
            else _identity(problem)
            if callable(problem)
            else problem.name,
        )

    raised = None
    try:
        _complete(progress, problem, executor, thread_cap(threads))
    except BaseException as cause:
        raised = cause
    study = unless_raised(Study(progress.conclude(name), Naming()), raised)
    if study.failed:
        warnings.warn(study._native.summary()[1], RuntimeWarning, stacklevel=3)
    return study
