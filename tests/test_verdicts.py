"""What `fit` says of a policy: never falsely better, and as sharp as the rows allow."""

import pickle
from pathlib import Path

import glie
import gymnasium
import numpy as np
import pandas as pd
import pytest
from conftest import answer, command
from scipy import stats

pytestmark = pytest.mark.filterwarnings("ignore::glie.AssumptionWarning")


def one_step(state, action, reward, **columns):
    return pd.DataFrame({"state": state, "action": action, "reward": reward, "terminated": True} | columns)


def panel(action, reward, **columns):
    """A row of `action` and of `reward` for each customer, who never leaves."""
    episode = np.repeat(np.arange(len(action)), action.shape[1])
    return one_step(
        "active", action.ravel(), reward.ravel(), episode=episode, next_state="active", terminated=False, **columns
    )


def generators(count):
    return map(np.random.default_rng, range(count))


def better(fits):
    return sum(fit.verdict == "better" for fit in fits)


def holding(fits, truth):
    return sum(fit.interval[0] <= truth <= fit.interval[1] for fit in fits)


@pytest.mark.parametrize(("states", "actions", "rows"), [(400, 5, 2000), (100, 40, 2000), (1, 10, 3000)])
def test_luck_among_equal_actions_is_not_a_gain(states, actions, rows):
    logs = (
        one_step(rng.integers(states, size=rows), rng.integers(actions, size=rows), rng.random(rows) < 0.1)
        for rng in generators(40)
    )
    fits = [glie.fit(log, 1) for log in logs]
    assert better(fits) <= 2 and holding(fits, 0.1) >= 37


@pytest.mark.parametrize(("customers", "months"), [(200, 20), (12, 20), (6, 600)])
def test_customers_who_keep_one_treatment_count_once(customers, months):
    def draw(rng):
        action = np.repeat(np.arange(customers)[:, None] % 2, months, axis=1)
        return panel(action, rng.normal(10, 3, (customers, 1)) + rng.normal(0, 3, action.shape))

    assert better(glie.fit(draw(rng), 0.9) for rng in generators(60)) <= 4


def test_heavy_tails_cost_little_more_than_in_a_t_test():
    found = []
    for rng in generators(60):
        action = rng.integers(2, size=30_000)
        revenue = (rng.random(30_000) < 0.05) * (100 + 40 * action) * rng.lognormal(-1.125, 1.5, 30_000)
        test = stats.ttest_ind(revenue[action == 1], revenue[action == 0], equal_var=False)
        found.append((glie.fit(one_step(0, action, revenue), 1).verdict == "better", test.pvalue < 0.05))
    own, by_test = np.mean(found, axis=0)
    assert own >= by_test - 0.1 > 0.4


def test_the_margin_shrinks_without_a_floor():
    rows = 10**9
    log = one_step("u", list("AABB"), [1, 0, 1, 0], count=[200_000, rows - 200_000, 350_000, rows - 350_000])
    fit = glie.fit(log, 1)
    assert fit.verdict == "better" and fit.improvement == pytest.approx(7.5e-5, rel=1e-3)
    assert 1 <= np.ptp(fit.interval) / (2 * 1.96 * np.sqrt(3.5e-4 / rows)) < 1.4


def test_a_fixed_policy_gets_about_the_width_of_the_closed_form():
    ratios = []
    for rng in generators(30):
        action = rng.integers(2, size=2000)
        reward = rng.normal(-action, 2)
        fit, own = glie.fit(one_step(0, action, reward), 1, policy={0: 1}), reward[action == 1]
        assert fit.value == pytest.approx(own.mean())
        ratios.append(np.ptp(fit.interval) / (2 * 1.96 * stats.sem(own)))
    assert min(ratios) > 0.99 and np.mean(ratios) < 1.15


def test_a_policy_is_not_vouched_for_by_the_log_that_chose_it():
    rng = np.random.default_rng(0)
    log = one_step(rng.integers(30, size=20_000), rng.integers(4, size=20_000), rng.random(20_000) < 0.1)
    log.to_csv("log.csv")
    first = answer("fit", "log.csv", "--discount", 1, "-o", "policy.csv")
    again = answer("fit", "log.csv", "--discount", 1, "--policy", "policy.csv")
    assert again["interval"] == first["interval"] and "overfitted" in again["notes"][0]
    own = dict(glie.Policy.load("policy.csv"))
    edited = glie.fit(log, 1, policy=own | {0: (own[0] + 1) % 4, 1: (own[1] + 1) % 4})
    assert edited.verdict == "cannot-tell" and holding([edited], 0.1) and edited.claimed_value > edited.interval[1]


