"""The variables and actions of a step function, between the user's values and the native codes."""

from __future__ import annotations

import bisect
import functools
import itertools
import keyword
import math
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from .._glie import InputError
from .._labels import Naming

# As in the native builder: a value that misses a point of its grid by this share of the spacing has only been rounded.
_ON_GRID = 1e-9
_MOST_LISTED = 10_000_000
_NUMBERS = float, int, np.integer, np.floating, np.bool_
Codes = list[int]


def is_number(value: Any) -> bool:
    """Whether it is a real number or a boolean, of Python's or NumPy's."""
    return isinstance(value, _NUMBERS)


def _listed(name: str, values: Any) -> Sequence[Any]:
    if isinstance(values, str | bytes | set | frozenset | Mapping) or not isinstance(values, Iterable):
        hint = f"; for the numbers below {values}, write range({values})" if isinstance(values, int) else ""
        raise InputError(f"{name} must be a range or a list, not {type(values).__name__}{hint}")
    if isinstance(values, range) and values.step == 1:
        return values
    if isinstance(values, np.ndarray):
        values = map(tuple, values.tolist()) if values.ndim > 1 else values.tolist()
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    listed = list(itertools.islice(plain, _MOST_LISTED + 1))
    if len(listed) > _MOST_LISTED:
        raise InputError(f"{name} has more than the limit of {_MOST_LISTED:,} values")
    # Whole numbers in a row are a range however they were given, and compile to less.
    if listed and all(type(value) is int and value == listed[0] + at for at, value in enumerate(listed)):
        return range(listed[0], listed[-1] + 1)
    return listed


class Variable:
    """A variable's code is its value if its values are a range, and otherwise the value's place."""

    def __init__(self, name: str, values: Sequence[Any]) -> None:
        self.name, self.values = name, values
        self.codes = values if isinstance(values, range) else range(len(values))
        self.is_numeric = isinstance(values, range) or all(map(is_number, values))
        self.is_grid = self.is_numeric and values is not self.codes and any(type(it) is float for it in values)

    def value(self, code: int) -> Any:
        """The value with this code."""
        return code if self.values is self.codes else self.values[code]

    @functools.cached_property
    def _places(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    def shares(self, value: Any) -> list[tuple[int, float]]:
        """The code of a next value, or the two that it is shared between; each with its chance."""
        values = self.values
        value = value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value
        if values is self.codes:
            if is_number(value) and self.codes.start <= value < self.codes.stop and value % 1 == 0:
                return [(int(value), 1.0)]
        elif not self.is_grid or len(values) == 1:
            if getattr(value, "__hash__", None) and value in self._places:
                return [(self._places[value], 1.0)]
        elif is_number(value) and math.isfinite(value):
            below = min(max(bisect.bisect(values, value) - 1, 0), len(values) - 2)
            share = (float(value) - values[below]) / (values[below + 1] - values[below])
            if abs(share) <= _ON_GRID or abs(share - 1) <= _ON_GRID:
                return [(below + round(share), 1.0)]
            if 0 < share < 1:
                return [(below, 1 - share), (below + 1, share)]
        is_span = values is self.codes or self.is_grid
        wanted = f"from {values[0]} to {values[-1]}" if is_span else f"one of {', '.join(map(str, values[:12]))}"
        whole = "a whole number " * (values is self.codes)
        raise InputError(f"the next {self.name} is {value}, but it must be {whole}{wanted}")


class Space:
    """The states and actions of a step function."""

    def __init__(self, variables: Any, actions: Any, naming: Naming | None = None) -> None:
        if not isinstance(variables, Mapping):
            raise InputError('variables maps each name to its values, as in {"stock": range(20)}')
        for name in variables:
            if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name) or name[0] == "_":
                raise InputError(f"{name!r} cannot name a variable; it must be a name that can follow s.")
        self.variables = [Variable(name, _listed(name, values)) for name, values in variables.items()]
        self.actions = _listed("actions", actions)
        self.naming = naming or Naming()
        self.type: Any = namedtuple("State", list(variables))  # type: ignore[misc]

        def native(values: Sequence[Any]) -> Any:
            if isinstance(values, range):
                return values.start, max(values.start, values.stop)
            return [self.naming.states.register(value) for value in values]

        self.native_variables = [(variable.name, native(variable.values)) for variable in self.variables]
        self.native_actions = [self.naming.actions.register(action) for action in self.actions]
        if len(set(self.native_actions)) < len(self.actions):
            raise InputError("an action is listed twice")

    def __reduce__(self) -> tuple[Any, ...]:
        return Space, ({variable.name: variable.values for variable in self.variables}, self.actions, self.naming)

    def state(self, codes: Iterable[int]) -> Any:
        """The named tuple that the user's functions get."""
        return self.type._make(map(Variable.value, self.variables, codes))

    def parts(self, result: Any) -> tuple[Any, Any, Any]:
        """The next state, the reward and whether the episode is over, from what a step returned."""
        if not isinstance(result, tuple | list) or len(result) not in (2, 3):
            raise InputError("a step must return (next_state, reward) or (next_state, reward, terminated)")
        return result[0], result[1], result[2] if len(result) == 3 else False

    def values_of(self, state: Any) -> Sequence[Any]:
        """The value of each variable in a next state. One variable needs no tuple round it."""
        is_sequence = isinstance(state, Sequence | np.ndarray) and not isinstance(state, str)
        values: Any = state if is_sequence and getattr(state, "ndim", None) != 0 else (state,)
        if len(values) != len(self.variables) or isinstance(state, Mapping):
            names = ", ".join(variable.name for variable in self.variables)
            raise InputError(f"the next state must be a tuple or a list of the values of {names}, in that order")
        return cast(Sequence[Any], values)

    def outcomes(self, result: Any) -> list[tuple[float, Codes | None, float]]:
        """The chance, the next codes and the reward of each outcome that a step's result stands for."""
        state, reward, terminated = self.parts(result)
        if isinstance(reward, str | bytes | tuple | list | None) or not abs(float(reward)) <= 1e150:
            raise InputError(f"the reward is {reward!r}; it must be a finite number (forbid actions with allowed)")
        if terminated:
            return [(1.0, None, float(reward))]
        shares = itertools.product(*map(Variable.shares, self.variables, self.values_of(state)))
        return [(math.prod(it[1] for it in way), [it[0] for it in way], float(reward)) for way in shares]
