"""Settings whose Python form differs from the native one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._calls import plain
from ._labels import Codec


def _cut(cut: Any) -> str:
    if isinstance(cut, tuple) and len(cut) == 3 and isinstance(cut[0], int | np.integer):
        return ":".join(map(str, cut))
    return "".join(f"{float(edge)}|" for edge in cut if np.isfinite(edge)) if np.ndim(cut) else str(cut)


def bins_text(bins: Any) -> str:
    """Bins as they are typed on the command line."""
    return ",".join(map(_cut, bins)) if isinstance(bins, list | tuple | np.ndarray) else str(bins)


def state_text(state: Any, codec: Codec) -> str:
    """A state as it is typed on the command line."""
    label = codec.encode(state)
    return "(" + ", ".join(state_text(part, codec) for part in label) + ")" if isinstance(label, tuple) else str(label)


def native_settings(settings: Mapping[str, Any], states: Codec | None = None, *, grids: bool = False) -> dict[str, Any]:
    """The native form of the settings. With `grids`, a list is several values to try."""
    given = dict(settings)
    if (bins := given.get("bins")) is not None:
        given["bins"] = [bins_text(point) for point in bins] if grids and isinstance(bins, list) else bins_text(bins)
    if given.get("start") is not None:
        given["start"] = state_text(given["start"], states or Codec())
    return plain(given)