def test_an_outlier_counts_only_against_its_own_state():
    rng = np.random.default_rng(0)
    action = (rng.random(5000) < 0.1) * 1
    refund = one_step("enterprise", [0] * 20, [100] * 19 + [-5000])
    log = pd.concat([one_step("retail", action, rng.normal(10 + 2 * action, 5)), refund])
    fits = [glie.fit(log, 1, start=start) for start in (None, "retail")]
    assert [fit.policy["retail"] for fit in fits] == [1, 1] and better(fits) == 2
    lone = glie.fit(pd.concat([log[:5000], one_step("fraud", [0], [-1e5])]), 1)
    assert lone.verdict == "better" and lone.improvement == pytest.approx(fits[1].improvement, rel=0.05)


def test_a_log_of_one_action_has_nothing_to_compare():
    fit = glie.fit(one_step("s", "a", [1.0] * 500, next_state=["u", None] * 250, terminated=[0, 1] * 250), 0.9)
    assert (fit.verdict, fit.improvement_interval, fit.checks["alternatives"]) == ("cannot-tell", (0, 0), "failed")
    assert "never tried two actions" in str(fit)


def test_an_effect_of_the_last_action_is_noticed_in_any_order_and_size():
    rng = np.random.default_rng(0)
    action = (rng.random((4000, 24)) < 0.3) * 1
    last = np.c_[np.zeros(4000), action[:, :-1]]
    log = panel(action, rng.normal(10 + 3 * action - 5 * last, 3), step=np.tile(np.arange(24), 4000))
    halves = glie.count(log[:48_000]) + pickle.loads(pickle.dumps(glie.count(log[48_000:])))
    for layout in (log[:2400], log[::-1], log.sample(frac=1, random_state=0), log.drop(columns="episode"), halves):
        with pytest.warns(glie.AssumptionWarning, match="Add the last action to the state"):
            fit = glie.fit(layout, 0.95)
        assert (fit.verdict, fit.checks["history"]) == ("cannot-tell", "failed") and np.isfinite(fit.interval).all()
        assert "is worth" not in str(fit)
    mended = glie.fit(log.assign(state=last.ravel(), next_state=action.ravel()), 0.95)
    assert (mended.verdict, dict(mended.policy)) == ("better", {0: 0, 1: 0})


def test_a_hidden_type_of_customer_is_noticed():
    rng = np.random.default_rng(0)
    keen = rng.random((1000, 1)) < 0.5
    action = (rng.random((1000, 12)) < np.where(keen, 0.7, 0.3)) * 1
    assert glie.fit(panel(action, rng.normal(10 + 4 * keen + 0 * action, 3)), 0.9).checks["history"] == "failed"


def test_sound_logs_seldom_fail_a_check():
    lake = glie.problem("frozen-lake-8x8")
    logs = [glie.simulate(lake, steps=3000, seed=seed).to_pandas() for seed in range(60)]
    dated = (log.assign(date=1.8e9 + log.index, propensity=0.25) for log in logs)
    # Without next states, the rows that the study's end cuts off are known only if they ended.
    cut = (log[log["step"] < 30].drop(columns=["next_state", "truncated"]) for log in logs)
    findings = [set(glie.fit(log, 0.99).checks.values()) for log in (*dated, *cut)]
    assert findings[:60].count({"passed"}) >= 57 and sum("failed" in found for found in findings[60:]) <= 3


def test_propensities_undo_what_they_show():
    rng = np.random.default_rng(0)
    is_ill = rng.random(20_000) < 0.5
    chance = np.where(is_ill, 0.2, 0.8)
    action = (rng.random(20_000) < chance) * 1
    log = one_step(
        0, action, rng.normal(10 - 4 * is_ill - 0.5 * action), propensity=np.where(action, chance, 1 - chance)
    )
    blind, told = glie.fit(log, 1, columns={"ignore": "propensity"}), glie.fit(log, 1)
    assert blind.policy[0] == 1 and told.policy[0] == 0 and holding([told], 8)
    assert told.logged_value == pytest.approx(log["reward"].mean())
    assert (told.verdict, told.checks["propensity"]) == ("cannot-tell", "failed")
    harmless = glie.fit(log.assign(reward=rng.normal(action)), 1)
    assert (harmless.verdict, harmless.checks["propensity"]) == ("better", "passed")
    with pytest.raises(ValueError, match="row 1: the propensity is 0"):
        glie.fit(log.assign(propensity=0), 1)


