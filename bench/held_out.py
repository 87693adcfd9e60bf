"""Families that the solver was not tuned on. One that guides a change moves to `families`."""

import glie
import numpy as np
from families import SHARED, from_glie, shuffled
from models import _build, inventory
from scipy import stats


def maze(side=160):
    """A slippery maze with random walls."""
    squares = np.random.default_rng(2).choice([".", "#"], (side, side), p=[0.75, 0.25])
    squares[:2, :2], squares[-2:, -2:], squares[-1, -1] = ".", ".", "G"
    return from_glie(glie.Model.from_map("step: -1\nslip: 0.3\n" + "\n".join(map("".join, squares))))


def tandem(side=120):
    """Two queues in a line: admit an arrival or not, and run the first server fast or slowly."""
    a, b = np.divmod(np.arange(side * side), side)
    here, room = a * side + b, (a > 0) & (b < side - 1)
    choices = [(admit, rate) for admit in (0, 1) for rate in (0.2, 0.35)]
    moves = [
        [here + side * admit * (a < side - 1), here + room * (1 - side), here - (b > 0), here] for admit, _ in choices
    ]
    chances = [[0.3, rate, 0.32, 0.38 - rate] for _, rate in choices]
    reward = np.stack([9.0 * admit - 4 * rate - 0.1 * a - 0.15 * b for admit, rate in choices], axis=1)
    return _build(
        np.full(side * side, 4),
        np.arange(4 * side * side).reshape(-1, 4, 1),
        np.transpose(moves, (2, 0, 1)),
        chances,
        reward,
    )


def growth(levels=1500):
    """Choose next period's capital, with no chance involved."""
    capital = np.linspace(0.01, 2, levels)
    spend = capital[:, None] ** 0.65 - capital
    state, kept = np.nonzero(spend > 0)
    return _build(np.bincount(state), np.arange(len(state)), kept, 1.0, np.log(spend[state, kept]))


def job_search(wages=500):
    """Accept a wage that persists from offer to offer, or wait; a job may be lost."""
    logs = np.linspace(-1.5, 1.5, wages)
    offers = stats.norm.pdf(logs, 0.9 * logs[:, None], 0.2)
    offers = np.where(offers > 1e-4, offers, 0)
    offers /= offers.sum(axis=1, keepdims=True)
    waiting, working = np.hstack([offers, 0 * offers]), np.hstack([0.05 * offers, 0.95 * np.eye(wages)])
    rows = np.vstack([np.stack([waiting, working], axis=1).reshape(2 * wages, -1), working])
    reward = np.concatenate([np.stack([np.ones(wages), np.exp(logs)], axis=1).ravel(), np.exp(logs)])
    return _build(np.repeat([2, 1], wages), *np.nonzero(rows), rows[rows > 0], reward)


def pricing(days=300, seats=200, prices=8):
    """Price the seats that are left, on each day before departure."""
    day, left = np.divmod(np.arange(days * seats), seats)
    price, sold = np.linspace(1, 3, prices), np.minimum(np.arange(4), left[:, None, None])
    chances = stats.binom.pmf(np.arange(4), 3, np.exp(-price)[:, None])
    following = np.where(day[:, None, None] > 0, ((day - 1) * seats + left)[:, None, None] - sold, 0)
    reward = price * (chances * sold).sum(axis=2)
    return _build(
        np.full(days * seats, prices),
        np.arange(days * seats * prices).reshape(-1, prices, 1),
        following,
        chances,
        reward,
    )


def three_machines(wear=25):
    """Replace any of three machines that wear, with one charge for the visit."""
    state, bits = np.indices([wear] * 3).reshape(3, -1).T, np.indices([2] * 3).reshape(3, -1).T
    kept = state[:, None] * (1 - bits)
    following = np.minimum(kept[:, :, None] + bits, wear - 1) @ [wear * wear, wear, 1]
    chances = np.where(bits, [0.2, 0.3, 0.4], [0.8, 0.7, 0.6]).prod(axis=1)
    reward = -(0.01 * (kept**2).sum(axis=2) + 20 * bits.sum(axis=1) + 30 * bits.any(axis=1))
    return _build(np.full(wear**3, 8), np.arange(8 * wear**3).reshape(-1, 8, 1), following, chances, reward)


HELD_OUT: dict[str, tuple] = {
    "shuffled maze": (lambda: shuffled(maze()), 0.995),
    "shuffled inventory": (lambda: shuffled(inventory(200)), 0.98),
    "tandem queues": (tandem, 0.99),
    "growth": (growth, 0.95),
    "job search": (job_search, 0.99),
    "pricing": (pricing, 0.999),
    "three machines": (three_machines, 0.9999),
}
if SHARED.exists():
    HELD_OUT["inventory file"] = (lambda: from_glie(glie.problem(SHARED / "models" / "inventory.csv")), 0.95)
