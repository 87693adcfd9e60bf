"""What the verbs return."""

from __future__ import annotations

import functools
import html
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from . import _glie
from ._calls import Path, keywords, whole
from ._labels import Naming
from ._model import Model
from ._policy import Policy
from ._table import Table

T = TypeVar("T")
Floats = NDArray[np.float64]
Interval = tuple[float, float]


class Figure:
    """One picture of a result. It shows itself in Jupyter."""

    def __init__(self, native: _glie.Figure) -> None:
        self._native = native
        self.name, self.title, self.caption = native.about()

    @property
    def svg(self) -> str:
        """The picture as SVG."""
        return self._native.svg()

    @keywords()
    def save(self, path: Path) -> None:
        """Save it as `.svg` or `.png`."""
        self._native.save(path)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Figure {self.name}: {self.title}>"


class Field(Generic[T]):
    """A scalar of a result, under the name that `--json` gives it."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Result | None, owner: type) -> T:
        return cast(T, self if result is None else self._of(result))

    def _of(self, result: Result) -> Any:
        return result._fields[self._name]

    def __set__(self, result: Result, value: T) -> None:
        raise AttributeError(f"{self._name} cannot be changed")


class Part(Field[T]):
    """An array or a list of a result, which is made when it is first asked for."""

    def _of(self, result: Result) -> Any:
        if self._name not in vars(result):
            part = result._native.part(self._name)
            vars(result)[self._name] = (
                getattr(result._naming, self._name).decode_all(part) if type(part) is list else part
            )
        return vars(result)[self._name]


class Rows(Field[Table]):
    """A table of a result."""

    def _of(self, result: Result) -> Table:
        return Table(result._native.table(self._name), result._naming)


class Result:
    """What all results share. Printing one gives the summary that the command line prints."""

    def __init__(self, native: _glie.Outcome, naming: Naming) -> None:
        self._native = native
        self._naming = naming

    @functools.cached_property
    def _fields(self) -> dict[str, Any]:
        return self._native.fields()

    def to_dict(self) -> dict[str, Any]:
        """The scalar fields."""
        return dict(self._fields)

    @keywords()
    def report(self, path: Path) -> None:
        """Write a report as one HTML file that works offline."""
        self._native.report(path)

    @functools.cached_property
    def figures(self) -> dict[str, Figure]:
        """The report's figures, by name."""
        return {figure.name: figure for figure in map(Figure, self._native.figures())}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._native, self._naming)

    def __repr__(self) -> str:
        return self._native.summary()[0]

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>" + "".join(
            figure.svg for figure in list(self.figures.values())[:2]
        )


class WithPolicy(Result):
    """A result that has a policy."""

    @functools.cached_property
    def policy(self) -> Policy:
        """The policy: a mapping from states to actions, which can also be called on a raw observation."""
        return Policy._of(self._native.policy(), self._naming)


@dataclass(frozen=True)
class Outlook:
    """What following a policy from the start leads to. With a horizon, only its steps count."""

    endings: dict[Any, float]
    """The chance of ending in each state, the likeliest first."""
    unfinished: float
    """The chance that the episode does not end."""
    episode_length: float
    """The expected number of steps; infinite if the episode may go on for ever."""
    visits: Floats
    """The expected visits to each state, without a discount; infinite where they never stop."""
    share: Floats
    """The share of all steps spent in each state; in the long run, if the episode may go on for ever."""


class Solved(WithPolicy):
    """A result that comes with a bound."""

    start_value = Field[float](
        "The value at the start, or the mean over the states if there is none. For average reward it is the bias."
    )
    error_bound = Field[float]("Bounds the error of the values (under `average`, of the gain) and the policy's loss.")
    tolerance = Field[float]("The bound that was aimed at.")
    converged = Field[bool]("Whether the bound is within the tolerance.")
    status = Field[str]("Why it stopped: converged, rounding-limit, iteration-limit, state-limit or interrupted.")
    iterations = Field[int]("How many iterations it took.")
    discount = Field[float]("The discount that applied.")


