"""Best order score search."""

import math
from dataclasses import dataclass

from whyso.discovery.gaps import confirmed, filled, observed_judge
from whyso.discovery.method import Finding, Method, Plan, Task
from whyso.discovery.orders.climbing import compiled_climb
from whyso.discovery.orders.search import KICKS_A_ROUND, OrderSearch, spanning_order
from whyso.discovery.orienting import orient
from whyso.runtime.errors import choose, positive_number, whole_number
from whyso.scores.evidence import Score
from whyso.scores.named import SCORES, NamedScore, fitting_score
from whyso.tables.table import Table

MOST_PARENTS = 40
PATIENCE = 12


@dataclass(frozen=True)
class BOSS(Method):
    """Search over the orders of the variables, for one kind of relation.

    Args:
        score: "linear" (Gaussian BIC), "spline" (additive curves, any kind of column) or "categorical"
            (BDeu). By default, the first of categorical, linear and spline that suits every column.
        restarts: How often to disturb the best order and climb again.
        penalty: A parent costs `penalty` × ½ ln(rows) nats; the other scores add the cost of their
            further coefficients. Higher values give sparser graphs.
    """

    score: str | None = None
    restarts: int = 10
    penalty: float = 2.0

    def __post_init__(self) -> None:
        if self.score is not None:
            choose("score", self.score, SCORES)
        whole_number("restarts", self.restarts)
        positive_number("penalty", self.penalty)

    def prepare(self, table: Table) -> Plan:
        named = self._named(table)
        named.prepare(table)
        compiled_climb()
        rows = named.rows(table)
        return Plan(rows, named.memory(table, rows), named.notes(table))

    def search(self, task: Task) -> Finding:
        named, rng = self._named(task.table), task.rng

        def score_of(table: Table) -> Score:
            return named.build(table, self.penalty * math.log(table.counted_rows) / 2, rng, task.run)

        score = score_of(filled(task))
        search = OrderSearch(score, task.rules, task.run, patience=PATIENCE, most_parents=MOST_PARENTS)
        best = search.settle(search.climb(spanning_order(score.association), rng), 2, rng)
        task.advance(1 / (self.restarts + 1))
        for _ in range(self.restarts):
            if task.run.stopped:
                break
            best = search.settle(search.kick(best, KICKS_A_ROUND, rng), 1, rng)
            task.advance(1 / (self.restarts + 1))
        judge = observed_judge(score, task, score_of) if named.orients and not task.run.stopped else None
        return orient(confirmed(best.parents, task, score_of), task.rules, judge)

    def reads_only_correlations(self, table: Table) -> bool:
        return self._named(table) is SCORES["linear"]

    def _named(self, table: Table) -> NamedScore:
        return fitting_score(table) if self.score is None else choose("score", self.score, SCORES)
