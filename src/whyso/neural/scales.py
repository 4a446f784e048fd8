"""Columns as the networks see them: normal scores of the ranks, whatever the units and the tails."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from whyso.regression.vectors import Doubles
from whyso.tables.table import Column, Table


class Scale:
    """Between a column's codes and their scores. Tied values, and so categories, fill an interval each."""

    def __init__(self, column: Column) -> None:
        self._sorted = np.sort(column.values[~np.isnan(column.values)])
        self._is_discrete = column.kind != "numeric" or bool((self._sorted % 1 == 0).all())
        self._has_categories = column.kind != "numeric"

    @property
    def cuts(self) -> Doubles:
        """The scores at which one category gives way to the next. A numeric column has none."""
        starts = np.flatnonzero(self._has_categories & (np.diff(self._sorted) > 0)) + 1
        return np.asarray(ndtri(starts / len(self._sorted)))

    def covers(self, codes: Doubles) -> NDArray[np.bool_]:
        return np.asarray((self._sorted[0] <= codes) & (codes <= self._sorted[-1]))

    def scores(self, codes: Doubles, rng: np.random.Generator) -> Doubles:
        seen, spread = self._sorted, rng.random(len(codes))
        if not len(seen):
            return np.full(len(codes), np.nan)
        low, high = np.searchsorted(seen, codes, "left"), np.searchsorted(seen, codes, "right")
        ranks = np.clip(low + spread * (high - low), 0.5, len(seen) - 0.5)
        return np.where(np.isnan(codes), np.nan, ndtri(ranks / len(seen)))

    def codes(self, scores: Doubles) -> Doubles:
        places = np.clip(ndtr(scores) * len(self._sorted) - 0.5, 0, len(self._sorted) - 1)
        if self._is_discrete:
            return np.asarray(self._sorted[places.round().astype(np.intp)])
        return np.asarray(np.interp(places, np.arange(len(self._sorted)), self._sorted))


def scored(table: Table, rng: np.random.Generator) -> NDArray[np.float32]:
    """[row, column], with NaN for gaps."""
    scores = [Scale(column).scores(column.values, rng) for column in table.columns]
    return np.stack(scores, axis=1, dtype=np.float32)
