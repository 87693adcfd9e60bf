"""The user's states and actions, as labels that the native code can hold."""

from __future__ import annotations

import copy
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._glie import InputError

_PLAIN = frozenset({int, str, float, bool, type(None)})
_DEEPEST = 32


class Opaque(str):
    """Stands for an object of any other type, by its printed form."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opaque) and str(self) == str(other)

    def __hash__(self) -> int:
        return ~str.__hash__(self)


def holds_object(label: Any) -> bool:
    """Whether a label, or one of its parts, stands for an object."""
    return Opaque in map(type, label if type(label) is tuple else [label])


def is_numeric_array(value: Any) -> bool:
    """Whether it is an array that the native code reads faster as it is than as its label."""
    return type(value) is np.ndarray and value.dtype.kind in "biuf"


def _printed(value: object) -> str:
    # The order in which a set prints changes from one process to the next.
    return "{" + ", ".join(sorted(map(_printed, value))) + "}" if isinstance(value, frozenset) else repr(value)


def sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    """The order of a dict's values in its label."""
    try:
        return sorted(mapping)
    except TypeError:
        raise InputError(f"the keys of {mapping!r} cannot be sorted; give them one type") from None


def by_name(state: Any, variables: Collection[str]) -> Any:
    """A dict, or a row of a DataFrame, as the tuple of these variables. Any other state is returned as it is."""
    if not (variables and hasattr(state, "keys")):
        return state
    values = {str(key): state[key] for key in state.keys()}  # noqa: SIM118 - a Series iterates over its values
    missing = [name for name in variables if name not in values]
    if 0 < len(missing) < len(variables):
        raise InputError(f"the state has no {missing[0]!r}; its variables are {', '.join(variables)}")
    return state if missing else tuple(values[name] for name in variables)


@dataclass
class Codec:
    """Turns values into plain labels, and those that it has registered back into the originals."""

    originals: dict[Hashable, Any] = field(default_factory=dict)
    opaque: dict[Hashable, Opaque] = field(default_factory=dict)
    taken: set[Opaque] = field(default_factory=set)
    shapes: Mapping[Hashable, Any] | None = None
    """The dict or array that an environment takes for each action, where it would not take the label."""

    def encode(self, value: Any, *, register: bool = False, depth: int = 0) -> Any:
        """The label of `value`. It is `value` itself if that is already plain."""
        if type(value) in _PLAIN or isinstance(value, Opaque):
            return value
        if depth > _DEEPEST:
            raise InputError(f"a label is nested more than {_DEEPEST} deep")
        if isinstance(value, np.generic) and type(value.item()) in _PLAIN:
            return value.item()
        if isinstance(value, np.ndarray):
            return tuple(value.ravel().tolist()) if value.ndim else value.item()
        if isinstance(value, Mapping) and not isinstance(value, Hashable):
            value = [value[key] for key in sorted_keys(value)]
        if isinstance(value, tuple | list):
            parts = tuple(self.encode(part, register=register, depth=depth + 1) for part in value)
            return value if type(value) is tuple and all(a is b for a, b in zip(parts, value, strict=True)) else parts
        if isinstance(value, int):
            return int(value)
        if isinstance(value, str):
            return str.__str__(value)[:]
        if not isinstance(value, Hashable):
            raise InputError(f"states and actions must be hashable, but {value!r} is not")
        label = self.opaque.get(value) or Opaque(_printed(value))
        if register and value not in self.opaque:
            label = Opaque(f"{label} #{len(self.opaque)}") if label in self.taken else label
            self.opaque[value] = label
            self.taken.add(label)
        return label

    def register(self, value: Any) -> Any:
        """The label of `value`, which `decode` will turn back into it."""
        label = self.encode(value, register=True)
        if label is not value and not isinstance(value, np.generic | np.ndarray | list | dict):
            self.originals[label] = value
        return label

    def decode(self, label: Any) -> Any:
        """The value that `label` stands for."""
        if self.opaque and type(label) is tuple and label not in self.originals:
            return tuple(map(self.decode, label))
        return self.originals.get(label, label)

    def shaped(self, label: Any) -> Any:
        """As `decode`, in the form that an environment takes."""
        return copy.deepcopy(self.shapes[label]) if self.shapes and label in self.shapes else self.decode(label)

    def decode_all(self, labels: list[Any]) -> list[Any]:
        """The values that `labels` stand for."""
        return [self.decode(label) for label in labels] if self.originals else labels


@dataclass(frozen=True)
class Naming:
    """The codecs of a problem, which its results share."""

    states: Codec = field(default_factory=Codec)
    actions: Codec = field(default_factory=Codec)

    def of_column(self, name: str) -> Codec:
        """The codec of a table's column."""
        return self.actions if name.endswith("action") else self.states if name.endswith("state") else Codec()
