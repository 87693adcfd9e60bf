"""What a policy does with an observation, the spaces that it acts in, and settings that must not be dropped."""

import pickle

import glie
import gymnasium
import numpy as np
import pytest
from conftest import answer, refusal
from gymnasium import spaces


class Choice(gymnasium.Env):
    """One step, which pays the sum of the numbers in the action."""

    def __init__(self, actions, mask=None, observations=None):
        self.action_space, self.observation_space = actions, observations or spaces.Discrete(1)
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), self.info

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), total(action), True, False, self.info


def total(action):
    parts = action.values() if isinstance(action, dict) else action
    return float(sum(map(total, parts)) if np.iterable(parts) else parts)


def test_the_policy_of_a_given_model_has_no_answer_for_other_states():
    solved = glie.solve("grid-4x3").policy
    solved.save("policy.parquet")
    learned = glie.learn("grid-4x3", steps=50).policy
    for policy in (solved, glie.Policy.load("policy.parquet"), pickle.loads(pickle.dumps(solved)), learned):
        assert policy((0, 3)) in ("up", "down", "left", "right")
        with pytest.raises(glie.InputError, match=r"no state '\(9, 9\)'"):
            policy((9, 9))
    with pytest.raises(glie.InputError, match="no state"):
        glie.solve("grid-4x3", horizon=3).policy.at(2)((9, 9))


def test_an_estimate_says_so_and_its_policy_refuses_only_what_is_malformed():
    fit = glie.fit(glie.simulate("grid-4x3"), 0.9)
    estimated = glie.solve(fit.model)
    assert "about that estimate" in repr(estimated) and "estimate" not in repr(glie.solve("grid-4x3"))
    assert "about that estimate" in repr(glie.solve(glie.Model.from_rollouts("FrozenLake-v1", steps=500), 0.9))
    for policy in (fit.policy, estimated.policy, glie.Policy({(0, 0): "up"})):
        assert policy((9, 9)) in ("up", "down", "left", "right")
        for malformed in ((1, 2, 3), 1, (0, "a"), (0, 0.5), (0, np.nan), None):
            with pytest.raises(glie.InputError, match="not shaped like"):
                policy(malformed)


def test_policies_take_a_mask():
    mixed = glie.Policy({0: {0: 0.98, 2: 0.01, 3: 0.01}})
    assert {mixed(0, action_mask=[0, 1, 1, 1]) for _ in range(50)} == {2, 3}
    assert mixed(0, action_mask=np.int8([0, 1, 0, 0])) == 1
    named = glie.solve("forest").policy
    assert (named(0, action_mask=[True, True]), named(0, action_mask=[False, True])) == ("wait", "cut")
    for mask, message in (([0, 0], "allows no action"), ([1, 1, 1], "3 entries for 2 actions")):
        with pytest.raises(glie.InputError, match=message):
            named(0, action_mask=mask)
    tiles = glie.learn(Choice(spaces.Discrete(3), observations=spaces.Box(0, 1)), 0.9, steps=3000, tilings=32).policy
    assert [tiles([0.5], action_mask=mask) for mask in ([1, 1, 1], [1, 1, 0], [1, 0, 0])] == [2, 1, 0]


@pytest.mark.parametrize(
    ("actions", "mask", "best"),
    [
        (spaces.MultiDiscrete([2, 3]), (np.int8([1, 0]), np.int8([1, 1, 0])), 1),
        (spaces.MultiDiscrete([2, 2]), (np.int8([1, 0]), np.int8([1, 1])), 1),
        (spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]), (np.int8([1, 1]), np.int8([0, 2])), 2),
        (
            spaces.Dict(b=spaces.Discrete(2), a=spaces.Discrete(3, start=1)),
            {"a": np.int8([1, 1, 0]), "b": np.int8([1, 0])},
            2,
        ),
        (spaces.Box(-1, 2, (1,), np.int64), None, 2),
        (spaces.MultiBinary([2, 2]), None, 4),
    ],
)
def test_actions_and_masks_of_any_listed_space(actions, mask, best):
    policy = glie.learn(Choice(actions, mask), 0.9, steps=200).policy
    assert actions.contains(policy(0)) and total(policy(0)) == total(policy[0]) == best
    assert glie.rollouts(Choice(actions, mask), policy, 1, episodes=3).value == best
    assert actions.contains(glie.Agent(actions, 0.9).act(0))


