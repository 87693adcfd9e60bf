"""Studies: agents, settings and seeds."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, cast

from . import _glie, _spaces, _toy_text
from ._calls import Path, keywords, thread_cap, unless_raised
from ._labels import Naming
from ._live import Simulator
from ._model import Model
from ._options import native_settings
from ._pool import Pool
from ._problems import as_model, resolved
from ._results import Study
from ._trials import Factory


@keywords("learn", "compare")
def compare(
    problem: Any,
    *,
    agents: Mapping[str, Mapping[str, Any]] | Iterable[str] | None = None,
    output: Path | None = None,
    executor: Any = None,
    threads: int | None = None,
    **settings: Any,
) -> Study:
    """Run agents over many seeds, on a model, a Gymnasium environment or a function that makes one, or a study file.

    Args:
        agents: Each agent's name, with its settings as for `learn`; or just the names of agents. A list of values for
            any setting makes a grid, whose best point is confirmed on fresh seeds.
        output: A folder that keeps finished trials, so that a rerun does only the rest.
        executor: Any `concurrent.futures.Executor`, or a Dask client. By default all of this machine's cores are used.

    A setting that is given here applies to every agent.
    """
    if isinstance(problem, str | os.PathLike) and str(problem).lower().endswith(".toml"):
        problem, shared, listed = _glie.Design.read(problem)
        settings, agents = {**shared, **settings}, listed if agents is None else agents
    named = (
        agents
        if isinstance(agents, Mapping)
        else {kind: {"agent": kind} for kind in ([agents] if isinstance(agents, str) else agents or ())}
    )
    if not all(isinstance(own, Mapping) for own in named.values()):
        raise _glie.InputError('agents maps each name to its settings, as in {"q": {"agent": "q-learning"}}')

    problem = functools.partial(_spaces.make, problem) if _spaces.is_id(problem) else resolved(problem)
    if callable(problem) or _spaces.is_environment(problem):
        problem = Factory.of(problem)
    elif not isinstance(problem, Simulator):
        problem = as_model(problem)
    codec = problem._naming.states if isinstance(problem, Model) else None
    own = [(str(agent), native_settings(own, grids=True)) for agent, own in named.items()]
    design = _glie.Design(native_settings(settings, codec, grids=True), own)
    if isinstance(problem, Factory):
        with problem.seeded(0) as environment:
            _spaces.adapt(environment, design.episode_limit())
            name = _toy_text.name_of(environment)
        if settings.get("discount") is None and not settings.get("average"):
            raise _glie.InputError(
                "the discount is part of the problem and is never guessed; give a discount, such as 0.99"
            )
    else:
        name = problem.name
    folder = None
    if output is not None:
        known = problem if isinstance(problem, Factory) else getattr(problem, "_stepped", None)
        folder = output, known.identity() if known else _glie.identity(cast(Model, problem)._subject)

    with Pool(problem, executor, thread_cap(threads)) as pool:
        runner = pool if executor is not None or isinstance(problem, Factory) else problem._subject
        native, raised = design.run(runner, name, folder, thread_cap(threads))
    study = unless_raised(Study(native, Naming()), raised)
    if study.failed:
        warnings.warn(study._native.summary()[1], RuntimeWarning, stacklevel=3)
    return study
