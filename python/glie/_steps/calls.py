"""Calls, attributes and changes to lists, on values that may be unknown. Whatever is known just runs as Python."""

from __future__ import annotations

import itertools
import operator
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from types import BuiltinMethodType
from typing import Any

import numpy as np

from .. import _glie
from .._glie import InputError
from . import library
from .draws import Draws, NotOffered
from .indexing import Arrays, Rows, among, place
from .library import Items
from .paths import Dead, Local, Paths
from .symbols import (
    Choice,
    Number,
    Unknown,
    Unsupported,
    as_numpy,
    described,
    is_known,
    is_scalar,
    node_of,
    number,
    select,
    tabulate,
    truth,
)

_CHANGING = {
    *("append", "appendleft", "extend", "insert", "pop", "popleft", "popitem", "remove", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "fill", "put", "resize", "rotate", "write", "send"),
}
UNCHANGEABLE = "only a list, or an array of one dimension and up to 256 numbers, that the function made can be changed"
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random
_CASTS: dict[Any, Callable[[Any], Any]] = {
    None: lambda it: it,
    bool: truth,
    int: library.to_int,
    float: library.to_float,
}


class OtherChance(InputError):
    """Chance that does not come from `rng`."""


def other_chance(value: Any) -> OtherChance | None:
    """The refusal of a generator other than `rng`, or of a method of one."""
    if isinstance(value, _GENERATORS) or isinstance(getattr(value, "__self__", None), _GENERATORS):
        return OtherChance("it takes chance from a generator of its own")
    return None


class SymbolicDraws(Draws):
    """The generator of a function that is being compiled."""

    def __init__(self, builder: _glie.Builder, arrays: Arrays) -> None:
        self._builder, self._arrays = builder, arrays

    def _draw(self, distribution: str, parameters: Sequence[Any], call: str) -> Any:
        # NumPy converts the parameters, so their own types do not matter.
        nodes = [node_of(self._builder, it if isinstance(it, Unknown) else float(it)) for it in parameters]
        kind = float if distribution in ("uniform", "normal", "gamma") else int
        return number(self._builder, self._builder.draw(distribution, nodes, f"rng.{call}"), kind)

    def _pick(self, options: Any, index: Any) -> Any:
        picked = self._arrays.item(options, index)
        return picked.whole() if isinstance(picked, Rows) else picked

    def _as_numpy(self, whole: Any) -> Any:
        return as_numpy(whole)

    def _shown(self, value: Any) -> Any:
        if isinstance(value, Number):
            self._builder.show(value.node)
        return value

    def _ratio(self, part: Any, whole: Any) -> Any:
        share = part / select(whole > 0, whole, 1.0)
        return select(whole > 0, select(share > 1, 1.0, share), 1.0)

    def _rest(self, whole: Any, part: Any) -> Any:
        return library.FUNCTIONS[max](whole - part, 0)


@dataclass
class Method:
    """A method of a local list, or of a value that is not known."""

    owner: Any
    name: str


