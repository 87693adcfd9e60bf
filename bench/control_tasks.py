"""Tasks whose observations are too many for a table. Each has its budget of steps and its target."""

import glie
import gymnasium
import numpy as np
from gymnasium import spaces


def noisy(name, inputs=10):
    """The environment, with further inputs that are only noise."""
    env = gymnasium.make(name)
    space = spaces.Box(-np.inf, np.inf, (env.observation_space.shape[0] + inputs,))

    def pad(seen):
        return np.concatenate([seen, env.np_random.standard_normal(inputs, np.float32)])

    return gymnasium.wrappers.TransformObservation(env, pad, space)


def minatar(game):
    import minatar.gym

    if f"MinAtar/{game}-v1" not in gymnasium.registry:
        minatar.gym.register_envs()
    return gymnasium.make(f"MinAtar/{game}-v1", max_episode_steps=10_000)


def door_key():
    import minigrid

    return minigrid.wrappers.FullyObsWrapper(gymnasium.make("MiniGrid-DoorKey-6x6-v0"))


def lost_sales(lead_time):
    def step(s, order, rng):
        demand = rng.poisson(5)
        left = max(s.stock - demand, 0)
        return (min(left + s[1], 39), *s[2:], order), left + 4 * max(demand - s.stock, 0)

    due = {f"due_{period}": range(12) for period in range(1, lead_time)}
    return glie.Model.from_step(step, {"stock": range(40), **due}, range(12), cost=True)


def made(name, **options):
    return lambda: gymnasium.make(name, **options)


TUNED = {
    "CartPole": (made("CartPole-v1"), 20_000, 475),
    "CartPole with 10 noise inputs": (lambda: noisy("CartPole-v1"), 60_000, 475),
    "Acrobot": (made("Acrobot-v1"), 50_000, -88),
    "MountainCar": (made("MountainCar-v0"), 50_000, -105),
    "Pendulum": (made("Pendulum-v1"), 30_000, -175),
    "LunarLander": (made("LunarLander-v3"), 100_000, 200),
    "MinAtar Breakout": (lambda: minatar("Breakout"), 300_000, 18),
    "MiniGrid DoorKey-6x6": (door_key, 30_000, 0.9),
    "Lost sales, lead time 6": (lambda: lost_sales(6), 300_000, 5.0),
    "Lost sales, lead time 8": (lambda: lost_sales(8), 300_000, 5.1),
}
# No constant was chosen on these. The first two have Gymnasium's own thresholds.
UNSEEN = {
    "LunarLander, continuous": (made("LunarLanderContinuous-v3"), 150_000, 200),
    "MountainCar, continuous": (made("MountainCarContinuous-v0"), 50_000, 90),
    "MinAtar Space Invaders": (lambda: minatar("SpaceInvaders"), 300_000, None),
}
