"""Random PRISM models, against Storm in exact arithmetic."""

import math
import random
from fractions import Fraction

import glie
import pytest
from conftest import write

stormpy = pytest.importorskip("stormpy")

METHODS = ("auto", "value-iteration", "policy-iteration")
PATHS = ('F "goal"', '"safe" U "goal"', 'F<=4 "goal"', '"safe" U<=6 "goal"')
FORMULAS = [f"P{{}}=? [ {path} ]" for path in PATHS] + ['R{}=? [ F "goal" ]', 'T{}=? [ F "goal" ]', "R{}=? [ C<=5 ]"]


def random_model(seed):
    """Two modules and a copy, with shared labels, a global, deadlocks, and loops that pay nothing."""
    pick, top = random.Random(seed).choice, 2 + seed % 4

    def test(*names):
        one = lambda: f"{pick(names)}{pick(['=', '!=', '<', '>='])}{pick([0, 1, 2, top, 'near'])}"  # noqa: E731
        return pick([one(), one(), "true", f"({one()} {pick('&|')} {one()})"])

    def update(own, label):
        step = pick([f"min({own}+1, TOP)"] * 3 + [f"max({own}-1, 0)", "0", "TOP", f"mod({own}+g, TOP)", own])
        return f"({own}'={step})" + pick(["", "", " & (g'=1-g)"]) * (not label)

    def commands(own, other):
        for label in (pick(["", "", "", "a", "a", "b"]) for _ in range(pick([2, 3, 5]))):
            chances = pick([["1"], ["0.5", "0.5"], ["0.1", "0.9"], ["0.25", "0.25", "0.5"], ["g*0.5", "1-g*0.5"]])
            yield f"[{label}] {test(own, own, other)} -> {' + '.join(f'{p}:{update(own, label)}' for p in chances)};"
        yield f"[a] {own}=0 -> true; [b] {own}>0 -> true;" if seed % 3 == 0 else "[a] false -> true; [b] false -> true;"

    lines = "\n".join
    return f"""mdp
        const int TOP = {top};
        global g : [0..1];
        formula near = g+1;
        module first x : [0..TOP]; {lines(commands("x", "y"))} endmodule
        module second y : [0..TOP] init 1; {lines(commands("y", "x"))} endmodule
        module third = first[x=z, a=b, b=a] endmodule
        label "goal" = {pick(["x=TOP", "x+y+z>TOP+1", "x=TOP & z=TOP", "y=0 | z=2", "x>0 & g=1"])};
        label "safe" = {test("x", "y", "z")};
        rewards {test("x", "y")} & g=1 : x+0.5; [a] {test("z")} : 2; [] {test("x", "g")} : {pick([0, 1])}; endrewards
    """


def by_storm(path, formula):
    program = stormpy.parse_prism_program(path, prism_compatibility=True)
    [asked] = stormpy.parse_properties(formula, program)
    model = stormpy.build_model[stormpy.Rational](program, [asked])
    exact = str(stormpy.model_checking(model, asked).get_value(model.initial_states[0]))
    return math.inf if exact == "inf" else float(Fraction(exact))


@pytest.mark.parametrize("first", range(0, 60, 10))
def test_values_and_policies_agree_with_storm(first):
    kinds = set()
    for seed in range(first, first + 10):
        path = write("model.prism", random_model(seed))
        for formula in (formula.format(extreme) for formula in FORMULAS for extreme in ("min", "max")):
            model, truth = glie.Model.from_prism(path, formula), by_storm(path, formula)
            kinds.add("infinite" if truth == math.inf else "plain" if truth in (0, 1) else formula[0])
            for solution in [glie.solve(model, method=method) for method in METHODS]:
                for found in (solution, glie.evaluate(model, solution.policy)):
                    slack = solution.start_error_bound + found.start_error_bound + 1e-15 * min(truth, 1e9)
                    assert found.start_value == truth or abs(found.start_value - truth) <= slack, (seed, formula)
                assert solution.start_error_bound <= max(1e-6 * truth, 1e-12), (seed, formula)
    assert kinds >= {"infinite", "plain", "P", "R"}
