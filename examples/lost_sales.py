"""Inventory with lost sales (Zipkin 2008). An order arrives after four days, and demand that is not met is lost."""

import glie

PENALTY = 9


def step(s, order, rng):
    demand = rng.poisson(5)
    left = max(s.stock - demand, 0)
    cost = left + PENALTY * max(demand - s.stock, 0)
    return (min(left + s.due1, 32), s.due2, s.due3, order), cost


variables = {"stock": range(33), "due1": range(9), "due2": range(9), "due3": range(9)}
model = glie.Model.from_step(step, variables, range(9), cost=True)
print(glie.solve(model, average=True))

# The usual rule orders up to a fixed level.
for level in range(25, 30):
    rule = glie.evaluate(model, lambda s, level=level: min(max(level - sum(s), 0), 8), average=True)
    print(f"Ordering up to {level} costs {rule.gain:.3f} a day.")
