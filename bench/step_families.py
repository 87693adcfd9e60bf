"""Families of problems, each as a step function for glie and as a hand-written Q(s, a) for numba.

Each Q works on flat indices, has its tables made beforehand, and merges a tail that changes nothing into one outcome.
"""

import math
from dataclasses import dataclass
from typing import Any

import glie
import numba
import numpy as np
from scipy import stats

kernel = numba.njit(inline="always", fastmath=True, error_model="numpy")
FORBIDDEN = -1e300


@dataclass
class Family:
    model: Any
    """Makes glie's model."""
    discount: float
    """1 stands for the average criterion."""
    states: int
    actions: int
    q: Any
    """`q(state, action, values, discount)`, in rewards."""


def tails(chances):
    """The chance of each value or more."""
    return np.cumsum(chances[::-1])[::-1].copy()


def lost_sales_model(lead, penalty, **given):
    orders, most = (int(stats.poisson.ppf(penalty / (penalty + 1), 5 * periods)) for periods in (1, lead + 1))

    def step(s, order, rng):
        demand = rng.poisson(5)
        left = max(s.stock - demand, 0)
        return (min(left + s[1], most), *s[2:], order), left + penalty * max(demand - s.stock, 0)

    variables = {"stock": range(most + 1)} | {f"due{day}": range(orders + 1) for day in range(1, lead)}
    return glie.Model.from_step(step, variables, range(orders + 1), cost=True, **given)


def lost_sales_tables(lead, penalty):
    orders, most = (int(stats.poisson.ppf(penalty / (penalty + 1), 5 * periods)) for periods in (1, lead + 1))
    demand = stats.poisson.pmf(np.arange(100), 5)
    gap = np.arange(most + 1)[:, None] - np.arange(100)
    return orders + 1, most, demand, tails(demand), (np.maximum(gap, 0) + penalty * np.maximum(-gap, 0)) @ demand


def lost_sales(lead=4, penalty=19):
    orders, most, demand, beyond, cost = lost_sales_tables(lead, penalty)
    pipeline, rest = orders ** (lead - 1), orders ** (lead - 2)

    @kernel
    def q(state, order, values, discount):
        stock, due = state // pipeline, state % pipeline // rest
        later = state % rest * orders + order
        total = beyond[stock] * values[due * pipeline + later]
        for sold in range(stock):
            total += demand[sold] * values[min(stock - sold + due, most) * pipeline + later]
        return discount * total - cost[stock]

    return Family(lambda: lost_sales_model(lead, penalty), 1, (most + 1) * pipeline, orders, q)


PERISHABLE_DEMAND = np.diff(stats.gamma.cdf(np.r_[0, np.arange(100) + 0.5, np.inf], 4))


def perishable_model(life):
    def step(s, order, rng):
        demand, left = rng.choice(101, p=PERISHABLE_DEMAND), []
        for units in s[:0:-1]:
            left.append(max(units - demand, 0))
            demand = max(demand - units, 0)
        cost = 3 * order + 5 * demand + 7 * left[0] + sum(left[1:])
        return (order, s.due, *left[:0:-1]), cost

    variables = {"due": range(11)} | {f"age{age}": range(11) for age in range(life)}
    return glie.Model.from_step(step, variables, range(11), cost=True)


