"""Observations past the table, continuous actions and vector environments."""

import gzip
import itertools
import pickle

import glie
import gymnasium
import numpy as np
import pytest
from conftest import SAMPLES
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv


class Quiz(gymnasium.Env):
    """Each episode is one question. `ask` draws an observation and the right action."""

    def __init__(self, ask, observations, actions=None, pay=lambda action, right: float(action == right)):
        self.ask, self.pay = ask, pay
        self.observation_space, self.action_space = observations, actions or spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen, self.right = self.ask(self.np_random)
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.seen, self.pay(action, self.right), True, False, {}


def lit_cell(rng):
    image, cell = np.zeros((40, 40, 3), np.uint8), rng.integers(5)
    image[8 * cell : 8 * cell + 8] = 255
    return image, cell % 2


def in_words(rng):
    word, size = rng.choice(["big", "small"]).item(), rng.normal(size=1).astype(np.float32)
    return {"size": size, "wanted": word}, int((size[0] > 0) == (word == "big"))


def one_of_many_flags(rng):
    flags = rng.random(700) < 0.01
    flags[17] = rng.random() < 0.5
    return flags, int(flags[17])


def mixed(rng):
    cell = rng.integers(4)
    return {"cell": cell, "level": np.float32([cell / 3])}, cell % 2


@pytest.mark.parametrize(
    ("ask", "space", "chosen"),
    [
        (lambda rng: (np.float32([cell := rng.integers(9), 2]), cell % 2), spaces.Box(0, 9, (2,)), "table"),
        (lit_cell, spaces.Box(0, 255, (40, 40, 3), np.uint8), "table"),
        (mixed, spaces.Dict(cell=spaces.Discrete(4), level=spaces.Box(0, 1)), "table"),
        (lambda rng: (x := rng.integers(40, size=5), int(x[0] > x[1])), spaces.MultiDiscrete([40] * 5), "network"),
        (in_words, spaces.Dict(size=spaces.Box(-9, 9), wanted=spaces.Text(5)), "network"),
        (one_of_many_flags, spaces.Box(0, 1, (700,), bool), "network"),
    ],
)
def test_the_representation_follows_what_is_seen_and_its_policy_survives_saving(ask, space, chosen):
    run, rng = glie.learn(Quiz(ask, space), 0.9, steps=4000), np.random.default_rng(1)
    assert run.representation == chosen and chosen in str(run)
    run.policy.save("policy.parquet")
    questions = [ask(rng) for _ in range(200)]
    answers = [run.policy(seen) for seen, _ in questions]
    assert np.mean([answer == right for answer, (_, right) in zip(answers, questions, strict=True)]) > 0.95
    for copy in (glie.Policy.load("policy.parquet"), pickle.loads(pickle.dumps(run)).policy):
        assert [copy(seen) for seen, _ in questions] == answers


def test_a_large_deterministic_maze_keeps_its_table():
    agent, cell = glie.Agent(4, 0.999, steps=30_000), np.zeros(2)
    for _ in range(6000):
        cell = np.clip(cell + [(0, 1), (1, 0), (0, -1), (-1, 0)][agent.act(cell)], 0, 69)
        agent.observe(-1, cell)
    assert agent.result().representation == "table"


def test_a_network_ignores_the_units_of_observations_and_rewards():
    def learned(units, pay):
        env = gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: reward * pay)
        env = gymnasium.wrappers.TransformObservation(env, lambda seen: seen * units, spaces.Box(-np.inf, np.inf, (4,)))
        run = glie.learn(env, 0.99, steps=3000)
        return run.claimed_value / pay, run.episodes

    # Powers of two change no rounding, so the runs are the same.
    assert learned(np.ones(4), 1) == learned(2.0 ** np.array([40, -40, 6, 0]), 2.0**-30)


@pytest.mark.parametrize("unit", [1, 1e-20])
def test_a_rare_code_for_a_missing_value_hides_nothing(unit):
    def ask(rng):
        x = rng.normal(size=2)
        return unit * np.where(rng.random(2) < 0.02, 1e6, x), int(x[0] > 0)

    policy = (run := glie.learn(Quiz(ask, spaces.Box(-9, 2e6, (2,), np.float64)), 0.9, steps=3000, rollouts=400)).policy
    assert run.value > 0.93 and policy == pickle.loads(pickle.dumps(policy)) != glie.Policy({})
    with pytest.raises(glie.InputError, match="needs a number"):
        policy(["0.5", "1"])


