"""Which columns' mechanisms differ between two tables, and what kind of shift that makes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from whyso.checking.diagnosis import adjusted
from whyso.dependence.kernel import Kernel
from whyso.graphs.graph import Graph
from whyso.learning.advice.pooling import FEWEST_ROWS
from whyso.learning.advice.roles import possible_relatives, undecided_neighbours
from whyso.runtime.running import Run
from whyso.tables.table import Column, Table

COVARIATE, TARGET, MECHANISM, UNDECIDED = "covariate shift", "target shift", "changed mechanism", "undecided"
MOST_UNDECIDED = 3
"""Up to this many undecided links, every way to orient them is tried."""


class Mechanism(NamedTuple):
    """Whether a column depends on the given ones in the new table as it did in the old."""

    column: str
    given: tuple[str, ...]
    p_value: float
    adjusted_p_value: float
    changed: bool


class Changes(NamedTuple):
    mechanisms: tuple[Mechanism, ...]
    shifts: tuple[str, ...]
    notes: tuple[str, ...]


def changes(pooled: Table, old: int, graph: Graph, target: str, alpha: float, seed: int, run: Run) -> Changes:
    """A mechanism has changed if its column, given its parents, depends on which table a row is from."""
    position = {name: at for at, name in enumerate(pooled.names)}
    source = Column("", "binary", 1.0 * (np.arange(pooled.rows) >= old), (0, 1), True)
    tester = Kernel().on(Table((*pooled.columns, source)), np.random.default_rng(seed))
    is_labelled = not np.isnan(pooled.columns[position[target]].values[old:]).all()

    def test(name: str, given: Sequence[str]) -> float:
        return tester([position[name]], [len(position)], [position[other] for other in given]).p_value

    def likeliest(name: str) -> tuple[float, tuple[str, ...]]:
        """Where its parents are undecided, a column has changed only if it has under every choice."""
        choices = _parent_sets(graph, name)
        if not is_labelled:
            choices = (_seen_through(graph, target, name, parents) for parents in choices)
        return max((test(name, given), given) for given in dict.fromkeys(choices))

    names = sorted(name for name in graph.nodes if is_labelled or name != target)
    children, unsure = set(graph.children(target)), set(undecided_neighbours(graph, target))
    tested = dict(zip(names, run.map(likeliest, names), strict=True))
    mechanisms = _judged(tested, alpha)
    if (
        not is_labelled
        and len(children) > 1
        and not any(m.changed and m.column in children for m in mechanisms)
    ):
        # A link that flips can leave every effect's own spread as it was, and show only between them.
        for name in sorted(children):
            siblings = children - {name, *graph.descendants(name)}
            given = _seen_through(graph, target, name, (*graph.parents(name), *siblings))
            p_value, given = min(tested[name], (test(name, given), given))
            tested[name] = min(2 * p_value, 1.0), given
        mechanisms = _judged(tested, alpha)
    changed = {mechanism.column for mechanism in mechanisms if mechanism.changed}
    shifts = {COVARIATE} if changed - children - unsure - {target} else set()
    notes: tuple[str, ...] = ()
    if is_labelled:
        if target in changed:
            shifts.add(MECHANISM if graph.parents(target) else TARGET)
        if changed & children:
            shifts.add(MECHANISM)
        if changed & unsure:
            # Whatever the directions are, this says whether the rule for the target has held.
            blanket = sorted({*graph.neighbours(target), *graph.parents(children)} - {target})
            shifts.add(COVARIATE if test(target, blanket) > alpha else MECHANISM)
    else:
        if changed & (children | unsure):
            shifts.add(_unlabelled_shift(pooled, old, graph, target, changed, seed))
        notes = (
            f"The new table has no {target!r}, so a change in its mechanism shows only in its effects, if it "
            "has any. A few labelled new rows would test it.",
        )
    ordered = tuple(kind for kind in (COVARIATE, TARGET, MECHANISM, UNDECIDED) if kind in shifts)
    return Changes(tuple(sorted(mechanisms, key=lambda each: each.p_value)), ordered, notes)


def _judged(tested: Mapping[str, tuple[float, tuple[str, ...]]], alpha: float) -> list[Mechanism]:
    rates = adjusted([p_value for p_value, _ in tested.values()]).tolist()
    return [
        Mechanism(name, given, p_value, rate, rate <= alpha)
        for (name, (p_value, given)), rate in zip(tested.items(), rates, strict=True)
    ]


def _parent_sets(graph: Graph, name: str) -> Iterator[tuple[str, ...]]:
    unsure = undecided_neighbours(graph, name)
    sizes = range(len(unsure) + 1) if len(unsure) <= MOST_UNDECIDED else (0, 1, len(unsure))
    for size in sizes:
        for extra in combinations(unsure, size):
            yield tuple(sorted({*graph.parents(name), *extra}))


def _seen_through(graph: Graph, target: str, name: str, parents: tuple[str, ...]) -> tuple[str, ...]:
    """Parents, with the unseen target replaced by its own causes and by those of its effects among them."""
    if target not in parents:
        return parents
    given, below = set(parents), graph.descendants(target)
    given.update(
        graph.parents([target, *(node for node in below if node in {*given, *graph.ancestors(given)})])
    )
    return tuple(sorted(given - {target, name}))


def _unlabelled_shift(
    pooled: Table, old: int, graph: Graph, target: str, changed: set[str], seed: int
) -> str:
    """The target's neighbours have moved. Either it has, or the way that it acts on them."""
    from whyso.learning.shift.shares import target_movement
    from whyso.learning.shift.wrapping import default_learner

    if graph.parents(target):  # Its own mechanism or an effect's, unless a moved neighbour is one more cause.
        return MECHANISM if changed & set(graph.children(target)) else UNDECIDED
    columns = dict(zip(pooled.names, pooled.columns, strict=True))
    effects = [name for name in graph.neighbours(target) if name not in graph.parents(target)]
    others = possible_relatives(graph, target, graph.parents) | set(graph.ancestors(effects))
    labels, for_classes = columns[target].values, columns[target].kind != "numeric"
    is_labelled = ~np.isnan(labels)
    frame = pd.DataFrame(
        {
            c.name: c.values.astype(str) if c.is_unordered else c.values
            for c in map(columns.__getitem__, effects)
        }
    )[is_labelled | (np.arange(pooled.rows) >= old)]
    if changed & (others - set(effects)) or is_labelled.sum() < FEWEST_ROWS:
        return UNDECIDED
    movement = target_movement(default_learner(frame, for_classes), frame, labels[is_labelled], seed)
    if movement.is_target_shift:
        return TARGET
    return UNDECIDED if changed & set(undecided_neighbours(graph, target)) else MECHANISM
