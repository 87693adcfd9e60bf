"""A compiled step function is the model that the function itself describes."""

import enum
import functools
import math
import random
import subprocess
import sys

import glie
import numpy as np
import pytest
from scipy import special
from stepping import assert_same_rows, defined, rows_of

XY = {"x": range(4), "y": range(-1, 3)}


def is_compiled(model):
    return repr(model).endswith("compiled>")


class RandomFunction:
    """The source of a step over x and y, with branches, loops, lists, helpers and draws."""

    def __init__(self, seed):
        self.random, self.draws = random.Random(seed), 3

    def whole(self, depth=2):
        pick, a, b = self.random.choice, *(functools.partial(self.whole, depth - 1),) * 2
        if depth <= 0:
            return pick(["s.x", "s.y", "s[-1]", "a", "u", "v", "w[0]", "w[2]", "1", "2", "-3"])
        return pick(
            [
                lambda: f"({a()} {pick('+-*&|^')} {b()})",
                lambda: f"({a()} {pick(['//', '%'])} {pick(['3', '-2', f'(abs({b()}) + 1)', f'(-1 - abs({b()}))'])})",
                lambda: f"{pick(['min', 'max'])}({a()}, {b()})",
                lambda: f"({a()} if {self.test(depth - 1)} else {b()})",
                lambda: f"{pick(['round', 'int', 'math.floor', 'math.ceil'])}({a()} / {pick([2, 4, -3])})",
                lambda: f"{pick(['w', 'TABLE', '(4, 0, 7)', 'GRID[a]'])}[{a()} % 3 - {pick('012')}]",
                lambda: f"int(GRID[{a()} % 2, {b()} % 3])",
                lambda: f"({a()} {pick(['and', 'or'])} {b()})",
                lambda: f"sum(z * k for k, z in enumerate(w) if z {pick('<>')} {a()})",
                lambda: f"helper({a()}, by={b()})",
                lambda: f"int({self.test(depth - 1)})",
            ]
        )()

    def test(self, depth=2):
        pick, a = self.random.choice, functools.partial(self.whole, depth)
        compared = f"{a()} {pick(['<', '<=', '==', '!=', '>', '>='])} {a()}"
        return pick(
            [compared, compared, f"not {a()}", f"0 <= {a()} < {a()}", f"{a()} in (0, 2)", f"any(z > {a()} for z in s)"]
        )

    def draw(self):
        self.draws -= 1
        small = f"abs({self.whole(1)}) % 3"
        draws = [f"rng.integers(-1, 1 + {small})", f"rng.binomial({small}, 0.3)", "rng.choice([5, 1, 2], p=CHANCES[a])"]
        return self.random.choice([*draws, f"int(rng.random() < (1 + {small}) / 8)", "int(rng.random() * 4)"])

    def result(self):
        ends = self.random.choice(["", "", ", True", f", {self.test(1)}"])
        return f"return ({self.whole()} % 4, min(max({self.whole()}, -1), 2)), {self.whole()} / 4 + u - 2 * v{ends}"

    def block(self, depth, loops=False):
        lines, pick = [], self.random.choice
        for _ in range(self.random.randint(1, 3)):
            name, kind = pick("uv"), self.random.randrange(9 if depth else 5)
            if kind == 0 and self.draws > 0 and not loops:
                lines.append(f"{name} = {self.draw()}")
            elif kind <= 1:
                lines.append(f"{name} = {self.whole()} % 7 - 2")
            elif kind <= 4:
                changes = [
                    f"w[{self.whole(1)} % 3] {pick(['=', '+='])} {self.whole(1)} % 5",
                    f"{name} -= {self.whole(1)} % 3",
                ]
                lines.append(pick([*changes, "u, v = v, u", "u, *w = *w, v", f"w.append({name}); v = w.pop(0)"]))
            else:
                inner = self.block(depth - 1, loops or kind == 8)
                inner += [pick([self.result(), "pass", "pass", *["break", "continue"] * loops])]
                head = (
                    f"for turn in range({pick(['2', f'abs({self.whole(1)}) % 3'])}):"
                    if kind == 8
                    else f"if {self.test()}:"
                )
                lines += [head, *(f"    {line}" for line in inner)]
                if kind == 7:
                    lines += ["else:", *(f"    {line}" for line in self.block(depth - 1, loops))]
        return lines

    def source(self):
        body = ["u, v, w = 0, 1, [s.x, a, 2]", f"v = {self.draw()}", *self.block(2), *self.block(2), self.result()]
        helper = "def helper(z, by=1):\n    if z > by:\n        return z - by\n    return by % 2\n"
        return helper + "def step(s, a, rng):\n" + "".join(f"    {line}\n" for line in body)


