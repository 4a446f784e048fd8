"""PCMCI (Runge et al. 2019): lagged links, each tested given the past of both its ends."""

from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np

from whyso.dependence.testing import Test
from whyso.discovery.constraints.asking import Asker
from whyso.discovery.constraints.method import TestFunction
from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.discovery.pc import PC
from whyso.discovery.series.false_discoveries import discoveries
from whyso.discovery.series.momentary import Momentary
from whyso.discovery.series.momentary_linear import compile_momentary, momentary
from whyso.discovery.series.pc1 import Candidates, lagged_arrows, most_given
from whyso.runtime.errors import OptionError, positive_number, whole_number
from whyso.runtime.running import Stopped
from whyso.tables.table import Table


@dataclass(frozen=True)
class MomentaryMethod(Method):
    """What PCMCI and PCMCI+ have in common. They take tests as PC does."""

    test: str | Test | TestFunction = "kernel"
    alpha: float = 0.01
    max_given: int | None = field(default=None, kw_only=True)

    needs_lags = True
    steadied = False

    def __post_init__(self) -> None:
        self._test()
        if self.max_given is not None:
            whole_number("max_given", self.max_given, 1)

    def deepest_lag(self, lags: int) -> int:
        return 2 * lags  # the parents of the earliest cause

    def prepare(self, table: Table) -> Plan:
        plan = PC(self.test, self.alpha).prepare(table)
        compile_momentary(self._test(), table)
        return plan

    def search(self, task: Task) -> Finding:
        assert task.lagging is not None
        assert task.lagging.depth >= 2 * task.lagging.lags
        test = self._test()
        most = max(most_given(test, task.table) // 2, 1)
        tester = momentary(test, task.table, task.lagging, task.rng, task.run)
        return self._search(tester, task, min(most, self.max_given or most))

    def _test(self) -> Test:
        return PC(self.test, self.alpha).tests()[1]

    @abstractmethod
    def _search(self, tester: Momentary, task: Task, most: int) -> Finding:
        """At most `most` lagged columns are held fixed for each end of a link."""


@dataclass(frozen=True)
class PCMCI(MomentaryMethod):
    """Select likely parents of each series, then test every lagged link given those of both ends.

    It works only on a series (`lags=`), and assumes that nothing acts within one step.

    Args:
        test: The name of an independence test, a `Test`, or a function of (x, y, given), as names of lagged
            columns, that returns a p-value.
        alpha: A link is kept if its p-value is at most this.
        pc_alpha: The level at which parents are selected. It is lax, since a missed one does more harm than
            a spare one.
        fdr: Whether `alpha` bounds the expected share of false links among those found, in place of each
            absent link's chance of being found.
        max_given: The most parents to hold fixed for each end. By default, as many as the rows allow.
    """

    pc_alpha: float = 0.2
    fdr: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if positive_number("pc_alpha", self.pc_alpha) >= 1:
            raise OptionError(f"pc_alpha must be between 0 and 1; got {self.pc_alpha!r}.")
        if not isinstance(self.fdr, bool):
            raise OptionError(f"fdr is True or False; got {self.fdr!r:.80}.")

    def _search(self, tester: Momentary, task: Task, most: int) -> Finding:
        asker, candidates = Asker(tester, task.run, task.advance), Candidates(tester.lagging, task.rules)
        causes, effects = lagged_arrows(tester.lagging, task.rules)
        try:
            candidates.thin(tester, asker, self.pc_alpha, most)
            tester.hold(candidates.parents(most), at_every_lag=True)
            asker.expect(len(causes))
            p_values = asker.p_values(causes, effects, np.empty((len(causes), 0), dtype=np.intp))
        except Stopped:
            return Finding(candidates.arrows(self.alpha))
        asker.finish()
        is_own_past = causes % tester.lagging.variables == effects
        kept = discoveries(p_values, is_own_past, self.alpha) if self.fdr else p_values <= self.alpha
        kept |= task.rules.forced[causes, effects]
        arrows = set(zip(causes[kept].tolist(), effects[kept].tolist(), strict=True))
        return Finding(arrows, notes=candidates.notes(most))
