"""What BOSS and GES share: one local score, chosen by name, and a penalty for each parent."""

import math

from whyso.discovery.method import Method, Plan, Task
from whyso.runtime.errors import choose, positive_number
from whyso.scores.evidence import Score
from whyso.scores.named import SCORES, NamedScore, fitting_score
from whyso.tables.table import Table


class ScoredMethod(Method):
    """Subclasses declare `score` and `penalty` as fields, in an order of their own."""

    score: str | None
    penalty: float

    def __post_init__(self) -> None:
        if self.score is not None:
            choose("score", self.score, SCORES)
        positive_number("penalty", self.penalty)

    def prepare(self, table: Table) -> Plan:
        named = self._named(table)
        named.prepare(table)
        rows = named.rows(table)
        return Plan(rows, named.memory(table, rows), named.notes(table))

    def reads_only_correlations(self, table: Table) -> bool:
        return self._named(table) is SCORES["linear"]

    def _named(self, table: Table) -> NamedScore:
        return fitting_score(table) if self.score is None else choose("score", self.score, SCORES)

    def _score(self, named: NamedScore, task: Task, table: Table) -> Score:
        """The score on `table`, which is the task's with its gaps filled, or a part of it."""
        return named.build(table, self.penalty * math.log(table.counted_rows) / 2, task.rng, task.run)