@pytest.mark.parametrize("seed", range(120))
def test_a_random_function_compiles_to_its_own_model(seed):
    source = RandomFunction(seed).source()
    captured = {
        "TABLE": [3, -1, 2],
        "GRID": np.array([[1, 0, 5], [2, 2, -4]]),
        "CHANCES": np.array([[0.2, 0.8, 0], [0.5, 0.25, 0.25]]),
    }
    step = defined(source, **captured)["step"]
    model = glie.Model.from_step(step, XY, range(2))
    assert is_compiled(model), source + model._stepped.replayed[1]
    assert_same_rows(model, rows_of(step, XY, range(2)))


class Mode(enum.Enum):
    ON = 1
    OFF = 2


class Rates:
    means = (0.5, 1.5)

    def __call__(self, a):
        return self.means[a]


CAPTURED = {
    "TABLE": np.arange(24.0).reshape(4, 2, 3),
    "NESTED": [[1, 2], [3, 0]],
    "COST": {0: 1.5, 1: 2.5},
    "rates": Rates(),
}
BODIES = [
    "d = rng.poisson(rates(a)); return (min(s.x + d, 3), s.y), d * d",
    "return (min(rng.geometric(0.6), 3), min(rng.negative_binomial(s.x + 1, 0.8), 2)), 0",
    "n = rng.multinomial(s.x, [0.2, 0.5, 0.3]); return (n[0] + n[2], s.y), n[1] + n.max()",
    "u = rng.random(); return (0 if u < 0.25 else 1 if u < 0.25 + s.x / 8 else 2, s.y), 1 - u > 0.5",
    "u = rng.random()\nfor i, p in enumerate([0.125, 0.5, 0.375]):\n    u -= p\n    if u < 0:\n       "
    " break\nreturn (i, s.y), i",
    "return (np.searchsorted([0.25, 0.75], rng.random()), s.y), 0",
    "return (sum(rng.random() < 0.25 for _ in range(s.x)), s.y), 0",
    "return s._replace(x=3 - s.x), TABLE[s.x, a, s.y] + TABLE[s.x][a].sum() + NESTED[a][s.x % 2] + COST[a]",
    "return s, TABLE[:, a, s.y] @ np.array([s.x, 1, 2, a]) + max(TABLE[s.x, 1])",
    "return s, math.exp(s.x / 3) + math.log(s.x + 1, 2) + np.sqrt(s.x) + s.x**1.5 + 2.0**s.y"
    " + math.sin(s.y) + (-2) ** a",
    "return s, math.comb(4, s.x) + math.erf(s.y / 2) + special.gammaln(s.x + 1) + round(s.x / 7, 1)"
    " + np.clip(s.y, 0, 1)",
    "return s, (s.y - 0.5) // 0.3 + (s.y - 0.5) % 0.7 + sum(divmod(-7, s.x + 1)) + (s.x << a) + (s.y >> 1) + ~s.x",
    "return s, np.interp(s.x + s.y / 3, [0, 1, 3], [5, 2, 4]) + np.sign(s.y) + np.where(a, s.x, 9)"
    " + np.maximum(s.y, 0)",
    "z = np.array(s); z[a] += 1; z = np.minimum(z, 2); return z, z.sum() + np.argmax(z) + (z > 0).sum()",
    "z = [*s, a]; z[1:] = z[:0:-1]; return s, sorted(z)[1] + z.index(a) + z.count(0) + len(z) + sum(z[: s.x])",
    "f = lambda z, by=2: z * by + a\ndef g(z):\n    return f(z) - f(z, by=s.y)\nreturn s, g(s.x) + sum(map(g, s))",
    "total = 0\ndef add(z):\n    nonlocal total\n    total += z\nadd(s.x)\nif a:\n    add(5)\nreturn s, total",
    "n, turns = s.x, 0\nwhile n > 0:\n    n = max(n - 2, 0) if turns < 5 else 0\n    turns += 1\nreturn s, turns",
    "return s, min(range(3), key=lambda z: abs(z - s.y)) + next((z for z in s if z > 1), 7) + all(z for z in s)",
    "z = list(s)\nif s.x < 2:\n    z[s.x], a = 0, 4\nreturn tuple(z), a + len(list(zip(z, reversed(z))))",
    "z = np.array(s); z[z > 1] = 1; z[:1] = z[1:]; return s, z.sum() + TABLE[0, 0][: s.x].sum()",
    "n, k = s.x, 0\nwhile n > 0 and k < 3:\n    n -= a\n    k += 1\nreturn s, k",
    "match s.x:\n    case 0 | 1 if a:\n        r = 5\n    case 2:\n        r = 7\n"
    "    case _:\n        r = s.y\nreturn s, r",
    "z = [0]\nif a:\n    z.append(s.x)\nelse:\n    z += [s.y]\nreturn s, z[1] + ((s.x, s.y) == (1, 1))",
    "if s.x == 0:\n    return None, 5, True\nreturn [s.x - 1, s.y], 6 / s.x, s.y == a",
    "name = 'low' if s.x < 2 else 'high'\nreturn s, len(name) + (name == 'low') + {'low': 1, 'high': 9}[name]",
    "move = [(0, 1), (1, 0)][a] if s.y else rng.choice([(1, 1), (0, 0)]); return move, 0",
]


