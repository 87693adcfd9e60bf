"""What a Gymnasium environment's spaces say about it."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _glie, _toy_text
from ._glie import InputError

_MOST_ACTIONS = 1_000_000
# Up to this many states, a run's arrays have a row for each, whether it was met or not.
_MOST_LISTED_STATES = 100_000
_VARIABLES = {
    "BlackjackEnv": ["player's total", "dealer's card", "usable ace"],
    "CartPoleEnv": ["cart position", "cart speed", "pole angle", "pole spin"],
    "MountainCarEnv": ["position", "speed"],
}


@dataclass
class Description:
    """What the native adapter needs to know."""

    name: str | None
    actions: list[Any]
    is_continuous: bool
    states: Any
    bounds: list[tuple[float, float]]
    variables: list[str]
    episode_limit: int | None
    model: _glie.Model | None


def _kind(space: Any) -> str:
    known = ("Discrete", "MultiDiscrete", "MultiBinary", "Box", "Tuple", "Dict", "Text")
    return next((parent.__name__ for parent in type(space).__mro__ if parent.__name__ in known), type(space).__name__)


def _measurements(space: Any) -> list[tuple[float, float, bool]]:
    """The lowest and highest value of each number in an observation, and whether it is continuous."""
    match _kind(space):
        case "Discrete":
            return [(float(space.start), float(space.start + space.n - 1), False)]
        case "MultiDiscrete":
            return [
                (float(low), float(low + n - 1), False)
                for low, n in zip(space.start.flat, space.nvec.flat, strict=True)
            ]
        case "MultiBinary":
            return [(0.0, 1.0, False)] * math.prod(space.shape)
        case "Box":
            return [
                (float(low), float(high), space.dtype.kind == "f")
                for low, high in zip(space.low.flat, space.high.flat, strict=True)
            ]
        case "Tuple":
            return [measurement for part in space.spaces for measurement in _measurements(part)]
        case "Dict":
            return [measurement for key in sorted(space.spaces) for measurement in _measurements(space[key])]
        case "Text":
            return []
    raise InputError(f"observations from {space} cannot be learned on; wrap the environment to give numbers")


def actions_of(space: Any) -> list[Any]:
    """Every action of a space, as the environment takes it."""
    kind = _kind(space)
    if kind not in ("Discrete", "MultiDiscrete", "MultiBinary", "Tuple") or any(
        part[2] for part in _measurements(space)
    ):
        raise InputError(f"the actions {space} cannot be listed; wrap the environment to offer a few discrete ones")
    ranges = [range(int(low), int(high) + 1) for low, high, _ in _measurements(space)]
    if math.prod(map(len, ranges)) > _MOST_ACTIONS:
        raise InputError(f"{space} has more actions than the limit of {_MOST_ACTIONS:,}")
    if kind == "Discrete":
        return list(ranges[0])
    if kind == "Tuple":
        return list(itertools.product(*map(actions_of, space.spaces)))
    return [np.array(action, dtype=space.dtype).reshape(space.shape) for action in itertools.product(*ranges)]


def is_environment(value: Any) -> bool:
    """Whether it has Gymnasium's interface."""
    return not isinstance(value, type) and all(hasattr(value, name) for name in ("step", "reset", "action_space"))


def adapt(environment: Any) -> _glie.Gymnasium:
    """The native adapter for an environment."""
    if hasattr(environment, "num_envs"):
        raise InputError(
            "a vector environment adds a false step after each ending; give a single one, from gymnasium.make"
        )
    space = environment.observation_space
    measurements = _measurements(space)
    is_listed = _kind(space) == "Discrete" and space.n <= _MOST_LISTED_STATES
    unwrapped = getattr(environment, "unwrapped", environment)
    is_flat_dict = _kind(space) == "Dict" and len(space.spaces) == len(measurements)
    variables = sorted(space.spaces) if is_flat_dict else _VARIABLES.get(type(unwrapped).__name__, [])
    description = Description(
        name=_toy_text.name_of(environment),
        actions=actions_of(environment.action_space),
        is_continuous=any(is_continuous for _, _, is_continuous in measurements),
        states=range(int(space.start), int(space.start + space.n)) if is_listed else None,
        bounds=[(low, high) for low, high, _ in measurements],
        variables=variables if len(variables) == len(measurements) else [],
        episode_limit=_toy_text.time_limit(environment),
        model=_toy_text.trusted_model(environment),
    )
    return _glie.Gymnasium(environment, description)
