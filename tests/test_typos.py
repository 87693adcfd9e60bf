"""Logs and tables with the gaps, orders and typos that real ones have."""

import glie
import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import SAMPLES, answer, command, refusal, write

pytestmark = pytest.mark.filterwarnings("error::glie.AssumptionWarning")
MODEL = (SAMPLES / "model.csv").read_text()
CHURN = 0.2


@pytest.fixture(scope="module")
def customers():
    """Each pays 1 a month and leaves with the chance CHURN. The log stops after at most three months."""
    rng = np.random.default_rng(0)
    rows = [
        (f"c{customer}", month, f"2027-{month + 1:02}-01", "active", "wait", 1.0, month + 1 == life)
        for customer, life in enumerate(rng.geometric(CHURN, 6000))
        for month in range(min(life, 3))
    ]
    return pd.DataFrame(rows, columns=["episode", "step", "date", "state", "action", "reward", "terminated"])


def test_episodes_that_are_still_running_do_not_make_endings_look_common(customers):
    is_last = ~customers.duplicated("episode", keep="last")
    layouts = [
        customers,
        customers.assign(truncated=is_last & ~customers["terminated"]),
        customers.assign(next_state=customers["state"].mask(is_last)),
    ]
    for layout in layouts:
        fit = glie.fit(layout, 1)
        assert fit.logged_value == pytest.approx(1 / customers["terminated"].mean(), rel=1e-3)
        assert fit.interval[0] < 1 / CHURN < fit.interval[1]


def test_steps_may_be_dates_and_may_run_backward(customers):
    is_new = customers["step"] == 0
    customers = customers.assign(state=np.where(is_new, "new", "active"), reward=np.where(is_new, 0, 2))
    expected = pytest.approx(glie.fit(customers, 0.9).interval)
    dated = customers.drop(columns="step")[::-1]
    dated.to_csv("log.csv")
    timed = dated.assign(date=pd.to_datetime(dated["date"]))
    timed.to_excel("log.xlsx")
    timed.assign(date=timed["date"].dt.date).to_parquet("log.parquet")
    assert glie.fit(customers[::-1], 0.9).interval == expected
    for log in ("log.csv", "log.xlsx", "log.parquet", timed):
        assert glie.fit(log, 0.9, columns={"step": "date"}).interval == expected
        with pytest.raises(ValueError, match="dated before"):
            glie.fit(log, 0.9)
    assert glie.fit(timed[::-1], 0.9).interval == expected
    durations = customers.drop(columns=["step", "date"]).assign(time=9 - customers["step"])
    assert glie.fit(durations, 0.9).interval == expected


def test_rows_whose_order_cannot_be_right_are_refused(customers):
    bare = customers.drop(columns=["step", "date"])
    cases = [
        (bare[::-1], "oldest rows first"),
        (bare.assign(terminated=bare.groupby("episode")["terminated"].transform("any")), "only an episode's last row"),
        (customers.loc[customers.index.repeat(2)], "remove repeated rows"),
        (customers.assign(step="1/2/2027"), "like 3, or 2027-01-31"),
        (customers[(customers["step"] == 0) & ~customers["terminated"]], "join them"),
    ]
    for log, message in cases:
        with pytest.raises(ValueError, match=message):
            glie.fit(log, 0.9)
    assert glie.fit(bare.assign(terminated=True), 0.9).logged_value == 1


def test_a_log_that_is_counted_twice_is_noticed(customers):
    customers.to_csv("log.csv")
    command("fit", "log.csv", "--counts", "counts.glie")
    again = command("fit", "log.csv", "--counts", "counts.glie", "--discount", 0.9, "--json")
    assert "counted twice" in again.stdout and "counted twice" in again.stderr


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ("warm,Offer,1,new", "'Offer' and 'offer' are taken as two actions"),
        ("warm,offer.,1,new", "'offer' and 'offer.'"),
        ("warm,\uff4f\uff46fer,1,new", "are taken as two actions"),
        ("WARM,offer,1,new", "are taken as two states"),
        ("warm,N/A,1,new", "'N/A' is taken as an action"),
        ("new,call,0,wram", "a typo for 'warm'"),
    ],
)
def test_labels_that_look_like_typos_are_pointed_out(row, note):
    clean = "state,action,reward,next_state\n" + "new,call,0,warm\nwarm,offer,5,\nnew,call,0,warm2\n" * 9
    glie.fit(write("log.csv", clean), 0.9)
    with pytest.warns(glie.AssumptionWarning, match=note) as caught:
        glie.fit(write("log.csv", clean + row), 0.9)
    assert caught[0].filename == __file__


