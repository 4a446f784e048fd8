"""Orienting each link from its two columns alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from whyso.discovery.auto import Auto
from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.discovery.rules import Rules, pairs_in
from whyso.graphs.equivalence import Pair
from whyso.pairs.pair import pair_of
from whyso.runtime.errors import DataError
from whyso.tables.table import Table

if TYPE_CHECKING:
    from whyso.pairs.direction import Choice
    from whyso.pairs.judge import Judge

_LINK_SEARCH = Auto()
_NOTE = "Each link was oriented from its two columns alone, which common causes can mislead."


@dataclass(frozen=True)
class Pairwise(Method):
    """Orient each link as `whyso.direction` would, surest first, and never close a cycle.

    The links are the skeleton's if one is given, and otherwise those that the default search finds.

    Args:
        method: Whatever `whyso.direction` takes: a name, or a `PairClassifier`.
    """

    method: "Choice" = "classifier"

    def __post_init__(self) -> None:
        _ = self._judge

    @cached_property
    def _judge(self) -> "Judge":
        from whyso.pairs.direction import as_judge  # here, so that other searches need not load it

        return as_judge(self.method)

    def prepare(self, table: Table) -> Plan:
        self._judge.warm_up()
        plan = _LINK_SEARCH.prepare(table)
        return replace(plan, notes=(*plan.notes, _NOTE))

    def search(self, task: Task) -> Finding:
        from whyso.pairs.network import DECISIVE

        def part(size: float) -> Task:
            return replace(task, advance=lambda share: task.advance(size * share))

        rules = task.rules
        is_fixed = not (rules.linkable & ~rules.forced).any()
        found = Finding() if is_fixed else _LINK_SEARCH.search(part(0.8))
        links = {(min(link), max(link)) for link in (*found.arrows, *found.links, *pairs_in(rules.forced))}
        scores = self.log_odds(sorted(links), part(1.0 if is_fixed else 0.2))
        # The main search decides every link. Subsamples abstain on weak evidence, which they share with
        # it and would otherwise turn into confidence.
        least = 0.0 if task.share == 1 else np.log(DECISIVE / (1 - DECISIVE))
        return replace(orient_surest_first(scores, rules, least), notes=found.notes)

    def log_odds(self, links: list[Pair], task: Task) -> dict[Pair, float]:
        """The log odds of low -> high. They are 0 if the rules decide, or the rows or the time ran short."""
        judge, settled, seed = self._judge, task.rules.settled, int(task.rng.integers(2**63))

        def measure(link: Pair) -> object:
            task.advance(1 / len(links))
            if task.run.stopped or settled[link] or settled[link[::-1]]:
                return None
            try:
                pair = pair_of(task.table.select(link), seed)
            except DataError:
                return None
            return judge.measure(pair)

        measures = zip(links, task.run.map(measure, links), strict=True)
        measured = {link: own for link, own in measures if own is not None}
        scores = (ruling.score for ruling in judge.rule(list(measured.values())))
        return dict.fromkeys(links, 0.0) | dict(zip(measured, scores, strict=True))


def orient_surest_first(scores: Mapping[Pair, float], rules: Rules, least: float = 0.0) -> Finding:
    """Point each link (low, high) as its score says, unless the rules or surer arrows imply the reverse.

    A link that nothing implies, and whose score is within `least` of zero, stays unoriented.
    """
    finding, settled = Finding(), rules.settled
    leads_to = rules.precedes | np.eye(len(settled), dtype=bool)
    either = settled | settled.T
    for link in sorted(scores, key=lambda link: (not either[link], -abs(scores[link]), link)):
        ways = [link, link[::-1]] if scores[link] > 0 else [link[::-1], link]
        ways = [way for way in ways if rules.allowed[way] and not leads_to[way[::-1]]]
        if len(ways) == 2 and abs(scores[link]) <= least:
            finding.links.add(link)
        elif ways:
            cause, effect = ways[0]
            finding.arrows.add((cause, effect))
            leads_to[leads_to[:, cause]] |= leads_to[effect]
    return finding
