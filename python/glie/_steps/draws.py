"""The calls of `numpy.random.Generator`, written once over a few distributions.

The arguments may be numbers or the symbols of a program that is being compiled.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .space import is_number


class NotOffered(Exception):
    """A call that NumPy has, but whose outcomes glie cannot list."""


def boxed(value: Any) -> Any:
    """An array of Python objects, whatever the value holds."""
    return np.asarray(value).astype(object) if is_number(value) else np.array(value, dtype=object)


def unboxed(array: Any) -> Any:
    """An array of numbers if that is all it holds, and a single value if it has no dimensions."""
    if not isinstance(array, np.ndarray) or array.ndim == 0:
        return array[()] if isinstance(array, np.ndarray) else array
    return np.array(array.tolist()) if all(is_number(it) or isinstance(it, str) for it in array.flat) else array


class Draws:
    """Stands in for the generator. A subclass says how one number is drawn."""

    def _draw(self, distribution: str, parameters: Sequence[Any], call: str) -> Any:
        raise NotImplementedError

    def _pick(self, options: Any, index: Any) -> Any:
        return options[index]

    def _as_numpy(self, whole: Any) -> Any:
        return np.int64(whole)

    def _shown(self, value: Any) -> Any:
        """Marks what the user's call returns for the latest draw."""
        return value

    def _ratio(self, part: Any, whole: Any) -> Any:
        """The share from 0 to 1 that `part` is of `whole`, whatever rounding has left of that."""
        return min(part / whole, 1.0) if whole > 0 else 1.0

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.random.Generator, name):
            raise AttributeError(f"a Generator has no attribute {name!r}")
        raise NotOffered(f"rng.{name}")

    def _each(self, size: Any, draw: Callable[..., Any], *parameters: Any) -> Any:
        if size is None and not any(isinstance(it, np.ndarray | list | tuple) for it in parameters):
            return draw(*parameters)
        arrays = np.broadcast_arrays(*map(boxed, parameters))
        drawn = np.empty(arrays[0].shape if size is None else size, dtype=object)
        arrays = tuple(np.broadcast_to(array, drawn.shape) for array in arrays)
        for at in np.ndindex(drawn.shape):
            drawn[at] = draw(*(array[at] for array in arrays))
        return unboxed(drawn)

    def _simple(self, distribution: str, call: str, size: Any, *parameters: Any) -> Any:
        return self._each(size, lambda *given: self._draw(distribution, given, call), *parameters)

    def random(self, size: Any = None) -> Any:
        return self._each(size, lambda: self._draw("uniform", (), "random"))

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._each(size, lambda a, b: self._shown(a + (b - a) * self._draw("uniform", (), "uniform")), low, high)

    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False) -> Any:
        def draw(low: Any, high: Any) -> Any:
            return self._shown(low + self._as_numpy(self._draw("integers", [high - low + endpoint], "integers")))

        if dtype not in (int, np.int64):
            raise NotOffered("rng.integers with a dtype")
        return self._each(size, draw, *((0, low) if high is None else (low, high)))

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        options = unboxed(boxed(a)) if isinstance(a, Sequence | np.ndarray) else None
        count = a if options is None else len(options)
        if not replace and size is not None:
            raise NotOffered("rng.choice without replacement")
        if p is not None and len(p) != count:
            raise ValueError("a and p must have same size")

        def draw() -> Any:
            index = self._draw("integers", [count], "choice") if p is None else self._draw("categorical", p, "choice")
            return index if options is None else self._shown(self._pick(options, index))

        return self._each(size, draw)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._simple("binomial", "binomial", size, n, p)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return self._simple("poisson", "poisson", size, lam)

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._simple("negative_binomial", "negative_binomial", size, n, p)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return self._each(size, lambda p: self._shown(self._draw("negative_binomial", [1, p], "geometric") + 1), p)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        if size is not None:
            raise NotOffered("rng.multinomial with a size")
        # As in NumPy, the last category takes whatever chance is left. The first draw only checks that some is.
        chances, counts, left = list(pvals)[:-1], [], 1.0
        self._draw("binomial", [0, sum(chances) * (1 - 1e-12)], "multinomial")
        for chance in chances:
            counts.append(self._draw("binomial", [n, self._ratio(chance, left)], "multinomial"))
            n, left = self._rest(n, counts[-1]), left - chance
        return unboxed(boxed([*counts, n]))

    def _rest(self, whole: Any, part: Any) -> Any:
        return whole - part

    def standard_normal(self, size: Any = None) -> Any:
        return self.normal(size=size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._each(size, lambda at, by: self._shown(at + by * self._draw("normal", (), "normal")), loc, scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return self._each(size, lambda at, by: np.e ** (at + by * self._draw("normal", (), "lognormal")), mean, sigma)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return self._each(size, lambda k, by: self._shown(by * self._draw("gamma", [k], "gamma")), shape, scale)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._each(size, lambda by: self._shown(by * self._draw("gamma", [1], "exponential")), scale)
