"""The PRISM language: what it means, what the verbs make of it, and what is refused."""

import csv
import math
import pickle
import time

import glie
import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, answer, command, refusal, write

COURIERS, PROPERTIES = SAMPLES / "model.prism", SAMPLES / "model.props"
WALK = """
mdp
const double p;
const int N = 4;
module walk
    x : [0..N] init 1;
    [bet] x>0 & x<N -> p : (x'=x+1) + 1-p : (x'=x-1);
    [wait] x=1 -> true;
endmodule
rewards "stakes" [bet] true : 2; endrewards
rewards "height" true : x; endrewards
"""


def read(text, *arguments, **settings):
    return glie.Model.from_prism(write("model.prism", text), *arguments, **settings)


def value(text, formula, **constants):
    return glie.solve(read(text, formula, constants=constants)).start_value


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("Pmax=? [ F x=N ]", 0.25),
        ("Pmin=? [ F x=N ]", 0),
        ("Pmax=? [ x<3 U x=N ]", 0),
        ("Pmax=? [ F<=3 x=N ]", 0.125),
        ("Pmax=? [ F<3 x=N ]", 0),
        ("Pmax=? [ F<=0 x=1 ]", 1),
        ("Pmax=? [ F<=0 x=2 ]", 0),
        ("Pmax=? [ F=2 x=0 ]", 0.5),
        ("Pmin=? [ F>=1 x=1 ]", 1 / 3),
        ("Pmax=? [ F[2,3] x=3 ]", 0.25),
        ('Pmax=? [ F "deadlock" ]', 1),
        ('Pmin=? [ F "init" ]', 1),
        ('Tmin=? [ F "deadlock" ]', 3),
        ('Tmax=? [ F "deadlock" ]', math.inf),
        ('Tmax=? [ F "init" ]', 0),
        ("Rmin=? [ F x=0|x=N ]", 6),
        ("Rmin=? [ F x=N ]", math.inf),
        ('R{"height"}max=? [ C<=2 ]', 2),
        ("R{2}min=? [ C<=0 ]", 0),
    ],
)
def test_properties_of_a_fair_walk(formula, expected):
    assert value(WALK, formula, p=0.5) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("length", [30, 150])
def test_a_tiny_probability_keeps_its_digits(length):
    solution = glie.solve(read(WALK.replace("N = 4", f"N = {length}"), "Pmax=? [ F x=N ]", constants={"p": "1/10"}))
    assert abs(solution.start_value - 8 / (9**length - 1)) <= solution.start_error_bound <= 1e-6 * solution.start_value


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("22/7", 22 / 7),
        ("10-3-2", 5),
        ("-2^2", 4),
        ("2^3^2", 64),
        ("1+2*3^2", 19),
        ("round(-1.5) + 10*round(2.5)", 29),
        ("ceil(-1.5) + 10*floor(-1.5)", -21),
        ("mod(x-8, 3)", 2),
        ("log(8, 2) + pow(9.0, .5) + 1e-1", 6.1),
        ("func(max, x, 2.5, 2) + min(4, x, 7)", 3.5),
        ("x=0 ? 1 : x=1 ? 2 : 3", 2),
        ("(!x=2 & true) ? 1 : 0", 1),
        ("(true | false & false) ? 1 : 0", 1),
        ("(false => false => false) ? 1 : 0", 1),
        ("(false => true <=> false) ? 1 : 0", 1),
        ("(1 < 2 = true) ? 1 : 0", 1),
        ("(1/(x-1) > 1e300) ? 1 : 0", 1),
        ("x>1 ? mod(5, x-1) : 7", 7),
        ("later + twice", 7),
    ],
)
def test_expressions_mean_what_the_manual_says(written, expected):
    text = f"formula twice = 2*x; module m x : [0..2] init 1; endmodule rewards true : {written}; endrewards"
    assert value(text + " const later = last+1; const last = 4;", "Rmax=? [ C<=1 ]") == pytest.approx(expected)


def test_a_formula_is_written_out_before_its_module_is_renamed():
    text = "formula low = x<top; const top=1; const high=3; module a x:[0..3]; [] low -> (x'=x+1); endmodule"
    model = read(text + " module b = a[x=y, top=high] endmodule")
    assert max(model.states) == (1, 3) and model.actions == ["a.1", "b.1", "deadlock-loop"]


def test_actions_with_one_label_are_told_apart_by_their_commands():
    model = read("""
        module a x:[0..2]; [go] x=0 -> (x'=1); [go] x<2 -> (x'=2); endmodule
        module b y:bool; [go] true -> (y'=!y); endmodule""")
    assert model.variables == {"x": int, "y": bool}
    assert model.actions_in((0, False)) == ["go[a.1]", "go[a.2]"] and model.actions_in((1, True)) == ["go"]


