"""Running a step function in Python: once for each way that its draws can fall, or with a real generator."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _glie
from .._glie import InputError
from .draws import Draws, NotOffered
from .space import Codes, Space, is_number

_MOST_RUNS = 1_000_000
# A loop that draws until it succeeds is cut like any other unbounded draw: this deep, and this unlikely.
_CUT = 16, 1e-20
_ADVICE = (
    "The model can be learned and simulated. "
    "To solve it, draw from a few values in its place, as in rng.choice(values, p=chances)"
)
_local = threading.local()


class _Negligible(BaseException):
    """Leaves a run that is too unlikely to follow, past any handler of the user's."""


def _continuous(call: str) -> InputError:
    return InputError(f"{call} is continuous, so its outcomes cannot be listed. {_ADVICE}")


@functools.lru_cache(4096)
def validate(distribution: str, parameters: tuple[float, ...]) -> None:
    """Has NumPy itself refuse wrong parameters."""
    rng: Any = np.random.default_rng(0)
    if distribution == "categorical":
        rng.choice(len(parameters), p=parameters)
    elif distribution == "binomial" and parameters[0] % 1:
        raise ValueError("n is not a whole number")
    else:
        getattr(rng, distribution)(*parameters)


@functools.lru_cache(4096)
def _outcomes_of(distribution: str, parameters: tuple[float, ...]) -> list[tuple[int, float]]:
    validate(distribution, parameters)
    return [(int(value), chance) for value, chance in _glie.outcomes_of(distribution, list(parameters))]


class _Uniform:
    """`scale * u + offset` for a uniform draw u, which is decided only as far as comparisons ask."""

    __array_ufunc__ = None

    def __init__(self, tree: _Tree, interval: list[float], scale: float = 1.0, offset: float = 0.0) -> None:
        self._tree, self._interval, self._scale, self._offset = tree, interval, scale, offset

    def _affine(self, scale: Any, offset: Any) -> Any:
        if not (is_number(scale) and is_number(offset)):
            raise _continuous("rng.random")
        moved = self._scale * scale, self._offset * scale + offset
        return _Uniform(self._tree, self._interval, *moved) if scale else moved[1]

    def __lt__(self, other: Any) -> bool:
        if not is_number(other):
            raise _continuous("rng.random")
        (low, high), edge = self._interval, (other - self._offset) / self._scale
        share = min(max((edge - low) / (high - low), 0.0), 1.0)
        is_below = share == 1 or (share > 0 and self._tree.choose([(True, share), (False, 1 - share)]))
        if 0 < share < 1:
            self._interval[is_below] = edge
        return bool(is_below == (self._scale > 0))

    def __gt__(self, other: Any) -> bool:
        return not self < other

    def __floor__(self) -> int:
        whole = int(np.floor(min(self._scale * end for end in self._interval) + self._offset))
        while not self < whole + 1:
            whole += 1
        return whole

    def __int__(self) -> int:
        return -(-self).__floor__() if self < 0 else self.__floor__()

    def __add__(self, other: Any) -> Any:
        return self._affine(1, other)

    def __sub__(self, other: Any) -> Any:
        return self._affine(1, -other)

    def __rsub__(self, other: Any) -> Any:
        return self._affine(-1, other)

    def __mul__(self, other: Any) -> Any:
        return self._affine(other, 0)

    def __truediv__(self, other: Any) -> Any:
        return self._affine(1 / other, 0)

    def __neg__(self) -> Any:
        return self._affine(-1, 0)

    def _refuse(self, *_: Any) -> Any:
        raise _continuous("rng.random")

    __le__, __ge__, __radd__, __rmul__ = __lt__, __gt__, __add__, __mul__
    __float__ = __bool__ = __abs__ = __round__ = __pow__ = __rpow__ = __mod__ = __floordiv__ = __rtruediv__ = _refuse


