"""Finds the best policy for a Markov decision process, and says truthfully how good it is.

`solve` and `evaluate` take a `Model`. `learn` takes a model or a Gymnasium environment, and an `Agent` learns in your
own loop. `fit` takes a log. `compare` runs agents over many seeds.
"""

from ._agent import Agent
from ._calls import AssumptionWarning, StoppedShortWarning, partial_result
from ._compare import compare
from ._fit import Counts, count, fit
from ._glie import VERSION as __version__
from ._glie import InputError
from ._learn import learn, rollouts, simulate
from ._live import Simulator
from ._model import Model
from ._policy import Policy
from ._problems import Rules, problem, problems
from ._results import Figure, Fit, Outlook, Plan, Rollouts, Run, Solution, Study
from ._solve import evaluate, solve
from ._table import Table

__all__ = [
    "Agent",
    "AssumptionWarning",
    "Counts",
    "Figure",
    "Fit",
    "InputError",
    "Model",
    "Outlook",
    "Plan",
    "Policy",
    "Rollouts",
    "Rules",
    "Run",
    "Simulator",
    "Solution",
    "StoppedShortWarning",
    "Study",
    "Table",
    "__version__",
    "compare",
    "count",
    "evaluate",
    "fit",
    "learn",
    "partial_result",
    "problem",
    "problems",
    "rollouts",
    "simulate",
    "solve",
]