def test_an_offset_of_the_rewards_is_no_obstacle_where_nothing_ends():
    agent, points = glie.Agent(2, 0.9, steps=3000), np.random.default_rng(0).normal(size=(3001, 2))
    for seen, following in itertools.pairwise(points):
        agent.observe(1e6 + (agent.act(seen) == (seen[0] > 0)), following)
    policy = agent.policy
    assert np.mean([policy(seen) == (seen[0] > 0) for seen in points]) > 0.9


def test_an_offset_of_observations_and_rewards_is_no_obstacle():
    def ask(rng):
        return 1e6 + (x := rng.normal(size=3)), int(x[0] > 0)

    env = Quiz(ask, spaces.Box(0, 2e6, (3,), np.float64), pay=lambda action, right: 1e4 + (action == right))
    assert glie.learn(env, 0.9, steps=3000, rollouts=200).value > 1e4 + 0.95


@pytest.mark.parametrize("agent", ["auto", "dqn"])
def test_a_network_honours_masks_in_acting_and_in_its_targets(agent):
    """Action 1 pays 10, but is allowed only at the first of two steps. The observation does not show which is which."""
    learner, rng = glie.Agent(3, 1, agent=agent, steps=6000, representation="network"), np.random.default_rng(0)
    for _ in range(3000):
        first, second = rng.normal(size=(2, 2))
        learner.observe(10.0 * (learner.act(first, [1]) == 1), second, allowed=[0, 2])
        last = learner.act(second, [0, 2])
        assert last != 1
        learner.observe(last / 2, second, terminated=True)
    assert learner.policy([0.0, 0.0], action_mask=[1, 0, 1]) == 2
    assert learner.result().claimed_value == pytest.approx(11, abs=0.3)


@pytest.mark.parametrize(
    ("space", "best"),
    [
        (spaces.Box(-2, 2), [0.5]),
        (spaces.Box(np.float32([0.1, -3]), np.float32([0.7, 1])), [0.7, -2]),
        (spaces.Box(0, 1, (3, 1), np.float64), [0.25, 1, 0]),
        (spaces.Dict(gear=spaces.Discrete(2), push=spaces.Box(-1, 1)), [1, -0.75]),
    ],
)
def test_continuous_actions_are_cut_into_levels_of_their_own_space(space, best):
    def flat(action):
        return np.hstack(list(action.values())) if isinstance(action, dict) else action.ravel()

    env = Quiz(lambda _: (0, best), spaces.Discrete(1), space, lambda action, right: -abs(flat(action) - right).sum())
    action = glie.learn(env, 0.9, steps=500).policy(0)
    assert space.contains(action) and flat(action) == pytest.approx(best)


@pytest.mark.parametrize(
    ("space", "words"), [(spaces.Box(0, 1, (4,)), "limit of 3"), (spaces.Box(0, np.inf), "finite bounds")]
)
def test_actions_that_cannot_be_cut_are_refused(space, words):
    with pytest.raises(glie.InputError, match=words):
        glie.learn(Quiz(None, spaces.Discrete(1), space), 0.9)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("copies_arrays", [True, False])
def test_a_vector_environment_shows_only_true_transitions(mode, copies_arrays):
    """Taxi is deterministic and has masks, and short episodes make many resets."""
    makers = [lambda limit=limit: gymnasium.make("Taxi-v4", max_episode_steps=limit) for limit in (7, 12, 40)]
    env = SyncVectorEnv(makers, copies_arrays, autoreset_mode=mode)
    run = glie.learn(
        env if copies_arrays else gymnasium.wrappers.vector.DictInfoToList(env), 0.9, steps=3001, agent="model-based"
    )
    table, truth = run.model.table, gymnasium.make("Taxi-v4").unwrapped
    assert run.steps == run.visits.sum() == 3001 and run.episodes > 200
    for state, action, following, reward in zip(
        *(table[name] for name in ("state", "action", "next_state", "reward")), strict=True
    ):
        if action is not None:
            _, true_next, true_reward, ends = truth.P[state][action][0]
            assert reward == true_reward and (ends or following == true_next) and truth.action_mask(state)[action]