@pytest.mark.parametrize("body", BODIES)
def test_plain_python_is_compiled(body):
    source = "def step(s, a, rng):\n" + "".join(f"    {line}\n" for line in body.splitlines())
    step = defined(source, special=special, **CAPTURED)["step"]
    model = glie.Model.from_step(step, XY, range(2))
    assert is_compiled(model), model._stepped.replayed[1]
    assert_same_rows(model, rows_of(step, XY, range(2)))


@pytest.mark.parametrize("body", BODIES[:5] + BODIES[6:7] + BODIES[-3:])
def test_a_function_that_cannot_be_compiled_is_replayed_and_its_line_is_named(body):
    lines = ["try:", "    pass", "finally:", "    pass", *body.splitlines()]
    step = defined("def step(s, a, rng):\n" + "".join(f"    {line}\n" for line in lines), **CAPTURED)["step"]
    model = glie.Model.from_step(step, XY, range(2))
    assert "line 2, `try:`" in " ".join(repr(glie.solve(model, 0.9)).split())
    assert_same_rows(model, rows_of(step, XY, range(2)))


def test_labels_of_any_kind():
    variables, actions = (
        {"mode": list(Mode), "town": ["Ely", "Bath"], "size": [1, 5, 20], "open": [False, True]},
        ["go", ("stay", 2)],
    )

    def step(s, a, rng):
        town = rng.choice(["Ely", "Bath"], p=[0.25, 0.75]) if a == "go" else s.town
        mode = Mode.OFF if s.mode is Mode.ON and s.town.startswith("E") else Mode.ON
        return (mode, town, 5 if s.size != 5 else 20, not s.open), s.mode.value * s.size + len(a)

    model = glie.Model.from_step(step, variables, actions, allowed=lambda s, a: s.open or a == "go")
    assert is_compiled(model) and model.states[1] == (Mode.ON, "Ely", 1, True)
    assert_same_rows(model, rows_of(step, variables, actions, lambda s, a: s.open or a == "go"))


def test_two_lambdas_on_one_line_and_a_command():
    steps = [lambda s, a, rng: (s, s.x - a), lambda s, a, rng: (s, a - s.x)]
    values = [glie.solve(glie.Model.from_step(step, {"x": range(3)}, [1]), 0).values.tolist() for step in steps]
    assert values == [[-1, 0, 1], [1, 0, -1]]
    command = (
        "import glie\ndef f(s, a, rng): return s, max(s.x, a)\nprint(glie.Model.from_step(f, {'x': range(3)}, [1]))"
    )
    assert "compiled" in subprocess.check_output([sys.executable, "-c", command], text=True)


def test_a_program_that_differs_from_its_function_is_not_used():
    large = np.array([2**30, 1], dtype=np.int32)

    def wraps(s, a, rng):
        # NumPy's small integers wrap round.
        return s, (large[s.x] * large * 4)[1]

    model = glie.Model.from_step(wraps, {"x": range(2)}, range(2))
    assert not is_compiled(model) and glie.solve(model, 0).values.tolist() == [0, 4]


