"""Small models to learn."""

import glie
import numpy as np

# Each task's mark, and the steps within which 90% of seeds should reach it.
TASKS = {
    "frozen-lake-4x4": (0.95, 8000),
    "frozen-lake-8x8": (0.95, 60_000),
    "taxi": (0.99, 7000),
    "cliff-walking": (0.99, 500),
    "river-swim": (0.95, 200),
    "river-swim:states=20": (0.95, 1000),
    "deep-sea:size=20": (0.95, 3000),
    "forest:states=10": (0.95, 500),
    "blackjack": (0.95, 32_000),
}
# Each of these has the budget of the task above that it is most like.
FURTHER = {
    "another 8x8 lake": (0.95, 60_000),
    "grid-4x3": (0.95, 8000),
    "windy-grid": (0.99, 1000),
    "dyna-maze": (0.99, 700),
    "river-swim:states=12": (0.95, 550),
    "deep-sea:size=14,seed=5": (0.95, 1500),
    "forest:states=15,fire=0.2": (0.95, 750),
    "gambler:goal=20": (0.95, 32_000),
}
LAKE = "slip: 2/3\nepisode_limit: 200\nS.......\n.....H..\n..H.....\n.......H\n.H..H...\n......H.\n...H....\nH......G"


def scaled(name, scale):
    model = glie.Model.from_map(LAKE) if name == "another 8x8 lake" else glie.problem(name)
    table = model.table.to_dict()
    again = glie.Model.from_table({**table, "reward": table["reward"] * scale})
    start = {state: chance for state, chance in zip(model.states, model.start, strict=True) if chance}
    return again.replace(start=start, episode_limit=model.episode_limit)


def random_model(states, actions, successors, seed):
    rng = np.random.default_rng(seed)
    chances = np.zeros((actions, states, states))
    for row in chances.reshape(-1, states):
        row[rng.choice(states, successors, replace=False)] = rng.dirichlet(np.ones(successors))
    return glie.Model.from_arrays(chances, rng.random((states, actions))).replace(start=0)


def chain(states=5, slip=0.2):
    """Strens's chain: going on pays 10 at the far end, going back pays 2 at once, and either may slip to the other."""
    rows = [
        {"state": s, "action": a, "next_state": n, "reward": r, "probability": 1 - slip if a == own else slip}
        for s in range(states)
        for a in ("on", "back")
        for own, n, r in (("on", min(s + 1, states - 1), 10 * (s == states - 1)), ("back", 0, 2))
    ]
    return glie.Model.from_table(rows).replace(start=0)


ROOMS = "step: -1\nslip: 0.2\nS...#....\n.........\n....#....\n##.####.#\n....#....\n....#...G"
# These were written after the default agent's constants were chosen.
HELD_OUT = {
    "rainy taxi": lambda: glie.problem("taxi", rainy=True),
    "slippery cliff": lambda: glie.problem("cliff-walking", slippery=True),
    "inventory": lambda: glie.problem("inventory"),
    "taxicab": lambda: glie.problem("taxicab"),
    "racetrack": lambda: glie.problem("racetrack", size=8, max_speed=2),
    "four rooms": lambda: glie.Model.from_map(ROOMS),
    "chain": chain,
    "random, 30 states": lambda: random_model(30, 4, 3, 0),
    "random, 10 dense states": lambda: random_model(10, 3, 10, 1),
}
