"""Families of step functions that were written after the solver was tuned."""

import glie
import numpy as np
from scipy import stats
from step_families import FORBIDDEN, Family, kernel


def car_rental(room=40, most=8):
    """Sutton and Barto's example 4.2, at twice the size: four Poisson draws."""
    asked, returned = (6, 8), (6, 4)

    def step(s, moved, rng):
        cars, takings = [min(s.first - moved, room), min(s.second + moved, room)], -2 * abs(moved)
        for site in range(2):
            rented = min(rng.poisson(asked[site]), cars[site])
            cars[site] = min(cars[site] - rented + rng.poisson(returned[site]), room)
            takings += 10 * rented
        return cars, takings

    moves, takings, counts = np.zeros((2, room + 1, room + 1)), np.zeros((2, room + 1)), np.arange(100)
    for site, cars in np.ndindex(2, room + 1):
        rented, out, back = np.minimum(counts, cars), *(stats.poisson.pmf(counts, it[site]) for it in (asked, returned))
        np.add.at(moves[site, cars], np.minimum(cars - rented[:, None] + counts, room), np.outer(out, back))
        takings[site, cars] = 10 * rented @ out

    @kernel
    def q(state, action, values, discount):
        first, second = state // (room + 1) - (action - most), state % (room + 1) + (action - most)
        if first < 0 or second < 0:
            return FORBIDDEN
        first, second, total = min(first, room), min(second, room), 0.0
        for one in range(room + 1):
            inner, own, later = 0.0, moves[1, second], values[one * (room + 1) :]
            for two in range(room + 1):
                inner += own[two] * later[two]
            total += moves[0, first, one] * inner
        return discount * total + takings[0, first] + takings[1, second] - 2 * abs(action - most)

    def model():
        variables = {"first": range(room + 1), "second": range(room + 1)}
        return glie.Model.from_step(
            step, variables, range(-most, most + 1), allowed=lambda s, a: -s.second <= a <= s.first
        )

    return Family(model, 0.95, (room + 1) ** 2, 2 * most + 1, q)


def reservoir(points=300, flows=9, prices=7, releases=41):
    """A level on a grid, between whose points the next level is shared."""
    levels, inflow, price = np.linspace(0, 100, points), np.linspace(1, 17, flows), np.linspace(20, 80, prices)
    amounts = np.linspace(0, 20, releases)

    def persistent(count):
        weights = np.exp(-(np.subtract.outer(0.8 * np.arange(count) + 0.1 * (count - 1), np.arange(count)) ** 2) / 2)
        return weights / weights.sum(axis=1, keepdims=True)

    weather, market = persistent(flows), persistent(prices)

    def step(s, released, rng):
        flow = rng.choice(flows, p=weather[s.flow])
        level = min(s.level - released + inflow[flow], 100)
        return (level, flow, rng.choice(prices, p=market[s.price])), price[s.price] * released * (0.5 + s.level / 200)

    @kernel
    def q(state, action, values, discount):
        level, flow, now = levels[state // (flows * prices)], state // prices % flows, state % prices
        if amounts[action] > level:
            return FORBIDDEN
        total = 0.0
        for later in range(flows):
            place = min(level - amounts[action] + inflow[later], 100.0) / 100 * (points - 1)
            below = min(int(place), points - 2)
            first, low, high = (below * flows + later) * prices, 0.0, 0.0
            for then in range(prices):
                low += market[now, then] * values[first + then]
                high += market[now, then] * values[first + flows * prices + then]
            total += weather[flow, later] * (low + (place - below) * (high - low))
        return discount * total + price[now] * amounts[action] * (0.5 + level / 200)

    def model():
        variables = {"level": levels, "flow": range(flows), "price": range(prices)}
        return glie.Model.from_step(step, variables, amounts, allowed=lambda s, released: released <= s.level)

    return Family(model, 0.98, points * flows * prices, releases, q)


def routing(room=40):
    """Three queues side by side at 93% of their capacity, under the average criterion."""
    arrival, rates, places = 0.48, (0.1, 0.17, 0.25), (room * room, room, 1)

    def step(s, chosen, rng):
        queues, event = list(s), rng.choice(4, p=[*rates, arrival])
        lost = event == 3 and queues[chosen] == room - 1
        if event < 3:
            queues[event] = max(queues[event] - 1, 0)
        elif not lost:
            queues[chosen] += 1
        return queues, sum(s) + 200 * lost

    @kernel
    def q(state, chosen, values, discount):
        queues = state // (room * room), state // room % room, state % room
        is_full = queues[chosen] == room - 1
        total = arrival * (values[state + places[chosen] * (not is_full)] - 200 * is_full)
        for i in range(3):
            total += rates[i] * values[state - places[i] * (queues[i] > 0)] - queues[i]
        return total

    variables = {name: range(room) for name in ("slow", "middle", "fast")}
    return Family(lambda: glie.Model.from_step(step, variables, range(3), cost=True), 1, room**3, 3, q)


def epidemic(people=300, efforts=12):
    """Binomial draws whose chances depend on the state and the action, so that little is shared."""

    def risk(ill, effort):
        return 1 - 0.999 * (1 - 0.6 * (1 - effort / efforts) / people) ** ill

    def step(s, effort, rng):
        stay, fall = rng.binomial(s.ill, 0.75), rng.binomial(people - s.ill, risk(s.ill, effort))
        return (min(stay + fall, people),), s.ill + effort**2

    counts = np.arange(people + 1)
    stays = stats.binom.pmf(counts, counts[:, None], 0.75)
    risks = risk(counts[:, None, None], np.arange(efforts)[:, None])
    falls = stats.binom.pmf(counts, people - counts[:, None, None], risks)

    @kernel
    def q(ill, effort, values, discount):
        total = 0.0
        for stay in range(ill + 1):
            inner, own, later = 0.0, falls[ill, effort], values[stay:]
            for fall in range(people - ill + 1):
                inner += own[fall] * later[fall]
            total += stays[ill, stay] * inner
        return discount * total - ill - effort**2

    def model():
        return glie.Model.from_step(step, {"ill": range(people + 1)}, range(efforts), cost=True)

    return Family(model, 0.99, people + 1, efforts, q)


def two_suppliers(room=60, most=12):
    """Backlogged stock, with a slow supplier and a dear quick one. An action is a pair of orders."""
    demand = stats.binom.pmf(np.arange(13), 12, 0.4)

    def step(s, orders, rng):
        quick, slow = orders
        stock = min(max(s.stock + s.due + quick - rng.binomial(12, 0.4), -20), room - 21)
        return (stock, s.later, slow), 8 * quick + 5 * slow + max(stock, 0) + 12 * max(-stock, 0)

    @kernel
    def q(state, action, values, discount):
        quick, slow = action // most, action % most
        held, total = state // most**2 + state // most % most + quick, 0.0
        for sold in range(13):
            stock = min(max(held - sold, 0), room - 1)
            later = values[(stock * most + state % most) * most + slow]
            total += demand[sold] * (discount * later - max(stock - 20, 0) - 12 * max(20 - stock, 0))
        return total - 8 * quick - 5 * slow

    def model():
        variables = {"stock": range(-20, room - 20), "due": range(most), "later": range(most)}
        return glie.Model.from_step(step, variables, list(np.ndindex(most, most)), cost=True)

    return Family(model, 0.99, room * most**2, most**2, q)


HELD_OUT = {
    "car rental": car_rental,
    "reservoir": reservoir,
    "routing": routing,
    "epidemic": epidemic,
    "two suppliers": two_suppliers,
}