def test_an_action_does_not_get_the_credit_for_its_period():
    rng = np.random.default_rng(0)
    day = np.repeat(np.arange(60), 50)
    log = one_step(
        0, (day >= 30) * 1, rng.normal(day >= 30), date=pd.Timestamp("2027-01-01") + pd.to_timedelta(day, "D")
    )
    log.to_csv("log.csv")
    for fit in (
        glie.fit(log, 1),
        glie.fit("log.csv", 1),
        glie.fit(log.drop(columns="date").assign(day=day), 1, columns={"date": "day"}),
    ):
        assert (fit.verdict, fit.checks["date"]) == ("cannot-tell", "failed")


def test_weekends_are_noticed_and_unread_dates_are_told():
    rng = np.random.default_rng(0)
    dates = pd.Timestamp("2027-01-01") + pd.to_timedelta(rng.integers(365, size=4000), "D")
    is_weekend = dates.day_of_week >= 5
    log = one_step(0, rng.random(4000) < np.where(is_weekend, 0.8, 0.3), rng.normal(is_weekend), date=dates)
    assert glie.fit(log, 1).checks["date"] == glie.fit(log.assign(date=dates.day_of_year), 1).checks["date"] == "failed"
    with pytest.warns(glie.AssumptionWarning, match="dates could not be read"):
        glie.fit(log.assign(date=dates.strftime("%m/%d/%Y")), 1)


def test_the_headline_states_no_guess():
    rng = np.random.default_rng(6)
    depth, action = np.tile(np.arange(80), 60), rng.integers(4, size=4800)
    state, is_last = 40 * depth + rng.integers(40, size=4800), depth == 79
    fit = glie.fit(one_step(state, action, np.where(is_last, 50_000, -1 - action), terminated=is_last), 0.9)
    # No policy is worth less than -27.9 or more than 2.14.
    assert fit.interval[0] < -27.9 < fit.value < 2.14 < fit.interval[1]
    untried = glie.fit(one_step(0, [0, 1] * 50, [0, 1] * 50), 1, policy={0: 2})
    assert "has a value somewhere from" in str(untried).splitlines()[2]


def test_the_table_adds_up_to_the_headline():
    taxi = glie.problem("taxi", rainy=True)
    fit = glie.fit(glie.simulate(taxi, glie.solve(taxi, 0.99).policy, epsilon=0.3, steps=30_000), 0.99)
    table = fit.table.to_pandas()
    assert table["gain"].sum() == pytest.approx(fit.improvement)
    start = pd.Series(fit.model.start, index=list(fit.model.states))
    assert table["value"] @ start[table["state"]].to_numpy() == pytest.approx(fit.value)


def test_stops_are_endings_only_on_evidence():
    rng, rows = np.random.default_rng(0), []
    for machine in range(120):
        wear = 0
        for _ in range((10, 25, 40)[machine % 3]):
            rows.append((machine, wear, "renew" if wear == 30 else "keep", 0.1 * wear))
            wear = 0 if wear == 30 else wear + (rng.random() < 0.8)
    watched = pd.DataFrame(rows, columns=["episode", "state", "action", "cost"])
    assert glie.fit(watched, 0.99).value == glie.fit(watched, 0.99, dead_ends="cut-off").value

    # Half of the leads are won, a third are lost, and the study closes on the rest.
    ends = [[("won", None, 5.0)]] * 3 + [[("lost", None, 0.0)]] * 2 + [[]]
    rows = [(lead, *row) for lead in range(600) for row in [("open", "call", -1.0), *ends[lead % 6]]]
    leads = pd.DataFrame(rows, columns=["episode", "state", "action", "reward"])
    assert glie.fit(leads, 1).value == pytest.approx(-1 + 5 * 3 / 5)


def test_the_improvement_is_over_the_baseline_that_is_asked_for():
    log = one_step("s", ["usual"] * 6 + ["good"] * 2 + ["bad"] * 2, [1, 3] * 3 + [2, 4] + [-3, -5], count=500)
    log.to_csv("log.csv")
    Path("bad.csv").write_text("state,action\ns,bad\n")
    for baseline, value in (("logged", 1), ("usual", 2), ("bad.csv", -4)):
        fit = glie.fit(log, 1, baseline=baseline)
        assert (fit.baseline_value, fit.improvement, fit.logged_value) == pytest.approx((value, 3 - value, 1), abs=0.01)
        assert answer("fit", "log.csv", "--discount", 1, "--baseline", baseline)["improvement"] == fit.improvement
    assert glie.fit(log, 1, baseline={"s": "good"}).improvement_interval == (0, 0)
    assert glie.fit(log, 1, policy={"s": "usual"}, baseline={"s": "good"}).verdict == "worse"


