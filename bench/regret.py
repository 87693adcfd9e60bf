"""What learning costs: the reward lost against acting optimally."""

import itertools

import glie
import numba
import numpy as np
from tabular_tasks import FURTHER, HELD_OUT, TASKS, scaled
from timing import geometric_mean, heading, row

STEPS, SEEDS, DISCOUNT = 100_000, 30, 0.99
# PSRL solves a model for each sample, so it gets fewer.
PSRL_SEEDS = 3


def regret(model, seeds=SEEDS, seed=0, **settings):
    study = glie.compare(
        model, agents={"it": settings}, discount=DISCOUNT, steps=STEPS, seeds=seeds, seed=seed, measurements=0
    )
    return np.mean(study.trials["regret"])


def tuned_q_learning(model):
    """The best constant α and ε for this task, chosen on 5 seeds and measured on others."""
    grid = itertools.product((0.1, 0.3, 0.5, 1), (0.003, 0.01, 0.03, 0.1, 0.3))
    alpha, epsilon = min(grid, key=lambda both: regret(model, 5, agent="q-learning", alpha=both[0], epsilon=both[1]))
    return regret(model, agent="q-learning", alpha=alpha, epsilon=epsilon, seed=5)


def listed(model):
    """The outcomes of each pair, with the end as one more state, and the loss of each pair."""
    table, best = model.table.to_dict(), glie.solve(model, DISCOUNT)
    states, actions = ({label: at for at, label in enumerate(labels)} for labels in (model.states, model.actions))
    end, outcomes = len(states), {}
    ends = table.get("terminated", itertools.repeat(False))
    columns = (table[name] for name in ("state", "action", "next_state", "probability", "reward"))
    for state, action, following, chance, reward, is_over in zip(*columns, ends, strict=False):
        if chance is not None and chance > 0:
            target = end if is_over or following is None else states[following]
            outcomes.setdefault((states[state], actions.get(action, 0)), []).append((target, chance, reward))
    pairs = sorted(outcomes)
    first = np.searchsorted([state for state, _ in pairs], np.arange(end + 2))
    rows = np.array([way for pair in pairs for way in outcomes[pair]])
    starts = np.cumsum([0] + [len(outcomes[pair]) for pair in pairs])
    loss = [best.values[s] - best.q[s, a] if model.actions_in(model.states[s]) else 0.0 for s, a in pairs]
    return first, starts, rows, np.maximum(loss, 0), np.cumsum(model.start)


