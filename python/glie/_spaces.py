"""What a Gymnasium environment's spaces say about it."""

from __future__ import annotations

import functools
import importlib.util
import itertools
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _glie, _toy_text, _vector
from ._glie import InputError
from ._labels import Codec, Naming, sorted_keys

_MOST_ACTIONS = 1_000_000
# Up to this many states, a run's arrays have a row for each, whether it was met or not.
_MOST_LISTED_STATES = 100_000
_KINDS = ("Discrete", "MultiDiscrete", "MultiBinary", "Box", "Tuple", "Dict", "Text")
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
    is_vector: bool
    states: Any
    bounds: list[tuple[float, float]]
    variables: list[str]
    episode_limit: int | None
    model: _glie.Model | None
    flatten_mask: Callable[[Any], NDArray[np.bool_]] | None
    seed_spaces: Callable[[int], None]


def _kind(space: Any) -> str:
    other = "Text" if getattr(getattr(space, "dtype", None), "kind", None) == "U" else type(space).__name__
    return next((parent.__name__ for parent in type(space).__mro__ if parent.__name__ in _KINDS), other)


def _ranges(space: Any) -> list[tuple[float, float, bool]]:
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
            return [own for part in space.spaces for own in _ranges(part)]
        case "Dict":
            return [own for key in sorted(space.spaces) for own in _ranges(space[key])]
        case "Text":
            return [(-math.inf, math.inf, False)]
    raise InputError(f"observations from {space} cannot be learned on; wrap the environment to give numbers")


def actions_of(space: Any) -> list[Any]:
    """Every action of a space, as the environment takes it. Continuous ones are cut into levels."""
    _ensure_space("action_space", space)
    if _kind(space) not in _KINDS or any(math.isinf(high) and not real for _, high, real in _ranges(space)):
        raise InputError(f"the actions {space} cannot be listed; wrap the environment to offer a few discrete ones")
    ranges = _ranges(space)
    levels = iter(_glie.action_levels([(low, high) for low, high, is_continuous in ranges if is_continuous]))
    if math.prod(high - low + 1 for low, high, is_continuous in ranges if not is_continuous) > _MOST_ACTIONS:
        raise InputError(f"{space} has more actions than the limit of {_MOST_ACTIONS:,}")
    values = (next(levels) if real else range(int(low), int(high) + 1) for low, high, real in ranges)
    return _combinations(space, values)


def _combinations(space: Any, values: Iterator[Sequence[float]]) -> list[Any]:
    """The actions of a space, given the values of each of its numbers in turn."""
    match _kind(space):
        case "Discrete":
            return list(next(values))
        case "Tuple":
            return list(itertools.product(*(_combinations(part, values) for part in space.spaces)))
        case "Dict":
            keys = sorted(space.spaces)
            combinations = itertools.product(*(_combinations(space[key], values) for key in keys))
            return [dict(zip(keys, own, strict=True)) for own in combinations]
    entries = itertools.product(*itertools.islice(values, math.prod(space.shape)))
    return [np.array(action, dtype=space.dtype).reshape(space.shape) for action in entries]


def naming_of(space: Any) -> Naming:
    """The naming under which a policy's actions belong to `space`."""

    def takes_labels(part: Any) -> bool:
        if _kind(part) == "Tuple":
            return all(map(takes_labels, part.spaces))
        return _kind(part) not in ("Box", "Dict") and len(part.shape) < 2

    shapes = None if takes_labels(space) else {Codec().encode(action): action for action in actions_of(space)}
    return Naming(actions=Codec(shapes=shapes))


def flat_mask(mask: Any, space: Any = None) -> NDArray[np.bool_]:
    """One flag for each action, from Gymnasium's mask for each part of an action; or from such flags."""
    kind, parts = _kind(space), None
    if isinstance(mask, Mapping):
        parts = [(mask[key], space[key] if kind == "Dict" else None) for key in sorted_keys(mask)]
    elif isinstance(mask, tuple | list) and any(part is None or np.iterable(part) for part in mask):
        parts = [(part, space[at] if kind in ("Tuple", "MultiDiscrete") else None) for at, part in enumerate(mask)]
    elif mask is None and space is not None:
        return np.ones(len(actions_of(space)), dtype=bool)
    elif kind == "MultiBinary" and np.shape(mask) == space.shape:
        # 0 and 1 fix a bit, and 2 leaves it free.
        parts = [([bit != 1, bit != 0], None) for bit in np.ravel(mask)]
    if parts is None:
        flags = np.asarray(mask)
        if flags.dtype.kind not in "biuf" or flags.ndim == 0 or (flags.astype(bool) != flags).any():
            raise InputError(f"an action mask holds a 0 or a 1 for each action, and is not {mask!r}")
        return flags.ravel().astype(bool)
    return np.ravel(functools.reduce(np.logical_and.outer, [flat_mask(*part) for part in parts]))


