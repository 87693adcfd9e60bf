"""A Gymnasium vector environment, with the outcome of each copy apart."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

Start = tuple[Any, dict[str, Any]]
Outcome = tuple[Any, float, bool, bool, dict[str, Any]]


def is_vector(environment: Any) -> bool:
    """Whether it steps several copies at once."""
    return hasattr(environment, "num_envs")


def single_space(environment: Any, name: str) -> Any:
    """The `observation_space` or the `action_space` of one copy."""
    return getattr(environment, f"single_{name}" if is_vector(environment) else name, None)


def _own(info: Any, copy: int, name: str) -> Any:
    """One copy's entry in an info: a list with a dict for each, or one dict in which `_name` says which have it."""
    if not isinstance(info, Mapping):
        return info[copy].get(name)
    if name not in info or (f"_{name}" in info and not info[f"_{name}"][copy]):
        return None
    if isinstance(value := info[name], Mapping):
        return {key: _own(value, copy, key) for key in value if not str(key).startswith("_")}
    return value[copy]


class Copies:
    """Gives for each copy what `step` returned and what `reset` returned, whichever way the environment resets."""

    def __init__(self, environment: Any) -> None:
        self._environment, self._utilities = environment, importlib.import_module("gymnasium.vector.utils")
        # The metadata can be shared with other environments of the same class, so the attribute comes first.
        mode = getattr(environment.unwrapped, "autoreset_mode", None) or environment.metadata.get("autoreset_mode")
        self._mode = getattr(mode, "value", mode) or "NextStep"
        self._ended = np.zeros(environment.num_envs, bool)

    def _starts(self, observations: Any, info: Any) -> list[Start]:
        each = self._utilities.iterate(self._environment.observation_space, observations)
        return [(seen, {"action_mask": _own(info, copy, "action_mask")}) for copy, seen in enumerate(each)]

    def reset(self, seed: int | None = None) -> list[Start]:
        """Begin an episode in every copy."""
        self._ended[:] = False
        # Gymnasium seeds the copies with consecutive numbers, so runs with neighbouring seeds would share episodes.
        spread = None if seed is None else int(np.random.SeedSequence(seed).generate_state(1)[0])
        return self._starts(*self._environment.reset(seed=spread))

    def step(self, actions: list[Any]) -> list[tuple[Outcome | None, Start | None]]:
        """Take one action in each copy."""
        space = self._environment.single_action_space
        batch = self._utilities.concatenate(space, actions, self._utilities.create_empty_array(space, len(actions)))
        observations, rewards, terminated, truncated, info = self._environment.step(batch)
        now, ended = self._starts(observations, info), np.logical_or(terminated, truncated)
        starts: list[Start | None] = [None] * len(now)
        if self._mode == "Disabled" and ended.any():
            # The reset may write over the observations that ended the episodes.
            now = deepcopy(now)
            after = self._starts(*self._environment.reset(options={"reset_mask": ended.copy()}))
            starts = [start if has_ended else None for start, has_ended in zip(after, ended, strict=True)]
        elif self._mode == "SameStep":
            for copy in np.flatnonzero(ended).tolist():
                last = _own(info, copy, "final_obs"), _own(info, copy, "final_info") or {}
                starts[copy], now[copy] = now[copy], last
        was_reset, self._ended = self._ended, ended & (self._mode == "NextStep")
        return [
            (None, seen)
            if was_reset[copy]
            else ((seen[0], rewards[copy], terminated[copy], truncated[copy], seen[1]), starts[copy])
            for copy, seen in enumerate(now)
        ]