@numba.njit
def perishable_rows(life, demand, beyond):
    """For each stock on hand: its expected cost, and what is left after each demand up to all of it."""
    count = 11**life
    cost, first, left = np.zeros(count), np.zeros(count + 1, np.int64), np.empty(count * (5 * life + 1), np.int32)
    chance = np.empty(len(left))
    for stock in range(count):
        held = sum([stock // 11**age % 11 for age in range(life)])
        first[stock + 1] = first[stock] + held + 1
        for wanted in range(len(demand)):
            unmet, after, paid = wanted, 0, 0.0
            for age in range(life):
                units = stock // 11**age % 11
                kept, unmet = max(units - unmet, 0), max(unmet - units, 0)
                paid += kept * (7 if age == 0 else 1)
                after += kept * 11 ** (age - 1) if age else 0
            cost[stock] += demand[wanted] * (paid + 5 * unmet)
            if wanted <= held:
                left[first[stock] + wanted] = after
                chance[first[stock] + wanted] = demand[wanted] if wanted < held else beyond[wanted]
    return cost, first, left, chance


def perishable(life=4):
    cost, first, left, chance = perishable_rows(life, PERISHABLE_DEMAND, tails(PERISHABLE_DEMAND))
    stocks, rest = 11**life, 11 ** (life - 1)

    @kernel
    def q(state, order, values, discount):
        stock, total = state % stocks, 0.0
        base = order * stocks + state // stocks * rest
        for at in range(first[stock], first[stock + 1]):
            total += chance[at] * values[base + left[at]]
        return discount * total - 3 * order - cost[stock]

    return Family(lambda: perishable_model(life), 0.99, 11 * stocks, 11, q)


def machines(count=7, levels=5):
    """Independent components, of which one may be repaired each day."""
    wear = np.linspace(0.05, 0.2, count)
    places = levels ** np.arange(count)[::-1].copy()

    def step(s, repair, rng):
        worn, cost = list(s), 0
        if repair < count:
            worn[repair], cost = 0, 4
        for i in range(count):
            cost += worn[i] ** 2 / 4
            if worn[i] < levels - 1 and rng.random() < wear[i]:
                worn[i] += 1
        return worn, cost

    @kernel
    def q(state, repair, values, discount):
        nexts, chances, ways, cost = np.empty(2**count, np.int64), np.empty(2**count), 1, 4.0 * (repair < count)
        nexts[0], chances[0] = state, 1.0
        if repair < count:
            nexts[0] -= state // places[repair] % levels * places[repair]
        rest = nexts[0]
        for i in range(count - 1, -1, -1):
            level, rest = rest % levels, rest // levels
            cost += level**2 / 4
            if level < levels - 1:
                for way in range(ways):
                    nexts[ways + way], chances[ways + way] = nexts[way] + places[i], chances[way] * wear[i]
                    chances[way] *= 1 - wear[i]
                ways *= 2
        total = 0.0
        for way in range(ways):
            total += chances[way] * values[nexts[way]]
        return discount * total - cost

    variables = {f"machine{i}": range(levels) for i in range(count)}
    return Family(
        lambda: glie.Model.from_step(step, variables, range(count + 1), cost=True), 0.95, levels**count, count + 1, q
    )


def savings(points=1500, shocks=7):
    """Many actions: next year's assets are any point of the grid."""
    assets, income = np.linspace(0, 20, points), np.exp(np.linspace(-0.6, 0.6, shocks))
    moves = np.exp(-(np.subtract.outer(0.9 * np.log(income), np.log(income)) ** 2) / 0.08)
    moves /= moves.sum(axis=1, keepdims=True)

    def spent(s, saved):
        return 1.02 * s.assets + income[s.job] - saved

    def step(s, saved, rng):
        return (saved, rng.choice(shocks, p=moves[s.job])), -1 / spent(s, saved)

    @kernel
    def q(state, saved, values, discount):
        job = state % shocks
        consumed = 1.02 * assets[state // shocks] + income[job] - assets[saved]
        if consumed <= 0.01:
            return FORBIDDEN
        total = 0.0
        for later in range(shocks):
            total += moves[job, later] * values[saved * shocks + later]
        return discount * total - 1 / consumed

    def model():
        variables = {"assets": assets, "job": range(shocks)}
        return glie.Model.from_step(step, variables, assets, allowed=lambda s, saved: spent(s, saved) > 0.01)

    return Family(model, 0.96, points * shocks, points, q)


def tandem(room=200):
    """A slowly mixing queue: two stations in a row, near their capacity, with a faster service that costs more."""
    arrival, rates, price = 0.3, (0.26, 0.34), 8.0

    def step(s, fast, rng):
        first, second, u = s.first, s.second, rng.random()
        if u < arrival:
            first = min(first + 1, room - 1)
        elif u < arrival + rates[fast[0]]:
            if first > 0 and second < room - 1:
                first, second = first - 1, second + 1
        elif u < arrival + rates[fast[0]] + rates[fast[1]]:
            second = max(second - 1, 0)
        return (first, second), 0.1 * (s.first + s.second) + price * sum(fast)

    @kernel
    def q(state, action, values, discount):
        first, second, one, two = state // room, state % room, rates[action // 2], rates[action % 2]
        total = arrival * values[state + room * (first < room - 1)] + two * values[state - (second > 0)]
        total += one * values[state - (room - 1) * (first > 0 and second < room - 1)]
        total += (1 - arrival - one - two) * values[state]
        return discount * total - 0.1 * (first + second) - price * (action // 2 + action % 2)

    def model():
        actions = [(0, 0), (0, 1), (1, 0), (1, 1)]
        return glie.Model.from_step(step, {"first": range(room), "second": range(room)}, actions, cost=True)

    return Family(model, 0.9995, room**2, 4, q)


GROWTH_SHOCKS = np.array([0.9792, 0.9896, 1.0, 1.0106, 1.0212])
GROWTH_MOVES = np.array(
    [
        [0.9727, 0.0273, 0, 0, 0],
        [0.0041, 0.9806, 0.0153, 0, 0],
        [0, 0.0082, 0.9836, 0.0082, 0],
        [0, 0, 0.0153, 0.9806, 0.0041],
        [0, 0, 0, 0.0273, 0.9727],
    ]
)


def growth_grid(points):
    return np.linspace(0.5, 1.5, points) * (0.95 / 3) ** 1.5


def growth_model(points):
    def step(s, saved, rng):
        consumed = GROWTH_SHOCKS[s.shock] * s.capital ** (1 / 3) - saved
        return (saved, rng.choice(5, p=GROWTH_MOVES[s.shock])), 0.05 * math.log(consumed)

    return glie.Model.from_step(step, {"capital": growth_grid(points), "shock": range(5)}, growth_grid(points))


FAMILIES = {
    "lost sales": lost_sales,
    "perishable": perishable,
    "machines": machines,
    "savings": savings,
    "tandem queue": tandem,
}
