"""Plans whose variables are all discrete, by exact contraction of their tables."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.inference.discrete.contraction import contract, largest_table
from whyso.inference.evaluation.fits import Fits
from whyso.inference.evaluation.particles import meets
from whyso.inference.identification.kernels import Factor
from whyso.inference.identification.plans import Plan, stage_plan
from whyso.inference.mechanisms.frequencies import Frequencies
from whyso.inference.mechanisms.mechanism import CategoricalMechanism, Mechanism
from whyso.inference.queries.tree import Value
from whyso.inference.reweighting import MOST_REPLICATES, Doubles

Piece = tuple[Doubles, tuple[int, ...]]
"""A table and a label for each axis. A draw's label is its position in the plan."""

_MOST_TABULATED = 2**16
_BATCH_CELLS = 2**22
_WORK_CELLS = 2**27
_FEWEST_REPLICATES = 40
_EVERY = slice(None)


class Summer:
    def __init__(self, fits: Fits) -> None:
        self._fits = fits
        self._tables: dict[Factor, Doubles | None] = {}
        self._replicates: dict[Factor, Doubles] = {}

    def can_sum(self, plan: Plan) -> bool:
        return not plan.shares_noise and all(self.table(draw.factor) is not None for draw in plan.draws)

    def table(self, factor: Factor) -> Doubles | None:
        """With an axis for each given variable and then its own; None if it has no table."""
        if factor not in self._tables:
            self._tables[factor] = self._tabulated(factor)
        return self._tables[factor]

    def sums(
        self, plan: Plan, keep: Sequence[int], extra: Sequence[Piece] = (), most: int = MOST_REPLICATES
    ) -> tuple[Doubles, Doubles]:
        """The estimate and then its replicates, with an axis for each label kept; and their log scales."""
        tables: list[Any] = [self._tables[draw.factor] for draw in plan.draws]
        pieces = [*_pieces(plan, tables), *extra]
        estimate, scale = contract(pieces, keep)
        if not self._fits.table.rows or not plan.draws or not most:
            return estimate[None], np.array([scale])
        size = largest_table([(table.shape, labels) for table, labels in pieces], keep)
        tables = [self._replicate_tables(draw.factor) for draw in plan.draws]
        count = min(most, max(_WORK_CELLS // size, _FEWEST_REPLICATES), *(t.shape[-1] for t in tables))
        batch, step = len(plan.draws) + 1, max(_BATCH_CELLS // size, 1)
        results, scales = [estimate[None]], [scale]
        for start in range(0, count, step):
            own = [table[..., start : min(start + step, count)] for table in tables]
            result, scale = contract([*_pieces(plan, own, (batch,)), *extra], (batch, *keep))
            results.append(result)
            scales += [scale] * len(result)
        return np.concatenate(results), np.array(scales)

    def _tabulated(self, factor: Factor) -> Doubles | None:
        if any(self._fits.columns[name].kind == "numeric" for name in (factor.name, *factor.given)):
            return None
        if factor.stage is not None:
            plan = stage_plan(factor.stage, (*factor.given, factor.name))
            return self._conditional(plan, 0)[0] if self.can_sum(plan) else None
        mechanism = self._fits.mechanism(factor)
        if isinstance(mechanism, Frequencies):
            return mechanism.table
        return self._on_grid(factor, mechanism) if math.prod(self._shape(factor)) <= _MOST_TABULATED else None

    def _replicate_tables(self, factor: Factor) -> Doubles:
        """With the replicates on the last axis, where contraction is quickest."""
        if factor not in self._replicates:
            count = min(
                max(_BATCH_CELLS // math.prod(self._shape(factor)), _FEWEST_REPLICATES), MOST_REPLICATES
            )
            if factor.stage is not None:
                tables = self._conditional(stage_plan(factor.stage, (*factor.given, factor.name)), count)[1:]
            elif isinstance(mechanism := self._fits.mechanism(factor), Frequencies):
                tables = mechanism.replicate_tables(*self._fits.cases(factor), count)
            else:
                tables = np.array([self._on_grid(factor, own) for own in self._fits.replicates(factor)])
            self._replicates[factor] = np.ascontiguousarray(np.moveaxis(tables, 0, -1))
        return self._replicates[factor]

    def _conditional(self, plan: Plan, replicates: int) -> Doubles:
        """The last wanted variable given the others. Where they cannot occur, any value is as likely."""
        joint = self.sums(plan, [source for source, _ in plan.wanted], most=replicates)[0] + 1e-300  # type: ignore[misc]
        return np.asarray(joint / joint.sum(axis=-1, keepdims=True))

    def _on_grid(self, factor: Factor, mechanism: Mechanism) -> Doubles:
        assert isinstance(mechanism, CategoricalMechanism)
        *parents, _ = shape = self._shape(factor)
        grid = np.indices(parents, dtype=float).reshape(len(parents), math.prod(parents))
        return mechanism.chances(grid).T.reshape(shape)

    def _shape(self, factor: Factor) -> tuple[int, ...]:
        return tuple(len(self._fits.columns[name].categories) for name in (*factor.given, factor.name))


def _pieces(plan: Plan, tables: Sequence[Doubles], batch: tuple[int, ...] = ()) -> list[Piece]:
    """Each table at the constants that its draw reads, and at its own value if that is known."""
    pieces = []
    for position, ((_, sources, known, limits), table) in enumerate(zip(plan.draws, tables, strict=True)):
        axes = (*sources, known or position)
        labels = tuple([axis for axis in axes if type(axis) is int])
        if len(labels) < len(axes):
            index: Any = (*[axis.code if isinstance(axis, Value) else _EVERY for axis in axes], ...)
            table = table[index]
        pieces.append((table, labels + batch))
        if limits:
            pieces.append((meets(np.arange(table.shape[-1 - len(batch)], dtype=float), limits), (position,)))
    return pieces
