"""A graduate course's study of two problems: planning against learning, with a search over two settings.

It writes six reports to the folder `course-study`, with policy maps, convergence plots, bands over seeds and times.
"""

import time
from pathlib import Path

import glie

FOLDER = Path("course-study")
GRID = {"alpha": [0.01, 0.1, 0.3], "epsilon": [0.05, 0.3]}


def plan(name, model, discount, judge):
    for method in ("value-iteration", "policy-iteration"):
        began = time.perf_counter()
        solution = glie.solve(model, discount, method=method)
        seconds = time.perf_counter() - began
        solution.report(FOLDER / f"{name}-{method}.html")
        print(f"{name}, {method}: {solution.iterations} iterations in {seconds:.3f} s. {judge(solution)}")


def learn(name, problem, **settings):
    agents = {agent: {"agent": agent, **GRID} for agent in ("sarsa", "q-learning")}
    study = glie.compare(problem, agents=agents, seeds=5, **settings)
    study.report(FOLDER / f"{name}-learning.html")
    print(study, end="\n\n")


FOLDER.mkdir(exist_ok=True)

blackjack = glie.problem("blackjack")
plan("blackjack", blackjack, 1, lambda solution: f"A hand is worth {solution.start_value:.4f}.")
learn("blackjack", blackjack, steps=1_000_000)

# CartPole has no table, so one is estimated over bins, and what it claims is checked on the real thing.
cart_pole = glie.problem("cart-pole")
bins = (1, 1, (6, -0.1, 0.1), (6, -1.0, 1.0))
estimate = glie.Model.from_rollouts(cart_pole, steps=500_000, bins=bins)


def tried(solution):
    real = glie.rollouts(cart_pole, solution.policy, episodes=100)
    return f"It claims {solution.start_value:.1f} and earns {real.value:.1f}, lasting {real.episode_length:.0f} steps."


plan("cart-pole", estimate, 0.99, tried)
learn("cart-pole", cart_pole, steps=500_000, bins=bins)
