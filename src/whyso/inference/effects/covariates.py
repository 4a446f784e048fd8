"""Columns of any kind, gaps included, as one matrix of numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha1
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whyso.inference.reweighting import Doubles
from whyso.runtime.errors import DataError, LimitError
from whyso.tables.table import Column

Singles = NDArray[np.float32]

MOST_FEATURES = 2000
_DWARFED = 3


class Feature(NamedTuple):
    column: str
    category: int | None = None
    """The position of the category that the feature marks, if it marks one."""
    marks_gaps: bool = False
    centre: float = 0.0
    scale: float = 1.0
    fences: tuple[float, float] | None = None
    """Where the values are cut off, if the feature is for the bulk of a column that far values dwarf."""

    def of(self, column: Column) -> Doubles:
        """A gap takes the mean."""
        gaps = np.isnan(column.values)
        if self.marks_gaps:
            return (gaps - self.centre) / self.scale
        values = column.numbers if self.category is None else column.values == self.category
        if self.fences:
            values = np.clip(values, *self.fences)
        return np.where(gaps, 0.0, (values - self.centre) / self.scale)


@dataclass(frozen=True, eq=False)
class Covariates:
    features: tuple[Feature, ...]
    """Neither constant nor a rescaled copy of an earlier one."""
    matrix: Singles
    """By row and feature. Numbers have mean 0 and deviation 1; the two values of a mark lie 2 apart."""

    @classmethod
    def of(cls, columns: Sequence[Column], rows: int) -> "Covariates":
        features, kept, seen = [], [], set()
        for column in columns:
            for feature in _features(column):
                values = feature.of(column).astype(np.float32)
                if (shape := _shape(values)) not in seen:
                    seen.add(shape)
                    features.append(feature)
                    kept.append(values)
                if len(features) > MOST_FEATURES:
                    raise LimitError(
                        f"The covariates up to {column.name!r} hold more than {MOST_FEATURES:,} numbers and "
                        "categories. Adjust for fewer, or merge rare categories."
                    )
        return cls(tuple(features), np.column_stack(kept) if kept else np.empty((rows, 0), np.float32))

    def encode(self, columns: Sequence[Column], rows: int) -> Singles:
        """Other rows. Their columns must have the same names, kinds and categories."""
        named: Mapping[str, Column] = {column.name: column for column in columns}
        matrix = np.empty((rows, len(self.features)), np.float32)
        for position, feature in enumerate(self.features):
            if feature.column not in named:
                raise DataError(f"The new rows lack the covariate {feature.column!r}.")
            matrix[:, position] = feature.of(named[feature.column])
        return matrix


def _features(column: Column) -> Iterator[Feature]:
    gaps = np.isnan(column.values)
    values = column.numbers[~gaps]
    if not len(values):
        return
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise DataError(f"The covariate {column.name!r} holds an infinite value.")
    if high > low and column.is_unordered:
        for category, count in zip(*np.unique(values, return_counts=True), strict=True):
            yield Feature(column.name, int(category), centre=count / len(values), scale=0.5)
    elif high > low:
        is_mark = np.all((values == low) | (values == high))
        spread = 0.5 if is_mark else float(np.std((values - low) / (high - low)))
        yield Feature(column.name, centre=float(values.mean()), scale=spread * (high - low))
        if not is_mark:
            yield from _bulk(column.name, values, spread * (high - low))
    if gaps.any():
        yield Feature(column.name, marks_gaps=True, centre=float(gaps.mean()), scale=0.5)


def _bulk(name: str, values: Doubles, deviation: float) -> Iterator[Feature]:
    """One 99999 would squeeze all other values into a point, and leave them unadjusted for."""
    distinct = np.unique(values)
    first, third = distinct[[len(distinct) // 4, (3 * len(distinct) - 1) // 4]].tolist()
    fences = first - 3 * (third - first), third + 3 * (third - first)
    if distinct[0] < fences[0] or distinct[-1] > fences[1]:
        bulk = values.clip(*fences)
        if 0 < _DWARFED * bulk.std() < deviation:
            yield Feature(name, centre=float(bulk.mean()), scale=float(bulk.std()), fences=fences)


def _shape(values: Singles) -> bytes:
    """The same for a feature and its negative."""
    steps = np.round(values * 100).astype(np.int32)
    return sha1(steps * np.sign(steps[(steps != 0).argmax()]), usedforsecurity=False).digest()
