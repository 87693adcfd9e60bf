"""The solvers that glie races, each at its best."""

import signal
import warnings

import glie
import numpy as np
import scipy.sparse as sparse
import stormpy
from quantecon.markov import DiscreteDP
from scipy.sparse.csgraph import dijkstra
from timing import best_time

TOLERANCE = 1e-6


def pair_form(model):
    counts = np.diff(model.state_ptr)
    states = np.repeat(np.arange(model.n_states), counts)
    return model.reward, model.matrix(), states, np.arange(model.n_pairs) - model.state_ptr[states]


def to_glie(model):
    return glie.Model.from_pairs(*pair_form(model))


def error(model, values, discount, truth):
    """The true error. `truth` is glie's answer at 1e-9, which is first checked against the Bellman equation."""
    backup = np.maximum.reduceat(model.reward + discount * (model.matrix() @ truth), model.state_ptr[:-1])
    assert np.abs(backup - truth).max() <= 1e-9 + 1e-13 * np.abs(truth).max()
    return np.abs(np.asarray(values) - truth).max()


class TooSlow(Exception):
    pass


def _give_up(*_):
    raise TooSlow


def quantecon_runs(model, discount):
    reward, matrix, states, actions = pair_form(model)
    if matrix.nnz > 0.3 * matrix.shape[0] * matrix.shape[1]:
        matrix = matrix.toarray()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        problem = DiscreteDP(reward, matrix, discount, states, actions)
    for k in (20, 5, 100):
        yield f"QuantEcon MPI k={k}", lambda k=k: problem.solve("mpi", epsilon=TOLERANCE, max_iter=10**6, k=k).v
    # Its sparse LU cannot be interrupted, and fills in for minutes where a few steps lead everywhere.
    graph = sparse.csr_matrix((model.prob, model.next, model.pair_ptr[model.state_ptr]), (model.n_states,) * 2)
    reached = np.isfinite(dijkstra(graph, indices=0, unweighted=True, limit=8)).sum()
    if model.n_states <= 3000 or reached < 3000:
        yield "QuantEcon PI", lambda: problem.solve("pi", max_iter=300).v


def to_storm(model, goals=()):
    builder = stormpy.datastructures.SparseMatrixBuilder(
        model.n_pairs, model.n_states, len(model.next), True, True, model.n_states
    )
    pairs = np.repeat(np.arange(model.n_pairs), np.diff(model.pair_ptr))
    builder.add_next_values(pairs.tolist(), model.next.tolist(), model.prob.tolist(), model.state_ptr[:-1].tolist())
    labels = stormpy.models.StateLabeling(model.n_states)
    for name, states in (("init", [0]), ("goal", goals)):
        labels.add_label(name)
        for state in states:
            labels.add_label_to_state(name, int(state))
    # Storm's reachability rewards must not be negative, so those are given as costs.
    rewards = stormpy.models.SparseRewardModel(
        optional_state_action_reward_vector=(-model.reward if len(goals) else model.reward).tolist()
    )
    return stormpy.models.SparseMdp(stormpy.models.SparseModelComponents(builder.build(), labels, {"": rewards}))


def storm_run(storm, formula, method=None):
    settings = stormpy.Environment()
    solver = settings.solver().min_max()
    solver.precision, solver.relative_termination_criterion = stormpy.Rational(TOLERANCE), False
    if method:
        settings.solver().force_soundness = True
        solver.method = method
    query = stormpy.parse_properties(formula)[0]
    return lambda: stormpy.model_checking(storm, query, extract_scheduler=True, environment=settings)


def fastest(model, storm, discount, truth):
    """The time and name of the fastest peer whose answer is right."""
    best = (np.inf, "none")
    signal.signal(signal.SIGALRM, _give_up)
    for name, run in quantecon_runs(model, discount):
        signal.setitimer(signal.ITIMER_REAL, min(20, 2 + 2 * best[0]))
        try:
            first, values = best_time(run, seconds=0, least=1)
            signal.setitimer(signal.ITIMER_REAL, 0)
        except TooSlow:
            continue
        if error(model, values, discount, truth) <= TOLERANCE:
            best = min(best, (min(first, best_time(run, least=2)[0]) if first < 1.5 * best[0] + 0.01 else first, name))
    # Storm iterates on values and cannot be interrupted, so it only runs where that could win.
    sweeps = (
        min(20 / (1 - discount), 300)
        if (np.diff(model.pair_ptr) == 1).any() and model.reward.max() <= 0
        else 20 / (1 - discount)
    )
    if storm is not None and (
        (model.n_states <= 2000 and len(model.next) < 20_000) or sweeps * len(model.next) * 1e-9 < 3 * best[0]
    ):
        seconds, result = best_time(storm_run(storm(), f"Rmax=? [ Cdiscount={discount} ]"), least=2)
        if error(model, result.get_value_vector(), discount, truth) <= TOLERANCE:
            best = min(best, (seconds, "Storm"))
    return best