class Calls(Paths):
    """Everything that a function does to values, apart from running the user's own code."""

    def __init__(self, builder: _glie.Builder) -> None:
        super().__init__(builder)
        self.arrays = Arrays()

    def natively(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Runs Python's own code. What it raises of known values is a fault of this path alone."""
        try:
            return function(*arguments, **keywords)
        except (Unsupported, Dead, InputError):
            raise
        except NotOffered as cause:
            raise Unsupported(f"{cause} is not among the calls that are compiled") from None
        except Exception as cause:
            if isinstance(cause, LookupError | ArithmeticError | ValueError):
                raise self.fail(described(cause)) from None
            raise Unsupported(described(cause)) from None

    def attribute(self, value: Any, name: str) -> Any:
        """`value.name`."""
        if isinstance(value, Choice):
            is_method = any(callable(getattr(option, name, None)) for option in value.options)
            return Method(value, name) if is_method else tabulate(operator.attrgetter(name), value)
        if isinstance(value, Local | Rows | Items | Number) or (isinstance(value, np.ndarray) and not is_known(value)):
            return getattr(self.opened(value), name) if name in ("shape", "size", "ndim", "T") else Method(value, name)
        if isinstance(value, tuple) and name in ("count", "index") and name not in getattr(value, "_fields", ()):
            return Method(value, name)
        return self.captured(self.natively(getattr, value, name))

    def captured(self, value: Any) -> Any:
        """A value from outside the function."""
        if refusal := other_chance(value):
            raise refusal
        if isinstance(value, Iterator):
            raise Unsupported("an iterator from outside the function changes as it is read")
        return value

    def item(self, value: Any, index: Any) -> Any:
        """`value[index]`."""
        index = self.plain(index)
        if isinstance(index, slice) and not is_known((index.start, index.stop, index.step)):
            return self._window(self.opened(value), index)
        if isinstance(value, Items):
            value = library.fixed(value)
        if isinstance(value, Local) and isinstance(index, Number):
            return as_numpy(self.natively(among, index, self.contents(value), self._choose), value.kind is not None)
        result = self.natively(self.arrays.item, value if isinstance(value, Rows) else self.opened(value), index)
        if isinstance(value, Local) and value.kind is not None:
            return self._view(value, result) if isinstance(index, slice) else as_numpy(result)
        return self.owned(result) if isinstance(index, slice) else result

    def _view(self, source: Local, array: Any) -> Any:
        """Part of a local array, which shares its memory."""
        view = self.owned(array.copy())
        if not isinstance(view, Local):
            raise Unsupported("it makes a view of an array in another shape")
        view.aliases.append(source)
        source.aliases.append(view)
        return view

    def _choose(self, test: Any, yes: Any, no: Any) -> Any:
        return select(test, yes, no) if is_scalar(yes) and is_scalar(no) else self.branch(test, lambda: yes, lambda: no)

    def _window(self, values: Any, ends: slice) -> Items:
        """A slice whose ends are not known."""
        if ends.step is not None or not isinstance(values, tuple | list | np.ndarray):
            raise Unsupported("a slice with a step must have known ends")
        given = (0 if ends.start is None else ends.start, len(values) if ends.stop is None else ends.stop)
        start, stop = (select(end < 0, end + len(values), end) for end in given)
        return Items([((start <= at) & (at < stop), value) for at, value in enumerate(values)])

    def set_item(self, target: Any, index: Any, value: Any) -> None:
        """`target[index] = value`."""
        if not isinstance(target, Local):
            raise Unsupported(UNCHANGEABLE)
        contents, cast = list(self.contents(target)), _CASTS[target.kind]
        if isinstance(index, slice):
            given = self.opened(value)
            given = [given] * len(contents[index]) if target.kind and is_scalar(given) else library.fixed(given)
            self.natively(contents.__setitem__, index, list(map(cast, given)))
        elif isinstance(index, Number):
            at = place(index, len(contents))
            contents = [self._choose(at == turn, cast(value), old) for turn, old in enumerate(contents)]
        elif is_scalar(index):
            self.natively(contents.__setitem__, index, cast(value))
        elif isinstance(index, Local) and index.kind is bool and target.kind and is_scalar(value):
            contents = [select(it, cast(value), old) for it, old in zip(self.contents(index), contents, strict=True)]
        else:
            raise Unsupported("only a number, a slice or a mask can index an assignment")
        self.change(target, contents)

    def _method(self, owner: Any, name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        value = self.opened(owner)
        if isinstance(value, Choice):
            return tabulate(
                lambda own, *more: getattr(own, name)(*more, **keywords), value, *map(self.plain, arguments)
            )
        if isinstance(value, tuple | list) and name in ("count", "index") and len(arguments) == 1:
            return library.sequence_method(self.plain(owner), name, self.plain(arguments[0]))
        if name in ("tolist", "item") and isinstance(value, np.ndarray | Number) and getattr(value, "ndim", 0) < 2:
            return self.owned(list(value)) if isinstance(value, np.ndarray) and name == "tolist" else value
        if isinstance(value, np.ndarray | Items) and name not in _CHANGING and (hasattr(np, name) or name == "astype"):
            return self.call_library(np.array if name == "astype" else getattr(np, name), [owner, *arguments], keywords)
        if not (isinstance(owner, Local) and isinstance(value, list)) or name == "remove":
            raise Unsupported(f"the method {name} is not compiled")
        if name == "pop" and arguments and isinstance(arguments[0], Number):
            result, value = library.popped(value, place(arguments[0], len(value)))
        elif name == "sort":
            result, value = None, self.opened(self.call_library(sorted, [value], keywords))
        else:
            given = [library.fixed(self.opened(it)) for it in arguments] if name == "extend" else arguments
            result = self.natively(getattr(value, name), *given)
        if name in _CHANGING:
            self.change(owner, value)
        return self.owned(result) if name == "copy" else result

    def call_library(self, function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """Calls anything whose code is not the user's to compile."""
        if isinstance(function, Method):
            return self.natively(self._method, function.owner, function.name, arguments, keywords)
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        is_changing = isinstance(function, BuiltinMethodType) and name in _CHANGING and type(owner).__name__ != "module"
        if is_changing or function in (print, input, open, setattr, exec, eval, id, locals, vars):
            raise Unsupported(f"{name} acts on something outside the function")
        if hasattr(function, "_make") or (name in ("_make", "_replace", "_asdict") and owner is not None):
            return self.natively(function, *map(self.opened if name == "_make" else _same, arguments), **keywords)
        is_listed, array = (
            isinstance(function, Hashable),
            next((it for it in arguments if isinstance(it, Local) and it.kind), None),
        )
        if array is not None and function is np.asarray:
            return self._view(array, self.opened(self.call_library(np.array, arguments, keywords)))
        if is_listed and function in library.REARRANGING:
            result = self.natively(library.REARRANGING[function], *map(self.opened, arguments), **keywords)
            return self.owned(result) if function in (list, tuple) else library.once(result)
        given, named = tuple(map(self.plain, arguments)), {key: self.plain(it) for key, it in keywords.items()}
        everything = (*given, *named.values())
        if isinstance(owner, Draws):
            return self.owned(
                self.natively(function, *map(_listed, given), **{k: _listed(it) for k, it in named.items()})
            )
        is_open = "key" in named or function is next or any(isinstance(it, Items) for it in everything)
        if not is_open and is_known(everything):
            result = self.natively(function, *given, **named)
            if array is not None and isinstance(result, np.ndarray) and result.base is not None:
                return self._view(array, result)
            return self.owned(_drained(result) if isinstance(result, Iterator) else result)
        if is_listed and function in library.FUNCTIONS:
            return self.owned(self.natively(library.FUNCTIONS[function], *given, **named))
        if is_open or function in (isinstance, type):
            raise Unsupported(f"{name} is not compiled for these arguments")
        if array is not None and function in (np.reshape, np.ravel, np.flip, np.transpose):
            raise Unsupported("it makes a view of an array in another shape")
        count = len(given)
        return tabulate(lambda *all: function(*all[:count], **dict(zip(named, all[count:], strict=True))), *everything)


def _drained(iterator: Iterator[Any]) -> tuple[Any, ...]:
    """An iterator's items, since each arm of a branch may read them."""
    drained = tuple(itertools.islice(iterator, library.MOST_ITEMS + 1))
    if len(drained) > library.MOST_ITEMS:
        raise Unsupported(f"an iterator has more than {library.MOST_ITEMS} items")
    return library.Once(drained)


def _same(value: Any) -> Any:
    return value


def _listed(value: Any) -> Any:
    """A sequence as a list, if it is one of several known ones."""
    is_sequence = isinstance(value, Choice) and all(isinstance(it, tuple | list | np.ndarray) for it in value.options)
    return library.fixed(value) if is_sequence or isinstance(value, Items) else value
