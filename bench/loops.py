"""Compiled learning loops to race, written as a practised numba user would."""

import numba
import numpy as np
from numba import uint64

DISCOUNT, ALPHA, EPSILON = 0.99, 0.1, 0.1


@numba.njit(inline="always")
def draw(seed):
    """SplitMix64: the next seed, and a number from 0 to 1."""
    seed += uint64(0x9E3779B97F4A7C15)
    bits = (seed ^ (seed >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return seed, ((bits ^ (bits >> uint64(31))) >> uint64(11)) * 2.0**-53


@numba.njit(inline="always")
def choose(q, epsilon, seed):
    """An ε-greedy action, with ties broken at random."""
    seed, uniform = draw(seed)
    if uniform < epsilon:
        return seed, int(uniform / epsilon * len(q))
    best, ties = 0, 1
    for action in range(1, len(q)):
        if q[action] > q[best]:
            best, ties = action, 1
        elif q[action] == q[best]:
            seed, uniform = draw(seed)
            ties += 1
            best = action if uniform * ties < 1 else best
    return seed, best


def tables(model):
    """Padded arrays by state, action and outcome: cumulative chance, next state, reward and ending."""
    table = model.table
    state, action = table["state"], table["action"]
    pair = state * len(model.actions) + action
    first = np.searchsorted(pair, pair)
    place = state, action, np.arange(len(pair)) - first
    shape = len(model.states), len(model.actions), place[2].max() + 1
    chance, following, reward, ends = np.zeros(shape), np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape, bool)
    chance[place], following[place], reward[place] = table["probability"], table["next_state"], table["reward"]
    ends[place] = "terminated" in table.columns and table["terminated"]
    cumulative = chance.cumsum(axis=2)
    cumulative[cumulative > 1 - 1e-12] = 2
    return cumulative, following, reward, ends, np.flatnonzero(model.start)


@numba.njit(fastmath=True, error_model="numpy")
def q_learning(cumulative, following, reward, ends, starts, limit, steps, seed):
    q = np.zeros(cumulative.shape[:2])
    seed, state, taken = uint64(seed), starts[0], 0
    for _ in range(steps):
        seed, action = choose(q[state], EPSILON, seed)
        seed, uniform = draw(seed)
        outcome = 0
        while cumulative[state, action, outcome] <= uniform:
            outcome += 1
        after, target, ended = (
            following[state, action, outcome],
            reward[state, action, outcome],
            ends[state, action, outcome],
        )
        if not ended:
            best = q[after, 0]
            for other in range(1, q.shape[1]):
                best = max(best, q[after, other])
            target += DISCOUNT * best
        q[state, action] += ALPHA * (target - q[state, action])
        state, taken = after, taken + 1
        if ended or taken == limit:
            seed, uniform = draw(seed)
            state, taken = starts[int(uniform * len(starts))], 0
    return q


@numba.njit(fastmath=True, error_model="numpy")
def tiled_cart_pole(steps, seed, tilings=32, depth=17, fade=0.8 * DISCOUNT):
    """Forward-view SARSA(λ) over hashed tiles of several widths, as glie does it. Returns the last episode's length."""
    np.random.seed(seed)
    spans = np.array([0.8, 3.0, 0.42, 4.6], np.float32)
    boxes = (6.0 ** (np.arange(tilings) / (tilings - 1))).astype(np.float32)
    offsets = np.random.random((4, tilings)).astype(np.float32)
    multipliers = (2 * np.random.randint(0, 2**31, (4, tilings)) + 1).astype(np.uint32)
    weights, q, powers = np.zeros((2**17, 2), np.float32), np.zeros(2), fade ** np.arange(depth)
    active, hashes = np.zeros((32, tilings), np.uint32), np.zeros(tilings, np.uint32)
    actions, values, errors = np.zeros(32, np.int64), np.zeros(32), np.zeros(32)
    state, seed, now, waiting, taken, length = np.zeros(4), uint64(seed), 0, 0, 0, 0
    for step in range(steps):
        left, fell = 1 - step / steps, abs(state[0]) > 2.4 or abs(state[2]) > 0.2095
        if not fell:
            for tiling in range(tilings):
                hashes[tiling] = np.uint32(tiling * 0x85EBCA6B)
            for at in range(4):
                scaled = np.float32(state[at]) / spans[at]
                for tiling in range(tilings):
                    box = np.int32(np.floor(scaled * boxes[tiling] + offsets[at, tiling]))
                    hashes[tiling] = np.uint32(hashes[tiling] + np.uint32(np.uint32(box) * multipliers[at, tiling]))
            q0 = q1 = np.float32(0)
            for tiling in range(tilings):
                place = np.uint32(
                    np.uint32(hashes[tiling] ^ (hashes[tiling] >> np.uint32(15))) * np.uint32(0x9E3779B1)
                ) >> np.uint32(15)
                active[now, tiling] = place
                q0, q1 = q0 + weights[place, 0], q1 + weights[place, 1]
            q[0], q[1] = q0, q1
            seed, actions[now] = choose(q, 0.25 * left, seed)
            values[now] = q[actions[now]]
        if taken:
            errors[(now - 1) & 31] = 1 + (0 if fell else DISCOUNT * values[now]) - values[(now - 1) & 31]
            waiting += 1
        is_over = fell or taken == 500
        while waiting > (0 if is_over else depth - 1):
            oldest = (now - waiting) & 31
            target, current, action = values[oldest], np.float32(0), actions[oldest]
            for later in range(waiting):
                target += powers[later] * errors[(oldest + later) & 31]
            for tiling in range(tilings):
                current += weights[active[oldest, tiling], action]
            change = np.float32(0.5 * left * (target - current) / tilings)
            for tiling in range(tilings):
                weights[active[oldest, tiling], action] += change
            waiting -= 1
        if is_over:
            length, taken = taken, 0
            state[:] = np.random.random(4) * 0.1 - 0.05
            continue
        sin, cos = np.sin(state[2]), np.cos(state[2])
        push = (20.0 * actions[now] - 10 + 0.05 * state[3] ** 2 * sin) / 1.1
        spin_up = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        state[0], state[1] = state[0] + 0.02 * state[1], state[1] + 0.02 * (push - 0.05 * spin_up * cos / 1.1)
        state[2], state[3] = state[2] + 0.02 * state[3], state[3] + 0.02 * spin_up
        now, taken = (now + 1) & 31, taken + 1
    return length