class Solution(Solved):
    """What `solve` or `evaluate` found. Values are costs in a model of costs."""

    start_error_bound = Field[float]("As `error_bound`, for `start_value` or `gain` alone. It can be far smaller.")
    gain = Field[float | None]("Under `average`, the reward per step from the start.")
    criterion = Field[str]("discounted, total, horizon or average.")
    horizon = Field[int | None]("The horizon, if it is finite.")
    method = Field[str]("The method that was asked for.")
    values = Part[Floats](
        "The value of each of `model.states`: at the first step with a horizon, and the bias under `average`."
    )
    gains = Part[Floats | None]("Under `average`, the gain of each state.")
    q = Part[Floats](
        "Q, states by actions. A forbidden action is infinitely bad, and a terminal state has its value throughout."
    )
    table = Rows("One row for each state: its action and value.")
    q_table = Rows("One row for each state and action: Q, and whether it ties for best.")
    trace = Rows("One row for each iteration: the largest change, the bound, and how many states changed action.")

    @functools.cached_property
    def model(self) -> Model:
        """The model."""
        return Model(cast(_glie.Model, self._native.model()), self._naming)

    @functools.cached_property
    def ties(self) -> dict[Any, list[Any]]:
        """For each state with a choice, the actions that tie for best as far as the bound can tell."""
        table, ties = self.q_table, dict[Any, list[Any]]()
        for state, action in zip(
            table["state"][table["best"]].tolist(), table["action"][table["best"]].tolist(), strict=True
        ):
            if action is not None:
                ties.setdefault(state, []).append(action)
        return ties

    @functools.cached_property
    def outlook(self) -> Outlook:
        """How episodes end under the policy, how long they last, and how often each state is visited."""
        native, length, unfinished = self._native.outlook()
        table = Table(native)
        chances = table["ending"]
        likeliest = sorted(np.flatnonzero(chances), key=lambda state: -chances[state])
        endings = {self.model.states[state]: float(chances[state]) for state in likeliest}
        return Outlook(endings, unfinished, length, table["visits"], table["share"])

    def at(self, steps_left: int) -> Solution:
        """With a horizon, the solution when this many steps are left."""
        return Solution(self._native.at(whole("steps_left", steps_left) or 0), self._naming)


class Plan(Solved):
    """What `solve` found for `Rules`: a policy for the states that matter from the start."""

    interval = Field[Interval](
        "The policy earns at least the first from the start, and none earns more than the second."
    )
    states_met = Field[int]("How many states were met.")


class Rollouts(Result):
    """What a policy earned when it was tried. Steps past a time limit are not counted."""

    value = Field[float]("The mean discounted return.")
    interval = Field[Interval]("A 95% interval for it.")
    episode_return = Field[float]("The mean undiscounted return.")
    return_interval = Field[Interval]("A 95% interval for that.")
    episode_length = Field[float]("The mean number of steps.")
    episodes = Field[int]("How many episodes were run.")
    truncated = Field[int]("How many of them were cut short.")
    uncovered = Field[float]("The share of steps for which the policy had no action, so that one was drawn at random.")
    discount = Field[float]("The discount that applied.")


