"""Every verb on a step function, against published values and closed forms."""

import _thread
import gzip
import itertools
import math
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import glie
import numpy as np
import pytest
from conftest import ROOT, SAMPLES
from scipy import stats
from stepping import defined


def lost_sales(lead, penalty=4, **given):
    orders, most = (int(stats.poisson.ppf(penalty / (penalty + 1), 5 * periods)) for periods in (1, lead + 1))

    def step(s, order, rng):
        demand, (due, *later) = rng.poisson(5), (*s[1:], order)
        left = max(s.stock - demand, 0)
        return (min(left + due, most), *later), left + penalty * max(demand - s.stock, 0)

    variables = {"stock": range(most + 1)} | {f"due{day}": range(orders + 1) for day in range(1, lead)}
    # With a lead time of 1, one order may have to fill the whole shelf.
    return glie.Model.from_step(step, variables, range((most if lead == 1 else orders) + 1), cost=True, **given)


def is_factored(solution):
    return "factored form" in repr(solution)


def replayed(step):
    """The same function, in a form that cannot be compiled."""
    return defined(
        "def outer(s, a, rng):\n    try:\n        return step(s, a, rng)\n    finally:\n        pass", step=step
    )["outer"]


ZIPKIN = {4: [4.041, 4.395, 4.599, 4.729], 9: [5.438, 6.094, 6.531, 6.836], 19: [6.676, 7.664, 8.363, 8.887]}


@pytest.mark.parametrize(("penalty", "lead"), list(itertools.product(ZIPKIN, range(1, 5))))
def test_lost_sales_cost_what_zipkin_found(penalty, lead):
    solution = glie.solve(lost_sales(lead, penalty), average=True)
    assert solution.gain == pytest.approx(ZIPKIN[penalty][lead - 1], abs=6e-4) and solution.error_bound < 1e-6
    assert "cut where its tail" in repr(solution) and is_factored(solution) == (lead > 3 or (lead == 3 and penalty > 4))


def test_the_growth_model_has_its_closed_form_to_a_grid_step():
    grid, shocks = np.linspace(0.5, 1.5, 3000) * (0.95 / 3) ** 1.5, np.array([0.98, 1.0, 1.02])
    moves = np.array([[0.9, 0.1, 0], [0.05, 0.9, 0.05], [0, 0.1, 0.9]])

    def step(s, saved, rng):
        return (saved, rng.choice(3, p=moves[s.shock])), 0.05 * math.log(shocks[s.shock] * s.capital ** (1 / 3) - saved)

    solution = glie.solve(glie.Model.from_step(step, {"capital": grid, "shock": range(3)}, grid), 0.95)
    wanted = 0.95 / 3 * np.outer(grid ** (1 / 3), shocks).ravel()
    assert is_factored(solution) and "shared" not in repr(solution)
    assert np.abs(solution.table["action"].astype(float) - wanted).max() <= grid[1] - grid[0]


def test_a_peak_that_local_search_misses_is_found():
    def step(s, a, rng):
        return ((a + rng.integers(2)) % 40,), 30 * (a == 7 * s.x + 1001) - abs(a - 100) / 50 + s.x / 10

    solution = glie.solve(glie.Model.from_step(step, {"x": range(40)}, range(4000)), 0.9)
    x, a = np.arange(40)[:, None], np.arange(4000)
    q = (
        30 * (a == 7 * x + 1001)
        - abs(a - 100) / 50
        + x / 10
        + 0.45 * (solution.values[a % 40] + solution.values[(a + 1) % 40])
    )
    assert is_factored(solution) and np.abs(q.max(axis=1) - solution.values).max() < 1e-6


def machines(ends):
    def step(s, repair, rng):
        worn = [0 if i == repair else level for i, level in enumerate(s)]
        following = [min(level + (rng.random() < 0.1 * (i + 1)), 2) for i, level in enumerate(worn)]
        return following, sum(following) ** 2 / 4 + 2 * (repair < 7), ends and rng.random() < 0.1 * following[0] + 0.01

    return glie.Model.from_step(step, {f"machine{i}": range(3) for i in range(7)}, range(8), cost=True)


def reachable_lost_sales():
    return lost_sales(4, 9, start=(0, 0, 0, 0), allowed=lambda s, order: sum(s) + order <= 30)


