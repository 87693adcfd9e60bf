"""Further families of models, of other shapes than those in `models`."""

from pathlib import Path

import glie
import numpy as np
from models import _build, forest, grid, queue

SHARED = Path(__file__).parents[2] / "shared" / "data"


def shuffled(model):
    """The same model with its states numbered at random."""
    order = np.random.default_rng(0).permutation(model.n_states)
    counts = np.diff(model.state_ptr)[order]
    pairs = np.concatenate([np.arange(model.state_ptr[state], model.state_ptr[state + 1]) for state in order])
    rows = model.matrix()[pairs].tocoo()
    return _build(counts, rows.row, np.argsort(order)[rows.col], rows.data, model.reward[pairs])


def two_queues(side=150):
    """One server chooses which of two queues to serve."""
    a, b = np.divmod(np.arange(side * side), side)
    arrivals = [np.minimum(a + 1, side - 1) * side + b, a * side + np.minimum(b + 1, side - 1)]
    served = [np.maximum(a - 1, 0) * side + b, a * side + np.maximum(b - 1, 0)]
    following = np.stack([np.stack([*arrivals, own], axis=1) for own in served], axis=1)
    reward = np.repeat(-(a**1.5 + 2.0 * b) / side, 2)
    return _build(
        np.full(side * side, 2), np.arange(2 * side * side).reshape(-1, 2, 1), following, [0.26, 0.22, 0.52], reward
    )


def savings(assets=400, incomes=7):
    """Choose next period's assets, with an income that follows a Markov chain."""
    levels, income = np.linspace(0, 20, assets), np.linspace(0.5, 1.5, incomes)
    chain = np.exp(-((np.arange(incomes)[:, None] - np.arange(incomes)) ** 2) / 2)
    chain /= chain.sum(axis=1, keepdims=True)
    spend = (1.01 * levels[:, None, None] + income[None, :, None] - levels).reshape(assets * incomes, assets)
    state, saved = np.nonzero(spend > 0)
    following = saved[:, None] * incomes + np.arange(incomes)
    return _build(
        np.bincount(state),
        np.arange(len(state))[:, None],
        following,
        chain[state % incomes],
        np.log(spend[state, saved]),
    )


def stages(count=200, width=500):
    """Each stage leads only to the next."""
    rng, states = np.random.default_rng(1), count * width
    stage = np.repeat(np.arange(states + 1) // width, 4)[:, None]
    following = np.minimum((stage + 1) * width + rng.integers(width, size=(len(stage), 3)), states)
    reward = rng.random(len(stage)) * (stage[:, 0] < count)
    return _build(
        np.full(states + 1, 4), np.arange(len(stage))[:, None], following, rng.dirichlet(np.ones(3), len(stage)), reward
    )


def replacement(states=5000):
    """Keep a machine that wears, or replace it."""
    wear = np.arange(states)[:, None, None] * np.array([1, 0])[:, None]
    reward = np.stack([-np.arange(states) / 500, np.full(states, -300.0)], axis=1)
    return _build(
        np.full(states, 2),
        np.arange(2 * states).reshape(-1, 2, 1),
        np.minimum(wear + np.arange(3), states - 1),
        [0.35, 0.6, 0.05],
        reward,
    )


def from_glie(model):
    """A model in the neutral form, in which endings lead to one more state."""
    table, size = model.table.to_pandas(), len(model.states)
    index = {state: at for at, state in enumerate(model.states)}
    state = np.array([index[label] for label in table["state"]])
    ends = table["terminated"] if "terminated" in table else table["next_state"].isna()
    following = [size if end else index[label] for label, end in zip(table["next_state"], ends, strict=True)]
    absorbing = np.setdiff1d(np.arange(size + 1), state)
    action = np.concatenate([table["action"].factorize()[0] + 1, 0 * absorbing])
    state, chance = np.concatenate([state, absorbing]), np.concatenate([table["probability"], np.ones(len(absorbing))])
    keys, pair = np.unique(state * (action.max() + 1) + action, return_inverse=True)
    reward = np.bincount(pair, chance * np.concatenate([table["reward"], np.zeros(len(absorbing))]))
    return _build(np.bincount(keys // (action.max() + 1)), pair, np.concatenate([following, absorbing]), chance, reward)


FAMILIES: dict[str, tuple] = {
    "shuffled grid200": (lambda: shuffled(grid(200)), 0.99),
    "shuffled queue": (lambda: shuffled(queue(10_000)), 0.999),
    "shuffled forest": (lambda: shuffled(forest(30_000, fire=0.02)), 0.99),
    "two queues": (two_queues, 0.995),
    "savings": (savings, 0.96),
    "stages": (stages, 0.99),
    "replacement": (replacement, 0.9999),
    "car rental": (lambda: from_glie(glie.problem("car-rental")), 0.9),
    "racetrack": (lambda: from_glie(glie.problem("racetrack", size=40)), 0.99),
}
if SHARED.exists():
    for name, discount in (("population", 0.95), ("bus-engine", 0.9999)):
        FAMILIES[name] = (lambda name=name: from_glie(glie.problem(SHARED / "models" / f"{name}.csv")), discount)
