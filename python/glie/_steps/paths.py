"""The state of a function that is being compiled. Both arms of a branch are run, each on a copy, and then merged."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _glie
from .draws import boxed, unboxed
from .indexing import Rows
from .symbols import Number, Unsupported, every, is_scalar, like, negation, node_of, select, some, widest

ANYTHING = object()
"""A value that will never be used, and so merges with any other."""


_RAGGED = "the arms of a branch give lists of different lengths"


class Dead(Exception):
    """The path that is being followed has ended in a fault."""


class Local:
    """A list or an array that the function made, and may change. Each path has its own contents for it."""

    is_local = True

    def __init__(self, kind: type | None) -> None:
        self.kind = kind
        """For an array, the kind of its numbers."""
        self.aliases: list[Local] = []
        """The others that it may be, after a merge."""


@dataclass
class Unusable:
    """What a variable holds when its values on two paths could not be merged."""

    reason: str


@dataclass
class Maybe:
    """A variable that has been set only where `is_set` is true."""

    value: Any
    is_set: Any


@dataclass
class Path:
    """The tests that lead here, and the variables and local contents."""

    tests: tuple[Number, ...]
    store: dict[Hashable, Any]


class Paths:
    """The path that is being followed."""

    def __init__(self, builder: _glie.Builder) -> None:
        self.builder = builder
        self.path = Path((), {})
        self.exits = 0
        """How many paths have been set aside, by a return, a break or a continue."""

    def follow(self, path: Path) -> None:
        """Goes on along `path`."""
        self.path = path
        self.builder.reach(node_of(self.builder, every(path.tests)))

    def leave(self, to: list[Path]) -> Dead:
        """Sets the path aside, to be joined later. Raise what this returns."""
        to.append(self.path)
        self.exits += 1
        return Dead()

    def fail(self, message: str) -> Dead:
        """Makes it a fault to get here. Raise what this returns."""
        self.builder.fail(node_of(self.builder, True), message)
        return Dead()

    def branch(self, test: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        """Runs one arm if the test is known, and otherwise both, and returns their merged result."""
        if not isinstance(test, Number):
            return yes() if test else no()
        before, exits, ends, key = self.path, self.exits, [], object()
        for arm, own in ((yes, test), (no, negation(test))):
            self.follow(Path((*before.tests, own), dict(before.store)))
            try:
                result = arm()
                self.path.store[key] = result
                ends.append(self.path)
            except Dead:
                pass
        self.join(ends)
        if exits == self.exits:
            self.follow(Path(before.tests, self.path.store))
        return self.usable(self.path.store.pop(key))

    def join(self, paths: Sequence[Path]) -> None:
        """Goes on along all of `paths` at once. No two of them are ever taken together."""
        if not paths:
            raise Dead
        joined = paths[-1]
        for path in reversed(paths[:-1]):
            joined = self._merged(path, joined)
        self.follow(joined)

    def _merged(self, first: Path, second: Path) -> Path:
        pairs = enumerate(zip(first.tests, second.tests, strict=False))
        shared = next((at for at, (a, b) in pairs if a.node != b.node), min(len(first.tests), len(second.tests)))
        own, other = every(first.tests[shared:]), every(second.tests[shared:])
        is_complete = node_of(self.builder, negation(own)) == node_of(self.builder, other)
        either: Any = True if is_complete else some([own, other])
        test = own if 0 < len(first.tests) - shared <= max(len(second.tests) - shared, 1) else negation(other)
        test = own if len(second.tests) == shared else test
        store = {**second.store, **first.store}
        merge = _Merger(first.store, second.store, store)
        for key in list(store):
            yes, no = first.store.get(key, _UNSET), second.store.get(key, _UNSET)
            if yes is not no and not (isinstance(key, Local) and (yes is _UNSET or no is _UNSET)):
                is_ragged = isinstance(key, Local) and type(yes) is type(no) is tuple and len(yes) != len(no)
                store[key] = Unusable(_RAGGED) if is_ragged else merge.variable(test, yes, no)
        return Path(first.tests[:shared] + (either,) * isinstance(either, Number), store)

    def usable(self, value: Any) -> Any:
        """What a variable holds. Reading one that has not been set is a fault."""
        if isinstance(value, Maybe):
            message = "UnboundLocalError: a variable is read before it is set"
            self.builder.fail(node_of(self.builder, negation(value.is_set)), message)
            value = value.value
        if isinstance(value, Unusable):
            raise Unsupported(value.reason)
        return value

    def owned(self, value: Any) -> Any:
        """A new list or short array as a local one, which can be changed. Anything else is returned as it is."""
        is_array = isinstance(value, np.ndarray) and value.ndim == 1 and value.base is None
        if not (type(value) is list or (is_array and value.dtype.kind in "bifO" and value.dtype.itemsize in (1, 8))):
            return value
        if is_array and (len(value) > 256 or value.dtype == np.int8 or not all(map(is_scalar, value))):
            return value
        local = Local(widest(*value) if is_array else None)
        self.path.store[local] = tuple(value)
        return local

    def contents(self, local: Local) -> tuple[Any, ...]:
        """What a local list holds on this path."""
        return tuple(self.usable(self.path.store[local]))

    def change(self, local: Local, contents: Sequence[Any]) -> None:
        """Gives a local list new contents. Whatever it may be the same list as can then no longer be read."""
        self.path.store[local], stale = tuple(contents), [*local.aliases]
        for alias in stale:
            self.path.store[alias] = Unusable("a list is changed that may be the same list as another")
            stale += [it for it in alias.aliases if it is not local and it not in stale]

    def opened(self, value: Any) -> Any:
        """A local list or some rows as a plain list or array, whose parts are left as they are."""
        if isinstance(value, Local):
            return list(self.contents(value)) if value.kind is None else unboxed(boxed(list(self.contents(value))))
        return value.whole() if isinstance(value, Rows) else value

    def plain(self, value: Any) -> Any:
        """As `opened`, all the way down."""
        opened = self.opened(value)
        if isinstance(opened, tuple) or (type(opened) is list and opened is not value):
            parts = [self.plain(part) for part in opened]
            return opened if all(a is b for a, b in zip(parts, opened, strict=True)) else like(opened, parts)
        return opened


class _UNSET:
    """Stands for a variable that one path has not set."""


class _Merger:
    """Selects between the values of two stores."""

    def __init__(self, first: dict[Hashable, Any], second: dict[Hashable, Any], merged: dict[Hashable, Any]) -> None:
        self._stores, self._merged = (first, second), merged
        self._locals: dict[tuple[int, int], Local] = {}

    def variable(self, test: Any, yes: Any, no: Any) -> Any:
        arms = [
            it if isinstance(it, Maybe) else Maybe(ANYTHING, False) if it is _UNSET else Maybe(it, True)
            for it in (yes, no)
        ]
        try:
            value = self.value(test, arms[0].value, arms[1].value)
        except Unsupported as cause:
            value = Unusable(str(cause))
        is_set = select(test, arms[0].is_set, arms[1].is_set)
        return value if is_set is True else Maybe(value, is_set)

    def value(self, test: Any, yes: Any, no: Any) -> Any:
        if yes is no or yes is ANYTHING or no is ANYTHING:
            return no if yes is ANYTHING else yes
        for arm in (yes, no):
            if isinstance(arm, Unusable):
                raise Unsupported(arm.reason)
        if isinstance(yes, Rows) and isinstance(no, Rows) and (yes.entries, yes.shape) == (no.entries, no.shape):
            return Rows(yes.entries, yes.kind, yes.shape, select(test, yes.offset, no.offset), yes.is_list)
        arms = [arm.whole() if isinstance(arm, Rows) else arm for arm in (yes, no)]
        locals_ = [arm for arm in arms if isinstance(arm, Local)]
        if not locals_:
            return select(test, arms[0], arms[1], self.value)
        if (id(yes), id(no)) not in self._locals:
            held = [
                store[arm] if isinstance(arm, Local) else arm for arm, store in zip(arms, self._stores, strict=True)
            ]
            if not all(isinstance(it, tuple | list | np.ndarray) for it in held) or len(held[0]) != len(held[1]):
                raise Unsupported(_RAGGED)
            local = self._locals[id(yes), id(no)] = Local(locals_[0].kind)
            self._merged[local] = self.value(test, tuple(held[0]), tuple(held[1]))
            for source in locals_:
                source.aliases.append(local)
                local.aliases.append(source)
        return self._locals[id(yes), id(no)]
