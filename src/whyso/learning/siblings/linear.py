"""Ridge regression on all the siblings, with one factorisation for the targets that can share it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whyso.learning.siblings.factorising import Change, Design, Factorised
from whyso.learning.siblings.leaving import WIDEST_EXACT, held_out, shared_windows
from whyso.learning.siblings.problem import Flags, Floats, Places, Problem, capped_errors, outlying
from whyso.runtime.running import Run

MOST_WORK = 3e13
_CHEAP = 3e10
"""Multiplications that may go to factorisations which only a few targets need."""
_TRIAL_ROWS, _TRIAL_TARGETS, _TRIAL_EXACT = 700, 400, 8
_RIDGES = 10 ** np.arange(-5, 6.1, 0.5)


class Linear(NamedTuple):
    """With a column or an entry for each target."""

    systematics: Floats
    coefficients: Floats
    protected: Floats
    """The part of the target that the protected causes explain."""
    ridges: Floats


def work(problem: Problem) -> float:
    """About how many multiplications one factorisation and its windows take."""
    rows, siblings = problem.siblings.shape
    starts, stops, _ = shared_windows(*problem.windows())
    return float(2.0 * rows * siblings * min(rows, siblings) + 10 * ((stops - starts + 4.0) ** 3).sum() + 1e9)


def fit_linear(problem: Problem, ridge: float | None, run: Run) -> Linear:
    shape = problem.targets.shape
    found = Linear(
        np.zeros(shape), np.zeros((problem.siblings.shape[1], shape[1])), np.zeros(shape), np.zeros(shape[1])
    )
    affordable = int(_CHEAP // work(problem))
    if ridge is None:
        for members, weights in _sharing(problem.weights, 1):
            found.ridges[members] = _chosen(problem.of(members), weights, affordable, run)
    else:
        found.ridges[:] = ridge
    for members, weights in _sharing(problem.weights, affordable):
        rows = np.flatnonzero(weights)
        own = problem.of(members)
        ridges = found.ridges[members]
        design = _design(problem, rows, weights)
        for strength in np.unique(ridges):
            run.check()
            part = np.flatnonzero(ridges == strength)
            at = members[part]
            solution = _Solution(own.of(part), rows, weights, Factorised(design, strength))
            solution.set_outliers_aside()
            found.coefficients[:, at], found.protected[:, at] = solution.set_protected_aside()
            found.systematics[rows[:, None], at] = (solution.values - solution.held_out(run)) / solution.roots
    return found


def _design(problem: Problem, rows: Places, weights: Floats) -> Design:
    siblings = problem.siblings if len(rows) == len(weights) else problem.siblings[rows]
    return Design(siblings, problem.protected[rows], np.sqrt(weights[rows]))


def _sharing(weights: Floats, affordable: int) -> Iterator[tuple[Places, Floats]]:
    """Groups of targets, with the weight of each row.

    Where too many differ, those that differ little take the usual weights, and the fit fills their gaps.
    """
    groups = defaultdict(list)
    for at, own in enumerate(weights.T):
        groups[own.astype(np.float32).tobytes()].append(at)
    alike = np.zeros(weights.shape[1], dtype=bool)
    if len(groups) > max(affordable, 1):
        usual = weights.sum(axis=1) / np.maximum((weights > 0).sum(axis=1), 1)
        ratios = weights[usual > 0] / usual[usual > 0, None]
        alike = ((ratios < 0.5) | (ratios > 2)).mean(axis=0) < 0.15
        if alike.any():
            yield np.flatnonzero(alike), usual * weights[:, alike].any(axis=1)
    for members in groups.values():
        if not alike[members[0]]:
            yield np.array(members), weights[:, members[0]]


def _chosen(problem: Problem, weights: Floats, affordable: int, run: Run) -> Floats:
    """Each target's ridge, by the error with the windows left out, on evenly spaced rows.

    A ridge is the ratio of two variances, of the noise and of the coefficients, so it holds for all rows.
    """
    rows = np.flatnonzero(weights)
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _TRIAL_ROWS)).astype(np.intp)]
    design, count = _design(problem, rows, weights), len(problem.barred)
    tried = np.linspace(0, count - 1, min(count, _TRIAL_TARGETS)).astype(np.intp)
    problem = problem.of(tried)

    def trial(step: int, values: Floats | None) -> _Solution:
        return _Solution(problem, rows, weights, Factorised(design, _RIDGES[step]), values)

    coarse = range(0, len(_RIDGES), 4)
    best = coarse[
        np.log(
            capped_errors(np.array([trial(at, None).held_out(run, _TRIAL_EXACT) for at in coarse])) + 1e-300
        )
        .sum(1)
        .argmin()
    ]
    robust = trial(best, None)
    robust.set_outliers_aside()
    seen = {
        at: trial(at, robust.values).held_out(run, _TRIAL_EXACT) for at in range(max(best - 2, 0), best + 3)
    }
    while True:
        steps = np.array(sorted(seen))
        losses = np.log(capped_errors(np.array([seen[at] for at in steps]) * ~robust.aside) + 1e-300)
        judged = losses.sum(axis=1, keepdims=True) if affordable < 2 else losses
        gains = {steps[0] - 1: judged[1] - judged[0], steps[-1] + 1: judged[-2] - judged[-1]}
        further = [at for at, gain in gains.items() if 0 <= at < len(_RIDGES) and gain.max() > 0.005]
        if not further:
            break
        seen |= {at: trial(at, robust.values).held_out(run, _TRIAL_EXACT) for at in further}
    # Each strength costs a factorisation, so another is added only where it clearly helps.
    kept = [int(losses.sum(axis=1).argmin())]
    while len(kept) < min(affordable, 4) and count == len(tried):
        gain = np.maximum(losses[kept].min(axis=0) - losses - 0.03, 0).sum(axis=1)
        if not gain.any():
            break
        kept.append(int(gain.argmax()))
    ridges = _RIDGES[steps[kept]]
    return ridges[losses[kept].argmin(axis=0)] if count == len(tried) else np.full(count, ridges[0])


class _Solution:
    """Some targets under one factorisation. Their values are weighted."""

    def __init__(
        self, problem: Problem, rows: Places, weights: Floats, fit: Factorised, values: Floats | None = None
    ) -> None:
        self._problem, self._rows, self._fit = problem, rows, fit
        self.roots = np.sqrt(weights[rows, None])
        self.values = problem.targets[rows] * self.roots if values is None else values
        self._gaps = problem.weights[rows] < 0.1 * weights[rows, None]
        self.aside = self._gaps
        self._barred = np.unique(np.concatenate(problem.barred))
        v, self._precision = fit.precision(self._barred)
        self._dropping = [
            Change(v[:, at], self._precision[self._barred[at, None], at])
            for at in map(self._barred.searchsorted, problem.barred)
        ]
        self._terms = [
            problem.own_terms(at)[rows] * self.roots for at in range(len(problem.barred)) if problem.lags
        ]
        self._changes = list(map(fit.adding, self._terms, self._dropping)) or self._dropping

    def residuals(self) -> Floats:
        found = self._fit.residuals(self.values)
        for at, change in enumerate(self._changes):
            if change.p.size:
                found[:, at] += change.applied(self.values[:, at])
        return found

    def held_out(self, run: Run, exact: int = WIDEST_EXACT) -> Floats:
        blocks = shared_windows(*self._problem.windows(self._rows), exact)
        return held_out(self._fit, self.residuals(), self._changes, blocks, run)

    def set_outliers_aside(self) -> None:
        """Gaps and outliers take the values that the other rows predict, and so have no pull on the fit."""
        given = self.values.copy()
        self._fill(self._gaps)
        for _ in range(4):
            errors = self.residuals() + given - self.values
            flags = self._gaps.copy()
            for at, present in enumerate(~self._gaps.T):
                flags[present, at] = outlying(errors[present, at]) if present.any() else False
            if (flags == self.aside).all():
                break
            changed = (flags != self.aside).any(axis=0)
            self.values, self.aside = np.where(flags, self.values, given), flags
            self._fill(flags & changed)

    def _fill(self, flags: Flags) -> None:
        ranks = flags.cumsum(axis=0)
        parts = -(-int(ranks[-1].max()) // 600)
        for part in [*range(parts)] * (1 if parts == 1 else 3):
            residuals, chosen = self.residuals(), flags & (ranks % parts == part)
            for at in np.flatnonzero(chosen.any(axis=0)):
                rows, (v, p) = np.flatnonzero(chosen[:, at]), self._changes[at]
                block = self._fit.block(rows) + v[rows] @ np.linalg.solve(p, v[rows].T)
                self.values[rows, at] -= np.linalg.solve(block, residuals[rows, at])

    def set_protected_aside(self) -> tuple[Floats, Floats]:
        """The siblings' coefficients in the full fit, and the protected part, which leaves the values."""
        problem, values = self._problem, self.values.copy()
        for at, terms in enumerate(self._terms):
            (v, p), own = self._changes[at], slice(-terms.shape[1], None)
            values[:, at] += terms @ np.linalg.solve(p[own, own], v[:, own].T @ values[:, at])
        coefficients = self._fit.coefficients(values)
        for at, barred in enumerate(problem.barred):
            pull = np.linalg.solve(self._dropping[at].p, coefficients[barred, at])
            coefficients[:, at] -= self._precision[:, self._barred.searchsorted(barred)] @ pull
            coefficients[barred, at] = 0
        if problem.protected.shape[1] == 1:
            return coefficients, np.zeros(problem.targets.shape)
        values -= (problem.siblings @ coefficients)[self._rows] * self.roots
        effects = np.linalg.lstsq(problem.protected[self._rows] * self.roots, values)[0]
        protected = problem.protected[:, 1:] @ effects[1:]
        self.values = self.values - protected[self._rows] * self.roots
        return coefficients, protected
