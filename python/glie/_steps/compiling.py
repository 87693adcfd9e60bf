"""From a step function to a program, and from a policy function to a rule."""

from __future__ import annotations

import contextlib
import linecache
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _glie
from .._glie import InputError
from .calls import SymbolicDraws
from .interpreter import Interpreter
from .library import Items, fixed
from .paths import ANYTHING, Dead
from .space import Space, Variable, is_number
from .symbols import Number, Unsupported, is_known, is_scalar, lift, node_of, number, tabulate, truth


class _Compiler:
    def __init__(self, space: Space) -> None:
        self.space, self.builder = space, _glie.Builder(space.native_variables, space.native_actions)
        self.interpreter = Interpreter(self.builder)

    def state(self) -> Any:
        codes = (number(self.builder, self.builder.variable(at), int) for at in range(len(self.space.variables)))
        values = zip(codes, self.space.variables, strict=True)
        return self.space.type._make(code if it.values is it.codes else lift(code, it.values) for code, it in values)

    def action(self) -> Any:
        index, actions = number(self.builder, self.builder.action(), int), self.space.actions
        return index + actions.start if isinstance(actions, range) else lift(index, actions)

    def node(self, value: Any) -> int:
        return node_of(self.builder, value)

    @contextlib.contextmanager
    def naming_the_line(self) -> Iterator[None]:
        try:
            yield
        except (Unsupported, Dead, RecursionError) as cause:
            reason = "it always fails" if isinstance(cause, Dead) else str(cause)
            file, line = self.interpreter.line
            code = linecache.getline(file, line).strip()
            raise Unsupported(f"line {line}, `{code}`: {reason}" if code else reason) from None

    def code(self, index: int, variable: Variable, value: Any) -> Any:
        """The code of a next value."""
        if variable.is_numeric and is_scalar(value):
            return number(self.builder, self.builder.code_of(index, self.node(value)), int)

        def place(own: Any) -> int:
            try:
                (code, _), *shared = variable.shares(own)
            except InputError as cause:
                raise ValueError(str(cause)) from None
            if shared:
                raise Unsupported("a value between two points of a grid is mixed with labels")
            return code

        return self.interpreter.natively(place, value) if is_known(value) else tabulate(place, value)

    def outcome(self, result: Any) -> tuple[Any, Any, Any]:
        """What a step returned, as the next codes, the reward and whether the episode is over."""
        interpreter = self.interpreter

        def codes() -> tuple[Any, ...]:
            values = self.space.values_of(fixed(state) if isinstance(state, Items) else state)
            return tuple(map(self.code, range(len(values)), self.space.variables, values))

        try:
            state, reward, terminated = self.space.parts(interpreter.plain(result))
            is_over = truth(terminated)
            return (
                interpreter.branch(is_over, lambda: ANYTHING, codes),
                Number(self.builder, self.node(reward), float),
                is_over,
            )
        except InputError as cause:
            raise interpreter.fail(str(cause)) from None

    def choice(self, result: Any) -> Any:
        """The index of the action that a policy returned."""
        actions, action = self.space.actions, self.interpreter.plain(result)
        if isinstance(action, Number) and all(map(is_number, actions)):
            message = "the action is {}, which is not one of the model's"
            if isinstance(actions, range):
                inside = self.builder.whole_within(action.node, actions.start, actions.stop - 1, message)
                return number(self.builder, inside, int) - actions.start
            return number(self.builder, self.builder.place_among(list(actions), action.node, message), int)
        if isinstance(action, dict):
            raise Unsupported("the policy gives chances")
        places = {own: at for at, own in enumerate(actions)}

        def place(own: Any) -> int:
            if own not in places:
                raise ValueError(f"the action is {own}, which is not one of the model's")
            return places[own]

        return self.interpreter.natively(place, action) if is_known(action) else tabulate(place, action)


def compile_step(step: Callable[..., Any], allowed: Callable[..., Any] | None, space: Space) -> _glie.Steps:
    """The native form of a step function. It raises `Unsupported` with the line that stands in the way."""
    compiler = _Compiler(space)
    interpreter, builder = compiler.interpreter, compiler.builder
    with compiler.naming_the_line():
        state, action = compiler.state(), compiler.action()
        if allowed is not None:
            builder.allow(
                compiler.node(interpreter.call(allowed, [state, action], {}, lambda it: truth(interpreter.opened(it))))
            )
        rng = SymbolicDraws(builder, interpreter.arrays)
        codes, reward, is_over = interpreter.call(step, [state, action, rng], {}, compiler.outcome)
        unchanged: Sequence[int] = [builder.variable(at) for at in range(len(space.variables))]
        nodes = unchanged if codes is ANYTHING else list(map(compiler.node, codes))
        return builder.finish(list(nodes), compiler.node(reward), compiler.node(is_over))


def compile_policy(policy: Callable[[Any], Any], space: Space) -> _glie.Policy:
    """The native form of a function from states to actions."""
    compiler = _Compiler(space)
    with compiler.naming_the_line():
        choice = compiler.interpreter.call(policy, [compiler.state()], {}, compiler.choice)
        return compiler.builder.finish_rule(compiler.node(choice))
