"""Models from the transition tables of Gymnasium's toy-text environments."""

from __future__ import annotations

import copy
import math
import random
from collections.abc import Iterator, Mapping
from typing import Any

from . import _glie
from ._glie import InputError

# These wrappers leave every transition as it is.
_HARMLESS = {
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
}
_CHANGING = {"ActionWrapper", "ObservationWrapper", "RewardWrapper"}
_PROBE_STEPS = 5000
_INSTEAD = "estimate a model with Model.from_rollouts, or learn on the environment itself"


def _layers(environment: Any) -> Iterator[Any]:
    """The wrappers, from the outside in."""
    while environment is not getattr(environment, "unwrapped", environment) and hasattr(environment, "env"):
        yield environment
        environment = environment.env


def _is_gymnasiums(value: Any) -> bool:
    return type(value).__module__.startswith("gymnasium.")


def name_of(environment: Any) -> str | None:
    """The id that the environment was made from."""
    return getattr(getattr(getattr(environment, "unwrapped", None), "spec", None), "id", None)


def time_limit(environment: Any) -> int | None:
    """The step at which its episodes are cut short."""
    limits = [layer._max_episode_steps for layer in _layers(environment) if type(layer).__name__ == "TimeLimit"]
    return min(limits, default=getattr(environment, "episode_limit", None))


def _is_stock(environment: Any) -> bool:
    """Whether it is all Gymnasium's own code, whose tables are known to be true."""
    harmless = all(_is_gymnasiums(layer) and type(layer).__name__ in _HARMLESS for layer in _layers(environment))
    return harmless and _is_gymnasiums(getattr(environment, "unwrapped", environment))


def trusted_model(environment: Any) -> _glie.Model | None:
    """The environment's model, if that is known to be true without taking a step."""
    if not _is_stock(environment) or not hasattr(environment.unwrapped, "P"):
        return None
    return None if getattr(environment.unwrapped, "fickle_passenger", False) else from_environment(environment)


def from_environment(environment: Any) -> _glie.Model:
    """See `Model.from_gymnasium`."""
    inner = getattr(environment, "unwrapped", environment)
    if not hasattr(inner, "P"):
        raise InputError(f"{name_of(environment) or type(inner).__name__} has no transition table P; {_INSTEAD}")
    if getattr(inner, "fickle_passenger", False):
        raise InputError(f"the fickle passenger is missing from the table P; {_INSTEAD}")
    for layer in _layers(environment):
        if _CHANGING & {parent.__name__ for parent in type(layer).__mro__}:
            raise InputError(f"the wrapper {type(layer).__name__} changes what the table P describes; {_INSTEAD}")
    model = from_table(inner.P)
    start = getattr(inner, "initial_state_distrib", None)
    if not _is_stock(environment) and hasattr(environment, "step"):
        _probe(environment, inner.P)
    starts = None if start is None else [(state, float(chance)) for state, chance in enumerate(start)]
    return model.replaced(starts, None, time_limit(environment), name_of(environment), None)


def _items(table: Any) -> list[tuple[Any, Any]]:
    return list(table.items() if isinstance(table, Mapping) else enumerate(table))


def _ordered(labels: list[Any]) -> dict[Any, int]:
    distinct = list(dict.fromkeys(labels))
    is_whole = all(hasattr(label, "__index__") for label in distinct)
    return {label: index for index, label in enumerate(sorted(distinct) if is_whole else distinct)}


def from_table(table: Any) -> _glie.Model:
    """A model from `P[state][action] = [(probability, next_state, reward, terminated), ...]`."""
    try:
        rows = [
            (state, action, following, float(chance), float(reward), bool(ends and ends[0]))
            for state, by_action in _items(table)
            for action, outcomes in _items(by_action)
            for chance, following, reward, *ends in outcomes
        ]
        states = _ordered([state for state, _ in _items(table)] + [row[2] for row in rows])
        actions = _ordered([row[1] for row in rows])
    except (TypeError, ValueError) as cause:
        raise InputError(
            f"P[state][action] must list (probability, next_state, reward, terminated): {cause}"
        ) from cause
    # A state in which every action only ends the episode again, for nothing, is terminal.
    live = {state for state, _, following, _, reward, ends in rows if not (ends and following == state and reward == 0)}
    indexed = [(states[row[0]], actions[row[1]], states[row[2]], *row[3:]) for row in rows if row[0] in live]
    return _glie.model_from_rows(indexed, list(states), list(actions))


def _probe(environment: Any, table: Any) -> None:
    """Try a copy of the environment at random, and refuse it if it does something that its table does not list."""
    try:
        environment = copy.deepcopy(environment)
    except (TypeError, copy.Error) as cause:
        raise InputError(
            f"the environment cannot be copied to check it against P; give env.unwrapped.P itself: {cause}"
        ) from cause
    choose = random.Random(0).choice
    state, _ = environment.reset(seed=0)
    for _ in range(_PROBE_STEPS):
        options = (
            _items(table.get(state, {}) if isinstance(table, Mapping) else table[state])
            if hasattr(state, "__index__") or isinstance(state, str | tuple)
            else []
        )
        if not options:
            raise InputError(f"the environment gave the observation {state!r}, for which P lists nothing; {_INSTEAD}")
        action, outcomes = choose(options)
        following, reward, terminated, truncated, _ = environment.step(action)
        if not any(
            chance > 0
            and listed == following
            and math.isclose(paid, reward, rel_tol=1e-6, abs_tol=1e-12)
            and (not ends or bool(ends[0]) == bool(terminated))
            for chance, listed, paid, *ends in outcomes
        ):
            found = f"action {action} in state {state} led to {following} with the reward {reward}"
            raise InputError(f"the table P is not the environment: {found}, which P does not list; {_INSTEAD}")
        state = environment.reset()[0] if terminated or truncated else following