@numba.njit(fastmath=True)
def psrl(first, starts, rows, loss, start, limit, seed):
    """Posterior sampling (Osband et al. 2013), told the range of the rewards.

    Next states have a Dirichlet prior of total weight 1, drawn as one uniformly random state. Mean rewards have a
    normal prior that spans their range. It draws a new model whenever the steps have grown by 1%, or by 20.
    """
    np.random.seed(seed)
    end, low, high = len(first) - 2, rows[:, 2].min(), rows[:, 2].max()
    counts, weights, values = np.zeros(len(rows)), np.zeros(len(rows)), np.zeros(end + 1)
    stray, stray_weight, reward = np.zeros(len(loss), np.int64), np.zeros(len(loss)), np.zeros(len(loss))
    policy, state, taken, due, total = np.zeros(end, np.int64), end, 0, 0, 0.0
    for step in range(STEPS):
        if step >= due:
            due = step + max(20, step // 100)
            for pair in range(len(loss)):
                own = slice(starts[pair], starts[pair + 1])
                for way in range(starts[pair], starts[pair + 1]):
                    weights[way] = np.random.gamma(counts[way], 1.0) if counts[way] else 0.0
                stray[pair], stray_weight[pair] = np.random.randint(end + 1), np.random.gamma(1.0, 1.0)
                whole, tries = weights[own].sum() + stray_weight[pair], counts[own].sum() + 1
                mean = ((counts[own] * rows[own, 2]).sum() + (low + high) / 2) / tries
                spread = (counts[own] * (rows[own, 2] - mean) ** 2).sum() + ((high - low) / 2) ** 2
                reward[pair] = mean + np.random.normal() * np.sqrt(spread) / tries
                weights[own] /= whole
                stray_weight[pair] /= whole
            for _ in range(1000):
                change = 0.0
                for at in range(end):
                    best = -np.inf if first[at + 1] > first[at] else 0.0
                    for pair in range(first[at], first[at + 1]):
                        later = stray_weight[pair] * values[stray[pair]]
                        for way in range(starts[pair], starts[pair + 1]):
                            later += weights[way] * values[int(rows[way, 0])]
                        if reward[pair] + DISCOUNT * later > best:
                            best, policy[at] = reward[pair] + DISCOUNT * later, pair
                    change, values[at] = max(change, abs(best - values[at])), best
                if change < 1e-4 * (high - low):
                    break
        while first[state + 1] == first[state] or taken == limit:
            state, taken = min(np.searchsorted(start, np.random.random()), end - 1), 0
        pair, left = policy[state], np.random.random()
        way = starts[pair]
        while way + 1 < starts[pair + 1] and left >= rows[way, 1]:
            left, way = left - rows[way, 1], way + 1
        counts[way] += 1
        state, taken, total = int(rows[way, 0]), taken + 1, total + loss[pair]
    return total


def table(title, models):
    heading(title, "task", "auto", "PSRL", "tuned Q-learning", "default Q-learning", "α = 0.5, ε = 0.1")
    rows = []
    for name, model in models.items():
        arrays = listed(model)
        sampled = np.mean([psrl(*arrays, model.episode_limit or 1000, seed) for seed in range(PSRL_SEEDS)])
        plain = [regret(model, agent="q-learning", **own) for own in ({}, {"alpha": 0.5, "epsilon": 0.1})]
        rows.append([regret(model, agent="auto"), sampled, tuned_q_learning(model), *plain])
        row(name, *(f"{float(f'{figure:.3g}'):,g}" for figure in rows[-1]))
    row("geometric mean", *(f"{geometric_mean(column):,.0f}" for column in zip(*rows, strict=True)))


@numba.njit
def thompson(means, is_gaussian, pulls, seed):
    """With the true family and noise, and a standard normal or uniform prior."""
    np.random.seed(seed)
    tries, sums, drawn = np.zeros(len(means)), np.zeros(len(means)), np.zeros(len(means))
    for _ in range(pulls):
        for arm in range(len(means)):
            n, paid = tries[arm], sums[arm]
            drawn[arm] = (
                np.random.normal(paid / (n + 1), (n + 1) ** -0.5)
                if is_gaussian
                else np.random.beta(1 + paid, 1 + n - paid)
            )
        arm = drawn.argmax()
        tries[arm] += 1
        sums[arm] += np.random.normal(means[arm], 1.0) if is_gaussian else np.random.random() < means[arm]
    return tries @ (means.max() - means)


def pulled(means, is_gaussian, pulls, seed):
    agent, rng, lost = glie.Agent(len(means), 0.99, seed=seed), np.random.default_rng(seed), 0.0
    for noise in (rng.normal(size=pulls) if is_gaussian else rng.random(pulls)).tolist():
        mean = means[agent.act(0)]
        agent.observe(mean + noise if is_gaussian else float(noise < mean), 0, terminated=True)
        lost -= mean
    return lost + pulls * means.max()


def bandits():
    heading("Regret on bandits, 100 of each", "arms", "pulls", "auto", "Thompson sampling", "ratio")
    kinds = {
        "10 Gaussian": (lambda rng: rng.normal(size=10), True),
        "10 Bernoulli": (lambda rng: rng.random(10), False),
        "2 Bernoulli, 0.5 and 0.6": (lambda _: np.array([0.5, 0.6]), False),
        "5 Bernoulli, 0.02 to 0.12": (lambda rng: rng.uniform(0.02, 0.12, 5), False),
    }
    for (name, (draw, is_gaussian)), pulls in itertools.product(kinds.items(), (5000, 20_000)):
        cases = [(draw(np.random.default_rng([1, seed])), is_gaussian, pulls, seed) for seed in range(100)]
        own, peer = (np.mean([play(*case) for case in cases]) for play in (pulled, thompson))
        row(name, f"{pulls:,}", own, peer, own / peer)


def main():
    table("Regret in 100,000 steps", {name: scaled(name, 1) for name in {**TASKS, **FURTHER}})
    table("The same on held-out tasks", {name: make() for name, make in HELD_OUT.items()})
    bandits()


if __name__ == "__main__":
    main()
