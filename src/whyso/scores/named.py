"""The scores that users choose by name, with the tables that each can take."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from whyso.regression.basis import CURVES
from whyso.regression.correlation import correlation_matrix
from whyso.regression.entropy import marginal_shape_gains
from whyso.runtime.errors import DataError, LimitError
from whyso.runtime.running import Run
from whyso.scores.counts import counts_gain, counts_score
from whyso.scores.evidence import Score, compile_score
from whyso.scores.flexible import flexible_gain
from whyso.scores.linear import linear_gain, linear_score
from whyso.scores.preparing import MOST_LEVELS, category_codes, flexible_score
from whyso.tables.names import listing
from whyso.tables.table import Table

MOST_ROWS = 20_000
"""The rows that one search takes where each fit, or the filling of gaps, has to read them."""
MOST_TERMS = 25_000
MOST_TERM_CELLS = 100_000_000


class NamedScore(ABC):
    orients = False
    """Whether the score can tell apart graphs that imply the same independences."""

    @abstractmethod
    def prepare(self, table: Table) -> None:
        """Refuse an unsuitable table, and compile."""

    @abstractmethod
    def build(self, table: Table, parent_cost: float, rng: Generator, run: Run) -> Score:
        """The score on a table without gaps. A parent with one coefficient costs `parent_cost` nats."""

    def rows(self, table: Table) -> int:
        return min(table.rows, MOST_ROWS) if table.has_gaps else table.rows

    def memory(self, table: Table, rows: int) -> int:
        return 8 * len(table.columns) * (rows + 6 * len(table.columns))

    def notes(self, table: Table) -> tuple[str, ...]:
        note = "Gaps were filled from similar rows, and each link was then checked on observed values."
        return (note,) if table.has_gaps else ()


class Linear(NamedScore):
    def prepare(self, table: Table) -> None:
        if unfit := [column.name for column in table.columns if column.is_unordered]:
            raise DataError(
                f"The linear score needs numbers, not the categories in {listing(unfit, 5)}. "
                'Use the default method, or score="spline".'
            )
        compile_score(linear_gain)

    def build(self, table: Table, parent_cost: float, rng: Generator, run: Run) -> Score:
        if table.gram is not None:
            return linear_score(table.gram.correlation(table.names), table.gram.rows, parent_cost)
        correlation = correlation_matrix([column.numbers for column in table.columns], run)
        return linear_score(correlation, table.rows, parent_cost)


class Categorical(NamedScore):
    def prepare(self, table: Table) -> None:
        if unfit := [column.name for column in table.columns if column.kind == "numeric"]:
            raise DataError(
                f"The categorical score needs categories, not the numbers in {listing(unfit, 5)}. "
                'Use the default method, score="spline", or --types NAME=categorical.'
            )
        compile_score(counts_gain)

    def build(self, table: Table, parent_cost: float, rng: Generator, run: Run) -> Score:
        codes, levels = zip(*(category_codes(c, len(c.categories)) for c in table.columns), strict=True)
        # BDeu itself charges about ½ ln(rows) for each coefficient.
        link_cost = max(parent_cost - math.log(table.rows) / 2, 0)
        return counts_score(np.array(codes), np.array(levels, dtype=np.int32), link_cost)


class Flexible(NamedScore):
    """The default method's score or, if `additive`, only its curves."""

    orients = True

    def __init__(self, *, additive: bool) -> None:
        self._additive = additive

    def prepare(self, table: Table) -> None:
        if self._terms(table) > MOST_TERMS:
            raise LimitError(
                f"These {len(table.columns):,} columns need {self._terms(table):,} terms ({2 + CURVES} for a "
                f"number, one for each category); the limit is {MOST_TERMS:,}. Leave some columns out, or "
                'use BOSS(score="linear").'
            )
        compile_score(flexible_gain)
        marginal_shape_gains(np.arange(8, dtype=np.float32)[None])

    def build(self, table: Table, parent_cost: float, rng: Generator, run: Run) -> Score:
        return flexible_score(table, parent_cost, rng, run, additive=self._additive)

    def rows(self, table: Table) -> int:
        return min(table.rows, MOST_ROWS, MOST_TERM_CELLS // self._terms(table))

    def memory(self, table: Table, rows: int) -> int:
        return 5 * self._terms(table) * (self._terms(table) + 3 * rows)

    def notes(self, table: Table) -> tuple[str, ...]:
        pooled = [column.name for column in table.columns if len(column.categories) > MOST_LEVELS]
        note = f"Categories beyond the {MOST_LEVELS - 1} commonest count as one in {listing(pooled, 10)}."
        return super().notes(table) + ((note,) if pooled else ())

    @staticmethod
    def _terms(table: Table) -> int:
        return sum(min(len(column.categories), MOST_LEVELS) or 2 + CURVES for column in table.columns)


SCORES: dict[str, NamedScore] = {
    "linear": Linear(),
    "spline": Flexible(additive=True),
    "categorical": Categorical(),
}


def fitting_score(table: Table) -> NamedScore:
    """The categorical score if no column is numeric, the linear one if none holds labels, or else splines."""
    if all(column.kind != "numeric" for column in table.columns):
        return SCORES["categorical"]
    return SCORES["spline" if any(column.is_unordered for column in table.columns) else "linear"]
