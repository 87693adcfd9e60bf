"""Partial evaluation of a function's syntax tree: what is known runs as Python, and the rest becomes the program."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any

from .. import _glie
from . import library
from .calls import UNCHANGEABLE, Calls, Method
from .draws import Draws
from .indexing import Rows
from .library import Items
from .paths import Dead, Local, Path, Unusable
from .source import Definition, definition_of
from .symbols import Choice, Number, Unsupported, binary, every, is_known, negation, some, tabulate, truth

_MOST_STATEMENTS = 200_000
_MOST_NODES = 50_000
# A loop on an unknown test is unrolled until ranges show that it has ended, but no further than this.
_MOST_TURNS = 256
_DEEPEST = 40
_OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod"},
    **{ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.MatMult: "matmul"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
    **{ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"},
}
_LIBRARIES = {"numpy", "scipy", "pandas", *sys.stdlib_module_names}
Finish = Callable[[Any], Any]


@dataclass(eq=False)
class _Frame:
    """One call, or one comprehension. Its variables are in the store, under `(frame, name)`."""

    function: FunctionType
    parent: _Frame | None
    finish: Finish | None = None
    """Turns what it returns into a form in which all its returns can be merged."""
    returns: list[Path] = field(default_factory=list)
    loops: list[tuple[list[Path], list[Path]]] = field(default_factory=list)
    """The paths that have met a break, and a continue."""
    outer: set[str] = field(default_factory=set)
    is_captured: bool = False


@dataclass(eq=False)
class _Closure:
    """A function that was defined within the one being compiled."""

    is_local = True
    node: Definition
    frame: _Frame
    defaults: tuple[list[Any], dict[str, Any]]


class Interpreter(Calls):
    """Runs the user's code on unknown values."""

    def __init__(self, builder: _glie.Builder) -> None:
        super().__init__(builder)
        self.line = "", 0
        """The file and the line that it is at."""
        self._statements = self._depth = 0

    def _at(self, frame: _Frame, node: ast.stmt | ast.expr) -> None:
        self._statements += 1
        if self._statements > _MOST_STATEMENTS or self.builder.size() > _MOST_NODES:
            raise Unsupported("the function is too long once its loops are unrolled")
        self._move_to((frame.function.__code__.co_filename, node.lineno))

    def _move_to(self, line: tuple[str, int]) -> None:
        self.line = line
        self.builder.at(f"line {line[1]}")

    def call(
        self, function: Any, arguments: Sequence[Any], keywords: dict[str, Any], finish: Finish | None = None
    ) -> Any:
        """Calls anything. With `finish`, returns what that makes of the result."""
        while not isinstance(function, _Closure | Method | Choice | FunctionType | type):
            if isinstance(function, functools.partial):
                arguments, keywords = [*function.args, *arguments], {**function.keywords, **keywords}
                function = function.func
            elif isinstance(function, MethodType) and _is_users(function.__func__):
                function, arguments = function.__func__, [function.__self__, *arguments]
            elif _is_users(inner := getattr(function, "py_func", None) or getattr(function, "__wrapped__", None)):
                function = inner
            elif _is_users(inspect.getattr_static(type(function), "__call__", None)):
                function = function.__call__
            else:
                break
        if isinstance(function, Choice):
            return self._call_one_of(function, 0, lambda option: self.call(option, arguments, keywords, finish))
        if isinstance(function, _Closure):
            frame = _Frame(function.frame.function, function.frame, finish)
            return self._run(function.node, frame, function.defaults, arguments, keywords)
        everything = (*arguments, *keywords.values())
        if _is_users(function) and not (is_known(everything) and not _holds_local(everything)):
            return self._call_users(function, arguments, keywords, finish)
        if function is map and not keywords:
            rows = zip(*(library.fixed(self.opened(it)) for it in arguments[1:]), strict=False)
            return library.Once(self.call(arguments[0], row, {}) for row in rows)
        if (key := keywords.get("key")) is not None:
            keywords = {**keywords, "key": lambda value: self.plain(self.call(key, [value], {}))}
        result = self.call_library(function, arguments, keywords)
        return finish(result) if finish else result

    def _call_one_of(self, choice: Choice, at: int, call: Callable[[Any], Any]) -> Any:
        is_this = at + 1 == len(choice.options) or binary("eq", choice.index, at)
        return self.branch(is_this, lambda: call(choice.options[at]), lambda: self._call_one_of(choice, at + 1, call))

    def _call_users(
        self, function: FunctionType, arguments: Sequence[Any], keywords: dict[str, Any], finish: Finish | None
    ) -> Any:
        before, line = Path(self.path.tests, dict(self.path.store)), self.line
        defaults = list(function.__defaults__ or ()), function.__kwdefaults__ or {}
        try:
            self.line = function.__code__.co_filename, function.__code__.co_firstlineno
            return self._run(
                definition_of(function), _Frame(function, None, finish), defaults, arguments, keywords, line
            )
        except Unsupported as cause:
            # A helper that cannot be compiled can still be called on each value of its arguments.
            failed_at = self.line
            if _holds_local((*arguments, *keywords.values())):
                raise
            self.follow(before)
            self._move_to(line)
            try:
                result = self.call_library(function, arguments, keywords)
            except Unsupported:
                self.line = failed_at
                raise cause from None
            return finish(result) if finish else result

    def _run(
        self,
        node: Definition,
        frame: _Frame,
        defaults: tuple[list[Any], dict[str, Any]],
        arguments: Sequence[Any],
        keywords: dict[str, Any],
        line: tuple[str, int] | None = None,
    ) -> Any:
        line, tests, exits = line or self.line, self.path.tests, self.exits
        if self._depth > _DEEPEST:
            raise Unsupported("calls are nested too deeply")
        self.path.store.update(
            {(frame, name): value for name, value in _bound(node.args, defaults, arguments, keywords)}
        )
        self._depth += 1
        try:
            body = node.body if isinstance(node, ast.FunctionDef) else [ast.Return(node.body, lineno=node.body.lineno)]
            self._block(frame, [*body, ast.Return(None, lineno=node.lineno)])
        except Dead:
            self.exits = exits
            self.join(frame.returns)
        finally:
            self._depth -= 1
        store = self.path.store
        result = self.usable(store.pop(frame))
        if not frame.is_captured:
            store = {key: value for key, value in store.items() if type(key) is not tuple or key[0] is not frame}
        self.follow(Path(tests, store))
        self._move_to(line)
        return result

    def _block(self, frame: _Frame, statements: Iterable[ast.stmt]) -> None:
        for node in statements:
            self._at(frame, node)
            self._statement(frame, node)

    def _statement(self, frame: _Frame, node: ast.stmt) -> None:
        value = functools.partial(self._value, frame)
        match node:
            case ast.Expr(expression):
                value(expression)
            case ast.Assign(targets, expression):
                result = value(expression)
                for target in targets:
                    self._assign(frame, target, result)
            case ast.AnnAssign(target, _, expression):
                if expression is not None:
                    self._assign(frame, target, value(expression))
            case ast.AugAssign(ast.Subscript(owner, where), op, expression):
                sequence, index = value(owner), value(where)
                self.set_item(sequence, index, self._updated(op, self.item(sequence, index), value(expression)))
            case ast.AugAssign(target, op, expression):
                self._assign(frame, target, self._updated(op, value(target), value(expression)))
            case ast.If(test, body, otherwise):
                self.branch(
                    self._test(frame, test), lambda: self._block(frame, body), lambda: self._block(frame, otherwise)
                )
            case ast.Return(expression):
                result = self._result(frame, expression or ast.Constant(None))
                self.path.store[frame] = result
                raise self.leave(frame.returns)
            case ast.For() | ast.While():
                self._loop(frame, node)
            case ast.Break() | ast.Continue():
                raise self.leave(frame.loops[-1][isinstance(node, ast.Continue)])
            case ast.Raise(raised):
                raise self.fail(f"it raises {ast.unparse(raised) if raised else 'an error'}")
            case ast.Assert(test):
                message = f"AssertionError: {ast.unparse(test)}"
                self.branch(self._test(frame, test), lambda: None, lambda: _throw(self.fail(message)))
            case ast.FunctionDef(name, decorator_list=[]):
                self.path.store[frame, name] = self._closure(frame, node)
            case ast.Nonlocal(names) if frame.parent is not None:
                frame.outer.update(names)
            case ast.Match(subject, cases):
                self._match(frame, value(subject), cases)
            case ast.Pass():
                pass
            case _:
                raise Unsupported(f"the statement {type(node).__name__.lower()} is not compiled")

    def _match(self, frame: _Frame, subject: Any, cases: Sequence[ast.match_case]) -> None:
        def fits(pattern: ast.pattern) -> Any:
            match pattern:
                case ast.MatchValue(expression):
                    return self._truth(self._binary(ast.Eq(), subject, self._value(frame, expression)))
                case ast.MatchOr(patterns):
                    return some(list(map(fits, patterns)))
                case ast.MatchAs(None, None):
                    return True
            raise Unsupported("only values and _ are compiled as patterns")

        if cases:
            first = cases[0]
            test = self.branch(fits(first.pattern), lambda: not first.guard or self._test(frame, first.guard), bool)
            self.branch(test, lambda: self._block(frame, first.body), lambda: self._match(frame, subject, cases[1:]))

    def _result(self, frame: _Frame, node: ast.expr) -> Any:
        """What a return gives. Each of its alternatives is finished alone, since their shapes may differ."""
        match node:
            case ast.IfExp(test, yes, no):
                return self.branch(
                    self._test(frame, test), lambda: self._result(frame, yes), lambda: self._result(frame, no)
                )
            case ast.Call():
                return self._call(frame, node, frame.finish)
        result = self._value(frame, node)
        return frame.finish(result) if frame.finish else result

    def _loop(self, frame: _Frame, node: ast.For | ast.While) -> None:
        broken: list[Path] = []
        ended: list[Path] = []

        def turn(*item: Any) -> None:
            continued: list[Path] = []
            frame.loops.append((broken, continued))
            try:
                if isinstance(node, ast.For):
                    self._assign(frame, node.target, item[0])
                self._block(frame, node.body)
                continued.append(self.path)
            except Dead:
                pass
            finally:
                frame.loops.pop()
            self.join(continued)

        try:
            if isinstance(node, ast.For):
                for is_there, item in self._items(frame, node.iter):
                    self.branch(is_there, functools.partial(turn, item), lambda: None)
                ended.append(self.path)
            while isinstance(node, ast.While):
                self._at(frame, node)
                if len(ended) + len(broken) > _MOST_TURNS:
                    raise Unsupported("nothing limits the turns of this loop")
                self.branch(self._test(frame, node.test), lambda: None, lambda: _throw(self.leave(ended)))
                turn()
        except Dead:
            pass
        try:
            self.join(ended)
            self._block(frame, node.orelse)
            broken.append(self.path)
        except Dead:
            pass
        self.join(broken)

    def _items(self, frame: _Frame, node: ast.expr) -> Iterable[tuple[Any, Any]]:
        values = self._value(frame, node)
        if isinstance(values, range):
            return ((True, value) for value in values)
        if isinstance(values, Local):
            # A loop sees the changes that it makes to its own list.
            turns = iter(range(_MOST_STATEMENTS))
            places = iter(lambda: at if (at := next(turns)) < len(self.contents(values)) else None, None)
            return ((True, self.contents(values)[at]) for at in places)
        return self.natively(library.items, self.opened(values))  # type: ignore[no-any-return]

    def _assign(self, frame: _Frame, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                while frame.parent is not None and name in frame.outer:
                    frame = frame.parent
                self.path.store[frame, name] = value
            case ast.Subscript(owner, index):
                self.set_item(self._value(frame, owner), self._value(frame, index), value)
            case ast.Tuple(targets) | ast.List(targets):
                values = self.natively(library.fixed, self.opened(value))
                star = next((at for at, part in enumerate(targets) if isinstance(part, ast.Starred)), None)
                if star is not None and len(values) >= len(targets) - 1:
                    gathered = slice(star, len(values) - (len(targets) - star - 1))
                    values[gathered] = [self.owned(values[gathered])]
                if len(values) != len(targets):
                    raise self.fail(f"ValueError: {len(values)} values cannot be unpacked into {len(targets)}")
                for part, own in zip(targets, values, strict=True):
                    self._assign(frame, part.value if isinstance(part, ast.Starred) else part, own)
            case _:
                raise Unsupported("it sets an attribute of something outside the function")

    def _updated(self, op: ast.operator, old: Any, other: Any) -> Any:
        """`old += other` and its kin, which change a list or an array in place."""
        if isinstance(old, Local):
            is_extended = old.kind is None and isinstance(op, ast.Add)
            result = self._binary(op, old, library.fixed(self.opened(other)) if is_extended else other)
            self.set_item(old, slice(None), result)
            return old
        if hasattr(old, "__setitem__"):
            raise Unsupported(UNCHANGEABLE)
        return self._binary(op, old, other)

    def _binary(self, op: ast.AST, a: Any, b: Any) -> Any:
        if isinstance(a, Items) or isinstance(b, Items):
            raise Unsupported("the length of a sequence depends on the state, the action or a draw")
        a, b = map(self.plain if isinstance(op, ast.cmpop) else self.opened, (a, b))
        name = _OPERATORS[type(op)]
        return self.owned(
            self.natively(getattr(operator, name), a, b) if is_known((a, b)) else self.natively(binary, name, a, b)
        )

    def _compared(self, op: ast.cmpop, a: Any, b: Any) -> Any:
        if isinstance(op, ast.In | ast.NotIn):
            a, b = self.plain(a), self.plain(b)
            is_plain = is_known((a, b)) and not isinstance(b, Items)
            found = self.natively(operator.contains if is_plain else library.contains, b, a)
        elif isinstance(op, ast.Is | ast.IsNot):
            is_plain = not isinstance(a, Choice) and not isinstance(b, Choice)
            if (isinstance(a, Number) and b is not None) or isinstance(b, Number):
                raise Unsupported("numbers are compared with ==, and not with is")
            found = a is b if is_plain else tabulate(operator.is_, a, b)
        else:
            return self._binary(op, a, b)
        return negation(found) if isinstance(op, ast.NotIn | ast.IsNot) else found

    def _truth(self, value: Any) -> Any:
        return (
            library.FUNCTIONS[len](value) > 0 if isinstance(value, Items) else self.natively(truth, self.opened(value))
        )

    def _test(self, frame: _Frame, node: ast.expr) -> Any:
        return self._truth(self._value(frame, node))

    def _chain(self, left: Any, goes_on: bool, rest: Sequence[Callable[[], Any]]) -> Any:
        """`left and ...` if it goes on while values are true, and otherwise `left or ...`."""
        if not rest:
            return left
        last = not goes_on if isinstance(left, Number) and left.kind is bool else left
        arms = lambda: self._chain(rest[0](), goes_on, rest[1:]), lambda: last
        return self.branch(self._truth(left), *(arms if goes_on else arms[::-1]))

    def _name(self, frame: _Frame, name: str) -> Any:
        scope: _Frame | None = frame
        while scope is not None:
            if (scope, name) in self.path.store:
                value = self.usable(self.path.store[scope, name])
                if isinstance(value, Items | library.Once) and value.is_once:
                    self.path.store[scope, name] = Unusable("an iterator is read twice; make it a list")
                return value
            scope = scope.parent
        function = frame.function
        if name in function.__code__.co_freevars:
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
            return self.captured(self.natively(getattr, cell, "cell_contents"))
        is_own = name in function.__code__.co_varnames + function.__code__.co_cellvars
        for names in () if is_own and frame.parent is None else (function.__globals__, vars(builtins)):
            if name in names:
                return self.captured(names[name])
        raise self.fail(f"NameError: {name} has no value")

    def _closure(self, frame: _Frame, node: Definition) -> _Closure:
        frame.is_captured = True
        named = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        positional = [self._value(frame, default) for default in node.args.defaults]
        return _Closure(node, frame, (positional, {it.arg: self._value(frame, own) for it, own in named if own}))

    def _values(self, frame: _Frame, nodes: Iterable[ast.expr]) -> list[Any]:
        values = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += self.natively(library.fixed, self.opened(self._value(frame, node.value)))
            else:
                values.append(self._value(frame, node))
        return values

    def _call(self, frame: _Frame, node: ast.Call, finish: Finish | None = None) -> Any:
        function = self._value(frame, node.func)
        stops = {any: self._truth, all: lambda it: negation(self._truth(it)), next: lambda _: True}
        stop = next((test for known, test in stops.items() if function is known), None)
        if stop and node.args and isinstance(node.args[0], ast.GeneratorExp):
            arguments = [self._gather(frame, node.args[0], stop), *self._values(frame, node.args[1:])]
        else:
            arguments = self._values(frame, node.args)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self._value(frame, keyword.value)
            keywords.update({keyword.arg: value} if keyword.arg else value)
        self._at(frame, node)
        return self.call(function, arguments, keywords, finish)

    def _gather(
        self, outer: _Frame, node: ast.ListComp | ast.GeneratorExp, stop: Callable[[Any], Any] | None = None
    ) -> Any:
        """The items of a comprehension, up to the first of which `stop` is true."""
        frame, tests, exits = _Frame(outer.function, outer), self.path.tests, self.exits
        pairs: list[tuple[Any, Any]] = []
        ends: list[Path] = []

        def visit(loops: Sequence[ast.comprehension], filters: Sequence[ast.expr]) -> None:
            if filters:
                self.branch(self._test(frame, filters[0]), lambda: visit(loops, filters[1:]), lambda: None)
            elif loops:
                for is_there, item in self._items(frame, loops[0].iter):
                    self._at(frame, node)
                    self._assign(frame, loops[0].target, item)
                    self.branch(is_there, lambda: visit(loops[1:], loops[0].ifs), lambda: None)
            else:
                value = self._value(frame, node.elt)
                pairs.append((every(self.path.tests[len(tests) :]), value))
                self.branch(stop is not None and stop(value), lambda: _throw(self.leave(ends)), lambda: None)

        try:
            visit(node.generators, [])
            ends.append(self.path)
        except Dead:
            pass
        self.exits = exits
        self.join(ends)
        self.follow(Path(tests, self.path.store))
        if all(is_there is True for is_there, _ in pairs):
            values = [value for _, value in pairs]
            return self.owned(values) if isinstance(node, ast.ListComp) else library.Once(values)
        return Items([(is_there, self.plain(value)) for is_there, value in pairs], isinstance(node, ast.GeneratorExp))

    def _value(self, frame: _Frame, node: ast.expr) -> Any:
        value = functools.partial(self._value, frame)
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return self._name(frame, name)
            case ast.Attribute(owner, name):
                return self.attribute(value(owner), name)
            case ast.Subscript(owner, index):
                return self.item(value(owner), value(index))
            case ast.Slice(start, stop, step):
                return slice(*(part and value(part) for part in (start, stop, step)))
            case ast.BinOp(left, op, right):
                return self._binary(op, value(left), value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return negation(self._test(frame, operand))
            case ast.UnaryOp(op, operand):
                given, function = self.opened(value(operand)), getattr(operator, _OPERATORS[type(op)])
                return (
                    tabulate(function, given)
                    if isinstance(given, Choice)
                    else self.owned(self.natively(function, given))
                )
            case ast.BoolOp(op, operands):
                rest = [functools.partial(value, operand) for operand in operands[1:]]
                return self._chain(value(operands[0]), isinstance(op, ast.And), rest)
            case ast.Compare(left, ops, rights):
                operands = [value(left)]

                def link(at: int) -> Any:
                    operands[at + 1 :] = [value(rights[at])]
                    return self._compared(ops[at], operands[at], operands[at + 1])

                return self._chain(link(0), True, [functools.partial(link, at) for at in range(1, len(ops))])
            case ast.IfExp(test, yes, no):
                return self.branch(self._test(frame, test), lambda: value(yes), lambda: value(no))
            case ast.Call():
                return self._call(frame, node)
            case ast.Tuple(parts):
                return tuple(self._values(frame, parts))
            case ast.List(parts):
                return self.owned(self._values(frame, parts))
            case ast.Set(parts):
                return self.natively(frozenset, self._values(frame, parts))
            case ast.Dict(keys, parts) if None not in keys:
                pairs = [(value(key), self.plain(value(part))) for key, part in zip(keys, parts, strict=True) if key]
                return self.natively(dict, pairs)
            case ast.ListComp() | ast.GeneratorExp():
                return self._gather(frame, node)
            case ast.Lambda():
                return self._closure(frame, node)
            case ast.NamedExpr(target, expression) if frame.parent is None:
                self._assign(frame, target, result := value(expression))
                return result
        raise Unsupported(f"the expression {ast.unparse(node)} is not compiled")


def _throw(error: Exception) -> None:
    raise error


def _is_users(function: Any) -> bool:
    if not isinstance(function, FunctionType) or function.__code__.co_flags & inspect.CO_GENERATOR:
        return False
    module = str(function.__globals__.get("__name__")).partition(".")[0]
    return module == "__main__" or not (module in _LIBRARIES or module == "glie" or module.startswith("namedtuple_"))


def _holds_local(value: Any) -> bool:
    """Whether it holds anything that only has a meaning while compiling, other than unknown values."""
    if isinstance(value, tuple):
        return any(map(_holds_local, value))
    return isinstance(value, Local | Rows | Items | Draws | Method | _Closure)


def _bound(
    names: ast.arguments, defaults: tuple[list[Any], dict[str, Any]], arguments: Sequence[Any], keywords: dict[str, Any]
) -> Iterable[tuple[str, Any]]:
    """Each parameter with its value."""
    kinds, positional = inspect.Parameter, [*names.posonlyargs, *names.args]
    usual = {**dict(zip((it.arg for it in positional[::-1]), defaults[0][::-1], strict=False)), **defaults[1]}
    groups: list[tuple[Sequence[ast.arg | None], Any]] = [
        (positional, kinds.POSITIONAL_OR_KEYWORD),
        ([names.vararg], kinds.VAR_POSITIONAL),
        (names.kwonlyargs, kinds.KEYWORD_ONLY),
        ([names.kwarg], kinds.VAR_KEYWORD),
    ]
    parameters = [
        kinds(it.arg, kind, default=usual.get(it.arg, kinds.empty)) for own, kind in groups for it in own if it
    ]
    try:
        bound = inspect.Signature(parameters).bind(*arguments, **keywords)
    except TypeError as cause:
        raise Unsupported(f"a call does not fit its function: {cause}") from None
    bound.apply_defaults()
    return bound.arguments.items()