@pytest.mark.parametrize("make", [lambda: machines(False), lambda: machines(True), reachable_lost_sales])
def test_the_factored_form_agrees_with_stored_rows_under_every_criterion(make):
    model = make()
    stored = glie.Model(model._native.listed())
    final = np.arange(len(model.states)) % 5.0
    methods = [
        {"discount": 0.9, "method": it} for it in ("value-iteration", "policy-iteration", "modified-policy-iteration")
    ]
    cases = [{"discount": 0.99}, {"average": True}, {"average": True, "method": "value-iteration"}, *methods]
    for settings in [*cases, {"horizon": 6, "final_values": final}, {"discount": 0.9, "method": "gauss-seidel"}]:
        own, theirs = glie.solve(model, **settings), glie.solve(stored, **settings)
        slack = 1e-4 if "average" in settings else own.error_bound + theirs.error_bound
        assert np.abs(own.values - theirs.values).max() <= slack, settings
        assert abs((own.gain or 0) - (theirs.gain or 0)) <= own.error_bound + theirs.error_bound
        followed = glie.evaluate(stored, own.policy, **settings)
        assert abs((followed.gain or followed.start_value) - (theirs.gain or theirs.start_value)) <= 3e-6
    own = glie.solve(model, 0.9)
    assert is_factored(own) and np.allclose(own.q, glie.solve(stored, 0.9).q, atol=1e-5)
    assert own.outlook.share.sum() == pytest.approx(1) and len(own.q_table) == len(glie.solve(stored, 0.9).q_table)
    assert glie.solve(model, 0.9, threads=1).values.tolist() == own.values.tolist()
    again = pickle.loads(pickle.dumps(own))
    assert glie.solve(again.model, 0.9).values.tolist() == own.values.tolist() and again.policy == own.policy


def test_total_reward_and_gains_that_differ():
    assert glie.solve(machines(True), 1).converged

    def step(s, a, rng):
        return (min(max(s.x + a - rng.poisson(3), 0), 20), s.kind), s.kind + (s.x < 0)

    solution = glie.solve(glie.Model.from_step(step, {"x": range(21), "kind": range(300)}, range(8)), average=True)
    assert solution.gains == pytest.approx(np.tile(np.arange(300), 21), abs=1e-6)


def test_a_run_that_stops_short_keeps_a_true_bound():
    model = lost_sales(3)
    with pytest.warns(glie.StoppedShortWarning):
        short = glie.solve(model, 0.9, max_iterations=2)
    assert 1e-3 < np.abs(short.values - glie.solve(model, 0.9).values).max() <= short.error_bound


@pytest.mark.parametrize("wrap", [lambda step: step, replayed])
def test_a_grid_shares_a_value_between_its_neighbours(wrap):
    model = glie.Model.from_step(
        wrap(lambda s, a, rng: ((0.5 * s.level + 0.25,), s.level)), {"level": [0.0, 1.0, 3.0]}, [0]
    )
    solution = glie.solve(model, 0.5)
    # Sharing keeps the mean, so a linear value is exact.
    assert solution.values == pytest.approx([(level + 0.25) / 0.75 for level in (0, 1, 3)])
    assert "shared between them linearly" in " ".join(repr(solution).split())
    assert glie.simulate(model, steps=20_000)["level"].mean() == pytest.approx(0.5, abs=0.03)


def test_states_are_in_the_order_of_the_product_or_those_that_the_start_reaches():
    def step(s, a, rng):
        return (s.town, min(s.day + 2, 6)), s.day

    variables = {"town": ["Ely", "Bath"], "day": range(1, 7)}
    model = glie.Model.from_step(step, variables, ["wait"])
    assert model.states == list(itertools.product(*variables.values())) and model.variables == {"town": str, "day": int}
    model = glie.Model.from_step(step, variables, ["wait"], start={"day": 1, "town": "Bath"})
    assert model.states == [("Bath", day) for day in (1, 3, 5, 6)] and glie.solve(
        model, 0.5
    ).start_value == pytest.approx(5.25)
    glie.solve(model, 0.5).policy.save("policy.csv")
    assert glie.evaluate(model, "policy.csv", 0.5, start=("Bath", 6)).start_value == pytest.approx(12)


@pytest.mark.parametrize("lead", [2, 3])
def test_a_policy_may_be_a_function(lead):
    model = lost_sales(lead)

    def base_stock(s):
        return min(max(5 * lead + 6 - s.stock - sum(s[1:]), 0), 7)

    table = {state: min(max(5 * lead + 6 - sum(state), 0), 7) for state in model.states}
    gain = glie.evaluate(model, base_stock, average=True).gain
    assert gain == pytest.approx(glie.evaluate(model, table, average=True).gain) and gain > ZIPKIN[4][lead - 1]
    assert glie.evaluate(model, lambda s: {base_stock(s): 1.0}, average=True).gain == pytest.approx(gain)
    for policy in (base_stock, table):
        log = glie.simulate(model, policy, steps=200_000)
        assert log["cost"].mean() == pytest.approx(gain, rel=0.03) and log["action"][7] == table[log["state"][7]]
    with pytest.raises(glie.InputError, match="the action is 99"):
        glie.evaluate(model, lambda s: 99 if s.stock == 3 else 0, 0.9)


