"""Reading a sequence or an array at an index that is not known."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _glie
from .draws import boxed, unboxed
from .space import is_number
from .symbols import (
    WHOLE,
    Choice,
    Number,
    Unsupported,
    as_numpy,
    ensure_wide,
    is_known,
    lift,
    number,
    select,
    span,
    tabulate,
)


def place(index: Any, length: int) -> Any:
    """An index from 0, where a negative one counts from the end. One that is out of range is a fault."""
    if not isinstance(index, Number):
        return range(length)[index]
    if index.kind is float or length == 0:
        raise Unsupported("an index must be a whole number, in a sequence that is not empty")
    node = index.builder.whole_within(index.node, -length, length - 1, "IndexError: the index {} is out of range")
    inside = number(index.builder, node, int)
    if span(inside)[0] >= 0:
        return inside
    wrapped = select(inside < 0, inside + length, inside)
    return number(index.builder, index.builder.whole_within(wrapped.node, 0, length - 1, ""), int)


def among(index: Any, options: Sequence[Any], merge: Any = select) -> Any:
    """`options[index]`, for options that may be unknown themselves."""
    at = place(index, len(options))
    low, high = map(int, span(at))
    result = options[high]
    for option in reversed(range(low, high)):
        result = merge(at == option, options[option], result)
    return result


@dataclass
class Rows:
    """The part of a known array of numbers that some leading indices select, of which at least one is unknown."""

    entries: _glie.Entries
    kind: type
    shape: tuple[int, ...]
    offset: Any
    is_list: bool

    def at(self, index: Any) -> Any:
        """The part with this next index."""
        offset = self.offset + place(index, self.shape[0]) * math.prod(self.shape[1:])
        if len(self.shape) > 1:
            return Rows(self.entries, self.kind, self.shape[1:], offset, self.is_list)
        if not isinstance(offset, Number):
            raise Unsupported("an index can have only one value")
        entry = number(offset.builder, offset.builder.lookup(self.entries, offset.node), self.kind)
        return as_numpy(entry, not self.is_list)

    def __iter__(self) -> Iterator[Any]:
        parts = (self.at(index) for index in range(self.shape[0]))
        return (part.whole() if isinstance(part, Rows) else part for part in parts)

    def whole(self) -> Any:
        """Each of its elements, in a list or an array."""
        return list(self) if self.is_list else unboxed(boxed(list(self)))


class Arrays:
    """The known arrays and nested lists that a program reads, each copied once."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[Any, Rows | None]] = {}

    def _rows_of(self, value: Any) -> Rows | None:
        if id(value) not in self._rows:
            array = value if isinstance(value, np.ndarray) else unboxed(boxed(value)) if _is_nested(value) else None
            rows = None
            if array is not None and array.dtype.kind in "biuf" and array.size:
                ensure_wide(array.dtype)
                if array.dtype.kind == "i" and np.abs(array).max() > WHOLE:
                    raise Unsupported("a whole number is too large to be held exactly")
                kind = {"b": bool, "i": int, "f": float}[array.dtype.kind]
                rows = Rows(_glie.Entries(array.astype(float).ravel()), kind, array.shape, 0, array is not value)
            # The value is kept so that its id is not used again.
            self._rows[id(value)] = value, rows
        return self._rows[id(value)][1]

    def item(self, value: Any, index: Any) -> Any:
        """`value[index]`, where either may be unknown."""
        if isinstance(value, Rows | np.ndarray) and isinstance(index, tuple) and not is_known(index):
            return self._element(value, index)
        if isinstance(value, Rows):
            is_single = isinstance(index, Number) or is_number(index)
            return value.at(index) if is_single else self.item(value.whole(), index)
        if is_known(index) and not isinstance(value, Choice):
            return value[index]
        if isinstance(index, Number) and isinstance(value, range):
            return value.start + value.step * place(index, len(value))
        if isinstance(index, Number) and isinstance(value, tuple | list | np.ndarray):
            if rows := self._rows_of(value):
                return rows.at(index)
            return lift(place(index, len(value)), list(value)) if is_known(value) else among(index, list(value))
        if isinstance(value, dict) and not is_known(value):
            options = list(value.values())
            return among(tabulate({key: at for at, key in enumerate(value)}.__getitem__, index), options)
        return tabulate(operator.getitem, value, index)

    def _element(self, array: Any, index: tuple[Any, ...]) -> Any:
        if isinstance(array, np.ndarray) and isinstance(index[0], slice):
            return unboxed(boxed([self.item(row, index[1:]) for row in array[index[0]]]))
        if any(part is None or part is Ellipsis or isinstance(part, list | tuple | np.ndarray) for part in index):
            raise Unsupported("only numbers and slices can index an array beside an unknown index")
        first = self.item(array, index[0])
        return first if len(index) == 1 else self.item(first, index[1] if len(index) == 2 else index[1:])


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list)
