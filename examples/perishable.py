"""Perishable inventory (De Moor and others 2022). Stock lasts three days, and the oldest is sold first."""

import glie
import numpy as np

# Demand has a gamma distribution of mean 4 and shape 4, rounded to whole units.
edges = np.arange(100) + 0.5
below = 1 - np.exp(-edges) * (1 + edges + edges**2 / 2 + edges**3 / 6)
CHANCES = np.diff([0, *np.maximum.accumulate(below), 1])


def step(s, order, rng):
    demand, left = rng.choice(len(CHANCES), p=CHANCES), []
    for units in (s.old, s.middle, s.fresh):
        left.append(max(units - demand, 0))
        demand = max(demand - units, 0)
    wasted, old, middle = left
    cost = 3 * order + 5 * demand + 7 * wasted + old + middle
    return (order, s.due, middle, old), cost


variables = {name: range(11) for name in ("due", "fresh", "middle", "old")}
model = glie.Model.from_step(step, variables, range(11), cost=True)
print(glie.solve(model, discount=0.99, start=(0, 0, 0, 0)))
