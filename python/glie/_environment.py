"""A model as a Gymnasium environment. This is the only module that needs Gymnasium."""

from __future__ import annotations

import functools
from typing import Any

import gymnasium
import numpy as np

from . import _glie

Outcome = tuple[float, int, float, bool]


class ModelEnvironment(gymnasium.Env[Any, Any]):
    """See `Model.to_gymnasium`."""

    def __init__(self, model: _glie.Model) -> None:
        states, actions, _ = model.size()
        self._model = model
        _, _, self.episode_limit, self._is_cost = model.about()
        self.observation_space = gymnasium.spaces.Discrete(states)
        self.action_space = gymnasium.spaces.Discrete(max(actions, 1))
        self.initial_state_distrib = np.zeros(states)
        for state, chance in model.start():
            self.initial_state_distrib[state] += chance
        self._action_count = max(actions, 1)
        self._state, self._steps = 0, 0

    @functools.cached_property
    def _sampler(self) -> _glie.Sampler:
        return _glie.Sampler(self._model)

    @functools.cached_property
    def P(self) -> dict[int, dict[int, list[Outcome]]]:
        """The transition table, as in Gymnasium's toy-text environments."""
        return {state: self._row(state) for state in range(len(self.initial_state_distrib))}

    def _row(self, state: int) -> dict[int, list[Outcome]]:
        row: dict[int, list[Outcome]] = {}
        for action, following, chance, reward, ends in self._model.outcomes(state):
            outcome = chance, state if following is None else following, -reward if self._is_cost else reward, ends
            row.setdefault(action or 0, []).append(outcome)
        return row or {0: [(1.0, state, 0.0, True)]}

    def _info(self) -> dict[str, Any]:
        mask = np.zeros(self._action_count, dtype=np.int8)
        mask[self._model.actions_in(self._state) or 0] = 1
        return {"action_mask": mask}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """Begin an episode."""
        super().reset(seed=seed)
        self._state, self._steps = self._sampler.start(int(self.np_random.bit_generator.random_raw())), 0
        return self._state, self._info()

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Take an action."""
        if not 0 <= action < self._action_count:
            raise _glie.InputError(f"the action is {action}; it must be from 0 to {self._action_count - 1}")
        bits = int(self.np_random.bit_generator.random_raw())
        self._state, reward, terminated = self._sampler.step(self._state, int(action), bits)
        self._steps += 1
        return self._state, reward, terminated, self._steps == self.episode_limit, self._info()
