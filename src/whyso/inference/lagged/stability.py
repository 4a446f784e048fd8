"""Telling a path that has exploded from one that only wanders or follows a trend."""

from collections.abc import Iterable, Mapping

import numpy as np

from whyso.graphs.edges import spell
from whyso.inference.lagged.dynamics import Cases, Dynamics
from whyso.runtime.errors import DataError

_ROOM = 20.0
"""In ranges of the data, for each length of the data that is simulated."""


class Watch:
    """Its limits widen with time, and with how far an intervention itself moves its variable."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._depth, self._length, self._pushed = dynamics.depth, dynamics.series.depths.max() + 1, 0.0
        self.ranges: Mapping[str, tuple[float, float]] = {
            name: (np.nanmin(column.values), np.nanmax(column.values))
            for name, column in dynamics.columns.items()
            if column.kind == "numeric"
        }

    def excess(self, cases: Cases, step: int, name: str) -> float:
        """How far the paths lie outside the range of the data, as a multiple of it."""
        if name not in self.ranges:
            return 0.0
        (low, high), values = self.ranges[name], cases.paths[name][self._depth + step]
        return float(np.max([low - values.min(), values.max() - high, 0]) / (high - low or np.inf))

    def exploded(self, cases: Cases, step: int, names: Iterable[str], changed: Iterable[str]) -> str | None:
        """A variable that is past its limit at this step. Call it for each step in turn."""
        if not step:
            self._pushed = max((self.excess(cases, step, name) for name in changed), default=0.0)
        limit = _ROOM * (1 + step / self._length) + (_ROOM + step) * (step + 1) * self._pushed
        return next((name for name in names if not self.excess(cases, step, name) <= limit), None)


def explosion(name: str, step: int) -> DataError:
    return DataError(
        f"The fitted system is explosive: by step {step}, {spell(name)} has run far past anything in the "
        "data. Ask for fewer steps or a smaller change, take logarithms of what grows by a percentage, "
        'or fit with mechanisms="linear".'
    )
