"""Numbers out of arrays, frames and files, and back into the shape in which they came."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from whyso.learning.siblings.problem import Floats
from whyso.runtime.errors import DataError, OptionError, suggestion
from whyso.tables.names import listing, unique_names
from whyso.tables.reading import read


@dataclass(frozen=True)
class Columns:
    values: Floats
    """Rows by columns, with NaN in gaps."""
    names: list[str]
    source: Any

    def like(self, values: Floats) -> Any:
        """`values` under the labels and in the shape of the source."""
        if isinstance(self.source, pd.DataFrame):
            return pd.DataFrame(values, index=self.source.index, columns=self.source.columns)
        if isinstance(self.source, pd.Series):
            return pd.Series(values[:, 0], index=self.source.index, name=self.source.name)
        return values.reshape(self.source.shape)


def loaded(data: Any, role: str) -> Any:
    """A pandas frame or series, or an array."""
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray):
        return data
    if isinstance(data, str | os.PathLike):
        return read(data)
    try:
        if isinstance(data, dict):
            return pd.DataFrame(data)
        if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
            return pa.table(data).to_pandas()
        return np.asarray(data)
    except ValueError as error:
        raise DataError(f"{role} is no table of numbers: {error}") from error


def as_columns(data: Any, role: str, beside: Columns | None = None, *, labels: bool = False) -> Columns:
    """The numbers in `data`, row for row with those `beside`. With `labels`, text is coded 0/1."""
    source = loaded(data, role)
    if source.ndim not in (1, 2) or not source.size:
        raise DataError(f"{role} must be a column, or rows by columns; got shape {source.shape}.")
    if beside is not None:
        source = aligned(source, role, beside)
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf":
        values: Floats = np.ma.filled(np.ma.asarray(source, dtype=float), np.nan).reshape(len(source), -1)
        values, names = np.asarray(values), [f"x{at}" for at in range(values.shape[1])]
    else:
        frame = pd.DataFrame(source).infer_objects()
        if labels and (gaps := np.argwhere(frame.isna())).size:  # coding would take a gap for a label
            raise DataError(
                f"{role} has a gap in column {frame.columns[gaps[0, 1]]!r}, row {gaps[0, 0] + 1:,}."
            )
        frame = pd.get_dummies(frame) if labels else frame
        names = unique_names([f"x{name}" if isinstance(name, int) else str(name) for name in frame])[0]
        if wrong := [name for name, kind in zip(names, frame.dtypes, strict=True) if kind.kind not in "biuf"]:
            raise DataError(f"{role} must hold numbers only, unlike {listing(wrong, 5)}.")
        values = frame.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise DataError(f"{role} has an infinity in column {names[column]!r}, row {row + 1:,}.")
    return Columns(values, names, source)


def aligned(source: Any, role: str, beside: Columns) -> Any:
    """`source`, with its rows in the order of the targets if both have the same labels."""
    if len(source) != len(beside.values):
        raise DataError(f"{role} has {len(source):,} rows and the targets have {len(beside.values):,}.")
    if not all(isinstance(own, pd.DataFrame | pd.Series) for own in (source, beside.source)):
        return source
    index = beside.source.index
    return source.loc[index] if index.is_unique and index.isin(source.index).all() else source


def named(table: Any, names: Any, role: str) -> list[Any] | None:
    """The columns of `table` that `names` names, or None if it holds data of its own."""
    names = [names] if isinstance(names, str) else names
    if not isinstance(table, pd.DataFrame) or not isinstance(names, list | tuple):
        return None
    if not all(isinstance(name, str) for name in names):
        return None
    if unknown := [name for name in names if name not in table.columns]:
        if len(names) == 1 and os.path.exists(names[0]):
            return None
        hint = suggestion(unknown[0], map(str, table.columns))
        raise OptionError(f"{role} names {unknown[0]!r}, which is no column.{hint}")
    return list(dict.fromkeys(names))
