"""`fit`: how good its policies are, how true its intervals, and how fast it reads."""

import importlib.util
import os
import subprocess
import tempfile
from pathlib import Path

import duckdb
import glie
import numpy as np
import pandas as pd
import peers
import polars as pl
from models import garnet
from timing import best_time, heading, row

LOGS = 100


def sepsis():
    """ICU-Sepsis (Choudhary, Gupta and Thomas 2024), and its clinicians' policy."""
    data = np.load(Path(importlib.util.find_spec("icu_sepsis").origin).parent / "envs" / "assets" / "dynamics.npz")
    model = glie.Model.from_arrays(data["tx_mat"], data["r_mat"], order="sas", terminal=[713, 714, 715])
    return model.replace(start=data["d_0"]), data["expert_policy"]


def with_epsilon(model, epsilon):
    share = epsilon / len(model.actions)
    return model, {
        state: {action: share + (1 - epsilon) * (action == best) for action in model.actions}
        for state, best in glie.solve(model, 0.99).policy.items()
    }


def indifferent(states):
    """A model in which the actions make no difference."""
    rng = np.random.default_rng(0)
    chain, reward = rng.dirichlet(np.full(states, 4 / states), states), rng.normal(size=(states, states))
    return glie.Model.from_arrays([chain] * 4, [reward] * 4).replace(episode_limit=50), {}


def quality():
    columns = (
        "rows",
        "logging policy",
        "median true value",
        "worse than logging",
        "interval holds",
        "median width",
        "claims better",
    )
    heading(f"Policies from {LOGS} logs each", "log", *columns)
    cases = [
        ("ICU-Sepsis", sepsis(), 1, (10_000, 100_000, 1_000_000)),
        ("FrozenLake 8x8", with_epsilon(glie.problem("frozen-lake-8x8"), 0.3), 0.99, (10_000,)),
        ("Rainy Taxi", with_epsilon(glie.problem("taxi", rainy=True), 0.3), 0.99, (10_000, 100_000)),
        ("No difference, 5 states", indifferent(5), 0.95, (2000,)),
        ("No difference, 100 states", indifferent(100), 0.95, (50_000,)),
    ]
    for name, (model, behaviour), discount, sizes in cases:
        logging = glie.evaluate(model, behaviour, discount)
        for rows in sizes:
            fits = [
                glie.fit(glie.simulate(model, logging.policy, steps=rows, seed=seed), discount) for seed in range(LOGS)
            ]
            truths = np.array([glie.evaluate(model, fit.policy, discount).start_value for fit in fits])
            low, high = np.array([fit.interval for fit in fits]).T
            shares = [
                truths < logging.start_value - 1e-5,
                (low <= truths) & (truths <= high),
                [fit.verdict == "better" for fit in fits],
            ]
            worse, holds, better = (f"{np.mean(share):.0%}" for share in shares)
            row(
                name,
                f"{rows:,}",
                f"{logging.start_value:.4g}",
                f"{np.median(truths):.4g}",
                worse,
                holds,
                np.median(high - low),
                better,
            )


def named(table):
    """The table with text for labels."""
    frame = table.to_polars()
    return frame.with_columns(
        pl.format("state-{}", "state").alias("state"),
        pl.format("act-{}", "action").alias("action"),
        pl.format("state-{}", "next_state").alias("next_state"),
    )


def speed(folder):
    heading("Reading 10M rows with text labels", "work", "glie, s", "peer, s", "which", "ratio")
    model = peers.to_glie(garnet(5000, actions=4, successors=5))
    log = named(glie.simulate(model, steps=10_000_000)).select(
        "state", "action", pl.col("reward").round(3), "next_state"
    )
    for suffix, save, scan in ((".csv", log.write_csv, pl.scan_csv), (".parquet", log.write_parquet, pl.scan_parquet)):
        path = folder / f"log{suffix}"
        save(path)
        own, fit = best_time(lambda path=path: glie.fit(path, 0.95), seconds=2)
        counts = {
            "Polars": lambda path=path, scan=scan: (
                scan(path)
                .group_by("state", "action", "next_state")
                .agg(pl.len(), pl.sum("reward"))
                .collect(engine="streaming")
            ),
            "DuckDB": lambda path=path: duckdb.sql(
                f"select state, action, next_state, count(*), sum(reward) from '{path}' group by all"
            ).pl(),
        }
        (peer, counted), which = min(
            ((best_time(count, seconds=2), which) for which, count in counts.items()), key=lambda timed: timed[0][0]
        )
        assert len(counted) == len(fit.model.table) and fit.rows == 10_000_000
        row(f"all of fit from {suffix}, against only counting", own, peer, which, peer / own)

    path = folder / "model.csv"
    named(peers.to_glie(garnet(125_000)).table).write_csv(path)
    own, built = best_time(lambda: glie.Model.from_table(path), seconds=2)
    peer, frame = best_time(lambda: pd.read_csv(path), seconds=2)
    assert len(built.table) == len(frame)
    row("a model from .csv, against only reading", own, peer, "pandas", peer / own)


def memory(folder):
    """Ten copies of the log are piped in, so that the disk need not hold them."""
    heading("Memory of fit", "rows", "distinct transitions", "peak, MB")
    copies = subprocess.Popen(["cat", *[folder / "log.csv"] * 10], stdout=subprocess.PIPE)
    # A small shell stands between, since a child's peak begins at its parent's.
    script = f"{os.environ['GLIE']} fit /dev/stdin --discount 0.95 --json >/dev/null <&0 & "
    script += "while grep VmHWM /proc/$!/status; do sleep 0.01; done; wait $!"
    peaks = subprocess.run(
        ["bash", "-c", script], stdin=copies.stdout, capture_output=True, text=True, check=True
    ).stdout
    row("100M", "100,000", int(peaks.split()[-2]) // 1000)


def main():
    quality()
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder))
        memory(Path(folder))


if __name__ == "__main__":
    main()
