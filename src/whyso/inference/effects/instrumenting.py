"""An effect as the ratio of an instrument's effects on the outcome and on the treatment.

The interval is Anderson and Rubin's: the slopes that a test of the instrument's exclusion does not reject.
It keeps its level however weak the instrument is, at the price of having no ends when it is too weak.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from whyso.inference.effects.adjusting import Mask
from whyso.inference.effects.covariates import Covariates
from whyso.inference.effects.crossfitting import Task
from whyso.inference.effects.learners.surfaces import fit_surface
from whyso.inference.effects.strategies import Strategy
from whyso.inference.effects.study import Sample
from whyso.inference.reweighting import Doubles

_CLEARLY_STRONG = 30


class Ratio(NamedTuple):
    parts: Doubles
    """The instrument's effect on the outcome, and on the treatment."""
    covariance: Doubles
    units: int
    """The independent rows or clusters."""

    @property
    def value(self) -> float:
        return float(self.parts[0] / self.parts[1])

    @property
    def standard_error(self) -> float:
        gradient = np.array([1, -self.value]) / self.parts[1]
        return math.sqrt(max(gradient @ self.covariance @ gradient, 0))

    @property
    def strength(self) -> float:
        """The first stage's F statistic."""
        return float(self.parts[1] ** 2 / max(self.covariance[1, 1], 1e-12 * self.parts[1] ** 2, 1e-300))

    def interval(self, level: float) -> tuple[float, float]:
        critical = stdtrit(max(self.units - 1, 1), (1 + level) / 2)
        (c, b), (_, a) = np.outer(self.parts, self.parts) - critical**2 * self.covariance
        if a <= 0:
            return -math.inf, math.inf
        margin = math.sqrt(max(b * b - a * c, 0))
        return float((b - margin) / a), float((b + margin) / a)


def is_switch(sample: Sample, strategy: Strategy) -> bool:
    """Whether there is one instrument, with two values."""
    return [column.kind for column in sample.columns(strategy.instruments)] == ["binary"]


def ratio(sample: Sample, treatment: str, strategy: Strategy, outcome: Doubles, among: Mask | None) -> Ratio:
    taken, clusters = sample.numbers(treatment), sample.design["clusters"]
    units = len(taken) if clusters is None else int(clusters.max()) + 1
    if is_switch(sample, strategy):
        fits = (sample.adjustment(strategy.instruments[0], strategy.covariates, v) for v in (outcome, taken))
        moves = [fit.mean(1, among).combined("-", fit.mean(0, among)) for fit in fits]
        return Ratio(np.array([m.value for m in moves]), np.cov([m.replicates for m in moves]), units)
    left = [residuals(sample, strategy.covariates, values) for values in (outcome, taken)]
    weights = _task(sample, (), outcome).weights * (among is None or among)
    return _partialled(sample, weights, shifts(sample, treatment, strategy), left, units)


def shifts(sample: Sample, treatment: str, strategy: Strategy) -> Doubles:
    """The part of the instruments that the covariates do not explain, as one number for each row."""
    taken, covariates = sample.numbers(treatment), strategy.covariates
    guess = taken - residuals(sample, (*strategy.instruments, *covariates), taken)
    learnt = residuals(sample, covariates, guess)
    first, *others = sample.columns(strategy.instruments)
    if others or first.is_unordered:
        return learnt
    # What is learnt from a weak instrument is mostly noise, so it has to beat the plain one clearly.
    plain, left = (
        residuals(sample, covariates, sample.numbers(first.name)),
        residuals(sample, covariates, taken),
    )
    weights = _task(sample, (), taken).weights
    fancy, simple = (_partialled(sample, weights, own, [left, left], 0).strength for own in (learnt, plain))
    return learnt if fancy > max(2 * simple, _CLEARLY_STRONG) else plain


def residuals(sample: Sample, covariates: tuple[str, ...], target: Doubles) -> Doubles:
    """Of a cross-fitted regression."""
    learner = sample.learner_for(target)
    return sample.once(
        (residuals, covariates, target),
        lambda run: fit_surface(_task(sample, covariates, target), run, learner).residuals,
    )


def _partialled(sample: Sample, weights: Doubles, moves: Doubles, left: list[Doubles], units: int) -> Ratio:
    """The partially linear model of Chernozhukov and others."""
    weights = weights / weights.sum()
    products = (moves - weights @ moves) * np.array([own - weights @ own for own in left])
    parts, task = products @ weights, _task(sample, (), moves)
    totals = np.array(
        [task.totals(weights * (own - part)) for own, part in zip(products, parts, strict=True)]
    )
    count = totals.shape[1]
    return Ratio(parts, totals @ totals.T * count / max(count - 1, 1), units)


def _task(sample: Sample, covariates: tuple[str, ...], target: Doubles) -> Task:
    return Task.of(Covariates.of(sample.columns(covariates), len(target)).matrix, target, **sample.design)
