"""From a log to a policy."""

from __future__ import annotations

import functools
import operator
import os
from typing import Any, cast

from . import _glie, _sources
from ._calls import Path, keywords, thread_cap, warn_of
from ._executors import as_executor
from ._labels import Naming
from ._options import native_settings
from ._policy import as_native
from ._results import Fit
from ._sources import Columns, Decimal


class Counts:
    """All that `fit` needs of a log. Counts add with `+`, save and pickle, so no row has to be read twice."""

    def __init__(self, native: _glie.Counts) -> None:
        self._native = native

    @classmethod
    @keywords()
    def load(cls, path: Path) -> Counts:
        """Load saved counts."""
        return cls(_glie.Counts.load(path))

    @keywords()
    def save(self, path: Path) -> None:
        """Save them atomically."""
        self._native.save(path)

    def __add__(self, other: Counts) -> Counts:
        return Counts(self._native.merged(other._native)) if isinstance(other, Counts) else NotImplemented

    @property
    def rows(self) -> int:
        """How many rows were counted."""
        return self._native.size()[0]

    @property
    def episodes(self) -> int:
        """How many episodes began."""
        return self._native.size()[1]

    def __repr__(self) -> str:
        return "<Counts: {:,} rows, {:,} episodes, {:,} distinct transitions>".format(*self._native.size())


def _count_part(reading: dict[str, Any], threads: int, part: Any) -> Counts:
    return (
        part
        if isinstance(part, Counts)
        else Counts(_glie.count(_sources.source(part, "log", reading), reading, threads))
    )


@keywords()
def count(
    log: Any,
    *,
    columns: Columns | None = None,
    decimal: Decimal | None = None,
    sheet: str | None = None,
    executor: Any = None,
    threads: int | None = None,
) -> Counts:
    """Count a log: a path, a table in memory, `Counts`, or a list of them that each hold whole episodes.

    With an `executor`, its workers count the parts. The other settings are those of `Model.from_table`.
    """
    reading = _sources.reading(columns, decimal, sheet)
    parts = _sources.parts_of(log, reading)
    if not parts:
        raise _glie.InputError("the log has no rows")
    one = functools.partial(_count_part, reading, thread_cap(threads))
    if executor is None:
        return functools.reduce(operator.add, map(one, parts))
    # A worker may have another working directory.
    parts = [
        os.path.abspath(os.path.expanduser(part)) if isinstance(part, str | os.PathLike) else part for part in parts
    ]
    return functools.reduce(operator.add, as_executor(executor).map(one, parts))


@keywords("fit")
def fit(
    log: Any,
    discount: float | None = None,
    *,
    policy: Any = None,
    baseline: Any = "logged",
    columns: Columns | None = None,
    decimal: Decimal | None = None,
    sheet: str | None = None,
    executor: Any = None,
    threads: int | None = None,
    **settings: Any,
) -> Fit:
    """Find a policy for a log of `state`, `action`, `reward` and `next_state`, with a 95% interval for its value.

    `log` is anything that `count` takes. With `policy`, that one is evaluated instead. The improvement is over
    `baseline`: what was "logged", the "usual" action of each state, or a policy.
    """
    settings = native_settings({"discount": discount, **settings})
    is_named = isinstance(baseline, str) and baseline in ("logged", "usual")
    against = baseline if is_named else as_native(baseline, Naming(), columns=columns)
    given = None if policy is None else as_native(policy, Naming(), columns=columns)
    _glie.fit(None, None, against, settings, 0)
    counts = count(log, columns=columns, decimal=decimal, sheet=sheet, executor=executor, threads=threads)
    result = Fit(
        cast(_glie.Outcome, _glie.fit(counts._native, given, against, settings, thread_cap(threads))), Naming()
    )
    warn_of(result.notes)
    return result
