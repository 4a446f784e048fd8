"""The order in which to sum variables out of a product of tables.

Each variable is one character here and a table's scope is a string, so a step is nearly an einsum equation.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import heapify, heappop, heappush
from itertools import combinations
from math import inf, prod
from random import Random

# The tables to multiply, all their variables, and the cells that those span. The result is the next table.
Step = tuple[list[int], str, int]
Neighbours = dict[str, set[str]]

# Small networks need no search: each pass sums out whatever spans at most this many cells.
_QUICK_PASSES = (64, 256, 1024, 4096, 16384)
_HOPELESS_WIDTH = 48
# Trying one more order costs about as much, for each variable, as multiplying this many cells.
_CELLS_WORTH_A_TRY = 10_000
_SHUFFLED_TRIES = 6
_KEPT = -1


class Plan:
    """Steps that leave one table over the kept variables. `scopes` covers the inputs, then each result."""

    def __init__(self, scopes: Sequence[str], sizes: Mapping[str, int], keep: str) -> None:
        self.scopes = list(scopes)
        self.steps: list[Step] = []
        self.largest = 1
        self.work = 0
        self._sizes = sizes
        self._keep = keep
        holders: dict[str, set[int]] = {variable: set() for variable in sizes}
        for table, scope in enumerate(scopes):
            for variable in scope:
                holders[variable].add(table)
        self.summed = [variable for variable in sizes if variable not in keep]
        self.summed.sort(key=lambda variable: len(holders[variable]))
        for variable in keep:
            holders[variable].add(_KEPT)
        self._holders = holders
        # The cells that each variable was last found to need, until a step changes its tables.
        self._needs = dict.fromkeys(sizes, 0)

    def eliminate(self, order: Iterable[str], most_cells: float = inf) -> list[str]:
        """Sum out each variable in turn, and return those passed over for needing more than `most_cells`."""
        scopes, holders, size = self.scopes, self._holders, self._sizes.__getitem__
        needs, steps, passed_over = self._needs, self.steps, []
        for variable in order:
            if not holders[variable]:
                continue
            if needs[variable] > most_cells:
                passed_over.append(variable)
                continue
            tables = list(holders[variable])
            joint = ""
            for table in tables:
                for other in scopes[table]:
                    if other not in joint:
                        joint += other
            cells = prod(map(size, joint))
            if cells > most_cells:
                needs[variable] = cells
                passed_over.append(variable)
                continue
            left, result = "", len(scopes)
            for other in joint:
                holding = holders[other]
                holding.difference_update(tables)
                # Any variable that no other table holds is summed out in the same step.
                if holding:
                    holding.add(result)
                    needs[other] = 0
                    left += other
            scopes.append(left)
            steps.append((tables, joint, cells))
        return passed_over

    def finish(self) -> "Plan":
        """Add the step that multiplies whatever is left."""
        unused = set(range(len(self.scopes)))
        self.steps.append(([], self._keep, prod(map(self._sizes.__getitem__, self._keep))))
        for tables, _, cells in self.steps:
            unused.difference_update(tables)
            self.work += cells
            if cells > self.largest:
                self.largest = cells
        self.steps[-1][0].extend(unused)
        self.scopes.append(self._keep)
        return self


def plan_elimination(scopes: Sequence[str], sizes: Mapping[str, int], keep: str, limit: int) -> Plan:
    """A cheap plan, sought for no longer than it could save.

    Where every order is far past `limit`, the plan stops at its first hopeless step.
    """
    quick = Plan(scopes, sizes, keep)
    waiting = quick.summed
    for most_cells in _QUICK_PASSES:
        waiting = quick.eliminate(waiting, most_cells)
        if not waiting:
            return quick.finish()
        waiting.reverse()

    plans = []
    for order in _orders(scopes, sizes, keep):
        plan = Plan(scopes, sizes, keep)
        for variable in order:
            if plan.eliminate(variable, 2**_HOPELESS_WIDTH):
                plan.eliminate(variable)
                break
        plans.append(plan.finish())
        best = min(plans, key=lambda plan: (max(plan.largest, limit), plan.work))
        cheap = best.largest <= limit and best.work < _CELLS_WORTH_A_TRY * len(sizes) * len(plans)
        if cheap or (len(plans) > 1 and best.largest > limit * 2**10):
            break
    return best


def _orders(scopes: Sequence[str], sizes: Mapping[str, int], keep: str) -> Iterator[Iterable[str]]:
    neighbours: Neighbours = {variable: set() for variable in sizes}
    for scope in scopes:
        for variable in scope:
            neighbours[variable].update(scope)
    for variable, near in neighbours.items():
        near.discard(variable)
    summed = [variable for variable in sizes if variable not in keep]
    yield _least_fill(neighbours, sizes, dict.fromkeys(summed, 1.0))
    yield _sweep({variable: neighbours[variable].difference(keep) for variable in summed})
    random = Random(0)
    for _ in range(_SHUFFLED_TRIES):
        yield _least_fill(neighbours, sizes, {variable: random.uniform(1, 1.5) for variable in summed})


def _least_fill(graph: Neighbours, sizes: Mapping[str, int], handicap: Mapping[str, float]) -> Iterator[str]:
    """Greedily, the variable whose neighbours lack the fewest links, and then span the fewest cells."""
    neighbours = {variable: set(near) for variable, near in graph.items()}

    def score(variable: str) -> tuple[float, int, str]:
        near = neighbours[variable]
        if len(near) > _HOPELESS_WIDTH:
            return inf, len(near), variable
        lacking = len(near) * (len(near) - 1) - sum([len(near & neighbours[other]) for other in near])
        return lacking * handicap[variable], prod(map(sizes.__getitem__, near)), variable

    scores = {variable: score(variable) for variable in handicap}
    queue = list(scores.values())
    heapify(queue)
    while scores:
        entry = heappop(queue)
        variable = entry[-1]
        if scores.get(variable) != entry:
            continue
        yield variable
        del scores[variable]
        near = neighbours.pop(variable)
        changed = set(near)
        for other in near:
            neighbours[other].remove(variable)
        for first, second in combinations(near, 2):
            if second not in neighbours[first]:
                changed |= neighbours[first] & neighbours[second]
                neighbours[first].add(second)
                neighbours[second].add(first)
        for other in changed:
            if other in scores:
                scores[other] = score(other)
                heappush(queue, scores[other])


def _sweep(neighbours: Neighbours) -> Iterator[str]:
    """Cuthill and McKee's order, from one end of each component. Greedy orders do badly on lattices."""

    def spread(start: str) -> list[str]:
        reached, seen = [start], {start}
        for variable in reached:
            fresh = neighbours[variable] - seen
            seen |= fresh
            reached += sorted(fresh, key=lambda other: (len(neighbours[other]), other))
        return reached

    done: set[str] = set()
    for start in neighbours:
        if start not in done:
            component = spread(spread(start)[-1])
            done.update(component)
            yield from component
