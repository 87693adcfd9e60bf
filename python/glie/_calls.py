"""What every call shares: keywords, settings, warnings and interruptions."""

from __future__ import annotations

import difflib
import functools
import inspect
import itertools
import math
import os
import textwrap
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

from ._glie import InputError, settings_of

Path: TypeAlias = "str | os.PathLike[str]"
Arguments = ParamSpec("Arguments")
T = TypeVar("T")
_LIBRARIES = {"glie", "numpy", "pandas", "polars", "pyarrow", "scipy", "functools", "os", "posixpath", "ntpath"}


class StoppedShortWarning(RuntimeWarning):
    """A solver stopped before its bound was within the tolerance. The bound that it reports is still true."""


class AssumptionWarning(UserWarning):
    """The answer depends on something that a table leaves open. The message says how to settle it."""


def warn_of(notes: Iterable[str]) -> None:
    """Warn of each assumption, at the line where the user called glie."""
    inside = os.path.dirname(__file__)
    for note in notes:
        callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
        depth = sum(1 for _ in itertools.takewhile(lambda name: name.startswith(inside), callers))
        warnings.warn(note, AssumptionWarning, stacklevel=depth + 1)


class ArgumentError(InputError, TypeError):
    """A keyword that the call does not have, or an argument of a type that it cannot take."""


def _is_own(error: BaseException) -> bool:
    """Whether glie raised it, or a library that glie gave the user's data to, and not the user's own code."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return all(str(module).partition(".")[0] in _LIBRARIES for module in modules)


def keywords(*verbs: str) -> Callable[[Callable[Arguments, T]], Callable[Arguments, T]]:
    """Make a misspelt keyword name the right one, and a wrong type an `InputError`.

    The call's `**settings` are those that Rust declares for `verbs`. They are added to its signature and its help.
    """

    def decorate(call: Callable[Arguments, T]) -> Callable[Arguments, T]:
        signature = inspect.signature(call)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        settings = [setting for verb in verbs for setting in settings_of(verb)]
        if settings:
            more = ((name, default) for name, default, _ in settings if name not in signature.parameters)
            own += [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default) for name, default in more]
            lines = (
                textwrap.fill(f"    {name}: {about}", 116, subsequent_indent=" " * 8) for name, _, about in settings
            )
            call.__doc__ = "\n".join([inspect.cleandoc(call.__doc__ or ""), "", "Settings:", *lines])
            vars(call)["__signature__"] = signature.replace(parameters=own)
        known = {parameter.name for parameter in own}

        @functools.wraps(call)
        def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> T:
            for name in kwargs.keys() - known:
                nearest = ["discount"] if name in ("gamma", "beta") else difflib.get_close_matches(name, known, 1)
                advice = f"did you mean '{nearest[0]}'?" if nearest else f"it has {', '.join(sorted(known))}"
                if (rate := name.split("_")[0]) in known & {"alpha", "epsilon"}:
                    advice = f'a rate that changes is a schedule, such as {rate}="exponential:1:0.01"'
                if name in ("columns", "decimal", "sheet"):
                    advice = f"read the table with Model.from_table(table, {name}=...), and give that model"
                raise ArgumentError(f"{call.__qualname__} has no keyword '{name}'; {advice}")
            try:
                return call(*args, **kwargs)
            except TypeError as cause:
                if isinstance(cause, InputError) or not _is_own(cause):
                    raise
                advice = f"help(glie.{call.__qualname__}) says what it takes"
                raise ArgumentError(f"{call.__qualname__} cannot use what it was given ({cause}); {advice}") from cause

        return checked

    return decorate


def plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that were given, as Python's own types."""
    return {name: _plain(name, value) for name, value in settings.items() if value is not None}


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(name, item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{name} is {value}; it must be a finite number")
    return value


def whole(name: str, value: float | None, lowest: int = 1) -> int | None:
    """A count that was given as a keyword."""
    if value is not None and not (
        isinstance(value, int | float | np.number) and lowest <= value < 2**63 and value % 1 == 0
    ):
        raise InputError(f"{name} is {value!r}; it must be a whole number of {lowest} or more")
    return None if value is None else int(value)


def thread_cap(threads: int | None) -> int:
    """The native form of `threads`, where 0 means every core."""
    return whole("threads", threads) or 0


_partial: Any = None


def partial_result() -> Any:
    """The work so far of the last call that was cut short by Ctrl-C, or by an exception in your environment.

    It is a `Solution`, `Plan`, `Run` or `Study` that says it is unfinished, or None if no call was cut short.
    """
    return _partial


def unless_raised(result: T, raised: BaseException | None) -> T:
    """The result; or if an exception cut the work short, that exception, with the result kept for `partial_result`."""
    global _partial
    if raised is None:
        return result
    _partial = result
    raise raised