def test_a_misspelt_state_in_a_model_is_pointed_out():
    write("model.csv", MODEL.replace("run,broken", "run,brokn"))
    assert "a typo for 'broken'" in command("solve", "model.csv", "--discount", 0.9).stderr
    for read in (glie.Model.from_table, glie.problem):
        with pytest.warns(glie.AssumptionWarning, match="brokn"):
            read("model.csv")
        read(SAMPLES / "model.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x,go,1,a,x,\na,x,,1,a,x,", "line 3: the action is empty"),
        ("a,,go,1,a,x,", "only some of the cells 'a', ''"),
        ("a,x,go,1,a,x,\n,,,1,,,", "line 3, column 'tier+area': the state is empty"),
        ("a,x,go,1,a,x,\na,x,go,6,000,a,x,", "line 3: the row has 8 cells"),
    ],
)
def test_a_bad_row_of_a_log_is_refused_with_its_place(rows, message):
    write("log.csv", "tier,area,action,Cost ($),next_tier,next_area,note\n" + rows)
    assert message in refusal("fit", "log.csv", "--discount", 0.9, "--columns", "state=tier+area")


def test_a_number_that_a_workbook_made_a_date_is_refused():
    book = openpyxl.Workbook()
    book.active.append(["s", "a", "sp", "p", "r"])
    book.active.append([0, 0, 0, pd.Timestamp("2027-01-03"), 1])
    book.save("model.xlsx")
    assert "'2027-01-03' is not a number" in refusal("solve", "model.xlsx", "--discount", 0.9)


def test_digits_side_by_side_in_a_map_are_refused():
    assert glie.solve(glie.Model.from_map("S.5"), 1).start_value == pytest.approx(5)
    with pytest.raises(ValueError, match="needs spaces"):
        glie.Model.from_map("S.10")


@pytest.fixture
def offers():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"tier": rng.choice(["gold", "basic"], 900), "to": rng.integers(2, size=900)})
    log["offer"] = rng.choice(["call", "mail"], 900)
    log["reward"] = (log["offer"] == "call") == (log["tier"] == "gold")
    return log.assign(episode=range(900), terminated=True)


def test_a_policy_may_use_the_columns_of_its_log_and_joins_back_to_it(offers):
    columns = {"state": ["tier", "to"], "action": "offer"}
    fit = glie.fit(offers, 1, columns=columns)
    advice = fit.table.to_pandas().rename(columns={"its_to": "to"})
    joined = offers.merge(advice, on=["tier", "to"])
    assert len(joined) == 900 and (joined["action"] == np.where(joined["tier"] == "gold", "call", "mail")).all()

    own = advice[["tier", "to", "action"]].rename(columns={"action": "offer"})
    assert glie.fit(offers, 1, columns=columns, policy=own).claimed_value == pytest.approx(1)
    offers.to_csv("log.csv")
    own.to_csv("own.csv")
    flags = ["fit", "log.csv", "--discount", 1, "--columns", "state=tier+to,action=offer"]
    command(*flags, "-o", "advice.csv")
    for policy in ("own.csv", "advice.csv"):
        assert answer(*flags, "--policy", policy)["claimed_value"] == pytest.approx(1)


def test_a_given_policy_that_does_not_match_its_log_is_never_silent(offers):
    def judge(policy):
        return glie.fit(offers.drop(columns="to"), 1, columns={"state": "tier", "action": "offer"}, policy=policy)

    for typo in ({"Gold": "call", "basic": "mail"}, {"gold": "Call", "basic": "mail"}):
        with pytest.raises(ValueError, match="spell them alike"):
            judge(typo)
    with pytest.raises(ValueError, match="it has 2 rows"):
        judge(pd.DataFrame({"state": ["gold"] * 2, "action": ["call", "mail"]}))
    with pytest.warns(glie.AssumptionWarning, match="no entry for 1 state, 'gold'.* 'platinum'"):
        judge({"platinum": "call", "basic": "mail"})
    with pytest.warns(glie.AssumptionWarning, match="'visit', that the log never shows"):
        judge({"gold": "visit", "basic": "mail"})
    assert not judge({"gold": "call", "basic": "mail", "platinum": "call"}).notes