def _ensure_space(name: str, space: Any) -> None:
    if not hasattr(space, "contains") and _kind(space) not in _KINDS:
        found = "missing" if space is None else f"of type {type(space).__name__}, not a Gymnasium space"
        raise InputError(f"the environment's {name} is {found}; give one such as gymnasium.spaces.Discrete(n) or Box")


def _seed_spaces(environment: Any, seed: int) -> None:
    """An environment may draw from its own spaces, whose generators `reset` does not seed."""
    layers = [*_toy_text.layers(environment), getattr(environment, "unwrapped", environment)]
    spaces = {id(space): space for layer in layers for space in (layer.observation_space, layer.action_space)}
    for space, own in zip(spaces.values(), np.random.SeedSequence(seed).spawn(len(spaces)), strict=True):
        if hasattr(space, "seed"):
            space.seed(int(own.generate_state(1)[0]))


def is_id(name: Any) -> bool:
    """Whether it is the id of a Gymnasium environment, such as Taxi-v4, and not a file."""
    return isinstance(name, str) and re.fullmatch(r"[\w:./-]+-v\d+", name) is not None and not os.path.exists(name)


def make(name: str) -> Any:
    """The environment with this id."""
    if not importlib.util.find_spec("gymnasium"):
        raise InputError(
            f'{name} is an environment of Gymnasium, which is not installed; pip install "glie[gymnasium]"'
        )
    gymnasium = importlib.import_module("gymnasium")
    try:
        return gymnasium.make(name)
    except gymnasium.error.Error as cause:
        raise InputError(f"Gymnasium cannot make {name}: {cause}") from cause


def is_environment(value: Any) -> bool:
    """Whether it has Gymnasium's interface."""
    return not isinstance(value, type) and all(hasattr(value, name) for name in ("step", "reset"))


def adapt(environment: Any, episode_limit: Any = None) -> _glie.Gymnasium:
    """The native adapter for an environment, whose episodes are to be cut at `episode_limit`."""
    is_vector = _vector.is_vector(environment)
    if is_vector and not hasattr(environment, "single_action_space"):
        raise InputError("this vector environment is not Gymnasium's; make one with gymnasium.make_vec")
    _toy_text.ensure_gymnasium(environment)
    for name in ("observation_space", "action_space"):
        _ensure_space(name, _vector.single_space(environment, name))
    own_limit = _toy_text.time_limit(environment)
    if isinstance(episode_limit, int | float) and own_limit and episode_limit > own_limit:
        raise InputError(
            f"the environment cuts its episodes at {own_limit} steps, before episode_limit; make it with "
            f"max_episode_steps={episode_limit}"
        )
    space, actions = (_vector.single_space(environment, name) for name in ("observation_space", "action_space"))
    numbers = _ranges(space)
    is_listed = _kind(space) == "Discrete" and space.n <= _MOST_LISTED_STATES
    unwrapped = getattr(environment, "unwrapped", environment)
    is_flat_dict = _kind(space) == "Dict" and len(space.spaces) == len(numbers)
    variables = list(map(str, sorted(space.spaces))) if is_flat_dict else _VARIABLES.get(type(unwrapped).__name__, [])
    description = Description(
        name=_toy_text.name_of(environment),
        actions=actions_of(actions),
        is_continuous=any(is_continuous for _, _, is_continuous in numbers),
        is_vector=is_vector,
        states=range(int(space.start), int(space.start + space.n)) if is_listed else None,
        bounds=[(low, high) for low, high, _ in numbers],
        variables=variables if len(variables) == len(numbers) else [],
        episode_limit=own_limit,
        model=_toy_text.trusted_model(environment),
        flatten_mask=None if _kind(actions) == "Discrete" else functools.partial(flat_mask, space=actions),
        seed_spaces=functools.partial(_seed_spaces, environment),
    )
    return _glie.Gymnasium(_vector.Copies(environment) if is_vector else environment, description)