class _Tree(Draws):
    """Visits each way that the draws can fall, depth first. A run repeats the last up to its last open choice."""

    def __init__(self) -> None:
        self._taken: list[list[int]] = []
        self._depth, self.chance = 0, 1.0
        self.made: list[str] = []

    def choose(self, outcomes: Sequence[tuple[Any, float]]) -> Any:
        if self._depth == len(self._taken):
            self._taken.append([0, len(outcomes)])
        place, count = self._taken[self._depth]
        if count != len(outcomes):
            raise InputError("the step function draws differently when it is run again; use only rng for chance")
        self._depth, self.chance = self._depth + 1, self.chance * outcomes[place][1]
        if self._depth > _CUT[0] and self.chance < _CUT[1]:
            raise _Negligible
        return outcomes[place][0]

    def advance(self) -> bool:
        """Prepares the next run, if there is one."""
        while self._taken and self._taken[-1][0] + 1 == self._taken[-1][1]:
            self._taken.pop()
        if self._taken:
            self._taken[-1][0] += 1
        self._depth, self.chance, self.made = 0, 1.0, []
        return bool(self._taken)

    def _draw(self, distribution: str, parameters: Sequence[Any], call: str) -> Any:
        if distribution == "uniform":
            return _Uniform(self, [0.0, 1.0])
        if distribution in ("normal", "gamma"):
            raise _continuous(f"rng.{call}")
        value = self.choose(_outcomes_of(distribution, tuple(map(float, parameters))))
        self.made.append(f"rng.{call} gave {value}")
        return value

    def _shown(self, value: Any) -> Any:
        if not isinstance(value, _Uniform):
            self.made[-1] = f"{self.made[-1].rpartition(' gave ')[0]} gave {value}"
        return value


class Replayer:
    """The user's functions, as the native code calls them: with a state's codes, an action's index and a seed."""

    def __init__(self, step: Callable[..., Any], allowed: Callable[..., Any] | None, space: Space) -> None:
        self.step, self.allowed, self.space = step, allowed, space

    def allows(self, codes: Codes, action: int, _: int = 0) -> bool:
        """Whether the state allows the action."""
        return self.allowed is None or bool(self.allowed(self.space.state(codes), self.space.actions[action]))

    def outcomes(
        self, codes: Codes, action: int, _: int = 0, most: int = _MOST_RUNS
    ) -> list[tuple[float, Codes | None, float]]:
        """The chance, the next codes and the reward of every way that the draws can fall."""
        state, tree = self.space.state(codes), _Tree()
        found: list[tuple[float, Codes | None, float]] = []
        for _ in range(most):
            try:
                result = self.step(state, self.space.actions[action], tree)
                found += [(tree.chance * share, *rest) for share, *rest in self.space.outcomes(result)]  # type: ignore[misc]
            except _Negligible:
                pass
            except NotOffered as cause:
                raise InputError(f"the outcomes of {cause} cannot be listed. {_ADVICE}") from None
            except InputError as cause:
                raise InputError(f"{cause}, after {' and '.join(tree.made)}" if tree.made else str(cause)) from None
            except TypeError as cause:
                raise (_continuous("rng.random") if _Uniform.__name__ in str(cause) else cause) from None
            if not tree.advance():
                return found
        raise InputError(f"one step has more than {most:,} outcomes; use learn or simulate, which list none")

    def sample(self, codes: Codes, action: int, seed: int) -> tuple[Codes | None, float]:
        """The next codes and the reward of one step with a real generator."""
        if not hasattr(_local, "rng"):
            _local.rng = np.random.Generator(np.random.PCG64())
        # This is many times faster than making a generator.
        state = {"state": seed << 64 | seed, "inc": 1}
        _local.rng.bit_generator.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
        found = self.space.outcomes(self.step(self.space.state(codes), self.space.actions[action], _local.rng))
        drawn = _local.rng.choice(len(found), p=[outcome[0] for outcome in found]) if len(found) > 1 else 0
        return found[drawn][1:]
