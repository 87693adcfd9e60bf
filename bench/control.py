"""What the default agent learns where a table cannot list the observations. Name tasks to run only those."""

import multiprocessing
import sys
import time

import glie
import numpy as np
from control_tasks import TUNED, UNSEEN
from timing import heading, row

SEEDS, EPISODES = 10, 100
TASKS = {**TUNED, **UNSEEN}


def trial(name, seed):
    make, steps, _ = TASKS[name]
    problem, began = make(), time.process_time()
    run = glie.learn(problem, 0.99, steps=steps, seed=seed)
    seconds = time.process_time() - began
    if isinstance(problem, glie.Model):
        # Long episodes, so that their random first state hardly counts.
        score = glie.rollouts(problem, run.policy, 0.99, episodes=10, episode_limit=50_000, seed=seed).episode_return
        return score / 50_000, seconds, run.representation
    return (
        glie.rollouts(problem, run.policy, 0.99, episodes=EPISODES, seed=1000 + seed).episode_return,
        seconds,
        run.representation,
    )


def table(title, names, pool):
    heading(title, "task", "steps", "target", "median", "worst seed", "seeds at the target", "chosen", "CPU seconds")
    for name in names:
        (_, steps, target), sign = TASKS[name], -1 if name.startswith("Lost sales") else 1
        scores, seconds, chosen = zip(*pool.starmap(trial, [(name, seed) for seed in range(SEEDS)], 1), strict=True)
        reached = "" if target is None else f"{sum(sign * score >= sign * target for score in scores)} of {SEEDS}"
        figures = np.median(scores), min(scores, key=lambda score: sign * score)
        row(name, f"{steps:,}", target or "", *figures, reached, " or ".join(sorted(set(chosen))), np.median(seconds))


def main():
    with multiprocessing.get_context("spawn").Pool() as pool:
        for title, tasks in (("The default agent past the table", TUNED), ("The same on held-out tasks", UNSEEN)):
            table(title, [name for name in tasks if name in sys.argv[1:] or not sys.argv[1:]], pool)


if __name__ == "__main__":
    main()
