"""The speed of networks on LunarLander, against Stable-Baselines3 with the settings that RL Zoo tuned for it."""

import math
import time

import glie
import gymnasium
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from timing import heading, row

NAME, MARK, EPISODES, SEEDS = "LunarLander-v3", 200, 30, 3
# One thread costs the fewest CPU seconds. Fused Adam also speeds the peer up.
torch.set_num_threads(1)
FASTER = {"optimizer_kwargs": {"fused": True}}


def dqn(seed):
    exploring = {"exploration_fraction": 0.12, "exploration_final_eps": 0.1}
    updating = {"batch_size": 128, "train_freq": 4, "gradient_steps": -1, "target_update_interval": 250}
    network = {"net_arch": [256, 256], **FASTER}
    agent = sb3.DQN("MlpPolicy", NAME, 6.3e-4, 50_000, 0, seed=seed, policy_kwargs=network, **exploring, **updating)
    return agent, 100_000, 10_000


def ppo(seed):
    tuned = {"n_steps": 1024, "batch_size": 64, "n_epochs": 4, "gamma": 0.999, "gae_lambda": 0.98, "ent_coef": 0.01}
    network = {"optimizer_kwargs": {"fused": True, "eps": 1e-5}}
    return (
        sb3.PPO("MlpPolicy", make_vec_env(NAME, 16, seed), seed=seed, policy_kwargs=network, **tuned),
        1_000_000,
        32_768,
    )


def reaches_mark(policy):
    env, total = gymnasium.make(NAME), 0.0
    for episode in range(EPISODES):
        seen, is_over = env.reset(seed=1000 + episode)[0], False
        while not is_over:
            seen, reward, terminated, truncated, _ = env.step(policy(seen))
            total, is_over = total + reward, terminated or truncated
    return total / EPISODES >= MARK


def peer(make, seed, most=math.inf):
    """Its steps a CPU second, and its CPU seconds until a test first reaches the mark. Tests are not timed."""
    agent, budget, interval = make(seed)
    seconds, since, due, is_reached = 0.0, time.process_time(), interval, False

    def after_step(*_):
        nonlocal seconds, since, due, is_reached
        # Just after an update, so that the test sees it.
        if agent.num_timesteps > due:
            seconds, due = seconds + time.process_time() - since, due + interval
            is_reached = reaches_mark(lambda seen: agent.predict(seen, deterministic=True)[0])
            since = time.process_time()
        return not is_reached and seconds < most

    agent.learn(budget, callback=after_step)
    return (due - interval) / seconds, seconds if is_reached else math.inf


def own(seed):
    """The same, for the smallest budget that reaches the mark, since the schedules span the budget."""
    for steps in range(25_000, 200_001, 25_000):
        began = time.process_time()
        run = glie.learn(NAME, 0.99, steps=steps, seed=seed)
        seconds = time.process_time() - began
        assert run.representation == "network"
        if reaches_mark(run.policy):
            return steps / seconds, seconds
    return steps / seconds, math.inf


def race(name, racer):
    rates, seconds = zip(*map(racer, range(SEEDS)), strict=True)
    each = ", ".join(f"{own:.3g}" for own in seconds).replace("inf", "not reached")
    row(name, f"{np.median(rates):,.0f}", f"{np.median(seconds):.3g}".replace("inf", "not reached"), each)
    return np.median(seconds)


def main():
    columns = "agent", "steps a CPU second", f"CPU seconds to reach {MARK}", "each seed"
    heading(f"Networks on LunarLander, median of {SEEDS} seeds", *columns)
    race("glie", own)
    to_beat = race("DQN", lambda seed: peer(dqn, seed))
    race("PPO, stopped once it is slower than DQN", lambda seed: peer(ppo, seed, to_beat))


if __name__ == "__main__":
    main()
