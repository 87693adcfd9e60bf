"""Values that are not known while a function is compiled. Using one adds to the program."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _glie
from .draws import boxed, unboxed
from .space import is_number

WHOLE = 2**52
_TOO_LARGE = "the whole number {} is past the limit of 2**52"


class Unsupported(Exception):
    """Something that cannot be compiled. The function is replayed instead."""


class Unknown:
    """A value that depends on the state, the action or a draw."""

    __array_ufunc__ = None
    builder: _glie.Builder

    def _refuse(self, *_: Any) -> Any:
        raise Unsupported("it needs a value that depends on the state, the action or a draw")

    __bool__ = __index__ = __float__ = __hash__ = __str__ = __format__ = _refuse


class Number(Unknown):
    """An unknown number, whose `kind` is bool, int or float. NumPy's booleans add differently from Python's."""

    def __init__(self, builder: _glie.Builder, node: int, kind: type, is_numpy: bool = False) -> None:
        self.builder, self.node, self.kind, self.is_numpy = builder, node, kind, is_numpy

    def __neg__(self) -> Any:
        return binary("sub", 0, self)

    def __pos__(self) -> Any:
        return self if self.kind is not bool else Number(self.builder, self.node, int)

    def __abs__(self) -> Any:
        return apply("abs", float if self.kind is float else int, self)

    def __invert__(self) -> Any:
        if self.kind is not int:
            raise Unsupported("~ means one thing for Python's booleans and another for NumPy's; write not")
        return binary("sub", -1, self)


class Choice(Unknown):
    """One of some known values that are not all numbers, such as a label."""

    def __init__(self, index: Number, options: Sequence[Any]) -> None:
        self.builder, self.index, self.options = index.builder, index, options


def kind_of(value: Any) -> type:
    """Whether a number is a bool, an int or a float."""
    if isinstance(value, Number):
        return value.kind
    return bool if isinstance(value, bool | np.bool_) else int if isinstance(value, int | np.integer) else float


def is_numpy(*values: Any) -> bool:
    """Whether any of them is one of NumPy's numbers."""
    return any(isinstance(it, np.generic) or (isinstance(it, Number) and it.is_numpy) for it in values)


def as_numpy(value: Any, is_wanted: bool = True) -> Any:
    """The number as one of NumPy's. Anything else is returned as it is."""
    if is_wanted and isinstance(value, Number):
        return Number(value.builder, value.node, value.kind, True)
    return np.asarray(value)[()] if is_wanted and is_number(value) else value


def is_scalar(value: Any) -> bool:
    """Whether it is a number, known or not."""
    return isinstance(value, Number) or is_number(value)


def unknowns(value: Any) -> Iterator[Unknown]:
    """The unknown values in it, however they are nested."""
    if isinstance(value, Unknown):
        yield value
    elif isinstance(value, tuple | list | dict) or (isinstance(value, np.ndarray) and value.dtype == object):
        for part in value.flat if isinstance(value, np.ndarray) else value.values() if type(value) is dict else value:
            if type(part) not in (int, float, str):
                yield from unknowns(part)


def is_known(value: Any) -> bool:
    """Whether it holds no unknown value."""
    return next(unknowns(value), None) is None


def node_of(builder: _glie.Builder, value: Any) -> int:
    """The node of a number."""
    if isinstance(value, Number):
        return value.node
    if not is_number(value):
        raise Unsupported(f"a number is needed, not {'a label' if isinstance(value, Unknown) else repr(value)}")
    if isinstance(value, np.generic) and value.itemsize < (8 if isinstance(value, np.floating) else 4):
        ensure_wide(value.dtype)
    if kind_of(value) is int and (abs(value) > 1e300 or int(float(value)) != value):
        raise Unsupported(f"{value} is too large to be held exactly")
    return builder.constant(float(value))


def ensure_wide(dtype: np.dtype[Any]) -> None:
    """Refuses the types whose arithmetic wraps round or rounds sooner than Python's."""
    if dtype.kind == "u" or (dtype.kind != "b" and dtype.itemsize < (8 if dtype.kind == "f" else 4)):
        raise Unsupported(f"numbers of type {dtype} have arithmetic of their own; use int64 or float64")


def number(builder: _glie.Builder, node: int, kind: type) -> Any:
    """The value of a node, which is a plain number if it turns out to be constant."""
    low, high = builder.span(node)
    return kind(low) if low == high and (kind is float or abs(low) <= 1e300) else Number(builder, node, kind)


def span(value: Any) -> tuple[float, float]:
    """The lowest and the highest that a number can be."""
    return value.builder.span(value.node) if isinstance(value, Number) else (value, value)