@pytest.mark.parametrize("settings", [{}, {"agent": "sarsa-lambda", "steps": 40_000}])
def test_functions_learn_in_a_vector_environment(settings):
    run = glie.learn(gymnasium.make_vec("CartPole-v1", 4), 0.99, **{"steps": 15_000, **settings}, rollouts=5)
    assert run.episode_return > 150 and run.recent_return > 100


def test_the_summary_says_when_nothing_could_be_learned():
    nothing = Quiz(lambda rng: (rng.random(2), 5), spaces.Box(0, 1, (2,), np.float64))
    assert "No reward was ever seen" in str(glie.learn(nothing, 0.9, steps=600))
    assert "first random steps" in str(glie.learn(nothing, 0.9, episodes=100, agent="dqn"))
    assert "No reward other than -1" in str(glie.learn("mountain-car", steps=400, agent="sarsa"))
    run = glie.learn("cart-pole", steps=600, agent="sarsa", epsilon=1)
    assert "No reward" not in str(run) and 8 < run.recent_return < 60


@pytest.mark.parametrize("episodes", [2, 5, 30])
def test_intervals_stay_within_possible_returns(episodes):
    lake = glie.problem("frozen-lake-4x4")
    for seed in range(20):
        pole = glie.rollouts("cart-pole", {}, 1, episodes=episodes, episode_limit=15, seed=seed).interval
        low, high = glie.rollouts(
            lake.to_gymnasium(), glie.solve(lake).policy, 1, episodes=episodes, seed=seed
        ).interval
        assert 0 <= pole[0] <= pole[1] <= 15 and 0 <= low <= high <= 1


def circle(agent, until):
    """A world that depends only on the step's number and the action."""
    for step in range(agent.steps, until):
        action = agent.act((np.sin(step), "ab"[step % 2]))
        agent.observe((action + step) % 3, (np.sin(step + 1), "ba"[step % 2]), terminated=step % 10 == 9)
    return agent


@pytest.mark.parametrize("agent", ["auto", "dqn"])
def test_an_agent_with_a_network_resumes_as_if_it_had_never_stopped(agent):
    paused = glie.Agent(3, 0.9, agent=agent, steps=1000)
    for until in (95, 333, 921, 1000):
        circle(paused, until).save("agent.glie")
        paused = glie.Agent.load("agent.glie")
    straight = circle(glie.Agent(3, 0.9, agent=agent, steps=1000), 1000).result()
    assert straight.representation == "network" and paused.result().claimed_value == straight.claimed_value


def test_the_interval_of_a_study_stays_within_its_trials():
    study = glie.compare("frozen-lake-4x4", agents=["auto"], steps=3000, seeds=10)
    assert study.standings["value_high"][0] <= max(study.trials["value"]) <= 0.54203


def test_a_network_saved_in_format_2_opens_and_goes_on():
    agent, value = pickle.loads(gzip.decompress((SAMPLES / "network-2.pickle.gz").read_bytes()))
    assert agent.steps == 305 and agent.result().claimed_value == pytest.approx(value, rel=1e-4)
    assert circle(agent, 500).result().claimed_value > value
    policy = glie.Policy.load(SAMPLES / "network-2.parquet")
    assert [policy((0.5, word)) for word in "ab"] == [0, 1]


def test_networks_run_in_studies_as_they_do_alone():
    agents = {"dqn": {"agent": "dqn"}, "auto": {"representation": "network"}}
    for problem, more in (("frozen-lake-4x4", {}), ("cart-pole", {"rollouts": 3})):
        study = glie.compare(problem, agents=agents, steps=800, seeds=2, **more)
        alone = [
            glie.learn(problem, steps=800, seed=seed, **own, **more).value for own in agents.values() for seed in (0, 1)
        ]
        assert sorted(study.trials["value"]) == sorted(alone)


def test_a_network_from_a_step_function_is_evaluated_exactly_on_its_model():
    def step(s, order, rng):
        demand = rng.poisson(5)
        left = max(s.stock - demand, 0)
        return (min(left + s.due, 39), order), left + 4 * max(demand - s.stock, 0)

    model = glie.Model.from_step(step, {"stock": range(40), "due": range(12)}, range(12), cost=True)
    run = glie.learn(model, 0.95, steps=30_000, representation="network", rollouts=1)
    assert 4.395 <= glie.evaluate(model, run.policy, average=True).gain < 4.7
