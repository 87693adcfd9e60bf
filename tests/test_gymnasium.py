"""Gymnasium's environments, as tables and live."""

import collections
import pickle

import glie
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env


def transitions(model):
    table, chances = model.table, collections.Counter()
    for *key, chance in zip(
        *(table[name] for name in ("state", "action", "next_state", "reward", "terminated", "probability")), strict=True
    ):
        chances[tuple(key)] += chance
    return chances


@pytest.mark.parametrize(
    ("name", "registered", "options", "value"),
    [
        ("frozen-lake-4x4", "FrozenLake-v1", {}, 0.542026),
        ("frozen-lake-8x8", "FrozenLake8x8-v1", {}, 0.414640),
        ("frozen-lake-4x4:slippery=false", "FrozenLake-v1", {"is_slippery": False}, 0.99**5),
        ("taxi", "Taxi-v4", {}, 6.327464),
        ("taxi:rainy=true", "Taxi-v4", {"is_rainy": True}, None),
        ("cliff-walking", "CliffWalking-v1", {}, -(1 - 0.99**13) / 0.01),
        ("cliff-walking:slippery=true", "CliffWalking-v1", {"is_slippery": True}, None),
    ],
)
def test_built_in_problems_equal_gymnasiums_tables(name, registered, options, value):
    own, theirs = glie.problem(name), glie.Model.from_gymnasium(gymnasium.make(registered, **options))
    assert transitions(own) == pytest.approx(transitions(theirs))
    assert own.start == pytest.approx(theirs.start) and own.episode_limit == theirs.episode_limit
    assert value is None or glie.solve(theirs, 0.99).start_value == pytest.approx(value, abs=2e-6)


@pytest.mark.parametrize(("name", "registered"), [("cart-pole", "CartPole-v1"), ("mountain-car", "MountainCar-v0")])
def test_native_simulators_agree_step_for_step(name, registered):
    own, env, rng = glie.problem(name), gymnasium.make(registered).unwrapped, np.random.default_rng(0)
    env.reset(seed=0)
    endings = 0
    for _ in range(5000):
        state = list(env.state)
        action = (
            int(rng.integers(env.action_space.n))
            if name == "cart-pole" or rng.random() < 0.2
            else 2 * int(state[1] >= 0)
        )
        _, reward, terminated, _, _ = env.step(action)
        assert own.step(state, action) == (pytest.approx(list(env.state), abs=1e-12), reward, terminated)
        endings += terminated and bool(env.reset())
    assert endings > 10


class Doubled(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, 2 * reward, *rest


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make("Taxi-v4", fickle_passenger=True),
        lambda: gymnasium.make("Blackjack-v1"),
        lambda: gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda reward: reward + 1),
        lambda: gymnasium.wrappers.FlattenObservation(gymnasium.make("FrozenLake-v1")),
        lambda: Doubled(gymnasium.make("Taxi-v4")),
    ],
)
def test_a_table_that_is_not_the_environment_is_refused(make):
    with pytest.raises(ValueError, match="from_rollouts"):
        glie.Model.from_gymnasium(make())


@pytest.mark.parametrize("name", ["grid-4x3", "gambler", "blackjack", "taxi", "forest"])
def test_any_model_is_an_environment(name):
    model = glie.problem(name)
    check_env(model.to_gymnasium(), skip_render_check=True)
    again = glie.Model.from_gymnasium(model.to_gymnasium())
    assert glie.solve(again, 0.9).start_value == pytest.approx(glie.solve(model, 0.9).start_value, abs=2e-6)