def apply(op: str, kind: type, *operands: Any) -> Any:
    """A native operation on numbers, at least one of which is unknown."""
    builder = next(unknowns(operands)).builder
    node = builder.apply(op, [node_of(builder, operand) for operand in operands])
    if kind is int and op not in ("min", "max", "select"):
        node = builder.whole_within(node, -WHOLE, WHOLE, _TOO_LARGE)
    return number(builder, node, kind)


def widest(*values: Any) -> type:
    """The kind that holds all of these numbers."""
    kinds = set(map(kind_of, values))
    return float if float in kinds else int if int in kinds else bool


def truth(value: Any) -> Any:
    """`bool(value)`."""
    if isinstance(value, Number):
        return (
            Number(value.builder, value.node, bool) if value.kind is bool else negation(apply("equal", bool, value, 0))
        )
    return tabulate(bool, value) if isinstance(value, Choice) else bool(value)


def negation(flag: Any) -> Any:
    """`not flag`."""
    return apply("subtract", bool, 1, flag) if isinstance(flag, Number) else not flag


def every(flags: Sequence[Any]) -> Any:
    """Whether all the flags are true."""
    result: Any = True
    for flag in flags:
        result = result and flag if is_known((result, flag)) else apply("min", bool, result, flag)
    return result


def some(flags: Sequence[Any]) -> Any:
    """Whether any of the flags is true."""
    result: Any = False
    for flag in flags:
        result = result or flag if is_known((result, flag)) else apply("max", bool, result, flag)
    return result


def like(example: Any, parts: Sequence[Any]) -> Any:
    """A sequence of the same type as `example`."""
    if isinstance(example, np.ndarray):
        return unboxed(boxed(list(parts)))
    return example._make(parts) if hasattr(example, "_make") else type(example)(parts)


def select(test: Any, yes: Any, no: Any, merge: Callable[[Any, Any, Any], Any] | None = None) -> Any:
    """`yes if test else no`. `merge` selects between the parts of sequences."""
    if not isinstance(test, Number) or yes is no:
        return yes if yes is no or test else no
    if is_scalar(yes) and is_scalar(no):
        return as_numpy(apply("select", widest(yes, no), test, yes, no), is_numpy(yes, no))
    for kind in (tuple, list, np.ndarray):
        if isinstance(yes, kind) and isinstance(no, kind) and len(yes) == len(no):
            parts = [(merge or select)(test, *pair) for pair in zip(yes, no, strict=True)]
            return like(yes if type(yes) is type(no) else (), parts)
    (first, options), (second, more) = map(_as_choice, (yes, no))
    return lift(apply("select", int, test, first, second + len(options)), [*options, *more])


def _as_choice(value: Any) -> tuple[Any, Sequence[Any]]:
    if isinstance(value, Choice):
        return value.index, value.options
    cases = value.builder.cases([value.node]) if isinstance(value, Number) else None
    if cases is not None:
        return Number(value.builder, cases[0], int), list(map(value.kind, cases[1][0]))
    if not is_known(value) or getattr(value, "is_local", False):
        raise Unsupported("the arms of a branch give values of different shapes")
    return 0, [value]


def lift(index: Any, options: Sequence[Any]) -> Any:
    """`options[index]`, where the options are known and the index is in range."""
    first = options[0]
    if not isinstance(index, Number):
        return options[index]
    if all(map(is_number, options)):
        kind, entries = widest(*{type(it): it for it in options}.values()), np.array(options, dtype=float)
        if kind is int and np.abs(entries).max() > WHOLE:
            raise Unsupported("a whole number is too large to be held exactly")
        for example in {type(it): it for it in options}.values():
            node_of(index.builder, example)
        return as_numpy(
            number(index.builder, index.builder.lookup(_glie.Entries(entries), index.node), kind), is_numpy(first)
        )
    if isinstance(first, tuple) and all(type(it) is type(first) and len(it) == len(first) for it in options):
        return like(first, [lift(index, column) for column in zip(*options, strict=True)])
    keys = [(type(it), it) if isinstance(it, str) or is_number(it) else id(it) for it in options]
    distinct = dict(zip(keys, options, strict=True))
    if len(distinct) in (1, len(options)):
        return first if len(distinct) == 1 else Choice(index, options)
    places = {key: place for place, key in enumerate(distinct)}
    return lift(lift(index, [places[key] for key in keys]), list(distinct.values()))


