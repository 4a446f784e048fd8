"""The default score of a variable whose mechanism some conditions change."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whyso.discovery.experiments.contexts import Contexts
from whyso.discovery.experiments.pieces import FEWEST_CURVED, Nodes, Piece
from whyso.discovery.gaps import filled
from whyso.discovery.method import Task
from whyso.scores.preparing import MOST_LEVELS, flexible_score
from whyso.tables.table import Column, Table

SHARED_COLUMNS = 16
"""Up to this many variables, one score on a set of rows serves them all."""
FEWEST_APART = 6
OWN_PARENT_COST = 3.0
"""Nats that a parent must earn again in each condition that has a mechanism of its own."""


class Family(NamedTuple):
    score: float
    changed: Nodes
    """The conditions in which the mechanism differs from the baseline's."""


class Families:
    """Scores a family by the better of two models, and infers which conditions change it.

    Together: one mechanism, whose level and spread the conditions move. Apart: each condition that changes
    it has a mechanism of its own, or none. Rows that hold the variable at one value count in neither.
    """

    def __init__(
        self,
        task: Task,
        codes: NDArray[np.intp],
        contexts: Contexts,
        candidates: Sequence[Nodes],
        link_cost: float,
    ) -> None:
        """`task` holds the variables and the context columns."""
        self.link_cost, self._task, self._codes, self._contexts = link_cost, task, codes, contexts
        self._candidates, self._size = candidates, len(candidates)
        self._context_of = {own: self._size + at for at, own in enumerate(contexts.conditions)}
        self._sizes = np.bincount(codes, minlength=len(contexts.labels))
        # A score tells only so many categories apart, so the label may take several columns.
        step = MOST_LEVELS - 1
        self._labels = tuple(
            Column(
                "",
                "categorical",
                np.where(codes // step == block, codes % step + 1.0, 0),
                tuple(range(MOST_LEVELS)),
            )
            for block in range(math.ceil(len(self._sizes) / step))
        )
        self._label_columns = range(len(task.table.columns), len(task.table.columns) + len(self._labels))
        self._filled = filled(task)
        self._piece = lru_cache(len(self._sizes) + 3 * SHARED_COLUMNS)(self._build)
        self._memo: dict[tuple[int, Nodes], Family] = {}

    def __call__(self, node: int, parents: Nodes) -> Family:
        if (node, parents) not in self._memo:
            self._task.run.check()
            free = self._free(node)
            varies = free and math.isfinite(self._on(node, free, with_contexts=True).alone(node))
            score, changed = self._best(node, parents, free) if varies else Family(0.0, frozenset())
            self._memo[node, parents] = Family(score - self.link_cost * len(parents), changed)
        return self._memo[node, parents]

    def promising(self, node: int, parents: Nodes, others: Sequence[int]) -> list[int]:
        """Those of `others` that match the family's residuals, best first."""
        if not others or not (free := self._free(node)):
            return []
        piece = self._on(node, free, with_contexts=True)
        given = [*parents, *self._columns(self(node, parents).changed)]
        promise = piece.promise(node, given, others)
        return [others[at] for at in np.argsort(-promise)[:3] if promise[at] > 0.5 * self.link_cost]

    def borrowed(self, node: int, parents: Nodes) -> Nodes:
        """The parents that explain nothing within the conditions, and so only stand in for their shifts."""
        family = self._filled.select([node, *(ordered := sorted(parents))])
        if not parents or family.columns[0].kind != "numeric":
            return frozenset()
        centred = tuple(
            column.with_values(column.values - self._means(column.values))
            if column.kind == "numeric"
            else column
            for column in family.columns
        )
        rows = np.flatnonzero(np.isin(self._codes, list(self._free(node))))
        if len(rows) < FEWEST_CURVED:
            return frozenset()
        score = flexible_score(
            Table(centred).take(rows), self.link_cost, np.random.default_rng(0), self._task.run
        )
        places = set(range(1, len(centred)))
        return frozenset(ordered[at - 1] for at in places if score(0, places - {at}) >= score(0, places))

    def _means(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.bincount(self._codes, values)[self._codes] / self._sizes[self._codes])

    @property
    def _baseline(self) -> Nodes:
        return frozenset(np.flatnonzero(self._contexts.baseline).tolist())

    def _free(self, node: int) -> Nodes:
        return frozenset(np.flatnonzero(~self._contexts.held[:, node] & (self._sizes > 0)).tolist())

    def _best(self, node: int, parents: Nodes, free: Nodes) -> Family:
        piece = self._on(node, free, with_contexts=True)
        certain = frozenset(own for own in free if self._contexts.certain[own, node])
        optional = sorted(free - certain - self._baseline)

        def price(changed: Nodes) -> float:
            # Going against what the user said takes twice the evidence.
            return self.link_cost * sum(1 + int(self._contexts.described[own]) for own in changed - certain)

        def together(changed: Nodes) -> Family:
            gain = piece.gain(node, [*parents, *self._columns(changed)])
            return Family(piece.alone(node) + gain - price(changed), changed)

        def apart(changed: Nodes) -> Family:
            return Family(self._apart(node, parents, free, changed) - price(changed), changed)

        def moving(changed: Nodes) -> list[int]:
            waiting = [own for own in optional if own not in changed]
            given, others = [*parents, *self._columns(changed)], [self._context_of[own] for own in waiting]
            promise = piece.promise(node, given, others)
            return [waiting[at] for at in np.argsort(-promise)[:2] if promise[at] > 0.3 * self.link_cost]

        def bending(changed: Nodes) -> list[int]:
            gains = piece.slope_gains(node, parents, self._codes[np.isin(self._codes, list(free))], changed)
            return sorted(
                (own for own in optional if gains.get(own, 0) > self.link_cost / 2), key=gains.__getitem__
            )[-1:]

        options = [_grown(together(certain), together, moving)]
        changed = options[0].changed
        options.append(_grown(apart(changed) if changed else options[0], apart, bending))
        if len(free) > 3 and optional:
            # Many shifts that are each too small to tell would together link the columns that share them.
            drift = piece.gain(node, [*parents, *self._label_columns]) - 2 * self.link_cost
            options.append(Family(piece.alone(node) + drift, changed))
        return max(options, key=lambda family: family.score)

    def _columns(self, changed: Nodes) -> Sequence[int]:
        # A change in the baseline shows as one in all the others.
        return self._label_columns if changed & self._baseline else [self._context_of[own] for own in changed]

    def _apart(self, node: int, parents: Nodes, free: Nodes, changed: Nodes) -> float:
        groups = [
            group for group in (free - changed, *(frozenset([own]) for own in sorted(changed))) if group
        ]
        sizes = [int(self._sizes[list(group)].sum()) for group in groups]
        if min(sizes) < FEWEST_APART:
            return -math.inf
        total, is_counted = 0.0, self._on(node, free, with_contexts=True).is_counted(node)
        for number, (group, rows) in enumerate(zip(groups, sizes, strict=True)):
            piece = self._on(node, group, with_contexts=False)
            if piece.is_counted(node) != is_counted:  # a density does not compare with a probability
                return -math.inf
            gain = piece.gain(node, [])
            if parents and rows >= 3 * (len(parents) + 1):
                price = OWN_PARENT_COST * len(parents) if number and rows >= FEWEST_CURVED else 0.0
                gain = max(gain, piece.gain(node, list(parents)) - price)
            total += gain + piece.alone(node)
        return total

    def _on(self, node: int, conditions: Nodes, *, with_contexts: bool) -> Piece:
        near = range(self._size) if self._size <= SHARED_COLUMNS else sorted(self._candidates[node] | {node})
        contexts = range(self._size, self._label_columns.stop) if with_contexts else ()
        return self._piece((*near, *contexts), conditions)

    def _build(self, columns: tuple[int, ...], conditions: Nodes) -> Piece:
        rows = np.flatnonzero(np.isin(self._codes, list(conditions)))
        table, observed = (
            Table((*whole.columns, *self._labels)).select(columns).take(rows)
            for whole in (self._filled, self._task.table)
        )
        return Piece.of(table, observed, columns, self._task.run)


def _grown(family: Family, model: Callable[[Nodes], Family], leads: Callable[[Nodes], list[int]]) -> Family:
    """Add changed conditions, from among the leads, for as long as the model gains by it."""
    while True:
        trials = (model(family.changed | {own}) for own in leads(family.changed))
        if (better := next((trial for trial in trials if trial.score > family.score), None)) is None:
            return family
        family = better
