"""Models."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _glie, _prism, _sources, _spaces, _toy_text
from ._calls import Path, keywords, thread_cap, unless_raised, warn_of, whole
from ._glie import InputError
from ._labels import Naming, by_name, holds_object
from ._live import as_live
from ._options import native_settings
from ._sources import Columns, Decimal
from ._steps import Stepped
from ._table import Table


@dataclass
class Functions:
    """A problem's functions, as the native code calls them."""

    start: Any
    actions: Callable[[Any], Iterable[Any] | None]
    transitions: Callable[[Any, Any], Iterable[tuple[float, Any, float]]]
    naming: Naming
    estimate: Callable[[Any], float] | None = None
    reward_range: tuple[float, float] = (-np.inf, np.inf)

    def __post_init__(self) -> None:
        if not (callable(self.actions) and callable(self.transitions)):
            raise InputError("actions and transitions must be functions, of the state and of the state and action")
        self.label_state, self.label_action = self.naming.states.register, self.naming.actions.register


def listed(rules: Functions | _glie.NativeRules, max_states: int | None) -> _glie.Model:
    """The model of every state that the rules can reach."""
    return cast(_glie.Model, _glie.plan_or_list(rules, {}, whole("max_states", max_states), True, 0)[0])


class Model:
    """A finite Markov decision process, validated once and never changed. Make one with a `from_` method."""

    def __init__(self, native: _glie.Model | Stepped, naming: Naming | None = None) -> None:
        if not isinstance(native, _glie.Model | Stepped):
            raise InputError("make a model with Model.from_step, from_table, from_arrays or another from_ method")
        self._source = native
        self._stepped = native if isinstance(native, Stepped) else None
        self._naming = naming or Naming()

    def _built(self, threads: int | None = None) -> _glie.Model:
        """The native model. That of a step function is built when it is first needed."""
        return self._source.native.model(thread_cap(threads)) if isinstance(self._source, Stepped) else self._source

    @functools.cached_property
    def _native(self) -> _glie.Model:
        return self._built()

    @property
    def _subject(self) -> _glie.Model | _glie.Steps:
        """What can be simulated, with nothing built."""
        return self._source.native if isinstance(self._source, Stepped) else self._source

    @classmethod
    @keywords()
    def from_step(
        cls,
        step: Callable[[Any, Any, Any], Any],
        variables: Mapping[str, Iterable[Any]],
        actions: Iterable[Any],
        *,
        allowed: Callable[[Any, Any], Any] | None = None,
        start: Any = None,
        cost: bool = False,
    ) -> Model:
        """Compile the function that you would simulate with.

        `step(s, a, rng)` gets a named tuple of the variables, an action and a NumPy generator. It returns
        `(next_state, reward)` or `(next_state, reward, terminated)`. Each of `variables` has a range, a list of labels,
        or a grid of increasing floats. `allowed(s, a)` narrows the actions, and a state that allows none is terminal.

        The states are all combinations, in the order of `itertools.product`; or with `start`, those that it reaches.
        They are listed only if a result needs them. With `cost`, the step gives a cost, which is minimised.
        """
        stepped = Stepped.of(step, variables, actions, allowed, start, cost)
        return cls(stepped, stepped.space.naming)

    @classmethod
    @keywords()
    def from_table(
        cls,
        table: Any,
        *,
        columns: Columns | None = None,
        decimal: Decimal | None = None,
        sheet: str | None = None,
        threads: int | None = None,
    ) -> Model:
        """Read rows of `state`, `action`, `next_state`, `probability` and `reward` (or `cost`).

        `table` is the path of a CSV, Parquet or `.xlsx` file, a DataFrame, Arrow data, a dict of columns or a list of
        records. `columns` maps roles to other names, as in `{"state": ["x", "y"]}`, and `{"ignore": names}` dismisses
        some. `decimal` and `sheet` settle what a file leaves open.
        """
        reading = _sources.reading(columns, decimal, sheet)
        native = _glie.model_from_table(_sources.source(table, "model", reading), reading, thread_cap(threads))
        warn_of(native.doubts())
        return cls(native)

    @classmethod
    @keywords()
    def from_prism(
        cls,
        path: Path,
        property: str | int | None = None,
        *,
        properties: Path | None = None,
        constants: Mapping[str, float | str] | None = None,
        reward: str | int | None = None,
        cost: str | int | None = None,
        threads: int | None = None,
    ) -> Model:
        """Read an `mdp` in the PRISM language, and list the states that it can reach.

        `property` is a formula such as `'Pmax=? [ F "done" ]'`, or the name or number of one in the file `properties`.
        The model then brings its criterion, and `solve(model).start_value` is the number that PRISM would print.
        `constants` gives those that either file leaves open.

        Without a property it is an ordinary model. It maximises the reward structure `reward`, which is the first by
        default, or minimises the one named by `cost`.
        """
        reading = _prism.reading(property, properties, constants, reward, cost)
        return cls(_glie.model_from_prism(_prism.file(path), reading, thread_cap(threads)))

    @classmethod
    @keywords()
    def from_arrays(
        cls,
        P: Any,
        R: Any,
        *,
        allowed: Any = None,
        terminal: Any = None,
        order: Literal["ass", "sas"] = "ass",
        cost: bool = False,
    ) -> Model:
        """Take pymdptoolbox's arrays: `P[a][s, s']`, dense or sparse, and `R` of shape (S,), (S, A) or (A, S, S).

        A reward of -inf forbids an action, as does False in `allowed`, which is (S, A). `terminal` lists the states
        that end the episode: they are worth their own R(s) if `R` is (S,), and otherwise 0. With `order="sas"` the
        arrays are (S, A, S), as in QuantEcon's product form. With `cost`, `R` is minimised, and +inf forbids.
        None in place of a reward or a row forbids too. DataFrames are lined up by their labels, which the model keeps.
        """
        native = _arrays.from_arrays(P, R, allowed, terminal, order, cost)
        return cls(native.as_costs() if cost else native)

    @classmethod
    @keywords()
    def from_pairs(cls, R: Any, P: Any, states: Any, actions: Any, *, cost: bool = False) -> Model:
        """Take QuantEcon's pair form: row i of `R` and `P` is for `states[i]` and `actions[i]`, in any order."""
        native = _arrays.from_pairs(R, P, states, actions, cost)
        return cls(native.as_costs() if cost else native)

    @classmethod
    @keywords()
    def from_gymnasium(cls, env: Any) -> Model:
        """Take an environment's table `P`, with its start distribution and time limit; or a bare `P`, or an id.

        It refuses where it can tell that the table is not the environment.
        """
        env = _spaces.make(env) if isinstance(env, str) else env
        is_table = isinstance(env, Mapping | Sequence | np.ndarray)
        return cls(_toy_text.from_table(env) if is_table else _toy_text.from_environment(env))

    @classmethod
    @keywords()
    def from_function(
        cls,
        start: Any,
        actions: Callable[[Any], Iterable[Any] | None],
        transitions: Callable[[Any, Any], Iterable[tuple[float, Any, float]]],
        *,
        max_states: int | None = None,
        cost: bool = False,
    ) -> Model:
        """List the states that can be reached from `start`, which may be any hashable values.

        `actions(s)` gives the actions, none where `s` is terminal. `transitions(s, a)` gives
        `(probability, next_state, reward)` triples. It stops with an error past `max_states`, 2,000,000 by default.
        If `start` is a named tuple, its fields name the variables.
        """
        naming = Naming()
        native = listed(Functions(start, actions, transitions, naming), max_states)
        return cls(native.as_costs() if cost else native, naming).replace(variables=getattr(start, "_fields", None))

    @classmethod
    @keywords()
    def from_map(cls, text: str | Iterable[Any]) -> Model:
        """Build a grid world from a map: `.` open, `#` wall, `S` start, `G` goal, `H` hole, `C` cliff, or a number.

        The map is text, or a list of rows as in FrozenLake's `desc`.
        """

        def line(row: Any) -> str:
            if isinstance(row, bytes):
                return row.decode()
            return row if isinstance(row, str) else " ".join(map(line, row)) if np.iterable(row) else str(row)

        return cls(_glie.model_from_map(line(text) if isinstance(text, str | bytes) else "\n".join(map(line, text))))

    @classmethod
    @keywords()
    def from_rollouts(cls, env: Any, *, steps: int = 100_000, seed: int = 0, bins: Any = None) -> Model:
        """Estimate a model by acting at random for `steps` steps. Continuous observations are cut into `bins`.

        A policy solved from it takes the bins along. It is only as true as the counts: check it with `rollouts`.
        """
        settings = native_settings({"agent": "model-based", "discount": 0, "steps": steps, "seed": seed, "bins": bins})
        native = unless_raised(*_glie.learn(as_live(env), {**settings, "measurements": 0}, None, 0)).model()
        if native is None:
            raise InputError(f"{steps} steps are too few to estimate a model")
        return cls(native.without_discount())

    @keywords()
    def replace(
        self,
        *,
        start: Any = None,
        discount: float | None = None,
        episode_limit: int | None = None,
        name: str | None = None,
        variables: Sequence[str] | None = None,
    ) -> Model:
        """The same model with some of what surrounds it changed. The tables are shared, not copied.

        `start` is a state, a mapping from states to probabilities, or an array of them. `discount` applies when a call
        gives none. `variables` names the parts of a tuple state.
        """
        limit = whole("episode_limit", episode_limit)
        if self._stepped is not None:
            if variables is not None:
                raise InputError("the variables of a step function are named in from_step")
            return Model(
                self._stepped.replaced(self._starts(self._stepped, start), discount, limit, name), self._naming
            )
        if start is None or isinstance(start, Mapping | np.ndarray | list):
            starts = (
                None
                if start is None
                else [(int(at), float(chance)) for at, chance in enumerate(self._per_state("start", start)) if chance]
            )
        else:
            starts = [(self.index(start), 1.0)]
        return Model(
            self._native.replaced(starts, discount, limit, name, list(variables) if variables else None), self._naming
        )

    def _starts(self, stepped: Stepped, start: Any) -> list[tuple[Any, float]] | None:
        """The label and the chance of each start, without listing the states unless they go by their order."""
        if isinstance(start, np.ndarray | list):
            start = dict(zip(self.states, self._per_state("start", start), strict=True))
        if isinstance(start, Mapping) and set(start) != set(self.variables):
            return [(stepped.label(state), chance) for state, chance in start.items()]
        return None if start is None else [(stepped.label(start), 1.0)]

    def _per_state(self, name: str, values: Any) -> NDArray[np.float64]:
        """One number for each state, from an array or from a mapping, which leaves the others 0."""
        states = self._native.size()[0]
        if hasattr(values, "items"):
            array = np.zeros(states)
            array[[self.index(state) for state, _ in values.items()]] = _arrays.numbers(
                name, [value for _, value in values.items()]
            )
            return array
        array = _arrays.numbers(name, values)
        if array.shape != (states,):
            raise InputError(
                f"{name} has the shape {array.shape}; it must have one number for each of the {states} states"
            )
        return array

    @functools.cached_property
    def states(self) -> list[Any]:
        """The states, in the order of every array."""
        return self._naming.states.decode_all(self._native.states())

    @functools.cached_property
    def actions(self) -> list[Any]:
        """The actions of all states together, in the order of the columns of `q`."""
        if self._stepped is not None:
            return list(self._stepped.space.actions)
        return self._naming.actions.decode_all(self._native.actions())

    @functools.cached_property
    def variables(self) -> dict[str, type]:
        """The name and the type of each variable of a state, where they have names."""
        return self._subject.variables()

    def index(self, state: Any) -> int:
        """The place of `state` in `states`."""
        state, codec = by_name(state, self.variables), self._naming.states
        label = codec.encode(state)
        return self._native.index(_sources.cell(state) if holds_object(label) and not codec.opaque else label)

    def actions_in(self, state: Any) -> list[Any]:
        """The actions that `state` allows; none if it is terminal."""
        if self._stepped is not None:
            return [self.actions[action] for action in self._stepped.native.allowed(self._stepped.label(state))]
        return [self.actions[action] for action in self._native.actions_in(self.index(state))]

    @property
    def start(self) -> NDArray[np.float64]:
        """The chance of beginning in each state. Where none was given, all that offer a choice are equally likely."""
        indices, chances = zip(*self._native.start(), strict=True)
        return np.bincount(indices, chances, self._native.size()[0]).astype(np.float64)

    @property
    def name(self) -> str | None:
        """Its name, if it has one."""
        return self._subject.about()[0]

    @property
    def discount(self) -> float | None:
        """The discount that it brings with it, if any."""
        return self._subject.about()[1]

    @property
    def episode_limit(self) -> int | None:
        """The step at which simulated episodes are cut short. Values ignore it."""
        return self._subject.about()[2]

    @property
    def is_cost(self) -> bool:
        """Whether it holds costs, which are minimised and reported as costs."""
        return self._subject.about()[3]

    @property
    def table(self) -> Table:
        """One row for each transition."""
        return Table(self._subject.listed().table(), self._naming)

    @keywords()
    def save(self, path: Path) -> None:
        """Save `table` as `.csv`, `.csv.gz` or `.parquet`. Pickle also keeps the start, limit and discount."""
        self.table.save(path)

    def to_gymnasium(self) -> Any:
        """The model as a Gymnasium environment, whose observations and actions are places in `states` and `actions`.

        `info["action_mask"]` says which actions are allowed; any other acts as the state's first. Costs are negated.
        """
        from ._environment import ModelEnvironment

        return ModelEnvironment(self._subject.listed())

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._source, self._naming)

    def __repr__(self) -> str:
        name = f" {self.name}" if self.name else ""
        if self._stepped is not None:
            step = "replayed in Python" if self._stepped.replayed else "compiled"
            choices = f"{len(self.actions):,} action{'s' * (len(self.actions) > 1)}"
            return f"<Model{name}: {', '.join(self.variables)}; {choices}; {step}>"
        states, actions, transitions = self._native.size()
        return f"<Model{name}: {states:,} states, {actions:,} actions, {transitions:,} transitions>"
