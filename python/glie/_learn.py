"""Learning, trying a policy, and making a log."""

from __future__ import annotations

from typing import Any, cast, overload

from . import _glie
from ._calls import Path, keywords, plain, thread_cap, unless_raised
from ._labels import Naming
from ._live import as_live
from ._model import Model
from ._options import native_settings
from ._policy import as_native
from ._problems import as_subject
from ._results import Rollouts, Run
from ._table import Table


@keywords("learn")
def learn(
    problem: Any,
    discount: float | None = None,
    *,
    resume: Run | Path | None = None,
    threads: int | None = None,
    **settings: Any,
) -> Run:
    """Learn from experience, with a model as the simulator, or in a Gymnasium environment or the one with this id.

    `resume` is a run, or the file of one, to go on from. The budget counts its steps. A setting that means nothing to
    the agent is refused. `bins` may also be a list with, for each variable, a count, a `(count, low, high)` tuple or a
    list of edges.
    """
    subject, naming, _ = as_subject(problem, settings.get("episode_limit"))
    earlier = resume._native if isinstance(resume, Run) else resume
    given = native_settings({"discount": discount, **settings}, naming.states)
    native, raised = _glie.learn(subject, given, earlier, thread_cap(threads))
    return unless_raised(Run(native, naming), raised)


@keywords("rollouts")
def rollouts(env: Any, policy: Any, discount: float | None = None, **settings: Any) -> Rollouts:
    """Try a policy in an environment or the model of a step function, and give its return with a 95% interval."""
    live, given = as_live(env, settings.get("episode_limit")), plain({"discount": discount, **settings})
    model = env if isinstance(env, Model) else None
    naming = Naming() if model is None else model._naming
    return Rollouts(_glie.rollouts(live, as_native(policy, naming, model), given), naming)


@overload
def simulate(problem: Any, policy: Any = None, *, output: Path, **settings: Any) -> None: ...
@overload
def simulate(problem: Any, policy: Any = None, *, output: None = None, **settings: Any) -> Table: ...
@keywords("simulate")
def simulate(problem: Any, policy: Any = None, *, output: Path | None = None, **settings: Any) -> Table | None:
    """Make a log by following `policy`, or at random without one.

    With `output`, the log goes straight to that file and need not fit in memory.
    """
    subject, naming, model = as_subject(problem, settings.get("episode_limit"))
    table = _glie.simulate(subject, as_native(policy, naming, model), native_settings(settings, naming.states), output)
    return Table(cast(_glie.Table, table), naming) if output is None else None
