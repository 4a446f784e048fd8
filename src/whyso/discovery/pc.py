"""The PC search."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from whyso.dependence.testing import Tester
from whyso.discovery.constraints.asking import Asker
from whyso.discovery.constraints.cpdag import orient_cpdag
from whyso.discovery.constraints.method import ConstraintMethod
from whyso.discovery.constraints.skeleton import Skeleton
from whyso.discovery.fci import FCI
from whyso.discovery.method import Finding, Task
from whyso.discovery.rules import Rules
from whyso.runtime.running import Run, Stopped


@dataclass(frozen=True)
class PC(ConstraintMethod):
    """Unlink the pairs that some set of columns makes independent, then orient what colliders imply.

    Args:
        test: The name of an independence test, a `Test`, or a function of (x, y, given), as column names,
            that returns a p-value or a result with `.p_value`.
        alpha: A p-value above this removes a link. Lower values give sparser graphs.
        depth: The most columns to condition on. No limit by default.
    """

    def allowing_hidden(self) -> FCI:
        return FCI(self.test, self.alpha, self.depth)

    def search_with(self, tester: Tester, task: Task) -> Finding:
        return pc_search(tester, task.rules, self.alpha, self.depth, task.run, task.advance, task.table.names)


def pc_search(
    tester: Tester,
    rules: Rules,
    alpha: float,
    depth: int | None,
    run: Run,
    advance: Callable[[float], None] | None = None,
    names: Sequence[str] = (),
) -> Finding:
    """PC-stable on the nodes that `rules` numbers. `names` serve only to word the notes.

    If the run is stopped, it returns the links not yet removed, oriented by knowledge alone.
    """
    skeleton, triples = Skeleton(Asker(tester, run, advance), rules.forced, alpha, depth), None
    with suppress(Stopped):
        skeleton.thin(rules.allowed | rules.allowed.T)
        triples = skeleton.triples()
        skeleton.asker.finish()
    finding = orient_cpdag(skeleton, triples, rules, names or list(map(str, range(len(rules.forced)))))
    return replace(finding, separations=skeleton.separations)