class Run(WithPolicy):
    """What `learn` found. The exact figures are None where the model is not known."""

    value = Field[float | None]("What the policy is really worth at the start: exactly, or else by `rollouts`.")
    optimal_value = Field[float | None]("What the best policy is worth.")
    random_value = Field[float | None]("What acting at random is worth.")
    gap = Field[float | None]("How much the policy loses against the best.")
    share_of_optimal = Field[float | None]("How much of the way from random to best it has come; 1 is optimal.")
    regret = Field[float | None]("The reward lost while learning: the sum over all steps of U*(s) - Q*(s, a).")
    q_error = Field[float | None]("The largest error of Q over the pairs that were tried.")
    claimed_value = Field[float]("What the agent itself believes the policy to be worth. It may be far off.")
    interval = Field[Interval | None]("With `rollouts`, a 95% interval for their mean discounted return.")
    episode_return = Field[float | None]("With `rollouts`, their mean undiscounted return.")
    recent_return = Field[float | None]("The mean undiscounted return of the episodes in the last tenth of learning.")
    representation = Field[str]("How the agent held its values at the end: table, bins, tiles or network.")
    steps = Field[int]("How many times the environment was stepped while learning.")
    episodes = Field[int]("How many episodes ended or were cut short.")
    seconds = Field[float]("The time spent learning.")
    interrupted = Field[bool]("Whether it stopped before its budget was spent.")
    agent = Field[str]("The agent.")
    discount = Field[float | None]("The discount that applied; None with `average`.")
    average = Field[bool]("Whether it sought the average reward per step. Its values are then gains.")
    changes = Field[int]("How many times the agent saw that the world had changed.")
    seed = Field[int]("The seed.")
    states = Part[list[Any]](
        "The states, in the order of every array. In a large or unlisted space, they are those that were met."
    )
    actions = Part[list[Any]]("The actions, in the order of the columns of `q`.")
    values = Part[Floats]("The agent's own value of each state; NaN where it has none.")
    q = Part[Floats](
        "Q, states by actions. An agent that solves its counts holds an untried action to be infinitely bad."
    )
    visits = Part[NDArray[np.int64]]("How often each action was tried, states by actions.")
    q_table = Rows("One row for each state and action: Q and the visits.")
    curve = Rows(
        "How learning went: return, episode length, α, ε and the change in Q; and exact value, error and regret."
    )

    @functools.cached_property
    def model(self) -> Model | None:
        """The model that the agent estimated, if it keeps counts."""
        native = self._native.model()
        return None if native is None else Model(native, self._naming)

    @property
    def rollouts(self) -> Rollouts | None:
        """The trial episodes, if they were asked for."""
        native = self._native.part("rollouts")
        return None if native is None else Rollouts(native, self._naming)

    @keywords()
    def save(self, path: Path) -> None:
        """Save the run atomically, so that `learn(..., resume=path)` goes on as if it had never stopped."""
        self._native.save_checkpoint(path)


class Fit(WithPolicy):
    """What `fit` found. Values are costs in a log of costs."""

    value = Field[float]("The policy's value at the start, estimated on held-out episodes.")
    interval = Field[Interval]("A 95% interval for it.")
    logged_value = Field[float]("The value of what was done in the log.")
    baseline = Field[str]("What the improvement is measured against: logged, usual or policy.")
    baseline_value = Field[float]("The value of that.")
    improvement = Field[float]("How much better the policy is than that. Positive is better, also for costs.")
    improvement_interval = Field[Interval]("A 95% interval for it.")
    verdict = Field[str]("better, worse or cannot-tell. It is cannot-tell if any check failed.")
    rows_needed = Field[int | None]("Where it cannot tell for want of rows, roughly how many more would tell.")
    checks = Field[dict[str, str]]("For each check of the assumptions: passed, failed or untested.")
    claimed_value = Field[float]("The plug-in estimate, which is too good if the log chose the policy.")
    uncovered = Field[float]("The discounted chance that the policy leaves what the log shows.")
    rows = Field[int]("How many rows the log has.")
    episodes = Field[int]("How many episodes began in it.")
    discount = Field[float]("The discount that applied.")
    horizon = Field[int | None]("How many steps counted, if not all.")
    method = Field[str]("cautious or plain.")
    notes = Field[list[str]]("What had to be assumed about the log, where that matters, and failed assumptions.")
    table = Rows(
        "One row for each state, those that matter most first: the action, its rows, the usual action and the gain."
    )

    @functools.cached_property
    def model(self) -> Model:
        """The empirical model."""
        return Model(cast(_glie.Model, self._native.model()))


class Study(Result):
    """What `compare` found."""

    best = Field[str | None]("The agent with the best mean final value. `comparisons` says whether that is clear.")
    optimal_value = Field[float | None]("What the best policy is worth, where the model is known.")
    seeds = Field[int]("How many seeds each setting ran with.")
    mark = Field[float]("The share of the way from random to best that counts as having learned.")
    failed = Field[int]("How many trials failed. `trials` says why.")
    interrupted = Field[bool]("Whether it stopped before every trial had run.")
    trials = Rows("One row for each trial: agent, setting, seed, value and more.")
    curves = Rows("One row for each stretch of each trial.")
    standings = Rows("One row for each agent and setting, with 95% intervals.")
    comparisons = Rows("One row for each pair of agents, and whether the seeds tell them apart.")
