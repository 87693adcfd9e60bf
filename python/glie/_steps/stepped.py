"""A step function, as the native problem that a model holds."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import pickle
import random
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _copies, _glie
from .._glie import InputError
from .._labels import by_name
from .calls import OtherChance
from .checking import check_program, check_repeats, check_rule, pairs_of
from .compiling import compile_policy, compile_step
from .replay import Replayer
from .space import Space
from .symbols import Unsupported

RANDOM_POLICY = "to act at random, return the chance of each action, as in {0: 0.9, 1: 0.1}"


@contextlib.contextmanager
def _without_other_chance(function: str, advice: str) -> Iterator[None]:
    """Refuses a function that draws from any generator but `rng`, since none of those draws would be known."""

    def states() -> Any:
        return random.getstate(), pickle.dumps(np.random.get_state())

    before = states()
    try:
        yield
        if states() != before:
            raise OtherChance("it takes chance from random or np.random")
    except OtherChance as cause:
        raise InputError(f"{function} cannot be used, because {cause}; {advice}") from None


@dataclasses.dataclass(frozen=True)
class Stepped:
    """The native problem, with what Python must know of it."""

    native: _glie.Steps
    space: Space
    replayed: tuple[Replayer, str, tuple[Any, bool]] | None = None
    """If it is not compiled: the functions, why not, and the start and whether it holds costs."""
    changes: tuple[tuple[Any, ...], ...] = ()

    @classmethod
    def of(cls, step: Any, variables: Any, actions: Any, allowed: Any, start: Any, cost: bool) -> Stepped:
        """Compiles the functions and checks the program, or else prepares to replay them."""
        _ensure_takes(step, "step", "s", "a", "rng")
        if allowed is not None:
            _ensure_takes(allowed, "allowed", "s", "a")
        space = Space(variables, actions)
        replayer, defined = (
            Replayer(step, allowed, space),
            (None if start is None else _label(space, start), bool(cost)),
        )
        unnamed = _glie.Steps.replayed(space.native_variables, space.native_actions, replayer, "")
        try:
            root = None if start is None else unnamed.codes(defined[0])
        except InputError as cause:
            raise InputError(f"start: {cause}") from None
        with _without_other_chance("the step function", "draw only from its rng"):
            try:
                native = compile_step(step, allowed, space)
                check_program(native, replayer, root)
                is_uniform = re.match(r"rng.(random|uniform) .* is continuous", native.objection() or "")
                if not (is_uniform and _can_be_listed(replayer, root)):
                    return cls(native.defined(*defined), space)
                reason = "what rng.random() is compared with depends on the draw itself"
            except Unsupported as cause:
                reason = str(cause)
            check_repeats(replayer, root)
        return cls._replaying((_snapshot(replayer), reason, defined), ())

    @classmethod
    def _replaying(cls, replayed: tuple[Replayer, str, tuple[Any, bool]], changes: Any) -> Stepped:
        (replayer, reason, defined), space = replayed, replayed[0].space
        note = f"The step function is replayed in Python, which is far slower than compiling it. The cause is {reason}."
        for variable in (it for it in space.variables if it.is_grid):
            note += f" A next {variable.name} between two points of its grid is shared between them linearly."
        note += " Any unbounded draw is cut where its tail has a chance below 1e-18."
        native = _glie.Steps.replayed(space.native_variables, space.native_actions, replayer, note).defined(*defined)
        for change in changes:
            native = native.replaced(*change)
        return cls(native, space, replayed, changes)

    def label(self, state: Any) -> Any:
        """The native label of a state."""
        return _label(self.space, state)

    def replaced(self, *change: Any) -> Stepped:
        """With another start, discount, episode limit or name."""
        return dataclasses.replace(self, native=self.native.replaced(*change), changes=(*self.changes, change))

    def rule(self, policy: Callable[[Any], Any]) -> _glie.Policy | None:
        """A function from states to actions as a program, if it can be compiled."""
        _ensure_takes(policy, "policy", "s")
        with _without_other_chance("the policy", RANDOM_POLICY), contextlib.suppress(Unsupported):
            rule = compile_policy(policy, self.space)
            check_rule(rule, policy, self.space)
            return rule
        return None

    def identity(self) -> str:
        """What tells it from any other problem."""
        functions = self.replayed and _copies.fingerprint((self.replayed, self.changes)).hex()
        return f"{_glie.identity(self.native)}{functions or ''}"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.replayed is None:
            return Stepped, (self.native, self.space)
        return _received, (_copies.dumps((self.replayed, self.changes)),)


def _ensure_takes(function: Any, name: str, *parameters: str) -> None:
    try:
        # A built-in function may have no signature.
        with contextlib.suppress(ValueError):
            inspect.signature(function).bind(*parameters)
    except TypeError:
        raise InputError(f"{name} must be a function that is called as {name}({', '.join(parameters)})") from None


def _received(pickled: bytes) -> Stepped:
    return Stepped._replaying(*pickle.loads(pickled))


def _label(space: Space, state: Any) -> Any:
    return space.naming.states.encode(by_name(state, space.type._fields))


def _snapshot(replayer: Replayer) -> Replayer:
    """The functions with the values that they capture now, which may have changed by the time that they are run."""
    try:
        step, allowed = pickle.loads(_copies.dumps((replayer.step, replayer.allowed)))
    except Exception:
        return replayer
    return Replayer(step, allowed, replayer.space)


def _can_be_listed(replayer: Replayer, root: list[int] | None) -> bool:
    """Whether replaying finds the outcomes of some pairs, where the program cannot."""
    pairs = [(root or codes, action) for codes, action in pairs_of(replayer.space, random.Random(0), 30)]
    try:
        return bool([replayer.outcomes(*pair, most=1000) for pair in pairs if replayer.allows(*pair)])
    except InputError:
        return False