def test_an_update_is_only_wrong_where_it_happens():
    text = "module a x:[0..1]; [go] true -> (x'=x+1); [] x=1 -> x-1 : (x'=5) + 2-x : true; endmodule"
    assert len(read(text + " module b y:[0..1]; [go] y=0 -> (y'=1); endmodule").states) == 2


def test_a_state_can_be_wider_than_a_word():
    counters = "".join(f"x{at} : [-5..999990];" for at in range(6))
    moves = "".join(f"[] x{at}<-3 -> 0.5:(x{at}'=x{at}+1) + 0.5:(x{at}'=999990);" for at in range(6))
    assert value(f"module m {counters} {moves} endmodule", "Pmax=? [ F x0+x5=-6 ]") == 1 / 16
    assert value("module m n : int; [] n>-3 -> (n'=n-1); endmodule", "Tmin=? [ F n=-3 ]") == 3


def test_initial_states_can_be_given_by_a_condition():
    text = "module m x:[0..1000000]; y:[0..1000000]; [] x>0 & x<9 -> (x'=x-1); endmodule init {} endinit"
    assert value(text.format("x=3 & y=x+999990"), "Tmin=? [ F x=0 ]") == 3
    assert sorted(read(text.format("x>0 & x<=2 & y=7")).start) == [0, 0.5, 0.5]
    with pytest.raises(glie.InputError, match="2 initial states"):
        value(text.format("x<2 & y=0"), "Tmin=? [ F x=0 ]")


def test_without_a_property_it_is_an_ordinary_model():
    path = write("walk.nm", WALK)
    assert answer("solve", path, "--const", "p=1", "--horizon", 9)["start_value"] == 6
    assert answer("solve", path, "--const", "p=1", "--reward", "height", "--average")["gain"] == pytest.approx(4)
    assert answer("solve", path, "--const", "p=0", "--cost", "height", "--discount", 0.5)["start_value"] == 1
    assert 'first, "stakes"' in command("solve", path, "--const", "p=1", "--discount", 0.5).stdout
    assert "a property will do" in refusal("solve", path, "--const", "p=1")
    assert glie.solve(COURIERS, 0.9).start_value == answer("solve", COURIERS, "--discount", 0.9)["start_value"]


@pytest.mark.parametrize("name", ["smooth", "in_time", "cheapest", "slowest", 5])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_saved_policy_attains_the_value(name, suffix):
    asked = COURIERS, "--properties", PROPERTIES, "--property", name
    best = answer("solve", *asked, "-o", f"policy.{suffix}", "--report", "report.html")
    again = answer("evaluate", *asked, "--policy", f"policy.{suffix}")
    assert again["start_value"] == pytest.approx(best["start_value"], rel=1e-9)
    table = getattr(pd, f"read_{suffix}")(f"policy.{suffix}")
    assert {"fuel", "a", "a_out", "b", "b_out", "van"} < set(table) and "b_go" in set(table.action)


def test_the_other_verbs_take_it():
    asked = COURIERS, "--properties", PROPERTIES, "--property", "smooth"
    model = pickle.loads(pickle.dumps(glie.Model.from_prism(COURIERS, "smooth", properties=PROPERTIES)))
    best = glie.solve(model)
    assert best.start_value == answer("solve", *asked)["start_value"]
    assert answer("learn", *asked, "--steps", "100k")["value"] > 0.95 * best.start_value
    best.policy.save("policy.csv")
    command("simulate", *asked, "--policy", "policy.csv", "--steps", "200k", "-o", "log.csv")
    assert pd.read_csv("log.csv").groupby("episode").reward.sum().mean() == pytest.approx(best.start_value, abs=0.02)


def test_a_pickle_keeps_the_property():
    for formula, expected in (("Pmax=? [ F<=3 x=N ]", 0.125), ("Rmin=? [ F x=N ]", math.inf)):
        assert glie.solve(pickle.loads(pickle.dumps(read(WALK, formula, constants={"p": 0.5})))).start_value == expected


