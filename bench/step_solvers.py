"""The peers of step functions: modified policy iteration on any Q, and solvers that are each for one problem.

All stop on the span of TU - U, which bounds their error by `TOLERANCE` but for rounding. Each returns the gain, or else
the values.
"""

import numba
import numpy as np
from step_families import (
    GROWTH_MOVES,
    GROWTH_SHOCKS,
    PERISHABLE_DEMAND,
    growth_grid,
    lost_sales_tables,
    perishable_rows,
    tails,
)

TOLERANCE = 1e-6
parallel = numba.njit(parallel=True, fastmath=True, error_model="numpy")


def iterate(states, discount, sweeps, back_up, sweep, tolerance=TOLERANCE):
    values, later, policy = np.zeros(states), np.zeros(states), np.zeros(states, np.int32)
    while True:
        back_up(values, later, policy)
        low, high = extent(later, values)
        reach = 1 if discount == 1 else discount / (1 - discount)
        if reach * (high - low) <= tolerance:
            return (low + high) / 2 if discount == 1 else later + reach * (low + high) / 2
        for _ in range(sweeps):
            values, later = later, values
            sweep(values, later, policy)
        values, later = later, values


@parallel
def extent(after, before):
    low, high = 1e300, -1e300
    for state in numba.prange(len(after)):
        low, high = min(low, after[state] - before[state]), max(high, after[state] - before[state])
    return low, high


def modified_policy_iteration(family):
    """A function from the count of sweeps to the answer."""
    q, actions, discount = family.q, family.actions, float(family.discount)

    @parallel
    def back_up(values, later, policy):
        for turn in numba.prange(len(values)):
            state, best, chosen = np.int64(turn), -1e301, 0
            for action in range(actions):
                worth = q(state, action, values, discount)
                if worth > best:
                    best, chosen = worth, action
            later[state], policy[state] = best, chosen

    @parallel
    def sweep(values, later, policy):
        for state in numba.prange(len(values)):
            later[state] = q(np.int64(state), policy[state], values, discount)

    scratch = np.zeros(family.states), np.zeros(family.states), np.zeros(family.states, np.int32)
    back_up(*scratch), sweep(*scratch), extent(*scratch[:2])
    return lambda sweeps: iterate(family.states, family.discount, sweeps, back_up, sweep)


@parallel
def _lost_sales_back_up(values, later, policy, orders, most, demand, beyond, cost):
    # The state is (later orders, next order, stock), so that a row reads neighbours.
    rest = len(values) // (orders * (most + 1))
    after, own = values.reshape(orders, rest, most + 1), later.reshape(rest, orders, most + 1)
    chosen = policy.reshape(rest, orders, most + 1)
    for block in numba.prange(rest):
        worth, total = np.empty((most + 1, orders)), np.empty(orders)
        for order in range(orders):
            worth[:, order] = after[order, block]
        for due in range(orders):
            for stock in range(most + 1):
                for order in range(orders):
                    total[order] = beyond[stock] * worth[due, order]
                for sold in range(min(stock, 34)):
                    for order in range(orders):
                        total[order] += demand[sold] * worth[min(stock - sold + due, most), order]
                best = np.argmax(total)
                own[block, due, stock], chosen[block, due, stock] = total[best] - cost[stock], best


@parallel
def _lost_sales_sweep(values, later, policy, orders, most, demand, beyond, cost):
    rest = len(values) // (orders * (most + 1))
    for block in numba.prange(rest):
        for due in range(orders):
            for stock in range(most + 1):
                state = (block * orders + due) * (most + 1) + stock
                base = (policy[state] * rest + block) * (most + 1)
                total = beyond[stock] * values[base + due]
                for sold in range(min(stock, 34)):
                    total += demand[sold] * values[base + min(stock - sold + due, most)]
                later[state] = total - cost[stock]


def lost_sales_by_hand(lead, penalty):
    """The orders in transit are SIMD lanes."""
    tables = lost_sales_tables(lead, penalty)
    back_up, sweep = (lambda *own, run=run: run(*own, *tables) for run in (_lost_sales_back_up, _lost_sales_sweep))
    return iterate((tables[1] + 1) * tables[0] ** (lead - 1), 1, 8, back_up, sweep, 1e-7 * 9)


@parallel
def _perishable_back_up(values, later, policy, cost, first, left, chance):
    stocks = len(cost)
    for due in numba.prange(11):
        worth, total = values.reshape(11, 11, stocks // 11)[:, due].T.copy(), np.empty(11)
        for stock in range(stocks):
            total[:] = 0
            for at in range(first[stock], first[stock + 1]):
                for order in range(11):
                    total[order] += chance[at] * worth[left[at], order]
            for order in range(11):
                total[order] = 0.99 * total[order] - 3 * order
            best = np.argmax(total)
            later[due * stocks + stock], policy[due * stocks + stock] = total[best] - cost[stock], best


@parallel
def _perishable_sweep(values, later, policy, cost, first, left, chance):
    stocks = len(cost)
    for stock in numba.prange(stocks):
        for due in range(11):
            order, total = policy[due * stocks + stock], 0.0
            base = order * stocks + due * (stocks // 11)
            for at in range(first[stock], first[stock + 1]):
                total += chance[at] * values[base + left[at]]
            later[due * stocks + stock] = 0.99 * total - 3 * order - cost[stock]


def perishable_by_hand(life):
    """The rows of the stock on hand are stored once, and serve every order."""
    rows = perishable_rows(life, PERISHABLE_DEMAND, tails(PERISHABLE_DEMAND))
    back_up, sweep = (lambda *own, run=run: run(*own, *rows) for run in (_perishable_back_up, _perishable_sweep))
    return iterate(11 ** (life + 1), 0.99, 10, back_up, sweep)


@parallel
def _growth_back_up(values, later, policy, paid, grid, output, moves):
    points = len(grid)
    for shock in numba.prange(5):
        expected = 0.95 * (moves[shock] @ values.reshape(5, points))
        # The best choice rises with capital, so that of the middle state bounds those on either side.
        open_ = [(0, points - 1, 0, points - 1)]
        while open_:
            low, high, least, most = open_.pop()
            middle, best, chosen = (low + high) // 2, -1e300, least
            for saved in range(least, most + 1):
                worth = 0.05 * np.log(output[shock, middle] - grid[saved]) + expected[saved]
                if worth > best:
                    best, chosen = worth, saved
            state = shock * points + middle
            later[state], policy[state], paid[state] = best, chosen, best - expected[chosen]
            if low < middle:
                open_.append((low, middle - 1, least, chosen))
            if middle < high:
                open_.append((middle + 1, high, chosen, most))


@parallel
def _growth_sweep(values, later, policy, paid, grid, output, moves):
    points = len(grid)
    for state in numba.prange(5 * points):
        total = 0.0
        for shock in range(5):
            total += moves[state // points, shock] * values[shock * points + policy[state]]
        later[state] = paid[state] + 0.95 * total


def growth_by_hand(points):
    """It relies on a theorem about this model: the policy is monotone."""
    grid = growth_grid(points)
    tables = np.zeros(5 * points), grid, np.outer(GROWTH_SHOCKS, grid ** (1 / 3)), GROWTH_MOVES
    back_up, sweep = (lambda *own, run=run: run(*own, *tables) for run in (_growth_back_up, _growth_sweep))
    return iterate(5 * points, 0.95, 30, back_up, sweep, 1e-7).reshape(5, points).T.ravel()