def tabulate(function: Callable[..., Any], *arguments: Any) -> Any:
    """A pure function of values with few combinations, by calling it on each. Where it raises, that is a fault."""
    found = list({id(it): it for it in unknowns(arguments)}.values())
    numbers = [it.index if isinstance(it, Choice) else it for it in found]
    builder = found[0].builder
    cases = builder.cases([node_of(builder, it) for it in numbers])
    if cases is None:
        raise Unsupported("it is not a call that glie knows, and its arguments have too many values to try each")
    columns = {
        id(it): [it.options[int(at)] for at in column] if isinstance(it, Choice) else list(map(kind_of(it), column))
        for it, column in zip(found, cases[1], strict=True)
    }

    def filler(value: Any) -> Callable[[int], Any]:
        if isinstance(value, Unknown):
            return columns[id(value)].__getitem__
        if is_known(value):
            return lambda _: value
        if isinstance(value, dict):
            raise Unsupported("a dict holds values that are not known")
        parts = list(map(filler, value))
        return lambda case: like(value, [part(case) for part in parts])

    fillers, results, faults = list(map(filler, arguments)), {}, dict[str, list[int]]()
    count = len(cases[1][0])
    with np.errstate(all="ignore"):
        for case in range(count):
            try:
                results[case] = function(*(fill(case) for fill in fillers))
            except Exception as cause:
                faults.setdefault(described(cause) if len(faults) < 8 else type(cause).__name__, []).append(case)
    if not results:
        raise Unsupported(next(iter(faults)))
    index, usual = number(builder, cases[0], int), next(iter(results.values()))
    for message, failing in faults.items():
        builder.fail(node_of(builder, lift(index, np.isin(np.arange(count), failing).tolist())), message)
    return lift(index, [results.get(case, usual) for case in range(count)])


def described(error: Exception) -> str:
    """An exception, as Python would show it."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _arithmetic(name: str, a: Any, b: Any) -> Any:
    kind = float if widest(a, b) is float else int
    if widest(a, b) is bool and is_numpy(a, b):
        name = {"add": "or_", "mul": "and_"}.get(name, name)
    if name in ("and_", "or_", "xor") and widest(a, b) is bool:
        return _arithmetic("ne", a, b) if name == "xor" else (every if name == "and_" else some)([a, b])
    if name in ("and_", "or_", "xor", "lshift", "rshift") and kind is float:
        raise Unsupported("bits are only for whole numbers")
    if name in ("lshift", "rshift"):
        power = tabulate(operator.lshift, 1, b) if isinstance(b, Number) else 1 << b
        return a * power if name == "lshift" else a // power
    if name in ("gt", "ge"):
        return apply({"gt": "less", "ge": "less_equal"}[name], bool, b, a)
    if name in ("lt", "le", "eq", "ne"):
        result = apply({"lt": "less", "le": "less_equal"}.get(name, "equal"), bool, a, b)
        return negation(result) if name == "ne" else result
    is_real = name == "truediv" or (name == "pow" and span(b)[0] < 0)
    return apply(_OPERATIONS[name], float if is_real else kind, a, b)


_OPERATIONS = {
    **{"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide"},
    **{"mod": "modulo", "pow": "power", "and_": "bit_and", "or_": "bit_or", "xor": "bit_xor"},
}
_COMPARISONS = "lt", "le", "gt", "ge", "eq", "ne"


def each(function: Callable[..., Any], *operands: Any) -> Any:
    """A function of numbers, applied to each element as NumPy would."""
    if not any(isinstance(operand, np.ndarray | list | tuple) for operand in operands):
        return as_numpy(function(*operands))
    for operand in operands:
        if isinstance(operand, np.ndarray) and operand.dtype != object:
            ensure_wide(operand.dtype)
    elementwise = np.frompyfunc(lambda *given: as_numpy(function(*map(as_numpy, given))), len(operands), 1)
    return unboxed(elementwise(*map(boxed, operands)))


def binary(name: str, a: Any, b: Any) -> Any:
    """The operator with this name in the `operator` module, on values of which some part is unknown."""
    plain = getattr(operator, name)
    if is_scalar(a) and is_scalar(b):
        is_plain = not isinstance(a, Number) and not isinstance(b, Number)
        return plain(a, b) if is_plain else as_numpy(_arithmetic(name, a, b), is_numpy(a, b))
    if name != "matmul" and (isinstance(a, np.ndarray) or isinstance(b, np.ndarray)):
        return each(lambda x, y: binary(name, x, y), a, b)
    if name in ("eq", "ne") and any(isinstance(a, kind) and isinstance(b, kind) for kind in (tuple, list)):
        is_equal = len(a) == len(b) and every([truth(binary("eq", x, y)) for x, y in zip(a, b, strict=True)])
        return is_equal if name == "eq" else negation(is_equal)
    is_plain = is_known((a, b)) or not (isinstance(a, Unknown) or isinstance(b, Unknown) or name in _COMPARISONS)
    return plain(a, b) if is_plain else tabulate(plain, a, b)


def _overload(name: str) -> None:
    setattr(Unknown, f"__{name.rstrip('_')}__", lambda self, other: binary(name, self, other))
    if name not in _COMPARISONS:
        setattr(Unknown, f"__r{name.rstrip('_')}__", lambda self, other: binary(name, other, self))


for _name in (*_OPERATIONS, "lshift", "rshift", *_COMPARISONS):
    _overload(_name)
