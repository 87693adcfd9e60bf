"""Step functions, from the function to a certified answer. glie's compiling counts, and numba's does not."""

import functools
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import glie
import numba
import numpy as np
import step_solvers
from step_families import FAMILIES, growth_model, lost_sales_model, perishable_model
from step_held_out import HELD_OUT
from timing import best_time, geometric_mean, heading, row

LARGE = {
    "lost sales, lead time 6": (lost_sales_model, step_solvers.lost_sales_by_hand, 1, (6, 19), (2, 19)),
    "perishable, life 5": (perishable_model, step_solvers.perishable_by_hand, 0.99, (5,), (2,)),
    "growth, 17,820 points": (growth_model, step_solvers.growth_by_hand, 0.95, (17_820,), (50,)),
}


def solved(make, discount):
    """The gain or the values, as rewards, and the count of states."""
    model = make()
    solution = glie.solve(model, average=True) if discount == 1 else glie.solve(model, discount)
    assert solution.converged
    return (solution.gain if discount == 1 else solution.values) * (-1 if model.is_cost else 1), len(solution.values)


def race(title, families):
    heading(title, "family", "states", "actions", "glie, s", "numba, s", "its sweeps", "ratio")
    ratios = []
    for name, make in families.items():
        family = make()
        own, (answer, _) = best_time(functools.partial(solved, family.model, family.discount))
        peer, times = step_solvers.modified_policy_iteration(family), []
        for sweeps in (10, 30, 100, 300):
            seconds, theirs = best_time(functools.partial(peer, sweeps), least=2)
            assert np.abs(answer - theirs).max() <= 2e-6
            times.append((seconds, sweeps))
            if seconds > min(times)[0]:
                break
        ratios.append(min(times)[0] / own)
        row(name, f"{family.states:,}", family.actions, own, *min(times), ratios[-1])
    row("geometric mean", *[""] * 5, geometric_mean(ratios))


def alone(name):
    """Runs in a process of its own, so that its peak memory is its own."""
    make, _, discount, size, _ = LARGE[name]
    began = time.perf_counter()
    answer, states = solved(functools.partial(make, *size), discount)
    return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, answer, states


def large():
    heading("Against a solver for the one problem", "problem", "states", "glie, s", "GB", "by hand, s", "glie takes")
    for name, (_, by_hand, _, size, small) in LARGE.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            own, memory, answer, states = process.submit(alone, name).result()
        by_hand(*small)
        seconds, theirs = best_time(functools.partial(by_hand, *size), least=2)
        assert np.abs(answer - theirs).max() <= 2e-6
        row(name, f"{states:,}", own, memory, seconds, own / seconds)


def against_mdpax():
    from mdpax.problems.perishable_inventory.de_moor_single_product import DeMoorSingleProductPerishable
    from mdpax.solvers import ValueIteration

    heading("Perishable stock with life 3, against mdpax", "states", "glie, s", "mdpax, s", "ratio")
    own, (values, states) = best_time(functools.partial(solved, lambda: perishable_model(3), 0.99))
    began = time.perf_counter()
    problem = DeMoorSingleProductPerishable(max_useful_life=3, lead_time=2, issue_policy="fifo")
    theirs = np.asarray(ValueIteration(problem, gamma=0.99, epsilon=1e-6, verbose=0).solve().values)
    seconds = time.perf_counter() - began
    # It stops on the span, and leaves a constant in its values.
    assert np.ptp(values - theirs) <= 1e-3
    row(f"{states:,}", own, seconds, seconds / own)


@numba.njit
def _simulate_lost_sales(steps, rng):
    whole, cost, truncated = np.empty((9, steps), np.int64), np.empty(steps), np.zeros(steps, np.bool_)
    for step in range(steps):
        if step % 1000 == 0:
            stock, due, later = rng.integers(0, 29), rng.integers(0, 10), rng.integers(0, 10)
        order, demand = int(rng.random() * 10), rng.poisson(5)
        left = max(stock - demand, 0)
        cost[step], truncated[step] = left + 19 * max(demand - stock, 0), step % 1000 == 999
        whole[0, step], whole[1, step], whole[2, step] = step // 1000, step % 1000, order
        whole[3, step], whole[4, step], whole[5, step] = stock, due, later
        stock, due, later = min(left + due, 28), later, order
        whole[6, step], whole[7, step], whole[8, step] = stock, due, later
    return whole, cost, truncated


def small():
    heading("Simulating, and small models", "task", "glie, ms", "numba, ms", "glie takes")
    model, steps, rng = lost_sales_model(3, 19), 2_000_000, np.random.default_rng(0)
    _simulate_lost_sales(1, rng)
    own, theirs = (
        best_time(run)[0]
        for run in (lambda: glie.simulate(model, steps=steps), lambda: _simulate_lost_sales(steps, rng))
    )
    row("a log of 2M steps of lost sales", 1e3 * own, 1e3 * theirs, own / theirs)
    own = best_time(lambda: solved(functools.partial(lost_sales_model, 2, 19), 1))[0]
    row("lost sales with lead time 2, from function to answer", 1e3 * own, "", "")


if __name__ == "__main__":
    parts = {
        "families": lambda: race("Step functions", FAMILIES),
        "held-out": lambda: race("Held-out step functions", HELD_OUT),
        "large": large,
        "mdpax": against_mdpax,
        "small": small,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