def test_an_environment_may_be_named_by_its_id():
    assert glie.solve("FrozenLake-v1", 0.99).start_value == pytest.approx(0.542026, abs=1e-6)
    run = glie.learn("FrozenLake-v1", 0.99, steps=300)
    assert run.value == glie.learn(gymnasium.make("FrozenLake-v1"), 0.99, steps=300).value
    assert (
        glie.compare("FrozenLake-v1", agents=["auto"], discount=0.99, steps=300, seeds=1).trials["value"][0]
        == run.value
    )
    with pytest.raises(glie.InputError, match="Gymnasium cannot make"):
        glie.learn("Nothing-v0", 0.9)


def test_a_wrapper_may_change_the_start():
    class Start(gymnasium.Wrapper):
        def __init__(self, starts):
            super().__init__(gymnasium.make("FrozenLake-v1"))
            self.starts = starts

        def reset(self, **options):
            info = self.env.reset(**options)[1]
            self.unwrapped.s = int(self.np_random.choice(self.starts))
            return self.unwrapped.s, info

    assert glie.Model.from_gymnasium(Start([14])).start[14] == 1
    with pytest.warns(glie.AssumptionWarning, match="estimated from 2,000 resets"):
        assert glie.Model.from_gymnasium(Start([0, 14])).start[[0, 14]] == pytest.approx(0.5, abs=0.05)


def test_the_old_gym_and_a_missing_space_are_named():
    class Old(Choice):
        P = ({0: [(1.0, 0, 1.0, True)]},)

        def reset(self):
            return 0

    for call in (glie.Model.from_gymnasium, lambda env: glie.learn(env, 0.9)):
        with pytest.raises(glie.InputError, match=r"old Gym.*env\.P"):
            call(Old(spaces.Discrete(1)))
    with pytest.raises(glie.InputError, match="action_space is of type ndarray, not a Gymnasium space"):
        glie.learn(Choice(np.arange(3)), 0.9)


def test_the_seed_also_fixes_what_an_environment_draws_from_its_spaces():
    runs = [
        glie.learn(Choice(spaces.Discrete(2), observations=spaces.Discrete(9)), 0.9, steps=99, seed=seed)
        for seed in (0, 0, 1)
    ]
    assert np.array_equal(runs[0].visits, runs[1].visits) and not np.array_equal(runs[0].visits, runs[2].visits)


def test_a_setting_is_honoured_or_refused_also_on_resuming():
    run = glie.learn("taxi", agent="sarsa", seed=3, steps=100)
    run.save("run.glie")
    for name, value in (("agent", "auto"), ("seed", 0)):
        with pytest.raises(glie.InputError, match=f"for {name}, not {value}"):
            glie.learn("taxi", steps=200, resume=run, **{name: value})
        assert f"for {name}" in refusal("learn", "taxi", "--checkpoint", "run.glie", f"--{name}", value)
    assert answer("learn", "taxi", "--checkpoint", "run.glie", "--steps", 200)["agent"] == "sarsa"
    dropped = {
        "max_episode_steps": lambda: glie.learn("FrozenLake-v1", 0.9, episode_limit=500),
        "need a model": lambda: glie.learn("cart-pole", measurements=5),
        "your own loop": lambda: glie.Agent(2, 0.9, seconds=1),
        "max_iterations": lambda: glie.solve("taxi", horizon=9, max_iterations=2),
    }
    for message, call in dropped.items():
        with pytest.raises(glie.InputError, match=message):
            call()


@pytest.mark.parametrize("episodes", [3, 60])
def test_the_warm_up_leaves_most_of_a_budget_of_episodes(episodes):
    run = glie.learn("cart-pole", episodes=episodes, agent="model-based")
    assert run.visits.sum() >= 0.7 * run.steps
