"""The built-in, `math` and NumPy functions, on values that are not known."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _glie
from .draws import boxed, unboxed
from .indexing import among
from .paths import ANYTHING
from .symbols import (
    Choice,
    Number,
    Unsupported,
    apply,
    binary,
    each,
    every,
    is_known,
    is_scalar,
    kind_of,
    lift,
    negation,
    node_of,
    number,
    select,
    some,
    span,
    tabulate,
    truth,
    widest,
)

MOST_ITEMS = 2000


@dataclass
class Items:
    """A sequence whose length is not known: each item with whether it is there."""

    pairs: list[tuple[Any, Any]]
    is_once: bool = False


class Once(tuple[Any, ...]):
    """The items of an iterator, which Python would give only once."""

    is_once = True


def once(values: Any) -> Any:
    """The items as those of an iterator."""
    return Items(values.pairs, True) if isinstance(values, Items) else Once(values)


def items(value: Any) -> Sequence[tuple[Any, Any]]:
    """Each item of an iterable, with whether it is there."""
    if isinstance(value, Items):
        return value.pairs
    if isinstance(value, Choice):
        sizes = [len(option) for option in value.options]
        size, columns = lift(value.index, sizes), itertools.zip_longest(*value.options, fillvalue=ANYTHING)
        filled = (
            [next(it for it in column if it is not ANYTHING) if it is ANYTHING else it for it in column]
            for column in columns
        )
        return [(at < size, lift(value.index, column)) for at, column in enumerate(filled)]
    if isinstance(value, Number):
        raise Unsupported("a number is not a sequence")
    return [(True, item) for item in value]


def fixed(value: Any) -> list[Any]:
    """The items of a sequence whose length is known."""
    if not all(is_there is True for is_there, _ in items(value)):
        raise Unsupported("the length of a sequence depends on the state, the action or a draw")
    return [item for _, item in items(value)]


def _range(*ends: Any) -> Items:
    start, stop, step = (0, ends[0], 1) if len(ends) == 1 else (*ends, 1)[:3]
    most = span((stop - start) * (1 if step > 0 else -1))[1] / abs(step)
    if most > MOST_ITEMS or widest(*ends) is float:
        raise Unsupported(f"a range may have more than {MOST_ITEMS} items")
    values = (start + turn * step for turn in range(math.ceil(max(most, 0))))
    return Items([(value < stop if step > 0 else value > stop, value) for value in values])


def _sum(values: Any, start: Any = 0) -> Any:
    for is_there, value in items(values):
        start = start + select(is_there, value, 0) if is_scalar(value) else select(is_there, start + value, start)
    return start


def _two(op: str, a: Any, b: Any) -> Any:
    return {"min": min, "max": max}[op](a, b) if is_known((a, b)) else apply(op, widest(a, b), a, b)


def _best(op: str, *given: Any, key: Any = None, default: Any = ANYTHING) -> Any:
    """`min` or `max`, which keep the first of equals."""
    best, score, is_found = default, ANYTHING, False
    pairs = items(given[0] if len(given) == 1 else given)
    for is_there, value in pairs:
        own = value if key is None else key(value)
        if is_found is True and is_there is True and key is None and is_scalar(value):
            best = score = _two(op, best, value)
        elif score is ANYTHING:
            best, score = value if best is ANYTHING else select(is_there, value, best), own
        else:
            is_better = truth(binary("lt" if op == "min" else "gt", own, score))
            takes = every([is_there, some([negation(is_found), is_better])])
            best, score = select(takes, value, best), select(takes, own, score)
        is_found = some([is_found, is_there])
    return _unless_empty(best, is_found if default is ANYTHING else True, f"ValueError: {op} of an empty sequence")


def _unless_empty(value: Any, is_found: Any, message: str) -> Any:
    if is_found is False:
        raise ValueError(message)
    if isinstance(is_found, Number):
        is_found.builder.fail(node_of(is_found.builder, negation(is_found)), message)
    return value


def first(values: Any, default: Any = ANYTHING, message: str = "StopIteration") -> Any:
    """`next`, on a sequence that nothing has been taken from."""
    pairs, result = items(values), default
    for is_there, value in reversed(pairs):
        result = value if result is ANYTHING else select(is_there, value, result)
    return _unless_empty(result, default is not ANYTHING or some([pair[0] for pair in pairs]), message)


def contains(values: Any, value: Any) -> Any:
    """`value in values`."""
    if isinstance(values, range) and isinstance(value, Number):
        past = binary("sub", value, values.start)
        offset = past / values.step
        return every([offset >= 0, offset < len(values), past % values.step == 0])
    if isinstance(values, Items | tuple | list) and (len(items(values)) <= 16 or not is_known(values)):
        return some([every([is_there, truth(binary("eq", item, value))]) for is_there, item in items(values)])
    return tabulate(operator.contains, values, value)


def _sorted(values: Any, *, reverse: bool = False) -> list[Any]:
    ordered = fixed(values)
    for end in range(1, len(ordered)):
        for at in reversed(range(end)):
            pair = ordered[at], ordered[at + 1]
            ordered[at : at + 2] = _two("min", *pair), _two("max", *pair)
    return ordered[::-1] if reverse else ordered


def _unary(op: str, plain: Callable[..., Any], kind: type = float) -> Callable[..., Any]:
    return lambda *given: plain(*given) if is_known(given) else apply(op, kind, *given)


_floor, _round = _unary("floor", math.floor, int), _unary("round", round, int)


def _ceil(value: Any) -> Any:
    return -_floor(-value)


def to_int(value: Any) -> Any:
    """`int(value)`."""
    if not isinstance(value, Number):
        return tabulate(int, value) if isinstance(value, Choice) else int(value)
    return +value if value.kind is not float else select(binary("lt", value, 0), _ceil(value), _floor(value))


def to_float(value: Any) -> Any:
    """`float(value)`."""
    if isinstance(value, Number):
        return Number(value.builder, value.node, float)
    return tabulate(float, value) if isinstance(value, Choice) else float(value)


def _rounded(value: Any, digits: Any = None) -> Any:
    return _round(value) if digits is None else tabulate(round, value, digits)


def _keeping_kind(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: to_float(function(value)) if kind_of(value) is float else value


def _log(value: Any, base: Any = None) -> Any:
    natural = _unary("log", math.log)
    return natural(value) if base is None else natural(value) / natural(base)


def _searchsorted(table: Any, value: Any, side: str = "left") -> Any:
    if not isinstance(value, Number) or not is_known(table):
        return _sum([entry < value if side == "left" else entry <= value for entry in table])
    entries = np.asarray(table, dtype=float)
    edges = _glie.Entries(np.nextafter(entries, np.inf) if side == "left" else entries)
    return number(value.builder, value.builder.rank(edges, value.node), int)


def _interp(value: Any, points: Any, heights: Any) -> Any:
    inside = _two("min", _two("max", value, float(points[0])), float(points[-1]))
    below, slopes = _searchsorted(points[1:-1], inside, "right"), np.diff(heights) / np.diff(points)
    point, height, slope = (lift(below, list(map(float, column))) for column in (points[:-1], heights[:-1], slopes))
    return slope * (inside - point) + height


def _array(values: Any, dtype: Any = None) -> Any:
    if dtype not in (None, int, float, np.int64, np.float64):
        raise Unsupported("an array of unknown values must hold ints or floats")
    array = boxed(fixed(values) if isinstance(values, Items) else values)
    kind = widest(*array.flat) if dtype is None else kind_of(np.dtype(dtype).type())
    return each({bool: truth, int: to_int, float: to_float}[kind], array)


def _flat(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda values: function(values if isinstance(values, Items) else list(boxed(values).flat))


def _place_of_best(op: str, values: Any) -> Any:
    return _best(op, range(len(values)), key=values.__getitem__)


def _any(values: Any) -> Any:
    return some([every([is_there, truth(value)]) for is_there, value in items(values)])


def _all(values: Any) -> Any:
    return every([some([negation(is_there), truth(value)]) for is_there, value in items(values)])


def _len(values: Any) -> Any:
    return _sum([is_there for is_there, _ in items(values)])


def _gathered(pairs: list[tuple[Any, Any]]) -> Any:
    return tuple(item for _, item in pairs) if all(is_there is True for is_there, _ in pairs) else Items(pairs)


def _clip(value: Any, low: Any, high: Any) -> Any:
    raised = value if low is None else each(functools.partial(_two, "max"), value, low)
    return raised if high is None else each(functools.partial(_two, "min"), raised, high)


_MATH = {
    **{name: _unary(name, getattr(math, name)) for name in ("sqrt", "exp", "expm1", "log1p", "log2", "log10")},
    **{name: _unary(name, getattr(math, name)) for name in ("sin", "cos", "tan", "tanh", "atan2", "hypot")},
    "atan": lambda value: _unary("atan2", math.atan2)(value, 1.0),
    "log": _log,
    "fabs": lambda value: to_float(abs(value)),
}
_ELEMENTWISE: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name.replace("atan", "arctan")): function for name, function in _MATH.items()},
    **{np.floor: _keeping_kind(_floor), np.ceil: _keeping_kind(_ceil), np.trunc: _keeping_kind(to_int)},
    **{np.rint: _keeping_kind(_round), np.round: _keeping_kind(_round), np.abs: abs, np.negative: operator.neg},
    **{np.minimum: functools.partial(_two, "min"), np.maximum: functools.partial(_two, "max")},
    **{np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv},
    **{np.power: operator.pow, np.mod: operator.mod, np.floor_divide: operator.floordiv},
    **{np.int64: to_int, np.float64: to_float, np.square: lambda value: value * value},
    np.sign: lambda value: (value > 0) * 1 - (value < 0) * 1,
    np.where: lambda test, yes, no: select(truth(test), yes, no),
    np.logical_not: lambda value: negation(truth(value)),
    np.logical_and: lambda a, b: _all([a, b]),
    np.logical_or: lambda a, b: _any([a, b]),
}

FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): function for name, function in _MATH.items()},
    **{given: functools.partial(each, function) for given, function in _ELEMENTWISE.items()},
    **{min: functools.partial(_best, "min"), max: functools.partial(_best, "max"), sum: _sum, len: _len},
    **{abs: abs, round: _rounded, int: to_int, float: to_float, bool: truth, pow: operator.pow},
    **{any: _any, all: _all, range: _range, next: first, sorted: _sorted, divmod: lambda a, b: (a // b, a % b)},
    **{math.floor: _floor, math.ceil: _ceil, math.trunc: to_int, math.fsum: lambda values: to_float(_sum(values))},
    math.pow: lambda base, exponent: to_float(base) ** exponent,
    math.prod: lambda values: math.prod(select(is_there, value, 1) for is_there, value in items(values)),
    **{np.array: _array, np.asarray: _array, np.clip: _clip, np.searchsorted: _searchsorted, np.interp: _interp},
    **{np.sum: _flat(_sum), np.any: _flat(_any), np.all: _flat(_all), np.prod: _flat(math.prod)},
    **{np.min: _flat(functools.partial(_best, "min")), np.max: _flat(functools.partial(_best, "max"))},
    np.argmin: _flat(functools.partial(_place_of_best, "min")),
    np.argmax: _flat(functools.partial(_place_of_best, "max")),
    np.mean: _flat(lambda values: _sum(values) / _len(values)),
    np.count_nonzero: _flat(lambda values: _sum([truth(value) for value in values])),
    np.dot: lambda a, b: unboxed(np.dot(boxed(a), boxed(b))),
    np.cumsum: lambda values: unboxed(np.cumsum(boxed(values))),
    np.sort: lambda values: unboxed(boxed(_sorted(values))),
    np.copy: _array,
    np.roll: lambda values, by: unboxed(np.roll(boxed(values), operator.index(by))),
    np.append: lambda values, more: _array(np.append(boxed(values), boxed(more))),
    np.concatenate: lambda parts: _array(np.concatenate(list(map(boxed, parts)))),
}
"""What each function does with unknown arguments. Any other is tabulated."""

REARRANGING: dict[Any, Callable[..., Any]] = {
    list: lambda values=(): Items(values.pairs) if isinstance(values, Items) else fixed(values),
    tuple: lambda values=(): _gathered(list(items(values))),
    reversed: lambda values: _gathered(list(items(values))[::-1]),
    enumerate: lambda values, start=0: tuple(enumerate(fixed(values), start)),
    zip: lambda *all, strict=False: tuple(zip(*(it if type(it) is range else fixed(it) for it in all), strict=strict)),
    itertools.chain: lambda *all: _gathered([pair for values in all for pair in items(values)]),
    itertools.pairwise: lambda values: tuple(itertools.pairwise(fixed(values))),
    itertools.accumulate: lambda values: tuple(itertools.accumulate(fixed(values))),
    itertools.product: lambda *all, repeat=1: tuple(itertools.product(*map(fixed, all), repeat=repeat)),
}
"""The functions that only move items about, and so must keep a local list among those as it is."""


def sequence_method(values: Sequence[Any], name: str, value: Any) -> Any:
    """The method `count` or `index` of a tuple or a list."""
    matches = [truth(binary("eq", item, value)) for item in values]
    if name == "count":
        return _sum(matches)
    return first(
        Items(list(zip(matches, itertools.count(), strict=False))), message="ValueError: it is not in the list"
    )


def popped(values: Sequence[Any], at: Any) -> tuple[Any, list[Any]]:
    """The item at a place from 0 that may be unknown, and the others."""
    rest = [select(turn < at, values[turn], values[turn + 1]) for turn in range(len(values) - 1)]
    return among(at, values), rest
