"""The names and the types of a state's variables survive every reader and writer."""

import collections
import pickle

import glie
import gymnasium
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

VARIABLES = {"stock": int, "price": float, "town": str, "open": bool}
STATES = [(0, 0.5, "Ely", True), (1, 2.0, 'Bath, "Spa" (UK)', False), (2, 1e-9, "Ely", True)]
FORMATS = ["csv", "csv.gz", "parquet"]


def shop(names=tuple(VARIABLES)):
    def transitions(state, action):
        return [(1.0, STATES[(state[0] + action) % 3], state[1])]

    return glie.Model.from_function(STATES[0], lambda state: [1, 2], transitions).replace(variables=names)


def assert_whole(found, states, variables=VARIABLES):
    assert list(found.variables.items()) == list(variables.items())
    assert sorted(map(repr, states)) == sorted(map(repr, STATES))


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize(
    "names",
    [
        tuple(VARIABLES),
        ("value", "duration", "=SUM(A1)", "timed_out"),
        ("q", "next_q", "its_q", "r"),
        ("s", "a", "p", "S"),
    ],
)
def test_they_survive_every_file(tmp_path, ending, names):
    model, path = shop(names), tmp_path / f"saved.{ending}"
    variables, solution = dict(zip(names, VARIABLES.values(), strict=True)), glie.solve(model, 0.9)
    model.save(path)
    again = glie.Model.from_table(path)
    assert_whole(again, again.states, variables)
    glie.simulate(model, steps=500, output=path)
    fit = glie.fit(path, 0.9)
    assert_whole(fit.model, fit.model.states, variables)
    for saved in (solution.policy, solution.table, fit.policy, fit.table, glie.learn(model, 0.9, steps=500).policy):
        saved.save(path)
        policy = glie.Policy.load(path)
        assert_whole(policy, policy, variables)
        assert policy(dict(zip(names, STATES[1], strict=True))) == solution.policy[STATES[1]]
    if ending == "csv":
        assert ",=" not in path.read_text()


def test_they_survive_frames_and_pickles():
    table = shop().table
    wide = table.to_pandas().drop(columns=["state", "next_state"])
    nested = table.to_polars().with_columns(
        state=pl.struct(*VARIABLES), next_state=pl.struct(**{name: f"next_{name}" for name in VARIABLES})
    )
    for model in (
        *map(glie.Model.from_table, [table, table.to_pandas(), table.to_polars(), table.to_dict()]),
        glie.Model.from_table(wide, columns={"state": list(VARIABLES)}),
        pickle.loads(pickle.dumps(shop())),
    ):
        assert_whole(model, model.states)
    by_sorted_name = glie.Model.from_table(nested.select("state", "action", "next_state", "reward")).variables
    assert list(by_sorted_name.items()) == sorted(VARIABLES.items())


def test_every_table_of_states_has_a_typed_column_for_each():
    solution = glie.solve(shop(), 0.9)
    for table in (solution.table, solution.q_table, solution.policy.table, glie.learn(shop(), 0.9, steps=99).q_table):
        frame = table.to_polars().select(*VARIABLES)
        assert frame.dtypes == [pl.Int64, pl.Float64, pl.String, pl.Boolean]
        assert frame.rows() == table["state"].tolist()


def test_they_come_from_named_tuples_and_environments():
    Cell = collections.namedtuple("Cell", "x y")
    model = glie.Model.from_function(Cell(0, 0.5), lambda cell: ["stay"], lambda cell, _: [(1.0, cell, 1.0)])
    assert model.variables == {"x": int, "y": float}
    hands = glie.fit(glie.simulate(gymnasium.make("Blackjack-v1"), steps=2000), 1.0).policy
    assert list(hands.variables) == ["player's total", "dealer's card", "usable ace"]


def test_counts_whose_variables_come_in_another_order_add_up():
    log = glie.simulate(shop(), steps=50).to_pandas().drop(columns=["state", "next_state"])
    forward, backward = (glie.count(log, columns={"state": list(VARIABLES)[::way]}) for way in (1, -1))
    model = glie.fit(forward + backward, 0.9).model
    assert_whole(model, model.states)


def test_other_columns_are_not_taken_for_variables():
    rows = {"state": ["home"], "action": ["stay"], "next_state": ["home"], "reward": [1], "x": [0], "next_x": [1]}
    model = glie.Model.from_table(pd.DataFrame(rows))
    assert (model.states, model.variables) == (["home"], {})
    with pytest.raises(glie.InputError, match="finished"):
        glie.Model.from_table(rows | {"finished": [1], "next_finished": [1]})


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx", "pandas", "arrow"])
def test_variables_keep_their_names_when_their_columns_are_moved(form):
    state = collections.namedtuple("State", "stock due mode")
    model = glie.Model.from_function(
        state(0, 2, "on"), lambda s: ["go"], lambda s, a: [(1.0, state(s.due, (s.stock + 1) % 3, "off"), s.stock)]
    )
    model.save("model.csv")
    frame = pd.read_csv("model.csv").iloc[:, ::-1]
    if form in ("pandas", "arrow"):
        table = frame if form == "pandas" else pa.table(frame)
    else:
        getattr(frame, f"to_{form.replace('xlsx', 'excel')}")(table := f"moved.{form}", index=False)
    assert list(glie.Model.from_table(table).variables) == ["stock", "due", "mode"]
