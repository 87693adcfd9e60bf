"""Shapes of model whose solving time could grow much faster than their size."""

import functools

import glie
import numba
import numpy as np
import peers
from models import _build, garnet, grid
from step_solvers import iterate, parallel
from timing import best_time, geometric_mean, heading, row

SIZES = (10_000, 100_000)
KINDS = {"routing": 0.8, "scheduling": 0.9, "tandem": 0.7}
CRITERIA = {"discount 0.9999": {"discount": 0.9999}, "average": {"average": True}}


def open_grid(states):
    return peers.to_glie(grid(round(states**0.5))).replace(start=0)


def lake(states, holes, step=0, slip=2 / 3, seed=0):
    """A slippery lake as in Gymnasium, with this share of holes, and none beside the start or the goal."""
    side = round(states**0.5)
    squares = np.where(np.random.default_rng(seed).random((side, side)) < holes, "H", "F")
    squares[:3, :3] = squares[-3:, -3:] = "F"
    squares[0, 0], squares[-1, -1] = "S", "G"
    return glie.Model.from_map([f"slip: {slip}", f"step: {step}", *map("".join, squares)])


def queues(states, count, kind):
    """Uniformised queues with a holding cost that differs between them.

    Under "routing" each has a server, and arrivals are sent to one. Under "scheduling" each has its arrivals, and one
    server picks a queue. Under "tandem" jobs pass through all of them, and one server picks a stage.
    """
    load = KINDS[kind]
    shape = (round(states ** (1 / count)),) * count
    lengths = np.indices(shape).reshape(count, -1)
    here, strides = np.arange(lengths.shape[1]), shape[0] ** np.arange(count)[::-1, None]
    up, down = strides * (lengths < shape[0] - 1), strides * (lengths > 0)
    rates = np.linspace(1.2, 0.8, count)
    if kind == "routing":
        moves = [[up[action], *-down] for action in range(count)]
        chances = [[load * rates.sum(), *rates]] * count
    elif kind == "scheduling":
        moves = [[*up, -down[action], 0 * here] for action in range(count)]
        chances = [[*(load * rates / count), rate, 1.2 - rate] for rate in rates]
    else:
        onward = [(up[stage + 1] - down[stage]) * (up[stage + 1] * down[stage] > 0) for stage in range(count - 1)]
        moves = [[up[0], move, 0 * here] for move in [*onward, -down[-1]]]
        chances = [[load / (1 / rates).sum(), rate, 1.2 - rate] for rate in rates]
    chances = np.array(chances) / np.sum(chances[0])
    cost = np.linspace(1, 2, count) @ lengths
    pairs = np.arange(len(here) * count).reshape(-1, count, 1)
    after = here[:, None, None] + np.transpose(moves, (2, 0, 1))
    return _build(np.full(len(here), count), pairs, after, chances.clip(0), np.repeat(-cost, count))


def queue_model(states, count, kind):
    return peers.to_glie(queues(states, count, kind)).replace(start=0)


def growth():
    heading("Ten times the states", "model", "work", "10,000 states, ms", "100,000 states, ms", "growth")
    lakes = {
        "open lake": functools.partial(lake, holes=0),
        "lake, 2% holes": functools.partial(lake, holes=0.02),
        "lake, 20% holes": functools.partial(lake, holes=0.2),
        "open lake, steps cost": functools.partial(lake, holes=0, step=-0.001),
        "lake, 10% holes, steps cost": functools.partial(lake, holes=0.1, step=-0.001),
    }
    cases = [(name, make, "discount 1", {"discount": 1}) for name, make in {"open grid": open_grid, **lakes}.items()]
    cases += [
        (f"{count} queues, {kind}", functools.partial(queue_model, count=count, kind=kind), *criterion)
        for kind in KINDS
        for count in (3, 4)
        for criterion in CRITERIA.items()
    ]
    for name, make, what, criterion in cases:
        small, large = (best_time(functools.partial(glie.solve, make(size), **criterion), 2)[0] for size in SIZES)
        row(name, what, round(1e3 * small), round(1e3 * large), round(large / small))

    def garnet_model(states):
        return peers.to_glie(garnet(states, 4, 5))

    for name, make, discount in (("open lake", lakes["open lake"], 1), ("garnet", garnet_model, 0.99)):
        times = []
        for size in SIZES:
            solution = glie.solve(model := make(size), discount)
            simulate = functools.partial(glie.simulate, model, solution.policy, steps=100 * size)
            # The property would be worked out only once.
            times.append([best_time(work, 2)[0] for work in (solution._native.outlook, simulate)])
        for what, small, large in zip(("outlook", "simulate 100 steps a state"), *times, strict=True):
            row(name, what, round(1e3 * small), round(1e3 * large), round(large / small))


@parallel
def back_up(first, starts, following, chance, reward, values, later, policy):
    for state in numba.prange(len(values)):
        best = -1e300
        for pair in range(first[state], first[state + 1]):
            q = reward[pair]
            for outcome in range(starts[pair], starts[pair + 1]):
                q += chance[outcome] * values[following[outcome]]
            if q > best:
                best, policy[state] = q, pair
        later[state] = best


@parallel
def sweep(starts, following, chance, reward, values, later, policy):
    for state in numba.prange(len(values)):
        pair = policy[state]
        q = reward[pair]
        for outcome in range(starts[pair], starts[pair + 1]):
            q += chance[outcome] * values[following[outcome]]
        later[state] = q


def by_numba(model, sweeps):
    """The gain, by modified policy iteration on all cores."""
    rows = model.pair_ptr.astype(np.uint32), model.next.astype(np.uint32), model.prob, model.reward
    steps = functools.partial(back_up, model.state_ptr, *rows), functools.partial(sweep, *rows)
    return iterate(model.n_states, 1, sweeps, *steps)


def against_numba():
    heading("Queues of about 230,000 states, under the average", "model", "glie, s", "numba, s", "ratio")
    ratios = []
    for kind, count in (("routing", 3), ("scheduling", 4), ("tandem", 3)):
        neutral = queues(227_000, count, kind)
        own, solution = best_time(functools.partial(glie.solve, peers.to_glie(neutral), average=True))
        by_numba(queues(100, count, kind), 1)
        peer, gain = min(best_time(functools.partial(by_numba, neutral, sweeps), least=1) for sweeps in (30, 100))
        assert abs(solution.gain - gain) <= 1e-6 + solution.error_bound
        ratios.append(peer / own)
        row(f"{count} queues, {kind}", own, peer, peer / own)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}x.")


if __name__ == "__main__":
    growth()
    against_numba()