class Corridor(gymnasium.Env):
    """Action 6 moves towards a prize, 5 back, and 7 is never allowed. The last step is both ended and cut short."""

    action_space = spaces.Discrete(3, start=5)

    def __init__(self, space, show):
        self.observation_space, self.show, self.steps = space, show, 0

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return self.show(0), {"action_mask": np.array([0, 1, 0], np.int8)}

    def step(self, action):
        assert action == 6 or (action == 5 and self.cell > 0)
        self.cell, self.steps = self.cell + (1 if action == 6 else -1), self.steps + 1
        return (
            self.show(self.cell),
            np.float32(self.cell == 3),
            self.cell == 3,
            self.cell == 3,
            {"action_mask": [self.cell > 0, True, False]},
        )


@pytest.mark.parametrize(
    ("space", "show"),
    [
        (spaces.Discrete(4, start=-2), lambda cell: np.int64(cell - 2)),
        (spaces.Discrete(10**15), lambda cell: cell * 10**14),
        (spaces.MultiDiscrete([[2], [2]]), lambda cell: np.array([[cell // 2], [cell % 2]])),
        (spaces.MultiBinary(4), lambda cell: np.eye(4, dtype=np.int8)[cell]),
        (spaces.Tuple([spaces.Discrete(4), spaces.MultiBinary(1)]), lambda cell: (cell, np.zeros(1, np.int8))),
        (spaces.Dict(b=spaces.Discrete(4), a=spaces.Discrete(2)), lambda cell: {"b": cell, "a": 1}),
    ],
)
def test_every_discrete_space_is_learned_with_offsets_and_masks(space, show):
    env = Corridor(space, show)
    run = glie.learn(env, discount=0.5, steps=500, agent="q-learning", alpha=1)
    assert env.steps == run.steps == 500 and len(run.policy) == 3
    assert run.q[:3].max(axis=1).tolist() in ([0.25, 0.5, 1], [1, 0.5, 0.25])
    run.policy.save("policy.parquet")
    assert [glie.Policy.load("policy.parquet")(show(cell)) for cell in range(3)] == [6, 6, 6]
    assert run.policy(show(3)) in (5, 6, 7)


def test_a_live_run_is_seeded_and_scored_where_the_table_is_known():
    runs = [glie.learn(gymnasium.make("FrozenLake-v1"), discount=0.99, steps=8000, seed=seed) for seed in (1, 1, 2)]
    assert np.array_equal(runs[0].visits, runs[1].visits) and not np.array_equal(runs[0].visits, runs[2].visits)
    assert runs[0].value == pytest.approx(glie.evaluate("frozen-lake-4x4", runs[0].policy).start_value, abs=2e-6)
    assert runs[0].q.shape == (16, 4) and runs[0].value > 0.5


def test_blackjack_is_estimated_and_tried():
    env = gymnasium.make("Blackjack-v1")
    estimated = glie.solve(glie.Model.from_rollouts(env, steps=40_000), 1).policy
    assert glie.evaluate("blackjack", estimated).start_value > -0.07
    tried = glie.rollouts(env, glie.solve("blackjack").policy, 1, episodes=20_000)
    assert tried.interval[0] < -0.043113 < tried.interval[1] < tried.interval[0] + 0.03


def test_an_interval_from_rollouts_holds_when_success_is_rare():
    env, truth = (
        glie.problem("frozen-lake-4x4").to_gymnasium(),
        glie.evaluate("frozen-lake-4x4", {}, horizon=100).start_value,
    )
    intervals = [glie.rollouts(env, {}, 1, episodes=300, seed=seed).interval for seed in range(60)]
    assert sum(low <= truth <= high for low, high in intervals) >= 55


def test_an_exception_in_the_environment_arrives_unchanged():
    fault = ZeroDivisionError("mine")

    def show(cell):
        if env.steps == 40:
            raise fault
        return cell

    env = Corridor(spaces.Discrete(4), show)
    with pytest.raises(ZeroDivisionError) as caught:
        glie.learn(env, discount=0.5)
    assert caught.value is fault and glie.partial_result().steps == 39


@pytest.mark.parametrize("bins", ["auto", 5, [3, 3, (6, -0.2, 0.2), [-1.0, -0.3, 0.0, 0.3, 1.0]]])
def test_bins_travel_with_the_policy(bins):
    env = gymnasium.make("CartPole-v1")
    policy = glie.learn(env, discount=0.99, steps=5000, agent="q-learning", bins=bins).policy
    policy.save("policy.parquet")
    observation = np.array([0.01, -0.1, 0.02, 0.2], np.float32)
    state = tuple(
        int(np.searchsorted(edges, value, side="right"))
        for edges, value in zip(policy.bin_edges, observation, strict=True)
    )
    assert glie.Policy.load("policy.parquet")(observation) == policy(observation) == policy[state]
    with pytest.raises(ValueError, match=r"\.parquet"):
        policy.save("policy.csv")


def test_tiles_ignore_units_and_survive_saving():
    env = gymnasium.make("CartPole-v1")
    units = np.array([1024, 2**-10, 64, 1], np.float32)
    rescaled = gymnasium.wrappers.TransformObservation(
        gymnasium.make("CartPole-v1"), lambda seen: seen * units, spaces.Box(-np.inf, np.inf, (4,))
    )
    plain, scaled = (
        glie.learn(each, discount=0.99, steps=15_000, representation="tiles").policy for each in (env, rescaled)
    )
    plain.save("policy.parquet")
    loaded, points = (
        glie.Policy.load("policy.parquet"),
        np.random.default_rng(0).normal(0, 0.1, (200, 4)).astype(np.float32),
    )
    assert (
        [plain(point) for point in points]
        == [loaded(point) for point in points]
        == [scaled(point * units) for point in points]
    )
    assert glie.rollouts(env, plain, 1, episodes=20).value > 100
    with pytest.raises(TypeError, match="call policy"):
        plain[0]


class Switches(gymnasium.Env):
    """Thirty switches, of which one says what to do."""

    observation_space, action_space = spaces.MultiBinary(30), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.switches = self.np_random.integers(2, size=30, dtype=np.int8)
        return self.switches, {}

    def step(self, action):
        return self.switches, float(action == self.switches[17]), True, False, {}


@pytest.mark.parametrize("settings", [{}, {"representation": "tiles"}, {"agent": "dqn"}])
def test_a_wide_tuple_is_generalised_over(settings):
    assert glie.learn(Switches(), discount=1, steps=10_000, rollouts=200, **settings).value > 0.95


def test_divergence_is_an_error():
    """Rewards too large for the weights stand in for a run that blows up."""
    agent, rng = (
        glie.Agent(2, discount=1, agent="q-lambda", trace_decay=1, alpha=1, epsilon=0, tilings=64, steps=100),
        np.random.default_rng(0),
    )
    with pytest.raises(ValueError, match="diverged"):
        seen = [0.0]
        for _ in range(100_000):
            agent.act(seen)
            seen = [rng.random()]
            agent.observe(1e39, seen)


@pytest.mark.parametrize(
    "settings", [{}, {"agent": "sarsa-lambda"}, {"agent": "dyna-q", "epsilon": "linear:1:0", "steps": 600}]
)
def test_an_agent_in_the_users_loop_resumes_as_if_it_had_never_stopped(settings):
    def live(pause):
        env, agent = gymnasium.make("FrozenLake-v1"), glie.Agent(4, discount=0.9, **settings)
        seen, _ = env.reset(seed=0)
        for step in range(600):
            action = agent.act(seen)
            if step in pause:
                agent.save("agent.glie")
                agent = glie.Agent.load("agent.glie") if step % 2 else pickle.loads(pickle.dumps(agent))
            seen, reward, terminated, truncated, _ = env.step(action)
            agent.observe(reward, seen, terminated, truncated)
            seen = env.reset()[0] if terminated or truncated else seen
        return agent.result()

    straight, paused = live([]), live([101, 300])
    assert np.array_equal(straight.q, paused.q) and straight.visits.sum() == 600
