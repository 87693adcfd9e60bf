"""The array forms of pymdptoolbox and QuantEcon, checked and handed over without being made dense."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _glie
from ._glie import InputError


def numbers(name: str, values: Any) -> NDArray[np.float64]:
    """`values` as floats, copied only if they are of another type."""
    try:
        array = np.asarray(values.toarray() if _is_sparse(values) else values)
        if array.dtype.kind != "c":
            return np.require(array, np.float64, "A")
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be a rectangular array of real numbers")


def _is_sparse(values: Any) -> bool:
    return hasattr(values, "tocsr")


def _matrix(name: str, values: Any) -> tuple[Any, tuple[int, ...]]:
    """The native form of a matrix, and its shape."""
    if not _is_sparse(values):
        dense = numbers(name, values)
        return dense, dense.shape
    rows = values.tocsr()
    index = np.int32 if rows.indptr.dtype == rows.indices.dtype == np.int32 else np.int64
    parts = np.asarray(rows.indptr, index), np.asarray(rows.indices, index), numbers(name, rows.data)
    return tuple(np.ascontiguousarray(part) for part in parts), rows.shape


def _stack(name: str, values: Any) -> tuple[list[Any], tuple[int, ...]]:
    """One matrix for each action, and the shape of them all."""
    if _is_sparse(values) or not hasattr(values, "__len__") or len(values) == 0:
        raise InputError(f"{name} must hold one matrix for each action; for one row for each pair, use from_pairs")
    matrices, shapes = zip(*(_matrix(name, matrix) for matrix in values), strict=True)
    if len(set(shapes)) > 1:
        raise InputError(f"the matrices of {name} differ in shape: {sorted(set(shapes))}")
    return list(matrices), (len(shapes), *shapes[0])


def _terminal_states(terminal: Any, states: int) -> NDArray[np.bool_]:
    given = np.atleast_1d(list(terminal) if isinstance(terminal, set | frozenset) else terminal)
    if given.dtype.kind == "b" and given.shape == (states,):
        return given
    if given.ndim != 1 or (given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= states)):
        raise InputError(f"terminal must list states from 0 to {states - 1}, or be {states} booleans")
    if given.size == states and given.max() <= 1:
        raise InputError("terminal could be states or flags; give flags as booleans, or list each state once")
    flags = np.zeros(states, dtype=bool)
    flags[given.astype(np.int64)] = True
    return flags


def from_arrays(transitions: Any, rewards: Any, allowed: Any, terminal: Any, order: str, is_cost: bool) -> _glie.Model:
    """See `Model.from_arrays`."""
    if order not in ("ass", "sas"):
        raise InputError(f"order is {order!r}; it must be 'ass' for P[a][s, s'] or 'sas' for P[s, a, s']")

    def by_action(name: str, values: Any) -> tuple[list[Any], tuple[int, ...]]:
        return _stack(
            name, np.swapaxes(numbers(name, values), 0, 1) if order == "sas" and np.ndim(values) == 3 else values
        )

    matrices, shape = by_action("P", transitions)
    if len(shape) != 3 or shape[1] != shape[2]:
        advice = "; if it is (S, A, S), give order='sas'" if len(shape) == 3 and shape[0] == shape[2] else ""
        raise InputError(f"P has the shape {shape} by action, where (A, S, S) is expected{advice}")
    actions, states = shape[:2]

    paying: list[Any] = []
    worth: NDArray[np.float64] | float = 0.0
    first: Any = (
        rewards[0] if isinstance(rewards, list | tuple | np.ndarray) and np.iterable(rewards) and len(rewards) else 0
    )
    table: NDArray[np.float64]
    if _is_sparse(first) or np.ndim(first) == 2:
        paying, paid_shape = by_action("R", rewards)
        if paid_shape != shape:
            raise InputError(f"R has the shape {paid_shape} by action, but P has {shape}")
        table = np.zeros((states, actions))
        for action, matrix in enumerate(paying):
            if isinstance(matrix, np.ndarray):
                table[np.all(matrix == (np.inf if is_cost else -np.inf), axis=1), action] = -np.inf
    else:
        table = numbers("R", rewards)
        if table.shape == (states,):
            worth, table = table, table[:, None]
        elif table.shape != (states, actions):
            advice = "; if it is (A, S), give R.T" if table.shape == (actions, states) else ""
            raise InputError(
                f"R has the shape {table.shape}, but must be ({states},), {(states, actions)} or {shape}{advice}"
            )
        table = np.broadcast_to(_forbidding(table, is_cost), (states, actions))

    if allowed is not None:
        if np.shape(allowed) != (states, actions):
            raise InputError(
                f"allowed has the shape {np.shape(allowed)}; it must be states by actions, {(states, actions)}"
            )
        table = np.where(np.asarray(allowed, dtype=bool), table, -np.inf)
    ending = np.empty(0) if terminal is None else np.where(_terminal_states(terminal, states), worth, np.nan)
    return _glie.model_from_matrices(matrices, table, paying, ending)


def _forbidding(rewards: NDArray[np.float64], is_cost: bool) -> NDArray[np.float64]:
    """The native code reads -inf as forbidden; among costs that is +inf."""
    return np.where(np.isinf(rewards), -rewards, rewards) if is_cost else rewards


def from_pairs(rewards: Any, transitions: Any, states: Any, actions: Any, is_cost: bool) -> _glie.Model:
    """See `Model.from_pairs`."""
    matrix, shape = _matrix("P", transitions)
    paid = np.ascontiguousarray(_forbidding(numbers("R", rewards), is_cost))
    indices = [np.asarray(states), np.asarray(actions)]
    if len(shape) != 2 or any(column.shape != shape[:1] for column in [paid, *indices]):
        shapes = f"R {paid.shape}, P {shape}, states {indices[0].shape} and actions {indices[1].shape}"
        raise InputError(f"{shapes} must have one row for each pair")
    if not paid.size:
        raise InputError("the model has no transitions")
    if any(
        column.dtype.kind not in "iub" and not (column.dtype.kind == "f" and np.all(column % 1 == 0))
        for column in indices
    ):
        raise InputError("states and actions must be whole numbers; for other labels, use from_table")
    state, action = (np.ascontiguousarray(column, dtype=np.int64) for column in indices)
    if state.view(np.uint64).max() >= shape[1]:
        raise InputError(f"states must be from 0 to {shape[1] - 1}, since P has {shape[1]} columns")
    labels: Any = int(action.view(np.uint64).max()) + 1
    # An action's id is a label, never the size of an array.
    if labels > max(len(action), 1000):
        distinct, action = np.unique(action, return_inverse=True)
        labels = distinct.tolist()
    return _glie.model_from_pairs(matrix, paid, (state, action), shape[1], labels)
