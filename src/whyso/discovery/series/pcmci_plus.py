"""PCMCI+ (Runge 2020): lagged links and links within one step."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, islice

import numpy as np

from whyso.discovery.constraints.asking import LARGEST_BATCH, Asker, Nodes
from whyso.discovery.constraints.cpdag import orient_cpdag
from whyso.discovery.constraints.skeleton import Pools, Skeleton, Triples
from whyso.discovery.method import Finding, Task
from whyso.discovery.separations import NONE
from whyso.discovery.series.momentary import Momentary, padded
from whyso.discovery.series.pc1 import Candidates
from whyso.discovery.series.pcmci import MomentaryMethod
from whyso.regression.vectors import Flags
from whyso.runtime.running import Stopped


@dataclass(frozen=True)
class PCMCIPlus(MomentaryMethod):
    """Select likely lagged parents, then run PC within a step, holding those of both ends fixed.

    It works only on a series (`lags=`). The majority rule decides colliders, and Meek's rules the rest.

    Args:
        test: The name of an independence test, a `Test`, or a function of (x, y, given), as names of lagged
            columns, that returns a p-value.
        alpha: A p-value above this removes a link. Lower values give sparser graphs.
        max_given: The most lagged parents to hold fixed for each end, and the most columns of one step.
            By default, as many as the rows allow.
    """

    def _search(self, tester: Momentary, task: Task, most: int) -> Finding:
        size, lags = tester.lagging.variables, tester.lagging.lags
        rules = task.rules.select(range(size * (lags + 1)))
        asker, candidates = Asker(tester, task.run, task.advance), Candidates(tester.lagging, rules)
        skeleton, triples = Skeleton(asker, rules.forced, self.alpha, most), None
        with suppress(Stopped):
            try:
                candidates.thin(tester, asker, self.alpha, most)
            finally:
                for cause, effect in candidates.arrows(self.alpha):
                    skeleton.linked[cause, effect] = skeleton.linked[effect, cause] = True
            tester.hold(candidates.parents(most), at_every_lag=True)
            _thin(skeleton, rules.allowed[:size, :size])
            triples = _triples(skeleton, size)
            asker.finish()
        rules.precedes[size:] = False  # no cycle runs through the past, and looking for one there is slow
        finding = orient_cpdag(skeleton, triples, rules, task.table.names)
        return replace(finding, notes=(*candidates.notes(most), *finding.notes))


def _thin(skeleton: Skeleton, allowed: Flags) -> None:
    """Link the allowed pairs of one step, then drop each link that its end's same-step neighbours explain."""
    size, linked, asker = len(allowed), skeleton.linked, skeleton.asker
    possible = linked[:size].copy()
    possible[:, :size] |= allowed | allowed.T
    y, x = np.nonzero(np.triu(possible & ~skeleton.forced[:size]))
    asker.expect(len(x))
    dependent = asker.p_values(x, y, np.empty((len(x), 0), dtype=np.intp)) <= skeleton.alpha
    linked[x, y] = linked[y, x] = dependent

    for given in range(1, skeleton.depth + 1):
        near = linked[:size].copy()
        degrees = near[:, :size].sum(axis=1)
        y, x = np.nonzero(near & ~skeleton.forced[:size])
        if not (enough := degrees[y] - (x < size) >= given).any():
            return

        def is_new(x: Nodes, y: Nodes, sets: Nodes, near: Flags = near) -> Flags:
            return _is_new(near, x, y, sets.T)

        x, y, members = x[enough], y[enough], np.nonzero(near[:, :size])[1]
        skeleton.separate(Pools(x, y, members, (degrees.cumsum() - degrees)[y], degrees[y]), given, is_new)


def _triples(skeleton: Skeleton, size: int) -> Triples:
    """The majority rule: a middle is a collider if most sets that separate its ends leave it out."""
    linked = skeleton.linked[:size]
    middle, end = np.nonzero(linked[:, :size])
    edge, start = np.nonzero(linked[middle] & ~linked[end])
    triples = np.column_stack([start, middle[edge], end[edge]])[start > end[edge]]
    pairs, pair = np.unique(triples[:, 0] * size + triples[:, 2], return_inverse=True)
    separating, holding = (
        np.zeros(len(pairs), dtype=np.intp),
        np.zeros((len(pairs), size + 1), dtype=np.int32),
    )
    for own, sets in _separating_sets(skeleton, size, *np.divmod(pairs, size)):
        np.add.at(separating, own, 1)
        np.add.at(holding, (own[:, None], sets), 1)  # the padding lands in the spare last column
    lead = separating[pair] - 2 * holding[pair, triples[:, 1]]
    return Triples(triples[lead > 0], triples[lead == 0])


def _separating_sets(skeleton: Skeleton, size: int, x: Nodes, y: Nodes) -> Iterator[tuple[Nodes, Nodes]]:
    """In batches: numbers of pairs, each with a set of same-step neighbours of one end that separates it."""
    near, asker, same_step = skeleton.linked[:size], skeleton.asker, np.flatnonzero(x < size)
    pair = np.concatenate([np.arange(len(x)), same_step])
    x, y = np.concatenate([x, y[same_step]]), np.concatenate([y, x[same_step]])
    owners, members = np.nonzero(near[:, :size])
    neighbours = np.pad(padded(owners, members, size), ((0, 0), (0, 1)), constant_values=NONE)
    degrees, searches = near[:, :size].sum(axis=1)[y], np.arange(len(x))
    asker.expect(float((2.0 ** np.minimum(degrees, 60)).sum()))
    subsets = _subsets(degrees.max(initial=0), skeleton.depth)
    while len(searches) and (
        upcoming := list(islice(subsets, min(1 + LARGEST_BATCH // len(searches), 1024)))
    ):
        slots = np.array(upcoming, dtype=np.intp)
        last = slots.max(axis=1, initial=NONE)
        fitting, turn = np.nonzero(last < degrees[searches, None])
        search = searches[fitting]
        sets = neighbours[y[search, None], slots[turn]]
        new = _is_new(near, x[search], y[search], sets)
        search, sets = search[new], sets[new]
        apart = asker.p_values(x[search], y[search], sets) > skeleton.alpha
        yield pair[search[apart]], sets[apart]
        searches = searches[degrees[searches] > last[-1]]


def _is_new(near: Flags, x: Nodes, y: Nodes, sets: Nodes) -> Flags:
    """A set may not hold x, and one of common neighbours would come up from both ends of a same-step pair."""
    repeated = x < y
    repeated[repeated] = (near[x[repeated, None], sets[repeated]] | (sets[repeated] == NONE)).all(axis=1)
    return np.asarray(~repeated & (sets != x[:, None]).all(axis=1))


def _subsets(members: int, most: int) -> Iterator[tuple[int, ...]]:
    """Those of up to `most` members, padded to one length and ordered by their last member."""
    width = min(members, most)
    yield (NONE,) * width
    for last in range(members):
        for others in range(min(last + 1, width)):
            for rest in combinations(range(last), others):
                yield (*rest, last) + (NONE,) * (width - others - 1)