@pytest.mark.parametrize(
    "formula", ["Rmin=? [ F x=N ]", "Rmax=? [ F x=0|x=N ]", "Pmax=? [ F x=1 ]", "Tmax=? [ F true ]"]
)
def test_infinite_and_empty_results_can_be_shown_and_saved(formula):
    asked = write("walk.prism", WALK), "--const", "p=0.5", "--property", formula
    files = "-o", "policy.csv", "--values", "v.csv", "--q", "q.csv", "--outlook", "o.csv", "--report", "report.html"
    shown = command("solve", *asked, *files).stdout
    assert formula in shown and "nan" not in shown.lower()
    assert ("is infinite" in shown) == formula.startswith("R")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("// Zoë\n" + text).encode("latin-1"),
        lambda text: text.replace("    ", "\u00a0\t").encode(),
    ],
)
def test_files_are_read_however_they_were_saved(saved):
    model, properties = write("model.txt", saved(COURIERS.read_text())), write("asked", saved(PROPERTIES.read_text()))
    expected = glie.solve(glie.Model.from_prism(COURIERS, "cheapest", properties=PROPERTIES)).start_value
    assert answer("solve", model, "--properties", properties, "--property", "cheapest")["start_value"] == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mdp", "dtmc", "line 2, column 1: models of the type dtmc are not supported"),
        ("init 1;", "init 1", r"line 7, column 5: expected ';', but found '\['"),
        ("init 1", "init 7", "line 6, column 21: x begins at 7, but it must be"),
        ("x>0 &", "y>0 &", "line 7, column 11: there is no variable, constant or formula 'y'"),
        ("x>0 &", "x &", "line 7, column 11: this is an int, but it must be true or false"),
        ("x+1", "x/2", "line 7, column 32: this is a double, but it must be an int"),
        ("x<N", "x<=N", r"line 7, column 5: the next x is 5, but .* That is in state \(x=4\)"),
        ("1-p", "p/2", "line 7, column 5: the probabilities sum to 0.75"),
        ("p : (x'=x+1) + 1-p", "2 : (x'=x+1) + -1", "line 7, column 5: -1 cannot be a probability"),
        ("x'=x-1", "x’=x-1", "line 7, column 47: expected ''', but found '’'"),
        ("x=1 ->", "mod(2, x)=0 ->", r"line 8, column 12: the divisor of mod is 0.*\(x=0\)"),
        ("N = 4", "N = N+1", "line 4, column 15: N is defined in terms of itself"),
        ("N = 4", "N = x", "line 4, column 15: this must be a constant"),
        ("N = 4", "N", "line 6, column 13: the constant N has no value; give --const N="),
        ("double p", "double p = 1", "line 3, column 18: p has its value here"),
        ("double p", "double q", "there is no open constant 'p'"),
        ("[bet] true", "[bat] true", "line 10, column 19: there is no action 'bat'"),
        ("true : 2", "true : 1/(x-1)", "line 10, column 31: the reward is inf"),
        ("endmodule", "endmodule module b [] true -> (x'=0); endmodule", "b cannot change x, which belongs to walk"),
        ("endmodule", "endmodule module b = walk[bet=bid] endmodule", "b must rename the variable x"),
        ("endmodule", "endmodule system walk endsystem", "system ... endsystem is not supported"),
        ("endmodule", "", "line 10, column 1: expected a variable, a command or 'endmodule'"),
    ],
)
def test_a_wrong_model_is_refused_with_its_place(old, new, message):
    with pytest.raises(glie.InputError, match=message):
        read(WALK.replace(old, new, 1), constants={"p": 0.5})


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("P>=1 [ F x=0 ]", "threshold P>= is not supported; ask for Pmin"),
        ("P=? [ F x=0 ]", "ask for Pmax"),
        ("Pmax=? [ G x>0 ]", "column 10: the operator G is not"),
        ("Pmax=? [ x>0 W x=4 ]", "the operator W is not"),
        ("Pmax=? [ F Pmin=? [ F x=0 ] ]", "the operator Pmin is not"),
        ("Rmax=? [ S ]", "the operator S is not"),
        ("Rmax=? [ C ]", "the operator C is not"),
        ("S=? [ x=0 ]", "the operator S is not"),
        ("multi(Pmax=? [ F x=0 ], P>=0 [ F x=4 ])", "the operator multi is not"),
        ('Pmax=? [ F{"stakes"}<=3 x=0 ]', "a bound on rewards is not"),
        ("Pmax=? [ F x=0 ] + 1", "arithmetic and logic on the values"),
        ('Pmax=? [ F "gaol" ]', "there is no label 'gaol'"),
        ('R{"stake"}max=? [ F x=0 ]', "did you mean 'stakes'"),
        ("Pmax=? [ F<0 x=0 ]", "comes to -1 steps"),
        ("ruin", "give its file with --properties"),
    ],
)
def test_other_properties_are_refused_by_name_and_only_when_they_are_asked_for(formula, message):
    with pytest.raises(glie.InputError, match=message):
        read(WALK, formula, constants={"p": 0.5})
    properties = write("walk.props", f'const k;\n"other": {formula}\n"wanted":\n Pmax=?\n [ F<=k\n x=N ];\n$ ~ "')
    assert glie.solve(read(WALK, "wanted", properties=properties, constants={"p": 0.5, "k": 3})).start_value == 0.125


