"""Fixed costs, the largest sizes, every verb at two sizes, and the cluster."""

import os
import re
import subprocess
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import glie
import numpy as np
import peers
import scipy.sparse as sparse
from distributed import Client, LocalCluster
from models import garnet, grid
from timing import best_time, heading, row


def memory(kind):
    return 1024 * int(re.search(rf"{kind}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def large_model():
    """10M states and 120M transitions, in a process of its own. The memory is what glie adds to the caller's arrays."""
    states, rng = 10_000_000, np.random.default_rng(0)
    starts = np.arange(0, 4 * states + 1, 4, dtype=np.int32)
    P = [
        sparse.csr_array(
            (np.full(4 * states, 0.25), rng.integers(states, size=4 * states, dtype=np.int32), starts), (states, states)
        )
        for _ in range(3)
    ]
    R, before, began = rng.random((states, 3)), memory("VmRSS"), time.perf_counter()
    model = glie.Model.from_arrays(P, R)
    built = memory("VmHWM") - before
    assert glie.solve(model, 0.95).converged
    return built / 120e6, (memory("VmHWM") - before) / 120e6, time.perf_counter() - began


def fixed_costs():
    heading("Fixed costs and large sizes", "what", "figure")
    reward, matrix, states, actions = arrays = peers.pair_form(garnet(100_000))
    by_action = [matrix[action::8] for action in range(8)], reward.reshape(-1, 8)
    for name, build, parts in (
        ("from_pairs", lambda: glie.Model.from_pairs(*arrays), [reward, matrix, states, actions]),
        ("from_arrays", lambda: glie.Model.from_arrays(*by_action), [*by_action[0], reward]),
    ):
        row(
            f"{name} on 8M transitions, in NumPy copies of its input",
            best_time(build)[0] / best_time(lambda parts=parts: [part.copy() for part in parts])[0],
        )
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        built, solved, seconds = fresh.submit(large_model).result()
    row("120M transitions: bytes each, once built", built)
    row("120M transitions: bytes each, at the peak of solving", solved)
    row("120M transitions: seconds to build and solve", seconds)

    lake = glie.problem("frozen-lake-8x8")
    native = float(
        subprocess.check_output(["cargo", "run", "--quiet", "--release", "-p", "glie", "--example", "time_solve"])
    )
    row(
        "A 64-state solve: µs more from Python than from Rust",
        1e6 * (best_time(lambda: glie.solve(lake), seconds=3)[0] - native),
    )
    row(
        "The native command on FrozenLake 8x8, ms",
        1e3 * best_time(lambda: subprocess.check_output([os.environ["GLIE"], "solve", "frozen-lake-8x8"]))[0],
    )

    walk = glie.Model.from_function(
        5000, lambda s: [0] * (0 < s < 10_000), lambda s, _: [(0.5, s - 1, 0), (0.5, s + 1, s == 9999)]
    )
    row("A fair walk of 10,000 states at discount 1, ms", 1e3 * best_time(lambda: glie.solve(walk, 1))[0])
    seconds, plan = best_time(lambda: glie.solve("sliding-puzzle:shuffles=40"))
    row(f"The 15-puzzle (10^13 states) from 40 shuffles, meeting {plan.states_met:,} states, s", seconds)


def bandwidth():
    """Rows this short are never skipped, so every sweep reads the whole model."""
    neutral = grid(2000)
    model, sweeps = peers.to_glie(neutral), 40
    times = [
        best_time(lambda n=n: glie.solve(model, 0.99, method="value-iteration", max_iterations=n), seconds=0, least=2)[
            0
        ]
        for n in (5, 5 + sweeps)
    ]
    rate = (12 * (len(neutral.next) + neutral.n_pairs) + 24 * neutral.n_states) * sweeps / (times[1] - times[0])
    blocks = [np.ones(2**26) for _ in range(os.cpu_count())]
    with ThreadPoolExecutor(len(blocks)) as threads:
        most = sum(block.nbytes for block in blocks) / best_time(lambda: list(threads.map(np.max, blocks)))[0]
    row("A sweep's rate as a share of the read bandwidth", f"{rate / most:.0%} of {most / 1e9:.0f} GB/s")


def every_verb(size, folder):
    """Pieces of work whose input is `size` times the usual."""
    mixing, walking = peers.to_glie(garnet(10_000 * size, 4, 5)), peers.to_glie(grid(round(100 * size**0.5)))
    solution, steps = glie.solve(mixing, 0.99), 100_000 * size
    log, table = glie.simulate(mixing, steps=10 * steps), mixing.table
    work = {
        "solve, discounted": lambda: glie.solve(mixing, 0.99),
        "solve, discount 1": lambda: glie.solve(walking, 1),
        "solve, horizon 100": lambda: glie.solve(mixing, horizon=100),
        "solve, average": lambda: glie.solve(mixing, average=True),
        "evaluate": lambda: glie.evaluate(mixing, solution.policy, 0.99),
        "from_function": lambda: glie.Model.from_function(
            0, lambda s: [0, 1] * (s < steps // 10), lambda s, a: [(1, s + a, -1)]
        ),
        "fit": lambda: glie.fit(log, 0.95),
        "report": lambda: solution.report(folder / "report.html"),
        "compare": lambda: glie.compare("taxi", agents=["sarsa"], steps=10_000, seeds=10 * size),
    }
    for suffix in ("csv", "parquet"):
        work[f"save a model, {suffix}"] = lambda s=suffix: table.save(folder / f"model.{s}")
        work[f"read a model, {suffix}"] = lambda s=suffix: glie.Model.from_table(folder / f"model.{s}")
        work[f"save a policy, {suffix}"] = lambda s=suffix: solution.policy.save(folder / f"policy.{s}")
        work[f"load a policy, {suffix}"] = lambda s=suffix: glie.Policy.load(folder / f"policy.{s}")
    work["glie solve on that CSV"] = lambda: subprocess.check_output(
        [os.environ["GLIE"], "solve", folder / "model.csv", "--discount", "0.99"]
    )
    agents = "auto q-learning model-based sarsa expected-sarsa double-q sarsa-lambda q-lambda monte-carlo"
    agents += " dyna-q prioritized-sweeping"
    for agent in agents.split():
        work[f"learn, {agent}"] = lambda a=agent: glie.learn("frozen-lake-8x8", agent=a, steps=steps)
    return {name: best_time(call, seconds=0.3, least=2)[0] for name, call in work.items()}


def growth():
    heading("Every verb at a usual size and ten times that", "work", "usual, ms", "ten times, ms")
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (every_verb(size, Path(folder)) for size in (1, 10))
    for name in usual:
        row(name, 1e3 * usual[name], f"{1e3 * large[name]:.0f}")


def cluster():
    heading("Dask", "what", "figure")
    seconds = {}
    for workers in (1, 2):
        with (
            LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local,
            Client(local) as client,
        ):
            seconds[workers] = best_time(
                lambda: glie.compare("taxi", agents=["sarsa"], steps=10_000_000, seeds=16, executor=client), least=2
            )[0]
            tiny = best_time(
                lambda: glie.compare("cart-pole", agents=["auto"], steps=1, rollouts=1, seeds=100, executor=client)
            )[0]
    row("Two workers against one", seconds[1] / seconds[2])
    row("Overhead for each trial that is sent alone, ms", 1e3 * tiny / 100)


def main():
    with warnings.catch_warnings(action="ignore", category=glie.StoppedShortWarning):
        for part in (fixed_costs, bandwidth, growth, cluster):
            part()


if __name__ == "__main__":
    main()
