"""Studies, here and on a cluster."""

import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import glie
import gymnasium
import numpy as np
import pytest
from conftest import COMMAND, SAMPLES, answer
from distributed import Client, LocalCluster

AGENTS = {"auto": {}, "q": {"agent": "q-learning", "alpha": [0.05, 0.5]}}


def trials(study):
    return study.trials.to_pandas().drop(columns="seconds")


@pytest.mark.parametrize(
    "problem",
    ["frozen-lake-4x4", "forest:states=30000", lambda: gymnasium.make("FrozenLake-v1")],
    ids=["small", "large", "live"],
)
def test_a_trial_equals_learn_whatever_runs_it(problem):
    settings = {"discount": 0.9, "steps": 1500}
    study = glie.compare(problem, agents=AGENTS, seeds=8, **settings)
    with ThreadPoolExecutor(3) as executor:
        for options in ({"threads": 1}, {"executor": executor}):
            assert trials(glie.compare(problem, agents=AGENTS, seeds=8, **settings, **options)).equals(trials(study))
    trial = trials(study).query("setting == 'alpha=0.5' and seed == 2").iloc[0]
    run = glie.learn(problem() if callable(problem) else problem, agent="q-learning", alpha=0.5, seed=2, **settings)
    assert (trial["value"], trial["regret"]) == (run.value, run.regret)


def test_the_best_setting_is_confirmed_on_fresh_seeds():
    study = glie.compare(
        "frozen-lake-4x4",
        agents={"q": {"agent": "q-learning", "epsilon": [0.0, 0.5], "alpha": [0.001, 0.1]}},
        steps=30_000,
        seeds=6,
    )
    table = trials(study)
    searched, confirmed = table[~table["confirmation"]], table[table["confirmation"]]
    assert len(searched) == 24 and list(confirmed["seed"]) == list(range(6, 12))
    assert set(confirmed["setting"]) == {searched.groupby("setting")["value"].mean().idxmax()}
    final = study.standings.to_pandas().query("final").iloc[0]
    assert final["value_low"] < final["value"] == pytest.approx(confirmed["value"].mean())


def test_agents_are_told_apart_only_when_they_differ():
    agents = {"one": {"agent": "sarsa"}, "twin": {"agent": "sarsa", "alpha": "harmonic:31"}, "auto": {}}
    study = glie.compare("frozen-lake-4x4", agents=agents, steps=3000)
    clear = {
        frozenset(pair): is_clear
        for *pair, is_clear in study.comparisons.to_pandas()[["ahead", "behind", "clear"]].to_numpy()
    }
    assert study.best == "auto" and clear[frozenset(["auto", "one"])] and not clear[frozenset(["one", "twin"])]
    assert "Cannot be told apart" in repr(study)


def test_flags_a_file_and_python_describe_the_same_study():
    from_file = answer("compare", SAMPLES / "study.toml")["trials"]
    from_flags = answer(
        "compare", "river-swim", "--steps", 200, "--seeds", 3, "--agent", "auto", "--agent", "q-learning:alpha=0.1,0.5"
    )["trials"]
    from_python = glie.compare(
        "river-swim", steps=200, seeds=3, agents={"auto": {}, "q": {"agent": "q-learning", "alpha": [0.1, 0.5]}}
    )
    assert (
        [trial["regret"] for trial in from_file]
        == [trial["regret"] for trial in from_flags]
        == list(from_python.trials["regret"])
    )


def test_finished_trials_survive_a_kill_and_stale_ones_are_not_reused():
    arguments = ["compare", "taxi", "--agent", "sarsa", "--seeds", "24", "--steps", "2M", "-o", "study"]
    process, store = subprocess.Popen([*COMMAND, *arguments]), Path("study/trials.glie")
    while not store.exists() or store.stat().st_size == 0:
        time.sleep(0.01)
    process.kill()
    process.wait()
    kept = store.read_bytes()
    store.write_bytes(kept + kept[:100])
    resumed = answer(*arguments)["trials"]
    assert store.read_bytes().startswith(kept) and store.read_bytes().count(b"GLIE") == 24 > kept.count(b"GLIE")
    assert answer(*arguments)["trials"] == resumed
    for changed in ({"problem": "taxi:rainy=true"}, {"discount": 0.9}, {"steps": 1000}):
        options = {"problem": "taxi", "agents": ["sarsa"], "seeds": 2, "steps": 2_000_000, **changed}
        assert trials(glie.compare(**options, output="study")).equals(trials(glie.compare(**options)))


def test_a_changed_environment_is_not_mistaken_for_the_old_one():
    values = []
    for slippery in (True, False, False):
        study = glie.compare(
            lambda s=slippery: gymnasium.make("FrozenLake-v1", is_slippery=s),
            agents=["auto"],
            discount=0.9,
            steps=500,
            seeds=2,
            output="study",
        )
        values.append((study.trials["value"][0], study.trials["seconds"][0]))
    assert values[0][0] < values[1][0] and values[1] == values[2]


class Fragile(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        if seed == 1:
            raise RuntimeError("unlucky")
        return self.env.reset(seed=seed)


def test_a_failed_trial_loses_no_others():
    with pytest.warns(RuntimeWarning, match="1 trial failed.*unlucky"):
        study = glie.compare(
            lambda: Fragile(gymnasium.make("Blackjack-v1")), agents=["auto"], discount=1, steps=200, seeds=4
        )
    assert list(np.isnan(study.trials["value"])) == [False, True, False, False]


def test_a_cluster_that_loses_a_worker_gives_the_same_trials_and_counts():
    options = {"problem": "taxi", "agents": AGENTS, "seeds": 8, "steps": 300_000}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        victim, killed = next(iter(client.run(os.getpid).items())), threading.Event()

        def kill_when_busy():
            deadline = time.monotonic() + 30
            while not client.processing().get(victim[0]) and time.monotonic() < deadline:
                time.sleep(0.005)
            os.kill(victim[1], signal.SIGKILL)
            killed.set()

        threading.Thread(target=kill_when_busy).start()
        study = glie.compare(**options, executor=client.get_executor())
        assert killed.is_set() and trials(study).equals(trials(glie.compare(**options)))

        parts = [f"part-{seed}.parquet" for seed in range(3)]
        for seed, part in enumerate(parts):
            glie.simulate("grid-4x3", seed=seed, output=part)
        assert glie.fit(parts, 1, executor=client).to_dict() == glie.fit(parts, 1).to_dict()


def test_a_name_chooses_its_agent():
    named = glie.compare("taxi", agents={"sarsa": {}}, steps=500, seeds=2)
    assert trials(named).equals(trials(glie.compare("taxi", agents=["sarsa"], steps=500, seeds=2)))


def test_agents_that_may_never_end_are_still_ranked():
    study = glie.compare("cliff-walking", agents=["monte-carlo", "auto"], discount=1, steps=2000, seeds=10)
    assert study.best == "auto" and study.comparisons["clear"].all() and "may lose for ever" in repr(study)
    assert "nan" not in repr(study).lower()