def test_input_past_the_limits_is_refused_quickly_and_the_rest_is_read():
    def paying(amount, before=""):
        return f"{before} module m x:[0..1] init 1; endmodule rewards true : {amount}; endrewards"

    def chained(count, link):
        return "formula f0 = x;" + "".join(f"formula f{at + 1} = {link.format(f'f{at}')};" for at in range(count))

    began, formula = time.perf_counter(), "Rmax=? [ C<=1 ]"
    assert value(paying("(0+" * 999 + "x" + ")" * 999), formula) == 1
    assert value(paying("+".join(["x"] * 100_000)), formula) == 100_000
    assert value(paying("".join(f"x={at + 2} ? 0 : " for at in range(20_000)) + "3"), formula) == 3
    assert value(paying("f200", chained(200, "{0}+{0}").replace("= x;", "= x/pow(2.0, 200);")), formula) == 1
    for text in (
        paying("(" * 100_000),
        paying("-" * 100_000 + "x"),
        paying("f5000", chained(5000, "{0}+1")),
        paying("f99", chained(99, "mod({0}, x)+{0}")),
        "".join(f"module m{at} endmodule " for at in range(2000)),
        "module m " + "".join(f"x{at}:int;" for at in range(9)) + " endmodule",
        "// " + "-" * 20_000_000,
    ):
        with pytest.raises(glie.InputError, match="limit"):
            read(text)
    assert time.perf_counter() - began < 60


def test_the_model_does_not_depend_on_the_threads():
    text = "module a x:[0..60]; [go] x<60 -> .5:(x'=x+1) + .5:true; [go] x>0 -> (x'=x-1); [] x>1 -> (x'=x-2); endmodule"
    text += " module b = a[x=y] endmodule module c = a[x=z, go=own] endmodule"
    one, two = (read(text, "Tmin=? [ F x+y+z=180 ]", threads=threads) for threads in (1, 2))
    assert pickle.dumps(one) == pickle.dumps(two) and one.index((60, 60, 60)) > 200_000


def test_the_benchmark_set(shared):
    folder = shared / "prism"
    rows = [row for row in csv.DictReader((folder / "answers.csv").open()) if int(row["states"]) < 500_000]
    for row in rows:
        constants = dict(item.split("=") for item in row["constants"].split(",") if item)
        model = glie.Model.from_prism(
            folder / row["model"], row["property"], properties=folder / row["properties"], constants=constants
        )
        solution, truth = glie.solve(model), float(row["answer"])
        assert abs(solution.start_value - truth) <= solution.start_error_bound + np.spacing(truth), row
        assert solution.start_error_bound <= 1e-6 * truth, row
    assert len(rows) > 50


def test_a_policy_serves_another_property_and_a_start_goes_by_its_names():
    asked = write("walk.prism", WALK), "--const", "p=0.5", "--property"
    command("solve", *asked, "Pmax=? [ (F x=N) ]", "-o", "policy.csv")
    assert answer("evaluate", *asked, "Pmax=? [ F x=2 ]", "--policy", "policy.csv")["start_value"] == 0.5
    assert answer("solve", *asked, "Pmax=? [ F x=N ]", "--start", "x=3")["start_value"] == pytest.approx(0.75)
    assert "no episode reaches it" in refusal("solve", *asked, "Pmax=? [ F x=2 ]", "--start", "x=3")
    assert "nothing to learn" in refusal("learn", *asked, "Rmin=? [ F x=N ]")
    for saved in ("policy.csv", "policy.parquet"):
        command("solve", *asked, "Pmax=? [ F x=1 ]", "-o", saved)
        assert answer("evaluate", *asked, "Pmax=? [ F x=1 ]", "--policy", saved)["start_value"] == 1


def test_endless_episodes_have_no_bound_but_still_a_possible_value():
    """The chain of Haddad and Monmege (2014), on which iteration barely moves."""
    text = """module m x : [0..200] init 100;
        [] x=100 -> 0.7 : (x'=99) + 0.3 : (x'=101);
        [] x>0 & x<100 -> 0.5 : (x'=x-1) + 0.5 : (x'=100);
        [] x>100 & x<200 -> 0.5 : (x'=x+1) + 0.5 : (x'=100);
    endmodule"""
    with pytest.warns(glie.StoppedShortWarning):
        assert value(text, "Pmax=? [ F x=0 ]") == pytest.approx(0.7)
