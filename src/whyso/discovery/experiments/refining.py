"""A climb from the graph found with context columns, on a score that can switch mechanisms."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whyso.discovery.experiments.contexts import Contexts
from whyso.discovery.experiments.families import Families
from whyso.discovery.experiments.pieces import Nodes
from whyso.discovery.method import Finding, Task
from whyso.discovery.orienting import EVIDENCE, MISFIT_SHARE, orient
from whyso.discovery.rules import Rules
from whyso.graphs.equivalence import PartlyDirected
from whyso.graphs.walks import reach
from whyso.runtime.running import Stopped

MOST_SWEEPS = 8
FEW_ROWS_EACH = 50
LEAST_GAIN = 0.05


def refined(
    starts: Sequence[Finding], task: Task, codes: NDArray[np.intp], contexts: Contexts, penalty: float
) -> Finding:
    """`task` has the context columns in its table, but not in its rules. The best of the climbs is kept."""
    rules, size = task.rules, len(task.rules.allowed)
    start, graphs = starts[0], [PartlyDirected(size, own.arrows, own.links) for own in starts]
    if not (members := [member for graph in graphs if (member := graph.extension()) is not None]):
        return start
    # Filled values can feign a link, and the first search has checked its own on observed ones.
    near = [set[int]().union(*(graph.adjacent[node] for graph in graphs)) for node in range(size)]
    if not task.table.has_gaps:
        near = [own.union(*(near[other] for other in own)) - {node} for node, own in enumerate(near)]
    cost = 0.15 * math.log(task.table.rows) + math.log(size + len(contexts.labels)) + 3.5
    with suppress(Stopped):
        link_cost = penalty * cost * (1 + 2 * task.share) / 3
        families = Families(task, codes, contexts, [frozenset(own) for own in near], link_cost)
        tops = [_Climb(families, rules, near, member).to_the_top() for member in members]
        parents = max(tops, key=lambda top: sum(families(node, own).score for node, own in enumerate(top)))
        if task.table.rows < FEW_ROWS_EACH * len(contexts.labels):
            # One parent that shares a column's shifts can be cheaper than all of those shifts.
            kept = [
                {parent for parent in own if rules.forced[parent, node]}
                | (own - families.borrowed(node, own))
                for node, own in enumerate(parents)
            ]
            near = PartlyDirected(size, ((p, node) for node, own in enumerate(kept) for p in own)).adjacent
            parents = _Climb(families, rules, near, kept).to_the_top()

        def judge(cause: int, effect: int, shared: Nodes) -> tuple[float, float]:
            forward = families(effect, shared | {cause}).score - families(effect, shared).score
            backward = families(cause, shared | {effect}).score - families(cause, shared).score
            return backward - forward, EVIDENCE + MISFIT_SHARE * max(forward, 0)

        found = orient([sorted(own) for own in parents], rules, judge)
        targets = {(own, node) for node in range(size) for own in families(node, parents[node]).changed}
        return replace(start, arrows=found.arrows, links=found.links, targets=targets)
    return start


class _Climb:
    """Reverses one arrow at a time, and lets both of its ends choose their parents anew."""

    def __init__(
        self, families: Families, rules: Rules, near: Sequence[set[int]], parents: Sequence[set[int]]
    ) -> None:
        self._families, self._rules, self._near = families, rules, near
        self._parents = [frozenset(own) for own in parents]

    def to_the_top(self) -> list[Nodes]:
        for _ in range(MOST_SWEEPS):
            before = self._parents.copy()
            for effect, own in enumerate(before):
                for cause in sorted(own):
                    self._try_reversing(cause, effect)
            for node in range(len(before)):
                self._choose_parents(self._parents, node)
            if self._parents == before:
                break
        return self._parents

    def _try_reversing(self, cause: int, effect: int) -> None:
        trial = self._parents.copy()
        trial[effect] -= {cause}
        if cause not in self._parents[effect] or not self._may_point(trial, effect, cause):
            return
        trial[cause] |= {effect}
        for node in (effect, cause):
            self._choose_parents(trial, node)
        gain = sum(
            self._families(node, trial[node]).score - self._families(node, self._parents[node]).score
            for node in (cause, effect)
        )
        if gain > LEAST_GAIN:
            self._parents = trial

    def _choose_parents(self, parents: list[Nodes], node: int) -> None:
        while True:
            own = parents[node]
            others = [
                other for other in sorted(self._near[node] - own) if self._may_point(parents, other, node)
            ]
            trials = [own - {parent} for parent in sorted(own) if not self._rules.forced[parent, node]]
            trials += [own | {other} for other in self._families.promising(node, own, others)]
            best = max([own, *trials], key=lambda trial: self._families(node, trial).score)
            if best == own:
                return
            parents[node] = best

    def _may_point(self, parents: list[Nodes], cause: int, effect: int) -> bool:
        def earlier(node: int) -> Nodes:
            return parents[node].union(np.flatnonzero(self._rules.precedes[:, node]).tolist())

        return bool(self._rules.allowed[cause, effect]) and effect not in reach([cause], earlier)
