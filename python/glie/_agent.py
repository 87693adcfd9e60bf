"""An agent in the user's own loop."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import _glie, _spaces
from ._calls import Path, keywords, whole
from ._labels import Naming, is_numeric_array
from ._options import native_settings
from ._policy import Policy
from ._results import Run


class Agent:
    """Learns on a system that glie cannot drive: call `act`, do it, and tell `observe` what happened.

    `actions` is a count, a list, or a Gymnasium space. The settings are those of `learn`; a budget is needed only by
    schedules that fall over the run.
    """

    @keywords("learn")
    def __init__(self, actions: Any, discount: float | None = None, **settings: Any) -> None:
        """Make an agent."""
        is_space = hasattr(actions, "sample") and hasattr(actions, "contains")
        self._naming = _spaces.naming_of(actions) if is_space else Naming()
        listed = _spaces.actions_of(actions) if is_space else actions
        labels = (
            list(dict.fromkeys(map(self._naming.actions.register, listed)))
            if isinstance(listed, Iterable)
            else whole("actions", listed)
        )
        self._native = _glie.Agent.of(labels, native_settings({"discount": discount, **settings}))

    def _seen(self, observation: Any) -> Any:
        return observation if is_numeric_array(observation) else self._naming.states.register(observation)

    def _labels(self, allowed: Iterable[Any] | None) -> list[Any] | None:
        return None if allowed is None else [self._naming.actions.encode(action) for action in allowed]

    @keywords()
    def act(self, observation: Any, allowed: Iterable[Any] | None = None) -> Any:
        """Choose an action, among `allowed` if that is given.

        An observation other than the one that the last step led to begins a new episode.
        """
        return self._naming.actions.shaped(self._native.act(self._seen(observation), self._labels(allowed)))

    @keywords()
    def observe(
        self,
        reward: float,
        observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        allowed: Iterable[Any] | None = None,
    ) -> None:
        """Learn from the reward and the new observation that the last action led to. `allowed` is for the new one."""
        seen = self._seen(observation)
        self._native.observe(reward, seen, bool(terminated), bool(truncated), self._labels(allowed))

    @property
    def steps(self) -> int:
        """How many steps it has observed."""
        return self._native.steps()

    def result(self) -> Run:
        """What it has learned so far. Asking changes nothing."""
        return Run(self._native.result(), self._naming)

    @property
    def policy(self) -> Policy:
        """Its greedy policy so far."""
        return self.result().policy

    @keywords()
    def save(self, path: Path) -> None:
        """Save it atomically. The loaded agent goes on exactly as this one would."""
        if self._naming.actions.opaque:
            raise _glie.InputError(
                "a file holds only plain actions: numbers, text and tuples; pickle this agent instead"
            )
        self._native.save(path)

    @classmethod
    @keywords()
    def load(cls, path: Path) -> Agent:
        """Load a saved agent."""
        agent = cls.__new__(cls)
        agent._native, agent._naming = _glie.Agent.load(path), Naming()
        return agent

    def __repr__(self) -> str:
        return f"<Agent after {self.steps:,} steps>"
