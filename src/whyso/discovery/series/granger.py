"""Granger's test: whether the past of one series helps to predict another."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from whyso.dependence.catalogue import as_test
from whyso.dependence.testing import Test, Tester
from whyso.discovery.constraints.asking import Asker
from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.discovery.rules import pairs_in
from whyso.discovery.separations import NONE
from whyso.discovery.series.f_test import FTester
from whyso.discovery.series.false_discoveries import discoveries
from whyso.discovery.series.lagging import Lagging
from whyso.discovery.series.momentary_linear import compile_momentary, momentary
from whyso.discovery.series.pc1 import Candidates, most_given
from whyso.runtime.errors import OptionError, choose, positive_number
from whyso.runtime.running import Stopped
from whyso.tables.table import Table

TESTS = {"linear": "gauss", "nonlinear": "kernel", "gauss": "gauss", "kernel": "kernel"}
SELECTION_LEVEL = 0.05
ROWS_PER_COLUMN = 1.5
"""With fewer complete rows than this for each lagged column, a fit on all of them has little power left."""


@dataclass(frozen=True)
class Granger(Method):
    """Test all the lags of a source at once, then report the lags that carry each link.

    It works only on a series (`lags=`), and assumes that nothing acts within one step.

    Args:
        test: "linear" is the F-test. "nonlinear" is the kernel test, which takes any kind of column.
        alpha: The expected share of false links among those found (Benjamini and Hochberg).
        conditional: Whether the past of the other series is held fixed. If not, only the target's is, so
            that indirect links and common causes count too.
    """

    test: str = "linear"
    alpha: float = 0.05
    conditional: bool = True

    needs_lags = True
    steadied = False

    def __post_init__(self) -> None:
        self._test()
        if positive_number("alpha", self.alpha) >= 1:
            raise OptionError(f"alpha must be between 0 and 1; got {self.alpha!r}.")
        if not isinstance(self.conditional, bool):
            raise OptionError(f"conditional is True or False; got {self.conditional!r:.80}.")

    def prepare(self, table: Table) -> Plan:
        self._test().check(table)
        compile_momentary(self._test(), table)
        size, note = len(table.columns), "Each test used the rows that have values in all of its columns."
        return Plan(table.rows, 8 * size * (12 * table.rows + 4 * size), (note,) if table.has_gaps else ())

    def search(self, task: Task) -> Finding:
        lagging, table, test = task.lagging, task.table, self._test()
        assert lagging is not None
        is_linear, lagged = test.name == "gauss", lagging.variables * lagging.lags
        tester = FTester(table) if is_linear else test.on(table, task.rng)
        fewest = max(ROWS_PER_COLUMN * lagged + 10, table.rows / 4)
        if not self.conditional or (is_linear and table.complete_rows().rows >= fewest):
            return self.search_with(tester, task)
        # Given its parents, the rest of the past says nothing more about a series.
        candidates, most = Candidates(lagging, task.rules), max(most_given(test, table) - 2 * lagging.lags, 1)
        selector = momentary(test, table, lagging, task.rng, task.run)
        candidates.thin(selector, Asker(selector, task.run), SELECTION_LEVEL, most)
        others = [[column for column in row if column != NONE] for row in candidates.parents(most).tolist()]
        note = (
            f"There are too few complete steps to hold all {lagged:,} lagged columns fixed, so each test was "
            "given the target's own past and its likely parents."
        )
        finding = self.search_with(tester, task, others)
        return Finding(finding.arrows, notes=(note,) * is_linear + candidates.notes(most))

    def search_with(
        self, tester: Tester, task: Task, others: Sequence[Sequence[int]] | None = None
    ) -> Finding:
        """`others` holds, for each target, the columns that stand for the past of the other series."""
        lagging, rules = task.lagging, task.rules
        assert lagging is not None
        size = lagging.variables
        if others is None:
            others = [range(size, size * (lagging.lags + 1)) if self.conditional else ()] * size
        blocks, p_values = [], []
        for target in range(size):
            held = list(dict.fromkeys([*_past(lagging, target), *others[target]]))
            for source in range(size):
                if lags := [column for column in _past(lagging, source) if rules.allowed[column, target]]:
                    blocks.append(_Block(tester, task, target, lags, held))
        with suppress(Stopped):
            for block in blocks:
                p_values.append(block.p_value(block.lags))
                task.advance(0.8 / len(blocks))
        # A block that time ran out on still counts towards the number of tests.
        p_values += [1.0] * (len(blocks) - len(p_values))
        is_own_past = np.array([block.lags[0] % size == block.target for block in blocks], dtype=bool)
        arrows = {(cause, effect) for cause, effect in pairs_in(rules.forced[:, :size]) if cause >= size}
        for number in np.flatnonzero(discoveries(np.array(p_values), is_own_past, self.alpha)).tolist():
            block = blocks[number]
            arrows.update((column, block.target) for column in block.carriers(self.alpha))
        task.advance(0.2)
        return Finding(arrows)

    def _test(self) -> Test:
        return as_test(choose("test", self.test, TESTS))


@dataclass(frozen=True)
class _Block:
    """The lags of one source, as columns, in the model of one target."""

    tester: Tester
    task: Task
    target: int
    lags: list[int]
    held: list[int]

    def p_value(self, tested: list[int]) -> float:
        """That these lags add nothing to the source's other lags and the columns held."""
        self.task.run.check()
        given = [column for column in dict.fromkeys(self.held + self.lags) if column not in tested]
        return self.tester(tested, [self.target], given).p_value

    def carriers(self, alpha: float) -> list[int]:
        """The lags that matter by themselves, and as many more as it takes for the rest to add nothing.

        Neighbouring lags of a smooth series can stand in for each other, so that none matters by itself.
        Once the run is stopped, the link is left out.
        """
        if len(self.lags) == 1:
            return self.lags
        level = alpha / len(self.lags)
        try:
            rest = [column for column in self.lags if self.p_value([column]) > level]
            while rest == self.lags or (len(rest) > 1 and self.p_value(rest) <= level):
                rest = max(([other for other in rest if other != one] for one in rest), key=self.p_value)
        except Stopped:
            return []
        return [column for column in self.lags if column not in rest]


def _past(lagging: Lagging, variable: int) -> list[int]:
    return [lagging.column(variable, lag) for lag in range(1, lagging.lags + 1)]