def test_the_rows_that_are_asked_for_do_tell():
    def log(rows):
        return one_step(0, [0, 0, 1, 1], [1, 0, 1, 0], count=np.round(np.array([0.05, 0.45, 0.06, 0.44]) * rows))

    fit = glie.fit(log(2000), 1, policy={0: 1})
    # The textbook's sample size for 10% against 12% is 7,700.
    assert fit.verdict == "cannot-tell" and 4000 <= fit.rows_needed <= 20_000 and "more rows would show" in str(fit)
    larger = glie.fit(log(2000 + fit.rows_needed), 1)
    assert (larger.verdict, larger.rows_needed) == ("better", None)


def test_a_horizon_works_as_in_solve():
    model = glie.problem("river-swim")
    log, best = (
        glie.simulate(model, glie.solve(model, 0.99).policy, epsilon=0.5, steps=60_000),
        glie.solve(model, horizon=8),
    )
    fit = glie.fit(log, horizon=8, start=0)
    assert fit.policy.at(1) != fit.policy.at(8) and fit.verdict == "better"
    assert fit.claimed_value == pytest.approx(glie.evaluate(fit.model, fit.policy, 1, horizon=8).start_value)
    truth = glie.evaluate(model, fit.policy, horizon=8).start_value
    assert truth > 0.98 * best.start_value and holding([fit], truth) and np.ptp(fit.interval) < 0.3 * truth
    assert holding([glie.fit(log, horizon=8, start=0, policy=best.policy)], best.start_value)
    log.save("log.csv")
    command("fit", "log.csv", "--horizon", 8, "-o", "policy.csv")
    assert glie.Policy.load("policy.csv").at(3) == fit.policy.at(3)
    with pytest.raises(ValueError, match="horizon"):
        glie.fit(log, 0.9, policy=best.policy)


def test_a_stated_worst_loss_is_allowed_for():
    rng = np.random.default_rng(0)
    action = (np.arange(20_000) < 200) * 1
    log = one_step(0, action, rng.normal(10 + action))
    unwary, wary, fearful = (glie.fit(log, 1, worst_loss=loss) for loss in (None, 80, 1000))
    assert (unwary.verdict, wary.verdict, wary.policy[0], fearful.policy[0]) == ("better", "cannot-tell", 1, 0)
    # 200 rows without the loss leave it a chance of up to 3 in 200.
    assert unwary.interval[0] - wary.interval[0] == pytest.approx(91 * 3 / 200, rel=0.15)


def test_in_an_unknown_state_the_commonest_allowed_action_is_taken():
    policy = glie.fit(one_step(0, [0] * 10 + [1] * 30 + [2] * 20, [9] * 10 + [0] * 50), 1).policy
    policy.save("policy.parquet")
    policy.save("policy.csv")
    for own in (policy, pickle.loads(pickle.dumps(policy)), glie.Policy.load("policy.parquet")):
        assert [own(0), own(7), own(7, action_mask=[1, 0, 1]), own(0, action_mask=[0, 1, 1])] == [0, 1, 2, 1]
        with pytest.raises(KeyError):
            own[7]
    assert {glie.Policy.load("policy.csv")(7) for _ in range(20)} == {1}
    rows = {"state": [0, 7, 7], "action": [0, 0, 2], "next_state": [7, None, None], "reward": [0, 1, 5]}
    model = glie.Model.from_table(rows).replace(start=0)
    assert glie.evaluate(model, policy, 1).start_value == pytest.approx(5)
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    down = glie.fit(one_step(0, [1, 1, 2], [1, 1, 0]), 1).policy
    assert glie.rollouts(lake, down, discount=1).episode_length == 3


def test_a_log_whose_states_do_not_repeat_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="Round or bin"):
        glie.fit(one_step(rng.random(500), rng.integers(2, size=500), 1.0), 1)


def test_the_report_says_what_it_rests_on():
    one_step(0, [0, 1] * 50, [0, 1] * 50, tier="<gold>", region="north").drop(columns="state").to_csv("sales.csv")
    command("fit", "sales.csv", "--discount", 1, "--columns", "state=tier+region", "--report", "report.html")
    page = Path("report.html").read_text()
    for part in ("Assumptions", "alternatives (passed)", "<li>sales.csv</li>", "<th>tier</th><th>region</th>"):
        assert part in page
    assert "<gold>" not in page


def test_the_fit_does_not_depend_on_the_threads():
    rng = np.random.default_rng(0)
    log = one_step(rng.integers(4000, size=400_000), rng.integers(3, size=400_000), rng.normal(size=400_000))
    assert glie.fit(log, 1, threads=1).to_dict() == glie.fit(log, 1).to_dict()
