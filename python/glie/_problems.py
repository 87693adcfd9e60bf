"""Built-in problems, and the forms other than a model that a problem can take."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, overload

from . import _glie, _spaces, _vector
from ._calls import Path, keywords, warn_of
from ._glie import InputError
from ._labels import Naming
from ._live import Simulator, as_live
from ._model import Functions, Model, listed
from ._sources import NESTED_DICTS
from ._table import Table


class Rules:
    """A problem given as functions, which `solve` explores outward from the start without listing every state.

    The first three arguments are those of `Model.from_function`. It also needs a bound on what unexplored states are
    worth: `estimate(s)`, which must never be below the true value of `s`, or the `reward_range` of a step, or both.
    """

    @keywords()
    def __init__(
        self,
        start: Any,
        actions: Callable[[Any], Iterable[Any] | None],
        transitions: Callable[[Any, Any], Iterable[tuple[float, Any, float]]],
        *,
        estimate: Callable[[Any], float] | None = None,
        reward_range: tuple[float, float] = (-float("inf"), float("inf")),
    ) -> None:
        self._naming = Naming()
        low, high = reward_range
        self._native: Functions | _glie.NativeRules = Functions(
            start, actions, transitions, self._naming, estimate, (low, high)
        )

    @keywords()
    def to_model(self, *, max_states: int | None = None) -> Model:
        """List every state, if there are no more than `max_states`."""
        return Model(listed(self._native, max_states), self._naming)


@overload
def problem(name: Literal["cart-pole", "mountain-car"]) -> Simulator: ...  # type: ignore[overload-overlap]
@overload
def problem(name: Literal["sliding-puzzle"], **parameters: float | bool) -> Rules: ...  # type: ignore[overload-overlap]
@overload
def problem(name: Path, **parameters: float | bool) -> Model: ...
def problem(name: Path, **parameters: float | bool) -> Model | Simulator | Rules:
    """A built-in problem, such as `problem("forest", states=100)`, or the one in a model table or grid map."""
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"a problem is named by text or a path, not by {type(name).__name__}")
    if _spaces.is_id(name) and not parameters:
        return Model.from_gymnasium(name)
    typed = ",".join(f"{parameter}={value}" for parameter, value in parameters.items())
    native = _glie.problem(f"{name}{',' if ':' in str(name) else ':'}{typed}" if typed else os.path.expanduser(name))
    if isinstance(native, _glie.Model) and os.path.isfile(os.path.expanduser(name)):
        warn_of(native.doubts())
    if not isinstance(native, _glie.NativeRules):
        return Model(native) if isinstance(native, _glie.Model) else Simulator(native)
    rules = Rules.__new__(Rules)
    rules._native, rules._naming = native, Naming()
    return rules


def problems() -> Table:
    """The built-in problems, with their discounts and parameters."""
    return Table(_glie.problems())


def resolved(given: Any) -> Any:
    """The problem that a name, a Gymnasium id or a path stands for. Anything else is returned as it is."""
    if _spaces.is_id(given):
        return _spaces.make(given)
    return problem(given) if isinstance(given, str | os.PathLike) else given


def as_model(given: Any) -> Model:
    """A model, from anything that has a table."""
    given = resolved(given)
    if isinstance(given, Model):
        return given
    if isinstance(given, Rules):
        return given.to_model()
    if _spaces.is_environment(given):
        return Model.from_gymnasium(given)
    if isinstance(given, Simulator):
        raise InputError(f"{given.name} has continuous observations, so it has no table; use learn or rollouts")
    advice = "make one with a Model.from_ method"
    if isinstance(given, Mapping) and any(isinstance(inner, Mapping) for inner in given.values()):
        advice = NESTED_DICTS
    elif isinstance(given, Mapping) or hasattr(given, "columns"):
        advice = "read the table with Model.from_table"
    elif callable(given):
        advice = "if it makes an environment, call it"
    raise InputError(f"a model is needed, not {type(given).__name__}; {advice}")


def as_subject(
    given: Any, episode_limit: Any
) -> tuple[_glie.Model | _glie.Steps | _glie.Gymnasium | _glie.Simulator, Naming, Model | None]:
    """The native form of anything that can be simulated, its naming, and the model if it is one."""
    given = resolved(given)
    if isinstance(given, Simulator):
        return given._native, Naming(), None
    if _spaces.is_environment(given):
        return as_live(given, episode_limit), _spaces.naming_of(_vector.single_space(given, "action_space")), None
    model = as_model(given)
    return model._subject, model._naming, model
