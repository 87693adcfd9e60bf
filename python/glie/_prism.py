"""The arguments of `Model.from_prism`, as the native code takes them."""

from __future__ import annotations

import numbers
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._glie import InputError


def file(path: Any) -> str:
    if not isinstance(path, str | os.PathLike) or "\n" in str(path):
        raise InputError("a PRISM model or its properties are read from a file; save the text, and give its path")
    return str(os.path.expanduser(path))


def _written(value: Any) -> str:
    """A value as PRISM writes it. A whole float is written as an int, which serves as either."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    is_whole = isinstance(value, numbers.Real) and abs(float(value)) < 2**52 and float(value).is_integer()
    return str(int(value) if is_whole else value)


def reading(property: Any, properties: Any, constants: Any, reward: Any, cost: Any) -> dict[str, Any]:
    if not isinstance(constants, Mapping | None):
        raise InputError('constants must be a dict, such as {"N": 3}')
    if isinstance(reward, bool) or isinstance(cost, bool):
        raise InputError('reward and cost name a reward structure, such as cost="time", or give its number from 1')
    names = {"property": property, "reward": reward, "cost": cost}
    return {
        **{setting: str(name) for setting, name in names.items() if name is not None},
        "properties": None if properties is None else file(properties),
        "constants": {str(name): _written(value) for name, value in (constants or {}).items()},
    }
