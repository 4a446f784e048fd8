"""The F-test of a block of columns in a least-squares fit."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import fdtrc

from whyso.dependence.testing import Columns, Outcome, Tester
from whyso.regression.correlation import correlation_matrix
from whyso.regression.vectors import Doubles
from whyso.tables.table import Table

EXPLAINED = 1e-10
"""A column with less than this share of its variance left is a function of the others."""


class FTester(Tester):
    """Whether the columns x improve the fit of the column y on the given ones and a constant.

    It keeps the last fit, since tests of different blocks often share one. So each search needs its own.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._correlation = None if table.has_gaps else correlation_matrix([c.numbers for c in table.columns])
        self._fit = _Fit(frozenset(), np.empty((0, 0)))
        self._effect, self._rows, self._with_effect = -1, table.rows, np.empty(0)

    def __call__(self, x: Columns, y: Columns, given: Columns) -> Outcome:
        model, (effect,) = frozenset([*x, *given]), y
        if model != self._fit.model or effect != self._effect:
            self._refit(model, effect)
        fit, rows = self._fit, self._rows
        block = [fit.places[column] for column in x if column in fit.places]
        freedom = rows - len(fit.places) - 1
        if not block or freedom < 1:
            return Outcome(1.0, 0.0, rows)
        # The block's columns of the inverse factor span what it adds to the others.
        span = np.linalg.qr(fit.inverse[:, block])[0]
        gain = np.square(self._with_effect @ span).sum()
        left = max(1 - float(self._with_effect @ self._with_effect), EXPLAINED)
        statistic = gain / len(block) / (left / freedom)
        return Outcome(float(fdtrc(len(block), freedom, statistic)), float(statistic), rows)

    def _refit(self, model: frozenset[int], effect: int) -> None:
        members = sorted(model)
        if self._correlation is None:
            own = self._table.select([*members, effect]).complete_rows()
            columns = [column.numbers for column in own.columns]
            correlation = correlation_matrix(columns) if own.rows else np.eye(len(columns))
            self._fit, self._rows = _Fit(model, correlation[:-1, :-1]), own.rows
            with_effect = correlation[-1, :-1]
        else:
            if model != self._fit.model:
                self._fit = _Fit(model, self._correlation[np.ix_(members, members)])
            with_effect = self._correlation[effect, members]
        self._effect, self._with_effect = effect, self._fit.inverse @ with_effect[self._fit.kept]


class _Fit:
    """The inverse Cholesky factor of a model's columns. Those that more recent ones determine drop out."""

    def __init__(self, model: frozenset[int], correlation: Doubles) -> None:
        self.model, members = model, sorted(model)
        factor, self.kept = _factor(correlation)
        self.inverse = solve_triangular(factor, np.eye(len(factor)), lower=True, check_finite=False)
        self.places = {members[position]: place for place, position in enumerate(self.kept.tolist())}


def _factor(correlation: Doubles) -> tuple[Doubles, NDArray[np.intp]]:
    factor = np.zeros_like(correlation)
    for column in range(len(factor)):
        left = correlation[column:, column] - factor[column:, :column] @ factor[column, :column]
        if left[0] > EXPLAINED:
            factor[column:, column] = left / np.sqrt(left[0])
    kept = np.flatnonzero(factor.diagonal())
    return factor[np.ix_(kept, kept)], kept
