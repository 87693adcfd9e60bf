"""Policies."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _glie
from ._calls import Path, keywords, whole
from ._labels import Naming, by_name, holds_object, is_numeric_array
from ._sources import Columns, cell, reading, source
from ._spaces import flat_mask
from ._steps import RANDOM_POLICY
from ._table import Table

_REPEATS = 500


class Policy(Mapping[Any, Any]):
    """A read-only mapping from states to actions. `policy(observation)` acts on a raw observation.

    It has no entry for a terminal state or one that it never saw. Make one from any mapping, in which an action may
    also be a mapping from actions to probabilities.
    """

    @keywords()
    def __init__(self, choices: Mapping[Any, Any]) -> None:
        if not hasattr(choices, "items"):
            raise _glie.InputError(f"a policy is a mapping from states to actions, not {type(choices).__name__}")
        self._naming = Naming()
        self._native = _from_mapping(choices, self._naming.states.register, self._naming.actions.register)

    @classmethod
    def _of(cls, native: _glie.Policy, naming: Naming) -> Policy:
        policy = cls.__new__(cls)
        policy._native, policy._naming = native, naming
        return policy

    @classmethod
    @keywords()
    def load(cls, table: Any, *, columns: Columns | None = None) -> Policy:
        """Load a saved policy, or a file or DataFrame of `state` and `action`. `columns` maps other names."""
        settings = reading(columns, None, None)
        return cls._of(_glie.Policy.read(source(table, "policy", settings), settings), Naming())

    @keywords()
    def save(self, path: Path) -> None:
        """Save it atomically: as `.parquet`, which keeps the labels' types and any bins or weights, or as `.csv`."""
        self._native.save(path)

    def __call__(self, observation: Any, steps_left: int | None = None, *, action_mask: Any = None) -> Any:
        """The action for a raw observation, among those that `action_mask` allows, as in Gymnasium.

        Where it has no entry, or one that is masked, it acts uniformly at random. It raises `InputError` for an
        observation that is not shaped like its states, and for a state that a given model does not have.
        """
        mask = None if action_mask is None else flat_mask(action_mask).tolist()
        action = self._native.act(self._label(observation), whole("steps_left", steps_left), mask)
        return self._naming.actions.shaped(action)

    @functools.cached_property
    def _has_objects(self) -> bool:
        return self._native.has_objects()

    @functools.cached_property
    def variables(self) -> dict[str, type]:
        """The name and the type of each variable of a state, where they have names."""
        return self._native.variables()

    def _label(self, state: Any) -> Any:
        if is_numeric_array(state):
            return state
        if hasattr(state, "keys"):
            state = by_name(state, self.variables)
        label = self._naming.states.encode(state)
        # A table holds a date or a UUID as its text.
        return cell(state) if label is not state and holds_object(label) and not self._has_objects else label

    def __getitem__(self, state: Any) -> Any:
        action = next(iter(self.probabilities(state)))
        return self._naming.actions.shaped(action) if self._naming.actions.shapes else action

    def probabilities(self, state: Any) -> dict[Any, float]:
        """The chance of each action in `state`, the likeliest first."""
        self._ensure_listed()
        choices = self._native.choices(self._label(state))
        if not choices:
            raise KeyError(state)
        return {self._naming.actions.decode(action): chance for action, chance in choices}

    def __iter__(self) -> Iterator[Any]:
        self._ensure_listed()
        return iter(self._naming.states.decode_all(self._native.states()))

    def __len__(self) -> int:
        return len(self._native)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Where states are numbered from 0, the action of each; -1, or None among names, where there is no entry."""
        # Without this, NumPy would take the states for the array.
        states = self._native.numbered_states()
        if states is None or self._native.is_greedy():
            raise TypeError("this policy's states are not numbered from 0; use dict(policy) or policy.table")
        chosen = dict(self)
        is_numbered = all(isinstance(action, int) for action in chosen.values())
        actions = (chosen.get(state, -1 if is_numbered else None) for state in range(states))
        return np.fromiter(actions, dtype or (np.int64 if is_numbered else object), states)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Policy) and (self._native.is_greedy() or other._native.is_greedy()):
            return self._native.equals(other._native)
        return super().__eq__(other)

    def __bool__(self) -> bool:
        return self._native.is_greedy() or len(self) > 0

    def _ensure_listed(self) -> None:
        if self._native.is_greedy():
            raise TypeError("a policy over tiles or a network has no states to list; call policy(observation)")

    def at(self, steps_left: int) -> Policy:
        """With a horizon, the policy when this many steps are left."""
        return Policy._of(self._native.at(whole("steps_left", steps_left) or 0), self._naming)

    @property
    def horizon(self) -> int | None:
        """The horizon that it was made for, if that is finite."""
        return self._native.horizon()

    @property
    def bin_edges(self) -> list[list[float]] | None:
        """For a policy over bins, the edges between those of each variable."""
        return self._native.bin_edges()

    @property
    def table(self) -> Table:
        """Its entries, as they are saved."""
        self._ensure_listed()
        return Table(self._native.table(), self._naming)

    def __repr__(self) -> str:
        if self._native.is_greedy():
            return "Policy(over a network)" if self._native.has_network() else "Policy(over tiles)"
        shown = [f"{state!r}: {self[state]!r}" for state in itertools.islice(self, 8)]
        return "Policy({" + ", ".join(shown + [f"… {len(self) - 8:,} more"] * (len(self) > 8)) + "})"


def _from_mapping(choices: Mapping[Any, Any], state_label: Any, action_label: Any) -> _glie.Policy:
    entries = [
        (state_label(state), action_label(action), chance)
        for state, choice in choices.items()
        for action, chance in (choice.items() if isinstance(choice, Mapping) else [(choice, 1.0)])
    ]
    return _glie.Policy.of(entries)


def as_native(policy: Any, naming: Naming, model: Any = None, columns: Columns | None = None) -> _glie.Policy:
    """A policy in any form that the verbs take. Arrays and functions need the `model` whose states they cover."""
    if isinstance(policy, str | os.PathLike) or hasattr(policy, "columns"):
        return Policy.load(policy, columns=columns)._native
    if isinstance(policy, Policy) and not (
        policy._naming.states.opaque and policy._naming is not naming and policy.horizon is None
    ):
        return policy._native
    if isinstance(policy, Policy):
        policy = {state: policy.probabilities(state) for state in policy}
    elif hasattr(policy, "items"):
        policy = dict(policy.items())
    elif policy is None:
        policy = {}
    elif model is None:
        raise _glie.InputError(f"a policy is a mapping from states to actions, not {type(policy).__name__}")
    elif callable(policy):
        if (rule := model._stepped and model._stepped.rule(policy)) is not None:
            return cast(_glie.Policy, rule)
        named = model._stepped.space.type._make if model._stepped else lambda state: state
        function, policy = policy, {state: policy(named(state)) for state in model.states if model.actions_in(state)}
        # One draw for each state would stand for a policy that it is not.
        for state, action in itertools.islice(itertools.cycle(policy.items()), _REPEATS):
            if (again := function(named(state))) is not action and np.any(again != action):
                raise _glie.InputError(f"the policy gave two actions for state {state!r}; {RANDOM_POLICY}")
    elif not hasattr(policy, "__len__") or len(policy) != len(model.states):
        raise _glie.InputError(
            f"a policy is a mapping, a function, or one action for each of the {len(model.states)} states"
        )
    elif isinstance(policy, np.ndarray) and policy.shape[1:] == (len(model.actions),):
        rows = ({model.actions[action]: float(row[action]) for action in np.flatnonzero(row)} for row in policy)
        policy = dict(zip(model.states, rows, strict=True))
    else:
        policy = dict(zip(model.states, policy, strict=True))
    return _from_mapping(policy, naming.states.encode, naming.actions.encode)
