"""The speed of learning, against compiled loops and against Gymnasium alone."""

import glie
import gymnasium
import loops
import numpy as np
import peers
from models import garnet
from timing import best_time, heading, row

CONSTANT = {"agent": "q-learning", "alpha": loops.ALPHA, "epsilon": loops.EPSILON}


def numba_step(model, steps):
    """The seconds that a step of the numba loop takes, and its greedy policy."""
    arrays = (*loops.tables(model), model.episode_limit or 1000)
    loops.q_learning(*arrays, 10, 0)
    seconds, q = best_time(lambda: loops.q_learning(*arrays, steps, 0))
    return seconds / steps, q.argmax(axis=1)


def tabular():
    columns = "numba, ns a step", "glie, ns", "ratio", "default / constant schedules", "ratio per core, 16 seeds"
    heading("Q-learning, each whole call timed", "model", *columns)
    models = {name: glie.problem(name) for name in ("frozen-lake-8x8", "taxi", "cliff-walking")}
    models["garnet, 100,000 states"] = peers.to_glie(garnet(100_000, actions=4, successors=3))
    for name, model in models.items():
        steps = 20_000_000
        peer, peer_policy = numba_step(model, steps)
        own, run = best_time(lambda m=model, n=steps: glie.learn(m, discount=0.99, steps=n, **CONSTANT))
        usual, _ = best_time(lambda m=model, n=steps: glie.learn(m, discount=0.99, steps=n, agent="q-learning"))
        many, _ = best_time(
            lambda m=model, n=steps // 4: glie.compare(
                m, discount=0.99, steps=n, seeds=16, agents={"q": CONSTANT}, threads=1
            )
        )
        # Both must have learned, or the race means nothing.
        begun = run.random_value + (run.optimal_value - run.random_value) / 10
        assert min(run.value, glie.evaluate(model, peer_policy, 0.99).start_value) > begun
        row(name, 1e9 * peer, 1e9 * own / steps, peer * steps / own, usual / own, peer * 4 * steps / many)


def auto():
    heading(
        "The cost of an auto step, in steps of the numba loop on FrozenLake 8x8", "model", "100,000 steps", "1M steps"
    )
    peer, _ = numba_step(glie.problem("frozen-lake-8x8"), 20_000_000)
    names = "frozen-lake-4x4 frozen-lake-8x8 taxi cliff-walking river-swim river-swim:states=20"
    names += " deep-sea:size=20 forest:states=10 blackjack"
    models = {name: glie.problem(name) for name in names.split()}
    models["garnet, 100,000 states"] = peers.to_glie(garnet(100_000, actions=4, successors=3))
    for name, model in models.items():
        runs = [
            min(glie.learn(model, discount=0.99, steps=steps).seconds for _ in range(2)) / steps
            for steps in (100_000, 1_000_000)
        ]
        row(name, *(seconds / peer for seconds in runs))


def tiles(steps=1_000_000):
    heading("Tile-coded SARSA(λ) on CartPole", "numba, ns a step", "glie, ns", "ratio")
    loops.tiled_cart_pole(10, 0)
    peer, length = best_time(lambda: loops.tiled_cart_pole(steps, 0))
    own, run = best_time(lambda: glie.learn("cart-pole", steps=steps, agent="sarsa-lambda"))
    assert min(length, run.curve["episode_length"][-1]) > 200
    row(1e9 * peer / steps, 1e9 * own / steps, peer / own)


def live(steps=100_000):
    heading("Q-learning on a live environment", "environment", "env.step alone, µs", "glie, µs", "share of the rate")
    for name in ("FrozenLake8x8-v1", "Taxi-v4", "Blackjack-v1"):
        env = gymnasium.make(name)
        own, run = best_time(lambda env=env: glie.learn(env, discount=0.99, steps=steps, agent="q-learning"))
        # As many resets as the run had, since they cost more than steps.
        actions, resets = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist(), run.episodes

        def alone(env=env, actions=actions, resets=resets):
            env.reset(seed=0)
            for action in actions:
                if env.step(action)[2] and resets > 0:
                    resets -= bool(env.reset())

        peer, _ = best_time(alone)
        row(name, 1e6 * peer / steps, 1e6 * own / steps, peer / own)


def main():
    for part in (tabular, auto, tiles, live):
        part()


if __name__ == "__main__":
    main()
