"""Labelled tables, and the user's tables on their way in."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _glie
from ._calls import Path
from ._labels import Codec, Naming

Columns: TypeAlias = "Mapping[str, str | Sequence[str] | None]"
Decimal: TypeAlias = Literal["point", "comma"]


class Table:
    """Named columns. `table["name"]` is a NumPy array, and any library that reads Arrow takes the table as it is."""

    def __init__(self, native: _glie.Table, naming: Naming | None = None) -> None:
        self._native = native
        self._naming = naming or Naming()

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._native.names()

    def __len__(self) -> int:
        return len(self._native)

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.columns:
            raise KeyError(f"the table has no column {name!r}; it has {', '.join(self.columns)}")
        column, codec = self._native.column(self.columns.index(name)), self._naming.of_column(name)
        if not isinstance(column, tuple):
            return _objects(codec.decode_all(column.tolist())) if codec.originals else column
        # The index -1 stands for an empty cell.
        return _objects([*codec.decode_all(column[0]), None])[column[1]]

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """The columns by name."""
        return {name: self[name] for name in self.columns}

    def to_pandas(self) -> Any:
        """The table as a pandas DataFrame."""
        return importlib.import_module("pandas").DataFrame(self.to_dict())

    def to_polars(self) -> Any:
        """The table as a Polars DataFrame. Tuples, and labels of mixed types, become text."""
        return importlib.import_module("polars").DataFrame(self)

    def save(self, path: Path) -> None:
        """Save it as `.csv`, `.csv.gz` or `.parquet`, atomically."""
        self._native.save(path)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream()

    def __reduce__(self) -> tuple[Any, ...]:
        columns = [(name, self._native.column(index)) for index, name in enumerate(self.columns)]
        return _restore, (columns, self._naming)

    def __repr__(self) -> str:
        return self._native.preview(10)


def _restore(columns: list[tuple[str, Any]], naming: Naming) -> Table:
    return Table(_glie.Table(columns), naming)


def _objects(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, dtype=object, count=len(values))


def reading(columns: Columns | None, decimal: Decimal | None, sheet: str | None) -> dict[str, Any]:
    """The native settings for reading a table."""
    mapped = {
        role: [names] if isinstance(names, str) else [str(name) for name in names or ()]
        for role, names in (columns or {}).items()
    }
    return {"columns": mapped, "decimal": decimal, "sheet": sheet}


def source(table: Any) -> object:
    """A path, DataFrame, Arrow stream or dict of columns, in a form that the native reader takes."""
    if isinstance(table, str | os.PathLike):
        return os.path.expanduser(table)
    if isinstance(table, Table):
        return table._native
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame):
        table = (
            table.reset_index() if any(name is not None and name not in table for name in table.index.names) else table
        )
        # Arrow cannot hold tuples or mixed labels, and pandas needs pyarrow to offer it.
        is_plain = not any(dtype == np.object_ for dtype in table.dtypes) and table.columns.is_unique
        if not (is_plain and hasattr(table, "__arrow_c_stream__") and importlib.util.find_spec("pyarrow")):
            return _glie.Table([(str(name), _from_pandas(cells)) for name, cells in table.items()])
    if hasattr(table, "collect") and hasattr(table, "collect_schema"):
        table = table.collect()
    if hasattr(table, "__arrow_c_stream__"):
        return table.__arrow_c_stream__()
    if isinstance(table, Mapping):
        return _glie.Table([(str(name), _column(cells)) for name, cells in table.items()])
    raise _glie.InputError(
        f"a table is a path, a DataFrame, Arrow data or a dict of columns, not {type(table).__name__}"
    )


def _from_pandas(cells: Any) -> Any:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biufmM":
        return _column(cells.to_numpy())
    try:
        codes, distinct = cells.factorize()
    except TypeError:
        return _column([None if cell is sys.modules["pandas"].NA else cell for cell in cells])
    return [_cell(label) for label in distinct.tolist()], codes.astype(np.int64)


def _column(cells: Any) -> Any:
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biufmM" and cells.dtype != np.uint64:
        return cells.astype({"b": np.bool_, "f": np.float64}.get(cells.dtype.kind, np.int64), copy=False)
    codes: dict[Any, int] = {}
    labels = map(_cell, cells.tolist() if isinstance(cells, np.ndarray) else cells)
    indices = [-1 if label is None or label != label else codes.setdefault(label, len(codes)) for label in labels]
    return list(codes), np.array(indices, dtype=np.int64)


def _cell(value: Any) -> Any:
    # A table's cells are data: a date or a decimal is read as the text that a file would hold.
    return (
        Codec().encode(value)
        if isinstance(value, str | int | float | tuple | list | np.generic | np.ndarray | None)
        else str(value)
    )
