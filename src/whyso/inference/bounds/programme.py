"""The linear programme over the atoms, and the sampling error of its ends.

A solution of the dual is a formula, linear in the tables, that is a valid bound whatever the tables are. So
the replicates go through that formula, and only a few are solved anew, to see how much choosing the best
formula flatters it.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from whyso.inference.bounds.atoms import Atoms
from whyso.inference.bounds.cells import Flags
from whyso.inference.bounds.evidence import Evidence
from whyso.inference.estimate import Estimate
from whyso.inference.reweighting import Doubles

TINY = 1e-9
PENALTY = 12.0
"""The price of missing a table, for scores up to 1. Any price gives valid bounds; a high one, the best."""
INWARD = 1e-4
THIN_BLOCK = 30
MOST_RESOLVED = 12
MOST_STACKED = 2500
STRETCH = 2.5
"""Replicates that are solved anew move this much further, so that they reach the ties that noise has hidden.

Where formulas tie, what they gain by a free choice is then about 1.7 times the bias of the best formula.
"""


class Solution(NamedTuple):
    """The first axis runs over the sets of tables."""

    values: Doubles
    shares: Doubles
    """By stratum, level of the instruments and atom."""
    duals: Doubles


class Least(NamedTuple):
    value: float
    shares: Doubles
    chance: float
    """Of the selected atoms."""


class Programme:
    def __init__(self, atoms: Atoms, evidence: Evidence, selected: Flags, rows: int) -> None:
        from scipy import sparse

        self.atoms, self.evidence, self.selected = atoms, evidence, selected
        self.weights, self.chances = evidence.weights[0], evidence.chances[0]
        (strata, levels), count = self.weights.shape, len(atoms)

        def members(places: Any, size: int) -> Any:
            return sparse.csr_array((np.ones(count), (places, np.arange(count))), shape=(size, count))

        tables = [
            members(atoms.index(table), math.prod(atoms.cells[own.name].size for own in table))
            for table in evidence.tables
        ]
        self.sums = sparse.vstack([sparse.csr_array((0, count)), *tables], format="csr")
        self.has_fixed_chance = selected.all() or any(
            not (table @ selected * (table @ ~selected)).any() for table in tables
        )
        blocks = sparse.eye_array(strata * levels)
        self.soft = sparse.kron(blocks, self.sums, format="csr")
        hard = [sparse.kron(blocks, np.ones((1, count)))]
        if levels > 1:
            shared = np.column_stack([atoms.cell(own) for own in evidence.layout.shared])
            kinds = np.unique(shared, axis=0, return_inverse=True)[1].ravel()
            steps = sparse.kron(sparse.eye_array(strata), np.diff(np.eye(levels), axis=0))
            hard.append(sparse.kron(steps, members(kinds, kinds.max() + 1)))
        slack = sparse.eye_array(self.soft.shape[0])
        self.matrix = sparse.block_array([[self.soft, slack, -slack], [sparse.vstack(hard), None, None]])
        self.totals = np.arange(self.matrix.shape[0] - self.soft.shape[0]) < strata * levels
        # A level of the instruments speaks for its whole stratum, unless it rests on a handful of rows.
        is_thin = (self.weights * rows < THIN_BLOCK) & (rows > 0)
        voice = np.where(is_thin, self.weights, self.weights.sum(1, keepdims=True))
        self.penalties = PENALTY * voice[..., None] * evidence.is_seen

    @cached_property
    def nearest(self) -> Solution:
        """The tables that the atoms can reproduce and that lie closest to the estimated ones."""
        return self._nearest(self.chances[None])

    @cached_property
    def tables(self) -> Doubles:
        return self._tables_of(self.nearest.shares[0]) if self.misfit.value else self.chances

    @cached_property
    def inner_tables(self) -> Doubles:
        """Just inside what the atoms can reproduce, where no formula holds by accident."""
        return np.asarray((1 - INWARD) * self.tables + INWARD * self.sums.sum(1) / len(self.atoms))

    @cached_property
    def misfit(self) -> Estimate:
        """The mass by which the tables miss what the atoms can reproduce."""
        value = float(self.nearest.values[0])
        shifts = self._shifts(self.nearest.duals[0])
        return Estimate(value, value + shifts) if value > TINY else Estimate(0.0, np.zeros(len(shifts)))

    @cached_property
    def misfit_bias(self) -> float:
        if not len(self._stretched):
            return 0.0
        expected = self.nearest.values[0] + np.tensordot(self._stretched, self.nearest.duals[0], 3)
        return float(np.mean(self._nearest_stretched.values - expected))

    def least(self, scores: Doubles, tables: Doubles) -> Least | None:
        """The least mean of `scores`, from 0 to 1, among the selected atoms; None if they have no chance.

        This is Dinkelbach's iteration for a ratio.
        """
        value, best = 2.0, None
        while True:
            found = self._solve(self._costs(scores, value), self.penalties, tables[None])
            chance = float(np.sum(self.weights * (found.shares[0] @ self.selected)))
            if chance < TINY or (step := float(found.values[0]) / chance) > -TINY:
                return best
            value += step
            best = Least(max(value, 0.0), found.shares[0], chance)
            if self.has_fixed_chance or value < TINY:
                return best

    def estimate(self, scores: Doubles, least: Least, *, is_chosen: bool) -> Estimate:
        """The end with its replicates. `is_chosen` says that other formulas might have given it."""
        if len(self.evidence.chances) == 1:
            return Estimate(least.value)
        is_linear = len(self.evidence.tables) == self.weights.shape[1] == 1 and self.has_fixed_chance
        tables = self.inner_tables[None]
        if is_chosen and not is_linear:
            tables = np.concatenate([tables, self._tables_of(self._nearest_stretched.shares)])
        found = self._solve(self._costs(scores, least.value), self.penalties, tables)
        gains = least.shares @ (self.selected * (scores - least.value))
        shifts = self._shifts(found.duals[0]) + np.tensordot(self.evidence.weights[1:] - self.weights, gains)
        estimate = Estimate(least.value, least.value + shifts / least.chance)
        if len(tables) == 1:
            return estimate
        gaps = found.values[1:] - found.values[0] - np.tensordot(tables[1:] - tables[0], found.duals[0], 3)
        # The spread grows so that two standard errors take in the bias as well.
        error, more = estimate.standard_error, max(float(gaps.mean()), 0.0) / least.chance / 2
        if error > more:
            return estimate._replace(replicates=least.value + shifts / least.chance * (1 + more / error))
        return estimate.widened(math.sqrt(more * (more + 2 * error)), least.value)

    @cached_property
    def _stretched(self) -> Doubles:
        count = min(MOST_RESOLVED, max(2, MOST_STACKED // self.soft.shape[1]))
        return np.asarray(STRETCH * (self.evidence.chances[1 : count + 1] - self.chances))

    @cached_property
    def _nearest_stretched(self) -> Solution:
        return self._nearest(self.chances + self._stretched)

    def _tables_of(self, shares: Doubles) -> Doubles:
        flat = shares.reshape(-1, shares.shape[-1]) @ self.sums.T
        return np.asarray(flat).reshape(*shares.shape[:-1], -1)

    def _costs(self, scores: Doubles, value: float) -> Doubles:
        return np.asarray(self.weights[..., None] * (self.selected * (scores - value)))

    def _shifts(self, duals: Doubles) -> Doubles:
        """How far each replicate moves the formula."""
        if len(self.evidence.tables) > 1:
            from scipy.sparse.linalg import lsqr

            # Tables that overlap allow many spellings of one formula. The shortest has the least noise.
            duals = lsqr(self.soft.T, self.soft.T @ duals.ravel(), atol=1e-12, btol=1e-12)[0]
        return np.tensordot(self.evidence.chances[1:] - self.chances, duals.reshape(self.chances.shape), 3)

    def _nearest(self, tables: Doubles) -> Solution:
        costs = np.zeros((*self.weights.shape, len(self.atoms)))
        return self._solve(costs, self.weights[..., None] * self.evidence.is_seen, tables)

    def _solve(self, costs: Doubles, penalties: Doubles, tables: Doubles) -> Solution:
        """One programme for each set of tables, in a single call."""
        from scipy import sparse
        from scipy.optimize import linprog

        count = len(tables)
        prices = np.concatenate([costs.ravel(), penalties.ravel(), penalties.ravel()])
        result = linprog(
            np.tile(prices, count),
            A_eq=sparse.kron(sparse.eye_array(count), self.matrix, "csc") if count > 1 else self.matrix,
            b_eq=np.hstack([tables.reshape(count, -1), np.tile(self.totals, (count, 1))]).ravel(),
            method="highs-ds",
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        unknowns, duals = result.x.reshape(count, -1), result.eqlin.marginals.reshape(count, -1)
        return Solution(
            unknowns @ prices,
            unknowns[:, : costs.size].reshape(count, *costs.shape),
            duals[:, : penalties.size].reshape(tables.shape),
        )
