"""Solving and evaluating."""

from __future__ import annotations

import warnings
from typing import Any, TypeVar, overload

from . import _glie
from ._calls import Path, StoppedShortWarning, keywords, plain, thread_cap, unless_raised, whole
from ._model import Model
from ._policy import as_native
from ._problems import Rules, as_model, resolved
from ._results import Plan, Solution, Solved

S = TypeVar("S", bound=Solved)


def _announced(result: S, raised: BaseException | None, depth: int) -> S:
    if unless_raised(result, raised)._native.stopped_short():
        warnings.warn(result._native.summary()[1], StoppedShortWarning, stacklevel=depth)
    return result


def _run(
    model: Model,
    policy: _glie.Policy | None,
    settings: dict[str, Any],
    start: Any,
    final_values: Any,
    threads: int | None,
) -> Solution:
    model = model if start is None else model.replace(start=start)
    final = None if final_values is None else model._per_state("final_values", final_values)
    native, raised = _glie.solve(model._built(threads), policy, settings, final, thread_cap(threads))
    return _announced(Solution(native, model._naming), raised, 5)


@overload
def solve(  # type: ignore[overload-overlap]
    model: Rules,
    discount: float | None = None,
    *,
    tolerance: float | None = None,
    max_states: int | None = None,
    threads: int | None = None,
) -> Plan: ...
@overload
def solve(model: Model | Rules | Path, discount: float | None = None, **settings: Any) -> Solution: ...
@keywords("solve")
def solve(
    model: Model | Rules | Path,
    discount: float | None = None,
    *,
    max_states: int | None = None,
    start: Any = None,
    final_values: Any = None,
    threads: int | None = None,
    **settings: Any,
) -> Solution | Plan:
    """Find the best policy and its values, with an `error_bound` that is true in floating point.

    Give a `discount`, a `horizon` (which may have `final_values`), or `average=True`. A run that stops short of its
    tolerance warns. `Rules` are solved outward from their start, meeting at most `max_states` states. With any other
    setting than a discount and a tolerance, they are listed as a model first.
    """
    model, settings = resolved(model), plain({"discount": discount, **settings})
    if isinstance(model, Rules):
        wants_table, most = start is not None or final_values is not None, whole("max_states", max_states)
        native, raised = _glie.plan_or_list(model._native, settings, most, wants_table, thread_cap(threads))
        if isinstance(native, _glie.Outcome):
            return _announced(Plan(native, model._naming), raised, 4)
        model = Model(native, model._naming)
    elif max_states is not None:
        raise _glie.InputError("max_states is for Rules, which are solved outward from their start; leave it out")
    return _run(as_model(model), None, settings, start, final_values, threads)


@keywords("solve")
def evaluate(
    model: Model | Path,
    policy: Any,
    discount: float | None = None,
    *,
    start: Any = None,
    final_values: Any = None,
    threads: int | None = None,
    **settings: Any,
) -> Solution:
    """Find the exact values of a policy.

    `policy` maps states to actions, or to mappings from actions to probabilities; where it has no entry it acts
    uniformly at random. It may also be a function of the state, an array of actions or of their probabilities, or a
    saved file.
    """
    known, settings = as_model(model), plain({"discount": discount, **settings})
    return _run(known, as_native(policy, known._naming, known), settings, start, final_values, threads)