def test_a_policy_function_with_chance_of_its_own_is_refused():
    own, model = np.random.default_rng(0), glie.Model.from_step(lambda s, a, rng: (s, a), {"x": range(1)}, [0, 1])
    for problem in (model, glie.problem("forest")):
        for draw in (own.random, np.random.random):
            with pytest.raises(glie.InputError, match="chance of each action"):
                glie.evaluate(problem, lambda s: problem.actions[int(draw() < 0.1)], 0.9)  # noqa: B023
    assert glie.evaluate(model, lambda s: {0: 0.9, 1: 0.1}, 0.9).start_value == pytest.approx(1)


def test_a_point_of_a_grid_is_found_as_it_is_typed():
    model = glie.Model.from_step(lambda s, a, rng: (s, 1), {"x": np.linspace(0, 1, 11)}, ["wait"])
    assert model.index((0.3,)) == 3 and (0.31,) not in glie.solve(model, 0.5).policy


def gamble(s, stake, rng):
    won = rng.random() < 0.4
    return (s.money + (stake if won else -stake),), stake * won, rng.random() < 0.01


@pytest.mark.parametrize("step", [gamble, replayed(gamble)])
@pytest.mark.parametrize("limit", [7, 10**6])
def test_a_log_has_whole_episodes_realised_rewards_and_only_allowed_actions(step, limit):
    model = glie.Model.from_step(
        step, {"money": range(11)}, range(1, 6), start=(5,), allowed=lambda s, a: a <= min(s.money, 10 - s.money)
    )
    log = glie.simulate(model, steps=20_000, episode_limit=limit, seed=1).to_pandas()
    ends, going = log.terminated | log.truncated, log[~log.terminated & ~log.truncated]
    assert (log.action <= np.minimum(log.money, 10 - log.money)).all() and len(log) == 20_000
    assert (
        (log.money[log.step == 0] == 5).all() and (log.step.shift(-1)[ends][:-1] == 0).all() and log.step.max() < limit
    )
    assert (going.next_money == log.money.shift(-1)[going.index]).all()
    assert (going.reward == np.maximum(going.next_money - going.money, 0)).all()
    assert log.terminated[log.next_money.isin([0, 10])].all() and (log.reward > 0).mean() == pytest.approx(
        0.4, abs=0.015
    )
    assert log[log.money == 3].action.value_counts(normalize=True).min() > 0.29
    assert log.equals(glie.simulate(model, steps=20_000, episode_limit=limit, seed=1).to_pandas())


def test_draws_are_simulated_as_numpy_draws_them():
    def step(s, a, rng):
        counts = (
            rng.poisson(s.x + 1) + rng.binomial(s.x + 2, 0.3) + rng.geometric(0.5 / (s.x + 1)) + rng.integers(s.x + 1)
        )
        counts += rng.negative_binomial(2.5, 0.6) + rng.choice([0, 9], p=[s.x / 4, 1 - s.x / 4])
        return s, counts + rng.normal(1, 2) + rng.exponential(2) + rng.gamma(2, 3) + rng.uniform(1, 4) + rng.lognormal(
            0, 0.5
        )

    model, rng = glie.Model.from_step(step, {"x": range(4)}, [0]), np.random.default_rng(0)
    theirs = [step(model._stepped.space.type(3), 0, rng)[1] for _ in range(10_000)]
    assert stats.ks_2samp(glie.simulate(model, steps=50_000, start=(3,))["reward"], theirs).pvalue > 0.001
    with pytest.raises(glie.InputError, match=r"rng.normal on line \d+ is continuous.*rng.choice"):
        glie.solve(model, 0.9)


