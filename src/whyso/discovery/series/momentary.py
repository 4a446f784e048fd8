"""Tests that also hold fixed the past of both ends, as the PCMCI family asks."""

import numpy as np

from whyso.dependence.testing import Columns, Outcome, Tester
from whyso.discovery.constraints.asking import Nodes
from whyso.discovery.separations import NONE
from whyso.discovery.series.lagging import Lagging
from whyso.regression.vectors import Doubles
from whyso.runtime.running import Run


class Momentary(Tester):
    """Tests a column x against a column y at lag 0, given the columns asked for and those held for either.

    Lists of columns are rows, padded with `NONE`. It keeps state, so each search needs its own.
    """

    def __init__(self, tester: Tester, lagging: Lagging, run: Run) -> None:
        self.lagging, self.run, self._tester = lagging, run, tester
        self.hold(np.empty((lagging.variables, 0), dtype=np.intp), at_every_lag=False)

    def hold(self, parents: Nodes, *, at_every_lag: bool) -> None:
        """From now on hold each variable's `parents` fixed: at lag 0, or also shifted along with it."""
        size, lags = self.lagging.variables, self.lagging.lags
        held = np.full((lags + 1, *parents.shape), NONE, dtype=np.intp)
        for lag in range(lags + 1 if at_every_lag else 1):
            held[lag] = np.where(parents == NONE, NONE, parents + lag * size)
        self._held = held.reshape((lags + 1) * size, parents.shape[1])

    def __call__(self, x: Columns, y: Columns, given: Columns) -> Outcome:
        self.run.check()
        conditions = dict.fromkeys([*given, *self._held[y[0]].tolist(), *self._held[x[0]].tolist()])
        return self._tester(x, y, [column for column in conditions if column not in (NONE, *x, *y)])

    def p_values(self, x: Nodes, y: Nodes, given: Nodes) -> Doubles:
        return self.outcomes(x, y, given)[0]

    def outcomes(self, x: Nodes, y: Nodes, given: Nodes) -> tuple[Doubles, Doubles]:
        """The p-value and the statistic of each test. It raises `Stopped` once the run is stopped."""
        triples = zip(x.tolist(), y.tolist(), given.tolist(), strict=True)
        found = np.array([self([one], [other], rest)[:2] for one, other, rest in triples]).reshape(-1, 2)
        return found[:, 0], found[:, 1]


def padded(owners: Nodes, members: Nodes, size: int) -> Nodes:
    """A row of members for each of `size` owners, which must come sorted."""
    places = places_among(owners)
    rows = np.full((size, places.max(initial=-1) + 1), NONE, dtype=np.intp)
    rows[owners, places] = members
    return rows


def places_among(owners: Nodes) -> Nodes:
    """How many entries before each one have the same owner."""
    return np.arange(len(owners)) - np.searchsorted(owners, owners)
