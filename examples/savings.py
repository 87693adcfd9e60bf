"""How much to save when a job may be lost. Each year a household chooses its assets for the next."""

import math

import glie
import numpy as np

ASSETS = np.linspace(0, 10, 1001)
INCOME = {"employed": 1.0, "unemployed": 0.2}
CHANCE_OF_WORK = {"employed": 0.95, "unemployed": 0.5}


def consumption(s, saved):
    return 1.02 * s.assets + INCOME[s.job] - saved


def step(s, saved, rng):
    job = "employed" if rng.random() < CHANCE_OF_WORK[s.job] else "unemployed"
    return (saved, job), math.log(consumption(s, saved))


model = glie.Model.from_step(
    step, {"assets": ASSETS, "job": list(INCOME)}, ASSETS, allowed=lambda s, saved: consumption(s, saved) > 0
)
solution = glie.solve(model, discount=0.96)
print(solution)
log = glie.simulate(model, solution.policy, steps=100_000, start=(0.0, "employed"))
print(f"A household holds {log['assets'].mean():.2f} on average.")
