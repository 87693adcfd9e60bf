"""Holding a program against the function that it was compiled from, on sampled states, actions and draws."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _glie
from .._glie import InputError
from .draws import Draws
from .replay import Replayer, validate
from .space import Codes, Space
from .symbols import Unsupported

_SAMPLES = 150
_ROUNDS = 6
Pair = tuple[Codes, int]


class _Script(Draws):
    """Gives the function the values that the program drew, as long as it asks for the same draws."""

    def __init__(self, draws: Sequence[tuple[str, list[float], float]]) -> None:
        self.left, self.differs = list(draws)[::-1], False

    def _draw(self, distribution: str, parameters: Sequence[Any], call: str) -> Any:
        if distribution not in ("uniform", "normal"):
            validate(distribution, tuple(map(float, parameters)))
        drawn, known, value = self.left.pop() if self.left else ("", [], 0.0)
        self.differs |= (
            drawn != distribution or len(known) != len(parameters) or not all(map(_is_close, parameters, known))
        )
        return value if distribution in ("uniform", "normal", "gamma") else int(value)


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-11, abs_tol=1e-300)


def pairs_of(space: Space, chooser: random.Random, count: int) -> list[Pair]:
    """Some states and actions. Faults lie at the ends of ranges, so those come more often."""

    def code(codes: range) -> int:
        share = chooser.random()
        return codes[0] if share < 0.15 else codes[-1] if share < 0.3 else codes[int((share - 0.3) / 0.7 * len(codes))]

    actions = range(len(space.actions))
    return [([code(variable.codes) for variable in space.variables], code(actions)) for _ in range(count)]


def _rounds(steps: _glie.Steps, space: Space, root: Codes | None) -> Iterator[tuple[Pair, bool, Any]]:
    """Each pair, whether its state is surely one of the model's, and what the program does there."""
    chooser = random.Random(0)
    pairs = pairs_of(space, chooser, _SAMPLES if root is None else _SAMPLES // 2)
    yield from ((pair, root is None, trace) for pair, trace in zip(pairs, steps.trace(pairs, 0), strict=True))
    reached = [root] if root is not None else []
    for seed in range(_ROUNDS if reached else 0):
        pairs = [(reached[-1 - at % len(reached)], pair[1]) for at, pair in enumerate(pairs_of(space, chooser, 12))]
        for pair, trace in zip(pairs, steps.trace(pairs, seed), strict=True):
            yield pair, True, trace
            reached += [trace[2][0]] if trace[0] and trace[2] and not trace[2][2] else []


def check_program(steps: _glie.Steps, replayer: Replayer, root: Codes | None) -> None:
    """Raises `Unsupported` if they differ, and `InputError` if both fail in one of the model's states."""
    space = replayer.space
    for (codes, action), counts, (is_allowed, draws, outcome, fault) in _rounds(steps, space, root):
        script, state, raised = _Script(draws), space.state(codes), None
        try:
            with np.errstate(divide="raise", invalid="raise", over="raise"):
                is_same = replayer.allows(codes, action) == is_allowed
                if is_same and is_allowed:
                    found = space.outcomes(replayer.step(state, space.actions[action], script))
                    is_same = outcome is not None and not (script.differs or script.left)
                    is_same = is_same and _is_among(outcome, found)
        except Exception as cause:
            is_same, raised = fault is not None, cause
        if not is_same:
            raise Unsupported(
                f"its program gave another result than it does, in {state} with action {space.actions[action]}"
            )
        if fault is not None and counts:
            raise InputError(fault) from (None if isinstance(raised, InputError) else raised)


def _is_among(outcome: Any, found: list[tuple[float, Codes | None, float]]) -> bool:
    codes, reward, is_over = outcome
    return any(
        own == (None if is_over else codes) and math.isclose(paid, reward, rel_tol=1e-9, abs_tol=1e-12)
        for _, own, paid in found
    )


def check_rule(rule: _glie.Policy, policy: Callable[[Any], Any], space: Space) -> None:
    """Raises `Unsupported` if the rule and the function differ."""

    def compiled(state: Any) -> Any:
        return rule.act(space.naming.states.encode(tuple(state)), None, None)

    for codes, _ in pairs_of(space, random.Random(0), _SAMPLES):
        state, results = space.state(codes), []
        for act in (compiled, policy):
            try:
                results.append(space.naming.actions.encode(act(state)))
            except Exception:
                results.append(InputError)
        if results[0] != results[1] and (results[0] is not InputError or results[1] in space.native_actions):
            raise Unsupported(f"its program gave another action than it does, in {state}")


def check_repeats(replayer: Replayer, root: Codes | None) -> None:
    """Refuses a function whose result does not follow from its state, its action and its draws."""
    for seed, (codes, action) in enumerate(pairs_of(replayer.space, random.Random(0), 30)):
        state = codes if root is None else root
        try:
            results = [replayer.allows(state, action) and replayer.sample(state, action, seed) for _ in range(2)]
        except InputError as cause:
            named = str(replayer.space.state(state)).removeprefix("State")
            where = f"state {named}, with action {replayer.space.actions[action]}"
            raise InputError(f"{cause}. That is in {where}") from None
        if results[0] != results[1]:
            raise InputError(
                "the step function gave two results for the same state, action and draws; take all chance from its "
                "rng, and keep whatever it remembers in the state"
            )
