"""The command line's contract, and how long work behaves."""

import multiprocessing
import os
import pty
import signal
import subprocess
import threading
import time

import glie
import pytest
from conftest import COMMAND, SAMPLES, answer, command, refusal, write

SLOW_SOLVE = {"discount": 0.9999999, "method": "value-iteration"}
# A shell's background job inherits an ignored Ctrl-C, and Python then installs no handler.
signal.signal(signal.SIGINT, signal.default_int_handler)


def test_json_has_the_scalar_fields_of_the_python_result():
    command("simulate", "grid-4x3", "-o", "log.csv")
    pairs = [
        (answer("solve", "taxi", "--horizon", 5), glie.solve("taxi", horizon=5)),
        (answer("solve", "sliding-puzzle"), glie.solve("sliding-puzzle")),
        (answer("learn", "taxi", "--steps", "2k", "--seed", 3), glie.learn("taxi", steps=2000, seed=3)),
        (answer("fit", "log.csv", "--discount", 1), glie.fit("log.csv", 1)),
    ]
    for printed, result in pairs:
        for name in printed.keys() - {"seconds"}:
            own = getattr(result, name)
            assert printed[name] == (list(own) if isinstance(own, tuple) else own)


def test_a_saved_policy_evaluates_to_its_value():
    for criterion in (
        ["--discount", 0.9],
        ["--average"],
        ["--horizon", 7, "--final-values", write("final.csv", "state,value\ngood,50\n")],
    ):
        solved = answer("solve", SAMPLES / "model.csv", *criterion, "-o", "policy.csv")
        assert answer("evaluate", SAMPLES / "model.csv", "--policy", "policy.csv", *criterion)[
            "start_value"
        ] == pytest.approx(solved["start_value"])


def test_exit_statuses():
    assert "never guessed" in refusal("solve", SAMPLES / "model.csv")
    assert "did you mean 'taxi'" in refusal("solve", "taxy")
    assert "state '0' is on a loop that gains for ever" in refusal("solve", "forest", "--discount", 1).replace(
        "'1'", "'0'"
    ).replace("'2'", "'0'")
    assert "cancel" in refusal("solve", write("swing.csv", "s,a,sp,r\n0,0,1,1\n1,0,0,-1\n"), "--discount", 1)
    assert not answer("solve", "frozen-lake-8x8", "--method", "value-iteration", "--max-iterations", 2, status=3)[
        "converged"
    ]
    assert answer("solve", write("trap.csv", "s,a,sp,r\n0,0,0,-1\n"), "--discount", 1)["start_value"] == "-inf"


def test_help_and_completions_cover_every_command():
    script = command("completions", "bash").stdout
    for name in ("solve", "learn", "fit", "evaluate", "simulate", "compare"):
        assert "--threads" in command(name, "--help").stdout and name in script
    assert [problem["name"] for problem in answer("problems")["problems"]] == list(glie.problems()["name"])


def test_ctrl_c_keeps_what_was_learned_and_progress_shows_only_on_a_terminal():
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, "learn", "taxi", "--steps", "1e12", "--checkpoint", "run.glie"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
    )
    shown = b""
    while b"steps" not in shown:
        shown += os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    assert b"interrupted" in process.communicate(timeout=10)[0] and process.returncode == 130
    steps = glie.learn("taxi", steps=1, resume="run.glie").steps + 1000
    resumed = command("learn", "taxi", "--steps", steps, "--checkpoint", "run.glie", "--q", "q.csv")
    glie.learn("taxi", steps=steps).q_table.save("straight.csv")
    assert not resumed.stderr and subprocess.run(["cmp", "q.csv", "straight.csv"]).returncode == 0


@pytest.mark.parametrize(
    "work",
    [
        lambda: glie.solve("river-swim:states=20000", **SLOW_SOLVE),
        lambda: glie.learn("taxi", steps=10**12),
        lambda: glie.learn("cart-pole", steps=10**12),
        lambda: glie.compare("taxi", agents=["sarsa"], steps=10**12),
    ],
)
def test_ctrl_c_answers_and_leaves_the_work_so_far(work):
    # The timer is a Python thread, so it only fires if the interpreter is released.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    before, began = glie.partial_result(), time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert time.monotonic() - began < 10 and glie.partial_result() is not before
    assert "interrupted" in repr(glie.partial_result())


def solve_large():
    return glie.solve("forest:states=200000").start_value


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_has_its_own_threads():
    expected = solve_large()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(solve_large).get(30) == expected


def test_everything_public_has_a_docstring():
    for name in set(glie.__all__) - {"__version__"}:
        item = getattr(glie, name)
        members = (
            [member for member in vars(item) if member[0] != "_"]
            if isinstance(item, type) and name != "Outlook"
            else []
        )
        assert item.__doc__ and all(getattr(item, member).__doc__ for member in members), name
