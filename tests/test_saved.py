"""What earlier releases saved still opens, whole, and goes on as if it had never stopped."""

import gzip
import math
import pickle

import glie
import numpy as np
import pytest
from conftest import SAMPLES

AGENTS = [
    *("auto", "q-learning", "model-based", "sarsa", "expected-sarsa", "double-q", "sarsa-lambda", "q-lambda"),
    *("monte-carlo", "dyna-q", "prioritized-sweeping"),
]
# Each is an agent in its own loop: its settings, whether it sees numbers, and the step at which it was saved.
LOOPS = {
    **{agent: ({"agent": agent}, False, 205) for agent in AGENTS},
    "boltzmann": ({"agent": "sarsa", "temperature": "polynomial:0.5", "init": "optimistic"}, False, 205),
    "ucb": ({"agent": "q-learning", "exploration": "ucb", "alpha": 0.3}, False, 205),
    "warm-up": ({"steps": 600, "representation": "tiles"}, True, 25),
    "bins": ({"steps": 600, "agent": "dyna-q"}, True, 205),
    "tiles": ({"steps": 600, "tilings": 8}, True, 205),
    "q-tiles": ({"steps": 600, "tilings": 8, "agent": "q-lambda"}, True, 205),
}


def as_then(settings):
    """Plain Q-learning had other defaults in format 1, which its runs keep."""
    then = {"alpha": "harmonic:30", "epsilon": "harmonic:600"} if settings == {"agent": "q-learning"} else {}
    return {**settings, **then}


def go_on(agent, is_continuous, until):
    """A world that depends only on the step's number and the action."""

    def seen(step):
        return (math.sin(step), math.cos(step / 3)) if is_continuous else step % 7

    for step in range(agent.steps, until):
        action = agent.act(seen(step))
        agent.observe((action + step) % 3 - 1.0, seen(step + 1), terminated=step % 10 == 9)
    return agent


def own_loop(name, until):
    settings, is_continuous, _ = LOOPS[name]
    return go_on(glie.Agent(3, 0.9, seed=1, **as_then(settings)), is_continuous, until)


def run(agent, steps, **more):
    return glie.learn("frozen-lake-4x4", steps=steps, agent=agent, seed=2, measurements=0, **more)


def results():
    grid = glie.problem("grid-4x3")
    return {
        "horizon": glie.solve(grid, horizon=6),
        "average": glie.solve("taxicab", average=True),
        "evaluation": glie.evaluate("forest", {0: {"wait": 0.5, "cut": 0.5}}),
        "plan": glie.solve(glie.problem("sliding-puzzle", rows=2, columns=3, shuffles=4)),
    }


@pytest.fixture(scope="module")
def kept():
    return pickle.loads(gzip.decompress((SAMPLES / "work-1.pickle.gz").read_bytes()))


@pytest.mark.parametrize("agent", AGENTS[1:])
def test_a_run_on_a_model_goes_on(kept, agent):
    straight = run(steps=900, **as_then({"agent": agent}))
    assert np.array_equal(run(agent, 900, resume=kept["runs"][agent]).q, straight.q)


def test_the_default_agent_goes_on_with_all_that_it_counted(kept):
    """It now explores in another way, so its further steps differ from what they would have been."""
    old = kept["runs"]["auto"]
    same, later = run("auto", old.steps, resume=old), run("auto", 8000, resume=old)
    assert np.allclose(same.q, old.q, atol=1e-5) and np.array_equal(same.visits, old.visits)
    assert (later.visits >= old.visits).all() and later.visits.sum() == 8000 and later.share_of_optimal > 0.9
    loop = go_on(pickle.loads(pickle.dumps(kept["loops"]["auto"])), False, 600).result()
    assert loop.visits.sum() == 600 and (loop.visits >= kept["loops"]["auto"].result().visits).all()


@pytest.mark.parametrize("name", list(LOOPS)[1:])
def test_an_agent_in_its_own_loop_goes_on(kept, name):
    is_continuous = LOOPS[name][1]
    again = pickle.loads(pickle.dumps(kept["loops"][name]))
    resumed, straight = go_on(again, is_continuous, 600).result(), own_loop(name, 600).result()
    assert resumed.claimed_value == straight.claimed_value and math.isfinite(straight.claimed_value)
    assert np.array_equal(resumed.q, straight.q)


def test_results_of_every_kind_open(kept):
    for name, now in results().items():
        old = pickle.loads(pickle.dumps(kept["results"][name]))
        assert old.start_value == pytest.approx(now.start_value, abs=1e-5) and old.policy == now.policy
    horizon = kept["results"]["horizon"]
    assert "→" in str(horizon) and horizon.policy.at(2) == results()["horizon"].policy.at(2)
    for name in ("bins", "tiles"):
        old, now = kept["policies"][name], own_loop(name, 600).policy
        points = [(math.sin(step), math.cos(step / 3)) for step in range(50)]
        assert [old(point) for point in points] == [now(point) for point in points]
    environment = kept["environment"]
    assert environment.step(1)[0] == 0 and environment.P[0][1] == [(1.0, 0, 0.0, False)]