@pytest.mark.parametrize("count", [12, 60])
def test_far_too_many_states_are_simulated_and_learned_but_not_solved(count):
    def step(s, a, rng):
        return [min(max(level + rng.integers(-1, 2), 0), 9) for level in s], (a == 1) + 2

    model = glie.Model.from_step(step, {f"level{i}": range(10) for i in range(count)}, range(3), cost=True)
    with pytest.raises(glie.InputError, match="too many"):
        glie.solve(model, 0.9)
    log = glie.simulate(model, lambda s: s.level3 % 3, steps=3000)
    assert (
        (log["action"] == log["level3"] % 3).all()
        and set(log["cost"]) == {2, 3}
        and log["state"][0][3] == log["level3"][0]
    )
    assert glie.rollouts(model, lambda s: 1, 0.5, episodes=3, episode_limit=40).value == pytest.approx(6)
    run = glie.learn(model, 0.5, steps=5000, rollouts=5)
    assert 3.99 < run.value < 4.3 and "cost" in repr(run) and list(run.policy.variables)[3] == "level3"


def test_a_small_model_is_learned_and_scored_exactly():
    run = glie.learn(lost_sales(1), 0.9, steps=100_000)
    assert (
        run.optimal_value == pytest.approx(glie.solve(lost_sales(1), 0.9).start_value) and run.share_of_optimal > 0.97
    )


@pytest.mark.parametrize("wrap", [lambda step: step, replayed])
def test_a_study_runs_in_other_processes(wrap):
    def step(s, a, rng):
        return (min(max(s.x + a + rng.integers(-1, 1), 0), 5),), s.x + rng.normal()

    model = glie.Model.from_step(wrap(step), {"x": range(6)}, range(2)).replace(discount=0.8, name="drift")
    settings = {"agents": ["auto", "q-learning"], "steps": 1000, "seeds": 2, "rollouts": 5, "start": (0,)}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        theirs = glie.compare(model, executor=pool, output="study", **settings)
    assert (
        theirs.failed == 0
        and theirs.trials["value"].tolist() == glie.compare(model, **settings).trials["value"].tolist()
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"variables": {"x": 5}}, r"range\(5\)"),
        ({"variables": {"x y": range(2)}}, "cannot name"),
        ({"variables": {"x": [0.5, 0.25]}}, "increasing"),
        ({"variables": {"x": ["a", "a"]}}, "twice"),
        ({"variables": {"x": []}}, "no values"),
        ({"allowed": lambda s: [0]}, r"allowed\(s, a\)"),
        ({"actions": []}, "no actions"),
        ({"start": (9,)}, "start: there is no state"),
        ({"step": lambda s, a, rng: s}, "must return"),
        ({"step": lambda s, a, rng: ((0, 0), 1)}, "values of x"),
        ({"step": lambda s, a, rng: ((0.5,), 1)}, "0.5, but it must be a whole"),
        ({"allowed": lambda s, a: False}, "no transitions|allows any"),
    ],
)
def test_bad_input_is_refused_with_its_cause(given, message):
    with pytest.raises(glie.InputError, match=message):
        usual = {"step": lambda s, a, rng: (s, 0), "variables": {"x": range(2)}, "actions": [0]}
        glie.solve(glie.Model.from_step(**usual | given), 0.5)


@pytest.mark.parametrize("name", ["lost_sales", "perishable", "savings"])
def test_the_examples_run(name):
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / f"{name}.py"], text=True)
    assert "to within" in printed and "replayed" not in printed


@pytest.mark.parametrize("more", [{}, {"job": ["work", "rest"]}, {"age": range(3)}])
def test_a_solution_is_drawn_by_its_variables(more):
    model = glie.Model.from_step(
        lambda s, a, rng: ((a, *s[1:]), s.assets - a / 2), {"assets": range(20), **more}, range(20)
    )
    assert "assets" in glie.solve(model, 0.9).figures["policy"].svg


def test_a_saved_program_opens():
    kept = pickle.loads(gzip.decompress((SAMPLES / "steps-2.pickle.gz").read_bytes()))
    assert glie.solve(kept["model"], average=True).gain == pytest.approx(ZIPKIN[9][2], abs=6e-4)
    assert glie.evaluate(kept["solution"].model, kept["solution"].policy, average=True).gain == pytest.approx(
        kept["solution"].gain
    )


def test_building_is_refused_with_its_size_and_can_be_interrupted():
    def step(s, a, rng):
        return ((s.x * (a + 3) + rng.integers(100) * (s.y + 1)) % 3000, (s.x + s.y * rng.integers(100)) % 3000), 0

    with pytest.raises(glie.InputError, match=r"about [\d,]+ transitions needs about .* GB"):
        glie.solve(glie.Model.from_step(step, {"x": range(3000), "y": range(3000)}, range(9)), 0.9)
    slow = glie.Model.from_step(replayed(lambda s, a, rng: (s, rng.poisson(50))), {"x": range(10**6)}, [0])
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        glie.solve(slow, 0.9)
