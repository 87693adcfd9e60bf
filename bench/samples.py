"""How few steps learning needs."""

import contextlib
import io
import sys

import glie
import gymnasium
import numpy as np
from bettermdptools.algorithms.rl import RL
from tabular_tasks import FURTHER, TASKS, scaled
from timing import heading, row

SEEDS = 30


def steps_to_mark(model, mark, steps, agent="auto"):
    """Each seed's first measured step at the mark, and whether it is there at the end."""
    trials = glie.compare(
        model, agents=[agent], discount=0.99, steps=steps, seeds=SEEDS, mark=mark, measurements=50
    ).trials
    return trials["steps_to_mark"], trials["share_of_optimal"] >= mark


def auto(title, tasks):
    columns = (
        "budget",
        "median steps",
        "90% of seeds",
        "seeds still there at the budget",
        "90% with rewards x 0.001",
        "x 1000",
    )
    heading(title, "task", *columns)
    for name, (mark, budget) in tasks.items():
        runs = [steps_to_mark(scaled(name, scale), mark, budget) for scale in (1, 0.001, 1000)]
        quantiles = [
            f"{np.quantile(steps, share, method='inverted_cdf'):,.0f}".replace("inf", "not reached")
            for steps, share in [(runs[0][0], 0.5), *((run[0], 0.9) for run in runs)]
        ]
        row(name, f"{budget:,}", *quantiles[:2], f"{runs[0][1].sum()} of {SEEDS}", *quantiles[2:])


class Reached(Exception):
    pass


def peer_steps(registered, model, mark, budget, seed):
    """The steps that bettermdptools needs with its defaults, measured as often as glie is."""
    random, best = glie.evaluate(model, {}, 0.99).start_value, glie.solve(model, 0.99).start_value
    learner, steps = RL(gymnasium.make(registered)), 0

    def after_step(_):
        nonlocal steps
        steps += 1
        if steps % (budget // 50) == 0:
            value = glie.evaluate(model, sys._getframe(1).f_locals["Q"].argmax(axis=1), 0.99).start_value
            if value >= random + mark * (best - random) or steps > budget:
                raise Reached

    learner.callbacks.on_env_step = after_step
    np.random.seed(seed)
    with contextlib.suppress(Reached), contextlib.redirect_stderr(io.StringIO()):
        learner.q_learning(seed=seed)
        return np.inf
    return steps if steps <= budget else np.inf


def plain_q_learning():
    heading("Median steps of Q-learning with no settings", "task", f"glie, {SEEDS} seeds", "bettermdptools, 7 seeds")
    tasks = [
        ("frozen-lake-4x4", "FrozenLake-v1", 50_000),
        ("frozen-lake-8x8", "FrozenLake8x8-v1", 500_000),
        ("taxi", "Taxi-v4", 150_000),
        ("cliff-walking", "CliffWalking-v1", 75_000),
    ]
    for name, registered, budget in tasks:
        model, mark = glie.problem(name), TASKS[name][0]
        peer = np.median([peer_steps(registered, model, mark, budget, seed) for seed in range(7)])
        row(name, f"{np.median(steps_to_mark(model, mark, budget, 'q-learning')[0]):,.0f}", f"{peer:,.0f}")


def main():
    auto("Steps for auto to reach the mark", TASKS)
    auto("The same on other tasks", FURTHER)
    plain_q_learning()


if __name__ == "__main__":
    main()