@pytest.mark.parametrize(
    "body",
    [
        "q = np.array([s.x, 0]); y = q[:1]\nif s.x == 777:\n    q[0] = 0\nreturn s, y.sum()",
        "q = np.array([s.x, 0]); y = np.asarray(q)\nif s.x == 777:\n    y[0] = 0\nreturn s, q.sum()",
        "b = np.array([s.x == 777, s.x == 777]); return s, float(b[0] + b[1]) + (b + b).sum()",
        "return s, float((TABLE[s.x] == 777) + (TABLE[s.x] == 777)) + (s.x == 777) + (s.x == 777)",
        "g = (x for x in [s.x, 1]); t = sum(g); return s, sum(g) if s.x == 777 else t",
        "g = zip(s, s); t = len(list(g)); return s, len(list(g)) if s.x == 777 else t",
    ],
)
def test_what_the_sample_misses_is_still_as_in_python(body):
    source = "def step(s, a, rng):\n" + "".join(f"    {line}\n" for line in body.splitlines())
    step = defined(source, TABLE=np.arange(5000))["step"]
    model = glie.Model.from_step(step, {"x": range(5000)}, [0])
    assert glie.solve(model, 0).values[777] == step(model._stepped.space.type(777), 0, None)[1]


def test_changing_a_list_through_another_name_is_seen():
    def step(s, a, rng):
        first, second = [0], [0]
        (first if s.x == 777 else second)[0] = 1
        return s, first[0]

    assert glie.solve(glie.Model.from_step(step, {"x": range(1000)}, [0]), 0).values.nonzero()[0].tolist() == [777]


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("1 // (s.x - 777)", "division by zero"),
        ("math.log(abs(s.x - 777))", "logarithm"),
        ("(abs(s.x - 777) - 1) ** 0.5", "fractional power"),
        ("[1, 2][2 * (s.x == 777)]", "out of range"),
        ("math.nan if s.x == 777 else 0", "reward is NaN"),
        ("-math.inf if s.x == 777 else 0", "reward is -inf"),
        ("rng.poisson(abs(s.x - 777) - 1)", "cannot be the mean"),
        ("rng.choice(2, p=[0.5, 0.5 + (s.x == 777)])", "sum to 2"),
    ],
)
def test_what_fails_in_one_state_is_an_error_that_names_it(reward, message):
    step = defined(f"def step(s, a, rng):\n    return s, {reward}")["step"]
    for run in (lambda model: glie.solve(model, 0.5), lambda model: glie.simulate(model, start=(777,))):
        with pytest.raises(glie.InputError, match=f"{message}.*x=777"):
            run(glie.Model.from_step(step, {"x": range(1000)}, [0]))
    avoided = glie.Model.from_step(step, {"x": range(770, 780)}, [0], allowed=lambda s, a: s.x != 777)
    assert math.isfinite(glie.solve(avoided, 0.5).start_value)


def test_whole_numbers_are_exact_or_an_error():
    def step(s, a, rng):
        return s, ((s.x == 54_321) * 3**30 * 3**30 + 1) % 3

    with pytest.raises(glie.InputError, match=r"2\*\*52.*x=54321"):
        glie.solve(glie.Model.from_step(step, {"x": range(100_000)}, [0]), 0)
    # Where the check meets it, the function is replayed.
    assert glie.solve(glie.Model.from_step(step, {"x": [54_321, 0]}, [0]), 0).values.tolist() == [1, 1]


@pytest.mark.parametrize("copies", [1, 300])
def test_a_value_out_of_range_gives_the_variable_the_state_the_action_and_the_draws(copies):
    def step(s, a, rng):
        return (min(s.stock + rng.poisson(1), 20 + (s.stock == 2 and a == "buy")), s.copy), 0

    wanted = r"next stock is 21.*0 to 20.*\(stock=2, copy=0\), with action buy, after rng.poisson on line \d+ gave 19"
    with pytest.raises(glie.InputError, match=wanted):
        glie.solve(
            glie.Model.from_step(step, {"stock": range(21), "copy": range(copies)}, ["wait", "buy", "a", "b", "c"]), 0.9
        )


def test_chance_from_anywhere_else_is_refused():
    own, calls = np.random.default_rng(0), []

    def rare():
        return random.random() < 1e-9

    steps = [
        lambda s, a, rng: (s, np.random.poisson(3)),
        lambda s, a, rng: (s, own.random() < 1e-9),
        lambda s, a, rng: (s, rare()),
        lambda s, a, rng: (s, calls.append(1) or len(calls)),
    ]
    for step in steps:
        with pytest.raises(glie.InputError, match="rng"):
            glie.Model.from_step(step, {"x": range(2)}, [0])
