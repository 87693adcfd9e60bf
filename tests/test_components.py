"""Solving one strongly connected component at a time, against policy iteration on the whole model."""

import glie
import numpy as np
import pytest

PAYS = {
    "costs": lambda rng, ends: -rng.choice([0, 0, 1, 3, 1e6]),
    "chances": lambda rng, ends: ends * rng.choice([0, 1, 1]),
    "risks": lambda rng, ends: -ends * rng.choice([0, 1, 1]),
    "mixed": lambda rng, ends: ends * rng.choice([-5, 1, 1e4]) - rng.choice([0, 0, 0.01, 1]),
}


def layered(seed, pay):
    """Runs of steps that go mostly forward, with a share of ways back that makes components of all kinds."""
    rng, rows = np.random.default_rng(seed), []
    states, back, reach = rng.integers(20, 120), rng.choice([0.03, 0.15, 0.5]), rng.choice([3, 10, 60])
    for state in range(states):
        for action in range(rng.choice([1, 1, 2, 3])):
            weights = rng.choice([1, 1, 2, 3, 1e-5], rng.choice([1, 2, 2, 3]))
            for weight in weights:
                to = max(state - rng.integers(reach), 0) if rng.random() < back else state + rng.integers(1, 4)
                ends = to >= states or rng.random() < 0.02
                rows.append((state, action, min(to, states - 1), weight / weights.sum(), pay(rng, int(ends)), ends))
    names = "state", "action", "next_state", "probability", "reward", "terminated"
    return glie.Model.from_table(dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))).replace(start=0)


@pytest.mark.parametrize("kind", PAYS)
def test_the_bounds_of_both_hold_together_and_the_policy_earns_its_value(kind, seeds=range(60)):
    for seed in seeds:
        model = layered(seed, PAYS[kind])
        found, whole = glie.solve(model, 1), glie.solve(model, 1, method="policy-iteration")
        for other in (whole, glie.evaluate(model, found.policy, 1, method="policy-iteration")):
            np.testing.assert_allclose(found.values, other.values, 0, found.error_bound + other.error_bound, True, seed)
            slack = found.start_error_bound + other.start_error_bound
            assert found.start_value == pytest.approx(other.start_value, rel=0, abs=slack), seed
        assert found.converged and whole.converged, seed
        assert found.start_error_bound <= max(1e-6 * abs(found.start_value), 1e-12), seed
