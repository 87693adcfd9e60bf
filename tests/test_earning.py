"""Earning while learning: regret, worlds that change, and the average per step."""

import glie
import numpy as np
import pytest

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def maze(agent, walls, steps, slip=0):
    """Sutton and Barto's mazes of section 8.3. Returns the step and the length of each arrival at the goal."""
    cell, began, arrivals, rng = (5, 3), 0, [], np.random.default_rng(0)
    for step in range(steps):
        action = agent.act(cell)
        down, across = MOVES[rng.integers(4) if slip and rng.random() < slip else action]
        row, column = min(max(cell[0] + down, 0), 5), min(max(cell[1] + across, 0), 8)
        cell = cell if row == 3 and column in walls(step) else (row, column)
        agent.observe(float(cell == (0, 8)), cell, terminated=cell == (0, 8))
        if cell == (0, 8):
            arrivals.append((step, step + 1 - began))
            cell, began = (5, 3), step + 1
    return arrivals


@pytest.mark.parametrize("moved", [1000, 40_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_blocked_path_is_replaced_about_as_fast_as_it_was_found(moved, seed):
    agent = glie.Agent(4, 0.95, seed=seed)
    arrivals = maze(agent, lambda step: range(8) if step < moved else range(1, 9), moved + 3000)
    first, second = (next(step for step, length in arrivals if length == best) for best in (10, 16))
    run = agent.result()
    assert second - moved < 4 * first and arrivals[-1][1] == 16
    assert run.changes == 1 and "1 change in the world" in str(run) and run.claimed_value == pytest.approx(0.95**15)


@pytest.mark.parametrize("opened", [1500, 3000, 12_000])
def test_a_shortcut_is_found_by_ten_times_the_step_at_which_it_opened(opened):
    agent = glie.Agent(4, 0.95)
    arrivals = maze(agent, lambda step: range(1, 9) if step < opened else range(1, 8), 10 * opened)
    assert arrivals[-1][1] == 10 and agent.result().changes == 1


def test_dyna_q_plus_finds_the_shortcut_that_dyna_q_misses():
    def late_length(agent):
        learner = glie.Agent(4, 0.95, agent=agent, alpha=1, epsilon=0.1, planning_steps=50)
        arrivals = maze(learner, lambda step: range(1, 9) if step < 3000 else range(1, 8), 6000)
        return np.median([length for _, length in arrivals[-30:]])

    assert late_length("dyna-q+") < 14 < 16 <= late_length("dyna-q")


@pytest.mark.parametrize("is_gaussian", [True, False])
def test_arms_that_trade_places_are_noticed(is_gaussian):
    agent, rng, chosen = glie.Agent(3, 0.9), np.random.default_rng(0), []
    for step in range(8000):
        chosen.append(agent.act(0))
        mean = [0.8, 0.5, 0.2][chosen[-1] if step < 5000 else 2 - chosen[-1]]
        agent.observe(rng.normal(mean, 0.5) if is_gaussian else float(rng.random() < mean), 0, terminated=True)
    assert agent.result().changes == 1 and agent.policy[0] == 2 and chosen[5000:].count(2) > 2500


def test_a_world_that_stays_the_same_seldom_raises_an_alarm():
    names = ["frozen-lake-4x4", "blackjack", "river-swim", "forest", "inventory", "taxi:rainy=true"]
    assert sum(glie.learn(name, 0.99, seed=seed, measurements=0).changes for name in names for seed in range(10)) <= 3


def test_on_the_cliff_each_pair_costs_two_tries():
    """One finds the cliff, and one checks that it is still there."""
    run = glie.learn("cliff-walking", steps=100_000)
    assert run.regret < 3500 and run.visits[run.visits.sum(axis=1) > 0].min() == 2


def test_ten_gaussian_arms_cost_about_what_thompson_sampling_does():
    def lost(seed, is_thompson):
        rng, agent = np.random.default_rng(seed), glie.Agent(10, 0.9, seed=seed)
        means, tries, sums = rng.normal(size=10), np.zeros(10), np.zeros(10)
        for _ in range(1500):
            arm = rng.normal(sums / (tries + 1), (tries + 1) ** -0.5).argmax() if is_thompson else agent.act(0)
            reward = rng.normal(means[arm])
            tries[arm], sums[arm] = tries[arm] + 1, sums[arm] + reward
            is_thompson or agent.observe(reward, 0, terminated=True)
        return tries @ (means.max() - means)

    assert sum(lost(seed, False) for seed in range(40)) < 1.5 * sum(lost(seed, True) for seed in range(40))


@pytest.mark.parametrize(
    "settings", [{"average": True}, {"agent": "differential-q"}, {"agent": "q-learning", "average": True}]
)
def test_the_average_per_step_is_learned(settings):
    """Howard's taxicab has a published gain of 13.34."""
    run = glie.learn("taxicab", steps=200_000, **settings)
    assert run.value == run.optimal_value == pytest.approx(13.3445, abs=1e-3) and run.discount is None
    assert run.claimed_value == pytest.approx(13.34, abs=0.3) and "a step, which is the optimum" in str(run)


def test_the_average_differs_from_a_discount_and_is_a_cost_where_the_model_is():
    rows = [("a", "stay", "a", 2), ("a", "pay", "b", 500), ("b", "stay", "b", 1), ("b", "back", "a", 3)]
    model = glie.Model.from_table(
        [dict(zip(("state", "action", "next_state", "cost"), row, strict=True)) for row in rows]
    )
    model = model.replace(start="a", discount=0.99)
    run = glie.learn(model, average=True, steps=5000)
    assert (run.policy["a"], run.value, glie.learn(model, steps=5000).policy["a"]) == ("pay", 1, "stay")
    study = glie.compare(model, agents=["auto"], average=True, steps=5000, seeds=2)
    assert list(study.trials["value"]) == [1, 1]
    for settings, words in (({"discount": 0.9}, "no discount"), ({"agent": "sarsa"}, "differential-q")):
        with pytest.raises(glie.InputError, match=words):
            glie.learn(model, average=True, **settings)


@pytest.mark.parametrize(("slip", "discount"), [(0, 0.99), (0.2, 0.95), (0.2, 0.99)])
def test_recovery_keeps_pace_under_a_long_horizon_and_on_a_slippery_floor(slip, discount):
    arrivals = maze(glie.Agent(4, discount), lambda step: range(8) if step < 12_000 else range(1, 9), 36_000, slip)

    def settled(since):
        """The steps until twenty arrivals in a row take under 30 steps each, on average."""
        steps = [step for step, _ in arrivals if step >= since]
        return next(first for first, last in zip(steps, steps[20:], strict=False) if last - first < 600) - since

    assert settled(0) < 12_000 and settled(12_000) < 4 * settled(0)
