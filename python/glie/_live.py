"""Problems that are stepped, and have no table."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, cast

from . import _glie, _spaces
from ._calls import keywords


class Simulator:
    """A built-in problem with continuous observations. It runs natively, and is given to `learn` or `rollouts`."""

    def __init__(self, native: _glie.Simulator) -> None:
        self._native = self._subject = native

    @property
    def name(self) -> str:
        """Its name in `problems()`."""
        return self._native.name()

    @keywords()
    def step(self, state: Sequence[float], action: int) -> tuple[list[float], float, bool]:
        """The next state, the reward, and whether the episode ends."""
        return self._native.step(list(state), action)

    def __reduce__(self) -> tuple[Any, ...]:
        return _simulator, (self.name,)

    def __repr__(self) -> str:
        return f"<Simulator {self.name}>"


def _simulator(name: str) -> Simulator:
    return Simulator(cast(_glie.Simulator, _glie.problem(name)))


def as_live(given: Any, episode_limit: Any = None) -> _glie.Gymnasium | _glie.Simulator:
    """The native form of an environment, a simulator, or the name of either."""
    if isinstance(given, str | os.PathLike):
        given = _spaces.make(str(given)) if _spaces.is_id(given) else _glie.problem(given)
    if _spaces.is_environment(given):
        return _spaces.adapt(given, episode_limit)
    if stepped := getattr(given, "_stepped", None):
        return cast(_glie.Simulator, stepped.native.simulator())
    native = getattr(given, "_native", given)
    if isinstance(native, _glie.Simulator):
        return native
    advice = "; a model is evaluated exactly, with evaluate" if isinstance(native, _glie.Model) else ""
    raise _glie.InputError(f"a Gymnasium environment is needed, not {type(given).__name__}{advice}")
