"""Greedy equivalence search."""

import math
from dataclasses import dataclass

from whyso.discovery.boss import MOST_PARENTS
from whyso.discovery.classes.search import ClassSearch
from whyso.discovery.gaps import confirmed, filled, observed_judge
from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.discovery.orienting import orient
from whyso.runtime.errors import choose, positive_number
from whyso.scores.evidence import Score
from whyso.scores.named import SCORES, NamedScore, fitting_score
from whyso.tables.table import Table


@dataclass(frozen=True)
class GES(Method):
    """Add, drop and then turn edges, always by the step that raises the score most, until none does.

    Args:
        score: "linear" (Gaussian BIC), "spline" (additive curves, any kind of column) or "categorical"
            (BDeu). By default, the first of categorical, linear and spline that suits every column.
        penalty: A parent costs `penalty` × ½ ln(rows) nats; the other scores add the cost of their
            further coefficients. Higher values give sparser graphs.
    """

    score: str | None = None
    penalty: float = 2.0

    def __post_init__(self) -> None:
        if self.score is not None:
            choose("score", self.score, SCORES)
        positive_number("penalty", self.penalty)

    def prepare(self, table: Table) -> Plan:
        named = self._named(table)
        named.prepare(table)
        rows = named.rows(table)
        return Plan(rows, named.memory(table, rows), named.notes(table))

    def search(self, task: Task) -> Finding:
        named = self._named(task.table)

        def score_of(table: Table) -> Score:
            return named.build(table, self.penalty * math.log(table.counted_rows) / 2, task.rng, task.run)

        score = score_of(filled(task))
        # Only the spline score's promises are guesses.
        search = ClassSearch(score, task.rules, task.run, most_parents=MOST_PARENTS, ranked=not named.orients)
        parents = [sorted(family) for family in search.search()]
        task.advance(1)
        judge = observed_judge(score, task, score_of) if named.orients and not task.run.stopped else None
        return orient(confirmed(parents, task, score_of), task.rules, judge)

    def reads_only_correlations(self, table: Table) -> bool:
        return self._named(table) is SCORES["linear"]

    def _named(self, table: Table) -> NamedScore:
        return fitting_score(table) if self.score is None else choose("score", self.score, SCORES)
