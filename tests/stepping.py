"""An independent reading of a step function: every way that its draws can fall, by SciPy's distributions."""

import collections
import itertools
import linecache
import math

import numpy as np
from scipy import stats

_sources = itertools.count()


def defined(source, **names):
    """Runs source as a notebook would, and returns its names."""
    file = f"<cell-{next(_sources)}>"
    linecache.cache[file] = len(source), None, source.splitlines(True), file
    names = {"__name__": "__main__", "math": math, "np": np, **names}
    exec(compile(source, file, "exec"), names)
    return names


class Open(BaseException):
    """A draw that the script has no value for yet."""


class Scripted:
    """A generator that gives set values. Its uniform numbers are the middles of eighths."""

    def __init__(self, values):
        self.values = iter(values)

    def draw(self, outcomes):
        if (value := next(self.values, None)) is None:
            raise Open(outcomes())
        return value

    def of(self, distribution, *parameters, top=60):
        return self.draw(lambda: enumerate(distribution.pmf(np.arange(top + 1), *parameters)))

    def random(self):
        return self.draw(lambda: [((2 * at + 1) / 16, 1 / 8) for at in range(8)])

    def integers(self, low, high=None):
        values = range(low) if high is None else range(low, high)
        return self.draw(lambda: [(value, 1 / len(values)) for value in values])

    def choice(self, options, p=None):
        options = range(options) if isinstance(options, int) else options
        chances = [1 / len(options)] * len(options) if p is None else p
        return options[self.draw(lambda: enumerate(chances))]

    def binomial(self, n, p):
        return self.of(stats.binom, n, p, top=n)

    def poisson(self, mean):
        return self.of(stats.poisson, mean)

    def geometric(self, p):
        return self.of(stats.geom, p)

    def negative_binomial(self, n, p):
        return self.of(stats.nbinom, n, p)

    def multinomial(self, n, chances):
        counts = [own for own in itertools.product(range(n + 1), repeat=len(chances)) if sum(own) == n]
        return np.array(
            self.draw(lambda: [(own, stats.multinomial.pmf(own, n, chances) if n else 1) for own in counts])
        )


def rows_of(step, variables, actions, allowed=None):
    """For each state and action: the chance of each next state, where None is the end, and the expected reward."""
    named, rows = collections.namedtuple("State", variables), {}
    for state, action in itertools.product(itertools.product(*variables.values()), actions):
        if allowed is None or allowed(named(*state), action):
            chances, reward, scripts = collections.Counter(), 0.0, [((), 1.0)]
            while scripts:
                script, chance = scripts.pop()
                try:
                    following, paid, *ends = step(named(*state), action, Scripted(script))
                except Open as draw:
                    scripts += [((*script, value), chance * own) for value, own in draw.args[0] if chance * own > 1e-15]
                else:
                    chances[None if any(ends) else tuple(following)] += chance
                    reward += chance * paid
            rows[state, action] = chances, reward
    return rows


def assert_same_rows(model, rows):
    table, found = model.table, collections.defaultdict(lambda: [collections.Counter(), 0.0])
    names = "state", "action", "next_state", "probability", "cost" if model.is_cost else "reward"
    for state, action, following, chance, reward in zip(*(table[name].tolist() for name in names), strict=True):
        found[state, action][0][following] += chance
        found[state, action][1] += chance * reward
    assert found.keys() == rows.keys()
    for pair, (chances, reward) in rows.items():
        assert math.isclose(found[pair][1], reward, rel_tol=1e-9, abs_tol=1e-9), pair
        assert all(abs(found[pair][0][key] - chances[key]) < 1e-11 for key in {*chances, *found[pair][0]}), pair
